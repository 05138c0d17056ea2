//! The nginx process, and its reloads.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::conf::Configuration;
use crate::host::process::{Process, Signal};
use crate::host::program::Program;
use crate::host::scratch::Scratch;
use crate::host::wait::eventually;

pub(super) const FILE: &str = "nginx.conf";

/// What nginx logs once it listens, as the old worker stops listening, and for a configuration that it refuses.
const STARTED: &str = "start worker process ";
const REPLACED: &str = "gracefully shutting down";
const REFUSED: &str = "[emerg]";

pub(super) struct Daemon {
    pub(super) process: Arc<Process>,
    folder: Arc<Scratch>,
    loaded: Configuration,
}

impl Daemon {
    pub(super) async fn start(folder: Arc<Scratch>, configuration: Configuration) -> Result<Self> {
        folder.write(FILE, &configuration.text)?;
        let mut command = Program::Nginx.command().await?;
        // That variable names sockets to inherit.
        command.env_remove("NGINX").args(["-e", "stderr", "-c", FILE, "-p"]).arg(folder.path());
        let process = Process::spawn(&mut command)?;
        let started = eventually("nginx to start", || async {
            ensure!(process.log().contains(STARTED), "it has no worker");
            Ok(())
        });
        // In lower case, a taken port is reported as other programs do.
        process
            .while_running(started)
            .await
            .map_err(|error| anyhow::anyhow!(error.to_string().replace("Address", "address")))?;
        Ok(Self { process: process.into(), folder, loaded: configuration })
    }

    pub(super) fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Returns once every new connection gets this configuration.
    pub(super) async fn load(&mut self, configuration: Configuration) -> Result<()> {
        if configuration == self.loaded {
            return Ok(());
        }
        // A file's name stands for its content, and the old worker may be reading it.
        for (path, content) in configuration.files.iter().filter(|(path, _)| !path.exists()) {
            std::fs::write(path, content)?;
        }
        self.folder.write(FILE, &configuration.text)?;
        let before = self.process.log().len();
        self.process.signal(Signal::HUP)?;
        let outcome = eventually("nginx to reload", || async {
            let log = self.process.log();
            let mut lines = log.get(before..).unwrap_or_default().lines();
            lines
                .find(|line| line.contains(REPLACED) || line.contains(REFUSED))
                .map(String::from)
                .context("it has not")
        });
        if let Some((_, reason)) = self.process.while_running(outcome).await?.split_once(REFUSED) {
            bail!(
                "nginx refused its configuration:{reason}{}",
                faulty_line(reason, &configuration.text).unwrap_or_default()
            );
        }
        self.loaded = configuration;
        Ok(())
    }
}

/// nginx ends its complaint with a line's number.
fn faulty_line(reason: &str, text: &str) -> Option<String> {
    let number: usize = reason.rsplit_once(':')?.1.parse().ok()?;
    Some(format!(": {}", text.lines().nth(number.checked_sub(1)?)?.trim()))
}
