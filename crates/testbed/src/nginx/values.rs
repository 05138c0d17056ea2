//! What both an annotation and the ConfigMap can state.

use std::collections::BTreeMap;

use super::catalogue::is_match;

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

/// The `proxy-*` values, which annotations and the ConfigMap have under the same names. Each is in nginx's syntax.
#[derive(Clone, Debug)]
pub(crate) struct Proxy {
    pub(crate) body_size: String,
    pub(crate) connect_seconds: i64,
    pub(crate) send_seconds: i64,
    pub(crate) read_seconds: i64,
    pub(crate) buffering: String,
    pub(crate) request_buffering: String,
    pub(crate) buffer_size: String,
    pub(crate) buffers: i64,
    pub(crate) busy_buffers_size: String,
    pub(crate) http_version: String,
    pub(crate) cookie_domain: String,
    pub(crate) cookie_path: String,
    pub(crate) redirect_from: String,
    pub(crate) redirect_to: String,
}

impl Default for Proxy {
    fn default() -> Self {
        Self {
            body_size: "1m".into(),
            connect_seconds: 5,
            send_seconds: 60,
            read_seconds: 60,
            buffering: "off".into(),
            request_buffering: "on".into(),
            buffer_size: "4k".into(),
            buffers: 4,
            busy_buffers_size: String::new(),
            http_version: "1.1".into(),
            cookie_domain: "off".into(),
            cookie_path: "off".into(),
            redirect_from: "off".into(),
            redirect_to: "off".into(),
        }
    }
}

impl Proxy {
    pub(crate) fn overlaid(&self, find: impl Fn(&str) -> Option<String>) -> Self {
        let text = |name, default: &String| find(name).unwrap_or_else(|| default.clone());
        let number = |name, default| find(name).and_then(|text| text.parse().ok()).unwrap_or(default);
        Self {
            body_size: text("proxy-body-size", &self.body_size),
            connect_seconds: number("proxy-connect-timeout", self.connect_seconds),
            send_seconds: number("proxy-send-timeout", self.send_seconds),
            read_seconds: number("proxy-read-timeout", self.read_seconds),
            buffering: text("proxy-buffering", &self.buffering),
            request_buffering: text("proxy-request-buffering", &self.request_buffering),
            buffer_size: text("proxy-buffer-size", &self.buffer_size),
            buffers: number("proxy-buffers-number", self.buffers),
            busy_buffers_size: text("proxy-busy-buffers-size", &self.busy_buffers_size),
            http_version: text("proxy-http-version", &self.http_version),
            cookie_domain: text("proxy-cookie-domain", &self.cookie_domain),
            cookie_path: text("proxy-cookie-path", &self.cookie_path),
            redirect_from: text("proxy-redirect-from", &self.redirect_from),
            redirect_to: text("proxy-redirect-to", &self.redirect_to),
        }
    }
}

/// The items of a list with commas, without the empty ones.
pub(crate) fn list(text: &str) -> Vec<String> {
    text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(String::from).collect()
}
