//! The kinds of object that an Exposure yields.

use std::fmt;

use portico_api::RouteApi;
use portico_kit::Kind;

pub(super) const GATEWAY_GROUP: &str = "gateway.networking.k8s.io";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ChildKind {
    Service,
    Ingress,
    HttpRoute,
    GrpcRoute,
    ListenerSet,
    BackendTlsPolicy,
    /// Holds the CA that a BackendTLSPolicy trusts.
    ConfigMap,
    VirtualService,
    DestinationRule,
    OpenShiftRoute,
}

impl ChildKind {
    pub(crate) const ALL: [Self; 10] = [
        Self::Service,
        Self::Ingress,
        Self::HttpRoute,
        Self::GrpcRoute,
        Self::ListenerSet,
        Self::BackendTlsPolicy,
        Self::ConfigMap,
        Self::VirtualService,
        Self::DestinationRule,
        Self::OpenShiftRoute,
    ];

    /// All but the Service.
    pub(crate) const ROUTING: &[Self] = Self::ALL.split_at(1).1;

    /// The group, the kind, the plural, and the versions that we can write, the best first.
    fn names(self) -> (&'static str, &'static str, &'static str, &'static [&'static str]) {
        const ISTIO: (&str, &[&str]) = ("networking.istio.io", &["v1", "v1beta1", "v1alpha3"]);
        match self {
            Self::Service => ("", "Service", "services", &["v1"]),
            Self::Ingress => ("networking.k8s.io", "Ingress", "ingresses", &["v1"]),
            Self::HttpRoute => (GATEWAY_GROUP, "HTTPRoute", "httproutes", &["v1", "v1beta1"]),
            Self::GrpcRoute => (GATEWAY_GROUP, "GRPCRoute", "grpcroutes", &["v1", "v1alpha2"]),
            Self::ListenerSet => (GATEWAY_GROUP, "ListenerSet", "listenersets", &["v1"]),
            Self::BackendTlsPolicy => {
                (GATEWAY_GROUP, "BackendTLSPolicy", "backendtlspolicies", &["v1", "v1alpha3"])
            }
            Self::ConfigMap => ("", "ConfigMap", "configmaps", &["v1"]),
            Self::VirtualService => (ISTIO.0, "VirtualService", "virtualservices", ISTIO.1),
            Self::DestinationRule => (ISTIO.0, "DestinationRule", "destinationrules", ISTIO.1),
            Self::OpenShiftRoute => ("route.openshift.io", "Route", "routes", &["v1"]),
        }
    }

    pub(crate) fn name(self) -> &'static str {
        self.names().1
    }

    pub(crate) fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == name)
    }

    pub(crate) fn kind(self) -> Kind {
        let (group, name, plural, versions) = self.names();
        Kind::namespaced(group, name, plural, versions)
    }

    /// The newest version, for when there is no cluster to ask.
    pub(crate) fn newest_api_version(self) -> String {
        let group = self.names().0;
        if group.is_empty() { "v1".into() } else { format!("{group}/v1") }
    }

    pub(crate) fn api(self) -> Option<RouteApi> {
        match self {
            Self::Service => None,
            Self::Ingress => Some(RouteApi::Ingress),
            Self::HttpRoute
            | Self::GrpcRoute
            | Self::ListenerSet
            | Self::BackendTlsPolicy
            | Self::ConfigMap => Some(RouteApi::Gateway),
            Self::VirtualService | Self::DestinationRule => Some(RouteApi::Istio),
            Self::OpenShiftRoute => Some(RouteApi::OpenShift),
        }
    }

    /// Whether a cluster may lack it.
    pub(crate) fn is_optional(self) -> bool {
        !matches!(self, Self::Service | Self::Ingress | Self::ConfigMap)
    }

    /// Whether it answers for hosts.
    pub(crate) fn carries_traffic(self) -> bool {
        matches!(
            self,
            Self::Ingress | Self::HttpRoute | Self::GrpcRoute | Self::VirtualService | Self::OpenShiftRoute
        )
    }

    /// Whether we see everyone's objects of this kind, and so can adopt one, and not only our own.
    pub(crate) fn is_watched_whoever_owns_it(self) -> bool {
        self.carries_traffic() || self == Self::Service
    }

    /// Whether it has an acceptance, and so a place in status.
    pub(super) fn is_judged(self) -> bool {
        self.carries_traffic() || self == Self::ListenerSet
    }

    /// The fields of its spec that decide where requests go, and so are wholly ours.
    pub(super) fn exclusive_fields(self) -> &'static [&'static str] {
        match self {
            Self::Ingress => &["rules"],
            Self::HttpRoute | Self::GrpcRoute => &["hostnames"],
            Self::OpenShiftRoute => &["path", "alternateBackends"],
            _ => &[],
        }
    }
}

impl fmt::Display for ChildKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
