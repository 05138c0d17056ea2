//! Header edits. Few have an annotation, so most are written as a `configuration-snippet`.

use std::fmt::Write;

use portico_api::StringMap;

use super::{
    snippet::{self, is_header_name, quote},
    values::{PREFIX, set},
};
use crate::{
    Problem,
    feature::{HeaderEdits, Protocol},
    route::{Field, Site},
};

pub(super) const VHOST: &str = "upstream-vhost";

/// ingress-nginx sets these on every request, and nginx would send a second one beside its.
const OWN_REQUEST_HEADERS: [&str; 12] = [
    "connection",
    "host",
    "upgrade",
    "x-forwarded-for",
    "x-forwarded-host",
    "x-forwarded-port",
    "x-forwarded-proto",
    "x-forwarded-scheme",
    "x-original-forwarded-for",
    "x-real-ip",
    "x-request-id",
    "x-scheme",
];

pub(super) fn write_request(
    field: &Field,
    site: &Site,
    edits: &HeaderEdits,
    annotations: &mut StringMap,
) -> Result<(), Problem> {
    if !edits.add.is_empty() {
        return Err(field.child("add").unsupported("nginx can only replace a request header; use set"));
    }
    let directive = if site.speaks(Protocol::Grpc) { "grpc_set_header" } else { "proxy_set_header" };
    let removed = edits.remove.iter().map(|name| (name, ""));
    for (name, value) in edits.set.iter().map(|(name, value)| (name, value.as_str())).chain(removed) {
        if name.eq_ignore_ascii_case("Host") && portico_api::is_host(value) {
            set(annotations, VHOST, value);
        } else if OWN_REQUEST_HEADERS.contains(&name.to_ascii_lowercase().as_str()) {
            return Err(field.unsupported(format_args!("ingress-nginx sets {name} itself; leave it out")));
        } else {
            append(annotations, &format!("{directive} {} {};", checked(field, name)?, quote(value)));
        }
    }
    Ok(())
}

pub(super) fn write_response(
    field: &Field,
    edits: &HeaderEdits,
    annotations: &mut StringMap,
) -> Result<(), Problem> {
    for (name, value) in &edits.set {
        let line = format!("{}: {value}", checked(field, name)?);
        append(annotations, &format!("more_set_headers {};", quote(&line)));
    }
    for (name, value) in &edits.add {
        append(annotations, &format!("add_header {} {} always;", checked(field, name)?, quote(value)));
    }
    for name in &edits.remove {
        append(annotations, &format!("more_clear_headers {};", quote(checked(field, name)?)));
    }
    Ok(())
}

fn checked<'a>(field: &Field, name: &'a str) -> Result<&'a str, Problem> {
    let message = format_args!("nginx gives {name} a meaning of its own; use only letters, digits and -_.");
    is_header_name(name).then_some(name).ok_or_else(|| field.unsupported(message))
}

fn append(annotations: &mut StringMap, directive: &str) {
    _ = writeln!(annotations.entry([PREFIX, snippet::LOCATION].concat()).or_default(), "{directive}");
}

/// The snippet that features need goes after one that someone wrote, so that neither is lost.
pub(crate) fn joined_snippet(written: &StringMap, implied: &StringMap) -> Option<(String, String)> {
    let key = [PREFIX, snippet::LOCATION].concat();
    let first = written.get(&key)?;
    let joined = format!("{}\n{}", first.trim_end(), implied.get(&key)?);
    Some((key, joined))
}

pub(super) fn remove_edits(edits: &mut HeaderEdits, others: &HeaderEdits) {
    edits.set.retain(|name, value| others.set.get(name) != Some(value));
    edits.add.retain(|name, value| others.add.get(name) != Some(value));
    edits.remove.retain(|name| !others.remove.contains(name));
}
