//! After the writes: what may go, what the status is, and when to look again.

mod events;
mod release;
mod retirement;
mod status;
#[cfg(test)]
mod tests;

use std::{collections::BTreeSet, time::Duration};

pub use events::events;
use jiff::Timestamp;
use portico_api::{ConditionStatus, Exposure, ExposureStatus, ObjectStatus, RouteApi, RouteStatus};
use portico_kit::Error;
use portico_translate::{ChildKind, Problem};
pub(crate) use release::releases;
pub(crate) use retirement::Retirement;
pub use status::{Progress, is_migrating, may_be_moving};

pub use super::observe::api_of;
use super::{
    LiveObject, Report, Snapshot, Support,
    desired::{ApiObjects, RoutePlan},
    gather::Input,
    is_adopted,
    observe::{Acceptance, parent_key, parents},
    pacing,
    policy::written,
    referred_services,
    succession::Succession,
};

#[derive(Default)]
pub struct Review {
    /// As it is once the removals are done.
    pub status: ExposureStatus,
    pub removals: Vec<Removal>,
    /// What was adopted for a route that has gone. It was there before, so stays.
    pub given_back: Vec<LiveObject>,
    /// The removals that are asked for, and wait.
    pub retirements: Vec<Retirement>,
    /// Whether a removal waits for an Ingress's address, which it does only for a time.
    pub(crate) awaits_ingress: bool,
    /// How long until the Gateway must have applied what it has accepted.
    pub(crate) awaits_gateway: Option<Duration>,
    /// Why a removal failed.
    pub refusal: Option<Error>,
}

pub struct Removal {
    pub live: LiveObject,
    /// The API that replaced it, if it is being retired.
    pub replaced_by: Option<RouteApi>,
}

impl Review {
    /// When the next retirement is due.
    pub fn next(&self) -> Option<Timestamp> {
        self.status.routes.iter().flat_map(|route| &route.objects).filter_map(|object| object.retire_at).min()
    }
}

pub(crate) fn review(
    exposure: &Exposure,
    report: &Report<'_>,
    snapshot: &dyn Snapshot,
    now: Timestamp,
) -> Review {
    let input = Input::new(exposure, snapshot);
    let succession = Succession::new(&input, report.plan, (!report.is_forecast).then_some(now));
    let (live, input, waits) = (input.live_routes(), Input::new(exposure, snapshot), Vec::new());
    let mut reviewer = Reviewer { live, input, report, succession, waits, now, review: Review::default() };
    let routes = if report.frozen().is_some() {
        let earlier = exposure.status.iter().flat_map(|status| &status.routes);
        earlier.map(|route| reviewer.unchanged(&route.name)).collect()
    } else {
        let mut routes: Vec<_> = report.plan.routes.iter().map(|route| reviewer.route(route)).collect();
        let outgoing = reviewer.remove_leftovers();
        reviewer.retire(&mut routes);
        routes.extend(outgoing.iter().map(|name| reviewer.unchanged(name)));
        routes
    };
    Review { status: status::assemble(exposure, report, &reviewer.waits, routes, now), ..reviewer.review }
}

struct Reviewer<'a> {
    input: Input<'a>,
    report: &'a Report<'a>,
    succession: Succession<'a>,
    /// Why objects that are no longer wanted stay for now.
    waits: Vec<Problem>,
    live: Vec<LiveObject>,
    now: Timestamp,
    review: Review,
}

impl<'a> Reviewer<'a> {
    fn live_of(&self, name: &str) -> Vec<LiveObject> {
        self.live.iter().filter(|live| live.route_name() == name).cloned().collect()
    }

    fn describe(&self, objects: &[LiveObject]) -> Vec<ObjectStatus> {
        let described = objects.iter().filter_map(|live| {
            let Acceptance { accepted, message, addresses, .. } = live.acceptance(self.input.snapshot);
            let mut status = ObjectStatus::default();
            (status.kind, status.name) = (live.kind.name().into(), live.object.name().into());
            (status.accepted, status.message, status.addresses) = (accepted, message, addresses);
            (live.kind.has_acceptance() || accepted == ConditionStatus::False).then_some(status)
        });
        described.collect()
    }

    fn remove(&mut self, objects: Vec<LiveObject>, replaced_by: Option<RouteApi>) {
        let objects: Vec<_> = objects.into_iter().filter(|live| !self.is_shared(live)).collect();
        self.review.removals.extend(objects.into_iter().map(|live| Removal { live, replaced_by }));
    }

    /// Whether these unwanted objects must all stay, since one has a path that its successor does not serve yet.
    fn must_stay(&mut self, field: &str, unwanted: &[LiveObject]) -> bool {
        let mut routes = unwanted.iter().filter(|live| live.kind.carries_traffic());
        let Some((live, wait)) =
            routes.find_map(|live| Some((live, self.succession.wait_before_removal(live)?)))
        else {
            return false;
        };
        self.review.awaits_ingress |= live.kind == ChildKind::Ingress;
        self.waits.push(wait.problem(field, live));
        true
    }

    /// Whether it is a host's listener that another route is attached to.
    fn is_shared(&self, listener: &LiveObject) -> bool {
        let routes =
            listener.shared_host().into_iter().flat_map(|host| self.input.snapshot.routes_serving(host));
        routes
            .filter(|live| !(self.input.owns(&live.object) && live.route_name() == listener.route_name()))
            .any(|live| {
                parents(&live.object)
                    .iter()
                    .any(|parent| parent_key(parent, live.object.namespace()) == *listener.object.key())
            })
    }

    /// Adds what was found of the guards around the route's twins that are not up to date.
    fn add_stale_twins(&self, status: &mut RouteStatus) {
        for twin in self.report.stale_twins.iter().filter(|twin| twin.route == status.name) {
            status.holds.extend(twin.closed.iter().cloned());
        }
        status.holds.dedup();
    }

    /// The status of a route that nothing is done to. It keeps its hosts, and any wait starts again.
    fn unchanged(&self, name: &str) -> RouteStatus {
        let mut status = self.input.earlier_status(name).cloned().unwrap_or_default();
        name.clone_into(&mut status.name);
        if status.align_only {
            (status.hosts, status.objects) = Default::default();
            return status;
        }
        let live = self.live_of(name);
        status.written = written::of_live(&self.input, name, &live);
        let snapshot = self.input.snapshot;
        status.objects.retain(|object| {
            ChildKind::from_name(&object.kind).is_some_and(|kind| {
                let is_there = object.hand_made
                    && snapshot.object(kind, &self.input.key.sibling(&object.name)).is_some();
                is_there || snapshot.support(kind) == Support::Unknown
            })
        });
        for object in &mut status.objects {
            (object.retiring_since, object.retire_at) = (None, None);
        }
        status.objects.extend(self.describe(&live));
        status.via = status.via.or_else(|| live.first()?.kind.api());
        let is_judged = self.report.stale_twins.iter().any(|twin| twin.route == name);
        if is_judged || live.iter().all(|live| live.kind == ChildKind::Ingress) {
            let planned = self.report.plan.routes.iter().find(|route| route.name == name);
            status.holds = planned.iter().flat_map(|route| &route.holds).map(ToString::to_string).collect();
            self.add_stale_twins(&mut status);
        }
        status
    }

    fn route(&mut self, route: &'a RoutePlan) -> RouteStatus {
        if self.report.blocked(route).is_some() {
            let mut status = self.unchanged(&route.name);
            status.refused_host.clone_from(&route.refused_host);
            return status;
        }
        let mut status = RouteStatus::default();
        (status.name, status.class_name, status.hosts) =
            (route.name.clone(), route.class_name.clone(), route.hosts.clone());
        if let Some(aligned) = &route.aligned {
            (status.via, status.align_only) = (Some(RouteApi::Ingress), true);
            status.objects =
                self.describe(&[LiveObject { kind: ChildKind::Ingress, object: aligned.ingress.clone() }]);
        }
        let Some(target) = &route.target else { return status };
        let kept = self.prune(route, target);
        (status.via, status.objects) = (Some(target.api), self.describe(&kept));
        self.defer_acceptance(route, target.pace.lag, &mut status.objects);
        for mut object in self.describe(&target.hand_made) {
            object.hand_made = true;
            status.objects.push(object);
        }
        for old in &route.replaced {
            status.objects.extend(self.replaced(route, old));
        }
        let written: Vec<_> =
            route.apis().filter(|objects| self.report.stale(route, objects).is_none()).collect();
        let closed = written.iter().flat_map(|objects| &objects.closed);
        let kept_back = route.replaced.iter().filter(|old| old.held).flat_map(|old| &old.remark);
        let weakened = written.iter().flat_map(|objects| &objects.weakened);
        status.holds = route
            .holds
            .iter()
            .chain(weakened)
            .map(ToString::to_string)
            .chain(closed.chain(kept_back).cloned())
            .collect();
        status.guards = self.carried_guards(route);
        status.written = if route.apis().all(|objects| self.report.is_up_to_date(&route.name, objects.api)) {
            route.written.clone()
        } else {
            written::of_live(&self.input, &route.name, &self.live_of(&route.name))
        };
        status.shadowed = route.apis().flat_map(|objects| &objects.shadowed).cloned().collect();
        self.add_stale_twins(&mut status);
        status
    }

    /// The guards that the route's twins had when they were last up to date.
    fn carried_guards(&self, route: &'a RoutePlan) -> Vec<String> {
        let mut twins = route.apis().filter(|objects| objects.api != RouteApi::Ingress).peekable();
        if twins.peek().is_none() {
            Vec::new()
        } else if twins.all(|objects| objects.is_current && self.report.stale(route, objects).is_none()) {
            route.guards.iter().chain(route.apis().flat_map(|objects| &objects.closed_for)).cloned().collect()
        } else {
            self.input.earlier_status(&route.name).map(|earlier| earlier.guards.clone()).unwrap_or_default()
        }
    }

    /// The status of its objects in an API that the route has left.
    fn replaced(&mut self, route: &RoutePlan, old: &'a ApiObjects) -> Vec<ObjectStatus> {
        let kept = self.prune(route, old);
        let mut objects = self.describe(&kept);
        if objects.is_empty() && !old.children.is_empty() {
            // Someone deleted it and it is not back yet. Status is all that remembers it.
            let earlier =
                self.input.earlier_status(&route.name).into_iter().flat_map(|earlier| &earlier.objects);
            objects.extend(earlier.filter(|object| api_of(object) == Some(old.api)).cloned());
        }
        for object in &mut objects {
            (object.retiring_since, object.retire_at) = (None, None);
            object.message = old.remark.clone().or(object.message.take());
        }
        objects
    }

    /// A Gateway that lags reports a route as accepted before it serves it.
    fn defer_acceptance(&mut self, route: &RoutePlan, lag: Duration, objects: &mut [ObjectStatus]) {
        if lag.is_zero() || self.report.is_forecast {
            return;
        }
        // What was accepted before an edit says nothing of the edit, which the Gateway may have judged already.
        let exposure = self.input.exposure;
        let is_edited =
            exposure.status.as_ref().map(|status| status.observed_generation) != exposure.metadata.generation;
        let earlier = match self.input.earlier_status(&route.name) {
            Some(earlier) if !is_edited => earlier.objects.as_slice(),
            _ => &[],
        };
        for live in self.live_of(&route.name) {
            let is_accepted = |status: &ObjectStatus| {
                (status.kind.as_str(), status.name.as_str()) == (live.kind.name(), live.object.name())
                    && status.accepted == ConditionStatus::True
            };
            if !earlier.iter().any(is_accepted)
                && let Some(status) = objects.iter_mut().find(|status| is_accepted(status))
                && let Some(since) = live.acceptance(self.input.snapshot).since
                && let Some(left) = pacing::time_left(since, lag, self.now)
            {
                status.accepted = ConditionStatus::Unknown;
                self.review.awaits_gateway = self.review.awaits_gateway.max(Some(left));
            }
        }
    }

    /// Removes the route's objects in this API that it no longer has, and returns the others.
    fn prune(&mut self, route: &RoutePlan, objects: &'a ApiObjects) -> Vec<LiveObject> {
        let up_to_date = self.report.stale(route, objects).is_none() && objects.is_current;
        let wanted = |live: &LiveObject| {
            !up_to_date
                || objects
                    .children
                    .iter()
                    .any(|child| child.kind == live.kind && child.name() == live.object.name())
        };
        let live = self.live_of(&route.name).into_iter().filter(|live| live.kind.api() == Some(objects.api));
        let (mut kept, mut unwanted): (Vec<_>, Vec<_>) = live.partition(wanted);
        if self.must_stay(&route.field, &unwanted) {
            kept.append(&mut unwanted);
        }
        self.remove(unwanted, None);
        kept
    }

    /// Removes the objects of routes that are gone, and a Service that is no longer asked for. Returns the routes
    /// that have to stay until their successors serve.
    fn remove_leftovers(&mut self) -> BTreeSet<String> {
        let (report, plan) = (self.report, self.report.plan);
        let troubled: Vec<_> =
            plan.routes.iter().filter(|route| report.problems_of(route).next().is_some()).collect();
        let (outgoing, mut leftovers) = self.sort_out_gone_routes(&troubled);
        if plan.service.is_none() && troubled.is_empty() && self.waits.is_empty() {
            let is_unused = |live: &LiveObject| {
                referred_services(self.input.exposure).all(|name| name != live.object.name())
            };
            leftovers.extend(self.input.children(ChildKind::Service).filter(is_unused));
        }
        // One whose hosts another route has taken over would keep that route's requests.
        let stays = |live: &mut LiveObject| {
            is_adopted(&live.object)
                && live.kind.carries_traffic()
                && !plan.routes.iter().any(|route| live.serves_any(&route.hosts))
        };
        self.review.given_back.extend(leftovers.extract_if(.., stays));
        self.remove(leftovers, None);
        outgoing
    }

    /// Of the routes that the spec no longer has: the names of those that stay for now, and the objects that may go.
    fn sort_out_gone_routes(&mut self, troubled: &[&'a RoutePlan]) -> (BTreeSet<String>, Vec<LiveObject>) {
        let plan = self.report.plan;
        let successors: Vec<_> = troubled.iter().filter(|route| self.may_be_renamed(route)).collect();
        let awaits_a_successor = |live: &LiveObject| {
            successors.iter().any(|route| {
                route.hosts.is_empty() || !live.kind.carries_traffic() || live.serves_any(&route.hosts)
            })
        };
        let gone =
            self.live.iter().filter(|live| plan.routes.iter().all(|route| route.name != live.route_name()));
        let (staying, mut leftovers): (Vec<_>, Vec<_>) = gone.cloned().partition(awaits_a_successor);
        let staying = staying.iter().filter(|live| live.kind.carries_traffic());
        let mut outgoing: BTreeSet<_> = staying.map(|live| live.route_name().to_owned()).collect();
        // Without its refusals, a route that stays would get round its guards.
        leftovers.retain(|live| !(live.is_refusal() && outgoing.contains(live.route_name())));
        for name in leftovers.iter().map(|live| live.route_name().to_owned()).collect::<BTreeSet<_>>() {
            let objects: Vec<_> = leftovers.extract_if(.., |live| live.route_name() == name).collect();
            if self.must_stay("spec.routes", &objects) {
                outgoing.insert(name);
            } else {
                leftovers.extend(objects);
            }
        }
        (outgoing, leftovers)
    }

    /// Whether a route that cannot be made may be an old one under a new name.
    fn may_be_renamed(&self, route: &'a RoutePlan) -> bool {
        route.replaced.iter().any(|old| self.report.stale(route, old).is_some())
            || self.live_of(&route.name).iter().all(|live| !live.kind.carries_traffic() || live.is_refusal())
    }
}
