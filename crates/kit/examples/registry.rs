//! An operator for Registries. Each gets a Service with a serving certificate, and its host in the Ingress
//! of the same name, which is someone else's. Where the Prometheus Operator is installed, now or later, it also gets a
//! ServiceMonitor. With the argument `crd`, it prints its CRD.

use k8s_openapi::{
    api::{core::v1::Service, networking::v1::Ingress},
    apimachinery::pkg::apis::meta::v1::Condition,
};
use kube::{Client, CustomResource, CustomResourceExt};
use portico_kit::{
    Cache, CacheState, Cluster, Election, Error, Intent, Key, Kind, Next, Owner, Queue, Writer, align_host,
    set_condition,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

const OWNER: &str = "example.com/registry";
const FINALIZER: &str = "example.com/free-host";
const SERVING_CERT: &str = "service.beta.openshift.io/serving-cert-secret-name";

#[derive(Clone, Debug, CustomResource, Deserialize, JsonSchema, Serialize)]
#[kube(group = "example.com", version = "v1", kind = "Registry", namespaced, status = "RegistryStatus")]
pub(crate) struct RegistrySpec {
    port: u16,
    host: Option<String>,
    /// Whether there is a second Service, for metrics.
    #[serde(default)]
    metrics: bool,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
pub(crate) struct RegistryStatus {
    // With k8s-openapi's `schemars` feature, these two attributes are not needed.
    #[schemars(with = "Vec<()>")]
    #[schemars(extend("items" = {"type": "object", "x-kubernetes-preserve-unknown-fields": true}))]
    conditions: Vec<Condition>,
}

struct Operator {
    registries: Cache,
    services: Cache,
    monitors: Cache,
    ingresses: Cache,
    writer: Writer,
}

impl Operator {
    async fn reconcile(&self, key: &Key) -> Result<(), Error> {
        let Some(seen) = self.registries.get(key) else { return Ok(()) };
        if seen.deleted().is_some() {
            // The garbage collector removes the Services, but would leave the host taken.
            self.move_host(key, Some(&format!("{}.invalid", key.name()))).await?;
            return self.writer.remove_finalizer(&self.registries, &seen, FINALIZER).await.map(drop);
        }
        self.writer.add_finalizer(&self.registries, &seen, FINALIZER).await?;
        let registry: Registry = seen.parse()?;
        let exposed = self.expose(key, &registry).await;
        let (reason, message) = match &exposed {
            Ok(None) => ("Exposed", String::new()),
            Ok(Some(path)) => ("HostTaken", format!("{path} on that host leads to another backend")),
            Err(error) if error.is_transient() => return Err(error.clone()),
            Err(error) => ("Failed", error.to_string()),
        };
        let mut status = registry.status.unwrap_or_default();
        set_condition(
            &mut status.conditions,
            "Ready",
            message.is_empty(),
            reason,
            &message,
            seen.generation(),
        );
        self.writer.set_status(&self.registries, &seen, &status).await?;
        exposed.map(drop)
    }

    async fn expose(&self, key: &Key, registry: &Registry) -> Result<Option<String>, Error> {
        let (owner, spec) = (Owner::of(registry, OWNER), &registry.spec);
        let mut wanted = vec![(key.name().to_owned(), spec.port)];
        wanted.extend(spec.metrics.then(|| (format!("{}-metrics", key.name()), 9090)));
        for (name, port) in &wanted {
            let service = json!({
                "apiVersion": "v1",
                "kind": "Service",
                "metadata": {"name": name, "annotations": {SERVING_CERT: format!("{name}-tls")}},
                "spec": {"selector": {"app": key.name()}, "ports": [{"name": "https", "port": port}]},
            });
            self.writer.converge(&self.services, &Intent::new(&owner, &service)?).await?;
        }
        self.writer
            .prune(&self.services, &owner, |old| wanted.iter().any(|(name, _)| name == old.name()))
            .await?;
        if self.monitors.state() == CacheState::Synced {
            self.monitor(key, &owner, spec.metrics).await?;
        }
        self.move_host(key, spec.host.as_deref()).await
    }

    async fn monitor(&self, key: &Key, owner: &Owner, is_wanted: bool) -> Result<(), Error> {
        if is_wanted {
            let spec = json!({"selector": {"matchLabels": {OWNER: key.name()}}, "endpoints": [{"targetPort": 9090}]});
            let monitor = json!({"metadata": {"name": key.name()}, "spec": spec});
            self.writer.converge(&self.monitors, &Intent::new(owner, &monitor)?).await?;
        }
        self.writer.prune(&self.monitors, owner, |_| is_wanted).await.map(drop)
    }

    /// Returns the path that is in the way, if one is.
    async fn move_host(&self, key: &Key, host: Option<&str>) -> Result<Option<String>, Error> {
        let Some(ingress) = self.ingresses.get(key) else { return Ok(None) };
        let alignment = align_host(&ingress, key.name(), host)?;
        if let Some(patch) = &alignment.patch {
            self.writer.patch(&self.ingresses, &ingress, patch).await?;
        }
        Ok(alignment.blocked_by)
    }
}

pub(crate) async fn run(client: Client, stop: impl Future<Output = ()>) {
    let lease = Key::new(client.default_namespace(), "registry-operator");
    let cluster = Cluster::new(client, "registry-operator");
    let election = Election::new(&cluster, lease, "registry-operator");
    let (leadership, queue) = (election.leadership(), Queue::new());
    let monitors = Kind::namespaced("monitoring.coreos.com", "ServiceMonitor", "servicemonitors", &["v1"]);
    let operator = Operator {
        registries: cluster.watch(Kind::of::<Registry>()).while_served().start(),
        services: cluster.watch(Kind::of::<Service>()).labels(OWNER).index_owners(OWNER).start(),
        monitors: cluster.watch(monitors).while_served().labels(OWNER).start(),
        ingresses: cluster.watch(Kind::of::<Ingress>()).start(),
        writer: Writer::new(&cluster).fenced(leadership.clone()),
    };
    queue.connect(&operator.registries, &[&operator.services, &operator.monitors], OWNER);
    let feed = queue.clone();
    operator.ingresses.on_change(move |change| feed.push(change.key.clone(), change.priority()));
    tokio::join!(operator.services.settled(), operator.ingresses.settled());
    let pass = async |key: Key| {
        leadership.acquired().await;
        cluster.recovered().await;
        operator.reconcile(&key).await.map(|()| Next::Idle)
    };
    tokio::select! {
        () = operator.registries.run_while_served(|| queue.run(4, &pass)) => {}
        () = election.run(stop) => {}
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    if std::env::args().any(|argument| argument == "crd") {
        println!("{}", serde_json::to_string(&Registry::crd())?);
    } else {
        run(Client::try_default().await?, async { drop(tokio::signal::ctrl_c().await) }).await;
    }
    Ok(())
}
