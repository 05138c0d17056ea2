//! What each proxy's table says of single requests. The cluster tests hold the tables to the real proxies.

use std::collections::BTreeMap;

use portico_api::StringMap;
use portico_translate::emit::gateway::Implementation;
use serde::Deserialize;
use serde_json::Value;

use crate::hosts::{Short, answer, new_table, old_table, request};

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
fn standard() {
    check(include_str!("tables/standard.yaml"), Some(Implementation::Standard));
}

#[test]
fn envoy_gateway() {
    check(include_str!("tables/envoy.yaml"), Some(Implementation::EnvoyGateway));
}
