//! How long a twin outlasts its Ingress. A restart begins each wait again, which only keeps a twin for longer.

use std::{
    collections::BTreeMap,
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use portico_kit::Key;

/// A tool that replaces an Ingress deletes it first, and creates the next within this time.
const REPLACEMENT: Duration = Duration::from_secs(3);
/// A successor that is held may stay so for days, so it is asked after less and less often, down to this.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// Since when each Ingress that still has a twin has been missed.
#[derive(Default)]
pub(super) struct Absences(Mutex<BTreeMap<Key, Instant>>);

impl Absences {
    /// When to look again, if the twin has to stay.
    pub(super) fn wait(&self, ingress: &Key, awaits_a_successor: bool) -> Option<Duration> {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let missed_for = all.entry(ingress.clone()).or_insert_with(Instant::now).elapsed();
        REPLACEMENT
            .checked_sub(missed_for)
            .or_else(|| awaits_a_successor.then(|| (missed_for / 4).min(LONGEST_PAUSE)))
    }

    pub(super) fn forget(&self, ingress: &Key) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).remove(ingress);
    }
}
