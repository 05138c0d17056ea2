//! Objects of one kind, kept current by a watch.

mod reflector;
mod split;
mod store;

use std::{
    collections::{BTreeMap, VecDeque},
    sync::{Arc, Mutex},
};

pub(crate) use store::Indexer;
use store::{Replaced, Source, Store};
use tokio::{sync::watch, task::AbortHandle};

use crate::{Error, Key, Kind, Object, lock, transport::Transport};

const REMEMBERED_DELETIONS: usize = 64;

pub(crate) type Trim = Box<dyn Fn(&mut Object) -> bool + Send + Sync>;
type Listener = Arc<dyn Fn(&Change<'_>) + Send + Sync>;
type KeyListener = Arc<dyn Fn(&Key) + Send + Sync>;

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
        let (query, indexers) = Default::default();
        Self { kind, namespaces: vec![String::new()], query, metadata_only: false, trim: None, indexers }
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
struct Status {
    state: CacheState,
    version: String,
    missing_fields: Vec<&'static str>,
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
    transport: Transport,
    store: Mutex<Store>,
    status: watch::Sender<Status>,
    /// What is wrong with each namespace's watch.
    problems: Mutex<BTreeMap<String, Error>>,
    listeners: Mutex<Arc<[Listener]>>,
    left_out: Mutex<Arc<[KeyListener]>>,
    /// The last few keys that the watch saw deleted.
    deleted: Mutex<VecDeque<Key>>,
}

/// The objects of one kind, kept current by a watch. Made by [`Cluster::watch`](crate::Cluster::watch).
///
/// Responses to the [`Writer`](crate::Writer)'s writes are laid over it, so a pass always sees what the
/// last one wrote. The watch stops when the last clone is dropped.
#[derive(Clone)]
pub struct Cache(Arc<Running>);

pub(crate) struct Running {
    shared: Arc<Shared>,
    task: AbortHandle,
}

impl Drop for Running {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Cache {
    pub(crate) fn start(
        transport: Transport,
        mut options: Options,
        availability: Option<Availability>,
    ) -> Self {
        let version = options.kind.best_version().to_owned();
        let shared = Arc::new(Shared {
            store: Mutex::new(Store::new(std::mem::take(&mut options.indexers))),
            status: watch::Sender::new(Status {
                state: CacheState::Pending,
                version,
                missing_fields: Vec::new(),
            }),
            problems: Mutex::default(),
            listeners: Mutex::default(),
            left_out: Mutex::default(),
            deleted: Mutex::default(),
            options,
            transport,
        });
        let task = tokio::spawn(reflector::run(shared.clone(), availability)).abort_handle();
        Self(Arc::new(Running { shared, task }))
    }

    pub(crate) fn downgrade(&self) -> std::sync::Weak<Running> {
        Arc::downgrade(&self.0)
    }

    pub(crate) fn upgrade(weak: &std::sync::Weak<Running>) -> Option<Self> {
        weak.upgrade().map(Self)
    }

    fn shared(&self) -> &Shared {
        &self.0.shared
    }

    /// The kind that it holds.
    pub fn kind(&self) -> &Kind {
        &self.shared().options.kind
    }

    /// The group and version in use, such as `networking.k8s.io/v1`.
    pub fn api_version(&self) -> String {
        self.kind().api_version(&self.shared().status.borrow().version)
    }

    /// Whether the cache can be believed.
    pub fn state(&self) -> CacheState {
        self.shared().status.borrow().state
    }

    /// Why the watch is not running, while it is not. The cache then keeps what it last saw.
    pub fn problem(&self) -> Option<Error> {
        lock(&self.shared().problems).values().next().cloned()
    }

    /// Whether the served schema has a field that was named to [`Watch::probe`](crate::Watch::probe).
    /// Where the schema cannot be read, it is taken to.
    pub fn has_field(&self, path: &str) -> bool {
        !self.shared().status.borrow().missing_fields.contains(&path)
    }

    /// The cached object at `key`.
    pub fn get(&self, key: &Key) -> Option<Arc<Object>> {
        lock(&self.shared().store).get(key)
    }

    /// Every cached object, in the order of their keys.
    pub fn all(&self) -> Vec<Arc<Object>> {
        self.in_namespace("")
    }

    /// The cached objects in one namespace.
    pub fn in_namespace(&self, namespace: &str) -> Vec<Arc<Object>> {
        lock(&self.shared().store).list(namespace)
    }

    /// The cached objects for which the [index](crate::Watch::index) of that name gave `value`.
    pub fn lookup(&self, index: &str, value: &str) -> Vec<Arc<Object>> {
        lock(&self.shared().store).lookup(index, value)
    }

    /// Reads the whole, untrimmed object from the server, and leaves the cache as it is.
    ///
    /// # Errors
    /// When the server gives neither the object nor "not found".
    pub async fn fetch(&self, key: &Key) -> Result<Option<Object>, Error> {
        let transport = &self.shared().transport;
        let json = transport.find(&self.url(key)).await?;
        json.map(|json| Object::from_json(&json, &transport.manager)).transpose()
    }

    /// Calls `listener` for each object that is already cached, and then for each change. It runs on the
    /// watch's task, so should do no more than put keys on a queue.
    pub fn on_change(&self, listener: impl Fn(&Change<'_>) + Send + Sync + 'static) {
        let listener: Listener = Arc::new(listener);
        {
            let mut listeners = lock(&self.shared().listeners);
            *listeners = listeners.iter().cloned().chain([listener.clone()]).collect();
        }
        for object in self.all() {
            listener(&Change { old: None, new: Some(&object), listed: true, key: object.key() });
        }
    }

    /// Calls `listener` when an object that the [trim](crate::Watch::trim) leaves out changes or goes, as
    /// when you wait for a stranger's to make way. One that goes while the watch is down is missed.
    pub fn on_left_out(&self, listener: impl Fn(&Key) + Send + Sync + 'static) {
        let mut listeners = lock(&self.shared().left_out);
        *listeners = listeners.iter().cloned().chain([Arc::new(listener) as KeyListener]).collect();
    }

    /// Calls `listener` whenever the [state](Self::state), the version in use or a probed field changes.
    pub fn on_state_change(&self, listener: impl Fn() + Send + 'static) {
        let mut status = self.shared().status.subscribe();
        tokio::spawn(async move {
            while status.changed().await.is_ok() {
                listener();
            }
        });
    }

    /// Waits until the kind has been listed, or is known not to be served.
    pub async fn settled(&self) {
        self.reaches(|state| state != CacheState::Pending).await;
    }

    /// Runs `work` each time that the kind is served and listed, and drops it when the kind goes. Returns
    /// when a run of `work` ends by itself.
    pub async fn run_while_served<T, F: Future<Output = T>>(&self, mut work: impl FnMut() -> F) -> T {
        loop {
            self.reaches(|state| state == CacheState::Synced).await;
            tokio::select! {
                output = work() => return output,
                () = self.reaches(|state| state != CacheState::Synced) => {}
            }
        }
    }

    async fn reaches(&self, wanted: impl Fn(CacheState) -> bool) {
        // The sender lives as long as `self`, so the wait cannot fail.
        let _ = self.shared().status.subscribe().wait_for(|status| wanted(status.state)).await;
    }

    pub(crate) fn was_just_deleted(&self, key: &Key) -> bool {
        lock(&self.shared().deleted).contains(key)
    }

    pub(crate) fn is_filtered(&self) -> bool {
        !self.shared().options.query.is_empty()
    }

    pub(crate) fn has_index(&self, name: &str) -> bool {
        lock(&self.shared().store).has_index(name)
    }

    pub(crate) fn require_synced(&self) -> Result<(), Error> {
        match self.state() {
            CacheState::Synced => Ok(()),
            CacheState::Pending => Err(Error::NotSynced(self.kind().to_string())),
            CacheState::NotServed => Err(Error::NotServed(self.kind().to_string())),
        }
    }

    pub(crate) fn url(&self, key: &Key) -> String {
        self.kind().object_url(&self.shared().status.borrow().version, key)
    }

    /// Lays the response to a write over the cache.
    pub(crate) fn record(&self, object: Object) {
        self.shared().offer(object, true, Source::Write);
    }

    pub(crate) fn record_deletion(&self, object: &Object) {
        let old = lock(&self.shared().store).forget(object.key(), object.uid());
        self.shared().announce(&(old, None), false);
    }
}

impl Shared {
    fn offer(&self, mut object: Object, exists: bool, source: Source) {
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

    fn announce(&self, (old, new): &Replaced, listed: bool) {
        let Some(key) = new.as_ref().or(old.as_ref()).map(|object| object.key()) else { return };
        let change = Change { old: old.as_deref(), new: new.as_deref(), listed, key };
        let listeners = lock(&self.listeners).clone();
        for listener in listeners.iter() {
            listener(&change);
        }
    }

    fn announce_gone(&self, gone: Vec<Arc<Object>>) {
        for object in gone {
            self.announce(&(Some(object), None), true);
        }
    }

    fn set_status(&self, status: Status) {
        if *self.status.borrow() != status {
            self.status.send_replace(status);
        }
    }
}
