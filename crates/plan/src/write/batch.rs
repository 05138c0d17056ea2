//! One route's objects in one API: which of them may be written now, and in which version.

use std::collections::BTreeSet;

use portico_api::RouteApi;
use portico_kit::{Difference, Error};
use portico_translate::kinds::Tie;

use super::{Sink, Writing};
use crate::{
    Child, LiveObject, Snapshot,
    desired::{ApiObjects, RoutePlan},
    grace,
    pacing::{Delay, Schedule},
    report::PATH_IS_TAKEN,
    succession::{Succession, Wait},
};

/// Which objects are written though their successors do not serve yet.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Urgency {
    None,
    /// The first that waits only for a write.
    One,
    NewGuards,
}

/// What an outdated route is to be, for now.
enum Version {
    Live,
    /// It is closed in place and stays so. Its policies have the planned rules to guard, so they are written.
    Closed,
    /// It refuses the guarded paths that it gives up. That `is_done` if it waits for no successor: the object that
    /// would get them calls for another pass when it changes.
    Interim {
        child: Box<Child>,
        is_done: bool,
    },
    Planned,
}

impl Version {
    /// It uses up [`Urgency::One`].
    fn of(route: &Child, live: &LiveObject, urgency: &mut Urgency, succession: &Succession<'_>) -> Self {
        let interim = |is_done| match succession.interim(route, live) {
            Some(child) => Self::Interim { child: child.into(), is_done },
            None => Self::Planned,
        };
        let Some(wait) = succession.wait_before_rewrite(live) else {
            return if succession.uncovered_by(live, false).is_some() {
                interim(true)
            } else {
                Self::Planned
            };
        };
        let is_forced = match urgency {
            Urgency::None => false,
            Urgency::One => matches!(wait, Wait::Unwritten(_)),
            Urgency::NewGuards => succession.is_urgent(live),
        };
        let leaves_a_gap =
            route.is_guard && wait.may_be_for_a_guard() && !matches!(wait, Wait::Unaccepted(_));
        if !is_forced || (leaves_a_gap && succession.is_interim(route, live)) {
            return Self::Live;
        }
        if *urgency == Urgency::One {
            *urgency = Urgency::None;
        }
        if leaves_a_gap { interim(false) } else { Self::Planned }
    }
}

/// A route's objects in one API.
pub(super) struct Batch<'a> {
    pub(super) step: Writing<'a>,
    pub(super) route: &'a RoutePlan,
    pub(super) schedule: Schedule<'a>,
    pub(super) unwritten: Vec<&'a Child>,
    /// Those of them that were given an interim version.
    interims: BTreeSet<&'a str>,
    /// Why one of them was refused.
    pub(super) refusal: Option<(&'a Child, Error)>,
}

impl<'a> Batch<'a> {
    /// None of `objects` is written if the snapshot already shows that one cannot be.
    pub(super) fn new(
        step: Writing<'a>,
        route: &'a RoutePlan,
        objects: &'a ApiObjects,
        succession: &Succession<'_>,
    ) -> Self {
        let (schedule, snapshot) = (Schedule::new(objects, succession), succession.snapshot());
        let refusal = schedule.children.iter().skip(1).find_map(|&child| {
            let live = snapshot.object(child.kind, child.intent.key());
            Some((child, child.intent.compare(live.as_deref()).err()?))
        });
        Self {
            step,
            route,
            unwritten: schedule.children.clone(),
            schedule,
            interims: BTreeSet::new(),
            refusal,
        }
    }

    pub(super) fn delay(&self, succession: &Succession<'_>) -> Option<Delay<'a>> {
        self.unwritten.iter().find_map(|child| self.schedule.delay(child, succession))
    }

    /// A route takes no new path before its refusals are written, nor an open one before its guarded siblings have
    /// theirs. Another route may guard those now, but can go at any moment.
    fn awaits_a_guard(&self, child: &Child, succession: &Succession<'_>) -> bool {
        let gains = |child: &Child| {
            child.kind.api() == Some(RouteApi::Gateway) && succession.gained(child).next().is_some()
        };
        let is_awaited = |other: &Child| other.is_guard && gains(other) && !succession.hands_over(other);
        let is_a_refusal = |other: &Child| {
            succession.successor(other).is_some_and(|next| next.planned.is_refusal())
                && succession.outdated(other).is_none_or(|live| !succession.is_interim(other, &live))
        };
        self.unwritten.len() > 1
            && gains(child)
            && self
                .unwritten
                .iter()
                // One that is closed keeps its requests meanwhile.
                .filter(|other| !succession.is_only_closed(other))
                .any(|other| is_a_refusal(other) || (!child.is_guard && is_awaited(other)))
    }

    /// An edited guard may let more clients in, so it waits while a route that names it has a path for another to guard.
    fn awaits_a_handover(&self, guard: &Child, succession: &Succession<'_>) -> bool {
        let has_anothers_path = |route: &&Child| {
            succession.outdated(route).is_some_and(|live| {
                live.names(guard.name())
                    && succession.wait_before_rewrite(&live).is_some_and(|wait| wait.may_be_for_a_guard())
                    && !succession.is_interim(route, &live)
            })
        };
        let difference =
            || guard.intent.compare(succession.snapshot().object(guard.kind, guard.intent.key()).as_deref());
        guard.is_guard
            && guard.kind.is_named_by_routes()
            && difference() == Ok(Difference::Outdated)
            && self.unwritten.iter().any(has_anothers_path)
    }

    /// A route's objects are closed in place together, so they open together: once its guards are written, and those
    /// of the other routes that any of them waits for.
    fn stays_closed(&self, child: &Child, succession: &Succession<'_>) -> bool {
        let is_an_unwritten_guard = |other: &Child| {
            let live = succession.snapshot().object(other.kind, other.intent.key());
            other.is_guard
                && other.intent.compare(live.as_deref()) != Ok(Difference::None)
                && !succession.is_only_closed(other)
                && !succession.hands_over(other)
        };
        let awaits_another_route =
            |other: &Child| awaited_by(other, succession).iter().any(|route| route.name != self.route.name);
        succession.is_only_closed(child)
            && self.unwritten.iter().any(|other| is_an_unwritten_guard(other) || awaits_another_route(other))
    }

    /// Whether it is put off for the sake of a guard, or for the Gateway to read what it names.
    fn is_put_off(&self, child: &'a Child, urgency: Urgency, succession: &Succession<'_>) -> bool {
        let is_forced = || match urgency {
            Urgency::None => false,
            // The guard that it would wait for is among those that are stuck.
            Urgency::One => true,
            Urgency::NewGuards => succession.has_a_new_guard(child),
        };
        let may_wait = || !awaited_by(child, succession).is_empty() || self.stays_closed(child, succession);
        self.schedule.delay(child, succession).is_some()
            || self.awaits_a_guard(child, succession)
            || self.awaits_a_handover(child, succession)
            || (may_wait() && !is_forced())
    }

    /// It gains its rules before the routes that serve change, and loses any after them.
    fn version_of_a_refusal(
        &self,
        refusal: &Child,
        live: &LiveObject,
        succession: &Succession<'_>,
    ) -> Version {
        let mut outdated = self.unwritten.iter().filter_map(|child| succession.outdated(child));
        if outdated.all(|route| route.is_refusal()) {
            return Version::Planned;
        }
        match succession.interim(refusal, live) {
            Some(_) if succession.is_interim(refusal, live) => Version::Live,
            Some(interim) => Version::Interim { child: interim.into(), is_done: false },
            None => Version::Planned,
        }
    }

    /// Writes those that wait for nothing and those that `urgency` names. Says whether there was any.
    pub(super) async fn advance(
        &mut self,
        succession: &Succession<'_>,
        mut urgency: Urgency,
        sink: &impl Sink,
    ) -> Result<bool, Error> {
        let (mut has_advanced, mut at) = (false, 0);
        while at < self.unwritten.len() && self.refusal.is_none() {
            // A policy guards whatever its route has, so it changes with that route.
            let policies = self.unwritten[at..].iter().take_while(|child| is_a_policy(child)).count();
            let route = self.unwritten.get(at + policies).copied();
            let outdated = route.and_then(|route| Some((route, succession.outdated(route)?)));
            let put_off = route.filter(|route| self.is_put_off(route, urgency, succession));
            let version = match outdated {
                _ if put_off.is_some_and(|route| succession.is_only_closed(route)) => Version::Closed,
                _ if put_off.is_some() => Version::Live,
                Some((route, live)) if live.is_refusal() => {
                    self.version_of_a_refusal(route, &live, succession)
                }
                Some((route, live)) => Version::of(route, &live, &mut urgency, succession),
                None => Version::Planned,
            };
            // A webhook may alter an interim version, so that it never looks written.
            let is_repeated = matches!(version, Version::Interim { is_done: false, .. })
                && route.is_some_and(|route| !self.interims.insert(route.name()));
            if is_repeated || matches!(version, Version::Live) {
                at += policies + 1;
                continue;
            }
            let stays_closed = matches!(version, Version::Closed);
            let count = policies + usize::from(route.is_some() && !stays_closed);
            for _ in 0..count {
                let child = self.unwritten[at];
                let (written, is_done) = match &version {
                    Version::Interim { child: interim, is_done } if interim.kind == child.kind => {
                        (&**interim, *is_done)
                    }
                    _ => (child, true),
                };
                match write(written, succession.snapshot(), sink).await {
                    Ok(()) if is_done => _ = self.unwritten.remove(at),
                    Ok(()) => at += 1,
                    Err(error) if error.is_transient() => return Err(error),
                    Err(error) => {
                        self.refusal = Some((child, error));
                        break;
                    }
                }
                has_advanced = true;
            }
            if stays_closed {
                at += 1;
            }
        }
        Ok(has_advanced)
    }

    /// Whether it was refused a path that one of `holders` has.
    pub(super) fn is_refused_a_path(&self, holders: &[&Child]) -> bool {
        let names_one = |words: String| {
            holders.iter().any(|holder| words.ends_with(&format!("{PATH_IS_TAKEN} {}", holder.intent.key())))
        };
        self.refusal.as_ref().is_some_and(|(_, error)| names_one(error.to_string()))
    }
}

fn is_a_policy(child: &Child) -> bool {
    child.kind.row().tie == Tie::GuardsRoute
}

/// The routes whose guards must be written before `child` gains its new rules.
fn awaited_by<'a>(child: &Child, succession: &Succession<'a>) -> Vec<&'a RoutePlan> {
    let may_wait = succession.has_rivals(child) && succession.gained(child).next().is_some();
    if may_wait { succession.awaited_guards(child) } else { Vec::new() }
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
