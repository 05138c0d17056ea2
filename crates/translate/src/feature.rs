//! What a route may do beyond forwarding requests.

use std::{collections::BTreeMap, time::Duration};

use portico_api::StringMap;
use portico_gate::Login;

use crate::{
    ChildKind,
    host::{DEFAULT_BODY_SIZE, Guard},
    service::Backend,
};

#[derive(Clone, Debug, PartialEq)]
pub enum Feature {
    /// Where requests go that match no rule.
    DefaultBackend(Backend),
    Protocol(Protocol),
    /// Zero is no limit.
    Timeout(Duration),
    /// Replaces the matched part of the path. After a pattern it is the whole path, with `$n` for captures.
    Rewrite(String),
    /// The rule matches only requests that meet all of these.
    When(Vec<Condition>),
    /// Further hosts that redirect to the site's first, keeping the path.
    RedirectFrom(Vec<String>),
    /// A site may have two of each direction, the class's and its own. They share no name.
    RequestHeaders(HeaderEdits),
    ResponseHeaders(HeaderEdits),
    Cors(Cors),
    /// Addresses or CIDR ranges.
    AllowFrom(Vec<String>),
    DenyFrom(Vec<String>),
    BasicAuth(BasicAuth),
    ExternalAuth(ExternalAuth),
    RateLimit(RateLimit),
    /// In bytes. Zero is no limit.
    MaxBodySize(u64),
    Sticky(Sticky),
    /// Each client address keeps to one pod. Only a followed Ingress has it.
    StickyByAddress,
    /// The backend speaks TLS, and is verified in this way.
    BackendTls(BackendTls),
    /// TLS ends at the backend.
    Passthrough,
    Filter(Filter),
}

impl Feature {
    /// Whether it is there to refuse requests. A filter may be.
    pub fn is_guard(&self) -> bool {
        match self {
            Self::AllowFrom(_)
            | Self::DenyFrom(_)
            | Self::BasicAuth(_)
            | Self::ExternalAuth(_)
            | Self::RateLimit(_)
            | Self::Filter(_) => true,
            Self::MaxBodySize(bytes) => (1..DEFAULT_BODY_SIZE).contains(bytes),
            Self::DefaultBackend(_)
            | Self::Protocol(_)
            | Self::Timeout(_)
            | Self::Rewrite(_)
            | Self::When(_)
            | Self::RedirectFrom(_)
            | Self::RequestHeaders(_)
            | Self::ResponseHeaders(_)
            | Self::Cors(_)
            | Self::Sticky(_)
            | Self::StickyByAddress
            | Self::BackendTls(_)
            | Self::Passthrough => false,
        }
    }

    /// The same, less how an auth service is asked, which does not make a login another guard.
    #[must_use]
    pub fn without_protocol(&self) -> Self {
        let mut feature = self.clone();
        if let Self::ExternalAuth(auth) = &mut feature {
            (auth.protocol, auth.options) = (None, None);
        }
        feature
    }
}

/// How a backend is spoken to, where that is not plain HTTP.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Protocol {
    Https,
    Grpc,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Condition {
    /// Only a followed Ingress has it.
    Method(String),
    Header {
        name: String,
        value: String,
    },
    /// The pattern matches the whole value.
    HeaderPattern {
        name: String,
        pattern: String,
    },
    Cookie {
        name: String,
        value: String,
    },
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct HeaderEdits {
    pub set: StringMap,
    pub add: StringMap,
    pub remove: Vec<String>,
}

impl HeaderEdits {
    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.set.keys().chain(self.add.keys()).chain(&self.remove)
    }

    /// Drops every edit of the header.
    pub fn forget(&mut self, header: &str) {
        self.set.retain(|name, _| !name.eq_ignore_ascii_case(header));
        self.add.retain(|name, _| !name.eq_ignore_ascii_case(header));
        self.remove.retain(|name| !name.eq_ignore_ascii_case(header));
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cors {
    pub origins: Vec<String>,
    pub methods: Vec<String>,
    pub headers: Vec<String>,
    pub expose_headers: Vec<String>,
    pub credentials: bool,
    pub max_age: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct BasicAuth {
    pub secret: String,
    pub realm: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ExternalAuth {
    pub url: String,
    pub sign_in_url: Option<String>,
    pub copy_headers: Vec<String>,
    /// Absent, each API asks in its own way, and no one has said that this will do.
    pub protocol: Option<AuthProtocol>,
    /// For that protocol, once they have been read.
    pub options: Option<Box<LoginOptions>>,
    /// Only Gateway API's emitter fills it in, for itself.
    pub gate: Option<GateCall>,
}

/// How an auth service is asked on a Gateway.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AuthProtocol {
    /// By the gate, as ingress-nginx asks.
    Nginx,
    /// By the Gateway itself.
    Gateway,
}

/// All that ingress-nginx does for a login.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LoginOptions {
    /// It has no hosts yet.
    pub settings: Login,
    /// Whether a client that the site's own address list allows need not log in, and any other may.
    pub satisfies_any: bool,
    /// A rule whose path starts with one of these has no login.
    pub open_paths: Vec<String>,
    /// The further cookies that the auth service renews.
    pub cookies: Vec<String>,
    /// The names of the annotations that it was read from, beside those that have fields.
    pub read: Vec<&'static str>,
    /// Whether a `configuration-snippet` copies from the answer.
    pub copies_by_snippet: bool,
    /// A snippet that it rests on, and that the controller does not run.
    pub ignored_snippet: Option<&'static str>,
    /// A snippet that edits the request before the auth service sees it.
    pub early_edit: Option<&'static str>,
    /// Whether its hosts have aliases, for which nginx's `$server_name` is not the request's host.
    pub has_aliases: bool,
}

/// What a Gateway needs to put a login to the gate.
#[derive(Clone, Debug, PartialEq)]
pub struct GateCall {
    pub url: String,
    pub ticket: String,
    /// The request headers that the gate decides.
    pub headers: Vec<String>,
    /// The further cookies that the auth service renews.
    pub cookies: Vec<String>,
}

/// For each client address.
#[derive(Clone, Debug, PartialEq)]
pub struct RateLimit {
    pub requests: Option<u32>,
    pub per: Duration,
    pub burst: Option<u32>,
    pub connections: Option<u32>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Sticky {
    pub cookie: String,
    pub max_age: Option<Duration>,
    pub scope: CookieScope,
}

/// Which requests a browser sends a cookie with. By default, all for its host.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CookieScope {
    /// By Service.
    pub paths: BTreeMap<String, CookiePath>,
    pub domain: Option<String>,
    pub same_site: Option<&'static str>,
    pub is_secure: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CookiePath {
    pub path: String,
    /// It may cover another Service's paths too, whose cookie of the same name would overwrite it.
    pub is_contested: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum BackendTls {
    Unverified,
    Verified { ca_config_map: String, hostname: String },
}

/// An implementation's own object in the route's namespace.
#[derive(Clone, Debug, PartialEq)]
pub struct Filter {
    pub group: String,
    pub kind: String,
    pub name: String,
}

impl Filter {
    /// Each `GROUP/KIND/NAME` of a list with commas. Nothing for an item that is not one.
    pub fn listed(text: &str) -> impl Iterator<Item = Option<Self>> {
        text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(|item| {
            let parts: Vec<_> = item.split('/').map(str::to_owned).collect();
            let [group, kind, name] = parts.try_into().ok()?;
            (!kind.is_empty() && !name.is_empty()).then_some(Self { group, kind, name })
        })
    }

    /// What it is in a table. Nothing if it is of a kind that cannot be a guard.
    pub fn guard(&self) -> Option<Guard> {
        let may_refuse = ChildKind::from_name(&self.kind).is_none_or(|kind| kind == ChildKind::Middleware);
        may_refuse.then(|| Guard::Opaque { name: format!("{}/{}", self.kind, self.name) })
    }
}
