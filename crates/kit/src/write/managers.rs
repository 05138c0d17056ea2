//! Edits to managedFields, for what an apply cannot do.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Outcome, Writer, converge::RACES};
use crate::{
    Cache, Error, Intent, Object,
    object::{Fields, intent_manager},
    owner::STAMP,
};

impl Writer {
    async fn read(&self, cache: &Cache, seen: &Object) -> Result<Bytes, Error> {
        let read = self.transport.get(&cache.url(seen.key())).await;
        read.map_err(|error| cache.about(seen.key(), error))
    }

    /// Ends our hold on every field of `seen` and changes none, so that another party can apply it without a conflict.
    /// Use it for a child that you leave behind.
    ///
    /// # Errors
    /// Code 409 if the object has changed since `seen`.
    pub async fn give_up(&self, cache: &Cache, seen: &Object) -> Result<Outcome, Error> {
        if !seen.was_applied() {
            return Ok(Outcome::Unchanged);
        }
        let Managed { metadata } = serde_json::from_slice(&self.read(cache, seen).await?)?;
        let (manager, updater) = (&*self.transport.manager, intent_manager(&self.transport.manager));
        let (ours, mut entries): (Vec<_>, Vec<_>) = metadata.managed_fields.into_iter().partition(|entry| {
            !entry.rest.contains_key("subresource") && (entry.manager == manager || entry.manager == updater)
        });
        // With no entry at all, the next apply would find every field held by `before-first-apply`.
        let fields_v1 =
            serde_json::from_value(json!({"f:metadata": {"f:annotations": {format!("f:{STAMP}"): {}}}}))?;
        let stamp = |ManagerEntry { rest, .. }| ManagerEntry {
            manager: manager.to_owned(),
            operation: "Update".into(),
            fields_v1,
            rest,
        };
        entries.extend(ours.into_iter().next().map(stamp));
        self.patch_now(cache, seen, json!({"metadata": {"managedFields": entries}})).await?;
        Ok(Outcome::Updated)
    }

    /// An apply removes only what an earlier apply set, so the fields of our updates are recorded as applied.
    pub(super) async fn record_as_applied(&self, cache: &Cache, live: &Object) -> Result<Object, Error> {
        let Managed { metadata } = serde_json::from_slice(&self.read(cache, live).await?)?;
        let (manager, updater) = (&*self.transport.manager, intent_manager(&self.transport.manager));
        let (ours, mut entries): (Vec<_>, Vec<_>) = metadata.managed_fields.into_iter().partition(|entry| {
            !entry.rest.contains_key("subresource")
                && (entry.manager == updater || (entry.manager == manager && entry.operation == "Apply"))
        });
        entries.extend(
            ours.into_iter()
                .reduce(|mut all, next| {
                    all.fields_v1.unite(next.fields_v1);
                    all
                })
                .map(|all| ManagerEntry {
                    manager: manager.to_owned(),
                    operation: "Apply".into(),
                    fields_v1: all.fields_v1.without_containers(),
                    rest: all.rest,
                }),
        );
        self.patch_now(cache, live, json!({"metadata": {"managedFields": entries}})).await
    }

    /// Whoever applies one field of our port keeps that port alive when we drop it, but without our name for
    /// it, which the server refuses. So their hold on it is ended. Returns the Service if there was one.
    pub(super) async fn release_dropped_ports(
        &self,
        cache: &Cache,
        intent: &Intent,
        live: &Object,
    ) -> Result<Option<Object>, Error> {
        let dropped = intent.dropped_ports(live)?;
        if dropped.is_empty() || !live.has_other_managers() {
            return Ok(None);
        }
        let Managed { metadata } = serde_json::from_slice(&self.read(cache, live).await?)?;
        let mut entries = metadata.managed_fields.clone();
        entries.retain_mut(|entry| {
            if entry.manager != *self.transport.manager {
                for port in &dropped {
                    entry.fields_v1.release_unnamed(&["spec", "ports"], port);
                }
            }
            !entry.fields_v1.is_empty()
        });
        if entries == metadata.managed_fields {
            return Ok(None);
        }
        self.patch_now(cache, live, json!({"metadata": {"managedFields": entries}})).await.map(Some)
    }

    /// An apply shares a field with whoever had set it to the same value, and a shared field stays when we
    /// later drop it. So our fields are taken out of the entries of those who cannot have meant to share:
    /// plain updaters, and on a takeover everyone.
    pub(super) async fn become_sole_manager(
        &self,
        cache: &Cache,
        mut json: Bytes,
        taking_over: bool,
    ) -> Result<(), Error> {
        let manager = &self.transport.manager;
        for _ in 0..RACES {
            let seen = Object::from_json(&json, manager)?;
            let (Some(ours), Managed { metadata }) = (seen.applied(), serde_json::from_slice(&json)?) else {
                break;
            };
            let mut entries = metadata.managed_fields.clone();
            entries.retain_mut(|entry| {
                let shares = entry.operation != "Apply" || (taking_over && entry.manager != **manager);
                if shares && !entry.rest.contains_key("subresource") {
                    entry.fields_v1.subtract(&ours);
                }
                !entry.fields_v1.is_empty()
            });
            if entries == metadata.managed_fields {
                break;
            }
            match self.patch_now(cache, &seen, json!({"metadata": {"managedFields": entries}})).await {
                Err(error) if error.code() == Some(409) => {
                    json = self.read(cache, &seen).await?;
                }
                patched => return patched.map(drop),
            }
        }
        Ok(())
    }
}

#[derive(Deserialize)]
struct Managed {
    metadata: Metadata,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    #[serde(default)]
    managed_fields: Vec<ManagerEntry>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct ManagerEntry {
    #[serde(default)]
    manager: String,
    operation: String,
    #[serde(default)]
    fields_v1: Fields,
    #[serde(flatten)]
    rest: Map<String, Value>,
}
