//! External authentication, from `auth-url` or the controller's `global-auth-url`.

use std::collections::BTreeMap;

use super::reader::{Flaw, Reader};
use crate::nginx::catalogue::{is_header_name, parse_bool};
use crate::nginx::values::{Login, Url, cache_durations, list};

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
