//! `proxy-set-headers` and `add-headers`, which each name a further ConfigMap.
//!
//! Its entries are kept among the settings as `KEY.HEADER`, so that they outlast it too.

use portico_api::StringMap;

use crate::{
    feature::HeaderEdits,
    nginx::snippet::{is_header_name, is_restated},
};

pub(in crate::nginx) const REQUEST: &str = "proxy-set-headers";
pub(in crate::nginx) const RESPONSE: &str = "add-headers";

/// The further ConfigMaps that the settings name, each by its namespace and name.
pub fn config_maps(settings: &StringMap) -> impl Iterator<Item = (&str, &str)> {
    [REQUEST, RESPONSE].into_iter().filter_map(|key| named(settings, key))
}

fn named<'a>(settings: &'a StringMap, key: &str) -> Option<(&'a str, &'a str)> {
    settings.get(key)?.trim().split_once('/')
}

/// Adds the entries of those ConfigMaps. For one that is not found, those of `earlier` stay.
pub fn add<'a>(
    settings: &mut StringMap,
    earlier: &StringMap,
    find: impl Fn(&str, &str) -> Option<&'a StringMap>,
) {
    for key in [REQUEST, RESPONSE] {
        let Some((namespace, name)) = named(settings, key) else { continue };
        let found: Vec<_> = match find(namespace, name) {
            Some(data) => data.iter().map(|(header, value)| (header.as_str(), value.as_str())).collect(),
            None if earlier.get(key) == settings.get(key) => entries(earlier, key).collect(),
            None => Vec::new(),
        };
        settings
            .extend(found.into_iter().map(|(header, value)| (format!("{key}.{header}"), value.to_owned())));
    }
}

fn entries<'a>(settings: &'a StringMap, key: &str) -> impl Iterator<Item = (&'a str, &'a str)> {
    let header = move |name: &'a str| name.strip_prefix(key)?.strip_prefix('.');
    settings.iter().filter_map(move |(name, value)| Some((header(name)?, value.trim())))
}

/// Those that a Gateway does not fill in by itself.
fn wanted<'a>(settings: &'a StringMap, key: &str) -> impl Iterator<Item = (&'a str, &'a str)> {
    entries(settings, key).filter(move |(header, value)| key != REQUEST || !is_restated(header, value))
}

fn is_fixed(header: &str, value: &str) -> bool {
    can_be_edited(header) && !value.contains(|c: char| c == '$' || c.is_control())
}

fn can_be_edited(header: &str) -> bool {
    is_header_name(header) && !header.eq_ignore_ascii_case("host")
}

/// The edits that say the entries under `key`. A request header that none can say is removed, since a backend may
/// believe it, and nginx never passed on a client's.
pub(in crate::nginx) fn edits(settings: &StringMap, key: &str) -> HeaderEdits {
    let mut edits = HeaderEdits::default();
    for (header, value) in wanted(settings, key).filter(|(header, _)| can_be_edited(header)) {
        edits.forget(header);
        if is_fixed(header, value) && !value.is_empty() {
            edits.set.insert(header.to_owned(), value.to_owned());
        } else if value.is_empty() || key == REQUEST {
            edits.remove.push(header.to_owned());
        }
    }
    edits
}

/// Whether a class whose defaults have `given` does all that `key` does. It does not while that is unread.
pub(super) fn are_carried(settings: &StringMap, key: &str, given: &portico_api::HeaderEdits) -> bool {
    let is_edited = |header: &str| {
        let mut names = given.set.keys().chain(given.add.keys()).chain(&given.remove);
        names.any(|name| name.eq_ignore_ascii_case(header))
    };
    let is_unread = named(settings, key).is_some() && entries(settings, key).next().is_none();
    !is_unread && wanted(settings, key).all(|(header, value)| is_fixed(header, value) && is_edited(header))
}
