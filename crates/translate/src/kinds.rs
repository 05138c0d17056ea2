//! The kinds of object that an Exposure yields, a row for each.

use std::fmt;

use portico_api::RouteApi;

pub const GATEWAY_GROUP: &str = "gateway.networking.k8s.io";

pub struct Row {
    pub group: &'static str,
    pub name: &'static str,
    pub plural: &'static str,
    /// The versions that we can write, the best first.
    pub versions: &'static [&'static str],
    pub api: Option<RouteApi>,
    /// Absent for a kind that answers for no host.
    pub hosts: Option<Hosts>,
    pub accepted_by: AcceptedBy,
    pub tie: Tie,
    /// The fields of its spec that decide where requests go, and so are wholly ours.
    pub exclusive: &'static [&'static str],
}

/// How a route comes to depend on an object.
#[derive(Clone, Copy, PartialEq)]
pub enum Tie {
    /// In neither of these ways.
    Loose,
    /// The route, or something that it names, names the object. Unnamed, the object has no effect.
    NamedByRoute,
    /// The object names one route, and guards whatever that has.
    GuardsRoute,
}

/// Where an object names the hosts that it answers for.
#[derive(Clone, Copy)]
pub enum Hosts {
    IngressRules,
    Hostnames,
    /// `spec.hosts`, if it is bound to a gateway.
    EdgeHosts,
    /// `spec.host`, widened by `spec.wildcardPolicy`.
    RouteHost,
}

/// What shows that an object is in force.
#[derive(Clone, Copy, PartialEq)]
pub enum AcceptedBy {
    /// No controller reports on it.
    BeingStored,
    /// A controller that serves it gives it an address.
    Address,
    /// Every parent that it names accepts it and resolves its references.
    Parents,
    /// It is `Programmed`.
    Listeners,
    /// A policy: every Gateway that it applies through accepts it.
    Ancestors,
    /// Istio's webhook let it be stored, and its analysis, where that is on, finds no error.
    Analysis,
    /// One router admits it, since routers may each serve a share.
    Routers,
}

macro_rules! kinds {
    ($($kind:ident => $row:expr,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum ChildKind { $($kind,)* }

        impl ChildKind {
            pub const ALL: [Self; [$(Self::$kind),*].len()] = [$(Self::$kind),*];

            pub fn row(self) -> &'static Row {
                match self { $(Self::$kind => const { &$row },)* }
            }
        }
    };
}

const CORE: Row = Row {
    group: "",
    name: "",
    plural: "",
    versions: &["v1"],
    api: None,
    hosts: None,
    accepted_by: AcceptedBy::BeingStored,
    tie: Tie::Loose,
    exclusive: &[],
};
const GATEWAY: Row = Row { group: GATEWAY_GROUP, api: Some(RouteApi::Gateway), ..CORE };
const GATEWAY_ROUTE: Row = Row {
    hosts: Some(Hosts::Hostnames),
    accepted_by: AcceptedBy::Parents,
    exclusive: &["hostnames"],
    ..GATEWAY
};
const TRAEFIK: Row = Row { group: "traefik.io", versions: &["v1alpha1"], tie: Tie::NamedByRoute, ..GATEWAY };
const ENVOY: Row =
    Row { group: "gateway.envoyproxy.io", versions: &["v1alpha1"], tie: Tie::NamedByRoute, ..GATEWAY };
const ENVOY_POLICY: Row = Row { accepted_by: AcceptedBy::Ancestors, tie: Tie::GuardsRoute, ..ENVOY };
const ISTIO: Row = Row {
    group: "networking.istio.io",
    versions: &["v1", "v1beta1", "v1alpha3"],
    api: Some(RouteApi::Istio),
    ..CORE
};

kinds! {
    Service => Row { name: "Service", plural: "services", ..CORE },
    Ingress => Row {
        group: "networking.k8s.io", name: "Ingress", plural: "ingresses", api: Some(RouteApi::Ingress),
        hosts: Some(Hosts::IngressRules), accepted_by: AcceptedBy::Address, exclusive: &["rules"], ..CORE
    },
    HttpRoute => Row { name: "HTTPRoute", plural: "httproutes", versions: &["v1", "v1beta1"], ..GATEWAY_ROUTE },
    GrpcRoute => Row { name: "GRPCRoute", plural: "grpcroutes", versions: &["v1", "v1alpha2"], ..GATEWAY_ROUTE },
    TlsRoute => Row { name: "TLSRoute", plural: "tlsroutes", versions: &["v1", "v1alpha3", "v1alpha2"], ..GATEWAY_ROUTE },
    // On Traefik, in place of a ListenerSet.
    Gateway => Row {
        name: "Gateway", plural: "gateways", versions: &["v1", "v1beta1"], accepted_by: AcceptedBy::Listeners, ..GATEWAY
    },
    ListenerSet => Row { name: "ListenerSet", plural: "listenersets", accepted_by: AcceptedBy::Listeners, ..GATEWAY },
    BackendTlsPolicy => Row {
        name: "BackendTLSPolicy", plural: "backendtlspolicies", versions: &["v1", "v1alpha3"],
        accepted_by: AcceptedBy::Ancestors, ..GATEWAY
    },
    // It holds the CA that a BackendTLSPolicy trusts.
    ConfigMap => Row {
        name: "ConfigMap", plural: "configmaps", api: Some(RouteApi::Gateway), tie: Tie::NamedByRoute, ..CORE
    },
    Middleware => Row { name: "Middleware", plural: "middlewares", ..TRAEFIK },
    TraefikService => Row { name: "TraefikService", plural: "traefikservices", ..TRAEFIK },
    ServersTransport => Row { name: "ServersTransport", plural: "serverstransports", ..TRAEFIK },
    SecurityPolicy => Row { name: "SecurityPolicy", plural: "securitypolicies", ..ENVOY_POLICY },
    BackendTrafficPolicy => Row { name: "BackendTrafficPolicy", plural: "backendtrafficpolicies", ..ENVOY_POLICY },
    // Where one of these is refused, so is the route or the policy that names it.
    HttpRouteFilter => Row { name: "HTTPRouteFilter", plural: "httproutefilters", ..ENVOY },
    Backend => Row { name: "Backend", plural: "backends", ..ENVOY },
    VirtualService => Row {
        name: "VirtualService", plural: "virtualservices",
        hosts: Some(Hosts::EdgeHosts), accepted_by: AcceptedBy::Analysis, ..ISTIO
    },
    DestinationRule => Row { name: "DestinationRule", plural: "destinationrules", ..ISTIO },
    OpenShiftRoute => Row {
        group: "route.openshift.io", name: "Route", plural: "routes", api: Some(RouteApi::OpenShift),
        hosts: Some(Hosts::RouteHost), accepted_by: AcceptedBy::Routers,
        exclusive: &["path", "alternateBackends"], ..CORE
    },
}

impl ChildKind {
    pub fn name(self) -> &'static str {
        self.row().name
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == name)
    }

    pub fn api(self) -> Option<RouteApi> {
        self.row().api
    }

    /// The kinds of `api`. A cluster that has the API at all serves the first.
    pub fn of_api(api: RouteApi) -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().filter(move |kind| kind.api() == Some(api))
    }

    /// The newest version, for when there is no cluster to ask.
    pub fn newest_api_version(self) -> String {
        let Row { group, versions, .. } = self.row();
        if group.is_empty() { versions[0].into() } else { format!("{group}/{}", versions[0]) }
    }

    /// Whether a cluster may lack it.
    pub fn is_optional(self) -> bool {
        !self.row().group.is_empty() && self != Self::Ingress
    }

    pub fn carries_traffic(self) -> bool {
        self.row().hosts.is_some()
    }

    pub fn is_named_by_routes(self) -> bool {
        self.row().tie == Tie::NamedByRoute
    }

    /// Whether it is a policy, without which the route that it names is open.
    pub fn guards_routes(self) -> bool {
        self.row().tie == Tie::GuardsRoute
    }

    /// Whether we see everyone's objects of this kind, and so can adopt one, and not only our own.
    pub fn is_watched_whoever_owns_it(self) -> bool {
        self.carries_traffic() || self == Self::Service
    }

    /// Whether a controller reports on it, so that it has a place in status. A policy has one only if refused.
    pub fn has_acceptance(self) -> bool {
        !matches!(self.row().accepted_by, AcceptedBy::BeingStored | AcceptedBy::Ancestors)
    }
}

impl fmt::Display for ChildKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
