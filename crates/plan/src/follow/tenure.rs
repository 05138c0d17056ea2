//! Which namespaces have a host, and how far it has come. This is all that is remembered of it.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use portico_api::{ANY_HOST, ExposureClassSpec};
use portico_kit::Key;

use super::Group;
use crate::{
    ChildKind, LiveObject, Move, Snapshot, ingress_addresses, observe::ingress_class, policy::claims, twin_of,
};

#[derive(Default)]
pub(super) struct Tenure {
    /// As the last pass left them.
    pub(super) moves: Vec<Move>,
    namespaces: BTreeSet<String>,
    /// Whether it has had a twin.
    pub(super) is_started: bool,
    pub(super) is_published: bool,
    pub(super) borrows_nothing: bool,
}

pub(super) struct Tenures(BTreeMap<String, Tenure>);

impl Tenures {
    pub(super) fn read(group: &Group, snapshot: &dyn Snapshot, now: Timestamp) -> Self {
        Self(group.hosts.iter().map(|host| (host.clone(), Tenure::read(host, snapshot, now))).collect())
    }

    pub(super) fn get(&self, host: &str) -> Option<&Tenure> {
        self.0.get(host)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&String, &Tenure)> {
        self.0.iter()
    }

    pub(super) fn moves(&self) -> impl Iterator<Item = &Move> {
        self.0.values().flat_map(|tenure| &tenure.moves)
    }

    /// The Ingresses that have been given the Gateway's address.
    pub(super) fn published(&self) -> BTreeSet<Key> {
        let each = self.moves().flat_map(|found| {
            found
                .status
                .routes
                .iter()
                .filter(|route| route.published)
                .map(|route| found.key.sibling(&route.name))
        });
        each.collect()
    }

    /// Whether a route in `namespace` may serve the host.
    pub(super) fn admits(&self, host: &str, namespace: &str, class: &ExposureClassSpec) -> bool {
        let may_share = |holder: &String| claims::may_share(class, host, namespace, holder);
        host == ANY_HOST
            || self
                .get(host)
                .is_none_or(|tenure| tenure.namespaces.is_empty() || tenure.namespaces.iter().any(may_share))
    }
}

impl Tenure {
    fn read(host: &str, snapshot: &dyn Snapshot, now: Timestamp) -> Self {
        let (moves, routes) = (snapshot.moves(host), snapshot.routes_serving(host));
        let holding: Vec<_> = moves.iter().filter(|found| claims::holds_its_host(found, now)).collect();
        let twins = || routes.iter().filter(|live| live.is_a_twins());
        let mut namespaces: BTreeSet<_> =
            holding.iter().map(|found| found.key.namespace().to_owned()).collect();
        namespaces.extend(twins().map(|live| live.object.namespace().to_owned()));
        namespaces.extend(snapshot.exposures_serving(host).iter().map(|key| key.namespace().to_owned()));
        if namespaces.is_empty() {
            namespaces.extend(claims::first_route(&routes).map(|first| first.namespace().to_owned()));
        }
        Self {
            is_started: twins().next().is_some() || holding.iter().any(|found| found.status.started),
            is_published: holding.iter().any(|found| found.status.published)
                || (moves.is_empty() && twins().any(|twin| has_its_address(twin, snapshot))),
            borrows_nothing: holding.iter().any(|found| found.status.borrows_nothing),
            namespaces,
            moves,
        }
    }
}

/// Whether the twin's Ingress has its address. That shows a host as published once its Moves are lost.
fn has_its_address(twin: &LiveObject, snapshot: &dyn Snapshot) -> bool {
    let Some(ingress) = twin_of(&twin.object).and_then(|key| snapshot.object(ChildKind::Ingress, &key))
    else {
        return false;
    };
    let addresses = BTreeSet::from_iter(twin.acceptance(snapshot).addresses);
    // The Gateway's own proxy may serve an Ingress that has no class, and then writes that address.
    let has_a_class = ingress_class(&ingress).is_some();
    has_a_class && !addresses.is_empty() && addresses == ingress_addresses(&ingress).collect()
}
