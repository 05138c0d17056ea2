//! Make before break: an object lets go of a path only once the object that gains it is written and accepted.

mod guarding;

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use portico_api::{ConditionStatus, Defaults, Reason, RouteApi};
use portico_kit::Difference;
use portico_translate::{
    ChildKind, Problem,
    from_exposure::{Named, guard_digests},
    guards,
};

use super::{
    Child, LiveObject, Plan, Snapshot, closing,
    desired::{ApiObjects, RoutePlan, applied, is_readable},
    gather::Input,
    observe::Served,
};

/// ingress-nginx gives an address within a minute, unless it was told to give none.
const INGRESS_PATIENCE: SignedDuration = SignedDuration::from_mins(2);

/// A planned object that carries traffic.
pub(crate) struct Successor<'a> {
    route: &'a RoutePlan,
    objects: &'a ApiObjects,
    child: &'a Child,
    pub(crate) planned: LiveObject,
    pub(crate) served: BTreeSet<Served>,
}

/// Why an object must go on serving what it would lose.
pub(crate) enum Wait<'a> {
    Unwritten(&'a Child),
    Unaccepted(&'a Child),
    /// The route that asks for the path cannot be planned.
    Blocked(&'a RoutePlan),
    /// This object would get its guarded requests, by a rule that is to go too.
    Covered(LiveObject),
}

impl Wait<'_> {
    pub(crate) fn may_be_for_a_guard(&self) -> bool {
        match self {
            Self::Unwritten(successor) | Self::Unaccepted(successor) => successor.is_guard,
            Self::Blocked(_) | Self::Covered(_) => true,
        }
    }

    pub(crate) fn problem(&self, field: &str, live: &LiveObject) -> Problem {
        let awaited = match self {
            Self::Unwritten(child) => format!("{} {} is written", child.kind, child.name()),
            Self::Unaccepted(child) => format!("{} {} is accepted", child.kind, child.name()),
            Self::Blocked(route) => format!("{} can have them", route.field),
            Self::Covered(other) => format!("{} {} no longer covers them", other.kind, other.object.name()),
        };
        let message = format_args!("{} {} keeps its paths until {awaited}", live.kind, live.object.name());
        Problem::new(Reason::Pending, field, message)
    }
}

pub(crate) struct Succession<'a> {
    input: &'a Input<'a>,
    plan: &'a Plan,
    successors: std::cell::OnceCell<Vec<Successor<'a>>>,
    /// The time, or nothing in a forecast, for which every controller accepts at once.
    now: Option<Timestamp>,
}

impl<'a> Succession<'a> {
    pub(crate) fn new(input: &'a Input<'a>, plan: &'a Plan, now: Option<Timestamp>) -> Self {
        Self { input, plan, successors: std::cell::OnceCell::new(), now }
    }

    fn successors(&self) -> &[Successor<'a>] {
        self.successors.get_or_init(|| {
            let apis =
                self.plan.routes.iter().flat_map(|route| route.apis().map(move |objects| (route, objects)));
            let children = apis.flat_map(|(route, objects)| {
                objects.children.iter().map(move |child| (route, objects, child))
            });
            let successor = |(route, objects, child): (_, _, &'a Child)| {
                let object = applied(child, None, Timestamp::UNIX_EPOCH).ok()?.into();
                let planned = LiveObject { kind: child.kind, object };
                Some(Successor { route, objects, child, served: planned.served(), planned })
            };
            children.filter(|(.., child)| child.kind.carries_traffic()).filter_map(successor).collect()
        })
    }

    pub(crate) fn successor(&self, child: &Child) -> Option<&Successor<'a>> {
        self.successors().iter().find(|successor| std::ptr::eq(successor.child, child))
    }

    pub(crate) fn snapshot(&self) -> &'a dyn Snapshot {
        self.input.snapshot
    }

    pub(crate) fn now(&self) -> Option<Timestamp> {
        self.now
    }

    pub(crate) fn is_ours(&self, live: &LiveObject) -> bool {
        self.input.owns(&live.object)
    }

    /// Most Exposures have one route object, which need not be read to know that it waits for no other.
    pub(crate) fn has_rivals(&self, child: &Child) -> bool {
        let is_rival = |other: &Child| other.kind.carries_traffic() && !std::ptr::eq(other, child);
        self.plan.routes.len() > 1 || self.plan.children().any(is_rival)
    }

    /// The live object that writing `child` would change, if it is one that could lose a path.
    pub(crate) fn outdated(&self, child: &Child) -> Option<LiveObject> {
        let object = (child.kind.carries_traffic() && self.has_rivals(child))
            .then(|| self.input.snapshot.object(child.kind, child.intent.key()))??;
        (child.intent.compare(Some(&object)) == Ok(Difference::Outdated))
            .then_some(LiveObject { kind: child.kind, object })
    }

    /// Whether writing `child` would do no more than undo what was closed in it in place.
    pub(crate) fn is_only_closed(&self, child: &Child) -> bool {
        let live = self.input.snapshot.object(child.kind, child.intent.key());
        live.is_some_and(|live| {
            closing::is_closed(&live) && child.intent.compare(Some(&live)) == Ok(Difference::Drifted)
        })
    }

    /// The rules that writing `child` would give it, or open again.
    pub(crate) fn gained(&self, child: &Child) -> impl Iterator<Item = &Served> {
        let live = self.input.snapshot.object(child.kind, child.intent.key());
        let is_changed =
            child.kind.carries_traffic() && child.intent.compare(live.as_deref()) != Ok(Difference::None);
        let successor = is_changed.then(|| self.successor(child)).flatten();
        let open = live.filter(|live| is_changed && !closing::is_closed(live));
        let served = open.map(|object| LiveObject { kind: child.kind, object }.served()).unwrap_or_default();
        successor
            .into_iter()
            .flat_map(|successor| &successor.served)
            .filter(move |rule| !served.contains(rule))
    }

    pub(crate) fn wait_before_rewrite(&self, live: &LiveObject) -> Option<Wait<'a>> {
        self.wait_for_successors(live, false)
    }

    pub(crate) fn wait_before_removal(&self, live: &LiveObject) -> Option<Wait<'a>> {
        self.wait_for_successors(live, true).or_else(|| self.uncovered_by(live, true).map(Wait::Covered))
    }

    /// For those that get the requests which `live` gives up. If it `departs`, those are all that it has.
    fn wait_for_successors(&self, live: &LiveObject, departs: bool) -> Option<Wait<'a>> {
        let mut lost = live.served();
        if lost.is_empty() {
            return None;
        }
        if let Some(own) = self.successors().iter().find(|successor| !departs && successor.planned.is(live)) {
            lost.retain(|served| !own.served.contains(served));
        }
        let hosts: BTreeSet<_> = lost.iter().map(|served| &served.host).collect();
        let gains = |successor: &&Successor<'_>| match live.kind {
            _ if successor.child.kind.api() != live.kind.api()
                || (!departs && successor.planned.is(live)) =>
            {
                false
            }
            // A path is spelt otherwise once it is a pattern.
            ChildKind::Ingress => successor.served.iter().any(|served| hosts.contains(&served.host)),
            _ => !successor.served.is_disjoint(&lost),
        };
        let waits =
            self.successors().iter().filter(gains).filter_map(|successor| self.wait_for(successor, live));
        waits
            .min_by_key(|wait| matches!(wait, Wait::Unaccepted(_)))
            .or_else(|| self.blocked_successor(live, &lost))
    }

    fn wait_for(&self, successor: &Successor<'a>, live: &LiveObject) -> Option<Wait<'a>> {
        let (snapshot, child) = (self.input.snapshot, successor.child);
        let stored = snapshot.object(child.kind, child.intent.key());
        let is_written =
            matches!(child.intent.compare(stored.as_deref()), Ok(Difference::None | Difference::Drifted));
        let stored = stored.map(|object| LiveObject { kind: child.kind, object });
        let Some(stored) = stored.filter(|stored| is_written || self.is_interim(child, stored)) else {
            return Some(Wait::Unwritten(child));
        };
        let now = self.now?;
        let is_overdue = child.kind == ChildKind::Ingress
            && now.duration_since(stored.object.created()) > INGRESS_PATIENCE;
        let accepted = stored.acceptance(snapshot).accepted;
        (accepted != ConditionStatus::True
            && !is_overdue
            && live.is_serving(snapshot)
            && !self.adds_a_guard(successor, live))
        .then_some(Wait::Unaccepted(child))
    }

    /// Whether the next version of `live` itself has a new guard, which nothing may put off.
    pub(crate) fn is_urgent(&self, live: &LiveObject) -> bool {
        self.successors()
            .iter()
            .any(|successor| successor.planned.is(live) && self.adds_a_guard(successor, live))
    }

    pub(crate) fn has_a_new_guard(&self, child: &Child) -> bool {
        self.outdated(child).is_some_and(|live| self.is_urgent(&live))
    }

    /// Then the path must close, even if that leaves it unserved.
    pub(crate) fn adds_a_guard(&self, successor: &Successor<'_>, live: &LiveObject) -> bool {
        if live.kind == ChildKind::Ingress {
            let mut annotations = successor.planned.object.annotations().iter();
            return annotations.any(|(key, value)| {
                guards::scope(key, value).is_some() && live.object.annotations().get(key) != Some(value)
            });
        }
        let earlier = self.input.earlier_status(live.route_name());
        let mut guards = successor.route.guards.iter().chain(&successor.objects.closed_for);
        guards.any(|guard| earlier.is_none_or(|earlier| !earlier.guards.contains(guard)))
    }

    /// A route that cannot be planned, and asks for some of the `lost` paths. One with a guard is waited for only
    /// by an object that can be closed in place for that guard meanwhile.
    fn blocked_successor(&self, live: &LiveObject, lost: &BTreeSet<Served>) -> Option<Wait<'a>> {
        // An Istio route is blocked by the very path that it is to take over.
        if live.kind.api() == Some(RouteApi::Istio) {
            return None;
        }
        let can_close = || {
            let mut its_objects =
                self.input.live_routes().into_iter().filter(|other| other.route_name() == live.route_name());
            its_objects.all(|other| other.kind == ChildKind::HttpRoute || !other.kind.carries_traffic())
        };
        let takes_over = |route: &&RoutePlan| {
            let is_open = || {
                let mut its_own =
                    Named::all(self.input.exposure).into_iter().filter(|named| named.name == route.name);
                its_own.all(|named| guard_digests(&named.entries, &Defaults::default()).is_empty())
            };
            lost.iter().any(|lost| self.input.asks_for(&route.name, &lost.host, &lost.path))
                && (is_open() || (can_close() && is_readable(self.input, &route.name)))
        };
        let others = self.plan.routes.iter().filter(|route| route.name != live.route_name());
        others.filter(|route| route.blocked.is_some()).find(takes_over).map(Wait::Blocked)
    }
}
