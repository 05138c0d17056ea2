//! Takes a plan's steps in an order in which no state on the way is open, and no request that is served fails.

use std::collections::{BTreeSet, HashMap};

use portico_api::ConditionStatus;
use portico_kit::Error;
use portico_translate::{
    emit::gateway::Stored,
    fit::{self, RouteChange, Step, Uncovers},
    host::Source,
};

use super::{Twin, Wanted, edits::Edit, write::Writer};
use crate::{Sink, host::old_side, pacing::time_to_serve};

const AFTER_ANOTHER: &str = "another route on the host has to be written first";

/// What has become of the steps so far. Each counts on those before it.
struct SoFar {
    skipped_a_step: bool,
    /// The steps after a skipped one depend on it, so only those that close something go on.
    only_closing_steps: bool,
    /// The next plan knows what the server refused, and so closes only what it must.
    left_one_to_the_next_plan: bool,
}

impl SoFar {
    fn must_wait(&self, step: &Step, change: &RouteChange<'_>, is_guarding: impl FnOnce() -> bool) -> bool {
        if step.is_urgent {
            // An old guard is better than a route that could not be closed.
            return self.left_one_to_the_next_plan
                || (self.skipped_a_step && change.wanted.is_none() && is_guarding());
        }
        let uncovers = step.uncovers.is_some_and(|route| self.skipped_a_step || route == Uncovers::Frozen);
        uncovers || ((self.left_one_to_the_next_plan || self.only_closing_steps) && !change.is_a_refusal())
    }
}

impl<S: Sink> Writer<'_, S> {
    pub(super) async fn take_steps(&mut self) -> Result<(), Error> {
        let is_patched = self.patch_frozen().await?;
        let (mut edits, staying) = self.edits();
        let supports = self.supports().map(|(_, wanted)| &wanted.stored);
        let staying: Vec<_> = supports.chain(staying.iter().map(AsRef::as_ref)).collect();
        let steps = self.order(&mut edits, &staying);
        let changes: Vec<_> = edits.iter().map(Edit::as_change).collect();

        // Where a rule refuses its requests while its guard is missing, writing the route is what closes a path.
        let urgent = if self.pace.fails_closed {
            steps.iter().rposition(|step| step.is_urgent).map_or(0, |last| last + 1)
        } else {
            0
        };
        self.write_supports(|wanted, is_there| wanted.child.is_guard && is_there).await?;
        self.write_supports(|wanted, _| urgent == 0 || !wanted.child.kind.is_named_by_routes()).await?;
        let is_ordered = self.plan.old.iter().any(fit::OldHost::has_guards);
        let mut so_far = SoFar {
            skipped_a_step: !is_patched,
            only_closing_steps: is_ordered && !is_patched,
            left_one_to_the_next_plan: false,
        };
        let mut needed = None;
        for (place, step) in steps.iter().enumerate() {
            if place == urgent && urgent > 0 {
                self.write_supports(|_, _| true).await?;
            }
            let (edit, change) = (&edits[step.change], &changes[step.change]);
            if !step.is_urgent && change.gives_up_requests() {
                let needed = needed.get_or_insert_with(|| self.still_needed(&edits, &changes, &staying));
                if self.must_stay(edit, needed.as_ref()) {
                    self.wait(edit.twin, "its last version serves until the next is accepted");
                    so_far.skipped_a_step = true;
                    so_far.only_closing_steps |= is_ordered || change.wanted.is_none();
                    continue;
                }
            }
            let is_newly_refused = !self.written.refused.is_subset(&self.plan.refused);
            so_far.left_one_to_the_next_plan |=
                is_newly_refused && step.is_urgent && !step.is_closed && !change.stands_alone();
            let is_guarding = || self.transition(&changes, &staying, |all| all.is_guarding(change));
            let must_wait = so_far.must_wait(step, change, || is_guarding() == Some(true));
            if must_wait || !self.take(step, edit).await? {
                so_far.skipped_a_step = true;
                so_far.only_closing_steps |= is_ordered;
                if step.is_urgent || change.is_a_refusal() {
                    self.written.unclosed.insert(edit.twin.ingress.clone());
                }
            }
            if must_wait || edit.interim.is_some() {
                self.wait(edit.twin, AFTER_ANOTHER);
            }
        }
        self.write_supports(|_, _| urgent > 0).await?;
        self.remove_supports().await
    }

    /// The live routes whose requests no other route is ready to take. Nothing if that may be any of them.
    fn still_needed(
        &mut self,
        edits: &[Edit<'_>],
        changes: &[RouteChange<'_>],
        staying: &[&Stored],
    ) -> Option<BTreeSet<Source>> {
        let all = self.plan.twins.iter().flat_map(Twin::wanted);
        let routes = all.filter(|wanted| wanted.child.kind.carries_traffic());
        let mut awaited: HashMap<_, _> = routes.map(|wanted| (wanted.stored.source(), wanted)).collect();
        for (edit, change) in edits.iter().zip(changes) {
            let Some(wanted) = edit.wanted() else { continue };
            // One that gives up requests may also take some, and two such must not wait for each other.
            if change.gives_up_requests() {
                awaited.remove(&wanted.stored.source());
            } else {
                awaited.insert(wanted.stored.source(), wanted);
            }
        }
        awaited.retain(|_, wanted| !self.is_served(wanted));
        let unready: BTreeSet<_> = awaited.keys().map(|route| Source::clone(route)).collect();
        if unready.is_empty() {
            return Some(unready);
        }
        self.transition(changes, staying, |transition| transition.still_needed(&unready).ok()).flatten()
    }

    fn is_served(&mut self, wanted: &Wanted) -> bool {
        if !self.is_current(&wanted.child) {
            return false;
        }
        let Some(live) = self.live(&wanted.child) else {
            return false;
        };
        let acceptance = live.acceptance(self.snapshot);
        let left = time_to_serve(acceptance.since, self.pace.lag, self.now);
        if let Some(left) = left {
            self.retry_within(left);
        }
        S::IS_FORECAST || (acceptance.accepted == ConditionStatus::True && left.is_none())
    }

    fn must_stay(&self, edit: &Edit<'_>, needed: Option<&BTreeSet<Source>>) -> bool {
        let Some((live, _)) = &edit.live else { return false };
        let is_needed = needed.is_none_or(|needed| needed.contains(&old_side::source(live)));
        // A refusal keeps its twin's other routes from opening something, so goes with the last of them.
        let is_last_refusal = live.is_refusal() && self.written.holds.contains_key(&edit.twin.ingress);
        // One that is not accepted yet may be all that is left of one that was, so goes only once the next is written.
        let awaits_the_next = || {
            let mut wanted = self.plan.twins.iter().flat_map(Twin::wanted);
            edit.wanted().is_none()
                && wanted
                    .any(|wanted| wanted.child.kind.carries_traffic() && self.live(&wanted.child).is_none())
        };
        self.lingering.contains(&edit.twin.ingress)
            || is_last_refusal
            || (is_needed && (live.is_serving(self.snapshot) || awaits_the_next()))
    }

    /// Says whether the step is done.
    async fn take(&mut self, step: &Step, edit: &Edit<'_>) -> Result<bool, Error> {
        let twin = edit.twin;
        let Some(wanted) = edit.wanted() else {
            let Some((live, _)) = &edit.live else { return Ok(true) };
            let outcome = self.sink.delete(live.kind, &live.object).await;
            return self.note(twin, live, outcome);
        };
        if !step.is_urgent {
            if self.written.refused.contains(&twin.ingress) {
                return Ok(false);
            }
            if let Some(left) = self.time_to_read(twin, wanted, edit.live.as_ref().map(|(live, _)| live)) {
                self.retry_within(left);
                self.wait(twin, "it is written once the Gateway has had time to read what it names");
                return Ok(false);
            }
        }
        let is_unguarded = !self.has_its_policies(twin, wanted);
        if is_unguarded {
            self.wait(twin, "its guarded rules get their backends once the Gateway accepts their policy");
        }
        if !(step.is_closed || is_unguarded) {
            return self.converge(twin, &wanted.child).await;
        }
        match wanted.with_spec(&twin.ingress, fit::closed(&wanted.stored), self.snapshot) {
            Some(closed) => self.converge(twin, &closed.child).await,
            None => Ok(false),
        }
    }
}
