//! `allowlist-source-range` and `denylist-source-range`.

use std::net::IpAddr;

use portico_api::StringMap;

use super::values::{PREFIX, get, list, replace, set};
use crate::route::{Feature, Route};

/// Every version of ingress-nginx knows this name.
const ALLOW: &str = "whitelist-source-range";
/// Where both are given, this one counts.
const NEWER_ALLOW: &str = "allowlist-source-range";
const DENY: &str = "denylist-source-range";

pub(super) fn read(route: &mut Route) {
    let name = if get(route, NEWER_ALLOW).is_some() { NEWER_ALLOW } else { ALLOW };
    // Versions of ingress-nginx disagree about two lists that differ.
    let is_clear = get(route, ALLOW).is_none_or(|older| Some(older) == get(route, name));
    if let Some(ranges) = get(route, name).and_then(ranges)
        && is_clear
    {
        replace(route, &[name, ALLOW], &Feature::AllowFrom(ranges));
    }
    if let Some(ranges) = get(route, DENY).and_then(ranges) {
        replace(route, &[DENY], &Feature::DenyFrom(ranges));
    }
}

/// ingress-nginx refuses every request if one entry is wrong, even an empty one.
fn ranges(text: &str) -> Option<Vec<String>> {
    text.split(',').map(str::trim).all(is_range).then(|| list(text))
}

fn is_range(text: &str) -> bool {
    let (address, bits) = text.split_once('/').unwrap_or((text, "0"));
    let fits = |most| bits.parse::<u8>().is_ok_and(|bits| bits <= most);
    address.parse::<IpAddr>().is_ok_and(|address| fits(if address.is_ipv4() { 32 } else { 128 }))
}

pub(super) fn allow(ranges: &[String], annotations: &mut StringMap) {
    set(annotations, ALLOW, ranges.join(","));
}

pub(super) fn deny(ranges: &[String], annotations: &mut StringMap) {
    set(annotations, DENY, ranges.join(","));
}

pub(super) fn deny_everyone(annotations: &mut StringMap) {
    set(annotations, DENY, "0.0.0.0/0,::/0");
}

/// Writes the list under the newer name too if the live Ingress has that, which would override ours.
pub(super) fn override_newer_name(live: &StringMap, annotations: &mut StringMap) {
    let newer = [PREFIX, NEWER_ALLOW].concat();
    if let Some(ranges) = annotations.get(&[PREFIX, ALLOW].concat()).cloned()
        && live.contains_key(&newer)
    {
        annotations.entry(newer).or_insert(ranges);
    }
}
