//! Whether the server is away, or has only just come back, as all of a cluster's watches together see it.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use tokio::time::Instant;

use crate::lock;

/// How long the other kinds may take to be listed once one has been: a few retries after a refusal.
const FAIR_CHANCE: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Default)]
enum Phase {
    #[default]
    Kept,
    Lost,
    Regained(Instant),
}

#[derive(Default)]
struct State {
    phase: Phase,
    /// How many watches have lost the server since it last answered any.
    losses: usize,
}

#[derive(Default)]
pub(crate) struct Contact {
    state: Mutex<State>,
    in_touch: Arc<()>,
}

/// A watch holds one from a listing until it loses the server, or ends.
pub(crate) struct Touch(#[expect(dead_code, reason = "it is only counted")] Arc<()>);

impl Contact {
    pub(crate) fn touch(&self) -> Touch {
        Touch(self.in_touch.clone())
    }

    /// It is an outage once more watches are lost than remain. One kind can fail by itself, again and again.
    pub(crate) fn lose(&self, touch: Touch) {
        drop(touch);
        let (mut state, remaining) = (lock(&self.state), Arc::strong_count(&self.in_touch) - 1);
        state.losses += 1;
        if state.losses > remaining {
            state.phase = Phase::Lost;
        }
    }

    pub(crate) fn answered(&self, now: Instant) {
        let mut state = lock(&self.state);
        state.losses = 0;
        if matches!(state.phase, Phase::Lost) {
            state.phase = Phase::Regained(now);
        }
    }

    pub(crate) fn is_recovering(&self, now: Instant) -> bool {
        match lock(&self.state).phase {
            Phase::Kept => false,
            Phase::Lost => true,
            Phase::Regained(at) => now < at + FAIR_CHANCE,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fair_chance_starts_with_the_first_answer_however_long_the_outage() {
        let (contact, start) = (Contact::default(), Instant::now());
        let at = |seconds| start + Duration::from_secs(seconds);
        let [first, second, _late] = [(); 3].map(|()| contact.touch());
        contact.lose(first);
        assert!(!contact.is_recovering(at(0)));
        contact.lose(second);
        assert!(contact.is_recovering(at(599)));
        contact.answered(at(600));
        contact.answered(at(620));
        assert_eq!([629, 630].map(|second| contact.is_recovering(at(second))), [true, false]);
    }

    #[test]
    fn a_watch_that_keeps_failing_beside_a_sound_one_is_no_outage() {
        let (contact, now) = (Contact::default(), Instant::now());
        let _sound = contact.touch();
        for _ in 0..5 {
            contact.answered(now);
            contact.lose(contact.touch());
            assert!(!contact.is_recovering(now));
        }
    }
}
