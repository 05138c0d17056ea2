use std::sync::Arc;

use portico_api::{ExposureClassSpec, StringMap};
use portico_kit::{Key, Object, Owner};

use super::{ChildKind, ServiceView, annotations::ROUTE_ANNOTATION};

/// All that planning may know of a cluster. The defaults describe an empty one that serves every API.
pub(crate) trait Snapshot {
    /// The class of that name, or why it cannot be read.
    fn class(&self, name: &str) -> Option<Result<ExposureClassSpec, String>>;

    fn service(&self, key: &Key) -> Lookup<ServiceView>;

    fn namespace_labels(&self, _namespace: &str) -> NamespaceLabels {
        NamespaceLabels::Irrelevant
    }

    fn support(&self, _kind: ChildKind) -> Support {
        Support::Served
    }

    /// Whether HTTPRoutes have timeouts, as they do from Gateway API 1.2.
    fn has_route_timeouts(&self) -> bool {
        true
    }

    /// The object at `key`, whoever's it is.
    fn object(&self, _kind: ChildKind, _key: &Key) -> Option<Arc<Object>> {
        None
    }

    fn children(&self, _kind: ChildKind, _owner: &Owner) -> Vec<Arc<Object>> {
        Vec::new()
    }

    fn exposure_exists(&self, _key: &Key) -> bool {
        false
    }

    /// Everyone's route objects that answer for `host`.
    fn routes_serving(&self, _host: &str) -> Vec<LiveRoute> {
        Vec::new()
    }

    /// The Exposures whose status says that they were given `host`.
    fn exposures_serving(&self, _host: &str) -> Vec<Key> {
        Vec::new()
    }

    fn gateway_addresses(&self, _gateway: &Key) -> Vec<String> {
        Vec::new()
    }

    /// The bundle that serving certificates verify against, once there is one.
    fn service_ca(&self) -> Lookup<String> {
        Lookup::Unknowable
    }

    fn cluster_domain(&self) -> &str;
}

/// A route object in the cluster.
#[derive(Clone)]
pub(crate) struct LiveRoute {
    pub(crate) kind: ChildKind,
    pub(crate) object: Arc<Object>,
}

impl LiveRoute {
    /// The name of the route that an object of ours was made for.
    pub(crate) fn route_name(&self) -> &str {
        self.object.annotations().get(ROUTE_ANNOTATION).unwrap_or(self.object.name())
    }
}

pub(crate) enum Lookup<T> {
    Found(T),
    Absent,
    /// There is no cluster to ask.
    Unknowable,
}

pub(crate) enum NamespaceLabels {
    Known(StringMap),
    /// The watch has not delivered the namespace yet.
    NotSeen,
    /// We may not read namespaces.
    Hidden,
    /// There is no cluster to ask.
    Irrelevant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Support {
    Served,
    NotServed,
    /// Discovery or the first listing has failed so far.
    Unknown,
}
