//! Writing the routes' objects, each after those that take over a path from it.

use portico_api::{Reason, RouteApi};
use portico_kit::Error;
use portico_translate::{Problem, kinds::Tie};

use super::{RETRY_REFUSED, Report, Sink, Writing};
use crate::{
    Child, Snapshot,
    desired::ApiObjects,
    grace,
    pacing::{Delay, Schedule},
    report::PATH_IS_TAKEN,
    succession::{Succession, Wait},
};

/// Which objects are written though their successors do not serve yet.
#[derive(Clone, Copy, PartialEq)]
enum Urgency {
    None,
    /// The first that waits only for a write.
    One,
    NewGuards,
}

/// A route's objects in one API.
struct Batch<'a> {
    step: Writing<'a>,
    field: &'a str,
    schedule: Schedule<'a>,
    unwritten: Vec<&'a Child>,
    /// Why the first of those was refused.
    refusal: Option<(&'a Child, Error)>,
}

impl<'a> Batch<'a> {
    /// None of `objects` is written if the snapshot already shows that one cannot be.
    fn new(step: Writing<'a>, field: &'a str, objects: &'a ApiObjects, succession: &Succession<'_>) -> Self {
        let (schedule, snapshot) = (Schedule::new(objects, succession), succession.snapshot());
        let refusal = schedule.children.iter().skip(1).find_map(|&child| {
            let live = snapshot.object(child.kind, child.intent.key());
            Some((child, child.intent.compare(live.as_deref()).err()?))
        });
        Self { step, field, unwritten: schedule.children.clone(), schedule, refusal }
    }

    fn delay(&self, succession: &Succession<'_>) -> Option<Delay<'a>> {
        self.unwritten.iter().find_map(|child| self.schedule.delay(child, succession))
    }

    /// An open route takes no new path before its guarded siblings have theirs. Another route may guard those now, but
    /// can go at any moment.
    fn awaits_a_guard(&self, child: &Child, succession: &Succession<'_>) -> bool {
        let gains =
            |child: &Child| child.kind.api() == Some(RouteApi::Gateway) && succession.gains_paths(child);
        // One that waits to hand a path over may be waiting for this very route.
        let hands_over = |guard: &Child| {
            succession.outdated(guard).is_some_and(|live| succession.wait(&live, false).is_some())
        };
        let is_awaited = |other: &&Child| other.is_guard && gains(other) && !hands_over(other);
        !child.is_guard && self.unwritten.iter().any(is_awaited) && gains(child)
    }

    /// Writes those that wait for nothing and those that `urgency` names. Says whether there was any.
    async fn advance(
        &mut self,
        succession: &Succession<'_>,
        mut urgency: Urgency,
        sink: &impl Sink,
    ) -> Result<bool, Error> {
        let before = self.unwritten.len();
        let mut at = 0;
        while at < self.unwritten.len() && self.refusal.is_none() {
            let next = self.unwritten[at];
            if self.schedule.delay(next, succession).is_some() || self.awaits_a_guard(next, succession) {
                at += 1;
                continue;
            }
            // A policy guards whatever its route has, so it changes with that route.
            let is_policy = |child: &&&Child| child.kind.row().tie == Tie::GuardsRoute;
            let count = self.unwritten[at..].iter().take_while(is_policy).count() + 1;
            let route = self.unwritten.get(at + count - 1).and_then(|child| succession.outdated(child));
            let route = route.filter(|live| !(urgency == Urgency::NewGuards && succession.is_urgent(live)));
            match route.and_then(|live| succession.wait(&live, false)) {
                Some(Wait::Unwritten(_)) if urgency == Urgency::One => urgency = Urgency::None,
                Some(_) => {
                    at += count;
                    continue;
                }
                None => {}
            }
            for _ in 0..count.min(self.unwritten.len() - at) {
                let child = self.unwritten[at];
                match write(child, succession.snapshot(), sink).await {
                    Ok(()) => _ = self.unwritten.remove(at),
                    Err(error) if error.is_transient() => return Err(error),
                    Err(error) => {
                        self.refusal = Some((child, error));
                        break;
                    }
                }
            }
        }
        Ok(self.unwritten.len() < before)
    }

    /// Whether it was refused a path that one of `holders` has.
    fn is_refused_a_path(&self, holders: &[&Child]) -> bool {
        let names_one = |words: String| {
            holders.iter().any(|holder| words.ends_with(&format!("{PATH_IS_TAKEN} {}", holder.intent.key())))
        };
        self.refusal.as_ref().is_some_and(|(_, error)| names_one(error.to_string()))
    }
}

impl Report<'_> {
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
                Some((target, _)) => batches.push(Batch::new(step, &route.field, target, succession)),
                None => {}
            }
            // DNS may still point at these, so they are kept up to date even while the new route fails.
            batches.extend(route.replaced.iter().map(|old| {
                Batch::new(Writing::Replaced(&route.name, old.api), &route.field, old, succession)
            }));
        }
        batches.sort_by_key(|batch| {
            (!batch.schedule.is_urgent, !(batch.schedule.is_urgent && batch.schedule.closes_in_place))
        });
        while advance(&mut batches, succession, Urgency::None, sink).await?
            || break_deadlock(&mut batches, succession, sink).await?
            || advance(&mut batches, succession, Urgency::NewGuards, sink).await?
        {}
        for batch in batches {
            let delay = batch.delay(succession);
            let Batch { step, field, unwritten, refusal, .. } = batch;
            if let Some((child, error)) = refusal {
                self.refuse(step, field, child.kind, child.name(), error)?;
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
                let wait = succession.wait(&live, false).unwrap_or(Wait::Unwritten(unwritten[0]));
                self.refusals.push((step, wait.problem(field, &live)));
                if live.kind.api() == Some(RouteApi::Ingress) {
                    self.retry_within(RETRY_REFUSED);
                }
            }
        }
        Ok(())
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
    let unwritten: Vec<_> = batches
        .iter()
        .filter(|batch| batch.refusal.is_none() || batch.is_refused_a_path(&all))
        .flat_map(|batch| batch.unwritten.clone())
        .collect();
    let waits: Vec<_> =
        unwritten.iter().filter_map(|child| succession.wait(&succession.outdated(child)?, false)).collect();
    let is_among_them = |wait: &Wait<'_>| matches!(wait, Wait::Unwritten(successor) if unwritten.iter().any(|child| std::ptr::eq(*child, *successor)));
    if waits.is_empty() || !waits.iter().all(is_among_them) {
        return Ok(false);
    }
    for batch in batches.iter_mut().filter(|batch| batch.is_refused_a_path(&all)) {
        if let Some((refused, _)) = batch.refusal.take() {
            sink.forget_refusal(refused);
            batch.unwritten.sort_by_key(|child| std::ptr::eq(*child, refused));
        }
    }
    let waits = |child: &&Child| {
        succession.outdated(child).is_some_and(|live| succession.wait(&live, false).is_some())
    };
    match batches.iter_mut().find(|batch| batch.refusal.is_none() && batch.unwritten.iter().any(waits)) {
        Some(batch) => batch.advance(succession, Urgency::One, sink).await,
        None => Ok(false),
    }
}

/// Writes the child, and ends its grace period if it is wanted again.
async fn write(child: &Child, snapshot: &dyn Snapshot, sink: &impl Sink) -> Result<(), Error> {
    sink.converge(child).await?;
    match snapshot.object(child.kind, child.intent.key()) {
        Some(live) if grace::unused_since(&live).is_some() => {
            sink.patch(child.kind, &live, &grace::cancel()).await
        }
        _ => Ok(()),
    }
}
