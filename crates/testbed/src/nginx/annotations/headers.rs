//! Headers that are added to answers: CORS and `custom-headers`.

use std::collections::BTreeMap;

use super::reader::{Flaw, Reader};
use crate::nginx::catalogue::{is_header_name, is_match};
use crate::nginx::values::list;

const METHODS: &str = "GET, PUT, POST, DELETE, PATCH, OPTIONS";
const HEADERS: &str = "DNT,Keep-Alive,User-Agent,X-Requested-With,If-Modified-Since,Cache-Control,Content-Type,Range,Authorization";

#[derive(Clone, Debug)]
pub(crate) struct Cors {
    pub(crate) origins: Origins,
    pub(crate) methods: String,
    pub(crate) headers: String,
    pub(crate) exposed: Option<String>,
    pub(crate) credentials: bool,
    pub(crate) max_age: i64,
}

#[derive(Clone, Debug)]
pub(crate) enum Origins {
    Any,
    Listed(Vec<String>),
}

impl Cors {
    pub(super) fn read(reader: &Reader) -> Option<Self> {
        if reader.flag("enable-cors") != Some(true) {
            return None;
        }
        // A list that fails the check as a whole allows everyone, while one bad item only goes missing.
        let origins = match reader.text("cors-allow-origin").as_deref() {
            None | Some("*") => Origins::Any,
            Some(text) => {
                let mut origins = list(text);
                origins.retain(|origin| is_match(r"^(null|[a-z]+://(\*\.)?[A-Za-z0-9.-]*(:\d+)?)$", origin));
                Origins::Listed(origins)
            }
        };
        let spaced_once =
            |name| reader.text(name).filter(|text| !text.contains(" ,") && !text.contains("  "));
        Some(Self {
            origins,
            methods: spaced_once("cors-allow-methods").unwrap_or_else(|| METHODS.into()),
            headers: reader.text("cors-allow-headers").unwrap_or_else(|| HEADERS.into()),
            exposed: spaced_once("cors-expose-headers"),
            credentials: reader.flag("cors-allow-credentials").unwrap_or(true),
            max_age: reader.number("cors-max-age").unwrap_or(1_728_000),
        })
    }
}

pub(super) fn custom(reader: &Reader) -> Result<BTreeMap<String, String>, Flaw> {
    let Some(reference) = reader.text("custom-headers") else {
        return Ok(BTreeMap::new());
    };
    let headers = reader.cluster.config_map(&reference).ok_or(Flaw::Denied)?;
    let allowed = &reader.settings.admission.response_headers;
    let is_fine = |(name, value): (&String, &String)| {
        is_header_name(name) && allowed.contains(name) && is_match("^[ -~]+$", value)
    };
    if headers.iter().all(is_fine) { Ok(headers) } else { Err(Flaw::Denied) }
}
