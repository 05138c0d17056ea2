//! `portico demo`: a whole cluster on loopback, and a short tour of it.

mod progress;
mod site;
mod tour;

use std::process::ExitCode;

use anyhow::Result;
use tokio::signal::unix::{SignalKind, signal};

use self::site::Site;
use super::output::print;

#[derive(clap::Args)]
pub(super) struct Args {
    /// Exit after the tour instead of staying up until Ctrl-C
    #[arg(long)]
    once: bool,
}

pub(super) async fn run(args: Args) -> Result<ExitCode> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    // Dropping the demo, at whatever step, stops its programs and removes its files.
    tokio::select! {
        result = demo(&args) => result?,
        _ = interrupt.recv() => progress::note(""),
        _ = terminate.recv() => {}
    }
    progress::note("Stopped; nothing is left running.");
    Ok(ExitCode::SUCCESS)
}

async fn demo(args: &Args) -> Result<()> {
    let site = Site::start().await?;
    site.while_running(async {
        let shop = tour::expose(&site).await?;
        tour::move_to_gateway(&site, &shop).await?;
        if args.once {
            return Ok(());
        }
        print(&tour::things_to_try(&site, &shop).await?)?;
        progress::note("Running until Ctrl-C.");
        std::future::pending().await
    })
    .await
}
