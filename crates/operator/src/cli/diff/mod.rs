//! `portico diff`. It fills the operator's own caches and asks its own planner, and only ever reads.

mod forecast;
mod proposed;
mod unified;

use std::{collections::BTreeMap, path::PathBuf, process::ExitCode, time::Duration};

use anyhow::{Result, bail};
use jiff::Timestamp;
use portico_api::{DEFAULT_CLASS, Exposure};
use portico_kit::{Cache, CacheState, Cluster, Error, Key};

use self::{forecast::forecast, proposed::Proposed, unified::unified};
use super::{
    connection::Connection,
    exit::FINDING,
    output::{self, Palette},
    render,
};
use crate::{
    controllers::{Caches, Live, MANAGER, read_exposure},
    manifest,
    plan::{ChildKind, Offline},
};

/// Stands in owner references for the uid of an Exposure that is not stored yet.
const FUTURE_UID: &str = "(not yet assigned)";

#[derive(clap::Args)]
pub(super) struct Args {
    /// Exposures and classes: a file, a folder, or - for stdin
    #[arg(short, long = "filename", required = true, value_name = "FILE|DIR|-")]
    filenames: Vec<PathBuf>,
    /// The namespace of objects that name none [default: the kubeconfig context's]
    #[arg(short, long, value_name = "NAME")]
    namespace: Option<String>,
    /// The cluster's DNS suffix, as the operator was given it
    #[arg(long, env = "PORTICO_CLUSTER_DOMAIN", value_name = "DOMAIN", default_value = "cluster.local")]
    cluster_domain: String,
}

pub(super) async fn run(args: &Args, connection: &Connection) -> Result<ExitCode> {
    let documents = manifest::read(&args.filenames)?;
    let client = connection.client().await?;
    let namespace = args.namespace.as_deref().unwrap_or(client.default_namespace());
    let (given, exposures) = render::gather(&documents, namespace, None)?;
    if exposures.is_empty() && given.classes.is_empty() {
        bail!("the input holds no Exposure and no ExposureClass");
    }
    let mut exposures: BTreeMap<_, _> = exposures.into_iter().map(|(_, own)| (key(&own), own)).collect();
    let caches = look(client, &given, &exposures).await?;
    for stored in caches.exposures().all().iter().filter(|stored| stored.deleted().is_none()) {
        if let (exposure, None) = read_exposure(stored)
            && class_names(&exposure).any(|name| given.classes.contains_key(name))
        {
            exposures.entry(stored.key().clone()).or_insert(exposure);
        }
    }

    let live = Live { caches: &caches, cluster_domain: &args.cluster_domain };
    let (proposed, now, palette) =
        (Proposed { live: &live, given: &given }, Timestamp::now(), Palette::for_stdout());
    let (mut text, mut affected) = (String::new(), Vec::new());
    for (key, mut exposure) in exposures {
        let stored = caches.exposures().get(&key).map(|stored| read_exposure(&stored).0);
        exposure.metadata.uid =
            stored.as_ref().map_or(Some(FUTURE_UID.into()), |own| own.metadata.uid.clone());
        exposure.status = stored.as_ref().and_then(|stored| stored.status.clone());
        let before = stored.map(|stored| forecast(&stored, &live, now)).unwrap_or_default();
        let after = forecast(&exposure, &proposed, now);

        // What the operator is already waiting for, or already refuses, is no change.
        let mut lines = Vec::new();
        for problem in &after.problems {
            if before.problems.contains(problem) {
                output::inform(&format!(
                    "warning: Exposure {key} stays not ready: {}: {problem}",
                    problem.reason
                ));
            } else {
                lines.push(format!("# would not be ready: {}: {problem}\n", problem.reason));
            }
        }
        lines.extend(after.consequences.difference(&before.consequences).map(|own| format!("# {own}\n")));
        lines.extend(
            before.consequences.difference(&after.consequences).map(|own| format!("# no longer: {own}\n")),
        );
        let retirements = after.retirements.iter().filter(|change| !before.retirements.contains(change));
        for change in after.changes.iter().chain(retirements) {
            lines.push(unified(change, palette)?);
        }
        if !lines.is_empty() {
            text.extend([format!("# Exposure {key}\n")].into_iter().chain(lines));
            affected.push(exposure);
        }
    }
    output::print(&text)?;
    for class in given.classes.keys() {
        let users = affected.iter().filter(|exposure| class_names(exposure).any(|name| name == class));
        let users: Vec<_> = users.map(|exposure| key(exposure).to_string()).collect();
        if !users.is_empty() {
            output::inform(&format!("ExposureClass {class} affects {}", users.join(", ")));
        }
    }
    Ok(if affected.is_empty() { ExitCode::SUCCESS } else { FINDING.into() })
}

fn key(exposure: &Exposure) -> Key {
    Key::new(exposure.metadata.namespace.as_deref().unwrap_or_default(), exposure.name())
}

fn class_names(exposure: &Exposure) -> impl Iterator<Item = &str> {
    let of_routes = exposure.spec.routes.iter().filter_map(|route| route.class_name.as_deref());
    of_routes.chain([exposure.spec.class_name.as_deref().unwrap_or(DEFAULT_CLASS)])
}

/// The whole cluster or, for a tenant who may not see it, the namespaces of the given Exposures.
async fn look(client: kube::Client, given: &Offline, exposures: &BTreeMap<Key, Exposure>) -> Result<Caches> {
    let filled = match fill(&Cluster::new(client.clone(), MANAGER), true).await {
        Err(error) if error.code() == Some(403) && given.classes.is_empty() => {
            output::inform(
                "note: you may not list the whole cluster, so other namespaces' hosts are not checked",
            );
            let namespaces = exposures.keys().map(|key| key.namespace().to_owned());
            fill(&Cluster::new(client, MANAGER).in_namespaces(namespaces), false).await
        }
        filled => filled,
    };
    match filled {
        Err(error) if error.code() == Some(404) || matches!(error, Error::NotServed(_)) => {
            bail!("{error}; to install Portico's CRDs, run: portico crds | kubectl apply -f -")
        }
        filled => Ok(filled?),
    }
}

/// The operator would retry for ever; a command gives up on the first failure of a kind that it needs.
async fn fill(cluster: &Cluster, cluster_wide: bool) -> Result<Caches, Error> {
    let caches = Caches::new(cluster, cluster_wide).untrimmed();
    let failure = async {
        let kinds = ChildKind::ALL.into_iter().filter(|kind| !kind.is_optional()).map(|kind| caches.of(kind));
        let needed: Vec<_> = [caches.exposures(), caches.classes()]
            .into_iter()
            .chain(kinds)
            .chain(caches.namespaces())
            .collect();
        loop {
            let unlisted = needed.iter().filter(|cache| cache.state() != CacheState::Synced);
            if let Some(problem) = unlisted.copied().find_map(Cache::problem) {
                return problem;
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::select! {
        () = caches.ready_for_planning() => {}
        problem = failure => return Err(problem),
    }
    Ok(caches)
}
