//! What one route on a host may do to another's twin.

use serde_json::{Value, json};

use crate::support::portico;

const CLASS: &str = "
apiVersion: portico.dev/v1alpha1
kind: ExposureClass
metadata: {name: nginx}
spec:
  follow: {ingressClassNames: [nginx]}
  ingress: {settings: {}}
  gateway: {name: edge, namespace: infra, httpListener: web, httpsListener: tls, implementation: Traefik, clientAddress: Preserved}";
const EXPLODING: &str = "/(a|b)*a(a|b){20}c";

/// `name` is `NAMESPACE/NAME`, and is its Service's name too. The annotations lack their prefix.
fn ingress(name: &str, host: &str, path: &str, annotations: &[(&str, &str)]) -> Value {
    let (namespace, name) = name.split_once('/').unwrap();
    let annotations: Value = annotations
        .iter()
        .map(|(key, value)| (format!("nginx.ingress.kubernetes.io/{key}"), *value))
        .collect();
    let backend = json!({"service": {"name": name, "port": {"number": 80}}});
    let paths = json!([{"path": path, "pathType": "ImplementationSpecific", "backend": backend}]);
    json!({
        "apiVersion": "networking.k8s.io/v1", "kind": "Ingress",
        "metadata": {"namespace": namespace, "name": name, "annotations": annotations},
        "spec": {"ingressClassName": "nginx", "rules": [{"host": host, "http": {"paths": paths}}]},
    })
}

/// The Service that the Gateway sends each request to, or "".
fn served(objects: &[Value], urls: &[&str]) -> Vec<String> {
    let input: Vec<_> = objects.iter().map(Value::to_string).chain([CLASS.to_owned()]).collect();
    let output = portico(&[&["explain", "-f", "-", "-o", "json"], urls].concat(), input.join("\n---\n"));
    let all: Value = serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{}", output.stderr));
    let service =
        |request: &Value| request["new"]["forward"]["service"].as_str().unwrap_or_default().to_owned();
    all["requests"].as_array().unwrap().iter().map(service).collect()
}

#[test]
fn a_pattern_that_is_too_complex_costs_a_wildcard_only_that_host() {
    let guarded = [("use-regex", "true"), ("whitelist-source-range", "192.0.2.0/24")];
    let objects =
        [ingress("shop/all", "*.a.test", "/", &[]), ingress("other/odd", "odd.a.test", EXPLODING, &guarded)];
    assert_eq!(served(&objects, &["http://x.a.test/", "http://odd.a.test/"]), ["all", ""]);
}

#[test]
fn another_namespaces_pattern_or_alias_stops_no_twin() {
    for (path, annotation) in [(EXPLODING, ("use-regex", "true")), ("/pay", ("server-alias", "pay.test"))] {
        let objects =
            [ingress("shop/shop", "a.test", "/", &[]), ingress("zoo/odd", "a.test", path, &[annotation])];
        assert_eq!(served(&objects, &["http://a.test/"]), ["shop"], "{path}");
    }
}

#[test]
fn an_alias_has_every_path_of_its_host() {
    let objects = [
        ingress("shop/shop", "a.test", "/", &[("server-alias", "b.test")]),
        ingress("shop/api", "a.test", "/api", &[]),
    ];
    assert_eq!(served(&objects, &["http://b.test/", "http://b.test/api"]), ["shop", "api"]);
}

#[test]
fn a_twin_leaves_an_exposure_its_paths() {
    let exposure = json!({
        "apiVersion": "portico.dev/v1alpha1", "kind": "Exposure", "metadata": {"namespace": "shop", "name": "new"},
        "spec": {
            "className": "nginx", "serviceRef": {"name": "new"},
            "routes": [{"hosts": ["a.test"], "paths": [{"path": "/a/new", "port": 80}], "via": "Gateway"}],
        },
    });
    for annotations in [&[][..], &[("use-regex", "true")]] {
        let objects = [
            ingress("shop/shop", "a.test", "/", annotations),
            ingress("shop/api", "a.test", "/a", &[]),
            exposure.clone(),
        ];
        assert_eq!(
            served(&objects, &["http://a.test/a/x", "http://a.test/a/new"]),
            ["api", "new"],
            "{annotations:?}"
        );
    }
}

#[test]
fn an_ingress_that_allows_plain_http_still_does_beside_one_with_a_certificate() {
    let mut secure = ingress("shop/secure", "a.test", "/secure", &[]);
    secure["spec"]["tls"] = json!([{"hosts": ["a.test"]}]);
    let objects = [secure, ingress("shop/plain", "a.test", "/plain", &[("ssl-redirect", "false")])];
    assert_eq!(served(&objects, &["http://a.test/plain/x", "http://a.test/secure"]), ["plain", ""]);
}
