//! Labels on Clusters.

use anyhow::{Result, ensure};
use base64::{Engine, engine::general_purpose::STANDARD};
use portico_testbed::{Client, ControlPlane, eventually, until};
use serde_json::{Value, json};

use crate::{
    fleet_support::{HOST, assert_quiet, cluster, host_plane, install_fleet_crds, label, wait_event},
    support::{Operator, expose, operator_user},
};

const PREFIX: &str = "label.cluster.kubesphere.io/";
const FINALIZER: &str = "finalizers.kubesphere.io/cluster-label";
const CREDENTIALS: &str = "not for the log";

fn carried(cluster: &Value) -> Vec<&str> {
    let labels = cluster["metadata"]["labels"].as_object().into_iter().flatten();
    labels.filter(|(_, value)| *value == "").filter_map(|(key, _)| key.strip_prefix(PREFIX)).collect()
}

async fn wait_labels(client: &Client, cluster: &str, expected: &[&str]) -> Result<Value> {
    client.wait_for("Cluster", cluster, |cluster| carried(cluster) == expected).await
}

async fn wait_list(client: &Client, label: &str, expected: &[&str]) -> Result<Value> {
    client.wait_for("Label", label, |label| label["spec"]["clusters"] == json!(expected)).await
}

#[tokio::test]
async fn labels_follow_their_lists() -> Result<()> {
    let plane = host_plane().await?;
    let client = plane.admin()?;
    let operator = Operator::start(&plane, &["--cluster-role", "HOST", "--withdraw-timeout", "3s"]).await?;
    expose(&client, "early", "{service: {ports: [{port: 80}]}, clusters: {selector: {}}}", "ApiUnavailable")
        .await?;
    client.delete("Exposure", "early").await?;
    install_fleet_crds(&client).await?;

    what_others_own_stays(&client).await?;
    one_refusing_cluster_holds_up_nothing(&plane, &client, &operator).await?;

    let long = "x".repeat(64);
    client.apply(label(&long, &["b"])).await?;
    wait_event(&client, "InvalidName").await?;
    client.apply(label("kept", &["a", "b"])).await?;
    wait_labels(&client, "b", &["kept"]).await?;
    wait_labels(&client, "a", &["kept"]).await?;

    // A member leaves all this alone, and says so where it is asked to place.
    operator.process.terminate().await?;
    client.patch("Label", "kept", "spec: {clusters: [b]}").await?;
    let operator = Operator::start(&plane, &[]).await?;
    expose(&client, "late", "{service: {ports: [{port: 80}]}, clusters: {selector: {}}}", "Unsupported")
        .await?;
    client.delete("Exposure", "late").await?;
    assert_eq!(carried(&client.get("Cluster", "a").await?), ["kept"]);
    operator.process.terminate().await?;
    let operator = Operator::start(&plane, &HOST).await?;
    wait_labels(&client, "a", &[]).await?;
    operator.process.terminate().await?;

    let _operator = work_is_by_cluster(&plane, &client).await?;

    // Clusters that go with their CRD were not deleted one by one, and our finalizer traps no CRD.
    client.delete("CustomResourceDefinition", "clusters.cluster.kubesphere.io").await?;
    client.wait_gone("CustomResourceDefinition", "clusters.cluster.kubesphere.io").await?;
    assert_eq!(client.get("Label", "kept").await?["spec"]["clusters"], json!(["b"]));
    client.delete("Label", "kept").await?;
    client.wait_gone("Label", "kept").await
}

async fn what_others_own_stays(client: &Client) -> Result<()> {
    client.apply(["a", "b", "c"].map(|name| cluster(name, CREDENTIALS)).to_vec()).await?;
    let theirs = "{metadata: {labels: {team: shop}}, spec: {future: 1}, status: {nodeCount: 3}}";
    client.patch("Cluster", "a", theirs).await?;
    let mut gold = label("gold", &["c", "a"]);
    gold["metadata"]["finalizers"] = json!(["example.com/theirs"]);
    gold["spec"]["future"] = 1.into();
    client.create(gold).await?;
    let gold =
        client.wait_for("Label", "gold", |label| label["metadata"]["finalizers"][1] == FINALIZER).await?;
    assert_eq!(gold["spec"]["clusters"], json!(["c", "a"]));
    let a = wait_labels(client, "a", &["gold"]).await?;
    assert_eq!(a["metadata"]["labels"]["team"], "shop");
    assert_eq!((&a["spec"]["future"], &a["status"]["nodeCount"]), (&json!(1), &json!(3)));

    client.patch("Cluster", "a", json!({"metadata": {"labels": {format!("{PREFIX}gold"): null}}})).await?;
    wait_labels(client, "a", &["gold"]).await?;
    client.patch("Label", "gold", "spec: {clusters: [c, missing, b, '', x/y, c]}").await?;
    assert_eq!(wait_list(client, "gold", &["b", "c"]).await?["spec"]["future"], 1);
    wait_labels(client, "a", &[]).await?;
    wait_labels(client, "b", &["gold"]).await?;
    client.delete("Cluster", "c").await?;
    wait_list(client, "gold", &["b"]).await?;

    client.delete("Label", "gold").await?;
    client
        .wait_for("Label", "gold", |label| label["metadata"]["finalizers"] == json!(["example.com/theirs"]))
        .await?;
    wait_labels(client, "b", &[]).await.map(drop)
}

async fn one_refusing_cluster_holds_up_nothing(
    plane: &ControlPlane,
    client: &Client,
    operator: &Operator,
) -> Result<()> {
    client.apply(vec![cluster("stubborn", CREDENTIALS), label("edge", &["stubborn", "a"])]).await?;
    wait_labels(client, "stubborn", &["edge"]).await?;
    let policy = r#"
        kind: ValidatingAdmissionPolicy
        metadata: {name: stubborn}
        spec:
          matchConstraints:
            resourceRules:
            - {apiGroups: [cluster.kubesphere.io], apiVersions: ["*"], operations: [UPDATE], resources: [clusters],
               resourceNames: [stubborn]}
          validations:
          - {expression: "false", messageExpression: "'not with ' + string(object.spec.connection.kubeconfig)"}
        ---
        kind: ValidatingAdmissionPolicyBinding
        metadata: {name: stubborn}
        spec: {policyName: stubborn, validationActions: [Deny]}"#;
    client.apply(policy).await?;
    let quoted = STANDARD.encode(CREDENTIALS);
    let refusal = eventually("the policy to bite", || async {
        let patched =
            client.patch("Cluster", "stubborn", json!({"spec": {"provider": fastrand::u32(..).to_string()}}));
        patched.await.err().map(|error| error.to_string()).ok_or_else(|| anyhow::anyhow!("accepted"))
    });
    let refusal = refusal.await?;
    ensure!(refusal.contains(&quoted) || refusal.contains(CREDENTIALS), "{refusal}");

    let mark = plane.audit().mark()?;
    client.delete("Label", "edge").await?;
    wait_labels(client, "a", &[]).await?;
    client.wait_gone("Label", "edge").await?;
    let log =
        until("the refusal", || async { Ok(operator.process.log()) }, |log| log.contains("answered 422"))
            .await?;
    assert!(!log.contains(&quoted) && !log.contains(CREDENTIALS), "{log}");
    assert!(plane.audit().writes(&operator_user(), mark).await?.iter().any(|write| write.code == 422));
    client.delete("ValidatingAdmissionPolicyBinding", "stubborn").await?;
    wait_labels(client, "stubborn", &[]).await.map(drop)
}

async fn work_is_by_cluster(plane: &ControlPlane, client: &Client) -> Result<Operator> {
    let names: Vec<_> = (0..50).map(|i| format!("many-{i:02}")).collect();
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    client.create(names.iter().map(|name| cluster(name, CREDENTIALS)).collect::<Vec<_>>()).await?;
    client.create((0..200).map(|i| label(&format!("many-{i}"), &names)).collect::<Vec<_>>()).await?;

    let mark = plane.audit().mark()?;
    let operator = Operator::start(plane, &HOST).await?;
    eventually("every label and finalizer", || async {
        let labelled =
            client.list("Cluster").await?.iter().filter(|cluster| carried(cluster).len() == 200).count();
        let held = client.list("Label").await?;
        let held = held.iter().filter(|label| label["metadata"]["finalizers"][0] == FINALIZER);
        let held = held.filter(|label| label["spec"]["clusters"][49].is_string()).count();
        ensure!((labelled, held) == (50, 200), "{labelled} Clusters and {held} Labels");
        Ok(())
    })
    .await?;
    let writes = plane.audit().writes(&operator_user(), mark).await?;
    let count = |resource: &str| writes.iter().filter(|write| write.resource == resource).count();
    assert_eq!((count("clusters"), count("labels"), writes.len()), (50, 200, 250));

    operator.process.terminate().await?;
    let mark = plane.audit().mark()?;
    let operator = Operator::start(plane, &HOST).await?;
    let passes = || operator.metric(r#"portico_reconciles_total{controller="label",outcome="success"}"#);
    until("the passes", passes, |passes| *passes >= 250.0).await?;
    assert_quiet(plane, &operator_user(), mark).await?;
    Ok(operator)
}
