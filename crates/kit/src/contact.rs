//! Whether the server is away, or has only just come back.

use std::{sync::Mutex, time::Duration};

use tokio::time::Instant;

use crate::lock;

/// How long the other kinds may take to be listed once the server answers for one: a few of a watch's retries.
const FAIR_CHANCE: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Default)]
enum State {
    #[default]
    Kept,
    Lost,
    Regained(Instant),
}

/// Fed by the watches of kinds that are always served. An optional kind can fail by itself, behind an aggregated
/// API or a conversion webhook, so it says nothing of the server.
#[derive(Default)]
pub(crate) struct Contact(Mutex<State>);

impl Contact {
    pub(crate) fn lose(&self) {
        *lock(&self.0) = State::Lost;
    }

    pub(crate) fn regain(&self, now: Instant) {
        let mut state = lock(&self.0);
        if matches!(*state, State::Lost) {
            *state = State::Regained(now);
        }
    }

    pub(crate) fn is_recovering(&self, now: Instant) -> bool {
        match *lock(&self.0) {
            State::Kept => false,
            State::Lost => true,
            State::Regained(at) => now < at + FAIR_CHANCE,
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
        contact.regain(at(0));
        assert!(!contact.is_recovering(at(0)));
        contact.lose();
        assert!(contact.is_recovering(at(599)));
        contact.regain(at(600));
        contact.regain(at(620));
        assert_eq!([629, 630].map(|second| contact.is_recovering(at(second))), [true, false]);
    }
}
