use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, anyhow, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::Method;
use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::audit::{self, Audit, Mark};
use super::etcd::{self, Etcd};
use super::proxy::Proxy;
use super::servers::{self, GoRuntime};
use super::user::{self, User};
use crate::api::client::Client;
use crate::api::discovery::Resource;
use crate::api::manifest::text;
use crate::host::lock;
use crate::host::pki::{self, Authority};
use crate::host::port::{Port, ServiceRange, retry_if_taken};
use crate::host::process::Process;
use crate::host::program::Program;
use crate::host::scratch::Scratch;
use crate::host::wait::eventually;

/// etcd and kube-apiserver on loopback, with RBAC and `OwnerReferencesPermissionEnforcement` on.
///
/// Cluster IPs come from a loopback range of its own, so a backend can listen on one. It belongs to
/// no runtime, and may be kept in a static for many tests to share.
#[derive(Debug)]
pub struct ControlPlane {
    // Fields drop in order: the programs, then their ports and their folder.
    garbage_collector: Mutex<Option<Process>>,
    api_server: Mutex<Option<Process>>,
    etcd: Mutex<Arc<Process>>,
    port: Port,
    etcd_port: Port,
    peer_port: Port,
    _services: ServiceRange,
    oldest: bool,
    go: GoRuntime,
    folder: Scratch,
    workspace: PathBuf,
    audit_start: Mutex<Mark>,
    arguments: Vec<String>,
    authority: Authority,
    resources: Arc<Mutex<Vec<Resource>>>,
    kubeconfigs: AtomicU32,
}

/// Options for a [`ControlPlane`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ControlPlaneBuilder {
    audited: bool,
    oldest: bool,
    arguments: Vec<String>,
}

impl ControlPlaneBuilder {
    /// Keeps an audit log, for [`ControlPlane::audit`].
    pub fn audit(mut self) -> Self {
        self.audited = true;
        self
    }

    /// Runs the API server of the oldest Kubernetes that Portico supports.
    pub fn oldest(mut self) -> Self {
        self.oldest = true;
        self
    }

    /// Passes one more argument to kube-apiserver.
    pub fn api_server_arg(mut self, argument: &str) -> Self {
        self.arguments.push(argument.into());
        self
    }

    /// Starts it and waits until it is ready.
    pub async fn start(self) -> Result<ControlPlane> {
        retry_if_taken(|| Box::pin(self.attempt())).await
    }

    async fn attempt(&self) -> Result<ControlPlane> {
        let (folder, authority, services) = (Scratch::new()?, Authority::new()?, ServiceRange::reserve()?);
        let (port, clients, peers) = (Port::reserve()?, Port::reserve()?, Port::reserve()?);
        let mut arguments =
            servers::api_server_arguments(&folder, &authority, &port, &clients, &services, self.audited)?;
        arguments.extend_from_slice(&self.arguments);
        // Only tests keep an audit log. What the benchmark measures must run as it does anywhere.
        let go = if self.audited { GoRuntime::Thrifty } else { GoRuntime::Default };
        let etcd = go.spawn(&mut servers::etcd(&folder, &clients, &peers).await?)?;
        etcd.wait_listening(clients.address()).await?;
        let workspace = folder.path().join("work");
        std::fs::create_dir(&workspace)?;
        let plane = ControlPlane {
            garbage_collector: Mutex::default(),
            api_server: Mutex::default(),
            etcd: Mutex::new(etcd.into()),
            port,
            etcd_port: clients,
            peer_port: peers,
            _services: services,
            oldest: self.oldest,
            go,
            folder,
            workspace,
            audit_start: Mutex::default(),
            arguments,
            authority,
            resources: Arc::default(),
            kubeconfigs: AtomicU32::default(),
        };
        plane.start_api_server().await?;
        Ok(plane)
    }
}

impl ControlPlane {
    /// Options for a new one.
    pub fn builder() -> ControlPlaneBuilder {
        ControlPlaneBuilder::default()
    }

    /// Starts one with an audit log, for a test that changes the whole cluster.
    pub async fn start() -> Result<Self> {
        Self::builder().audit().start().await
    }

    /// The one, with an audit log, that this process shares. Work in a fresh namespace.
    pub async fn shared() -> Result<&'static Self> {
        static SHARED: OnceCell<Result<ControlPlane>> = OnceCell::const_new();
        SHARED.get_or_init(Self::start).await.as_ref().map_err(|error| anyhow!("{error:#}"))
    }

    /// A new client for the user `admin`, who may do anything.
    pub fn admin(&self) -> Result<Client> {
        self.client(&User::admin("admin"))
    }

    /// A new client for `user`. It never retries a request.
    pub fn client(&self, user: &User) -> Result<Client> {
        let mut config = self.kube_config(user)?;
        config.default_retry = false;
        Ok(Client::new(config.try_into()?, self.kubeconfig(user)?, self.resources.clone()))
    }

    /// A kube-rs configuration for `user`.
    pub fn kube_config(&self, user: &User) -> Result<kube::Config> {
        let identity = user.identity(&self.authority)?;
        let mut config = kube::Config::new(format!("https://{}", self.address()).parse()?);
        let roots = pki::certificates(&self.authority.certificate())?;
        config.root_cert = Some(roots.iter().map(|root| root.to_vec()).collect());
        config.auth_info.client_certificate_data = Some(STANDARD.encode(identity.certificate));
        config.auth_info.client_key_data = Some(STANDARD.encode(identity.key).into());
        Ok(config)
    }

    /// Writes a kubeconfig for `user`, with its credentials inline, and returns the file's path.
    pub fn kubeconfig(&self, user: &User) -> Result<PathBuf> {
        let name = format!("kubeconfig-{}", self.kubeconfigs.fetch_add(1, Ordering::Relaxed));
        self.folder.write(&name, self.kubeconfig_text(user)?)
    }

    /// The text of a kubeconfig for `user`, with its credentials inline.
    pub fn kubeconfig_text(&self, user: &User) -> Result<String> {
        Ok(user::kubeconfig(self.address(), &self.authority, &user.identity(&self.authority)?))
    }

    /// Starts a proxy that injects faults between `user` and the API server.
    pub fn proxy(&self, user: &User) -> Result<Proxy> {
        Proxy::start(self.address(), &self.authority, user, &self.folder, self.kube_config(user)?)
    }

    /// The audit log, if one is kept.
    pub fn audit(&self) -> Audit {
        Audit::new(self.folder.path().join(audit::FILE), *lock(&self.audit_start))
    }

    /// Where the API server listens.
    pub fn address(&self) -> SocketAddr {
        self.port.address()
    }

    /// A temporary folder that lives as long as the control plane.
    pub fn folder(&self) -> &Path {
        &self.workspace
    }

    /// The process id of kube-apiserver, while it runs.
    pub fn api_server_pid(&self) -> Option<u32> {
        lock(&self.api_server).as_ref().map(Process::pid)
    }

    pub(crate) fn go(&self) -> GoRuntime {
        self.go
    }

    /// The process id of etcd.
    pub fn etcd_pid(&self) -> u32 {
        lock(&self.etcd).pid()
    }

    /// Puts objects straight into etcd, as restoring its backup would, so that they keep the uids,
    /// generations, times and managed fields that the API server would replace. Nothing validates them.
    /// It takes custom resources, Ingresses, IngressClasses, Namespaces, Services, Secrets and ConfigMaps.
    pub async fn restore(&self, objects: &[Value]) -> Result<()> {
        let mut etcd = self.etcd().await?;
        for object in objects {
            etcd.put(&etcd::key(object), object.to_string().as_bytes()).await?;
        }
        Ok(())
    }

    pub(super) async fn etcd(&self) -> Result<Etcd> {
        Etcd::connect(self.etcd_port.address()).await
    }

    /// Starts the audit log and the [`folder`](Self::folder) afresh.
    pub(super) fn forget_the_past(&self) -> Result<()> {
        *lock(&self.audit_start) = self.audit().mark()?;
        std::fs::remove_dir_all(&self.workspace)?;
        Ok(std::fs::create_dir(&self.workspace)?)
    }

    /// Fails unless both the API server and etcd are there.
    pub(super) fn signal_servers(&self, signal: Signal) -> Result<()> {
        lock(&self.api_server).as_ref().context("the API server is stopped")?.signal(signal)?;
        lock(&self.etcd).signal(signal)
    }

    pub(super) fn stop_garbage_collector(&self) {
        lock(&self.garbage_collector).take();
    }

    /// Copies etcd's data, for [`rewind`](Self::rewind). etcd pauses meanwhile.
    pub async fn back_up(&self) -> Result<()> {
        let etcd = lock(&self.etcd).clone();
        etcd.signal(Signal::STOP)?;
        let copied = self.copy("etcd", "backup").await;
        etcd.signal(Signal::CONT).and(copied)
    }

    /// Restarts etcd and the API server on the last backup, so that resource versions go back too.
    pub async fn rewind(&self) -> Result<()> {
        self.stop_api_server();
        lock(&self.etcd).kill();
        self.copy("backup", "etcd").await?;
        let etcd =
            self.go.spawn(&mut servers::etcd(&self.folder, &self.etcd_port, &self.peer_port).await?)?;
        etcd.wait_listening(self.etcd_port.address()).await?;
        *lock(&self.etcd) = etcd.into();
        self.start_api_server().await
    }

    async fn copy(&self, from: &str, to: &str) -> Result<()> {
        let to = self.folder.path().join(to);
        if to.exists() {
            std::fs::remove_dir_all(&to)?;
        }
        Process::output(Command::new("cp").arg("-R").arg(self.folder.path().join(from)).arg(to))
            .await?
            .success()
            .map(drop)
    }

    /// Kills the API server. Its port stays reserved and its data stays in etcd.
    pub fn stop_api_server(&self) {
        lock(&self.api_server).take();
    }

    /// Starts the API server again on the same port and data, first killing it if it runs.
    pub async fn start_api_server(&self) -> Result<()> {
        self.stop_api_server();
        let mut command =
            if self.oldest { Program::OldestApiServer } else { Program::ApiServer }.command().await?;
        let process = self.go.spawn(command.current_dir(self.folder.path()).args(&self.arguments))?;
        let admin = self.admin()?;
        let ready = eventually("the API server to be ready", || async {
            admin.request(Method::GET, "/readyz", None).await?;
            // These two appear just after readiness, and no Service can be made without them.
            admin.get("Namespace", "default").await?;
            admin.get("Service", "kubernetes").await
        });
        let etcd = lock(&self.etcd).clone();
        etcd.while_running(async { Ok(process.while_running(ready).await) }).await??;
        *lock(&self.api_server) = Some(process);
        Ok(())
    }

    /// Starts, or restarts, the controllers that collect garbage, empty deleted namespaces and
    /// aggregate ClusterRoles, and waits until they work.
    ///
    /// Install CRDs first: the collector looks for new kinds only every 30 seconds.
    pub async fn start_garbage_collector(&self) -> Result<()> {
        self.stop_garbage_collector();
        let kubeconfig = self.kubeconfig(&User::admin("system:kube-controller-manager"))?;
        let process = self.go.spawn(&mut servers::garbage_collector(&kubeconfig).await?)?;
        let admin = self.admin()?;
        let nobody = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "nobody", "uid": "0"});
        let metadata = json!({"generateName": "garbage-", "ownerReferences": [nobody]});
        let garbage = admin.create(json!({"kind": "ConfigMap", "metadata": metadata})).await?;
        let working = eventually("the garbage collector to work", || async {
            let left = admin.find("ConfigMap", text(&garbage["metadata"]["name"])).await?;
            ensure!(left.is_none(), "an object without an owner is still there");
            let role = admin.get("ClusterRole", "admin").await?;
            role["rules"].get(0).map(drop).context("ClusterRoles are not aggregated")
        });
        process.while_running(working).await?;
        *lock(&self.garbage_collector) = Some(process);
        Ok(())
    }
}
