//! What a cache's handle and its watch share.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    sync::{Arc, Mutex},
};

use tokio::sync::watch;

use super::store::{Indexer, Replaced, Source, Store};
use crate::{Error, Key, Kind, Object, lock, transport::Transport};

const REMEMBERED_DELETIONS: usize = 64;

pub(crate) type Trim = Box<dyn Fn(&mut Object) -> bool + Send + Sync>;
pub(super) type Listener = Arc<dyn Fn(&Change<'_>) + Send + Sync>;
pub(super) type ListingListener = Arc<dyn Fn() + Send + Sync>;
pub(super) type KeyListener = Arc<dyn Fn(&Key) + Send + Sync>;

/// What to watch, and what to keep of it.
pub(crate) struct Options {
    pub(crate) kind: Kind,
    /// One "" stands for the whole cluster.
    pub(crate) namespaces: Vec<String>,
    /// Selectors, ready to be appended to a query.
    pub(crate) query: String,
    pub(crate) metadata_only: bool,
    pub(crate) trim: Option<Trim>,
    pub(crate) indexers: Vec<(&'static str, Indexer)>,
}

impl Options {
    pub(crate) fn new(kind: Kind) -> Self {
        Self {
            kind,
            namespaces: vec![String::new()],
            query: String::new(),
            metadata_only: false,
            trim: None,
            indexers: Vec::new(),
        }
    }
}

/// How the cluster serves a kind.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Served {
    #[default]
    Unknown,
    No,
    At {
        version: String,
        missing_fields: Vec<&'static str>,
    },
}

/// The cache's line to API discovery.
pub(crate) struct Availability {
    pub(crate) served: watch::Receiver<Served>,
    /// Asks discovery to look again.
    pub(crate) doubt: Box<dyn Fn() + Send + Sync>,
}

/// Whether a cache can be believed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CacheState {
    /// The kind has not been listed yet, so a missing object may well exist.
    Pending,
    /// The cluster does not serve the kind, and the cache is empty.
    NotServed,
    /// The cache holds a full listing, and whatever was seen since.
    Synced,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct CacheStatus {
    pub(super) state: CacheState,
    pub(super) version: String,
    pub(super) missing_fields: Vec<&'static str>,
}

/// A change to one object.
#[derive(Debug)]
#[non_exhaustive]
pub struct Change<'a> {
    /// The object as it was, unless it is new to the cache.
    pub old: Option<&'a Object>,
    /// The object as it is, unless it is gone.
    pub new: Option<&'a Object>,
    /// Whether a listing found the change, so that it may be one of thousands.
    pub listed: bool,
    /// The object's key.
    pub key: &'a Key,
}

impl<'a> Change<'a> {
    /// The old and the new version, where they exist.
    pub fn versions(&self) -> impl Iterator<Item = &'a Object> + use<'a> {
        self.old.into_iter().chain(self.new)
    }

    /// How soon to act on it: an edit before a new object, and both before what a listing found.
    pub fn priority(&self) -> crate::Priority {
        match (self.listed, self.old) {
            (true, _) => crate::Priority::Bulk,
            (false, None) => crate::Priority::Normal,
            (false, Some(_)) => crate::Priority::Urgent,
        }
    }
}

pub(crate) struct Shared {
    pub(crate) options: Options,
    pub(super) transport: Transport,
    pub(super) store: Mutex<Store>,
    pub(super) status: watch::Sender<CacheStatus>,
    /// What is wrong with each namespace's watch.
    pub(super) problems: Mutex<BTreeMap<String, Error>>,
    /// The namespaces whose watch has lost the server, until their next listing.
    pub(super) cut_off: Mutex<BTreeSet<String>>,
    pub(super) listeners: Mutex<Arc<[Listener]>>,
    pub(super) left_out: Mutex<Arc<[KeyListener]>>,
    pub(super) listed: Mutex<Arc<[ListingListener]>>,
    /// The last few keys that the watch saw deleted.
    pub(super) deleted: Mutex<VecDeque<Key>>,
}

impl Shared {
    pub(super) fn offer(&self, mut object: Object, exists: bool, source: Source) {
        if self.options.metadata_only {
            object.clear_body();
        }
        if !exists && object.was_applied() {
            let mut deleted = lock(&self.deleted);
            deleted.truncate(REMEMBERED_DELETIONS - 1);
            deleted.push_front(object.key().clone());
        }
        let wanted = exists && self.options.trim.as_ref().is_none_or(|trim| trim(&mut object));
        let key = object.key().clone();
        let replaced = lock(&self.store).offer(object, wanted, source);
        if let Some(replaced) = replaced {
            self.announce(&replaced, source == Source::List);
        } else if !wanted {
            let listeners = lock(&self.left_out).clone();
            listeners.iter().for_each(|listener| listener(&key));
        }
    }

    pub(super) fn announce(&self, (old, new): &Replaced, listed: bool) {
        let Some(key) = new.as_ref().or(old.as_ref()).map(|object| object.key()) else { return };
        let change = Change { old: old.as_deref(), new: new.as_deref(), listed, key };
        let listeners = lock(&self.listeners).clone();
        for listener in listeners.iter() {
            listener(&change);
        }
    }

    pub(super) fn announce_gone(&self, gone: Vec<Arc<Object>>) {
        for object in gone {
            self.announce(&(Some(object), None), true);
        }
    }

    pub(super) fn announce_listing(&self) {
        let listeners = lock(&self.listed).clone();
        listeners.iter().for_each(|listener| listener());
    }

    pub(super) fn set_status(&self, status: CacheStatus) {
        if *self.status.borrow() != status {
            self.status.send_replace(status);
        }
    }
}
