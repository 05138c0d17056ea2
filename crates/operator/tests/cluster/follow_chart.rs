//! A chart's Ingress, under real Helm, after ingress-nginx has gone.

use anyhow::Result;
use portico_testbed::Load;

use crate::{
    moving::Move,
    support::{names, writes},
};

const CHART: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/shop-chart");

#[tokio::test]
async fn it_is_upgraded_and_rolled_back_with_no_failed_request() -> Result<()> {
    let mut site = Move::start().await?;
    let (shop, mark) = (site.tenant().await?, site.plane.audit().mark()?);
    shop.client.helm(&["install", "shop", CHART]).await?;
    site.old().http("shop.test", "/").wait_backend("app").await?;
    site.follow(&shop, "").await?;
    shop.wait_verdict("shop.test", None).await?;
    site.new.http("shop.test", "/").wait_backend("app").await?;
    site.old = None;

    let (load, api) = (Load::start(site.new.http("shop.test", "/"))?, site.new.http("shop.test", "/api"));
    shop.client
        .helm(&["upgrade", "shop", CHART, "--set", r"hasApi=true,ranges=127.0.0.0/8\,10.0.0.0/8"])
        .await?;
    api.wait_backend("next").await?;
    shop.client.helm(&["rollback", "shop"]).await?;
    api.wait_backend("app").await?;
    assert_eq!(load.wait_past_throttle().await?.failures, Vec::<String>::new());
    let written = writes(&site.plane, &shop.client, mark).await?;
    assert!(!written.is_empty() && written.iter().all(|write| !write.contains("ingresses")), "{written:?}");

    shop.client.helm(&["uninstall", "shop"]).await?;
    api.wait_status(404).await?;
    portico_testbed::until("the guard to go", || names(&shop.client, "Middleware"), Vec::is_empty)
        .await
        .map(drop)
}
