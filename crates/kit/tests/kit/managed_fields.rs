//! Whatever a server sends as managedFields or as a body, reading it never panics.

use anyhow::Result;
use fastrand::Rng;
use portico_kit::{Difference, Intent, Object};
use serde_json::{Value, json};

use crate::support::{MANAGER, owner};

const KEYS: [&str; 20] = [
    "",
    ".",
    "f:",
    "k:",
    "v:",
    "é",
    "kñ",
    "f:spec",
    "f:ports",
    "f:metadata",
    "k:{",
    "k:{}",
    "k:[1]",
    "v:null",
    r#"k:{"port":80}"#,
    "uid-of-parent",
    "spec",
    "ports",
    "port",
    "selector",
];

fn junk(rng: &mut Rng, depth: u8) -> Value {
    match rng.u8(..if depth == 0 { 5 } else { 9 }) {
        0 => Value::Null,
        1 => rng.bool().into(),
        2 => rng.i64(..).into(),
        3 => KEYS[rng.usize(..KEYS.len())].into(),
        4 => json!({}),
        5 => (0..rng.u8(..3)).map(|_| junk(rng, depth - 1)).collect(),
        _ => (0..rng.u8(..3)).map(|_| (KEYS[rng.usize(..KEYS.len())], junk(rng, depth - 1))).collect(),
    }
}

/// Replaces, removes, renames or adds one node somewhere in `value`.
fn mutate(rng: &mut Rng, value: &mut Value) {
    match value {
        Value::Array(items) if !items.is_empty() && rng.u8(..5) > 0 => {
            let at = rng.usize(..items.len());
            mutate(rng, &mut items[at]);
        }
        Value::Object(fields) if !fields.is_empty() && rng.u8(..8) > 0 => {
            let Some(name) = rng.choice(fields.keys().cloned()) else { return };
            let other = KEYS[rng.usize(..KEYS.len())].to_owned();
            match rng.u8(..10) {
                0 => drop(fields.remove(&name)),
                1 => drop(fields.remove(&name).map(|node| fields.insert(other, node))),
                2 => drop(fields.insert(other, json!({}))),
                _ => mutate(rng, &mut fields[&name]),
            }
        }
        _ => *value = junk(rng, 3),
    }
}

/// The managedFields tree of an apply of `value`.
fn fields(value: &Value) -> Value {
    let key = |item: &Value| match item.get("uid") {
        Some(uid) => json!({"uid": uid}),
        None => json!({"port": item["port"], "protocol": item["protocol"]}),
    };
    match value {
        Value::Object(all) => all.iter().map(|(name, value)| (format!("f:{name}"), fields(value))).collect(),
        Value::Array(items) => items.iter().map(|item| (format!("k:{}", key(item)), fields(item))).collect(),
        _ => json!({}),
    }
}

#[test]
fn damaged_objects_are_judged_or_refused() -> Result<()> {
    let (mut intact, mut drifted, mut refused) = (0, 0, 0);
    for kind in ["Service", "Widget"] {
        let ports = json!([{"port": 80, "protocol": "TCP"}, {"port": 80, "protocol": "UDP"}]);
        let spec = json!({"selector": {"app": "a"}, "ports": ports});
        let wanted = json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "a"}, "spec": spec});
        let intent = Intent::new(&owner("default", "parent")?, &wanted)?.exclusive(&["selector", "rules"]);
        let mut stored = intent.manifest("v1", kind);
        stored["metadata"]["managedFields"] =
            json!([{"manager": MANAGER, "operation": "Apply", "fieldsV1": fields(&stored)}]);
        let read = |value: &Value| Object::from_json(value.to_string().as_bytes(), MANAGER);
        assert_eq!(intent.compare(Some(&read(&stored)?))?, Difference::None);

        for seed in 0..1000 {
            let (mut rng, mut damaged) = (Rng::with_seed(seed), stored.clone());
            for _ in 0..rng.u8(1..4) {
                let tree = "/metadata/managedFields/0/fieldsV1";
                let place = [tree, tree, "/spec", ""][rng.usize(..4)];
                damaged.pointer_mut(place).into_iter().for_each(|node| mutate(&mut rng, node));
            }
            let judged = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
                let live = read(&damaged)?;
                intent.preview(Some(&live)).and(intent.compare(Some(&live)))
            }));
            match judged.unwrap_or_else(|_| panic!("seed {seed} panics on {damaged}")) {
                Ok(Difference::None) => intact += 1,
                Ok(_) => drifted += 1,
                Err(_) => refused += 1,
            }
        }
    }
    assert!(intact.min(drifted).min(refused) > 50, "too narrow: {intact}, {drifted}, {refused}");
    Ok(())
}
