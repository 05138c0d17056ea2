//! Hosts, members and their objects.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use base64::{Engine, engine::general_purpose::STANDARD};
use portico_testbed::{Client, ControlPlane, Loan, Mark, User, until};
use serde_json::{Value, json};

use crate::{
    idle::holds_until_idle,
    support::{Operator, ROOT, install, portico},
};

pub(crate) const HOST: [&str; 2] = ["--cluster-role", "host"];
pub(crate) const COPIES: &str = "portico.dev/copies";

/// A control plane with the chart's RBAC for a host, but no Label and Cluster CRDs.
pub(crate) async fn host_plane() -> Result<Loan> {
    ControlPlane::borrow("a host", async |plane| install(plane, "clusterRole=host").await).await
}

pub(crate) async fn install_fleet_crds(client: &Client) -> Result<()> {
    client.apply(portico(&["crds", "--fleet"]).await?.success()?).await.map(drop)
}

/// Who the host is on a member.
pub(crate) fn visitor() -> User {
    User::named("portico-host")
}

/// Gives the visitor the rights that the manual lists, and no others.
pub(crate) async fn admit_visitor(member: &Client) -> Result<()> {
    let manual = std::fs::read_to_string(format!("{ROOT}/docs/fleet.md"))?;
    let (_, rest) = manual.split_once("### Rights on a member\n\n```yaml\n").context("no rights")?;
    member.apply(rest.split_once("```").context("no end")?.0).await?;
    let binding = "
        kind: ClusterRoleBinding
        metadata: {name: portico-host}
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: portico-host}
        subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: portico-host}]";
    member.apply(binding).await.map(drop)
}

pub(crate) fn cluster(name: &str, kubeconfig: &str) -> Value {
    let connection = json!({"kubeconfig": STANDARD.encode(kubeconfig)});
    json!({"kind": "Cluster", "metadata": {"name": name}, "spec": {"connection": connection}})
}

/// Its key is its name, and its value `yes`.
pub(crate) fn label(name: &str, clusters: &[&str]) -> Value {
    json!({"kind": "Label", "metadata": {"name": name}, "spec": {"key": name, "value": "yes", "clusters": clusters}})
}

/// The spec of an Exposure for the Clusters that a Label lists.
pub(crate) fn placed(label: &str, port: u16) -> String {
    format!(
        "{{service: {{ports: [{{port: {port}}}]}}, routes: [{{}}], \
         clusters: {{selector: {{matchLabels: {{{label}: 'yes'}}}}}}}}"
    )
}

/// Waits until `status.clusters` has exactly these members, each "ready" or with this in its message.
pub(crate) async fn wait_members(host: &Client, name: &str, expected: &[(&str, &str)]) -> Result<Value> {
    host.wait_for("Exposure", name, |exposure| {
        let entries = exposure["status"]["clusters"].as_array().cloned().unwrap_or_default();
        let fits = |(entry, (member, state)): (&Value, &(&str, &str))| {
            let said = entry["message"].as_str().is_some_and(|message| message.contains(state));
            entry["name"] == *member && if *state == "ready" { entry["ready"] == true } else { said }
        };
        exposure["status"]["observedGeneration"] == exposure["metadata"]["generation"]
            && entries.len() == expected.len()
            && entries.iter().zip(expected).all(fits)
    })
    .await
}

pub(crate) async fn wait_member_count(operator: &Operator, state: &str, count: u32) -> Result<()> {
    let series = format!(r#"portico_members{{state="{state}"}}"#);
    operator.wait_metric(&series, count).await
}

/// Fails if `user` writes anything, from `since` until two seconds from now.
pub(crate) async fn assert_quiet(plane: &ControlPlane, user: &User, since: Mark) -> Result<()> {
    let check = || async {
        let writes = plane.audit().writes(user, since).await?;
        ensure!(writes.is_empty(), "{} wrote: {writes:?}", user.name());
        Ok(())
    };
    holds_until_idle(&plane.admin()?, "no writes", Duration::from_secs(2), check).await
}

pub(crate) async fn wait_event(client: &Client, reason: &str) -> Result<()> {
    let told = |events: &Vec<Value>| events.iter().any(|event| event["reason"] == reason);
    until(reason, || client.list_everywhere("Event"), told).await.map(drop)
}

/// Gives a host and its member a default class that may place Exposures on any cluster.
pub(crate) async fn prepare_for_placement(host: &Client, member: &Client) -> Result<()> {
    install_fleet_crds(host).await?;
    admit_visitor(member).await?;
    for client in [host, member] {
        crate::support::apply_class(
            client,
            "default",
            "{hostTemplate: '{name}.test', allow: {clusters: {}}}",
        )
        .await?;
    }
    Ok(())
}
