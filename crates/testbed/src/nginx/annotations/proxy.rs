//! How a request is passed to its backend.

use super::reader::{Flaw, Reader};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Protocol {
    #[default]
    Http,
    Https,
    /// That of the request.
    Auto,
    Grpc,
    Grpcs,
}

impl Protocol {
    pub(super) fn read(reader: &Reader) -> Result<Self, Flaw> {
        Ok(match reader.text("backend-protocol").unwrap_or_default().to_uppercase().trim() {
            "HTTPS" => Self::Https,
            "AUTO_HTTP" => Self::Auto,
            "GRPC" => Self::Grpc,
            "GRPCS" => Self::Grpcs,
            "FCGI" => return Err(Flaw::Lacking("backend-protocol: FCGI")),
            _ => Self::Http,
        })
    }

    pub(crate) fn scheme(self) -> &'static str {
        match self {
            Self::Http => "http",
            Self::Https => "https",
            Self::Auto => "$scheme",
            Self::Grpc => "grpc",
            Self::Grpcs => "grpcs",
        }
    }

    /// What the names of its directives start with.
    pub(crate) fn module(self) -> &'static str {
        match self {
            Self::Http | Self::Https | Self::Auto => "proxy",
            Self::Grpc | Self::Grpcs => "grpc",
        }
    }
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
