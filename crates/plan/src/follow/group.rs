//! The hosts that followed Ingresses join. A twin has all its Ingress's hosts, so they are planned together.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use portico_api::{ANY_HOST, EXPOSURE_LABEL, Exposure, is_host};
use portico_kit::{Key, Object};
use portico_translate::{ChildKind, names::twin_name};

use super::Following;
use crate::{
    LiveObject, Snapshot, followed_by, hosts_of, listeners,
    observe::{is_solver_ingress, named_hosts, twin_objects, twin_of},
};

#[derive(Default)]
pub struct Group {
    pub hosts: BTreeSet<String>,
    /// Those that are followed or have a twin.
    pub ingresses: BTreeMap<Key, Joined>,
    /// Whether an earlier release's Exposure still keeps one of the twins.
    pub has_a_follower: bool,
}

pub struct Joined {
    /// Absent if only its twin is left.
    pub object: Option<Arc<Object>>,
    pub hosts: Vec<String>,
    pub twin: Vec<LiveObject>,
}

impl Group {
    /// The key by which a host is queued. No Ingress has such a one.
    pub fn key_of(host: &str) -> Key {
        Key::new("/", host)
    }

    /// The group of a host or an Ingress. One that is neither followed nor has a twin is in none.
    pub fn around(seed: &Key, classes: &[Following], snapshot: &dyn Snapshot) -> Self {
        let mut group = Self::default();
        let (mut waiting, mut tried) = (vec![seed.clone()], BTreeSet::new());
        while let Some(key) = waiting.pop() {
            if !tried.insert(key.clone()) {
                continue;
            }
            if let Some(host) = host_at(&key) {
                group.hosts.insert(host.to_owned());
                for live in snapshot.routes_serving(host) {
                    group.has_a_follower |= is_a_followers(&live, snapshot);
                    waiting.extend(ingress_of(&live));
                }
            } else if let Some(joined) = Joined::read(&key, classes, snapshot) {
                let follower = snapshot.exposure(&key.sibling(&twin_name(key.name())));
                group.has_a_follower |= follower.as_deref().is_some_and(keeps_a_twin);
                let of_twin = joined.twin.iter().flat_map(hosts_served);
                waiting.extend(joined.hosts.iter().cloned().chain(of_twin).map(|host| Self::key_of(&host)));
                group.ingresses.insert(key, joined);
            }
        }
        group
    }

    /// The one key under which it is planned.
    pub fn leader(&self) -> Option<Key> {
        self.ingresses.keys().next().cloned().or_else(|| self.hosts.first().map(|host| Self::key_of(host)))
    }

    /// A key of the seed's group that is nearer its leader, if one is found without reading the whole group.
    pub fn nearer(seed: &Key, classes: &[Following], snapshot: &dyn Snapshot) -> Option<Key> {
        let is_followed = |ingress: &Object| classes.iter().any(|class| class.selects(ingress, snapshot));
        let host = if let Some(host) = host_at(seed) {
            host.to_owned()
        } else {
            let ingress = snapshot.object(ChildKind::Ingress, seed).filter(|ingress| is_followed(ingress))?;
            valid_hosts(&ingress).into_iter().next()?
        };
        let routes = snapshot.routes_serving(&host);
        let ingresses = routes.iter().filter(|live| live.kind == ChildKind::Ingress);
        let first = &ingresses.min_by(|one, other| one.object.key().cmp(other.object.key()))?.object;
        let is_nearer = host_at(seed).is_some() || first.key() < seed;
        // An Ingress with many hosts takes long to read for each of them.
        let has_its_twin = || routes.iter().any(|live| twin_of(&live.object).as_ref() == Some(first.key()));
        (is_nearer && (has_its_twin() || is_followed(first))).then(|| first.key().clone())
    }

    /// Each group that has one of `seeds`, once.
    pub fn all(seeds: impl IntoIterator<Item = Key>, snapshot: &dyn Snapshot) -> Vec<Self> {
        let (classes, mut covered, mut all) = (Following::all(snapshot), BTreeSet::new(), Vec::new());
        for seed in seeds {
            if !covered.contains(&seed) {
                let group = Self::around(&seed, &classes, snapshot);
                covered.extend(
                    group.ingresses.keys().cloned().chain(group.hosts.iter().map(|host| Self::key_of(host))),
                );
                all.extend((!group.ingresses.is_empty()).then_some(group));
            }
        }
        all
    }
}

impl Joined {
    fn read(key: &Key, classes: &[Following], snapshot: &dyn Snapshot) -> Option<Self> {
        let object = snapshot.object(ChildKind::Ingress, key).filter(|ingress| !is_solver_ingress(ingress));
        let twin = twin_objects(key, snapshot);
        let is_followed =
            object.iter().any(|ingress| classes.iter().any(|class| class.selects(ingress, snapshot)));
        (is_followed || !twin.is_empty()).then(|| Self {
            hosts: object.as_deref().map(valid_hosts).unwrap_or_default(),
            object,
            twin,
        })
    }
}

fn host_at(key: &Key) -> Option<&str> {
    if key.namespace().is_empty() { key.name().strip_prefix('/') } else { None }
}

/// In the Ingress's order, each once. An alias may be any text.
fn valid_hosts(ingress: &Object) -> Vec<String> {
    let (mut hosts, mut seen) = (hosts_of(ChildKind::Ingress, ingress), BTreeSet::new());
    hosts.retain(|host| (is_host(host) || host == ANY_HOST) && seen.insert(host.clone()));
    hosts
}

/// The hosts that one of a twin's objects serves or listens for.
pub(super) fn hosts_served(live: &LiveObject) -> Vec<String> {
    match live.kind {
        ChildKind::Gateway | ChildKind::ListenerSet => {
            listeners(&live.object).iter().map(|listener| listener.hostname().to_owned()).collect()
        }
        _ if live.is_refusal() => Vec::new(),
        kind => named_hosts(kind, &live.object),
    }
}

fn ingress_of(live: &LiveObject) -> Option<Key> {
    if live.kind == ChildKind::Ingress { Some(live.object.key().clone()) } else { twin_of(&live.object) }
}

fn is_a_followers(live: &LiveObject, snapshot: &dyn Snapshot) -> bool {
    let label = if live.is_a_twins() { None } else { live.object.labels().get(EXPOSURE_LABEL) };
    let exposure = label.and_then(|name| snapshot.exposure(&live.object.key().sibling(name)));
    exposure.as_deref().is_some_and(keeps_a_twin)
}

/// Anyone may write such an Exposure, but only an earlier release gave it a status, and the upgrade deletes it at once.
fn keeps_a_twin(exposure: &Exposure) -> bool {
    followed_by(exposure).is_some()
        && exposure.status.is_some()
        && exposure.metadata.deletion_timestamp.is_none()
}
