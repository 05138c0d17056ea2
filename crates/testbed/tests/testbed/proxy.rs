use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use futures::{AsyncBufReadExt, Stream, StreamExt};
use portico_testbed::{Client, ControlPlane, Fault, Proxy, User};
use serde_json::{Value, json};
use tokio::time::timeout;

const MOMENT: Duration = Duration::from_millis(300);

struct Fixture {
    direct: Client,
    proxy: Proxy,
}

impl Fixture {
    async fn new() -> Result<Self> {
        let plane = ControlPlane::shared().await?;
        Ok(Self { direct: plane.admin()?.fresh_namespace().await?, proxy: plane.proxy(&User::admin("far"))? })
    }

    async fn watch(&self) -> Result<impl Stream<Item = std::io::Result<String>> + Unpin + use<>> {
        let path =
            format!("/api/v1/namespaces/{}/configmaps?watch=true&resourceVersion=0", self.direct.namespace());
        let client = kube::Client::try_from(self.proxy.kube_config())?;
        Ok(Box::pin(client.request_stream(http::Request::get(path).body(Vec::new())?).await?.lines()))
    }

    async fn create(&self, name: &str) -> Result<Value> {
        self.direct.create(json!({"kind": "ConfigMap", "metadata": {"name": name}})).await
    }
}

async fn next(events: &mut (impl Stream<Item = std::io::Result<String>> + Unpin)) -> Result<Value> {
    let event: Value = serde_json::from_str(&events.next().await.context("the watch ended")??)?;
    Ok(event["object"].clone())
}

#[tokio::test]
async fn events_are_delayed_or_held_and_then_delivered() -> Result<()> {
    let fixture = Fixture::new().await?;
    let mut events = fixture.watch().await?;
    for (name, fault) in [("a", Fault::Delay(MOMENT)), ("b", Fault::DelayWatches(MOMENT))] {
        fixture.proxy.set(fault);
        let start = Instant::now();
        fixture.create(name).await?;
        assert_eq!(next(&mut events).await?["metadata"]["name"], name);
        assert!(start.elapsed() >= MOMENT);
    }
    fixture.proxy.set(Fault::Stall);
    fixture.create("c").await?;
    assert!(timeout(MOMENT, next(&mut events)).await.is_err());
    assert!(timeout(MOMENT, fixture.watch()).await.is_err());
    fixture.proxy.set(Fault::Pass);
    assert_eq!(next(&mut events).await?["metadata"]["name"], "c");
    Ok(())
}

#[tokio::test]
async fn open_and_new_watches_expire_or_are_dropped() -> Result<()> {
    let fixture = Fixture::new().await?;
    let mut open = fixture.watch().await?;
    fixture.proxy.set(Fault::ExpireWatches);
    assert_eq!(next(&mut open).await?["code"], 410);
    assert_eq!(next(&mut fixture.watch().await?).await?["code"], 410);

    fixture.proxy.set(Fault::Pass);
    let mut open = fixture.watch().await?;
    fixture.proxy.set(Fault::Drop);
    assert!(next(&mut open).await.is_err());
    assert!(fixture.watch().await.is_err());
    Ok(())
}

#[tokio::test]
async fn silenced_connections_stay_dead_while_new_ones_work() -> Result<()> {
    let fixture = Fixture::new().await?;
    let mut old = fixture.watch().await?;
    fixture.proxy.silence_open_connections();
    fixture.create("a").await?;
    assert_eq!(next(&mut fixture.watch().await?).await?["metadata"]["name"], "a");
    assert!(timeout(MOMENT, next(&mut old)).await.is_err());

    let kubeconfig = format!("--kubeconfig={}", fixture.proxy.kubeconfig().display());
    assert_eq!(fixture.direct.kubectl(&[&kubeconfig, "get", "cm", "-o", "name"]).await?, "configmap/a\n");
    Ok(())
}
