//! The Service that an Exposure keeps.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::{
    idle::holds_until_idle,
    support::{
        apply_exposure, assert_no_writes, expose, names, ready_message, shared, wait_event, writes, yaml,
    },
};

fn port_fields(service: &Value, field: &str) -> Value {
    service["spec"]["ports"].as_array().unwrap().iter().map(|port| port[field].clone()).collect()
}

#[tokio::test]
async fn every_field_arrives_and_what_is_dropped_goes() -> Result<()> {
    let (_, client) = shared().await?;
    let spec = "type: LoadBalancer, selector: {app: a}, sessionAffinity: ClientIP, externalTrafficPolicy: Local, \
        internalTrafficPolicy: Local, trafficDistribution: PreferClose, ipFamilies: [IPv4], ipFamilyPolicy: SingleStack, \
        publishNotReadyAddresses: true, allocateLoadBalancerNodePorts: false, loadBalancerClass: example.com/lb, \
        loadBalancerIP: 192.0.2.1, loadBalancerSourceRanges: [192.0.2.0/24], \
        ports: [{name: web, port: 80, targetPort: http, protocol: TCP, appProtocol: http}]";
    expose(
        &client,
        "a",
        &format!("service: {{{spec}, labels: {{ours: x}}, annotations: {{ours: x}}}}"),
        "True",
    )
    .await?;
    client.patch("Exposure", "a", "metadata: {labels: {app.kubernetes.io/instance: argo}}").await?;
    let theirs = "metadata: {labels: {theirs: z}, annotations: {theirs: z}}";
    let before = client.as_manager("mesh").patch("Service", "a", theirs).await?;
    for (field, value) in yaml(&format!("{{{spec}}}")).as_object().unwrap() {
        assert_eq!(&before["spec"][field], value, "{field}");
    }
    assert_eq!(before["metadata"]["ownerReferences"][0]["controller"], true);

    expose(&client, "a", "service: {ports: [{port: 81}]}", "True").await?;
    let after = client.get("Service", "a").await?;
    let expected = json!({
        "type": "ClusterIP", "clusterIP": before["spec"]["clusterIP"], "clusterIPs": before["spec"]["clusterIPs"],
        "internalTrafficPolicy": "Cluster", "ipFamilies": ["IPv4"], "ipFamilyPolicy": "SingleStack",
        "sessionAffinity": "None", "ports": [{"name": "81-tcp", "port": 81, "protocol": "TCP", "targetPort": 81}],
    });
    assert_eq!(after["spec"], expected);
    assert_eq!(after["metadata"]["labels"], yaml("{portico.dev/exposure: a, theirs: z}"));
    assert_eq!(
        (&after["metadata"]["annotations"]["ours"], &after["metadata"]["annotations"]["theirs"]),
        (&Value::Null, &json!("z"))
    );
    Ok(())
}

#[tokio::test]
async fn allocated_values_survive_while_the_type_has_them() -> Result<()> {
    let (_, client) = shared().await?;
    let balancer = |ports: &str| {
        format!("service: {{type: LoadBalancer, externalTrafficPolicy: Local, ports: [{ports}]}}")
    };
    expose(&client, "dns", &balancer("{port: 53}, {port: 53, protocol: UDP}"), "True").await?;
    let first = client.get("Service", "dns").await?;
    for ports in
        ["{port: 54}, {port: 54, protocol: UDP}", "{port: 55, name: t}, {port: 54, name: u, protocol: UDP}"]
    {
        expose(&client, "dns", &balancer(ports), "True").await?;
        let now = client.get("Service", "dns").await?;
        assert_eq!(port_fields(&now, "nodePort"), port_fields(&first, "nodePort"), "{ports}");
        assert_eq!(now["spec"]["healthCheckNodePort"], first["spec"]["healthCheckNodePort"]);
    }
    expose(&client, "dns", "service: {ports: [{port: 55, name: t}]}", "True").await?;
    let last = client.get("Service", "dns").await?;
    assert_eq!(port_fields(&last, "nodePort"), json!([null]));
    assert_eq!(
        (&last["metadata"]["uid"], &last["spec"]["clusterIP"]),
        (&first["metadata"]["uid"], &first["spec"]["clusterIP"])
    );

    let refused = expose(&client, "dns", "service: {clusterIP: None}", "Immutable").await?;
    assert!(ready_message(&refused).contains("clusterIP"));
    assert_eq!(client.get("Service", "dns").await?, last);
    expose(&client, "headless", "service: {clusterIP: None, selector: {app: a}}", "True").await?;
    assert_eq!(client.get("Service", "headless").await?["spec"]["clusterIP"], "None");
    expose(&client, "headless", "service: {ports: [{port: 80}]}", "Immutable").await.map(drop)
}

#[tokio::test]
async fn drift_is_repaired_and_others_ports_stay() -> Result<()> {
    let (plane, client) = shared().await?;
    expose(
        &client,
        "a",
        "service: {type: NodePort, selector: {app: a}, ports: [{name: http, port: 80}]}",
        "True",
    )
    .await?;
    let hand = client.as_manager("hand");
    let good = hand
        .json_patch(
            "Service",
            "a",
            json!([{"op": "add", "path": "/spec/ports/-", "value": {"name": "mesh", "port": 9}}]),
        )
        .await?;
    for (path, value) in [
        ("/spec/selector", json!({"app": "a", "version": "b"})),
        ("/spec/ports/0/targetPort", json!(1)),
        ("/spec/ports/0/port", json!(81)),
        ("/spec/type", json!("LoadBalancer")),
        ("/metadata/labels", json!({})),
        ("/metadata/ownerReferences", json!([])),
    ] {
        hand.json_patch("Service", "a", json!([{"op": "replace", "path": path, "value": value}])).await?;
        let repaired =
            |service: &Value| service["spec"] == good["spec"] && service.pointer(path) == good.pointer(path);
        client.wait_for("Service", "a", repaired).await?;
    }
    // The port that was renumbered by hand is still ours alone.
    expose(&client, "a", "service: {type: NodePort, ports: [{name: other, port: 90}]}", "True").await?;
    assert_eq!(port_fields(&client.get("Service", "a").await?, "name").as_array().unwrap().len(), 2);
    hand.patch("Service", "a", "spec: {selector: {app: thief}}").await?;
    client.wait_for("Service", "a", |service| service["spec"]["selector"].is_null()).await?;

    client.delete("Service", "a").await?;
    client.wait_for("Service", "a", |service| service["metadata"]["uid"] != good["metadata"]["uid"]).await?;
    assert_no_writes(plane, &client, plane.audit().mark()?).await
}

#[tokio::test]
async fn a_strangers_service_is_untouched_until_it_is_adopted_in_place() -> Result<()> {
    let (_, client) = shared().await?;
    let ports = "[{name: http, port: 80}, {name: admin, port: 81}, {name: metrics, port: 82}]";
    let theirs = client
        .as_manager("helm")
        .apply(format!("{{kind: Service, metadata: {{name: a}}, spec: {{type: NodePort, ports: {ports}}}}}"))
        .await?;
    let spec = |adopt: bool, ports: &str| {
        format!(
            "{{adopt: {adopt}, service: {{type: NodePort, ports: [{ports}]}}, routes: [{{hosts: [NS.test], port: http}}]}}"
        )
    };
    let blocked = expose(&client, "a", &spec(false, "{name: http, port: 80}"), "Conflict").await?;
    assert!(ready_message(&blocked).contains("spec.adopt"));
    assert_eq!(client.get("Service", "a").await?, theirs);
    assert!(names(&client, "Ingress").await?.is_empty(), "a stranger's Service was exposed");
    assert!(wait_event(&client, "Conflict").await?.contains("Service a"));

    expose(&client, "a", &spec(true, "{name: http, port: 8080}, {name: admin, port: 81}"), "True").await?;
    let adopted = client.get("Service", "a").await?;
    assert_eq!(port_fields(&adopted, "port"), json!([8080, 81, 82]));
    assert_eq!(port_fields(&adopted, "nodePort"), port_fields(&theirs, "nodePort"));
    assert_eq!(
        (&adopted["metadata"]["uid"], &adopted["spec"]["clusterIP"]),
        (&theirs["metadata"]["uid"], &theirs["spec"]["clusterIP"])
    );
    expose(&client, "a", &spec(true, "{name: http, port: 8080}"), "True").await?;
    assert_eq!(port_fields(&client.get("Service", "a").await?, "port"), json!([8080, 82]));

    client.create("{kind: Service, metadata: {name: lone}, spec: {ports: [{port: 80}]}}").await?;
    expose(&client, "lone", "{adopt: true, service: {ports: [{port: 443}]}}", "True").await?;
    assert_eq!(port_fields(&client.get("Service", "lone").await?, "port"), json!([80, 443]));

    let owner = "{apiVersion: v1, kind: ConfigMap, name: boss, uid: '1', controller: true}";
    client
        .create(format!(
            "{{kind: Service, metadata: {{name: b, ownerReferences: [{owner}]}}, spec: {{clusterIP: None}}}}"
        ))
        .await?;
    let blocked = expose(&client, "b", "{adopt: true, service: {ports: [{port: 80}]}}", "Conflict").await?;
    assert!(ready_message(&blocked).contains("ConfigMap boss"));
    client.delete("Service", "b").await?;
    client.wait_condition("Exposure", "b", "Ready", "True").await.map(drop)
}

#[tokio::test]
async fn a_restored_backup_is_ours_again() -> Result<()> {
    let (_, client) = shared().await?;
    let owner = "{apiVersion: portico.dev/v1alpha1, kind: Exposure, name: a, uid: stale, controller: true}";
    let metadata = format!("{{name: a, labels: {{portico.dev/exposure: a}}, ownerReferences: [{owner}]}}");
    let restored = client
        .create(format!(
            "{{kind: Service, metadata: {metadata}, spec: {{ports: [{{name: 80-tcp, port: 80}}]}}}}"
        ))
        .await?;
    let exposure = expose(&client, "a", "service: {ports: [{port: 80}]}", "True").await?;
    let service = client.get("Service", "a").await?;
    assert_eq!(service["metadata"]["uid"], restored["metadata"]["uid"]);
    let owners = service["metadata"]["ownerReferences"].as_array().unwrap();
    assert_eq!((owners.len(), &owners[0]["uid"]), (1, &exposure["metadata"]["uid"]));
    Ok(())
}

#[tokio::test]
async fn a_referred_service_is_followed_and_never_written() -> Result<()> {
    let (plane, client) = shared().await?;
    let mark = plane.audit().mark()?;
    expose(&client, "a", "{serviceRef: {name: theirs}, routes: [{hosts: [NS.test]}]}", "ServiceNotFound")
        .await?;
    client.create("{kind: Service, metadata: {name: theirs}, spec: {ports: [{port: 80}]}}").await?;
    client.wait_condition("Exposure", "a", "Ready", "True").await?;
    client.patch("Service", "theirs", "spec: {ports: [{port: 81}]}").await?;
    let port = "/spec/rules/0/http/paths/0/backend/service/port/number";
    client.wait_for("Ingress", "a", |ingress| ingress.pointer(port) == Some(&json!(81))).await?;
    assert!(!writes(plane, &client, mark).await?.contains(&"patch services".to_owned()));
    Ok(())
}

#[tokio::test]
async fn a_rival_is_reported_and_not_fought() -> Result<()> {
    let (plane, client) = shared().await?;
    expose(&client, "a", "service: {selector: {app: a}, ports: [{port: 80}]}", "True").await?;
    let (rival, mark) = (client.as_manager("rival"), plane.audit().mark()?);
    let fight = async {
        loop {
            rival.wait_for("Service", "a", |service| service["spec"]["selector"]["app"] == "a").await?;
            rival.patch("Service", "a", "spec: {selector: {app: rival}}").await?;
        }
    };
    let reported = tokio::select! {
        reported = client.wait_condition("Exposure", "a", "Ready", "Conflict") => reported?,
        failed = fight => return failed,
    };
    assert!(ready_message(&reported).contains("keeps reverting"));
    let repairs =
        writes(plane, &client, mark).await?.iter().filter(|write| *write == "patch services").count();
    assert!(repairs < 20, "{repairs}");
    client.wait_for("Service", "a", |service| service["spec"]["selector"]["app"] == "a").await?;
    client.wait_condition("Exposure", "a", "Ready", "True").await.map(drop)
}

#[tokio::test]
async fn deletion_follows_the_policy() -> Result<()> {
    let plane = crate::support::own_plane(&[]).await?;
    plane.start_garbage_collector().await?;
    let client = plane.admin()?.fresh_namespace().await?;
    let spec = |name: &str, policy: &str| {
        format!(
            "{{deletionPolicy: {policy}, service: {{ports: [{{port: 80}}]}}, routes: [{{hosts: [{name}.test]}}]}}"
        )
    };
    apply_exposure(&client, "gone", &spec("gone", "Delete")).await?;
    assert_eq!(client.get("Exposure", "gone").await?["status"], yaml("{observedGeneration: -1}"));

    let _operator = crate::support::Operator::start(&plane, &[]).await?;
    for (name, policy) in [("gone", "Delete"), ("cascade", "Delete"), ("kept", "Delete"), ("kept", "Orphan")]
    {
        let exposure = expose(&client, name, &spec(name, policy), "True").await?;
        assert!(exposure["metadata"]["finalizers"].is_null());
    }
    client.delete("Exposure", "kept").await?;
    client.kubectl(&["delete", "expo", "cascade", "--cascade=orphan"]).await?;
    client.delete("Exposure", "gone").await?;
    client.wait_gone("Service", "gone").await?;
    client.wait_gone("Ingress", "gone").await?;
    let survive = || async {
        for kind in ["Service", "Ingress"] {
            ensure!(names(&client, kind).await? == ["cascade", "kept"]);
        }
        Ok(())
    };
    holds_until_idle(&client, "the orphans stay", Duration::from_secs(1), survive).await
}
