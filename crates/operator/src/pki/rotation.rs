//! A CA of our own, and its rotation: trust both, wait, reissue, wait, retire the old.
//!
//! The next step follows from the stored state and the time, so a rotation resumes after a crash. A wait
//! starts only once the step before it has reached every bundle and certificate.

use std::time::Duration;

use jiff::Timestamp;

use super::{Authority, Signer, after, between, certificate::Certificate};

/// Rotation starts at half of a CA's life. With two waits of a sixth, it ends with a sixth to spare.
const WAITS_PER_LIFE: u32 = 6;

#[derive(Clone)]
pub(super) enum Phase {
    Stable,
    /// Clients learn to trust this successor.
    Trusting(Signer),
    /// Servers leave this predecessor.
    Reissuing(Certificate),
}

#[derive(Clone)]
pub(crate) struct OwnCa {
    pub(super) current: Signer,
    pub(super) phase: Phase,
    pub(super) waiting_since: Option<Timestamp>,
    /// The wait of the rotation under way, if it was asked for.
    pub(super) wait: Option<Duration>,
    /// The wait of a rotation that is asked for and has not begun.
    pub(super) request: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RotationStep {
    /// Nothing until then.
    Rest(Timestamp),
    /// The last step has not reached everyone yet.
    Spread,
    /// A new CA is needed, for [`OwnCa::with_successor`].
    Generate,
    StartWait,
    /// For [`OwnCa::advanced`].
    Advance,
}

impl OwnCa {
    pub(crate) fn new(current: Signer) -> Self {
        Self { current, phase: Phase::Stable, waiting_since: None, wait: None, request: None }
    }

    pub(crate) fn authority(&self) -> Authority {
        Authority::new(self.current.clone(), Vec::new(), self.bundle())
    }

    /// The older CA comes first, so the bundle stays the same when the signer changes.
    pub(super) fn bundle(&self) -> String {
        let current = &self.current.certificate;
        match &self.phase {
            Phase::Stable => Certificate::join([current]),
            Phase::Trusting(next) => Certificate::join([current, &next.certificate]),
            Phase::Reissuing(previous) => Certificate::join([previous, current]),
        }
    }

    /// `spread` says whether every bundle and certificate follows the present state.
    pub(crate) fn next_step(&self, now: Timestamp, spread: bool) -> RotationStep {
        let current = &self.current.certificate;
        let (other, deadline) = match &self.phase {
            Phase::Stable => {
                let due = after(current.not_before, current.lifetime() / 2);
                return if now >= due || self.request.is_some() {
                    RotationStep::Generate
                } else {
                    RotationStep::Rest(due)
                };
            }
            Phase::Trusting(next) if now >= next.certificate.not_after => return RotationStep::Generate,
            // After a late start, clients and servers share what time is left.
            Phase::Trusting(Signer { certificate: next, .. }) => {
                (next, after(next.not_before, between(next.not_before, current.not_after) * 2 / 3))
            }
            Phase::Reissuing(previous) => (previous, previous.not_after),
        };
        let usual = current.lifetime().min(other.lifetime()) / WAITS_PER_LIFE;
        let wait = [self.wait, self.request].into_iter().flatten().fold(usual, Duration::min);
        match self.waiting_since.map(|since| after(since, wait).min(deadline)) {
            _ if now >= deadline => RotationStep::Advance,
            Some(end) if now >= end => RotationStep::Advance,
            Some(end) => RotationStep::Rest(end),
            None if spread => RotationStep::StartWait,
            None => RotationStep::Spread,
        }
    }

    /// Begins a rotation. An expired CA serves nobody, so it is replaced at once.
    pub(crate) fn with_successor(self, next: Signer, now: Timestamp) -> Self {
        if now >= self.current.certificate.not_after {
            return Self::new(next);
        }
        Self { phase: Phase::Trusting(next), wait: self.request, ..Self::new(self.current) }
    }

    pub(crate) fn waiting(self, now: Timestamp) -> Self {
        Self { waiting_since: Some(now), ..self }
    }

    /// The state after a wait.
    pub(crate) fn advanced(self) -> Self {
        match self.phase {
            Phase::Trusting(next) => {
                let phase = Phase::Reissuing(self.current.certificate);
                Self { current: next, phase, waiting_since: None, ..self }
            }
            Phase::Stable | Phase::Reissuing(_) => Self { request: self.request, ..Self::new(self.current) },
        }
    }

    /// The state in words.
    pub(crate) fn describe(&self) -> String {
        let name = |certificate: &Certificate| certificate.common_name().unwrap_or_default();
        let current = name(&self.current.certificate);
        match &self.phase {
            Phase::Stable => format!("{current} signs, and is the only CA in the bundle"),
            Phase::Trusting(next) => {
                format!("{current} signs, and {} joins the bundle", name(&next.certificate))
            }
            Phase::Reissuing(previous) => {
                format!("{current} signs, and {} stays in the bundle", name(previous))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{super::fixtures::*, *};

    const LIFE: u64 = 60_000;

    /// Runs from `start` to `end`, in which each step spreads at once, and gives every change of phase.
    fn history(mut ca: OwnCa, start: i64, end: i64) -> Vec<(i64, &'static str)> {
        let (mut now, mut changes) = (at(start), Vec::new());
        while now <= at(end) {
            let second = now.as_second() - at(0).as_second();
            ca = match ca.next_step(now, true) {
                RotationStep::Rest(until) => {
                    assert!(until > now);
                    now = until;
                    continue;
                }
                RotationStep::StartWait => {
                    ca = ca.waiting(now);
                    continue;
                }
                RotationStep::Generate => ca.with_successor(signer(second, LIFE), now),
                RotationStep::Advance => ca.advanced(),
                RotationStep::Spread => panic!("it has spread"),
            };
            changes.push(match ca.phase {
                Phase::Stable => (second, "stable"),
                Phase::Trusting(_) => (second, "trusting"),
                Phase::Reissuing(_) => (second, "reissuing"),
            });
        }
        changes
    }

    fn fresh() -> OwnCa {
        OwnCa::new(signer(0, LIFE))
    }

    fn asked(ca: OwnCa) -> OwnCa {
        OwnCa { request: Some(Duration::from_secs(5)), ..ca }
    }

    #[test]
    fn it_rotates_by_itself_with_waits_over_a_tenth_of_its_life() {
        let expected = [
            (29_850, "trusting"),
            (39_900, "reissuing"),
            (49_950, "stable"),
            (59_700, "trusting"),
            (69_750, "reissuing"),
            (79_800, "stable"),
        ];
        assert_eq!(history(fresh(), 0, 80_000), expected);
    }

    #[test]
    fn a_request_sets_the_waits_of_one_rotation() {
        let expected = [(10, "trusting"), (15, "reissuing"), (20, "stable"), (29_860, "trusting")];
        assert_eq!(history(asked(fresh()), 10, 39_000), expected);
    }

    #[test]
    fn a_request_hurries_the_rotation_under_way_and_then_replaces_its_key_too() {
        let ca = asked(fresh().with_successor(signer(30_000, LIFE), at(30_000)).waiting(at(30_000)));
        let expected = [
            (31_000, "reissuing"),
            (31_005, "stable"),
            (31_005, "trusting"),
            (31_010, "reissuing"),
            (31_015, "stable"),
        ];
        assert_eq!(history(ca, 31_000, 40_000), expected);
    }

    #[test]
    fn after_a_long_absence_it_does_what_time_allows() {
        let late = [(57_000, "trusting"), (58_900, "reissuing"), (60_000, "stable")];
        assert_eq!(history(fresh(), 57_000, 70_000), late);
        assert_eq!(history(fresh(), 61_000, 70_000), [(61_000, "stable")]);
        let trusting = || fresh().with_successor(signer(30_000, LIFE), at(30_000));
        assert_eq!(history(trusting(), 60_000, 60_000)[..2], [(60_000, "reissuing"), (60_000, "stable")]);
        assert_eq!(history(trusting(), 95_000, 96_000), [(95_000, "stable")]);
    }

    #[test]
    fn no_wait_starts_before_the_step_has_spread() {
        let ca = fresh().with_successor(signer(30_000, LIFE), at(30_000));
        assert_eq!(ca.next_step(at(45_000), false), RotationStep::Spread);
        assert_eq!(ca.next_step(at(45_000), true), RotationStep::StartWait);
        let promoted = ca.clone().waiting(at(30_000)).advanced();
        assert_eq!(promoted.next_step(at(55_000), false), RotationStep::Spread);
        assert_eq!(promoted.bundle(), ca.bundle());
    }
}
