//! The `FieldsV1` trees in managedFields: `f:<name>` is a field, `k:<key>` an item of a keyed list,
//! `v:<value>` a member of a set, `.` the node itself, and an empty node is owned whole.

use std::{
    collections::{BTreeMap, HashSet},
    sync::{Arc, LazyLock, Mutex},
};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Fields(BTreeMap<String, Fields>);

impl Fields {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn field(&self, name: &str) -> Option<&Self> {
        self.0.get(&["f:", name].concat())
    }

    pub(crate) fn item(&self, item: &Value) -> Option<&Self> {
        self.0.iter().find_map(|(selector, node)| names_item(selector, item).then_some(node))
    }

    /// Removes `item` from the list at `path`, unless its name is in this set.
    pub(crate) fn release_unnamed(&mut self, path: &[&str], item: &Value) {
        self.0.retain(|selector, node| match path.split_first() {
            None => !names_item(selector, item) || node.field("name").is_some(),
            Some((name, rest)) if selector.strip_prefix("f:") == Some(name) && !node.is_empty() => {
                node.release_unnamed(rest, item);
                !node.is_empty()
            }
            Some(_) => true,
        });
    }

    /// Whether every path of `intent` is in this set.
    ///
    /// Where a schema leaves a map open, losing its last field looks the same as owning it whole, so there
    /// `live` decides. Pass null for a kind that has no such maps.
    pub(crate) fn covers(&self, intent: &Value, live: &Value) -> bool {
        let vacant = |value: &Value| {
            value.as_object().is_some_and(Map::is_empty) || value.as_array().is_some_and(Vec::is_empty)
        };
        match intent {
            Value::Object(_) if self.is_empty() => live.is_null() || is_subset(intent, live),
            Value::Object(fields) => fields.iter().all(|(name, value)| match self.field(name) {
                Some(node) => node.covers(value, &live[name]),
                None => vacant(value),
            }),
            Value::Array(items) if !self.is_empty() => {
                items.iter().all(|item| self.item(item).is_some_and(|node| node.covers(item, &Value::Null)))
            }
            _ => true,
        }
    }

    /// Removes every path that `other` has too.
    pub(crate) fn subtract(&mut self, other: &Self) {
        self.0.retain(|selector, node| match other.0.get(selector) {
            None => true,
            Some(theirs) if node.is_empty() => !theirs.is_empty() && !theirs.0.contains_key("."),
            Some(theirs) => {
                node.subtract(theirs);
                !node.is_empty()
            }
        });
    }
}

fn names_item(selector: &str, item: &Value) -> bool {
    match selector.split_at_checked(2) {
        // A key field that the item leaves out was filled in by a default.
        Some(("k:", key)) => serde_json::from_str::<Map<String, Value>>(key)
            .is_ok_and(|key| key.iter().all(|(name, value)| item.get(name).is_none_or(|own| own == value))),
        Some(("v:", value)) => serde_json::from_str::<Value>(value).is_ok_and(|value| value == *item),
        _ => false,
    }
}

fn is_subset(part: &Value, whole: &Value) -> bool {
    match (part, whole) {
        (Value::Object(part), _) => part.iter().all(|(name, value)| is_subset(value, &whole[name])),
        (Value::Array(part), Value::Array(whole)) => {
            part.len() == whole.len() && part.iter().zip(whole).all(|(part, whole)| is_subset(part, whole))
        }
        _ => part == whole,
    }
}

/// A field set as text, shared by all the objects of the same shape.
#[derive(Clone, Debug)]
pub(super) struct SharedFields(Arc<str>);

/// Stands for the controller's uid, the one part that differs between such objects. JSON never holds it.
const UID: &str = "\0";

impl SharedFields {
    pub(super) fn new(json: &str, controller_uid: Option<&str>) -> Self {
        static POOL: LazyLock<Mutex<HashSet<Arc<str>>>> = LazyLock::new(Mutex::default);
        let shape = controller_uid.filter(|uid| !uid.is_empty()).map(|uid| json.replace(uid, UID));
        let shape = shape.as_deref().unwrap_or(json);
        let mut pool = crate::lock(&POOL);
        if let Some(shared) = pool.get(shape) {
            return Self(shared.clone());
        }
        if pool.len() == pool.capacity() {
            pool.retain(|shape| Arc::strong_count(shape) > 1);
            let room = pool.len();
            pool.reserve(room);
        }
        let shared = Arc::<str>::from(shape);
        pool.insert(shared.clone());
        Self(shared)
    }

    pub(super) fn parse(&self, controller_uid: Option<&str>) -> Option<Fields> {
        serde_json::from_str(&self.0.replace(UID, controller_uid.unwrap_or_default())).ok()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn fields(value: Value) -> Fields {
        serde_json::from_value(value).unwrap()
    }

    #[test]
    fn coverage_follows_keys_sets_and_atoms() {
        let owned = fields(json!({
            "f:selector": {},
            "f:finalizers": {"v:\"a\"": {}},
            "f:ports": {"k:{\"port\":53,\"protocol\":\"TCP\"}": {".": {}, "f:port": {}, "f:protocol": {}}},
        }));
        for (intent, covered) in [
            (json!({"selector": {"app": "a"}}), true),
            (json!({"finalizers": ["a"]}), true),
            (json!({"finalizers": ["b"]}), false),
            (json!({"ports": [{"port": 53}]}), true),
            (json!({"ports": [{"port": 53, "protocol": "UDP"}]}), false),
            (json!({"ports": [{"port": 53, "name": "dns"}]}), false),
            (json!({"type": "NodePort"}), false),
            (json!({"labels": {}}), true),
        ] {
            assert_eq!(owned.covers(&intent, &Value::Null), covered, "{intent}");
        }
    }

    #[test]
    fn an_open_map_that_lost_its_last_field_is_not_covered() {
        let owned = fields(json!({"f:port": {}}));
        let intent = json!({"port": {"targetPort": "web"}});
        assert!(owned.covers(&intent, &intent));
        assert!(!owned.covers(&intent, &json!({"port": {"targetPort": "other"}})));
    }

    #[test]
    fn subtraction_keeps_what_is_not_shared() {
        let mut theirs = fields(json!({
            "f:labels": {".": {}, "f:a": {}},
            "f:ports": {"k:1": {".": {}, "f:port": {}, "f:nodePort": {}}, "k:2": {".": {}}},
            "f:type": {},
        }));
        theirs.subtract(&fields(json!({
            "f:labels": {"f:a": {}},
            "f:ports": {"k:1": {".": {}, "f:port": {}}},
            "f:type": {},
        })));
        let left = json!({"f:labels": {".": {}}, "f:ports": {"k:1": {"f:nodePort": {}}, "k:2": {".": {}}}});
        assert_eq!(theirs, fields(left));
    }
}
