//! The example operators.

#[path = "../../examples/controller.rs"]
#[expect(dead_code, reason = "the test takes the place of `main`")]
mod controller;

#[path = "../../examples/registry.rs"]
#[expect(dead_code, reason = "the test takes the place of `main`")]
mod registry;

use std::time::Duration;

use anyhow::{Result, ensure};
use kube::CustomResourceExt;
use portico_testbed::{Client, ControlPlane, User, holds};
use serde_json::{Value, json};

const INGRESS: &str = "
    kind: Ingress
    metadata: {name: images}
    spec:
      tls: [{hosts: [old.test], secretName: edge}]
      rules:
      - host: old.test
        http:
          paths:
          - {path: /v2, pathType: Prefix, backend: {service: {name: images, port: {name: https}}}}
          - {path: /docs, pathType: Prefix, backend: {service: {name: docs, port: {number: 80}}}}
";

/// Waits until the Ingress has these hosts and paths.
async fn routes(client: &Client, expected: &[&str]) -> Result<Value> {
    let routes = |ingress: &Value| -> Option<Vec<String>> {
        let mut routes = Vec::new();
        for rule in ingress["spec"]["rules"].as_array()? {
            for path in rule["http"]["paths"].as_array()? {
                routes.push([rule["host"].as_str()?, path["path"].as_str()?].concat());
            }
        }
        routes.sort();
        Some(routes)
    };
    client
        .wait_for("Ingress", "images", |ingress| routes(ingress).is_some_and(|routes| routes == expected))
        .await
}

#[tokio::test]
async fn a_registry_from_first_to_last() -> Result<()> {
    let (plane, user) = (ControlPlane::shared().await?, User::admin("registry-operator"));
    let client = plane.admin()?.fresh_namespace().await?;
    let script = async {
        client.in_namespace("default").wait_exists("Lease", "registry-operator").await?;
        client.apply(serde_json::to_value(registry::Registry::crd())?).await?;
        client.apply(INGRESS).await?;
        let apply = async |spec: Value, ready: &str| {
            client.apply(json!({"kind": "Registry", "metadata": {"name": "images"}, "spec": spec})).await?;
            client.wait_condition("Registry", "images", "Ready", ready).await
        };

        let stranger = "{kind: Service, metadata: {name: images}, spec: {ports: [{port: 1}]}}";
        let stranger = client.create(stranger).await?;
        apply(json!({"port": 5000, "host": "new.test", "metrics": true}), "Failed").await?;
        assert_eq!(client.get("Service", "images").await?, stranger);
        client.delete("Service", "images").await?;
        client.wait_condition("Registry", "images", "Ready", "True").await?;
        let service = client.get("Service", "images").await?;
        let annotations = &service["metadata"]["annotations"];
        assert_eq!(annotations["service.beta.openshift.io/serving-cert-secret-name"], "images-tls");
        client.get("Service", "images-metrics").await?;
        let ingress = routes(&client, &["new.test/v2", "old.test/docs"]).await?;
        assert!(ingress["spec"]["tls"].to_string().contains("new.test"), "{ingress}");

        client.apply(crate::support::crd("monitoring.coreos.com", "ServiceMonitor")).await?;
        client.wait_exists("ServiceMonitor", "images").await?;

        apply(json!({"port": 5001, "host": "new.test"}), "True").await?;
        assert_eq!(client.find("ServiceMonitor", "images").await?, None);
        assert_eq!(client.find("Service", "images-metrics").await?, None);
        client.patch("Service", "images", "spec: {selector: {app: other}}").await?;
        let repaired =
            client.wait_for("Service", "images", |s| s["spec"]["selector"]["app"] == "images").await?;
        assert_eq!(repaired["spec"]["ports"][0]["port"], 5001);
        assert_eq!(repaired["spec"]["clusterIP"], service["spec"]["clusterIP"]);

        let mark = plane.audit().mark()?;
        client.patch("Registry", "images", "metadata: {labels: {team: a}}").await?;
        holds("no writes", Duration::from_secs(1), || async {
            let writes = plane.audit().writes(&user, mark).await?;
            ensure!(writes.iter().all(|write| write.resource == "leases"), "it wrote {writes:?}");
            Ok(())
        })
        .await?;
        // On a busy machine that pass may be yet to come. A repair comes no sooner.
        client.delete("Service", "images").await?;
        client.wait_exists("Service", "images").await?;
        let mut writes = plane.audit().writes(&user, mark).await?;
        writes.retain(|write| write.resource != "leases");
        assert!(matches!(&writes[..], [repair] if repair.resource == "services"), "it wrote {writes:?}");

        client.delete("Registry", "images").await?;
        client.wait_gone("Registry", "images").await?;
        routes(&client, &["images.invalid/v2", "old.test/docs"]).await.map(drop)
    };
    let mut result = Ok(());
    registry::run(plane.client(&user)?.kube(), async { result = Box::pin(script).await }).await;
    result
}

#[tokio::test]
async fn beside_a_kube_runtime_controller_every_edit_is_repaired() -> Result<()> {
    let (plane, user) = (ControlPlane::shared().await?, User::admin("database-operator"));
    let client = plane.admin()?.fresh_namespace().await?;
    let script = async {
        client.create("{kind: ConfigMap, metadata: {name: db, labels: {example.com/database: ''}}}").await?;
        assert_eq!(client.wait_exists("Deployment", "db").await?["spec"]["replicas"], 2);
        let secret = client.get("Secret", "db").await?;
        for replicas in [2, 5, 5, 1] {
            let template = json!({"spec": {"containers": [{"name": "db", "image": "other"}]}});
            client
                .patch("Deployment", "db", json!({"spec": {"replicas": replicas, "template": template}}))
                .await?;
            let is_repaired = |object: &Value| {
                object["spec"]["template"]["spec"]["containers"][0]["image"] == "postgres:18"
            };
            assert_eq!(client.wait_for("Deployment", "db", is_repaired).await?["spec"]["replicas"], replicas);
        }
        assert_eq!(client.get("Secret", "db").await?, secret);
        let mark = plane.audit().mark()?;
        client.patch("ConfigMap", "db", "data: {a: b}").await?;
        holds("no writes", Duration::from_secs(1), || async {
            let writes = plane.audit().writes(&user, mark).await?;
            ensure!(writes.is_empty(), "it wrote {writes:?}");
            Ok(())
        })
        .await?;
        // On a busy machine that pass may be yet to come. A repair comes no sooner.
        client.delete("Deployment", "db").await?;
        client.wait_exists("Deployment", "db").await?;
        let writes = plane.audit().writes(&user, mark).await?;
        ensure!(matches!(&writes[..], [repair] if repair.resource == "deployments"), "it wrote {writes:?}");
        Ok(())
    };
    tokio::select! {
        result = Box::pin(script) => result,
        () = controller::run(plane.client(&user)?.kube()) => anyhow::bail!("the controller ended"),
    }
}
