//! A class that follows a whole cluster's Ingresses.

use anyhow::Result;
use portico_testbed::Crds;
use serde_json::{Value, json};

use super::common::{Bench, Limits, add_single_run};
use crate::{
    report::{Figure, Report, heading},
    stage::{self, Item, Stage},
    workload::{self, NAMESPACE},
};

const CLASS: &str = "
kind: ExposureClass
metadata: {name: nginx}
spec:
  follow: {ingressClassNames: [nginx]}
  ingress: {settings: {}}
  gateway: {name: edge, namespace: portico-system, httpListener: web, implementation: Traefik, clientAddress: Preserved}
";
const GATEWAY: &str = "
kind: Gateway
metadata: {name: edge}
spec:
  gatewayClassName: any
  listeners: [{name: web, protocol: HTTP, port: 80, allowedRoutes: {namespaces: {from: All}}}]
";
/// Its HTTPRoute and its host's Move.
const LEAST_WRITES: usize = 2;

pub(super) fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    let mut each = Vec::new();
    for count in [1250, 2500, 5000].map(|count| bench.options.shrunk(count)) {
        heading(format!("{count} followed Ingresses"));
        let (stage, operator) = (seeded(bench, count)?, bench.portico(&[]));
        let run = operator.timed(&stage, LEAST_WRITES * count, || followed(&stage, count))?;
        add_single_run(
            report,
            &stage,
            operator,
            &run,
            Limits { writes: Some(3 * count), memory: Some(60.0) },
        )?;
        each.push(run.1.seconds / count as f64);
        drop(run);

        let before = stage.writes()?;
        let restarted = operator.start(&stage.plane.kubeconfig(&stage::user())?)?;
        restarted.rest(&stage)?;
        restarted.confirm_passes(&stage, "follow", count)?;
        let writes = stage.writes()?.since(&before);
        report.add(&Figure::new("Writes on a restart", [writes.total()]).at_most(Some(0.0)).note(writes));
    }
    let growth = each.last().zip(each.first()).map(|(last, first)| last / first);
    report.add(&Figure::new("Time for each, largest over smallest", growth).unit("", 2).at_most(Some(1.5)));
    Ok(())
}

/// With the class, and `services` Services.
pub(super) fn following(bench: &Bench, services: usize) -> Result<Stage> {
    let stage = Stage::start(&bench.binary, &[])?;
    stage.runtime.block_on(async {
        let admin = stage.plane.admin()?;
        for crds in [Crds::GatewayApi1_5, Crds::Traefik] {
            crds.install(&admin).await?;
        }
        admin.apply(CLASS).await?;
        admin.in_namespace("portico-system").apply(GATEWAY).await
    })?;
    stage.seed(&workload::core(NAMESPACE, "services"), services, workload::headless(NAMESPACE))?;
    Ok(stage)
}

pub(super) fn ingress(number: usize) -> Value {
    let mut ingress = workload::ingress(NAMESPACE, &workload::name(number));
    ingress["spec"]["ingressClassName"] = "nginx".into();
    ingress["metadata"]["annotations"] = json!({"meta.helm.sh/release-name": workload::name(number)});
    ingress
}

fn seeded(bench: &Bench, count: usize) -> Result<Stage> {
    let stage = following(bench, count)?;
    stage.seed(&workload::ingresses(NAMESPACE), count, ingress)?;
    Ok(stage)
}

fn followed(stage: &Stage, count: usize) -> Result<Option<Vec<Item>>> {
    let mut all = stage.list(&workload::moves(NAMESPACE))?;
    all.extend(stage.list(&workload::http_routes(NAMESPACE))?);
    Ok((all.len() == 2 * count).then_some(all))
}
