//! One CA, as its Secret has it now.

use std::sync::Arc;

use k8s_openapi::api::core::v1::Secret;
use portico_kit::{Cache, Error, Key, Kind, Object};
use tokio::sync::watch;

use crate::{
    controllers::Context,
    pki::{Authority, Content, Purpose, stored},
};

/// How long a pass waits for a CA that is being read or made, or for a first listing.
pub(super) const PATIENCE: std::time::Duration = std::time::Duration::from_secs(10);

/// The CA, or why there is none to be had.
pub(super) type Reading = Result<Arc<Authority>, String>;

pub(super) struct Ca {
    pub(super) key: Key,
    /// Whether `--ca-secret` named it, so that we never write it.
    pub(super) supplied: bool,
    pub(super) cache: Cache,
    /// Absent while it may yet be read or made.
    pub(super) reading: watch::Sender<Option<Reading>>,
    /// Whether anything has asked for it.
    pub(super) demand: watch::Sender<bool>,
}

impl Ca {
    pub(super) fn watch(context: &Context, purpose: Purpose) -> Self {
        let system = &context.settings.system_namespace;
        let (own, supplied) = match purpose {
            Purpose::Service => {
                (Key::new(system, "portico-ca"), context.settings.certificates.ca_secret.clone())
            }
            Purpose::Host => (Key::new(system, "portico-host-ca"), None),
        };
        let key = supplied.unwrap_or(own.clone());
        let watch = context.cluster.watch(Kind::of::<Secret>()).namespace(key.namespace());
        let cache = watch.fields(&format!("metadata.name={}", key.name())).start();
        let reading = watch::Sender::new(None);
        let sender = reading.clone();
        cache.on_change(move |change| _ = sender.send_replace(change.new.map(read)));
        Self { supplied: key != own, key, cache, reading, demand: watch::Sender::new(false) }
    }

    /// Calls `listener` whenever the Secret changes, with the CA if it holds one.
    pub(super) fn on_change(&self, listener: impl Fn(Option<&Authority>) + Send + Sync + 'static) {
        let reading = self.reading.subscribe();
        self.cache.on_change(move |_| {
            let reading = reading.borrow().clone();
            listener(reading.and_then(Result::ok).as_deref());
        });
    }

    pub(super) fn current(&self) -> Option<Reading> {
        self.reading.borrow().clone()
    }

    /// The CA, once it has been read or made, so that the first certificates need no second pass.
    pub(super) async fn get(&self) -> Result<Reading, Error> {
        self.demand.send_if_modified(|demand| !std::mem::replace(demand, true));
        let _ = tokio::time::timeout(PATIENCE, self.reading.subscribe().wait_for(Option::is_some)).await;
        self.current().ok_or_else(|| Error::NotSynced(format!("the contents of Secret {}", self.key)))
    }

    /// Says why there is no Secret, and logs it once.
    pub(super) fn explain_absence(&self, why: &str) {
        if self.cache.get(&self.key).is_none()
            && self.current().is_none_or(|old| old.err().as_deref() != Some(why))
        {
            tracing::warn!("{why}");
            self.reading.send_replace(Some(Err(why.to_owned())));
        }
    }
}

fn read(secret: &Object) -> Reading {
    let content: Content = secret.read().unwrap_or_default();
    let authority = if stored::is_own(secret) {
        stored::read_own(secret, &content).map(|ca| ca.authority())
    } else {
        stored::read_supplied(&content)
    };
    authority
        .map(Arc::new)
        .map_err(|error| format!("the CA in Secret {} cannot be read: {error}", secret.key()))
}
