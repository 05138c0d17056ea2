//! A rule in Gateway API's standard channel.

mod proxy;
mod table;

use std::time::Duration;

use portico_api::is_host;
pub(super) use proxy::Standard;
pub(super) use table::preflight;

use super::{
    Capability, GatewayTarget, matches, redirects,
    types::{
        self, BackendRef, Direction, Filter, Header, HeaderModifier, ObjectRef, PathModifier, RouteRule,
        Timeouts,
    },
};
use crate::{
    Problem,
    emit::no_default_backend,
    feature::{BackendTls, Cors, HeaderEdits},
    nginx::settings::{READ_TIMEOUT, USUAL_READ_TIMEOUT},
    route::{Action, Feature, Field, Match, Rule, Site, Sourced, rooted},
    service::Backend,
};

pub(in crate::emit::gateway) const MAX_HEADER_EDITS: usize = 16;
const CORS_METHODS: [&str; 10] =
    ["GET", "HEAD", "POST", "PUT", "DELETE", "CONNECT", "OPTIONS", "TRACE", "PATCH", "*"];

fn rule(target: &GatewayTarget<'_>, site: &Site, rule: &Rule) -> Result<RouteRule, Problem> {
    let mut written = RouteRule::default();
    for sourced in site.features_of(rule) {
        add_feature(target, rule, sourced, &mut written)?;
    }
    add_action(target, rule, &mut written)?;
    Ok(RouteRule { matches: vec![matches::standard(target, site, rule)?], ..written })
}

pub(super) fn add_feature(
    target: &GatewayTarget<'_>,
    rule: &Rule,
    Sourced { field, feature, .. }: &Sourced,
    written: &mut RouteRule,
) -> Result<(), Problem> {
    let lacks = |what: &str| {
        Err(field.unsupported(format_args!(
            "standard Gateway API has no {what}; use Traefik or Envoy Gateway, or your Gateway's own object in filters"
        )))
    };
    match feature {
        Feature::DefaultBackend(_) => return Err(no_default_backend(field)),
        // These decide the kind of route or its match, or add objects beside it.
        Feature::Protocol(_)
        | Feature::Passthrough
        | Feature::When(_)
        | Feature::RedirectFrom(_)
        | Feature::BackendTls(BackendTls::Verified { .. })
        // A Gateway has no limit of its own to lift.
        | Feature::MaxBodySize(0) => {}
        Feature::Timeout(_) if target.not_installed.contains(&Capability::Timeouts) => {
            return Err(field.unsupported("this cluster's HTTPRoute has no timeouts; upgrade to Gateway API 1.2"));
        }
        Feature::Timeout(timeout) => {
            target.require(Capability::Timeouts, field)?;
            written.timeouts = Some(Timeouts { request: duration(total(field, *timeout)?) });
        }
        // It is part of the redirect.
        Feature::Rewrite(_) if matches!(rule.action, Action::Redirect(_)) => {}
        Feature::Rewrite(new) => {
            target.require(Capability::PathRewrite, field)?;
            let path = match rule.portable()? {
                Match::Regex(_) if new.contains('$') => return lacks("captures"),
                Match::Exact(_) | Match::Regex(_) => PathModifier::ReplaceFullPath { replace_full_path: new.clone() },
                Match::Prefix(_) => {
                    PathModifier::ReplacePrefixMatch { replace_prefix_match: rooted(new.trim_end_matches('/')).into() }
                }
            };
            written.rewrite(|rewrite| rewrite.path = Some(path));
        }
        // The request goes nowhere, and a rewrite of its Host may not stand beside a redirect.
        Feature::RequestHeaders(_) if rule.backends().is_empty() => {}
        Feature::RequestHeaders(edits) => add_request_headers(target, field, edits, written)?,
        Feature::ResponseHeaders(edits) => {
            target.require(Capability::ResponseHeaders, field)?;
            let mut modifier = written.take_modifier(Direction::Response);
            add_edits(field, edits, &mut modifier)?;
            written.filters.push(Filter::ResponseHeaderModifier { response_header_modifier: modifier });
        }
        Feature::Cors(given) => {
            target.require(Capability::Cors, field)?;
            written.filters.push(Filter::Cors { cors: cors(field, given)? });
        }
        Feature::Filter(filter) => written.filters.push(Filter::ExtensionRef {
            extension_ref: ObjectRef { group: filter.group.clone(), kind: filter.kind.clone(), name: filter.name.clone() },
        }),
        Feature::AllowFrom(_) | Feature::DenyFrom(_) => return lacks("address lists"),
        Feature::BasicAuth(_) | Feature::ExternalAuth(_) => return lacks("authentication"),
        Feature::RateLimit(_) => return lacks("rate limits"),
        Feature::MaxBodySize(_) => return lacks("limit on a body's size"),
        Feature::Sticky(_) => return lacks("sticky cookies"),
 Feature::StickyByAddress => return lacks("way to keep a client to a pod"),
        Feature::BackendTls(BackendTls::Unverified) => {
            return Err(field.unsupported(
                "standard Gateway API always verifies a backend; give caConfigMap and hostname, or use Traefik or Envoy Gateway",
            ));
        }
    }
    Ok(())
}

pub(super) fn add_action(
    target: &GatewayTarget<'_>,
    rule: &Rule,
    written: &mut RouteRule,
) -> Result<(), Problem> {
    match &rule.action {
        // A rule with no backend answers 500 or 503.
        Action::Forward(_) | Action::Split(_) | Action::Refuse => written.backend_refs = backend_refs(rule),
        Action::Redirect(redirect) => written.filters.push(redirects::filter(target, rule, redirect)?),
        Action::Respond(_) => {
            let message = "standard Gateway API has no fixed responses; use Traefik or Envoy Gateway";
            return Err(rule.field.child("respond").unsupported(message));
        }
    }
    Ok(())
}

pub(super) fn weighted_backends(rule: &Rule) -> Vec<(&Backend, u32)> {
    match &rule.action {
        Action::Forward(backend) => vec![(backend, 1)],
        Action::Split(backends) => backends.iter().map(|(backend, weight)| (backend, *weight)).collect(),
        Action::Redirect(_) | Action::Respond(_) | Action::Refuse => Vec::new(),
    }
}

pub(super) fn backend_refs(rule: &Rule) -> Vec<BackendRef> {
    let reference = |(backend, weight): (&Backend, u32)| BackendRef {
        to: ObjectRef { group: String::new(), kind: "Service".into(), name: backend.service.clone() },
        port: Some(backend.port_number()),
        weight,
    };
    weighted_backends(rule).into_iter().map(reference).collect()
}

/// Gateways keep Host apart from the other headers, and only a rewrite changes it.
pub(super) fn add_request_headers(
    target: &GatewayTarget<'_>,
    field: &Field,
    edits: &HeaderEdits,
    written: &mut RouteRule,
) -> Result<(), Problem> {
    let mut edits = edits.clone();
    for (_, host) in edits.set.extract_if(.., |name, _| name.eq_ignore_ascii_case("host")) {
        target.require(Capability::HostRewrite, field)?;
        if !is_host(&host) || host.starts_with('*') {
            return Err(field
                .unsupported("Gateway API sets Host only to a lower-case DNS name; give one, with no port"));
        }
        written.rewrite(|rewrite| rewrite.hostname = Some(host));
    }
    if edits != HeaderEdits::default() {
        let mut modifier = written.take_modifier(Direction::Request);
        add_edits(field, &edits, &mut modifier)?;
        written.filters.push(Filter::RequestHeaderModifier { request_header_modifier: modifier });
    }
    Ok(())
}

fn add_edits(
    field: &Field,
    HeaderEdits { set, add, remove }: &HeaderEdits,
    modifier: &mut HeaderModifier,
) -> Result<(), Problem> {
    if let Some((name, _)) = set.iter().chain(add).find(|(_, value)| value.is_empty()) {
        return Err(
            field.unsupported(format_args!("Gateway API has no empty headers; remove {name} instead"))
        );
    }
    let header = |(name, value): (&String, &String)| Header { name: name.clone(), value: value.clone() };
    modifier.set.extend(set.iter().map(header));
    modifier.add.extend(add.iter().map(header));
    modifier.remove.extend_from_slice(remove);
    if modifier.set.len().max(modifier.add.len()).max(modifier.remove.len()) > MAX_HEADER_EDITS {
        return Err(field.unsupported(format_args!(
            "Gateway API sets, adds and removes at most {MAX_HEADER_EDITS} headers each, the class's included; drop some"
        )));
    }
    Ok(())
}

fn cors(field: &Field, given: &Cors) -> Result<types::Cors, Problem> {
    let is_web =
        |origin: &&String| ["*", "http://", "https://"].iter().any(|start| origin.starts_with(start));
    let other_origin = given.origins.iter().find(|origin| !is_web(origin));
    if let Some(item) =
        other_origin.or(given.methods.iter().find(|method| !CORS_METHODS.contains(&method.as_str())))
    {
        return Err(
            field.unsupported(format_args!("Gateway API's CORS filter does not take {item}; drop it"))
        );
    }
    // The schema refuses a repeated item, and any beside "*".
    let distinct = |list: &[String]| {
        let is_first = |(at, item): &(usize, &String)| !list[..*at].contains(item);
        list.iter().enumerate().filter(is_first).map(|(_, item)| item.clone()).collect::<Vec<_>>()
    };
    let or_any = |list: &[String]| {
        if list.iter().any(|item| item == "*") { vec!["*".to_owned()] } else { distinct(list) }
    };
    let allow_origins = or_any(&given.origins);
    Ok(types::Cors {
        // Browsers send no credentials to "*". A Gateway would echo the origin instead, and so admit any site's.
        allow_credentials: given.credentials && allow_origins != ["*"],
        allow_origins,
        allow_methods: or_any(&given.methods),
        allow_headers: or_any(&given.headers),
        expose_headers: distinct(&given.expose_headers),
        max_age: given.max_age.map(|age| age.as_secs().max(1)),
    })
}

/// The standard limits the whole request, and ingress-nginx only a silence. A raised limit is there for streams, so
/// becomes none. A lowered one would cut them.
fn total(field: &Field, timeout: Duration) -> Result<Duration, Problem> {
    if !field.0.ends_with(READ_TIMEOUT) {
        Ok(timeout)
    } else if timeout >= USUAL_READ_TIMEOUT {
        Ok(Duration::ZERO)
    } else {
        Err(field.unsupported("standard Gateway API can limit only the whole request, which would cut streams and downloads; use Traefik or Envoy Gateway"))
    }
}

/// Gateway API allows five digits to a unit.
pub(super) fn duration(timeout: Duration) -> String {
    match (timeout.as_secs(), timeout.subsec_millis()) {
        (seconds @ ..=99_999, 0) => format!("{seconds}s"),
        (0, millis) => format!("{millis}ms"),
        (seconds, millis) => format!("{}h{}s{millis}ms", seconds / 3600, seconds % 3600),
    }
}
