//! Following Ingresses that stay their owners'.

use anyhow::Result;
use portico_testbed::{Load, until};
use portico_translate::names::twin_name;
use serde_json::{Value, json};

use crate::{
    commands::{finding, run},
    moving::{ELSEWHERE, FIREWALL, Move, NGINX, Tenant, ingress, with_tls},
    support::{Operator, apply_exposure, expose, names, writes},
};

async fn wait_ingress_event(tenant: &Tenant, ingress: &str, part: &str) -> Result<Value> {
    let is_it = |event: &Value| {
        let about = if event["regarding"].is_null() { &event["involvedObject"] } else { &event["regarding"] };
        (about["kind"] == "Ingress" && about["name"] == ingress) && event.to_string().contains(part)
    };
    let events = until(part, || tenant.client.list("Event"), |events| events.iter().any(is_it)).await?;
    Ok(events.into_iter().find(is_it).unwrap())
}

async fn wait_none(tenant: &Tenant, kind: &str) -> Result<()> {
    until(&format!("no {kind}"), || names(&tenant.client, kind), Vec::is_empty).await.map(drop)
}

#[tokio::test]
async fn no_request_fails_while_ingresses_are_held_renamed_and_taken_over() -> Result<()> {
    let mut site = Move::start().await?;
    site.old = None;
    a_held_twin_closes_no_more_than_it_must(&site).await?;
    a_guarded_ingress_is_renamed(&site).await?;
    a_team_takes_over(&site).await
}

#[tokio::test]
async fn a_twin_comes_changes_and_goes_with_its_ingress() -> Result<()> {
    let mut site = Move::with_short_throttle().await?;
    site.old = None;
    in_step_and_never_writing_the_ingress(&site).await?;
    what_cannot_be_carried(&site).await?;
    canaries_and_shared_hosts(&site).await?;
    a_wildcards_refusals_hold_no_host_below_it(&site).await?;
    unfollowing_freezes(&site).await?;
    challenges_are_answered_before_there_is_a_certificate(&site).await?;
    the_address_is_published(&site).await?;

    let (mark, hosts) = (site.plane.audit().mark()?, site.infra.list_everywhere("Move").await?.len());
    for state in ["held", "ready"] {
        let series = format!(r#"portico_followed_ingresses{{state="{state}"}}"#);
        until(&series, || site.operator.metric(&series), |count| *count > 0.0).await?;
    }
    site.operator.process.terminate().await?;
    let operator = Operator::start(&site.plane, &[]).await?;
    operator.wait_passes_of("follow", hosts.try_into()?).await?;
    let depth = || operator.metric(r#"portico_queue_depth{controller="follow"}"#);
    until("the hosts", depth, |depth| *depth < 1.0).await?;
    let written = site.plane.audit().writes(&crate::support::operator_user(), mark).await?;
    assert!(written.is_empty(), "a restart wrote {written:#?}");
    Ok(())
}

async fn in_step_and_never_writing_the_ingress(site: &Move) -> Result<()> {
    let (shop, mark) = (site.tenant().await?, site.plane.audit().mark()?);
    let mut owned = ingress("shop", &shop.host, "/=app", "gethomepage.dev/icon: shop.png");
    owned["metadata"]["ownerReferences"] =
        json!([{"apiVersion": "a.test/v1", "kind": "Shop", "name": "a", "uid": "1", "controller": true}]);
    shop.client.apply(&owned).await?;
    let mut by_annotation =
        ingress("old", &format!("old-{}", shop.host), "/=app", "kubernetes.io/ingress.class: nginx");
    by_annotation["spec"]["ingressClassName"].take();
    let mut other = ingress("other", &format!("other-{}", shop.host), "/=app", "");
    other["spec"]["ingressClassName"] = "other".into();
    let opted_out = ingress("out", &format!("out-{}", shop.host), "/=app", "portico.dev/follow: 'false'");
    shop.client.apply(vec![by_annotation, other, opted_out]).await?;
    site.follow(&shop, "").await?;
    site.new.http(&format!("old-{}", shop.host), "/").wait_backend("app").await?;
    let answer = site.new.https(&shop.host, "/").wait_status(200).await?;
    assert!(answer.header("strict-transport-security").is_some());
    let twin = shop.wait_twin("shop").await?["metadata"].take();
    assert_eq!(
        (&twin["annotations"]["gethomepage.dev/icon"], &twin["ownerReferences"]),
        (&json!("shop.png"), &Value::Null)
    );
    for host in [shop.host.clone(), format!("old-{}", shop.host)] {
        shop.wait_move(&host, Value::is_object).await?;
    }
    assert_eq!(
        (names(&shop.client, "Move").await?.len(), names(&shop.client, "Exposure").await?.len()),
        (2, 0)
    );
    shop.wait_verdict(&shop.host, None).await?;
    assert!(run(&shop.client, "status shop", "").await?.success()?.contains("Followed Ingress"));
    assert!(
        run(&shop.client, "status --wait=accepted", "")
            .await?
            .stderr
            .ends_with("0 moved, 2 ready, 0 waiting, 0 held.\n")
    );

    let edited = ingress("shop", &shop.host, "/=app /api=next", "");
    let preview = finding(run(&shop.client, "diff", &edited.to_string()).await?);
    assert!(preview.contains("The twin of Ingress") && preview.contains("value: /api"), "{preview}");
    shop.client.apply(edited).await?;
    site.new.http(&shop.host, "/api").wait_backend("next").await?;
    // The Ingress is the source of truth.
    shop.client
        .json_patch(
            "HTTPRoute",
            twin["name"].as_str().unwrap(),
            "[{op: replace, path: /spec/hostnames/0, value: edited.test}]",
        )
        .await?;
    shop.client
        .wait_for("HTTPRoute", twin["name"].as_str().unwrap(), |route| {
            route["spec"]["hostnames"][0] == *shop.host
        })
        .await?;
    for name in ["shop", "old"] {
        shop.client.delete("Ingress", name).await?;
    }
    wait_none(&shop, "HTTPRoute").await?;
    shop.wait_move(&shop.host, |status| status["vacated"].is_string()).await?;
    assert!(writes(&site.plane, &shop.client, mark).await?.iter().all(|write| !write.contains("ingresses")));
    Ok(())
}

async fn what_cannot_be_carried(site: &Move) -> Result<()> {
    let shop = site.tenant().await?;
    shop.add("shop", "/=app /old=next", "").await?;
    site.follow(&shop, "").await?;
    let request = site.new.http(&shop.host, "/");
    request.wait_backend("app").await?;

    // None of these is a guard, so the twin goes on serving.
    let harmless = "docs.example.com/auth: none, konghq.com/plugins: '', configuration-snippet: 'gzip on;'";
    shop.add("shop", "/=app /old=next", harmless).await?;
    shop.wait_hold("configuration-snippet").await?;
    assert!(shop.wait_twin("shop").await?["spec"]["rules"][0]["backendRefs"].is_array());

    // It follows whatever holds it.
    shop.add("shop", "/=app", "upstream-hash-by: $uri").await?;
    site.new.http(&shop.host, "/old").wait_backend("app").await?;
    wait_ingress_event(&shop, "shop", "upstream-hash-by").await?;
    shop.wait_verdict(&shop.host, Some("portico.dev/waive")).await?;
    let hold = shop.wait_hold("upstream-hash-by").await?;
    let key = format!("{NGINX}upstream-hash-by");
    assert_eq!(
        ["reason", "object", "key", "value", "request"].map(|field| &hold[field]),
        ["Uncarried", "Ingress/shop", &key, "$uri", "GET /"]
    );
    shop.add("shop", "/=next", &format!("upstream-hash-by: $uri, {ELSEWHERE}")).await?;
    request.wait_status(403).await?;
    shop.add("shop", "/=next", &format!("upstream-hash-by: $uri, portico.dev/waive: {key}")).await?;
    request.wait_backend("next").await?;
    shop.wait_verdict(&shop.host, None).await?;
    shop.add("shop", "/=next", FIREWALL).await?;
    request.wait_for(|answer| answer.status >= 500).await?;
    shop.wait_hold("enable-modsecurity").await?;

    shop.client
        .patch("ExposureClass", shop.client.namespace(), "spec: {allow: {domains: [other.example]}}")
        .await?;
    shop.wait_hold("NotAllowed").await.map(drop)
}

async fn canaries_and_shared_hosts(site: &Move) -> Result<()> {
    let shop = site.tenant().await?;
    site.follow(&shop, "").await?;
    let alias = format!("alias-{}", shop.host);
    shop.add("shop", "/=app", &format!("server-alias: {alias}")).await?;
    site.new.http(&shop.host, "/").wait_backend("app").await?;
    shop.add("trial", "/=next", "canary: 'true', canary-by-header: X-Canary").await?;
    let marked = site.new.http(&shop.host, "/").header("x-canary", "always");
    marked.wait_backend("next").await?;
    assert_eq!(site.new.http(&shop.host, "/").send().await?.echo()?.backend, "app");
    shop.wait_verdict(&shop.host, None).await?;
    shop.add("a-stale", "/=next", "").await?;
    shop.wait_move(&alias, |status| {
        status["routes"].to_string().contains("a-stale") && status["phase"] == "Ready"
    })
    .await?;
    shop.client.delete("Ingress", "trial").await?;
    marked.wait_backend("app").await?;
    shop.add("admin", "/admin=app", ELSEWHERE).await?;
    site.new.http(&shop.host, "/admin").wait_status(403).await?;
    shop.wait_verdict(&shop.host, None).await
}

async fn a_wildcards_refusals_hold_no_host_below_it(site: &Move) -> Result<()> {
    let shop = site.tenant().await?;
    let [wildcard, alike, moved] =
        ["*", "alike", "moved"].map(|label| format!("{label}.{}.example", shop.client.namespace()));
    let (pattern, redirect) = ("use-regex: 'true'", "temporal-redirect: https://elsewhere.test");
    shop.client.apply(site.authority.server(&[&wildcard])?.secret("own")).await?;
    shop.client.apply(with_tls(ingress("all", &wildcard, "/(.*)png$=next /=next", pattern), "own")).await?;
    site.follow(&shop, "").await?;
    shop.wait_twin("all").await?;
    shop.client.apply(ingress("alike", &alike, "/(.*)png$=app", &format!("{pattern}, {ELSEWHERE}"))).await?;
    shop.client.apply(ingress("moved", &moved, "/old=app", &format!("{redirect}, {ELSEWHERE}"))).await?;
    for host in [&alike, &moved] {
        shop.wait_move(host, |status| status["phase"] == "Ready").await?;
    }
    site.new.https(&alike, "/a.png").trusting(&site.authority.certificate()).wait_status(403).await.map(drop)
}

async fn unfollowing_freezes(site: &Move) -> Result<()> {
    let shop = site.tenant().await?;
    shop.add("shop", "/=app", "").await?;
    site.follow(&shop, "").await?;
    let request = site.new.http(&shop.host, "/");
    request.wait_backend("app").await?;
    shop.client.patch("ExposureClass", shop.client.namespace(), "spec: {follow: null}").await?;
    assert!(shop.wait_hold("NotFollowed").await?["remedy"].to_string().contains("delete this Move"));
    wait_ingress_event(&shop, "shop", "no class follows").await?;
    let mark = site.plane.audit().mark()?;
    shop.add("shop", "/=next", "").await?;
    crate::support::wait_quiet(&site.plane, &shop.client).await?;
    assert!(writes(&site.plane, &shop.client, mark).await?.iter().all(|write| write.ends_with("moves")));
    assert_eq!(request.send().await?.echo()?.backend, "app");
    for (access, is_served) in [("{allowFrom: [192.0.2.0/24]}", false), ("null", true)] {
        let defaults = format!("spec: {{defaults: {{access: {access}}}}}");
        shop.client.patch("ExposureClass", shop.client.namespace(), defaults).await?;
        request.wait_for(|answer| answer.echo().is_ok() == is_served).await?;
    }
    // With or without its class, a new guard closes it, and only for as long as that is there.
    for _ in 0..2 {
        shop.add("shop", "/=next", ELSEWHERE).await?;
        request.wait_for(|answer| answer.status >= 500).await?;
        shop.add("shop", "/=next", "").await?;
        request.wait_backend("app").await?;
        if shop.client.find("ExposureClass", shop.client.namespace()).await?.is_some() {
            shop.client.delete("ExposureClass", shop.client.namespace()).await?;
        }
    }
    shop.client.delete("Move", &shop.host).await?;
    let name = twin_name("shop");
    shop.client.wait_for("HTTPRoute", &name, |route| route["metadata"]["labels"].is_null()).await?;
    shop.client.delete("Ingress", "shop").await?;
    crate::support::wait_quiet(&site.plane, &shop.client).await?;
    assert!(names(&shop.client, "Move").await?.is_empty());
    assert_eq!(request.send().await?.echo()?.backend, "app");
    Ok(())
}

async fn a_held_twin_closes_no_more_than_it_must(site: &Move) -> Result<()> {
    let (shop, stranger) = (site.tenant().await?, site.tenant().await?);
    shop.add("shop", "/=app", "").await?;
    site.follow(&shop, "").await?;
    let admin = site.new.http(&shop.host, "/admin");
    admin.wait_backend("app").await?;
    let load = Load::start(site.new.http(&shop.host, "/"))?;
    // No controller serves this one.
    let mut unserved = ingress("shop", &shop.host, "/=app", FIREWALL);
    unserved["spec"]["ingressClassName"] = "other".into();
    stranger.client.apply(unserved).await?;
    shop.add("shop", "/=app", "upstream-hash-by: $uri").await?;
    shop.wait_hold("upstream-hash-by").await?;
    // Nor does an Exposure that passes for an earlier release's stop the host's planning.
    stranger.client.apply(ingress("rival", &shop.host, "/rival=app", "")).await?;
    apply_exposure(
        &stranger.client,
        &twin_name("rival"),
        "{follows: {ingress: rival}, serviceRef: {name: app}, routes: [{hosts: [NS.test]}]}",
    )
    .await?;
    shop.add("admin", "/admin=app", FIREWALL).await?;
    admin.wait_for(|answer| answer.status >= 500).await?;
    shop.client.delete("Ingress", "admin").await?;
    admin.wait_backend("app").await?;
    assert_eq!(load.wait_past_throttle().await?.failures, Vec::<String>::new());
    Ok(())
}

async fn a_guarded_ingress_is_renamed(site: &Move) -> Result<()> {
    let (shop, guard) = (site.tenant().await?, "whitelist-source-range: 127.0.0.0/8");
    shop.add("old", "/=app", guard).await?;
    site.follow(&shop, "").await?;
    let request = site.new.http(&shop.host, "/");
    request.wait_backend("app").await?;
    let load = Load::start(request)?;
    shop.add("new", "/=app", guard).await?;
    shop.client.delete("Ingress", "old").await?;
    shop.wait_no_twin("old").await?;
    assert_eq!(load.wait_past_throttle().await?.failures, Vec::<String>::new());
    Ok(())
}

async fn a_team_takes_over(site: &Move) -> Result<()> {
    let shop = site.tenant().await?;
    let host = format!("shop.{}.example", shop.client.namespace());
    shop.client.apply(site.authority.server(&[&host])?.secret("own")).await?;
    shop.client
        .apply(with_tls(ingress("shop", &host, "/=app", "whitelist-source-range: 127.0.0.0/8"), "own"))
        .await?;
    site.follow(&shop, "").await?;
    let request = site.new.https(&host, "/").trusting(&site.authority.certificate());
    request.wait_backend("app").await?;
    let load = Load::start(request)?;
    let route =
        format!("{{hosts: [{host}], tls: {{secretName: own}}, access: {{allowFrom: [127.0.0.0/8]}}}}");
    expose(
        &shop.client,
        "shop",
        &format!("{{className: NS, serviceRef: {{name: app}}, routes: [{route}]}}"),
        "True",
    )
    .await?;
    shop.client.wait_condition("Exposure", "shop", "Accepted", "True").await?;
    shop.client.delete("Ingress", "shop").await?;
    shop.wait_no_twin("shop").await?;
    assert_eq!(load.wait_past_throttle().await?.failures, Vec::<String>::new());
    Ok(())
}

async fn challenges_are_answered_before_there_is_a_certificate(site: &Move) -> Result<()> {
    let shop = site.tenant().await?;
    let (host, path) =
        (format!("new.{}.example", shop.client.namespace()), "/.well-known/acme-challenge/token");
    site.follow(&shop, "").await?;
    shop.client
        .apply(with_tls(ingress("shop", &host, "/=app", "cert-manager.io/cluster-issuer: acme"), "own"))
        .await?;
    let solver = "cm-acme-http-solver-a";
    shop.client
        .apply(format!("{{kind: Service, metadata: {{name: {solver}}}, spec: {{ports: [{{port: 8080}}]}}}}"))
        .await?;
    let _solver = portico_testbed::Backend::for_service(&shop.client, solver).await?;
    let mut challenge = ingress(solver, &host, &format!("{path}={solver}"), "");
    challenge["metadata"]["labels"] = json!({"acme.cert-manager.io/http01-solver": "true"});
    shop.client.apply(challenge).await?;
    site.new.http(&host, path).wait_backend(solver).await?;
    shop.client.apply(site.authority.server(&[&host])?.secret("own")).await?;
    shop.wait_verdict(&host, None).await?;
    assert_eq!(site.new.http(&host, path).send().await?.echo()?.backend, solver);
    site.new.https(&host, "/").trusting(&site.authority.certificate()).wait_backend("app").await?;
    Ok(())
}

async fn the_address_is_published(site: &Move) -> Result<()> {
    let shop = site.tenant().await?;
    let address = |ingress: &Value| ingress["status"]["loadBalancer"]["ingress"][0]["ip"].clone();
    let nginx_writes =
        || shop.client.patch_status("Ingress", "shop", "loadBalancer: {ingress: [{ip: 198.51.100.61}]}");
    shop.add("shop", "/=app", "").await?;
    shop.add("api", "/api=next", "upstream-hash-by: $uri").await?;
    nginx_writes().await?;
    site.follow(&shop, "follow: {publishAddress: true}").await?;
    shop.wait_hold("upstream-hash-by").await?;
    assert!(names(&shop.client, "HTTPRoute").await?.is_empty());
    assert_eq!(
        address(&shop.client.get("Ingress", "shop").await?),
        "198.51.100.61",
        "half of the host is held"
    );

    shop.add("api", "/api=next", "").await?;
    shop.wait_verdict(&shop.host, Some("portico verify")).await?;
    assert_eq!(address(&shop.client.get("Ingress", "shop").await?), "198.51.100.61", "it is unverified");
    shop.mark_verified(&shop.host).await?;
    for name in ["shop", "api"] {
        shop.client.wait_for("Ingress", name, |ingress| address(ingress) == "127.0.0.1").await?;
    }
    let undone = std::time::Instant::now();
    nginx_writes().await?;
    wait_ingress_event(&shop, "shop", "--update-status=false").await?;
    shop.client.wait_for("Ingress", "shop", |ingress| address(ingress) == "127.0.0.1").await?;
    assert!(undone.elapsed().as_secs() >= 5, "it backs off before it writes again");
    shop.wait_move(&shop.host, |status| status["published"] == true && status["phase"] == "Ready").await?;

    // Once it is published, it has the Gateway's address whatever holds its host.
    shop.add("api", "/api=next", "upstream-hash-by: $uri").await?;
    shop.wait_verdict(&shop.host, Some("upstream-hash-by")).await?;
    shop.client.patch_status("Ingress", "api", "loadBalancer: {ingress: [{ip: 198.51.100.62}]}").await?;
    shop.client.wait_for("Ingress", "api", |ingress| address(ingress) == "127.0.0.1").await?;

    crate::support::wait_quiet(&site.plane, &shop.client).await
}

#[tokio::test]
async fn the_controllers_config_map_is_read_and_outlasts_it() -> Result<()> {
    let mut site = Move::with_short_throttle().await?;
    site.old = None;
    let (shop, infra) = (site.tenant().await?, &site.infra);
    let class = shop.client.namespace();
    let mut classless = ingress("shop", &shop.host, "/=app", "");
    classless["spec"]["ingressClassName"].take();
    shop.client.apply(classless).await?;
    infra
        .patch(
            "IngressClass",
            "nginx",
            "metadata: {annotations: {ingressclass.kubernetes.io/is-default-class: 'true'}}",
        )
        .await?;
    site.follow(&shop, "ingress: null").await?;
    let says = |class: &Value| {
        class["status"]["follow"]["message"].as_str().is_some_and(|text| text.contains("follow.configMap"))
    };
    infra.wait_for("ExposureClass", class, says).await?;
    assert!(run(&shop.client, "status", "").await?.stderr.contains("gives no Ingress a twin"));
    assert!(names(&shop.client, "HTTPRoute").await?.is_empty());

    let system = infra.in_namespace("ingress-nginx");
    let config_map = |name: &str, data: Value| json!({"kind": "ConfigMap", "metadata": {"name": name, "labels": {"app.kubernetes.io/name": "ingress-nginx"}}, "data": data});
    let request = site.new.http(&shop.host, "/");
    system.apply(config_map("controller", json!({}))).await?;
    request.wait_backend("app").await?;
    system.apply(config_map("controller", json!({"enable-modsecurity": "true"}))).await?;
    request.wait_for(|answer| answer.status >= 500).await?;
    system.apply(config_map("controller", json!({"whitelist-source-range": "192.0.2.0/24"}))).await?;
    request.wait_status(403).await?;

    // Uninstalled, while another one stays.
    let shown = infra.get("ExposureClass", class).await?["status"].to_string();
    assert!(shown.contains("whitelist-source-range") && !shown.contains("192.0.2.0"), "{shown}");
    system.apply(config_map("second", json!({}))).await?;
    system.delete("ConfigMap", "controller").await?;
    infra.delete("IngressClass", "nginx").await?;
    site.operator.process.kill();
    let _operator = Operator::start(&site.plane, &[]).await?;
    let moved = format!("moved-{}", shop.host);
    shop.client
        .json_patch(
            "Ingress",
            "shop",
            json!([{"op": "replace", "path": "/spec/rules/0/host", "value": moved}]),
        )
        .await?;
    site.new.http(&moved, "/").wait_status(403).await?;
    assert_eq!(
        infra.get("ExposureClass", class).await?["status"]["follow"]["configMap"],
        "ingress-nginx/controller"
    );

    // The class is deleted and applied again, with only the other controller's ConfigMap left to find.
    infra.delete("ExposureClass", class).await?;
    infra.wait_gone("ExposureClass", class).await?;
    site.follow(&shop, "ingress: null").await?;
    let again = format!("again-{}", shop.host);
    shop.client.apply(ingress("again", &again, "/=app", "")).await?;
    site.new.http(&again, "/").wait_status(403).await?;
    Ok(())
}

#[tokio::test]
async fn a_filter_or_a_hand_made_refusal_stands_in_for_a_waived_guard() -> Result<()> {
    let mut site = Move::with_short_throttle().await?;
    site.old = None;
    let shop = site.tenant().await?;
    let waived = format!("{FIREWALL}, portico.dev/waive: {NGINX}enable-modsecurity");
    shop.add("shop", "/=app", &waived).await?;
    site.follow(&shop, "").await?;
    let parents = json!([{"name": "edge", "namespace": "infra"}]);
    let spec = json!({"parentRefs": parents, "hostnames": [shop.host], "rules": [{"matches": [{"path": {"value": "/secret"}}]}]});
    shop.client.apply(json!({"kind": "HTTPRoute", "metadata": {"name": "refusal"}, "spec": spec})).await?;
    site.new.http(&shop.host, "/").wait_backend("app").await?;
    site.new.http(&shop.host, "/secret").wait_for(|answer| answer.status >= 500).await?;
    crate::support::wait_quiet(&site.plane, &shop.client).await?;
    shop.wait_verdict(&shop.host, None).await?;

    let filter =
        "{kind: Middleware, metadata: {name: office}, spec: {ipAllowList: {sourceRange: [192.0.2.0/24]}}}";
    shop.add("shop", "/=app", &format!("{waived}, portico.dev/filters: traefik.io/Middleware/office"))
        .await?;
    shop.wait_verdict(&shop.host, Some("office, which is not there")).await?;
    shop.client.apply(filter).await?;
    site.new.http(&shop.host, "/").wait_status(403).await?;
    shop.wait_verdict(&shop.host, None).await
}
