//! Ingresses that lead to one Service: each request keeps the filters, headers and settings of its own.

use serde_json::{Value, json};

use crate::{
    neighbours::{answers, ingress, render_under},
    snippets::class_with_snippets,
    support::portico,
};

const FEW_METHODS: (&str, &str) =
    ("configuration-snippet", "if ($request_method !~ ^(GET|HEAD|POST)$) { return 405; }");
const CLEARS: (&str, &str) = ("configuration-snippet", "more_clear_input_headers X-Staff;");

fn to_app(name: &str, host: &str, path: &str, annotations: &[(&str, &str)]) -> Value {
    let mut ingress = ingress(&format!("shop/{name}"), host, path, annotations);
    ingress["spec"]["rules"][0]["http"]["paths"][0]["backend"]["service"]["name"] = "app".into();
    ingress
}

fn staff_filter() -> Value {
    json!({
        "apiVersion": "traefik.io/v1alpha1", "kind": "Middleware",
        "metadata": {"namespace": "shop", "name": "staff"}, "spec": {"basicAuth": {"secret": "staff"}},
    })
}

#[test]
fn a_neighbour_that_outranks_a_twin_takes_none_of_its_requests() {
    let any_host = on("rival", "", "/api/admin/public/long", &[]);
    for (rival, host, path, url) in [
        (to_app("rival", "*.a.test", "/api/admin", &[]), "b.a.test", "/", "http://b.a.test/api/admin/x"),
        (
            to_app("rival", "a.test", "/api", &[FEW_METHODS]),
            "a.test",
            "/api/admin",
            "http://a.test/api/admin/x",
        ),
        (any_host, "a.test", "/", "http://a.test/api/admin/public/long"),
        (to_app("rival", "a.test", "/api/", &[]), "a.test", "/api", "http://a.test/api"),
    ] {
        let with = |annotation| to_app("own", host, path, &[annotation]);
        for own in [
            filtered(to_app("own", host, path, &[])),
            with(CLEARS),
            with(("enable-cors", "true")),
            with(("affinity", "cookie")),
        ] {
            let (class, objects) = (class_with_snippets(), [rival.clone(), own, staff_filter()]);
            let answer = answers(&class, &objects, &[url]).remove(0);
            assert!(
                answer["object"].as_str().unwrap().contains("/own-twin"),
                "{url}: {answer}\n{}",
                objects[1]
            );
            assert_eq!(answer["forward"]["service"], "app", "{url}: {}", objects[1]);
            let output = render_under(&class, &objects);
            assert_eq!(output.code, 0, "{url}: {}", output.stderr);
        }
    }
}

#[test]
fn no_other_spelling_gets_round_the_removal_of_a_header() {
    let objects = [to_app("web", "a.test", "/", &[]), to_app("api", "a.test", "/api", &[CLEARS])];
    for (path, is_served) in
        [("/api%2Fx", false), ("/x/..%2Fapi/x", false), ("/api/team%2Fapp", true), ("/team%2Fapp", true)]
    {
        let answer = answers(&class_with_snippets(), &objects, &[&format!("http://a.test{path}")]).remove(0);
        assert_eq!(answer["forward"].is_object(), is_served, "{path}: {answer}");
    }
    assert_eq!(render_under(&class_with_snippets(), &objects).code, 0);
}

const RENAMES: (&str, &str) = ("upstream-vhost", "app.internal");

/// With "", for any host.
fn on(name: &str, host: &str, path: &str, annotations: &[(&str, &str)]) -> Value {
    let mut ingress = to_app(name, host, path, annotations);
    if host.is_empty() {
        ingress["spec"]["rules"][0].as_object_mut().unwrap().remove("host");
    }
    ingress
}

fn filtered(mut ingress: Value) -> Value {
    ingress["metadata"]["annotations"]["portico.dev/filters"] = "traefik.io/Middleware/staff".into();
    ingress
}

/// The twin that forwards the request, as in `own`, or "".
fn forwarder(class: &str, objects: &[Value], request: &str) -> String {
    let answer = answers(class, objects, &[&format!("http://{request}")]).remove(0);
    let object = answer["object"].as_str().unwrap_or_default().trim_start_matches("HTTPRoute/");
    if answer["forward"].is_null() { String::new() } else { object.split("-twin").next().unwrap().to_owned() }
}

#[test]
fn no_other_spelling_of_a_host_gets_round_a_filter_or_a_header_edit() {
    let class = class_with_snippets();
    for (host, other, odd_hosts) in
        [("*.a.test", "", &["b.a.test.", "b_c.a.test"][..]), ("", "*.a.test", &["c.b.a.test"])]
    {
        let with = |annotations| on("own", host, "/", annotations);
        for own in [with(&[CLEARS]), with(&[RENAMES]), filtered(with(&[]))] {
            let objects = [own, on("rival", other, "/", &[]), staff_filter()];
            for odd in odd_hosts {
                assert_ne!(forwarder(&class, &objects, &format!("{odd}/")), "rival", "{odd}: {}", objects[0]);
            }
            for plain in ["b.a.test/", "other.test/"] {
                assert_ne!(forwarder(&class, &objects, plain), "", "{plain}: {}", objects[0]);
            }
            let output = render_under(&class, &objects);
            assert_eq!(output.code, 0, "{}: {}", objects[0], output.stderr);
        }
    }
}

#[test]
fn only_a_host_that_would_lose_an_edit_on_its_way_to_the_same_backend_is_refused() {
    let wide = |path, annotations| on("own", "*.a.test", path, annotations);
    let any = |path, annotations| on("any", "", path, annotations);
    let rewrites = [("rewrite-target", "/$2"), ("use-regex", "true")];
    let for_the_host = [("server-snippet", CLEARS.1)];
    let mut elsewhere = any("/", &[]);
    elsewhere["spec"]["rules"][0]["http"]["paths"][0]["backend"]["service"]["name"] = "other".into();
    let mut by_default = any("/", &[]);
    let backend = by_default["spec"]["rules"][0]["http"]["paths"][0]["backend"].take();
    by_default["spec"] = json!({"ingressClassName": "nginx", "defaultBackend": backend});
    for (objects, expected) in [
        (vec![wide("/", &[RENAMES]), by_default], ""),
        (vec![wide("/", &[RENAMES]), any("/x(/|$)(.*)", &rewrites)], ""),
        (vec![wide("/z", &for_the_host), on("sibling", "*.a.test", "/", &[]), any("/", &[])], ""),
        (vec![wide("/", &[RENAMES]), any("/", &[RENAMES])], "any"),
        (vec![wide("/", &[("configuration-snippet", "# proxy_set_header A b;")]), any("/", &[])], "any"),
        (vec![wide("/", &[RENAMES]), elsewhere], "any"),
    ] {
        assert_eq!(forwarder(&class_with_snippets(), &objects, "b.a.test./x/y"), expected, "{objects:?}");
    }
    // Envoy could refuse that spelling only by closing the route for every name.
    let envoy = class_with_snippets().replace("Traefik", "EnvoyGateway");
    assert_eq!(forwarder(&envoy, &[wide("/", &[RENAMES]), any("/", &[])], "other.test/"), "any");
}

#[test]
fn a_twin_that_is_closed_for_its_rewrite_closes_no_neighbour() {
    let class = class_with_snippets().replace("Traefik", "Standard");
    let objects = [on("own", "a.test", "/api", &[("rewrite-target", "/")]), on("web", "a.test", "/", &[])];
    assert_eq!(forwarder(&class, &objects, "a.test/"), "web");
}

#[test]
fn the_edits_of_plain_hosts_cost_a_twin_for_any_host_no_route() {
    let mut objects = vec![on("any", "", "/", &[])];
    objects.extend((0..5).map(|n| on(&format!("t{n}"), &format!("t{n}.test"), "/api", &[RENAMES])));
    let all: Vec<Value> =
        serde_saphyr::from_multiple(&render_under(&class_with_snippets(), &objects).stdout).unwrap();
    let is_its_route = |object: &&Value| {
        object["kind"] == "HTTPRoute" && object["metadata"]["annotations"]["portico.dev/twin-of"] == "any"
    };
    assert_eq!(all.iter().filter(is_its_route).count(), 1);
}

#[test]
fn ingresses_that_treat_requests_alike_get_no_further_rules() {
    let objects = [to_app("one", "a.test", "/api/", &[CLEARS]), to_app("two", "a.test", "/api", &[CLEARS])];
    let output = render_under(&class_with_snippets(), &objects).stdout;
    let all: Vec<Value> = serde_saphyr::from_multiple(&output).unwrap();
    let routes = all
        .iter()
        .filter(|object| object["kind"] == "HTTPRoute" && object.to_string().contains("backendRefs"));
    let rules: Vec<_> = routes.map(|route| route["spec"]["rules"].as_array().unwrap().len()).collect();
    assert_eq!(rules, [1, 1], "{output}");
}

#[test]
fn a_call_that_a_wildcard_would_take_without_its_edits_holds_the_host() {
    let grpc = ("backend-protocol", "GRPC");
    let objects =
        [to_app("own", "b.a.test", "/", &[grpc, CLEARS]), to_app("all", "*.a.test", "/a.Admin", &[grpc])];
    let output = render_under(&class_with_snippets(), &objects);
    assert!(output.code == 1 && output.stderr.contains("another route's headers"), "{}", output.stderr);
    assert_eq!(render_under(&class_with_snippets(), &objects[..1]).code, 0);
}

#[test]
fn without_patterns_letter_case_may_differ_and_closes_nothing() {
    let class = class_with_snippets().replace("Traefik", "Standard");
    let edits = [("use-regex", "true"), ("upstream-vhost", "api.internal")];
    let objects = [to_app("web", "a.test", "/", &[]), to_app("api", "a.test", "/api", &edits)];
    assert_eq!(answers(&class, &objects, &["http://a.test/"])[0]["forward"]["service"], "app");
    assert_eq!(render_under(&class, &objects).code, 0);
}

#[test]
fn a_dropped_ingress_costs_a_filtered_neighbour_nothing() {
    let api = filtered(to_app("api", "a.test", "/api", &[]));
    let dropped =
        to_app("old", "a.test", "/old", &[("use-regex", "true"), ("client-body-buffer-size", "1mb")]);
    let output = render_under(&class_with_snippets(), &[to_app("web", "a.test", "/", &[]), api, dropped]);
    assert!(output.code == 1 && !output.stderr.contains("a.test/api"), "{}", output.stderr);
}

#[test]
fn an_export_whose_names_would_give_a_request_to_a_neighbour_is_refused() {
    let objects = [to_app("api-staff", "a.test", "/api/", &[CLEARS]), to_app("api", "a.test", "/api", &[])];
    let class = class_with_snippets().replace("Traefik", "EnvoyGateway");
    let input: Vec<_> = objects.iter().map(Value::to_string).chain([class]).collect();
    let output = portico(&["export", "-f", "-", "-n", "shop"], input.join("\n---\n"));
    assert!(output.code != 0 && output.stderr.contains("under plain names"), "{}", output.stderr);
}
