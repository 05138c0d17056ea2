//! `portico explain`: what the old and the new address do with a request, from their tables. It sends nothing.
//!
//! ```text
//! files or cluster ─▶ Known ─▶ old, new ─▶ Explanation ─▶ text or json
//! ```

mod cluster;
mod explanation;
mod files;
mod json;
mod known;
mod new;
mod old;
mod request;
mod text;

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use portico_translate::emit::gateway::Surroundings;

use super::{
    connection::Connection,
    gate_url::AssumedGate,
    output::{self, Palette},
    reader::Reader,
};

#[derive(clap::Args)]
pub(super) struct Args {
    /// A request's URL, with its path spelt as a client sends it
    #[arg(required = true, value_name = "URL")]
    urls: Vec<String>,
    /// Read a file, a folder, or - for stdin, and not the cluster
    #[arg(short, long = "filename", value_name = "FILE|DIR|-")]
    filenames: Vec<PathBuf>,
    /// The requests' method
    #[arg(short = 'X', long = "request", default_value = "GET", value_name = "METHOD")]
    method: String,
    /// A header of the requests, as in 'Cookie: beta=on'; may be repeated
    #[arg(short = 'H', long = "header", value_name = "HEADER")]
    headers: Vec<String>,
    /// With -f, the namespace of objects that name none. Else the one to read, if you may not read all
    #[arg(short, long, value_name = "NAME")]
    namespace: Option<String>,
    /// How to print it
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    #[command(flatten)]
    gate: AssumedGate,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

pub(super) async fn run(args: &Args, connection: &Connection) -> Result<ExitCode> {
    let asked = args.urls.iter().map(|url| request::parse(url, &args.method, &args.headers));
    let asked = asked.collect::<Result<Vec<_>>>()?;
    let known = if args.filenames.is_empty() {
        let reader = Reader(connection.client().await?);
        cluster::read(&reader, args.namespace.as_deref().unwrap_or(reader.0.default_namespace())).await?
    } else {
        files::read(&args.filenames, args.namespace.as_deref().unwrap_or("default"), args.gate.gate())?
    };
    let services = |namespace: &str, name: &str| known.service(namespace, name);
    let labels = |namespace: &str| known.namespace_labels.get(namespace).cloned();
    let installations = old::Installation::all(&known);
    let old: Vec<_> = installations.iter().map(|installation| installation.address(&services)).collect();
    let new = new::addresses(&known, Surroundings { services: &services, labels: &labels });
    let explained: Vec<_> =
        asked.into_iter().map(|asked| explanation::of(asked, &known, &old, &new)).collect();

    let mut notes = known.notes.clone();
    for note in explained.iter().flat_map(|explanation| &explanation.assumptions) {
        if !notes.contains(note) {
            notes.push(note.clone());
        }
    }
    output::print(&match args.output {
        Format::Text => text::of(&explained, Palette::for_stdout()),
        Format::Json => json::of(&explained, &notes)?,
    })?;
    for note in &notes {
        output::inform(&format!("note: {}", output::printable(note)));
    }
    Ok(ExitCode::SUCCESS)
}
