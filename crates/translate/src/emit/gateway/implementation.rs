//! What differs between Gateway implementations. Each has a folder with its [`Proxy`], and only this file names them.

use std::time::Duration;

use portico_gate::GatewayKind;

use crate::{ChildKind, emit::Abilities};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Implementation {
    #[default]
    Standard,
    Traefik,
    EnvoyGateway,
}

/// The default is an implementation of which nothing is known.
#[derive(Clone, Copy, Default)]
pub struct Facts {
    pub name: &'static str,
    /// Its GatewayClasses' `controllerName`. Without one, only their `supportedFeatures` say what it can do.
    pub controller: Option<&'static str>,
    /// One of its own kinds, and what a cluster that does not serve that lacks.
    pub own_kind: Option<(ChildKind, Capability)>,
    /// Its kind that stands between a route and a Service's port.
    pub upstream_kind: Option<ChildKind>,
    /// Its chart's GatewayClass, if all Gateways of a class answer at one address. Else a Gateway has its own, with its
    /// ListenerSets.
    pub shared_class: Option<&'static str>,
    pub guards: Guarding,
    /// How it puts a login to the gate, if it can.
    pub gate: Option<GatewayKind>,
    /// Whether a time-out can be the longest silence, as it was in nginx.
    pub times_gaps: bool,
    /// Whether a TLSRoute for a wildcard would take the connections of other routes' hosts.
    pub wildcards_take_all: bool,
    /// Whether it knows a backend or a filter by its namespace and name with only a dash between.
    pub joins_names: bool,
    pub abilities: Abilities,
    pub pace: Pace,
    pub trust: Trust,
}

/// Where a guard is attached.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Guarding {
    /// A rule names it, and may be skipped while it is missing.
    #[default]
    ByFilter,
    /// It names a whole route.
    ByPolicy,
}

/// The default is a Gateway that serves whatever it has accepted, and needs a guard before its route.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Pace {
    /// How long it may take to apply an object, even one that it reports as accepted.
    pub lag: Duration,
    /// How long it takes to report on one route, if it serves no change before it has reported on every changed route.
    pub report: Duration,
    /// Whether a rule refuses its requests while its guard is missing. Then writing the route is what closes a path.
    pub fails_closed: bool,
}

/// What a Gateway's own settings may do, which Portico cannot read. The default is one of which nothing is known.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own")]
pub struct Trust {
    /// Whether our tests have seen it enforce guards.
    pub is_tested: bool,
    /// Whether its proxy may also serve Ingresses that name no class.
    pub may_serve_ingresses: bool,
    /// Whether it ends a request that takes long to read, whatever its route says.
    pub cuts_slow_requests: bool,
    /// Whether it turns HTTP/2 off, and so gRPC, where two certificates overlap.
    pub may_lack_http2: bool,
    /// Whether it counts only the requests that have passed a password or a login.
    pub limits_after_login: bool,
    /// The key of a Secret from which it reads passwords. Without one, that is the only key.
    pub password_key: Option<&'static str>,
    /// Those that it reads, the best first.
    pub password_hashes: &'static [crate::passwords::Hash],
}

/// What not every Gateway can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Capability {
    Timeouts,
    MethodMatching,
    PathRewrite,
    HostRewrite,
    ResponseHeaders,
    Cors,
    SchemeRedirect,
    PortRedirect,
    PathRedirect,
    Redirect303,
    Redirect307,
    Redirect308,
    GrpcRoute,
    TlsRoute,
    ListenerSet,
    BackendTlsPolicy,
    TraefikMiddleware,
    EnvoyGatewayKinds,
}

impl Capability {
    /// Its name in `supportedFeatures`, and what brings it to a cluster.
    pub(super) fn facts(self) -> (&'static str, &'static str) {
        match self {
            Self::Timeouts => ("HTTPRouteRequestTimeout", "Gateway API 1.2"),
            Self::MethodMatching => ("HTTPRouteMethodMatching", "Gateway API"),
            Self::PathRewrite => ("HTTPRoutePathRewrite", "Gateway API"),
            Self::HostRewrite => ("HTTPRouteHostRewrite", "Gateway API"),
            Self::ResponseHeaders => ("HTTPRouteResponseHeaderModification", "Gateway API"),
            Self::Cors => ("HTTPRouteCORS", "Gateway API 1.5"),
            Self::SchemeRedirect => ("HTTPRouteSchemeRedirect", "Gateway API"),
            Self::PortRedirect => ("HTTPRoutePortRedirect", "Gateway API"),
            Self::PathRedirect => ("HTTPRoutePathRedirect", "Gateway API"),
            Self::Redirect303 => ("HTTPRoute303RedirectStatusCode", "Gateway API 1.5"),
            Self::Redirect307 => ("HTTPRoute307RedirectStatusCode", "Gateway API 1.5"),
            Self::Redirect308 => ("HTTPRoute308RedirectStatusCode", "Gateway API 1.5"),
            Self::GrpcRoute => ("GRPCRoute", "Gateway API 1.1"),
            Self::TlsRoute => ("TLSRoute", "Gateway API 1.5"),
            Self::ListenerSet => ("ListenerSet", "Gateway API 1.5"),
            Self::BackendTlsPolicy => ("BackendTLSPolicy", "Gateway API 1.4"),
            Self::TraefikMiddleware => ("Middleware", "Traefik's CRDs"),
            Self::EnvoyGatewayKinds => ("kinds of gateway.envoyproxy.io", "Envoy Gateway's CRDs"),
        }
    }
}
