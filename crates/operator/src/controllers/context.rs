//! What the controllers share.

use std::{fmt::Display, hash::Hash, sync::Arc, time::Duration};

use clap::ValueEnum;
use portico_kit::{Cluster, Leadership, Next, Object, Queue, Writer};
use tokio::{sync::watch, time::Instant};

use super::{Caches, metrics::Metrics};

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum Controller {
    /// Services and routes from Exposures
    Exposure,
    /// Serving certificates for Services
    ServingCert,
    /// The service CA's bundle, wherever inject-cabundle asks for it
    CaBundle,
    /// Certificates for annotated Ingresses, Services and Gateways
    CertSource,
    /// Labels on Clusters (host only)
    Label,
    /// Copies of Exposures on member clusters (host only)
    Placement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum ClusterRole {
    Host,
    Member,
}

pub(crate) struct Settings {
    pub(crate) system_namespace: String,
    /// Empty means the whole cluster.
    pub(crate) namespaces: Vec<String>,
    pub(crate) controllers: Vec<Controller>,
    pub(crate) role: ClusterRole,
    pub(crate) host_id: Option<String>,
    pub(crate) withdraw_timeout: Duration,
    pub(crate) leader_elect: bool,
    pub(crate) lease_duration: Duration,
    pub(crate) concurrency: usize,
    pub(crate) cluster_domain: String,
    pub(crate) gate_url: Option<String>,
    pub(crate) certificates: crate::pki::Settings,
}

impl Settings {
    pub(crate) fn runs(&self, controller: Controller) -> bool {
        let of_fleet = matches!(controller, Controller::Label | Controller::Placement);
        self.controllers.contains(&controller)
            && (!of_fleet || (self.role == ClusterRole::Host && self.is_cluster_wide()))
    }

    pub(crate) fn is_cluster_wide(&self) -> bool {
        self.namespaces.is_empty()
    }
}

pub(crate) struct Context {
    pub(crate) settings: Settings,
    pub(crate) cluster: Cluster,
    pub(crate) caches: Caches,
    /// Writes only while this replica leads.
    pub(crate) writer: Writer,
    pub(super) metrics: Metrics,
    leadership: Option<Leadership>,
    stopping: watch::Sender<bool>,
    /// Each pass that waits out an outage holds a clone.
    parked: Arc<()>,
}

impl Context {
    pub(super) fn new(cluster: Cluster, settings: Settings, leadership: Option<Leadership>) -> Self {
        let metrics = Metrics::new();
        let mut writer = Writer::new(&cluster).observed(metrics.write_observer());
        if let Some(leadership) = &leadership {
            writer = writer.fenced(leadership.clone());
        }
        let caches = Caches::new(&cluster, settings.namespaces.clone())
            .with_system_namespace(&settings.system_namespace);
        caches.expect_gate(settings.gate_url.is_some() && settings.runs(Controller::Exposure));
        Self {
            settings,
            cluster,
            caches,
            writer,
            metrics,
            leadership,
            stopping: watch::Sender::new(false),
            parked: Arc::default(),
        }
    }

    pub(super) fn is_leader(&self) -> bool {
        self.leadership.as_ref().is_none_or(Leadership::is_leader)
    }

    /// Whether neither the object nor its namespace is being deleted. In such a namespace nothing can be made.
    pub(super) fn is_staying(&self, object: &Object) -> bool {
        object.deleted().is_none() && !self.caches.is_terminating(object.namespace())
    }

    /// Whether work waits out an outage. No queue's depth shows it.
    pub(super) fn has_parked_passes(&self) -> bool {
        Arc::strong_count(&self.parked) > 1
    }

    pub(super) fn stop(&self) {
        self.stopping.send_replace(true);
    }

    /// Ends when the operator is asked to stop.
    pub(crate) async fn stopping(&self) {
        // The sender lives as long as `self`, so the wait cannot fail.
        let _ = self.stopping.subscribe().wait_for(|stopping| *stopping).await;
    }

    /// Once `ready` has ended, runs `pass` over the queue whenever this replica leads, and counts the
    /// passes. A standby's keys wait, as all do after an outage. Ends when the operator has been asked to
    /// stop and the passes under way have ended.
    pub(crate) async fn work<K, F, E>(
        &self,
        controller: &'static str,
        queue: &Queue<K>,
        ready: impl Future<Output = ()>,
        pass: impl Fn(K) -> F,
    ) where
        K: Clone + Ord + Hash + Display + Send + 'static,
        F: Future<Output = Result<Next, E>>,
        E: Display,
    {
        let watched = queue.clone();
        let meter = &self.metrics.controller(controller, move || watched.depth());
        let pass = &pass;
        let measured = |key| async move {
            let parked = self.parked.clone();
            tokio::select! {
                biased;
                () = self.cluster.recovered() => {}
                () = self.stopping() => return Ok(Next::Idle),
            }
            drop(parked);
            let started = Instant::now();
            let outcome = pass(key).await;
            meter.record(outcome.is_ok(), started.elapsed());
            outcome
        };
        tokio::select! {
            () = ready => {}
            () = self.stopping() => return,
        }
        let lead = async {
            let Some(leadership) = &self.leadership else {
                return queue.run(self.settings.concurrency, &measured).await;
            };
            loop {
                tokio::select! {
                    () = leadership.acquired() => {}
                    () = self.stopping() => return,
                }
                tokio::select! {
                    () = queue.run(self.settings.concurrency, &measured) => return,
                    () = leadership.lost() => {}
                }
            }
        };
        let close = async {
            self.stopping().await;
            queue.close();
        };
        tokio::join!(lead, close);
    }
}
