//! When a route's objects in an API that it has left may go.

use std::{collections::BTreeSet, time::Duration};

use jiff::Timestamp;
use portico_api::{Condition, ConditionStatus, HoldReason, Phase, RouteApi, RouteStatus};
use portico_translate::{ChildKind, Lookup};

use super::{Reviewer, status};
use crate::{
    Host, LiveObject, Move, Overlay,
    desired::{ApiObjects, RoutePlan},
    host::{ExposureRoute, doubts},
    observe::{Acceptance, api_of},
    policy::class_of,
};

const DEFAULT_WAIT: Duration = Duration::from_hours(1);

pub struct Retirement {
    pub live: LiveObject,
    /// What it waits for.
    pub when: String,
    /// What stops the wait.
    pub cause: Option<String>,
}

/// How far the old objects' wait had come before this pass.
#[derive(Clone, Copy, PartialEq)]
enum Countdown {
    NotWaiting,
    Waiting,
    /// It is due, or a twin is no longer accepted.
    Ending,
}

impl Reviewer<'_> {
    /// Starts or ends the wait of each route's old objects, and removes those whose time has come.
    pub(super) fn retire(&mut self, routes: &mut [RouteStatus]) {
        let report = self.report;
        let is_asked = |route: &RoutePlan, old: &ApiObjects| {
            route.retire.as_ref().is_some_and(|retire| retire.from.contains(&old.api))
        };
        if !report.plan.routes.iter().any(|route| route.replaced.iter().any(|old| is_asked(route, old))) {
            return;
        }
        // The hosts are judged with this pass's own status and removals in place, as others will see them.
        let (mut exposure, overlay) = (self.input.exposure.clone(), Overlay::new(self.input.snapshot));
        let status = status::assemble(&exposure, report, &self.waits, routes.to_vec(), self.now);
        let is_ready =
            status.condition(Condition::READY).is_some_and(|ready| ready.status == ConditionStatus::True);
        exposure.status = Some(status);
        overlay.put_exposure(exposure);
        self.review
            .removals
            .iter()
            .for_each(|removal| overlay.remove(removal.live.kind, removal.live.object.key()));
        for (route, status) in
            report.plan.routes.iter().zip(routes).filter(|(route, _)| report.blocked(route).is_none())
        {
            let Some((target, retire)) = route.target.as_ref().zip(route.retire.as_ref()) else { continue };
            for old in route.replaced.iter().filter(|old| is_asked(route, old) && !old.held) {
                let objects = self.kept(route, old.api);
                let after = retire.after.as_ref().map_or(DEFAULT_WAIT, portico_api::Duration::get);
                let wait = self.wait(route, old.api, target, after);
                let is_due = wait.is_some_and(|(_, due)| due <= self.now);
                let stage = match self.waiting_since(route, old.api, target.api) {
                    None => Countdown::NotWaiting,
                    Some(_) if is_due || wait.is_none() => Countdown::Ending,
                    Some(_) => Countdown::Waiting,
                };
                let cause = match report.retirement_holds.iter().find(|(name, _)| *name == route.name) {
                    Some((_, hold)) => Some(hold.clone()),
                    None => self
                        .objection(route, &objects, (target.api, stage), &overlay)
                        .or((!is_ready).then(|| "the Exposure is not ready".to_owned())),
                };
                let (wait, is_due) = if cause.is_none() { (wait, is_due) } else { (None, false) };
                let cause = match cause {
                    None if is_due => self
                        .pending_host(route, &objects)
                        .or_else(|| objects.iter().find_map(|live| self.successor_at_old_address(live))),
                    found => found,
                };
                if is_due && cause.is_none() {
                    status.objects.retain(|object| api_of(object) != Some(old.api));
                    self.remove(objects, Some(target.api));
                    continue;
                }
                for object in status.objects.iter_mut().filter(|object| api_of(object) == Some(old.api)) {
                    object.retiring_since = wait.map(|(since, _)| since);
                    object.retire_at = if is_due { None } else { wait.map(|(_, due)| due) };
                    object.message =
                        cause.as_ref().map(|cause| format!("not retired: {cause}")).or(object.message.take());
                }
                let after = jiff::SignedDuration::try_from(after).unwrap_or_default();
                let when = format!("once {} has been accepted for {after:#}", target.api);
                self.review.retirements.extend(objects.into_iter().map(|live| Retirement {
                    live,
                    when: when.clone(),
                    cause: cause.clone(),
                }));
            }
        }
    }

    /// The route's objects in `api` that this review has not removed.
    fn kept(&self, route: &RoutePlan, api: RouteApi) -> Vec<LiveObject> {
        let is_kept = |live: &LiveObject| {
            live.kind.api() == Some(api) && self.review.removals.iter().all(|removal| !removal.live.is(live))
        };
        self.live_of(&route.name).into_iter().filter(is_kept).collect()
    }

    /// Since when the objects in `old` have waited, and until when. Nothing unless all of `target` is accepted.
    fn wait(
        &self,
        route: &RoutePlan,
        old: RouteApi,
        target: &ApiObjects,
        after: Duration,
    ) -> Option<(Timestamp, Timestamp)> {
        let twins = self.kept(route, target.api);
        let is_live = |child: &crate::Child| {
            twins.iter().any(|live| live.kind == child.kind && live.object.name() == child.name())
        };
        let each = twins.iter().chain(&target.hand_made).map(|live| live.acceptance(self.input.snapshot));
        let acceptance = Acceptance::all(each.chain([Acceptance::accepted(None)]));
        if acceptance.accepted != ConditionStatus::True || !target.children.iter().all(is_live) {
            return None;
        }
        let stored = self.waiting_since(route, old, target.api);
        // Stored times have whole seconds; rounding up never cuts the wait short.
        let since =
            stored.or_else(|| Timestamp::from_second(self.now.as_second() + 1).ok()).max(acceptance.since)?;
        Some((since, since.checked_add(after).ok()?))
    }

    fn waiting_since(&self, route: &RoutePlan, old: RouteApi, target: RouteApi) -> Option<Timestamp> {
        let earlier = self.input.earlier_status(&route.name).filter(|earlier| earlier.via == Some(target))?;
        let mut objects = earlier.objects.iter().filter(|object| api_of(object) == Some(old));
        objects.find_map(|object| object.retiring_since)
    }

    /// Each host of the route or of its `old` objects, with its Move. In a forecast there is none, since the
    /// stored Moves know nothing of its changes.
    fn moves(&self, route: &RoutePlan, old: &[LiveObject]) -> Vec<(String, Option<Move>)> {
        let hosts: BTreeSet<_> = old.iter().flat_map(LiveObject::hosts).chain(route.hosts.clone()).collect();
        let with_its_move = |host: String| {
            let moves = if self.report.is_forecast { Vec::new() } else { self.input.snapshot.moves(&host) };
            (host, moves.into_iter().find(|found| found.key.namespace() == self.input.key.namespace()))
        };
        hosts.into_iter().map(with_its_move).collect()
    }

    /// A Move that is pending puts the removal off, but does not restart the wait.
    fn pending_host(&self, route: &RoutePlan, old: &[LiveObject]) -> Option<String> {
        self.moves(route, old).into_iter().find_map(|(host, found)| {
            Some(format!("{host} cannot move: {}", found?.status.causes().first()?))
        })
    }

    /// What restarts the wait. A host's Move has one verdict for all its routes, but may lag, so the host is judged
    /// anew before a wait starts and before it ends.
    fn objection(
        &self,
        route: &RoutePlan,
        old: &[LiveObject],
        (target, stage): (RouteApi, Countdown),
        overlay: &Overlay<'_>,
    ) -> Option<String> {
        let namespace = self.input.key.namespace();
        self.moves(route, old).iter().find_map(|(host, its_move)| {
            let cause = match its_move
                .as_ref()
                .map(|found| (found.status.phase, found.status.causes().first()))
            {
                Some((Phase::Ready, _)) if stage == Countdown::Waiting => return None,
                // It may be pending for an edit that this very pass has seen to.
                Some((phase, Some(cause))) if phase != Phase::Pending || stage == Countdown::NotWaiting => {
                    cause.to_string()
                }
                _ => first_blocker(&Host::new(host, overlay), target, namespace, self.now)?,
            };
            Some(format!("{host} cannot move: {cause}"))
        })
    }

    /// Another Ingress that would get this one's requests at the old address, past its guard or to a stale backend.
    fn successor_at_old_address(&self, ingress: &LiveObject) -> Option<String> {
        let snapshot = self.input.snapshot;
        if ingress.kind != ChildKind::Ingress {
            return None;
        }
        let owner = ExposureRoute::of(ingress, snapshot)?;
        let class = class_of(&owner.exposure, &owner.route, snapshot)?;
        let is_going = |route: &ExposureRoute| {
            route
                .status()
                .is_some_and(|status| status.objects.iter().any(|object| object.retiring_since.is_some()))
        };
        for host in ingress.hosts().iter().map(|name| Host::new(name, snapshot)) {
            // Where each would succeed the other and both are going, the first by name goes first.
            let goes_later = |next: &LiveObject| {
                let Some(route) = ExposureRoute::of(next, snapshot).filter(is_going) else { return false };
                let successors = host.successors(|live| route.keeps(live), &class).unwrap_or_default();
                ingress.object.key() < next.object.key() && successors.iter().any(|live| owner.keeps(live))
            };
            let Ok(successors) = host.successors(|live| owner.keeps(live), &class) else {
                return Some(format!(
                    "the rules for {} are too complex to tell what would get its requests",
                    host.name
                ));
            };
            if let Some(next) = successors.iter().find(|next| !goes_later(next)) {
                return Some(format!("{next} would get its requests at the old address, so has to go first"));
            }
        }
        None
    }
}

/// What is in the way of the host's move to `target` at this moment, for readers in `namespace`.
fn first_blocker(host: &Host<'_>, target: RouteApi, namespace: &str, now: Timestamp) -> Option<String> {
    let (verdict, snapshot) = (host.verdict(Some(target)), host.snapshot);
    let filters = host.filters().into_iter();
    let missing = filters.filter(|(kind, key)| !matches!(snapshot.filter(*kind, key), Lookup::Found(())));
    let missing = missing.map(|(kind, key)| format!("a filter names {kind} {key}, which has not been found"));
    let moves = snapshot.moves(&host.name);
    let is_verified = moves.iter().any(|found| found.verified.as_ref() == Some(&found.status.digest));
    let doubts = verdict.doubts.iter().filter(|hold| hold.reason() != HoldReason::Unread || !is_verified);
    let doubts = doubts.map(|hold| hold.for_readers_in(namespace).to_string());
    let lapsed = verdict.certificates.iter().filter_map(|secret| doubts::dates(secret, snapshot, now).0);
    verdict.blockers.into_keys().chain(lapsed).chain(missing).chain(doubts).next()
}
