//! The output as YAML, in the order in which it is safe to apply and easy to read.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::{convert::Export, input::Input, names::Plain};
use crate::manifest;

/// These fields come first, in this order, and the others by their names.
const LEADING: [&str; 17] = [
    "apiVersion",
    "group",
    "kind",
    "type",
    "name",
    "namespace",
    "metadata",
    "gatewayClassName",
    "parentRef",
    "parentRefs",
    "targetRefs",
    "hostname",
    "hostnames",
    "matches",
    "filters",
    "secretName",
    "issuerRef",
];

/// Nothing comes before what it names, and no open route before a guarded one whose requests it could take.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum ApplyOrder {
    Certificate,
    FilterOrPolicy,
    Listener,
    GuardedRoute,
    OpenRoute,
}

/// Each namespace's objects, by the name of its file.
pub(super) fn files(export: &Export, input: &Input<'_>) -> Result<Vec<(String, String)>> {
    let mut namespaces = BTreeMap::<_, BTreeMap<_, _>>::new();
    for plain @ Plain { object, .. } in export.groups.iter().flat_map(|group| &group.objects) {
        let place = (stage(plain), object.name.as_str(), object.kind.name());
        namespaces.entry(object.namespace.as_str()).or_default().insert(place, manifest_of(plain, input));
    }
    for renewal in export.groups.iter().flat_map(|group| &group.renewals) {
        let (Some(spec), key) = (&renewal.spec, &renewal.certificate) else { continue };
        let mut metadata = json!({"name": key.name(), "namespace": key.namespace()});
        if !renewal.labels.is_empty() {
            metadata["labels"] = json!(renewal.labels);
        }
        let certificate = json!({"apiVersion": "cert-manager.io/v1", "kind": "Certificate", "metadata": metadata, "spec": spec});
        namespaces
            .entry(key.namespace())
            .or_default()
            .insert((ApplyOrder::Certificate, key.name(), ""), certificate);
    }
    let shared = sharing_namespaces(export);
    let (mut files, mut last) = (Vec::new(), Vec::new());
    for (namespace, mut objects) in namespaces {
        if shared.contains(namespace) {
            let open = objects.split_off(&(ApplyOrder::OpenRoute, "", ""));
            last.extend(file(format!("~{namespace}.yaml"), open.values())?);
        }
        files.extend(file(format!("{namespace}.yaml"), objects.values())?);
    }
    files.append(&mut last);
    Ok(files)
}

/// Those whose open routes could take the requests of another's guarded one. They get a file that sorts last.
fn sharing_namespaces(export: &Export) -> BTreeSet<&str> {
    let mut all = BTreeSet::new();
    for group in export.groups.iter().filter(|group| group.objects.iter().any(|plain| plain.is_guard)) {
        let namespaces: BTreeSet<_> =
            group.objects.iter().map(|plain| plain.object.namespace.as_str()).collect();
        if namespaces.len() > 1 {
            all.extend(namespaces);
        }
    }
    all
}

fn file<'o>(name: String, objects: impl Iterator<Item = &'o Value>) -> Result<Option<(String, String)>> {
    let documents =
        objects.map(|object| manifest::to_yaml(&Ordered(object))).collect::<Result<Vec<_>, _>>()?;
    Ok((!documents.is_empty()).then(|| (name, documents.join("---\n"))))
}

fn stage(Plain { object, is_guard, .. }: &Plain) -> ApplyOrder {
    match (object.kind.carries_traffic(), is_guard) {
        (true, true) => ApplyOrder::GuardedRoute,
        (true, false) => ApplyOrder::OpenRoute,
        (false, _) if object.kind.has_acceptance() => ApplyOrder::Listener,
        (false, _) => ApplyOrder::FilterOrPolicy,
    }
}

fn manifest_of(Plain { object, annotations, .. }: &Plain, input: &Input<'_>) -> Value {
    let mut metadata = json!({"name": object.name, "namespace": object.namespace});
    if !annotations.is_empty() {
        metadata["annotations"] = json!(annotations);
    }
    let served = input.api_versions.get(&object.kind).cloned();
    let api_version = served.unwrap_or_else(|| object.kind.newest_api_version());
    json!({"apiVersion": api_version, "kind": object.kind.name(), "metadata": metadata, "spec": object.spec})
}

struct Ordered<'a>(&'a Value);

impl Serialize for Ordered<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Array(items) => serializer.collect_seq(items.iter().map(Ordered)),
            Value::Object(fields) => {
                let mut fields: Vec<_> = fields.iter().map(|(name, value)| (name, Ordered(value))).collect();
                fields.sort_by_key(|(name, _)| {
                    LEADING.iter().position(|first| first == name).unwrap_or(LEADING.len())
                });
                serializer.collect_map(fields)
            }
            leaf => leaf.serialize(serializer),
        }
    }
}
