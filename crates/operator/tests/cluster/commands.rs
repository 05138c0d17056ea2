//! Running a command against a test's namespace.

use anyhow::Result;
use portico_testbed::{Client, ControlPlane, Output, Process, Scratch, User};
use serde_json::json;

use crate::support::portico_command;

/// Runs `portico` with the words of `line`, and with `-f` for `input` unless that is empty. In `input`, `NS`
/// stands for the client's namespace.
pub(crate) async fn run(client: &Client, line: &str, input: &str) -> Result<Output> {
    let (mut command, scratch) = (portico_command(), Scratch::new()?);
    command.env("KUBECONFIG", client.kubeconfig()).args(line.split(' ')).args(["-n", client.namespace()]);
    if !input.is_empty() {
        command.arg("-f").arg(scratch.write("input.yaml", input.replace("NS", client.namespace()))?);
    }
    Process::output(&mut command).await
}

/// The standard output of a command that had a finding.
pub(crate) fn finding(output: Output) -> String {
    assert_eq!(output.status.code(), Some(1), "{}{}", output.stdout, output.stderr);
    output.stdout
}

/// An Ingress that sends all of `host` to port 80 of the Service `shop`.
pub(crate) fn plain_ingress(name: &str, host: &str) -> serde_json::Value {
    let backend = json!({"service": {"name": "shop", "port": {"number": 80}}});
    let rule =
        json!({"host": host, "http": {"paths": [{"path": "/", "pathType": "Prefix", "backend": backend}]}});
    json!({"kind": "Ingress", "metadata": {"name": name}, "spec": {"rules": [rule]}})
}

/// Someone who may read only classes and what is in `admin`'s namespace.
pub(crate) async fn tenant(plane: &ControlPlane, admin: &Client) -> Result<Client> {
    let name = admin.namespace();
    let subjects = json!([{"kind": "User", "name": name}]);
    for (scope, resource) in [("", "*"), ("Cluster", "exposureclasses")] {
        let (kind, metadata) = (format!("{scope}Role"), json!({"name": name}));
        let rules = json!([{"apiGroups": ["*"], "resources": [resource], "verbs": ["get", "list", "watch"]}]);
        admin.apply(json!({"kind": kind, "metadata": metadata, "rules": rules})).await?;
        let role = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": name});
        let binding =
            json!({"kind": kind + "Binding", "metadata": metadata, "roleRef": role, "subjects": subjects});
        admin.apply(binding).await?;
    }
    let tenant = plane.client(&User::named(name))?.in_namespace(name);
    portico_testbed::eventually("the tenant's rights", || tenant.list_everywhere("ExposureClass")).await?;
    Ok(tenant)
}
