//! The controller's ConfigMap. A key that is neither read nor refused here changes no answer, as those on logs and
//! workers, or is unknown to ingress-nginx.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::catalogue::{METHODS, Risk, is_header_name, is_network, parse_bool};
use super::values::{Login, Proxy, Url, cache_durations, list};

const ACME: &str = "/.well-known/acme-challenge";

/// Keys that change answers in a way that the test bed cannot, unless they are empty or false.
const LACKING: [&str; 11] = [
    "bind-address",
    "enable-brotli",
    "enable-ocsp",
    "enable-opentelemetry",
    "main-snippet",
    "modsecurity-snippet",
    "proxy-ssl-location-only",
    "ssl-reject-handshake",
    "stream-snippet",
    "use-geoip2",
    "use-proxy-protocol",
];

/// Keys whose value goes straight to a directive: the key, the directive, the default and the unit.
const DIRECT: [(&str, &str, &str, &str); 12] = [
    ("client-body-buffer-size", "client_body_buffer_size", "8k", ""),
    ("client-body-timeout", "client_body_timeout", "60", "s"),
    ("client-header-buffer-size", "client_header_buffer_size", "1k", ""),
    ("client-header-timeout", "client_header_timeout", "60", "s"),
    ("default-type", "default_type", "text/html", ""),
    ("keep-alive", "keepalive_timeout", "75", "s"),
    ("keep-alive-requests", "keepalive_requests", "1000", ""),
    ("large-client-header-buffers", "large_client_header_buffers", "4 8k", ""),
    ("limit-conn-status-code", "limit_conn_status", "503", ""),
    ("limit-req-status-code", "limit_req_status", "503", ""),
    ("ssl-ciphers", "ssl_ciphers", "HIGH:!aNULL", ""),
    ("ssl-protocols", "ssl_protocols", "TLSv1.2 TLSv1.3", ""),
];

/// Likewise for those that turn a directive on or off.
const SWITCHES: [(&str, &str, bool); 4] = [
    ("enable-underscores-in-headers", "underscores_in_headers", false),
    ("ignore-invalid-headers", "ignore_invalid_headers", true),
    ("server-tokens", "server_tokens", false),
    ("use-gzip", "gzip", false),
];

#[derive(Clone, Debug)]
#[allow(clippy::struct_excessive_bools, reason = "each is a key")]
pub(super) struct Settings {
    pub(super) admission: Admission,
    pub(super) defaults: Defaults,
    pub(super) forwarding: Forwarding,
    /// Whole directives for nginx's `http` block.
    pub(super) directives: Vec<String>,
    pub(super) http2: bool,
    pub(super) hsts: Option<String>,
    pub(super) redirect_status: i64,
    pub(super) relative_redirects: bool,
    pub(super) no_upgrade_paths: Vec<String>,
    pub(super) login: Option<Login>,
    pub(super) no_auth_paths: Vec<String>,
    pub(super) blocked_networks: Vec<String>,
    pub(super) blocked_agents: Vec<String>,
    pub(super) blocked_referers: Vec<String>,
    pub(super) limit_key: String,
    /// The ConfigMaps of headers for requests and for answers, as `NAMESPACE/NAME`.
    pub(super) request_headers: Option<String>,
    pub(super) response_headers: Option<String>,
    pub(super) hidden_headers: Vec<String>,
    pub(super) passes_server_header: bool,
    pub(super) error_pages: Vec<String>,
    pub(super) keeps_backend_errors: bool,
    pub(super) http_snippet: Option<String>,
    pub(super) server_snippet: Option<String>,
    pub(super) location_snippet: Option<String>,
}

/// What an Ingress may ask for.
#[derive(Clone, Debug)]
pub(super) struct Admission {
    pub(super) risk: Risk,
    pub(super) snippets: bool,
    pub(super) cross_namespace: bool,
    pub(super) blocked_words: Vec<String>,
    pub(super) response_headers: Vec<String>,
}

/// What an Ingress gets for the annotations that it lacks.
#[derive(Clone, Debug)]
#[allow(clippy::struct_excessive_bools, reason = "each is a key")]
pub(super) struct Defaults {
    pub(super) proxy: Proxy,
    pub(super) allow: Vec<String>,
    pub(super) deny: Vec<String>,
    pub(super) ssl_redirect: bool,
    pub(super) force_ssl_redirect: bool,
    pub(super) keeps_final_slash: bool,
    pub(super) port_in_redirects: bool,
    pub(super) kilobytes_per_second: i64,
    pub(super) free_kilobytes: i64,
}

/// What is believed of a proxy in front, and what a backend is told.
#[derive(Clone, Debug)]
#[allow(clippy::struct_excessive_bools, reason = "each is a key")]
pub(super) struct Forwarding {
    pub(super) trusts_headers: bool,
    pub(super) real_ip: bool,
    pub(super) proxies: Vec<String>,
    pub(super) for_header: String,
    pub(super) host_header: String,
    pub(super) appends_address: bool,
    pub(super) sends_original_uri: bool,
    pub(super) makes_request_id: bool,
}

impl Settings {
    /// Fails for a key that the test bed lacks.
    pub(super) fn read(data: &BTreeMap<String, String>) -> Result<Self> {
        let keys = Keys(data);
        for key in LACKING {
            let is_off = keys.text(key).is_none_or(|value| parse_bool(&value) == Some(false));
            ensure!(is_off, "the test bed's nginx lacks the ConfigMap key {key}");
        }
        let redirect_status =
            keys.number("http-redirect-code").filter(|code| matches!(code, 301 | 302 | 307 | 308));
        let mut error_pages = keys.list("custom-http-errors", "");
        error_pages.retain(|code| matches!(code.parse(), Ok(300..600_u16)));
        Ok(Self {
            admission: keys.admission(),
            defaults: keys.defaults(),
            forwarding: keys.forwarding()?,
            directives: keys.directives(),
            http2: keys.flag("use-http2", true),
            hsts: keys.hsts(),
            redirect_status: redirect_status.unwrap_or(308),
            relative_redirects: keys.flag("relative-redirects", false),
            no_upgrade_paths: keys.list("no-tls-redirect-locations", ACME),
            login: keys.login(),
            no_auth_paths: keys.list("no-auth-locations", ACME),
            blocked_networks: keys.list("block-cidrs", ""),
            blocked_agents: keys.list("block-user-agents", ""),
            blocked_referers: keys.list("block-referers", ""),
            limit_key: keys.text_or("limit-conn-zone-variable", "$binary_remote_addr"),
            request_headers: keys.text("proxy-set-headers"),
            response_headers: keys.text("add-headers"),
            hidden_headers: keys.list("hide-headers", ""),
            passes_server_header: keys.flag("allow-backend-server-header", false),
            error_pages,
            keeps_backend_errors: keys.flag("disable-proxy-intercept-errors", false),
            http_snippet: keys.text("http-snippet"),
            server_snippet: keys.text("server-snippet"),
            location_snippet: keys.text("location-snippet"),
        })
    }
}

struct Keys<'a>(&'a BTreeMap<String, String>);

impl Keys<'_> {
    fn text(&self, key: &str) -> Option<String> {
        self.0.get(key).filter(|value| !value.is_empty()).cloned()
    }

    fn text_or(&self, key: &str, default: &str) -> String {
        self.0.get(key).map_or(default, String::as_str).into()
    }

    /// An empty value is false, and any other bad one leaves the default.
    fn flag(&self, key: &str, default: bool) -> bool {
        self.0.get(key).map_or(default, |value| !value.is_empty() && parse_bool(value).unwrap_or(default))
    }

    fn number(&self, key: &str) -> Option<i64> {
        self.0.get(key)?.parse().ok()
    }

    fn list(&self, key: &str, default: &str) -> Vec<String> {
        list(&self.text_or(key, default))
    }

    fn admission(&self) -> Admission {
        let words = self.text("annotation-value-word-blocklist");
        Admission {
            risk: match self.text_or("annotations-risk-level", "High").to_lowercase().as_str() {
                "critical" => Risk::Critical,
                "high" => Risk::High,
                "medium" => Risk::Medium,
                _ => Risk::Low,
            },
            snippets: self.flag("allow-snippet-annotations", false),
            cross_namespace: self.flag("allow-cross-namespace-resources", false),
            // The controller keeps the spaces around each word.
            blocked_words: words.iter().flat_map(|words| words.trim().split(',')).map(String::from).collect(),
            response_headers: self.list("global-allowed-response-headers", ""),
        }
    }

    fn defaults(&self) -> Defaults {
        Defaults {
            proxy: Proxy::default().overlaid(|key| self.0.get(key).cloned()),
            allow: self.list("whitelist-source-range", ""),
            deny: self.list("denylist-source-range", ""),
            ssl_redirect: self.flag("ssl-redirect", true),
            force_ssl_redirect: self.flag("force-ssl-redirect", false),
            keeps_final_slash: self.flag("preserve-trailing-slash", false),
            port_in_redirects: self.flag("use-port-in-redirects", false),
            kilobytes_per_second: self.number("limit-rate").unwrap_or(0),
            free_kilobytes: self.number("limit-rate-after").unwrap_or(0),
        }
    }

    fn forwarding(&self) -> Result<Forwarding> {
        let trusts_headers = self.flag("use-forwarded-headers", false);
        let proxies = self.list("proxy-real-ip-cidr", "0.0.0.0/0");
        // nginx would look a name up.
        ensure!(proxies.iter().all(|proxy| is_network(proxy)), "proxy-real-ip-cidr may hold only addresses");
        Ok(Forwarding {
            trusts_headers,
            real_ip: trusts_headers || self.flag("enable-real-ip", false),
            proxies,
            for_header: self.text_or("forwarded-for-header", "X-Forwarded-For"),
            host_header: self.text_or("forwarded-host-header", "X-Forwarded-Host"),
            appends_address: trusts_headers && self.flag("compute-full-forwarded-for", false),
            sends_original_uri: self.flag("proxy-add-original-uri-header", false),
            makes_request_id: self.flag("generate-request-id", true),
        })
    }

    fn directives(&self) -> Vec<String> {
        let direct = DIRECT.map(|(key, directive, default, unit)| {
            format!("{directive} {}{unit}", self.text(key).as_deref().unwrap_or(default))
        });
        let switches = SWITCHES.map(|(key, directive, default)| {
            format!("{directive} {}", if self.flag(key, default) { "on" } else { "off" })
        });
        let mut directives = [direct.as_slice(), &switches].concat();
        if self.flag("use-gzip", false) {
            let types = "application/javascript application/json text/css text/javascript text/plain";
            directives.push(format!("gzip_types {}", self.text_or("gzip-types", types)));
            directives.push(format!("gzip_min_length {}", self.number("gzip-min-length").unwrap_or(256)));
            directives.extend(["gzip_proxied any", "gzip_vary on"].map(String::from));
        }
        directives
    }

    fn hsts(&self) -> Option<String> {
        let mut value = format!("max-age={}", self.text_or("hsts-max-age", "31536000"));
        if self.flag("hsts-include-subdomains", true) {
            value.push_str("; includeSubDomains");
        }
        if self.flag("hsts-preload", false) {
            value.push_str("; preload");
        }
        self.flag("hsts", true).then_some(value)
    }

    fn login(&self) -> Option<Login> {
        let mut response_headers = self.list("global-auth-response-headers", "");
        response_headers.retain(|name| is_header_name(name));
        let durations = self.0.get("global-auth-cache-duration");
        Some(Login {
            url: Url::parse(&self.text("global-auth-url")?)?,
            method: self.text("global-auth-method").filter(|method| METHODS.contains(&method.as_str())),
            sign_in: self.text("global-auth-signin").filter(|url| Url::parse(url).is_some()),
            return_parameter: self.text("global-auth-signin-redirect-param"),
            request_redirect: self.text("global-auth-request-redirect"),
            request_headers: BTreeMap::new(),
            response_headers,
            always_set_cookie: self.flag("global-auth-always-set-cookie", false),
            snippet: self.text("global-auth-snippet"),
            cache_key: self.text("global-auth-cache-key"),
            cache_durations: durations
                .and_then(|text| cache_durations(text).or_else(|| cache_durations("")))
                .unwrap_or_default(),
        })
    }
}
