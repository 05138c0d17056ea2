use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::request::Request;
use crate::api::client::Client;
use crate::api::crds::Crds;
use crate::host::pki::Authority;
use crate::host::port::{Port, retry_if_taken};
use crate::host::process::Process;
use crate::host::program::Program;
use crate::plane::control_plane::ControlPlane;
use crate::plane::user::User;

/// The default `providersThrottleDuration`: each provider's changes are applied at most this often.
pub(super) const THROTTLE: Duration = Duration::from_secs(2);

/// What Traefik's Helm chart 40.2.0 passes with `providers.kubernetesGateway.enabled`, but for addresses.
const CHART_ARGUMENTS: &[&str] = &[
    "--api.dashboard=true",
    "--ping=true",
    "--metrics.prometheus=true",
    "--metrics.prometheus.entrypoint=metrics",
    "--providers.kubernetescrd",
    "--providers.kubernetescrd.allowEmptyServices=true",
    "--providers.kubernetesingress",
    "--providers.kubernetesingress.allowEmptyServices=true",
    "--providers.kubernetesgateway",
];

/// A route API that [`Traefik`] serves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Provider {
    /// Ingresses of the class `traefik`, or of none.
    Ingress,
    /// Ingresses of the class `nginx`, as Traefik itself reads ingress-nginx's annotations. It is there to be measured,
    /// and is no stand-in for [`Nginx`](crate::Nginx). A backend is reached only with `service-upstream: "true"`.
    IngressNginx,
    /// Gateways of the class `traefik`. Install [`Crds::GatewayApi1_5`](crate::Crds) first, and for
    /// Middlewares [`Crds::Traefik`](crate::Crds).
    Gateway,
}

/// Traefik, with the entry points `web` and `websecure` on 127.0.0.1. It sends requests to cluster
/// IPs, and reports 127.0.0.1 as its address.
#[derive(Debug)]
pub struct Traefik {
    process: Process,
    web: Port,
    websecure: Port,
    _internal: [Port; 2],
}

/// Options for [`Traefik`].
#[derive(Clone, Debug)]
#[must_use]
pub struct TraefikBuilder {
    providers: Vec<Provider>,
    is_from_chart: bool,
    is_hurried: bool,
    namespace: Option<String>,
    arguments: Vec<String>,
}

impl TraefikBuilder {
    /// Serves only this namespace, so that several can share a control plane.
    pub fn namespace(self, namespace: &str) -> Self {
        Self { namespace: Some(namespace.into()), ..self }
    }

    /// Applies changes within 20 ms instead of two seconds. That hides what goes wrong between two
    /// changes, so it is only for a test that compares settled answers.
    pub fn short_throttle(self) -> Self {
        Self { is_hurried: true, ..self }
    }

    /// Passes one more argument.
    pub fn arg(mut self, argument: &str) -> Self {
        self.arguments.push(argument.into());
        self
    }

    /// Creates the providers' classes, starts Traefik and waits until it listens.
    pub async fn start(self, plane: &ControlPlane) -> Result<Traefik> {
        let admin = plane.admin()?;
        if self.providers.contains(&Provider::Gateway) {
            let complete = admin.serves("TLSRoute").await?;
            ensure!(complete, "Traefik's gateway provider needs the CRDs of Gateway API 1.5");
        }
        if self.is_from_chart && !admin.serves("Middleware").await? {
            Crds::Traefik.install(&admin).await?;
        }
        for provider in &self.providers {
            admin.apply(provider.class()).await?;
        }
        retry_if_taken(|| Box::pin(self.attempt(plane))).await
    }

    async fn attempt(&self, plane: &ControlPlane) -> Result<Traefik> {
        let (web, websecure, ping) = (Port::reserve()?, Port::reserve()?, Port::reserve()?);
        let metrics = Port::reserve()?;
        let mut command = Program::Traefik.command().await?;
        command.current_dir(plane.folder()).env("KUBECONFIG", plane.kubeconfig(&User::admin("traefik"))?);
        command.args([
            "--global.checknewversion=false",
            "--global.sendanonymoususage=false",
            "--log.level=INFO",
            "--log.nocolor=true",
            &format!("--entrypoints.web.address={}", web.address()),
            &format!("--entrypoints.websecure.address={}", websecure.address()),
            "--entrypoints.websecure.http.tls=true",
            &format!("--entrypoints.traefik.address={}", ping.address()),
        ]);
        if self.is_from_chart {
            command.args(CHART_ARGUMENTS).arg(format!("--entrypoints.metrics.address={}", metrics.address()));
        } else {
            command.arg("--ping=true");
            if self.providers.contains(&Provider::Ingress) {
                command.arg("--providers.kubernetesingress.strictprefixmatching=true");
            }
        }
        if self.is_hurried {
            command.arg("--providers.providersthrottleduration=20ms").arg("--providers.file.watch=false");
            command.arg("--providers.file.filename").arg(write_default_certificate(plane, &web)?);
        }
        for provider in &self.providers {
            command.args(provider.arguments(self.namespace.as_deref()));
        }
        if self.providers.contains(&Provider::Gateway) && plane.admin()?.serves("Middleware").await? {
            command.arg("--providers.kubernetescrd=true");
            command.args(
                self.namespace.iter().map(|only| format!("--providers.kubernetescrd.namespaces={only}")),
            );
        }
        let process = plane.go().spawn(command.args(&self.arguments))?;
        process.while_running(Request::get(ping.address(), "/ping").wait_status(200)).await?;
        Ok(Traefik { process, web, websecure, _internal: [ping, metrics] })
    }
}

/// Without one, Traefik makes an RSA key for every change. Nobody trusts this one either.
fn write_default_certificate(plane: &ControlPlane, port: &Port) -> Result<PathBuf> {
    let identity = Authority::new()?.server(&["traefik.default"])?;
    let certificate = json!({"certFile": identity.certificate, "keyFile": identity.key});
    let settings = json!({"tls": {"stores": {"default": {"defaultCertificate": certificate}}}});
    let file = plane.folder().join(format!("traefik-{}.yaml", port.number()));
    std::fs::write(&file, settings.to_string())?;
    Ok(file)
}

impl Provider {
    fn class(self) -> &'static str {
        match self {
            Self::Ingress => {
                "{kind: IngressClass, metadata: {name: traefik}, spec: {controller: traefik.io/ingress-controller}}"
            }
            Self::IngressNginx => {
                "{kind: IngressClass, metadata: {name: nginx}, spec: {controller: k8s.io/ingress-nginx}}"
            }
            Self::Gateway => {
                "{kind: GatewayClass, metadata: {name: traefik}, spec: {controllerName: traefik.io/gateway-controller}}"
            }
        }
    }

    fn arguments(self, namespace: Option<&str>) -> Vec<String> {
        let (name, namespace_option, options): (_, _, &[_]) = match self {
            Self::Ingress => (
                "kubernetesingress",
                "namespaces",
                &["nativelbbydefault=true", "ingressendpoint.ip=127.0.0.1"],
            ),
            Self::IngressNginx => (
                "kubernetesingressnginx",
                "watchnamespace",
                &["httpentrypoint=web", "httpsentrypoint=websecure"],
            ),
            Self::Gateway => {
                ("kubernetesgateway", "namespaces", &["nativelbbydefault=true", "statusaddress.ip=127.0.0.1"])
            }
        };
        let scope = namespace.map(|namespace| format!("{namespace_option}={namespace}"));
        let options = options.iter().copied().chain(scope.as_deref());
        options.map(|option| format!("--providers.{name}.{option}")).collect()
    }
}

impl Traefik {
    /// Options for one that serves these APIs.
    pub fn builder(providers: &[Provider]) -> TraefikBuilder {
        let providers = providers.to_vec();
        TraefikBuilder {
            providers,
            is_from_chart: false,
            is_hurried: false,
            namespace: None,
            arguments: Vec::new(),
        }
    }

    /// Options for one as its Helm chart installs it with the Gateway provider on: with its CRDs, its
    /// plain Ingress provider and its default throttle. For want of pods and a load balancer, it still
    /// sends requests to cluster IPs and reports 127.0.0.1.
    pub fn as_its_chart_installs_it() -> TraefikBuilder {
        TraefikBuilder { is_from_chart: true, ..Self::builder(&[Provider::Ingress, Provider::Gateway]) }
    }

    /// Starts one that serves these APIs in every namespace, at the default throttle.
    pub async fn start(plane: &ControlPlane, providers: &[Provider]) -> Result<Self> {
        Self::builder(providers).start(plane).await
    }

    /// Creates a Gateway in the client's namespace, open to routes of every namespace, and waits
    /// until it is programmed. Its listeners are `web` and, given a TLS Secret's name, `websecure`.
    pub async fn create_gateway(&self, client: &Client, name: &str, secret: Option<&str>) -> Result<Value> {
        let listener = |name: &str, protocol: &str, port: &Port| {
            let routes = json!({"namespaces": {"from": "All"}});
            json!({"name": name, "protocol": protocol, "port": port.number(), "allowedRoutes": routes})
        };
        let mut listeners = vec![listener("web", "HTTP", &self.web)];
        if let Some(secret) = secret {
            let mut secure = listener("websecure", "HTTPS", &self.websecure);
            let reference = json!({"group": "", "kind": "Secret", "name": secret});
            secure["tls"] = json!({"mode": "Terminate", "certificateRefs": [reference]});
            listeners.push(secure);
        }
        let kind = "Gateway.gateway.networking.k8s.io";
        let spec = json!({"gatewayClassName": "traefik", "listeners": listeners});
        client.apply(json!({"kind": kind, "metadata": {"name": name}, "spec": spec})).await?;
        self.process.while_running(client.wait_condition(kind, name, "Programmed", "True")).await
    }

    /// A request to the entry point `web`.
    pub fn http(&self, host: &str, path: &str) -> Request {
        Request::get(self.http_address(), path).host(host)
    }

    /// A request to the entry point `websecure`. It accepts any certificate until it is given roots
    /// with [`Request::trusting`].
    pub fn https(&self, host: &str, path: &str) -> Request {
        Request::get(self.https_address(), path).host(host).unverified_tls()
    }

    /// Where the entry point `web` listens.
    pub fn http_address(&self) -> SocketAddr {
        self.web.address()
    }

    /// Where the entry point `websecure` listens.
    pub fn https_address(&self) -> SocketAddr {
        self.websecure.address()
    }

    /// The process, for its log.
    pub fn process(&self) -> &Process {
        &self.process
    }
}
