//! Which snippets following carries, and which hold.

use crate::{
    neighbours::{CLASS, answers, ingress},
    support::portico,
};

const SIGN_IN: [(&str, &str); 2] =
    [("auth-url", "http://sso.test/check"), ("auth-signin", "https://sso.test/in")];

pub(crate) fn class_with_snippets() -> String {
    CLASS.replace(
        "settings: {}",
        "settings: {allow-snippet-annotations: 'true', annotations-risk-level: Critical}",
    )
}

/// Whether it is held on Traefik, and on Envoy Gateway.
fn is_held(host: &str, snippet: &str, more: &[(&str, &str)]) -> [bool; 2] {
    let object = ingress("shop/shop", host, "/", &[&[("configuration-snippet", snippet)], more].concat());
    let class = class_with_snippets();
    ["Traefik", "EnvoyGateway"].map(|implementation| {
        let output = portico(
            &["render", "-f", "-"],
            format!("{object}\n---{}", class.replace("Traefik", implementation)),
        );
        assert!(output.code < 2, "{}", output.stderr);
        output.code == 1
    })
}

#[test]
fn these_move() {
    let limit = [("proxy-body-size", "8m")];
    for (snippet, more) in [
        ("if ($request_method = DELETE) { return 405; }", &[][..]),
        ("if ($request_method = DELETE) { return 405; }", &limit),
        ("if ($http_user_agent ~* bot) { return 403; }", &limit),
        ("if ($http_x_token != open) { return 401; }", &limit),
        ("if ($host = b.test) { return 403; }", &[]),
        ("if ($request_uri ~ '^/(admin|metrics)') { return 403; }", &[]),
        ("rewrite ^ https://b.test$request_uri permanent;", &[]),
        ("proxy_set_header l5d-dst-override $service_name.$namespace.svc:$service_port;", &[]),
        ("auth_request_set $t $upstream_http_a; proxy_set_header A $t$host;", &SIGN_IN),
        ("if ($request_method = OPTIONS) { add_header A $host; return 204; }", &[]),
        ("gzip on; proxy_set_header A pr-401;", &SIGN_IN),
        ("more_set_headers 'Link: <https://$host/a>'; proxy_set_header A $host;", &[]),
        ("", &[("enable-cors", "true"), ("cors-allow-origin", "https://b.test, c.test:8443")]),
    ] {
        assert_eq!(is_held("a.test", snippet, more), [false; 2], "{snippet} {more:?}");
    }
}

#[test]
fn these_hold() {
    let many: Vec<_> =
        (0..2000).map(|number| format!("if ($http_x != a{number}) {{ return 403; }}")).collect();
    for (host, snippet, more) in [
        ("*.a.test", "if ($host = admin.a.test) { return 403; }", &[][..]),
        ("a.test", "if ($host = x.b.test) { return 403; }", &[("server-alias", "*.b.test")]),
        ("a.test", "if ($request_method = OPTIONS) { add_header A $http_origin; return 204; }", &[]),
        ("a.test", "if ($http_X_Forwarded_For ~ ^10) { return 403; }", &[]),
        ("a.test", "if ($http_transfer_encoding ~* chunked) { return 411; }", &[]),
        ("a.test", "if ($host ~ ^(.*).test$) { return 301 https://b.test/$1; }", &[("use-regex", "true")]),
        ("a.test", "if ($request_uri ~ ^/old/(.*)$) { return 301 https://b.test/$1/x; }", &[]),
        ("a.test", "if ($request_uri ~ '^/admin|metrics') { return 403; }", &[]),
        ("a.test", "if ($http_x = a) { return 401; }", &SIGN_IN),
        ("a.test", "return 301 https://b.test/;", &[("proxy-ssl-secret", "shop/client")]),
        ("a.test", "set $namespace $http_a; proxy_set_header A $namespace;", &[]),
        ("a.test", "", &[("enable-cors", "true"), ("cors-allow-origin", "https://b.test, c.test/")]),
        ("*.a.test", "more_set_headers 'A: $host';", &[]),
        ("a.test", "more_set_input_headers 'Host: b.test'; proxy_set_header A $host;", &[]),
        ("a.test", "add_header A-$host b;", &[]),
        ("a.test", &many.concat(), &[]),
    ] {
        assert_eq!(is_held(host, snippet, more), [true; 2], "{snippet:.90}");
    }
}

#[test]
fn a_snippets_variables_are_those_of_the_path_and_of_the_snippet() {
    let class = class_with_snippets();
    let values = |objects: &[serde_json::Value]| {
        let input: Vec<_> = objects.iter().map(ToString::to_string).chain([class.clone()]).collect();
        let output = portico(&["render", "-f", "-"], input.join("\n---\n")).stdout;
        let all = output.lines().filter_map(|line| line.trim().strip_prefix("value: for-"));
        all.map(str::to_owned).collect::<std::collections::BTreeSet<_>>().into_iter().collect::<Vec<_>>()
    };
    let main = ingress(
        "shop/main",
        "a.test",
        "/",
        &[("configuration-snippet", "proxy_set_header A for-$service_name;")],
    );
    let canary = ingress("shop/trial", "a.test", "/", &[("canary", "true"), ("canary-by-header", "X-Trial")]);
    assert_eq!(values(&[main, canary]), ["main"]);
    let copied = "auth_request_set $namespace $upstream_http_a; proxy_set_header A for-$namespace;";
    assert_eq!(
        values(&[ingress("shop/main", "a.test", "/", &[("configuration-snippet", copied), SIGN_IN[0]])]),
        [""; 0]
    );
}

#[test]
fn a_blocked_client_is_refused_on_every_path_or_the_host_is_held() {
    let objects = [
        ingress("shop/shop", "a.test", "/", &[("app-root", "/start"), ("from-to-www-redirect", "true")]),
        ingress("shop/api", "a.test", "/api", &[("enable-cors", "true"), ("proxy-body-size", "8m")]),
        ingress("shop/admin", "a.test", "/admin", &[("whitelist-source-range", "192.0.2.0/24")]),
        ingress("shop/old", "b.test", "/old(/|$)(.*)", &[("rewrite-target", "/$2")]),
        ingress("shop/rpc", "c.test", "/", &[("backend-protocol", "GRPC")]),
        ingress("shop/main", "d.test", "/", &[]),
        ingress(
            "shop/web",
            "f.test",
            "/",
            &[("configuration-snippet", "if ($http_user_agent !~ Bro) { return 403; }")],
        ),
        ingress("shop/trial", "d.test", "/", &[("canary", "true"), ("canary-by-header", "X-Trial")]),
        ingress(
            "shop/docs",
            "e.test",
            "/",
            &[("configuration-snippet", "if ($request_method = PUT) { return 405; }")],
        ),
    ];
    let urls = [
        "http://d.test/",
        "http://f.test/",
        "http://e.test/",
        "http://c.test/a.B/C",
        "http://a.test/x",
        "https://a.test/api",
        "http://a.test/admin/x",
        "http://b.test/OLD/x",
    ];
    for (implementation, list, is_held) in [
        ("Traefik", "~*bot,curl", false),
        ("EnvoyGateway", "~*bot,curl", false),
        ("Standard", "~*bot,curl", true),
        ("Traefik", "~*bot(?!any)", true),
    ] {
        let settings = format!("settings: {{block-user-agents: '{list}', ");
        let class =
            class_with_snippets().replace("settings: {", &settings).replace("Traefik", implementation);
        let input: Vec<_> = objects.iter().map(ToString::to_string).chain([class.clone()]).collect();
        let output = portico(&["render", "-f", "-"], input.join("\n---\n"));
        assert_eq!(output.code == 1, is_held, "{implementation}, {list}: {}", output.stderr);
        for (agent, is_served) in [("User-Agent: A-Bot/1", false), ("User-Agent: Browser", !is_held)] {
            for answer in
                answers(&class, &objects, &[&urls[..], &["-H", agent, "-H", "X-Trial: always"]].concat())
            {
                assert_eq!(answer["forward"].is_object(), is_served, "{implementation}, {agent}: {answer}");
            }
        }
    }
}

#[test]
fn limits_that_are_the_classs_own_need_no_leave() {
    let limits = "defaults: {rateLimit: {requests: 5, burst: 25, connections: 3}}\n  allow: {skipDefaults: false}\n  follow:";
    let annotations = [("limit-rps", "5"), ("limit-rpm", "00"), ("limit-connections", "3")];
    let input = format!(
        "{}\n---{}",
        ingress("shop/shop", "a.test", "/", &annotations),
        CLASS.replace("follow:", limits)
    );
    let output = portico(&["render", "-f", "-"], input);
    assert!(output.code == 0 && output.stdout.contains("inFlightReq"), "{}", output.stderr);
}

#[test]
fn two_rates_move_where_both_are_kept() {
    let limits = [("limit-rps", "5"), ("limit-rpm", "30"), ("limit-burst-multiplier", "1")];
    assert_eq!(is_held("a.test", "", &limits), [false, true]);
    let answer =
        answers(CLASS, &[ingress("shop/shop", "a.test", "/", &limits)], &["http://a.test/"]).remove(0);
    assert_eq!(answer["guards"].as_array().unwrap().len(), 2, "{answer}");
}

#[test]
fn the_location_decides_whether_a_rewritten_path_has_a_login() {
    let rewrite = ("configuration-snippet", "rewrite ^/public/(.*)$ /admin/$1 break;");
    let class = class_with_snippets().replace("settings: {", "settings: {no-auth-locations: /public, ");
    let objects = [ingress("shop/shop", "a.test", "/", &[rewrite, SIGN_IN[0]])];
    for answer in answers(&class, &objects, &["http://a.test/", "http://a.test/public/a"]) {
        assert!(answer["forward"].is_object() && answer["guards"][0].is_string(), "{answer}");
    }
}

#[test]
fn a_login_holds_where_the_gateway_would_weaken_it() {
    let limited = [SIGN_IN[0], ("limit-rps", "5"), ("limit-burst-multiplier", "1")];
    assert_eq!(is_held("a.test", "", &limited), [false, true]);
    let report =
        portico(&["import", "-f", "-"], ingress("shop/shop", "a.test", "/", &limited).to_string()).stderr;
    assert!(report.contains("1 on Traefik, 0 on Envoy Gateway"), "{report}");
    for variable in ["$http_upgrade", "$http_content_length"] {
        let snippet = format!("proxy_set_header X-Seen {variable};");
        assert_eq!(is_held("a.test", "", &[SIGN_IN[0], ("auth-snippet", &snippet)]), [true; 2], "{variable}");
    }
}

#[test]
fn a_path_that_had_no_login_gains_none() {
    let is_open = |class: &str, objects: &[serde_json::Value], url| {
        let answer = answers(class, objects, &[url]).remove(0);
        answer["forward"].is_object() && answer["guards"] == serde_json::json!([])
    };
    let login = "defaults: {access: {external: {url: 'http://sso.test/check', protocol: Nginx}}}\n  follow:";
    let class = CLASS
        .replace("follow:", login)
        .replace("settings: {}", "settings: {global-auth-url: 'http://sso.test/check'}");
    let objects = [
        ingress("shop/shop", "a.test", "/", &[]),
        ingress("shop/acme", "a.test", "/.well-known/acme-challenge", &[]),
    ];
    assert!(
        is_open(&class, &objects, "http://a.test/.well-known/acme-challenge/x")
            && !is_open(&class, &objects, "http://a.test/")
    );

    let mut shop = ingress("shop/shop", "b.a.test", "/", &SIGN_IN[..1]);
    let paths = shop["spec"]["rules"][0]["http"]["paths"].as_array_mut().unwrap();
    paths.push(paths[0].clone());
    paths[1]["path"] = "/public".into();
    let mut all = ingress("shop/all", "*.a.test", "/public/x", &[]);
    all["spec"]["rules"][0]["http"]["paths"][0]["pathType"] = "Exact".into();
    let class = CLASS.replace("settings: {}", "settings: {no-auth-locations: /public}");
    assert!(is_open(&class, &[shop, all], "http://b.a.test/public/x"));
}
