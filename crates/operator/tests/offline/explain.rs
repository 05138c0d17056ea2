//! `portico explain -f`.

use std::{collections::BTreeSet, env, fs};

use serde_json::{Value, json};

use crate::support::portico;

const SHOP: &str = "-f explain/shop.yaml";
const BOTH: &str = "-f explain/shop.yaml -f explain/class.yaml";

/// The JSON for the words of `line`, with the objects of `more` as a further file.
fn explain(line: &str, more: &[Value]) -> Value {
    let line = format!("explain {line} -f - -o json");
    let output = portico(&line.split(' ').collect::<Vec<_>>(), json!(more).to_string());
    assert_eq!(output.code, 0, "{}", output.stderr);
    serde_json::from_str(&output.stdout).unwrap()
}

/// An Ingress that sends all of `host` to the Service of its own name.
fn ingress(name: &str, class: &str, host: &str, annotations: &[(&str, &str)]) -> Value {
    let annotations: Value = annotations
        .iter()
        .map(|(key, value)| (format!("nginx.ingress.kubernetes.io/{key}"), *value))
        .collect();
    let backend = json!({"service": {"name": name, "port": {"number": 80}}});
    let rules =
        json!([{"host": host, "http": {"paths": [{"path": "/", "pathType": "Prefix", "backend": backend}]}}]);
    json!({
        "apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": {"name": name, "annotations": annotations},
        "spec": {"ingressClassName": class, "rules": rules},
    })
}

fn by_hand(host: &str, path: &str) -> Value {
    let rule = json!({"matches": [{"path": {"type": "Exact", "value": path}}], "backendRefs": [{"name": "admin", "port": 80}]});
    json!({
        "apiVersion": "gateway.networking.k8s.io/v1", "kind": "HTTPRoute", "metadata": {"name": "by-hand"},
        "spec": {"parentRefs": [{"name": "edge", "namespace": "infra"}], "hostnames": [host], "rules": [rule]},
    })
}

#[track_caller]
fn assert_says(notes: &Value, words: &str) {
    assert!(notes.to_string().contains(words), "{notes}");
}

#[test]
fn without_a_class_there_is_only_the_old_side() {
    let all =
        explain(&format!("shop.test/x/..%2Fadmin//users SHOP.test.:80/docs#top other.test {SHOP}"), &[]);
    let [guarded, redirected, unknown] = [0, 1, 2].map(|place| &all["requests"][place]);
    assert_eq!(guarded["url"], "http://shop.test/x/..%2Fadmin//users");
    assert_eq!(guarded["old"]["object"], "Ingress/admin");
    assert_eq!(guarded["old"]["guards"], json!(["only from 192.0.2.0/24"]));
    assert_eq!(
        guarded["old"]["forward"],
        json!({"service": "admin", "namespace": "default", "port": 80, "path": "/x/..%2Fadmin//users"})
    );
    assert_eq!(redirected["old"]["redirect"]["code"], 301);
    assert_eq!(
        (&unknown["old"]["object"], &unknown["old"]["respond"]),
        (&Value::Null, &json!({"code": 404}))
    );
    assert_eq!(guarded.get("new"), Some(&Value::Null));
    assert_says(&guarded["notes"], "no ExposureClass");
    assert_says(&all["notes"], "ConfigMap for nginx was not seen");
}

#[test]
fn the_new_side_has_the_twins_and_anyones_routes() {
    let all = explain(
        &format!("shop.test/admin shop.test/admin/open {BOTH}"),
        &[by_hand("shop.test", "/admin/open")],
    );
    let [twin, open] = [0, 1].map(|place| &all["requests"][place]);
    assert!(twin["new"]["object"].as_str().unwrap().starts_with("HTTPRoute/admin"), "{twin}");
    assert_eq!(
        (&twin["new"]["guards"], &twin["new"]["forward"]),
        (&twin["old"]["guards"], &twin["old"]["forward"])
    );
    assert_eq!(twin["difference"], Value::Null);
    assert_eq!(
        (&open["new"]["object"], &open["difference"]["kind"]),
        (&json!("HTTPRoute/by-hand"), &json!("Opens"))
    );
    assert_says(&all["notes"], "Gateway infra/edge was not seen");
}

#[test]
fn the_text_says_who_takes_it_and_whether_that_matters() {
    let route = by_hand("shop.test", "/admin").to_string();
    let mut lines: Vec<_> =
        portico(&format!("explain shop.test/admin {BOTH} -f -").split(' ').collect::<Vec<_>>(), route)
            .stdout
            .lines()
            .map(str::to_owned)
            .collect();
    lines.retain(|line| !line.starts_with("  note: "));
    assert_eq!(
        lines,
        [
            "GET http://shop.test/admin",
            "  old  ingress-nginx (class nginx)",
            "       Ingress/admin in default, for the path /admin",
            "       guard: only from 192.0.2.0/24",
            "       forwards to default/admin:80 as /admin",
            "  new  Gateway infra/edge (EnvoyGateway)",
            "       HTTPRoute/by-hand in default, for the path /admin",
            "       forwards to default/admin:80 as /admin",
            "  opens: the new address serves it without a guard: only from 192.0.2.0/24",
        ]
    );
}

#[test]
fn it_says_why_an_ingress_is_not_served_or_has_no_twin() {
    let ingresses = [
        ingress("risky", "nginx", "a.test", &[("configuration-snippet", "return 403;")]),
        ingress("foreign", "traefik", "b.test", &[]),
        ingress("mutual", "nginx", "c.test", &[("auth-tls-secret", "default/ca")]),
        ingress("inner", "nginx-internal", "d.test", &[]),
    ];
    let all = explain("a.test b.test c.test d.test -f explain/class.yaml", &ingresses);
    let [risky, foreign, mutual, inner] = [0, 1, 2, 3].map(|place| &all["requests"][place]);
    assert_eq!(
        (&risky["old"]["respond"]["code"], &foreign["old"]["respond"]["code"]),
        (&json!(404), &json!(404))
    );
    assert_says(&risky["notes"], "ingress-nginx drops Ingress/risky");
    assert_says(&foreign["notes"], "its class traefik");
    assert_says(
        &mutual["notes"],
        "c.test is held: Ingress mutual has nginx.ingress.kubernetes.io/auth-tls-secret",
    );
    assert_eq!(inner["old"]["address"], "ingress-nginx (class nginx-internal)");
    assert_says(&inner["notes"], "no ExposureClass follows");
}

#[test]
fn the_method_the_headers_and_the_whole_config_map_count() {
    let config_map = json!({
        "apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "ingress-nginx-controller"},
        "data": {"http-redirect-code": "307"},
    });
    let objects = [
        config_map,
        ingress("main", "nginx", "a.test", &[("enable-cors", "true"), ("force-ssl-redirect", "true")]),
        ingress("beta", "nginx", "a.test", &[("canary", "true"), ("canary-by-header", "x-beta")]),
    ];
    for (line, pointer, expected) in [
        ("https://a.test", "/forward/service", json!("main")),
        ("https://a.test -H X-Beta:always", "/forward/service", json!("beta")),
        ("https://a.test -X OPTIONS", "/respond/code", json!(204)),
        ("192.0.2.1 -H Host:a.test", "/redirect/code", json!(307)),
    ] {
        assert_eq!(explain(line, &objects)["requests"][0]["old"].pointer(pointer), Some(&expected), "{line}");
    }
}

#[test]
fn an_exposure_has_the_objects_that_render_prints() {
    let object = |kind, name, spec| json!({"apiVersion": "portico.dev/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec});
    let objects = [
        object(
            "ExposureClass",
            "default",
            json!({"via": "Gateway", "gateway": {"name": "edge", "httpListener": "web"}}),
        ),
        object(
            "Exposure",
            "wiki",
            json!({"service": {"ports": [{"port": 80}]}, "routes": [{"hosts": ["wiki.test"]}]}),
        ),
    ];
    let new = &explain("wiki.test/a -n team", &objects)["requests"][0]["new"];
    assert_eq!(
        (&new["address"], &new["object"]),
        (&json!("Gateway team/edge (Standard)"), &json!("HTTPRoute/wiki"))
    );
}

#[test]
fn a_bad_request_is_an_error_that_says_what_to_give() {
    for (arguments, expected) in [
        (&["ftp://a.test/"][..], "http or https"),
        (&["/path"], "no host"),
        (&["a.test:http/"], "a port is a number"),
        (&["*.a.test"], "a name below it"),
        (&["bücher.test"], "xn--"),
        (&["a.test/a b"], "%20"),
        (&["a.test/\x1b[2J"], "control character"),
        (&["a.test", "-X", "post"], "give POST"),
        (&["a.test", "-X", "A B"], "not a method"),
        (&["a.test", "-H", "Cookie"], "not a header"),
        (&["a.test", "-H", "a b: c"], "not a header's name"),
        (&["a.test", "-H", "a: b\nc: d"], "control character"),
    ] {
        let output = portico(&[&["explain", "-f", "explain/shop.yaml"], arguments].concat(), "");
        assert_eq!((output.code, &*output.stdout), (2, ""), "{arguments:?}");
        assert!(output.stderr.contains(expected) && !output.stderr.contains('\x1b'), "{}", output.stderr);
    }
}

#[test]
fn what_files_say_cannot_steer_a_terminal() {
    let odd = "\x1b[2J\u{9b}0m\r";
    let input =
        json!([ingress(odd, "nginx", "a.test", &[]), ingress("b", &format!("kong-{odd}"), "a.test", &[])]);
    let input = input.to_string().replace('\u{9b}', r"\u009b");
    for format in ["text", "json"] {
        let output = portico(&["explain", "a.test", "-f", "-", "-o", format], &input);
        let all = output.stdout + &output.stderr;
        assert!(all.contains("[2J") && !all.contains(|c: char| c.is_control() && c != '\n'), "{all:?}");
    }
    let output = portico(&["explain", "a.test", "-f", "-"], input.replace("rules", r"\u001b[2J"));
    assert!(
        output.code == 2 && output.stderr.contains("[2J") && !output.stderr.contains('\x1b'),
        "{:?}",
        output.stderr
    );
}

fn hosts_in(value: &Value, hosts: &mut BTreeSet<String>) {
    let rules = value["spec"]["rules"].as_array().into_iter().flatten();
    let named = rules.filter_map(|rule| rule["host"].as_str()).map(|host| host.replace('*', "any"));
    hosts.extend(named.filter(|host| portico_api::is_host(host)));
    for item in value["items"].as_array().into_iter().flatten() {
        hosts_in(item, hosts);
    }
}

#[test]
#[ignore = "needs a folder of real Ingresses in PORTICO_TEST_INGRESSES"]
fn real_ingresses_have_an_answer_for_every_host() {
    let folder = env::var_os("PORTICO_TEST_INGRESSES").expect("PORTICO_TEST_INGRESSES is not set");
    let (mut count, mut served) = (0, 0);
    for file in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if file.extension().is_none_or(|extension| extension != "yaml") {
            continue;
        }
        let mut hosts = BTreeSet::from(["unnamed.test".to_owned()]);
        for document in serde_saphyr::from_multiple::<Value>(&fs::read_to_string(&file).unwrap()).unwrap() {
            hosts_in(&document, &mut hosts);
        }
        let mut arguments =
            vec!["explain", "-o", "json", "-f", "explain/class.yaml", "-f", file.to_str().unwrap()];
        let urls: Vec<_> =
            hosts.iter().flat_map(|host| [format!("http://{host}/"), format!("https://{host}/")]).collect();
        arguments.extend(urls.iter().map(String::as_str));
        let output = portico(&arguments, "");
        assert_eq!(output.code, 0, "{}: {}", file.display(), output.stderr);
        let all: Value = serde_json::from_str(&output.stdout).unwrap();
        for (place, url) in urls.iter().enumerate() {
            let request = &all["requests"][place];
            assert_eq!(request["url"], *url);
            for side in [&request["old"], &request["new"]] {
                let actions = ["forward", "redirect", "respond"].iter().filter(|key| side[key].is_object());
                assert!(actions.count() == 1 && side["guards"].is_array(), "{request}");
            }
            served += usize::from(request["old"]["object"].is_string());
        }
        count += urls.len();
    }
    println!("{count} requests, of which an Ingress takes {served}");
    assert!(served > 0);
}
