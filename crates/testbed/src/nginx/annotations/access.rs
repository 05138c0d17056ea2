//! Address lists, passwords and limits.

use super::reader::{Flaw, Found, Reader};
use crate::nginx::values::list;

/// An annotation's list takes the place of the controller's.
pub(super) fn networks(found: Found, default: &[String]) -> Result<Vec<String>, Flaw> {
    match found {
        Found::Nothing => Ok(default.to_vec()),
        Found::Empty | Found::Invalid => Err(Flaw::Denied),
        Found::Text(text) => Ok(list(&text)),
    }
}

#[derive(Clone, Debug)]
pub(crate) struct BasicAuth {
    pub(crate) realm: String,
    pub(crate) htpasswd: String,
}

impl BasicAuth {
    pub(super) fn read(reader: &Reader) -> Result<Option<Self>, Flaw> {
        let Some(kind) = reader.strict("auth-type")? else {
            return Ok(None);
        };
        let format = reader.strict("auth-secret-type")?;
        let reference = reader.text("auth-secret").ok_or(Flaw::Denied)?;
        let (namespace, name) = match reference.split_once('/') {
            Some(("", name)) => (reader.namespace, name),
            Some(parts) => parts,
            None => (reader.namespace, reference.as_str()),
        };
        reader.check_namespace(namespace)?;
        let mut data = reader.cluster.secret(namespace, name).ok_or(Flaw::Denied)?;
        let realm = reader.strict("auth-realm")?.unwrap_or_default();
        let htpasswd = match format.as_deref() {
            None | Some("auth-file") => data.remove("auth").ok_or(Flaw::Denied)?,
            Some("auth-map") => data.iter().flat_map(|(user, hash)| [user, ":", hash, "\n"]).collect(),
            Some(_) => return Err(Flaw::Denied),
        };
        if kind != "basic" {
            return Err(Flaw::Lacking("auth-type: digest"));
        }
        Ok(Some(Self { realm, htpasswd }))
    }
}

/// Zero is no limit.
#[derive(Clone, Debug, Default)]
pub(crate) struct Limits {
    pub(crate) connections: i64,
    pub(crate) per_second: i64,
    pub(crate) per_minute: i64,
    pub(crate) burst_multiplier: i64,
    pub(crate) exempt: Vec<String>,
    pub(crate) kilobytes_per_second: i64,
    pub(crate) free_kilobytes: i64,
}

impl Limits {
    pub(super) fn read(reader: &Reader) -> Result<Self, Flaw> {
        let limit = |name| Ok(reader.strict(name)?.and_then(|text| text.parse().ok()).unwrap_or(0));
        let defaults = &reader.settings.defaults;
        Ok(Self {
            connections: limit("limit-connections")?,
            per_second: limit("limit-rps")?,
            per_minute: limit("limit-rpm")?,
            burst_multiplier: reader.number("limit-burst-multiplier").unwrap_or(5),
            exempt: match reader.find_either("limit-allowlist", "limit-whitelist") {
                Found::Nothing | Found::Empty => Vec::new(),
                Found::Invalid => return Err(Flaw::Dropped("limit-allowlist")),
                Found::Text(text) => list(&text),
            },
            kilobytes_per_second: reader.number("limit-rate").unwrap_or(defaults.kilobytes_per_second),
            free_kilobytes: reader.number("limit-rate-after").unwrap_or(defaults.free_kilobytes),
        })
    }
}
