//! What else is served on a group's hosts, at the new address and at the old.

use std::collections::{BTreeMap, BTreeSet};

use portico_api::{ExposureClassSpec, HoldReason};
use portico_translate::{
    ChildKind,
    emit::{
        Manifest,
        gateway::{Implementation, Stored},
    },
    fit::OldHost,
    follow::Hold,
};

use super::{Member, Part};
use crate::{
    Host, LiveObject, Snapshot,
    host::{
        guards::{is_waived_on, on_ingress},
        new_side::NewSide,
    },
    ingress_addresses,
    observe::{ingress_class, named_hosts, new_missing_parent, was_accepted},
    policy::follow::may_share_controller,
};

/// The twins that are being planned.
pub(super) struct Beside<'a> {
    /// Their live objects, which the plan replaces.
    pub(super) changing: &'a [&'a LiveObject],
    pub(super) planned: Vec<Stored>,
    pub(super) listeners: Vec<Stored>,
}

impl Beside<'_> {
    /// The class's Gateway with all that it has for `hosts`, but for the twins' routes.
    pub(super) fn new_side(
        self,
        part: &Part,
        implementation: Implementation,
        hosts: &[OldHost],
        snapshot: &dyn Snapshot,
    ) -> Option<NewSide> {
        let attached = (part.class.spec.gateway.as_ref()?, part.members.first()?.source.namespace.as_str());
        let replaced: BTreeSet<_> = self.changing.iter().map(|live| (live.kind, live.object.key())).collect();
        let others =
            neighbours(hosts, snapshot).filter(|live| !replaced.contains(&(live.kind, live.object.key())));
        let mut new = NewSide::new(attached, implementation, others, &self.planned, snapshot);
        new.add_policies(&[], snapshot, |policy| !replaced.contains(&(policy.kind, policy.object.key())));
        new.add(self.listeners);

        let names: BTreeSet<_> = self.planned.iter().flat_map(Stored::hostnames).collect();
        let served = hosts
            .iter()
            .filter(|host| host.name == portico_api::ANY_HOST || names.contains(host.name.as_str()));
        let served: Vec<_> = served.map(|host| host.plain_table().host.as_str()).collect();
        new.assume_served(&self.planned, &served, snapshot);
        Some(new)
    }
}

/// The routes at a Gateway that get requests for `hosts`. One on a host keeps requests from a twin only once it is
/// served, but a wider one has to be fenced off before.
pub(super) fn neighbours(
    hosts: &[OldHost],
    snapshot: &dyn Snapshot,
) -> impl Iterator<Item = LiveObject> + use<> {
    let names: BTreeSet<_> = hosts.iter().map(|host| &host.name).collect();
    let mut all = BTreeMap::new();
    for host in hosts.iter().map(|host| Host::new(&host.name, snapshot)) {
        let on_it =
            host.routes.iter().filter(|live| live.is_at_a_gateway() && was_accepted(&live.object)).cloned();
        let wider = host.above().flat_map(|above| above.routes).filter(LiveObject::is_at_a_gateway);
        // One that names one of the hosts lasts only until that host's own twin is served.
        let refusals = host
            .refusals_from_above()
            .into_iter()
            .filter(|live| !named_hosts(live.kind, &live.object).iter().any(|name| names.contains(name)));
        all.extend(
            on_it.chain(wider).chain(refusals).map(|live| ((live.kind, live.object.key().clone()), live)),
        );
    }
    all.into_values()
}

/// A twin that is being served is not moved to a Gateway or a listener that does not exist.
pub(super) fn check_parents_exist(
    member: &Member,
    manifests: &[Manifest],
    gateway: &str,
    snapshot: &dyn Snapshot,
) -> Result<(), Hold> {
    match new_missing_parent(member.routes(), manifests, |parent| parent.name == gateway, snapshot) {
        Some(what) => {
            let text =
                format!("the twin is not moved to {what}; create that, or correct the class's gateway");
            Err(Hold::told(Some(&member.source), HoldReason::Listener, text))
        }
        None => Ok(()),
    }
}

/// A guarded Ingress of another class, which may be served at the same address all the same.
pub(super) fn foreign_guard(
    host: &str,
    class: &ExposureClassSpec,
    snapshot: &dyn Snapshot,
) -> Option<LiveObject> {
    let mut ingresses = snapshot.routes_serving(host);
    ingresses.retain(|live| live.kind == ChildKind::Ingress);
    if ingresses.len() < 2 {
        return None;
    }
    let is_ours = |live: &&LiveObject| may_share_controller(class, ingress_class(&live.object).as_deref());
    let is_guarded = |live: &&LiveObject| {
        on_ingress(&live.object, class).iter().any(|guard| !is_waived_on(&live.object, class, &guard.key))
    };
    let mut others = ingresses.iter().filter(is_guarded).filter(|live| !is_ours(live));
    let found = others.find(|live| {
        let ours: Vec<_> =
            ingresses.iter().filter(is_ours).flat_map(|live| ingress_addresses(&live.object)).collect();
        let theirs: Vec<_> = ingress_addresses(&live.object).collect();
        theirs.is_empty() || ours.is_empty() || theirs.iter().any(|address| ours.contains(address))
    });
    found.cloned()
}

pub(super) fn has_strangers(host: &str, snapshot: &dyn Snapshot) -> bool {
    snapshot
        .routes_serving(host)
        .iter()
        .any(|live| live.is_at_a_gateway() && live.is_ours() && !live.is_a_twins())
}
