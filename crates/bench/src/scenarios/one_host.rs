//! Many Ingresses on one host, followed or adopted, and single ones at the limits of their size.

use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};

use super::{
    common::Bench,
    follow::{following, ingress},
};
use crate::{
    finish::wait,
    operator::Running,
    report::{Figure, Report, heading},
    stage::{self, Stage},
    workload::{self, NAMESPACE},
};

const POLL: Duration = Duration::from_millis(200);
const NGINX: &str = "nginx.ingress.kubernetes.io";

/// How many Ingresses share the host, and the CPU seconds that they may take.
const SIZES: [(usize, f64); 3] = [(30, 0.5), (300, 3.0), (1000, 10.0)];

pub(super) fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    for (count, seconds) in SIZES {
        let count = bench.options.shrunk(count);
        heading(format!("{count} followed Ingresses on one host"));
        let stage = following(bench, count)?;
        stage.seed(&workload::ingresses(NAMESPACE), count, |number| on_the_host(number, "a"))?;
        let edit = ("Ingress", on_the_host(count / 2, "b"));
        measure(bench, &stage, (count, seconds), edit, report)?;
    }
    Ok(())
}

/// Every tenth has a guard.
pub(super) fn run_adopted(bench: &Bench, report: &mut Report) -> Result<()> {
    for (count, seconds) in SIZES {
        let count = bench.options.shrunk(count);
        heading(format!("{count} adopted Ingresses on one host"));
        let stage = following(bench, count)?;
        let adopts = json!({"spec": {"follow": null, "ingress": {"className": "nginx", "dialect": "Nginx"}}});
        stage
            .runtime
            .block_on(async { stage.plane.admin()?.patch("ExposureClass", "nginx", adopts).await })?;
        stage.seed(&workload::ingresses(NAMESPACE), count, |number| on_the_host(number, "a"))?;
        stage.seed(&workload::exposures(NAMESPACE), count, |number| adopting(number, "a"))?;
        measure(bench, &stage, (count, seconds), ("Exposure", adopting(count / 2, "b")), report)?;
    }
    Ok(())
}

/// The CPU time until each of `count` has a twin, and then for one edit.
fn measure(
    bench: &Bench,
    stage: &Stage,
    (count, seconds): (usize, f64),
    (kind, edited): (&str, Value),
    report: &mut Report,
) -> Result<()> {
    let running = judged(bench, stage)?;
    let (all, before) = (running.cpu()?, stage.writes()?);
    anyhow::ensure!(stage.list(&workload::http_routes(NAMESPACE))?.len() >= count, "a twin is missing");
    report.add(&Figure::new("CPU", [all]).unit("s", 2).at_most(Some(seconds)));

    let (name, edit) = (workload::name(count / 2), json!({"spec": edited["spec"]}));
    stage
        .runtime
        .block_on(async { stage.plane.admin()?.in_namespace(NAMESPACE).patch(kind, &name, edit).await })?;
    wait("its twin to change", POLL, || Ok(stage.writes()?.since(&before).total() > 1.0))?;
    running.rest(stage)?;
    let edit = Figure::new("CPU for one edit", [running.cpu()? - all]);
    report.add(&edit.unit("s", 2).at_most(Some(seconds / 6.0)).note(stage.writes()?.since(&before)));
    Ok(())
}

pub(super) fn run_largest(bench: &Bench, report: &mut Report) -> Result<()> {
    heading("One followed Ingress of the largest sizes");
    let ranges: Vec<_> = (0..1000).map(|number| format!("2001:db8:{number:x}::1")).collect();
    let locations: Vec<_> = (0..7000).map(|number| format!("location /l{number} {{ deny all; }}")).collect();
    for (label, hosts, paths, annotations) in [
        ("512 hosts of 8 paths", 512, 8, json!({})),
        ("4 hosts of 1,024 paths", 4, 1024, json!({})),
        ("10,000 paths, past the limit", 100, 100, json!({})),
        (
            "1,000 denied, 20 × 32 paths",
            20,
            32,
            json!({format!("{NGINX}/denylist-source-range"): ranges.join(",")}),
        ),
        (
            "7,000 locations, 100 hosts",
            100,
            1,
            json!({format!("{NGINX}/server-snippet"): locations.join("\n")}),
        ),
    ] {
        let stage = following(bench, 1)?;
        let large = of_size(bench.options.shrunk(hosts), bench.options.shrunk(paths), &annotations);
        stage.seed(&workload::ingresses(NAMESPACE), 1, |_| large.clone())?;
        let running = judged(bench, &stage)?;
        let routes = stage.list(&workload::http_routes(NAMESPACE))?.len();
        let cpu = Figure::new(format!("{label}: CPU"), [running.cpu()?]).note(format!("{routes} HTTPRoutes"));
        report.add(&cpu.unit("s", 2).at_most(Some(5.0)));
        let memory = Figure::new(format!("{label}: peak memory"), [running.peak_memory()?]);
        report.add(&memory.unit("MiB", 1).at_most(Some(128.0)));
    }
    Ok(())
}

/// Portico, once it has written a Move and has nothing left to do.
fn judged(bench: &Bench, stage: &Stage) -> Result<Running> {
    let running = bench.portico(&[]).start(&stage.plane.kubeconfig(&stage::user())?)?;
    wait("a Move", POLL, || {
        running.cpu()?;
        Ok(!stage.list(&workload::moves(NAMESPACE))?.is_empty())
    })?;
    running.rest(stage)?;
    Ok(running)
}

fn on_the_host(number: usize, start: &str) -> Value {
    let mut ingress = ingress(number);
    let rule = &mut ingress["spec"]["rules"][0];
    rule["host"] = workload::host(NAMESPACE, "all").into();
    rule["http"]["paths"][0]["path"] = format!("/{start}{number}").into();
    ingress
}

fn adopting(number: usize, start: &str) -> Value {
    let name = workload::name(number);
    let path = json!({"path": format!("/{start}{number}"), "port": workload::PORT});
    let mut route = json!({"hosts": [workload::host(NAMESPACE, "all")], "paths": [path]});
    if number.is_multiple_of(10) {
        route["access"] = json!({"allowFrom": ["192.0.2.0/24"]});
    }
    let mut exposure = workload::exposure(NAMESPACE, &name);
    exposure["spec"] =
        json!({"className": "nginx", "adopt": true, "serviceRef": {"name": name}, "routes": [route]});
    exposure
}

fn of_size(hosts: usize, paths: usize, annotations: &Value) -> Value {
    let mut ingress = ingress(0);
    let backend = ingress["spec"]["rules"][0]["http"]["paths"][0]["backend"].clone();
    let path = |number| json!({"path": format!("/p{number}"), "pathType": "Prefix", "backend": backend});
    let http = json!({"paths": (0..paths).map(path).collect::<Value>()});
    let rule = |number| json!({"host": workload::host(NAMESPACE, &workload::name(number)), "http": http});
    ingress["spec"]["rules"] = (0..hosts).map(rule).collect();
    ingress["metadata"]["annotations"] = annotations.clone();
    ingress
}
