//! Certificates that cert-manager or Gardener issues: who is asked, with what object, and what they say.

use std::fmt;

use portico_api::{CertManagerIssuer, GardenerIssuer, Issuer, Reason, StringMap};
use portico_kit::{Key, Object, stable_hash};
use serde::{Deserialize, Serialize};

use super::{
    KeyType, Profile, State, annotations::Options, options::Asked, provider::Provider, requester::Requester,
    secret::Request,
};

/// On a Certificate whose Secret we had filled. Before 1.18, cert-manager would not replace that key unasked.
pub(crate) const REPLACES_KEY: &str = "portico.dev/replaces-key";

/// An issuer outside Portico.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Delegate {
    CertManager(CertManagerIssuer),
    Gardener(GardenerIssuer),
}

impl Delegate {
    pub(crate) fn of_class(issuer: Option<&Issuer>) -> Option<Self> {
        let issuer = issuer?;
        issuer
            .cert_manager
            .clone()
            .map(Self::CertManager)
            .or_else(|| issuer.gardener.clone().map(Self::Gardener))
    }

    /// The issuer for a source that may name one. A name is Gardener's unless it is the class's own.
    pub(crate) fn of_source(class: Option<Self>, named: Option<&str>) -> Option<Self> {
        let Some(named) = named else { return class };
        let (namespace, name) =
            named.split_once('/').map_or((None, named), |(namespace, name)| (Some(namespace), name));
        let is_named = |class: &Self| match class {
            Self::CertManager(issuer) => issuer.name == named,
            Self::Gardener(issuer) => issuer.name == named,
        };
        let mut issuer = GardenerIssuer::default();
        (issuer.name, issuer.namespace) = (name.to_owned(), namespace.map(str::to_owned));
        class.filter(is_named).or(Some(Self::Gardener(issuer)))
    }

    pub(crate) fn provider(&self) -> Provider {
        match self {
            Self::CertManager(_) => Provider::CertManager,
            Self::Gardener(_) => Provider::Gardener,
        }
    }

    /// As `allow.issuers` lists it.
    pub(crate) fn policy_name(&self) -> String {
        match self {
            Self::CertManager(issuer) => issuer.to_string(),
            Self::Gardener(issuer) => issuer.to_string(),
        }
    }

    /// It is named after the Secret. cert-manager's must be beside it; Gardener's stays with its requester.
    pub(crate) fn certificate_key(&self, requester: &Requester, secret: &Key) -> Key {
        if self.provider() == Provider::CertManager || secret.namespace() == requester.key.namespace() {
            return secret.clone();
        }
        let start = secret.name().split('.').next().unwrap_or_default();
        let start = &start[..start.floor_char_boundary(200)];
        requester.key.sibling(&format!("{start}-{}", stable_hash(&secret.to_string(), 10)))
    }

    /// The Certificate that asks for `profile` in `secret`.
    pub(crate) fn certificate<'a>(
        &'a self,
        requester: &Requester,
        secret: &'a Key,
        profile: &'a Profile,
        options: &'a Options,
    ) -> impl Serialize + 'a {
        let key = self.certificate_key(requester, secret);
        let mut annotations = requester.marks(&key);
        let labels = Some(&options.labels).filter(|labels| !labels.is_empty());
        let (algorithm, size) = profile
            .key_type
            .map(|key_type| match key_type {
                KeyType::EcdsaP256 => ("ECDSA", 256),
                KeyType::EcdsaP384 => ("ECDSA", 384),
                KeyType::Rsa(bits) => ("RSA", bits),
            })
            .unzip();
        let encoding = profile.pkcs8.then_some("PKCS8");
        let private_key = algorithm.or(encoding).map(|_| PrivateKey { algorithm, size, encoding });
        let private_key = if options.of_route.private_key.is_none() { private_key } else { None };
        let (common_name, provided) = match self {
            Self::CertManager(issuer_ref) => {
                let secret_template = labels.map(|labels| SecretTemplate { labels });
                let chosen = if profile.common_name.is_some() { profile.subject() } else { None };
                (chosen, Provided::CertManager { issuer_ref, secret_name: secret.name(), secret_template })
            }
            Self::Gardener(issuer_ref) => {
                if key == *secret {
                    annotations.insert("cert.gardener.cloud/forward-owner-refs".into(), "true".into());
                }
                let provided = Provided::Gardener {
                    issuer_ref,
                    secret_ref: SecretRef {
                        name: secret.name().into(),
                        namespace: Some(secret.namespace().into()),
                    },
                    secret_labels: labels,
                    follow_cname: options.follow_cname.then_some(true),
                    preferred_chain: options.preferred_chain.as_deref(),
                };
                (profile.subject(), provided)
            }
        };
        // Gardener adds the common name to the others, and cert-manager does not.
        let is_implied = |name: &&str| self.provider() == Provider::Gardener && Some(*name) == common_name;
        let dns_names = profile.names.iter().map(String::as_str).filter(|name| !is_implied(name)).collect();
        Certificate {
            metadata: Metadata { namespace: key.namespace().into(), name: key.name().into(), annotations },
            spec: DelegatedSpec {
                common_name,
                dns_names,
                private_key,
                renew_before: options.renew_before.as_deref(),
                asked: Asked::new(&options.of_route),
                provided,
            },
        }
    }
}

impl fmt::Display for Delegate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::CertManager(issuer) => {
                write!(f, "cert-manager's {} {}", issuer.kind.as_deref().unwrap_or("Issuer"), issuer.name)
            }
            Self::Gardener(issuer) => {
                write!(
                    f,
                    "Gardener's issuer {}",
                    Key::new(issuer.namespace.as_deref().unwrap_or_default(), &issuer.name)
                )
            }
        }
    }
}

#[derive(Serialize)]
struct Certificate<'a> {
    metadata: Metadata,
    spec: DelegatedSpec<'a>,
}

#[derive(Serialize)]
struct Metadata {
    namespace: String,
    name: String,
    annotations: StringMap,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct DelegatedSpec<'a> {
    common_name: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    dns_names: Vec<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    private_key: Option<PrivateKey>,
    #[serde(skip_serializing_if = "Option::is_none")]
    renew_before: Option<&'a str>,
    #[serde(flatten)]
    asked: Asked<'a>,
    #[serde(flatten)]
    provided: Provided<'a>,
}

#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum Provided<'a> {
    CertManager {
        issuer_ref: &'a CertManagerIssuer,
        secret_name: &'a str,
        secret_template: Option<SecretTemplate<'a>>,
    },
    Gardener {
        issuer_ref: &'a GardenerIssuer,
        secret_ref: SecretRef,
        secret_labels: Option<&'a StringMap>,
        #[serde(rename = "followCNAME")]
        follow_cname: Option<bool>,
        preferred_chain: Option<&'a str>,
    },
}

#[derive(Serialize)]
struct PrivateKey {
    algorithm: Option<&'static str>,
    size: Option<usize>,
    encoding: Option<&'static str>,
}

#[derive(Serialize)]
struct SecretTemplate<'a> {
    labels: &'a StringMap,
}

#[derive(Serialize, Deserialize)]
struct SecretRef {
    name: String,
    namespace: Option<String>,
}

/// The Secret that a Certificate fills.
#[derive(Deserialize)]
struct Destination {
    spec: DestinationSpec,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct DestinationSpec {
    secret_name: Option<String>,
    secret_ref: Option<SecretRef>,
}

pub(crate) fn destination(certificate: &Object) -> Option<Key> {
    let DestinationSpec { secret_name, secret_ref } = certificate.read::<Destination>().ok()?.spec;
    match secret_ref {
        Some(SecretRef { name, namespace }) => {
            Some(Key::new(namespace.as_deref().unwrap_or(certificate.namespace()), &name))
        }
        None => Some(certificate.key().sibling(&secret_name?)),
    }
}

/// Whether an issuer may overwrite `secret`: it is ours, or was filled for an earlier `certificate`.
pub(crate) fn may_fill(request: &Request, certificate: &Key, secret: &Object) -> bool {
    request.requester.owns(secret)
        || secret.annotations().get("cert-manager.io/certificate-name") == Some(certificate.name())
        || secret.owners().any(|owner| owner.uid == request.owner.uid)
}

/// How far the issuer has come, with its words.
pub(crate) fn progress(issuer: &Delegate, certificate: Option<&Object>) -> State {
    /// Gardener's status, and each of cert-manager's conditions.
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Progress {
        #[serde(rename = "type")]
        type_: String,
        #[serde(alias = "status")]
        state: String,
        reason: String,
        message: String,
        observed_generation: Option<i64>,
        conditions: Vec<Progress>,
    }
    let mut status = certificate.and_then(|made| made.status::<Progress>().ok()?).unwrap_or_default();
    if issuer.provider() == Provider::CertManager {
        let is_failure = |condition: &Progress| {
            condition.type_ == "Issuing" && condition.state == "False" && condition.reason == "Failed"
        };
        let is_current = |condition: &Progress| {
            condition.observed_generation.is_none_or(|seen| Some(seen) == certificate.map(Object::generation))
        };
        let (failures, others): (Vec<_>, Vec<_>) = status
            .conditions
            .into_iter()
            .partition(|condition| is_failure(condition) && is_current(condition));
        let failure =
            failures.into_iter().next().map(|condition| Progress { state: "Error".into(), ..condition });
        status = failure
            .or_else(|| others.into_iter().find(|condition| condition.type_ == "Ready"))
            .unwrap_or_default();
    }
    if status.observed_generation.is_some_and(|seen| Some(seen) != certificate.map(Object::generation)) {
        status = Progress::default();
    }
    let words = if status.message.is_empty() { status.message } else { format!(": {}", status.message) };
    match status.state.as_str() {
        "True" | "Ready" => State::Delegated,
        "Error" | "Revoked" => State::Blocked(Reason::Rejected, format!("{issuer} failed{words}")),
        _ => State::Blocked(Reason::Pending, format!("waiting for {issuer}{words}")),
    }
}

#[cfg(test)]
mod tests {
    use super::{super::fixtures::object, *};

    #[test]
    fn a_source_that_names_an_issuer_never_gets_the_built_in_one() {
        let class = |yaml| Delegate::of_class(Some(&serde_saphyr::from_str(yaml).unwrap()));
        let acme = "certManager: {name: acme, kind: ClusterIssuer}";
        for (issuer, named, expected) in [
            ("{}", None, None),
            ("{}", Some("acme"), Some("Gardener's issuer acme")),
            (acme, None, Some("cert-manager's ClusterIssuer acme")),
            (acme, Some("acme"), Some("cert-manager's ClusterIssuer acme")),
            (acme, Some("ns/other"), Some("Gardener's issuer ns/other")),
            ("gardener: {name: own, namespace: ns}", Some("own"), Some("Gardener's issuer ns/own")),
        ] {
            let chosen = Delegate::of_source(class(issuer), named).map(|delegate| delegate.to_string());
            assert_eq!(chosen.as_deref(), expected);
        }
    }

    #[test]
    fn only_a_status_of_this_generation_counts() {
        let issuer = |yaml| Delegate::of_class(Some(&serde_saphyr::from_str(yaml).unwrap())).unwrap();
        let (acme, garden) = (&issuer("certManager: {name: acme}"), &issuer("gardener: {name: garden}"));
        let pending = |words| State::Blocked(Reason::Pending, format!("waiting for {acme}{words}"));
        for (issuer, status, expected) in [
            (acme, "{}", pending("")),
            (acme, "{conditions: [{type: Ready, status: 'True', observedGeneration: 2}]}", State::Delegated),
            (acme, "{conditions: [{type: Ready, status: 'True', observedGeneration: 1}]}", pending("")),
            (
                acme,
                "{conditions: [{type: Issuing, status: 'True'}, {type: Ready, message: soon}]}",
                pending(": soon"),
            ),
            (
                acme,
                "{conditions: [{type: Ready, status: 'True'}, {type: Issuing, status: 'False', reason: Failed, message: denied}]}",
                State::Blocked(Reason::Rejected, format!("{acme} failed: denied")),
            ),
            (garden, "{state: Ready, observedGeneration: 2}", State::Delegated),
            (
                garden,
                "{state: Error, message: quota}",
                State::Blocked(Reason::Rejected, format!("{garden} failed: quota")),
            ),
        ] {
            let certificate = object(&format!("{{metadata: {{generation: 2}}, status: {status}}}"));
            assert_eq!(progress(issuer, Some(&certificate)), expected, "{status}");
        }
        assert_eq!(progress(acme, None), pending(""));
    }
}
