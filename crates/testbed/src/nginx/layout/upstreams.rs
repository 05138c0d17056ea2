//! One upstream for each port of a Service, shared by every Ingress that names it.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, SocketAddr};

use k8s_openapi::api::core::v1::{Service, ServicePort};
use k8s_openapi::api::networking::v1::IngressServiceBackend;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use crate::nginx::annotations::balancing::{Canary, Sticky};
use crate::nginx::cluster::Cluster;
use crate::nginx::store::{Served, paths};

pub(crate) const NOT_FOUND: &str = "upstream-default-backend";
/// Starts the name of an upstream that comes from the annotation `default-backend`.
pub(crate) const FALLBACK: &str = "custom-default-backend-";

pub(crate) type Upstreams = BTreeMap<String, Upstream>;

#[derive(Clone, Debug, Default)]
pub(crate) struct Upstream {
    /// None stands for a Service without endpoints.
    pub(crate) address: Option<SocketAddr>,
    /// Set where it is a canary, which has no location of its own.
    pub(crate) canary: Option<Canary>,
    /// The canary that takes a part of its requests. Of several, only the first does.
    pub(crate) alternative: Option<String>,
    pub(crate) sticky: Option<Sticky>,
    /// The hosts and paths at which the cookie is set.
    pub(crate) sticky_paths: BTreeSet<(String, String)>,
}

pub(super) fn name(ingress: &Served, service: &IngressServiceBackend) -> String {
    format!("{}-{}-{}", ingress.namespace, service.name, port(service))
}

/// That of `spec.defaultBackend`.
pub(super) fn default_of(ingress: &Served) -> Option<String> {
    Some(name(ingress, ingress.spec.default_backend.as_ref()?.service.as_ref()?))
}

/// Its number or its name.
pub(crate) fn port(service: &IngressServiceBackend) -> String {
    let port = service.port.clone().unwrap_or_default();
    port.number.map(|number| number.to_string()).or(port.name).unwrap_or_default()
}

/// The oldest Ingress with a path to a Service decides whether it is a canary, but any default backend overrules that.
pub(super) fn create(ingresses: &[Served], cluster: &Cluster, not_found: SocketAddr) -> Upstreams {
    let mut upstreams =
        Upstreams::from([(NOT_FOUND.into(), Upstream { address: Some(not_found), ..Upstream::default() })]);
    for ingress in ingresses {
        let upstream = |service| Upstream {
            address: find_address(cluster, &ingress.namespace, service),
            canary: ingress.annotations.canary.clone(),
            ..Upstream::default()
        };
        if let Some(service) =
            ingress.spec.default_backend.as_ref().and_then(|backend| backend.service.as_ref())
        {
            upstreams.insert(name(ingress, service), upstream(service));
        }
        for service in ingress.rules().iter().flat_map(paths).filter_map(|path| path.backend.service.as_ref())
        {
            upstreams.entry(name(ingress, service)).or_insert_with(|| upstream(service));
        }
    }
    upstreams
}

fn find_address(cluster: &Cluster, namespace: &str, backend: &IngressServiceBackend) -> Option<SocketAddr> {
    let (service, wanted) = (cluster.service(namespace, &backend.name)?, port(backend));
    let is_wanted = |port: &&ServicePort| {
        let target = port.target_port.as_ref().map(|target| match target {
            IntOrString::Int(number) => number.to_string(),
            IntOrString::String(name) => name.clone(),
        });
        [Some(port.port.to_string()), target, port.name.clone()].contains(&Some(wanted.clone()))
    };
    address(service, ports(service).iter().find(is_wanted)?)
}

pub(crate) fn ports(service: &Service) -> &[ServicePort] {
    service.spec.as_ref().and_then(|spec| spec.ports.as_deref()).unwrap_or_default()
}

/// The cluster IP stands for the pods. Nothing but loopback is ever contacted.
pub(crate) fn address(service: &Service, port: &ServicePort) -> Option<SocketAddr> {
    let ip: IpAddr = service.spec.as_ref()?.cluster_ip.as_ref()?.parse().ok()?;
    ip.is_loopback().then_some(SocketAddr::new(ip, port.port.try_into().ok()?))
}
