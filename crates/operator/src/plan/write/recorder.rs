//! A sink that sends nothing: it lays each write over the snapshot, and keeps what it would change.

use std::cell::RefCell;

use jiff::Timestamp;
use portico_kit::{Difference, Error, Key, Object, Preview};
use portico_translate::ChildKind;
use serde_json::{Value, json};

use super::Sink;
use crate::{
    controllers::MANAGER,
    plan::{Child, Overlay, Snapshot},
};

/// The fields of one object, before and after. Null is an object that does not exist.
#[derive(PartialEq)]
pub(crate) struct Change {
    pub(crate) kind: ChildKind,
    pub(crate) key: Key,
    pub(crate) before: Value,
    pub(crate) after: Value,
}

impl Change {
    pub(crate) fn deletion(kind: ChildKind, object: &Object) -> Self {
        let body: Value = object.read().unwrap_or_default();
        let content = if kind == ChildKind::ConfigMap { "data" } else { "spec" };
        Self { kind, key: object.key().clone(), before: json!({content: body[content]}), after: Value::Null }
    }
}

pub(crate) struct Recorder<'a> {
    overlay: &'a Overlay<'a>,
    changes: RefCell<Vec<Change>>,
}

impl<'a> Recorder<'a> {
    pub(crate) fn new(overlay: &'a Overlay<'a>) -> Self {
        Self { overlay, changes: RefCell::default() }
    }

    /// One for each object, against the overlay's base.
    pub(crate) fn into_changes(self) -> Vec<Change> {
        self.changes.into_inner().into_iter().filter(|change| change.before != change.after).collect()
    }

    fn record(&self, change: Change) {
        let mut changes = self.changes.borrow_mut();
        changes.retain(|earlier| (earlier.kind, &earlier.key) != (change.kind, &change.key));
        changes.push(change);
    }
}

impl Sink for Recorder<'_> {
    const IS_FORECAST: bool = true;

    async fn converge(&self, child: &Child) -> Result<(), Error> {
        let (kind, key) = (child.kind, child.intent.key());
        let live = self.overlay.object(kind, key);
        if child.intent.compare(live.as_deref())? == Difference::None {
            return Ok(());
        }
        let Preview { before, after, .. } =
            child.intent.preview(self.overlay.base.object(kind, key).as_deref())?;
        let change = Change { kind, key: key.clone(), before, after };
        self.overlay.put(kind, applied(child, live.as_deref(), Timestamp::now())?);
        self.record(change);
        Ok(())
    }

    async fn patch(&self, kind: ChildKind, object: &Object, patch: &Value) -> Result<(), Error> {
        let whole: Value = object.parse()?;
        let mut after = whole.clone();
        json_patch::merge(&mut after, patch);
        let touched = |side: &Value| match patch.get("spec") {
            Some(_) => json!({"spec": side["spec"]}),
            None => {
                json!({"metadata": {"labels": side["metadata"]["labels"], "ownerReferences": side["metadata"]["ownerReferences"]}})
            }
        };
        let (mut change, changes) = (
            Change { kind, key: object.key().clone(), before: touched(&whole), after: touched(&after) },
            self.changes.take(),
        );
        if let Some(earlier) = changes.iter().find(|own| (own.kind, &own.key) == (kind, &change.key)) {
            let patched = std::mem::replace(&mut change.after, earlier.after.clone());
            json_patch::merge(&mut change.after, &patched);
            json_patch::merge(&mut change.before, &earlier.before);
        }
        self.changes.replace(changes);
        self.record(change);
        self.overlay.put(kind, stored(&after)?);
        Ok(())
    }

    async fn delete(&self, kind: ChildKind, object: &Object) -> Result<(), Error> {
        let deletion = Change::deletion(kind, object);
        let existed = self.overlay.base.object(kind, object.key()).is_some();
        self.record(if existed { deletion } else { Change { before: Value::Null, ..deletion } });
        self.overlay.remove(kind, object.key());
        Ok(())
    }
}

/// What the server would store, as far as planning reads it: others' annotations stay, and a new spec is a new
/// generation, on which no controller has reported.
pub(in crate::plan) fn applied(
    child: &Child,
    live: Option<&Object>,
    now: Timestamp,
) -> Result<Object, Error> {
    let mut object = child.manifest();
    let ours = object["metadata"]["annotations"].as_object().into_iter().flatten();
    let ours: Value = ours.map(|(key, _)| (format!("f:{key}"), json!({}))).collect();
    let fields = json!({"f:metadata": {"f:annotations": ours}});
    object["metadata"]["managedFields"] =
        json!([{"manager": MANAGER, "operation": "Apply", "fieldsV1": fields}]);
    let Some(live) = live else {
        object["metadata"]["creationTimestamp"] = json!(now);
        return stored(&object);
    };
    let body: Value = live.read()?;
    object["metadata"]["generation"] = (live.generation() + i64::from(body["spec"] != object["spec"])).into();
    object["metadata"]["creationTimestamp"] = json!(live.created());
    object["status"] = body["status"].clone();
    for (key, value) in
        live.annotations().iter().filter(|(key, _)| !live.is_applied(&["metadata", "annotations", key]))
    {
        let kept = &mut object["metadata"]["annotations"][key];
        if kept.is_null() {
            *kept = value.into();
        }
    }
    stored(&object)
}

fn stored(object: &Value) -> Result<Object, Error> {
    Object::from_json(&serde_json::to_vec(object)?, MANAGER)
}
