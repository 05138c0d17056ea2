//! A routing as the shortest routes that say it.

use std::collections::HashMap;

use portico_api::{Backend, Path, PathType, Route, Tls};

use super::{
    nginx::Fields,
    routing::{Routing, Rule, Site, Target},
};

// Within an Exposure's limits on hosts, paths and the two multiplied.
const MAX_HOSTS: usize = 128;
const MAX_PATHS: usize = 256;
const MAX_PAIRS: usize = 4096;

/// One route for each set of hosts that behave alike. Paths to `own_service` need not name it.
pub(super) fn routes(routing: &Routing, fields: &Fields, own_service: Option<&str>) -> Vec<Route> {
    let mut routes = Vec::new();
    for (site, hosts) in alike(&routing.sites) {
        let none: &[Rule] = &[];
        for rules in site.rules.chunks(MAX_PATHS).chain(site.rules.is_empty().then_some(none)) {
            for hosts in hosts.chunks(MAX_HOSTS.min(MAX_PAIRS / rules.len().max(1))) {
                let fallback =
                    routing.default_backend.as_ref().filter(|_| routes.is_empty() || rules.is_empty());
                let mut route = backends(rules, fallback, own_service);
                route.hosts = hosts.to_vec();
                route.protocol = fields.protocol;
                route.timeout.clone_from(&fields.timeout);
                route.tls = site.certificate.as_ref().map(|certificate| {
                    let mut tls = Tls::default();
                    tls.secret_name.clone_from(&certificate.secret);
                    tls.http = fields.http;
                    tls
                });
                route.annotations.ingress = Some(routing.annotations.clone()).filter(|map| !map.is_empty());
                routes.push(route);
            }
        }
    }
    routes
}

fn alike(sites: &[Site]) -> Vec<(&Site, Vec<String>)> {
    let (mut groups, mut positions) = (Vec::new(), HashMap::new());
    for site in sites {
        let position = *positions.entry((&site.rules, &site.certificate)).or_insert_with(|| {
            groups.push((site, Vec::new()));
            groups.len() - 1
        });
        groups[position].1.push(site.host.clone());
    }
    groups
}

fn backends(rules: &[Rule], fallback: Option<&Target>, own_service: Option<&str>) -> Route {
    let is_own = |target: &Target| Some(target.service.as_str()) == own_service;
    let usual = rules.iter().map(|rule| &rule.target).find(|target| is_own(target));
    let mut route = Route::default();
    route.port = usual.map(|target| target.port.clone());
    route.default_backend = fallback.map(|target| {
        let mut backend = Backend::default();
        backend.service = (!is_own(target)).then(|| target.service.clone());
        backend.port = Some(target.port.clone());
        backend
    });
    let implied = matches!(rules, [rule]
        if rule.path == "/" && rule.type_ == PathType::Prefix && rule.rewrite.is_none() && usual.is_some());
    if !implied || fallback.is_some() {
        route.paths.extend(rules.iter().map(|rule| {
            let mut path = Path::default();
            path.path.clone_from(&rule.path);
            path.type_ = rule.type_;
            path.rewrite.clone_from(&rule.rewrite);
            path.service = (!is_own(&rule.target)).then(|| rule.target.service.clone());
            path.port = (Some(&rule.target) != usual).then(|| rule.target.port.clone());
            path
        }));
    }
    route
}
