//! The guards of a location: those of its Ingress, its server and the controller.

use std::time::Duration;

use super::{
    Settings,
    admitted::{Access, Admitted},
};
use crate::{
    host::{Addresses, DEFAULT_BODY_SIZE, Guard},
    nginx::{
        PREFIX, block_lists, login, parse_size,
        snippet::{copies::question_headers, script::AccessRule},
    },
};

/// Settings that may refuse any request, in ways that a table cannot tell.
const OPAQUE_SETTINGS: [&str; 3] = ["http-snippet", "main-snippet", "plugins"];
/// Settings whose items reach nginx unchecked. If it refuses one, it goes on with the list that it had before.
const LISTS: [&str; 3] = ["block-cidrs", "denylist-source-range", "whitelist-source-range"];

/// Whether an annotation is so wrong that ingress-nginx answers 503 on all the Ingress's paths.
pub(super) fn is_denied(ingress: &Admitted<'_>, settings: Settings<'_>) -> bool {
    let is_foreign = |name| {
        let namespace =
            ingress.text(name).and_then(|text| text.split_once('/')).map(|(namespace, _)| namespace);
        namespace.is_some_and(|namespace| !namespace.is_empty() && namespace != ingress.source.namespace)
            && !settings.flag("allow-cross-namespace-resources", false)
    };
    let is_unusable = |name| ingress.raw(name).is_some() && ingress.text(name).is_none();
    let has_bad_list = is_unusable("denylist-source-range")
        || (allowed_ranges(ingress).is_none()
            && (is_unusable("allowlist-source-range") || ingress.is_invalid("whitelist-source-range")));
    let has_bad_password = ingress.text("auth-type").is_some()
        && (secret(ingress, "auth-secret").is_none() || is_foreign("auth-secret"));
    let has_bad_login = ingress.text("auth-url").is_some_and(|url| {
        !url.contains("://")
            || ingress.is_invalid("auth-method")
            || ingress.is_invalid("auth-response-headers")
            || is_foreign("auth-proxy-set-headers")
    });
    has_bad_list || has_bad_password || has_bad_login
}

fn allowed_ranges<'a>(ingress: &Admitted<'a>) -> Option<&'a str> {
    match ingress.raw("allowlist-source-range") {
        Some("") | None => ingress.text("whitelist-source-range"),
        Some(_) => ingress.text("allowlist-source-range"),
    }
}

/// As `namespace/name`.
pub(super) fn secret(ingress: &Admitted<'_>, annotation: &str) -> Option<String> {
    let name = ingress.text(annotation)?;
    Some(if name.contains('/') { name.to_owned() } else { format!("{}/{name}", ingress.source.namespace) })
}

/// Even with verification off, a name to match or another namespace's Secret has every request refused.
pub(super) fn client_certificate(ingress: &Admitted<'_>) -> Option<Guard> {
    let secret = secret(ingress, "auth-tls-secret")?;
    let is_own = secret.split('/').next() == Some(&ingress.source.namespace);
    let is_off = ingress.text("auth-tls-verify-client") == Some("off");
    (!is_off || !is_own || ingress.text("auth-tls-match-cn").is_some())
        .then_some(Guard::ClientCertificate { secret })
}

/// Unlike an annotation's list, a setting's may have empty items. Nothing if it has no other, or cannot be read.
fn listed(settings: Settings<'_>, key: &str) -> Option<Addresses> {
    Addresses::parse(settings.items(key)).filter(|addresses| !addresses.is_empty())
}

/// An Ingress's list takes the place of the controller's.
pub(super) fn address_rules(ingress: &Admitted<'_>, settings: Settings<'_>) -> Vec<AccessRule> {
    let list = |given: Option<&str>, key| match given {
        Some(ranges) => Addresses::parse(ranges.split(',')),
        None => listed(settings, key),
    };
    let mut rules = Vec::new();
    rules.extend(list(ingress.text("denylist-source-range"), "denylist-source-range").map(AccessRule::Deny));
    if let Some(allowed) = list(allowed_ranges(ingress), "whitelist-source-range") {
        rules.extend([AccessRule::Allow(allowed), AccessRule::Deny(Addresses::everyone())]);
    }
    rules
}

pub(super) fn blocked(settings: Settings<'_>) -> Vec<AccessRule> {
    listed(settings, "block-cidrs").map(AccessRule::Deny).into_iter().collect()
}

/// The first rule that has an address decides, and an address that none has is admitted.
pub(super) fn admitted_by(rules: &[AccessRule]) -> Option<Guard> {
    let refused = rules.iter().rev().fold(Addresses::default(), |refused, rule| match rule {
        AccessRule::Allow(addresses) => refused.without(addresses),
        AccessRule::Deny(addresses) => refused.union(addresses),
    });
    (!refused.is_empty()).then(|| Guard::Addresses(refused.others()))
}

/// Those whose first rule is an `allow`, if there are any. Under `satisfy any`, only they need pass nothing else.
fn allowed_by(rules: &[AccessRule]) -> Option<Guard> {
    let closed = [rules, &[AccessRule::Deny(Addresses::everyone())]].concat();
    let allowed = admitted_by(&closed).unwrap_or_else(|| Guard::Addresses(Addresses::everyone()));
    (allowed != Guard::Addresses(Addresses::default())).then_some(allowed)
}

/// The guards of the location at `path`, with `rules` for its addresses.
pub(super) fn of_location(
    ingress: &Admitted<'_>,
    settings: Settings<'_>,
    path: &str,
    rules: &[AccessRule],
) -> Vec<Guard> {
    let (mut access, mut unread) = (Vec::new(), Vec::new());
    if !settings.exempts("no-auth-locations", path) {
        access.extend(
            ingress
                .text("auth-type")
                .and(secret(ingress, "auth-secret"))
                .map(|secret| Guard::Password { secret }),
        );
        let global = if ingress.flag("enable-global-auth") == Some(false) {
            None
        } else {
            settings.text("global-auth-url")
        };
        // ingress-nginx drops a login whose `auth-request-redirect`, `auth-always-set-cookie` or
        // `auth-cache-duration` is not valid. The table keeps it: no one meant that, and it opens nothing.
        if let Some(url) = ingress.text("auth-url") {
            let headers = question_headers(ingress.snippet(login::SNIPPET).unwrap_or_default());
            unread.extend(headers.is_none().then_some(login::SNIPPET));
            unread.extend(ingress.text("auth-proxy-set-headers").map(|_| "auth-proxy-set-headers"));
            access.push(Guard::Login { url: url.to_owned(), headers: headers.unwrap_or_default() });
        } else {
            access.extend(global.map(Guard::login));
        }
    }
    let one_is_enough = !access.is_empty() && ingress.text("satisfy") == Some("any");
    access.splice(..0, if one_is_enough { allowed_by(rules) } else { admitted_by(rules) });
    if one_is_enough && access.len() > 1 {
        access = vec![Guard::AnyOf(access)];
    }
    access.extend(unread.into_iter().map(opaque_annotation));
    let limit = |name| ingress.number::<u32>(name).filter(|count| *count > 0);
    let rate = |name, seconds| {
        limit(name).map(|requests| Guard::Rate { requests, per: Duration::from_secs(seconds) })
    };
    // A gRPC call gives no length, and no Gateway can measure it without stalling a stream.
    let is_grpc =
        ingress.text("backend-protocol").is_some_and(|name| name.to_ascii_uppercase().starts_with("GRPC"));
    let limits = [
        rate("limit-rps", 1),
        rate("limit-rpm", 60),
        limit("limit-connections").map(Guard::Connections),
        body_limit(ingress, settings)
            .filter(|bytes| *bytes < DEFAULT_BODY_SIZE && !is_grpc)
            .map(Guard::BodySize),
    ];
    access.into_iter().chain(limits.into_iter().flatten()).chain(firewall(ingress, settings)).collect()
}

/// The one that is stated, if any is.
pub(super) fn body_limit(ingress: &Admitted<'_>, settings: Settings<'_>) -> Option<u64> {
    let size = ingress.text("proxy-body-size").or(settings.text("proxy-body-size"));
    size.and_then(parse_size).filter(|bytes| *bytes > 0)
}

fn firewall(ingress: &Admitted<'_>, settings: Settings<'_>) -> Option<Guard> {
    match ingress.flag("enable-modsecurity") {
        Some(true) => Some(opaque_annotation("enable-modsecurity")),
        None if settings.flag("enable-modsecurity", false) => Some(opaque_setting("enable-modsecurity")),
        Some(false) | None => None,
    }
}

pub(super) fn of_controller(settings: Settings<'_>) -> impl Iterator<Item = Guard> {
    let opaque = OPAQUE_SETTINGS.into_iter().filter(move |key| settings.text(key).is_some());
    let unread = LISTS.into_iter().filter(move |key| Addresses::parse(settings.items(key)).is_none());
    let untestable = block_lists::KEYS
        .into_iter()
        .map(|(key, _)| key)
        .filter(move |key| settings.text(key).is_some() && block_lists::condition(settings.0, key).is_none());
    untestable.chain(opaque).chain(unread).map(opaque_setting)
}

pub(super) fn opaque_annotation(name: &str) -> Guard {
    Guard::Opaque { name: [PREFIX, name].concat() }
}

pub(super) fn opaque_setting(key: &str) -> Guard {
    Guard::Opaque { name: format!("the controller's {key}") }
}

impl Admitted<'_> {
    pub(super) fn access(&self, settings: Settings<'_>) -> &Access {
        self.access.get_or_init(|| Access {
            denies_all: is_denied(self, settings),
            rules: address_rules(self, settings),
        })
    }
}
