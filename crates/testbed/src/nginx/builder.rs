//! Options for [`Nginx`], and its start.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use k8s_openapi::jiff::Timestamp;
use tokio::sync::mpsc;

use super::conf::Configuration;
use super::controller::{Controller, Memory};
use super::daemon::Daemon;
use super::layout::certificates::Certificate;
use super::options::{Addresses, Options};
use super::store::{CLASS, CONTROLLER};
use super::{Nginx, escaper, passthrough};
use crate::host::background;
use crate::host::pki::Authority;
use crate::host::port::{Port, retry_if_taken};
use crate::host::scratch::Scratch;
use crate::plane::control_plane::ControlPlane;
use crate::plane::user::User;

/// Options for [`Nginx`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct NginxBuilder(Options);

impl NginxBuilder {
    /// Serves only this namespace, so that several can share a control plane.
    pub fn namespace(self, namespace: &str) -> Self {
        Self(Options { namespace: Some(namespace.into()), ..self.0 })
    }

    /// Takes its settings from this ConfigMap, not from `ingress-nginx/ingress-nginx-controller`.
    pub fn config_map(self, namespace: &str, name: &str) -> Self {
        Self(Options { config_map: format!("{namespace}/{name}"), ..self.0 })
    }

    /// Like `--default-ssl-certificate`.
    pub fn default_certificate(self, namespace: &str, secret: &str) -> Self {
        Self(Options { default_certificate: Some(format!("{namespace}/{secret}")), ..self.0 })
    }

    /// Like `--watch-ingress-without-class`.
    pub fn watch_without_class(self) -> Self {
        Self(Options { without_class: true, ..self.0 })
    }

    /// Like `--enable-ssl-passthrough`.
    pub fn ssl_passthrough(self) -> Self {
        Self(Options { passthrough: true, ..self.0 })
    }

    /// Like `--update-status=false`.
    pub fn without_status(self) -> Self {
        Self(Options { status_address: None, ..self.0 })
    }

    /// Like `--publish-status-address`. It still listens on 127.0.0.1.
    pub fn status_address(self, address: IpAddr) -> Self {
        Self(Options { status_address: Some(address), ..self.0 })
    }

    /// Has auth URLs with this host and port lead to a loopback address.
    pub fn resolve(mut self, host: &str, port: u16, address: SocketAddr) -> Self {
        self.0.names.insert(format!("{}:{port}", host.to_lowercase()), address);
        self
    }

    /// Creates the IngressClass `nginx`, starts nginx and waits until it serves what the API server holds.
    pub async fn start(self, plane: &ControlPlane) -> Result<Nginx> {
        for address in self.0.names.values() {
            ensure!(address.ip().is_loopback(), "{address} is not a loopback address");
        }
        let class = format!(
            "{{kind: IngressClass, metadata: {{name: {CLASS}}}, spec: {{controller: {CONTROLLER}}}}}"
        );
        plane.admin()?.apply(class).await?;
        let nginx = retry_if_taken(|| Box::pin(self.attempt(plane))).await?;
        nginx.settle().await?;
        Ok(nginx)
    }

    async fn attempt(&self, plane: &ControlPlane) -> Result<Nginx> {
        let ports = [Port::reserve()?, Port::reserve()?, Port::reserve()?, Port::reserve()?];
        let [http, https, behind_proxy, not_found] = ports.each_ref().map(Port::address);
        let (escaper, escaper_task) = escaper::start()?;
        let tls = if self.0.passthrough { behind_proxy } else { https };
        let addresses = Addresses { http, https, tls, not_found, escaper };
        let (mut tasks, hosts) = (vec![escaper_task], passthrough::Hosts::default());
        if self.0.passthrough {
            tasks.push(passthrough::start(https, tls, hosts.clone())?);
        }
        let folder = Arc::new(Scratch::new()?);
        let fake = Authority::new()?.server(&["ingress.local"])?;
        let controller = Controller {
            daemon: Daemon::start(folder.clone(), Configuration::closed(addresses)?).await?,
            options: self.0.clone(),
            addresses,
            fake_certificate: Certificate::new(fake).context("cannot read the default certificate")?,
            started: Timestamp::now(),
            passthrough: hosts,
            dropped: Arc::default(),
            health: Arc::default(),
            memory: Memory::default(),
        };
        let (process, dropped, health) =
            (controller.daemon.process.clone(), controller.dropped.clone(), controller.health.clone());
        let (requests, receiver) = mpsc::unbounded_channel();
        let config = plane.kube_config(&User::admin("ingress-nginx"))?;
        tasks.push(background::spawn(async move {
            // A client belongs to the runtime that makes it.
            if let Ok(client) = config.try_into() {
                Box::pin(controller.run(client, receiver)).await;
            }
        })?);
        Ok(Nginx { process, addresses, requests, dropped, health, _tasks: tasks, _ports: ports, folder })
    }
}
