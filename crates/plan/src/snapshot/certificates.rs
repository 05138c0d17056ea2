//! The certificates that planning has asked about. Secrets are not cached, so a stage that asks
//! about a new one is run again once it has been read.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::atomic::{AtomicU64, Ordering},
};

use parking_lot::Mutex;
use portico_kit::Key;
use portico_translate::Lookup;

/// What is kept of a Secret: its keys, and a little of its first certificate if it has one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Certificate {
    pub names: Vec<String>,
    pub common_name: Option<String>,
    pub fingerprint: Vec<u8>,
    pub not_before: Option<jiff::Timestamp>,
    pub not_after: Option<jiff::Timestamp>,
    /// Each with the kinds of line that it has, if it is read as an htpasswd file.
    pub keys: BTreeMap<String, BTreeSet<portico_translate::passwords::Hash>>,
}

impl Certificate {
    /// The names for which a proxy may pick it. No client goes by the common name, but Traefik does.
    pub fn picked_for(&self) -> Vec<String> {
        let is_further = |name: &&String| name.contains('.') && !self.names.contains(name);
        self.names.iter().chain(self.common_name.iter().filter(is_further)).cloned().collect()
    }
}

#[derive(Default)]
pub struct Certificates {
    entries: Mutex<BTreeMap<Key, WatchedSecret>>,
    asked: Mutex<BTreeSet<Key>>,
    changes: AtomicU64,
}

#[derive(Default)]
struct WatchedSecret {
    /// Absent while it is being read.
    found: Option<Lookup<Certificate>>,
    readers: BTreeSet<Key>,
}

impl Certificates {
    pub fn get(&self, secret: &Key) -> Lookup<Certificate> {
        self.asked.lock().insert(secret.clone());
        self.entries.lock().get(secret).and_then(|entry| entry.found.clone()).unwrap_or_default()
    }

    /// Reads what has just been asked for on behalf of `reader`, and says whether any of it was new.
    pub async fn catch_up<E>(
        &self,
        reader: &Key,
        read: impl AsyncFn(&Key) -> Result<Lookup<Certificate>, E>,
    ) -> Result<bool, E> {
        let mut missing = std::mem::take(&mut *self.asked.lock());
        missing.retain(|secret| {
            let mut entries = self.entries.lock();
            let entry = entries.entry(secret.clone()).or_default();
            entry.readers.insert(reader.clone());
            entry.found.is_none()
        });
        for secret in &missing {
            let found = read(secret).await?;
            // If it changed meanwhile, its entry is gone, and it is read again.
            self.entries.lock().entry(secret.clone()).and_modify(|entry| entry.found = Some(found));
        }
        Ok(!missing.is_empty())
    }

    /// Forgets a Secret that has changed, and returns those who had read it.
    pub fn forget(&self, secret: &Key) -> BTreeSet<Key> {
        let readers = self.entries.lock().remove(secret).unwrap_or_default().readers;
        self.changes.fetch_add(u64::from(!readers.is_empty()), Ordering::Relaxed);
        readers
    }

    /// How often a Secret that was read has changed.
    pub fn changes(&self) -> u64 {
        self.changes.load(Ordering::Relaxed)
    }
}
