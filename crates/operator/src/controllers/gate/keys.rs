//! The Secret with the gate's keys. Each of its entries is one key.

use base64::{Engine, engine::general_purpose::STANDARD};
use k8s_openapi::api::core::v1::Secret;
use portico_gate::Key;
use portico_kit::{Cache, Cluster, Kind, Object};
use ring::rand::{SecureRandom, SystemRandom};
use serde_json::{Value, json};

pub(crate) const SECRET: &str = "portico-gate-keys";

pub(crate) fn watch(cluster: &Cluster, namespace: &str) -> Cache {
    cluster
        .watch(Kind::of::<Secret>())
        .namespace(namespace)
        .fields(&format!("metadata.name={SECRET}"))
        .start()
}

/// The newest last: `key-10` comes after `key-9`.
pub(crate) fn read(secret: &Object) -> Vec<Key> {
    let mut entries =
        Vec::from_iter(secret.parse::<Secret>().ok().and_then(|secret| secret.data).unwrap_or_default());
    entries.sort_by_key(|(name, _)| name.len());
    let mut keys = Vec::new();
    for (name, material) in entries {
        if let Some(key) = Key::new(&material.0) {
            keys.push(key);
        } else {
            tracing::warn!("{name} in Secret {SECRET} is no key: it needs {} random bytes", Key::MIN_BYTES);
        }
    }
    keys
}

/// The Secret with a first key. Nothing if the system has no randomness to give.
pub(super) fn first(namespace: &str) -> Option<Value> {
    let mut material = [0; Key::MIN_BYTES];
    SystemRandom::new().fill(&mut material).ok()?;
    Some(json!({"metadata": {"namespace": namespace}, "data": {"key-1": STANDARD.encode(material)}}))
}
