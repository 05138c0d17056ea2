use std::collections::BTreeSet;

use portico_api::{Exposure, ExposureClassSpec, RouteApi};
use portico_translate::{
    Lookup, Problem, Route, ServiceAddress, ServiceView,
    emit::{
        Manifest, Target, emit,
        gateway::{self, GatewayTarget},
        ingress::IngressTarget,
        istio::IstioTarget,
        openshift::OpenShiftTarget,
    },
    from_exposure::{Named, Source},
};
use serde_json::{Value, json};

/// Each target's name, its API, and the class that chooses it.
pub(crate) const TARGETS: &[(&str, RouteApi, &str)] = &[
    ("ingress", RouteApi::Ingress, "{ingress: {className: plain}}"),
    ("nginx", RouteApi::Ingress, "{ingress: {className: nginx, dialect: Nginx}}"),
    (
        "standard",
        RouteApi::Gateway,
        "{gateway: {name: edge, namespace: infra, httpListener: web, httpsListener: secure, clientAddress: Preserved}}",
    ),
    (
        "traefik",
        RouteApi::Gateway,
        "{gateway: {name: edge, namespace: infra, httpListener: web, httpsListener: secure, clientAddress: Preserved, implementation: Traefik}}",
    ),
    (
        "envoy",
        RouteApi::Gateway,
        "{gateway: {name: edge, namespace: infra, httpListener: web, httpsListener: secure, clientAddress: Preserved, implementation: EnvoyGateway}}",
    ),
    ("istio", RouteApi::Istio, "{istio: {gateways: [infra/edge]}}"),
    ("openshift", RouteApi::OpenShift, "{openshift: {}}"),
];

/// Every Service but `plain` has a serving certificate, and `shop` has one port.
fn service(name: &str) -> Lookup<ServiceView> {
    let ports = match name {
        "absent" => return Lookup::Absent,
        "odd" => "[{name: web, port: 443}]",
        "shop" => "[{name: web, port: 80, targetPort: 8080}]",
        _ => "[{name: web, port: 80}, {name: rpc, port: 9000, appProtocol: h2c}]",
    };
    let address = if name == "external" { ServiceAddress::ExternalName } else { ServiceAddress::ClusterIp };
    Lookup::Found(ServiceView { ports: yaml(ports), has_serving_cert: name != "plain", address })
}

pub(crate) fn yaml<T: serde::de::DeserializeOwned>(text: &str) -> T {
    serde_saphyr::from_str(text).unwrap()
}

pub(crate) fn exposure(routes: &Value) -> Exposure {
    let spec = json!({"serviceRef": {"name": "shop"}, "routes": routes});
    let mut exposure = Exposure::new("shop", serde_json::from_value(spec).unwrap());
    exposure.metadata.namespace = Some("ns".into());
    assert_eq!(exposure.validate(), []);
    exposure
}

/// The target's class, with `edits` as a merge patch. One to a section that it lacks is left out.
pub(crate) fn class(of_target: &str, edits: &Value) -> ExposureClassSpec {
    let mut class: Value = yaml(of_target);
    let mut edits = edits.as_object().cloned().unwrap_or_default();
    edits.retain(|key, _| RouteApi::ALL.iter().all(|api| api.key() != key) || class.get(key).is_some());
    json_patch::merge(&mut class, &edits.into());
    serde_json::from_value(class).unwrap()
}

pub(crate) fn translate(
    exposure: &Exposure,
    api: RouteApi,
    class: &ExposureClassSpec,
) -> Result<Vec<Manifest>, Problem> {
    let mut manifests = Vec::new();
    for named in Named::all(exposure) {
        let route = Source { exposure, class, services: &service }.route(&named)?;
        manifests.extend(emit(&route, &target(&route, api, class))?);
    }
    Ok(manifests)
}

/// The Exposure's first route.
pub(crate) fn route(exposure: &Exposure, class: &ExposureClassSpec) -> Route {
    Source { exposure, class, services: &service }.route(&Named::all(exposure)[0]).unwrap()
}

/// As on a cluster that serves every kind, and has no route yet.
pub(crate) fn target<'a>(route: &Route, api: RouteApi, class: &'a ExposureClassSpec) -> Target<'a> {
    let shared_certificate = class.shared_certificate;
    match api {
        RouteApi::Ingress => {
            let rewriting =
                route.sites.iter().filter(|site| site.rules.iter().any(|rule| rule.rewrite().is_some()));
            let rewritten_hosts: BTreeSet<_> = rewriting.flat_map(|site| site.hosts.clone()).collect();
            Target::Ingress(IngressTarget {
                settings: class.ingress.as_ref(),
                rewritten_hosts,
                ..Default::default()
            })
        }
        RouteApi::Gateway => Target::Gateway(GatewayTarget {
            service_ca: Lookup::Found("CA".into()),
            gate: Some(gateway::Gate::assumed(gateway::Gate::CHART_URL)),
            ..GatewayTarget::new(class, class.gateway.as_ref().unwrap())
        }),
        RouteApi::Istio => Target::Istio(IstioTarget {
            settings: class.istio.as_ref().unwrap(),
            shared_certificate,
            cluster_domain: "cluster.local",
            neighbours: Vec::new(),
            existing: Vec::new(),
        }),
        _ => Target::OpenShift(OpenShiftTarget {
            annotations: class.annotations(api),
            shared_certificate,
            service_ca: Some("CA".into()),
            ..Default::default()
        }),
    }
}
