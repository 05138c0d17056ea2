//! Getting and setting annotations, and reading their values as ingress-nginx does.

use portico_api::StringMap;

use crate::route::{Feature, Field, Route};

pub const PREFIX: &str = "nginx.ingress.kubernetes.io/";

/// The items of a list with commas.
pub(super) fn list(text: &str) -> Vec<String> {
    text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect()
}

/// Whether the text has only what ingress-nginx admits in every annotation, and `more`.
pub(super) fn is_made_of(text: &str, more: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || "-._~/:".contains(c) || more.contains(c))
}

/// Whether ingress-nginx takes this as the name of a header.
pub(super) fn is_token(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

pub(super) fn get<'a>(route: &'a Route, name: &str) -> Option<&'a str> {
    route.annotations.ingress.as_ref()?.get(&[PREFIX, name].concat()).map(String::as_str)
}

pub(super) fn set(annotations: &mut StringMap, name: &str, value: impl Into<String>) {
    annotations.insert([PREFIX, name].concat(), value.into());
}

pub(super) fn remove(route: &mut Route, names: &[&str]) {
    for name in names {
        route.annotations.ingress.as_mut().map(|all| all.remove(&[PREFIX, name].concat()));
    }
}

pub(super) fn field(name: &str) -> Field {
    Field(format!("metadata.annotations.{PREFIX}{name}"))
}

/// Gives every site `feature`, in place of the annotations called `names`.
pub(super) fn replace(route: &mut Route, names: &[&str], feature: &Feature) {
    for site in &mut route.sites {
        site.features.push(field(names[0]).gives(feature.clone()));
    }
    remove(route, names);
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Flag {
    Absent,
    On,
    Off,
    Unreadable,
}

pub fn is_on(value: &str) -> bool {
    flag(Some(value)) == Flag::On
}

pub fn is_off(value: &str) -> bool {
    flag(Some(value)) == Flag::Off
}

/// A size as nginx writes it, in bytes.
pub(crate) fn parse_size(text: &str) -> Option<u64> {
    let text = text.trim().to_ascii_lowercase();
    let scaled = [('k', 10), ('m', 20), ('g', 30)]
        .into_iter()
        .find_map(|(unit, bits)| Some((text.strip_suffix(unit)?, bits)));
    let (number, bits) = scaled.unwrap_or((&text, 0));
    number.parse::<u64>().ok()?.checked_mul(1 << bits)
}

/// As Go's `strconv.ParseBool` reads it.
pub(super) fn flag(value: Option<&str>) -> Flag {
    match value {
        None => Flag::Absent,
        Some("1" | "t" | "T" | "true" | "True" | "TRUE") => Flag::On,
        Some("0" | "f" | "F" | "false" | "False" | "FALSE") => Flag::Off,
        Some(_) => Flag::Unreadable,
    }
}
