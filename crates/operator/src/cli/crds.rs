//! `portico crds`.

use std::process::ExitCode;

use anyhow::Result;
use kube::CustomResourceExt;
use portico_api::{Exposure, ExposureClass};

use super::output;
use crate::{fleet, manifest};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Add minimal Label and Cluster CRDs, for a host without KubeSphere
    #[arg(long)]
    fleet: bool,
}

pub(super) fn run(args: &Args) -> Result<ExitCode> {
    let documents =
        [Exposure::crd(), ExposureClass::crd(), portico_api::move_crd()].map(|crd| manifest::to_yaml(&crd));
    let mut documents = documents.into_iter().collect::<Result<Vec<_>, _>>()?;
    documents.extend(args.fleet.then(|| fleet::kinds::CRDS.to_owned()));
    output::print(&documents.join("---\n"))?;
    Ok(ExitCode::SUCCESS)
}
