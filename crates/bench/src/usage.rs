//! What Linux says a process has used.

use std::fs;

use anyhow::{Context, Result};

/// USER_HZ, which is the same on every architecture that Kubernetes runs on.
const TICKS_PER_SECOND: f64 = 100.0;

/// User and system time of all its threads, in seconds.
pub(crate) fn cpu(pid: u32) -> Result<f64> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).context("cannot read CPU time from /proc")?;
    let (_, after_name) = stat.rsplit_once(") ").context("cannot understand /proc")?;
    let ticks: Result<f64, _> = after_name.split(' ').skip(11).take(2).map(str::parse::<f64>).sum();
    Ok(ticks? / TICKS_PER_SECOND)
}

/// The most that has ever been resident, in MiB.
pub(crate) fn peak_memory(pid: u32) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status"))?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    Ok(peak.context("/proc has no VmHWM")?.trim().parse::<f64>()? / 1024.0)
}
