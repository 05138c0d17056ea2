//! `portico verify`, between two real proxies.

use std::process::Command;

use anyhow::Result;
use portico_testbed::{Nginx, Port, Process, Provider, Scratch, Traefik, until};
use portico_translate::names::twin_name;
use serde_json::{Value, json};

use crate::{
    commands::{finding, run},
    moving::{ELSEWHERE, Move, Tenant, ingress, with_tls},
    settings::follow_under,
    support::{apply_class, expose},
};

/// Each finding as its severity and its host's first label.
async fn findings(site: &Move, tenant: &Tenant, flags: &str) -> Result<(Vec<String>, Value)> {
    let output = site.verify(&tenant.client, format!("-o json {flags}").trim_end()).await?;
    let report: Value = serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{}", output.stderr));
    let words = |finding: &Value| {
        format!(
            "{} {}",
            finding["severity"].as_str().unwrap(),
            finding["host"].as_str().unwrap().split('.').next().unwrap()
        )
    };
    let mut found: Vec<_> = report["findings"].as_array().unwrap().iter().map(words).collect();
    found.dedup();
    assert_eq!(output.status.code(), Some((!found.is_empty()).into()));
    Ok((found, report))
}

#[tokio::test]
async fn each_sort_of_difference_is_found_and_none_where_there_is_none() -> Result<()> {
    let site = Move::with_short_throttle().await?;
    nothing_differs_after_a_move(&site).await?;
    planted_differences(&site).await
}

async fn nothing_differs_after_a_move(site: &Move) -> Result<()> {
    let shop = site.tenant().await?;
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
        ingress("closed", "closed.test", "/=app", ELSEWHERE),
        ingress("rooted", "rooted.test", "/=app /docs/=next", "app-root: /home, force-ssl-redirect: 'true'"),
        ingress("rewritten", "rewritten.test", "/v1(/|$)(.*)=app", "rewrite-target: /$2"),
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
    assert!(found.is_empty() && report["hosts"] == 7 && report["requests"].as_u64() > Some(80), "{report:#}");
    assert_eq!(report["guardsOnly"], json!(["closed.test"]));
    assert!(!report["notes"].to_string().contains("body was not compared"), "{report:#}");
    assert!(site.verify(&shop.client, "secure").await?.success()?.contains("1 of 1 hosts answer the same"));

    credentials_go_to_one_host_over_trusted_tls(site, &shop).await?;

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

async fn credentials_go_to_one_host_over_trusted_tls(site: &Move, shop: &Tenant) -> Result<()> {
    let (scratch, header) = (Scratch::new()?, "--header=Authorization:s3cret");
    let all = site.verify(&shop.client, header).await?;
    assert!(all.status.code() == Some(2) && all.stderr.contains("--host"), "{}", all.stderr);
    let (found, report) = findings(site, shop, &format!("--host secure.example {header}")).await?;
    assert!(found == ["unreachable secure"] && report.to_string().contains("not asked"), "{report:#}");

    let roots = scratch.write("roots.pem", site.authority.certificate())?;
    let flags = format!("--host secure.example --ca-file {}", roots.display());
    let (_, without) = findings(site, shop, &flags).await?;
    let (found, with) = findings(site, shop, &format!("{flags} {header}")).await?;
    assert!(found.is_empty() && with["requests"].as_u64() > without["requests"].as_u64(), "{with:#}");
    Ok(())
}

async fn planted_differences(site: &Move) -> Result<()> {
    let (shop, scratch) = (site.tenant().await?, Scratch::new()?);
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
    site.new.http("certificate.example", "/").wait_status(301).await?;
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
        "failing --paths {} --header=Authorization:s3cret --header-anywhere",
        scratch.write("access.log", log)?.display()
    );
    let text = findings(site, &shop, &flags).await?.1.to_string();
    assert!(
        text.contains("failing.test/logged\"") && !text.contains("s3cret") && !text.contains("token"),
        "{text}"
    );
    Ok(())
}

/// The findings about settings on the host that starts with `label`.
fn setting<'a>(report: &'a Value, label: &str) -> Vec<&'a str> {
    let is_its = |finding: &&Value| {
        finding["severity"] == "setting"
            && finding["host"].as_str().is_some_and(|host| host.starts_with(label))
    };
    let findings = report["findings"].as_array().unwrap().iter().filter(is_its);
    findings.map(|finding| finding["message"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn a_provider_that_serves_a_guarded_ingress_bare_is_named() -> Result<()> {
    let mut site = Move::start().await?;
    site.old = Some(Nginx::builder().watch_without_class().start(&site.plane).await?);
    let shop = site.tenant().await?;
    // The Ingress outranks its twin at the root. Elsewhere it gets only the paths that merely start alike.
    for (name, path) in [("root", "/=app"), ("path", "/admin=app")] {
        let mut classless = ingress(name, &format!("{name}.test"), path, ELSEWHERE);
        classless["spec"]["ingressClassName"].take();
        shop.client.apply(classless).await?;
    }
    shop.client.apply(ingress("classed", "classed.test", "/=app", ELSEWHERE)).await?;
    let default = "metadata: {annotations: {ingressclass.kubernetes.io/is-default-class: 'true'}}";
    shop.client.patch("IngressClass", "nginx", default).await?;
    site.follow(&shop, "").await?;
    let is_the_twin = |route: &Value| route["spec"]["hostnames"][0] == "root.test";
    until("a twin", || shop.client.list("HTTPRoute"), |routes| routes.iter().any(is_the_twin)).await?;
    site.old().settle().await?;
    for host in ["classed.test", "path.test"] {
        site.new.http(host, "/admin").wait_status(403).await?;
    }
    site.new.http("root.test", "/").wait_backend("app").await?;

    let (found, report) = findings(&site, &shop, "").await?;
    assert_eq!(found, ["opened path", "opened root", "setting path", "setting root"], "{report:#}");
    for label in ["path", "root"] {
        assert!(setting(&report, label)[0].contains("providers.kubernetesIngress.enabled"), "{report:#}");
    }
    Ok(())
}

#[tokio::test]
async fn each_wrong_setting_of_the_gateway_is_named() -> Result<()> {
    let mut traefik = Traefik::builder(&[Provider::Gateway]).short_throttle();
    for entry_point in ["web", "websecure"] {
        traefik = traefik
            .arg(&format!("--entrypoints.{entry_point}.http.sanitizepath=false"))
            .arg(&format!("--entrypoints.{entry_point}.transport.respondingtimeouts.readtimeout=2s"));
    }
    let site = Move::start_with(traefik).await?;
    let shop = site.tenant().await?;
    let objects = vec![
        ingress("dotted", "dotted.test", "/open=app", ""),
        ingress("admin", "dotted.test", "/admin=next", ELSEWHERE),
        ingress("upload", "upload.test", "/=app", "proxy-body-size: 1g"),
        ingress("balanced", "balanced.test", "/=app", "force-ssl-redirect: 'true'"),
    ];
    shop.client.apply(objects).await?;
    follow_under(&site, &shop, json!({"use-forwarded-headers": "true"}), "").await?;
    site.old().settle().await?;
    for (host, path) in [("dotted.test", "/open"), ("upload.test", "/"), ("balanced.test", "/")] {
        site.new.https(host, path).wait_backend("app").await?;
    }
    site.new.https("dotted.test", "/admin").wait_status(403).await?;
    site.new.http("balanced.test", "/").wait_for(|answer| (300..400).contains(&answer.status)).await?;

    let (_, report) = findings(&site, &shop, "").await?;
    let names = |label, name| setting(&report, label).iter().any(|message| message.contains(name));
    for (name, labels) in [
        ("http.sanitizePath", ["dotted", "upload", "balanced"].as_slice()),
        ("ports.web.transport.respondingTimeouts.readTimeout", &["upload"]),
        ("ports.websecure.transport.respondingTimeouts.readTimeout", &["upload"]),
        ("forwardedHeaders.trustedIPs", &["balanced"]),
    ] {
        for label in ["dotted", "upload", "balanced"] {
            assert_eq!(names(label, name), labels.contains(&label), "{name} on {label}: {report:#}");
        }
    }
    Ok(())
}

#[tokio::test]
async fn a_way_round_a_guard_is_found() -> Result<()> {
    let site = Move::with_short_throttle().await?;
    let shop = site.tenant().await?;
    shop.add("shop", "/=app", "").await?;
    shop.add("admin", "/app/admin=next", ELSEWHERE).await?;
    site.follow(&shop, "").await?;
    shop.wait_verdict(&shop.host, None).await?;
    site.old().settle().await?;
    site.new.http(&shop.host, "/app%2Fadmin").wait_for(|answer| answer.status >= 400).await?;
    let (found, report) = findings(&site, &shop, "").await?;
    assert!(found.is_empty(), "{report:#}");
    let mark = async || -> Result<Value> {
        Ok(shop.client.get("Move", &shop.host).await?["metadata"]["annotations"]["portico.dev/verified"]
            .take())
    };
    assert_eq!(
        mark().await?,
        shop.wait_move(&shop.host, |status| status["phase"] == "Ready").await?["digest"]
    );

    // Without the rules that refuse other spellings, the twins are as another tool would write them.
    site.operator.process.terminate().await?;
    for route in shop.client.list("HTTPRoute").await? {
        if route["spec"].to_string().contains('%') {
            shop.client.delete("HTTPRoute", route["metadata"]["name"].as_str().unwrap()).await?;
        }
    }
    site.new.http(&shop.host, "/app%2Fadmin").wait_backend("app").await?;
    let (_, report) = findings(&site, &shop, "").await?;
    let first = &report["findings"][0];
    assert!(first["severity"] == "opened" && first.to_string().contains("/app%2Fadmin"), "{report:#}");
    assert_eq!(mark().await?, Value::Null);
    Ok(())
}

#[tokio::test]
async fn once_ingress_nginx_is_gone_its_table_stands_in() -> Result<()> {
    let mut site = Move::with_short_throttle().await?;
    let shop = site.tenant().await?;
    shop.add("shop", "/=app /docs/=next", "").await?;
    shop.add("admin", "/admin=next", ELSEWHERE).await?;
    let system = follow_under(&site, &shop, json!({}), "").await?;
    shop.wait_move(&shop.host, |status| status["phase"] == "Ready").await?;
    site.old = None;
    system.delete("ConfigMap", "ingress-nginx-controller").await?;
    let is_gone = |class: &Value| class["status"]["follow"]["isGone"] == true;
    shop.client.wait_for("ExposureClass", shop.client.namespace(), is_gone).await?;
    site.new.http(&shop.host, "/admin").wait_status(403).await?;

    let command =
        format!("verify --rate 500 --new {}:{}", site.new.http_address(), site.new.https_address().port());
    let text = run(&shop.client, &command, "").await?.success()?;
    assert!(text.contains("ingress-nginx is gone") && text.contains("1 of 1 hosts"), "{text}");

    site.operator.process.terminate().await?;
    shop.client.delete("HTTPRoute", &twin_name("shop")).await?;
    site.new.http(&shop.host, "/").wait_status(404).await?;
    let text = finding(run(&shop.client, &command, "").await?);
    assert!(text.contains("FAILING") && text.contains("where ingress-nginx served"), "{text}");
    Ok(())
}
