//! Rules with conditions, as a route's own table has them and as a twin is fitted to them.

use std::sync::Arc;

use portico_translate::{
    Route,
    emit::{Abilities, emit},
    fit::{OldHost, OnPaper, Twin, WhatCounts, fit, table_of},
    host::{Request, Scheme, Source, Table},
};
use serde_json::json;

use crate::support::{TARGETS, class, exposure, route, target, yaml};

const HOST: &str = "a.test";
const GUARD: &str = "access: {allowFrom: [10.0.0.0/8]}";
const WHEN: &str = "when: {headers: [{name: X-Hook, value: '1'}]}";

fn route_of(entries: &str) -> Route {
    route(&exposure(&yaml(&entries.replace("HOST", HOST))), &class("{}", &json!({})))
}

fn table(routes: &[&Route]) -> Table {
    let source =
        |route: &Route| Source { kind: "Exposure", namespace: route.namespace.clone(), name: "old".into() };
    table_of(routes.iter().map(|route| (Arc::new(source(route)), *route)), HOST)
}

fn with_the_header(path: &str) -> Request {
    Request { headers: vec![("x-hook".into(), "1".into())], ..Request::get(Scheme::Http, HOST, path) }
}

#[test]
fn conditions_order_only_the_rules_for_one_pattern() {
    for (open, is_guarded) in [("/.*", true), ("/admin/.*", false)] {
        let table = table(&[&route_of(&format!(
            "[{{hosts: [HOST], paths: [{{path: '/admin/.*', type: Regex}}], {GUARD}}},
              {{hosts: [HOST], paths: [{{path: '{open}', type: Regex, {WHEN}}}]}}]"
        ))]);
        assert_eq!(!table.answer(&with_the_header("/admin/x")).guards.is_empty(), is_guarded, "{open}");
    }
}

#[test]
fn the_longer_pattern_of_two_routes_comes_first() {
    let open = route_of(&format!("[{{hosts: [HOST], paths: [{{path: '/.*', type: Regex, {WHEN}}}]}}]"));
    let guarded = route_of(&format!(
        "[{{hosts: [HOST], paths: [{{path: '/admin/.*', type: Regex}}], {GUARD}}},
          {{hosts: [HOST], paths: [{{path: '/.*', type: Regex}}]}}]"
    ));
    for routes in [[&open, &guarded], [&guarded, &open]] {
        assert!(!table(&routes).answer(&with_the_header("/admin/x")).guards.is_empty());
    }
}

#[test]
fn a_refusal_has_the_guards_conditions_if_they_are_its_namespaces_and_can_be_written() {
    for (api, namespace, is_narrowed) in
        [("traefik", "ns", true), ("traefik", "other", false), ("istio", "ns", false)]
    {
        let (_, kind, spec) = TARGETS.iter().find(|(name, ..)| *name == api).unwrap();
        let guarded = route_of(&format!("[{{hosts: [HOST], paths: [{{path: /hooks, {WHEN}}}], {GUARD}}}]"));
        let tables = vec![table(&[&Route { namespace: namespace.into(), ..guarded }])];
        let old = OldHost { name: HOST.into(), tables, counts: WhatCounts::Guards };
        let (twin, class) =
            (Twin { route: route_of("[{hosts: [HOST]}]"), ..Twin::default() }, class(spec, &json!({})));
        let emit = &|_, route: &Route| emit(route, &target(route, *kind, &class));
        let ground =
            OnPaper { abilities: Abilities { patterns: true, host_header: None }, emit, others: Vec::new() };

        let fitted = table(&[&fit(&[twin], &[old], &ground).unwrap().planned[0].route]);
        let serves = |path| fitted.answer(&Request::get(Scheme::Http, HOST, path)).is_forwarded();
        assert!(!fitted.answer(&with_the_header("/hooks")).is_forwarded(), "{api} {namespace}");
        assert_eq!((serves("/"), serves("/hooks")), (true, is_narrowed), "{api} {namespace}");
    }
}
