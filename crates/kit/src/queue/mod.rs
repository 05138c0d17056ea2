//! Keys that wait for a pass.

mod connect;
mod lane;

use std::{
    collections::{BTreeSet, HashMap},
    fmt::Display,
    hash::{BuildHasher, Hash},
    sync::{Arc, Mutex},
    time::Duration,
};

use futures::{FutureExt, StreamExt, stream::FuturesUnordered};
use lane::Lane;
use tokio::{sync::Notify, time::Instant};

use crate::{Key, backoff, lock, priority::Priority};

const FIRST_RETRY: Duration = Duration::from_millis(50);
const LAST_RETRY: Duration = Duration::from_secs(20);
/// Passes beyond the concurrency limit that only urgent keys may use, so they wait for no slow pass.
const URGENT_RESERVE: usize = 2;
/// One pick in this many takes the least urgent key, so that none starves.
const FAIR_SHARE: u32 = 16;
/// Passes that never wait may follow each other for this long before the runtime gets a turn.
const SLICE: Duration = Duration::from_millis(5);

/// What a pass asks for when it ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Next {
    /// Nothing, until something changes.
    Idle,
    /// Another pass after this long, or sooner if something changes.
    After(Duration),
}

#[derive(Default)]
struct Slot {
    waiting: Option<Priority>,
    running: bool,
    failures: u32,
    timer: Option<Instant>,
}

struct State<K> {
    slots: HashMap<K, Slot>,
    /// A key that moved to an earlier lane leaves an entry behind, which is skipped.
    lanes: [Lane<K>; 3],
    group_of: fn(&K) -> &str,
    /// The group of each pass that is under way, sorted.
    running: Vec<u64>,
    timers: BTreeSet<(Instant, K)>,
    waiting: usize,
    picks: u32,
    closed: bool,
}

/// A work queue: each key is in it at most once, has at most one pass at a time, and has its own backoff.
///
/// ```no_run
/// # use portico_kit::{Cache, Error, Key, Next, Queue};
/// # async fn example(cache: Cache) {
/// let queue = Queue::new();
/// let feed = queue.clone();
/// cache.on_change(move |change| feed.push(change.key.clone(), change.priority()));
/// queue.run(4, async |key: Key| Ok::<_, Error>(Next::Idle)).await;
/// # }
/// ```
pub struct Queue<K = Key>(Arc<(Mutex<State<K>>, Notify)>);

impl<K> Clone for Queue<K> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<K: Clone + Ord + Hash + Display> Default for Queue<K> {
    fn default() -> Self {
        Self::new()
    }
}

impl<K: Clone + Ord + Hash + Display> Queue<K> {
    /// An empty queue.
    pub fn new() -> Self {
        Self::sharing(|_| "")
    }

    /// An empty queue in which groups of keys, such as namespaces, take turns. Where slow passes of a few groups
    /// take up all the concurrency, any other group still gets one pass at a time.
    ///
    /// ```
    /// # use portico_kit::{Key, Queue};
    /// let queue = Queue::sharing(Key::namespace);
    /// ```
    pub fn sharing(group_of: fn(&K) -> &str) -> Self {
        let state = State {
            slots: HashMap::default(),
            lanes: Default::default(),
            group_of,
            running: Vec::new(),
            timers: BTreeSet::default(),
            waiting: 0,
            picks: 0,
            closed: false,
        };
        Self(Arc::new((Mutex::new(state), Notify::new())))
    }

    fn state(&self) -> std::sync::MutexGuard<'_, State<K>> {
        lock(&self.0.0)
    }

    /// Asks for a pass over `key`. If one is running, another follows it.
    pub fn push(&self, key: K, priority: Priority) {
        self.state().push(key, priority);
        self.0.1.notify_one();
    }

    /// How many keys are due and wait for a pass.
    pub fn depth(&self) -> usize {
        self.state().waiting
    }

    /// Starts no more passes. [`run`](Self::run) returns once those under way have ended.
    pub fn close(&self) {
        self.state().closed = true;
        self.0.1.notify_one();
    }

    /// Runs `pass` over the keys, about `concurrency` at a time, until the queue is closed. An error is
    /// logged, and its key tried again after a delay that grows from 50 ms to 20 s.
    ///
    /// If this future is dropped, the keys under way go back on the queue.
    pub async fn run<F, E>(&self, concurrency: usize, pass: impl Fn(K) -> F)
    where
        F: Future<Output = Result<Next, E>>,
        E: Display,
    {
        let concurrency = concurrency.max(1);
        let mut passes = FuturesUnordered::new();
        let mut yielded = std::time::Instant::now();
        loop {
            // Without its turn, no response would reach the other passes, and no watch or probe would be heard.
            if yielded.elapsed() > SLICE {
                tokio::task::yield_now().await;
                yielded = std::time::Instant::now();
            }
            let (timer, closed) = {
                let mut state = self.state();
                state.fire_timers(Instant::now());
                (state.timers.first().map(|(time, _)| *time), state.closed)
            };
            let next = || if closed { None } else { self.state().pop(concurrency) };
            while let Some(key) = next() {
                let (mut turn, work) = (Turn { queue: self, key: key.clone(), outcome: None }, pass(key));
                // An async block would be twice the size of `work`.
                passes.push(work.map(move |outcome| {
                    let outcome = outcome.map_err(|error| tracing::warn!("{}: {error:#}", turn.key));
                    turn.end(outcome.ok());
                }));
            }
            if closed && passes.is_empty() {
                return;
            }
            tokio::select! {
                Some(()) = passes.next() => {}
                () = self.0.1.notified() => {}
                () = tokio::time::sleep_until(timer.unwrap_or_else(Instant::now)), if timer.is_some() => {}
            }
        }
    }
}

/// A key's time with a pass, which ends even if the pass is cancelled.
struct Turn<'a, K: Clone + Ord + Hash + Display> {
    queue: &'a Queue<K>,
    key: K,
    outcome: Option<Next>,
}

impl<K: Clone + Ord + Hash + Display> Turn<'_, K> {
    fn end(&mut self, outcome: Option<Next>) {
        self.outcome = outcome;
    }
}

impl<K: Clone + Ord + Hash + Display> Drop for Turn<'_, K> {
    fn drop(&mut self) {
        self.queue.state().finish(&self.key, self.outcome);
    }
}

impl<K: Clone + Ord + Hash> State<K> {
    fn push(&mut self, key: K, priority: Priority) {
        let slot = self.slots.entry(key.clone()).or_default();
        if slot.waiting.is_some_and(|waiting| waiting <= priority) {
            return;
        }
        self.waiting += usize::from(slot.waiting.replace(priority).is_none());
        if !slot.running {
            self.lanes[priority as usize].push(self.group(&key), key);
        }
    }

    fn group(&self, key: &K) -> u64 {
        self.slots.hasher().hash_one((self.group_of)(key))
    }

    fn fire_timers(&mut self, now: Instant) {
        while self.timers.first().is_some_and(|(time, _)| *time <= now) {
            if let Some((_, key)) = self.timers.pop_first() {
                self.push(key, Priority::Normal);
            }
        }
    }

    fn pop(&mut self, concurrency: usize) -> Option<K> {
        let passes = self.running.len();
        let is_full = passes >= concurrency;
        let order: &[Priority] = match self.picks % (2 * FAIR_SHARE) {
            pick if pick == FAIR_SHARE - 1 => &[Priority::Bulk, Priority::Normal, Priority::Urgent],
            pick if pick == 2 * FAIR_SHARE - 1 => &[Priority::Normal, Priority::Bulk, Priority::Urgent],
            _ => &[Priority::Urgent, Priority::Normal, Priority::Bulk],
        };
        for priority in order {
            let is_open =
                !is_full || (*priority == Priority::Urgent && passes < concurrency + URGENT_RESERVE);
            if !is_open && self.running.chunk_by(u64::eq).count() >= concurrency {
                continue;
            }
            while let Some(key) =
                self.lanes[*priority as usize].pop(|group| is_open || !self.running.contains(&group))
            {
                let due = |slot: &&mut Slot| !slot.running && slot.waiting == Some(*priority);
                let Some(slot) = self.slots.get_mut(&key).filter(due) else { continue };
                (slot.waiting, slot.running) = (None, true);
                if let Some(time) = slot.timer.take() {
                    self.timers.remove(&(time, key.clone()));
                }
                self.waiting -= 1;
                self.picks = self.picks.wrapping_add(u32::from(!is_full));
                let group = self.group(&key);
                self.running.insert(self.running.partition_point(|running| *running < group), group);
                return Some(key);
            }
        }
        None
    }

    /// `outcome` is absent if the pass failed or was cancelled.
    fn finish(&mut self, key: &K, outcome: Option<Next>) {
        let group = self.group(key);
        if let Some(at) = self.running.iter().position(|running| *running == group) {
            self.running.remove(at);
        }
        let Some(slot) = self.slots.get_mut(key) else { return };
        let delay = match outcome {
            Some(Next::Idle) => None,
            Some(Next::After(delay)) => Some(delay),
            None => Some(backoff::delay(FIRST_RETRY, LAST_RETRY, slot.failures)),
        };
        slot.failures = if outcome.is_some() { 0 } else { slot.failures.saturating_add(1) };
        slot.running = false;
        if let Some(priority) = slot.waiting {
            self.lanes[priority as usize].push(group, key.clone());
        } else if let Some(time) = delay.and_then(|delay| Instant::now().checked_add(delay)) {
            slot.timer = Some(time);
            self.timers.insert((time, key.clone()));
        } else {
            self.slots.remove(key);
        }
        if self.slots.is_empty() {
            // A burst leaves no large tables behind.
            self.slots.shrink_to(64);
            self.lanes = Default::default();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Priority::*, *};

    fn drain(state: &mut State<u32>) -> Vec<u32> {
        std::iter::from_fn(|| state.pop(1000)).collect()
    }

    #[test]
    fn fresh_changes_go_before_bulk_work_and_each_key_once() {
        let queue = Queue::new();
        for (key, priority) in [(1, Bulk), (2, Bulk), (3, Normal), (2, Urgent), (3, Bulk)] {
            queue.push(key, priority);
        }
        assert_eq!(queue.depth(), 3);
        assert_eq!(drain(&mut queue.state()), [2, 3, 1]);
        assert_eq!(queue.depth(), 0);
    }

    #[test]
    fn a_key_pushed_during_its_pass_gets_another_afterwards() {
        let queue = Queue::new();
        queue.push(1, Normal);
        let mut state = queue.state();
        assert_eq!(drain(&mut state), [1]);
        state.push(1, Urgent);
        assert!(drain(&mut state).is_empty());
        state.finish(&1, Some(Next::Idle));
        assert_eq!(drain(&mut state), [1]);
        state.finish(&1, Some(Next::Idle));
        assert!(state.slots.is_empty());
    }

    #[test]
    fn a_group_with_slow_passes_holds_up_no_other() {
        let queue = Queue::sharing(Key::namespace);
        let mut state = queue.state();
        let mut start = |keys: &[&str]| {
            for key in keys {
                state.push(Key::new(&key[..1], key), Normal);
            }
            std::iter::from_fn(|| state.pop(3)).map(|key| key.name().to_owned()).collect::<Vec<_>>()
        };
        assert_eq!(start(&["a1", "a2", "a3", "a4"]), ["a1", "a2", "a3"]);
        assert_eq!(start(&["b1", "b2", "c1", "d1"]), ["b1", "c1"]);
    }

    #[test]
    fn bulk_work_does_not_starve() {
        let queue = Queue::new();
        queue.push(0, Bulk);
        (1..100).for_each(|key| queue.push(key, Urgent));
        assert!(drain(&mut queue.state())[..FAIR_SHARE as usize].contains(&0));
    }

    #[test]
    fn each_key_backs_off_alone_until_it_succeeds() {
        let queue = Queue::new();
        let mut state = queue.state();
        for key in [1, 1, 1, 1, 1, 1, 2] {
            state.push(key, Normal);
            drain(&mut state);
            state.finish(&key, None);
        }
        let due: Vec<_> = state.timers.iter().map(|(_, key)| *key).collect();
        assert_eq!((due, state.slots[&1].failures), (vec![2, 1], 6));
        state.fire_timers(Instant::now() + LAST_RETRY);
        assert_eq!(drain(&mut state), [2, 1]);
        state.finish(&1, Some(Next::After(LAST_RETRY)));
        assert_eq!(state.slots[&1].failures, 0);
    }

    #[tokio::test]
    async fn passes_that_never_wait_leave_other_tasks_a_turn() {
        let queue = Queue::new();
        (0..20).for_each(|key| queue.push(key, Priority::Normal));
        let closing = queue.clone();
        tokio::spawn(async move { closing.close() });
        let busy = async |_| {
            std::thread::sleep(SLICE);
            Ok::<_, String>(Next::Idle)
        };
        queue.run(1, busy).await;
        assert!(queue.depth() > 0);
    }
}
