//! Which values ingress-nginx takes for an annotation, and how risky it finds each.

use std::sync::LazyLock;

use regex_lite::Regex;

use crate::{
    host::Addresses,
    nginx::values::{is_made_of, is_off, is_on},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Risk {
    Low,
    Medium,
    High,
    Critical,
}

impl Risk {
    /// The most that the setting `annotations-risk-level` allows.
    pub(super) fn allowed(level: Option<&str>) -> Self {
        match level.map(str::to_ascii_lowercase).as_deref() {
            Some("critical") => Self::Critical,
            Some("high") | None => Self::High,
            Some("medium") => Self::Medium,
            Some(_) => Self::Low,
        }
    }

    pub(super) fn of(name: &str) -> Self {
        let lists = [(Self::Critical, CRITICAL), (Self::High, HIGH), (Self::Medium, MEDIUM)];
        lists.into_iter().find(|(_, names)| names.contains(&name)).map_or(Self::Low, |(risk, _)| risk)
    }
}

const CRITICAL: &[&str] =
    &["auth-snippet", "configuration-snippet", "modsecurity-snippet", "server-snippet", "stream-snippet"];
#[rustfmt::skip]
const HIGH: &[&str] = &[
    "auth-signin", "auth-tls-error-page", "auth-tls-match-cn", "auth-url", "mirror-host", "mirror-target",
    "modsecurity-transaction-id", "proxy-ssl-name", "server-alias", "upstream-hash-by",
];
#[rustfmt::skip]
const MEDIUM: &[&str] = &[
    "affinity-mode", "allowlist-source-range", "app-root", "auth-cache-duration", "auth-cache-key",
    "auth-proxy-set-headers", "auth-realm", "auth-request-redirect", "auth-response-headers", "auth-secret",
    "auth-signin-redirect-param", "auth-tls-secret", "auth-tls-verify-client", "canary-by-cookie",
    "canary-by-header", "canary-by-header-pattern", "canary-by-header-value", "cors-allow-headers",
    "cors-allow-methods", "cors-allow-origin", "cors-expose-headers", "custom-headers", "denylist-source-range",
    "fastcgi-index", "fastcgi-params-configmap", "force-ssl-redirect", "opentelemetry-operation-name",
    "permanent-redirect", "preserve-trailing-slash", "proxy-body-size", "proxy-cookie-domain", "proxy-cookie-path",
    "proxy-next-upstream", "proxy-redirect-from", "proxy-redirect-to", "proxy-ssl-ciphers", "proxy-ssl-secret",
    "rewrite-target", "session-cookie-domain", "session-cookie-expires", "session-cookie-max-age",
    "session-cookie-name", "session-cookie-path", "temporal-redirect", "whitelist-source-range",
    "x-forwarded-prefix",
];

/// The annotations whose bad value drops the Ingress, each with the one without which it is not read. Any other bad
/// value is ignored, or closes the Ingress's paths.
#[rustfmt::skip]
pub(super) const FATAL: &[(&str, Option<&str>)] = &[
    ("auth-realm", Some("auth-type")), ("auth-secret-type", Some("auth-type")),
    ("auth-tls-error-page", Some("auth-tls-secret")), ("auth-tls-match-cn", Some("auth-tls-secret")),
    ("auth-tls-pass-certificate-to-upstream", Some("auth-tls-secret")), ("auth-tls-secret", None),
    ("auth-type", None), ("auth-url", None), ("client-body-buffer-size", None), ("connection-proxy-header", None),
    ("custom-http-errors", None), ("default-backend", None), ("from-to-www-redirect", None),
    ("http2-push-preload", None), ("limit-allowlist", None), ("limit-connections", None), ("limit-rpm", None),
    ("limit-rps", None), ("limit-whitelist", None), ("load-balance", None),
    ("opentelemetry-operation-name", Some("enable-opentelemetry")), ("permanent-redirect", None),
    ("permanent-redirect-code", None), ("proxy-ssl-secret", None), ("relative-redirects", None),
    ("server-alias", None), ("ssl-ciphers", None), ("ssl-passthrough", None), ("temporal-redirect", None),
    ("temporal-redirect-code", Some("temporal-redirect")), ("upstream-hash-by", None),
    ("upstream-hash-by-subset", None), ("upstream-hash-by-subset-size", None), ("upstream-vhost", None),
    ("x-forwarded-prefix", None),
];

const URL: &str = ",?&=";
const PATTERN: &str = r"^$[](){}*+?|&=\";

/// It judges the annotations in [`FATAL`], and those that a table reads.
pub(in crate::nginx) fn is_valid(name: &str, value: &str) -> bool {
    let packed = value.replace(' ', "");
    let is_word = |more: &str| packed.chars().all(|c| c.is_ascii_alphanumeric() || more.contains(c));
    let is_one_of = |words: &[&str]| words.contains(&packed.as_str());
    match name {
        "auth-tls-pass-certificate-to-upstream"
        | "from-to-www-redirect"
        | "http2-push-preload"
        | "relative-redirects"
        | "ssl-passthrough"
        | "upstream-hash-by-subset" => is_on(value) || is_off(value),
        "limit-connections"
        | "limit-rpm"
        | "limit-rps"
        | "permanent-redirect-code"
        | "temporal-redirect-code"
        | "upstream-hash-by-subset-size" => value.parse::<i64>().is_ok(),
        "allowlist-source-range"
        | "denylist-source-range"
        | "limit-allowlist"
        | "limit-whitelist"
        | "whitelist-source-range" => Addresses::parse(value.split(',')).is_some(),
        "auth-secret"
        | "auth-tls-secret"
        | "canary-by-cookie"
        | "canary-by-header"
        | "canary-by-header-value"
        | "proxy-ssl-secret" => is_made_of(&packed, ""),
        "auth-realm" => is_made_of(value, " "),
        "permanent-redirect" | "temporal-redirect" => is_made_of(value, URL),
        "auth-url" => is_made_of(&packed, ",?&=$"),
        "app-root" | "rewrite-target" => is_made_of(value, "$"),
        "x-forwarded-prefix" => is_made_of(&packed, "$"),
        "canary-by-header-pattern" => is_made_of(value, PATTERN),
        "upstream-vhost" => is_made_of(value.trim(), PATTERN),
        "server-alias" => value.split(',').all(|alias| is_made_of(alias.trim(), PATTERN)),
        "auth-type" => value.contains("basic") || value.contains("digest"),
        "auth-secret-type" => value.contains("auth-file") || value.contains("auth-map"),
        "auth-method" => {
            is_one_of(&["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "CONNECT", "OPTIONS", "TRACE"])
        }
        "auth-response-headers" => is_word("-_,"),
        "auth-tls-match-cn" => value.starts_with("CN="),
        "auth-tls-error-page" => ERROR_PAGE.as_ref().is_some_and(|page| page.is_match(&packed)),
        "client-body-buffer-size" | "proxy-body-size" => {
            let digits = packed.strip_suffix(|unit: char| "bkmgBKMG".contains(unit)).unwrap_or(&packed);
            !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
        }
        "connection-proxy-header" => is_one_of(&["close", "keep-alive"]),
        "cors-allow-origin" => {
            packed == "*" || is_word("-.:/,*") && !packed.split(',').any(|origin| origin == "*")
        }
        "custom-http-errors" => {
            packed.split_terminator(',').all(|code| matches!(code.parse(), Ok(400..600_u16)))
        }
        "default-backend" => {
            value.starts_with(|c: char| c.is_ascii_lowercase())
                && value.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
        }
        "load-balance" => is_one_of(&[
            "round_robin",
            "chash",
            "chashsubset",
            "sticky_balanced",
            "sticky_persistent",
            "ewma",
        ]),
        "opentelemetry-operation-name" => is_word("-_"),
        "ssl-ciphers" => is_word("!:+-_@="),
        "upstream-hash-by" => is_word(r"-_${}\"),
        _ => true,
    }
}

static ERROR_PAGE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"^(?:@[\w-]+|(?:(?:https?://)?[[:alnum:].-]+(?::\d+)?)?(?:/[\w.-]+)*/?)$").ok()
});
