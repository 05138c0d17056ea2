use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Access, BackendTls, CertificateOptions, Cors, Duration, Filter, Headers, Issuer, PortRef, RateLimit,
    Redirect, Respond, Size, Sticky, StringMap, WeightedBackend, When, is_default, schema, syntax,
};

/// A way in from outside the cluster.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
#[schemars(extend("x-kubernetes-validations" = [
    {
        "rule": "!(has(self.alignOnly) && self.alignOnly) || !has(self.hosts) || size(self.hosts) == 0 || (size(self.hosts) == 1 && self.hosts[0] != '*')",
        "fieldPath": ".hosts",
        "message": "alignOnly takes at most one host, which cannot be *",
    },
    {
        "rule": "!(has(self.alignOnly) && self.alignOnly) || !((has(self.paths) && size(self.paths) > 0) || has(self.defaultBackend) || has(self.tls) || has(self.timeout))",
        "fieldPath": ".alignOnly",
        "message": "alignOnly keeps only the host, so cannot be combined with paths, defaultBackend, tls or timeout",
    },
    {
        "rule": "!(has(self.alignOnly) && self.alignOnly) || !((has(self.redirectFrom) && size(self.redirectFrom) > 0) || has(self.headers) || has(self.cors) || has(self.access) || has(self.rateLimit) || has(self.maxBodySize) || has(self.sticky) || has(self.backendTLS) || (has(self.filters) && size(self.filters) > 0))",
        "fieldPath": ".alignOnly",
        "message": "alignOnly keeps only the host, so cannot be combined with what a route does to requests",
    },
    {
        "rule": "!(has(self.httpOnly) && self.httpOnly && has(self.tls))",
        "fieldPath": ".httpOnly",
        "message": "give httpOnly or tls, not both",
    },
]))]
pub struct Route {
    /// The name of the route's object. Defaults to the Exposure's. Routes that share a name make one
    /// Ingress, so must agree on class and annotations.
    #[schemars(length(max = 253), pattern(syntax::NAME))]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The ExposureClass for this route, instead of the Exposure's.
    #[schemars(length(max = 253), pattern(syntax::NAME))]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub class_name: Option<String>,
    /// The route API, instead of the class's: Auto, Ingress, Gateway, Istio or OpenShift.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub via: Option<Via>,
    /// When to remove this route's objects in an API that it has left, instead of the class's rule.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retire: Option<Retire>,
    /// The hosts to answer on, at most 128. Defaults to the class's hostTemplate; "*" is any host.
    #[schemars(schema_with = "schema::hosts")]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hosts: Vec<String>,
    /// The Service's port, by name or number. Optional when it has only one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub port: Option<PortRef>,
    /// The protocol to the backend: HTTP (the default), HTTPS or GRPC.
    #[serde(default, skip_serializing_if = "is_default")]
    pub protocol: BackendProtocol,
    /// The paths to serve, at most 256. Defaults to "/", or to none with a defaultBackend.
    #[schemars(length(max = schema::MAX_PATHS))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<Path>,
    /// Where requests go that match no path. Ingress only.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub default_backend: Option<Backend>,
    /// Serve HTTPS. Empty, it uses the platform's certificate.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tls: Option<Tls>,
    /// How long the backend may take to answer, as in 60s.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeout: Option<Duration>,
    /// Further hosts that redirect to the first one, keeping the path. At most 16.
    #[schemars(schema_with = "schema::named_hosts")]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub redirect_from: Vec<String>,
    /// Edits to the headers of requests and responses.
    #[serde(default, skip_serializing_if = "is_default")]
    pub headers: Headers,
    /// Which other origins' pages may call the route.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cors: Option<Cors>,
    /// Who is let in.
    #[serde(default, skip_serializing_if = "is_default")]
    pub access: Access,
    /// Limits for each client address.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rate_limit: Option<RateLimit>,
    /// The largest request body, as in 512Ki; 0 is no limit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_body_size: Option<Size>,
    /// Send each client to the same pod, by a cookie.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sticky: Option<Sticky>,
    /// Speak TLS to the backend, and verify it in this way.
    #[serde(rename = "backendTLS")]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub backend_tls: Option<BackendTls>,
    /// The class's defaults that this route goes without, as in access.external.
    #[schemars(length(max = 32), inner(length(max = 280), pattern(syntax::DEFAULT_NAME)))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skip_defaults: Vec<String>,
    /// The gateway's own filters, for what no field says. Gateway API only. At most 8.
    #[schemars(length(max = 8))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub filters: Vec<Filter>,
    /// Annotations for the route's objects, by API. With any entry here, the route can be expressed only
    /// in the APIs that have one, even an empty one. No entry releases a guard: see waive.
    #[serde(default, skip_serializing_if = "is_default")]
    pub annotations: RouteAnnotations,
    /// Annotations that stay on the Ingress and do not hold a move. A guard needs its exact key; for others, "*"
    /// matches any run of characters.
    #[schemars(length(max = 128), inner(length(max = 317), pattern(syntax::KEY_PATTERN)))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub waive: Vec<String>,
    /// In place of tls: no HTTPS is wanted, though a default certificate gave some.
    #[serde(default, skip_serializing_if = "is_default")]
    pub http_only: bool,
    /// Only keep the host right in someone else's Ingress called `name`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub align_only: bool,
}

/// Requests to match, and where they go.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
#[schemars(extend("anyOf" = schema::plain_or_regex(), "x-kubernetes-validations" = [{
    "rule": "(has(self.service) || has(self.port) ? 1 : 0) + (has(self.backends) && size(self.backends) > 0 ? 1 : 0) + (has(self.redirect) ? 1 : 0) + (has(self.respond) ? 1 : 0) <= 1 && !(has(self.rewrite) && (has(self.redirect) || has(self.respond)))",
    "message": "give one of service, backends, redirect and respond, and a rewrite only with the first two",
}]))]
pub struct Path {
    /// The path to match. It starts with "/" and holds no space, quote, "#" or ";", and braces only as a Regex.
    #[schemars(length(max = 1024), pattern(syntax::PATH_OR_PATTERN))]
    pub path: String,
    /// Prefix (the default, by whole segments), Exact, Regex (RE2, for the whole path; tried in order, after
    /// exact paths and before prefixes), or ImplementationSpecific (Ingress only, unless the path is "/").
    #[serde(rename = "type")]
    #[serde(default, skip_serializing_if = "is_default")]
    pub type_: PathType,
    /// Replaces the matched part of the path on the way to the backend. After a Regex it is the whole
    /// path, with $1 to $9 for captures.
    #[schemars(length(max = 1024), pattern(syntax::CAPTURING_REWRITE))]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rewrite: Option<String>,
    /// Another Service in this namespace to send these requests to.
    #[schemars(pattern(syntax::LABEL))]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub service: Option<String>,
    /// The port, by name or number. Defaults to the route's port on the Exposure's own Service, else to
    /// the Service's only port.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub port: Option<PortRef>,
    /// What a request must have, beside its path.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub when: Option<When>,
    /// Backends that share these requests by weight, in place of service. At most 16.
    #[schemars(length(max = 16))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub backends: Vec<WeightedBackend>,
    /// Redirect these requests.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub redirect: Option<Redirect>,
    /// Answer these requests at the edge.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub respond: Option<Respond>,
}

/// A Service and port in the Exposure's namespace.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Backend {
    /// The Service. Defaults to the Exposure's.
    #[schemars(pattern(syntax::LABEL))]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub service: Option<String>,
    /// Its port, by name or number. Optional when it has only one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub port: Option<PortRef>,
}

/// HTTPS at the edge.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
#[schemars(extend("x-kubernetes-validations" = [
    {
        "rule": "(has(self.issue) && self.issue) || !(has(self.issuer) || has(self.options))",
        "fieldPath": ".issue",
        "message": "issuer and options need issue",
    },
    {
        "rule": "!(has(self.passthrough) && self.passthrough) || !(has(self.secretName) || (has(self.issue) && self.issue))",
        "fieldPath": ".passthrough",
        "message": "with passthrough the backend has the certificate, so give neither secretName nor issue",
    },
]))]
pub struct Tls {
    /// The TLS Secret with the certificate for the hosts.
    #[schemars(length(max = 253), pattern(syntax::NAME))]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret_name: Option<String>,
    /// Have an issuer fill the Secret, which defaults to the route's name and "-edge-tls".
    #[serde(default, skip_serializing_if = "is_default")]
    pub issue: bool,
    /// What plain HTTP requests get: Redirect or Allow. Without it, an Ingress controller does its own
    /// default and the other APIs redirect.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub http: Option<PlainHttp>,
    /// Who signs the certificate, instead of the class's issuer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub issuer: Option<Issuer>,
    /// What to ask of the issuer, beside the hosts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub options: Option<CertificateOptions>,
    /// Pass TLS on to the backend, unread. Only the host can then be matched.
    #[serde(default, skip_serializing_if = "is_default")]
    pub passthrough: bool,
}

/// Annotations for a route's objects, by API.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RouteAnnotations {
    /// For the objects of every API. Only a guard among them holds a move.
    #[schemars(schema_with = "schema::annotations")]
    #[serde(default, skip_serializing_if = "StringMap::is_empty")]
    pub all: StringMap,
    /// For Ingresses.
    #[schemars(schema_with = "schema::annotations")]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ingress: Option<StringMap>,
    /// For HTTPRoutes and GRPCRoutes.
    #[schemars(schema_with = "schema::annotations")]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gateway: Option<StringMap>,
    /// For VirtualServices.
    #[schemars(schema_with = "schema::annotations")]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub istio: Option<StringMap>,
    /// For OpenShift Routes.
    #[schemars(schema_with = "schema::annotations")]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub openshift: Option<StringMap>,
}

impl RouteAnnotations {
    /// The entry for `api`, if there is one.
    pub fn get(&self, api: RouteApi) -> Option<&StringMap> {
        match api {
            RouteApi::Ingress => self.ingress.as_ref(),
            RouteApi::Gateway => self.gateway.as_ref(),
            RouteApi::Istio => self.istio.as_ref(),
            RouteApi::OpenShift => self.openshift.as_ref(),
        }
    }
}

/// When a replaced route is removed. One in any other API is kept, and kept up to date.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Retire {
    /// The APIs whose replaced routes may be removed.
    #[schemars(length(max = 16))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub from: Vec<RouteApi>,
    /// How long the new route must have been accepted, counted from the later of its acceptance and this
    /// request. Defaults to 1h.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<Duration>,
}

/// An API that routes can be made in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum RouteApi {
    /// Kubernetes' own Ingress.
    Ingress,
    /// Gateway API.
    Gateway,
    /// Istio's VirtualService.
    Istio,
    /// OpenShift's Route.
    OpenShift,
}

impl RouteApi {
    /// Every API.
    pub const ALL: &[Self] = &[Self::Ingress, Self::Gateway, Self::Istio, Self::OpenShift];

    /// The name of its section in a class, and of its entry in a route's annotations.
    pub fn key(self) -> &'static str {
        match self {
            Self::Ingress => "ingress",
            Self::Gateway => "gateway",
            Self::Istio => "istio",
            Self::OpenShift => "openshift",
        }
    }
}

impl fmt::Display for RouteApi {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// The choice of a route API.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[non_exhaustive]
pub enum Via {
    /// The first of Gateway, Istio and OpenShift that the class has a section for, the cluster serves and
    /// can express the route; else Ingress.
    #[default]
    Auto,
    /// Kubernetes' own Ingress.
    Ingress,
    /// Gateway API.
    Gateway,
    /// Istio's VirtualService.
    Istio,
    /// OpenShift's Route.
    OpenShift,
}

impl Via {
    /// The API that is asked for, unless the choice is left open.
    pub fn api(self) -> Option<RouteApi> {
        match self {
            Self::Auto => None,
            Self::Ingress => Some(RouteApi::Ingress),
            Self::Gateway => Some(RouteApi::Gateway),
            Self::Istio => Some(RouteApi::Istio),
            Self::OpenShift => Some(RouteApi::OpenShift),
        }
    }
}

/// The protocol from the edge to a backend.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[non_exhaustive]
#[serde(rename_all = "UPPERCASE")]
pub enum BackendProtocol {
    /// Plain HTTP.
    #[default]
    Http,
    /// HTTP over TLS.
    Https,
    /// gRPC without TLS.
    Grpc,
}

/// How a path is matched.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[non_exhaustive]
pub enum PathType {
    /// The path and what is under it, by whole segments.
    #[default]
    Prefix,
    /// The path alone.
    Exact,
    /// As the Ingress controller sees fit.
    ImplementationSpecific,
    /// An RE2 pattern for the whole path. It minds case unless it starts with (?i).
    Regex,
}

/// What plain HTTP requests get on a route with TLS.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum PlainHttp {
    /// A redirect to HTTPS.
    Redirect,
    /// The same answer as over HTTPS.
    Allow,
}
