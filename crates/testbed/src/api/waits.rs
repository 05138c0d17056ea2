//! Waiting for objects.

use anyhow::{Result, bail, ensure};
use serde_json::Value;

use super::client::Client;
use super::manifest::condition;
use crate::host::wait::eventually;

impl Client {
    /// Waits until the object exists and `accept` likes it. A failure shows it as last seen.
    pub async fn wait_for(&self, kind: &str, name: &str, accept: impl Fn(&Value) -> bool) -> Result<Value> {
        self.wait(&format!("{kind} {}/{name}", self.namespace()), kind, name, accept).await
    }

    /// Waits until the object exists.
    pub async fn wait_exists(&self, kind: &str, name: &str) -> Result<Value> {
        self.wait_for(kind, name, |_| true).await
    }

    /// Waits until a condition has `expected` as its status or its reason, for the object's current
    /// generation: `("Ready", "True")`, or `("Ready", "Conflict")`.
    pub async fn wait_condition(&self, kind: &str, name: &str, type_: &str, expected: &str) -> Result<Value> {
        let what = format!("{type_}={expected} on {kind} {}/{name}", self.namespace());
        self.wait(&what, kind, name, |object| {
            let condition = condition(object, type_);
            let current = [condition, &object["status"]]
                .map(|holder| &holder["observedGeneration"])
                .iter()
                .all(|observed| observed.is_null() || **observed == object["metadata"]["generation"]);
            current && (condition["status"] == expected || condition["reason"] == expected)
        })
        .await
    }

    /// Waits until the object does not exist.
    pub async fn wait_gone(&self, kind: &str, name: &str) -> Result<()> {
        eventually(&format!("{kind} {}/{name} to go", self.namespace()), || async {
            match self.find(kind, name).await? {
                Some(object) => bail!("last saw {}", readable(&object)),
                None => Ok(()),
            }
        })
        .await
    }

    async fn wait(
        &self,
        what: &str,
        kind: &str,
        name: &str,
        accept: impl Fn(&Value) -> bool,
    ) -> Result<Value> {
        eventually(what, || async {
            let object = self.get(kind, name).await?;
            ensure!(accept(&object), "last saw {}", readable(&object));
            Ok(object)
        })
        .await
    }
}

fn readable(object: &Value) -> String {
    let mut object = object.clone();
    if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.remove("managedFields");
    }
    format!("{object:#}")
}
