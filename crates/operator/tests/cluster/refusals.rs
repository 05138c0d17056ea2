//! Ways to have the API server refuse the operator's writes in one namespace.

use anyhow::Result;
use portico_testbed::{Client, Manifest, until};
use serde_json::{Value, json};

fn rule(resources: &[&str]) -> Value {
    json!({"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["CREATE", "UPDATE"], "resources": resources})
}

fn only(client: &Client) -> Value {
    json!({"matchLabels": {"kubernetes.io/metadata.name": client.namespace()}})
}

/// Sends writes of `resources` to a webhook at `address`, which fails them if it does not answer.
pub(crate) async fn webhook(
    client: &Client,
    resources: &[&str],
    address: impl std::fmt::Display,
) -> Result<()> {
    let webhook = json!({
        "name": "down.example.com", "sideEffects": "None", "admissionReviewVersions": ["v1"],
        "clientConfig": {"url": format!("https://{address}")}, "namespaceSelector": only(client),
        "rules": [rule(resources)],
    });
    let name = client.namespace();
    client.apply(json!({"kind": "ValidatingWebhookConfiguration", "metadata": {"name": name}, "webhooks": [webhook]})).await.map(drop)
}

/// Refuses the writes of `resource` for which the CEL `condition` holds, and waits until `probe` is refused.
pub(crate) async fn refuse(
    client: &Client,
    resource: &str,
    condition: &str,
    probe: impl Manifest,
) -> Result<()> {
    let name = client.namespace();
    let spec = json!({
        "matchConstraints": {"resourceRules": [rule(&[resource])], "namespaceSelector": only(client)},
        "validations": [{"expression": format!("!({condition})"), "message": "not now"}],
    });
    client
        .apply(json!({"kind": "ValidatingAdmissionPolicy", "metadata": {"name": name}, "spec": spec}))
        .await?;
    let spec = json!({"policyName": name, "validationActions": ["Deny"]});
    client
        .apply(json!({"kind": "ValidatingAdmissionPolicyBinding", "metadata": {"name": name}, "spec": spec}))
        .await?;
    wait_refused(client, probe, "not now").await
}

pub(crate) fn route(name: &str) -> String {
    format!(
        "{{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {{name: {name}}}, spec: {{}}}}"
    )
}

/// Refuses to make or edit the HTTPRoutes whose names begin with `start`.
pub(crate) async fn refuse_routes(client: &Client, start: &str) -> Result<()> {
    let condition = format!("object.metadata.name.startsWith('{start}')");
    refuse(client, "httproutes", &condition, route(&format!("{start}probe"))).await
}

pub(crate) async fn wait_refused(client: &Client, probe: impl Manifest, words: &str) -> Result<()> {
    let probe = probe.documents()?.remove(0);
    let attempt =
        || async { Ok(client.dry_run(probe.clone()).await.err().map(|error| format!("{error:#}"))) };
    until("a refusal", attempt, |error| error.as_ref().is_some_and(|error| error.contains(words)))
        .await
        .map(drop)
}

/// A quota that lets no more HTTPRoutes be made. It is enforced by its status, which no controller here keeps.
pub(crate) async fn exhaust_quota(client: &Client) -> Result<()> {
    let none = json!({"count/httproutes.gateway.networking.k8s.io": "0"});
    client
        .apply(json!({"kind": "ResourceQuota", "metadata": {"name": "full"}, "spec": {"hard": none}}))
        .await?;
    client.patch_status("ResourceQuota", "full", json!({"hard": none, "used": none})).await?;
    wait_refused(
        client,
        "{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: probe}, spec: {}}",
        "quota",
    )
    .await
}

/// Ends all of these.
pub(crate) async fn relent(client: &Client) -> Result<()> {
    client.delete("ValidatingAdmissionPolicyBinding", client.namespace()).await?;
    client.delete("ValidatingWebhookConfiguration", client.namespace()).await?;
    client.delete("ResourceQuota", "full").await.map(drop)
}
