//! A `server-alias` gets every path of its host, whichever Ingress has that. So each follower there takes it as a host.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use k8s_openapi::api::networking::v1::{Ingress, IngressRule};
use portico_api::is_host;
use portico_kit::Object;
use portico_translate::nginx::{self, PREFIX};

use crate::plan::{self, ChildKind, Snapshot, follow::Following};

fn key() -> String {
    [PREFIX, "server-alias"].concat()
}

/// The aliases of each host that several Ingresses in one namespace share.
pub(super) struct SharedAliases {
    namespace: String,
    by_host: BTreeMap<String, BTreeSet<String>>,
}

impl SharedAliases {
    /// For the hosts of `ingress`, which `others` are on too.
    pub(super) fn new(
        ingress: &Object,
        others: &[Arc<Object>],
        following: &Following,
        snapshot: &dyn Snapshot,
    ) -> Self {
        let (namespace, key) = (ingress.namespace(), key());
        let giving = others
            .iter()
            .map(|other| &**other)
            .chain([ingress])
            .filter(|own| own.annotations().get(&key).is_some());
        let hosts: BTreeSet<_> = giving.flat_map(|own| plan::hosts_of(ChildKind::Ingress, own)).collect();
        let shared = hosts
            .into_iter()
            .filter_map(|host| of_host(&host, namespace, following, snapshot).map(|aliases| (host, aliases)));
        Self { namespace: namespace.to_owned(), by_host: shared.collect() }
    }

    /// Gives the Ingress a rule for each alias of its hosts. What is not that simple keeps its annotation.
    pub(super) fn give(&self, ingress: &mut Ingress) {
        let is_concerned =
            !self.by_host.is_empty() && ingress.metadata.namespace.as_ref() == Some(&self.namespace);
        let Some(spec) = ingress.spec.as_mut().filter(|_| is_concerned) else { return };
        let rules = spec.rules.get_or_insert_default();
        let mut is_carried = !rules.is_empty();
        for rule in rules.clone() {
            let Some((host, aliases)) = rule.host.as_ref().and_then(|host| self.by_host.get_key_value(host))
            else {
                is_carried = false;
                continue;
            };
            rules.extend(
                aliases.iter().map(|alias| IngressRule { host: Some(alias.clone()), ..rule.clone() }),
            );
            // It is served with its host's certificate.
            let listings = spec.tls.iter_mut().flatten().flat_map(|tls| &mut tls.hosts);
            for listed in listings.filter(|listed| listed.contains(host)) {
                let unlisted: Vec<_> =
                    aliases.iter().filter(|alias| !listed.contains(alias)).cloned().collect();
                listed.extend(unlisted);
            }
        }
        if is_carried {
            ingress.metadata.annotations.get_or_insert_default().remove(&key());
        }
    }
}

/// Nothing unless several Ingresses in `namespace` have the host, those that give aliases agree, and no other has one of those.
fn of_host(
    host: &str,
    namespace: &str,
    following: &Following,
    snapshot: &dyn Snapshot,
) -> Option<BTreeSet<String>> {
    let on = |name: &str| {
        let routes = snapshot.routes_serving(name).into_iter();
        let served = routes.filter(|live| live.kind == ChildKind::Ingress && following.serves(&live.object));
        served.map(|live| live.object).collect::<Vec<_>>()
    };
    let key = key();
    let listed = |ingress: &Object| {
        let is_waived = plan::waived_keys(ingress)
            .chain(following.class.waive.iter().map(String::as_str))
            .any(|waived| waived == key);
        let list = ingress.annotations().get(&key).filter(|_| !is_waived)?;
        Some(BTreeSet::from_iter(nginx::aliases(&[host.to_owned()], |asked| (asked == key).then_some(list))))
    };
    let mut ingresses = on(host);
    ingresses.retain(|ingress| ingress.namespace() == namespace);
    let mut lists: BTreeSet<_> = ingresses.iter().filter_map(|ingress| listed(ingress)).collect();
    let aliases = lists.pop_first().filter(|_| lists.is_empty() && ingresses.len() > 1)?;
    let is_its_alone = |alias: &String| {
        is_host(alias)
            && !alias.starts_with('*')
            && on(alias).iter().filter(|other| other.namespace() == namespace || listed(other).is_none()).all(
                |other| {
                    let mut hosts = plan::hosts_of(ChildKind::Ingress, other);
                    hosts.retain(|name| !aliases.contains(name));
                    hosts.iter().all(|name| name == host) && listed(other).is_some()
                },
            )
    };
    aliases.iter().all(is_its_alone).then_some(aliases)
}
