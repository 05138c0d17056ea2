//! The Certificate that cert-manager or Gardener made for an Ingress goes when that does. So the Exposure that
//! has the Ingress takes it over in place, and until something else renews the Secret, the Ingress stays.

mod holds;
mod patch;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub(crate) use holds::retirement_holds;
use k8s_openapi::api::networking::v1::Ingress;
use portico_api::{CertManagerIssuer, Exposure, GardenerIssuer, Reason};
use portico_kit::{Key, Object};
use portico_plan as plan;
use portico_plan::{CertificateRequest, ChildKind, Snapshot};
use portico_translate::from_ingress::certificate::{PURPOSE, triggers};
use serde::Deserialize;
use serde_json::Value;

use super::{Issuers, State, delegate, delegate::Delegate, names, provider::Provider, requester::Requester};

/// On a Certificate that was handed over: a hash of the route's hosts at that time.
const HANDED_OVER: &str = "portico.dev/handed-over";
/// Has cert-manager solve challenges by editing the Ingress of this name.
pub(crate) const EDITED_INGRESS: &str = "acme.cert-manager.io/http01-override-ingress-name";
const PURPOSE_LABEL: &str = "garden.sapcloud.io/purpose";

/// An Exposure, with what it has that bears on its certificates.
pub(crate) struct Holder {
    pub(crate) requester: Requester,
    pub(crate) ingresses: Vec<Arc<Object>>,
    /// The Secrets that a built-in CA has filled for it, where those are known.
    pub(crate) signed: Vec<Key>,
}

/// How a route gets its certificate.
pub(crate) enum Supply {
    /// From its issuer, or the built-in CA.
    Request,
    /// Through the Certificate that was made for an Ingress of its Exposure.
    Inherit(Provider, Arc<Object>),
    /// Someone else's Certificate already gives what it asks.
    Share(Provider, Arc<Object>),
}

impl Holder {
    pub(crate) fn new(exposure: &Exposure, snapshot: &dyn Snapshot) -> Self {
        let requester = Requester::of_exposure(exposure);
        let ingresses = snapshot.children(ChildKind::Ingress, &requester.key, &plan::owner(exposure));
        Self { requester, ingresses, signed: Vec::new() }
    }

    /// `all` are the Exposure's requests.
    pub(crate) fn supply(
        &self,
        request: &CertificateRequest,
        all: &[CertificateRequest],
        issuers: &Issuers,
    ) -> Result<Supply, State> {
        let secret = &self.requester.key.sibling(&request.secret);
        let issuer = Delegate::of_class(request.issuer.as_ref());
        let named = if request.names_issuer { issuer.as_ref() } else { None };
        let suitable = || {
            let fits = |provider: &Provider| named.is_none_or(|named| named.provider() == *provider);
            issuers.filling(secret).filter(move |(provider, _)| fits(provider)).cloned()
        };
        let has_own = issuers.filling(secret).any(|(_, certificate)| self.requester.owns(certificate));
        let is_inherited = |certificate: &Object| {
            if has_own {
                return self.has_inherited(certificate);
            }
            self.ingresses.iter().any(|ingress| is_made_for(certificate, ingress) && can_let_go(ingress, all))
        };
        if let Some((provider, certificate)) = suitable().find(|(_, certificate)| is_inherited(certificate)) {
            return Ok(Supply::Inherit(provider, certificate));
        }
        let is_shared = |(provider, certificate): &(Provider, Arc<Object>)| {
            let spec = CertificateSpec::of(certificate);
            let is_from_an_ingress = certificate.annotations().get(HANDED_OVER).is_some()
                || certificate.owners().any(|owner| owner.kind == "Ingress");
            let agrees = match named {
                Some(named) => same_issuer(named, &spec.issuer(*provider)),
                None => request.leaves_issuer_to_ingress || is_from_an_ingress,
            };
            agrees && spec.covers(request)
        };
        if !has_own && let Some((provider, certificate)) = suitable().find(is_shared) {
            return Ok(Supply::Share(provider, certificate));
        }
        if let Some(refusal) = issuers.refusal(&self.requester, secret, issuer.as_ref()) {
            return Err(refusal);
        }
        let is_asked = |ingress: &Arc<Object>| asks(ingress) && secrets(ingress).contains(secret);
        let is_awaited =
            request.leaves_issuer_to_ingress || (issuer.is_none() && self.ingresses.iter().any(is_asked));
        if is_awaited && named.is_none() && !has_own && !self.signed.contains(secret) {
            let why = "the Ingress's annotations choose its issuer, and there is no Certificate to take over; \
                       wait for one, set tls.issuer, or remove them";
            return Err(State::blocked(Reason::Pending, why));
        }
        Ok(Supply::Request)
    }

    fn has_inherited(&self, certificate: &Object) -> bool {
        self.requester.owns(certificate) && certificate.annotations().get(HANDED_OVER).is_some()
    }

    /// The Secrets that its Ingresses name.
    pub(crate) fn secrets(&self) -> impl Iterator<Item = Key> {
        self.ingresses.iter().flat_map(|ingress| secrets(ingress))
    }
}

pub(crate) fn secrets(ingress: &Object) -> Vec<Key> {
    let entries = ingress.read::<Ingress>().ok().and_then(|ingress| ingress.spec?.tls).unwrap_or_default();
    entries.into_iter().filter_map(|entry| Some(ingress.key().sibling(&entry.secret_name?))).collect()
}

fn asks(ingress: &Object) -> bool {
    asks_gardener(ingress) || ingress.annotations().iter().any(|(key, value)| triggers(key, value))
}

pub(crate) fn asks_gardener(ingress: &Object) -> bool {
    ingress.annotations().get(PURPOSE).is_some_and(|value| triggers(PURPOSE, value))
        || ingress.labels().get(PURPOSE_LABEL) == Some("managed-cert")
}

/// By name, as a restored backup has other uids.
fn is_made_for(certificate: &Object, ingress: &Object) -> bool {
    certificate.namespace() == ingress.namespace()
        && certificate.controller().is_none_or(|controller| controller.kind == "Ingress")
        && certificate.owners().any(|owner| owner.kind == "Ingress" && owner.name == ingress.name())
}

/// cert-manager leaves another's Certificate alone, but Gardener makes a second. So its annotation has to go,
/// which ends every Certificate that the Ingress still has.
fn can_let_go(ingress: &Object, requests: &[CertificateRequest]) -> bool {
    let is_requested = |secret: &Key| requests.iter().any(|request| request.secret == secret.name());
    !asks_gardener(ingress)
        || (!ingress.is_applied(&["metadata", "annotations", PURPOSE])
            && secrets(ingress).iter().all(is_requested))
}

fn same_issuer(a: &Delegate, b: &Delegate) -> bool {
    a.provider() == b.provider() && a.policy_name() == b.policy_name()
}

/// What both projects' Certificates say alike.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct CertificateSpec {
    common_name: Option<String>,
    dns_names: Vec<String>,
    issuer_ref: Value,
    duration: Option<String>,
    renew_before: Option<String>,
    private_key: Value,
}

impl CertificateSpec {
    fn of(certificate: &Object) -> Self {
        certificate.spec().unwrap_or_default()
    }

    fn issuer(&self, provider: Provider) -> Delegate {
        match provider {
            Provider::CertManager => {
                Delegate::CertManager(CertManagerIssuer::deserialize(&self.issuer_ref).unwrap_or_default())
            }
            Provider::Gardener => {
                Delegate::Gardener(GardenerIssuer::deserialize(&self.issuer_ref).unwrap_or_default())
            }
        }
    }

    fn names(&self) -> impl Iterator<Item = &String> {
        self.common_name.iter().chain(&self.dns_names)
    }

    fn covers(&self, request: &CertificateRequest) -> bool {
        request.hosts.iter().all(|host| self.names().any(|name| names::covers(name, host)))
    }
}

/// The names that a Certificate asks for.
pub(crate) fn names_of(certificate: &Object) -> Vec<String> {
    CertificateSpec::of(certificate).names().cloned().collect()
}

/// How far the issuer has come with a Certificate that we did not make.
pub(crate) fn progress(provider: Provider, certificate: &Object) -> State {
    delegate::progress(&CertificateSpec::of(certificate).issuer(provider), Some(certificate))
}
