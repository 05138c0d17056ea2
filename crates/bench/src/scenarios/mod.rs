//! What is measured, one scenario to a file.

mod aftermath;
mod certificates;
mod common;
mod compare;
mod converge;
mod crowd;
mod follow;
mod gate;
mod import;
mod labels;
mod largest;
mod moves;
mod one_host;
mod provider;

use anyhow::{Result, bail};
pub(crate) use common::Bench;

use crate::{
    binary,
    options::Scenario,
    report::{Figure, Report, heading},
};

impl Bench {
    pub(crate) fn run(&self, scenario: Scenario, report: &mut Report) -> Result<()> {
        match scenario {
            Scenario::Binary => {
                heading(self.binary.display());
                let megabytes = binary::stripped_size(&self.binary)? as f64 / 1e6;
                report.add(&Figure::new("Stripped size", [megabytes]).unit("MB", 1).at_most(Some(25.0)));
                Ok(())
            }
            Scenario::Certificates => certificates::run(self, report),
            Scenario::Labels => labels::run(self, report),
            Scenario::Import => import::run(self, report),
            Scenario::Compare => compare::run(&self.options, report),
            Scenario::Moves => match &self.options.ingresses {
                Some(folder) => moves::run(self, folder, report),
                None if self.options.scenarios.is_empty() => Ok(()),
                None => bail!("moves needs --ingresses"),
            },
            Scenario::Follow => follow::run(self, report),
            Scenario::Provider => provider::run(self, report),
            Scenario::OneHost => one_host::run(self, report),
            Scenario::OneHostAdopted => one_host::run_adopted(self, report),
            Scenario::LargestIngress => one_host::run_largest(self, report),
            Scenario::Gate => gate::run(self, report),
            Scenario::Largest => largest::run(self, report),
            Scenario::Crowd => crowd::run(self, report),
            Scenario::Converge => {
                self.options.sizes.iter().try_for_each(|size| converge::run(self, size.get(), report))
            }
        }
    }
}
