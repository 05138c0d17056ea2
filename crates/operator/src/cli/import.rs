//! `portico import`.

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use k8s_openapi::api::networking::v1::Ingress;
use kube::api::ApiResource;
use portico_api::Exposure;

use super::{connection::Connection, exit::FINDING, output, reader::Reader, scope::Scope};
use crate::{
    import::{self, Input, Live},
    manifest,
};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Ingresses and Services: a file, a folder, or - for stdin [default: those in the cluster]
    #[arg(short, long = "filename", value_name = "FILE|DIR|-")]
    filenames: Vec<PathBuf>,
    /// Take the Services over too, where an Exposure can say all that they do
    #[arg(long)]
    own_services: bool,
    #[command(flatten)]
    scope: Scope,
}

pub(super) async fn run(args: &Args, connection: &Connection) -> Result<ExitCode> {
    let documents = manifest::read(&args.filenames)?;
    let input = if args.filenames.is_empty() {
        Input::from_cluster(live(&Reader(connection.client().await?), &args.scope).await?)
    } else {
        Input::from_documents(&documents, args.scope.namespace.as_deref())?
    };
    let imported = import::import(&input, args.own_services);
    let classes = imported.classes.iter().map(manifest::to_yaml);
    let all = classes.chain(imported.exposures.iter().map(manifest::to_yaml));
    output::print(&all.collect::<Result<Vec<_>, _>>()?.join("---\n"))?;
    output::inform(&imported.report.to_string());
    Ok(if imported.report.is_complete() { ExitCode::SUCCESS } else { FINDING.into() })
}

async fn live(reader: &Reader, scope: &Scope) -> Result<Live> {
    let namespace = scope.resolve(&reader.0);
    let exposures = reader.list_untyped(&ApiResource::erase::<Exposure>(&()), namespace).await?;
    Ok(Live {
        ingresses: reader.list(namespace).await?,
        neighbours: neighbours(reader, namespace).await,
        services: reader.list(namespace).await?,
        // They only settle which classes are ingress-nginx's, and a tenant may not be allowed to list them.
        ingress_classes: reader.list(None).await.unwrap_or_default(),
        exposures: exposures.into_iter().flatten().map(|exposure| exposure.metadata).collect(),
        classes: reader.list(None).await?,
    })
}

/// The Ingresses outside `namespace`, which a tenant may not be allowed to list.
async fn neighbours(reader: &Reader, namespace: Option<&str>) -> Vec<Ingress> {
    if namespace.is_none() {
        return Vec::new();
    }
    let mut all: Vec<Ingress> = reader.list(None).await.unwrap_or_else(|error| {
        output::inform(&format!("note: other namespaces' hosts are not checked: {error:#}"));
        Vec::new()
    });
    all.retain(|ingress| ingress.metadata.namespace.as_deref() != namespace);
    all
}
