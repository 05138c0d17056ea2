//! A twin outlasts its Ingress until a successor serves, with the garbage collector running.

use anyhow::Result;
use portico_testbed::{Load, until};

use crate::{
    moving::Move,
    support::{Operator, names},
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
    let (load, first) = (Load::start(request.clone())?, shop.follower("first").await?);

    shop.client.delete("Ingress", "first").await?;
    shop.add("second", "/=app", GUARD).await?;
    shop.client.wait_gone("Exposure", &first).await?;

    let second = shop.follower("second").await?;
    site.operator.process.terminate().await?;
    shop.add("third", "/=app", GUARD).await?;
    shop.client.delete("Ingress", "second").await?;
    let _operator = Operator::start(&site.plane, &[]).await?;
    shop.client.wait_gone("Exposure", &second).await?;

    // A held Ingress could get no new twin, so the one that it had must stay.
    let third = shop.follower("third").await?;
    shop.client.delete("Ingress", "third").await?;
    shop.add("third", "/=app", &format!("{GUARD}, {UNCARRIED}")).await?;
    shop.wait_held(&third, "upstream-hash-by").await?;
    shop.add("fourth", "/=app", &format!("{GUARD}, {UNCARRIED}")).await?;
    shop.client.delete("Ingress", "third").await?;
    shop.wait_held(&shop.follower("fourth").await?, "upstream-hash-by").await?;
    // This one goes as soon as any may, so it shows that the other has been kept for longer.
    shop.add("clock", "/clock=next", "").await?;
    let clock = shop.follower("clock").await?;
    shop.client.delete("Ingress", "clock").await?;
    shop.client.wait_gone("Exposure", &clock).await?;
    assert_eq!(load.wait_past_throttle().await?.failures, Vec::<String>::new());

    shop.client.delete("Ingress", "fourth").await?;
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
