//! What a twin is built from, and what comes of that.

use std::collections::BTreeSet;

use k8s_openapi::api::networking::v1::{HTTPIngressPath, Ingress, IngressServiceBackend};
use portico_api as api;
use portico_api::{Defaults, PortRef, StringMap};

use super::Hold;
use crate::{
    emit::Abilities,
    host::{Entry, Guard, Services, Source},
    route::{Route, Tls},
};

pub struct Followed<'a> {
    /// Without what is waived.
    pub ingress: &'a Ingress,
    pub source: &'a Source,
    /// The twin's.
    pub name: &'a str,
    /// The class's own.
    pub defaults: &'a Defaults,
    /// The same, with what the controller does by itself.
    pub all_defaults: &'a Defaults,
    /// The controller's, without what is waived.
    pub settings: &'a StringMap,
    pub services: Services<'a>,
    /// Gives the path of a Service's sticky cookie.
    pub cookie_path: &'a dyn Fn(&str) -> crate::feature::CookiePath,
    pub abilities: Abilities,
    /// Whether the new side has a table, by which fitting puts the rules in order.
    pub is_ranked: bool,
}

/// What an Ingress has on one host.
pub struct OnHost<'a> {
    pub name: &'a str,
    /// Its own, in the table's order.
    pub entries: &'a [&'a Entry],
    /// The host's, whichever Ingress has it.
    pub server_snippet: Option<&'a str>,
    /// Absent if the Gateway cannot serve the host over HTTPS.
    pub tls: Option<Tls>,
    /// Whether any Ingress passes the host's TLS through.
    pub is_passed_through: bool,
    /// Whether an Exposure has a route on it at the Gateway.
    pub has_strangers: bool,
}

/// A twin before it is fitted.
#[derive(Default)]
pub struct Built {
    pub route: Route,
    /// Each with its host.
    pub holds: Vec<(String, Hold)>,
    /// The keys that change nothing that matters, each with what then differs.
    pub tuning: BTreeSet<(String, &'static str)>,
    /// The powers that the Ingress asks for, as an Exposure would.
    pub asked: api::Route,
}

impl Followed<'_> {
    pub(super) fn annotations(&self) -> &StringMap {
        static NONE: StringMap = StringMap::new();
        self.ingress.metadata.annotations.as_ref().unwrap_or(&NONE)
    }

    pub(super) fn paths_on(&self, host: &str) -> impl Iterator<Item = &HTTPIngressPath> {
        let rules = self.ingress.spec.iter().flat_map(|spec| &spec.rules).flatten();
        let on_the_host = rules.filter(move |rule| rule.host.as_deref().unwrap_or(api::ANY_HOST) == host);
        on_the_host.flat_map(|rule| &rule.http).flat_map(|http| &http.paths)
    }
}

pub(super) fn port_of(service: &IngressServiceBackend) -> PortRef {
    let port = service.port.clone().unwrap_or_default();
    port.number.map_or_else(|| PortRef::Name(port.name.unwrap_or_default()), PortRef::Number)
}

/// Whether one of the guards, or one of those of which any will do, is `wanted`.
pub(super) fn has(guards: &[Guard], wanted: fn(&Guard) -> bool) -> bool {
    guards.iter().any(|guard| match guard {
        Guard::AnyOf(choices) => has(choices, wanted),
        guard => wanted(guard),
    })
}
