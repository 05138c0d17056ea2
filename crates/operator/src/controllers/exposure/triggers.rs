//! Which Exposures a change concerns.

use std::{collections::BTreeSet, sync::Arc};

use portico_api::{EXPOSURE_LABEL, RouteApi};
use portico_kit::{Cache, Change, Key, Object, Priority, Queue};
use portico_plan as plan;
use portico_plan::ChildKind;
use portico_translate::{ServiceAddress, annotations::SHARED_ANNOTATION, emit::gateway::UPSTREAM_ANNOTATION};

use super::echoes::Echoes;
use crate::controllers::{Caches, gateways, interests::Interest, joined_names, policies, read_exposure};

pub(super) fn connect(caches: &Caches, queue: &Queue, echoes: &Echoes) {
    let waker = || Waker {
        queue: queue.clone(),
        echoes: echoes.clone(),
        exposures: caches.exposures().clone(),
        interested: Box::new(caches.interested()),
    };

    let wake = waker();
    caches.exposures().on_change(move |change| wake.for_exposure(change));
    for kind in ChildKind::ALL {
        let wake = waker();
        caches.of(kind).on_change(move |change| wake.for_child(kind, change));
        let wake = waker();
        caches.of(kind).on_state_change(move || wake.all_in(""));
    }
    let wake = waker();
    caches.moves().on_change(move |change| wake.for_move(change));
    if let Some(copies) = caches.settings_copies() {
        let wake = waker();
        copies.on_change(move |_| wake.all_in(""));
    }
    let wake = waker();
    caches.of(ChildKind::SecurityPolicy).on_change(move |change| {
        if policies::may_guard_a_gateway(change) {
            wake.all_in("");
        }
    });
    let wake = waker();
    caches.classes().on_change(move |_| wake.all_in(""));
    let wake = Arc::new(waker());
    joined_names::on_freed(caches, move |namespace| wake.all_in(namespace));
    let wake = waker();
    caches.on_gate_change(move || wake.all_in(""));
    let wake = waker();
    caches.gateway_classes().on_change(move |_| wake.all_in(""));
    let wake = waker();
    caches.gateways().on_change(move |change| {
        if gateways::changes_the_offer(change) {
            wake.all_in("");
        }
    });
    if let Some(namespaces) = caches.namespaces() {
        let wake = waker();
        namespaces.on_change(move |change| {
            if change.old.map(Object::labels) != change.new.map(Object::labels) {
                wake.all_in(change.key.name());
            }
        });
    }
}

type Interested = Box<dyn Fn(Interest<'_>) -> Vec<Key> + Send + Sync>;

struct Waker {
    queue: Queue,
    echoes: Echoes,
    exposures: Cache,
    interested: Interested,
}

impl Waker {
    fn all_in(&self, namespace: &str) {
        for exposure in self.exposures.in_namespace(namespace) {
            self.queue.push(exposure.key().clone(), Priority::Bulk);
        }
    }

    fn those(&self, interest: Interest<'_>, priority: Priority) {
        for key in (self.interested)(interest) {
            self.queue.push(key, priority);
        }
    }

    /// Wakes the Exposures whose routes share requests with `hosts`, but for `cause`: those that are moving or, if
    /// the change may alter their objects, all of them.
    fn neighbours(&self, hosts: BTreeSet<String>, cause: Option<&Key>, alters: bool) {
        for host in hosts {
            let mut keys =
                if host.starts_with('*') { (self.interested)(Interest::Twins) } else { Vec::new() };
            for name in plan::hosts_above(&host).chain([host.clone()]) {
                let interests = if alters {
                    vec![Interest::Holds(&name), Interest::Asks(&name)]
                } else {
                    vec![Interest::Moves(&name)]
                };
                keys.extend(interests.into_iter().flat_map(&self.interested));
            }
            let priority = if host.starts_with('*') { Priority::Bulk } else { Priority::Normal };
            keys.into_iter().filter(|key| Some(key) != cause).for_each(|key| self.queue.push(key, priority));
        }
    }

    fn for_exposure(&self, change: &Change<'_>) {
        let [old, new] = [change.old, change.new].map(|object| object.map(|object| read_exposure(object).0));
        if let Some(exposure) = &new {
            let [before, after] = [change.old, change.new]
                .map(|version| version.map(|version| (version.uid(), version.generation())));
            let is_ours = |status| self.echoes.expects_status(change.key, status);
            if before != after || !exposure.status.as_ref().is_some_and(is_ours) {
                self.queue.push(change.key.clone(), change.priority());
            }
        } else {
            // Its orphaned children can now be adopted.
            self.those(Interest::BlockedIn(change.key.namespace()), Priority::Bulk);
        }
        // Its spec says what its neighbours' listeners, certificates and guards are.
        let alters = change.old.map(Object::generation) != change.new.map(Object::generation)
            && (old.is_some()
                || new.iter().flat_map(|exposure| &exposure.spec.routes).any(|route| route.tls.is_some()));
        self.neighbours(
            old.iter().chain(&new).flat_map(plan::asked).cloned().collect(),
            Some(change.key),
            alters,
        );
        let granted = |exposure| plan::granted(exposure).cloned().collect::<Vec<_>>();
        for host in given_up(old.as_ref().map(granted).unwrap_or_default(), || new.as_ref().map(granted)) {
            self.those(Interest::AwaitsHost(&host), Priority::Bulk);
        }
    }

    /// A Move says which of a host's Ingresses are followed, whether they may move, and whose the host is.
    fn for_move(&self, change: &Change<'_>) {
        let [old, new] = [change.old, change.new].map(|found| found.map(plan::Move::read));
        let is_followed = |found: &&plan::Move| {
            found.status.vacated.is_some() || found.status.routes.iter().any(|route| route.followed)
        };
        // A retirement waits for its first cause to go.
        let [before, after] = [&old, &new]
            .map(|found| found.as_ref().map(|found| (&found.verified, found.status.causes().first())));
        let mut concerning = old.iter().chain(&new).filter(|found| before != after || is_followed(found));
        let Some(host) = concerning.next().map(|found| found.status.host.clone()) else { return };
        if new.is_none() {
            self.those(Interest::AwaitsHost(&host), Priority::Bulk);
        }
        self.neighbours([host].into(), None, false);
    }

    fn for_child(&self, kind: ChildKind, change: &Change<'_>) {
        let priority = change.priority();
        for child in change.versions() {
            let controller =
                child.controller().filter(|owner| owner.kind == "Exposure").map(|owner| owner.name);
            let owner = controller.or_else(|| child.labels().get(EXPOSURE_LABEL));
            if let Some(exposure) = owner.and_then(|name| self.exposures.get(&change.key.sibling(name)))
                && !(change.old.is_none() && self.echoes.expects_a_child(exposure.key()))
            {
                self.queue.push(exposure.key().clone(), priority);
            }
        }
        let shared = change
            .versions()
            .filter_map(|child| child.annotations().get(SHARED_ANNOTATION).map(str::to_owned));
        let hosts = change.versions().flat_map(|child| plan::hosts_of(kind, child)).chain(shared).collect();
        let is_edit = change.old.zip(change.new).is_none_or(|(old, new)| {
            (old.generation(), old.annotations()) != (new.generation(), new.annotations())
        });
        let owner = change
            .versions()
            .find_map(|child| child.labels().get(EXPOSURE_LABEL))
            .map(|name| change.key.sibling(name));
        self.neighbours(
            hosts,
            owner.as_ref(),
            is_edit && matches!(kind.api(), Some(RouteApi::Ingress | RouteApi::Gateway)),
        );
        if matches!(kind, ChildKind::Service | ChildKind::Ingress) {
            self.those(Interest::Reads(kind, change.key), priority);
        }
        // A route that stays as it is may lead to a Service that its spec no longer names.
        let is_external = |service| plan::service_view(service).address == ServiceAddress::ExternalName;
        if kind == ChildKind::Service && change.new.is_some_and(is_external) {
            self.those(Interest::BlockedIn(change.key.namespace()), priority);
        }
        let Some(old) = change.old else { return };
        if kind == ChildKind::VirtualService && is_edit {
            self.those(Interest::AwaitsPaths, Priority::Bulk);
        }
        let released =
            change.new.is_none_or(|new| new.controller() != old.controller() || new.labels() != old.labels());
        // A Gateway may have only one way to reach a Service.
        let [way, new_way] =
            [change.old, change.new].map(|child| child?.annotations().get(UPSTREAM_ANNOTATION));
        if (released || way != new_way) && !matches!(kind, ChildKind::Service | ChildKind::Ingress) {
            self.those(Interest::BlockedIn(change.key.namespace()), Priority::Normal);
        }
        let hosts = |route: &Object| plan::hosts_of(kind, route);
        let paths_changed = kind == ChildKind::VirtualService
            && change.new.is_some_and(|new| new.generation() != old.generation());
        let kept = || if paths_changed { None } else { change.new.map(hosts) };
        for host in given_up(hosts(old), kept) {
            self.those(Interest::AwaitsHost(&host), Priority::Bulk);
        }
    }
}

fn given_up(mut before: Vec<String>, after: impl FnOnce() -> Option<Vec<String>>) -> Vec<String> {
    let after = if before.is_empty() { Vec::new() } else { after().unwrap_or_default() };
    before.retain(|host| !after.contains(host));
    before
}
