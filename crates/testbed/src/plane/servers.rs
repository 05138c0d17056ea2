//! The command lines of the control plane's programs.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use rcgen::KeyPair;

use super::audit;
use crate::host::pki::Authority;
use crate::host::port::{Port, ServiceRange};
use crate::host::process::Process;
use crate::host::program::Program;
use crate::host::scratch::Scratch;

/// How the Go runtime of a control plane's programs, and of its Traefik, is set.
#[derive(Clone, Copy, Debug)]
pub(crate) enum GoRuntime {
    Default,
    /// A dozen such programs share a few cores. With one thread each, and fewer collections, they need a fifth less CPU.
    Thrifty,
}

impl GoRuntime {
    pub(crate) fn spawn(self, command: &mut Command) -> Result<Process> {
        if matches!(self, Self::Thrifty) {
            command.envs([("GOMAXPROCS", "1"), ("GOGC", "400"), ("GOMEMLIMIT", "600MiB")]);
        }
        Process::spawn(command)
    }
}

pub(super) async fn etcd(folder: &Scratch, clients: &Port, peers: &Port) -> Result<Command> {
    let (clients, peers) = (clients.address(), peers.address());
    let mut command = Program::Etcd.command().await?;
    command.current_dir(folder.path()).args([
        "--data-dir=etcd",
        &format!("--listen-client-urls=http://{clients}"),
        &format!("--advertise-client-urls=http://{clients}"),
        &format!("--listen-peer-urls=http://{peers}"),
        &format!("--initial-advertise-peer-urls=http://{peers}"),
        &format!("--initial-cluster=default=http://{peers}"),
        // A lone member still waits for an election.
        "--heartbeat-interval=50",
        "--election-timeout=250",
    ]);
    // As a variable, since an etcd that does not know it only warns.
    command.env("ETCD_UNSAFE_NO_FSYNC", "true");
    Ok(command)
}

/// Writes the files that kube-apiserver reads, and returns its arguments.
pub(super) fn api_server_arguments(
    folder: &Scratch,
    authority: &Authority,
    port: &Port,
    etcd: &Port,
    services: &ServiceRange,
    audited: bool,
) -> Result<Vec<String>> {
    let serving = authority.server(&["127.0.0.1", "localhost"])?;
    let tokens = KeyPair::generate()?;
    folder.write("ca.crt", authority.certificate())?;
    folder.write("server.crt", serving.certificate)?;
    folder.write("server.key", serving.key)?;
    folder.write("tokens.key", tokens.serialize_pem())?;
    folder.write("tokens.pub", tokens.public_key_pem())?;
    let mut arguments = [
        &format!("--etcd-servers=http://{}", etcd.address()),
        &format!("--secure-port={}", port.number()),
        &format!("--service-cluster-ip-range={}", services.cidr()),
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        "--client-ca-file=ca.crt",
        "--tls-cert-file=server.crt",
        "--tls-private-key-file=server.key",
        "--service-account-issuer=https://kubernetes.default.svc",
        "--service-account-key-file=tokens.pub",
        "--service-account-signing-key-file=tokens.key",
        "--authorization-mode=RBAC",
        "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
        // No controller makes the default service accounts that this plugin wants for pods.
        "--disable-admission-plugins=ServiceAccount",
        "--enable-priority-and-fairness=false",
        "--profiling=false",
    ]
    .map(String::from)
    .to_vec();
    if audited {
        folder.write("audit-policy.yaml", audit::POLICY)?;
        arguments.extend(
            [
                &format!("--audit-log-path={}", audit::FILE),
                "--audit-policy-file=audit-policy.yaml",
                "--audit-log-mode=blocking",
                // In megabytes. A mark is an offset, so the file must never rotate.
                "--audit-log-maxsize=1000000",
            ]
            .map(String::from),
        );
    }
    Ok(arguments)
}

pub(super) async fn garbage_collector(kubeconfig: &Path) -> Result<Command> {
    let mut command = Program::ControllerManager.command().await?;
    command.arg("--kubeconfig").arg(kubeconfig).args([
        "--controllers=garbagecollector,namespace,clusterrole-aggregation",
        "--leader-elect=false",
        "--secure-port=0",
        "--kube-api-qps=500",
        "--kube-api-burst=1000",
    ]);
    Ok(command)
}
