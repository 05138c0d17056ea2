//! An Exposure's patterns and conditions, as the Gateway comes to try them.

use portico_testbed::Manifest;
use serde_json::{Value, json};

use crate::neighbours::{CLASS, answers, ingress, render_under, served};

const GUARDED: &str = "access: {allowFrom: [192.0.2.0/24]}";

fn classes() -> [String; 2] {
    ["Traefik", "EnvoyGateway"].map(|implementation| CLASS.replace("Traefik", implementation))
}

/// Its one route has an entry for each of `entries`.
fn exposure(entries: &[String]) -> Value {
    let routes =
        entries.iter().map(|entry| format!("{{via: Gateway, {entry}}}").documents().unwrap().remove(0));
    json!({
        "apiVersion": "portico.dev/v1alpha1", "kind": "Exposure", "metadata": {"namespace": "shop", "name": "shop"},
        "spec": {"className": "nginx", "serviceRef": {"name": "shop"}, "routes": routes.collect::<Vec<_>>()},
    })
}

fn pattern(hosts: &str, path: &str, more: &str) -> String {
    format!("hosts: [{hosts}], paths: [{{path: '{path}', type: Regex, port: 80}}], {more}")
}

#[test]
fn another_hosts_patterns_do_not_reorder_a_hosts_own() {
    let objects = [exposure(&[
        pattern("b.test", "/.*", ""),
        pattern("a.test", "/admin/.*", GUARDED),
        pattern("a.test", "/.*", ""),
    ])];
    for class in classes() {
        let all =
            answers(&class, &objects, &["http://a.test/admin/x", "http://a.test/x", "http://b.test/admin/x"]);
        let seen: Vec<_> =
            all.iter().map(|answer| (answer["forward"].is_object(), answer["guards"] != json!([]))).collect();
        assert_eq!(seen, [(true, true), (true, false), (true, false)], "{class}");
    }
}

#[test]
fn a_pattern_that_would_overtake_another_entrys_is_refused() {
    let conditional = "hosts: [a.test], paths: [{path: '/.*', type: Regex, port: 80, when: {headers: [{name: X-A, value: a}]}}]";
    for first in [conditional.to_owned(), pattern("b.test", "/.*", "")] {
        let rest = [pattern("a.test, b.test", "/admin/.*", GUARDED), pattern("a.test", "/.*", "")];
        for class in classes() {
            let output = render_under(&class, &[exposure(&[std::slice::from_ref(&first), &rest].concat())]);
            assert_eq!(output.code, 1, "{first}");
            assert!(output.stderr.contains("spec.routes[2].paths[0]"), "{}", output.stderr);
            assert!(output.stderr.contains("repeats a pattern with another between"), "{}", output.stderr);
        }
    }
}

#[test]
fn a_redirects_conditions_are_not_spread_to_the_rule_that_takes_its_odd_spellings() {
    let conditional = "hosts: [a.test], paths: [
        {path: /old, redirect: {url: 'https://b.test/'}, when: {headers: [{name: X-A, value: a}]}},
        {path: /, port: 80, when: {headers: [{name: X-B, value: b}]}}]";
    let guarded = format!("hosts: [a.test], paths: [{{path: /admin, port: 80}}], {GUARDED}");
    let objects =
        render_under(CLASS, &[exposure(&[conditional.into(), guarded])]).stdout.documents().unwrap();
    let rules = objects.iter().filter_map(|object| object["spec"]["rules"].as_array()).flatten();
    let redirected: Vec<_> = rules
        .filter(|rule| rule["filters"].to_string().contains("shop-redirect"))
        .map(|rule| &rule["matches"][0]["path"]["value"])
        .collect();
    assert_eq!(redirected, ["/old"]);
}

#[test]
fn a_wildcards_patterns_do_not_hide_a_hosts_guard() {
    let objects = [exposure(&[
        pattern("'*.x.test'", "/.*", ""),
        pattern("a.x.test", "/admin/.*", GUARDED),
        pattern("a.x.test", "/.*", ""),
    ])];
    for answer in answers(CLASS, &objects, &["http://a.x.test/admin/x", "http://a.x.test/admin%2Fx"]) {
        assert!(!answer["forward"].is_object() || answer["guards"] != json!([]), "{answer}");
    }
}

#[test]
fn the_copy_of_a_site_for_uploads_repeats_no_pattern() {
    let paths = "[{path: '/a/.*', type: Regex, port: 80}, {path: '/b/.*', type: Regex, port: 80}]";
    let objects = [exposure(&[format!("hosts: [a.test], paths: {paths}, maxBodySize: 1Mi")])];
    for class in classes() {
        let output = render_under(&class, &objects);
        assert_eq!(output.code, 0, "{}", output.stderr);
    }
}

#[test]
fn a_wildcards_exact_path_never_takes_a_guarded_rewrites_request() {
    let rewrites = "paths: [{path: '/admin/(.*)', type: Regex, rewrite: /$1, port: 80}]";
    let objects = [exposure(&[
        "hosts: ['*.x.test'], paths: [{path: /admin/x, type: Exact, port: 80}], tls: {secretName: shop}"
            .into(),
        format!("hosts: [a.x.test], {rewrites}, {GUARDED}"),
    ])];
    for class in classes() {
        // The host borrows the wildcard's certificate, and so has a listener beside the wildcard's.
        let class = class.replace("settings: {}", "settings: {}, dialect: Nginx");
        let answer = answers(&class, &objects, &["https://a.x.test/admin/x"]).remove(0);
        assert_eq!(answer["forward"]["path"], "/x", "{answer}");
        assert_ne!(answer["guards"], json!([]), "{answer}");
    }
}

#[test]
fn a_fence_takes_no_spelling_from_a_siblings_guard() {
    let objects = [exposure(&[
        format!("name: wide, {}", pattern("'*.x.test'", "/admin/(.*)", GUARDED)),
        format!(
            "name: inner, hosts: [a.x.test], paths: [{{path: /admin/open, port: 80}}], tls: {{secretName: shop}}, {GUARDED}"
        ),
        "name: open, hosts: [a.x.test], paths: [{path: /, port: 80, rewrite: /r}]".into(),
    ])];
    let class = CLASS.replace("settings: {}", "settings: {}, dialect: Nginx");
    let urls = ["/x", "/admin/open/x", "/admin/open%2Fx", "/%2Fadmin/open/x"]
        .map(|path| format!("https://a.x.test{path}"));
    let all = answers(&class, &objects, &urls.each_ref().map(String::as_str));
    let served: Vec<_> = all
        .iter()
        .map(|answer| answer["forward"].is_object().then(|| answer["guards"] != json!([])))
        .collect();
    assert_eq!(served, [Some(false), Some(true), None, None]);
}

#[test]
fn a_conditional_pattern_does_not_keep_a_guard_from_being_fenced() {
    let objects = [exposure(&[
        pattern("'*.x.test'", "/admin/.*", ""),
        "hosts: [a.x.test], paths: [{path: '/.*', type: Regex, port: 80, when: {headers: [{name: X-A, value: a}]}}]".into(),
        format!("hosts: [a.x.test], paths: [{{path: /, port: 80}}], {GUARDED}"),
    ])];
    let answer = answers(CLASS, &objects, &["http://a.x.test/admin/x"]).remove(0);
    assert!(answer["forward"].is_object() && answer["guards"] != json!([]), "{answer}");
}

#[test]
fn a_fence_costs_a_followed_neighbour_only_what_it_would_take() {
    let objects = [
        exposure(&[
            format!("name: wide, {}", pattern("'*.x.test'", "/.*/pub", "")),
            "name: open, hosts: [a.x.test], paths: [{path: /, port: 80}], access: {allowFrom: [192.0.2.0/25]}".into(),
        ]),
        ingress("shop/admin", "a.x.test", "/admin", &[("whitelist-source-range", "192.0.2.0/24")]),
    ];
    assert_eq!(served(&objects, &["http://a.x.test/admin/z", "http://a.x.test/z/pub"]), ["admin!", "shop!"]);
}

#[test]
fn no_spelling_gets_round_an_exposures_guard_by_a_followed_neighbour() {
    let objects = [
        exposure(&[format!("hosts: [a.test], paths: [{{path: /admin, port: 80}}], {GUARDED}")]),
        ingress("shop/site", "a.test", "/", &[]),
    ];
    let urls = ["/admin/x", "/admin%2Fx", "/x/..%2Fadmin", "/api/team%2Fapp"]
        .map(|path| format!("http://a.test{path}"));
    assert_eq!(served(&objects, &urls.each_ref().map(String::as_str)), ["shop!", "", "", "site"]);
}
