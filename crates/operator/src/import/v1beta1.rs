//! The Ingress that Kubernetes 1.22 removed, upgraded as the API server upgraded it.

use k8s_openapi::{
    api::{core::v1::TypedLocalObjectReference, networking::v1},
    apimachinery::pkg::apis::meta::v1::ObjectMeta,
};
use portico_api::PortRef;
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Ingress {
    metadata: ObjectMeta,
    spec: BetaSpec,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct BetaSpec {
    ingress_class_name: Option<String>,
    backend: Option<Backend>,
    tls: Option<Vec<v1::IngressTLS>>,
    rules: Vec<Rule>,
}

#[derive(Deserialize)]
struct Rule {
    host: Option<String>,
    http: Option<Http>,
}

#[derive(Deserialize)]
struct Http {
    paths: Vec<HttpPath>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct HttpPath {
    path: Option<String>,
    path_type: Option<String>,
    backend: Backend,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Backend {
    service_name: Option<String>,
    service_port: Option<PortRef>,
    resource: Option<TypedLocalObjectReference>,
}

impl From<Ingress> for v1::Ingress {
    fn from(Ingress { metadata, spec }: Ingress) -> Self {
        let path = |path: HttpPath| v1::HTTPIngressPath {
            path: path.path,
            path_type: path.path_type.unwrap_or_else(|| "ImplementationSpecific".into()),
            backend: path.backend.into(),
        };
        let rule = |rule: Rule| v1::IngressRule {
            host: rule.host,
            http: (rule.http)
                .map(|http| v1::HTTPIngressRuleValue { paths: http.paths.into_iter().map(path).collect() }),
        };
        let spec = v1::IngressSpec {
            ingress_class_name: spec.ingress_class_name,
            default_backend: spec.backend.map(Into::into),
            tls: spec.tls,
            rules: Some(spec.rules.into_iter().map(rule).collect()),
        };
        Self { metadata, spec: Some(spec), status: None }
    }
}

impl From<Backend> for v1::IngressBackend {
    fn from(backend: Backend) -> Self {
        let port = backend.service_port.map(|port| match port {
            PortRef::Number(number) => v1::ServiceBackendPort { number: Some(number), name: None },
            PortRef::Name(name) => v1::ServiceBackendPort { number: None, name: Some(name) },
        });
        Self {
            service: backend.service_name.map(|name| v1::IngressServiceBackend { name, port }),
            resource: backend.resource,
        }
    }
}
