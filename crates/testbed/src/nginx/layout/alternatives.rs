//! The upstreams that take requests in another's place: canaries, and the Service of `default-backend`.

use k8s_openapi::api::networking::v1::HTTPIngressPath;

use super::locations::Location;
use super::servers::{self, CATCH_ALL, Server, Servers};
use super::upstreams::{FALLBACK, NOT_FOUND, Upstream, Upstreams, address, default_of, name, ports};
use crate::nginx::annotations::balancing::Canary;
use crate::nginx::cluster::Cluster;
use crate::nginx::store::{Served, paths};

/// Ties the Services of a canary Ingress to those that have the same hosts and paths.
pub(super) fn attach_canary(ingress: &Served, servers: &Servers, upstreams: &mut Upstreams) {
    let Some(canary) = &ingress.annotations.canary else { return };
    if let (Some(name), Some(server)) = (default_of(ingress), servers.get(CATCH_ALL)) {
        attach(&name, canary, server, None, upstreams);
    }
    for rule in ingress.rules() {
        let Some(server) = servers.get(servers::host(rule)) else { continue };
        for path in paths(rule) {
            if let Some(service) = &path.backend.service {
                attach(&name(ingress, service), canary, server, Some(path), upstreams);
            }
        }
    }
}

/// A canary with one path that matches nothing is removed from all its paths.
fn attach(
    name: &str,
    canary: &Canary,
    server: &Server,
    path: Option<&HTTPIngressPath>,
    upstreams: &mut Upstreams,
) {
    if !upstreams.contains_key(name) {
        return;
    }
    let mut is_attached = false;
    for location in &server.locations {
        if location.upstream == name {
            return;
        }
        let Some(main) = upstreams.get_mut(&location.upstream) else { continue };
        if location.upstream == NOT_FOUND
            || main.canary.is_some()
            || path.is_some_and(|path| !location.is_for(path))
        {
            continue;
        }
        is_attached = true;
        main.alternative.get_or_insert_with(|| name.into());
        let (sticky, sticky_paths) = (main.sticky.clone(), main.sticky_paths.clone());
        if canary.follows_affinity
            && let Some(alternative) = upstreams.get_mut(name)
        {
            alternative.sticky = sticky;
            alternative.sticky_paths = sticky_paths;
        }
    }
    if !is_attached {
        upstreams.remove(name);
    }
}

/// The Service in `default-backend` serves a location's error pages, and all of it while its own has no endpoints.
pub(super) fn attach_fallback(location: &mut Location, cluster: &Cluster, upstreams: &mut Upstreams) {
    let (Some(ingress), Some(service)) = (location.ingress, &location.annotations.fallback_service) else {
        return;
    };
    let found = cluster.service(&ingress.namespace, service);
    let Some(address) = found.and_then(|service| address(service, ports(service).first()?)) else { return };
    let Some(main) = upstreams.get(&location.upstream).cloned() else { return };
    if location.upstream == NOT_FOUND {
        return;
    }
    let name = format!("{FALLBACK}{}-{service}", ingress.namespace);
    if main.address.is_none() {
        location.upstream.clone_from(&name);
    }
    location.error_upstream.clone_from(&name);
    upstreams.insert(name, Upstream { address: Some(address), ..main });
}
