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
    pub(super) fn begin(&self, host: &Key, took: Duration, now: Instant) {
        if took > COSTLY {
            self.0.borrow_mut().insert(host.clone(), now + LONGEST.min(took * FACTOR));
        }
    }

    pub(super) fn end(&self, host: &Key) {
        self.0.borrow_mut().remove(host);
    }

    pub(super) fn left(&self, host: &Key, now: Instant) -> Option<Duration> {
        let mut all = self.0.borrow_mut();
        all.retain(|_, end| *end > now);
        all.get(host).map(|end| *end - now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rest_grows_with_the_verdicts_cost_up_to_a_limit_and_can_be_ended() {
        let (host, now, millis) = (Key::new("", "a.test"), Instant::now(), Duration::from_millis);
        for (took, later, left) in
            [(20, 0, None), (30, 100, Some(200)), (30, 300, None), (900, 0, Some(5000))]
        {
            let rests = Rests::default();
            rests.begin(&host, millis(took), now);
            assert_eq!(rests.left(&Key::new("", "b.test"), now), None);
            assert_eq!(rests.left(&host, now + millis(later)), left.map(millis));
            rests.end(&host);
            assert_eq!(rests.left(&host, now), None);
        }
    }
}
