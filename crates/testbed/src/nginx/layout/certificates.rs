//! Which certificate each name gets.

use std::collections::BTreeMap;

use x509_parser::extensions::GeneralName;

use super::servers::{CATCH_ALL, Servers};
use crate::host::pki::{self, Identity};
use crate::nginx::cluster::Cluster;
use crate::nginx::store::Served;

#[derive(Clone, Debug)]
pub(crate) struct Certificate {
    pub(crate) identity: Identity,
    common_name: Option<String>,
    dns_names: Vec<String>,
}

impl Certificate {
    pub(crate) fn new(identity: Identity) -> Option<Self> {
        let chain = pki::certificates(&identity.certificate).ok()?;
        let (_, leaf) = x509_parser::parse_x509_certificate(chain.first()?).ok()?;
        let common_name = leaf.subject().iter_common_name().find_map(|name| name.as_str().ok());
        let mut dns_names = Vec::new();
        for name in leaf.subject_alternative_name().ok()?.iter().flat_map(|names| &names.value.general_names)
        {
            if let GeneralName::DNSName(name) = name {
                dns_names.push((*name).to_owned());
            }
        }
        Some(Self { common_name: common_name.map(String::from), dns_names, identity })
    }

    pub(crate) fn from_secret(cluster: &Cluster, namespace: &str, name: &str) -> Option<Self> {
        Self::new(cluster.identity(namespace, name)?)
    }

    fn has_dns_name(&self, host: &str) -> bool {
        self.dns_names.iter().any(|name| covers(name, host))
    }

    fn has_common_name(&self, host: &str) -> bool {
        self.common_name.as_ref().is_some_and(|name| covers(name, host))
    }
}

fn covers(name: &str, host: &str) -> bool {
    let wildcard = host.split_once('.').map(|(_, parent)| format!("*.{parent}"));
    name.eq_ignore_ascii_case(host) || wildcard.is_some_and(|wildcard| name.eq_ignore_ascii_case(&wildcard))
}

pub(super) fn choose(
    servers: &Servers,
    www_redirects: &BTreeMap<String, String>,
    cluster: &Cluster,
    default: &Certificate,
) -> BTreeMap<String, Certificate> {
    let mut chosen = BTreeMap::from([(CATCH_ALL.to_owned(), default.clone())]);
    for (host, server) in servers {
        // Any `tls` section counts, even one that does not name the host.
        let with_tls =
            server.ingresses.iter().find(|ingress| ingress.spec.tls.iter().flatten().next().is_some());
        if let Some(ingress) = with_tls {
            chosen
                .entry(host.clone())
                .or_insert_with(|| of_ingress(ingress, host, cluster).unwrap_or_else(|| default.clone()));
        }
        let Some(certificate) = chosen.get(host).cloned() else { continue };
        let redirected = www_redirects.iter().filter(|(_, to)| *to == host).map(|(from, _)| from);
        for name in server.aliases.iter().chain(redirected) {
            if certificate.has_dns_name(name) || certificate.has_common_name(name) {
                chosen.insert(name.clone(), certificate.clone());
            }
        }
    }
    chosen
}

fn of_ingress(ingress: &Served, host: &str, cluster: &Cluster) -> Option<Certificate> {
    let entries = ingress.spec.tls.as_deref()?;
    let load = |secret: Option<&str>| Certificate::from_secret(cluster, &ingress.namespace, secret?);
    let names_host = |hosts: &[String]| hosts.iter().any(|name| name.eq_ignore_ascii_case(host));
    match entries.iter().find(|entry| entry.hosts.as_deref().is_some_and(names_host)) {
        Some(entry) => load(entry.secret_name.as_deref()).filter(|certificate| {
            certificate.has_dns_name(host)
                || (certificate.dns_names.is_empty() && certificate.has_common_name(host))
        }),
        None => entries
            .iter()
            .filter_map(|entry| load(entry.secret_name.as_deref()))
            .find(|certificate| certificate.has_dns_name(host)),
    }
}
