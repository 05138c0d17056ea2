//! `portico crds`.

use std::process::ExitCode;

use anyhow::Result;
use kube::CustomResourceExt;
use portico_api::{Exposure, ExposureClass};

use super::output;
use crate::manifest;

pub(super) fn run() -> Result<ExitCode> {
    let documents = [Exposure::crd(), ExposureClass::crd()].map(|crd| manifest::to_yaml(&crd));
    output::print(&documents.into_iter().collect::<Result<Vec<_>, _>>()?.join("---\n"))?;
    Ok(ExitCode::SUCCESS)
}
