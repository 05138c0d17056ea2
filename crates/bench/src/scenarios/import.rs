//! `portico import` on files of growing size.

use std::{process::Command, time::Instant};

use anyhow::{Result, ensure};
use portico_testbed::Scratch;

use super::common::Bench;
use crate::{
    report::{Figure, Report, heading},
    workload::{self, NAMESPACE},
};

const RUNS: usize = 3;

pub(super) fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    heading("import, of Ingresses with a Service each");
    let (folder, mut medians) = (Scratch::new()?, Vec::new());
    for count in [1250, 2500, 5000].map(|count| bench.options.shrunk(count)) {
        let pair = |name: String| [workload::service(NAMESPACE, &name), workload::ingress(NAMESPACE, &name)];
        let documents: Vec<_> =
            (0..count).map(workload::name).flat_map(pair).map(|o| o.to_string()).collect();
        let file = folder.write("input.yaml", format!("---\n{}\n", documents.join("\n---\n")))?;
        let import = |_| {
            let start = Instant::now();
            let output =
                Command::new(&bench.binary).args(["import", "--own-services", "-f"]).arg(&file).output()?;
            let seconds = start.elapsed().as_secs_f64();
            ensure!(output.status.success(), "import failed: {}", String::from_utf8_lossy(&output.stderr));
            let made =
                String::from_utf8(output.stdout)?.lines().filter(|line| *line == "kind: Exposure").count();
            ensure!(made == count, "import made {made} Exposures of {count} Ingresses");
            Ok(seconds)
        };
        let time =
            Figure::new(format!("{count} Ingresses"), (0..RUNS).map(import).collect::<Result<Vec<_>>>()?);
        medians.push(time.median());
        report.add(&time.unit("s", 2).at_most(Some(5.0)));
    }
    let growth = medians.iter().zip(medians.iter().skip(1)).map(|(half, whole)| whole / half);
    report
        .add(&Figure::new("Growth for twice the input", growth).unit("", 2).note("2 is linear, 4 quadratic"));
    Ok(())
}
