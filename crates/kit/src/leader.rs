//! Leader election on a Lease.
//!
//! Every write to the Lease is a compare-and-swap, and no clock is compared with another. The leader counts
//! its term from before it sent its last renewal; a standby counts the longer lease from after it saw that
//! renewal. So the leader stops before a standby can start.

use std::time::Duration;

use http::Method;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::{sync::watch, time::Instant};

use crate::{
    Cluster, Error, Key, Kind,
    transport::{JSON, Transport},
};

/// Whether this process leads. Give it to [`Writer::fenced`](crate::Writer::fenced).
#[derive(Clone, Debug)]
pub struct Leadership {
    term_end: watch::Receiver<Option<Instant>>,
}

impl Leadership {
    /// Whether this process leads at this instant.
    pub fn is_leader(&self) -> bool {
        self.term_end.borrow().is_some_and(|end| Instant::now() < end)
    }

    /// Waits until this process leads.
    pub async fn acquired(&self) {
        let mut term_end = self.term_end.clone();
        if term_end.wait_for(|end| end.is_some_and(|end| Instant::now() < end)).await.is_err() {
            std::future::pending::<()>().await;
        }
    }

    /// Waits until this process does not lead.
    pub async fn lost(&self) {
        let mut term_end = self.term_end.clone();
        loop {
            let Some(end) = term_end.borrow_and_update().filter(|end| Instant::now() < *end) else { return };
            tokio::select! {
                () = tokio::time::sleep_until(end) => {}
                Ok(()) = term_end.changed() => {}
            }
        }
    }
}

/// One candidate for a Lease. It needs get, create and update on `leases.coordination.k8s.io`.
///
/// ```no_run
/// # use portico_kit::{Cluster, Election, Key, Writer};
/// # async fn example(cluster: Cluster) {
/// let election = Election::new(&cluster, Key::new("my-system", "my-operator"), "pod-1");
/// let writer = Writer::new(&cluster).fenced(election.leadership());
/// election.run(async { drop(tokio::signal::ctrl_c().await) }).await;
/// # }
/// ```
pub struct Election {
    transport: Transport,
    lease: Key,
    identity: String,
    duration: Duration,
    term_end: watch::Sender<Option<Instant>>,
    /// The Lease as last seen, and since when it has had that content.
    seen: Option<(Lease, Instant)>,
}

#[derive(Clone, Deserialize, Serialize)]
struct Lease {
    /// Sent back whole: it holds the version to swap against, and other parties' marks.
    metadata: serde_json::Value,
    #[serde(default)]
    spec: LeaseSpec,
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct LeaseSpec {
    holder_identity: String,
    lease_duration_seconds: u32,
    acquire_time: Option<String>,
    renew_time: Option<String>,
    lease_transitions: i32,
}

fn leases() -> Kind {
    Kind::namespaced("coordination.k8s.io", "Lease", "leases", &["v1"])
}

impl Election {
    /// A candidate for `lease`. A random suffix is added to `identity`, so no two processes share one.
    pub fn new(cluster: &Cluster, lease: Key, identity: &str) -> Self {
        Self {
            transport: cluster.transport.clone(),
            lease,
            identity: format!("{identity}_{:016x}", fastrand::u64(..)),
            duration: Duration::from_secs(15),
            term_end: watch::Sender::new(None),
            seen: None,
        }
    }

    /// How long standbys wait for a silent leader, in whole seconds; 15 by default. The leader stops after
    /// two thirds of it.
    #[must_use]
    pub fn lease_duration(mut self, duration: Duration) -> Self {
        self.duration = Duration::from_secs(duration.as_secs().clamp(1, 86_400));
        self
    }

    /// A handle that says whether this candidate leads.
    pub fn leadership(&self) -> Leadership {
        Leadership { term_end: self.term_end.subscribe() }
    }

    /// Campaigns and renews until `stop` ends, then releases the Lease so that a standby takes over at
    /// once. A leader that loses the Lease becomes a standby.
    pub async fn run(mut self, stop: impl Future<Output = ()>) {
        tokio::select! {
            () = self.campaign() => {}
            () = stop => {}
        }
        self.term_end.send_replace(None);
        match tokio::time::timeout(Duration::from_secs(2), self.release()).await {
            Ok(Ok(())) => {}
            Ok(Err(error)) => tracing::warn!("cannot release the Lease {}: {error}", self.lease),
            Err(_) => tracing::warn!("cannot release the Lease {} in time", self.lease),
        }
    }

    async fn campaign(&mut self) {
        let (leadership, mut was_leader, mut last_error) = (self.leadership(), false, None);
        loop {
            let timed_out = |_| Err(Error::Unreachable("the Lease request timed out".into()));
            let error =
                tokio::time::timeout(self.duration / 4, self.step()).await.unwrap_or_else(timed_out).err();
            if let Some(error) =
                error.as_ref().filter(|e| e.code() != Some(409) && Some(*e) != last_error.as_ref())
            {
                tracing::warn!("cannot get or update the Lease {}: {error}", self.lease);
            }
            let leads = leadership.is_leader();
            match (std::mem::replace(&mut was_leader, leads), leads) {
                (false, true) => tracing::info!("leading as {}", self.identity),
                (true, false) => tracing::warn!("no longer leading"),
                _ => {}
            }
            let renewed = leads && error.is_none();
            last_error = error;
            tokio::time::sleep(self.duration / if renewed { 6 } else { 15 }).await;
        }
    }

    async fn step(&mut self) -> Result<(), Error> {
        // The holder renews without reading first; any failure makes the next step read.
        let held = self.seen.take_if(|(lease, _)| lease.spec.holder_identity == self.identity);
        let current = match held {
            Some((lease, _)) => Some(lease),
            None => self.read().await?,
        };
        let ours = current.as_ref().is_some_and(|lease| lease.spec.holder_identity == self.identity);
        if !ours {
            self.term_end.send_if_modified(|end| end.take().is_some());
            if self.is_held_by_another(current.as_ref()) {
                return Ok(());
            }
        }
        let (sent, now) = (Instant::now(), Some(format!("{:.6}", jiff::Timestamp::now())));
        let exists = current.is_some();
        let blank = || Lease { metadata: json!({"name": self.lease.name()}), spec: LeaseSpec::default() };
        let mut lease = current.unwrap_or_else(blank);
        if !ours {
            lease.spec.holder_identity.clone_from(&self.identity);
            lease.spec.acquire_time.clone_from(&now);
            lease.spec.lease_transitions = lease.spec.lease_transitions.saturating_add(exists.into());
        }
        lease.spec.renew_time = now;
        lease.spec.lease_duration_seconds = self.duration.as_secs().try_into().unwrap_or(u32::MAX);
        self.seen = Some((self.write(&lease, exists).await?, sent));
        self.term_end.send_replace(Some(sent + self.duration * 2 / 3));
        Ok(())
    }

    /// Deleting the Lease does not tell its holder, so the last one seen still runs its course.
    fn is_held_by_another(&mut self, current: Option<&Lease>) -> bool {
        if let Some(current) = current
            && self.seen.as_ref().is_none_or(|(seen, _)| seen.spec != current.spec)
        {
            self.seen = Some((current.clone(), Instant::now()));
        }
        self.seen.as_ref().is_some_and(|(lease, since)| {
            let duration = Duration::from_secs(lease.spec.lease_duration_seconds.into());
            !lease.spec.holder_identity.is_empty() && since.elapsed() < duration
        })
    }

    async fn release(&self) -> Result<(), Error> {
        let Some(mut lease) = self.read().await?.filter(|lease| lease.spec.holder_identity == self.identity)
        else {
            return Ok(());
        };
        lease.spec.holder_identity.clear();
        self.write(&lease, true).await.map(drop)
    }

    async fn read(&self) -> Result<Option<Lease>, Error> {
        let json = self.transport.find(&leases().object_url("v1", &self.lease)).await?;
        Ok(json.map(|json| serde_json::from_slice(&json)).transpose()?)
    }

    async fn write(&self, lease: &Lease, exists: bool) -> Result<Lease, Error> {
        let (method, url) = if exists {
            (Method::PUT, leases().object_url("v1", &self.lease))
        } else {
            (Method::POST, leases().collection_url("v1", self.lease.namespace()))
        };
        Ok(serde_json::from_slice(
            &self.transport.send(method, &url, JSON, serde_json::to_vec(lease)?).await?,
        )?)
    }
}
