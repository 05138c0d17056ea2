//! What is measured, one scenario to a file.

mod aftermath;
mod certificates;
mod converge;
mod crowd;
mod import;
mod labels;

use std::path::PathBuf;

use anyhow::Result;

use crate::{
    binary,
    finish::Timing,
    operator::{Operator, Running},
    options::{Options, Scenario},
    report::{Figure, Report, heading},
    stage::{Item, Stage},
    workload::{self, NAMESPACE},
};

pub(crate) struct Bench {
    pub(crate) options: Options,
    pub(crate) binary: PathBuf,
}

impl Bench {
    pub(crate) fn run(&self, scenario: Scenario, report: &mut Report) -> Result<()> {
        match scenario {
            Scenario::Binary => {
                heading(self.binary.display());
                let megabytes = binary::stripped_size(&self.binary)? as f64 / 1e6;
                report.add(&Figure::new("Stripped size", [megabytes]).unit("MB", 1).at_most(Some(15.0)));
                Ok(())
            }
            Scenario::Certificates => certificates::run(self, report),
            Scenario::Labels => labels::run(self, report),
            Scenario::Import => import::run(self, report),
            Scenario::Crowd => crowd::run(self, report),
            Scenario::Converge => {
                self.options.sizes.iter().try_for_each(|size| converge::run(self, size.get(), report))
            }
        }
    }

    fn portico<'a>(&'a self, flags: &'a [&'a str]) -> Operator<'a> {
        let (concurrency, profile) = (self.options.concurrency.get(), self.options.profile.as_deref());
        Operator::Portico { binary: &self.binary, concurrency, flags, profile }
    }

    /// Portico, and the peer if there is one.
    fn operators(&self) -> Vec<Operator<'_>> {
        let peer = self.options.peer.as_deref().map(|command| Operator::Peer { command });
        [self.portico(&[])].into_iter().chain(peer).collect()
    }
}

/// In MiB: 12, and 4 KiB for each Exposure, to the nearest whole.
fn memory_target(exposures: usize) -> f64 {
    (12.0 + exposures as f64 * 4.0 / 1024.0).round()
}

fn seed_exposures(stage: &Stage, namespace: &str, count: usize) -> Result<Vec<Item>> {
    let exposure = |number| workload::exposure(namespace, &workload::name(number));
    stage.seed(&workload::exposures(namespace), count, exposure)
}

/// The Exposures and their children, if all `count` are Ready and have both.
fn exposed(stage: &Stage, count: usize) -> Result<Option<Vec<Item>>> {
    let mut all = stage.list(&workload::exposures(NAMESPACE))?;
    if !all.iter().all(Item::is_ready) {
        return Ok(None);
    }
    all.extend(stage.list(&workload::core(NAMESPACE, "services"))?);
    all.extend(stage.list(&workload::ingresses(NAMESPACE))?);
    Ok((all.len() == 3 * count).then_some(all))
}

#[derive(Clone, Copy, Default)]
struct Limits {
    writes: Option<usize>,
    memory: Option<f64>,
}

/// The figures of a scenario that runs once.
fn add_single_run(
    report: &mut Report,
    stage: &Stage,
    operator: Operator<'_>,
    (running, timing): &(Running, Timing),
    limits: Limits,
) -> Result<()> {
    let name = operator.name();
    running.rest(stage)?;
    report.add(&Figure::new(format!("{name}: time"), [timing.seconds]).unit("s", 2));
    let writes = Figure::new(format!("{name}: writes"), [timing.writes.total()]).note(&timing.writes);
    report.add(&writes.at_most(limits.writes.and_then(|limit| operator.target(limit as f64))));
    let memory = Figure::new(format!("{name}: peak memory"), [running.peak_memory()?]);
    report.add(&memory.unit("MiB", 1).at_most(limits.memory.and_then(|limit| operator.target(limit))));
    Ok(())
}
