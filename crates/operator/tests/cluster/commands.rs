//! Running a command against a test's namespace.

use anyhow::Result;
use portico_testbed::{Client, Output, Process, Scratch};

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
    let backend = serde_json::json!({"service": {"name": "shop", "port": {"number": 80}}});
    let rule = serde_json::json!({"host": host, "http": {"paths": [{"path": "/", "pathType": "Prefix", "backend": backend}]}});
    serde_json::json!({"kind": "Ingress", "metadata": {"name": name}, "spec": {"rules": [rule]}})
}
