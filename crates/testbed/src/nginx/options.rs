//! The controller's flags, and the addresses that it is given.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};

#[derive(Clone, Debug)]
pub(super) struct Options {
    pub(super) namespace: Option<String>,
    /// As `NAMESPACE/NAME`, like the certificate.
    pub(super) config_map: String,
    pub(super) default_certificate: Option<String>,
    pub(super) without_class: bool,
    pub(super) passthrough: bool,
    pub(super) status_address: Option<IpAddr>,
    /// Where `HOST:PORT` leads, for names from outside the cluster.
    pub(super) names: BTreeMap<String, SocketAddr>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            namespace: None,
            config_map: "ingress-nginx/ingress-nginx-controller".into(),
            default_certificate: None,
            without_class: false,
            passthrough: false,
            status_address: Some(Ipv4Addr::LOCALHOST.into()),
            names: BTreeMap::new(),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Addresses {
    pub(super) http: SocketAddr,
    /// Where clients speak TLS.
    pub(super) https: SocketAddr,
    /// Where nginx does, which differs only with passthrough.
    pub(super) tls: SocketAddr,
    /// The server that answers 404 for what no Ingress routes.
    pub(super) not_found: SocketAddr,
    pub(super) escaper: SocketAddr,
}
