//! After the writes: what may go, what the status is, and when to look again.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use portico_api::{ConditionStatus, Exposure, ExposureStatus, ObjectStatus, RouteApi, RouteStatus};
use portico_kit::Object;

use super::{
    ChildKind, LiveRoute, Plan, RoutePlan, Snapshot, Subject, outline::Expression,
    service::referred_services, status, verdict::Verdict,
};

const DEFAULT_RETIREMENT: Duration = Duration::from_hours(1);

pub(crate) struct Review {
    /// As it is once the removals are done.
    pub(crate) status: ExposureStatus,
    pub(crate) removals: Vec<Removal>,
    /// When the next retirement is due.
    pub(crate) next: Option<Timestamp>,
}

pub(crate) struct Removal {
    pub(crate) kind: ChildKind,
    pub(crate) object: Arc<Object>,
    /// The API that replaced it, if it is being retired.
    pub(crate) replaced_by: Option<RouteApi>,
}

/// `plan` must tell of the writes that failed, in its `frozen`, `blocked` and `stale` fields.
pub(crate) fn review(exposure: &Exposure, plan: &Plan, snapshot: &dyn Snapshot, now: Timestamp) -> Review {
    let subject = Subject::new(exposure, snapshot);
    let mut reviewer = Reviewer { live: subject.live_routes(), subject, now, removals: Vec::new() };
    let routes = if plan.frozen.is_some() {
        let earlier = exposure.status.iter().flat_map(|status| &status.routes);
        earlier.map(|route| reviewer.unchanged(&route.name)).collect()
    } else {
        let routes = plan.routes.iter().map(|route| reviewer.route(route)).collect();
        reviewer.remove_leftovers(plan);
        routes
    };
    let status = status::assemble(exposure, plan, routes, now);
    let next =
        status.routes.iter().flat_map(|route| &route.objects).filter_map(|object| object.retire_at).min();
    Review { status, removals: reviewer.removals, next }
}

struct Reviewer<'a> {
    subject: Subject<'a>,
    live: Vec<LiveRoute>,
    now: Timestamp,
    removals: Vec<Removal>,
}

impl Reviewer<'_> {
    fn live_of(&self, name: &str) -> Vec<LiveRoute> {
        self.live.iter().filter(|live| live.route_name() == name).cloned().collect()
    }

    fn describe(&self, live: &LiveRoute) -> ObjectStatus {
        let verdict = live.verdict(self.subject.snapshot);
        let mut status = ObjectStatus::default();
        (status.kind, status.name) = (live.kind.name().into(), live.object.name().into());
        (status.accepted, status.message, status.addresses) =
            (verdict.accepted, verdict.message, verdict.addresses);
        status
    }

    fn remove(&mut self, live: LiveRoute, replaced_by: Option<RouteApi>) {
        self.removals.push(Removal { kind: live.kind, object: live.object, replaced_by });
    }

    /// The status of a route that nothing is done to. It keeps its hosts, and any wait starts again.
    fn unchanged(&self, name: &str) -> RouteStatus {
        let mut status = self.subject.earlier_status(name).cloned().unwrap_or_default();
        name.clone_into(&mut status.name);
        if status.align_only {
            (status.hosts, status.objects) = Default::default();
            return status;
        }
        let live = self.live_of(name);
        let unseen = |object: &ObjectStatus| {
            ChildKind::from_name(&object.kind)
                .is_some_and(|kind| self.subject.snapshot.support(kind) == super::Support::Unknown)
        };
        status.objects.retain(unseen);
        for object in &mut status.objects {
            (object.retiring_since, object.retire_at) = (None, None);
        }
        status
            .objects
            .extend(live.iter().filter(|live| live.kind.is_judged()).map(|live| self.describe(live)));
        status.via = status.via.or_else(|| live.first()?.kind.api());
        status
    }

    fn route(&mut self, route: &RoutePlan) -> RouteStatus {
        if route.blocked.is_some() {
            return self.unchanged(&route.name);
        }
        let mut status = RouteStatus::default();
        (status.name, status.class_name, status.hosts) =
            (route.name.clone(), route.class_name.clone(), route.hosts.clone());
        if let Some(aligned) = &route.aligned {
            (status.via, status.align_only) = (Some(RouteApi::Ingress), true);
            status.objects =
                vec![self.describe(&LiveRoute { kind: ChildKind::Ingress, object: aligned.ingress.clone() })];
        }
        let Some(target) = &route.target else { return status };
        status.via = Some(target.api);
        let kept = self.prune(route, target);
        status.objects =
            kept.iter().filter(|live| live.kind.is_judged()).map(|live| self.describe(live)).collect();
        for replaced in &route.replaced {
            let complete = kept.len() == target.children.len();
            let verdict = Verdict::all(
                kept.iter().filter(|_| complete).map(|live| live.verdict(self.subject.snapshot)),
            );
            status.objects.extend(self.replaced(route, replaced, target.api, &verdict));
        }
        status
    }

    /// Removes the route's objects in this API that it no longer has, and returns the others.
    fn prune(&mut self, route: &RoutePlan, expression: &Expression) -> Vec<LiveRoute> {
        let up_to_date = expression.stale.is_none() && !expression.children.is_empty();
        let wanted = |live: &LiveRoute| {
            !up_to_date
                || expression
                    .children
                    .iter()
                    .any(|child| child.kind == live.kind && child.name() == live.object.name())
        };
        let live =
            self.live_of(&route.name).into_iter().filter(|live| live.kind.api() == Some(expression.api));
        let (kept, unwanted): (Vec<_>, Vec<_>) = live.partition(wanted);
        for live in unwanted {
            self.remove(live, None);
        }
        kept
    }

    /// The objects in an API that the route has left: waiting, or retired if their time has come.
    fn replaced(
        &mut self,
        route: &RoutePlan,
        old: &Expression,
        target: RouteApi,
        successor: &Verdict,
    ) -> Vec<ObjectStatus> {
        let earlier = self.subject.earlier_status(&route.name);
        let earlier_objects = || {
            let objects = earlier.into_iter().flat_map(|earlier| &earlier.objects);
            objects
                .filter(|object| ChildKind::from_name(&object.kind).and_then(ChildKind::api) == Some(old.api))
        };
        let asked = route.retire.as_ref().filter(|retire| retire.from.contains(&old.api) && !old.held);
        let wait = asked.filter(|_| successor.accepted == ConditionStatus::True).and_then(|retire| {
            let same_move = earlier.is_some_and(|earlier| earlier.via == Some(target));
            let stored = earlier_objects().find_map(|object| object.retiring_since).filter(|_| same_move);
            // Stored times have whole seconds; rounding up never cuts the wait short.
            let since = stored
                .or_else(|| Timestamp::from_second(self.now.as_second() + 1).ok())
                .max(successor.since)?;
            let after = retire.after.as_ref().map_or(DEFAULT_RETIREMENT, portico_api::Duration::get);
            Some((since, since.checked_add(after).ok()?))
        });
        let kept = self.prune(route, old);
        if wait.is_some_and(|(_, due)| due <= self.now) {
            for live in kept {
                self.remove(live, Some(target));
            }
            return Vec::new();
        }
        let mut objects: Vec<_> =
            kept.iter().filter(|live| live.kind.is_judged()).map(|live| self.describe(live)).collect();
        if objects.is_empty() && !old.children.is_empty() {
            // Someone deleted it and it is not back yet. Status is all that remembers it.
            objects.extend(earlier_objects().cloned());
        }
        for object in &mut objects {
            (object.retiring_since, object.retire_at) = wait.unzip();
            object.message = old.remark.clone().or(object.message.take());
        }
        objects
    }

    /// Removes the objects of routes that are gone, and a Service that is no longer asked for.
    fn remove_leftovers(&mut self, plan: &Plan) {
        let Subject { exposure, owner, snapshot, .. } = &self.subject;
        let troubled = |route: &&RoutePlan| route.problems().next().is_some();
        // A route that cannot be made may be an old one under a new name.
        let is_new = |route: &RoutePlan| {
            route.expressions().any(|e| e.stale.is_some()) || self.live_of(&route.name).is_empty()
        };
        let successors: Vec<_> = plan.routes.iter().filter(troubled).filter(|route| is_new(route)).collect();
        let awaited = |live: &LiveRoute| {
            successors.iter().any(|route| {
                route.hosts.is_empty() || !live.kind.carries_traffic() || live.serves_any(&route.hosts)
            })
        };
        let gone = |live: &&LiveRoute| {
            plan.routes.iter().all(|route| route.name != live.route_name()) && !awaited(live)
        };
        let mut leftovers: Vec<_> = self.live.iter().filter(gone).cloned().collect();

        let referred_to = |name: &str| referred_services(exposure).any(|other| other == name);
        if plan.service.is_none() && !plan.routes.iter().any(|route| troubled(&route)) {
            let services = snapshot
                .children(ChildKind::Service, owner)
                .into_iter()
                .filter(|service| !referred_to(service.name()));
            leftovers.extend(services.map(|object| LiveRoute { kind: ChildKind::Service, object }));
        }
        for live in leftovers {
            self.remove(live, None);
        }
    }
}
