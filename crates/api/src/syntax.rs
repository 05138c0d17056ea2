//! What names, hosts and paths may look like. Each pattern goes into the CRD, and has beside it the
//! function that gives the same answer offline.

use schemars::{Schema, SchemaGenerator, json_schema};
use serde_json::Value;

pub(crate) const MAX_ROUTES: usize = 128;
pub(crate) const MAX_HOSTS: usize = 128;
pub(crate) const MAX_PATHS: usize = 256;
pub(crate) const MAX_HOST_PATH_PAIRS: usize = 4096;
pub(crate) const MAX_PORTS: usize = 128;
pub(crate) const MAX_MAP_ENTRIES: usize = 128;

pub(crate) const LABEL: &str = r"^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$";

pub(crate) fn is_label(text: &str) -> bool {
    text.len() <= 63 && is_segment(text)
}

fn is_segment(text: &str) -> bool {
    !text.is_empty()
        && !text.starts_with('-')
        && !text.ends_with('-')
        && text.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit() || b == b'-')
}

pub(crate) const SERVICE_NAME: &str = r"^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$";

pub(crate) fn is_service_name(text: &str) -> bool {
    is_label(text) && text.starts_with(|c: char| c.is_ascii_lowercase())
}

pub(crate) const NAME: &str = r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$";

pub(crate) fn is_name(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(is_segment)
}

/// Whether `text` is a lower-case DNS name, with or without a leading `*.`, and not an IP address.
pub fn is_host(text: &str) -> bool {
    let name = text.strip_prefix("*.").unwrap_or(text);
    let numeric = |part: &str| part.bytes().all(|b| b.is_ascii_digit());
    let address = text.split('.').count() == 4 && text.split('.').all(numeric);
    text.len() <= 253 && name.split('.').all(is_label) && !address
}

pub(crate) fn hosts(_: &mut SchemaGenerator) -> Schema {
    json_schema!({
        "type": "array",
        "maxItems": MAX_HOSTS,
        "x-kubernetes-list-type": "set",
        "items": {
            "type": "string",
            "maxLength": 253,
            "pattern": r"^(\*|(\*\.)?[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*)$",
            "not": {"pattern": r"^[0-9]+(\.[0-9]+){3}$"},
        },
    })
}

pub(crate) const HOST_TEMPLATE: &str = r"^(\*\.)?([-a-z0-9.]|\{name\}|\{namespace\})+$";

/// Printable ASCII, less whatever could end a string or open a block in a proxy's configuration.
pub(crate) const PATH: &str = r"^/([!$-&(-:<-\[\]-_a-z|~]|\\[!$-&(-:<-_a-z|~])*$";
/// Spellings that servers normalise away, so that no request could match them.
pub(crate) const UNREACHABLE_PATH: &str = r"//|/\.\.?(/|$)|%2[fF]";

pub(crate) fn is_path(text: &str) -> bool {
    let allowed = |b: u8| b.is_ascii_graphic() && !b"\"#';`{}".contains(&b);
    let open_escape = text.bytes().rev().take_while(|b| *b == b'\\').count() % 2 == 1;
    text.starts_with('/') && text.len() <= 1024 && text.bytes().all(allowed) && !open_escape
}

pub(crate) fn is_unreachable_path(text: &str) -> bool {
    ["//", "%2f", "%2F"].iter().any(|part| text.contains(part))
        || text.split('/').any(|segment| segment == "." || segment == "..")
}

pub(crate) const REWRITE: &str = r"^/[-A-Za-z0-9/._~%:@+,=]*$";

pub(crate) fn is_rewrite(text: &str) -> bool {
    text.starts_with('/')
        && text.len() <= 1024
        && text.bytes().all(|b| b.is_ascii_alphanumeric() || b"-/._~%:@+,=".contains(&b))
}

pub(crate) fn is_label_value(text: &str) -> bool {
    let edge = |c: char| c.is_ascii_alphanumeric();
    text.is_empty()
        || (text.len() <= 63
            && text.starts_with(edge)
            && text.ends_with(edge)
            && text.chars().all(|c| edge(c) || "-_.".contains(c)))
}

pub(crate) fn is_key(text: &str) -> bool {
    let (prefix, name) = text.split_once('/').map_or((None, text), |(prefix, name)| (Some(prefix), name));
    prefix.is_none_or(is_name) && !name.is_empty() && is_label_value(name)
}

fn string_map(values: &Schema) -> Schema {
    json_schema!({
        "type": "object",
        "maxProperties": MAX_MAP_ENTRIES,
        "additionalProperties": values,
        "x-kubernetes-validations": [{
            "rule": "self.all(k, k.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))",
            "message": "each key must be a name of up to 63 characters, with an optional DNS prefix and slash",
        }],
    })
}

pub(crate) fn labels(_: &mut SchemaGenerator) -> Schema {
    string_map(&json_schema!({
        "type": "string",
        "pattern": r"^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$",
    }))
}

pub(crate) fn annotations(_: &mut SchemaGenerator) -> Schema {
    string_map(&json_schema!({"type": "string"}))
}

/// Makes optional fields plain ones. The server then prunes a null, as it does in built-in kinds, and
/// each field keeps its own description in place of its type's.
pub(crate) fn without_nulls(schema: &mut Schema) {
    if let Some(Value::Array(types)) = schema.get("type")
        && let Some(plain) = types.first().cloned()
    {
        schema.insert("type".into(), plain);
    }
    if let Some(Value::Array(choices)) = schema.remove("anyOf")
        && let Some(Value::Object(plain)) = choices.into_iter().next()
    {
        for (key, value) in plain {
            schema.ensure_object().entry(key).or_insert(value);
        }
    }
    schemars::transform::transform_subschemas(&mut without_nulls, schema);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hosts_are_dns_names() {
        for good in ["a", "shop.example.com", "*.example.com", "1.2.3.example", "xn--bcher-kva.de"] {
            assert!(is_host(good), "{good}");
        }
        let long = format!("{}.com", "a".repeat(64));
        for bad in ["", "*", "Shop.com", "a..b", "a.", "-a.com", "a.*.com", "10.0.0.1", "a:80", "ns/*", &long]
        {
            assert!(!is_host(bad), "{bad}");
        }
    }

    #[test]
    fn paths_cannot_leave_their_quotes() {
        for good in ["/", "/a.b/$metadata", r"/a\.b", r"/a\\", "/tf(/|$)(.*)"] {
            assert!(is_path(good), "{good}");
        }
        for bad in ["", "a", "/a b", "/a\n", "/a\"", "/a;", "/a{", r"/a\", "/é"] {
            assert!(!is_path(bad), "{bad}");
        }
    }
}
