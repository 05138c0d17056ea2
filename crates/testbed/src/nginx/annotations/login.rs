//! External authentication, from `auth-url` or the controller's `global-auth-url`.

use std::collections::BTreeMap;

use super::catalogue::{is_header_name, is_match, parse_bool};
use super::reader::{Flaw, Reader, list};

#[derive(Clone, Debug)]
pub(crate) struct Login {
    pub(crate) url: Url,
    pub(crate) method: Option<String>,
    pub(crate) sign_in: Option<String>,
    pub(crate) return_parameter: Option<String>,
    pub(crate) request_redirect: Option<String>,
    pub(crate) request_headers: BTreeMap<String, String>,
    pub(crate) response_headers: Vec<String>,
    pub(crate) always_set_cookie: bool,
    pub(crate) snippet: Option<String>,
    pub(crate) cache_key: Option<String>,
    pub(crate) cache_durations: Vec<String>,
}

/// An absolute URL, any part of which may hold nginx's variables.
#[derive(Clone, Debug)]
pub(crate) struct Url {
    pub(crate) scheme: String,
    pub(crate) host: String,
    pub(crate) port: Option<String>,
    /// The path and the query.
    pub(crate) rest: String,
}

impl Url {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (scheme, after) = text.split_once("://")?;
        let (authority, rest) = after.split_at(after.find(['/', '?']).unwrap_or(after.len()));
        let (host, port) = match authority.rsplit_once(':') {
            Some((host, port)) => (host, Some(port)),
            None => (authority, None),
        };
        let is_valid = is_match("^[A-Za-z][A-Za-z0-9+.-]*$", scheme)
            && !authority.is_empty()
            && !authority.contains(' ')
            && !authority.contains("..")
            && port.is_none_or(|port| port.bytes().all(|byte| byte.is_ascii_digit()));
        is_valid.then(|| Self {
            scheme: scheme.to_lowercase(),
            host: host.into(),
            port: port.map(String::from),
            rest: rest.into(),
        })
    }
}

impl Login {
    pub(super) fn read(reader: &Reader) -> Result<Option<Self>, Flaw> {
        let Some(url) = reader.strict("auth-url")? else {
            return Ok(None);
        };
        let url = Url::parse(&url).ok_or(Flaw::Denied)?;
        let method = reader.checked("auth-method", Flaw::Denied)?;
        // With a bad value here, or in the last two below, the controller serves the Ingress with no login at all.
        let durations = reader.checked("auth-cache-duration", Flaw::Ignored)?;
        let cache_durations = cache_durations(&durations.unwrap_or_default()).ok_or(Flaw::Denied)?;
        let response_headers =
            list(&reader.checked("auth-response-headers", Flaw::Denied)?.unwrap_or_default());
        if !response_headers.iter().all(|name| is_header_name(name)) {
            return Err(Flaw::Denied);
        }
        let request_headers = request_headers(reader)?;
        let request_redirect = reader.checked("auth-request-redirect", Flaw::Ignored)?;
        let always_set_cookie = reader.checked("auth-always-set-cookie", Flaw::Ignored)?;
        // With HTTP/2 on, the controller ignores it.
        if !reader.settings.http2 && reader.number("auth-keepalive").is_some_and(|count| count > 0) {
            return Err(Flaw::Lacking("auth-keepalive"));
        }
        Ok(Some(Self {
            url,
            method,
            sign_in: reader.text("auth-signin"),
            return_parameter: reader.text("auth-signin-redirect-param"),
            request_redirect,
            request_headers,
            response_headers,
            always_set_cookie: always_set_cookie.as_deref().and_then(parse_bool).unwrap_or(false),
            snippet: reader.text("auth-snippet"),
            cache_key: reader.text("auth-cache-key"),
            cache_durations,
        }))
    }
}

fn request_headers(reader: &Reader) -> Result<BTreeMap<String, String>, Flaw> {
    let Some(reference) = reader.text("auth-proxy-set-headers") else {
        return Ok(BTreeMap::new());
    };
    // A name without its namespace finds nothing.
    reader.check_namespace(reference.split_once('/').ok_or(Flaw::Denied)?.0)?;
    let headers = reader.cluster.config_map(&reference).ok_or(Flaw::Denied)?;
    if headers.keys().all(|name| is_header_name(name)) { Ok(headers) } else { Err(Flaw::Denied) }
}

/// Each is some statuses and then a time. Nothing if one is not.
pub(crate) fn cache_durations(text: &str) -> Option<Vec<String>> {
    let durations = list(text);
    if durations.is_empty() {
        return Some(vec!["200 202 401 5m".into()]);
    }
    durations
        .iter()
        .all(|duration| is_match(r"^(\d{3} +)*(\d+(ms|[smhdwMy]) *)+$", duration))
        .then_some(durations)
}
