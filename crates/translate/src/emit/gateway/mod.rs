//! Gateway API. Defaults are spelt out, so that what we write reads the same under every version's CRDs.
//!
//! Each implementation has a module that takes or refuses every feature, and falls back on [`standard`] where it
//! has no way of its own. Whatever a route depends on comes before that route in the output.

mod address;
mod addresses;
mod backend_tls;
mod body_limits;
mod envoy;
mod gate;
mod grpc;
mod habits;
mod implementation;
mod listeners;
mod matches;
mod padding;
mod proxy;
mod registry;

mod passthrough;
mod pattern_order;
mod placement;
mod redirects;
mod routes;
mod standard;
mod stored;
mod target;
mod traefik;
mod types;

use std::collections::{BTreeMap, BTreeSet};

pub use address::{Address, Surroundings};
pub use body_limits::stalling_limits;
pub use envoy::{gate::gate_grant, inherited::Attachment};
pub use gate::{awaited_gate, unlimited_guesses};
pub use implementation::{Capability, Facts, Guarding, Implementation, Pace, Trust};
pub use listeners::{HostListener, listeners, shared_listener_name};
pub(crate) use matches::cookie_pattern;
pub(crate) use placement::MAX_RULES;
pub use placement::{Existing, ExistingSpec, Requests};
use portico_api::StringMap;
pub use stored::Stored;
pub use target::{
    ClientAddress, Gate, GateState, GatewayTarget, InUse, LiveLogin, OtherUpstream, OwnListeners,
    SharedListener,
};
pub use traefik::{TIMEOUT_ANNOTATION, UPSTREAM_ANNOTATION, marked_port, marked_service, plain_match};
pub use types::ParentRef;
use types::RouteRule;

use super::{Content, Manifest};
use crate::{
    ChildKind, Problem,
    annotations::IMPLEMENTATION_ANNOTATION,
    kinds::GATEWAY_GROUP,
    names::derived_name,
    route::{Feature, PathType, Protocol, Route, Rule, Site},
};

pub(super) fn emit(route: &Route, target: &GatewayTarget<'_>) -> Result<Vec<Manifest>, Problem> {
    pattern_order::check(route)?;
    let as_given = route;
    let route = &*passthrough::with_sites_for_plain_http(route);
    let route = &*habits::spelt_out(route, target);
    let route = &*body_limits::spelt_out(route, target);
    let route = &*redirects::with_sites_for_redirect_from(route, target);
    let route = &*gate::with_tickets(route, target)?;
    let mut emitter = Emitter::new(route, target);
    emitter.add_backend_tls()?;
    let own_listeners = emitter.add_listeners()?;
    let mut drafts = Vec::new();
    for (index, site) in route.additions_first() {
        drafts.extend(emitter.draft(index, site, &own_listeners)?);
    }
    emitter.add_routes(&drafts, &own_listeners)?;
    addresses::check_client_address(as_given, target)?;
    emitter.mark_implementation();
    Ok(emitter.manifests)
}

struct Emitter<'a> {
    route: &'a Route,
    target: &'a GatewayTarget<'a>,
    manifests: Vec<Manifest>,
    /// The kinds that have had their first object.
    named: BTreeSet<ChildKind>,
    /// The ConfigMap with the service CA, once there is one.
    service_ca: Option<String>,
    /// The name of the last address list of each role, and what that was made from. A long list is on each of a site's rules.
    last_lists: BTreeMap<&'static str, ((String, Feature), String)>,
}

impl<'a> Emitter<'a> {
    fn new(route: &'a Route, target: &'a GatewayTarget<'a>) -> Self {
        Self {
            route,
            target,
            manifests: Vec::new(),
            named: BTreeSet::new(),
            service_ca: None,
            last_lists: BTreeMap::new(),
        }
    }

    /// The first object of each kind has the route's own name.
    fn name(&mut self, kind: ChildKind, role: &str, identity: &str) -> String {
        let first = !role.starts_with("aside") && self.named.insert(kind) && role.is_empty();
        if first { self.route.name.clone() } else { derived_name(&self.route.name, role, identity) }
    }

    fn add(
        &mut self,
        kind: ChildKind,
        role: &str,
        identity: &str,
        content: Content<impl serde::Serialize>,
    ) -> Result<String, Problem> {
        let name = self.name(kind, role, identity);
        self.manifests.push(self.route.manifest(kind, name.clone(), StringMap::new(), content)?);
        Ok(name)
    }

    fn route_kind(&self, site: &Site) -> Result<ChildKind, Problem> {
        if site.is_passed_through() {
            return Ok(ChildKind::TlsRoute);
        }
        if !site.speaks(Protocol::Grpc) {
            return Ok(ChildKind::HttpRoute);
        }
        if self.target.proxy().serves_grpc_as_http(site) {
            return Ok(ChildKind::HttpRoute);
        }
        grpc::check(site, self.target.times_gaps())?;
        self.target.require(Capability::GrpcRoute, &site.field.child("protocol"))?;
        Ok(ChildKind::GrpcRoute)
    }

    fn serving_rule(&mut self, kind: ChildKind, site: &Site, rule: &Rule) -> Result<RouteRule, Problem> {
        if kind == ChildKind::TlsRoute {
            return passthrough::rule(self.target, site, rule);
        }
        let mut written = self.target.proxy().rule(self, site, rule)?;
        if let Some((body, plain)) = rule.body.zip(written.matches.first()) {
            written.matches = body_limits::matches(site, body, plain);
        }
        if kind == ChildKind::GrpcRoute { grpc::rule(rule, written) } else { Ok(written) }
    }

    fn https_redirect(&mut self, site: &Site, rule: &Rule) -> Result<RouteRule, Problem> {
        let target = self.target;
        target.require(Capability::SchemeRedirect, &site.field.child("tls.http"))?;
        let matched = target.proxy().matches(self, site, rule)?;
        let filter = if target.keeps_method(self.route) {
            target.proxy().https_redirect(self)?.unwrap_or_else(|| redirects::to_https(308))
        } else {
            redirects::to_https(301)
        };
        Ok(RouteRule { matches: vec![matched], filters: vec![filter], ..RouteRule::default() })
    }

    /// Routes that only this implementation can serve say so, for the times when their Gateway cannot be seen.
    fn mark_implementation(&mut self) {
        let is_foreign =
            |kind: ChildKind| !["", GATEWAY_GROUP].contains(&kind.row().group) || kind == ChildKind::Gateway;
        let has_condition = |rule: &Rule| rule.conditions().next().is_some();
        let is_particular = self.manifests.iter().any(|manifest| is_foreign(manifest.kind))
            || self.route.sites.iter().any(|site| site.addition.is_some())
            || self.route.rules().any(|rule| rule.path_type == PathType::Regex || has_condition(rule));
        if is_particular && self.target.implementation.facts().controller.is_some() {
            for route in self.manifests.iter_mut().filter(|manifest| manifest.kind.carries_traffic()) {
                let name = self.target.implementation.name();
                route.metadata.annotations.insert(IMPLEMENTATION_ANNOTATION.into(), name.into());
            }
        }
    }
}
