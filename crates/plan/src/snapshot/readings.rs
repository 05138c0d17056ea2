//! Keeps what was read from the objects on a crowded host, so that each is read once for all its neighbours.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use portico_kit::{Key, Object};

/// A host with more objects than this is crowded.
pub(crate) const CROWD: usize = 64;
const MAX_HOSTS: usize = 32;

/// A `T` for each object, by host.
pub struct Readings<T>(Mutex<BTreeMap<String, ByAddress<T>>>);

/// An edit makes a new object, and the weak reference keeps that from getting the old one's address.
type ByAddress<T> = HashMap<usize, (Weak<Object>, Arc<T>)>;

impl<T> Default for Readings<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Readings<T> {
    /// What `read` gives for each of `objects`, which are all that `host` has. It gets an object's place among them.
    pub fn of(&self, host: &str, objects: &[&Arc<Object>], read: impl Fn(usize) -> T) -> Vec<Arc<T>> {
        let mut known = self.0.lock().remove(host).unwrap_or_default();
        let mut reading = |(place, object): (usize, &&Arc<Object>)| {
            let read_now = || (Arc::downgrade(object), Arc::new(read(place)));
            known.entry(Arc::as_ptr(object).addr()).or_insert_with(read_now).1.clone()
        };
        let all: Vec<_> = objects.iter().enumerate().map(&mut reading).collect();
        if objects.len() > CROWD {
            known.retain(|_, (object, _)| object.strong_count() > 0);
            let mut hosts = self.0.lock();
            if hosts.len() >= MAX_HOSTS {
                hosts.pop_first();
            }
            hosts.insert(host.to_owned(), known);
        }
        all
    }
}

/// Which of a host's requests one of its route objects can bear on.
pub struct Outline {
    /// It is the same for an Ingress and its twin.
    pub(crate) owner: Key,
    /// Each of its requests has a path that starts with one of these, whatever its letter case. For an Ingress that acts on the
    /// whole host, one is empty.
    pub(crate) starts: Vec<String>,
    /// It is the same for Ingresses that do the same to the rest of their host.
    pub(crate) host_effect: String,
    /// Whether it turns every path of the host into a pattern, unless it has lost its own paths to older Ingresses.
    pub(crate) makes_patterns: bool,
    pub(crate) is_guarded: bool,
    pub(crate) is_canary: bool,
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[test]
    fn on_a_crowded_host_only_a_new_object_is_read() {
        let object = |_| Arc::new(Object::from_json(br#"{"metadata": {"name": "same"}}"#, "").unwrap());
        let (readings, reads) = (Readings::default(), Cell::new(0));
        let ask = |objects: &[Arc<Object>]| {
            let next = |_| reads.replace(reads.get() + 1);
            let all = readings.of("a.test", &objects.iter().collect::<Vec<_>>(), next);
            all.iter().map(|reading| **reading).collect::<Vec<usize>>()
        };
        let mut objects: Vec<_> = (0..=CROWD).map(object).collect();
        let mut expected: Vec<_> = (0..=CROWD).collect();
        assert_eq!(ask(&objects), expected);
        (objects[3], expected[3]) = (object(3), CROWD + 1);
        assert_eq!(ask(&objects), expected);

        assert_eq!(ask(&objects[..1]), [0]);
        assert_eq!(ask(&objects[..1]), [CROWD + 2], "nothing is kept for a small host");
    }
}
