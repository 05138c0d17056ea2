//! The keys that the gate knows.

use std::time::Duration;

use tokio::{sync::watch, time::Instant};

use crate::ticket::Key;

/// How long a removed key still opens tickets, while the operator seals them anew.
const GRACE: Duration = Duration::from_mins(2);
/// How long a request waits for a key that another replica, or the operator, may have been told of first.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone)]
struct Known {
    key: Key,
    removed: Option<Instant>,
}

impl Known {
    fn is_usable(&self) -> bool {
        self.removed.is_none_or(|removed| removed.elapsed() < GRACE)
    }
}

/// The gate's keys. Its clones share them.
#[derive(Clone, Default)]
pub struct Keyring(watch::Sender<Vec<Known>>);

impl Keyring {
    /// From now on these are the keys. Any other lasts two more minutes.
    pub fn replace(&self, keys: &[Key]) {
        self.0.send_modify(|known| {
            known.retain(|old| old.is_usable() && !keys.contains(&old.key));
            for old in known.iter_mut() {
                old.removed.get_or_insert_with(Instant::now);
            }
            known.extend(keys.iter().map(|key| Known { key: key.clone(), removed: None }));
        });
    }

    /// Of the keys that open tickets now.
    pub(crate) fn ids(&self) -> Vec<String> {
        let known = self.0.borrow();
        known.iter().filter(|known| known.is_usable()).map(|known| known.key.id().to_owned()).collect()
    }

    pub(crate) async fn find(&self, id: &str) -> Option<Key> {
        let pick = |all: &[Known]| {
            all.iter().find(|known| known.key.id() == id && known.is_usable()).map(|known| known.key.clone())
        };
        if let Some(key) = pick(&self.0.borrow()) {
            return Some(key);
        }
        let mut changes = self.0.subscribe();
        let arrival = changes.wait_for(|all| pick(all).is_some());
        pick(&tokio::time::timeout(PATIENCE, arrival).await.ok()?.ok()?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_removed_key_lasts_only_for_the_grace() {
        let (keyring, [old, new]) = (Keyring::default(), [1, 2].map(|byte| Key::new(&[byte; 32]).unwrap()));
        keyring.replace(std::slice::from_ref(&old));
        keyring.replace(std::slice::from_ref(&new));
        assert_eq!(keyring.ids(), [old.id(), new.id()]);
        keyring.0.send_modify(|known| known[0].removed = known[0].removed.map(|removed| removed - GRACE));
        assert_eq!(keyring.ids(), [new.id()]);
    }
}
