//! The objects that scenarios start from.

use serde_json::{Value, json};

pub(crate) const NAMESPACE: &str = "bench";
pub(crate) const BACKLOG: &str = "backlog";
pub(crate) const UNRELATED: &str = "unrelated";
pub(crate) const PORT: u16 = 8080;

pub(crate) fn exposures(namespace: &str) -> String {
    format!("/apis/portico.dev/v1alpha1/namespaces/{namespace}/exposures")
}

pub(crate) fn moves(namespace: &str) -> String {
    format!("/apis/portico.dev/v1alpha1/namespaces/{namespace}/moves")
}

pub(crate) fn http_routes(namespace: &str) -> String {
    format!("/apis/gateway.networking.k8s.io/v1/namespaces/{namespace}/httproutes")
}

pub(crate) fn ingresses(namespace: &str) -> String {
    format!("/apis/networking.k8s.io/v1/namespaces/{namespace}/ingresses")
}

pub(crate) fn core(namespace: &str, resource: &str) -> String {
    format!("/api/v1/namespaces/{namespace}/{resource}")
}

pub(crate) fn name(number: usize) -> String {
    format!("app-{number:05}")
}

pub(crate) fn host(namespace: &str, name: &str) -> String {
    format!("{name}.{namespace}.example.com")
}

pub(crate) fn exposure(namespace: &str, name: &str) -> Value {
    json!({
        "apiVersion": "portico.dev/v1alpha1",
        "kind": "Exposure",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {
            "service": {"selector": {"app": name}, "ports": [{"port": PORT}]},
            "routes": [{"hosts": [host(namespace, name)]}],
        },
    })
}

pub(crate) fn service(namespace: &str, name: &str) -> Value {
    let port = json!({"name": format!("{PORT}-tcp"), "port": PORT, "protocol": "TCP", "targetPort": PORT});
    json!({
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"type": "ClusterIP", "selector": {"app": name}, "ports": [port]},
    })
}

/// Services by number. Allocating thousands of addresses would take the server minutes.
pub(crate) fn headless(namespace: &str) -> impl Fn(usize) -> Value {
    move |number| {
        let mut service = service(namespace, &name(number));
        service["spec"]["clusterIP"] = "None".into();
        service
    }
}

pub(crate) fn ingress(namespace: &str, name: &str) -> Value {
    let backend = json!({"service": {"name": name, "port": {"number": PORT}}});
    let path = json!({"path": "/", "pathType": "Prefix", "backend": backend});
    json!({
        "apiVersion": "networking.k8s.io/v1",
        "kind": "Ingress",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"rules": [{"host": host(namespace, name), "http": {"paths": [path]}}]},
    })
}
