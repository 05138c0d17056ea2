//! The API server's own CPU profile of a run, for `go tool pprof`.

use std::{fs, path::Path, thread};

use anyhow::{Context, Result, anyhow};

use crate::{
    stage::Stage,
    wire::{JSON, PATIENCE},
};

/// The server wants the length beforehand. This should outlast a run; an idle server adds next to nothing.
fn seconds(exposures: usize) -> u64 {
    (exposures as u64 / 80).clamp(3, PATIENCE.as_secs() - 10)
}

/// Does `run`, which converges that many Exposures, and writes the profile to `file` if there is one.
pub(crate) fn during<T>(
    stage: &Stage,
    exposures: usize,
    file: Option<&Path>,
    run: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let Some(file) = file else { return run() };
    let mut connection = stage.server.connect()?;
    let path = format!("/debug/pprof/profile?seconds={}", seconds(exposures));
    let profiler = thread::spawn(move || connection.send("GET", &path, JSON, ""));
    let outcome = run()?;
    if profiler.is_finished() {
        eprintln!("  the run outlasted its profile, so {} lacks the end", file.display());
    }
    let profile = profiler.join().map_err(|_| anyhow!("the profiler panicked"))??;
    fs::write(file, profile).with_context(|| format!("cannot write {}", file.display()))?;
    Ok(outcome)
}
