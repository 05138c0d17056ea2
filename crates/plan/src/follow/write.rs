//! Carries a plan out, in an order in which no state on the way is open, and no request that is served fails.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use jiff::Timestamp;
use portico_api::{ConditionStatus, HoldReason};
use portico_kit::{Difference, Error, Key};
use portico_translate::{
    emit::{
        Content,
        gateway::{Pace, Stored},
    },
    fit::{self, Change, Step, Transition, Uncovers},
    follow::Hold,
    host::Source,
};

use super::{
    ClassPlan, Plan, State, Twin, Wanted,
    members::{is_staying, source_of},
    target,
};
use crate::{
    Child, LiveObject, Sink, Snapshot, closing, grace,
    host::{new_side::stored, old_side},
    observe::{rules, twin_objects},
    pacing::time_to_serve,
    report::explain,
};

/// No event tells when a webhook, a quota or a rival relents, or when another's route has left a listener.
pub(super) const RETRY: Duration = Duration::from_secs(2);

/// What came of writing a plan.
#[derive(Default)]
pub struct Written {
    /// What each Ingress's twin was refused, or waits for.
    pub holds: BTreeMap<Key, Hold>,
    /// The Ingresses whose twins could not be written.
    pub refused: BTreeSet<Key>,
    /// Whether a write that closes a path was refused, or was left to the next plan.
    pub is_open: bool,
    /// When to look again.
    pub retry: Option<Duration>,
}

/// The twins of the Ingresses in `lingering` stay for now, unless they open something. If the server refuses a write,
/// the caller goes on with [`super::plan_without`].
pub async fn write<S: Sink>(
    plan: &Plan,
    lingering: &BTreeSet<Key>,
    snapshot: &dyn Snapshot,
    sink: &S,
    now: Timestamp,
) -> Result<Written, Error> {
    let mut written = Written::default();
    for plan in &plan.classes {
        let pace = match &plan.new {
            Some(new) if !S::IS_FORECAST => new.implementation().pace(),
            _ => Pace::default(),
        };
        let mut writer = Writer { plan, lingering, snapshot, sink, now, pace, written };
        writer.all().await?;
        written = writer.written;
    }
    Ok(written)
}

/// A route that is to be written or deleted.
struct Edit<'a> {
    twin: &'a Twin,
    live: Option<(LiveObject, Stored)>,
    wanted: Option<&'a Wanted>,
}

pub(super) struct Writer<'a, S> {
    pub(super) plan: &'a ClassPlan,
    lingering: &'a BTreeSet<Key>,
    pub(super) snapshot: &'a dyn Snapshot,
    pub(super) sink: &'a S,
    pub(super) now: Timestamp,
    pub(super) pace: Pace,
    pub(super) written: Written,
}

impl<'a, S: Sink> Writer<'a, S> {
    async fn all(&mut self) -> Result<(), Error> {
        let is_patched = self.patch_frozen().await?;
        let (edits, staying) = self.edits();
        let changes: Vec<_> = edits.iter().map(Edit::as_change).collect();
        let staying: Vec<_> = self
            .supports()
            .map(|(_, wanted)| &wanted.stored)
            .chain(staying.iter().map(AsRef::as_ref))
            .collect();
        let steps = self.steps(&changes, &staying);

        // Where a rule refuses its requests while its guard is missing, writing the route is what closes a path.
        let urgent = if self.pace.fails_closed {
            steps.iter().rposition(|step| step.is_urgent).map_or(0, |last| last + 1)
        } else {
            0
        };
        self.write_supports(|wanted, is_there| wanted.child.is_guard && is_there).await?;
        self.write_supports(|wanted, _| urgent == 0 || !wanted.child.kind.is_named_by_routes()).await?;
        let is_ordered = self.plan.old.iter().any(fit::OldHost::has_guards);
        // Each step counts on those before it.
        let (mut is_behind, mut is_stopped, mut needed) = (!is_patched, is_ordered && !is_patched, None);
        let mut has_spared = false;
        for (place, step) in steps.iter().enumerate() {
            if place == urgent && urgent > 0 {
                self.write_supports(|_, _| true).await?;
            }
            let (edit, change) = (&edits[step.change], &changes[step.change]);
            if !step.is_urgent && change.gives_up_requests() {
                let needed = needed.get_or_insert_with(|| self.still_needed(&edits, &changes, &staying));
                if self.must_stay(edit, needed.as_ref()) {
                    self.wait(edit.twin, "its last version serves until the next is accepted");
                    is_behind = true;
                    is_stopped |= is_ordered || edit.wanted.is_none();
                    continue;
                }
            }
            let must_wait = if step.is_urgent {
                has_spared |= self.has_a_new_refusal() && !step.is_closed && !change.stands_alone();
                // An old guard is better than a route that could not be closed.
                let is_guarding = || self.transition(&changes, &staying, |all| all.is_guarding(change));
                has_spared || (is_behind && edit.wanted.is_none() && is_guarding() == Some(true))
            } else {
                let uncovers = step.uncovers.is_some_and(|route| is_behind || route == Uncovers::Frozen);
                has_spared || is_stopped || uncovers
            };
            if must_wait {
                self.wait(edit.twin, "another route on the host has to be written first");
            }
            if must_wait || !self.take(step, edit).await? {
                (is_behind, is_stopped) = (true, is_stopped || is_ordered);
                self.written.is_open |= step.is_urgent;
            }
        }
        self.write_supports(|_, _| urgent > 0).await?;
        self.remove_supports().await
    }

    /// Says whether all that stay are as the other twins count on them to be.
    async fn patch_frozen(&mut self) -> Result<bool, Error> {
        let mut is_patched = true;
        for twin in &self.plan.twins {
            for (live, patch) in &twin.patches {
                let outcome = self.sink.patch(live.kind, &live.object, patch).await;
                is_patched &= self.note(twin, live, outcome)?;
            }
        }
        Ok(is_patched)
    }

    /// Whether there will be another plan, which knows of that refusal and closes only what it must.
    fn has_a_new_refusal(&self) -> bool {
        !self.written.refused.is_subset(&self.plan.refused)
    }

    pub(super) fn live(&self, child: &Child) -> Option<LiveObject> {
        Some(LiveObject { kind: child.kind, object: self.snapshot.object(child.kind, child.intent.key())? })
    }

    fn is_current(&self, child: &Child) -> bool {
        let live = self.snapshot.object(child.kind, child.intent.key());
        child.intent.compare(live.as_deref()) == Ok(Difference::None)
    }

    /// The live objects that the twin is to lose.
    pub(super) fn unwanted(&self, twin: &Twin) -> Vec<LiveObject> {
        let is_wanted = |live: &LiveObject| match &twin.state {
            State::Wanted(wanted) => {
                live.kind.api() != self.plan.api
                    || wanted.iter().any(|wanted| {
                        wanted.child.kind == live.kind && wanted.child.name() == live.object.name()
                    })
            }
            State::Frozen => true,
            State::Leaving => false,
        };
        let mut objects = twin_objects(&twin.ingress, self.snapshot);
        objects.retain(|live| is_staying(live) && !is_wanted(live));
        objects
    }

    /// The routes that change, and the objects beside them that are there all the while.
    fn edits(&self) -> (Vec<Edit<'a>>, Vec<std::borrow::Cow<'a, Stored>>) {
        let (mut edits, mut staying) = (Vec::new(), Vec::new());
        let read = |live: LiveObject| (stored(live.kind, &live.object), live);
        for twin in &self.plan.twins {
            for wanted in twin.wanted().iter().filter(|wanted| wanted.child.kind.carries_traffic()) {
                if self.is_current(&wanted.child) {
                    staying.push(std::borrow::Cow::Borrowed(&wanted.stored));
                } else {
                    let live = self.live(&wanted.child).map(read).map(|(stored, live)| (live, stored));
                    edits.push(Edit { twin, live, wanted: Some(wanted) });
                }
            }
            for (stored, live) in self.unwanted(twin).into_iter().map(read) {
                if live.kind.carries_traffic() {
                    edits.push(Edit { twin, live: Some((live, stored)), wanted: None });
                } else {
                    staying.insert(0, std::borrow::Cow::Owned(stored));
                }
            }
        }
        // A route that goes must not get the requests of a narrower one, which may have had a guard.
        edits.sort_by_cached_key(|edit| match (&edit.live, edit.wanted) {
            (Some((going, _)), None) => {
                rules(&going.object).into_iter().map(|rule| rule.path.text().len()).min()
            }
            _ => None,
        });
        (edits, staying)
    }

    fn steps(&self, changes: &[Change<'_>], staying: &[&Stored]) -> Vec<Step> {
        #[expect(
            clippy::redundant_closure_for_method_calls,
            reason = "a path is not general in its lifetime"
        )]
        let steps = self.transition(changes, staying, |transition| transition.steps());
        // With no table to tell by, any route that goes may have had a guard.
        steps.unwrap_or_else(|| {
            let (writes, deletions): (Vec<_>, Vec<_>) =
                (0..changes.len()).partition(|place| changes[*place].wanted.is_some());
            let deletion = |change| Step { uncovers: Some(Uncovers::Changing), ..Step::plain(change) };
            writes.into_iter().map(Step::plain).chain(deletions.into_iter().map(deletion)).collect()
        })
    }

    /// Nothing if the new side has no table.
    fn transition<T>(
        &self,
        changes: &[Change<'_>],
        staying: &[&Stored],
        ask: impl FnOnce(&Transition<'_>) -> T,
    ) -> Option<T> {
        let (new, hosts) = (self.plan.new.as_ref()?, &self.plan.old);
        let frozen = &self.plan.frozen;
        Some(new.ask(self.snapshot, |gateway| ask(&Transition { changes, staying, frozen, hosts, gateway })))
    }

    /// The live routes whose requests no other route is ready to take. Nothing if that may be any of them.
    fn still_needed(
        &mut self,
        edits: &[Edit<'_>],
        changes: &[Change<'_>],
        staying: &[&Stored],
    ) -> Option<BTreeSet<Source>> {
        // One that gives up requests may also take some, and two such must not wait for each other.
        let giving = edits.iter().zip(changes).filter(|(_, change)| change.gives_up_requests());
        let giving: BTreeSet<_> = giving.filter_map(|(edit, _)| Some(edit.wanted?.stored.source())).collect();
        let mut unready = BTreeSet::new();
        for wanted in
            self.plan.twins.iter().flat_map(Twin::wanted).filter(|wanted| wanted.child.kind.carries_traffic())
        {
            if !giving.contains(&wanted.stored.source()) && !self.is_served(wanted) {
                unready.insert(Source::clone(&wanted.stored.source()));
            }
        }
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
            edit.wanted.is_none()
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
        let Some(wanted) = edit.wanted else {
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
        let mut closed = wanted.manifest.clone();
        closed.content = Content::Spec(fit::closed(&wanted.stored).spec);
        match target::child(&source_of(&twin.ingress), &closed, self.snapshot) {
            Ok(closed) => self.converge(twin, &closed).await,
            Err(_) => Ok(false),
        }
    }

    /// Writes the child, and takes off it the marks of having been closed or unused. Says whether that worked.
    pub(super) async fn converge(&mut self, twin: &Twin, child: &Child) -> Result<bool, Error> {
        if let Err(error) = self.sink.converge(child).await {
            return self.refuse(twin, (child.kind, child.name()), error);
        }
        let Some(live) = self.live(child) else { return Ok(true) };
        let Some(patch) =
            grace::unused_since(&live.object).map(|_| grace::cancel()).or(closing::forgetting(&live.object))
        else {
            return Ok(true);
        };
        let outcome = self.sink.patch(live.kind, &live.object, &patch).await;
        self.note(twin, &live, outcome)
    }

    pub(super) fn note(
        &mut self,
        twin: &Twin,
        live: &LiveObject,
        outcome: Result<(), Error>,
    ) -> Result<bool, Error> {
        match outcome {
            Ok(()) => Ok(true),
            Err(error) => self.refuse(twin, (live.kind, live.object.name()), error),
        }
    }

    /// A failure that says something about an object is noted. Any other is returned.
    fn refuse(
        &mut self,
        twin: &Twin,
        (kind, name): (portico_translate::ChildKind, &str),
        error: Error,
    ) -> Result<bool, Error> {
        if error.is_transient() {
            return Err(error);
        }
        let text =
            format!("for Ingress {}, {}", twin.ingress.name(), explain("", kind, name, &error).message);
        let reason =
            if matches!(error, Error::Terminating) { HoldReason::Pending } else { HoldReason::Rejected };
        if self.written.refused.insert(twin.ingress.clone()) {
            let hold = Hold::told(Some(&source_of(&twin.ingress)), reason, text);
            self.written.holds.insert(twin.ingress.clone(), hold);
        }
        self.retry_within(RETRY);
        Ok(false)
    }

    fn wait(&mut self, twin: &Twin, why: &str) {
        let text = format!("the twin of Ingress {} is not up to date: {why}", twin.ingress.name());
        let hold = Hold::told(Some(&source_of(&twin.ingress)), HoldReason::Pending, text);
        self.written.holds.entry(twin.ingress.clone()).or_insert(hold);
    }

    pub(super) fn retry_within(&mut self, delay: Duration) {
        self.written.retry = Some(self.written.retry.map_or(delay, |earlier| earlier.min(delay)));
    }
}

impl Edit<'_> {
    fn as_change(&self) -> Change<'_> {
        let live = self.live.as_ref().map(|(_, stored)| stored);
        // Whether a route that goes has a guard is not known any more, but a refusal is one.
        let is_guard = match (self.wanted, &self.live) {
            (Some(wanted), _) => wanted.child.is_guard,
            (None, live) => live.as_ref().is_some_and(|(live, _)| live.is_refusal()),
        };
        Change { live, wanted: self.wanted.map(|wanted| &wanted.stored), is_guard }
    }
}
