//! A restart, a relist and a backlog, on a stage whose Exposures have converged.

use std::time::Duration;

use anyhow::Result;
use portico_testbed::Fault;

use super::common::seed_exposures;
use crate::{
    finish::wait,
    operator::Operator,
    repair,
    report::{Figure, Report},
    requests::Requests,
    stage::{self, Stage},
    workload::{self, BACKLOG},
};

const WATCHED: [&str; 3] = ["exposures", "services", "ingresses"];
/// Few enough that most of the backlog outlasts them.
const EDITS: usize = 30;

pub(super) struct Aftermath {
    phases: Vec<Phase>,
    repairs: Vec<f64>,
    still_waiting: usize,
}

struct Phase {
    name: &'static str,
    writes: Requests,
    memory: f64,
}

impl Aftermath {
    pub(super) fn measure(
        stage: &Stage,
        operator: Operator<'_>,
        size: usize,
        backlog: usize,
    ) -> Result<Self> {
        let phases = restart_and_relist(stage, operator, size)?;

        seed_exposures(stage, BACKLOG, backlog)?;
        let running = operator.start(&stage.plane.kubeconfig(&stage::user())?)?;
        let first_children = workload::ingresses(BACKLOG) + "?limit=1";
        wait("work on the backlog to begin", Duration::from_millis(50), || {
            running.cpu()?;
            Ok(!stage.list(&first_children)?.is_empty())
        })?;
        let repairs = repair::latencies(stage, size, EDITS)?.iter().map(|repair| repair.undone).collect();
        drop(running);
        let exposures = stage.list(&workload::exposures(BACKLOG))?;
        let still_waiting = exposures.iter().filter(|exposure| !exposure.is_ready()).count();
        Ok(Self { phases, repairs, still_waiting })
    }

    pub(super) fn report(self, operator: Operator<'_>, memory_limit: f64, report: &mut Report) {
        let name = operator.name();
        // With the backlog gone, the figure would be that of an idle operator.
        let repairs = if self.still_waiting == 0 { Vec::new() } else { self.repairs };
        let busy = Figure::new(format!("{name}: one edit repaired, behind a backlog"), repairs).unit("ms", 1);
        report
            .add(&busy.at_most(operator.target(100.0)).note(format!("{} still waited", self.still_waiting)));
        for Phase { name: phase, writes, memory } in self.phases {
            let count = Figure::new(format!("{name}: writes on a {phase}"), [writes.total()]);
            report.add(&count.at_most(operator.target(0.0)).note(writes));
            let memory = Figure::new(format!("{name}: peak memory through a {phase}"), [memory]);
            report.add(&memory.unit("MiB", 1).at_most(operator.target(memory_limit)));
        }
    }
}

fn restart_and_relist(stage: &Stage, operator: Operator<'_>, size: usize) -> Result<Vec<Phase>> {
    let proxy = stage.plane.proxy(&stage::user())?;
    let lists = || Requests::lists(&mut stage.server.connect()?);
    let (writes, listed) = (stage.writes()?, lists()?);
    let running = operator.start(proxy.kubeconfig())?;
    let finish = |name, writes: &Requests, listed: &Requests| {
        running.rest(stage)?;
        wait("the operator to list", Duration::from_secs(1), || {
            running.cpu()?;
            let since = lists()?.since(listed);
            Ok(WATCHED.iter().all(|resource| since.of(resource) > 0))
        })?;
        running.rest(stage)?;
        anyhow::Ok(Phase { name, writes: stage.writes()?.since(writes), memory: running.peak_memory()? })
    };
    let restart = finish("restart", &writes, &listed)?;
    running.confirm_passes(stage, "exposure", size)?;
    // The proxy can end only a watch that is in JSON, and client-go asks for protobuf.
    if matches!(operator, Operator::Peer { .. }) {
        return Ok(vec![restart]);
    }

    let (writes, listed) = (stage.writes()?, lists()?);
    proxy.set(Fault::ExpireWatches);
    proxy.set(Fault::Pass);
    let relist = finish("relist", &writes, &listed)?;
    Ok(vec![restart, relist])
}
