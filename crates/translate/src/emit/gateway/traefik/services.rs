//! A TraefikService for each backend that Traefik would not otherwise reach as asked.

use std::time::Duration;

use super::{
    digest,
    types::{ForwardingTimeouts, RootCa, ServersTransport, Sticky, TraefikService, Upstream},
};
use crate::{
    ChildKind, Problem, ServiceAddress,
    emit::gateway::{
        Emitter, GatewayTarget, standard,
        types::{BackendRef, ObjectRef},
    },
    feature::BackendTls,
    route::{Feature, Protocol, Rule, Site},
    service::Backend,
};

/// On a TraefikService: `service:port`, a space, and a digest of how it is reached. Traefik keeps one way for each.
pub const UPSTREAM_ANNOTATION: &str = "portico.dev/upstream";

/// The `service:port` that such a mark is about.
pub fn marked_port(mark: &str) -> &str {
    mark.split_once(' ').map_or(mark, |(port, _)| port)
}

/// The same, as the Service's name and the port's number.
pub fn marked_service(mark: &str) -> Option<(&str, i32)> {
    let (service, port) = marked_port(mark).split_once(':')?;
    Some((service, port.parse().ok()?))
}

/// Beside the mark: its timeout, if it has one.
pub const TIMEOUT_ANNOTATION: &str = "portico.dev/upstream-timeout";

/// Whether Traefik, left to itself, would speak TLS to the port or refuse it.
fn misreads(backend: &Backend) -> bool {
    let port = backend.found.as_ref();
    match port.and_then(|port| port.app_protocol.as_deref()).map(str::to_ascii_lowercase) {
        Some(protocol) => !["http", "kubernetes.io/h2c", "kubernetes.io/ws"].contains(&protocol.as_str()),
        None => {
            backend.known_port() == Some(443)
                || port.and_then(|port| port.name.as_ref()).is_some_and(|name| name.starts_with("https"))
        }
    }
}

pub(in crate::emit::gateway) fn needs_own_services(site: &Site) -> bool {
    if site.speaks(Protocol::Grpc) {
        return super::serves_grpc_as_http(site);
    }
    let has =
        |wanted: &dyn Fn(&Feature) -> bool| site.features.iter().any(|sourced| wanted(&sourced.feature));
    let is_plain =
        !has(&|feature| matches!(feature, Feature::Protocol(Protocol::Https) | Feature::BackendTls(_)));
    let mut backends = site.rules.iter().flat_map(Rule::backends);
    has(&|feature| matches!(feature, Feature::Sticky(_) | Feature::StickyByAddress | Feature::BackendTls(BackendTls::Unverified)))
        // Traefik accepts an HTTPRoute's timeouts and never reads them.
        || has(&|feature| matches!(feature, Feature::Timeout(limit) if !limit.is_zero()))
        || (is_plain && backends.any(misreads))
}

pub(super) fn backend_refs(
    emitter: &mut Emitter<'_>,
    site: &Site,
    rule: &Rule,
) -> Result<Vec<BackendRef>, Problem> {
    let is_external = |backend: &&Backend| backend.address == ServiceAddress::ExternalName;
    if let Some(Backend { service, .. }) = rule.backends().into_iter().find(is_external) {
        return Err(rule.field.unsupported(format_args!(
            "Traefik refuses the ExternalName Service {service}; use one with an EndpointSlice in its place"
        )));
    }
    let sticky = site.features.iter().find(|sourced| matches!(sourced.feature, Feature::Sticky(_)));
    if let Some(sticky) = sticky
        && rule.backends().len() > 1
    {
        let message =
            "on Traefik a cookie keeps a client to a pod, but not to one of backends; drop one of the two";
        return Err(sticky.field.unsupported(message));
    }
    if !needs_own_services(site) {
        return Ok(standard::backend_refs(rule));
    }
    let reference = |(backend, weight)| {
        let to = ObjectRef::new(ChildKind::TraefikService, add_service(emitter, site, backend)?);
        Ok(BackendRef { to, port: None, weight })
    };
    standard::weighted_backends(rule).into_iter().map(reference).collect()
}

fn add_service(emitter: &mut Emitter<'_>, site: &Site, backend: &Backend) -> Result<String, Problem> {
    let (field, key) = (&site.field, backend.with_port());
    let tls = emitter.backend_tls(site, backend)?;
    let app_protocol = backend.found.as_ref().and_then(|port| port.app_protocol.as_deref());
    let is_h2c = site.speaks(Protocol::Grpc) || app_protocol == Some("kubernetes.io/h2c");
    let scheme = if tls.is_some() {
        "https"
    } else if is_h2c {
        "h2c"
    } else {
        "http"
    };
    let (mut transport, mut sticky) = (ServersTransport::default(), None);
    match tls {
        None => {}
        Some(BackendTls::Unverified) => transport.insecure_skip_verify = Some(true),
        Some(BackendTls::Verified { ca_config_map, hostname }) => {
            (transport.server_name, transport.root_cas) =
                (Some(hostname), Some([RootCa { config_map: ca_config_map }]));
        }
    }
    let mut timeout = shared_timeout(emitter.target, &key);
    for feature in site.features.iter().map(|sourced| &sourced.feature) {
        if let Feature::Sticky(given) = feature {
            sticky = Some(cookie(given, &backend.service));
        } else if let Feature::Timeout(limit) = feature {
            timeout = Some(*limit).filter(|limit| !limit.is_zero());
        }
    }
    transport.forwarding_timeouts =
        timeout.map(|limit| ForwardingTimeouts { response_header_timeout: standard::duration(limit) });

    let is_by_address = site.features.iter().any(|sourced| sourced.feature == Feature::StickyByAddress);
    let strategy = is_by_address.then_some("hrw");
    let mark = format!("{key} {}{}", digest(&(scheme, &sticky, &transport)), strategy.unwrap_or_default());
    let own = emitter
        .manifests
        .iter()
        .filter_map(|manifest| manifest.metadata.annotations.get(UPSTREAM_ANNOTATION));
    let own = own.filter(|other| marked_port(other) == key).map(|other| (other, "an earlier route"));
    let others = emitter.target.other_upstreams.get(&key).map(|other| (&other.mark, other.object.as_str()));
    if let Some((_, whose)) = own.chain(others).find(|(other, _)| **other != mark) {
        let mut features = site.features.iter();
        let dispensable =
            features.find(|sourced| matches!(sourced.feature, Feature::Timeout(_) | Feature::Sticky(_)));
        return Err(dispensable.map_or(field, |sourced| &sourced.field).unsupported(format_args!(
            "Traefik has one timeout, sticky and backendTLS for {key}, and {whose} gives others; use the same, or another Service"
        )));
    }

    let has_transport = transport != ServersTransport::default();
    let add_transport =
        || emitter.add_traefik_object(field, ChildKind::ServersTransport, "transport", &key, &transport);
    let upstream = Upstream {
        servers_transport: has_transport.then(add_transport).transpose()?,
        name: backend.service.clone(),
        port: backend.port_number(),
        scheme,
        // Traefik drops a TraefikService that has no endpoints, and does not pass its own default on to one.
        native_lb: sticky.is_none()
            && !is_by_address
            && scheme != "h2c"
            && backend.address == ServiceAddress::ClusterIp,
        sticky,
        strategy,
    };
    let spec = TraefikService::Weighted { services: [upstream] };
    let name = emitter.add_traefik_object(field, ChildKind::TraefikService, "backend", &key, &spec)?;
    if let Some(manifest) = emitter.manifests.iter_mut().rfind(|manifest| manifest.metadata.name == name) {
        let annotations = &mut manifest.metadata.annotations;
        annotations.insert(UPSTREAM_ANNOTATION.into(), mark);
        annotations.extend(timeout.map(|limit| (TIMEOUT_ANNOTATION.into(), standard::duration(limit))));
    }
    Ok(name)
}

/// A route from ingress-nginx that states no timeout can share any that is at least as long as nginx's own.
fn shared_timeout(target: &GatewayTarget<'_>, port: &str) -> Option<Duration> {
    let shared = match target.other_upstreams.get(port) {
        Some(older) => older.timeout?,
        None => *target.stated_timeouts.get(port)?,
    };
    (shared >= target.habits?.read_timeout).then_some(shared)
}

fn cookie(given: &crate::feature::Sticky, service: &str) -> Sticky {
    let scope = given.scope.paths.get(service);
    let is_contested = scope.is_some_and(|scope| scope.is_contested);
    Sticky::Cookie {
        name: if is_contested { format!("{}-{service}", given.cookie) } else { given.cookie.clone() },
        http_only: true,
        max_age: given.max_age.map(|age| age.as_secs()),
        path: scope.map(|scope| scope.path.clone()).filter(|path| path != "/"),
        domain: given.scope.domain.clone(),
        same_site: given.scope.same_site.map(str::to_ascii_lowercase),
        secure: given.scope.is_secure,
    }
}
