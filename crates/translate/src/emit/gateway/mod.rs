//! Gateway API. Defaults are spelt out, so that what we write reads the same under every version's CRDs.
//!
//! Each implementation has a module that takes or refuses every feature, and falls back on [`standard`] where it
//! has no way of its own. Whatever a route depends on comes before that route in the output.

mod address;
mod addresses;
mod backend_tls;
mod envoy;
mod gate;
mod grpc;
mod habits;
mod listeners;
mod matches;
mod pace;
mod passthrough;
mod placement;
mod redirects;
mod routes;
mod standard;
mod stored;
mod target;
mod traefik;
mod types;

use std::collections::BTreeSet;

pub use address::{Address, Surroundings};
pub use envoy::gate::gate_grant;
pub use gate::{Gate, GateState, LiveLogin, awaited_gate};
pub use listeners::{SharedListener, shared_listener_name};
pub use pace::Pace;
pub(crate) use placement::MAX_RULES;
pub use placement::{Existing, ExistingSpec, Requests};
use portico_api::StringMap;
pub use stored::Stored;
pub use target::{Capability, ClientAddress, Implementation, InUse, OwnListeners, Target};
pub use traefik::{UPSTREAM_ANNOTATION, USUAL_CLASS as USUAL_TRAEFIK_CLASS, plain_match};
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

pub(super) fn emit(route: &Route, target: &Target<'_>) -> Result<Vec<Manifest>, Problem> {
    let as_given = route;
    let route = &*passthrough::with_sites_for_plain_http(route);
    let route = &*habits::spelt_out(route, target);
    let route = &*redirects::with_sites_for_redirect_from(route, target);
    let route = &*gate::with_tickets(route, target)?;
    let mut emitter =
        Emitter { route, target, manifests: Vec::new(), named: BTreeSet::new(), service_ca: None };
    emitter.add_backend_tls()?;
    let own_listeners = emitter.add_listeners()?;
    let mut drafts = Vec::new();
    for (index, site) in route.asides_first() {
        drafts.extend(emitter.draft(index, site, &own_listeners)?);
    }
    emitter.add_routes(&drafts, &own_listeners)?;
    addresses::check_client_address(as_given, target)?;
    emitter.mark_implementation();
    Ok(emitter.manifests)
}

struct Emitter<'a> {
    route: &'a Route,
    target: &'a Target<'a>,
    manifests: Vec<Manifest>,
    /// The kinds that have had their first object.
    named: BTreeSet<ChildKind>,
    /// The ConfigMap with the service CA, once there is one.
    service_ca: Option<String>,
}

impl Emitter<'_> {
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
        if self.target.implementation == Implementation::Traefik && traefik::serves_grpc_as_http(site) {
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
        let written = match self.target.implementation {
            Implementation::Standard => standard::rule(self.target, site, rule)?,
            Implementation::Traefik => traefik::rule(self, site, rule)?,
            Implementation::EnvoyGateway => envoy::rule(self, site, rule)?,
        };
        if kind == ChildKind::GrpcRoute { grpc::rule(rule, written) } else { Ok(written) }
    }

    fn https_redirect(&mut self, site: &Site, rule: &Rule) -> Result<RouteRule, Problem> {
        let target = self.target;
        target.require(Capability::SchemeRedirect, &site.field.child("tls.http"))?;
        let keeps_method = target.keeps_method();
        let standard = redirects::to_https(if keeps_method { 308 } else { 301 });
        let (matched, filter) = match target.implementation {
            Implementation::Standard => (matches::standard(site, rule)?, standard),
            Implementation::Traefik if keeps_method => {
                (traefik::matches(self, site, rule)?, traefik::https_redirect(self)?)
            }
            Implementation::Traefik => (traefik::matches(self, site, rule)?, standard),
            Implementation::EnvoyGateway => (envoy::matches(self, site, rule)?, standard),
        };
        Ok(RouteRule { matches: vec![matched], filters: vec![filter], ..RouteRule::default() })
    }

    /// Routes that only this implementation can serve say so, for the times when their Gateway cannot be seen.
    fn mark_implementation(&mut self) {
        let is_foreign =
            |kind: ChildKind| !["", GATEWAY_GROUP].contains(&kind.row().group) || kind == ChildKind::Gateway;
        let has_condition =
            |rule: &Rule| rule.features.iter().any(|it| matches!(it.feature, Feature::When(_)));
        let is_particular = self.manifests.iter().any(|manifest| is_foreign(manifest.kind))
            || self.route.sites.iter().any(|site| site.aside.is_some())
            || self.route.rules().any(|rule| rule.path_type == PathType::Regex || has_condition(rule));
        if is_particular && self.target.implementation != Implementation::Standard {
            for route in self.manifests.iter_mut().filter(|manifest| manifest.kind.carries_traffic()) {
                let name = self.target.implementation.name();
                route.metadata.annotations.insert(IMPLEMENTATION_ANNOTATION.into(), name.into());
            }
        }
    }
}
