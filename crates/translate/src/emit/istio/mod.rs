//! Istio. It takes the first rule that matches and compares prefixes letter by letter, so we sort the
//! rules and match each prefix twice: exactly, and with a slash after it.

mod answers;
mod types;

use std::collections::{BTreeMap, BTreeSet};

use portico_api::{IstioSettings, RouteApi, StringMap};
pub use types::VirtualService;
use types::{
    Destination, DestinationRule, DirectResponse, HttpPool, HttpRoute, Port, Redirect, Rewrite,
    RouteDestination, RuleMatch, Subset, Text, TrafficPolicy,
};

use super::{Content, Manifest, no_default_backend};
use crate::{
    ChildKind, Problem,
    names::{admits, derived_name, derived_names},
    route::{Action, Feature, Match, Protocol, Route, Rule, Site, Sourced, rooted},
    service::Backend,
};

pub struct IstioTarget<'a> {
    pub settings: &'a IstioSettings,
    pub shared_certificate: bool,
    pub cluster_domain: &'a str,
    /// Other routes' VirtualServices on the same hosts.
    pub neighbours: Vec<VirtualService>,
    /// The route's own, by name.
    pub existing: Vec<(String, VirtualService)>,
}

const ELSEWHERE: &str =
    "Portico does not write this into a VirtualService; drop it, or use Gateway API or the Nginx dialect";

type MatchedRule<'a> = (Match<'a>, &'a Site, &'a Rule);

pub(super) fn emit(route: &Route, target: &IstioTarget<'_>) -> Result<Vec<Manifest>, Problem> {
    let redirecting: Vec<_> = route.sites.iter().filter_map(answers::redirecting_site).collect();
    let mut rules_by_host: Vec<(&String, Vec<MatchedRule<'_>>)> = Vec::new();
    for site in route.sites.iter().chain(&redirecting) {
        if site.secret().is_some() && !target.shared_certificate {
            let message = "a VirtualService cannot bring a certificate; put it on the Istio Gateway and set the class's sharedCertificate";
            return Err(site.field.child("tls.secretName").unsupported(message));
        }
        let rules = site.rules.iter().map(|rule| Ok((rule.portable()?, site, rule)));
        let rules = rules.collect::<Result<Vec<_>, Problem>>()?;
        for host in &site.hosts {
            match rules_by_host.iter_mut().find(|(other, _)| *other == host) {
                Some((_, earlier)) => earlier.extend(&rules),
                None => rules_by_host.push((host, rules.clone())),
            }
        }
    }
    let gateways = &target.settings.gateways;
    let mut emitter = Emitter { route, target, policies: BTreeMap::new() };
    let mut services: Vec<VirtualService> = Vec::new();
    for (host, mut rules) in rules_by_host {
        rules.sort_by_key(|(matched, ..)| match matched {
            Match::Exact(_) | Match::Regex(_) => (0, std::cmp::Reverse(0)),
            Match::Prefix(prefix) => (1, std::cmp::Reverse(prefix.len())),
        });
        let is_beside = |other: &&VirtualService| {
            other.hosts.contains(host) && other.gateways.iter().any(|gateway| gateways.contains(gateway))
        };
        let taken: Vec<_> =
            target.neighbours.iter().filter(is_beside).flat_map(|other| uris(&other.http)).collect();
        let mut http = Vec::new();
        for (matched, site, rule) in rules {
            let routes = emitter.http_routes(matched, site, rule)?;
            check_no_overlap(host, rule, &routes, &taken)?;
            http.extend(routes);
        }
        // Istio refuses a VirtualService in which one host covers another.
        let covers = |one: &str, other: &str| admits(one, other) || admits(other, one);
        let fits = |service: &&mut VirtualService| {
            service.http == http && !service.hosts.iter().any(|other| covers(other, host))
        };
        match services.iter_mut().find(fits) {
            Some(service) => service.hosts.push(host.clone()),
            None => {
                services.push(VirtualService { hosts: vec![host.clone()], gateways: gateways.clone(), http });
            }
        }
    }
    let mut manifests = emitter.destination_rules()?;
    let annotations =
        route.annotations_for(RouteApi::Istio, target.settings.annotations.as_ref(), StringMap::new());
    for (service, name) in services.iter().zip(names(route, &services, &target.existing)) {
        manifests.push(route.manifest(
            ChildKind::VirtualService,
            name,
            annotations.clone(),
            Content::Spec(service),
        )?);
    }
    Ok(manifests)
}

/// Each stays the live object that has one of its hosts, so that an edit to one host moves no other.
fn names(route: &Route, services: &[VirtualService], existing: &[(String, VirtualService)]) -> Vec<String> {
    let mut names: Vec<Option<String>> = vec![None; services.len()];
    for (name, live) in existing {
        let shared = |at: &usize| services[*at].hosts.iter().filter(|host| live.hosts.contains(host)).count();
        let successor = (0..services.len()).rev().filter(|at| names[*at].is_none()).max_by_key(shared);
        if let Some(at) = successor.filter(|at| shared(at) > 0) {
            names[at] = Some(name.clone());
        }
    }
    for (at, service) in services.iter().enumerate() {
        let own = (at == 0).then(|| route.name.clone());
        let derived = derived_names(&route.name, "", &service.hosts[0]);
        if names[at].is_none() {
            names[at] = own
                .into_iter()
                .chain(derived)
                .find(|name| !names.iter().flatten().any(|taken| taken == name));
        }
    }
    names.into_iter().flatten().collect()
}

/// Each way to match, and what then replaces the matched text.
fn ways_to_match(
    matched: Match<'_>,
    rule: &Rule,
    rewrite: Option<&str>,
) -> Result<Vec<(Text, Option<String>)>, Problem> {
    match matched {
        Match::Regex(_) => Err(rule.field.child("type").unsupported(ELSEWHERE)),
        Match::Exact(exact) => Ok(vec![(Text::Exact(exact.into()), rewrite.map(str::to_owned))]),
        Match::Prefix(prefix) => {
            let new = rewrite.map(|new| new.trim_end_matches('/'));
            let whole = (Text::Exact(prefix.into()), new.map(|new| rooted(new).to_owned()));
            let under = (Text::Prefix(format!("{prefix}/")), new.map(|new| format!("{new}/")));
            Ok(if prefix.is_empty() { vec![under] } else { vec![whole, under] })
        }
    }
}

struct Emitter<'a> {
    route: &'a Route,
    target: &'a IstioTarget<'a>,
    /// The protocols that each Service needs a DestinationRule for.
    policies: BTreeMap<&'a str, BTreeSet<Protocol>>,
}

impl<'a> Emitter<'a> {
    /// What the rule does with a request, and the path that it rewrites to.
    fn serving<'s>(&mut self, site: &'s Site, rule: &'a Rule) -> Result<(HttpRoute, Option<&'s str>), Problem>
    where
        'a: 's,
    {
        let (mut serve, mut protocol, mut rewrite) = (HttpRoute::default(), None, None);
        for Sourced { field, feature, .. } in site.features_of(rule) {
            match feature {
                Feature::DefaultBackend(_) => return Err(no_default_backend(field)),
                Feature::Protocol(spoken) => protocol = Some(*spoken),
                // Istio has no timeout by default, and refuses a zero.
                Feature::Timeout(timeout) => {
                    serve.timeout = (!timeout.is_zero()).then(|| format!("{}s", timeout.as_secs_f64()));
                }
                Feature::RequestHeaders(edits) => serve.headers.request.extend(field, edits, true)?,
                Feature::ResponseHeaders(edits) => serve.headers.response.extend(field, edits, false)?,
                // The first is a site of its own, and Envoy has no limit on bodies.
                Feature::RedirectFrom(_) | Feature::MaxBodySize(0) => {}
                Feature::BackendTls(_) => {
                    let message = "an Istio gateway reads no CA from this namespace; use protocol: HTTPS, which is not verified";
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
                Feature::Rewrite(new) => rewrite = Some(new.as_str()),
            }
        }
        match &rule.action {
            Action::Forward(backend) => serve.route = Some(vec![self.destination(backend, protocol, None)]),
            Action::Split(shares) => {
                let shares = shares.iter().filter(|(_, weight)| *weight > 0);
                serve.route =
                    Some(shares.map(|(to, weight)| self.destination(to, protocol, Some(*weight))).collect());
            }
            Action::Redirect(redirect) => serve.redirect = Some(answers::redirect(&rule.field, redirect)?),
            Action::Respond(_) => return Err(rule.field.child("respond").unsupported(ELSEWHERE)),
            Action::Refuse => serve.direct_response = Some(DirectResponse { status: 403 }),
        }
        Ok((serve, rewrite))
    }

    fn http_routes(
        &mut self,
        matched: Match<'_>,
        site: &Site,
        rule: &'a Rule,
    ) -> Result<Vec<HttpRoute>, Problem> {
        let (serve, rewrite) = self.serving(site, rule)?;
        let ways = ways_to_match(matched, rule, rewrite)?;
        let matching = |uri: &Text, scheme: Option<&str>| RuleMatch {
            uri: Some(uri.clone()),
            scheme: scheme.map(|s| Text::Exact(s.into())),
        };
        let mut routes = Vec::new();
        if site.redirects() {
            routes.push(HttpRoute {
                matches: ways.iter().map(|(uri, _)| matching(uri, Some("http"))).collect(),
                redirect: Some(Redirect {
                    scheme: Some("https".into()),
                    redirect_code: 301,
                    ..Redirect::default()
                }),
                ..HttpRoute::default()
            });
        }
        if rewrite.is_none() {
            routes.push(HttpRoute {
                matches: ways.iter().map(|(uri, _)| matching(uri, None)).collect(),
                ..serve
            });
        } else {
            routes.extend(ways.into_iter().map(|(uri, new)| HttpRoute {
                matches: vec![matching(&uri, None)],
                rewrite: new.map(|uri| Rewrite { uri }),
                ..serve.clone()
            }));
        }
        Ok(routes)
    }

    /// Istio learns of gRPC from a port's name or appProtocol; of TLS, only from a DestinationRule.
    fn destination(
        &mut self,
        backend: &'a Backend,
        protocol: Option<Protocol>,
        weight: Option<u32>,
    ) -> RouteDestination {
        let declared =
            backend.found.as_ref().and_then(|port| port.app_protocol.as_deref().or(port.name.as_deref()));
        let is_http2 = declared.is_some_and(|declared| {
            matches!(declared.split('-').next(), Some("grpc" | "http2" | "kubernetes.io/h2c"))
        });
        let subset = protocol.filter(|protocol| *protocol == Protocol::Https || !is_http2).map(|protocol| {
            self.policies.entry(&backend.service).or_default().insert(protocol);
            self.subset_name(protocol)
        });
        let (host, port) = (self.service_host(&backend.service), Port { number: backend.port_number() });
        RouteDestination { destination: Destination { host, subset, port }, weight }
    }

    fn service_host(&self, service: &str) -> String {
        format!("{service}.{}.svc.{}", self.route.namespace, self.target.cluster_domain)
    }

    fn subset_name(&self, protocol: Protocol) -> String {
        derived_name("portico", if protocol == Protocol::Https { "https" } else { "grpc" }, &self.route.name)
    }

    /// A rule for one Service hides the wider ones, such as the mesh's, from all that it is exported to. A Gateway's
    /// pods are beside it, or else where Istio installs them.
    fn gateway_namespaces(&self) -> BTreeSet<String> {
        let gateways = self.target.settings.gateways.iter();
        let namespaces =
            gateways.map(|gateway| gateway.split_once('/').map_or(".", |(namespace, _)| namespace));
        namespaces.chain(["istio-system"]).map(str::to_owned).collect()
    }

    fn destination_rules(&self) -> Result<Vec<Manifest>, Problem> {
        let serves_mesh = self.target.settings.gateways.iter().any(|gateway| gateway == "mesh");
        let rules = self.policies.iter().map(|(service, protocols)| {
            let host = self.service_host(service);
            let subset = |protocol: &Protocol| Subset {
                name: self.subset_name(*protocol),
                traffic_policy: match protocol {
                    // A gateway reads CAs only from its own namespace. Like ingress-nginx, it encrypts unverified.
                    Protocol::Https => {
                        TrafficPolicy::Tls { mode: "SIMPLE", sni: host.clone(), insecure_skip_verify: true }
                    }
                    Protocol::Grpc => {
                        TrafficPolicy::ConnectionPool { http: HttpPool { h2_upgrade_policy: "UPGRADE" } }
                    }
                },
            };
            let name = derived_name(&self.route.name, "", service);
            let export_to = (!serves_mesh).then(|| self.gateway_namespaces());
            let spec = DestinationRule { subsets: protocols.iter().map(subset).collect(), host, export_to };
            self.route.manifest(ChildKind::DestinationRule, name, StringMap::new(), Content::Spec(spec))
        });
        rules.collect()
    }
}

/// Istio joins the VirtualServices of one host in no set order, so a request must match only one of them.
fn check_no_overlap(host: &str, rule: &Rule, routes: &[HttpRoute], taken: &[&Text]) -> Result<(), Problem> {
    let overlap = |one: &Text, other: &Text| match (one, other) {
        (Text::Prefix(one), Text::Prefix(other)) => one.starts_with(other) || other.starts_with(one),
        (Text::Prefix(prefix), Text::Exact(exact)) | (Text::Exact(exact), Text::Prefix(prefix)) => {
            exact.starts_with(prefix)
        }
        (one, other) => one == other,
    };
    if taken.iter().any(|theirs| uris(routes).any(|ours| overlap(ours, theirs))) {
        let message = format_args!(
            "another route on {host} overlaps {}, and Istio does not order across VirtualServices; put both paths in one route",
            rule.path
        );
        return Err(rule.field.unsupported(message));
    }
    Ok(())
}

fn uris(routes: &[HttpRoute]) -> impl Iterator<Item = &Text> {
    routes.iter().flat_map(|route| &route.matches).filter_map(|matched| matched.uri.as_ref())
}
