//! Every annotation that ingress-nginx knows, with its risk and the values that it lets through.

use std::net::IpAddr;

use ipnet::IpNet;
use regex_lite::Regex;

/// How much harm an annotation could do. The controller refuses those above its setting.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Risk {
    Low,
    Medium,
    High,
    Critical,
}

/// The values that an annotation may have.
#[derive(Clone, Copy, Debug)]
pub(super) enum Syntax {
    Any,
    Bool,
    Int,
    Networks,
    /// Letters, digits and these characters.
    Chars(&'static str),
    /// Names with commas between them, each of which may be a pattern.
    ServerNames,
    ServerName,
    OneOf(&'static [&'static str]),
    OneOfAnyCase(&'static [&'static str]),
    Pattern(&'static str),
    /// A pattern for what is left without the spaces.
    Compact(&'static str),
}

const NAME: Syntax = Syntax::Chars("-._~/: ");
const URL: Syntax = Syntax::Chars("-._~/:,?&=");
const URLS: Syntax = Syntax::Chars("-._~/:,?&= ");
const URL_WITH_VARIABLES: Syntax = Syntax::Chars("-._~/:,?&=$ ");
const PATH_WITH_CAPTURES: Syntax = Syntax::Chars("-._~/:$");
const REGEX: Syntax = Syntax::Chars(r"-._~/:^$[](){}*+?|&=\");
const VARIABLES: Syntax = Syntax::Chars("-_${} ");
const HEADER_NAMES: Syntax = Syntax::Chars("-_, ");
const SIZE: Syntax = Syntax::Compact(r"(?i)^\d+[bkmg]?$");
const SWITCH: Syntax = Syntax::OneOf(&["on", "off"]);
pub(crate) const METHODS: &[&str] =
    &["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "CONNECT", "OPTIONS", "TRACE"];

/// Nothing for a name that ingress-nginx ignores.
pub(super) fn look_up(name: &str) -> Option<(Risk, Syntax)> {
    let risks = [
        (Risk::Low, low(name)),
        (Risk::Medium, medium(name)),
        (Risk::High, high(name)),
        (Risk::Critical, is_snippet(name).then_some(Syntax::Any)),
    ];
    risks.into_iter().find_map(|(risk, syntax)| Some((risk, syntax?)))
}

fn low(name: &str) -> Option<Syntax> {
    const BOOLS: &str =
        "auth-always-set-cookie auth-keepalive-share-vars auth-tls-pass-certificate-to-upstream
        canary cors-allow-credentials disable-proxy-intercept-errors enable-access-log enable-cors
        enable-global-auth enable-modsecurity enable-opentelemetry enable-owasp-core-rules enable-rewrite-log
        from-to-www-redirect http2-push-preload opentelemetry-trust-incoming-span relative-redirects
        service-upstream session-cookie-change-on-failure session-cookie-conditional-samesite-none
        session-cookie-secure ssl-passthrough ssl-prefer-server-ciphers ssl-redirect upstream-hash-by-subset
        use-port-in-redirects use-regex";
    const INTS: &str = "auth-keepalive auth-keepalive-requests auth-keepalive-timeout auth-tls-verify-depth
        canary-weight canary-weight-total cors-max-age limit-burst-multiplier limit-connections limit-rate
        limit-rate-after limit-rpm limit-rps permanent-redirect-code proxy-buffers-number proxy-connect-timeout
        proxy-next-upstream-timeout proxy-next-upstream-tries proxy-read-timeout proxy-send-timeout
        proxy-ssl-verify-depth temporal-redirect-code upstream-hash-by-subset-size";
    let is_among = |names: &str| names.split_whitespace().any(|listed| listed == name);
    Some(match name {
        _ if is_among(BOOLS) => Syntax::Bool,
        _ if is_among(INTS) => Syntax::Int,
        "affinity" => Syntax::OneOf(&["cookie"]),
        "affinity-canary-behavior" => Syntax::OneOf(&["sticky", "legacy"]),
        "auth-method" => Syntax::OneOf(METHODS),
        "auth-secret-type" => Syntax::Compact("auth-(file|map)"),
        "auth-type" => Syntax::Compact("basic|digest"),
        "backend-protocol" => Syntax::OneOfAnyCase(&["http", "https", "auto_http", "grpc", "grpcs", "fcgi"]),
        "client-body-buffer-size"
        | "proxy-buffer-size"
        | "proxy-busy-buffers-size"
        | "proxy-max-temp-file-size" => SIZE,
        "connection-proxy-header" => Syntax::Compact("^(close|keep-alive)$"),
        "custom-http-errors" => Syntax::Compact(r"^([45,]\d\d,?)*$"),
        "default-backend" => Syntax::Pattern("^[a-z]([a-z0-9-]{0,61}[a-z0-9])?$"),
        "limit-allowlist" | "limit-whitelist" => Syntax::Networks,
        "load-balance" => Syntax::OneOf(&[
            "round_robin",
            "ewma",
            "chash",
            "chashsubset",
            "sticky_balanced",
            "sticky_persistent",
        ]),
        "mirror-request-body"
        | "proxy-buffering"
        | "proxy-request-buffering"
        | "proxy-ssl-server-name"
        | "proxy-ssl-verify" => SWITCH,
        "proxy-http-version" => Syntax::OneOf(&["1.0", "1.1"]),
        "proxy-ssl-protocols" => Syntax::Compact(r"^(TLSv1\.[23])*$"),
        "satisfy" => Syntax::OneOf(&["any", "all"]),
        "session-cookie-samesite" => Syntax::OneOfAnyCase(&["none", "lax", "strict"]),
        "ssl-ciphers" => Syntax::Compact(r"^([\w!:+-]|@STRENGTH|@SECLEVEL=[0-5])*$"),
        "upstream-vhost" => Syntax::ServerName,
        _ => return None,
    })
}

fn medium(name: &str) -> Option<Syntax> {
    Some(match name {
        "affinity-mode" => Syntax::OneOf(&["balanced", "persistent"]),
        "allowlist-source-range" | "whitelist-source-range" | "denylist-source-range" => Syntax::Networks,
        "app-root" | "rewrite-target" => PATH_WITH_CAPTURES,
        "auth-cache-duration" => Syntax::Chars("-._~/:, "),
        "auth-cache-key" => VARIABLES,
        "auth-proxy-set-headers"
        | "auth-realm"
        | "auth-secret"
        | "auth-tls-secret"
        | "canary-by-cookie"
        | "canary-by-header"
        | "canary-by-header-value"
        | "custom-headers"
        | "fastcgi-params-configmap"
        | "proxy-ssl-secret"
        | "session-cookie-domain"
        | "session-cookie-name" => NAME,
        "auth-request-redirect"
        | "auth-signin-redirect-param"
        | "proxy-cookie-path"
        | "proxy-redirect-from"
        | "proxy-redirect-to"
        | "session-cookie-path" => URLS,
        "auth-response-headers" | "cors-allow-headers" => HEADER_NAMES,
        "auth-tls-verify-client" => Syntax::OneOf(&["on", "off", "optional", "optional_no_ca"]),
        "canary-by-header-pattern" => REGEX,
        "cors-allow-methods" => Syntax::Compact("^([A-Za-z]+,?)+$"),
        "cors-allow-origin" => Syntax::Compact(r"^(\*|(([a-z]+://)?(\*\.)?[A-Za-z0-9.-]*(:\d+)?,?)+)$"),
        "cors-expose-headers" => Syntax::Compact(r"^(([\w-]+|\*),?)+$"),
        "fastcgi-index" => Syntax::Any,
        "force-ssl-redirect" | "preserve-trailing-slash" => Syntax::Bool,
        "opentelemetry-operation-name" => Syntax::Chars("-_ "),
        "permanent-redirect" | "temporal-redirect" => URL,
        "proxy-body-size" => SIZE,
        "proxy-cookie-domain" => Syntax::Pattern(r"^(off|[\w.~/:-]+[ \t]+[\w.~/:-]+)$"),
        "proxy-next-upstream" => Syntax::Pattern(
            "^((off|error|timeout|invalid_header|non_idempotent|http_(40[34]|429|50[0234])) ?)+$",
        ),
        "proxy-ssl-ciphers" => Syntax::Chars("+:_-! "),
        "session-cookie-expires" | "session-cookie-max-age" => Syntax::Pattern(r"^0|[1-9]\d*$"),
        "x-forwarded-prefix" => Syntax::Chars("-._~/:$ "),
        _ => return None,
    })
}

fn high(name: &str) -> Option<Syntax> {
    Some(match name {
        "auth-signin" | "auth-url" => URL_WITH_VARIABLES,
        "auth-tls-error-page" => {
            Syntax::Compact(r"^(@[\w-]+|((https?://)?[A-Za-z0-9.-]+(:\d+)?)?(/[\w.-]+)*/?)$")
        }
        "auth-tls-match-cn" => Syntax::Pattern("^CN="),
        "mirror-host" | "mirror-target" | "proxy-ssl-name" => Syntax::ServerName,
        "modsecurity-transaction-id" | "upstream-hash-by" => VARIABLES,
        "server-alias" => Syntax::ServerNames,
        _ => return None,
    })
}

fn is_snippet(name: &str) -> bool {
    matches!(
        name.strip_suffix("-snippet"),
        Some("auth" | "configuration" | "modsecurity" | "server" | "stream")
    )
}

impl Syntax {
    pub(super) fn accepts(self, value: &str) -> bool {
        match self {
            Self::Any => true,
            Self::Bool => parse_bool(value).is_some(),
            Self::Int => value.parse::<i64>().is_ok(),
            Self::Networks => value.split(',').all(|network| is_network(network.trim())),
            Self::Chars(others) => value.chars().all(|c| c.is_ascii_alphanumeric() || others.contains(c)),
            Self::ServerNames => value.split(',').all(|name| Self::ServerName.accepts(name)),
            Self::ServerName => REGEX.accepts(value.trim()),
            Self::OneOf(options) => options.contains(&value.trim()),
            Self::OneOfAnyCase(options) => options.contains(&value.trim().to_lowercase().as_str()),
            Self::Pattern(pattern) => !value.contains(['\r', '\n']) && is_match(pattern, value),
            Self::Compact(pattern) => Self::Pattern(pattern).accepts(&value.replace(' ', "")),
        }
    }
}

pub(crate) fn is_match(pattern: &str, text: &str) -> bool {
    Regex::new(pattern).is_ok_and(|regex| regex.is_match(text))
}

/// The spellings that Go takes.
pub(crate) fn parse_bool(text: &str) -> Option<bool> {
    match text {
        "true" | "True" | "TRUE" | "t" | "T" | "1" => Some(true),
        "false" | "False" | "FALSE" | "f" | "F" | "0" => Some(false),
        _ => None,
    }
}

pub(crate) fn is_network(text: &str) -> bool {
    text.parse::<IpNet>().is_ok() || text.parse::<IpAddr>().is_ok()
}

pub(crate) fn is_header_name(text: &str) -> bool {
    !text.is_empty() && Syntax::Chars("-_").accepts(text)
}
