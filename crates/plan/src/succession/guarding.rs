//! Among one Exposure's objects, a guard comes before a wider route that would get its requests, and goes after it.

use portico_api::RouteApi;
use portico_kit::Difference;
use portico_translate::{ChildKind, fit, guards};

use super::{Succession, Successor};
use crate::{
    Child, LiveObject,
    desired::{RoutePlan, guarded_paths},
    host::new_side::stored,
    observe::Served,
};

impl<'a> Succession<'a> {
    /// The routes with a guarded path that no object of theirs has yet, and whose requests `child` would get.
    pub(crate) fn awaited_guards(&self, child: &Child) -> Vec<&'a RoutePlan> {
        let Some(successor) = self.successor(child).filter(|successor| !successor.planned.is_refusal())
        else {
            return Vec::new();
        };
        let covers = |host: &str, path: &str| successor.served.iter().any(|rule| rule.covers(host, path));
        let is_awaited = |other: &&Successor<'_>| {
            // Of two that guard, only the wider waits.
            let is_narrower =
                || !successor.may_guard() || shortest(&successor.served) < shortest(&other.served);
            other.may_guard()
                && other.child.kind.api() == child.kind.api()
                && is_narrower()
                && self.gained(other.child).any(|rule| covers(&rule.host, &rule.path))
                && !self.hands_over(other.child)
                && !self.is_only_closed(other.child)
        };
        let is_missing = |route: &&RoutePlan| {
            let live = self.input.live_routes().into_iter().filter(|live| live.route_name() == route.name);
            let served: Vec<_> = live.flat_map(|live| live.served()).collect();
            let mut paths = guarded_paths(self.input, &route.name).into_iter();
            paths.any(|(host, path)| covers(&host, &path) && !served.iter().any(|rule| rule.is(&host, &path)))
        };
        let blocked = self.plan.routes.iter().filter(|route| route.blocked.is_some()).filter(is_missing);
        self.successors().iter().filter(is_awaited).map(|other| other.route).chain(blocked).collect()
    }

    /// One that waits to hand a path over may be waiting for the very route that would wait for it.
    pub(crate) fn hands_over(&self, guard: &Child) -> bool {
        self.outdated(guard).is_some_and(|live| self.wait_before_rewrite(&live).is_some())
    }

    /// Another of the Exposure's objects that would get guarded requests of `live`, by a rule that is to go too.
    pub(crate) fn uncovered_by(&self, live: &LiveObject, departs: bool) -> Option<LiveObject> {
        if !self.was_guarded(live) {
            return None;
        }
        let mut lost = self.unasked(live.served());
        if !departs && let Some(next) = self.next_version(live) {
            lost.retain(|lost| !next.served.iter().any(|rule| rule.covers(&lost.host, &lost.path)));
        }
        if lost.is_empty() {
            return None;
        }
        let all = self.input.live_routes();
        let width = |of: &LiveObject| {
            let its_own = all.iter().filter(|other| other.route_name() == of.route_name());
            its_own.filter_map(|other| shortest(&other.forwarded())).min()
        };
        let takes_them = |other: &&LiveObject| {
            // Routes go whole, so of two that go only the narrower waits.
            let goes_later = departs && self.next_version(other).is_none() && width(other) >= width(live);
            let is_taken = |rule: &Served| lost.iter().any(|lost| rule.covers(&lost.host, &lost.path));
            other.kind.api() == live.kind.api()
                && !other.is(live)
                && self.unasked(other.forwarded()).iter().any(is_taken)
                && !goes_later
        };
        all.iter().filter(|other| other.kind.carries_traffic()).find(takes_them).cloned()
    }

    /// `child`, with further rules that refuse what only `live` matches. Only a Gateway's routes can have those.
    pub(crate) fn interim(&self, child: &Child, live: &LiveObject) -> Option<Child> {
        if child.kind.api() != Some(RouteApi::Gateway) {
            return None;
        }
        let planned = &self.successor(child)?.planned;
        let [wanted, live] = [planned, live].map(|version| stored(version.kind, &version.object));
        let interim = fit::refusing_the_rest(&wanted, &live).filter(|interim| interim.spec != wanted.spec)?;
        child.with_spec(self.input, interim.spec).ok()
    }

    pub(crate) fn is_interim(&self, child: &Child, live: &LiveObject) -> bool {
        let interim = self.interim(child, live);
        interim.is_some_and(|interim| interim.intent.compare(Some(&live.object)) == Ok(Difference::None))
    }

    fn was_guarded(&self, live: &LiveObject) -> bool {
        if live.kind == ChildKind::Ingress {
            return live.object.annotations().iter().any(|(key, value)| guards::scope(key, value).is_some());
        }
        self.input.earlier_status(live.route_name()).is_some_and(|earlier| !earlier.guards.is_empty())
    }

    fn next_version(&self, live: &LiveObject) -> Option<&Successor<'a>> {
        self.successors().iter().find(|successor| successor.planned.is(live))
    }

    /// Those of `rules` that no route is to have.
    fn unasked(&self, rules: impl IntoIterator<Item = Served>) -> Vec<Served> {
        let is_asked = |rule: &Served| {
            let mut blocked = self.plan.routes.iter().filter(|route| route.blocked.is_some());
            self.successors().iter().any(|successor| successor.served.contains(rule))
                || blocked.any(|route| self.input.asks_for(&route.name, &rule.host, &rule.path))
        };
        rules.into_iter().filter(|rule| !is_asked(rule)).collect()
    }
}

impl Successor<'_> {
    /// Outside Gateway API it is known only of a whole route.
    fn may_guard(&self) -> bool {
        self.child.is_guard || (self.objects.api != RouteApi::Gateway && !self.route.guards.is_empty())
    }
}

/// The length of the shortest path.
fn shortest<'s>(rules: impl IntoIterator<Item = &'s Served>) -> Option<usize> {
    rules.into_iter().map(|rule| rule.path.len()).min()
}
