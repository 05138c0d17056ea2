//! One copy of each value that many objects have in common.

use std::{
    collections::HashSet,
    hash::Hash,
    sync::{Arc, LazyLock, Mutex},
};

/// Stands in pooled JSON for what differs between objects. JSON never holds it.
pub(super) const HOLE: char = '\0';

pub(super) struct Pool<T>(LazyLock<Mutex<HashSet<Arc<T>>>>);

impl<T: Eq + Hash> Pool<T> {
    pub(super) const fn new() -> Self {
        Self(LazyLock::new(Mutex::default))
    }

    pub(super) fn share(&self, value: &T) -> Arc<T>
    where
        T: Clone,
    {
        let mut pool = crate::lock(&self.0);
        if let Some(shared) = pool.get(value) {
            return shared.clone();
        }
        if pool.len() == pool.capacity() {
            pool.retain(|value| Arc::strong_count(value) > 1);
            let room = pool.len();
            pool.reserve(room);
        }
        // The clone has no spare capacity.
        let shared = Arc::new(value.clone());
        pool.insert(shared.clone());
        shared
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_values_are_one_and_unused_ones_go() {
        let pool = Pool::new();
        let kept = pool.share(&0);
        (1..10_000).for_each(|value| drop(pool.share(&value)));
        assert!(Arc::ptr_eq(&kept, &pool.share(&0)));
        assert!(crate::lock(&pool.0).len() < 16);
    }
}
