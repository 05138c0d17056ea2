//! `portico render`.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    process::ExitCode,
};

use anyhow::{Result, bail};
use portico_api::{Exposure, Reason, Via};
use portico_kit::{Key, Object};
use portico_plan as plan;
use portico_plan::{
    Child, ChildKind, MANAGER, Move, NoCluster, Overlay, Plan, Problem, Report, Snapshot, Unsettled, follow,
    follow::Group, service_view,
};
use portico_translate::{emit::gateway::Gate, kinds::GATEWAY_GROUP, names::route_name};
use serde::de::DeserializeOwned;

use super::{exit::FINDING, following, gate_url::AssumedGate, output};
use crate::{manifest, manifest::Document};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Exposures, or a class with the Ingresses that it follows, and the objects that they refer to: a file, a folder, or - for stdin
    #[arg(short, long = "filename", required = true, value_name = "FILE|DIR|-")]
    filenames: Vec<PathBuf>,
    /// Show every route in this API: Auto, Ingress, Gateway, Istio or OpenShift
    #[arg(long, value_name = "API", value_parser = parse_via)]
    via: Option<Via>,
    /// The namespace of objects that name none
    #[arg(short, long, default_value = "default")]
    namespace: String,
    #[command(flatten)]
    gate: AssumedGate,
}

fn parse_via(text: &str) -> Result<Via, &'static str> {
    let all = [Via::Auto, Via::Ingress, Via::Gateway, Via::Istio, Via::OpenShift];
    let named = all.into_iter().find(|via| format!("{via:?}").eq_ignore_ascii_case(text));
    named.ok_or("choose Auto, Ingress, Gateway, Istio or OpenShift")
}

pub(super) fn run(args: &Args) -> Result<ExitCode> {
    let (documents, mut notes) = (manifest::read(&args.filenames)?, Vec::new());
    let Planned { exposures: all, twins } =
        plan_all(&documents, &args.namespace, args.via, args.gate.gate(), &mut notes)?;
    for note in notes {
        eprintln!("note: {note}");
    }
    if all.is_empty() && twins.is_empty() {
        eprintln!("note: the input holds no Exposure");
    }
    let (mut manifests, mut exit) = (Vec::new(), ExitCode::SUCCESS);
    for rendered @ Rendered { document, exposure, plan } in &all {
        for child in plan.children() {
            manifests.push(manifest::to_yaml(&manifest_of(child)?)?);
        }
        for (route, hold) in rendered.holds() {
            eprintln!("note: Exposure {}: route {route} is held: {hold}", exposure.name());
        }
        for assumption in &plan.assumptions {
            eprintln!("note: Exposure {}: {assumption}", exposure.name());
        }
        for problem in rendered.problems() {
            eprintln!("{}: {}", problem.reason, document.error(&problem.field, &problem.message));
            exit = ExitCode::from(FINDING);
        }
    }
    for (class, twin, document) in twins.iter().flat_map(Twins::each) {
        for child in twin.children() {
            manifests.push(manifest::to_yaml(&manifest_of(child)?)?);
        }
        for hold in class.holds_of(twin) {
            let told = hold.for_readers_in(twin.ingress.namespace());
            match document {
                Some(document) if hold.object.is_none() || twin.is_at_fault(hold) => {
                    let is_annotated = told.value.is_some();
                    let error = document
                        .error(if is_annotated { "metadata.annotations" } else { "spec" }, told.to_string());
                    eprintln!("{:?}: {error}", told.reason);
                    exit = ExitCode::from(FINDING);
                }
                _ => eprintln!("note: Ingress {} is held: {told}", twin.ingress.name()),
            }
        }
    }
    for assumption in twins.iter().flat_map(|twins| &twins.plan.classes).flat_map(|class| &class.assumptions)
    {
        eprintln!("note: {assumption}");
    }
    let of_twins = twins.iter().flat_map(Twins::each).flat_map(|(_, twin, _)| twin.children());
    for grant in args.gate.grants(all.iter().flat_map(|rendered| rendered.plan.children()).chain(of_twins)) {
        manifests.push(manifest::to_yaml(&grant)?);
    }
    output::print(&manifests.join("---\n"))?;
    Ok(exit)
}

pub(super) struct Planned<'a> {
    pub(super) exposures: Vec<Rendered<'a>>,
    pub(super) twins: Vec<Twins<'a>>,
}

/// The plan for a group of followed Ingresses in the files.
pub(super) struct Twins<'a> {
    documents: BTreeMap<Key, &'a Document>,
    plan: follow::Plan,
}

impl Twins<'_> {
    pub(super) fn each(
        &self,
    ) -> impl Iterator<Item = (&follow::ClassPlan, &follow::Twin, Option<&Document>)> {
        let twins =
            self.plan.classes.iter().flat_map(|class| class.twins.iter().map(move |twin| (class, twin)));
        twins.map(|(class, twin)| (class, twin, self.documents.get(&twin.ingress).copied()))
    }
}

/// The plan for an Exposure in the files.
pub(super) struct Rendered<'a> {
    document: &'a Document,
    pub(super) exposure: Exposure,
    pub(super) plan: Plan,
}

impl Rendered<'_> {
    /// Each with its route's name.
    pub(super) fn holds(&self) -> Vec<(&str, String)> {
        let mut all = Vec::new();
        for route in self.plan.routes.iter().filter(|route| route.blocked.is_none()) {
            let closed = route.apis().flat_map(|objects| objects.closed.clone());
            let holds = route.holds.iter().map(ToString::to_string).chain(closed);
            all.extend(holds.map(|hold| (route.name.as_str(), hold)));
        }
        all
    }

    pub(super) fn problems(&self) -> Vec<Problem> {
        let report = Report::new(&self.plan);
        // An Ingress to align exists only in the cluster, and is not ours to print.
        report.all_problems().filter(|problem| problem.reason != Reason::RouteNotFound).cloned().collect()
    }
}

/// What keeps a class from following goes into `notes`.
pub(super) fn plan_all<'a>(
    documents: &'a [Document],
    namespace: &str,
    via: Option<Via>,
    gate: Option<Gate>,
    notes: &mut Vec<String>,
) -> Result<Planned<'a>> {
    let base = NoCluster { gate, ..NoCluster::default() };
    let (mut snapshot, exposures) = gather(documents, namespace, via, &base)?;
    let ingresses = ingresses(documents, namespace);
    add_neighbours(&ingresses, &exposures, &snapshot);
    let (ingress_classes, config_maps) =
        (of_kind(documents, "IngressClass"), of_kind(documents, "ConfigMap"));
    notes.extend(following::assume_statuses(&mut snapshot, &ingress_classes, &config_maps));
    let now = jiff::Timestamp::now();
    let mut twins = Vec::new();
    for group in Group::all(ingresses.keys().cloned(), &snapshot) {
        let plan = follow::plan(&group, &snapshot, now);
        if !exposures.is_empty() {
            // An Exposure learns from these which of its neighbours are followed.
            let judged = follow::judge(&group, &plan, &follow::WriteOutcome::default(), &snapshot, now);
            for (key, status) in judged.moves.into_iter().filter_map(|(key, status)| Some((key, status?))) {
                snapshot.moves.entry(status.host.clone()).or_default().push(Move {
                    key,
                    status,
                    verified: None,
                });
            }
        }
        let documents = group.ingresses.keys().filter_map(|key| Some((key.clone(), ingresses.get(key)?.0)));
        twins.push(Twins { documents: documents.collect(), plan });
    }
    let planned = exposures.into_iter().map(|(document, exposure)| {
        let plan = plan::plan(&exposure, &snapshot, now);
        Rendered { document, exposure, plan }
    });
    let mut exposures: Vec<_> = planned.collect();
    let of_twins = twins.iter_mut().map(|twins| &mut twins.plan as &mut dyn Unsettled);
    let of_exposures = exposures.iter_mut().map(|rendered| rendered as &mut dyn Unsettled);
    plan::settle(&mut of_twins.chain(of_exposures).collect::<Vec<_>>(), &snapshot);
    Ok(Planned { exposures, twins })
}

impl Unsettled for Rendered<'_> {
    fn hosts(&self) -> Vec<BTreeSet<&str>> {
        self.plan.routes.iter().map(|route| route.hosts.iter().map(String::as_str).collect()).collect()
    }

    fn children(&self) -> Vec<&Child> {
        self.plan.children().collect()
    }

    fn plan_again(&mut self, snapshot: &dyn Snapshot) {
        self.plan = plan::plan(&self.exposure, snapshot, jiff::Timestamp::now());
    }
}

pub(super) fn manifest_of(child: &Child) -> Result<serde_json::Value> {
    let mut manifest = child.intent.preview(None)?.after;
    let identity = child.manifest();
    for field in ["apiVersion", "kind"] {
        manifest[field] = identity[field].clone();
    }
    for field in ["name", "namespace"] {
        manifest["metadata"][field] = identity["metadata"][field].clone();
    }
    Ok(manifest)
}

fn of_kind<K: DeserializeOwned>(documents: &[Document], kind: &str) -> Vec<K> {
    documents
        .iter()
        .filter(|document| document.kind() == kind)
        .filter_map(|document| document.parse().ok())
        .collect()
}

/// The Ingresses among the documents. They only bear on Exposures, so one that cannot be read is passed over.
pub(super) fn ingresses<'a>(
    documents: &'a [Document],
    namespace: &str,
) -> BTreeMap<Key, (&'a Document, Object)> {
    let read = |document: &Document| {
        let mut ingress: k8s_openapi::api::networking::v1::Ingress = document.parse()?;
        ingress.metadata.namespace.get_or_insert_with(|| namespace.to_owned());
        anyhow::Ok(Object::from_json(&serde_json::to_vec(&ingress)?, MANAGER)?)
    };
    let given = documents
        .iter()
        .filter(|document| document.kind() == "Ingress" && document.api_version() == "networking.k8s.io/v1");
    let readable = given.filter_map(|document| {
        let ingress =
            read(document).inspect_err(|error| eprintln!("note: an Ingress is passed over: {error}")).ok()?;
        Some((ingress.key().clone(), (document, ingress)))
    });
    readable.collect()
}

/// Shows each host its Ingresses: those of the Exposures, and those in the files that none of them adopts.
fn add_neighbours(
    ingresses: &BTreeMap<Key, (&Document, Object)>,
    exposures: &[(&Document, Exposure)],
    snapshot: &Overlay<'_>,
) {
    plan::assume_ingresses(exposures.iter().map(|(_, exposure)| exposure), snapshot);
    let named = exposures.iter().flat_map(|(_, exposure)| {
        exposure
            .spec
            .routes
            .iter()
            .map(|route| plan::exposure_key(exposure).sibling(route_name(exposure, route)))
    });
    let named: BTreeSet<_> = named.collect();
    for (key, (_, ingress)) in ingresses {
        if snapshot.object(ChildKind::Ingress, key).is_none() && !named.contains(key) {
            snapshot.put_on_its_hosts(ChildKind::Ingress, ingress.clone());
        }
    }
}

/// The Exposures among the documents, and the classes, Services and Gateways that they may refer to.
pub(super) fn gather<'a, 'b>(
    documents: &'a [Document],
    namespace: &str,
    via: Option<Via>,
    base: &'b dyn Snapshot,
) -> Result<(Overlay<'b>, Vec<(&'a Document, Exposure)>)> {
    let (mut snapshot, mut exposures) = (Overlay::new(base), Vec::new());
    for document in documents {
        let namespace = document.text("metadata.namespace").unwrap_or(namespace);
        match document.kind() {
            "Exposure" => {
                let mut exposure = document.exposure()?;
                (exposure.metadata.namespace, exposure.metadata.uid) = (Some(namespace.to_owned()), None);
                for route in &mut exposure.spec.routes {
                    route.via = via.or(route.via);
                }
                snapshot.add_service_of(&exposure);
                exposures.push((document, exposure));
            }
            "ExposureClass" => {
                let class = document.class()?;
                snapshot.classes.insert(class.metadata.name.unwrap_or_default(), class.spec);
            }
            "Service" if document.api_version() == "v1" => {
                let service: k8s_openapi::api::core::v1::Service = document.parse()?;
                let service = Object::from_json(&serde_json::to_vec(&service)?, MANAGER)?;
                let key = Key::new(namespace, service.name());
                snapshot.services.entry(key).or_insert_with(|| service_view(&service));
            }
            kind @ ("Gateway" | "GatewayClass") if document.api_version().starts_with(GATEWAY_GROUP) => {
                let mut given: serde_json::Value = document.parse()?;
                if let Some(metadata) =
                    given.get_mut("metadata").and_then(|metadata| metadata.as_object_mut())
                {
                    metadata.insert("namespace".into(), namespace.into());
                }
                let Ok(object) = Object::from_json(&serde_json::to_vec(&given)?, MANAGER) else {
                    eprintln!("note: {}", document.error("metadata", "cannot be read, so it is passed over"));
                    continue;
                };
                if kind == "Gateway" {
                    snapshot.put(ChildKind::Gateway, object);
                } else {
                    snapshot.gateway_classes.insert(object.name().to_owned(), object.into());
                }
            }
            "Move" => {}
            _ if document.api_version().starts_with("portico.dev/") => {
                bail!(document.error("kind", "Portico has the kinds Exposure and ExposureClass"));
            }
            _ => {}
        }
    }
    Ok((snapshot, exposures))
}
