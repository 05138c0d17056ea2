//! Plays `NAME.yaml` to the released binary, and records what it stored as `NAME.jsonl`:
//!
//! ```sh
//! PORTICO_RELEASE=/path/to/portico PORTICO_RECORD=NAME cargo test --test cluster upgrade_record -- --ignored
//! ```
//!
//! Documents are applied in order. One with a `status` patches only that, as a route controller would, and
//! one with a `deletionTimestamp` deletes its object. `NOW` stands for the time. The kind `Traefik` starts one, with
//! the Gateway `edge` in that namespace.

use std::{env, fs, io::Write, process::Command, time::Duration};

use anyhow::{Context, Result, ensure};
use portico_testbed::{ControlPlane, Manifest, Port, Process, Request, eventually, holds};

use crate::{
    support::{operator_user, own_plane},
    upgrade_support::{CRDS, FIXTURES, GATEWAY_SECRET, list_objects, start_traefik},
};

#[tokio::test]
#[ignore = "needs the released binary"]
async fn record() -> Result<()> {
    let [release, name] = ["PORTICO_RELEASE", "PORTICO_RECORD"].map(|name| env::var(name).context(name));
    let (release, name) = (release?, name?);
    let recording = format!("{FIXTURES}/{name}.jsonl");
    ensure!(!fs::exists(&recording)?, "{recording} exists, and a recording is never rewritten");
    let now = format!("'{:.0}'", jiff::Timestamp::now());
    let steps = fs::read_to_string(format!("{FIXTURES}/{name}.yaml"))?.replace("NOW", &now).documents()?;

    let (plane, port) = (own_plane(CRDS).await?, Port::reserve()?);
    let admin = plane.admin()?;
    admin.apply(Process::output(Command::new(&release).arg("crds")).await?.success()?).await?;
    let mut run = Command::new(&release);
    run.args(["run", "--listen", &port.address().to_string(), "--kubeconfig"]);
    let operator = Process::spawn(run.arg(plane.kubeconfig(&operator_user())?))?;
    operator.while_running(Request::get(port.address(), "/readyz").wait_status(200)).await?;

    let mut traefik = None;
    for step in steps {
        let (kind, name) = (step["kind"].as_str().unwrap(), step["metadata"]["name"].as_str().unwrap());
        let client = admin.in_namespace(step["metadata"]["namespace"].as_str().unwrap_or("default"));
        if kind == "Traefik" {
            traefik = Some(start_traefik(&plane, &client).await?);
        } else if !step["metadata"]["deletionTimestamp"].is_null() {
            client.delete(kind, name).await?;
        } else if step["status"].is_null() {
            client.apply(&step).await?;
        } else {
            client.wait_exists(kind, name).await?;
            client.as_manager("controller").patch_status(kind, name, &step["status"]).await?;
        }
        wait_quiet(&plane, Duration::from_millis(if traefik.is_some() { 1500 } else { 300 })).await?;
    }
    wait_quiet(&plane, Duration::from_secs(3)).await?;

    let mut objects = list_objects(&plane).await?;
    // Its issuer is not in the cluster, so it could not be given a new key.
    objects.retain(|_, object| object["metadata"]["name"] != GATEWAY_SECRET);
    let mut file = fs::File::create_new(recording)?;
    for mut object in objects.into_values() {
        object["metadata"].as_object_mut().unwrap().remove("resourceVersion");
        if let Some(data) = object.get_mut("data").and_then(|data| data.as_object_mut()) {
            data.retain(|key, _| !matches!(key.as_str(), "tls.key" | "next.key"));
        }
        writeln!(file, "{object}")?;
    }
    Ok(())
}

async fn wait_quiet(plane: &ControlPlane, time: Duration) -> Result<()> {
    eventually("the release to settle", || async {
        let mark = plane.audit().mark()?;
        holds("no writes", time, || async {
            let writes = plane.audit().writes(&operator_user(), mark).await?;
            ensure!(writes.is_empty(), "it wrote: {writes:?}");
            Ok(())
        })
        .await
    })
    .await
}
