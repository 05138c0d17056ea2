//! `affinity: cookie` and its companions.

use std::{collections::BTreeSet, time::Duration};

use portico_api::StringMap;

use super::{
    Caveat,
    values::{get, is_on, remove, replace, set},
};
use crate::{
    feature::{CookiePath, CookieScope, Sticky},
    route::{Feature, Route},
};

const AFFINITY: &str = "affinity";
const NAME: &str = "session-cookie-name";
const MAX_AGE: &str = "session-cookie-max-age";
const EXPIRES: &str = "session-cookie-expires";
const PATH: &str = "session-cookie-path";
const DOMAIN: &str = "session-cookie-domain";
const SAME_SITE: &str = "session-cookie-samesite";
const SECURE: &str = "session-cookie-secure";
/// It spares browsers from before 2020 a `SameSite=None`.
const FOR_OLD_BROWSERS: &str = "session-cookie-conditional-samesite-none";
pub(super) const HASH_BY: &str = "upstream-hash-by";
pub(super) const ADDRESSES: [&str; 2] = ["$binary_remote_addr", "$remote_addr"];

pub(super) fn read(route: &mut Route) -> Option<()> {
    (get(route, AFFINITY)? == "cookie").then_some(())?;
    // Browsers prefer Max-Age to Expires.
    let seconds = get(route, MAX_AGE).or(get(route, EXPIRES)).map(str::parse).transpose().ok()?;
    let cookie = get(route, NAME).unwrap_or("INGRESSCOOKIE").to_owned();
    let sticky = Sticky { cookie, max_age: seconds.map(Duration::from_secs), scope: CookieScope::default() };
    replace(route, &[AFFINITY, NAME, MAX_AGE, EXPIRES], &Feature::Sticky(sticky));
    (get(route, PATH)? == "/").then(|| remove(route, &[PATH]))
}

/// Also reads what no field of an Exposure says. `usual_path` gives a Service's cookie's, where none is stated.
pub(super) fn read_whole(route: &mut Route, usual_path: &dyn Fn(&str) -> CookiePath) {
    let text = |name| get(route, name).map(str::trim).filter(|text| !text.is_empty());
    let path_of = |service: &str| match text(PATH) {
        Some(stated) => CookiePath { path: stated.to_owned(), is_contested: false },
        None => usual_path(service),
    };
    let is_its = |mode: &&str| text(SAME_SITE).is_some_and(|given| given.eq_ignore_ascii_case(mode));
    let mut features = route.sites.iter().flat_map(|site| &site.features);
    let may_be_sticky = get(route, AFFINITY).is_some()
        || features.any(|sourced| matches!(sourced.feature, Feature::Sticky(_)));
    // Finding a usual path takes a look at every location on every host.
    let services: BTreeSet<_> = if may_be_sticky {
        route.backends().map(|backend| &backend.service).collect()
    } else {
        BTreeSet::new()
    };
    let scope = CookieScope {
        paths: services.into_iter().map(|service| (service.clone(), path_of(service))).collect(),
        domain: text(DOMAIN).map(str::to_owned),
        same_site: ["None", "Lax", "Strict"].into_iter().find(is_its),
        is_secure: text(SECURE).is_some_and(is_on),
    };
    let is_by_address = text(HASH_BY).is_some_and(|key| ADDRESSES.contains(&key))
        && !text("upstream-hash-by-subset").is_some_and(is_on);
    read(route);
    let mut has_a_cookie = false;
    for sourced in route.sites.iter_mut().flat_map(|site| &mut site.features) {
        if let Feature::Sticky(sticky) = &mut sourced.feature {
            (sticky.scope, has_a_cookie) = (scope.clone(), true);
        }
    }
    if has_a_cookie {
        // A cookie takes the place of a hash.
        remove(route, &[PATH, DOMAIN, SAME_SITE, SECURE, FOR_OLD_BROWSERS, HASH_BY]);
    } else if is_by_address {
        replace(route, &[HASH_BY], &Feature::StickyByAddress);
    }
}

pub(super) fn write(sticky: &Sticky, annotations: &mut StringMap) {
    set(annotations, AFFINITY, "cookie");
    set(annotations, NAME, &sticky.cookie);
    // The default is the rule's path, which no browser matches once it is a pattern.
    set(annotations, PATH, "/");
    if let Some(age) = sticky.max_age {
        set(annotations, MAX_AGE, age.as_secs().to_string());
    }
}

pub(super) const CAVEAT: Caveat = Caveat {
    word: "sticky",
    meaning: "a Gateway cannot read ingress-nginx's sticky cookies, so each client may change pods once",
    applies: |at| at.nginx && get(at.route, AFFINITY).is_some(),
};
