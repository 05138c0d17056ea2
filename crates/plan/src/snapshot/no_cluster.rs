//! The snapshot of no cluster.

use std::{
    collections::BTreeMap,
    sync::{Arc, LazyLock},
};

use jiff::Timestamp;
use portico_api::{Exposure, ExposureClassSpec, FollowStatus};
use portico_kit::{Key, Object, Owner};
use portico_translate::{ChildKind, Lookup, ServiceView, emit::gateway::Gate};

use super::{Certificate, LiveObject, Move, NamespaceLabels, Outline, Readings, Snapshot, Support};
use crate::Claims;

/// What lies under users' files, or under a listing: nothing is there, and by default every API is served.
#[derive(Clone)]
pub struct NoCluster {
    /// Whether a Service that is not given does not exist. Otherwise that is unknown.
    pub has_all_services: bool,
    pub has_all_gateways: bool,
    pub gate: Option<Gate>,
    pub unserved: Vec<ChildKind>,
    pub has_route_cors: bool,
    /// By their Secrets.
    pub certificates: BTreeMap<Key, Certificate>,
    pub outline_cache: Arc<Readings<Outline>>,
}

impl Default for NoCluster {
    fn default() -> Self {
        Self {
            has_all_services: false,
            has_all_gateways: false,
            gate: Some(Gate::assumed(Gate::CHART_URL)),
            unserved: Vec::new(),
            has_route_cors: true,
            certificates: BTreeMap::new(),
            outline_cache: Arc::default(),
        }
    }
}

impl NoCluster {
    /// The default, for an overlay that outlives its maker.
    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<NoCluster> = LazyLock::new(NoCluster::default);
        &SHARED
    }
}

impl Claims for NoCluster {
    fn class(&self, _name: &str) -> Option<Result<ExposureClassSpec, String>> {
        None
    }

    fn class_names(&self) -> Vec<String> {
        Vec::new()
    }

    fn routes_serving(&self, _host: &str) -> Vec<LiveObject> {
        Vec::new()
    }

    fn all_routes(&self) -> Vec<LiveObject> {
        Vec::new()
    }

    fn exposures_serving(&self, _host: &str) -> Vec<Key> {
        Vec::new()
    }

    fn moves(&self, _host: &str) -> Vec<Move> {
        Vec::new()
    }
}

impl Snapshot for NoCluster {
    fn follow_status(&self, _class: &str) -> Option<FollowStatus> {
        None
    }

    fn has_canaries(&self, _namespace: &str) -> bool {
        false
    }

    fn ingresses_to(&self, _service: &Key) -> Vec<Arc<Object>> {
        Vec::new()
    }

    fn service(&self, _key: &Key) -> Lookup<ServiceView> {
        if self.has_all_services { Lookup::Absent } else { Lookup::Unknown }
    }

    fn namespace_labels(&self, _namespace: &str) -> NamespaceLabels {
        NamespaceLabels::Irrelevant
    }

    fn support(&self, kind: ChildKind) -> Support {
        if self.unserved.contains(&kind) { Support::NotServed } else { Support::Served }
    }

    fn has_route_timeouts(&self) -> bool {
        true
    }

    fn has_route_cors(&self) -> bool {
        self.has_route_cors
    }

    fn objects(&self, _kind: ChildKind, _namespace: &str) -> Vec<Arc<Object>> {
        Vec::new()
    }

    fn middlewares(&self, _namespace: &str) -> Vec<Arc<Object>> {
        Vec::new()
    }

    fn namespaces_joined_as(&self, _joined: &str) -> Vec<String> {
        Vec::new()
    }

    fn gateway_class(&self, _name: &str) -> Option<Arc<Object>> {
        None
    }

    fn object(&self, _kind: ChildKind, _key: &Key) -> Option<Arc<Object>> {
        None
    }

    fn children(&self, _kind: ChildKind, _exposure: &Key, _owner: &Owner) -> Vec<Arc<Object>> {
        Vec::new()
    }

    fn exposure(&self, _key: &Key) -> Option<Arc<Exposure>> {
        None
    }

    fn exposures_asking(&self, _host: &str) -> Vec<Arc<Exposure>> {
        Vec::new()
    }

    fn outline_cache(&self) -> &Readings<Outline> {
        &self.outline_cache
    }

    fn has_controllers(&self) -> bool {
        false
    }

    fn unreported_routes(&self) -> usize {
        0
    }

    fn last_report(&self) -> Option<Timestamp> {
        None
    }

    fn sees_every_namespace(&self) -> bool {
        true
    }

    fn gateway(&self, _key: &Key) -> Lookup<Arc<Object>> {
        if self.has_all_gateways { Lookup::Absent } else { Lookup::Unknown }
    }

    fn filter(&self, _kind: ChildKind, _key: &Key) -> Lookup<()> {
        Lookup::Found(())
    }

    fn certificate(&self, secret: &Key) -> Lookup<Certificate> {
        self.certificates.get(secret).cloned().map_or(Lookup::Unknown, Lookup::Found)
    }

    fn service_ca(&self) -> Lookup<String> {
        Lookup::Unknown
    }

    fn gate(&self) -> Option<Gate> {
        self.gate.clone()
    }

    fn cluster_domain(&self) -> &'static str {
        "cluster.local"
    }
}
