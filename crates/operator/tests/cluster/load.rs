//! Slow neighbours, objects past what the server stores, and work that must not multiply.

use std::time::Duration;

use anyhow::{Result, ensure};
use portico_testbed::{Fault, until};
use serde_json::json;

use crate::{
    idle::holds_until_idle,
    refusals::webhook,
    support::{
        Operator, apply_exposure, assert_no_writes, expose, operator_user, own_plane, ready_message, shared,
    },
};

const SMALL: &str = "{service: {ports: [{port: 80}]}, routes: [{hosts: [NS.test]}]}";
const PASSES: &str = r#"portico_reconciles_total{controller="exposure",outcome="success"}"#;

#[tokio::test]
async fn a_namespace_with_a_hung_webhook_holds_up_no_other() -> Result<()> {
    let plane = own_plane(&[]).await?;
    let (slow, other) = (plane.admin()?.fresh_namespace().await?, plane.admin()?.fresh_namespace().await?);
    let silent = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    webhook(&slow, &["services"], silent.local_addr()?).await?;
    for i in 0..40 {
        apply_exposure(&slow, &format!("e{i}"), SMALL).await?;
    }
    let _operator = Operator::start(&plane, &[]).await?;
    let _hung = silent.accept().await?;
    expose(&other, "a", SMALL, "True").await?;
    // In turn, it would have come after all of them.
    let answered = slow
        .list("Exposure")
        .await?
        .iter()
        .filter(|exposure| !exposure["status"]["conditions"].is_null())
        .count();
    assert!(answered <= 8, "{answered} went first");
    Ok(())
}

#[tokio::test]
async fn what_etcd_cannot_store_is_rejected() -> Result<()> {
    let (_, client) = shared().await?;
    for length in [400, 550, 900] {
        let hosts: Vec<_> = (0..128).map(|i| format!("h{i}.NS.test")).collect();
        let paths: Vec<_> = (0..32).map(|i| json!({"path": format!("/{i}{}", "x".repeat(length))})).collect();
        let spec =
            json!({"service": {"ports": [{"port": 80}]}, "routes": [{"hosts": hosts, "paths": paths}]});
        let refused = expose(&client, "big", &spec.to_string(), "Rejected").await?;
        assert!(
            ready_message(&refused).contains("larger") || ready_message(&refused).contains("too large"),
            "{refused}"
        );
    }
    client.delete("Exposure", "big").await.map(drop)
}

#[tokio::test]
async fn retry_after_pauses_every_write() -> Result<()> {
    let plane = own_plane(&[]).await?;
    let (client, proxy) = (plane.admin()?.fresh_namespace().await?, plane.proxy(&operator_user())?);
    let operator = Operator::spawn(proxy.kubeconfig(), &[])?;
    expose(&client, "first", SMALL, "True").await?;
    proxy.set(Fault::Throttle(12));
    apply_exposure(&client, "a", SMALL).await?;
    let failed = || operator.metric(r#"portico_reconciles_total{controller="exposure",outcome="error"}"#);
    until("a refused write", failed, |count| *count > 0.0).await?;
    let mark = plane.audit().mark()?;
    proxy.set(Fault::Pass);
    apply_exposure(&client, "b", SMALL).await?;
    assert_no_writes(&plane, &client, mark).await?;
    client.wait_condition("Exposure", "a", "Ready", "True").await.map(drop)
}

#[tokio::test]
async fn the_unready_sleep_through_unrelated_changes_and_a_terminating_namespace_is_left_alone() -> Result<()>
{
    let plane = own_plane(&[]).await?;
    let (client, operator) = (plane.admin()?.fresh_namespace().await?, Operator::start(&plane, &[]).await?);
    for i in 0..10 {
        let spec = format!("{{serviceRef: {{name: absent}}, routes: [{{hosts: [h{i}.test]}}]}}");
        expose(&client, &format!("e{i}"), &spec, "ServiceNotFound").await?;
    }
    operator.wait_passes(20).await?;
    let before = operator.metric(PASSES).await?;
    for _ in 0..5 {
        client
            .create("{kind: Ingress, metadata: {name: other}, spec: {rules: [{host: other.test}]}}")
            .await?;
        client.delete("Ingress", "other").await?;
    }
    let is_asleep = || async {
        ensure!(operator.metric(PASSES).await? < before + 10.0, "they were woken");
        Ok(())
    };
    holds_until_idle(&client, "no passes", Duration::from_secs(1), is_asleep).await?;

    expose(
        &client,
        "a",
        "{service: {ports: [{port: 80}]}, servingCert: {}, routes: [{hosts: [a.test]}]}",
        "True",
    )
    .await?;
    client.wait_for("Service", "a", |service| service.to_string().contains("signed-by")).await?;
    client.delete("Namespace", client.namespace()).await?;
    expose(&plane.admin()?.fresh_namespace().await?, "later", SMALL, "True").await?;
    let mark = plane.audit().mark()?;
    for (kind, name) in [("Ingress", "a"), ("Secret", "a-tls"), ("Service", "a")] {
        client.delete(kind, name).await?;
    }
    assert_no_writes(&plane, &client, mark).await
}
