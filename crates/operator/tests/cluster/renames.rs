//! A twin outlasts its Ingress until a successor serves, with the garbage collector running.

use anyhow::Result;
use portico_testbed::{Load, until};
use portico_translate::host::{Request, Scheme, Table};

use crate::{
    chaos_traffic::{guards_admin, serves_and_guards},
    moving::{FIREWALL, Move, ingress},
    states::History,
    support::{Operator, names, wait_quiet},
};

const GUARD: &str = "whitelist-source-range: 127.0.0.0/8";
const UNCARRIED: &str = "upstream-hash-by: $uri";

async fn start() -> Result<Move> {
    let mut site = Move::start().await?;
    site.old = None;
    site.plane.start_garbage_collector().await?;
    Ok(site)
}

#[tokio::test]
async fn no_request_fails_when_an_ingress_is_renamed_or_recreated() -> Result<()> {
    let site = start().await?;
    let shop = site.tenant().await?;
    shop.add("first", "/=app", GUARD).await?;
    site.follow(&shop, "").await?;
    let request = site.new.http(&shop.host, "/");
    request.wait_backend("app").await?;
    let load = Load::start(request.clone())?;

    shop.client.delete("Ingress", "first").await?;
    shop.add("second", "/=app", GUARD).await?;
    shop.wait_no_twin("first").await?;

    site.operator.process.terminate().await?;
    shop.add("third", "/=app", GUARD).await?;
    shop.client.delete("Ingress", "second").await?;
    let _operator = Operator::start(&site.plane, &[]).await?;
    shop.wait_no_twin("second").await?;

    // A held Ingress is recreated, and then renamed.
    shop.client.delete("Ingress", "third").await?;
    shop.add("third", "/=app", &format!("{GUARD}, {UNCARRIED}")).await?;
    shop.wait_hold("upstream-hash-by").await?;
    shop.client.delete("Ingress", "third").await?;
    shop.add("fourth", "/=app", &format!("{GUARD}, {UNCARRIED}")).await?;
    shop.wait_no_twin("third").await?;

    // Its successor can get no twin, so the one that it had stays, and still closes for a new guard.
    shop.client.delete("Ingress", "fourth").await?;
    shop.add("fifth", "/=app", &format!("{GUARD}, client-body-buffer-size: 1mb")).await?;
    shop.wait_hold("ingress-nginx drops").await?;
    // This one goes as soon as any may, so it shows that the other has been kept for longer.
    shop.add("clock", "/clock=next", "").await?;
    shop.wait_twin("clock").await?;
    shop.client.delete("Ingress", "clock").await?;
    shop.wait_no_twin("clock").await?;
    // That successor is replaced in its turn.
    shop.client.delete("Ingress", "fifth").await?;
    shop.wait_move(&shop.host, |status| !status["holds"].to_string().contains("drops")).await?;
    shop.add("fifth", "/=app", &format!("{GUARD}, client-body-buffer-size: 1mb")).await?;
    assert_eq!(load.wait_past_throttle().await?.failures, Vec::<String>::new());

    shop.add("fifth", "/=app", &format!("{FIREWALL}, client-body-buffer-size: 1mb")).await?;
    request.wait_status(503).await?;
    shop.client.delete("Ingress", "fifth").await?;
    until("no twin", || names(&shop.client, "HTTPRoute"), Vec::is_empty).await?;
    request.wait_status(404).await.map(drop)
}

#[tokio::test]
async fn a_missing_service_fails_only_its_own_paths() -> Result<()> {
    let mut site = Move::with_short_throttle().await?;
    site.old = None;
    let shop = site.tenant().await?;
    shop.add("shop", "/=app /gone=absent", "").await?;
    site.follow(&shop, "").await?;
    site.new.http(&shop.host, "/").wait_backend("app").await?;
    site.new.http(&shop.host, "/gone").wait_status(503).await?;
    shop.wait_verdict(&shop.host, Some("no Service absent")).await?;

    shop.add("shop", "/=app /gone=absent /api=next", "").await?;
    site.new.http(&shop.host, "/api").wait_backend("next").await?;
    shop.client.apply("{kind: Service, metadata: {name: absent}, spec: {ports: [{port: 8080}]}}").await?;
    shop.wait_verdict(&shop.host, None).await
}

#[tokio::test]
async fn a_published_host_stays_its_namespaces_and_outlasts_porticos_crds() -> Result<()> {
    let site = start().await?;
    let (shop, stranger) = (site.tenant().await?, site.tenant().await?);
    shop.add("shop", "/=app", "").await?;
    site.follow(&shop, "follow: {publishAddress: true, namespaces: null}").await?;
    shop.wait_move(&shop.host, |status| status["published"] == true).await?;
    let request = site.new.http(&shop.host, "/");
    let load = Load::start(request.clone())?;

    // Neither its guard nor its canary has any effect.
    for (name, annotations) in [("guard", FIREWALL), ("trial", "canary: 'true', canary-weight: '100'")] {
        stranger.client.apply(ingress(name, &shop.host, "/=next", annotations)).await?;
    }
    stranger.client.apply(ingress("rival", &shop.host, "/=next", "")).await?;
    stranger
        .wait_move(&shop.host, |status| status["holds"].as_array().is_some_and(|all| all.len() == 3))
        .await?;
    shop.wait_verdict(&shop.host, None).await?;
    assert_eq!(load.wait_past_throttle().await?.failures, [""; 0]);
    assert_eq!(request.send().await?.echo()?.backend, "app");

    // Nor does a wildcard's certificate, with which ingress-nginx would begin to redirect.
    shop.wait_move(&shop.host, |status| status["borrowsNothing"] == true).await?;
    stranger.client.apply(site.authority.server(&["*.test"])?.secret("all")).await?;
    stranger.client.apply(crate::moving::with_tls(ingress("all", "*.test", "/=next", ""), "all")).await?;
    stranger.wait_move("*.test", |status| status["phase"].is_string()).await?;
    shop.add("shop", "/=app /more=next", "").await?;
    site.new.http(&shop.host, "/more").wait_backend("next").await?;
    assert_eq!(load.wait_past_throttle().await?.failures, [""; 0]);
    stranger.client.delete("Ingress", "all").await?;
    drop(load);

    shop.client.delete("Ingress", "shop").await?;
    request.wait_status(404).await?;
    shop.wait_move(&shop.host, |status| status["vacated"].is_string()).await?;
    wait_quiet(&site.plane, &stranger.client).await?;
    assert!(names(&stranger.client, "HTTPRoute").await?.is_empty());
    shop.add("again", "/=app", UNCARRIED).await?;
    request.wait_backend("app").await?;

    let load = Load::start(request)?;
    for plural in ["moves", "exposures", "exposureclasses"] {
        let name = format!("{plural}.portico.dev");
        site.infra.delete("CustomResourceDefinition", &name).await?;
        site.infra.wait_gone("CustomResourceDefinition", &name).await?;
    }
    load.wait_past_throttle().await?;
    assert_eq!(load.wait_past_throttle().await?.failures, [""; 0]);
    assert!(shop.wait_twin("again").await?["metadata"]["labels"].is_object());
    Ok(())
}

/// The operator finds a chart half replaced: its guarded Ingress is back with another guard, and its open one is not.
/// `judge` is shown each state until the old twins have gone.
async fn replace_by_half(of_site: &str, of_admin: &str, judge: impl Fn(&Table) -> Result<()>) -> Result<()> {
    let site = start().await?;
    let shop = site.tenant().await?;
    shop.add("site", "/=app", of_site).await?;
    shop.add("admin", "/admin=app", GUARD).await?;
    site.follow(&shop, "").await?;
    shop.wait_verdict(&shop.host, None).await?;
    site.operator.process.terminate().await?;
    let mut history = History::record(&site.infra).await?;
    shop.client.delete("Ingress", "site").await?;
    shop.client.delete("Ingress", "admin").await?;
    shop.add("admin-2", "/admin=next", of_admin).await?;
    let _operator = Operator::start(&site.plane, &[]).await?;
    shop.wait_no_twin("site").await?;
    shop.wait_no_twin("admin").await?;
    history.check(&serde_json::from_value(site.gateway())?, &[&shop.host], judge).await.map(drop)
}

#[tokio::test]
async fn a_changed_guard_does_not_hurry_an_open_twin_out() -> Result<()> {
    let outlasts_the_old_guard = |table: &Table| {
        let has_the_old_guard =
            table.answer(&Request::get(Scheme::Http, &table.host, "/admin")).is_forwarded();
        if has_the_old_guard { serves_and_guards(table) } else { guards_admin(table) }
    };
    replace_by_half("", FIREWALL, outlasts_the_old_guard).await
}

#[tokio::test]
async fn an_outdated_guard_outlasts_the_open_twin_that_would_get_its_requests() -> Result<()> {
    replace_by_half("limit-rps: '100'", &format!("{FIREWALL}, portico.dev/follow: 'false'"), guards_admin)
        .await
}
