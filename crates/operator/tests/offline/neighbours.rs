//! What one route on a host may do to another's twin.

use serde_json::{Value, json};

use crate::support::portico;

pub(crate) const CLASS: &str = "
apiVersion: portico.dev/v1alpha1
kind: ExposureClass
metadata: {name: nginx}
spec:
  follow: {ingressClassNames: [nginx]}
  ingress: {settings: {}}
  gateway: {name: edge, namespace: infra, httpListener: web, httpsListener: tls, implementation: Traefik, clientAddress: Preserved}";
const GUARD: (&str, &str) = ("whitelist-source-range", "192.0.2.0/24");
const EXPLODING: &str = "/(a|b)*a(a|b){20}c";

/// `name` is `NAMESPACE/NAME`, and is its Service's name too. The annotations lack their prefix. All have one
/// age, so the last by name counts as the oldest.
pub(crate) fn ingress(name: &str, host: &str, path: &str, annotations: &[(&str, &str)]) -> Value {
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

/// What the Gateway does with each request.
pub(crate) fn answers(class: &str, objects: &[Value], urls: &[&str]) -> Vec<Value> {
    let output = portico(&[&["explain", "-f", "-", "-o", "json"], urls].concat(), stream(class, objects));
    let all: Value = serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{}", output.stderr));
    all["requests"].as_array().unwrap().iter().map(|request| request["new"].clone()).collect()
}

/// The Service that the Gateway sends each request to, or "". One behind a guard has a "!" after it.
pub(crate) fn served(objects: &[Value], urls: &[&str]) -> Vec<String> {
    let service = |answer: Value| match answer["forward"]["service"].as_str() {
        Some(name) if answer["guards"] == json!([]) => name.to_owned(),
        Some(name) => format!("{name}!"),
        None => String::new(),
    };
    answers(CLASS, objects, urls).into_iter().map(service).collect()
}

pub(crate) fn render(objects: &[Value]) -> crate::support::Output {
    render_under(CLASS, objects)
}

pub(crate) fn render_under(class: &str, objects: &[Value]) -> crate::support::Output {
    portico(&["render", "-f", "-"], stream(class, objects))
}

fn stream(class: &str, objects: &[Value]) -> String {
    let documents: Vec<_> = objects.iter().map(Value::to_string).chain([class.to_owned()]).collect();
    documents.join("\n---\n")
}

fn opted_out(mut ingress: Value) -> Value {
    ingress["metadata"]["annotations"]["portico.dev/follow"] = "false".into();
    ingress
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
    // The rules that spare a stream from buffering would come before the Exposure's.
    for (path, is_held) in [("/a", true), ("/b", false), ("/", false)] {
        let output =
            render(&[ingress("shop/api", "a.test", path, &[("proxy-body-size", "8m")]), exposure.clone()]);
        assert_eq!(output.stderr.contains("would stall streams"), is_held, "{path}: {}", output.stderr);
    }
    let rewritten = [("proxy-body-size", "8m"), ("rewrite-target", "/$2")];
    let output = render(&[ingress("shop/api", "a.test", "/a/n(/|$)(.*)", &rewritten), exposure]);
    assert!(output.stderr.contains("would stall streams"), "{}", output.stderr);
}

#[test]
fn an_ingress_that_allows_plain_http_still_does_beside_one_with_a_certificate() {
    let mut secure = ingress("shop/secure", "a.test", "/secure", &[]);
    secure["spec"]["tls"] = json!([{"hosts": ["a.test"]}]);
    let objects = [secure, ingress("shop/plain", "a.test", "/plain", &[("ssl-redirect", "false")])];
    assert_eq!(served(&objects, &["http://a.test/plain/x", "http://a.test/secure"]), ["plain", ""]);
}

#[test]
fn an_ingress_that_nginx_drops_displaces_no_guard() {
    let invalid = ("client-body-buffer-size", "1mb");
    for (path, annotations) in [("/admin", &[invalid][..]), ("/adm", &[invalid, ("use-regex", "true")])] {
        for name in ["shop/z", "zoo/z"] {
            let objects = [
                ingress("shop/open", "a.test", "/", &[]),
                ingress("shop/admin", "a.test", "/admin", &[GUARD]),
                opted_out(ingress(name, "a.test", path, annotations)),
            ];
            assert_eq!(
                served(&objects, &["http://a.test/", "http://a.test/admin"]),
                ["open", "admin!"],
                "{name} {path}"
            );
        }
    }
}

#[test]
fn another_namespaces_ingress_only_adds_refusals() {
    let canary = [("canary", "true"), ("canary-weight", "100")];
    for (annotations, expected) in [(&[][..], "shop"), (&canary, "shop"), (&[GUARD], "")] {
        let path = if expected.is_empty() { "/x" } else { "/" };
        let mut rival = ingress("zoo/rival", "a.test", path, annotations);
        rival["metadata"]["creationTimestamp"] = "2020-01-01T00:00:00Z".into();
        let objects = [ingress("shop/shop", "a.test", "/", &[]), rival];
        assert_eq!(
            served(&objects, &["http://a.test/", "http://a.test/x"]),
            ["shop", expected],
            "{annotations:?}"
        );
    }
}

#[test]
fn an_ingress_that_is_too_large_still_guards_its_aliases_and_makes_patterns() {
    let aliases: Vec<_> = (0..513).map(|number| format!("n{number}.b.test")).collect();
    let aliases = format!("b.a.test,{}", aliases.join(","));
    let objects = [
        ingress("shop/all", "*.a.test", "/", &[]),
        ingress("shop/large", "c.test", "/", &[GUARD, ("server-alias", &aliases)]),
    ];
    assert_eq!(served(&objects, &["http://x.a.test/", "http://b.a.test/"]), ["all", ""]);
    assert!(render(&objects).stderr.contains("more than 512 hosts"));

    let objects = [
        ingress("shop/open", "a.test", "/", &[]),
        ingress("shop/admin", "a.test", "/admin", &[GUARD]),
        opted_out(ingress(
            "shop/large",
            "a.test",
            "/large",
            &[("use-regex", "true"), ("server-alias", &aliases)],
        )),
    ];
    assert_eq!(served(&objects, &["http://a.test/", "http://a.test/ADMIN"]), ["open", ""]);
}

#[test]
fn a_host_that_waits_for_a_guard_of_another_class_says_so() {
    let mut other = ingress("shop/other", "a.test", "/admin", &[GUARD]);
    other["spec"]["ingressClassName"] = "other".into();
    let output = render(&[ingress("shop/shop", "a.test", "/", &[]), other]);
    assert!(
        output.stdout.is_empty() && output.stderr.contains("is of another class and has a guard"),
        "{}",
        output.stderr
    );
}

#[test]
fn a_guarded_wildcard_is_not_held_by_an_open_rule_for_any_host() {
    let mut open = ingress("shop/open", "", "/", &[]);
    open["spec"]["rules"][0].as_object_mut().unwrap().remove("host");
    assert!(
        !render(&[open, ingress("shop/all", "*.a.test", "/", &[GUARD])]).stderr.contains("remove that rule")
    );
}

#[test]
fn only_a_list_of_that_kind_on_the_ingress_replaces_that_of_the_class() {
    let settings = "{whitelist-source-range: 0.0.0.0/1, allow-snippet-annotations: 'true', annotations-risk-level: Critical}";
    let class =
        CLASS.replace("{}}", &format!("{settings}}}\n  defaults: {{access: {{allowFrom: [10.0.0.0/8]}}}}"));
    for (annotation, expected) in [
        (("configuration-snippet", "more_set_headers \"X-A: b\";"), "only from 10.0.0.0/8"),
        (("denylist-source-range", "10.128.0.0/9"), "only from 10.0.0.0/9"),
        (GUARD, "only from 192.0.2.0/24"),
    ] {
        let answer =
            &answers(&class, &[ingress("shop/shop", "a.test", "/", &[annotation])], &["http://a.test/"])[0];
        assert_eq!(answer["guards"], json!([expected]), "{annotation:?}");
    }
}

#[test]
fn a_deny_list_that_traefik_cannot_hold_is_refused_by_its_limit() {
    let ranges: Vec<_> = (0..1000).map(|number| format!("2001:db8:{number:x}::1")).collect();
    let output =
        render(&[ingress("shop/shop", "a.test", "/", &[("denylist-source-range", &ranges.join(","))])]);
    assert!(output.stdout.is_empty() && output.stderr.contains("16384 ranges"), "{}", output.stderr);
}

#[test]
fn too_many_paths_on_a_host_are_refused_by_their_limit() {
    let mut large = ingress("shop/shop", "a.test", "/", &[]);
    let paths = &mut large["spec"]["rules"][0]["http"]["paths"];
    *paths = json!(vec![paths[0].clone(); 1025]);
    assert!(render(&[large]).stderr.contains("more than 1024 paths on one host"));
}

#[test]
fn an_adopted_host_is_fenced_from_a_wildcards_patterns_in_any_namespace() {
    for wild in ["shop/all", "zoo/all"] {
        let exposure = json!({
            "apiVersion": "portico.dev/v1alpha1", "kind": "Exposure", "metadata": {"namespace": "shop", "name": "own"},
            "spec": {
                "className": "nginx", "serviceRef": {"name": "own"},
                "routes": [{"hosts": ["x.a.test"], "paths": [{"path": "/own", "port": 80}], "via": "Gateway"}],
            },
        });
        let mut adopted = ingress("shop/own", "x.a.test", "/own", &[]);
        adopted["metadata"]["labels"] = json!({"portico.dev/exposure": "own"});
        let objects = [
            ingress(wild, "*.a.test", "/v[0-9]+/admin", &[("use-regex", "true")]),
            opted_out(adopted),
            exposure,
        ];
        let urls = ["http://x.a.test/own", "http://x.a.test/v1/admin", "http://y.a.test/v1/admin"];
        let found = answers(&CLASS.replace("settings: {}", "dialect: Nginx, settings: {}"), &objects, &urls);
        let services: Vec<_> = found.iter().map(|answer| answer["forward"]["service"].as_str()).collect();
        assert_eq!(services, [Some("own"), None, Some("all")], "{wild}");
    }
}

#[test]
fn a_pattern_that_needs_something_after_its_slash_is_not_held() {
    let objects = [ingress(
        "shop/shop",
        "a.test",
        "/media/(.+)",
        &[("use-regex", "true"), ("rewrite-target", "/store/$1")],
    )];
    assert_eq!(served(&objects, &["http://a.test/MEDIA/x", "http://a.test/Media/%2F"]), ["shop", ""]);
    assert!(!render(&objects).stderr.contains("Differs"));
}

#[test]
fn a_wildcard_that_is_too_complex_to_compare_is_fenced_off_all_the_same() {
    let exposure = |namespace, host, paths| {
        let route = json!({"hosts": [host], "paths": paths, "via": "Gateway"});
        let spec = json!({"className": "nginx", "serviceRef": {"name": namespace}, "routes": [route]});
        json!({"apiVersion": "portico.dev/v1alpha1", "kind": "Exposure", "metadata": {"namespace": namespace, "name": "web"}, "spec": spec})
    };
    let wide = json!([{"path": "/login", "port": 80}, {"path": "/app/pay", "port": 80}, {"path": "/[ab]*a[ab]{24}", "type": "Regex", "port": 80}]);
    let objects = [
        exposure("shop", "x.a.test", json!([{"path": "/app", "port": 80}])),
        exposure("art", "*.a.test", wide),
    ];
    let urls = [
        "http://x.a.test/app/pay",
        "http://x.a.test/login",
        &format!("http://x.a.test/{}", "a".repeat(25)),
        "http://y.a.test/login",
    ];
    assert_eq!(served(&objects, &urls), ["shop", "", "", "art"]);
}

#[test]
fn import_sees_that_namespaces_which_share_a_host_can_move() {
    let objects = json!([
        ingress("shop/shop", "a.test", "/", &[("ssl-redirect", "true")]),
        ingress("zoo/api", "a.test", "/api", &[])
    ]);
    let report = portico(&["import", "--follow", "-f", "-"], objects.to_string()).stderr;
    assert!(report.contains("2 on Standard, 2 on Traefik, 2 on Envoy Gateway"), "{report}");
}

/// An Ingress with no host, whose exact paths come before all of other hosts' prefixes on Traefik.
fn for_any_host(path: &str, type_: &str) -> Value {
    let mut any = ingress("shop/any", "", path, &[]);
    any["spec"]["rules"][0].as_object_mut().unwrap().remove("host");
    any["spec"]["rules"][0]["http"]["paths"][0]["pathType"] = type_.into();
    any
}

#[test]
fn a_rule_for_any_host_holds_none_below_it() {
    let extension = [("use-regex", "true")];
    for (any, below) in [
        (
            for_any_host("/a", "Exact"),
            vec![ingress("shop/app", "a.test", "/a", &[GUARD, ("from-to-www-redirect", "true")])],
        ),
        (
            for_any_host("/a", "Exact"),
            vec![
                ingress("shop/all", "*.a.test", "/s/", &[GUARD]),
                ingress("shop/app", "one.a.test", "/", &[]),
                ingress("shop/admin", "one.a.test", "/a/b/c", &[GUARD]),
            ],
        ),
        (
            for_any_host("/", "Prefix"),
            vec![
                ingress("shop/app", "a.test", "/a/(b|c)/(.*)", &[("rewrite-target", "/$2/$1")]),
                ingress("shop/images", "a.test", r"/.*\.png$", &extension),
            ],
        ),
    ] {
        let output = render(&[vec![any], below].concat());
        assert_eq!(output.code, 0, "{}", output.stderr);
    }
}

#[test]
fn no_two_twins_rank_the_same_for_an_odd_spelling() {
    let objects = [
        for_any_host("/a", "Exact"),
        ingress("shop/inner", "a.test", "/a/(b|c)/(.*)", &[("rewrite-target", "/$2/$1")]),
        ingress("shop/outer", "a.test", "/a(/|$)(.*)", &[("rewrite-target", "/$2"), GUARD]),
    ];
    let answer = &answers(CLASS, &objects, &["https://a.test/a/c/x/b%2Fy"])[0];
    assert!(answer["object"].is_string() && !answer.to_string().contains("ranks the same"), "{answer}");
}

#[test]
fn a_host_keeps_a_pattern_that_the_wildcard_over_it_has_too() {
    let pattern = ("use-regex", "true");
    for (annotations, expected) in [(&[pattern, GUARD][..], "one!"), (&[pattern], "one")] {
        let objects = [
            ingress("shop/all", "*.a.test", "/.*png$", &[pattern]),
            ingress("shop/one", "one.a.test", "/.*png$", annotations),
        ];
        assert_eq!(
            served(&objects, &["http://one.a.test/a.png", "http://x.a.test/a.png"]),
            [expected, "all"]
        );
    }
}

#[test]
fn a_host_with_no_path_keeps_its_redirect() {
    let mut moved = ingress("shop/moved", "old.test", "/", &[("permanent-redirect", "https://new.test/")]);
    moved["spec"]["rules"] = json!([{"host": "old.test"}]);
    let objects = [moved, ingress("shop/added", "old.test", "/added", &[])];
    let answer = answers(CLASS, &objects, &["http://old.test/a"]).remove(0);
    assert_eq!(answer["redirect"], json!({"code": 301, "location": "https://new.test/"}));
}

#[test]
fn a_wildcard_redirects_none_of_a_hosts_requests() {
    let objects = [
        ingress("other/all", "*.a.test", "/", &[("temporal-redirect", "https://parked.test/")]),
        ingress("shop/one", "one.a.test", "/api", &[]),
    ];
    let all = answers(CLASS, &objects, &["http://one.a.test/x", "http://one.a.test/api", "http://x.a.test/"]);
    assert!(
        all[0]["respond"].is_object() && all[1]["forward"].is_object() && all[2]["redirect"].is_object(),
        "{all:#?}"
    );
}

#[test]
fn a_canary_may_be_a_default_backend() {
    let default = |name: &str, annotations| {
        let mut object = ingress(&format!("shop/{name}"), "a.test", "/", annotations);
        let backend = object["spec"]["rules"][0]["http"]["paths"][0]["backend"].take();
        object["spec"] = json!({"ingressClassName": "nginx", "defaultBackend": backend});
        object
    };
    let objects = [default("main", &[]), default("next", &[("canary", "true"), ("canary-weight", "100")])];
    assert_eq!(served(&objects, &["http://a.test/x"]), ["next"]);
}

#[test]
fn a_www_redirect_keeps_the_scheme_that_a_balancer_names() {
    let object = ingress("shop/shop", "a.test", "/", &[("from-to-www-redirect", "true")]);
    let class = CLASS.replace("settings: {}", "settings: {use-forwarded-headers: 'true'}");
    let answer =
        answers(&class, &[object], &["http://www.a.test/x", "-H", "X-Forwarded-Proto: https"]).remove(0);
    assert_eq!(answer["redirect"]["location"], "https://a.test/x");
}

#[test]
fn no_other_spelling_gets_round_a_filter() {
    let class = format!("{CLASS}\n  allow: {{filters: ['*']}}");
    let mut admin = ingress("shop/admin", "a.test", "/admin", &[]);
    admin["metadata"]["annotations"] = json!({"portico.dev/filters": "traefik.io/Middleware/sso"});
    let followed = vec![ingress("shop/site", "a.test", "/", &[]), admin];
    let filters = json!([{"group": "traefik.io", "kind": "Middleware", "name": "sso"}]);
    let routes = json!([{"hosts": ["a.test"]}, {"hosts": ["a.test"], "paths": [{"path": "/admin"}], "filters": filters}]);
    let spec = json!({"className": "nginx", "service": {"ports": [{"port": 80}]}, "routes": routes});
    let exposure = json!({"apiVersion": "portico.dev/v1alpha1", "kind": "Exposure", "metadata": {"namespace": "shop", "name": "site"}, "spec": spec});
    for objects in [followed, vec![exposure]] {
        let urls = ["/admin%2Fx", "/a/..%2Fadmin", "/a%2Fb"].map(|path| format!("http://a.test{path}"));
        let all = answers(&class, &objects, &urls.each_ref().map(String::as_str));
        let is_served: Vec<_> = all.iter().map(|answer| answer["forward"].is_object()).collect();
        assert_eq!(is_served, [false, false, true], "{all:?}");
    }

    // The longer pattern is tried first, whichever Ingress comes first by name.
    let class = class.replace("filters: ['*']", "filters: ['*'], patterns: true");
    for name in ["shop/a", "shop/z"] {
        let mut admin = ingress("shop/admin", "a.test", "/api/admin", &[]);
        admin["metadata"]["annotations"] = json!({"portico.dev/filters": "traefik.io/Middleware/sso"});
        let objects = [ingress(name, "a.test", "/api", &[("use-regex", "true")]), admin];
        let all = answers(&class, &objects, &["http://a.test/api%2Fadmin", "http://a.test/api/a%2Fb"]);
        assert!(all[0]["forward"].is_null() && all[1]["forward"].is_object(), "{all:?}");
    }
}
