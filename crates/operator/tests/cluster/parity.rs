//! For each feature that Traefik serves, an annotated Ingress and its twin give the same answers.

use anyhow::{Result, ensure};
use portico_testbed::{Request, Response, eventually};
use serde_json::json;

use crate::moving::{ELSEWHERE, Move, ingress, with_tls};

const HEADERS: [&str; 5] = [
    "location",
    "www-authenticate",
    "x-frame-options",
    "access-control-allow-origin",
    "access-control-max-age",
];
const STAFF: &str = "Basic c3RhZmY6cGFzc3dvcmQ=";

/// The path, and what else the request has.
type Ask = (&'static str, fn(Request) -> Request);

/// All that a client and a backend see of a feature.
fn outcome(answer: &Response) -> String {
    let seen = answer.echo().ok().map(|echo| {
        let headers = ["x-team", "x-user"].map(|name| echo.headers.get(name).cloned());
        (echo.backend, echo.host, echo.path, headers)
    });
    format!("{} {seen:?} {:?}", answer.status, HEADERS.map(|name| answer.header(name)))
}

#[tokio::test]
async fn a_twin_answers_as_its_ingress_does() -> Result<()> {
    let site = Move::with_short_throttle().await?;
    let (shop, _gate) = (site.tenant().await?, site.start_gate(&[]).await?);
    let (client, sso) = (&shop.client, site.new.http_address());
    client.apply(json!({"kind": "Secret", "metadata": {"name": "staff"}, "stringData": {"auth": "staff:{SHA}W6ph5Mm5Pz8GgiULbPgzG37mj9g="}})).await?;
    client.apply(site.authority.server(&["secure.test"])?.secret("own")).await?;
    let get: Ask = ("/a/b?c", |request| request);
    let cases: Vec<(&str, &str, String, Ask, &str)> = vec![
        ("plain", "/=app /a=next", String::new(), get, "next"),
        ("allowed", "/=app", "whitelist-source-range: 127.0.0.0/8".into(), get, "200"),
        ("refused", "/=app", ELSEWHERE.into(), get, "403"),
        ("basic", "/=app", "auth-type: basic, auth-secret: staff, auth-realm: Staff".into(), get, "401"),
        ("staff", "/=app", "auth-type: basic, auth-secret: staff".into(), ("/", |request| request.header("authorization", STAFF)), "200"),
        ("yes", "/=app", format!("auth-url: 'http://{sso}/yes', auth-response-headers: X-User"), get, "ann"),
        ("no", "/=app", format!("auth-url: 'http://{sso}/no'"), get, "401"),
        ("moved", "/=app", "permanent-redirect: 'https://new.test/x'".into(), get, "301"),
        ("found", "/=app", "temporal-redirect: 'https://new.test/x'".into(), get, "302"),
        ("prefix", "/a(/|$)(.*)=app", "rewrite-target: /$2, use-regex: 'true'".into(), get, "\"/b?c"),
        ("captures", "/(a|z)/(.*)=app", "rewrite-target: /$2/$1, use-regex: 'true'".into(), get, "/b/a?c"),
        ("vhost", "/=app", "upstream-vhost: inner.test".into(), get, "inner.test"),
        ("headers", "/=app", r#"configuration-snippet: 'more_set_headers "X-Frame-Options: DENY"; proxy_set_header X-Team a;'"#.into(), get, "DENY"),
        ("cors", "/=app", "enable-cors: 'true', cors-allow-origin: 'https://app.test'".into(), ("/", |request| {
            request.method("OPTIONS").header("origin", "https://app.test").header("access-control-request-method", "PUT")
        }), "app.test"),
        ("body", "/=app", "proxy-body-size: 1k, proxy-request-buffering: 'on'".into(), ("/", |request| request.method("POST").body(&"a".repeat(1025))), "413"),
        ("canary", "/=app", String::new(), ("/", |request| request.header("x-canary", "always")), "beta"),
        ("secure", "/=app", String::new(), ("/a", |request| request.method("POST")), "308"),
    ];
    for (name, paths, annotations, ..) in &cases {
        // A canary splits a Service, by whichever Ingress its requests come.
        let paths = if *name == "canary" { "/=stable" } else { paths };
        let object = ingress(name, &format!("{name}.test"), paths, annotations);
        client.apply(if *name == "secure" { with_tls(object, "own") } else { object }).await?;
    }
    let mut backends = Vec::new();
    for name in ["stable", "beta"] {
        client
            .apply(format!(
                "{{kind: Service, metadata: {{name: {name}}}, spec: {{ports: [{{port: 8080}}]}}}}"
            ))
            .await?;
        backends.push(portico_testbed::Backend::for_service(client, name).await?);
    }
    client
        .apply(ingress(
            "trial",
            "canary.test",
            "/=beta",
            "canary: 'true', canary-by-header: X-Canary, canary-weight: '20'",
        ))
        .await?;
    client
        .apply(ingress("rate", "rate.test", "/=app", "limit-rpm: '1', limit-burst-multiplier: '1'"))
        .await?;
    client.apply(ingress("www", "www.bare.test", "/=app", "from-to-www-redirect: 'true'")).await?;
    site.adopt(&shop).await?;
    let service = "{className: NS, serviceRef: {name: app}, routes: [{via: Gateway, hosts: ['*'], httpOnly: true,
        headers: {response: {set: {X-User: ann}}}, paths: [{path: /yes}, {path: /no, respond: {code: 401}}]}]}";
    crate::support::expose(client, "sso", service, "True").await?;

    for (name, _, _, (path, ask), telling) in cases {
        let [old, new] = site.http(&format!("{name}.test"), path).map(ask);
        eventually(name, || async {
            let [old, new] = [old.send().await?, new.send().await?].each_ref().map(outcome);
            // A browser takes any success for a preflight's answer, and these two give different ones.
            let expected = if name == "cors" { old.replacen("204", "200", 1) } else { old.clone() };
            ensure!(new == expected && old.contains(telling), "old: {old}\nnew: {new}");
            Ok(())
        })
        .await?;
    }
    // Two harmless differences: the status for a limit, and a default port in a URL.
    for (request, status) in site.http("rate.test", "/").iter().zip([503, 429]) {
        request.wait_status(status).await?;
    }
    for (request, url) in
        site.http("bare.test", "/a").iter().zip(["http://www.bare.test:80/a", "http://www.bare.test/a"])
    {
        let redirect = request.wait_for(|answer| matches!(answer.status, 301 | 308)).await?;
        assert_eq!(redirect.header("location"), Some(url));
    }
    for request in site.http("canary.test", "/") {
        let mut to_canary = 0;
        for _ in 0..100 {
            to_canary += u32::from(request.send().await?.echo()?.backend == "beta");
        }
        assert!((5..40).contains(&to_canary), "{to_canary} of 100");
    }
    Ok(())
}
