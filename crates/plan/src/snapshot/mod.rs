//! What planning may ask of a cluster.

mod certificates;
mod no_cluster;
mod readings;

use std::sync::Arc;

pub use certificates::{Certificate, Certificates};
use jiff::Timestamp;
pub use no_cluster::NoCluster;
use portico_api::{Exposure, ExposureClassSpec, FollowStatus, MoveStatus, StringMap};
use portico_kit::{Key, Object, Owner};
use portico_translate::{ChildKind, Lookup, ServiceView, emit::gateway::Gate};
pub(crate) use readings::CROWD;
pub use readings::{Outline, Readings};

/// What decides who has a host.
pub trait Claims {
    /// The class of that name, or why it cannot be read.
    fn class(&self, name: &str) -> Option<Result<ExposureClassSpec, String>>;

    fn class_names(&self) -> Vec<String>;

    /// Everyone's route objects that answer for `host`.
    fn routes_serving(&self, host: &str) -> Vec<LiveObject>;

    /// Everyone's route objects. Only a wildcard needs this.
    fn all_routes(&self) -> Vec<LiveObject>;

    /// The Exposures whose status says that they were given `host`.
    fn exposures_serving(&self, host: &str) -> Vec<Key>;

    /// The host's Move in each namespace.
    fn moves(&self, host: &str) -> Vec<Move>;
}

/// All that planning may know of a cluster.
pub trait Snapshot: Claims {
    /// What is known of the controller whose Ingresses the class follows.
    fn follow_status(&self, class: &str) -> Option<FollowStatus>;

    fn has_canaries(&self, namespace: &str) -> bool;

    /// The Ingresses with a path to this Service.
    fn ingresses_to(&self, service: &Key) -> Vec<Arc<Object>>;

    fn service(&self, key: &Key) -> Lookup<ServiceView>;

    fn namespace_labels(&self, namespace: &str) -> NamespaceLabels;

    fn support(&self, kind: ChildKind) -> Support;

    /// Whether HTTPRoutes have timeouts, as they do from Gateway API 1.2.
    fn has_route_timeouts(&self) -> bool;

    /// Whether HTTPRoutes have the CORS filter, as they do from Gateway API 1.5.
    fn has_route_cors(&self) -> bool;

    /// All that we see of a kind in a namespace, or with "" in every one.
    fn objects(&self, kind: ChildKind, namespace: &str) -> Vec<Arc<Object>>;

    /// The metadata of a namespace's Middlewares, whoever's they are.
    fn middlewares(&self, namespace: &str) -> Vec<Arc<Object>>;

    /// The namespaces with a run of dashes that Traefik [knows as](crate::joined::join) `joined`.
    fn namespaces_joined_as(&self, joined: &str) -> Vec<String>;

    fn gateway_class(&self, name: &str) -> Option<Arc<Object>>;

    /// The object at `key`, whoever's it is.
    fn object(&self, kind: ChildKind, key: &Key) -> Option<Arc<Object>>;

    /// The objects of the Exposure at `exposure`, which `owner` stands for.
    fn children(&self, kind: ChildKind, exposure: &Key, owner: &Owner) -> Vec<Arc<Object>>;

    fn exposure(&self, key: &Key) -> Option<Arc<Exposure>>;

    /// The Exposures that name `host` or were given it.
    fn exposures_asking(&self, host: &str) -> Vec<Arc<Exposure>>;

    /// Where what is read from a host's routes is kept between passes.
    fn outline_cache(&self) -> &Readings<Outline>;

    /// Whether controllers answer what is written. In a forecast they do not, so nothing waits for them.
    fn has_controllers(&self) -> bool;

    /// How many of our routes a Gateway has yet to report on.
    fn unreported_routes(&self) -> usize;

    /// When a Gateway last reported on one of our routes.
    fn last_report(&self) -> Option<Timestamp>;

    fn sees_every_namespace(&self) -> bool;

    fn gateway(&self, key: &Key) -> Lookup<Arc<Object>>;

    /// Whether someone else's object, which a route names as a filter, is there.
    fn filter(&self, kind: ChildKind, key: &Key) -> Lookup<()>;

    /// The certificate in a TLS Secret.
    fn certificate(&self, secret: &Key) -> Lookup<Certificate>;

    /// The bundle that serving certificates verify against, once there is one.
    fn service_ca(&self) -> Lookup<String>;

    /// The gate that logins are put to, if there is one.
    fn gate(&self) -> Option<Gate>;

    fn cluster_domain(&self) -> &str;
}

pub enum NamespaceLabels {
    Known(StringMap),
    /// The watch has not delivered the namespace yet.
    NotSeen,
    /// We may not read namespaces.
    Hidden,
    /// There is no cluster to ask.
    Irrelevant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Support {
    Served,
    NotServed,
    /// Discovery or the first listing has failed so far.
    Unknown,
}

#[derive(Clone)]
pub struct LiveObject {
    pub kind: ChildKind,
    pub object: Arc<Object>,
}

#[derive(Clone)]
pub struct Move {
    pub key: Key,
    pub status: MoveStatus,
    /// The digest that `verify` last passed.
    pub verified: Option<String>,
}
