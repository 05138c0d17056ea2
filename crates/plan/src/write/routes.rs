//! Writing the routes' objects, each after those that take over a path from it.

use portico_api::{Reason, RouteApi};
use portico_kit::Error;
use portico_translate::Problem;

use super::{
    RETRY_REFUSED, Report, Sink, Writing,
    batch::{Batch, Urgency},
};
use crate::{
    Child,
    desired::RoutePlan,
    pacing::Delay,
    succession::{Succession, Wait},
};

impl<'a> Report<'a> {
    pub(super) async fn write_routes(
        &mut self,
        succession: &Succession<'_>,
        sink: &impl Sink,
    ) -> Result<(), Error> {
        let mut batches = Vec::new();
        for route in &self.plan.routes {
            let step = Writing::Route(&route.name);
            match route.target.as_ref().map(|target| (target, target.awaits.as_ref())) {
                Some((_, Some(awaited))) if !self.is_forecast => self.refusals.push((step, awaited.clone())),
                Some((target, _)) => batches.push(Batch::new(step, route, target, succession)),
                None => {}
            }
            // DNS may still point at these, so they are kept up to date even while the new route fails.
            batches.extend(
                route
                    .replaced
                    .iter()
                    .map(|old| Batch::new(Writing::Replaced(&route.name, old.api), route, old, succession)),
            );
        }
        batches.sort_by_key(|batch| {
            (!batch.schedule.is_urgent, !(batch.schedule.is_urgent && batch.schedule.closes_in_place))
        });
        while advance(&mut batches, succession, Urgency::None, sink).await?
            || break_deadlock(&mut batches, succession, sink).await?
            || advance(&mut batches, succession, Urgency::NewGuards, sink).await?
        {}
        let refused = batches.iter().filter(|batch| batch.refusal.is_some());
        self.unwritten.extend(refused.map(|batch| &*batch.route.name));
        batches.into_iter().try_for_each(|batch| self.note(batch, succession))
    }

    /// Notes why the batch is not as planned, if it is not.
    fn note(&mut self, batch: Batch<'a>, succession: &Succession<'_>) -> Result<(), Error> {
        let (delay, guard) = (batch.delay(succession), self.guard_before(&batch, succession));
        let Batch { step, route: RoutePlan { name, field, .. }, unwritten, refusal, .. } = batch;
        if let Some((child, error)) = refusal {
            self.refuse(step, field, child.kind, child.name(), error)?;
        } else if let Some((child, guard)) = guard {
            let message = format_args!(
                "{} {} would get requests that {} guards, and so waits until that is written",
                child.kind,
                child.name(),
                guard.field
            );
            self.refusals.push((step, Problem::new(Reason::Pending, field, message)));
            self.unwritten.extend((!unwritten.is_empty()).then_some(&**name));
        } else if let Some(Delay { route, unread, left }) = delay {
            let message = format_args!(
                "{} {} is written once the Gateway has had time to read {} {}",
                route.kind,
                route.name(),
                unread.kind,
                unread.name()
            );
            self.refusals.push((step, Problem::new(Reason::Pending, field, message)));
            self.retry_within(left);
        } else if let Some(live) = unwritten.iter().find_map(|child| succession.outdated(child)) {
            // Without a wait, its successor has just been accepted.
            let wait = succession.wait_before_rewrite(&live).unwrap_or(Wait::Unwritten(unwritten[0]));
            self.refusals.push((step, wait.problem(field, &live)));
            if live.kind.api() == Some(RouteApi::Ingress) {
                self.retry_within(RETRY_REFUSED);
            }
        } else if let Some(child) = unwritten.iter().find(|child| succession.is_only_closed(child)) {
            let message = format_args!(
                "{} {} stays closed until its route's guards are written",
                child.kind,
                child.name()
            );
            self.refusals.push((step, Problem::new(Reason::Pending, field, message)));
        }
        Ok(())
    }

    /// An object of the batch, and another route whose guard it waits for. One that is written counts too where it can
    /// be closed in place, while that route cannot be written.
    fn guard_before<'s>(
        &self,
        batch: &Batch<'a>,
        succession: &Succession<'s>,
    ) -> Option<(&'a Child, &'s RoutePlan)> {
        if self.unwritten.is_empty() && batch.unwritten.is_empty() {
            return None;
        }
        batch.schedule.children.iter().find_map(|&child| {
            let waits = batch.unwritten.iter().any(|other| std::ptr::eq(*other, child))
                && succession.gained(child).next().is_some();
            let counts = |guard: &&RoutePlan| {
                let is_stuck =
                    child.kind.api() == Some(RouteApi::Gateway) && self.unwritten.contains(&&*guard.name);
                guard.name != batch.route.name && (waits || is_stuck)
            };
            Some((child, succession.awaited_guards(child).into_iter().find(counts)?))
        })
    }
}

async fn advance(
    batches: &mut [Batch<'_>],
    succession: &Succession<'_>,
    urgency: Urgency,
    sink: &impl Sink,
) -> Result<bool, Error> {
    let mut has_advanced = false;
    for batch in batches {
        has_advanced |= batch.advance(succession, urgency, sink).await?;
    }
    Ok(has_advanced)
}

/// Where objects swap paths, or a webhook lets only one have a path, one has to let go first.
async fn break_deadlock(
    batches: &mut [Batch<'_>],
    succession: &Succession<'_>,
    sink: &impl Sink,
) -> Result<bool, Error> {
    // Time may yet undo it.
    if batches.iter().any(|batch| batch.delay(succession).is_some()) {
        return Ok(false);
    }
    let all: Vec<_> = batches.iter().flat_map(|batch| batch.unwritten.clone()).collect();
    if !wait_only_for_each_other(&writable_children(batches, &all, succession), succession) {
        return Ok(false);
    }
    for batch in batches.iter_mut().filter(|batch| batch.is_refused_a_path(&all)) {
        if let Some((refused, _)) = batch.refusal.take() {
            sink.forget_refusal(refused);
            batch.unwritten.sort_by_key(|child| std::ptr::eq(*child, refused));
        }
    }
    let is_waiting = |child: &&Child| {
        succession.outdated(child).is_some_and(|live| succession.wait_before_rewrite(&live).is_some())
    };
    match batches.iter_mut().find(|batch| batch.refusal.is_none() && batch.unwritten.iter().any(is_waiting)) {
        Some(batch) => batch.advance(succession, Urgency::One, sink).await,
        None => Ok(false),
    }
}

/// Those of the `unwritten` that no lasting refusal keeps back, be it their own or that of a guard which they wait for.
fn writable_children<'a>(
    batches: &[Batch<'a>],
    unwritten: &[&'a Child],
    succession: &Succession<'_>,
) -> Vec<&'a Child> {
    let is_refused = |batch: &Batch<'_>| batch.refusal.is_some() && !batch.is_refused_a_path(unwritten);
    let is_stuck = |route: &&RoutePlan| {
        route.blocked.is_some()
            || batches.iter().any(|batch| batch.route.name == route.name && is_refused(batch))
    };
    let awaits_a_stuck_guard = |child: &Child| {
        succession.gained(child).next().is_some() && succession.awaited_guards(child).iter().any(is_stuck)
    };
    let children = batches.iter().filter(|batch| !is_refused(batch)).flat_map(|batch| &batch.unwritten);
    children.copied().filter(|child| !awaits_a_stuck_guard(child)).collect()
}

/// Whether some of them wait, and none for anything but the writing of another.
fn wait_only_for_each_other(children: &[&Child], succession: &Succession<'_>) -> bool {
    let outdated = children.iter().filter_map(|child| succession.outdated(child));
    let waits: Vec<_> = outdated.filter_map(|live| succession.wait_before_rewrite(&live)).collect();
    let is_for_another = |wait: &Wait<'_>| match wait {
        Wait::Unwritten(successor) => children.iter().any(|child| std::ptr::eq(*child, *successor)),
        _ => false,
    };
    !waits.is_empty() && waits.iter().all(is_for_another)
}
