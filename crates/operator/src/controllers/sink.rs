//! Sends a pass's writes to the cluster.

use portico_kit::{Cache, Error, Key, Object, Outcome};
use portico_plan::{Child, ChildKind, Lookup, Sink, policies};
use serde_json::Value;

use crate::{controllers::Context, pki::Content};

pub(super) struct ClusterSink<'a> {
    pub(super) context: &'a Context,
    /// The key of the pass, which is woken when a Secret that it read changes.
    pub(super) reader: &'a Key,
    pub(super) secrets: Option<&'a Cache>,
}

impl ClusterSink<'_> {
    fn log(&self, outcome: Outcome, kind: ChildKind, name: &str) {
        if outcome != Outcome::Unchanged {
            tracing::info!("{}: {outcome} {kind} {name}", self.reader);
        }
    }
}

impl Sink for ClusterSink<'_> {
    const IS_FORECAST: bool = false;

    fn forget_refusal(&self, child: &Child) {
        self.context.writer.forget_refusal(self.context.caches.of(child.kind), child.intent.key());
    }

    async fn catch_up(&self) -> Result<bool, Error> {
        let read = async |key: &Key| {
            let Some(secrets) = self.secrets else { return Ok(Lookup::Unknown) };
            match secrets.fetch(key).await {
                Ok(Some(secret)) => Ok(Lookup::Found(secret.read::<Content>().unwrap_or_default().leaf())),
                Ok(None) => Ok(Lookup::Absent),
                Err(error) if error.code() == Some(403) => Ok(Lookup::Unknown),
                Err(error) => Err(error),
            }
        };
        self.context.caches.certificates.catch_up(self.reader, read).await
    }

    async fn converge(&self, child: &Child) -> Result<(), Error> {
        let written = self.context.writer.converge(self.context.caches.of(child.kind), &child.intent).await;
        written.map(|outcome| self.log(outcome, child.kind, child.name()))
    }

    async fn patch(&self, kind: ChildKind, object: &Object, patch: &Value) -> Result<(), Error> {
        let written = self.context.writer.patch(self.context.caches.of(kind), object, patch).await;
        written.map(|_| self.log(Outcome::Updated, kind, object.name()))
    }

    async fn delete(&self, kind: ChildKind, object: &Object) -> Result<(), Error> {
        let (writer, cache) = (&self.context.writer, self.context.caches.of(kind));
        let released = match policies::letting_go(object, jiff::Timestamp::now()) {
            Some(patch) => Some(writer.patch(cache, object, &patch).await?),
            None => None,
        };
        let written = writer.delete(cache, released.as_ref().unwrap_or(object)).await;
        written.map(|outcome| self.log(outcome, kind, object.name()))
    }
}
