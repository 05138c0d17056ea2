//! Spaces out the verdicts on a host whose many Exposures are changing, each of which would call for a new one.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    time::{Duration, Instant},
};

use portico_kit::Key;

/// A host rests for this many times as long as its last verdict took.
const FACTOR: u32 = 10;
/// A quicker verdict earns no rest.
const COSTLY: Duration = Duration::from_millis(20);
const LONGEST: Duration = Duration::from_secs(5);

/// When each rest ends.
#[derive(Default)]
pub(super) struct Rests(RefCell<BTreeMap<Key, Instant>>);

impl Rests {
    pub(super) fn begin(&self, host: &Key, took: Duration) {
        if took > COSTLY {
            self.0.borrow_mut().insert(host.clone(), Instant::now() + LONGEST.min(took * FACTOR));
        }
    }

    pub(super) fn left(&self, host: &Key) -> Option<Duration> {
        let (mut all, now) = (self.0.borrow_mut(), Instant::now());
        all.retain(|_, end| *end > now);
        all.get(host).map(|end| *end - now)
    }
}
