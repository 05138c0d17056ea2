//! The guards that a class has, and each way in which a route could go without one.

use std::collections::BTreeSet;

use portico_api::{Defaults, ExposureClassSpec, Route, RouteApi, StringMap};
use portico_translate::{
    annotations::INGRESS_CLASS,
    from_exposure::{guard_digests, replaced_guard},
    guards, nginx,
    route::Field,
};

/// An object has one guard of each sort, so a second takes the place of the first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum GuardKind {
    AllowList,
    DenyList,
    Password,
    Login,
    Rate,
    BodySize,
    Firewall,
    ClientCertificate,
}

impl GuardKind {
    /// The sort of guard that an annotation, or a key of the controller's ConfigMap, sets or tunes.
    pub(super) fn of_key(key: &str) -> Option<Self> {
        Some(match short_name(key).trim_start_matches("global-") {
            "auth-realm" | "auth-cookies" | "limit-rate" | "limit-rate-after" => return None,
            "whitelist-source-range"
            | "allowlist-source-range"
            | "ip_whitelist"
            | "ip_allowlist"
            | "allow-list" => Self::AllowList,
            "denylist-source-range" | "deny-list" => Self::DenyList,
            "auth-type" | "auth-secret" | "auth-secret-type" => Self::Password,
            "enable-global-auth" => Self::Login,
            "proxy-body-size" => Self::BodySize,
            name if name.starts_with("auth-tls-") => Self::ClientCertificate,
            name if name.starts_with("auth-") => Self::Login,
            name if name.starts_with("limit-") || name.starts_with("rate-limit-") => Self::Rate,
            name if name.contains("modsecurity") || name.contains("owasp") => Self::Firewall,
            _ => return None,
        })
    }

    pub(super) fn of_defaults(defaults: &Defaults) -> BTreeSet<Self> {
        let access = &defaults.access;
        let each = [
            (Self::AllowList, !access.allow_from.is_empty()),
            (Self::DenyList, !access.deny_from.is_empty()),
            (Self::Password, access.basic.is_some()),
            (Self::Login, access.external.is_some()),
            (Self::Rate, defaults.rate_limit.is_some()),
            (Self::BodySize, body_limit(defaults).is_some()),
        ];
        each.into_iter().filter_map(|(sort, is_there)| is_there.then_some(sort)).collect()
    }

    fn of_class(class: &ExposureClassSpec) -> BTreeSet<Self> {
        let settings =
            class.controller_settings().iter().filter(|(key, value)| guards::is_setting(key, value));
        let keys = all_annotations(class).chain(settings).filter_map(|(key, _)| Self::of_key(key));
        keys.chain(Self::of_defaults(&class.defaults)).collect()
    }
}

fn short_name(key: &str) -> &str {
    key.rsplit_once('/').map_or(key, |(_, name)| name)
}

/// The limit on bodies, if it is small enough to be a guard.
pub(super) fn body_limit(defaults: &Defaults) -> Option<u64> {
    let bytes = defaults.max_body_size?.bytes();
    portico_translate::feature::Feature::MaxBodySize(bytes).is_guard().then_some(bytes)
}

/// The guards among the class's annotations for `api`.
pub(super) fn annotations(
    class: &ExposureClassSpec,
    api: RouteApi,
) -> impl Iterator<Item = (&String, &String)> {
    class.annotations(api).into_iter().flatten().filter(|(key, value)| guards::scope(key, value).is_some())
}

pub(super) fn all_annotations(class: &ExposureClassSpec) -> impl Iterator<Item = (&String, &String)> {
    RouteApi::ALL.iter().flat_map(|api| annotations(class, *api))
}

/// A digest of each guard among `defaults`, less those that are `skipped`.
pub(super) fn digests(defaults: &Defaults, skipped: &[String]) -> BTreeSet<String> {
    let mut route = Route::default();
    route.skip_defaults = skipped.to_vec();
    guard_digests(&[(Field::default(), &route)], defaults)
}

/// A guard that the class has only for other APIs than `api`, and does not waive.
pub(super) fn absent_from(class: &ExposureClassSpec, api: RouteApi) -> Option<&String> {
    if annotations(class, api).next().is_some() {
        return None;
    }
    all_annotations(class).map(|(key, _)| key).find(|key| !class.waive.contains(key))
}

/// The first of the route's fields that would take one of the class's guards away.
pub fn lifted_guard(route: &Route, field: &Field, class: &ExposureClassSpec) -> Option<Field> {
    let skipped = &route.skip_defaults;
    if !skipped.is_empty() && digests(&class.defaults, skipped) != digests(&class.defaults, &[]) {
        return Some(field.child("skipDefaults"));
    }
    // A guard among the defaults refuses passthrough by itself.
    if route.tls.as_ref().is_some_and(|tls| tls.passthrough) && all_annotations(class).next().is_some() {
        return Some(field.child("tls.passthrough"));
    }
    replaced_guard(field, route, class).or_else(|| overriding_annotation(route, field, class))
}

fn overriding_annotation(route: &Route, field: &Field, class: &ExposureClassSpec) -> Option<Field> {
    let sorts = GuardKind::of_class(class);
    if sorts.is_empty() && all_annotations(class).next().is_none() {
        return None;
    }
    let overrides = |(key, value): &(&String, &String)| {
        let of_class = RouteApi::ALL.iter().find_map(|api| class.annotations(*api)?.get(*key));
        if of_class == Some(value) || restates(key, value, class) {
            return false;
        }
        all_annotations(class).any(|(guard, _)| guard == *key)
            || GuardKind::of_key(key).is_some_and(|sort| sorts.contains(&sort))
            || gets_round_any_guard(key, value)
    };
    let (name, (key, _)) =
        entries(route).find_map(|(name, annotations)| Some((name, annotations.iter().find(overrides)?)))?;
    Some(field.child(format_args!("annotations.{name}[{key}]")))
}

/// Each entry of the route's `annotations`, with its name.
pub(super) fn entries(route: &Route) -> impl Iterator<Item = (&'static str, &StringMap)> {
    let of_apis = RouteApi::ALL.iter().filter_map(|api| Some((api.key(), route.annotations.get(*api)?)));
    of_apis.chain([("all", &route.annotations.all)])
}

fn restates(key: &str, value: &String, class: &ExposureClassSpec) -> bool {
    let controller = class.ingress.as_ref().and_then(|ingress| ingress.class_name.as_ref());
    (key == INGRESS_CLASS && controller == Some(value))
        || (short_name(key) == "enable-global-auth" && nginx::is_on(value))
}

fn gets_round_any_guard(key: &str, value: &str) -> bool {
    match short_name(key) {
        // The request that was refused goes to the route's own backend, for an error page.
        "custom-http-errors" => {
            value.split(',').any(|code| ["401", "403", "413", "429", "503"].contains(&code.trim()))
        }
        "satisfy" => value.trim() == "any",
        "ssl-passthrough" | "server-snippet" | "configuration-snippet" => guards::scope(key, value).is_some(),
        _ => key == INGRESS_CLASS,
    }
}
