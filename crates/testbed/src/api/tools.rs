//! kubectl and Helm, as a client's user.

use anyhow::{Context, Result};

use super::client::Client;
use crate::host::process::Process;
use crate::host::program::Program;
use crate::host::wait::patience;

impl Client {
    /// Runs kubectl in the default namespace and returns what it printed, or an error that quotes it.
    pub async fn kubectl(&self, arguments: &[&str]) -> Result<String> {
        self.run(Program::Kubectl, arguments)
            .await
            .with_context(|| format!("kubectl {}", arguments.join(" ")))
    }

    /// Runs Helm in the default namespace and returns what it printed, or an error that quotes it.
    pub async fn helm(&self, arguments: &[&str]) -> Result<String> {
        self.run(Program::Helm, arguments).await.with_context(|| format!("helm {}", arguments.join(" ")))
    }

    async fn run(&self, program: Program, arguments: &[&str]) -> Result<String> {
        let mut command = program.command().await?;
        command.env("KUBECONFIG", self.kubeconfig());
        command.env("KUBECACHEDIR", self.kubeconfig().with_extension("cache"));
        command.args(["--namespace", self.namespace()]).args(arguments);
        let output = tokio::time::timeout(patience(), Process::output(&mut command)).await;
        output.context("it did not end")??.success()
    }
}
