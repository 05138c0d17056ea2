//! Serving certificates in a cluster whose Secrets and ConfigMaps are large and none of our business.

use anyhow::Result;
use serde_json::json;

use super::common::{Bench, Limits, add_single_run};
use crate::{
    report::{Report, heading},
    stage::Stage,
    workload::{self, NAMESPACE, UNRELATED},
};

const REQUEST: &str = "service.beta.openshift.io/serving-cert-secret-name";

pub(super) fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    let (count, large) = (bench.options.shrunk(200), bench.options.shrunk(50));
    heading(format!("{count} certificates, beside {} MB of unrelated Secrets and ConfigMaps", 2 * large));
    // Two writes for each certificate, and as many for the CA.
    let limits = Limits { writes: Some(2 * (count + 1)), memory: Some(20.0) };
    let megabyte = "x".repeat(1_000_000);
    for operator in bench.operators() {
        let stage = Stage::start(&bench.binary, &[])?;
        for (resource, field) in [("secrets", "stringData"), ("configmaps", "data")] {
            let object =
                |number| json!({"metadata": {"name": workload::name(number)}, field: {"blob": megabyte}});
            stage.seed(&workload::core(UNRELATED, resource), large, object)?;
        }
        stage.seed(&workload::core(NAMESPACE, "services"), count, |number| {
            let name = workload::name(number);
            let mut service = workload::service(NAMESPACE, &name);
            service["metadata"]["annotations"] = json!({REQUEST: format!("{name}-tls")});
            service
        })?;
        let issued = || {
            let secrets = stage.list(&workload::core(NAMESPACE, "secrets"))?;
            Ok((secrets.len() == count).then_some(secrets))
        };
        add_single_run(report, &stage, operator, &operator.timed(&stage, count, issued)?, limits)?;
    }
    Ok(())
}
