//! The certificates that planning has asked about. Secrets are not cached, so a stage that asks
//! about a new one is run again once it has been read.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU64, Ordering},
    },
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
    /// Empty while it is being read. An answer that comes after the Secret has changed fills a cell that no one has.
    found: Arc<OnceLock<Lookup<Certificate>>>,
    readers: BTreeSet<Key>,
}

impl Certificates {
    pub fn get(&self, secret: &Key) -> Lookup<Certificate> {
        self.asked.lock().insert(secret.clone());
        self.entries.lock().get(secret).and_then(|entry| entry.found.get().cloned()).unwrap_or_default()
    }

    /// Reads what has just been asked for on behalf of `reader`, and says whether any of it was new.
    pub async fn catch_up<E>(
        &self,
        reader: &Key,
        read: impl AsyncFn(&Key) -> Result<Lookup<Certificate>, E>,
    ) -> Result<bool, E> {
        let mut missing = Vec::new();
        for secret in std::mem::take(&mut *self.asked.lock()) {
            let mut entries = self.entries.lock();
            let entry = entries.entry(secret.clone()).or_default();
            entry.readers.insert(reader.clone());
            if entry.found.get().is_none() {
                missing.push((secret, entry.found.clone()));
            }
        }
        for (secret, cell) in &missing {
            let found = read(secret).await?;
            cell.get_or_init(|| found);
        }
        Ok(!missing.is_empty())
    }

    /// Forgets a Secret that has changed, and returns those who had read it.
    pub fn forget(&self, secret: &Key) -> BTreeSet<Key> {
        let readers = self.entries.lock().remove(secret).unwrap_or_default().readers;
        self.changes.fetch_add(u64::from(!readers.is_empty()), Ordering::Relaxed);
        readers
    }

    pub fn all(&self) -> Vec<Key> {
        self.entries.lock().keys().cloned().collect()
    }

    /// Those that could not be read.
    pub fn unknown(&self) -> Vec<Key> {
        let entries = self.entries.lock();
        let unknown = entries.iter().filter(|(_, entry)| matches!(entry.found.get(), Some(Lookup::Unknown)));
        unknown.map(|(secret, _)| secret.clone()).collect()
    }

    /// How often a Secret that was read has changed.
    pub fn changes(&self) -> u64 {
        self.changes.load(Ordering::Relaxed)
    }
}

#[cfg(test)]
mod tests {
    use std::{
        convert::Infallible,
        pin::pin,
        task::{Context, Poll, Waker},
    };

    use super::*;

    fn at_once<T>(work: impl Future<Output = T>) -> T {
        let Poll::Ready(output) = pin!(work).poll(&mut Context::from_waker(Waker::noop())) else { panic!() };
        output
    }

    #[test]
    fn an_answer_that_a_change_has_overtaken_is_not_kept() {
        let (all, secret, reader) = (Certificates::default(), Key::new("shop", "tls"), Key::new("shop", "a"));
        let slow = async |_: &Key| {
            all.forget(&secret);
            all.get(&secret);
            all.catch_up(&reader, async |_| Ok::<_, Infallible>(Lookup::Absent)).await?;
            Ok::<_, Infallible>(Lookup::Found(Certificate::default()))
        };
        all.get(&secret);
        assert_eq!(at_once(all.catch_up(&reader, slow)), Ok(true));
        assert!(matches!(all.get(&secret), Lookup::Absent));
    }
}
