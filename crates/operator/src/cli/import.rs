//! `portico import`.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::{
    core::v1::ConfigMap,
    networking::v1::{Ingress, IngressClass},
};
use kube::api::ApiResource;
use portico_api::{Exposure, Implementation, Phase};
use portico_plan as plan;
use portico_plan::ChildKind;
use portico_translate::nginx::settings::headers;

use super::{
    connection::Connection,
    exit::FINDING,
    output,
    overview::{Cause, Host, Page},
    reader::Reader,
    scope::Scope,
};
use crate::{
    import,
    import::{Gateway, Imported, Input, Live, Prospects},
    manifest,
};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Ingresses, Services and ingress-nginx's ConfigMap: a file, a folder, or - for stdin [default: those in the cluster]
    #[arg(short, long = "filename", value_name = "FILE|DIR|-")]
    filenames: Vec<PathBuf>,
    /// Take the Services over too, where an Exposure can say all that they do
    #[arg(long)]
    own_services: bool,
    /// Print only the classes that follow the Ingresses, which then stay their owners'
    #[arg(long, conflicts_with = "own_services")]
    follow: bool,
    /// Also write the report to this file, as JSON
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Also write a page that shows which hosts would move, and what holds the rest
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// The page's: Standard, Traefik or EnvoyGateway [default: that on which most hosts move]
    #[arg(long, value_name = "NAME", requires = "html", value_parser = parse_implementation)]
    implementation: Option<Implementation>,
    /// Write a file for each namespace into this folder, and one for the classes, instead of printing
    #[arg(long, value_name = "DIR")]
    output_dir: Option<PathBuf>,
    /// Report on each object too
    #[arg(short, long)]
    verbose: bool,
    #[command(flatten)]
    scope: Scope,
}

pub(super) fn parse_implementation(text: &str) -> Result<Implementation, &'static str> {
    let mut all =
        [Implementation::Standard, Implementation::Traefik, Implementation::EnvoyGateway].into_iter();
    all.find(|known| format!("{known:?}").eq_ignore_ascii_case(text))
        .ok_or("choose Standard, Traefik or EnvoyGateway")
}

pub(super) async fn run(args: &Args, connection: &Connection) -> Result<ExitCode> {
    let documents = manifest::read(&args.filenames)?;
    let input = if args.filenames.is_empty() {
        Input::from_cluster(live(&Reader(connection.client().await?), &args.scope).await?)
    } else {
        Input::from_documents(&documents, args.scope.namespace.as_deref())?
    };
    let imported =
        if args.follow { import::follow(&input) } else { import::import(&input, args.own_services) };
    let files = files(&imported)?;
    if let Some(path) = &args.report {
        let json = serde_json::to_string_pretty(&imported.report)? + "\n";
        fs::write(path, json).with_context(|| format!("cannot write {}", path.display()))?;
    }
    if let Some(path) = &args.html {
        let html = page(imported.report.prospects(&input, args.implementation)).html(jiff::Timestamp::now());
        fs::write(path, html).with_context(|| format!("cannot write {}", path.display()))?;
    }
    match &args.output_dir {
        Some(folder) => write_files(folder, &files)?,
        None => output::print(&files.into_iter().map(|(_, text)| text).collect::<Vec<_>>().join("---\n"))?,
    }
    output::inform(&imported.report.text(args.verbose));
    Ok(if imported.report.is_complete() { ExitCode::SUCCESS } else { FINDING.into() })
}

fn page(Prospects { implementation, hosts, totals, notes }: Prospects) -> Page {
    let cause = |(label, text): (String, String)| {
        let (message, remedy) = text.rsplit_once("; ").unwrap_or((&text, ""));
        Cause { label, message: message.to_owned(), remedy: remedy.to_owned() }
    };
    let hosts = hosts.into_iter().map(|(name, prospect)| Host {
        name,
        namespaces: prospect.namespaces,
        phase: if prospect.holds.is_empty() { Phase::Ready } else { Phase::Held },
        causes: prospect.holds.into_iter().map(cause).collect(),
        ..Host::default()
    });
    let totals: Vec<_> = totals.iter().map(|(name, count)| format!("{count} on {name}")).collect();
    Page {
        scope: format!("a forecast for {implementation}"),
        hosts: hosts.collect(),
        verdict: vec![
            format!("With no hand work: {}.", totals.join(", ")),
            "This assumes a Gateway with both listeners, which sees each client's own address.".into(),
        ],
        notes,
    }
}

/// The output by the name of its file. No namespace's name has an underscore, and it sorts before letters.
fn files(imported: &Imported) -> Result<Vec<(String, String)>> {
    let classes = imported.classes.iter().map(manifest::to_yaml).collect::<Result<Vec<_>, _>>()?;
    let mut files = Vec::new();
    if !classes.is_empty() {
        files.push(("_classes.yaml".to_owned(), classes.join("---\n")));
    }
    for exposures in
        imported.exposures.chunk_by(|one, other| one.metadata.namespace == other.metadata.namespace)
    {
        let namespace = exposures[0].metadata.namespace.as_deref().unwrap_or("_no-namespace");
        let documents = exposures.iter().map(manifest::to_yaml).collect::<Result<Vec<_>, _>>()?;
        files.push((format!("{namespace}.yaml"), documents.join("---\n")));
    }
    Ok(files)
}

/// Writes none if one would replace a file that differs, since that may hold a person's edits.
pub(super) fn write_files(folder: &Path, files: &[(String, String)]) -> Result<()> {
    for (name, text) in files {
        let path = folder.join(name);
        ensure!(path.parent() == Some(folder), "{name:?} cannot name a file");
        let differs = path.exists() && !fs::read(&path).is_ok_and(|old| old == text.as_bytes());
        ensure!(!differs, "{} exists and differs; move it away, or give another folder", path.display());
    }
    fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    for (name, text) in files {
        let path = folder.join(name);
        fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}

async fn live(reader: &Reader, scope: &Scope) -> Result<Live> {
    let namespace = scope.resolve(&reader.0);
    let exposures = reader.list_untyped(&ApiResource::erase::<Exposure>(&()), namespace).await?;
    // They only settle which classes are ingress-nginx's, and a tenant may not be allowed to list them.
    let ingress_classes: Vec<_> = reader.list(None).await.unwrap_or_default();
    Ok(Live {
        ingresses: reader.list(namespace).await?,
        neighbours: neighbours(reader, namespace).await,
        services: reader.list(namespace).await?,
        config_maps: config_maps(reader, &ingress_classes).await,
        ingress_classes,
        exposures: exposures.into_iter().flatten().map(|exposure| exposure.metadata).collect(),
        classes: reader.list(None).await?,
        gateways: gateways(reader).await,
    })
}

/// None, unless the user may see them all.
async fn gateways(reader: &Reader) -> Vec<Gateway> {
    let all = reader.objects(&plan::kit_kind(ChildKind::Gateway), None).await;
    all.into_iter().flatten().flatten().filter_map(|object| Gateway::read(&object)).collect()
}

/// ingress-nginx's ConfigMaps in every namespace or, without that right, in those where it is likely to be. The
/// report says for which classes there was none.
pub(super) async fn config_maps(reader: &Reader, classes: &[IngressClass]) -> Vec<ConfigMap> {
    let likely: BTreeSet<_> =
        classes.iter().map(Some).chain([None]).flat_map(import::trusted_namespaces).collect();
    let mut found = BTreeMap::new();
    for selector in import::SELECTORS {
        for namespace in [None].into_iter().chain(likely.iter().copied().map(Some)) {
            let Ok(listed) = reader.list_labelled::<ConfigMap>(namespace, selector).await else { continue };
            found.extend(listed.into_iter().map(|object| (object.metadata.uid.clone(), object)));
            if namespace.is_none() {
                break;
            }
        }
    }
    let (namespace, name) = import::UNLABELLED;
    let unlabelled = reader.get::<ConfigMap>(namespace, name).await.ok().flatten();
    found.extend(unlabelled.map(|config_map| (config_map.metadata.uid.clone(), config_map)));
    let mut further = BTreeSet::new();
    for config_map in found.values() {
        let namespace = config_map.metadata.namespace.as_deref().unwrap_or_default();
        let streams = import::STREAM_CONFIG_MAPS.map(|name| (namespace, name));
        let named = config_map.data.iter().flat_map(headers::config_maps).chain(streams);
        further.extend(named.map(|(namespace, name)| (namespace.to_owned(), name.to_owned())));
    }
    for (namespace, name) in further {
        let named = reader.get::<ConfigMap>(&namespace, &name).await.ok().flatten();
        found.extend(named.map(|config_map| (config_map.metadata.uid.clone(), config_map)));
    }
    found.into_values().collect()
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
