//! What only following carries, against real nginx: conditions, captured redirects, and what ingress-nginx does unasked.

use anyhow::{Result, ensure};
use portico_testbed::{Backend, Request, Response, eventually, until};
use serde_json::{Value, json};

use crate::{
    moving::{Move, NGINX, ingress, with_tls},
    support::{names, wait_quiet},
};

/// A host's name, its paths, its snippet's level, the snippet, and requests, each with a part of nginx's answer.
type Case = (&'static str, &'static str, &'static str, &'static str, &'static [(&'static str, &'static str)]);

#[rustfmt::skip]
const CASES: &[Case] = &[
    ("method", "/=app", "configuration", "if ($request_method = DELETE) { return 405; }",
        &[("DELETE /a", "405"), ("delete /a", "400"), ("GET /a", "app /a"), ("POST /a", "app /a")]),
    ("methods", "/=app /b=next", "server", "if ($request_method !~ ^(GET|HEAD)$) { return 405; }",
        &[("PUT /a", "405"), ("PROPFIND /b", "405"), ("GET /a", "app /a"), ("GET /b/c", "next /b/c")]),
    ("header", "/=app", "configuration", "if ($http_user_agent ~* (bot|spider)) { return 403; }",
        &[("GET /a user-agent=A-Bot/1", "403"), ("GET /a user-agent=Browser", "app /a"), ("GET /a", "app /a")]),
    ("token", "/=app", "configuration", "if ($http_x_token != open) { return 401; }",
        &[("GET /a", "401"), ("GET /a x-token=opened", "401"), ("GET /a x-token=open", "app /a")]),
    ("named", "/=app", "configuration", "if ($host = named.test) { return 301 https://new.test$request_uri; }",
        &[("GET /a/b?c=d", "https://new.test/a/b?c=d")]),
    ("unnamed", "/=app", "configuration", "if ($host != unnamed.test) { return 404; }", &[("GET /a", "app /a")]),
    ("scheme", "/=app", "configuration", "if ($scheme = http) { return 301 https://$host$request_uri; }",
        &[("GET /a?b", "https://scheme.test/a?b")]),
    ("path", "/=app", "configuration", "if ($uri ~ ^/private) { return 403; }",
        &[("GET /private/a", "403"), ("GET /%70rivate", "403"), ("GET /public", "app /public")]),
    ("choices", "/=app", "configuration", "if ($request_uri ~ '^/(admin|metrics)') { return 403; }",
        &[("GET /admin/a", "403"), ("GET /metrics?a", "403"), ("GET /a?/admin", "app /a")]),
    ("whole", "/=app", "configuration", "rewrite ^ https://new.test$request_uri permanent;",
        &[("GET /a/b", "301 https://new.test/a/b")]),
    ("location", "/=app", "server", "location /metrics { deny all; } location = /old { return 302 /new; }",
        &[("GET /metrics/a", "403"), ("GET /old", "location.test/new"), ("GET /older", "app /older")]),
    ("slash", "/docs=app", "configuration", "rewrite ^(/docs)$ $1/ redirect;",
        &[("GET /docs", "302 http://slash.test/docs/"), ("GET /docs?a=b", "/docs/?a=b"), ("GET /docs/a", "app /docs/a")]),
    ("captured", "/=app", "configuration", "rewrite ^/old/(.*)$ https://new.test/fresh/$1 permanent;",
        &[("GET /old/a/b?c", "301 https://new.test/fresh/a/b?c"), ("GET /old", "app /old")]),
    ("kept", "/=app", "configuration", "rewrite ^/v1/(.*)$ /v2/$1 break;", &[("GET /v1/a?b", "app /v2/a?b"), ("GET /v1", "app /v1")]),
    ("tuned", "/=app", "configuration", "gzip on; access_log off;", &[("GET /a", "app /a")]),
    ("meshed", "/=app /b=next", "configuration",
        "proxy_set_header X-Told $ingress_name:${service_name}.svc:$service_port; grpc_set_header X-Told $service_name;",
        &[("GET /a x-told=forged", "app /a meshed:app.svc:8080"), ("GET /b", "next /b meshed:next.svc:8080")]),
    ("hosted", "/=app", "configuration", "more_set_headers 'X-Told: at $host'; proxy_set_header X-Told for-$host;",
        &[("GET /a x-told=forged", "at hosted.test app /a for-hosted.test")]),
    ("options", "/=app", "configuration",
        "if ($request_method = OPTIONS) { add_header X-Told yes; return 204; }",
        &[("OPTIONS /a", "204  yes"), ("GET /a", "app /a")]),
];

/// `METHOD PATH`, and then headers as `NAME=VALUE`.
fn ask(site: &Move, host: &str, text: &str) -> [Request; 2] {
    let words: Vec<_> = text.split(' ').collect();
    let headers = || words[2..].iter().filter_map(|header| header.split_once('='));
    site.http(host, words[1]).map(|request| {
        headers().fold(request.method(words[0]), |request, (name, value)| request.header(name, value))
    })
}

fn outcome(answer: &Response) -> String {
    let [location, told] = ["location", "x-told"].map(|name| answer.header(name).unwrap_or_default());
    // Traefik leaves out a scheme that stays the same, and neither proxy listens on the usual port.
    let whole = if location.starts_with("//") { format!("http:{location}") } else { location.to_owned() };
    let port = whole.parse::<http::Uri>().ok().and_then(|url| url.port_u16());
    let location = port.map_or(whole.clone(), |port| whole.replacen(&format!(":{port}"), "", 1));
    let seen = answer
        .echo()
        .map(|mut echo| {
            format!("{} {} {}", echo.backend, echo.path, echo.headers.remove("x-told").unwrap_or_default())
        })
        .unwrap_or_default();
    format!("{} {location} {told} {seen}", answer.status)
}

async fn assert_alike(site: &Move, host: &str, requests: &[(&str, &str)]) -> Result<()> {
    for (text, telling) in requests {
        let [old, new] = ask(site, host, text);
        eventually(&format!("{text} on {host}"), || async {
            let [old, new] = [old.send().await?, new.send().await?].each_ref().map(outcome);
            ensure!(new == old && old.contains(telling), "old: {old}\nnew: {new}");
            Ok(())
        })
        .await?;
    }
    Ok(())
}

fn with_snippet(mut ingress: Value, level: &str, snippet: &str) -> Value {
    ingress["metadata"]["annotations"][format!("{NGINX}{level}-snippet")] = snippet.into();
    ingress
}

#[tokio::test]
async fn a_followed_ingress_does_what_it_did() -> Result<()> {
    let site = Move::with_short_throttle().await?;
    let shop = site.tenant().await?;
    let client = &shop.client;
    for (name, paths, level, snippet, _) in CASES {
        client.apply(with_snippet(ingress(name, &format!("{name}.test"), paths, ""), level, snippet)).await?;
    }
    client
        .apply(ingress("api", "api.test", "/api(.*)=app", "rewrite-target: /$1, use-regex: 'true'"))
        .await?;
    let never_run =
        "permanent-redirect: 'https://new.test/', limit-connections: '5', custom-http-errors: '404,503'";
    client.apply(ingress("gone", "gone.test", "/=missing", never_run)).await?;
    let mut pathless =
        ingress("pathless", "pathless.test", "/=app", "permanent-redirect: 'https://new.test/'");
    pathless["spec"]["rules"][0]["http"].take();
    client.apply(pathless).await?;
    client.apply(ingress("steady", "stray.test", "/=steady", "")).await?;
    client
        .apply(ingress("stray", "stray.test", "/=stray /none=stray", "canary: 'true', canary-weight: '100'"))
        .await?;
    let mut backends = Vec::new();
    for name in ["steady", "stray"] {
        client
            .apply(
                json!({"kind": "Service", "metadata": {"name": name}, "spec": {"ports": [{"port": 8080}]}}),
            )
            .await?;
        backends.push(Backend::for_service(client, name).await?);
    }
    let mut fallback =
        ingress("fallback", "fallback.test", "/a=app", "proxy-ssl-verify: 'off', server-snippets: x");
    fallback["spec"]["defaultBackend"] = json!({"service": {"name": "next", "port": {"number": 8080}}});
    client.apply(fallback).await?;
    for (name, path) in [("app", "/chat"), ("next", "/game")] {
        let sticky = ingress(
            name,
            "sticky.test",
            &format!("{path}={name}"),
            "affinity: cookie, session-cookie-samesite: Lax",
        );
        client.apply(with_tls(sticky, "own")).await?;
    }
    client.apply(site.authority.server(&["sticky.test"])?.secret("own")).await?;
    site.follow(
        &shop,
        "ingress: {settings: {allow-snippet-annotations: 'true', annotations-risk-level: Critical}}",
    )
    .await?;

    for (name, .., requests) in CASES {
        assert_alike(&site, &format!("{name}.test"), requests).await?;
    }
    assert_alike(&site, "gone.test", &[("GET /a", "301 https://new.test/")]).await?;
    assert_alike(&site, "pathless.test", &[("GET /a", "301 https://new.test/")]).await?;
    assert_alike(&site, "stray.test", &[("GET /", "steady /"), ("GET /none", "steady /none")]).await?;
    assert_alike(&site, "fallback.test", &[("GET /a/b", "app /a/b"), ("GET /b", "next /b")]).await?;
    assert_alike(&site, "api.test", &[("GET /apix", "app /x")]).await?;
    // nginx passes `//a` on, which means the same.
    assert_eq!(site.new.http("api.test", "/api/a").wait_backend("app").await?.path, "/a");
    let others = ["api", "gone", "fallback", "sticky"];
    for name in CASES.iter().map(|case| case.0).chain(others) {
        shop.wait_move(&format!("{name}.test"), |status| {
            status["phase"] == "Ready" || status["phase"] == "Unverified"
        })
        .await?;
    }

    site.pause_for_cookies().await?;
    for path in ["/chat", "/game"] {
        for request in site.https("sticky.test", path) {
            let answer = request.unverified_tls().wait_status(200).await?;
            let cookie = answer.header("set-cookie").unwrap();
            let parts = [&format!("Path={path};"), "Secure", "SameSite=Lax", "HttpOnly"];
            assert!(parts.iter().all(|part| cookie.contains(part)), "{cookie}");
        }
    }
    site.resume()?;

    // Traefik finds no Middleware in such a namespace.
    let odd = site.infra.create_namespace("journal--prod").await?;
    odd.apply("{kind: Service, metadata: {name: app}, spec: {ports: [{port: 8080}]}}").await?;
    let _backend = Backend::for_service(&odd, "app").await?;
    odd.apply(with_tls(ingress("journal", "journal.test", "/=app", ""), "own")).await?;
    odd.apply(site.authority.server(&["journal.test"])?.secret("own")).await?;
    client.patch("ExposureClass", client.namespace(), "spec: {follow: {namespaces: null}}").await?;
    site.new.https("journal.test", "/a").unverified_tls().wait_backend("app").await?;
    site.new.http("journal.test", "/a").wait_status(301).await.map(drop)
}

#[tokio::test]
async fn twins_that_share_a_backend_follow_each_others_edits() -> Result<()> {
    let mut site = Move::with_short_throttle().await?;
    site.old = None;
    let shop = site.tenant().await?;
    let sticky = |name: &str, more: &str| {
        ingress(name, &format!("{name}.test"), "/=app", &format!("affinity: cookie, {more}"))
    };
    let held = async || {
        let moves = shop.client.list("Move").await?;
        Ok(moves
            .iter()
            .filter(|found| found["status"]["holds"].to_string().contains("Traefik has one"))
            .count())
    };
    let wait_timeouts = async |expected: &str| {
        let timeouts = async || {
            let all = shop.client.list("ServersTransport").await?.into_iter();
            Ok(all
                .map(|mut transport| transport["spec"]["forwardingTimeouts"]["responseHeaderTimeout"].take())
                .collect())
        };
        until("the timeouts", timeouts, |found: &Vec<Value>| *found == [expected; 2]).await?;
        until("no hold", held, |count| *count == 0).await
    };
    shop.client.apply(sticky("site", "")).await?;
    site.follow(&shop, "").await?;
    shop.wait_twin("site").await?;
    shop.client.apply(sticky("live", "proxy-read-timeout: '3600'")).await?;
    wait_timeouts("3600s").await?;
    wait_quiet(&site.plane, &shop.client).await?;
    shop.client.apply(sticky("live", "proxy-read-timeout: '7200'")).await?;
    wait_timeouts("7200s").await?;

    // The younger is held until the older agrees with it.
    shop.client.apply(sticky("live", "proxy-read-timeout: '7200', session-cookie-name: seat")).await?;
    until("a hold", held, |count| *count == 1).await?;
    shop.client.apply(sticky("site", "session-cookie-name: seat")).await?;
    wait_timeouts("7200s").await?;

    // A younger one keeps its cookie when the Ingress whose timeout it shares goes.
    shop.client.apply(sticky("young", "session-cookie-name: seat")).await?;
    let first = shop.wait_twin("young").await?["metadata"]["generation"].take();
    shop.client.delete("Ingress", "site").await?;
    shop.client.delete("Ingress", "live").await?;
    until("no timeout", || names(&shop.client, "ServersTransport"), Vec::is_empty).await?;
    assert_eq!(shop.wait_twin("young").await?["metadata"]["generation"], first);
    Ok(())
}

#[tokio::test]
async fn each_of_two_rates_is_kept() -> Result<()> {
    let site = Move::with_short_throttle().await?;
    let shop = site.tenant().await?;
    let rates =
        [("second", "limit-rps: '1', limit-rpm: '60000'"), ("minute", "limit-rps: '1000', limit-rpm: '1'")];
    for (name, limits) in rates {
        let annotations = format!("{limits}, limit-burst-multiplier: '1'");
        shop.client.apply(ingress(name, &format!("{name}.test"), "/=app", &annotations)).await?;
    }
    site.follow(&shop, "").await?;
    for (name, _) in rates {
        for (request, status) in site.http(&format!("{name}.test"), "/").iter().zip([503, 429]) {
            request.wait_backend("app").await?;
            request.wait_status(status).await?;
        }
    }
    Ok(())
}
