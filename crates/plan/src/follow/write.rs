//! Carries a plan out, and notes what the server refuses.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use jiff::Timestamp;
use portico_api::HoldReason;
use portico_kit::{Difference, Error, Key};
use portico_translate::{emit::gateway::Pace, follow::Hold};

use super::{
    ClassPlan, Plan, State, Twin,
    members::{is_staying, source_of},
};
use crate::{Child, LiveObject, Sink, Snapshot, closing, grace, observe::twin_objects, report::explain};

/// No event tells when a webhook, a quota or a rival relents, or when another's route has left a listener.
pub(super) const RETRY: Duration = Duration::from_secs(2);

/// What came of writing a plan.
#[derive(Default)]
pub struct WriteOutcome {
    /// What each Ingress's twin was refused, or waits for.
    pub holds: BTreeMap<Key, Hold>,
    /// The Ingresses whose twins could not be written.
    pub refused: BTreeSet<Key>,
    /// The Ingresses with a write that closes a path, and that was refused or is left to the next plan.
    pub unclosed: BTreeSet<Key>,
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
) -> Result<WriteOutcome, Error> {
    let mut written = WriteOutcome::default();
    for plan in &plan.classes {
        let pace = match &plan.new {
            Some(new) if !S::IS_FORECAST => new.implementation().pace(),
            _ => Pace::default(),
        };
        let mut writer = Writer { plan, lingering, snapshot, sink, now, pace, written };
        writer.take_steps().await?;
        written = writer.written;
    }
    Ok(written)
}

pub(super) struct Writer<'a, S> {
    pub(super) plan: &'a ClassPlan,
    pub(super) lingering: &'a BTreeSet<Key>,
    pub(super) snapshot: &'a dyn Snapshot,
    pub(super) sink: &'a S,
    pub(super) now: Timestamp,
    pub(super) pace: Pace,
    pub(super) written: WriteOutcome,
}

impl<S: Sink> Writer<'_, S> {
    /// Says whether all that stay are as the other twins count on them to be.
    pub(super) async fn patch_frozen(&mut self) -> Result<bool, Error> {
        let mut is_patched = true;
        for twin in &self.plan.twins {
            for (live, patch) in &twin.patches {
                let outcome = self.sink.patch(live.kind, &live.object, patch).await;
                is_patched &= self.note(twin, live, outcome)?;
            }
        }
        Ok(is_patched)
    }

    pub(super) fn live(&self, child: &Child) -> Option<LiveObject> {
        Some(LiveObject { kind: child.kind, object: self.snapshot.object(child.kind, child.intent.key())? })
    }

    pub(super) fn is_current(&self, child: &Child) -> bool {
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

    pub(super) fn wait(&mut self, twin: &Twin, why: &str) {
        let text = format!("the twin of Ingress {} is not up to date: {why}", twin.ingress.name());
        let hold = Hold::told(Some(&source_of(&twin.ingress)), HoldReason::Pending, text);
        self.written.holds.entry(twin.ingress.clone()).or_insert(hold);
    }

    pub(super) fn retry_within(&mut self, delay: Duration) {
        self.written.retry = Some(self.written.retry.map_or(delay, |earlier| earlier.min(delay)));
    }
}
