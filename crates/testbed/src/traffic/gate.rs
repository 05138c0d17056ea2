use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::request::Request;
use crate::host::port::Port;
use crate::host::process::Process;

/// The place of a `portico gate` on 127.0.0.1. It is known before the gate runs, since the operator is told of it and
/// makes the gate's key.
#[derive(Debug)]
pub struct Gate {
    port: Port,
}

impl Gate {
    /// Reserves a port.
    pub fn reserve() -> Result<Self> {
        Ok(Self { port: Port::reserve()? })
    }

    /// For the operator's `--gate-url`.
    pub fn url(&self) -> String {
        format!("http://{}", self.port.address())
    }

    /// A request to the gate itself.
    pub fn get(&self, path: &str) -> Request {
        Request::get(self.port.address(), path)
    }

    /// Runs `portico` as the gate, with these further arguments, and waits until it has a key.
    pub async fn start(
        &self,
        mut portico: Command,
        kubeconfig: &Path,
        arguments: &[&str],
    ) -> Result<Process> {
        portico.args(["gate", "--listen", &self.port.address().to_string(), "--kubeconfig"]).arg(kubeconfig);
        let process = Process::spawn(portico.args(arguments))?;
        process.while_running(self.get("/readyz").wait_status(200)).await?;
        Ok(process)
    }
}
