//! The one place that writes.

mod converge;
mod event;
mod history;
mod managers;
mod refusal;

use std::{fmt, sync::Arc};

use bytes::Bytes;
pub use event::Event;
use history::{Advice, History, Subject};
use http::Method;
use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    Cache, Cluster, Error, Key, Leadership, Object, Owner,
    intent::erase_dropped,
    object::intent_manager,
    stable_hash,
    transport::{JSON, Transport, escape},
};

const APPLY_PATCH: &str = "application/apply-patch+yaml";
const MERGE_PATCH: &str = "application/merge-patch+json";

/// What a call did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Outcome {
    /// It made the object.
    Created,
    /// It changed the object.
    Updated,
    /// It changed nothing.
    Unchanged,
    /// It deleted the object.
    Deleted,
}

impl Outcome {
    /// The outcome as one lower-case word.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Created => "created",
            Self::Updated => "updated",
            Self::Unchanged => "unchanged",
            Self::Deleted => "deleted",
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

type Observer = Arc<dyn Fn(&str, Result<Outcome, &Error>) + Send + Sync>;

/// Sends an operator's writes. Each is conditional on the object that it was decided from, and its
/// response goes into that object's [`Cache`]. Share one by cloning it.
#[derive(Clone)]
pub struct Writer {
    transport: Transport,
    leadership: Option<Leadership>,
    observer: Option<Observer>,
    history: Arc<History>,
    stamp: Option<String>,
}

/// One request that changes something.
struct Write<'a> {
    kind: &'a str,
    key: &'a Key,
    method: Method,
    url: String,
    content_type: &'static str,
    body: &'a Value,
    effect: Outcome,
    /// Whether it writes an intent, and is no apply.
    is_intent: bool,
}

impl std::fmt::Debug for Writer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Writer(as {})", self.transport.manager)
    }
}

impl Writer {
    /// A writer to `cluster`.
    pub fn new(cluster: &Cluster) -> Self {
        Self {
            transport: cluster.transport.clone(),
            leadership: None,
            observer: None,
            history: Arc::default(),
            stamp: None,
        }
    }

    /// A writer to another cluster, with the same leadership and observer.
    #[must_use]
    pub fn for_cluster(&self, cluster: &Cluster) -> Self {
        Self { leadership: self.leadership.clone(), observer: self.observer.clone(), ..Self::new(cluster) }
    }

    /// Writes only while this process leads, and abandons a write that outlasts the lease.
    #[must_use]
    pub fn fenced(mut self, leadership: Leadership) -> Self {
        self.leadership = Some(leadership);
        self
    }

    /// Tells `observer` the kind and the result of every request sent, for metrics.
    #[must_use]
    pub fn observed(
        mut self,
        observer: impl Fn(&str, Result<Outcome, &Error>) + Send + Sync + 'static,
    ) -> Self {
        self.observer = Some(Arc::new(observer));
        self
    }

    /// A writer whose [creations](Self::create) and [patches](Self::patch) of one object count as the same
    /// write while `stamp` is the same, and so are spaced out if refused or undone. It is for content that
    /// differs on each try, such as a new key.
    #[must_use]
    pub fn stamped(&self, stamp: impl fmt::Display) -> Self {
        Self { stamp: Some(stamp.to_string()), ..self.clone() }
    }

    /// Creates `object` as it is, with no owner's marks, and returns what the server stored.
    ///
    /// # Errors
    /// Code 409 if one of that name exists.
    pub async fn create(&self, cache: &Cache, key: &Key, object: &impl Serialize) -> Result<Object, Error> {
        let mut body = to_object(object)?;
        body["apiVersion"] = cache.api_version().into();
        body["kind"] = cache.kind().name().into();
        body["metadata"]["name"] = key.name().into();
        let create = self.post(cache, key, &body, false);
        match &self.stamp {
            Some(stamp) => self.with_backoff(stamp, key, "", create).await,
            None => create.await,
        }
    }

    async fn post(&self, cache: &Cache, key: &Key, body: &Value, is_intent: bool) -> Result<Object, Error> {
        let url =
            cache.url(key).rsplit_once('/').map(|(collection, _)| collection.to_owned()).unwrap_or_default();
        let (kind, effect) = (cache.kind().name(), Outcome::Created);
        let write =
            Write { kind, key, method: Method::POST, url, content_type: JSON, body, effect, is_intent };
        self.record(cache, &self.send(write).await?)
    }

    /// Sends a JSON merge patch, for objects that we do not own. Fields that it does not name survive,
    /// known to us or not. Returns what the server stored. The same patch is sent again only at growing
    /// intervals if it was refused, or if a rival keeps reverting it.
    ///
    /// # Errors
    /// Code 409 if the object has changed since `seen`.
    pub async fn patch(&self, cache: &Cache, seen: &Object, patch: &impl Serialize) -> Result<Object, Error> {
        let patch = to_object(patch)?;
        let stamp = self.stamp.clone().unwrap_or_else(|| stable_hash(&format!("{}{patch}", seen.uid()), 16));
        self.with_backoff(&stamp, seen.key(), seen.resource_version(), self.patch_now(cache, seen, patch))
            .await
    }

    async fn with_backoff(
        &self,
        stamp: &str,
        key: &Key,
        version: &str,
        write: impl Future<Output = Result<Object, Error>>,
    ) -> Result<Object, Error> {
        let subject = Subject { channel: stamp, key, stamp };
        if let Advice::Hold(error) = self.history.advise(&subject, version) {
            return Err(error);
        }
        let written = write.await;
        match &written {
            Ok(_) => self.history.wrote(&subject, None),
            Err(error) if error.is_transient() => {}
            Err(error) => self.history.refused(&subject, version, error),
        }
        written
    }

    async fn patch_now(&self, cache: &Cache, seen: &Object, mut patch: Value) -> Result<Object, Error> {
        patch["metadata"]["resourceVersion"] = seen.resource_version().into();
        self.merge(cache, seen.key(), "", &patch, false).await
    }

    /// Makes the status subresource `status`, unless it is that already. Fields that `S` does not know
    /// survive.
    ///
    /// # Errors
    /// When the server refuses, the kind has no such subresource, or the object has been replaced since `seen`.
    pub async fn set_status<S>(&self, cache: &Cache, seen: &Object, status: &S) -> Result<Outcome, Error>
    where
        S: Serialize + serde::de::DeserializeOwned + PartialEq,
    {
        let old = seen.status::<S>().ok().flatten();
        if old.as_ref() == Some(status) {
            return Ok(Outcome::Unchanged);
        }
        let mut patch = json!({"metadata": {"uid": seen.uid()}});
        patch["status"] = serde_json::to_value(status)?;
        erase_dropped(&mut patch["status"], &serde_json::to_value(old)?);
        match self.merge(cache, seen.key(), "/status", &patch, false).await {
            Err(error) if error.code() == Some(404) => match cache.fetch(seen.key()).await? {
                Some(live) if live.uid() == seen.uid() => {
                    let message = format!("{} have no status subresource", cache.kind());
                    Err(cache.about(seen.key(), Error::api(404, message)))
                }
                _ => Ok(Outcome::Unchanged),
            },
            written => written.map(|_| Outcome::Updated),
        }
    }

    /// Adds `finalizer` beside any others, unless it is there or the object is being deleted.
    ///
    /// # Errors
    /// Code 409 if the object has changed since `seen`.
    pub async fn add_finalizer(
        &self,
        cache: &Cache,
        seen: &Object,
        finalizer: &str,
    ) -> Result<Outcome, Error> {
        if seen.deleted().is_some() || seen.finalizers().any(|held| held == finalizer) {
            return Ok(Outcome::Unchanged);
        }
        self.set_finalizers(cache, seen, seen.finalizers().chain([finalizer]).collect()).await
    }

    /// Removes `finalizer` and no other.
    ///
    /// # Errors
    /// Code 409 if the object has changed since `seen`.
    pub async fn remove_finalizer(
        &self,
        cache: &Cache,
        seen: &Object,
        finalizer: &str,
    ) -> Result<Outcome, Error> {
        if seen.finalizers().all(|held| held != finalizer) {
            return Ok(Outcome::Unchanged);
        }
        self.set_finalizers(cache, seen, seen.finalizers().filter(|held| *held != finalizer).collect()).await
    }

    async fn set_finalizers(
        &self,
        cache: &Cache,
        seen: &Object,
        finalizers: Vec<&str>,
    ) -> Result<Outcome, Error> {
        match self.patch(cache, seen, &json!({"metadata": {"finalizers": finalizers}})).await {
            Err(error) if error.code() == Some(404) => Ok(Outcome::Unchanged),
            written => written.map(|_| Outcome::Updated),
        }
    }

    /// Deletes `seen`, and never a successor of the same name, nor a version that we have not seen.
    ///
    /// # Errors
    /// When the cache is not synced, or with code 409 if the object has changed since `seen`.
    pub async fn delete(&self, cache: &Cache, seen: &Object) -> Result<Outcome, Error> {
        cache.require_synced()?;
        if seen.deleted().is_some() {
            return Ok(Outcome::Unchanged);
        }
        let body = &json!({
            "preconditions": {"uid": seen.uid(), "resourceVersion": seen.resource_version()},
            "propagationPolicy": "Background",
        });
        let (kind, url, effect) = (cache.kind().name(), cache.url(seen.key()), Outcome::Deleted);
        let outcome = match self
            .send(Write {
                kind,
                key: seen.key(),
                method: Method::DELETE,
                url,
                content_type: JSON,
                body,
                effect,
                is_intent: false,
            })
            .await
        {
            // With finalizers the object stays, and the response is its new version.
            Ok(response) if seen.finalizers().next().is_some() => {
                return self.record(cache, &response).map(|_| effect);
            }
            Ok(_) => effect,
            Err(error) if error.code() == Some(404) => Outcome::Unchanged,
            Err(error) => return Err(error),
        };
        cache.record_deletion(seen);
        Ok(outcome)
    }

    /// Deletes the [children](Owner::children) of `owner` that `keep` does not ask for, and returns their
    /// keys.
    ///
    /// # Errors
    /// When the cache is not synced, or a deletion fails.
    pub async fn prune(
        &self,
        cache: &Cache,
        owner: &Owner,
        keep: impl Fn(&Object) -> bool,
    ) -> Result<Vec<Key>, Error> {
        cache.require_synced()?;
        let mut deleted = Vec::new();
        for child in owner.children(cache) {
            if !keep(&child) && self.delete(cache, &child).await? == Outcome::Deleted {
                deleted.push(child.key().clone());
            }
        }
        Ok(deleted)
    }

    async fn merge(
        &self,
        cache: &Cache,
        key: &Key,
        subresource: &str,
        body: &Value,
        is_intent: bool,
    ) -> Result<Object, Error> {
        let (kind, url, effect) = (cache.kind().name(), cache.url(key) + subresource, Outcome::Updated);
        let write = Write {
            kind,
            key,
            method: Method::PATCH,
            url,
            content_type: MERGE_PATCH,
            body,
            effect,
            is_intent,
        };
        self.record(cache, &self.send(write).await?)
    }

    fn record(&self, cache: &Cache, response: &[u8]) -> Result<Object, Error> {
        let object = Object::from_json(response, &self.transport.manager)?;
        cache.record(object.clone());
        Ok(object)
    }

    async fn send(&self, write: Write<'_>) -> Result<Bytes, Error> {
        let Write { kind, key, method, mut url, content_type, body, effect, is_intent } = write;
        if is_intent {
            // As with an apply, a field that the server does not know is an error.
            url.extend([
                "?fieldValidation=Strict&fieldManager=",
                &escape(&intent_manager(&self.transport.manager)),
            ]);
        } else if method != Method::DELETE {
            url.extend(["?fieldManager=", &escape(&self.transport.manager)]);
        }
        if content_type == APPLY_PATCH {
            url.push_str("&force=true");
        }
        let request = self.transport.send(method, &url, content_type, serde_json::to_vec(body)?);
        let response = match &self.leadership {
            None => request.await,
            Some(leadership) if !leadership.is_leader() => return Err(Error::NotLeader),
            Some(leadership) => tokio::select! {
                biased;
                () = leadership.lost() => Err(Error::NotLeader),
                response = request => response,
            },
        };
        tracing::debug!(ok = response.is_ok(), "{effect} {url}");
        if let Some(observer) = &self.observer {
            observer(kind, response.as_ref().map(|_| effect));
        }
        response.map_err(|error| error.about(format_args!("{kind} {key}")))
    }
}

/// As JSON that metadata can be added to.
fn to_object(object: &impl Serialize) -> Result<Value, Error> {
    let value = serde_json::to_value(object)?;
    if value.is_object() && (value["metadata"].is_null() || value["metadata"].is_object()) {
        return Ok(value);
    }
    Err(Error::Malformed("a write needs an object".into()))
}
