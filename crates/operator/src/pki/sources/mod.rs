//! The certificates that an Ingress, a Service or a Gateway asks for by Gardener's annotations.

mod gateway;
mod istio;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use entry::Inputs;
use entry::{SecretMention, normalise};
use portico_kit::{Key, Object};
use serde::Deserialize;

pub(crate) use super::annotations::{Options, is_source};
use super::{Profile, delegate::Delegate, entry, names, requester::Role};

/// What a source asks for.
#[derive(Default)]
pub(crate) struct Desired {
    pub(crate) options: Options,
    pub(crate) issuer: Option<Delegate>,
    /// Each Secret's certificate, or why it may not have one.
    pub(crate) secrets: BTreeMap<Key, Result<Profile, String>>,
    /// Why some routes' hosts were left out.
    pub(crate) omissions: BTreeSet<String>,
}

/// The Gateways that a route names, as `namespace/name`.
pub(crate) fn parents(role: Role, route: &Object) -> Vec<Key> {
    if role == Role::IstioGateway { istio::parents(route) } else { gateway::parents(route) }
}

/// Fails, in words for the source's owner, when an annotation or the spec cannot be read.
pub(crate) fn desired(role: Role, source: &Object, around: &Inputs<'_>) -> Result<Desired, String> {
    let options = Options::read(role, source)?;
    let elsewhere = options.secret_namespace.as_deref().unwrap_or(source.namespace());
    let entries = match role {
        Role::Ingress => ingress_entries(source),
        Role::Gateway => gateway::entries(source, around),
        Role::IstioGateway => istio::entries(source, elsewhere, around.routes),
        Role::LoadBalancer | Role::Service | Role::Exposure => {
            let entry = |name| SecretMention {
                secret: Key::new(elsewhere, name),
                hosts: Vec::new(),
                attached: Vec::new(),
            };
            Ok(options.secret_name.as_deref().map(entry).into_iter().collect())
        }
    };
    let mut merged = BTreeMap::<Key, (BTreeSet<String>, Vec<_>)>::new();
    for entry in entries.map_err(|error| format!("cannot read the spec: {error}"))? {
        let (hosts, attached) = merged.entry(entry.secret).or_default();
        hosts.extend(entry.hosts.iter().filter_map(|host| normalise(host)));
        attached
            .extend(entry.attached.into_iter().filter_map(|(host, route)| Some((normalise(&host)?, route))));
    }

    let of_class = Delegate::of_class(around.policy.class.issuer.as_ref());
    let issuer = Delegate::of_source(of_class, options.issuer.as_deref());
    let mut desired = Desired { options, issuer, ..Desired::default() };
    for (secret, (mut hosts, mut attached)) in merged {
        if !desired.options.dns_names.is_empty() {
            hosts.clone_from(&desired.options.dns_names);
            attached.clear();
        }
        hosts.extend(desired.options.common_name.clone());
        let violation = |host: &String| around.policy.violation(host, source.namespace());
        let refusal = hosts
            .iter()
            .find_map(violation)
            .or_else(|| gateway::lacking_grant(role, source, &secret, around.grants));
        attached.retain(|(host, _)| !hosts.iter().any(|listed| names::covers(listed, host)));
        // One route's bad host must not cost the others their certificate.
        for (host, route) in attached {
            match violation(&host) {
                Some(violation) => {
                    desired.omissions.insert(format!("a host of route {route} is left out: {violation}"))
                }
                None => hosts.insert(host),
            };
        }
        let profile = match refusal {
            Some(refusal) => Err(refusal),
            None if hosts.is_empty() => {
                Err("there is no host to certify; list one, or set cert.gardener.cloud/dnsnames".into())
            }
            None => Ok(desired.options.profile(hosts)),
        };
        desired.secrets.insert(secret, profile);
    }
    Ok(desired)
}

fn ingress_entries(ingress: &Object) -> Result<Vec<SecretMention>, portico_kit::Error> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct IngressTls {
        tls: Vec<TlsEntry>,
    }
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct TlsEntry {
        hosts: Vec<String>,
        secret_name: String,
    }
    let named = ingress.spec::<IngressTls>()?.tls.into_iter().filter(|tls| !tls.secret_name.is_empty());
    let entry = |tls: TlsEntry| SecretMention {
        secret: ingress.key().sibling(&tls.secret_name),
        hosts: tls.hosts,
        attached: Vec::new(),
    };
    Ok(named.map(entry).collect())
}
