//! Keeps a pass's own writes from costing a second pass.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use portico_kit::Key;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Echo {
    /// A child appears. The pass reads its children again after writing them, so it misses nothing.
    NewChild,
    /// The status changes, and nothing else.
    Status,
}

/// The changes that passes under way are about to cause.
#[derive(Clone, Default)]
pub(super) struct Echoes(Arc<Mutex<Vec<(Key, Echo)>>>);

pub(super) struct Expectation<'a>(&'a Echoes, (Key, Echo));

impl Echoes {
    fn expected(&self) -> MutexGuard<'_, Vec<(Key, Echo)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Lasts until the result is dropped.
    pub(super) fn expect(&self, exposure: &Key, echo: Echo) -> Expectation<'_> {
        self.expected().push((exposure.clone(), echo));
        Expectation(self, (exposure.clone(), echo))
    }

    pub(super) fn is_expected(&self, exposure: &Key, echo: Echo) -> bool {
        self.expected().iter().any(|(key, expected)| key == exposure && *expected == echo)
    }
}

impl Drop for Expectation<'_> {
    fn drop(&mut self) {
        self.0.expected().retain(|entry| *entry != self.1);
    }
}
