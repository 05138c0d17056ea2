//! `portico verify`, between two real proxies.

use std::process::Command;

use anyhow::Result;
use portico_testbed::{Backend, Port, Process, Scratch};
use serde_json::{Value, json};

use crate::{
    commands::{finding, run},
    moving::{ELSEWHERE, Move, Tenant, ingress, with_tls},
    support::{apply_class, expose},
};

/// Each finding as its severity and its host's first label.
async fn findings(site: &Move, tenant: &Tenant, flags: &str) -> Result<(Vec<String>, Value)> {
    let output = site.verify(&tenant.client, format!("-o json {flags}").trim_end()).await?;
    let report: Value = serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{}", output.stderr));
    let words = |own: &Value| {
        format!(
            "{} {}",
            own["severity"].as_str().unwrap(),
            own["host"].as_str().unwrap().split('.').next().unwrap()
        )
    };
    let mut found: Vec<_> = report["findings"].as_array().unwrap().iter().map(words).collect();
    found.dedup();
    assert_eq!(output.status.code(), Some((!found.is_empty()).into()));
    Ok((found, report))
}

/// `verify` compares only bodies that stay the same from one request to the next.
async fn steady_tenant(site: &Move) -> Result<Tenant> {
    let tenant = site.tenant().await?;
    tenant.backends.iter().for_each(Backend::omit_headers);
    Ok(tenant)
}

#[tokio::test]
async fn each_sort_of_difference_is_found_and_none_where_there_is_none() -> Result<()> {
    let site = Move::with_short_throttle().await?;
    nothing_differs_after_a_move(&site).await?;
    planted_differences(&site).await
}

async fn nothing_differs_after_a_move(site: &Move) -> Result<()> {
    let shop = steady_tenant(site).await?;
    shop.client.apply(site.authority.server(&["secure.example"])?.secret("own")).await?;
    let objects = vec![
        ingress("plain", "plain.test", "/=app /api=app", ""),
        ingress("admin", "plain.test", "/admin=app", ELSEWHERE),
        ingress(
            "shared",
            "shared.test",
            "/api=app",
            "enable-cors: 'true', cors-allow-origin: 'https://app.test'",
        ),
        ingress("rate", "rate.test", "/=app", "limit-rps: '20', limit-burst-multiplier: '1'"),
        with_tls(ingress("secure", "secure.example", "/=app", ""), "own"),
    ];
    shop.client.apply(objects).await?;
    site.follow(&shop, "").await?;
    run(&shop.client, "status --hosts --wait --timeout 1m", "").await?.success()?;
    site.old().settle().await?;
    for (secure, admin) in site.https("secure.example", "/").iter().zip(site.http("plain.test", "/admin")) {
        secure.wait_backend("app").await?;
        admin.wait_status(403).await?;
    }
    let (found, report) = findings(site, &shop, "").await?;
    assert!(found.is_empty() && report["hosts"] == 4 && report["requests"].as_u64() > Some(80), "{report:#}");
    assert!(site.verify(&shop.client, "secure").await?.success()?.contains("1 of 1 hosts answer the same"));

    // Both proxies report 127.0.0.1, and nothing is sent.
    let same = run(&shop.client, "verify", "").await?;
    assert!(
        same.status.code() == Some(2) && same.stderr.contains("is the same as the new"),
        "{}",
        same.stderr
    );
    let (closed, also_closed) = (Port::reserve()?, Port::reserve()?);
    let nowhere = format!("{}:{}", closed.address(), also_closed.number());
    let old = format!("{}:{}", site.old().http_address(), site.old().https_address().port());
    for (old, new) in [(&old, &nowhere), (&nowhere, &old)] {
        let text = finding(run(&shop.client, &format!("verify secure --old {old} --new {new}"), "").await?);
        assert!(text.contains("cannot be reached") && text.contains("0 of 1 hosts"), "{text}");
    }
    Ok(())
}

async fn planted_differences(site: &Move) -> Result<()> {
    let (shop, scratch) = (steady_tenant(site).await?, Scratch::new()?);
    shop.client.apply(site.authority.server(&["certificate.example"])?.secret("right")).await?;
    shop.client
        .apply(portico_testbed::Authority::new()?.server(&["certificate.example"])?.secret("wrong"))
        .await?;
    // nginx sends this on every host, so import gives it to a class.
    let hsts = json!({"set": {"Strict-Transport-Security": "max-age=31536000; includeSubDomains"}});
    let class =
        json!({"via": "Gateway", "gateway": site.gateway(), "defaults": {"headers": {"response": hsts}}});
    apply_class(&shop.client, "NS", &class.to_string()).await?;
    let frame = r#"configuration-snippet: 'more_set_headers "X-Frame-Options: DENY";'"#;
    // The guard is waived, as by someone who believed that the Gateway had it.
    let waived =
        format!("{ELSEWHERE}, portico.dev/waive: nginx.ingress.kubernetes.io/whitelist-source-range");
    for (name, annotations, twin) in [
        ("opened", &*waived, ""),
        ("failing", "", "paths: [{path: /other}]"),
        ("body", "", "paths: [{path: /, service: next}]"),
        ("header", frame, ""),
        ("cors", "enable-cors: 'true', cors-allow-origin: 'https://app.test'", ""),
        (
            "redirect",
            "permanent-redirect: 'https://a.test/x'",
            "paths: [{path: /, redirect: {url: 'https://b.test/x', code: 301}}]",
        ),
        ("hidden", "", "paths: [{path: /}, {path: /cart, respond: {code: 500}}]"),
    ] {
        shop.client.apply(ingress(name, &format!("{name}.test"), "/=app", annotations)).await?;
        let route = format!("{{hosts: [{name}.test], tls: {{http: Allow}}, {twin}}}");
        expose(
            &shop.client,
            name,
            &format!("{{className: NS, serviceRef: {{name: app}}, routes: [{route}]}}"),
            "True",
        )
        .await?;
    }
    shop.client.apply(with_tls(ingress("certificate", "certificate.example", "/=app", ""), "right")).await?;
    let spec = "{className: NS, serviceRef: {name: app}, routes: [{hosts: [certificate.example], tls: {secretName: wrong}}]}";
    expose(&shop.client, "certificate", spec, "True").await?;
    for request in site.https("certificate.example", "/") {
        request.wait_backend("app").await?;
    }
    let roots = scratch.write("roots.pem", site.authority.certificate())?;
    let (found, report) = findings(site, &shop, &format!("--ca-file {}", roots.display())).await?;
    let expected = [
        "opened opened",
        "failing failing",
        "failing hidden",
        "certificate certificate",
        "different body",
        "different cors",
        "different header",
        "different redirect",
    ];
    assert_eq!(found, expected, "{report:#}");

    // The line repeats the request, and holds no credential.
    let curl = report["findings"][0]["curl"].as_str().unwrap();
    let repeated =
        Process::output(Command::new("sh").args(["-c", curl]).env("no_proxy", "*")).await?.success()?;
    assert!(repeated.contains(" 200") && repeated.contains("opened.test"), "{curl}: {repeated}");
    let log = format!(
        r#"192.0.2.1 - - [25/Dec/2026:10:00:00 +0000] "GET /logged?token=a HTTP/1.1" 200 5 "-" "-" 80 0.001 [{}-app-8080] [] - 5 0.001 200 id"#,
        shop.client.namespace()
    );
    let flags = format!(
        "failing --paths {} --header=Authorization:s3cret",
        scratch.write("access.log", log)?.display()
    );
    let text = findings(site, &shop, &flags).await?.1.to_string();
    assert!(
        text.contains("failing.test/logged\"") && !text.contains("s3cret") && !text.contains("token"),
        "{text}"
    );
    Ok(())
}
