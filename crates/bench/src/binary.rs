//! The binary under test.

use std::{
    env,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use portico_testbed::Scratch;
use serde::Deserialize;

/// Builds the release binary, and returns its path.
pub(crate) fn build() -> Result<PathBuf> {
    #[derive(Deserialize)]
    struct Message {
        executable: Option<PathBuf>,
    }
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."));
    cargo.args(["build", "--release", "--message-format=json-render-diagnostics"]);
    // `cargo run` sets these for us, and build scripts that watch them would run again.
    for (name, _) in env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|ours| name.to_string_lossy().starts_with(ours)) {
            cargo.env_remove(name);
        }
    }
    let messages = String::from_utf8(output(&mut cargo)?)?;
    let executable = |line| serde_json::from_str::<Message>(line).ok()?.executable;
    messages.lines().rev().find_map(executable).context("cargo built no program")
}

pub(crate) fn stripped_size(binary: &Path) -> Result<u64> {
    let folder = Scratch::new()?;
    let stripped = folder.path().join("portico");
    output(Command::new("strip").arg("-o").arg(&stripped).arg(binary))?;
    Ok(stripped.metadata()?.len())
}

/// The standard output of a command that must succeed.
pub(crate) fn output(command: &mut Command) -> Result<Vec<u8>> {
    let program = command.get_program().display().to_string();
    let output =
        command.stderr(Stdio::inherit()).output().with_context(|| format!("cannot run {program}"))?;
    ensure!(output.status.success(), "{program} ended with {}", output.status);
    Ok(output.stdout)
}
