//! Real nginx, configured as ingress-nginx 1.15 would configure it.
//!
//! ```text
//! cluster ─▶ store ─▶ layout ─▶ conf ─▶ daemon
//!              ▲
//!   settings, annotations
//! ```
//!
//! It is the oracle for Portico's own reading of Ingresses, so it must share no code with that.

mod annotations;
mod builder;
mod catalogue;
mod cluster;
mod conf;
mod controller;
mod daemon;
mod escaper;
mod layout;
mod options;
mod passthrough;
mod settings;
mod store;
mod values;

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use tokio::sync::{mpsc, oneshot};

pub use self::builder::NginxBuilder;
use self::controller::Settle;
use self::options::Addresses;
use crate::host::background::Task;
use crate::host::lock;
use crate::host::port::Port;
use crate::host::process::Process;
use crate::host::scratch::Scratch;
use crate::plane::control_plane::ControlPlane;
use crate::traffic::request::{Health, Request};

/// nginx on 127.0.0.1, serving the Ingresses of the class `nginx` as ingress-nginx 1.15 does without its admission
/// webhook. It sends requests to cluster IPs, and reports 127.0.0.1 as its address.
///
/// It never guesses. From the moment that it meets an annotation, a key or a directive that it lacks, or nginx refuses
/// the configuration, every request fails, until [`settle`](Self::settle) has reported that and the cause is gone.
///
/// It differs from ingress-nginx in these ways:
/// - A Service has one endpoint, its cluster IP. Where nothing listens there, the answer is 502, not 503.
/// - Backends and redirects are told of the ports 80 and 443, not of the real ones.
/// - The host of an auth URL is a Service's full name, one of nginx's own hosts, a loopback address or a name given to
///   [`NginxBuilder::resolve`]. Any other fails as an unknown name does, with 500.
/// - Every answer has `Server: nginx`.
/// - `more_set_input_headers` changes only what a backend gets, not what variables or an auth service see.
/// - A sticky cookie's `Expires` counts from the start of nginx, and its `SameSite` ignores the user agent.
/// - A canary's header pattern that does not compile is refused, where ingress-nginx would pass over the canary.
/// - ModSecurity does not run. Without a snippet, which is lacking, it would only log.
#[derive(Debug)]
pub struct Nginx {
    process: Arc<Process>,
    addresses: Addresses,
    requests: mpsc::UnboundedSender<Settle>,
    dropped: Arc<Mutex<BTreeMap<String, String>>>,
    health: Arc<Health>,
    _tasks: Vec<Task>,
    _ports: [Port; 4],
    folder: Arc<Scratch>,
}

impl Nginx {
    /// Options for a new one.
    pub fn builder() -> NginxBuilder {
        NginxBuilder::default()
    }

    /// Starts one that serves every namespace.
    pub async fn start(plane: &ControlPlane) -> Result<Self> {
        Self::builder().start(plane).await
    }

    /// Returns once it serves what the API server holds now, and has reported its address.
    pub async fn settle(&self) -> Result<()> {
        let (caller, outcome) = oneshot::channel();
        self.requests.send(caller).ok().context("the controller has stopped")?;
        outcome.await.context("the controller has stopped")?
    }

    /// Why it has dropped Ingresses, by `NAMESPACE/NAME`. One that it served before its last edit is still served so.
    pub fn dropped(&self) -> BTreeMap<String, String> {
        lock(&self.dropped).clone()
    }

    /// A plain request.
    pub fn http(&self, host: &str, path: &str) -> Request {
        Request::get(self.http_address(), path).host(host).minding(self.health.clone())
    }

    /// A request over TLS. It accepts any certificate until it is given roots with [`Request::trusting`].
    pub fn https(&self, host: &str, path: &str) -> Request {
        Request::get(self.https_address(), path).host(host).unverified_tls().minding(self.health.clone())
    }

    /// Where it listens for plain requests.
    pub fn http_address(&self) -> SocketAddr {
        self.addresses.http
    }

    /// Where it listens for TLS.
    pub fn https_address(&self) -> SocketAddr {
        self.addresses.https
    }

    /// The process, for its log.
    pub fn process(&self) -> &Process {
        &self.process
    }

    /// The text of its configuration, for a failing test to show.
    pub fn configuration(&self) -> Result<String> {
        Ok(std::fs::read_to_string(self.folder.path().join(daemon::FILE))?)
    }
}

impl Drop for Nginx {
    /// The controller holds the process too, and ends only a moment later.
    fn drop(&mut self) {
        self.process.kill();
    }
}
