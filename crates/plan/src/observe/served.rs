//! What a route object serves and where it leads, whatever its API.

use std::collections::BTreeSet;

use k8s_openapi::api::networking::v1::IngressSpec;
use portico_api::{ANY_HOST, PortRef};
use portico_translate::{
    ChildKind,
    emit::{
        gateway::{ExistingSpec, Implementation, Requests, UPSTREAM_ANNOTATION, marked_service},
        istio::VirtualService,
    },
    fit::plain_start,
    names::admits,
};
use serde::Deserialize;

use super::{gateway::LiveRule, rules, spec};
use crate::snapshot::LiveObject;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RouteSpec {
    path: String,
    to: Named,
    alternate_backends: Vec<Named>,
    port: Option<RoutePort>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Named {
    name: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RoutePort {
    target_port: PortRef,
}

#[derive(Default, Deserialize)]
struct BackendSpec {
    endpoints: Vec<Endpoint>,
}

#[derive(Deserialize)]
struct Endpoint {
    fqdn: Fqdn,
}

#[derive(Deserialize)]
struct Fqdn {
    hostname: String,
    port: i32,
}

/// One rule on one host.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Served {
    pub(crate) host: String,
    /// Without a trailing slash.
    pub(crate) path: String,
    /// In Gateway API, where rules that share a path may be in several objects.
    requests: Requests,
}

impl Served {
    pub(crate) fn is(&self, host: &str, path: &str) -> bool {
        self.host == host && self.path == path
    }

    /// Whether it may get the requests of another rule, if that is not there.
    pub(crate) fn covers(&self, host: &str, path: &str) -> bool {
        (self.host == host || admits(&self.host, host))
            && plain_start(path).starts_with(&plain_start(&self.path))
    }
}

impl LiveObject {
    pub(crate) fn served(&self) -> BTreeSet<Served> {
        self.served_by(|_| true)
    }

    /// Without the rules at a Gateway that have no backend.
    pub(crate) fn forwarded(&self) -> BTreeSet<Served> {
        self.served_by(|rule| !rule.backends.is_empty())
    }

    fn served_by(&self, counts: fn(&LiveRule) -> bool) -> BTreeSet<Served> {
        let served = |host: &str, path: &str, requests| Served {
            host: host.to_owned(),
            path: path.trim_end_matches('/').to_owned(),
            requests,
        };
        let plain = |path: &str| (path.to_owned(), Requests::default());
        let rules: Vec<_> = match self.kind {
            ChildKind::Ingress => {
                let rules = spec::<IngressSpec>(&self.object).rules.unwrap_or_default();
                let all = rules.iter().flat_map(|rule| {
                    let (host, paths) = (
                        rule.host.as_deref().unwrap_or(ANY_HOST),
                        rule.http.iter().flat_map(|http| &http.paths),
                    );
                    paths.map(move |path| {
                        served(host, path.path.as_deref().unwrap_or_default(), Requests::default())
                    })
                });
                return all.collect();
            }
            ChildKind::VirtualService => spec::<VirtualService>(&self.object).paths().map(plain).collect(),
            ChildKind::OpenShiftRoute => vec![plain(&spec::<RouteSpec>(&self.object).path)],
            _ => {
                let requests: Vec<_> = spec::<ExistingSpec>(&self.object).requests().collect();
                let rules = rules(&self.object).into_iter().filter(counts);
                rules
                    .map(|rule| {
                        (rule.path.text().to_owned(), requests.get(rule.index).cloned().unwrap_or_default())
                    })
                    .collect()
            }
        };
        self.hosts()
            .iter()
            .flat_map(|host| rules.iter().map(|(path, requests)| served(host, path, requests.clone())))
            .collect()
    }

    /// The ports of `service` that it sends requests to.
    pub(crate) fn ports_of(&self, service: &str) -> Vec<PortRef> {
        let numbered =
            |name: &str, port| (name.split('.').next() == Some(service)).then_some(PortRef::Number(port));
        match self.kind {
            ChildKind::Ingress => {
                let IngressSpec { rules, default_backend, .. } = spec(&self.object);
                let paths =
                    rules.into_iter().flatten().filter_map(|rule| rule.http).flat_map(|http| http.paths);
                let services = paths
                    .map(|path| path.backend)
                    .chain(default_backend)
                    .filter_map(|backend| backend.service);
                let ports =
                    services.filter(|backend| backend.name == service).filter_map(|backend| backend.port);
                ports
                    .filter_map(|port| port.number.map(PortRef::Number).or(port.name.map(PortRef::Name)))
                    .collect()
            }
            ChildKind::VirtualService => spec::<VirtualService>(&self.object)
                .destinations()
                .filter_map(|(host, port)| numbered(&host, port))
                .collect(),
            ChildKind::OpenShiftRoute => {
                let RouteSpec { to, alternate_backends, port, .. } = spec(&self.object);
                let leads_there =
                    alternate_backends.iter().chain([&to]).any(|backend| backend.name == service);
                match port {
                    Some(port) if leads_there => vec![port.target_port],
                    _ => Vec::new(),
                }
            }
            kind if Implementation::ALL.iter().any(|known| known.facts().upstream_kind == Some(kind)) => {
                let mark = self.object.annotations().get(UPSTREAM_ANNOTATION).unwrap_or_default();
                marked_service(mark).and_then(|(name, port)| numbered(name, port)).into_iter().collect()
            }
            ChildKind::Backend => {
                let endpoints = spec::<BackendSpec>(&self.object).endpoints;
                endpoints.iter().filter_map(|Endpoint { fqdn }| numbered(&fqdn.hostname, fqdn.port)).collect()
            }
            _ => {
                let backends = rules(&self.object).into_iter().flat_map(|rule| rule.backends);
                backends.filter_map(|(key, port)| numbered(key.name(), port?)).collect()
            }
        }
    }
}
