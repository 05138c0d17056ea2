//! Control planes that one test after another has to itself.
//!
//! Starting one and installing its CRDs costs more than most tests do. So a used one is put back as it was, by
//! undoing in etcd whatever was written since. The API server sees that as it would any other change.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::{Arc, Mutex};

use anyhow::{Result, ensure};
use rustix::process::Signal;

use super::control_plane::ControlPlane;
use super::etcd::Contents;
use crate::api::discovery::Resource;
use crate::host::lock;
use crate::host::wait::eventually;

/// They are paused, but each keeps half a gigabyte.
const MAX_IDLE: usize = 10;
const CRDS: &str = "/registry/apiextensions.k8s.io/";
/// The API server keeps these current itself.
const HEARTBEATS: [&str; 2] = ["/registry/masterleases/", "/registry/leases/kube-system/apiserver-"];

static IDLE: Mutex<Vec<Loan>> = Mutex::new(Vec::new());

/// A [`ControlPlane`] that goes back to the pool when it is dropped. Drop what uses it first.
#[derive(Debug)]
pub struct Loan {
    plane: Arc<ControlPlane>,
    snapshot: Arc<Snapshot>,
    name: String,
    returns: bool,
}

/// A control plane as it was prepared.
#[derive(Debug)]
struct Snapshot {
    contents: Contents,
    revisions: BTreeMap<String, String>,
    resources: Vec<Resource>,
}

impl ControlPlane {
    /// One with an audit log, as `prepare` leaves a new one. `name` stands for that preparation: a plane that was
    /// borrowed under it before is used again.
    pub async fn borrow(name: &str, prepare: impl AsyncFnOnce(&Self) -> Result<()>) -> Result<Loan> {
        while let Some(mut loan) = take_idle(name) {
            // One whose server has died is of no use, and no fault of this borrower's.
            if loan.reset().await.unwrap_or(false) {
                loan.returns = true;
                return Ok(loan);
            }
        }
        let plane = Self::start().await?;
        prepare(&plane).await?;
        let snapshot = Arc::new(Snapshot::take(&plane).await?);
        Ok(Loan { plane: Arc::new(plane), snapshot, name: name.to_owned(), returns: true })
    }
}

fn take_idle(name: &str) -> Option<Loan> {
    let mut idle = lock(&IDLE);
    let place = idle.iter().position(|loan| loan.name == name)?;
    Some(idle.remove(place))
}

async fn revisions(plane: &ControlPlane) -> Result<BTreeMap<String, String>> {
    let mut all = plane.etcd().await?.revisions().await?;
    all.retain(|key, _| !HEARTBEATS.iter().any(|prefix| key.starts_with(prefix)));
    Ok(all)
}

impl Snapshot {
    async fn take(plane: &ControlPlane) -> Result<Self> {
        let resources = plane.admin()?.discover().await?;
        let (revisions, mut etcd) = (revisions(plane).await?, plane.etcd().await?);
        let mut contents = Contents::new();
        for key in revisions.keys() {
            contents.insert(key.clone(), etcd.get(key).await?);
        }
        Ok(Self { contents, revisions, resources })
    }

    /// Fails if there was anything to undo, since the API server may answer that with writes of its own.
    async fn undo_changes(&self, plane: &ControlPlane) -> Result<()> {
        let (now, mut etcd) = (revisions(plane).await?, plane.etcd().await?);
        let mut undone = Vec::new();
        for key in now.keys().filter(|key| !self.contents.contains_key(*key)) {
            etcd.delete(key).await?;
            undone.push(key);
        }
        for (key, value) in &self.contents {
            if now.get(key) != self.revisions.get(key) && etcd.get(key).await? != *value {
                etcd.put(key, value).await?;
                undone.push(key);
            }
        }
        ensure!(undone.is_empty(), "these had changed: {undone:?}");
        ensure!(plane.admin()?.discover().await? == self.resources, "discovery lists other kinds");
        Ok(())
    }
}

impl Loan {
    /// Says whether it could. Nothing tells when the API server has gone back to a CRD's earlier schema.
    async fn reset(&self) -> Result<bool> {
        self.signal_servers(Signal::CONT)?;
        let (snapshot, now) = (&self.snapshot, revisions(self).await?);
        let mut crds = snapshot.revisions.iter().filter(|(key, _)| key.starts_with(CRDS));
        if crds.any(|(key, revision)| now.get(key) != Some(revision)) {
            return Ok(false);
        }
        eventually("the control plane to be as it was", || snapshot.undo_changes(self)).await?;
        self.forget_the_past()?;
        Ok(true)
    }
}

impl Deref for Loan {
    type Target = ControlPlane;

    fn deref(&self) -> &ControlPlane {
        &self.plane
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        if !self.returns {
            return;
        }
        self.stop_garbage_collector();
        // Even an idle API server takes some of a core.
        if self.signal_servers(Signal::STOP).is_err() {
            return;
        }
        let (plane, snapshot, name) = (self.plane.clone(), self.snapshot.clone(), self.name.clone());
        let mut idle = lock(&IDLE);
        idle.push(Self { plane, snapshot, name, returns: false });
        if idle.len() > MAX_IDLE {
            idle.remove(0);
        }
    }
}
