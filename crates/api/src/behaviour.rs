//! What a route does to its requests. A class may give the same as defaults.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Duration, Size, StringMap, is_default, schema, syntax};

/// Behaviour for every route of a class.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Defaults {
    /// Header edits. A route's own edit of a header takes the place of these for that header.
    #[serde(default, skip_serializing_if = "is_default")]
    pub headers: Headers,
    /// CORS, for routes that give none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cors: Option<Cors>,
    /// Guards. A route's own takes the place of the same guard here, and the others stay.
    #[serde(default, skip_serializing_if = "is_default")]
    pub access: Access,
    /// A rate limit, for routes that give none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rate_limit: Option<RateLimit>,
    /// The largest request body, for routes that give none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_body_size: Option<Size>,
    /// Sticky sessions, for routes that give none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sticky: Option<Sticky>,
    /// The timeout, for routes that give none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeout: Option<Duration>,
    /// Filters that always run, before a route's own. Each must exist in the route's namespace.
    #[schemars(length(max = 8))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub filters: Vec<Filter>,
}

/// Edits to HTTP headers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Headers {
    /// Edits on the way to the backend.
    #[serde(default, skip_serializing_if = "is_default")]
    pub request: HeaderEdits,
    /// Edits on the way to the client.
    #[serde(default, skip_serializing_if = "is_default")]
    pub response: HeaderEdits,
}

/// Edits to the headers of a request or a response. Values are plain text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct HeaderEdits {
    /// Headers to set, replacing any of the same name. At most 16.
    #[schemars(schema_with = "schema::headers")]
    #[serde(default, skip_serializing_if = "StringMap::is_empty")]
    pub set: StringMap,
    /// Headers to add beside any of the same name. At most 16.
    #[schemars(schema_with = "schema::headers")]
    #[serde(default, skip_serializing_if = "StringMap::is_empty")]
    pub add: StringMap,
    /// The names of headers to remove. At most 16.
    #[schemars(length(max = 16), inner(length(max = 256), pattern(syntax::TOKEN)))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remove: Vec<String>,
}

/// Which other origins' pages may call the route.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Cors {
    /// The origins, as in https://app.example.com or https://*.example.com; "*" is any.
    #[schemars(length(min = 1, max = 64), inner(length(max = 253), pattern(syntax::ORIGIN)))]
    pub origins: Vec<String>,
    /// The methods that they may use.
    #[schemars(length(max = 16), inner(length(max = 16), pattern(syntax::METHOD)))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub methods: Vec<String>,
    /// The request headers that they may send.
    #[schemars(length(max = 64), inner(length(max = 256), pattern(syntax::TOKEN)))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub headers: Vec<String>,
    /// The response headers that they may read.
    #[schemars(length(max = 64), inner(length(max = 256), pattern(syntax::TOKEN)))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub expose_headers: Vec<String>,
    /// Whether they may send cookies and other credentials.
    #[serde(default, skip_serializing_if = "is_default")]
    pub credentials: bool,
    /// How long a browser may keep the answer to a preflight request.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_age: Option<Duration>,
}

/// Who is let in. A request must pass every guard that is given.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Access {
    /// Only these client addresses or CIDR ranges are let in.
    #[schemars(schema_with = "schema::addresses")]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allow_from: Vec<String>,
    /// These client addresses or CIDR ranges are refused.
    #[schemars(schema_with = "schema::addresses")]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub deny_from: Vec<String>,
    /// A user name and password are asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub basic: Option<BasicAuth>,
    /// Another service decides on each request.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub external: Option<ExternalAuth>,
}

/// HTTP basic authentication.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct BasicAuth {
    /// A Secret in the route's namespace with an htpasswd file.
    #[schemars(length(max = 253), pattern(syntax::NAME))]
    pub secret_name: String,
    /// The words that a browser shows when it asks.
    #[schemars(length(max = 256), pattern(syntax::REALM))]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub realm: Option<String>,
}

/// Authentication by a request to another service.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ExternalAuth {
    /// Gets each request's headers, and lets it in by answering 2xx.
    #[schemars(length(max = 2048), pattern(syntax::URL))]
    pub url: String,
    /// Where a client is redirected when the answer is 401.
    #[serde(rename = "signInURL")]
    #[schemars(length(max = 2048), pattern(syntax::URL))]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sign_in_url: Option<String>,
    /// The headers of the answer that are copied to the request.
    #[schemars(length(max = 64), inner(length(max = 256), pattern(syntax::HEADER_NAME)))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub copy_headers: Vec<String>,
    /// How the service is asked on a Gateway. Absent, it is as with Gateway, and a move off ingress-nginx is held.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub protocol: Option<AuthProtocol>,
}

/// How an auth service is asked on a Gateway.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum AuthProtocol {
    /// Portico's gate asks it as ingress-nginx does.
    Nginx,
    /// The Gateway asks it in its own way.
    Gateway,
}

/// Limits for each client address.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "has(self.requests) || (has(self.connections) && !has(self.per) && !has(self.burst))", "message": "give requests, or connections alone"},
]))]
pub struct RateLimit {
    /// The requests allowed in each period.
    #[schemars(range(min = 1, max = 1_000_000))]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub requests: Option<i32>,
    /// The period. Defaults to 1s.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub per: Option<Duration>,
    /// The requests that may come at once.
    #[schemars(range(min = 1, max = 10_000_000))]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub burst: Option<i32>,
    /// The requests that may be under way at one time.
    #[schemars(range(min = 1, max = 1_000_000))]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub connections: Option<i32>,
}

/// A cookie that sends each client to the same pod.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Sticky {
    /// The cookie's name.
    #[schemars(length(max = 128), pattern(syntax::COOKIE))]
    pub cookie: String,
    /// How long it lasts. Without it, until the browser closes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_age: Option<Duration>,
}

/// TLS from the edge to the backend.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "has(self.verify) && !self.verify ? !has(self.caConfigMap) && !has(self.hostname) : has(self.caConfigMap) && has(self.hostname)", "message": "give caConfigMap and hostname, or verify: false"},
]))]
pub struct BackendTls {
    /// A ConfigMap in the route's namespace whose ca.crt the backend's certificate must verify against.
    #[schemars(length(max = 253), pattern(syntax::NAME))]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ca_config_map: Option<String>,
    /// The name that the backend's certificate must have.
    #[schemars(length(max = 253), pattern(syntax::NAME))]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hostname: Option<String>,
    /// False encrypts without verifying the backend.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verify: Option<bool>,
}

/// An object of the gateway's own in the route's namespace, attached as an ExtensionRef.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Filter {
    /// Its API group, as in traefik.io.
    #[schemars(length(max = 253), pattern(syntax::NAME))]
    pub group: String,
    /// Its kind, as in Middleware.
    #[schemars(length(max = 63), pattern(syntax::KIND))]
    pub kind: String,
    /// Its name.
    #[schemars(length(max = 253), pattern(syntax::NAME))]
    pub name: String,
}
