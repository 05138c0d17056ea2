//! The order and the timing of a route's writes, by its Gateway's [`Pace`](portico_translate::emit::gateway::Pace).
//!
//! A Gateway that lags applies one change at once and the next much later. So what closes a path is written first,
//! and any other route only once the Gateway must have read the objects that it names.

use std::{collections::BTreeSet, time::Duration};

use jiff::{SignedDuration, Timestamp};
use portico_kit::Difference;

use super::{
    Child, LiveObject, Snapshot,
    desired::ApiObjects,
    hosts_above,
    succession::{Succession, Successor},
};

/// Kubernetes stores times without their fractions.
const ROUNDING: SignedDuration = SignedDuration::from_secs(1);

/// How much of `lag` is left of what began at `since`. A time far ahead is from a wrong clock, and holds nothing.
pub(crate) fn time_left(since: Timestamp, lag: Duration, now: Timestamp) -> Option<Duration> {
    let whole = SignedDuration::try_from(lag).ok()?.checked_add(ROUNDING)?;
    let age = now.duration_since(since);
    (age.abs() < whole).then(|| (whole - age).unsigned_abs())
}

/// A Gateway that lags reports a route as accepted before it serves it.
pub(crate) fn time_to_serve(accepted: Option<Timestamp>, lag: Duration, now: Timestamp) -> Option<Duration> {
    if lag.is_zero() { None } else { time_left(accepted?, lag, now) }
}

/// The order of an edit that closes a path.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum ClosingOrder {
    /// Live rules name it already.
    EditedGuard,
    /// Such as a listener, without which the route would be detached and its requests left to others.
    Ground,
    /// A live route that gains a guard and no path, so that no refusal has to come before it.
    ClosingInPlace,
    ClosingRoute,
    NewGuard,
    Rest,
}

/// A route that is not written yet, as the Gateway may not have read an object that it names.
#[derive(Clone, Copy)]
pub(crate) struct Delay<'a> {
    pub(crate) route: &'a Child,
    pub(crate) unread: &'a Child,
    pub(crate) left: Duration,
}

/// A route's objects in one API, in the order in which to write them.
pub(crate) struct Schedule<'a> {
    pub(crate) children: Vec<&'a Child>,
    /// Whether it closes a path, and so goes before other routes' writes.
    pub(crate) is_urgent: bool,
    /// Whether that path is one that its own live rules serve. Then it goes before other urgent ones.
    pub(crate) closes_in_place: bool,
    /// The routes that would take requests which are now served, and that close nothing.
    patient: Vec<&'a Child>,
    objects: &'a ApiObjects,
}

impl<'a> Schedule<'a> {
    pub(crate) fn new(objects: &'a ApiObjects, succession: &Succession<'_>) -> Self {
        let (children, snapshot) = (objects.children.iter().collect(), succession.snapshot());
        let mut schedule =
            Self { children, is_urgent: false, closes_in_place: false, patient: Vec::new(), objects };
        if objects.pace.lag.is_zero() && !objects.pace.fails_closed {
            return schedule;
        }
        let difference = |child: &Child| {
            child.intent.compare(snapshot.object(child.kind, child.intent.key()).as_deref()).ok()
        };
        let (mut closing, mut in_place) = (Vec::new(), Vec::new());
        for route in objects.children.iter().filter(|child| child.kind.carries_traffic()) {
            if difference(route) == Some(Difference::None) {
                continue;
            }
            let Some(successor) = succession.successor(route) else { continue };
            let serving = now_serving(successor, snapshot);
            if serving.is_empty() && !successor.planned.is_refusal() {
                continue;
            }
            if route.is_guard && closes(successor, &serving, succession) {
                closing.push(route);
                let has_all = |live: &LiveObject| {
                    live.is(&successor.planned)
                        && successor.served.iter().all(|rule| live.served().contains(rule))
                };
                in_place.extend(serving.iter().any(has_all).then_some(route));
            } else {
                schedule.patient.push(route);
            }
        }
        let is_edited_guard = |child: &Child| {
            child.is_guard
                && child.kind.is_named_by_routes()
                && matches!(difference(child), Some(Difference::Outdated | Difference::Drifted))
        };
        schedule.is_urgent = objects.pace.fails_closed
            && (!closing.is_empty() || objects.children.iter().any(is_edited_guard));
        schedule.closes_in_place = !in_place.is_empty() || objects.children.iter().any(is_edited_guard);
        if schedule.is_urgent {
            schedule.children.sort_by_cached_key(|child| match child.kind {
                _ if is_edited_guard(child) => ClosingOrder::EditedGuard,
                _ if in_place.iter().any(|route| std::ptr::eq(*route, *child)) => {
                    ClosingOrder::ClosingInPlace
                }
                _ if closing.iter().any(|route| std::ptr::eq(*route, *child)) => ClosingOrder::ClosingRoute,
                kind if kind.carries_traffic() => ClosingOrder::Rest,
                kind if !kind.is_named_by_routes() => ClosingOrder::Ground,
                _ if child.is_guard => ClosingOrder::NewGuard,
                _ => ClosingOrder::Rest,
            });
        }
        schedule
    }

    /// What `route` waits for. Its requests would be refused if the Gateway applied it first.
    pub(crate) fn delay(&self, route: &'a Child, succession: &Succession<'_>) -> Option<Delay<'a>> {
        if !self.patient.iter().any(|patient| std::ptr::eq(*patient, route)) {
            return None;
        }
        let (now, planned) = (succession.now()?, &succession.successor(route)?.planned);
        let snapshot = succession.snapshot();
        let live = snapshot.object(route.kind, route.intent.key());
        let live = live.map(|object| LiveObject { kind: route.kind, object });
        let named = self.objects.children.iter().filter(|child| child.kind.is_named_by_routes());
        let delays = named.filter_map(|unread| {
            let created = snapshot.object(unread.kind, unread.intent.key())?.created();
            let left = time_left(created, self.objects.pace.lag, now)?;
            let is_new_to_it = !live.as_ref().is_some_and(|live| live.names(unread.name()));
            (is_new_to_it && planned.names(unread.name())).then_some(Delay { route, unread, left })
        });
        delays.max_by_key(|delay| delay.left)
    }
}

/// The live routes that may be getting its requests, anyone's.
fn now_serving(successor: &Successor<'_>, snapshot: &dyn Snapshot) -> Vec<LiveObject> {
    let hosts = successor.planned.hosts();
    let hosts: BTreeSet<_> = hosts.iter().flat_map(|host| hosts_above(host)).chain(hosts.clone()).collect();
    let routes = hosts.iter().flat_map(|host| snapshot.routes_serving(host));
    routes.filter(|live| live.kind.api() == successor.planned.kind.api()).collect()
}

/// Whether a guarded route would refuse requests that are now served. A path that has no rule yet may be falling to
/// an open one. Where another's route has the very same rule, either may win, so haste would close nothing.
fn closes(successor: &Successor<'_>, serving: &[LiveObject], succession: &Succession<'_>) -> bool {
    let mut unruled: BTreeSet<_> = successor.served.iter().collect();
    for live in serving {
        let served = live.served();
        if succession.is_ours(live)
            && !served.is_disjoint(&successor.served)
            && succession.adds_a_guard(successor, live)
        {
            return true;
        }
        unruled.retain(|rule| !served.contains(rule));
    }
    !unruled.is_empty() || successor.planned.is_refusal()
}
