//! One server for each host.

use std::borrow::Cow;
use std::collections::BTreeMap;

use k8s_openapi::api::networking::v1::IngressRule;

use super::locations::{Location, is_exact, text};
use super::upstreams::{self, NOT_FOUND, Upstreams};
use crate::nginx::annotations::Annotations;
use crate::nginx::annotations::routing::{Redirect, Rewrite};
use crate::nginx::settings::Settings;
use crate::nginx::store::{Served, paths};

/// The server for rules without a host, and for every host that has no other.
pub(crate) const CATCH_ALL: &str = "_";

pub(crate) type Servers<'a> = BTreeMap<String, Server<'a>>;

pub(crate) struct Server<'a> {
    /// Those with a rule for it, oldest first, without the canaries.
    pub(crate) ingresses: Vec<&'a Served>,
    /// Those with paths on it, canaries too. The first to set up TLS with clients or backends does so for all.
    pub(crate) contributors: Vec<&'a Served>,
    pub(crate) aliases: Vec<String>,
    pub(crate) locations: Vec<Location<'a>>,
    pub(crate) redirects_www: bool,
}

impl<'a> Server<'a> {
    fn new(root: Location<'a>) -> Self {
        Self {
            ingresses: Vec::new(),
            contributors: Vec::new(),
            aliases: Vec::new(),
            locations: vec![root],
            redirects_www: false,
        }
    }
}

pub(super) fn host(rule: &IngressRule) -> &str {
    rule.host.as_deref().filter(|host| !host.is_empty()).unwrap_or(CATCH_ALL)
}

/// Each starts with a location `/` for its unrouted paths, which has the annotations of its oldest Ingress.
pub(super) fn create<'a>(ingresses: &'a [Served], settings: &Settings) -> Servers<'a> {
    let ingresses: Vec<_> = ingresses.iter().filter(|ingress| ingress.annotations.canary.is_none()).collect();
    let mut servers = Servers::from([(CATCH_ALL.into(), Server::new(catch_all_root(&ingresses, settings)))]);
    for ingress in ingresses {
        for rule in ingress.rules() {
            let server = servers.entry(host(rule).into()).or_insert_with(|| {
                let upstream = upstreams::default_of(ingress).unwrap_or_else(|| NOT_FOUND.into());
                Server::new(Location::root(upstream, Some(ingress), Cow::Borrowed(&ingress.annotations)))
            });
            server.ingresses.push(ingress);
            if server.aliases.is_empty() {
                server.aliases.clone_from(&ingress.annotations.aliases);
            }
        }
    }
    let hosts: Vec<_> = servers.keys().cloned().collect();
    for server in servers.values_mut() {
        server.aliases.retain(|alias| !hosts.contains(alias));
        server.aliases.sort();
        server.aliases.dedup();
    }
    servers
}

/// It goes to the oldest Ingress that has only a default backend. Until then none of the controller's guards cover it.
fn catch_all_root<'a>(ingresses: &[&'a Served], settings: &Settings) -> Location<'a> {
    for ingress in ingresses {
        if let Some(upstream) = upstreams::default_of(ingress)
            && ingress.rules().is_empty()
        {
            let annotations = Annotations {
                rewrite: Rewrite::default(),
                redirect: Redirect::default(),
                ..ingress.annotations.clone()
            };
            return Location {
                is_unrouted: false,
                ..Location::root(upstream, Some(ingress), Cow::Owned(annotations))
            };
        }
    }
    let annotations = Annotations { proxy: settings.defaults.proxy.clone(), ..Annotations::default() };
    Location::root(NOT_FOUND.into(), None, Cow::Owned(annotations))
}

/// Adds the paths of an Ingress that is younger than all before it.
pub(super) fn add_paths<'a>(ingress: &'a Served, servers: &mut Servers<'a>, upstreams: &mut Upstreams) {
    for rule in ingress.rules() {
        let host = host(rule);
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

pub(super) fn www_redirects(servers: &Servers) -> BTreeMap<String, String> {
    let mut redirects = BTreeMap::new();
    for (host, server) in servers {
        let other = host.strip_prefix("www.").map_or_else(|| format!("www.{host}"), String::from);
        if server.redirects_www && !servers.contains_key(&other) {
            redirects.entry(other).or_insert_with(|| host.clone());
        }
    }
    redirects
}
