//! Ingresses for ingress-nginx as routes, and back.

use std::collections::BTreeMap;

use k8s_openapi::api::networking::v1::Ingress;
use portico_api::{Reason, RouteApi, StringMap};
use portico_translate::{
    Route,
    emit::{Target, emit, ingress::IngressTarget},
    from_ingress::{self, Reading},
    nginx::{self, Neighbours, PREFIX, Servers, Spelling},
    to_exposure,
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::{class, exposure, translate, yaml};

const CLASS: &str = "{ingress: {className: nginx, dialect: Nginx}}";

/// An Ingress for a.test. Its paths are a Prefix unless they start with `=`, or `~` for ImplementationSpecific.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    /// Without the prefix, unless they have one.
    #[serde(default)]
    with: StringMap,
    paths: Option<Vec<String>>,
    /// A merge patch.
    #[serde(default)]
    spec: Value,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Read {
    ingress: Written,
    beside: Option<Written>,
    /// The first route, without its port, nor its hosts if they are only a.test. Absent if nothing is read.
    route: Option<Value>,
    /// The annotations that stay, where others are read.
    #[serde(default)]
    left: Vec<String>,
    /// A part of the reason why it cannot share its host.
    held: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Write {
    route: Value,
    /// Each Ingress's paths and annotations.
    #[serde(default)]
    ingresses: Vec<(Vec<String>, StringMap)>,
    /// The field that is Unsupported.
    refused: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Cases {
    read: BTreeMap<String, Read>,
    write: BTreeMap<String, Write>,
}

fn cases() -> Cases {
    yaml(include_str!("nginx.yaml"))
}

fn full(key: &str) -> String {
    if key.contains('/') { key.to_owned() } else { [PREFIX, key].concat() }
}

impl Written {
    fn ingress(&self, name: &str) -> Ingress {
        let paths = self.paths.clone().unwrap_or_else(|| vec!["/".into()]);
        let paths = paths.iter().map(|path| {
            let (type_, path) = match path.split_at(1) {
                ("=", path) => ("Exact", path),
                ("~", path) => ("ImplementationSpecific", path),
                _ => ("Prefix", &**path),
            };
            json!({"path": path, "pathType": type_, "backend": {"service": {"name": "shop", "port": {"number": 80}}}})
        });
        let paths: Vec<_> = paths.collect();
        let http = (!paths.is_empty()).then(|| json!({"paths": paths}));
        let mut spec = json!({"ingressClassName": "nginx", "rules": [{"host": "a.test", "http": http}]});
        self.spec.is_object().then(|| json_patch::merge(&mut spec, &self.spec));
        let annotations: BTreeMap<_, _> = self.with.iter().map(|(key, value)| (full(key), value)).collect();
        let metadata = json!({"name": name, "namespace": "ns", "annotations": annotations});
        serde_json::from_value(json!({"metadata": metadata, "spec": spec})).unwrap()
    }
}

fn read(reading: &Reading, around: Neighbours<'_>) -> Route {
    let mut route = reading.route.clone();
    nginx::read(&mut route, around);
    route
}

fn spelling(ingress: &Ingress) -> Spelling {
    let annotations = ingress.metadata.annotations.clone().unwrap_or_default();
    Spelling { spec: ingress.spec.clone().unwrap(), annotations }
}

/// The route's only Ingress, where `live` is adopted.
fn write(route: &Route, live: Option<&Ingress>) -> Ingress {
    let class = class(CLASS, &Value::Null);
    let existing = live.iter().map(|live| ("shop".to_owned(), spelling(live))).collect();
    let target =
        IngressTarget { settings: class.ingress.as_ref(), existing, adopts: true, ..Default::default() };
    let manifests = emit(route, &Target::Ingress(target)).unwrap();
    let [mut ingress]: [Ingress; 1] = serde_json::from_value(json!(manifests)).unwrap();
    ingress.metadata.namespace = Some("ns".into());
    ingress
}

fn for_each_read(check: impl Fn(&str, &Read, &Reading, Neighbours<'_>)) {
    for (name, case) in &cases().read {
        let reading = from_ingress::read(&case.ingress.ingress("shop")).unwrap();
        let other = case.beside.as_ref().map(|other| from_ingress::read(&other.ingress("other")).unwrap());
        let mut servers = Servers::default();
        other.iter().chain([&reading]).for_each(|reading| servers.add(reading, false));
        check(name, case, &reading, servers.around(&reading));
    }
}

#[test]
fn annotations_become_fields_or_stay() {
    for_each_read(|name, case, reading, around| {
        let mut route = read(reading, around);
        match (around.conflict(&reading.route, &route), &case.held) {
            (Some(cause), Some(part)) => assert!(cause.contains(part), "{name}: {cause}"),
            (cause, part) => assert_eq!(&cause, part, "{name}"),
        }
        let Some(expected) = &case.route else { return assert_eq!(route, reading.route, "{name}") };
        let left: Vec<_> = route.annotations.ingress.take().unwrap().into_keys().collect();
        assert_eq!(left, case.left.iter().map(|key| full(key)).collect::<Vec<_>>(), "{name}");
        let mut routes = json!(to_exposure::routes(&route, Some("shop")));
        exposure(&routes);
        for route in routes.as_array_mut().unwrap() {
            route.as_object_mut().unwrap().retain(|key, value| key != "port" && *value != json!(["a.test"]));
        }
        assert_eq!(if expected.is_array() { &routes } else { &routes[0] }, expected, "{name}");
    });
}

#[test]
fn what_is_read_is_written_as_one_ingress_that_reads_the_same() {
    for_each_read(|name, _, reading, around| {
        let route = read(reading, around);
        assert_eq!(read(&from_ingress::read(&write(&route, None)).unwrap(), around), route, "{name}");
    });
}

#[test]
fn an_adopted_ingress_is_left_as_it_was() {
    for_each_read(|name, case, reading, around| {
        let live = case.ingress.ingress("shop");
        if case.beside.is_none() {
            assert_eq!(spelling(&write(&read(reading, around), Some(&live))), spelling(&live), "{name}");
        }
    });
}

#[test]
fn an_edit_is_not_overridden_by_the_adopted_spelling() {
    let ingress = |with: &str| yaml::<Written>(&format!("with: {{{with}}}")).ingress("shop");
    let live = ingress("allowlist-source-range: 10.0.0.0/8, limit-rps: '5', affinity: cookie");
    let edited = ingress("whitelist-source-range: 10.1.0.0/16, limit-rpm: '5'");
    let route = read(&from_ingress::read(&edited).unwrap(), Neighbours::default());
    let expected = "allowlist-source-range: 10.1.0.0/16, whitelist-source-range: 10.1.0.0/16, limit-rpm: '5', \
                    limit-burst-multiplier: '5'";
    assert_eq!(spelling(&write(&route, Some(&live))), spelling(&ingress(expected)));
}

#[test]
fn fields_become_annotations_or_are_refused() {
    for (name, case) in cases().write {
        let mut route = json!({"hosts": ["a.test"]});
        json_patch::merge(&mut route, &case.route);
        let (mut ingresses, mut refused) = (Vec::new(), None);
        match translate(&exposure(&json!([route])), RouteApi::Ingress, &class(CLASS, &Value::Null)) {
            Ok(manifests) => ingresses = serde_json::from_value::<Vec<Ingress>>(json!(manifests)).unwrap(),
            Err(problem) => refused = Some((problem.reason, problem.field.replace("spec.routes[0].", ""))),
        }
        let ingresses = ingresses.iter().map(spelling).map(|Spelling { spec, annotations }| {
            let paths =
                spec.rules.into_iter().flatten().filter_map(|rule| rule.http).flat_map(|http| http.paths);
            let own = annotations
                .into_iter()
                .filter_map(|(key, value)| Some((key.strip_prefix(PREFIX)?.into(), value)));
            (paths.filter_map(|path| path.path).collect(), own.collect())
        });
        let expected = (case.ingresses, case.refused.map(|field| (Reason::Unsupported, field)));
        assert_eq!((ingresses.collect(), refused), expected, "{name}");
    }
}
