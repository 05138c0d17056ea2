//! The caches that several controllers read, each trimmed to what they need and started on first use.

use std::sync::{Arc, OnceLock};

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{ConfigMap, Namespace};
use parking_lot::Mutex;
use portico_api::{EXPOSURE_LABEL, Exposure, ExposureClass};
use portico_kit::{Cache, Cluster, Error, Key, Kind, Object};
use portico_plan as plan;
use portico_plan::ChildKind;
use portico_translate::{Lookup, annotations::is_bookkeeping, emit::gateway::Gate, guards};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio::sync::watch;

use super::interests::{Interest, interests};

/// Files routes under the hosts that they answer for.
pub(super) const BY_HOST: &str = "host";
/// Files Ingresses under the Services that they lead to.
pub(super) const BY_SERVICE: &str = "service";
/// Files canary Ingresses under their namespace.
pub(super) const CANARIES: &str = "canaries";
/// Files namespaces with a run of dashes under the name that Traefik has for them.
const BY_JOINED_NAME: &str = "joined";
/// Files Exposures under [`Interest`]s.
const BY_INTEREST: &str = "interest";
/// Our routes whose status is not about their current version. It has one value, which is its name.
pub(super) const UNREPORTED: &str = "unreported";
pub(super) const ROUTE_CORS: &str = "spec.rules.filters.cors";
pub(super) const ROUTE_TIMEOUTS: &str = "spec.rules.timeouts";

/// The labels and annotations that some controller reads on Services and routes.
const MARKS: &[&str] = &[
    "portico.dev/",
    "service.alpha.openshift.io/",
    "service.beta.openshift.io/",
    "cert.gardener.cloud/",
    "dns.gardener.cloud/",
    "garden.sapcloud.io/purpose",
    portico_translate::challenge::SOLVER_LABEL,
];

fn is_mark(key: &str) -> bool {
    MARKS.iter().any(|prefix| key.starts_with(prefix))
}

fn joined_name(namespace: &str) -> Option<String> {
    namespace.contains("--").then(|| plan::joined::join(namespace))
}

pub(crate) struct Caches {
    cluster: Cluster,
    /// The namespaces that are watched; empty for all.
    scope: Vec<String>,
    pub(super) whole: bool,
    exposures: OnceLock<Cache>,
    classes: OnceLock<Cache>,
    namespaces: OnceLock<Cache>,
    gateway_classes: OnceLock<Cache>,
    moves: OnceLock<Cache>,
    /// Where the copies of the controllers' settings are. A command does not watch them.
    pub(super) system_namespace: Option<String>,
    settings_copies: OnceLock<Cache>,
    children: [OnceLock<Cache>; ChildKind::ALL.len()],
    /// When a Gateway last reported on one of our routes.
    pub(super) last_report: Arc<Mutex<Option<Timestamp>>>,
    filters: [OnceLock<Cache>; ChildKind::ALL.len()],
    pub(super) certificates: Arc<plan::Certificates>,
    pub(super) read_exposures: plan::Readings<Exposure>,
    pub(super) outline_cache: plan::Readings<plan::Outline>,
    /// The service CA's bundle, as last read.
    pub(super) service_ca: watch::Sender<Option<Arc<str>>>,
    /// Unknown until the operator has first looked. A command assumes the chart's.
    gate: watch::Sender<Lookup<Gate>>,
}

impl Caches {
    pub(crate) fn new(cluster: &Cluster, scope: Vec<String>) -> Self {
        Self {
            cluster: cluster.clone(),
            scope,
            whole: false,
            moves: OnceLock::new(),
            system_namespace: None,
            settings_copies: OnceLock::new(),
            exposures: OnceLock::default(),
            classes: OnceLock::default(),
            namespaces: OnceLock::default(),
            gateway_classes: OnceLock::default(),
            children: Default::default(),
            last_report: Arc::default(),
            filters: Default::default(),
            service_ca: watch::Sender::default(),
            certificates: Arc::default(),
            read_exposures: plan::Readings::default(),
            outline_cache: plan::Readings::default(),
            gate: watch::Sender::new(Lookup::Found(Gate::assumed(Gate::CHART_URL))),
        }
    }

    pub(super) fn gate(&self) -> Option<Gate> {
        if let Lookup::Found(gate) = &*self.gate.borrow() { Some(gate.clone()) } else { None }
    }

    /// Planning waits for an expected gate to be [set](Self::set_gate).
    pub(super) fn expect_gate(&self, is_expected: bool) {
        self.gate.send_replace(if is_expected { Lookup::Unknown } else { Lookup::Absent });
    }

    pub(crate) fn set_gate(&self, gate: Option<Gate>) {
        if gate != self.gate() {
            self.gate.send_replace(gate.map_or(Lookup::Absent, Lookup::Found));
        }
    }

    /// Calls `listener` whenever the gate becomes ready, or has a new key.
    pub(super) fn on_gate_change(&self, listener: impl Fn() + Send + 'static) {
        let mut gate = self.gate.subscribe();
        tokio::spawn(async move {
            while gate.changed().await.is_ok() {
                listener();
            }
        });
    }

    pub(super) fn sees(&self, namespace: &str) -> bool {
        self.scope.is_empty() || self.scope.iter().any(|watched| watched == namespace)
    }

    /// Keeps Services and routes as they are, for showing them to a person.
    pub(crate) fn untrimmed(self) -> Self {
        Self { whole: true, ..self }
    }

    pub(crate) fn exposures(&self) -> &Cache {
        self.exposures.get_or_init(|| {
            let trim = |exposure: &mut Object| {
                exposure.retain_labels(is_mark);
                exposure.retain_annotations(is_mark);
                true
            };
            self.cluster.watch(Kind::of::<Exposure>()).trim(trim).index(BY_INTEREST, interests).start()
        })
    }

    /// The Exposures, if any controller watches them.
    pub(super) fn started_exposures(&self) -> Option<&Cache> {
        self.exposures.get()
    }

    pub(super) fn exposures_with(&self, interest: &Interest<'_>) -> Vec<Arc<Object>> {
        self.exposures().lookup(BY_INTEREST, &interest.text())
    }

    pub(super) fn interested(&self) -> impl Fn(Interest<'_>) -> Vec<Key> + Send + Sync + use<> {
        let exposures = self.exposures().clone();
        move |interest| {
            exposures.lookup(BY_INTEREST, &interest.text()).iter().map(|found| found.key().clone()).collect()
        }
    }

    pub(crate) fn classes(&self) -> &Cache {
        self.classes.get_or_init(|| self.cluster.watch(Kind::of::<ExposureClass>()).start())
    }

    /// Absent under `--namespace`, where we may not read them.
    pub(crate) fn namespaces(&self) -> Option<&Cache> {
        let trim = |namespace: &mut Object| {
            namespace.retain_annotations(|_| false);
            true
        };
        let joined = |namespace: &Object| Vec::from_iter(joined_name(namespace.name()));
        let watch = || self.cluster.watch(Kind::of::<Namespace>()).metadata_only().trim(trim);
        let start = || watch().index(BY_JOINED_NAME, joined).start();
        self.scope.is_empty().then(|| self.namespaces.get_or_init(start))
    }

    /// See [`plan::Snapshot::namespaces_joined_as`].
    pub(super) fn namespaces_joined_as(&self) -> impl Fn(&str) -> Vec<String> + Send + Sync + use<> {
        let (all, scope) = (self.namespaces().cloned(), self.scope.clone());
        move |joined| {
            let listed = all.iter().flat_map(|all| all.lookup(BY_JOINED_NAME, joined));
            let served = scope.iter().filter(|name| joined_name(name).as_deref() == Some(joined));
            listed.map(|namespace| namespace.name().to_owned()).chain(served.cloned()).collect()
        }
    }

    /// Fails from when the API server goes away until all that a route cannot do without has been listed again, however
    /// long that takes. The server may be back with an older store, and a pass would then remake what that lacks.
    pub(super) fn check_current(&self, namespace: &str) -> Result<(), Error> {
        let required = ChildKind::ALL.into_iter().filter(|kind| !kind.is_optional());
        let children = required.map(|kind| &self.children[kind as usize]);
        let all = [&self.exposures, &self.classes, &self.namespaces].into_iter().chain(children);
        all.filter_map(OnceLock::get).try_for_each(|cache| check_current(cache, namespace))?;
        // An aggregated API or a conversion webhook can answer with errors for as long as it likes, so only silence
        // about a CRD's kind counts.
        let of_crds = ChildKind::ALL
            .into_iter()
            .filter(|kind| kind.is_optional() && *kind != ChildKind::OpenShiftRoute);
        let mut problems = of_crds.filter_map(|kind| self.children[kind as usize].get()?.problem());
        problems.find(|problem| matches!(problem, Error::Unreachable(_))).map_or(Ok(()), Err)
    }

    pub(super) fn is_terminating(&self, namespace: &str) -> bool {
        let namespace = self.namespaces.get().and_then(|all| all.get(&Key::new("", namespace)));
        namespace.is_some_and(|object| object.deleted().is_some())
    }

    pub(super) fn sees_every_namespace(&self) -> bool {
        self.scope.is_empty()
    }

    pub(super) fn started_moves(&self) -> Option<&Cache> {
        self.moves.get()
    }

    pub(crate) fn moves(&self) -> &Cache {
        let host = |found: &Object| vec![plan::Move::read(found).status.host];
        self.moves
            .get_or_init(|| self.cluster.watch(plan::move_kind()).while_served().index(BY_HOST, host).start())
    }

    pub(super) fn with_system_namespace(self, namespace: &str) -> Self {
        Self { system_namespace: Some(namespace.to_owned()), ..self }
    }

    /// Each class's copy of its controller's settings.
    pub(super) fn settings_copies(&self) -> Option<&Cache> {
        let namespace = self.system_namespace.as_ref()?;
        let start =
            || self.cluster.watch(Kind::of::<ConfigMap>()).namespace(namespace).labels(COPY_LABEL).start();
        Some(self.settings_copies.get_or_init(start))
    }

    /// Gateway API's Gateways.
    pub(crate) fn gateways(&self) -> &Cache {
        self.of(ChildKind::Gateway)
    }

    pub(crate) fn gateway_classes(&self) -> &Cache {
        self.gateway_classes
            .get_or_init(|| self.cluster.watch(plan::gateway_class_kind()).while_served().start())
    }

    /// Everyone's Services, routes, Gateways and policies, but only our own objects of the other kinds.
    pub(crate) fn of(&self, kind: ChildKind) -> &Cache {
        self.children[kind as usize].get_or_init(|| {
            let whole = self.whole || kind == ChildKind::Gateway;
            let mut watch = self
                .cluster
                .watch(plan::kit_kind(kind))
                .index_owners(EXPOSURE_LABEL)
                .trim(move |object| whole || trim(kind, object));
            if kind.carries_traffic() {
                watch = watch.index(BY_HOST, move |route| plan::hosts_of(kind, route));
            }
            if !kind.is_watched_whoever_owns_it() && kind != ChildKind::Gateway && !kind.guards_routes() {
                watch = watch.labels(EXPOSURE_LABEL);
            }
            match kind {
                ChildKind::HttpRoute => self.start_reported(watch.probe(ROUTE_TIMEOUTS).probe(ROUTE_CORS)),
                ChildKind::GrpcRoute => self.start_reported(watch),
                ChildKind::Ingress => watch
                    .index(BY_SERVICE, |ingress| {
                        plan::services_of(ingress).iter().map(Key::to_string).collect()
                    })
                    .index(CANARIES, |ingress| {
                        Vec::from_iter(plan::is_canary(ingress).then(|| ingress.namespace().to_owned()))
                    })
                    .start(),
                _ if kind.is_optional() => watch.while_served().start(),
                _ => watch.start(),
            }
        })
    }

    /// For a kind of route on which a Gateway reports.
    fn start_reported(&self, watch: portico_kit::Watch<'_>) -> Cache {
        let unreported =
            |route: &Object| Vec::from_iter(plan::is_unreported(route).then(|| UNREPORTED.to_owned()));
        let cache = watch.index(UNREPORTED, unreported).while_served().start();
        let last_report = self.last_report.clone();
        cache.on_change(move |change| {
            if change.old.is_some_and(plan::is_unreported)
                && change.new.is_some_and(|new| !plan::is_unreported(new))
            {
                *last_report.lock() = Some(Timestamp::now());
            }
        });
        cache
    }

    /// The names and ages of everyone's objects of a kind that routes name.
    pub(super) fn filters(&self, kind: ChildKind) -> &Cache {
        let trim = |object: &mut Object| {
            object.retain_labels(|_| false);
            object.retain_annotations(|_| false);
            true
        };
        let start =
            || self.cluster.watch(plan::kit_kind(kind)).metadata_only().trim(trim).while_served().start();
        self.filters[kind as usize].get_or_init(start)
    }

    /// Starts all that planning reads. The wait ends when the kinds that every cluster has are listed, and
    /// the others have had a fair chance: one that cannot be read must not hold up the rest for ever.
    pub(crate) fn ready_for_planning(&self) -> impl Future<Output = ()> {
        let (optional, required): (Vec<_>, Vec<_>) =
            ChildKind::ALL.into_iter().partition(|kind| kind.is_optional());
        let required: Vec<_> = required
            .into_iter()
            .map(|kind| self.of(kind))
            .chain([self.exposures(), self.classes()])
            .chain(self.namespaces())
            .collect();
        let optional: Vec<_> = optional
            .into_iter()
            .map(|kind| self.of(kind))
            .chain([self.gateway_classes(), self.moves(), self.filters(ChildKind::Middleware)])
            .chain(self.settings_copies())
            .collect();
        let mut gate = self.gate.subscribe();
        async move {
            // The sender lives as long as `self`, so the wait cannot fail.
            let _ = gate.wait_for(|gate| !matches!(gate, Lookup::Unknown)).await;
            futures::future::join_all(required.into_iter().map(Cache::settled)).await;
            let optional = futures::future::join_all(optional.into_iter().map(Cache::settled));
            let _ = tokio::time::timeout(std::time::Duration::from_secs(10), optional).await;
        }
    }
}

/// Fails while the cache is out of touch with the server. Under `--namespace`, one that is refused holds no other.
pub(super) fn check_current(cache: &Cache, namespace: &str) -> Result<(), Error> {
    match cache.problem().filter(Error::is_transient) {
        Some(problem) => Err(problem),
        None if cache.is_cut_off(namespace) => Err(Error::NotSynced(cache.kind().to_string())),
        None => Ok(()),
    }
}

/// What is read of someone else's route. In particular not the keys that a Route may hold inline.
#[derive(Serialize, Deserialize)]
struct ForeignRoute {
    spec: ForeignSpec,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Box<RawValue>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct ForeignSpec {
    #[serde(skip_serializing_if = "Option::is_none")]
    hostnames: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent_refs: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hosts: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rules: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    gateways: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    host: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    wildcard_policy: Option<String>,
}

fn trim(kind: ChildKind, object: &mut Object) -> bool {
    object.retain_labels(is_mark);
    if !kind.carries_traffic() {
        object.retain_annotations(is_mark);
        return true;
    }
    // Others' annotations hold a move, whatever their values. But those of an Ingress may go on its twin, and a
    // value decides whether one is a guard.
    object.retain_annotations(|key| is_mark(key) || !is_bookkeeping(key));
    object.blank_annotations(|key| is_mark(key) || kind == ChildKind::Ingress || guards::may_be_one(key));
    let is_ours =
        [EXPOSURE_LABEL, plan::challenge::LABEL].iter().any(|label| object.labels().get(label).is_some());
    if kind != ChildKind::Ingress && !is_ours {
        object.retain_body::<ForeignRoute>();
    }
    true
}

/// On a copy, with its class's name as the value.
pub(super) const COPY_LABEL: &str = "portico.dev/settings-of";
