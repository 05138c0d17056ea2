//! The short form in which the table writes an Ingress.

use std::collections::BTreeMap;

use k8s_openapi::api::networking::v1::{
    HTTPIngressPath, HTTPIngressRuleValue, Ingress, IngressBackend, IngressRule, IngressServiceBackend,
    IngressSpec, IngressTLS, ServiceBackendPort,
};
use kube::api::ObjectMeta;
use serde::Deserialize;

pub(super) const PORT: i32 = 8080;
/// Holds a certificate for the host and its `www`, and the authority's own as `ca.crt`.
pub(super) const TLS_SECRET: &str = "tls";

/// Its only rule has `prefix`, `exact` and `pattern` paths, each with its Service.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct ShortIngress {
    /// The scenario's, unless given. Empty is none.
    host: Option<String>,
    prefix: BTreeMap<String, String>,
    exact: BTreeMap<String, String>,
    /// `ImplementationSpecific`, the only type in which ingress-nginx's webhook admits a pattern.
    pattern: BTreeMap<String, String>,
    default_backend: Option<String>,
    /// The name of a Secret.
    tls: Option<String>,
    /// Annotations, without their prefix.
    with: BTreeMap<String, String>,
}

impl ShortIngress {
    pub(super) fn takes_every_host(&self) -> bool {
        self.host.as_deref() == Some("")
    }

    pub(super) fn needs_certificate(&self) -> bool {
        self.tls.as_deref() == Some(TLS_SECRET)
    }

    pub(super) fn services(&self) -> impl Iterator<Item = &str> {
        let of_paths = [&self.prefix, &self.exact, &self.pattern].into_iter().flat_map(BTreeMap::values);
        of_paths.chain(&self.default_backend).map(String::as_str)
    }

    pub(super) fn expand(&self, name: &str, scenario_host: &str) -> Ingress {
        let host =
            Some(self.host.as_deref().unwrap_or(scenario_host).to_owned()).filter(|host| !host.is_empty());
        let mut paths = Vec::new();
        for (path_type, listed) in
            [("Prefix", &self.prefix), ("Exact", &self.exact), ("ImplementationSpecific", &self.pattern)]
        {
            paths.extend(listed.iter().map(|(path, service)| HTTPIngressPath {
                path: Some(path.clone()),
                path_type: path_type.into(),
                backend: backend(service),
            }));
        }
        let tls = self.tls.clone().map(|secret| IngressTLS {
            hosts: host.clone().map(|host| vec![host]),
            secret_name: Some(secret),
        });
        let http = (!paths.is_empty()).then_some(HTTPIngressRuleValue { paths });
        let annotations = self
            .with
            .iter()
            .map(|(key, value)| (format!("nginx.ingress.kubernetes.io/{key}"), value.clone()));
        Ingress {
            metadata: ObjectMeta {
                name: Some(name.into()),
                annotations: Some(annotations.collect()),
                ..ObjectMeta::default()
            },
            spec: Some(IngressSpec {
                ingress_class_name: Some("nginx".into()),
                default_backend: self.default_backend.as_deref().map(backend),
                rules: Some(vec![IngressRule { host, http }]),
                tls: tls.map(|tls| vec![tls]),
            }),
            status: None,
        }
    }
}

fn backend(service: &str) -> IngressBackend {
    let port = Some(ServiceBackendPort { number: Some(PORT), name: None });
    IngressBackend { service: Some(IngressServiceBackend { name: service.into(), port }), resource: None }
}
