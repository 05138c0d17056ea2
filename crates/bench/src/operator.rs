//! The operators under test, as processes.

use std::{path::Path, process::Command, thread::sleep, time::Duration};

use anyhow::{Result, bail, ensure};
use portico_testbed::{Port, Process, Request, Signal};

use crate::{
    finish::{self, Clock, Timing},
    stage::{self, Item, Stage},
    usage,
};

#[derive(Clone, Copy)]
pub(crate) enum Operator<'a> {
    Portico { binary: &'a Path, concurrency: usize, flags: &'a [&'a str], profile: Option<&'a Path> },
    Peer { command: &'a str },
}

/// An operator, until it is dropped.
pub(crate) struct Running {
    process: Process,
    /// Portico's probes and metrics.
    port: Option<Port>,
}

impl Operator<'_> {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Portico { .. } => "Portico",
            Self::Peer { .. } => "peer",
        }
    }

    /// Only Portico is held to targets.
    pub(crate) fn target(self, limit: f64) -> Option<f64> {
        matches!(self, Self::Portico { .. }).then_some(limit)
    }

    pub(crate) fn start(self, kubeconfig: &Path) -> Result<Running> {
        let (mut command, mut port) = (Command::new("sh"), None);
        match self {
            Self::Portico { binary, concurrency, flags, .. } => {
                let address = port.insert(Port::reserve()?).address();
                command = Command::new(binary);
                command.args([
                    "run",
                    &format!("--listen={address}"),
                    &format!("--concurrency={concurrency}"),
                ]);
                // As a flag, it wins over any PORTICO_KUBECONFIG that names a real cluster.
                command.arg("--kubeconfig").arg(kubeconfig).args(flags);
            }
            Self::Peer { command: line } => {
                command.args(["-c", &format!("exec {line}")]);
            }
        }
        Ok(Running { process: Process::spawn(command.env("KUBECONFIG", kubeconfig))?, port })
    }

    /// Starts it on a stage where its work waits, and times it as [`Clock::stop`] does.
    pub(crate) fn timed(
        self,
        stage: &Stage,
        least_writes: usize,
        results: impl Fn() -> Result<Option<Vec<Item>>>,
    ) -> Result<(Running, Timing)> {
        let kubeconfig = stage.plane.kubeconfig(&stage::user())?;
        let clock = Clock::start(stage)?;
        let running = self.start(&kubeconfig)?;
        let pid = running.process.pid().to_string();
        eprintln!("  {} runs as pid {pid}", self.name());
        let mut perf = None;
        if let Self::Portico { profile: Some(file), .. } = self {
            perf = Some(Process::spawn(
                Command::new("perf").args(["record", "-g", "-p", &pid, "-o"]).arg(file),
            )?);
        }
        let timing = clock.stop(least_writes, || running.cpu(), results);
        let timing = timing.map_err(|error| error.context(running.process.log_tail()))?;
        if let Some(perf) = perf {
            perf.signal(Signal::INT)?;
            stage.runtime.block_on(perf.ended());
        }
        Ok((running, timing))
    }
}

impl Running {
    /// Seconds of CPU so far. Fails if it has ended.
    pub(crate) fn cpu(&self) -> Result<f64> {
        if let Some(status) = self.process.exit_status() {
            bail!("the operator ended with {status}:\n{}", self.process.log_tail());
        }
        usage::cpu(self.process.pid())
    }

    pub(crate) fn peak_memory(&self) -> Result<f64> {
        usage::peak_memory(self.process.pid())
    }

    /// Waits until it has nothing left to do: it is ready, and it and the server have gone idle.
    pub(crate) fn rest(&self, stage: &Stage) -> Result<()> {
        let mut period = Duration::from_secs(3);
        if let Some(port) = &self.port {
            let ready = Request::get(port.address(), "/readyz");
            stage.runtime.block_on(self.process.while_running(ready.wait_status(200)))?;
            period = Duration::from_secs(1);
        }
        finish::wait("the operator to go idle", Duration::ZERO, || {
            let (own, server) = (self.cpu()?, stage.server_cpu()?);
            sleep(period);
            Ok(self.cpu()? - own < 0.015 && stage.server_cpu()? - server < 0.2 * period.as_secs_f64())
        })
    }

    /// Fails unless the controller has made this many passes, so that "no writes" means something.
    pub(crate) fn confirm_passes(&self, stage: &Stage, controller: &str, expected: usize) -> Result<()> {
        let series = format!(r#"portico_reconciles_total{{controller="{controller}",outcome="success"}} "#);
        let Some(port) = &self.port else { return Ok(()) };
        let metrics = stage.runtime.block_on(Request::get(port.address(), "/metrics").send())?.body;
        let passes: usize =
            metrics.lines().find_map(|line| line.strip_prefix(&series)).unwrap_or("0").parse()?;
        ensure!(passes >= expected, "Portico went idle after {passes} of {expected} passes");
        Ok(())
    }
}
