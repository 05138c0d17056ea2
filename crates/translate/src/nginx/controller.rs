//! What the controller's ConfigMap does to every Ingress, and the class defaults that say the same.

use std::mem::discriminant;

use portico_api::{Defaults, StringMap};

pub use super::settings::GLOBAL_AUTH;
use super::{
    Neighbours,
    headers::remove_edits,
    settings::{ALLOW, BLOCK, DENY, forces_https, headers},
    values::{PREFIX, get, is_off, is_on, list, remove, set},
};
use crate::{
    Problem,
    feature::{Feature, HeaderEdits},
    route::{Action, Field, PathType, Route, Rule, Site},
    service::Backend,
    to_exposure,
};

const ENABLE_GLOBAL_AUTH: &str = "enable-global-auth";
const HSTS: &str = "Strict-Transport-Security";

/// They say where a client's address comes from.
pub const CLIENT_ADDRESS: [&str; 3] = ["enable-real-ip", "use-forwarded-headers", "use-proxy-protocol"];

fn site(features: Vec<Feature>) -> Site {
    let rule = Rule::new(Field::default(), "/", PathType::Prefix, Action::Forward(Backend::default()));
    let features = features.into_iter().map(|feature| Field::default().gives(feature)).collect();
    Site { hosts: vec![portico_api::ANY_HOST.into()], features, rules: vec![rule], ..Site::default() }
}

/// The feature that these annotations give an Ingress, if it says all that they do.
fn as_annotations(annotations: impl Iterator<Item = (String, String)>) -> Option<Feature> {
    let mut route = Route { sites: vec![site(Vec::new())], ..Route::default() };
    route.annotations.ingress =
        Some(annotations.map(|(name, value)| ([PREFIX, &name].concat(), value)).collect());
    super::read(&mut route, Neighbours::default());
    let carried = super::carried(&route);
    route.annotations.ingress.filter(|left| left.keys().all(|key| carried.contains(key)))?;
    Some(route.sites.pop()?.features.pop()?.feature)
}

/// The guard that a setting is part of, if a field can say it.
fn guard(settings: &StringMap, key: &str) -> Option<Feature> {
    settings.get(key)?;
    let ranges = |name: &str, keys: &[&str]| {
        let ranges: Vec<_> =
            keys.iter().filter_map(|key| settings.get(*key)).flat_map(|ranges| list(ranges)).collect();
        as_annotations([(name.to_owned(), ranges.join(","))].into_iter())
    };
    match key {
        ALLOW => ranges(ALLOW, &[ALLOW]),
        DENY | BLOCK => ranges(DENY, &[DENY, BLOCK]),
        GLOBAL_AUTH => super::external_auth::of_controller(settings),
        _ => None,
    }
}

fn guards(settings: &StringMap) -> impl Iterator<Item = (&'static str, Feature)> {
    let deny = if settings.contains_key(DENY) { DENY } else { BLOCK };
    [ALLOW, deny, GLOBAL_AUTH].into_iter().filter_map(|key| Some((key, guard(settings, key)?)))
}

fn response_headers(settings: &StringMap) -> HeaderEdits {
    let flag = |key: &str, default: bool| {
        settings.get(key).map_or(default, |value| is_on(value) || (default && !is_off(value)))
    };
    let hsts = [
        Some(format!("max-age={}", settings.get("hsts-max-age").map_or("31536000", |age| age.trim()))),
        flag("hsts-include-subdomains", true).then(|| "includeSubDomains".into()),
        flag("hsts-preload", false).then(|| "preload".into()),
    ];
    let hsts = hsts.into_iter().flatten().collect::<Vec<_>>().join("; ");
    let mut edits = HeaderEdits {
        set: flag("hsts", true).then(|| (HSTS.to_owned(), hsts)).into_iter().collect(),
        remove: settings.get("hide-headers").map(|names| list(names)).unwrap_or_default(),
        ..HeaderEdits::default()
    };
    let added = headers::edits(settings, headers::RESPONSE);
    added.names().for_each(|name| edits.forget(name));
    edits.set.extend(added.set);
    edits.remove.extend(added.remove);
    edits
}

/// What a class needs so that a twin does what the controller does by itself.
pub fn defaults(settings: &StringMap) -> Defaults {
    let edits = [
        Feature::RequestHeaders(headers::edits(settings, headers::REQUEST)),
        Feature::ResponseHeaders(response_headers(settings)),
    ];
    let features = guards(settings).map(|(_, guard)| guard).chain(edits);
    let route = Route { sites: vec![site(features.collect())], ..Route::default() };
    let mut defaults = Defaults::default();
    if let Some(entry) = to_exposure::routes(&route, None).pop() {
        (defaults.headers, defaults.access) = (entry.headers, entry.access);
    }
    defaults
}

/// Adds to `own` what the controller does by itself and `own` does not speak of.
pub fn add_defaults(own: &mut Defaults, settings: &StringMap) {
    let Defaults { access, headers, .. } = defaults(settings);
    for (ours, theirs) in
        [(&mut own.access.allow_from, access.allow_from), (&mut own.access.deny_from, access.deny_from)]
    {
        if ours.is_empty() {
            *ours = theirs;
        }
    }
    own.access.external = own.access.external.take().or(access.external);
    if let Some(login) = &mut own.access.external {
        login.protocol.get_or_insert(portico_api::AuthProtocol::Nginx);
    }
    for (edits, theirs) in
        [(&mut own.headers.request, headers.request), (&mut own.headers.response, headers.response)]
    {
        let named: Vec<_> = edits.set.keys().chain(edits.add.keys()).chain(&edits.remove).cloned().collect();
        let is_new = |name: &str| named.iter().all(|other| !other.eq_ignore_ascii_case(name));
        edits.set.extend(theirs.set.into_iter().filter(|(name, _)| is_new(name)));
        edits.remove.extend(theirs.remove.into_iter().filter(|name| is_new(name)));
    }
}

/// Whether `defaults` refuse all that this setting does.
pub(crate) fn is_covered(settings: &StringMap, key: &str, defaults: &Defaults) -> bool {
    let access = &defaults.access;
    match guard(settings, key) {
        Some(Feature::AllowFrom(allowed)) => {
            !access.allow_from.is_empty() && access.allow_from.iter().all(|range| allowed.contains(range))
        }
        Some(Feature::DenyFrom(denied)) => {
            !access.deny_from.is_empty() && denied.iter().all(|range| access.deny_from.contains(range))
        }
        Some(Feature::ExternalAuth(auth)) => {
            access.external.as_ref().is_some_and(|given| given.url == auth.url)
        }
        _ => false,
    }
}

/// A site's own `denyFrom` takes the place of the default, but nothing lifts the controller's `block-cidrs`.
pub(crate) fn still_blocks(settings: &StringMap, key: &str, site: &Site) -> bool {
    let (BLOCK, Some(blocked)) = (key, settings.get(BLOCK).map(|ranges| list(ranges))) else {
        return true;
    };
    site.features.iter().all(|sourced| match &sourced.feature {
        Feature::DenyFrom(ranges) if !sourced.is_default => {
            blocked.iter().all(|range| ranges.contains(range))
        }
        _ => true,
    })
}

/// Whether plain HTTP is served on the hosts with a certificate of an Ingress that has these annotations.
pub fn allows_plain_http(annotations: Option<&StringMap>, settings: &StringMap) -> bool {
    let value =
        |name: &str| annotations.and_then(|all| all.get(&[PREFIX, name].concat())).or(settings.get(name));
    value("ssl-redirect").is_some_and(|value| is_off(value))
        && !value("force-ssl-redirect").is_some_and(|value| is_on(value))
}

/// Gives an Ingress with `tls` the controller's word on plain HTTP, where that counts and is not the default.
pub(super) fn inherit(route: &mut Route, settings: &StringMap) {
    if route.sites.iter().all(|site| site.tls.is_none()) {
        return;
    }
    let is_allowed = allows_plain_http(route.annotations.ingress.as_ref(), settings);
    let is_forced = forces_https(settings) && get(route, "force-ssl-redirect").is_none();
    let (name, value) = match get(route, "ssl-redirect") {
        None if is_allowed => ("ssl-redirect", "false"),
        Some(redirects) if is_off(redirects) && is_forced => ("force-ssl-redirect", "true"),
        None | Some(_) => return,
    };
    set(route.annotations.ingress.get_or_insert_default(), name, value);
}

/// Takes `enable-global-auth: "false"` off the route, if it makes the route go without one of `defaults`.
pub fn take_auth_exemption(route: &mut Route, settings: &StringMap, defaults: &Defaults) -> bool {
    let has_own = route
        .sites
        .iter()
        .flat_map(|site| &site.features)
        .any(|sourced| matches!(sourced.feature, Feature::ExternalAuth(_)));
    let is_exempt = get(route, ENABLE_GLOBAL_AUTH).is_some_and(is_off)
        && !has_own
        && is_covered(settings, GLOBAL_AUTH, defaults);
    if is_exempt {
        remove(route, &[ENABLE_GLOBAL_AUTH]);
    }
    is_exempt
}

/// Takes off the site the defaults that the controller applies by itself, and gives the annotations that exempt
/// it from those which it skips.
pub(crate) fn subtract(
    site: &mut Site,
    settings: &StringMap,
    defaults: &Defaults,
) -> Result<StringMap, Problem> {
    let mut annotations = StringMap::new();
    if site.addition.is_some() || site.is_passed_through() {
        return Ok(annotations);
    }
    let skipped = site.field.child("skipDefaults");
    let still_applies = |what: &str| {
        skipped.unsupported(format_args!(
            "ingress-nginx would still apply its {what}; give the route a value of its own, or use another API"
        ))
    };
    for (key, guard) in guards(settings).filter(|(key, _)| is_covered(settings, key, defaults)) {
        match site.features.iter().position(|sourced| discriminant(&sourced.feature) == discriminant(&guard))
        {
            Some(at)
                if site.features[at].is_default
                    && site.features[at].feature.without_protocol() == guard.without_protocol() =>
            {
                site.features.remove(at);
            }
            Some(_) => {}
            None if key == GLOBAL_AUTH => set(&mut annotations, ENABLE_GLOBAL_AUTH, "false"),
            None => return Err(still_applies(key)),
        }
    }
    let names_hsts = |feature: &Feature| {
        matches!(feature, Feature::ResponseHeaders(edits)
            if edits.set.keys().chain(edits.add.keys()).chain(&edits.remove).any(|name| name.eq_ignore_ascii_case(HSTS)))
    };
    let given = &defaults.headers.response;
    let is_named_by_the_class = given
        .set
        .keys()
        .chain(given.add.keys())
        .chain(&given.remove)
        .any(|name| name.eq_ignore_ascii_case(HSTS));
    let of_the_controller = response_headers(settings);
    let is_sent = site.tls.is_some() && of_the_controller.set.contains_key(HSTS);
    if is_sent && is_named_by_the_class && !site.features.iter().any(|sourced| names_hsts(&sourced.feature)) {
        return Err(still_applies(HSTS));
    }
    for sourced in site.features.iter_mut().filter(|sourced| sourced.is_default) {
        if let Feature::ResponseHeaders(edits) = &mut sourced.feature {
            remove_edits(edits, &of_the_controller);
        } else if let Feature::RequestHeaders(edits) = &mut sourced.feature {
            remove_edits(edits, &headers::edits(settings, headers::REQUEST));
        }
    }
    Ok(annotations)
}

/// Whether a followed Ingress's twin refuses what this guard among the settings does.
pub(crate) fn is_carried(settings: &StringMap, key: &str) -> bool {
    key == "proxy-body-size"
        || guard(settings, key).is_some()
        || super::block_lists::condition(settings, key).is_some()
}
