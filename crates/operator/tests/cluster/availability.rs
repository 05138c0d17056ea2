//! Replicas, probes, metrics and logs.

use std::time::Duration;

use anyhow::Result;
use portico_testbed::{Fault, Request};
use serde_json::{Value, json};

use crate::support::{Operator, SYSTEM, expose, operator_user, own_plane};

const SPEC: &str = "service: {ports: [{port: 80}]}";
const SERVICES_CREATED: &str = r#"portico_writes_total{kind="Service",outcome="created"}"#;

#[tokio::test]
async fn one_replica_writes_and_the_other_takes_over() -> Result<()> {
    let plane = own_plane(&[]).await?;
    let client = plane.admin()?.fresh_namespace().await?;
    let proxy = plane.proxy(&operator_user())?;
    let first = Operator::spawn(
        proxy.kubeconfig(),
        &["--leader-elect", "--lease-duration=10s", "--log-format=json"],
    )?;
    first.wait_ready().await?;
    first.wait_metric("portico_leader", 1).await?;
    // The standby is ready too. Its long lease shows that a handover does not wait for one to run out.
    let second = Operator::start(&plane, &["--leader-elect", "--lease-duration=15s"]).await?;
    expose(&client, "a", SPEC, "True").await?;
    first.wait_metric(SERVICES_CREATED, 1).await?;
    first.wait_metric(r#"portico_exposures{reason="Ready"}"#, 1).await?;
    second.wait_metric(SERVICES_CREATED, 0).await?;

    proxy.set(Fault::Stall);
    second.wait_metric("portico_leader", 1).await?;
    assert!(first.metric("portico_leader").await? < 0.5, "the old leader stops before the new one starts");
    proxy.set(Fault::Drop);
    expose(&client, "b", SPEC, "True").await?;
    proxy.set(Fault::Pass);
    first.wait_ready().await?;

    let leases = client.in_namespace(SYSTEM);
    let holder = leases.get("Lease", "portico").await?["spec"]["holderIdentity"].take();
    assert!(second.process.terminate().await?.success());
    assert_ne!(
        leases.get("Lease", "portico").await?["spec"]["holderIdentity"],
        holder,
        "the Lease was released"
    );
    expose(&client, "c", SPEC, "True").await?;
    first.wait_metric(SERVICES_CREATED, 2).await?;
    for line in first.process.log().lines() {
        assert!(serde_json::from_str::<Value>(line)?["message"].is_string(), "{line}");
    }
    Ok(())
}

#[tokio::test]
async fn a_broken_watch_fails_readiness_and_then_recovers() -> Result<()> {
    let plane = own_plane(&[]).await?;
    let client = plane.admin()?.fresh_namespace().await?;
    let proxy = plane.proxy(&operator_user())?;
    let operator = Operator::spawn(proxy.kubeconfig(), &[])?;
    let (health, readiness) =
        (Request::get(operator.address(), "/healthz"), Request::get(operator.address(), "/readyz"));
    expose(&client, "a", SPEC, "True").await?;

    for fault in [Fault::ExpireWatches, Fault::Drop, Fault::Stall] {
        proxy.set(fault);
        readiness.wait_status(503).await?;
        assert_eq!(health.send().await?.status, 200);
        client.delete("Service", "a").await?;
        proxy.set(Fault::Pass);
        client.wait_exists("Service", "a").await?;
        operator.wait_ready().await?;
    }

    // Behind late events, the responses to its writes keep it from writing twice.
    proxy.set(Fault::DelayWatches(Duration::from_millis(700)));
    let mark = plane.audit().mark()?;
    expose(&client, "b", SPEC, "True").await?;
    crate::support::assert_no_writes(&plane, &client, plane.audit().mark()?).await?;
    assert_eq!(
        crate::support::writes(&plane, &client, mark).await?,
        ["create services", "patch exposures/status"]
    );
    drop(operator);

    let mut role = client.get("ClusterRole", "portico").await?;
    for rule in role["rules"].as_array_mut().unwrap() {
        if rule["resources"].as_array().unwrap().contains(&json!("exposureclasses")) {
            rule["verbs"] = json!(["list"]);
        }
    }
    client.replace(role).await?;
    let operator = Operator::spawn(&plane.kubeconfig(&operator_user())?, &[])?;
    let named = |text: &str| text.contains("cannot watch exposureclasses");
    Request::get(operator.address(), "/readyz")
        .wait_for(|response| response.status == 503 && named(&response.body))
        .await?;
    assert!(named(&operator.process.log()));
    Ok(())
}
