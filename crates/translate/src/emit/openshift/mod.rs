//! OpenShift: one Route for each host and path, named after the two so that no edit renames another.

mod backends;
mod headers;

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use backends::Backends;
use headers::HttpHeaders;
use portico_api::{ANY_HOST, RouteApi, StringMap};
use serde::Serialize;

use super::{Content, Manifest, no_default_backend};
use crate::{
    ChildKind, Problem,
    names::derived_name,
    route::{Feature, Field, Match, Protocol, Route, Rule, Site, Sourced, rooted},
    service::Backend,
};

const REWRITE: &str = "haproxy.router.openshift.io/rewrite-target";
const TIMEOUT: &str = "haproxy.router.openshift.io/timeout";
const ELSEWHERE: &str =
    "Portico does not write this into a Route; drop it, or use Gateway API or the Nginx dialect";
const NO_REDIRECTS: &str = "a Route redirects only to HTTPS; have the backend redirect, or use another API";

#[derive(Default)]
pub struct OpenShiftTarget<'a> {
    pub annotations: Option<&'a StringMap>,
    pub shared_certificate: bool,
    /// Without a CA of ours, the router trusts OpenShift's own.
    pub service_ca: Option<String>,
    /// The name of the live Route that it has, or may take over, for each host and prefix. A router may refuse a
    /// second one.
    pub existing: BTreeMap<(String, String), String>,
    /// The Secrets of the Exposure's other routes.
    pub other_secrets: BTreeSet<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct OpenShiftSpec<'a> {
    host: String,
    wildcard_policy: &'static str,
    path: Option<&'a str>,
    #[serde(flatten)]
    backends: &'a Backends<'a>,
    #[serde(skip_serializing_if = "HttpHeaders::is_empty")]
    http_headers: &'a HttpHeaders,
    tls: Option<RouteTls<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct RouteTls<'a> {
    termination: &'static str,
    insecure_edge_termination_policy: &'static str,
    external_certificate: Option<SecretRef<'a>>,
    #[serde(rename = "destinationCACertificate")]
    destination_ca_certificate: Option<&'a str>,
}

#[derive(Serialize)]
struct SecretRef<'a> {
    name: &'a str,
}

pub(super) fn emit(route: &Route, target: &OpenShiftTarget<'_>) -> Result<Vec<Manifest>, Problem> {
    let (mut manifests, mut served) = (Vec::new(), BTreeSet::new());
    for (site, rule) in
        route.additions_first().flat_map(|(_, site)| site.rules.iter().map(move |rule| (site, rule)))
    {
        let Match::Prefix(prefix) = rule.portable()? else {
            return Err(rule.field.child("type").unsupported("a Route matches only by prefix; use Prefix"));
        };
        let backends = &Backends::of(rule)?;
        let (mut implied, http_headers) = behaviour(site, rule)?;
        check_http2(route, site, target)?;
        implied.extend(site.marks());
        let annotations = route.annotations_for(RouteApi::OpenShift, target.annotations, implied);
        if annotations.contains_key(REWRITE) {
            check_rewritten(&rule.field.child("path"), prefix)?;
        }
        for host in site.hosts.iter().filter(|host| served.insert((*host, prefix))) {
            if host == ANY_HOST {
                return Err(site.field.child("hosts").unsupported("a Route needs a host; give one"));
            }
            let domain = host.strip_prefix("*.");
            let spec = OpenShiftSpec {
                host: domain.map_or_else(|| host.clone(), |domain| format!("wildcard.{domain}")),
                wildcard_policy: if domain.is_some() { "Subdomain" } else { "None" },
                path: Some(prefix).filter(|prefix| !prefix.is_empty()),
                backends,
                http_headers: &http_headers,
                tls: tls(target, site, rule),
            };
            let name = target.existing.get(&(host.clone(), prefix.to_owned())).cloned();
            let name = name.unwrap_or_else(|| derived_name(&route.name, "", &format!("{host}{prefix}")));
            manifests.push(route.manifest(
                ChildKind::OpenShiftRoute,
                name,
                annotations.clone(),
                Content::Spec(spec),
            )?);
        }
    }
    Ok(manifests)
}

fn behaviour(site: &Site, rule: &Rule) -> Result<(StringMap, HttpHeaders), Problem> {
    let (mut annotations, mut headers) = (StringMap::new(), HttpHeaders::default());
    for Sourced { field, feature, .. } in site.features_of(rule) {
        match feature {
            Feature::DefaultBackend(_) => return Err(no_default_backend(field)),
            Feature::Protocol(protocol) => check_protocol(field, *protocol, site, rule)?,
            Feature::Timeout(limit) => _ = annotations.insert(TIMEOUT.into(), timeout(field, *limit)?),
            Feature::RequestHeaders(edits) => headers.edit_request(field, edits)?,
            Feature::ResponseHeaders(edits) => headers.edit_response(field, edits, &mut annotations)?,
            // The router has no limit of its own.
            Feature::MaxBodySize(0) => {}
            Feature::RedirectFrom(_) => return Err(field.unsupported(NO_REDIRECTS)),
            Feature::BackendTls(_) => {
                let message =
                    "the router verifies a backend by its serving certificate; use protocol: HTTPS instead";
                return Err(field.unsupported(message));
            }
            Feature::Filter(_) => {
                return Err(field.unsupported("only Gateway API has filters; use it, or drop them"));
            }
            Feature::When(_)
            | Feature::Cors(_)
            | Feature::AllowFrom(_)
            | Feature::DenyFrom(_)
            | Feature::BasicAuth(_)
            | Feature::ExternalAuth(_)
            | Feature::RateLimit(_)
            | Feature::MaxBodySize(_)
            | Feature::Sticky(_)
            | Feature::StickyByAddress
            | Feature::Passthrough => return Err(field.unsupported(ELSEWHERE)),
            Feature::Rewrite(new) => _ = annotations.insert(REWRITE.into(), rewrite(field, new)?),
        }
    }
    Ok((annotations, headers))
}

/// The router pastes a rewritten prefix into HAProxy's configuration as a pattern. One that does not compile stops
/// it from reloading for every tenant.
fn check_rewritten(field: &Field, prefix: &str) -> Result<(), Problem> {
    if prefix.contains(|c| r##"\+*?()|[]{}^$'"#"##.contains(c)) {
        return Err(field.unsupported(
            "the router reads the path of a rewrite as a pattern; use one without any of \\+*?()|[]{}^$'\"#",
        ));
    }
    Ok(())
}

fn rewrite(field: &Field, new: &str) -> Result<String, Problem> {
    if new.contains(['%', '\\', '\'', '"', '#']) {
        return Err(field.unsupported("the router gives %\\'\"# a meaning in a rewrite; leave them out"));
    }
    Ok(rooted(new.trim_end_matches('/')).to_owned())
}

/// The router offers HTTP/2, which gRPC needs, only with a certificate that no other Route has.
fn check_http2(route: &Route, site: &Site, target: &OpenShiftTarget<'_>) -> Result<(), Problem> {
    let sharing = route.sites.iter().filter(|other| other.secret() == site.secret());
    let routes: usize = sharing.map(|other| other.hosts.len() * other.rules.len()).sum();
    if site.speaks(Protocol::Grpc)
        && (site.secret().is_none_or(|secret| target.other_secrets.contains(secret))
            || target.shared_certificate
            || routes > 1)
    {
        return Err(site.field.child("protocol").unsupported(
            "the router speaks gRPC only with a certificate that is one Route's alone; give this one host, one path \
             and a tls.secretName of its own, or use another API",
        ));
    }
    Ok(())
}

fn check_protocol(field: &Field, protocol: Protocol, site: &Site, rule: &Rule) -> Result<(), Problem> {
    let speaks_h2c = |backend: &Backend| {
        let app_protocol = backend.found.as_ref().and_then(|port| port.app_protocol.as_deref());
        matches!(app_protocol, Some("h2c" | "kubernetes.io/h2c"))
    };
    Err(field.unsupported(match protocol {
        _ if site.tls.is_none() => "a Route speaks HTTPS or gRPC only if it has tls; add it",
        Protocol::Grpc if !rule.backends().into_iter().all(speaks_h2c) => {
            "the router speaks gRPC only to a port whose appProtocol is h2c; set that on the Service"
        }
        Protocol::Https
            if rule.backends().windows(2).any(|two| two[0].has_serving_cert != two[1].has_serving_cert) =>
        {
            "a Route trusts one CA for all its Services; give each a serving certificate"
        }
        Protocol::Grpc | Protocol::Https => return Ok(()),
    }))
}

fn timeout(field: &Field, timeout: Duration) -> Result<String, Problem> {
    match timeout.as_millis() {
        0 => Err(field.unsupported("the router cannot turn its timeout off; give a long one")),
        millis if millis % 1000 == 0 => Ok(format!("{}s", timeout.as_secs())),
        millis => Ok(format!("{millis}ms")),
    }
}

fn tls<'a>(target: &'a OpenShiftTarget<'_>, site: &'a Site, rule: &Rule) -> Option<RouteTls<'a>> {
    site.tls.as_ref()?;
    let reencrypt = site.speaks(Protocol::Https);
    let trusts_our_ca = reencrypt && rule.backends().iter().any(|backend| backend.has_serving_cert);
    let secret = if target.shared_certificate { None } else { site.secret() };
    Some(RouteTls {
        termination: if reencrypt { "reencrypt" } else { "edge" },
        insecure_edge_termination_policy: if site.redirects() { "Redirect" } else { "Allow" },
        external_certificate: secret.map(|name| SecretRef { name }),
        destination_ca_certificate: if trusts_our_ca { target.service_ca.as_deref() } else { None },
    })
}
