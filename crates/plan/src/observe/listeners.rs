//! What routes attach to: a Gateway or a ListenerSet, and its listeners.

use std::sync::Arc;

use portico_api::{ANY_HOST, ConditionStatus};
use portico_kit::{Key, Object};
use portico_translate::{
    ChildKind, Lookup,
    emit::{
        Manifest,
        gateway::{ParentRef, Stored},
    },
};
use serde::Deserialize;

use super::{
    Acceptance,
    acceptance::{Condition, judge},
    spec, status,
};
use crate::{Snapshot, snapshot::LiveObject};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ListenersSpec {
    parent_ref: Option<ParentRef>,
    listeners: Vec<Listener>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Listener {
    pub(crate) name: String,
    hostname: Option<String>,
    pub(crate) protocol: String,
    tls: ListenerTls,
    #[serde(skip)]
    pub(crate) is_programmed: bool,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ListenerTls {
    certificate_refs: Vec<SecretRef>,
}

#[derive(PartialEq, Deserialize)]
struct SecretRef {
    kind: Option<String>,
    namespace: Option<String>,
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct GatewayStatus {
    conditions: Vec<Condition>,
    addresses: Vec<Address>,
    listeners: Vec<ListenerStatus>,
}

#[derive(Deserialize)]
struct Address {
    value: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ListenerStatus {
    name: String,
    conditions: Vec<Condition>,
}

impl Listener {
    pub(crate) fn hostname(&self) -> &str {
        self.hostname.as_deref().unwrap_or(ANY_HOST)
    }

    /// The Secrets with its certificates, given the namespace that it is in.
    pub(crate) fn secrets(&self, namespace: &str) -> Vec<Key> {
        let secrets = self
            .tls
            .certificate_refs
            .iter()
            .filter(|reference| reference.kind.as_ref().is_none_or(|kind| kind == "Secret"));
        secrets
            .map(|reference| Key::new(reference.namespace.as_deref().unwrap_or(namespace), &reference.name))
            .collect()
    }
}

pub fn addresses(gateway: &Object) -> Vec<String> {
    status::<GatewayStatus>(gateway).addresses.into_iter().map(|address| address.value).collect()
}

pub fn listeners(parent: &Object) -> Vec<Listener> {
    let (mut listeners, status) = (spec::<ListenersSpec>(parent).listeners, status::<GatewayStatus>(parent));
    for listener in &mut listeners {
        let its_status = status.listeners.iter().find(|reported| reported.name == listener.name);
        let conditions = its_status.map_or(&status.conditions, |reported| &reported.conditions);
        listener.is_programmed = programmed(parent, conditions).accepted == ConditionStatus::True;
    }
    listeners
}

/// Refused if any condition says so, and accepted once it is programmed.
fn programmed(parent: &Object, conditions: &[Condition]) -> Acceptance {
    let each = ["Accepted", "ResolvedRefs"].map(|type_| judge(parent, conditions.iter(), type_));
    let refusal = each.into_iter().find(|acceptance| acceptance.accepted == ConditionStatus::False);
    refusal.unwrap_or_else(|| judge(parent, conditions.iter(), "Programmed"))
}

/// Each listener counts, since the whole is programmed as soon as one of them is.
pub(super) fn acceptance(parent: &Object) -> Acceptance {
    let GatewayStatus { conditions, listeners, .. } = status(parent);
    let each = listeners.iter().map(|listener| programmed(parent, &listener.conditions));
    Acceptance::all(std::iter::once(programmed(parent, &conditions)).chain(each))
}

pub(crate) fn parent_key(parent: &ParentRef, route_namespace: &str) -> Key {
    Key::new(parent.namespace.as_deref().unwrap_or(route_namespace), &parent.name)
}

pub(crate) fn parent_object(
    parent: &ParentRef,
    route_namespace: &str,
    snapshot: &dyn Snapshot,
) -> Lookup<Arc<Object>> {
    let key = parent_key(parent, route_namespace);
    match &*parent.kind {
        "Gateway" => snapshot.gateway(&key),
        // Only our own are watched.
        _ => snapshot.object(ChildKind::ListenerSet, &key).map_or(Lookup::Unknown, Lookup::Found),
    }
}

/// The Gateway that `parent` is, or adds listeners to.
pub(crate) fn gateway_of(parent: &ParentRef, route_namespace: &str, snapshot: &dyn Snapshot) -> Option<Key> {
    if parent.kind == "Gateway" {
        return Some(parent_key(parent, route_namespace));
    }
    let set = snapshot.object(ChildKind::ListenerSet, &parent_key(parent, route_namespace))?;
    Some(parent_key(&spec::<ListenersSpec>(&set).parent_ref?, set.namespace()))
}

/// The Gateway or the listener that `parent` names, if it is known not to exist.
pub(crate) fn missing(parent: &ParentRef, route_namespace: &str, snapshot: &dyn Snapshot) -> Option<String> {
    let key = gateway_of(parent, route_namespace, snapshot)?;
    match (snapshot.gateway(&key), &parent.section_name) {
        (Lookup::Absent, _) => Some(format!("Gateway {key}, which does not exist")),
        (Lookup::Found(gateway), Some(name))
            if parent.kind == "Gateway"
                && listeners(&gateway).iter().all(|listener| listener.name != *name) =>
        {
            Some(format!("the listener {name}, which Gateway {key} does not have"))
        }
        _ => None,
    }
}

/// In words, a parent that `manifests` newly name, that `counts` and that is missing, if one of `live` is being served.
pub(crate) fn new_missing<'l>(
    live: impl Iterator<Item = &'l LiveObject>,
    manifests: &[Manifest],
    counts: impl Fn(&ParentRef) -> bool,
    snapshot: &dyn Snapshot,
) -> Option<String> {
    let routes: Vec<_> = live.filter(|live| live.kind.carries_traffic()).collect();
    let namespace = routes.first()?.object.namespace();
    let now: Vec<_> = routes.iter().flat_map(|route| super::parents(&route.object)).collect();
    let planned = manifests.iter().flat_map(|manifest| Stored::planned(namespace, manifest).parents());
    let mut new = planned.filter(|parent| !now.contains(parent) && counts(parent));
    let what = new.find_map(|parent| missing(&parent, namespace, snapshot))?;
    now.iter().any(|parent| missing(parent, namespace, snapshot).is_none()).then_some(what)
}

pub(crate) fn parents(route: &Object) -> Vec<ParentRef> {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Attachment {
        parent_refs: Vec<ParentRef>,
    }
    spec::<Attachment>(route).parent_refs
}
