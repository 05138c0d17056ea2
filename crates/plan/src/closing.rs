//! Closes a live route in place, and keeps on it what it was, so that it can be opened again with no plan.

use std::collections::BTreeMap;

use portico_kit::Object;
use portico_translate::{ChildKind, fit, names::NO_SERVICE};
use serde_json::{Value, json};

use super::{LiveObject, stored};

/// On a route that is closed: the stamp of its intent, a space, and its spec as that had it.
const OPEN_SPEC: &str = "portico.dev/open-spec";
pub(crate) const STAMP: &str = "portico.dev/intent";

fn stamp(live: &LiveObject) -> &str {
    live.object.annotations().get(STAMP).unwrap_or_default()
}

pub(crate) fn is_closed(route: &Object) -> bool {
    route.annotations().get(OPEN_SPEC).is_some()
}

/// The patch for a route that was closed, and has since been written anew.
pub(crate) fn forgetting(object: &Object) -> Option<Value> {
    object.annotations().get(OPEN_SPEC).map(|_| json!({"metadata": {"annotations": {OPEN_SPEC: null}}}))
}

/// The route as it was before any of it was closed.
pub(crate) fn as_written(live: &LiveObject) -> LiveObject {
    let kept = live.object.annotations().get(OPEN_SPEC).and_then(|kept| kept.strip_prefix(stamp(live)));
    let object = kept.and_then(|spec| {
        let object = &live.object;
        let annotations: BTreeMap<_, _> = object.annotations().iter().collect();
        let metadata = json!({
            "namespace": object.namespace(), "name": object.name(), "creationTimestamp": object.created(),
            "annotations": annotations,
        });
        Object::from_json(format!(r#"{{"metadata": {metadata}, "spec": {spec}}}"#).as_bytes(), "").ok()
    });
    object.map_or_else(|| live.clone(), |object| LiveObject { kind: live.kind, object: object.into() })
}

/// The patch after which `live` has `spec`, and remembers what it was `written` with.
pub(crate) fn patch(live: &LiveObject, written: &LiveObject, spec: &Value) -> Option<Value> {
    let [before, open] =
        [live, written].map(|version| version.object.read::<Value>().unwrap_or_default()["spec"].take());
    let kept = (*spec != open).then(|| format!("{} {open}", stamp(live)));
    (*spec != before).then(|| json!({"metadata": {"annotations": {OPEN_SPEC: kept}}, "spec": spec}))
}

/// The spec with which a route of any kind serves nothing.
pub(crate) fn wholly_closed(live: &LiveObject) -> Value {
    let mut route = stored(live.kind, &live.object);
    fit::close_rules(&mut route, |_| true);
    closed(live.kind, route.spec)
}

/// The patch after which a route serves nothing until it is written anew.
pub(crate) fn for_good(live: &LiveObject) -> Option<Value> {
    let spec = wholly_closed(live);
    let is_open = spec != stored(live.kind, &live.object).spec;
    is_open.then(|| json!({"metadata": {"annotations": {OPEN_SPEC: null}}, "spec": spec}))
}

fn drop_services(value: &mut Value) {
    if let Some(name) = value.pointer_mut("/service/name") {
        *name = NO_SERVICE.into();
    } else if let Value::Object(fields) = value {
        fields.values_mut().for_each(drop_services);
    } else if let Value::Array(items) = value {
        items.iter_mut().for_each(drop_services);
    }
}

/// For the kinds whose rules are not read, the spec that refuses everything.
pub(crate) fn closed(kind: ChildKind, mut spec: Value) -> Value {
    match kind {
        ChildKind::Ingress => drop_services(&mut spec),
        // It must have a backend, so gets one that does not exist.
        ChildKind::TlsRoute => {
            let backend =
                json!({"group": "", "kind": "Service", "name": NO_SERVICE, "port": 443, "weight": 0});
            spec["rules"] = json!([{"backendRefs": [backend]}]);
        }
        ChildKind::VirtualService => spec["http"] = json!([{"directResponse": {"status": 403}}]),
        ChildKind::OpenShiftRoute => {
            spec["to"]["weight"] = 0.into();
            let others = spec.get_mut("alternateBackends").and_then(Value::as_array_mut);
            others.into_iter().flatten().for_each(|other| other["weight"] = 0.into());
        }
        _ => {}
    }
    spec
}
