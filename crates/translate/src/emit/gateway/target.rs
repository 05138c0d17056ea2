//! What a Gateway can do, as data.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use portico_api::{self as api, ExposureClassSpec, GatewaySettings};
use portico_gate::{GatewayKind, Key};

use super::{Existing, Implementation, implementation::Capability, types::ParentRef};
use crate::{
    ChildKind, Lookup, Problem, Route,
    nginx::settings::Habits,
    route::{Feature, Field, Site},
};

/// The ingress-nginx settings that show a proxy in front of it.
const PROXY_SETTINGS: [&str; 3] = ["use-proxy-protocol", "use-forwarded-headers", "enable-real-ip"];

pub struct GatewayTarget<'a> {
    pub settings: &'a GatewaySettings,
    pub implementation: Implementation,
    pub shared_certificate: bool,
    /// What the cluster's CRDs lack.
    pub not_installed: BTreeSet<Capability>,
    /// The GatewayClass's `status.supportedFeatures`, if it has any.
    pub supported_features: Option<BTreeSet<String>>,
    pub in_use: InUse,
    /// The live routes and listeners of the route, or of the one that it was renamed from.
    pub existing: Vec<Existing>,
    /// The names of the objects that hold the listeners of the Exposure's other routes.
    pub other_listeners: BTreeSet<String>,
    pub client_address: ClientAddress,
    /// Those of ingress-nginx, if the route comes from there.
    pub habits: Option<Habits>,
    /// The port of the Gateway's HTTPS listener, if that is known.
    pub listener_port: Option<i32>,
    /// Others' SecurityPolicies in the Gateway's namespace.
    pub gateway_policies: Vec<super::Stored>,
    /// Those by which such a policy may pick the Gateway, if they are known.
    pub gateway_labels: Option<portico_api::StringMap>,
    pub own_listeners: OwnListeners,
    /// Without one, a login that is to be asked as ingress-nginx asks is refused.
    pub gate: Option<Gate>,
    /// The bundle that serving certificates verify against.
    pub service_ca: Lookup<String>,
    pub cluster_domain: &'a str,
    /// By host.
    pub shared_listeners: BTreeMap<String, SharedListener>,
    /// The path prefixes that other routes have on the route's hosts, each with its object.
    pub other_prefixes: BTreeMap<String, String>,
    /// How older TraefikServices of other routes reach each `service:port`.
    pub other_upstreams: BTreeMap<String, OtherUpstream>,
    /// For a twin that [shares a timeout](Self::shares_a_timeout): the longest that an Ingress states for each
    /// `service:port`.
    pub stated_timeouts: BTreeMap<String, Duration>,
}

/// How another route reaches a Service port.
#[derive(Clone, Debug)]
pub struct OtherUpstream {
    /// It is the same for all that reach the port alike.
    pub mark: String,
    pub timeout: Option<Duration>,
    /// Its kind and name.
    pub object: String,
}

/// What the route's live objects do. They go on doing it, whatever has since been learnt of the Gateway.
#[derive(Debug, Default)]
pub struct InUse {
    pub capabilities: BTreeSet<Capability>,
    /// The names of our own filter objects that rules name.
    pub filters: BTreeSet<String>,
    pub logins: Vec<LiveLogin>,
}

/// Whether the Gateway sees the addresses of clients.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClientAddress {
    Preserved,
    Unknown,
    /// ingress-nginx needed this setting to see them.
    BehindProxy(&'static str),
}

/// How a route gets listeners of its own, for its certificate or for passthrough.
#[derive(Clone, Debug, PartialEq)]
pub enum OwnListeners {
    ListenerSet,
    /// A Gateway of this GatewayClass, which shares the address of the class's Gateway.
    Gateway(String),
    Refused(Problem),
}

impl OwnListeners {
    pub fn kind(&self) -> ChildKind {
        if matches!(self, Self::Gateway(_)) { ChildKind::Gateway } else { ChildKind::ListenerSet }
    }
}

impl<'a> GatewayTarget<'a> {
    /// As on a cluster that serves every kind, and has no route yet.
    pub fn new(class: &ExposureClassSpec, settings: &'a GatewaySettings) -> Self {
        let implementation = Implementation::named_in(settings).unwrap_or_default();
        let is_on = |key: &&str| {
            let value = class.controller_settings().get(*key);
            value.is_some_and(|value| !crate::nginx::is_off(value))
        };
        let client_address = if settings.client_address == Some(api::ClientAddress::Preserved) {
            ClientAddress::Preserved
        } else {
            PROXY_SETTINGS.into_iter().find(is_on).map_or(ClientAddress::Unknown, ClientAddress::BehindProxy)
        };
        Self {
            settings,
            implementation,
            shared_certificate: class.shared_certificate,
            not_installed: BTreeSet::new(),
            supported_features: None,
            in_use: InUse::default(),
            existing: Vec::new(),
            other_listeners: BTreeSet::new(),
            client_address,
            habits: Habits::of(class),
            listener_port: None,
            gateway_policies: Vec::new(),
            gateway_labels: None,
            own_listeners: implementation
                .facts()
                .shared_class
                .map_or(OwnListeners::ListenerSet, |class| OwnListeners::Gateway(class.into())),
            gate: None,
            service_ca: Lookup::Unknown,
            cluster_domain: "cluster.local",
            shared_listeners: BTreeMap::new(),
            other_prefixes: BTreeMap::new(),
            other_upstreams: BTreeMap::new(),
            stated_timeouts: BTreeMap::new(),
        }
    }

    /// Whether the site states no timeout, and has to have the one that other routes give its backends.
    pub fn shares_a_timeout(&self, site: &Site) -> bool {
        self.implementation.facts().upstream_kind.is_some()
            && self.proxy().has_own_backends(site)
            && !site.features.iter().any(|sourced| matches!(sourced.feature, Feature::Timeout(_)))
    }

    /// Whether a timeout is the longest silence, as it was in nginx, and a request has no total.
    pub(super) fn times_gaps(&self) -> bool {
        self.habits.is_some() && self.implementation.facts().times_gaps
    }

    pub(super) fn has(&self, capability: Capability) -> bool {
        self.require(capability, &Field::default()).is_ok()
    }

    pub(super) fn require(&self, capability: Capability, field: &Field) -> Result<(), Problem> {
        let (name, source) = capability.facts();
        if self.not_installed.contains(&capability) {
            return Err(
                field.unsupported(format_args!("this cluster's CRDs have no {name}; install {source}"))
            );
        }
        let is_supported = self.in_use.capabilities.contains(&capability)
            || self.implementation.facts().controller.is_some()
            || self.supported_features.as_ref().is_none_or(|listed| listed.contains(name));
        if is_supported {
            return Ok(());
        }
        Err(field.unsupported(format_args!(
            "the GatewayClass does not list {name} in its supportedFeatures; drop this, or use a Gateway that has it"
        )))
    }

    pub(super) fn keeps_method(&self, route: &Route) -> bool {
        self.proxy().keeps_method(self, route)
    }
}

/// A second listener for a host would conflict with the first, so routes that bring a certificate share one.
pub enum SharedListener {
    /// This route writes it, for routes in its own and these further namespaces.
    Ours { also_for: Vec<String> },
    /// Another route does, in this namespace.
    In(String),
    /// It is there for the host's followed Ingresses.
    At(ParentRef),
}

/// A gate, as far as is known of it.
#[derive(Clone, Debug, PartialEq)]
pub struct Gate {
    /// Where Gateways reach it, with no path.
    pub url: String,
    pub state: GateState,
}

impl Gate {
    /// Where the chart puts it, when it is installed as `portico` in `portico-system`.
    pub const CHART_URL: &str = "http://portico-gate.portico-system.svc:8080";

    pub fn assumed(url: &str) -> Self {
        Self { url: url.to_owned(), state: GateState::Assumed }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum GateState {
    /// It has been seen to be ready, and to have this key.
    Ready(Key),
    /// It has not, so only logins that use it already go on doing so.
    Unseen(Option<Key>),
    /// For a command that has no key, and writes nothing.
    Assumed,
}

/// How a live object has its login asked.
#[derive(Clone, Debug, PartialEq)]
pub enum LiveLogin {
    /// With its settings, as text.
    Directly(String),
    Ticket(GatewayKind, String),
}
