//! Which groups a change concerns.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
    time::Instant,
};

use parking_lot::Mutex;
use portico_api::{EXPOSURE_LABEL, MoveStatus};
use portico_kit::{Cache, CacheState, Change, Key, Object, Priority, Queue};
use portico_plan as plan;
use portico_plan::{
    ChildKind, Move,
    follow::{Group, timeout_of},
    hosts_above,
};
use portico_translate::{
    annotations::SHARED_ANNOTATION,
    emit::gateway::{Implementation, TIMEOUT_ANNOTATION, UPSTREAM_ANNOTATION, marked_service},
};

use crate::controllers::{
    Caches,
    caches::{BY_HOST, BY_SERVICE},
    gateways, read_class, read_exposure,
};

/// What the watches tell the passes, beside which keys to take.
#[derive(Default)]
pub(super) struct Signals {
    /// How often anything has changed that a plan is made from.
    changes: AtomicU64,
    /// Whether any class has followed, or any twin has been seen.
    is_in_use: AtomicBool,
    /// Whether any host has had a Move, or any Exposure a route that may call for one.
    has_moves: AtomicBool,
    /// The status that a pass is giving each of these Moves, or none if it is deleting it.
    pub(super) writing: Mutex<BTreeMap<Key, Option<MoveStatus>>>,
    /// The Moves that someone has deleted, and when.
    pub(super) deleted: Mutex<BTreeMap<Key, Instant>>,
}

impl Signals {
    pub(super) fn changes(&self) -> u64 {
        self.changes.load(Ordering::Relaxed)
    }

    pub(super) fn count_a_change(&self) {
        self.changes.fetch_add(1, Ordering::Relaxed);
    }

    fn is_awake(&self) -> bool {
        self.is_in_use() || self.has_moves.load(Ordering::Relaxed)
    }

    fn is_in_use(&self) -> bool {
        self.is_in_use.load(Ordering::Relaxed)
    }
}

#[derive(Clone)]
struct Waker {
    queue: Queue,
    signals: Arc<Signals>,
    ingresses: Cache,
    moves: Cache,
}

pub(super) fn connect(caches: &Caches, queue: &Queue) -> Arc<Signals> {
    let waker = Waker {
        queue: queue.clone(),
        signals: Arc::default(),
        ingresses: caches.of(ChildKind::Ingress).clone(),
        moves: caches.moves().clone(),
    };
    let on = |cache: &Cache, react: fn(&Waker, &Change<'_>)| {
        let waker = waker.clone();
        cache.on_change(move |change| react(&waker, change));
    };
    on(caches.classes(), Waker::for_class);
    on(caches.exposures(), Waker::for_exposure);
    on(caches.moves(), Waker::for_move);
    on(caches.gateway_classes(), |waker, _| waker.all_in(""));
    on(caches.of(ChildKind::SecurityPolicy), |waker, change| {
        if crate::controllers::policies::may_guard_a_gateway(change) {
            waker.all_in("");
        }
    });
    if let Some(copies) = caches.settings_copies() {
        on(copies, |waker, _| waker.all_in(""));
    }
    if let Some(namespaces) = caches.namespaces() {
        on(namespaces, |waker, change| {
            if change.old.map(Object::labels) != change.new.map(Object::labels) {
                waker.all_in(change.key.name());
            }
        });
    }
    for kind in ChildKind::ALL {
        let (wake, wake_all) = (waker.clone(), waker.clone());
        caches.of(kind).on_change(move |change| wake.for_object(kind, change));
        caches.of(kind).on_state_change(move || wake_all.all_in(""));
    }
    for kind in Implementation::ALL.iter().filter_map(|known| known.facts().upstream_kind) {
        let (wake, upstreams) = (waker.clone(), caches.of(kind).clone());
        caches.of(kind).on_change(move |change| wake.for_upstream(change, &upstreams));
    }
    let wake = waker.clone();
    crate::controllers::joined_names::on_freed(caches, move |namespace| wake.all_in(namespace));
    let wake = waker.clone();
    caches.on_gate_change(move || wake.all_in(""));
    let wake = waker.clone();
    caches.moves().on_state_change(move || {
        // With their CRD they all go, and that releases no twin.
        wake.signals.deleted.lock().clear();
        wake.all_in("");
    });
    waker.signals
}

fn is_edit(change: &Change<'_>) -> bool {
    change.old.zip(change.new).is_none_or(|(old, new)| {
        (old.uid(), old.generation(), old.annotations(), old.labels())
            != (new.uid(), new.generation(), new.annotations(), new.labels())
    })
}

impl Waker {
    /// With "", in every namespace.
    fn all_in(&self, namespace: &str) {
        self.signals.count_a_change();
        if self.signals.is_in_use() {
            for ingress in &self.ingresses.in_namespace(namespace) {
                self.queue.push(ingress.key().clone(), Priority::Bulk);
            }
        }
        for found in self.moves.in_namespace(namespace) {
            self.queue.push(Group::key_of(&Move::read(&found).status.host), Priority::Bulk);
        }
    }

    /// Wakes the host, if it may be followed or moving.
    fn host(&self, host: &str, priority: Priority) {
        let may_be_followed = self.signals.is_awake() && !self.ingresses.lookup(BY_HOST, host).is_empty();
        if may_be_followed || !self.moves.lookup(BY_HOST, host).is_empty() {
            self.queue.push(Group::key_of(host), priority);
        }
    }

    /// Wakes the hosts that share requests with this one. Only an edit concerns those below it.
    fn around(&self, host: &str, is_edit: bool) {
        for above in hosts_above(host) {
            self.host(&above, Priority::Bulk);
        }
        if is_edit && host.starts_with('*') {
            for below in self.moves.all().iter().map(|found| Move::read(found).status.host) {
                if portico_translate::names::admits(host, &below) && below != host {
                    self.queue.push(Group::key_of(&below), Priority::Bulk);
                }
            }
        }
    }

    fn for_class(&self, change: &Change<'_>) {
        let follows = |class: &Object| read_class(class).0.is_ok_and(|class| class.follow.is_some());
        if change.versions().any(follows) {
            self.signals.is_in_use.store(true, Ordering::Relaxed);
        }
        self.all_in("");
    }

    fn for_exposure(&self, change: &Change<'_>) {
        if !self.signals.is_awake() && !change.versions().any(plan::may_be_moving) {
            return;
        }
        self.signals.has_moves.store(true, Ordering::Relaxed);
        self.signals.count_a_change();
        for exposure in change.versions().map(|object| read_exposure(object).0) {
            if let Some(follows) = &exposure.spec.follows {
                self.queue.push(change.key.sibling(&follows.ingress), Priority::Normal);
            }
            for route in exposure.status.iter().flat_map(|status| &status.routes) {
                if plan::is_migrating(route) || !route.holds.is_empty() {
                    for host in &route.hosts {
                        self.queue.push(Group::key_of(host), Priority::Normal);
                    }
                }
            }
            for host in plan::asked(&exposure) {
                self.host(host, Priority::Normal);
                self.around(host, false);
            }
        }
    }

    fn for_move(&self, change: &Change<'_>) {
        let [old, new] = [change.old, change.new].map(|found| found.map(Move::read));
        let Some(host) = old.iter().chain(&new).map(|found| &found.status.host).next() else { return };
        self.signals.has_moves.store(true, Ordering::Relaxed);
        // Someone else's change may arrive before the answer to our write does.
        let [was_verified, is_verified] =
            [&old, &new].map(|found| found.as_ref().and_then(|found| found.verified.as_ref()));
        let status = new.as_ref().map(|found| &found.status);
        let is_as_written =
            self.signals.writing.lock().get(change.key).is_some_and(|written| written.as_ref() == status);
        if !is_as_written || (new.is_some() && was_verified != is_verified) {
            if new.is_none() {
                self.signals.deleted.lock().insert(change.key.clone(), Instant::now());
            }
            self.signals.count_a_change();
            self.queue.push(Group::key_of(host), change.priority());
        }
        if old.as_ref().map(|found| found.status.phase) != new.as_ref().map(|found| found.status.phase) {
            self.around(host, false);
        }
    }

    fn for_object(&self, kind: ChildKind, change: &Change<'_>) {
        let twins: BTreeSet<_> = change.versions().filter_map(plan::twin_of).collect();
        if !twins.is_empty() {
            self.signals.is_in_use.store(true, Ordering::Relaxed);
        } else if !self.signals.is_awake() {
            return;
        }
        for ingress in &twins {
            self.queue.push(ingress.clone(), change.priority());
        }
        match kind {
            ChildKind::Service => self.users_of(change.key, change.priority()),
            ChildKind::Gateway
                if change.versions().all(|gateway| gateway.labels().get(EXPOSURE_LABEL).is_none()) =>
            {
                if gateways::changes_the_offer(change) {
                    self.all_in("");
                }
            }
            _ => self.for_route(kind, change, !twins.is_empty()),
        }
    }

    fn users_of(&self, service: &Key, priority: Priority) {
        for ingress in self.ingresses.lookup(BY_SERVICE, &service.to_string()) {
            self.signals.count_a_change();
            self.queue.push(ingress.key().clone(), priority);
        }
    }

    /// An Ingress that states no timeout may share the one that another states for its Service.
    fn for_timeouts(&self, change: &Change<'_>) {
        let [old, new] = [change.old, change.new].map(|version| {
            version.and_then(|ingress| {
                Some((timeout_of(ingress)?, ingress.generation(), plan::follow::opts_out(ingress)))
            })
        });
        if old == new {
            return;
        }
        for service in change.versions().flat_map(plan::services_of).collect::<BTreeSet<_>>() {
            self.sharers_of(&service);
        }
    }

    fn sharers_of(&self, service: &Key) {
        let users = self.ingresses.lookup(BY_SERVICE, &service.to_string());
        for user in users.iter().filter(|user| timeout_of(user).is_none()) {
            self.signals.count_a_change();
            self.queue.push(user.key().clone(), Priority::Bulk);
        }
    }

    /// A Gateway may have only one way to reach a Service, so twins may be waiting for an object with another to go.
    fn for_upstream(&self, change: &Change<'_>, upstreams: &Cache) {
        let Some(old) = change.old else { return };
        let Some(mark) = old.annotations().get(UPSTREAM_ANNOTATION) else { return };
        let new = change.new.and_then(|new| new.annotations().get(UPSTREAM_ANNOTATION));
        if new == Some(mark) {
            return;
        }
        let Some((service, _)) = marked_service(mark) else { return };
        let service = change.key.sibling(service);
        let all = upstreams.in_namespace(service.namespace());
        let others = || all.iter().filter(|other| other.key() != change.key);
        let is_unshared =
            |mark| others().all(|other| other.annotations().get(UPSTREAM_ANNOTATION) != Some(mark));
        // Of many that make the same change, only the first and the last bring news.
        if is_unshared(mark) || new.is_some_and(is_unshared) {
            self.users_of(&service, Priority::Bulk);
        } else if old.annotations().get(TIMEOUT_ANNOTATION).is_some() {
            self.sharers_of(&service);
        }
    }

    fn for_route(&self, kind: ChildKind, change: &Change<'_>, is_a_twins: bool) {
        let hosts_of = |object: &Object| {
            let shared = object.annotations().get(SHARED_ANNOTATION).map(str::to_owned);
            plan::named_hosts(kind, object).into_iter().chain(shared).collect::<BTreeSet<_>>()
        };
        let [old, new] = [change.old, change.new].map(|object| object.map(hosts_of).unwrap_or_default());
        let is_edit = is_edit(change);
        let is_wide = old.union(&new).any(|host| host.starts_with('*'));
        // An Ingress's addresses say which controller has it.
        let addresses = |ingress| plan::ingress_addresses(ingress).collect::<Vec<_>>();
        let bears_on_plans =
            kind != ChildKind::Ingress || is_edit || change.old.map(addresses) != change.new.map(addresses);
        if bears_on_plans && (!is_a_twins || is_wide) {
            self.signals.count_a_change();
        }
        if kind == ChildKind::Ingress && self.signals.is_in_use() {
            self.queue.push(change.key.clone(), change.priority());
            // While they are being listed, each is queued by itself.
            if self.ingresses.state() != CacheState::Synced {
                return;
            }
            if is_edit {
                self.for_timeouts(change);
                self.for_canaries(change, &old.union(&new).collect::<Vec<_>>());
            }
        }
        // A followed Ingress's own key, or its twin's, stands for the hosts that it still has.
        let is_covered = kind == ChildKind::Ingress && self.signals.is_in_use();
        let is_a_refusal = change.versions().any(|route| plan::hosts_of(kind, route).is_empty());
        for host in old.union(&new) {
            if !((is_covered || (is_a_twins && !is_a_refusal)) && new.contains(host)) {
                self.host(host, change.priority());
            }
            self.around(host, is_edit);
        }
    }

    /// A canary splits a Service's requests by whichever Ingress they come.
    fn for_canaries(&self, change: &Change<'_>, hosts: &[&String]) {
        let has_canaries =
            !self.ingresses.lookup(crate::controllers::caches::CANARIES, change.key.namespace()).is_empty();
        if !has_canaries && !change.versions().any(plan::is_canary) {
            return;
        }
        let nearby: Vec<_> = hosts.iter().flat_map(|host| self.ingresses.lookup(BY_HOST, host)).collect();
        let all = || change.versions().chain(nearby.iter().map(|ingress| &**ingress));
        if all().any(plan::is_canary) {
            for service in all().flat_map(plan::services_of).collect::<BTreeSet<_>>() {
                for user in self.ingresses.lookup(BY_SERVICE, &service.to_string()) {
                    self.queue.push(user.key().clone(), Priority::Normal);
                }
            }
        }
    }
}
