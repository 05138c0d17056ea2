//! `portico completions`.

use std::process::ExitCode;

use anyhow::Result;
use clap_complete::Shell;

use super::output;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The shell to complete in.
    shell: Shell,
}

pub(super) fn run(args: &Args, mut command: clap::Command) -> Result<ExitCode> {
    // The generator panics if a write fails, so it is not given standard output.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "portico", &mut script);
    output::print(&String::from_utf8(script)?)?;
    Ok(ExitCode::SUCCESS)
}
