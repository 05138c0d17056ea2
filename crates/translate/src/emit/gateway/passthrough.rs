//! A TLSRoute, for TLS that ends at the backend. The Gateway sees only the host's name.

use std::borrow::Cow;

use portico_api::ANY_HOST;

use super::{Capability, GatewayTarget, standard, types::RouteRule};
use crate::{
    Problem,
    feature::BackendTls,
    route::{Action, Feature, Match, Protocol, Route, Rule, Site, Sourced},
};

/// Gives the plain HTTP of each host that is passed through a site of its own, unless that is redirected.
pub(super) fn with_sites_for_plain_http(route: &Route) -> Cow<'_, Route> {
    let mut whole = Cow::Borrowed(route);
    let has_its_own = |site: &Site| {
        route.sites.iter().any(|other| {
            !other.is_passed_through() && other.hosts.iter().any(|host| site.hosts.contains(host))
        })
    };
    for site in
        route.sites.iter().filter(|site| site.is_passed_through() && !site.redirects() && !has_its_own(site))
    {
        let mut plain = Site { tls: None, ..site.clone() };
        plain.features.retain(|sourced| sourced.feature != Feature::Passthrough);
        whole.to_mut().sites.push(plain);
    }
    whole
}

pub(super) fn rule(target: &GatewayTarget<'_>, site: &Site, rule: &Rule) -> Result<RouteRule, Problem> {
    let at = site.field.child("tls.passthrough");
    target.require(Capability::TlsRoute, &at)?;
    for Sourced { field, feature, is_default } in site.features_of(rule) {
        match feature {
            Feature::Passthrough | Feature::Protocol(Protocol::Https) | Feature::MaxBodySize(0) => {}
            // It is for plain HTTP.
            Feature::BackendTls(BackendTls::Unverified) if !site.redirects() || target.habits.is_some() => {}
            // The class's are for the routes whose requests can be seen. They refuse nothing.
            Feature::RequestHeaders(_)
            | Feature::ResponseHeaders(_)
            | Feature::Cors(_)
            | Feature::Sticky(_)
            | Feature::StickyByAddress
            | Feature::Timeout(_)
                if *is_default => {}
            Feature::RedirectFrom(_)
            | Feature::DefaultBackend(_)
            | Feature::Protocol(Protocol::Grpc)
            | Feature::Timeout(_)
            | Feature::Rewrite(_)
            | Feature::When(_)
            | Feature::RequestHeaders(_)
            | Feature::ResponseHeaders(_)
            | Feature::Cors(_)
            | Feature::AllowFrom(_)
            | Feature::DenyFrom(_)
            | Feature::BasicAuth(_)
            | Feature::ExternalAuth(_)
            | Feature::RateLimit(_)
            | Feature::MaxBodySize(_)
            | Feature::Sticky(_)
            | Feature::StickyByAddress
            | Feature::BackendTls(_)
            | Feature::Filter(_) => {
                return Err(field
                    .unsupported("a Gateway that passes TLS through sees no request; drop one of the two"));
            }
        }
    }
    let forwards = matches!(rule.action, Action::Forward(_) | Action::Split(_));
    if site.rules.len() > 1 || rule.portable()? != Match::Prefix("") || !forwards {
        return Err(at.unsupported("a TLSRoute sends a whole host to its backends; give only the path /"));
    }
    let takes_all = target.implementation.facts().wildcards_take_all;
    if let Some(host) =
        site.hosts.iter().find(|host| *host == ANY_HOST || (takes_all && host.starts_with('*')))
    {
        return Err(at.unsupported(format_args!("this Gateway cannot pass {host} through; name each host")));
    }
    Ok(RouteRule { backend_refs: standard::backend_refs(rule), ..RouteRule::default() })
}
