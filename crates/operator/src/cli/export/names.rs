//! Takes Portico's marks off a twin's objects, and names them after their Ingress.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use portico_api::StringMap;
use portico_kit::Key;
use portico_plan::{
    LiveObject,
    follow::{ClassPlan, Twin},
};
use portico_translate::{
    ChildKind,
    annotations::{FENCE_ANNOTATION, REFUSAL_ANNOTATION},
    emit::{Manifest, gateway::Stored},
    host::Source,
    kinds::AcceptedBy,
    names::{has_role, short_hash, twin_name},
};
use serde_json::Value;

/// Some implementations put an object's name in a label.
const MAX_NAME: usize = 63;
/// The fields in which one of a twin's objects names another.
const REFERENCES: [&str; 2] = ["name", "serversTransport"];

/// An object of the output.
pub(super) struct Plain {
    pub(super) object: Stored,
    /// The twin's object that it is made from.
    pub(super) was: Arc<Source>,
    pub(super) annotations: StringMap,
    /// Whether it refuses requests.
    pub(super) is_guard: bool,
}

pub(super) struct Namer {
    /// Each is kept for its Ingress's first route, whether or not that is exported now.
    ingresses: BTreeSet<Key>,
    given: BTreeSet<(ChildKind, Key)>,
    existing: BTreeMap<(ChildKind, String), Key>,
}

/// The new name of each object, by its old one.
type Names = BTreeMap<Key, String>;

impl Namer {
    pub(super) fn new<'a>(ingresses: impl Iterator<Item = &'a Key>, existing: &[LiveObject]) -> Self {
        let entry = |live: &LiveObject| (identity(live.kind, live.object.key()), live.object.key().clone());
        Self {
            ingresses: ingresses.cloned().collect(),
            given: BTreeSet::new(),
            existing: existing.iter().map(entry).collect(),
        }
    }

    /// Fails with the cause if a name is someone's already.
    pub(super) fn rename(&mut self, class: &ClassPlan) -> Result<Vec<Plain>, String> {
        let mut names = Names::new();
        // A filter of the user's own may not be in the input.
        let filters = class
            .objects()
            .into_iter()
            .flat_map(Stored::references)
            .filter(|(kind, ..)| kind.is_named_by_routes());
        self.given.extend(filters.map(|(kind, namespace, name)| (kind, Key::new(&namespace, &name))));
        for twin in &class.twins {
            for namesakes in namesakes(twin) {
                let old = twin.ingress.sibling(&namesakes[0].metadata.name);
                names.insert(old, self.name(&twin.ingress, &namesakes)?);
            }
        }
        let each = class.twins.iter().flat_map(|twin| twin.manifests().map(move |manifest| (twin, manifest)));
        Ok(each.map(|(twin, manifest)| plain(twin.ingress.namespace(), manifest, &names)).collect())
    }

    fn name(&mut self, ingress: &Key, namesakes: &[&Manifest]) -> Result<String, String> {
        let manifest =
            namesakes.iter().find(|manifest| manifest.kind.carries_traffic()).unwrap_or(&namesakes[0]);
        let kinds: Vec<_> = namesakes.iter().map(|manifest| manifest.kind).collect();
        let is_first = manifest.metadata.name == twin_name(ingress.name());
        let mut key = ingress.clone();
        if !is_first {
            let (role, mut number) = (role(ingress, manifest), 1);
            while self.ingresses.contains(&key)
                || kinds.iter().any(|kind| self.given.contains(&(*kind, key.clone())))
            {
                key = ingress.sibling(&further_name(ingress, manifest.kind, role, number));
                number += 1;
            }
        }
        for kind in &kinds {
            if let Some(existing) = self.existing.get(&identity(*kind, &key)) {
                return Err(format!(
                    "{kind} {existing} exists, and the output would take its name; if it is from an earlier export, \
                     go on with that one's steps, and otherwise rename it"
                ));
            }
            self.given.insert((*kind, key.clone()));
        }
        Ok(key.name().to_owned())
    }
}

/// The twin's objects, by name and in their order. A policy has its route's name, and keeps that.
fn namesakes(twin: &Twin) -> Vec<Vec<&Manifest>> {
    let mut all: Vec<Vec<&Manifest>> = Vec::new();
    for manifest in twin.manifests() {
        match all.iter_mut().find(|known| known[0].metadata.name == manifest.metadata.name) {
            Some(known) => known.push(manifest),
            None => all.push(vec![manifest]),
        }
    }
    all
}

/// What an object is for, in a word. Empty for a further part of the Ingress's route.
fn role<'m>(ingress: &Key, manifest: &'m Manifest) -> &'m str {
    let (name, marks) = (&manifest.metadata.name, &manifest.metadata.annotations);
    let is_a_hash = |word: &&str| word.len() == 8 && word.bytes().all(|digit| digit.is_ascii_hexdigit());
    match name.rsplit('-').find(|word| !is_a_hash(word)).unwrap_or_default() {
        _ if manifest.kind.row().accepted_by == AcceptedBy::Listeners => "https",
        _ if has_role(name, &twin_name(ingress.name()), "") => "",
        "aside" if marks.contains_key(REFUSAL_ANNOTATION) => "refusals",
        "aside" if marks.contains_key(FENCE_ANNOTATION) => "unrouted",
        "aside" => "extra",
        word => word,
    }
}

fn further_name(ingress: &Key, kind: ChildKind, role: &str, number: usize) -> String {
    let mut words = Vec::from_iter((!role.is_empty()).then(|| role.to_owned()));
    if number > 1 || role.is_empty() {
        words.push((number + usize::from(role.is_empty())).to_string());
    }
    let mut stem = ingress.name().to_owned();
    if is_traefiks(kind) {
        stem = hyphenated(&stem);
        // Traefik joins namespace and name with a hyphen, so `a-b/c` would be `a/b-c` to it.
        if ingress.namespace().contains('-') || stem.contains('-') {
            words.push(short_hash(&ingress.to_string()));
        }
    }
    let suffix = words.join("-");
    let stem = &stem[..stem.floor_char_boundary(MAX_NAME.saturating_sub(suffix.len() + 1))];
    format!("{}-{suffix}", stem.trim_end_matches(['-', '.']))
}

fn is_traefiks(kind: ChildKind) -> bool {
    kind.row().group == ChildKind::Middleware.row().group
}

fn hyphenated(text: &str) -> String {
    text.split(['.', '-', '/']).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-")
}

/// What no two objects may have in common.
fn identity(kind: ChildKind, key: &Key) -> (ChildKind, String) {
    (kind, if is_traefiks(kind) { hyphenated(&key.to_string()) } else { key.to_string() })
}

fn plain(namespace: &str, manifest: &Manifest, names: &Names) -> Plain {
    let mut object = Stored::planned(namespace, manifest);
    let was = object.source();
    if let Some(name) = names.get(&Key::new(namespace, &object.name)) {
        object.name.clone_from(name);
    }
    rename_references(&mut object.spec, namespace, names);
    // Routes name the whole object, and none of its listeners.
    let listeners = object.spec.get_mut("listeners").and_then(Value::as_array_mut);
    for (place, listener) in listeners.into_iter().flatten().enumerate() {
        listener["name"] = if place == 0 { "https".into() } else { format!("https-{}", place + 1).into() };
    }
    let mut annotations = manifest.metadata.annotations.clone();
    annotations.retain(|key, _| !key.starts_with("portico.dev/"));
    Plain { object, was, annotations, is_guard: manifest.is_guard }
}

fn rename_references(value: &mut Value, namespace: &str, names: &Names) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| rename_references(item, namespace, names)),
        Value::Object(fields) => {
            let home = fields.get("namespace").and_then(Value::as_str).unwrap_or(namespace).to_owned();
            let is_the_users = fields.get("kind").is_some_and(|kind| kind == "Service" || kind == "Secret");
            for (field, value) in fields {
                match value.as_str().and_then(|old| names.get(&Key::new(&home, old))) {
                    Some(new) if REFERENCES.contains(&field.as_str()) && !is_the_users => {
                        *value = new.clone().into();
                    }
                    _ => rename_references(value, namespace, names),
                }
            }
        }
        _ => {}
    }
}
