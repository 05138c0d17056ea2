//! Every annotation is of exactly one sort, which decides what import makes of it.

mod names;
#[cfg(test)]
mod tests;

use portico_api::StringMap;

use super::{
    guards::{is_a_copy, scope},
    is_off, is_on, parse_size,
    settings::MEMCACHED,
    values::{PREFIX, get},
};
use crate::{Route, annotations::requests_a_certificate, dns};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AnnotationSort {
    /// A field says the same. Where its value has no field, it holds.
    Portable,
    Certificate,
    /// It stays and is waived. This is what then differs.
    Tuning(&'static str),
    /// It goes on the route in every API.
    ForOthers,
    Holds,
}

const NOTHING: AnnotationSort = AnnotationSort::Tuning("it changes nothing here");
const RAISED_BODY_SIZE: AnnotationSort = AnnotationSort::Tuning("a Gateway may accept larger bodies");
const NOT_ON_A_ROUTE: AnnotationSort =
    AnnotationSort::Tuning("external-dns does not read it on a route; put it on the Gateway");

/// What an annotation's effect depends on, beside its value.
pub struct Context<'a> {
    /// With all the Ingress's annotations.
    pub route: &'a Route,
    /// The controller's ConfigMap.
    pub settings: &'a StringMap,
    /// Whether any Ingress gives one of its hosts a certificate.
    pub has_certificate: bool,
}

pub fn sort(key: &str, value: &str, at: &Context<'_>) -> AnnotationSort {
    let name = key.rsplit_once('/').map_or(key, |(_, name)| name);
    let known = key.strip_prefix(PREFIX).and_then(names::sort);
    let is_guard = scope(key, value).is_some();
    match known {
        Some(sort) if is_guard => {
            if sort == AnnotationSort::Portable {
                sort
            } else {
                AnnotationSort::Holds
            }
        }
        Some(_) if changes_nothing(name, value.trim(), at) => NOTHING,
        Some(_) if name == "proxy-body-size" => RAISED_BODY_SIZE,
        Some(sort) => sort,
        None if requests_a_certificate(key) => AnnotationSort::Certificate,
        None if is_guard && is_a_copy(key, value, at.route.annotations.ingress.as_ref()) => NOTHING,
        // The prefix can be configured.
        None if is_guard || scope(&[PREFIX, name].concat(), value).is_some() => AnnotationSort::Holds,
        // Releases before 1.12 had this limit, if they were given a memcached.
        None if name == "global-rate-limit" && at.settings.contains_key(MEMCACHED) => AnnotationSort::Holds,
        None if dns::is_read_on_a_route(key) == Some(false) => NOT_ON_A_ROUTE,
        None => AnnotationSort::ForOthers,
    }
}

pub(super) fn is_portable(name: &str) -> bool {
    names::sort(name) == Some(AnnotationSort::Portable)
}

fn changes_nothing(name: &str, value: &str, at: &Context<'_>) -> bool {
    let lacks = |name| get(at.route, name).is_none_or(|value| value.trim().is_empty());
    let is_not_on = |name| !get(at.route, name).is_some_and(is_on);
    let starts = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
    match name {
        // It takes the place of the controller's value, even to turn it off.
        "enable-global-auth" => !is_off(value) || !at.settings.contains_key("global-auth-url"),
        _ if value.is_empty() => true,
        // A twin with a neighbour's certificate heeds it.
        "ssl-redirect" => !at.has_certificate || is_on(value) || is_off(value),
        "use-regex" => is_off(value) || at.route.rules().all(|rule| rule.path == "/"),
        "rewrite-target" => at.route.rules().all(|rule| rule.path == value),
        "proxy-body-size" => parse_size(value).is_none(),
        "proxy-read-timeout" => value.parse::<i64>().is_err(),
        "proxy-cookie-domain" | "proxy-cookie-path" | "proxy-redirect-from" | "proxy-redirect-to" => {
            value == "off"
        }
        "backend-protocol" => value.eq_ignore_ascii_case("HTTP"),
        "satisfy" => value == "all",
        "affinity" => value != "cookie",
        "limit-rate" | "limit-rps" | "limit-rpm" | "limit-connections" => value == "0",
        "canary"
        | "enable-cors"
        | "enable-modsecurity"
        | "enable-owasp-core-rules"
        | "force-ssl-redirect"
        | "from-to-www-redirect"
        | "preserve-trailing-slash"
        | "relative-redirects"
        | "ssl-passthrough" => is_off(value),
        // The rest only say how another annotation does its work.
        "auth-realm" | "auth-secret-type" => lacks("auth-type"),
        "permanent-redirect-code" => lacks("permanent-redirect"),
        "temporal-redirect-code" => lacks("temporal-redirect"),
        "limit-rate-after" => lacks("limit-rate"),
        "x-forwarded-prefix" => lacks("rewrite-target"),
        "limit-allowlist" | "limit-whitelist" | "limit-burst-multiplier" => {
            ["limit-rps", "limit-rpm", "limit-connections"].into_iter().all(lacks)
        }
        _ if starts(&["proxy-ssl-"]) => lacks("proxy-ssl-secret"),
        _ if starts(&["auth-tls-"]) => lacks("auth-tls-secret"),
        _ if starts(&["auth-"]) => lacks("auth-url"),
        _ if starts(&["canary-"]) => is_not_on("canary"),
        _ if starts(&["cors-"]) => is_not_on("enable-cors"),
        _ if starts(&["session-cookie-", "affinity-"]) => get(at.route, "affinity") != Some("cookie"),
        _ if starts(&["mirror-"]) => lacks("mirror-target"),
        _ if starts(&["upstream-hash-by-"]) => lacks("upstream-hash-by"),
        _ => false,
    }
}
