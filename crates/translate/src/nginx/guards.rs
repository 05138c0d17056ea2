//! Which annotations and settings are guards. When in doubt, one is.

use portico_api::StringMap;

use super::values::PREFIX;
use crate::host::DEFAULT_BODY_SIZE;

/// What a guard on an Ingress covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Paths,
    /// Every path of its hosts, in whichever Ingress.
    Host,
}

/// The domains of other controllers that have guards with everyday names, beside any with `ingress` in it.
const CONTROLLER_DOMAINS: [&str; 4] = ["haproxy.org", "konghq.com", "nginx.com", "nginx.org"];

/// The scope of the annotation's guard, if it is one. ingress-nginx's names count under any prefix, since that can be
/// configured, and other controllers use the same names.
pub fn scope(key: &str, value: &str) -> Option<Scope> {
    let ((domain, name), value) = (key.rsplit_once('/').unwrap_or(("", key)), value.trim());
    let is_nginx = key.starts_with(PREFIX);
    let is_a_controllers = domain.contains("ingress") || CONTROLLER_DOMAINS.contains(&domain);
    let is_guard = match name {
        _ if value.is_empty() => false,
        "server-snippet" | "configuration-snippet" => super::snippet::may_refuse(value),
        "ssl-passthrough"
        | "enable-modsecurity"
        | "enable-owasp-core-rules"
        | "enable-owasp-modsecurity-crs" => !super::values::is_off(value),
        "auth-tls-secret" => !(is_nginx && super::values::is_off(value)),
        "proxy-body-size" | "client-max-body-size" => is_nginx && is_small(value),
        "whitelist-source-range" | "allowlist-source-range" => !admits_everyone(value),
        "limit-rps" | "limit-rpm" | "limit-connections" => value != "0",
        // ingress-nginx refuses every request over a type that it does not know.
        "auth-type" => is_nginx || value != "none",
        // A snippet or further headers may tell the auth service whom to let in.
        "auth-secret"
        | "auth-url"
        | "auth-snippet"
        | "auth-proxy-set-headers"
        | "denylist-source-range"
        | "modsecurity-snippet" => true,
        // The rest are other controllers'.
        _ if is_nginx => false,
        "server-snippets" | "location-snippets" => super::snippet::may_refuse(value),
        "app-protect-enable" => !super::values::is_off(value),
        "auth" => is_a_controllers && value != "none",
        "plugins" | "policies" => is_a_controllers,
        "router.middlewares"
        | "router.tls.options"
        | "basic-auth-secret"
        | "jwt-key"
        | "allow-list"
        | "deny-list"
        | "ip_whitelist"
        | "ip_allowlist"
        | "inbound-cidrs"
        | "security-groups"
        | "wafv2-acl-arn"
        | "limit-req-rate"
        | "app-protect-dos-resource" => true,
        _ => false,
    };
    let covers_host = matches!(
        name,
        "auth-tls-secret" | "server-snippet" | "server-snippets" | "ssl-passthrough" | "router.tls.options"
    );
    is_guard.then_some(if covers_host { Scope::Host } else { Scope::Paths })
}

/// Whether the annotation only repeats one of ingress-nginx's among `all`, under the prefix that it once had.
/// Whichever of the two the controller reads, they are one guard.
pub fn is_a_copy(key: &str, value: &str, all: Option<&StringMap>) -> bool {
    let original =
        key.strip_prefix("ingress.kubernetes.io/").and_then(|name| all?.get(&[PREFIX, name].concat()));
    original.is_some_and(|original| original == value)
}

/// Whether some value would make the annotation a guard, so that a cache has to keep its value.
pub fn may_be_one(key: &str) -> bool {
    scope(key, "1").is_some()
}

/// Whether this entry of the controller's ConfigMap refuses requests.
pub fn is_setting(key: &str, value: &str) -> bool {
    match key {
        _ if value.trim().is_empty() => false,
        // No default is made from a snippet, so even one that only sets headers must hold.
        "global-auth-url" | "block-cidrs" | "block-user-agents" | "block-referers" | "server-snippet"
        | "location-snippet" | "http-snippet" | "main-snippet" | "plugins" => true,
        _ => scope(&[PREFIX, key].concat(), value).is_some(),
    }
}

fn admits_everyone(ranges: &str) -> bool {
    let has = |range| ranges.split(',').any(|listed| listed.trim() == range);
    has("0.0.0.0/0") && has("::/0")
}

/// nginx ignores a size that it cannot read.
fn is_small(size: &str) -> bool {
    super::values::parse_size(size).is_some_and(|bytes| (1..DEFAULT_BODY_SIZE).contains(&bytes))
}
