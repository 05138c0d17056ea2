use std::ffi::OsStr;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};

/// A shell that cleans up after this process, however it dies.
///
/// The shell blocks on a pipe whose other end only this process holds, so it also wakes after
/// SIGKILL, and for values in statics, which are never dropped. It leads a process group of its
/// own. Dropping it cancels the clean-up.
#[derive(Debug)]
pub(super) struct Watchdog(Child);

impl Watchdog {
    /// Runs `script`, with `argument` as `$1`, once this process is gone.
    pub(super) fn arm(script: &str, argument: impl AsRef<OsStr>) -> Result<Self> {
        Command::new("/bin/sh")
            .args(["-c", &format!("trap '' HUP INT TERM; read -r _; {script}"), "portico-watchdog"])
            .arg(argument)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .map(Self)
            .context("cannot start /bin/sh")
    }

    pub(super) fn process_group(&self) -> rustix::process::Pid {
        rustix::process::Pid::from_child(&self.0)
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
