//! What each proxy's table says of single requests. The cluster tests hold the tables to the real proxies.

use std::collections::BTreeMap;

use portico_api::StringMap;
use portico_translate::{emit::gateway::Implementation, host::Outcome};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::hosts::{HOST, Short, answer, new_table, old_table, request};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    #[serde(default)]
    ingresses: Vec<Short>,
    #[serde(default)]
    settings: StringMap,
    #[serde(default)]
    objects: Vec<Value>,
    answers: StringMap,
}

fn check(cases: &str, implementation: Option<Implementation>) {
    let mut misses = Vec::new();
    for (name, case) in serde_saphyr::from_str::<BTreeMap<String, Case>>(cases).unwrap() {
        for (text, expected) in &case.answers {
            let request = request(text);
            let table = match implementation {
                Some(implementation) => new_table(implementation, &case.objects, &request.host),
                None => old_table(&case.ingresses, &case.settings, &request.host),
            };
            let given = answer(&table, &request);
            if given != *expected {
                misses.push(format!("{name}: {text}\n  expected {expected}\n     given {given}"));
            }
        }
    }
    assert!(misses.is_empty(), "{}", misses.join("\n"));
}

#[test]
fn ingress_nginx() {
    check(include_str!("tables/nginx.yaml"), None);
}

#[test]
fn traefik() {
    check(include_str!("tables/traefik.yaml"), Some(Implementation::Traefik));
}

#[test]
fn middlewares_that_multiply_are_read_only_so_far() {
    let filter = json!({"type": "ExtensionRef", "extensionRef": {"group": "traefik.io", "kind": "Middleware", "name": "m0"}});
    let rule = json!({"filters": [filter], "backendRefs": [{"name": "app", "port": 80}]});
    let mut objects = vec![
        json!({"kind": "HTTPRoute", "name": "r", "spec": {"rules": [rule]}}),
        json!({"kind": "Middleware", "name": "m12", "spec": {"replacePathRegex": {"regex": "^.{0,9}|$", "replacement": "$0".repeat(4000)}}}),
    ];
    objects.extend((0..12).map(|level| {
        let next = vec![json!({"name": format!("m{}", level + 1)}); 20];
        json!({"kind": "Middleware", "name": format!("m{level}"), "spec": {"chain": {"middlewares": next}}})
    }));
    let answer = new_table(Implementation::Traefik, &objects, HOST).answer(&request("/"));
    assert!(matches!(answer.outcome, Outcome::Forward { path, .. } if path.len() == 64 << 10));
    assert!(!answer.guards.is_empty());
}

#[test]
fn standard() {
    check(include_str!("tables/standard.yaml"), Some(Implementation::Standard));
}

#[test]
fn envoy_gateway() {
    check(include_str!("tables/envoy.yaml"), Some(Implementation::EnvoyGateway));
}
