//! Traefik knows a backend or a Middleware by its namespace and name with a dash between, so `pay/eu-api` and
//! `pay-eu/api` are one to it. Such a name is the namespace's that used it first.

use std::collections::BTreeSet;

use jiff::Timestamp;
use portico_kit::{Key, Object};
use portico_translate::{
    ChildKind, Lookup,
    emit::{
        Manifest,
        gateway::{Implementation, Stored},
    },
};
use serde_json::Value;

use super::{
    LiveObject, Snapshot, closing,
    observe::{
        gateway_parts::{GatewaySpec, offer},
        spec,
    },
    stored,
};

/// The kinds whose objects use such names.
pub const KINDS: [ChildKind; 4] =
    [ChildKind::HttpRoute, ChildKind::GrpcRoute, ChildKind::TlsRoute, ChildKind::TraefikService];

/// The text as Traefik has it: each run of dashes and dots is one dash.
pub fn join(text: &str) -> String {
    text.split(['-', '.']).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-")
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Name {
    /// The kind that leads to this Service; or Middleware.
    kind: ChildKind,
    joined: String,
    port: Option<String>,
}

impl Name {
    fn new(kind: ChildKind, namespace: &str, name: &str, port: Option<String>) -> Self {
        Self { kind, joined: join(&format!("{namespace}-{name}")), port }
    }

    fn of_middleware(namespace: &str, name: &str) -> Self {
        Self::new(ChildKind::Middleware, namespace, name, None)
    }

    /// The other namespaces in which it could be used too.
    fn namespaces(&self, except: &str, joined_as: impl Fn(&str) -> Vec<String>) -> Vec<String> {
        let mut namespaces = Vec::new();
        for (end, _) in self.joined.match_indices('-') {
            let start = &self.joined[..end];
            namespaces.push(start.to_owned());
            namespaces.extend(joined_as(start));
        }
        namespaces.retain(|namespace| namespace != except);
        namespaces
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Each with the name as the object gives it.
fn names(object: &Stored) -> Vec<(Name, &str)> {
    if object.kind == ChildKind::Middleware {
        return vec![(Name::of_middleware(&object.namespace, &object.name), &object.name)];
    }
    let rules = || items(&object.spec["rules"]);
    let backends = rules().flat_map(|rule| items(&rule["backendRefs"]));
    let backends = backends.chain(items(&object.spec["weighted"]["services"]));
    let services = backends.filter(|to| to["kind"].is_null() || to["kind"] == "Service").filter_map(|to| {
        let (namespace, name) = (to["namespace"].as_str().unwrap_or(&object.namespace), to["name"].as_str()?);
        // Another namespace's Service is one backend, whoever names it.
        let port = Some(to["port"].to_string());
        (namespace == object.namespace).then(|| (Name::new(object.kind, namespace, name, port), name))
    });
    let filters = rules().flat_map(|rule| items(&rule["filters"])).map(|filter| &filter["extensionRef"]);
    let filters = filters.filter(|to| to["kind"] == "Middleware").filter_map(|to| to["name"].as_str());
    services.chain(filters.map(|name| (Name::of_middleware(&object.namespace, name), name))).collect()
}

/// Whether the object is Traefik's, or is attached to a Gateway that joins names.
fn is_joined(object: &Stored, snapshot: &dyn Snapshot) -> bool {
    let joins = |key: Key| {
        let Lookup::Found(gateway) = snapshot.gateway(&key) else { return false };
        let class = snapshot.gateway_class(&spec::<GatewaySpec>(&gateway).gateway_class_name);
        class.is_some_and(|class| offer(&class).0.facts().joins_names)
    };
    Implementation::that_needs(object.kind).is_some_and(|needed| needed.facts().joins_names)
        || object.parents().iter().any(|parent| {
            joins(Key::new(parent.namespace.as_deref().unwrap_or(&object.namespace), &parent.name))
        })
}

/// Since when `namespace` has used the name.
fn used_since(name: &Name, namespace: &str, snapshot: &dyn Snapshot) -> Option<Timestamp> {
    let is_middleware = name.kind == ChildKind::Middleware;
    let objects =
        if is_middleware { snapshot.middlewares(namespace) } else { snapshot.objects(name.kind, namespace) };
    let users = objects.iter().map(|object| (stored(name.kind, object), object.created()));
    let users = users
        .filter(|(user, _)| names(user).iter().any(|(used, _)| used == name) && is_joined(user, snapshot));
    users.map(|(_, created)| created).min()
}

/// Why the object must not be at the Gateway, if another namespace has used one of its names for longer.
fn clash(object: &Stored, snapshot: &dyn Snapshot) -> Option<String> {
    let distinct: BTreeSet<_> = names(object).into_iter().collect();
    let (name, given) = distinct.into_iter().find(|(name, _)| {
        let others =
            name.namespaces(&object.namespace, |start| snapshot.namespaces_joined_as(start)).into_iter();
        let first = others.filter_map(|other| Some((used_since(name, &other, snapshot)?, other))).min();
        first.is_some_and(|(theirs, other)| {
            used_since(name, &object.namespace, snapshot)
                .is_none_or(|ours| (theirs, &other) < (ours, &object.namespace))
        })
    })?;
    let kind = if name.kind == ChildKind::Middleware { name.kind } else { ChildKind::Service };
    Some(format!(
        "the gateway knows {kind} {given} as {}, and so cannot tell it from another namespace's; give it another name",
        name.joined
    ))
}

/// Fails, with the cause and the remedy, if one of a route's objects would use another namespace's name.
pub(crate) fn check(
    manifests: &[Manifest],
    namespace: &str,
    implementation: Implementation,
    snapshot: &dyn Snapshot,
) -> Result<(), String> {
    let planned = manifests.iter().map(|manifest| Stored::planned(namespace, manifest));
    let mut joined =
        planned.filter(|object| implementation.facts().joins_names || is_joined(object, snapshot));
    joined.find_map(|object| clash(&object, snapshot)).map_or(Ok(()), Err)
}

/// What to do with a live object of ours that has come to use another namespace's name. Its plan is then refused.
pub enum ClashRemedy {
    Close(Value),
    Delete,
}

pub fn step(live: &LiveObject, snapshot: &dyn Snapshot) -> Option<ClashRemedy> {
    let object = stored(live.kind, &live.object);
    if !live.is_ours() || !is_joined(&object, snapshot) || clash(&object, snapshot).is_none() {
        return None;
    }
    if live.kind.carries_traffic() {
        closing::for_good(live).map(ClashRemedy::Close)
    } else {
        Some(ClashRemedy::Delete)
    }
}

/// The other namespaces that could use a name which `one` has and `other` has not.
pub fn namespaces_concerned(
    kind: ChildKind,
    one: Option<&Object>,
    other: Option<&Object>,
    joined_as: &impl Fn(&str) -> Vec<String>,
) -> BTreeSet<String> {
    let is_same = |one: &Object| other.is_some_and(|other| other.generation() == one.generation());
    let is_relevant = KINDS.contains(&kind) || kind == ChildKind::Middleware;
    let Some(one) = one.filter(|one| is_relevant && !is_same(one)) else { return BTreeSet::new() };
    let of =
        |object: &Object| names(&stored(kind, object)).into_iter().map(|(name, _)| name).collect::<Vec<_>>();
    let kept = other.map(of).unwrap_or_default();
    of(one)
        .iter()
        .filter(|name| !kept.contains(name))
        .flat_map(|name| name.namespaces(one.namespace(), joined_as))
        .collect()
}
