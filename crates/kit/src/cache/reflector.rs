//! List, then watch, for as long as the kind is served.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use serde::Deserialize;
use tokio::time::Instant;

use super::{
    Availability, CacheState, CacheStatus, Served, Shared,
    split::Splitter,
    store::{Source, ordinal},
};
use crate::{
    Error, Object, backoff,
    contact::Touch,
    lock,
    object::{Wire, text},
    transport::{self, JSON, escape, next_chunk},
};

const PAGE_SIZE: usize = 500;
const LIST_PATIENCE: Duration = Duration::from_secs(30);
/// The server is asked to end each watch after about this long, so a longer silence means a dead line.
const WATCH_SECONDS: std::ops::Range<u64> = 24..30;
const WATCH_GRACE: Duration = Duration::from_secs(5);
const WATCH_START_PATIENCE: Duration = Duration::from_secs(10);
const FIRST_RETRY: Duration = Duration::from_millis(100);
const LAST_RETRY: Duration = Duration::from_secs(5);

const METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
const METADATA_LIST: &str =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

pub(super) async fn run(shared: Arc<Shared>, availability: Option<Availability>) {
    let kind = &shared.options.kind;
    let Some(Availability { mut served, doubt }) = availability else {
        return reflect(&shared, kind.best_version(), &[], &|| {}).await;
    };
    loop {
        let current = served.borrow_and_update().clone();
        lock(&shared.problems).clear();
        let follow = async {
            match &current {
                Served::Unknown => {}
                Served::No => {
                    let version = kind.best_version().to_owned();
                    shared.set_status(CacheStatus {
                        state: CacheState::NotServed,
                        version,
                        missing_fields: Vec::new(),
                    });
                    lock(&shared.cut_off).clear();
                    let gone = lock(&shared.store).clear();
                    shared.announce_gone(gone);
                }
                Served::At { version, missing_fields } => {
                    reflect(&shared, version, missing_fields, &*doubt).await;
                }
            }
            std::future::pending::<()>().await;
        };
        tokio::select! {
            () = follow => {}
            Ok(()) = served.changed() => {}
        }
    }
}

async fn reflect(shared: &Shared, version: &str, missing_fields: &[&'static str], doubt: &(dyn Fn() + Sync)) {
    let status =
        |state| CacheStatus { state, version: version.to_owned(), missing_fields: missing_fields.to_vec() };
    // Across a change of version the objects stay believable, and a new kind counts once it is listed.
    if shared.options.namespaces.is_empty() || shared.status.borrow().state == CacheState::Synced {
        shared.set_status(status(CacheState::Synced));
    }
    let unlisted = AtomicUsize::new(shared.options.namespaces.len());
    let listed = || {
        if unlisted.fetch_sub(1, Ordering::Relaxed) == 1 {
            shared.set_status(status(CacheState::Synced));
        }
    };
    let reflectors = shared.options.namespaces.iter().map(|namespace| {
        let url = shared.options.kind.collection_url(version, namespace);
        Reflector { shared, namespace, url, position: None, touch: None }.run(&listed, doubt)
    });
    futures::future::join_all(reflectors).await;
}

struct Reflector<'a> {
    shared: &'a Shared,
    namespace: &'a str,
    url: String,
    /// The resource version to watch from; without one, a listing comes first.
    position: Option<String>,
    touch: Option<Touch>,
}

#[derive(Deserialize)]
struct Page {
    metadata: PageMetadata,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PageMetadata {
    resource_version: String,
    #[serde(default, rename = "continue")]
    next: String,
}

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(rename = "type")]
    change: EventType,
    #[serde(borrow)]
    object: Wire<'a>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "UPPERCASE")]
enum EventType {
    Added,
    Modified,
    Deleted,
    Bookmark,
    Error,
}

impl Reflector<'_> {
    async fn run(mut self, listed: &(dyn Fn() + Sync), doubt: &(dyn Fn() + Sync)) {
        let (mut first_listing, mut failures) = (Some(listed), 0);
        loop {
            let started = Instant::now();
            let listing = self.position.is_none();
            match if listing { self.list().await } else { self.follow().await } {
                Ok(()) if listing => {
                    first_listing.take().inspect(|listed| listed());
                    continue;
                }
                Ok(()) => {}
                Err(error) => {
                    let went_back = matches!(&error, Error::Api { message, .. }
                        if message.contains("Too large resource version"));
                    let expired = went_back || error.code() == Some(410);
                    if went_back || matches!(error, Error::Unreachable(_) | Error::Api { code: 500.., .. }) {
                        self.cut_off();
                    }
                    if expired || matches!(error, Error::Malformed(_)) {
                        self.position = None;
                    }
                    if error.code() == Some(404) {
                        // A kind that comes back is a new one, with none of the old one's history.
                        self.position = None;
                        doubt();
                    }
                    if !expired || failures > 1 {
                        self.report(if listing { "list" } else { "watch" }, error);
                    }
                }
            }
            if !listing && started.elapsed() > LAST_RETRY {
                failures = 0;
            }
            tokio::time::sleep(backoff::delay(FIRST_RETRY, LAST_RETRY, failures)).await;
            failures += 1;
        }
    }

    /// A server that was away may be back with an older store, of which a watch would never tell.
    fn cut_off(&mut self) {
        self.position = None;
        // After a change of version, the cache holds objects before this reflector has listed any.
        if self.touch.is_some() || self.shared.status.borrow().state == CacheState::Synced {
            lock(&self.shared.cut_off).insert(self.namespace.to_owned());
        }
        if let Some(touch) = self.touch.take() {
            self.shared.transport.contact.lose(touch);
        }
    }

    fn report(&self, verb: &str, error: Error) {
        let context = |cause| format!("cannot {verb} {}: {cause}", self.shared.options.kind);
        let problem = match error {
            Error::Api { code, message, .. } => Error::api(code, context(message)),
            Error::Unreachable(cause) => Error::Unreachable(context(cause.to_string()).into()),
            other => Error::Malformed(context(other.to_string()).into()),
        };
        let previous = lock(&self.shared.problems).insert(self.namespace.to_owned(), problem.clone());
        if previous.as_ref() != Some(&problem) {
            tracing::warn!("{problem}");
        }
    }

    fn clear_problem(&self) {
        if lock(&self.shared.problems).remove(self.namespace).is_some() {
            tracing::info!("watching {} again", self.shared.options.kind);
        }
    }

    async fn list(&mut self) -> Result<(), Error> {
        let Shared { options, transport, store, .. } = self.shared;
        let accept = if options.metadata_only { METADATA_LIST } else { JSON };
        lock(store).begin_list(self.namespace);
        let mut next = String::new();
        loop {
            let url = format!("{}?limit={PAGE_SIZE}{next}{}", self.url, options.query);
            let mut body = transport.stream(&url, accept, LIST_PATIENCE).await?;
            let mut splitter = Splitter::list_items();
            while let Some(chunk) = next_chunk(&mut body, LIST_PATIENCE).await? {
                splitter.feed(&chunk, |item| {
                    match Object::from_json(item, &transport.manager) {
                        Ok(object) => self.shared.offer(object, true, Source::List),
                        Err(error) => tracing::warn!("skipping one of the {}: {error}", options.kind),
                    }
                    Ok(())
                })?;
            }
            let page = serde_json::from_slice::<Page>(splitter.envelope())?.metadata;
            if page.next.is_empty() {
                let gone = lock(store).end_list(self.namespace, &page.resource_version);
                lock(&self.shared.cut_off).remove(self.namespace);
                self.touch = Some(transport.contact.touch());
                transport.contact.answered(Instant::now());
                self.shared.announce_gone(gone);
                self.shared.announce_listing();
                self.position = Some(page.resource_version);
                return Ok(());
            }
            next = format!("&continue={}", escape(&page.next));
        }
    }

    /// One watch. If it ends early or without a word, the server is asked whether its store has gone back.
    async fn follow(&mut self) -> Result<(), Error> {
        let Shared { options, transport, .. } = self.shared;
        let (seconds, started) = (fastrand::u64(WATCH_SECONDS), Instant::now());
        let has_spoken = self.watch(seconds).await?;
        if has_spoken && started.elapsed() + WATCH_GRACE > Duration::from_secs(seconds) {
            return Ok(());
        }
        let url = format!("{}?limit=1{}", self.url, options.query);
        let answer = transport.get_as(&url, METADATA_LIST).await;
        let page = answer.and_then(|body| Ok(serde_json::from_slice::<Page>(&body)?));
        // Behind a load balancer, a refusal may be all that shows of a server's restart.
        let is_confirmed = page.as_ref().is_ok_and(|Page { metadata: newest }| {
            self.position.as_ref().is_none_or(|ours| ordinal(&newest.resource_version) >= ordinal(ours))
        });
        if !is_confirmed {
            self.cut_off();
        }
        page.map(drop)
    }

    /// Says whether there was any event, if only a bookmark.
    async fn watch(&mut self, seconds: u64) -> Result<bool, Error> {
        let Shared { options, transport, .. } = self.shared;
        let mut has_spoken = false;
        let url = format!(
            "{}?watch=true&allowWatchBookmarks=true&timeoutSeconds={seconds}&resourceVersion={}{}",
            self.url,
            escape(self.position.as_deref().unwrap_or_default()),
            options.query,
        );
        let accept = if options.metadata_only { METADATA } else { JSON };
        let mut body = transport.stream(&url, accept, WATCH_START_PATIENCE).await?;
        let mut splitter = Splitter::top_level();
        let patience = Duration::from_secs(seconds) + WATCH_GRACE;
        // An accepted watch may still open with an error, so it counts as working only a moment later.
        if let Ok(chunk) = tokio::time::timeout(FIRST_RETRY, next_chunk(&mut body, patience)).await {
            let Some(chunk) = chunk? else { return Ok(false) };
            has_spoken = true;
            splitter.feed(&chunk, |event| self.apply(event))?;
        }
        transport.contact.answered(Instant::now());
        self.clear_problem();
        while let Some(chunk) = next_chunk(&mut body, patience).await? {
            has_spoken = true;
            splitter.feed(&chunk, |event| self.apply(event))?;
        }
        Ok(has_spoken)
    }

    fn apply(&mut self, event: &[u8]) -> Result<(), Error> {
        let Event { change, object } = serde_json::from_str(text(event)?)?;
        match change {
            EventType::Error => {
                let transport::Status { code, message } = serde_json::from_str(&object.body_json())?;
                return Err(Error::api(code, message));
            }
            EventType::Bookmark => {}
            EventType::Added | EventType::Modified | EventType::Deleted => {
                let stored = Object::from_wire(&object, &self.shared.transport.manager);
                self.shared.offer(stored, change != EventType::Deleted, Source::Watch);
            }
        }
        lock(&self.shared.store).advance(self.namespace, &object.metadata.resource_version);
        self.position = Some(object.metadata.resource_version.into_owned());
        Ok(())
    }
}
