//! The settings that refuse nothing, but that a route would behave differently without.

use portico_api::{ANY_HOST, ExposureClassSpec, RouteApi, StringMap};

use super::{SettingSort, headers, keys::WITH_AN_EFFECT, stated};
use crate::{
    nginx::{
        guards::is_setting,
        snippet::copies::question_headers,
        values::{get, list},
    },
    route::{Feature, Route, Site},
};

/// The keys of the class's settings that a twin of `route` in `api` would lack, waived or not. Guards are not among
/// them: [`guards::of_controller`] has those.
pub fn uncarried(class: &ExposureClassSpec, route: &Route, api: RouteApi) -> Vec<&'static str> {
    let (settings, given) = (class.controller_settings(), &class.defaults.headers);
    let mut twin = route.clone();
    super::impose(&mut twin, class);
    let mut keys = Vec::new();
    for (sort, listed) in WITH_AN_EFFECT {
        for (key, _) in *listed {
            let Some(value) = stated(settings, key).filter(|value| !is_setting(key, value)) else {
                continue;
            };
            let is_lost = match *key {
                "http-redirect-code" => matches!(value, "302" | "307"),
                // Only a Gateway's twin is told of the balancer.
                "use-forwarded-headers" => api != RouteApi::Gateway,
                _ => *sort == SettingSort::Holds,
            };
            if is_lost && twin.sites.iter().any(|site| applies(key, value, (route, site), settings)) {
                keys.push(*key);
            }
        }
    }
    let edits = [(headers::REQUEST, &given.request), (headers::RESPONSE, &given.response)];
    for (key, given) in edits {
        if !headers::are_carried(settings, key, given) && !route.sites.iter().all(Site::is_passed_through) {
            keys.push(key);
        }
    }
    keys
}

fn applies(key: &str, value: &str, (route, site): (&Route, &Site), settings: &StringMap) -> bool {
    // An annotation takes the setting's place, and is sorted by itself.
    let annotation = |name| get(route, name).map(str::trim).filter(|text| !text.is_empty());
    let is_proxied = !site.is_passed_through() && site.rules.iter().any(|rule| !rule.backends().is_empty());
    match key {
        "http-redirect-code" => site.redirects() || !site.redirect_from().is_empty(),
        "use-forwarded-headers" => site.redirects() && !site.is_passed_through(),
        "no-tls-redirect-locations" => {
            let is_exempt = |path: &str| list(value).iter().any(|start| path.starts_with(start));
            site.redirects() && site.rules.iter().any(|rule| is_exempt(rule.path.trim_start_matches("(?i)")))
        }
        "limit-conn-zone-variable" => {
            site.features.iter().any(|sourced| matches!(sourced.feature, Feature::RateLimit(_)))
        }
        "ssl-reject-handshake" => site.hosts.iter().any(|host| host == ANY_HOST),
        "ssl-ciphers" | "ssl-ecdh-curve" | "ssl-protocols" => !site.is_passed_through() && !site.http_only,
        "global-auth-snippet" => {
            let is_asked = settings.contains_key("global-auth-url") && annotation("auth-url").is_none();
            is_asked && question_headers(value).is_none()
        }
        // nginx reads the second only beside the first.
        "proxy-redirect-from" | "proxy-redirect-to" => {
            let from = "proxy-redirect-from";
            is_proxied
                && annotation(key).is_none()
                && annotation(from).or(stated(settings, from)).is_some_and(|from| from != "off")
        }
        "limit-rate" | "proxy-cookie-domain" | "proxy-cookie-path" => is_proxied && annotation(key).is_none(),
        "custom-http-errors" | "proxy-add-original-uri-header" => is_proxied,
        _ => true,
    }
}
