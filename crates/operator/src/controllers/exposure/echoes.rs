//! Keeps a pass's own writes from costing a second pass.

use std::sync::Arc;

use parking_lot::Mutex;
use portico_api::ExposureStatus;
use portico_kit::Key;

pub(super) enum Echo {
    /// A child appears. The pass reads its children again after writing them, so it misses nothing.
    NewChild,
    /// The status becomes this. Someone else's may arrive before the answer to our write does.
    Status(Box<ExposureStatus>),
}

/// The change that each pass under way is about to cause, by its Exposure.
#[derive(Clone, Default)]
pub(super) struct Echoes(Arc<Mutex<Vec<(Key, Echo)>>>);

pub(super) struct Expectation<'a>(&'a Echoes, &'a Key);

impl Echoes {
    /// Lasts until the result is dropped.
    pub(super) fn expect<'a>(&'a self, exposure: &'a Key, echo: Echo) -> Expectation<'a> {
        self.0.lock().push((exposure.clone(), echo));
        Expectation(self, exposure)
    }

    pub(super) fn expects_a_child(&self, exposure: &Key) -> bool {
        self.0.lock().iter().any(|(key, echo)| key == exposure && matches!(echo, Echo::NewChild))
    }

    pub(super) fn expects_status(&self, exposure: &Key, status: &ExposureStatus) -> bool {
        let is_it = |echo: &Echo| matches!(echo, Echo::Status(expected) if **expected == *status);
        self.0.lock().iter().any(|(key, echo)| key == exposure && is_it(echo))
    }
}

impl Drop for Expectation<'_> {
    fn drop(&mut self) {
        self.0.0.lock().retain(|(key, _)| key != self.1);
    }
}
