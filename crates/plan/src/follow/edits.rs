//! Which of a plan's routes have to be written or deleted, and in what order.

use std::{borrow::Cow, collections::BTreeMap};

use portico_translate::{
    emit::gateway::Stored,
    fit::{self, RouteChange, Step, Transition, Uncovers},
};

use super::{Twin, Wanted, write::Writer};
use crate::{LiveObject, Sink, host::new_side::stored, observe::rules};

/// A route that is to be written or deleted.
pub(super) struct Edit<'a> {
    pub(super) twin: &'a Twin,
    pub(super) live: Option<(LiveObject, Stored)>,
    wanted: Option<&'a Wanted>,
    /// What is written for now, while an outdated route would get the guarded requests that this one gives up.
    pub(super) interim: Option<Wanted>,
}

impl Edit<'_> {
    /// Nothing if the route is to be deleted.
    pub(super) fn wanted(&self) -> Option<&Wanted> {
        self.interim.as_ref().or(self.wanted)
    }

    pub(super) fn as_change(&self) -> RouteChange<'_> {
        let live = self.live.as_ref().map(|(_, stored)| stored);
        // Whether a route that goes has a guard is not known any more, but a refusal is one.
        let is_guard = match (self.wanted, &self.live) {
            (Some(wanted), _) => wanted.child.is_guard,
            (None, live) => live.as_ref().is_some_and(|(live, _)| live.is_refusal()),
        };
        RouteChange { live, wanted: self.wanted().map(|wanted| &wanted.stored), is_guard }
    }
}

impl<'a, S: Sink> Writer<'a, S> {
    /// The routes that change, and the objects beside them that are there all the while.
    pub(super) fn edits(&self) -> (Vec<Edit<'a>>, Vec<Cow<'a, Stored>>) {
        let (mut edits, mut staying) = (Vec::new(), Vec::new());
        let read = |live: LiveObject| (stored(live.kind, &live.object), live);
        for twin in &self.plan.twins {
            for wanted in twin.wanted().iter().filter(|wanted| wanted.child.kind.carries_traffic()) {
                if self.is_current(&wanted.child) {
                    staying.push(Cow::Borrowed(&wanted.stored));
                } else {
                    let live = self.live(&wanted.child).map(read).map(|(stored, live)| (live, stored));
                    edits.push(Edit { twin, live, wanted: Some(wanted), interim: None });
                }
            }
            for (stored, live) in self.unwanted(twin).into_iter().map(read) {
                if live.kind.carries_traffic() {
                    edits.push(Edit { twin, live: Some((live, stored)), wanted: None, interim: None });
                } else {
                    staying.insert(0, Cow::Owned(stored));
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

    /// Gives an interim version to each of `edits` that needs one and has room for it.
    pub(super) fn order(&self, edits: &mut [Edit<'_>], staying: &[&Stored]) -> Vec<Step> {
        let changes: Vec<_> = edits.iter().map(Edit::as_change).collect();
        #[expect(
            clippy::redundant_closure_for_method_calls,
            reason = "a path is not general in its lifetime"
        )]
        let uncovering = self.transition(&changes, staying, |transition| transition.uncovering());
        let uncovering = uncovering.unwrap_or_default();
        for (place, uncovers) in &uncovering {
            // A forecast shows where the writes end, and a route that is changing is gone by then.
            if !(S::IS_FORECAST && *uncovers == Uncovers::Changing) {
                edits[*place].interim = self.interim(&edits[*place]);
            }
        }
        let places: Vec<_> = (0..edits.len()).filter(|place| edits[*place].interim.is_some()).collect();
        if !places.is_empty() {
            // One that would fail requests is for a route that has a path to close, and so cannot wait.
            let changes: Vec<_> = edits.iter().map(Edit::as_change).collect();
            let harmful =
                self.transition(&changes, staying, |transition| transition.refusing_too_much(&places));
            let mut spare: BTreeMap<_, _> =
                harmful.into_iter().flatten().map(|place| (place, edits[place].interim.take())).collect();
            for step in self.steps(edits, staying, &uncovering).iter().filter(|step| step.is_urgent) {
                if let Some(interim) = spare.remove(&step.change) {
                    edits[step.change].interim = interim;
                }
            }
        }
        self.steps(edits, staying, &uncovering)
    }

    fn steps(
        &self,
        edits: &[Edit<'_>],
        staying: &[&Stored],
        uncovering: &BTreeMap<usize, Uncovers>,
    ) -> Vec<Step> {
        let mut uncovering = uncovering.clone();
        uncovering.retain(|place, _| edits[*place].interim.is_none());
        let changes: Vec<_> = edits.iter().map(Edit::as_change).collect();
        let steps = self.transition(&changes, staying, |transition| transition.steps(&uncovering));
        // With no table to tell by, any route that goes may have had a guard.
        steps.unwrap_or_else(|| {
            let (writes, deletions): (Vec<_>, Vec<_>) =
                (0..changes.len()).partition(|place| changes[*place].wanted.is_some());
            let deletion = |change| Step { uncovers: Some(Uncovers::Changing), ..Step::plain(change) };
            writes.into_iter().map(Step::plain).chain(deletions.into_iter().map(deletion)).collect()
        })
    }

    fn interim(&self, edit: &Edit<'_>) -> Option<Wanted> {
        let (wanted, (_, live)) = edit.wanted.zip(edit.live.as_ref())?;
        wanted.with_spec(&edit.twin.ingress, fit::refusing_the_rest(&wanted.stored, live)?, self.snapshot)
    }

    /// Nothing if the new side has no table.
    pub(super) fn transition<T>(
        &self,
        changes: &[RouteChange<'_>],
        staying: &[&Stored],
        ask: impl FnOnce(&Transition<'_>) -> T,
    ) -> Option<T> {
        let (new, hosts) = (self.plan.new.as_ref()?, &self.plan.old);
        let frozen = &self.plan.frozen;
        Some(new.ask(self.snapshot, |gateway| ask(&Transition { changes, staying, frozen, hosts, gateway })))
    }
}
