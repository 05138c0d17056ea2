//! The loop that keeps nginx in step with the API server.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::{Arc, Mutex};

use anyhow::{Result, anyhow, bail};
use k8s_openapi::api::networking::v1::{
    Ingress, IngressLoadBalancerIngress, IngressLoadBalancerStatus, IngressStatus,
};
use k8s_openapi::jiff::Timestamp;
use kube::api::{Patch, PatchParams};
use kube::{Api, Client, ResourceExt};
use tokio::sync::{Notify, mpsc, oneshot};

use super::cluster::{Cluster, RETRY};
use super::conf::{Configuration, Context};
use super::daemon::Daemon;
use super::layout::Layout;
use super::layout::certificates::Certificate;
use super::options::{Addresses, Options};
use super::passthrough;
use super::settings::Settings;
use super::store::Store;
use crate::host::lock;
use crate::traffic::request::Health;

/// Asks for a pass, and takes its outcome.
pub(super) type Settle = oneshot::Sender<Result<()>>;

pub(super) struct Controller {
    pub(super) daemon: Daemon,
    pub(super) options: Options,
    pub(super) addresses: Addresses,
    pub(super) fake_certificate: Certificate,
    pub(super) started: Timestamp,
    pub(super) passthrough: passthrough::Hosts,
    pub(super) dropped: Arc<Mutex<BTreeMap<String, String>>>,
    pub(super) health: Arc<Health>,
    pub(super) memory: Memory,
}

#[derive(Default)]
pub(super) struct Memory {
    store: Store,
    /// The controller keeps its settings when their ConfigMap is deleted.
    settings: BTreeMap<String, String>,
    /// There is a fault that no caller of `settle` has heard of. Until one has, nothing is served, even if the cause has gone.
    untold: bool,
}

impl Controller {
    pub(super) async fn run(mut self, client: Client, mut requests: mpsc::UnboundedReceiver<Settle>) {
        let (changed, namespace) = (Notify::new(), self.options.namespace.clone());
        let passes = async {
            loop {
                let caller = tokio::select! {
                    Some(caller) = requests.recv() => Some(caller),
                    () = changed.notified() => None,
                };
                let reached = self.pass(&client).await;
                if reached.is_err() {
                    tokio::time::sleep(RETRY).await;
                    changed.notify_one();
                }
                if let Some(caller) = caller {
                    self.memory.untold = false;
                    let fault = lock(&self.health.fault).clone();
                    let _ = caller.send(fault.map_or(reached, |fault| Err(anyhow!(fault))));
                }
            }
        };
        tokio::join!(Cluster::watch(&client, namespace.as_deref(), &changed), passes);
    }

    /// Fails only where the API server does.
    async fn pass(&mut self, client: &Client) -> Result<()> {
        if self.memory.untold {
            return Ok(());
        }
        let cluster = Cluster::list(client, self.options.namespace.as_deref()).await?;
        let fault = self.serve(&cluster).await.err().map(|error| format!("{error:#}"));
        let earlier = std::mem::replace(&mut *lock(&self.health.fault), fault.clone());
        if fault.is_some() {
            self.memory.untold = earlier.is_none();
            lock(&self.passthrough).clear();
            return self.daemon.load(Configuration::closed(self.addresses)?).await;
        }
        match self.options.status_address {
            Some(address) => self.report(client, &cluster, address).await,
            None => Ok(()),
        }
    }

    async fn serve(&mut self, cluster: &Cluster) -> Result<()> {
        if let Some(data) = cluster.config_map(&self.options.config_map) {
            self.memory.settings = data;
        }
        let settings = Settings::read(&self.memory.settings)?;
        let store = &mut self.memory.store;
        store.update(cluster, &settings, &self.options);
        lock(&self.dropped).clone_from(&store.dropped);
        for ingress in &store.served {
            if let Some(name) = ingress.annotations.lacking.first() {
                bail!("the test bed's nginx lacks {name}, which {}/{} has", ingress.namespace, ingress.name);
            }
        }
        let reference = self.options.default_certificate.as_deref().and_then(|text| text.split_once('/'));
        let given =
            reference.and_then(|(namespace, name)| Certificate::from_secret(cluster, namespace, name));
        let certificate = given.as_ref().unwrap_or(&self.fake_certificate);
        let layout = Layout::new(&store.served, cluster, &settings, certificate, self.addresses.not_found);
        let context = Context {
            layout: &layout,
            settings: &settings,
            cluster,
            options: &self.options,
            addresses: self.addresses,
            started: self.started,
        };
        let configuration = Configuration::new(&context, self.daemon.folder())?;
        *lock(&self.passthrough) = layout.passthrough();
        let _reloading = self.health.reload.lock().await;
        self.daemon.load(configuration).await
    }

    /// Writes its address in the status of each Ingress that it serves.
    async fn report(&self, client: &Client, cluster: &Cluster, address: IpAddr) -> Result<()> {
        let entry = IngressLoadBalancerIngress { ip: Some(address.to_string()), ..Default::default() };
        let load_balancer = Some(IngressLoadBalancerStatus { ingress: Some(vec![entry]) });
        let wanted = Ingress { status: Some(IngressStatus { load_balancer }), ..Ingress::default() };
        let options =
            PatchParams { field_manager: Some("nginx-ingress-controller".into()), ..Default::default() };
        for ingress in cluster.ingresses.iter().filter(|ingress| ingress.status != wanted.status) {
            let uid = ingress.metadata.uid.as_ref();
            let Some(served) = self.memory.store.served.iter().find(|served| Some(&served.uid) == uid) else {
                continue;
            };
            let api = Api::<Ingress>::namespaced(client.clone(), &served.namespace);
            match api.patch_status(&ingress.name_any(), &options, &Patch::Merge(&wanted)).await {
                Err(kube::Error::Api(status)) if status.code == 404 => {}
                outcome => drop(outcome?),
            }
        }
        Ok(())
    }
}
