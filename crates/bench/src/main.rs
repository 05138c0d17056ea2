//! Measures the release binary against a real control plane. docs/performance.md has the method.
//!
//! Each of the `scenarios` fills a fresh `stage` with a `workload`, starts an `operator` or the `floor` on
//! it, waits for the `finish`, and puts its figures in the `report`.

// Counts and sizes here are far below 2^52.
#![allow(clippy::cast_precision_loss)]

mod binary;
mod finish;
mod floor;
mod operator;
mod options;
mod repair;
mod report;
mod requests;
mod sample;
mod scenarios;
mod server_profile;
mod stage;
mod usage;
mod wire;
mod workload;

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Context, Result};
use clap::{Parser, ValueEnum};

use crate::{
    options::{Options, Scenario},
    report::Report,
    scenarios::Bench,
};

fn main() -> ExitCode {
    match run(Options::parse()) {
        Ok(report) if report.missed() == 0 => ExitCode::SUCCESS,
        Ok(report) => {
            eprintln!("targets missed: {}", report.missed());
            ExitCode::from(1)
        }
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}

fn run(options: Options) -> Result<Report> {
    let chosen = if options.scenarios.is_empty() { Scenario::value_variants() } else { &options.scenarios };
    let chosen = chosen.to_vec();
    if let Some(folder) = &options.profile_server {
        std::fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    }
    let binary = match &options.binary {
        Some(given) => given.clone(),
        // It runs no binary, and a release build takes minutes.
        None if chosen == [Scenario::Compare] => PathBuf::new(),
        None => binary::build()?,
    };
    let bench = Bench { options, binary };
    let mut report = Report::default();
    for scenario in chosen {
        bench.run(scenario, &mut report)?;
    }
    Ok(report)
}
