//! Rules of one host that a Gateway would try in another order than nginx does.

use serde_json::Value;

use crate::{
    neighbours::{answers, ingress, render_under},
    snippets::class_with_snippets,
};

const SCANNERS: &str = "if ($http_user_agent ~* scan) { return 403; }";
const CORS: (&str, &str) = ("enable-cors", "true");
const PREFLIGHT: &str = "-X OPTIONS -H Origin:https://b.test -H Access-Control-Request-Method:GET";

/// Whether the host is held, and what each request gets: a Service's name, or a code. Both Gateways must agree.
fn outcome(settings: &str, objects: &[Value], requests: &[&str]) -> (bool, Vec<String>) {
    let [traefik, envoy] = ["Traefik", "EnvoyGateway"].map(|implementation| {
        let class = class_with_snippets().replace("settings: {", &format!("settings: {{{settings}"));
        let class = class.replace("Traefik", implementation);
        let answer = |request: &&str| {
            let arguments = format!("http://a.test{request}");
            let answer = answers(&class, objects, &arguments.split(' ').collect::<Vec<_>>()).remove(0);
            let code = answer["respond"]["code"].as_u64().or(answer["redirect"]["code"].as_u64());
            code.map_or_else(
                || answer["forward"]["service"].as_str().unwrap().to_owned(),
                |code| code.to_string(),
            )
        };
        (render_under(&class, objects).code == 1, requests.iter().map(answer).collect())
    });
    assert_eq!(traefik, envoy);
    traefik
}

fn check(settings: &str, objects: &[Value], is_held: bool, expected: &[(&str, &str)]) {
    let (requests, answers): (Vec<_>, Vec<_>) =
        expected.iter().map(|(request, answer)| (*request, answer.to_string())).unzip();
    assert_eq!(outcome(settings, objects, &requests), (is_held, answers), "{requests:?}");
}

fn api_beside_web(snippet: &str) -> [Value; 2] {
    [
        ingress("shop/web", "a.test", "/", &[]),
        ingress("shop/api", "a.test", "/api", &[("configuration-snippet", snippet)]),
    ]
}

#[test]
fn a_test_that_ignores_letter_case_stays_within_its_own_path() {
    let objects = api_beside_web("if ($request_uri ~* ^/api/admin) { return 403; }");
    check("", &objects, false, &[("/api/x", "api"), ("/api/ADMIN", "403"), ("/API/admin", "web")]);
}

#[test]
fn rules_that_would_outrank_each_other_for_ever_leave_ordinary_requests_alone() {
    let objects = api_beside_web("if ($request_uri ~ ^/api(/admin|x)) { return 403; }");
    check("", &objects, true, &[("/api/x", "api"), ("/api/admin", "403"), ("/", "web")]);
}

#[test]
fn a_refusal_comes_before_a_rule_with_other_conditions_or_an_exact_path() {
    let web = ingress("shop/web", "a.test", "/", &[("configuration-snippet", SCANNERS)]);
    let canary = ingress("shop/trial", "a.test", "/", &[("canary", "true"), ("canary-by-header", "X-Trial")]);
    let expected =
        [("/", "web"), ("/ -H X-Trial:always", "trial"), ("/ -H X-Trial:always -H User-Agent:scan", "403")];
    check("", &[web, canary], false, &expected);

    let mut health = ingress("shop/health", "a.test", "/health", &[]);
    health["spec"]["rules"][0]["http"]["paths"][0]["pathType"] = "Exact".into();
    let web = ingress("shop/web", "a.test", "/", &[("server-snippet", SCANNERS)]);
    check("", &[web, health], false, &[("/health", "health"), ("/health -H User-Agent:scan", "403")]);

    let options = "if ($request_method = OPTIONS) { add_header A b; return 204; }";
    let web = ingress("shop/web", "a.test", "/", &[("configuration-snippet", options)]);
    let expected = [("/ -X OPTIONS", "204"), ("/ -X OPTIONS -H User-Agent:bot", "403")];
    check("block-user-agents: bot, ", &[web], false, &expected);
}

#[test]
fn what_nginx_answers_before_cors_gets_no_answer_to_its_preflight() {
    let preflight = |path: &str, agent: &str| format!("{path} {PREFLIGHT} -H User-Agent:{agent}");
    let web = ingress("shop/web", "a.test", "/", &[CORS, ("server-snippet", SCANNERS)]);
    check("", &[web], false, &[(&preflight("/", "scan"), "403")]);
    let keyed = ingress(
        "shop/web",
        "a.test",
        "/",
        &[CORS, ("configuration-snippet", "if ($http_x != k) { return 403; }")],
    );
    check(
        "block-user-agents: bot, ",
        &[keyed],
        false,
        &[(&preflight("/", "bot"), "403"), ("/ -H X:k", "web")],
    );
    check(
        "",
        &[ingress("shop/api", "a.test", "/api/", &[CORS])],
        false,
        &[(&preflight("/api", "any"), "301")],
    );
}

#[test]
fn a_grpc_twin_refuses_only_whom_its_ingress_does() {
    let grpc = ("backend-protocol", "GRPC");
    let canary = ingress("shop/trial", "a.test", "/", &[("canary", "true"), ("canary-by-header", "X-Trial")]);
    let call = |headers: &str| format!("/a.B/C -X POST -H X-Trial:always{headers}");
    let expected = [(&*call(""), "trial"), (&call(" -H User-Agent:scan"), "403")];
    let main = |annotations: &[(&str, &str)]| ingress("shop/main", "a.test", "/", annotations);
    check("block-user-agents: scan, ", &[main(&[grpc]), canary.clone()], false, &expected);
    check("", &[main(&[grpc, ("configuration-snippet", SCANNERS)]), canary], false, &expected);
}

#[test]
fn a_path_that_no_call_has_holds_no_grpc_host() {
    let grpc = [("backend-protocol", "GRPC")];
    let objects =
        [ingress("shop/all", "a.test", "/", &grpc), ingress("shop/one", "a.test", "/a.B/Get", &grpc)];
    check("", &objects, false, &[("/a.B/Get -X POST", "one"), ("/a.B/Put -X POST", "all")]);
}
