//! One copy of each value that many objects have in common.

use std::{
    collections::HashSet,
    hash::Hash,
    sync::{Arc, LazyLock, Mutex},
};

/// Stands in pooled JSON for what differs between objects. JSON never holds it.
pub(super) const HOLE: char = '\0';

/// A pool of fewer bytes is not worth a sweep.
const SMALL: usize = 64 << 10;
/// What an entry takes beside its text.
const OVERHEAD: usize = 64;

pub(super) struct Pool<T> {
    state: LazyLock<Mutex<State<T>>>,
    length: fn(&T) -> usize,
}

struct State<T> {
    values: HashSet<Arc<T>>,
    /// How many bytes may be added before the next sweep. Sweeping when it has doubled takes constant time on average.
    room: usize,
}

impl<T: Clone + Eq + Hash> Pool<T> {
    /// `length` tells how many bytes of text a value holds.
    pub(super) const fn new(length: fn(&T) -> usize) -> Self {
        Self { state: LazyLock::new(|| Mutex::new(State { values: HashSet::new(), room: SMALL })), length }
    }

    pub(super) fn share(&self, value: &T) -> Arc<T> {
        let State { values, room } = &mut *crate::lock(&self.state);
        if let Some(shared) = values.get(value) {
            return shared.clone();
        }
        let bytes = |value: &T| (self.length)(value) + OVERHEAD;
        *room = room.checked_sub(bytes(value)).unwrap_or_else(|| {
            values.retain(|value| Arc::strong_count(value) > 1);
            values.shrink_to_fit();
            values.iter().map(|value| bytes(value)).sum::<usize>().max(SMALL)
        });
        // The clone has no spare capacity.
        let shared = Arc::new(value.clone());
        values.insert(shared.clone());
        shared
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_values_are_one_and_unused_ones_go_however_large_the_pool_was() {
        let pool = Pool::new(String::len);
        let kept = pool.share(&"kept".to_owned());
        drop((0..10_000).map(|number| pool.share(&number.to_string())).collect::<Vec<_>>());
        (0..200).for_each(|number| drop(pool.share(&format!("{number:10000}"))));
        assert!(Arc::ptr_eq(&kept, &pool.share(&"kept".to_owned())));
        let values = &crate::lock(&pool.state).values;
        assert!(values.iter().map(|value| value.len()).sum::<usize>() < 2 * SMALL);
        assert!(values.capacity() < 100);
    }
}
