//! How far each followed Ingress has come, by the Moves of its hosts.

use std::collections::BTreeMap;

use portico_api::{HoldReason, Phase};
use portico_kit::Key;

use crate::plan::{Move, Progress};

/// That of the host which has come least far.
pub(crate) fn progress(moves: &[Move]) -> BTreeMap<Key, Progress> {
    let mut all = BTreeMap::new();
    for found in moves {
        for ingress in found.followed() {
            let object = format!("Ingress/{}", ingress.name());
            let mut its_own = found.status.holds.iter().filter(|hold| hold.object.as_ref() == Some(&object));
            let here = match found.status.phase {
                _ if its_own.any(|hold| hold.reason == HoldReason::NotFollowed) => Progress::Frozen,
                Phase::Ready => Progress::Moved,
                Phase::Held => Progress::Held,
                _ => Progress::Waiting,
            };
            let least = all.entry(ingress).or_insert(here);
            *least = here.max(*least);
        }
    }
    all
}
