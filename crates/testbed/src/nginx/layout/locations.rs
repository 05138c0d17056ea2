//! The locations of a server, and their order.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeSet;

use k8s_openapi::api::networking::v1::{HTTPIngressPath, IngressServiceBackend};

use super::servers::{self, CATCH_ALL, Server, Servers};
use super::upstreams::{self, NOT_FOUND, Upstreams};
use crate::nginx::annotations::Annotations;
use crate::nginx::store::{Served, paths};

#[derive(Clone)]
pub(crate) struct Location<'a> {
    pub(crate) path: String,
    /// As the Ingress has it, before a prefix gains its slash.
    pub(crate) written_path: String,
    pub(crate) is_exact: bool,
    /// No Ingress has asked for it: it is there for the paths that none routes.
    pub(crate) is_unrouted: bool,
    pub(crate) upstream: String,
    /// The upstream that serves its error pages.
    pub(crate) error_upstream: String,
    pub(crate) ingress: Option<&'a Served>,
    pub(crate) service: Option<&'a IngressServiceBackend>,
    pub(crate) annotations: Cow<'a, Annotations>,
}

impl<'a> Location<'a> {
    pub(super) fn root(
        upstream: String,
        ingress: Option<&'a Served>,
        annotations: Cow<'a, Annotations>,
    ) -> Self {
        Self {
            path: "/".into(),
            written_path: "/".into(),
            is_exact: false,
            is_unrouted: true,
            upstream,
            error_upstream: NOT_FOUND.into(),
            ingress,
            service: ingress.and_then(|ingress| ingress.spec.default_backend.as_ref()?.service.as_ref()),
            annotations,
        }
    }

    pub(super) fn is_for(&self, path: &HTTPIngressPath) -> bool {
        self.path == text(path) && self.is_exact == is_exact(path)
    }

    pub(crate) fn is_pattern(&self) -> bool {
        self.annotations.rewrite.makes_pattern_of(&self.path)
    }

    /// The controller's lists of exempt locations go by the start of a location's text, not by the request.
    pub(crate) fn is_among(&self, starts: &[String]) -> bool {
        starts.iter().any(|start| self.path.starts_with(start))
    }
}

fn text(path: &HTTPIngressPath) -> &str {
    path.path.as_deref().filter(|text| !text.is_empty()).unwrap_or("/")
}

/// `ImplementationSpecific` is a prefix.
fn is_exact(path: &HTTPIngressPath) -> bool {
    path.path_type == "Exact"
}

/// Adds the paths of an Ingress that is younger than all before it.
pub(super) fn add<'a>(ingress: &'a Served, servers: &mut Servers<'a>, upstreams: &mut Upstreams) {
    for rule in ingress.rules() {
        let host = servers::host(rule);
        // Only a canary can name a host that has no server.
        let name = if servers.contains_key(host) { host } else { CATCH_ALL };
        let Some(server) = servers.get_mut(name) else { continue };
        if rule.http.is_some() || host == CATCH_ALL {
            server.contributors.push(ingress);
        }
        for path in paths(rule) {
            let Some(service) = &path.backend.service else { continue };
            let name = upstreams::name(ingress, service);
            // It is the Service that is a canary's, whichever Ingress leads to it.
            let Some(upstream) = upstreams.get_mut(&name).filter(|upstream| upstream.canary.is_none()) else {
                continue;
            };
            if let Some(sticky) = &ingress.annotations.sticky {
                upstream.sticky = Some(sticky.clone());
                upstream.sticky_paths.insert((host.into(), text(path).into()));
            }
            let location = Location {
                path: text(path).into(),
                written_path: text(path).into(),
                is_exact: is_exact(path),
                is_unrouted: false,
                upstream: name,
                error_upstream: NOT_FOUND.into(),
                ingress: Some(ingress),
                service: Some(service),
                annotations: Cow::Borrowed(&ingress.annotations),
            };
            place(location, server);
        }
    }
}

/// The older keeps a path. But only the first location with the same text is compared, so one of another type hides a
/// duplicate behind it.
fn place<'a>(location: Location<'a>, server: &mut Server<'a>) {
    let redirects_www = location.annotations.redirect.www;
    match server.locations.iter_mut().find(|older| older.path == location.path) {
        Some(older) if older.is_exact == location.is_exact && older.is_unrouted => *older = location,
        Some(older) if older.is_exact == location.is_exact => return,
        _ => server.locations.push(location),
    }
    server.redirects_www |= redirects_www;
}

/// Puts the longest text first, and then makes two of each plain prefix: `/a/`, and exactly `/a`.
pub(super) fn arrange(mut locations: Vec<Location>) -> Vec<Location> {
    locations.sort_by_cached_key(|location| Reverse((location.path.len(), location.path.clone())));
    let exact = locations.iter().filter(|location| location.is_exact);
    let exact: BTreeSet<_> = exact.map(|location| location.path.clone()).collect();
    let mut arranged = Vec::new();
    for location in locations {
        if location.path == "/" || location.is_exact || location.is_pattern() {
            arranged.push(location);
            continue;
        }
        let mut below = location.clone();
        if !below.path.ends_with('/') {
            below.path.push('/');
        }
        arranged.push(below);
        if !exact.contains(&location.path) {
            arranged.push(Location { is_exact: true, ..location });
        }
    }
    arranged
}
