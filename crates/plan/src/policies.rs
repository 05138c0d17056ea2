//! A policy names its route, so a route whose policy is missing is open. Two things keep that from happening: a
//! guarded route gets its backends only once its policies are accepted, and a policy has a finalizer until then.

use std::collections::BTreeSet;

use jiff::Timestamp;
use portico_kit::{Key, Object};
use portico_translate::{
    ChildKind,
    emit::{
        Content, Manifest,
        gateway::{Attachment, Stored},
    },
    fit,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    LiveObject, Snapshot, grace,
    host::new_side::stored,
    observe::{gateway_labels, is_observed, parent_key, parents, spec},
    twin_of,
};

pub const FINALIZER: &str = "portico.dev/guards-route";

pub fn kinds() -> impl Iterator<Item = ChildKind> {
    ChildKind::ALL.into_iter().filter(|kind| kind.guards_routes())
}

/// Takes the backends from each guarded route whose policy is not accepted for all its parents, and says so.
pub(crate) fn close_unguarded(
    manifests: &mut [Manifest],
    namespace: &str,
    snapshot: &dyn Snapshot,
) -> BTreeSet<String> {
    let policies = manifests.iter().filter(|manifest| manifest.kind.guards_routes());
    let policies: Vec<_> = policies.map(|policy| Stored::planned(namespace, policy)).collect();
    let mut causes = BTreeSet::new();
    for manifest in manifests
        .iter_mut()
        .filter(|manifest| manifest.is_guard && manifest.kind.carries_traffic() && !policies.is_empty())
    {
        let route = Stored::planned(namespace, manifest);
        let is_accepted = |policy: &Stored| {
            let object = snapshot.object(policy.kind, &Key::new(namespace, &policy.name));
            object.is_some_and(|object| LiveObject { kind: policy.kind, object }.guards_every_parent(&route))
        };
        if let Some(Stored { kind, name, .. }) =
            policies.iter().find(|policy| policy.targets(&route) && !is_accepted(policy))
        {
            manifest.content = Content::Spec(fit::closed(&route).spec);
            causes.insert(format!(
                "the guarded paths are closed until the gateway accepts {kind} {name} for each of the route's parents; see its status"
            ));
        }
    }
    causes
}

/// Why one of a route's live `objects` now lets in what a policy on its Gateway refuses.
pub(crate) fn lifted_gateway_guard(objects: &[LiveObject], snapshot: &dyn Snapshot) -> Option<String> {
    let kind = ChildKind::SecurityPolicy;
    let routes = objects.iter().filter(|live| live.kind.carries_traffic());
    for policy in objects.iter().filter(|live| live.kind == kind) {
        let spec = stored(kind, &policy.object).spec;
        for (gateway, listener) in routes.clone().flat_map(|route| gateways_of(&route.object, snapshot)) {
            let labels = gateway_labels(&gateway, snapshot);
            let attachment = Attachment { gateway: gateway.name(), labels, listener };
            let beside = snapshot.objects(kind, gateway.namespace());
            for other in beside.iter().map(|other| stored(kind, other)) {
                if let Some(guard) = other.guard_lifted_by(&spec, &attachment) {
                    return Some(format!("its policy replaces the {guard} of {}", other.source()));
                }
            }
        }
    }
    None
}

/// Those that it is attached to, directly or through a ListenerSet, each with the listener if it names one of theirs.
fn gateways_of(route: &Object, snapshot: &dyn Snapshot) -> Vec<(Key, Option<String>)> {
    let mut gateways = Vec::new();
    for parent in parents(route) {
        let key = parent_key(&parent, route.namespace());
        if parent.kind != ChildKind::ListenerSet.name() {
            gateways.push((key, parent.section_name));
        } else if let Some(set) = snapshot.object(ChildKind::ListenerSet, &key) {
            let parent = Deserialize::deserialize(&spec::<Value>(&set)["parentRef"]).ok();
            gateways.extend(parent.map(|parent| (parent_key(&parent, set.namespace()), None)));
        }
    }
    gateways
}

/// What a policy needs next.
pub enum PolicyNeed {
    Nothing,
    Hold,
    /// Someone has deleted it, so its route must first get this patch.
    Close(LiveObject, Value),
    Release,
}

pub fn step(policy: &LiveObject, snapshot: &dyn Snapshot) -> PolicyNeed {
    let (object, read) = (&policy.object, stored(policy.kind, &policy.object));
    let is_kept = policy.is_ours() && (object.controller().is_some() || twin_of(object).is_some());
    let is_a_guard = policy.kind == ChildKind::SecurityPolicy
        || ["rateLimit", "requestBuffer"].iter().any(|field| read.spec.get(field).is_some());
    if !is_kept || !is_a_guard || grace::unused_since(object).is_some() {
        return PolicyNeed::Release;
    }
    if object.deleted().is_none() {
        return PolicyNeed::Hold;
    }
    let mut step = PolicyNeed::Release;
    for target in read.spec["targetRefs"].as_array().into_iter().flatten() {
        let found = target["kind"].as_str().and_then(ChildKind::from_name).zip(target["name"].as_str());
        let Some(route) = found.and_then(|(kind, name)| {
            Some(LiveObject { kind, object: snapshot.object(kind, &object.key().sibling(name))? })
        }) else {
            continue;
        };
        let open = stored(route.kind, &route.object);
        let closed = fit::closed(&open).spec;
        if closed != open.spec && route.is_ours() {
            return PolicyNeed::Close(route, json!({"spec": closed}));
        }
        if !is_observed(&route.object) {
            step = PolicyNeed::Nothing;
        }
    }
    step
}

/// The patch that comes before we delete a policy ourselves, if it has our finalizer. Its route then stays as it is.
pub fn letting_go(policy: &Object, now: Timestamp) -> Option<Value> {
    let others: Vec<_> = policy.finalizers().filter(|finalizer| *finalizer != FINALIZER).collect();
    (others.len() < policy.finalizers().count()).then(|| {
        let mut patch = grace::begin(now);
        patch["metadata"]["finalizers"] = others.into();
        patch
    })
}
