//! The servers, locations and upstreams that the Ingresses add up to.

mod alternatives;
pub(super) mod certificates;
pub(super) mod locations;
pub(super) mod servers;
pub(super) mod upstreams;

use std::collections::BTreeMap;
use std::net::SocketAddr;

use self::certificates::Certificate;
use self::servers::Servers;
use self::upstreams::Upstreams;
use super::cluster::Cluster;
use super::settings::Settings;
use super::store::Served;

pub(super) struct Layout<'a> {
    pub(super) servers: Servers<'a>,
    pub(super) upstreams: Upstreams,
    /// Each name that `from-to-www-redirect` adds, and the host that it leads to.
    pub(super) www_redirects: BTreeMap<String, String>,
    /// By name or wildcard. A host that is here has its plain requests redirected.
    pub(super) certificates: BTreeMap<String, Certificate>,
}

impl<'a> Layout<'a> {
    /// `ingresses` are oldest first.
    pub(super) fn new(
        ingresses: &'a [Served],
        cluster: &Cluster,
        settings: &Settings,
        default_certificate: &Certificate,
        not_found: SocketAddr,
    ) -> Self {
        let mut upstreams = upstreams::create(ingresses, cluster, not_found);
        let mut servers = servers::create(ingresses, settings);
        for ingress in ingresses {
            servers::add_paths(ingress, &mut servers, &mut upstreams);
        }
        for ingress in ingresses {
            alternatives::attach_canary(ingress, &servers, &mut upstreams);
        }
        for server in servers.values_mut() {
            for location in &mut server.locations {
                alternatives::attach_fallback(location, cluster, &mut upstreams);
            }
            server.locations = locations::arrange(std::mem::take(&mut server.locations));
        }
        let www_redirects = servers::www_redirects(&servers);
        let certificates = certificates::choose(&servers, &www_redirects, cluster, default_certificate);
        Self { servers, upstreams, www_redirects, certificates }
    }

    /// The backend of each host whose TLS is passed through. Only its path `/` counts.
    pub(super) fn passthrough(&self) -> BTreeMap<String, SocketAddr> {
        let mut hosts = BTreeMap::new();
        for (host, server) in &self.servers {
            let root = server.locations.iter().find(|location| location.path == "/");
            if let Some(root) = root
                && server.ingresses.iter().any(|ingress| ingress.annotations.passthrough)
                && !root.is_unrouted
                && let Some(address) =
                    self.upstreams.get(&root.upstream).and_then(|upstream| upstream.address)
            {
                hosts.insert(host.clone(), address);
            }
        }
        hosts
    }
}
