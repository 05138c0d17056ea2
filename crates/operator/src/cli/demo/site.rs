//! One local cluster with everything that runs on it.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use portico_testbed::{
    Authority, Client, ControlPlane, Crds, Gate, Port, Process, Program, Request, Traefik, User,
};

use super::progress::step;
use crate::controllers::ClusterRole;

pub(super) const SYSTEM_NAMESPACE: &str = "portico-system";

/// A control plane, Traefik with the Gateway `edge`, and the operator. Fields drop in order.
pub(super) struct Site {
    pub(super) operator: Operator,
    gate: Gate,
    pub(super) traefik: Traefik,
    pub(super) client: Client,
    pub(super) plane: ControlPlane,
}

/// `portico run`, as a child of this process.
pub(super) struct Operator {
    process: Process,
    pub(super) port: Port,
    pub(super) log: PathBuf,
}

impl Site {
    pub(super) async fn start(role: ClusterRole) -> Result<Self> {
        // Any install happens here, so that its messages do not land in the middle of a step's line.
        for program in
            [Program::Etcd, Program::ApiServer, Program::ControllerManager, Program::Traefik, Program::Nginx]
        {
            program.path().await?;
        }
        let plane = step("Starting etcd and kube-apiserver", ControlPlane::builder().start()).await?;
        let (client, is_host) = (plane.admin()?, role == ClusterRole::Host);
        step("Installing the CRDs", install_crds(&client, is_host)).await?;
        step("Starting the garbage collector", plane.start_garbage_collector()).await?;
        let traefik = step("Starting Traefik", start_traefik(&plane, &client)).await?;
        let gate = Gate::reserve()?;
        let arguments =
            ["--cluster-role", if is_host { "host" } else { "member" }, "--gate-url", &gate.url()];
        let operator = step("Starting the operator", Operator::start(&plane, &arguments)).await?;
        Ok(Self { operator, gate, traefik, client, plane })
    }

    /// There is no DNS here, so `resolve` tells the gate where its auth service is.
    pub(super) async fn start_gate(&self, resolve: &str) -> Result<Process> {
        let kubeconfig = self.plane.kubeconfig(&User::admin("portico-gate"))?;
        let arguments = ["--system-namespace", SYSTEM_NAMESPACE, "--resolve", resolve];
        self.gate.start(portico()?, &kubeconfig, &arguments).await
    }

    /// Awaits `work`, but fails, with its log, if the operator ends first.
    pub(super) async fn while_running<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.operator.process.while_running(work).await
    }
}

impl Operator {
    async fn start(plane: &ControlPlane, arguments: &[&str]) -> Result<Self> {
        plane.admin()?.create_namespace(SYSTEM_NAMESPACE).await?;
        let (port, log) = (Port::reserve()?, plane.folder().join("portico.log"));
        let mut command = portico()?;
        command.arg("run").arg("--kubeconfig").arg(plane.kubeconfig(&User::admin("portico"))?);
        command.args(["--listen", &port.address().to_string(), "--system-namespace", SYSTEM_NAMESPACE]);
        let process = Process::spawn_with_log(command.args(arguments), &log)?;
        process.while_running(Request::get(port.address(), "/readyz").wait_status(200)).await?;
        Ok(Self { process, port, log })
    }
}

async fn install_crds(client: &Client, fleet: bool) -> Result<()> {
    client
        .apply(Process::output(portico()?.arg("crds").args(fleet.then_some("--fleet"))).await?.success()?)
        .await?;
    Crds::GatewayApi1_5.install(client).await?;
    Crds::Traefik.install(client).await
}

async fn start_traefik(plane: &ControlPlane, client: &Client) -> Result<Traefik> {
    let traefik = Traefik::as_its_chart_installs_it().start(plane).await?;
    client.apply(Authority::new()?.server(&["*.example.com"])?.secret("edge")).await?;
    traefik.create_gateway(client, "edge", Some("edge")).await?;
    Ok(traefik)
}

/// This program again, without the settings that the user keeps for real clusters.
pub(super) fn portico() -> Result<Command> {
    let mut command = Command::new(env::current_exe().context("cannot find this program's file")?);
    for (name, _) in env::vars_os() {
        let upper = name.to_string_lossy().to_uppercase();
        if upper.starts_with("PORTICO_") || upper.starts_with("KUBE") || upper.ends_with("_PROXY") {
            command.env_remove(name);
        }
    }
    Ok(command)
}
