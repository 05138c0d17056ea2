//! Gives the gate its first key, and tells planning whether logins may use the gate, and with which key.

mod grants;
pub(crate) mod keys;

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use futures::{FutureExt, future::LocalBoxFuture};
use http_body_util::{BodyExt, Empty, Limited};
use hyper_util::{client::legacy::Client, rt::TokioExecutor};
use portico_kit::{Cache, CacheState, Key};
use portico_translate::emit::gateway::{Gate, GateState};
use tokio::{
    sync::Notify,
    time::{sleep, timeout},
};

use super::Context;

/// Until the gate has been seen with the newest key.
const POLL: Duration = Duration::from_millis(500);
/// Each is on a new connection, so that every replica is all but sure to answer one.
const ASKS_FOR_A_NEW_KEY: usize = 32;
const PATIENCE: Duration = Duration::from_secs(2);

pub(super) fn start(context: &Context) -> Vec<LocalBoxFuture<'_, ()>> {
    let Some(url) = &context.settings.gate_url else { return Vec::new() };
    let secret = keys::watch(&context.cluster, &context.settings.system_namespace);
    let tracking = async move {
        tokio::select! {
            () = track(context, url, secret) => {}
            () = context.stopping() => {}
        }
    };
    vec![tracking.boxed_local(), grants::start(context, url).boxed_local()]
}

/// Once ready, the gate counts as that for as long as this process runs: nothing is gained by rewriting the logins of
/// a gate that is down.
async fn track(context: &Context, url: &str, secret: Cache) {
    let changed = Arc::new(Notify::new());
    let notify = changed.clone();
    secret.on_change(move |_| notify.notify_one());
    let _ = timeout(PATIENCE, secret.settled()).await;
    let mut in_use = None;
    loop {
        let stored = secret.all().pop();
        let newest = stored.as_deref().and_then(|stored| keys::read(stored).pop());
        if stored.is_none() {
            create_keys(context, &secret).await;
        }
        if let Some(key) = &newest
            && newest != in_use
            && has_the_key(url, key.id()).await
        {
            tracing::info!("the gate at {url} is ready, and has the key {}", key.id());
            in_use = Some(key.clone());
        }
        let is_settled = newest.is_some() && newest == in_use;
        let state = in_use.clone().map_or(GateState::Unseen(newest), GateState::Ready);
        context.caches.set_gate(Some(Gate { url: url.to_owned(), state }));
        if is_settled {
            changed.notified().await;
        } else {
            sleep(POLL).await;
        }
    }
}

async fn create_keys(context: &Context, secret: &Cache) {
    let namespace = &context.settings.system_namespace;
    let is_known_to_be_absent = secret.state() == CacheState::Synced && secret.problem().is_none();
    if !(is_known_to_be_absent && context.is_leader()) {
        return;
    }
    let Some(manifest) = keys::first(namespace) else { return };
    let key = Key::new(namespace, keys::SECRET);
    match context.writer.stamped(keys::SECRET).create(secret, &key, &manifest).await {
        Ok(_) => tracing::info!("created Secret {key}, with the gate's first key"),
        Err(error) => tracing::warn!("cannot create Secret {key}, so no login can use the gate: {error}"),
    }
}

async fn has_the_key(url: &str, id: &str) -> bool {
    for _ in 0..ASKS_FOR_A_NEW_KEY {
        if !ready_keys(url).await.is_some_and(|ids| ids.split_whitespace().any(|known| known == id)) {
            return false;
        }
    }
    true
}

/// What the gate's `/readyz` says, if it is ready. That names its keys.
async fn ready_keys(url: &str) -> Option<String> {
    let ask = async {
        let client = Client::builder(TokioExecutor::new()).build_http::<Empty<Bytes>>();
        let answer = client.get(format!("{url}/readyz").parse().ok()?).await.ok()?;
        if !answer.status().is_success() {
            return None;
        }
        let body = Limited::new(answer.into_body(), 64 << 10).collect().await.ok()?;
        String::from_utf8(body.to_bytes().into()).ok()
    };
    timeout(PATIENCE, ask).await.ok()?
}
