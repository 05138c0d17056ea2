//! Limits and pieces of schema that several fields share.

use schemars::{Schema, SchemaGenerator, json_schema};
use serde_json::{Value, json};

use crate::syntax;

pub(crate) const MAX_ROUTES: usize = 128;
pub(crate) const MAX_HOSTS: usize = 128;
pub(crate) const MAX_PATHS: usize = 256;
pub(crate) const MAX_HOST_PATH_PAIRS: usize = 4096;
pub(crate) const MAX_PORTS: usize = 128;
pub(crate) const MAX_MAP_ENTRIES: usize = 128;

/// The CEL on either side of the pattern in a [`key_rule`].
pub(crate) const KEY_RULE: (&str, &str) = ("self.all(k, k.matches('", "'))");

/// Holds a map's keys to `pattern`, which OpenAPI has no keyword for.
fn key_rule(pattern: &str, message: &str) -> Value {
    json!({"rule": format!("{}{pattern}{}", KEY_RULE.0, KEY_RULE.1), "message": message})
}

fn host(pattern: &str) -> Schema {
    json_schema!({"type": "string", "maxLength": 253, "pattern": pattern, "not": {"pattern": syntax::NUMERIC_HOST}})
}

pub(crate) fn hosts(_: &mut SchemaGenerator) -> Schema {
    json_schema!({
        "type": "array",
        "maxItems": MAX_HOSTS,
        "x-kubernetes-list-type": "set",
        "items": host(syntax::HOST),
    })
}

fn address_list(pattern: &str) -> Schema {
    json_schema!({
        "type": "array",
        "maxItems": 1024,
        "items": {"type": "string", "maxLength": 64, "pattern": pattern, "not": {"pattern": syntax::MAPPED_ADDRESS}},
    })
}

pub(crate) fn cidrs(_: &mut SchemaGenerator) -> Schema {
    address_list(syntax::CIDR)
}

pub(crate) fn addresses(_: &mut SchemaGenerator) -> Schema {
    address_list(syntax::ADDRESS)
}

pub(crate) fn named_hosts(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "array", "maxItems": 16, "x-kubernetes-list-type": "set", "items": host(syntax::NAME)})
}

pub(crate) fn one_host(_: &mut SchemaGenerator) -> Schema {
    host(syntax::HOST)
}

pub(crate) fn service_types(_: &mut SchemaGenerator) -> Schema {
    json_schema!({
        "type": "array",
        "items": {"type": "string", "enum": ["ClusterIP", "NodePort", "LoadBalancer", "ExternalName"]},
    })
}

pub(crate) fn headers(_: &mut SchemaGenerator) -> Schema {
    json_schema!({
        "type": "object",
        "maxProperties": 16,
        "additionalProperties": {"type": "string", "maxLength": 4096, "pattern": syntax::HEADER_VALUE},
        "x-kubernetes-validations": [key_rule(syntax::HEADER_NAME, "each key must be a header name of letters, digits and -_.")],
    })
}

pub(crate) fn settings(_: &mut SchemaGenerator) -> Schema {
    json_schema!({
        "type": "object",
        "maxProperties": 256,
        "additionalProperties": {"type": "string"},
        "x-kubernetes-validations": [key_rule(syntax::SETTING, "each key must be a key of a ConfigMap")],
    })
}

/// Only a Regex may hold braces and have captures. CEL could not say so within its cost limit, and `allOf` keeps
/// kube from hoisting the branches' properties.
pub(crate) fn plain_or_regex() -> Value {
    let plain = json!({"path": {"pattern": syntax::PATH, "not": {"pattern": syntax::UNREACHABLE_PATH}}, "rewrite": {"pattern": syntax::REWRITE}});
    json!([{"allOf": [{"properties": plain}]}, {"allOf": [{"required": ["type"], "properties": {"type": {"enum": ["Regex"]}}}]}])
}

fn metadata_map(values: &Schema) -> Schema {
    let message = "each key must be a name of up to 63 characters, with an optional DNS prefix and slash";
    json_schema!({
        "type": "object",
        "maxProperties": MAX_MAP_ENTRIES,
        "additionalProperties": values,
        "x-kubernetes-validations": [key_rule(syntax::KEY, message)],
    })
}

pub(crate) fn labels(_: &mut SchemaGenerator) -> Schema {
    metadata_map(&json_schema!({"type": "string", "pattern": syntax::LABEL_VALUE}))
}

pub(crate) fn annotations(_: &mut SchemaGenerator) -> Schema {
    metadata_map(&json_schema!({"type": "string"}))
}

/// Makes optional fields plain ones. The server then prunes a null, as it does in built-in kinds, and
/// each field keeps its own description in place of its type's.
pub(crate) fn without_nulls(schema: &mut Schema) {
    if let Some(Value::Array(types)) = schema.get("type")
        && let Some(plain) = types.first().cloned()
    {
        schema.insert("type".into(), plain);
    }
    // A type's own anyOf stands beside its properties.
    if schema.get("properties").is_none()
        && let Some(Value::Array(choices)) = schema.remove("anyOf")
        && let Some(Value::Object(plain)) = choices.into_iter().next()
    {
        for (key, value) in plain {
            schema.ensure_object().entry(key).or_insert(value);
        }
    }
    schemars::transform::transform_subschemas(&mut without_nulls, schema);
}

/// Adds what each value of an enum means to its description, since a CRD has no other place for that.
pub(crate) fn with_meanings(schema: &mut Schema) {
    let values = schema.get("oneOf").and_then(Value::as_array).into_iter().flatten();
    let meanings = values.filter_map(|value| {
        Some(format!("- {}: {}", value["const"].as_str()?, value["description"].as_str()?))
    });
    let start = schema.get("description").and_then(Value::as_str).map(str::to_owned);
    let lines: Vec<_> = start.into_iter().chain(meanings).collect();
    schema.insert("description".into(), lines.join("\n").into());
}
