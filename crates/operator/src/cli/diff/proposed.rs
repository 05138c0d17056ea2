//! The cluster as it would be with the given classes and Services in it.

use std::sync::Arc;

use portico_api::ExposureClassSpec;
use portico_kit::{Key, Object, Owner};

use crate::plan::{ChildKind, LiveRoute, Lookup, NamespaceLabels, Offline, ServiceView, Snapshot, Support};

pub(super) struct Proposed<'a> {
    pub(super) live: &'a dyn Snapshot,
    pub(super) given: &'a Offline,
}

// A method left to its default would describe an empty cluster.
#[deny(clippy::missing_trait_methods)]
impl Snapshot for Proposed<'_> {
    fn class(&self, name: &str) -> Option<Result<ExposureClassSpec, String>> {
        self.given.class(name).or_else(|| self.live.class(name))
    }

    fn service(&self, key: &Key) -> Lookup<ServiceView> {
        match self.given.service(key) {
            found @ Lookup::Found(_) => found,
            _ => self.live.service(key),
        }
    }

    fn namespace_labels(&self, namespace: &str) -> NamespaceLabels {
        self.live.namespace_labels(namespace)
    }

    fn support(&self, kind: ChildKind) -> Support {
        self.live.support(kind)
    }

    fn has_route_timeouts(&self) -> bool {
        self.live.has_route_timeouts()
    }

    fn object(&self, kind: ChildKind, key: &Key) -> Option<Arc<Object>> {
        self.live.object(kind, key)
    }

    fn children(&self, kind: ChildKind, owner: &Owner) -> Vec<Arc<Object>> {
        self.live.children(kind, owner)
    }

    fn exposure_exists(&self, key: &Key) -> bool {
        self.live.exposure_exists(key)
    }

    fn routes_serving(&self, host: &str) -> Vec<LiveRoute> {
        self.live.routes_serving(host)
    }

    fn exposures_serving(&self, host: &str) -> Vec<Key> {
        self.live.exposures_serving(host)
    }

    fn gateway_addresses(&self, gateway: &Key) -> Vec<String> {
        self.live.gateway_addresses(gateway)
    }

    fn service_ca(&self) -> Lookup<String> {
        self.live.service_ca()
    }

    fn cluster_domain(&self) -> &str {
        self.live.cluster_domain()
    }
}
