//! `compare` on the tables of one large host, and on patterns that explode. It runs in this process.

use std::process;

use anyhow::{Result, ensure};
use k8s_openapi::api::networking::v1::Ingress;
use portico_api::{GatewaySettings, StringMap};
use portico_translate::{
    ChildKind, Lookup,
    emit::gateway::{Address, Implementation, Stored, Surroundings},
    host::{Difference, Kind, TooComplex, compare},
    nginx::{Controller, PREFIX},
};
use serde_json::{Value, json};

use crate::{
    options::Options,
    report::{Figure, Report, heading},
    usage,
    workload::NAMESPACE,
};

const HOST: &str = "shop.test";
const RUNS: usize = 5;
const UNKNOWN: Surroundings<'static> = Surroundings { services: &|_, _| Lookup::Unknown, labels: &|_| None };

type Outcome = Result<Vec<Difference>, TooComplex>;

/// One path, as an Ingress has it and as Traefik does.
struct Path {
    old: String,
    new: Value,
    /// The pattern whose second group is the backend's path.
    rewrite: Option<String>,
}

pub(super) fn run(options: &Options, report: &mut Report) -> Result<()> {
    heading("compare, of ingress-nginx and Traefik on one host: CPU time, with building both tables");
    let count = options.shrunk(1000);
    for (label, path) in [("prefixes", prefix as fn(&str) -> Path), ("patterns with rewrites", rewritten)] {
        let paths: Vec<_> = (0..count).map(|number| path(&name(number))).collect();
        let (seconds, outcome) = measure(&paths)?;
        let differences = outcome?;
        // A twin differs only on oddly spelt paths.
        let is_wrong = |difference: &&Difference| {
            difference.request.has_a_plain_path() && !matches!(difference.kind, Kind::Harmless(_))
        };
        let wrong = differences.iter().find(is_wrong).map(ToString::to_string);
        ensure!(wrong.is_none(), "the two sides differ: {}", wrong.unwrap_or_default());
        let figure = Figure::new(format!("{count} {label}"), seconds).unit("s", 2).at_most(Some(1.0));
        report.add(&figure.note(format!("{} differences", differences.len())));
    }
    for text in ["/.*a.{40}$", "/(((a{1000}){1000}){1000}){1000}"] {
        let path = Path { old: text.into(), new: pattern(&format!("(?i)^{text}")), rewrite: None };
        let (seconds, outcome) = measure(&[path])?;
        let how = match outcome {
            Err(TooComplex) => "refused by compare",
            Ok(differences) => {
                let is_in_doubt = differences.iter().any(|difference| difference.old.doubt.is_some());
                ensure!(is_in_doubt, "{text} was not refused");
                "refused as it is read"
            }
        };
        report.add(&Figure::new(text, seconds).unit("s", 2).at_most(Some(0.1)).note(how));
    }
    Ok(())
}

/// Names that soon part ways, as real ones do, give the automata more states than a common start would.
fn name(number: usize) -> String {
    format!("{:04x}-service", number * 40_503 % 65_536)
}

fn prefix(name: &str) -> Path {
    Path { old: format!("/{name}"), new: json!({"value": format!("/{name}")}), rewrite: None }
}

fn rewritten(name: &str) -> Path {
    let old = format!("/{name}(/|$)(.*)");
    let new = format!("(?i)^{old}");
    Path { old, new: pattern(&new), rewrite: Some(new) }
}

fn pattern(text: &str) -> Value {
    json!({"type": "RegularExpression", "value": text})
}

/// The seconds of each run, and what they come to.
fn measure(paths: &[Path]) -> Result<(Vec<f64>, Outcome)> {
    let ingresses = paths.iter().enumerate().map(ingress).collect::<Result<Vec<_>>>()?;
    let objects: Vec<_> = paths.iter().enumerate().flat_map(twin).collect();
    let gateway: GatewaySettings = serde_json::from_value(json!({"name": "edge"}))?;
    let (mut seconds, mut outcome) = (Vec::new(), Ok(Vec::new()));
    for _ in 0..RUNS {
        let before = usage::cpu(process::id())?;
        let old = Controller::new(&ingresses, &StringMap::new(), UNKNOWN.services).table(HOST);
        let new = Address::new(Implementation::Traefik, (NAMESPACE, &gateway), &objects, UNKNOWN).table(HOST);
        outcome = compare(&old, &new);
        seconds.push(usage::cpu(process::id())? - before);
    }
    Ok((seconds, outcome))
}

fn ingress((number, path): (usize, &Path)) -> Result<Ingress> {
    let mut annotations = StringMap::new();
    if path.new["type"].is_string() {
        annotations.insert(format!("{PREFIX}use-regex"), "true".into());
    }
    if path.rewrite.is_some() {
        annotations.insert(format!("{PREFIX}rewrite-target"), "/$2".into());
    }
    let name = format!("app-{number}");
    let backend = json!({"service": {"name": name, "port": {"number": 80}}});
    let paths = json!([{"path": path.old, "pathType": "ImplementationSpecific", "backend": backend}]);
    Ok(serde_json::from_value(json!({
        "metadata": {"name": name, "namespace": NAMESPACE, "annotations": annotations},
        "spec": {"rules": [{"host": HOST, "http": {"paths": paths}}]},
    }))?)
}

fn twin((number, path): (usize, &Path)) -> Vec<Stored> {
    let name = format!("app-{number}");
    let stored =
        |kind, spec| Stored { kind, namespace: NAMESPACE.into(), name: name.clone(), created: None, spec };
    let (mut objects, mut filters) = (Vec::new(), Vec::new());
    if let Some(regex) = &path.rewrite {
        objects.push(stored(
            ChildKind::Middleware,
            json!({"replacePathRegex": {"regex": regex, "replacement": "/$2"}}),
        ));
        let middleware = json!({"group": "traefik.io", "kind": "Middleware", "name": name});
        filters.push(json!({"type": "ExtensionRef", "extensionRef": middleware}));
    }
    let rule = json!({"matches": [{"path": path.new}], "filters": filters, "backendRefs": [{"name": name, "port": 80}]});
    objects.push(stored(
        ChildKind::HttpRoute,
        json!({"parentRefs": [{"name": "edge"}], "hostnames": [HOST], "rules": [rule]}),
    ));
    objects
}
