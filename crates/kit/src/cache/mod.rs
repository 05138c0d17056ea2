//! Objects of one kind, kept current by a watch.

mod reflector;
mod shared;
mod split;
mod store;
mod typed;

use std::sync::{Arc, Mutex};

pub(crate) use shared::{Availability, Options, Served};
pub use shared::{CacheState, Change};
use shared::{CacheStatus, KeyListener, Listener, ListingListener, Shared};
use store::{Source, Store};
use tokio::{sync::watch, task::AbortHandle};
pub use typed::Typed;

use crate::{Error, Key, Kind, Object, lock, transport::Transport};

/// The objects of one kind, kept current by a watch. Made by [`Cluster::watch`](crate::Cluster::watch).
///
/// Responses to the [`Writer`](crate::Writer)'s writes are laid over it, so a pass always sees what the
/// last one wrote. The watch stops when the last clone is dropped.
#[derive(Clone)]
pub struct Cache(Arc<Running>);

pub(crate) struct Running {
    shared: Arc<Shared>,
    task: Option<AbortHandle>,
}

impl Drop for Running {
    fn drop(&mut self) {
        self.task.take().inspect(AbortHandle::abort);
    }
}

impl std::fmt::Debug for Cache {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Cache({}, {:?})", self.kind(), self.state())
    }
}

impl Cache {
    pub(crate) fn start(transport: Transport, options: Options, availability: Option<Availability>) -> Self {
        let shared = Self::share(transport, options, CacheState::Pending);
        let task = Some(tokio::spawn(reflector::run(shared.clone(), availability)).abort_handle());
        Self(Arc::new(Running { shared, task }))
    }

    /// One that watches and holds nothing, for writing to a kind whose objects the caller holds.
    pub(crate) fn detached(transport: Transport, kind: Kind) -> Self {
        Self(Arc::new(Running {
            shared: Self::share(transport, Options::new(kind), CacheState::Synced),
            task: None,
        }))
    }

    fn share(transport: Transport, mut options: Options, state: CacheState) -> Arc<Shared> {
        let version = options.kind.best_version().to_owned();
        Arc::new(Shared {
            store: Mutex::new(Store::new(std::mem::take(&mut options.indexers))),
            status: watch::Sender::new(CacheStatus { state, version, missing_fields: Vec::new() }),
            problems: Mutex::default(),
            cut_off: Mutex::default(),
            listeners: Mutex::default(),
            left_out: Mutex::default(),
            listed: Mutex::default(),
            deleted: Mutex::default(),
            options,
            transport,
        })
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

    /// Whether the watch of `namespace`, or of any if it is "", has lost the server since its last listing, or could
    /// not confirm that the store has not gone back. The cache may then hold what a restore has undone.
    /// [`problem`](Self::problem) cannot tell you: a server that is starting up answers 403 or 404 for a while.
    pub fn is_cut_off(&self, namespace: &str) -> bool {
        lock(&self.shared().cut_off)
            .iter()
            .any(|cut_off| cut_off == namespace || cut_off.is_empty() || namespace.is_empty())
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
        let json = transport.find(&self.url(key)).await.map_err(|error| self.about(key, error))?;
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
    /// when you wait for a stranger's to make way. One that goes while the watch is down is missed, so look
    /// again [after a listing](Self::on_listed).
    pub fn on_left_out(&self, listener: impl Fn(&Key) + Send + Sync + 'static) {
        let mut listeners = lock(&self.shared().left_out);
        *listeners = listeners.iter().cloned().chain([Arc::new(listener) as KeyListener]).collect();
    }

    /// Calls `listener` after each listing: the first, and the one that follows an outage.
    pub fn on_listed(&self, listener: impl Fn() + Send + Sync + 'static) {
        let mut listeners = lock(&self.shared().listed);
        *listeners = listeners.iter().cloned().chain([Arc::new(listener) as ListingListener]).collect();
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

    /// Has `error` name the object at `key`.
    pub(crate) fn about(&self, key: &Key, error: Error) -> Error {
        error.about(format_args!("{} {key}", self.kind().name()))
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
