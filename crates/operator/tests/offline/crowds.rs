//! On a crowded host an Exposure is fitted only to its near neighbours. The far ones' guards must hold all the same.

use serde_json::{Value, json};

use crate::neighbours::{answers, ingress};

const CLASS: &str = "
apiVersion: portico.dev/v1alpha1
kind: ExposureClass
metadata: {name: default}
spec:
  ingress: {className: nginx, dialect: Nginx, settings: {}}
  gateway: {name: edge, namespace: infra, httpListener: web, implementation: Traefik, clientAddress: Preserved}";

/// With `adopt`, it has an Ingress too.
fn exposure(name: &str, path: &str, allowed: Option<&str>, adopt: bool) -> Value {
    let mut route = json!({"hosts": ["a.test"], "paths": [{"path": path, "port": 80}]});
    if let Some(range) = allowed {
        route["access"] = json!({"allowFrom": [range]});
    }
    json!({
        "apiVersion": "portico.dev/v1alpha1", "kind": "Exposure", "metadata": {"namespace": "shop", "name": name},
        "spec": {"adopt": adopt, "serviceRef": {"name": name}, "routes": [route]},
    })
}

/// The Service that gets each path, or "". It has to be the same with and without a crowd.
fn served(objects: &[Value], paths: &[&str]) -> Vec<String> {
    let urls: Vec<_> = paths.iter().map(|path| format!("http://a.test{path}")).collect();
    let [alone, crowded] = [0, 70].map(|count| {
        let crowd = (0..count).map(|at| ingress(&format!("shop/c{at}"), "a.test", &format!("/c{at}"), &[]));
        let all: Vec<_> = objects.iter().cloned().chain(crowd).collect();
        let answers = answers(CLASS, &all, &urls.iter().map(String::as_str).collect::<Vec<_>>());
        let service = |answer: &Value| answer["forward"]["service"].as_str().unwrap_or_default().to_owned();
        answers.iter().map(service).collect::<Vec<_>>()
    });
    assert_eq!(alone, crowded, "{paths:?}");
    crowded
}

#[test]
fn dots_lead_to_no_far_guard() {
    let (staff, admins) = (Some("192.0.2.0/24"), Some("198.51.100.0/24"));
    let paths = ["/app/..%2Fy", "/app/a%2Fb", "/app"];
    for adopt in [true, false] {
        // Of the two far ones, the older has only the guard that /app has too.
        let mut all = vec![exposure("app", "/app", staff, adopt), exposure("z", "/z", staff, adopt)];
        all.push(exposure("y", "/y", admins, adopt));
        assert_eq!(served(&all, &paths), ["", "app", "app"], "adopt: {adopt}");

        let open = [exposure("app", "/app", None, adopt), exposure("y", "/y", None, adopt)];
        assert_eq!(served(&open, &paths), ["app", "app", "app"], "adopt: {adopt}");
    }
}

#[test]
fn a_far_pattern_widens_a_near_guard() {
    let near =
        [exposure("app", "/app", None, true), exposure("admin", "/app/admin", Some("192.0.2.0/24"), true)];
    let paths = ["/app/ADMIN", "/app/administrator", "/app/x"];
    assert_eq!(served(&near, &paths), ["app", "app", "app"]);

    let far =
        [ingress("shop/z", "a.test", "/z", &[]), ingress("shop/y", "a.test", "/y", &[("use-regex", "true")])];
    assert_eq!(served(&[&near[..], &far].concat(), &paths), ["", "", "app"]);

    // One that has lost its path to an older Ingress does nothing.
    let older = [ingress("shop/yy", "a.test", "/y", &[])];
    assert_eq!(served(&[&near[..], &far, &older].concat(), &paths), ["app", "app", "app"]);
}

#[test]
fn dots_in_a_pattern_with_a_fixed_end_lead_to_no_far_guard() {
    let mut scripts = exposure("app", r"/app/.*\.js", None, false);
    scripts["spec"]["routes"][0]["paths"][0]["type"] = "Regex".into();
    let all = [scripts, exposure("y", "/y", Some("192.0.2.0/24"), false)];
    assert_eq!(served(&all, &["/app/..%2Fy/x.js", "/app/x.js"]), ["", "app"]);
}

#[test]
fn a_far_guard_with_no_twin_holds_the_hosts_first() {
    let limited = |name, path, size| ingress(name, "a.test", path, &[("proxy-body-size", size)]);
    let all =
        [exposure("app", "/app", None, true), limited("shop/z", "/z", "8m"), limited("shop/y", "/y", "8k")];
    assert_eq!(served(&all, &["/app"]), [""]);
}
