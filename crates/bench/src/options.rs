//! The command line.

use std::{num::NonZeroUsize, path::PathBuf};

use clap::{Parser, ValueEnum};

/// Measures Portico against a real control plane. Exits with 1 if a target is missed, and 2 on an error.
#[derive(Parser)]
#[command(bin_name = "cargo xtask bench")]
pub(crate) struct Options {
    /// What to measure [default: everything]
    pub(crate) scenarios: Vec<Scenario>,
    /// How many Exposures `converge` has; may be repeated
    #[arg(long = "size", value_name = "N", value_delimiter = ',', default_value = "1000,10000")]
    pub(crate) sizes: Vec<NonZeroUsize>,
    /// How often `converge` alternates with the floor [default: 5 up to 1,000 Exposures, else 1]
    #[arg(long, value_name = "N")]
    pub(crate) pairs: Option<NonZeroUsize>,
    /// Leave the floor out, for figures that do not need it
    #[arg(long)]
    pub(crate) no_floor: bool,
    /// How many objects Portico and the floor work on at once
    #[arg(long, value_name = "N", default_value = "8")]
    pub(crate) concurrency: NonZeroUsize,
    /// The portico to measure [default: a release build of this workspace]
    #[arg(long, value_name = "PATH")]
    pub(crate) binary: Option<PathBuf>,
    /// A folder of manifests for `moves`, with a file for each cluster
    #[arg(long, value_name = "DIR")]
    pub(crate) ingresses: Option<PathBuf>,
    /// A shell command for another operator, to measure on the same work
    #[arg(long, value_name = "CMD")]
    pub(crate) peer: Option<String>,
    /// Have `perf record` write Portico's last timed run to this file
    #[arg(long, value_name = "FILE")]
    pub(crate) profile: Option<PathBuf>,
    /// Write the API server's CPU profile of each run of `converge` into this folder
    #[arg(long, value_name = "DIR")]
    pub(crate) profile_server: Option<PathBuf>,
    /// Divide every count that --size does not set by this, for a quick trial
    #[arg(long, value_name = "N", default_value = "1")]
    shrink: NonZeroUsize,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Scenario {
    /// The stripped binary
    Binary,
    /// Serving certificates, beside large unrelated Secrets and ConfigMaps
    Certificates,
    /// Labels on Clusters
    Labels,
    /// `portico import` at three sizes
    Import,
    /// Comparing the two tables of a host of 1,000 paths
    Compare,
    /// The share of the Ingresses in --ingresses that move with no hand work
    Moves,
    /// A few Exposures among many unrelated Services and Ingresses
    Crowd,
    /// Exposures at the limits of their size
    Largest,
    /// Followed Ingresses at three sizes
    Follow,
    /// Followed Ingresses on Traefik, beside its own ingress-nginx provider
    Provider,
    /// Followed Ingresses on one host, at three sizes
    OneHost,
    /// The same, each adopted by an Exposure
    OneHostAdopted,
    /// One followed Ingress at the limits of its size
    LargestIngress,
    /// Requests behind a login, through the gate and without it
    Gate,
    /// Exposures against the floor; then repairs, a restart and a relist
    Converge,
}

impl Options {
    pub(crate) fn server_profile(&self, client: &str, size: usize, pair: usize) -> Option<PathBuf> {
        Some(self.profile_server.as_ref()?.join(format!("{client}-{size}-{pair}.pprof")))
    }

    pub(crate) fn shrunk(&self, count: usize) -> usize {
        count.div_ceil(self.shrink.get())
    }
}
