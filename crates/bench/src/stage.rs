//! A fresh control plane with Portico's CRDs, and the ways to fill and read it.

use std::{collections::BTreeMap, path::Path, process::Command};

use anyhow::{Context, Result};
use portico_testbed::{ControlPlane, User};
use serde::Deserialize;
use serde_json::Value;
use tokio::runtime::{Builder, Runtime};

use crate::{
    binary,
    requests::Requests,
    usage,
    wire::{Connection, JSON, Server},
    workload::{BACKLOG, NAMESPACE, UNRELATED},
};

const SEEDERS: usize = 8;

pub(crate) struct Stage {
    pub(crate) plane: ControlPlane,
    pub(crate) server: Server,
    pub(crate) runtime: Runtime,
}

/// What the harness reads of any object.
#[derive(Deserialize)]
pub(crate) struct Item {
    pub(crate) metadata: Metadata,
    #[serde(default)]
    status: Conditions,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Metadata {
    pub(crate) name: String,
    pub(crate) uid: String,
    pub(crate) labels: BTreeMap<String, String>,
    pub(crate) finalizers: Vec<String>,
    pub(crate) resource_version: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Conditions {
    conditions: Vec<Condition>,
}

#[derive(Deserialize)]
struct Condition {
    r#type: String,
    status: String,
}

#[derive(Deserialize)]
struct List {
    metadata: Metadata,
    items: Vec<Item>,
}

impl Item {
    pub(crate) fn has_verdict(&self) -> bool {
        !self.status.conditions.is_empty()
    }

    pub(crate) fn is_ready(&self) -> bool {
        self.status
            .conditions
            .iter()
            .any(|condition| condition.r#type == "Ready" && condition.status == "True")
    }

    /// etcd's revision at its last write.
    pub(crate) fn revision(&self) -> Result<u64> {
        Ok(self.metadata.resource_version.parse()?)
    }
}

/// Operators and the floor all act as this user.
pub(crate) fn user() -> User {
    User::admin("bench")
}

/// etcd's revision, which every write moves. Listing a kind that has no objects is the cheapest way to it.
pub(crate) fn revision(connection: &mut Connection) -> Result<u64> {
    Ok(connection.get::<List>("/api/v1/podtemplates?limit=1")?.metadata.resource_version.parse()?)
}

impl Stage {
    /// `crd_flags` are for `portico crds`.
    pub(crate) fn start(portico: &Path, crd_flags: &[&str]) -> Result<Self> {
        let crds = String::from_utf8(binary::output(Command::new(portico).arg("crds").args(crd_flags))?)?;
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let plane = runtime.block_on(async {
            let plane = ControlPlane::builder().api_server_arg("--profiling=true").start().await?;
            let admin = plane.admin()?;
            admin.apply(crds).await?;
            for namespace in ["portico-system", NAMESPACE, BACKLOG, UNRELATED] {
                admin.create_namespace(namespace).await?;
            }
            anyhow::Ok(plane)
        })?;
        let server = Server::new(plane.address(), &plane.kube_config(&user())?)?;
        Ok(Self { plane, server, runtime })
    }

    /// Creates `count` objects in a collection, and returns them as stored.
    pub(crate) fn seed(
        &self,
        collection: &str,
        count: usize,
        object: impl Fn(usize) -> Value + Sync,
    ) -> Result<Vec<Item>> {
        self.server.each(count, SEEDERS, |connection, number| {
            let stored = connection.send("POST", collection, JSON, &object(number).to_string())?;
            Ok(serde_json::from_slice(&stored)?)
        })
    }

    pub(crate) fn list(&self, collection: &str) -> Result<Vec<Item>> {
        Ok(self.server.connect()?.get::<List>(collection)?.items)
    }

    pub(crate) fn writes(&self) -> Result<Requests> {
        Requests::writes(&mut self.server.connect()?)
    }

    pub(crate) fn server_cpu(&self) -> Result<f64> {
        usage::cpu(self.plane.api_server_pid().context("the API server is not running")?)
    }
}
