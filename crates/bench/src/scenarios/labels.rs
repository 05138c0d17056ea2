//! Labels that each list every Cluster.

use anyhow::Result;
use serde_json::{Value, json};

use super::common::{Bench, Limits, add_single_run};
use crate::{
    report::{Report, heading},
    stage::{Item, Stage},
    workload,
};

const API: &str = "cluster.kubesphere.io/v1alpha1";

pub(super) fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    let (label_count, cluster_count) = (bench.options.shrunk(200), bench.options.shrunk(50));
    heading(format!("{label_count} Labels, each on {cluster_count} Clusters"));
    let stage = Stage::start(&bench.binary, &["--fleet"])?;
    let (labels, clusters) = (format!("/apis/{API}/labels"), format!("/apis/{API}/clusters"));
    stage.seed(&clusters, cluster_count, |number| object("Cluster", number, &json!({})))?;
    let names: Vec<_> = (0..cluster_count).map(workload::name).collect();
    stage.seed(&labels, label_count, |number| {
        object("Label", number, &json!({"key": format!("key-{number}"), "value": "on", "clusters": names}))
    })?;
    let labelled = || {
        let (mut all, labels) = (stage.list(&clusters)?, stage.list(&labels)?);
        let is_held = |label: &Item| !label.metadata.finalizers.is_empty();
        let has_all = |cluster: &Item| cluster.metadata.labels.len() == label_count;
        let done = all.iter().all(has_all) && labels.iter().all(is_held);
        all.extend(labels);
        Ok(done.then_some(all))
    };
    let objects = label_count + cluster_count;
    // One write for each, and a tenth more for races and the CA.
    let limits = Limits { writes: Some(objects + objects.div_ceil(10)), memory: None };
    let portico = bench.portico(&["--cluster-role=host"]);
    add_single_run(report, &stage, portico, &portico.timed(&stage, objects, labelled)?, limits)
}

fn object(kind: &str, number: usize, spec: &Value) -> Value {
    json!({"apiVersion": API, "kind": kind, "metadata": {"name": workload::name(number)}, "spec": spec})
}
