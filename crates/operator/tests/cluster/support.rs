//! Starting the operator, and what many tests ask of it.

use std::{net::SocketAddr, path::Path, process::Command, time::Duration};

use anyhow::{Result, ensure};
use portico_testbed::{
    ApiRequest, Client, ControlPlane, Crds, Loan, Manifest, Mark, Output, Port, Process, Program, Request,
    User, eventually, until,
};
use serde_json::Value;
use tokio::sync::OnceCell;

use crate::idle;

pub(crate) const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
pub(crate) const SYSTEM: &str = "portico-system";

/// The chart's service account.
pub(crate) fn operator_user() -> User {
    User::service_account(SYSTEM, "portico")
}

/// The chart's service account for the gate.
pub(crate) fn gate_user() -> User {
    User::service_account(SYSTEM, "portico-gate")
}

/// The binary, cut off from any cluster that the environment names.
pub(crate) fn portico_command() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_portico"));
    command.env("KUBECONFIG", "/dev/null").env("NO_COLOR", "1");
    command
}

pub(crate) async fn portico(arguments: &[&str]) -> Result<Output> {
    Process::output(portico_command().args(arguments)).await
}

/// Applies the CRDs and the chart's RBAC, given values as for `helm --set`.
pub(crate) async fn install(plane: &ControlPlane, values: &str) -> Result<()> {
    let admin = plane.admin()?.create_namespace(SYSTEM).await?;
    admin.apply(portico(&["crds"]).await?.success()?).await?;
    let mut helm = Program::Helm.command().await?;
    helm.args(["template", "portico", &format!("{ROOT}/charts/portico"), "--namespace", SYSTEM]);
    helm.args(["--show-only", "templates/rbac.yaml", "--set", values]);
    admin.apply(Process::output(&mut helm).await?.success()?).await?;
    Ok(())
}

/// A control plane that the test has to itself, with Portico installed but not running.
pub(crate) async fn own_plane(crds: &[Crds]) -> Result<Loan> {
    let prepare = async |plane: &ControlPlane| {
        install(plane, "").await?;
        for crds in crds {
            crds.install(&plane.admin()?).await?;
        }
        Ok(())
    };
    ControlPlane::borrow(&format!("Portico and {crds:?}"), prepare).await
}

/// A control plane that the test has to itself, with nothing installed.
pub(crate) async fn bare_plane() -> Result<Loan> {
    ControlPlane::borrow("nothing", async |_| Ok(())).await
}

/// `portico run`, until it is dropped.
pub(crate) struct Operator {
    pub(crate) process: Process,
    port: Port,
}

impl Operator {
    /// Starts it as the chart's service account, and waits until it is ready.
    pub(crate) async fn start(plane: &ControlPlane, arguments: &[&str]) -> Result<Self> {
        let operator = Self::spawn(&plane.kubeconfig(&operator_user())?, arguments)?;
        operator.wait_ready().await?;
        Ok(operator)
    }

    pub(crate) fn spawn(kubeconfig: &Path, arguments: &[&str]) -> Result<Self> {
        let port = Port::reserve()?;
        let mut command = portico_command();
        command
            .args(["run", "--listen", &port.address().to_string(), "--kubeconfig"])
            .arg(kubeconfig)
            .args(arguments);
        let process = Process::spawn(&mut command)?;
        idle::register(process.pid(), kubeconfig, port.address());
        Ok(Self { process, port })
    }

    pub(crate) fn address(&self) -> SocketAddr {
        self.port.address()
    }

    pub(crate) async fn wait_ready(&self) -> Result<()> {
        self.process.while_running(Request::get(self.address(), "/readyz").wait_status(200)).await.map(drop)
    }

    /// The value of one series, such as `portico_queue_depth{controller="exposure"}`; 0 if there is none.
    pub(crate) async fn metric(&self, series: &str) -> Result<f64> {
        let body = Request::get(self.address(), "/metrics").send().await?.body;
        let value = body.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' '));
        Ok(value.map(str::parse).transpose()?.unwrap_or_default())
    }

    /// Waits until a series has this value. A metric may follow what it counts by a moment.
    pub(crate) async fn wait_metric(&self, series: &str, expected: impl std::fmt::Display) -> Result<()> {
        let expected = expected.to_string();
        until(series, || self.metric(series), |value| value.to_string() == expected).await.map(drop)
    }

    /// Waits until it has made this many passes over Exposures, so that "no write" means something.
    pub(crate) async fn wait_passes(&self, count: u32) -> Result<()> {
        self.wait_passes_of("exposure", count).await
    }

    pub(crate) async fn wait_passes_of(&self, controller: &str, count: u32) -> Result<()> {
        let series = format!(r#"portico_reconciles_total{{controller="{controller}",outcome="success"}}"#);
        let passes = || self.metric(&series);
        until("the passes", passes, |passes| *passes >= count.into()).await.map(drop)
    }
}

impl Drop for Operator {
    fn drop(&mut self) {
        idle::forget(self.process.pid());
    }
}

/// A fresh namespace on the control plane that tests share, where an operator with default flags runs and
/// Gateway API, Istio and OpenShift are served. Use unique hosts and class names there, and no class called
/// `default`.
pub(crate) async fn shared() -> Result<(&'static ControlPlane, Client)> {
    let plane = ControlPlane::shared().await?;
    shared_operator().await?;
    Ok((plane, plane.admin()?.fresh_namespace().await?))
}

pub(crate) async fn shared_operator() -> Result<&'static Operator> {
    static OPERATOR: OnceCell<Operator> = OnceCell::const_new();
    let start = async || {
        let plane = ControlPlane::shared().await?;
        install(plane, "").await?;
        for crds in [Crds::GatewayApi1_5, Crds::Istio, Crds::OpenShift] {
            crds.install(&plane.admin()?).await?;
        }
        Operator::start(plane, &[]).await
    };
    OPERATOR.get_or_try_init(start).await
}

/// In YAML, `NS` stands for the client's namespace, which makes hosts and class names unique.
fn object(client: &Client, kind: &str, name: &str, spec: &str) -> Result<Value> {
    let spec = spec.replace("NS", client.namespace()).documents()?.remove(0);
    let name = name.replace("NS", client.namespace());
    Ok(
        serde_json::json!({"apiVersion": "portico.dev/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec}),
    )
}

/// Applies an Exposure with this spec, in which `NS` stands for the namespace.
pub(crate) async fn apply_exposure(client: &Client, name: &str, spec: &str) -> Result<Value> {
    client.apply(object(client, "Exposure", name, spec)?).await
}

/// Applies an ExposureClass; in its name and spec, `NS` stands for the client's namespace.
pub(crate) async fn apply_class(client: &Client, name: &str, spec: &str) -> Result<Value> {
    client.apply(object(client, "ExposureClass", name, spec)?).await
}

/// Applies an Exposure, and waits until `Ready` has `expected` as its status or reason.
pub(crate) async fn expose(client: &Client, name: &str, spec: &str, expected: &str) -> Result<Value> {
    apply_exposure(client, name, spec).await?;
    client.wait_condition("Exposure", name, "Ready", expected).await
}

/// The message of an Exposure's `Ready` condition.
pub(crate) fn ready_message(exposure: &Value) -> &str {
    portico_testbed::condition(exposure, "Ready")["message"].as_str().unwrap_or_default()
}

/// The operator's writes in the client's namespace, as in `patch services`.
pub(crate) async fn writes(plane: &ControlPlane, client: &Client, since: Mark) -> Result<Vec<String>> {
    let writes = plane.audit().writes(&operator_user(), since).await?;
    Ok(writes.iter().filter(|write| write.namespace == client.namespace()).map(ApiRequest::action).collect())
}

/// Fails if the operator writes in the client's namespace, from `since` until it is idle. It also gets a
/// second, in which a write that it has put off would come.
pub(crate) async fn assert_no_writes(plane: &ControlPlane, client: &Client, since: Mark) -> Result<()> {
    let check = || async {
        let mut writes = plane.audit().writes(&operator_user(), since).await?;
        writes.retain(|write| write.namespace == client.namespace());
        ensure!(writes.is_empty(), "it wrote: {writes:?}");
        Ok(())
    };
    idle::holds_until_idle(client, "no writes", Duration::from_secs(1), check).await
}

/// Waits for a second without a write in the client's namespace. An Event comes just after the status that it is about.
pub(crate) async fn wait_quiet(plane: &ControlPlane, client: &Client) -> Result<()> {
    eventually("the writes to stop", || async {
        assert_no_writes(plane, client, plane.audit().mark()?).await
    })
    .await
}

/// YAML as a value, to compare with.
pub(crate) fn yaml(text: &str) -> Value {
    format!("{{value: {text}}}").documents().unwrap().remove(0)["value"].take()
}

/// The names of the objects of one kind in the client's namespace.
pub(crate) async fn names(client: &Client, kind: &str) -> Result<Vec<String>> {
    Ok(client
        .list(kind)
        .await?
        .iter()
        .map(|object| object["metadata"]["name"].as_str().unwrap().to_owned())
        .collect())
}

/// Says of an HTTPRoute what its gateway's controller would, for every parent and the current generation.
pub(crate) async fn judge_route(client: &Client, name: &str, accepted: &str) -> Result<()> {
    let route = client.wait_exists("HTTPRoute", name).await?;
    let condition = |type_, status| {
        serde_json::json!({
            "type": type_, "status": status, "reason": "Because", "message": "",
            "observedGeneration": route["metadata"]["generation"], "lastTransitionTime": "2020-01-01T00:00:00Z",
        })
    };
    let parent = |parent| {
        let conditions = [condition("Accepted", accepted), condition("ResolvedRefs", "True")];
        serde_json::json!({"parentRef": parent, "controllerName": "example.com/test", "conditions": conditions})
    };
    let parents: Vec<_> = route["spec"]["parentRefs"].as_array().unwrap().iter().map(parent).collect();
    client.patch_status("HTTPRoute", name, serde_json::json!({"parents": parents})).await.map(drop)
}

/// A Gateway `edge` with the listeners `web` and `tls`, as its controller would report it. The certificate is for `hosts`.
pub(crate) async fn programmed_gateway(client: &Client, hosts: &[&str]) -> Result<()> {
    let kind = "Gateway.gateway.networking.k8s.io";
    client.apply(portico_testbed::Authority::new()?.server(hosts)?.secret("gateway")).await?;
    let tls = "{mode: Terminate, certificateRefs: [{group: '', kind: Secret, name: gateway}]}";
    let listeners = format!(
        "[{{name: web, protocol: HTTP, port: 80}}, {{name: tls, protocol: HTTPS, port: 443, tls: {tls}}}]"
    );
    client.apply(format!("{{kind: {kind}, metadata: {{name: edge}}, spec: {{gatewayClassName: any, listeners: {listeners}}}}}")).await?;
    let conditions = ["Accepted", "Programmed", "ResolvedRefs"].map(|type_| {
        serde_json::json!({
            "type": type_, "status": "True", "reason": type_, "message": "",
            "observedGeneration": 1, "lastTransitionTime": "2020-01-01T00:00:00Z",
        })
    });
    let listener = |name| serde_json::json!({"name": name, "attachedRoutes": 0, "supportedKinds": [], "conditions": conditions});
    let (addresses, listeners) = (yaml("[{value: 198.51.100.62}]"), ["web", "tls"].map(listener));
    let status =
        serde_json::json!({"addresses": addresses, "conditions": conditions, "listeners": listeners});
    client.patch_status(kind, "edge", status).await.map(drop)
}

/// Waits until an Event in the client's namespace has this reason, and returns its note.
pub(crate) async fn wait_event(client: &Client, reason: &str) -> Result<String> {
    let find =
        || async { Ok(client.list("Event").await?.into_iter().find(|event| event["reason"] == reason)) };
    let event = until(reason, find, Option::is_some).await?.unwrap();
    Ok(event["message"].as_str().or(event["note"].as_str()).unwrap_or_default().to_owned())
}
