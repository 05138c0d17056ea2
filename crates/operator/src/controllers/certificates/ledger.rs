//! Who waits on which Secret, and what we last found in it. It holds no key and no certificate.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    fmt::Display,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash},
    sync::Arc,
};

use jiff::Timestamp;
use parking_lot::Mutex;
use portico_kit::{Key, Priority, Queue};

use crate::pki::{Purpose, Term, requester::Requester};

/// A hash that holds within one process.
pub(super) fn fingerprint(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

/// What a Secret of ours held when it was last read or written.
#[derive(Clone, Copy)]
pub(super) struct LastRead {
    pub(super) purpose: Purpose,
    pub(super) term: Term,
    /// Of the request, the CA and the Secret's version, if the Secret was right for them.
    pub(super) valid_for: Option<u64>,
}

#[derive(Default)]
pub(super) struct SecretRecord {
    requesters: Vec<Requester>,
    pub(super) last_read: Option<LastRead>,
    /// The hosts that a route was last allowed here, for a repair while the route is frozen.
    pub(super) hosts: Option<BTreeSet<String>>,
    /// Whether our last write to it was refused.
    pub(super) is_refused: bool,
    turn: Arc<tokio::sync::Mutex<()>>,
}

#[derive(Default)]
struct Interests {
    of_requester: BTreeMap<Requester, Vec<Key>>,
    in_secret: BTreeMap<Key, SecretRecord>,
}

type Waker = Box<dyn Fn(&Requester, Priority) + Send>;

#[derive(Default)]
pub(super) struct Ledger {
    interests: Mutex<Interests>,
    wakers: Mutex<Vec<Waker>>,
    depths: Mutex<Vec<Box<dyn Fn() -> usize + Send>>>,
    /// The passes that are under way, or have failed and will be tried again.
    unfinished: Mutex<HashSet<u64>>,
}

impl Ledger {
    /// Wakes on `queue` the requesters for which `key` gives one, and counts its waiting keys as work.
    pub(super) fn connect<K>(&self, queue: &Queue<K>, key: fn(&Requester) -> Option<K>)
    where
        K: Clone + Ord + Hash + Display + Send + 'static,
    {
        let (feed, counted) = (queue.clone(), queue.clone());
        let waker =
            move |requester: &Requester, priority| _ = key(requester).map(|key| feed.push(key, priority));
        self.wakers.lock().push(Box::new(waker));
        self.depths.lock().push(Box::new(move || counted.depth()));
    }

    pub(super) fn wake(&self, requester: &Requester, priority: Priority) {
        self.wakers.lock().iter().for_each(|waker| waker(requester, priority));
    }

    pub(super) fn wake_for(&self, secret: &Key, priority: Priority) {
        let interests = self.interests.lock();
        for requester in interests.in_secret.get(secret).iter().flat_map(|entry| &entry.requesters) {
            self.wake(requester, priority);
        }
    }

    pub(super) fn wake_all(&self, concerned: impl Fn(&Requester) -> bool) {
        for requester in self.interests.lock().of_requester.keys().filter(|requester| concerned(requester)) {
            self.wake(requester, Priority::Bulk);
        }
    }

    /// Notes the Secrets that `requester` now waits on.
    pub(super) fn track(&self, requester: &Requester, secrets: Vec<Key>) {
        let Interests { of_requester, in_secret } = &mut *self.interests.lock();
        for secret in &secrets {
            let requesters = &mut in_secret.entry(secret.clone()).or_default().requesters;
            if !requesters.contains(requester) {
                requesters.push(requester.clone());
            }
        }
        let earlier = of_requester.remove(requester).unwrap_or_default();
        for dropped in earlier.iter().filter(|secret| !secrets.contains(secret)) {
            let Some(entry) = in_secret.get_mut(dropped) else { continue };
            entry.requesters.retain(|other| other != requester);
            if entry.requesters.is_empty() {
                in_secret.remove(dropped);
            }
        }
        of_requester.insert(requester.clone(), secrets);
    }

    pub(super) fn forget(&self, requester: &Requester) {
        // No later pass will make up for one that failed.
        self.unfinished.lock().remove(&fingerprint(requester));
        if self.interests.lock().of_requester.contains_key(requester) {
            self.track(requester, Vec::new());
            self.interests.lock().of_requester.remove(requester);
        }
    }

    /// Waits until no other pass is at work on a tracked Secret.
    pub(super) async fn turn(&self, secret: &Key) -> tokio::sync::OwnedMutexGuard<()> {
        self.entry(secret, |entry| entry.turn.clone()).unwrap_or_default().lock_owned().await
    }

    /// Reads or changes what is known of a Secret, if it is tracked.
    pub(super) fn entry<T>(&self, secret: &Key, visit: impl FnOnce(&mut SecretRecord) -> T) -> Option<T> {
        self.interests.lock().in_secret.get_mut(secret).map(visit)
    }

    pub(super) fn soonest_expiry(&self, purpose: Purpose) -> Option<Timestamp> {
        let interests = self.interests.lock();
        let reads = interests.in_secret.values().filter_map(|entry| entry.last_read);
        reads.filter(|read| read.purpose == purpose).map(|read| read.term.expires).min()
    }

    /// Counts `pass` as work until it, or a later one for the same `subject`, has succeeded.
    pub(super) async fn count_pass<T, E>(
        &self,
        subject: impl Hash,
        pass: impl Future<Output = Result<T, E>>,
    ) -> Result<T, E> {
        let subject = fingerprint(subject);
        self.unfinished.lock().insert(subject);
        pass.await.inspect(|_| _ = self.unfinished.lock().remove(&subject))
    }

    /// Counts as work a pass that ended without doing it.
    pub(super) fn leave_unfinished(&self, subject: impl Hash) {
        self.unfinished.lock().insert(fingerprint(subject));
    }

    /// Whether every change so far has been acted on.
    pub(super) fn is_idle(&self) -> bool {
        let is_done =
            self.unfinished.lock().is_empty() && self.depths.lock().iter().all(|depth| depth() == 0);
        is_done
            && !self
                .interests
                .lock()
                .in_secret
                .values()
                .any(|entry| entry.is_refused && entry.last_read.is_some())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pki::requester::Role;

    #[tokio::test]
    async fn a_failed_pass_holds_up_a_rotation_only_while_its_requester_asks() {
        let ledger = Ledger::default();
        let requester = Requester { role: Role::Exposure, key: Key::new("ns", "shop") };
        ledger.count_pass(&requester, async { Err::<(), _>("timeout") }).await.unwrap_err();
        assert!(!ledger.is_idle());
        ledger.forget(&requester);
        assert!(ledger.is_idle());
    }
}
