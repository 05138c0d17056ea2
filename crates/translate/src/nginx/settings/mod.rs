//! The controller's ConfigMap. Every key is of exactly one sort, which decides what a move makes of it.

pub mod headers;
mod holds;
mod keys;
#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, time::Duration};

pub use holds::uncarried;
use portico_api::{Dialect, ExposureClassSpec, StringMap};

use super::{
    Caveat,
    guards::is_setting,
    values::{get, is_off, is_on, parse_size},
};
use crate::route::{Feature, Field, PlainHttp, Route, Site, Sourced, Tls};

const FORCE: &str = "force-ssl-redirect";
pub(crate) const BODY_SIZE: &str = "proxy-body-size";
pub(crate) const READ_TIMEOUT: &str = "proxy-read-timeout";
/// How long nginx waits for a backend's next byte, unless it is told otherwise.
pub const USUAL_READ_TIMEOUT: Duration = Duration::from_mins(1);
/// What Gateway API can write in one unit.
const MAX_SECONDS: u64 = 99_999;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SettingSort {
    /// A twin does the same. Where its value or its Gateway does not allow that, it holds.
    Carried,
    /// It holds nothing. This is what then differs.
    Harmless(&'static str),
    /// It changes no answer that a client could rest on, and is not kept.
    Internal,
    /// It holds the routes that it applies to.
    Holds,
}

/// Nothing if ingress-nginx 1.15 does not read the key.
pub fn sort(key: &str) -> Option<SettingSort> {
    keys::find(key).map(|(sort, _)| sort)
}

/// The keys of a ConfigMap that bear on a move. The rest may be secret, and would only be noise.
pub fn kept(data: &StringMap) -> StringMap {
    let mut settings = StringMap::new();
    for (given, value) in data {
        // The controller matches most keys in any case, and prefers the exact one.
        let key = given.to_ascii_lowercase();
        if key != *given && data.contains_key(&key) {
            continue;
        }
        let value = match (keys::find(&key), value.trim()) {
            (Some((SettingSort::Internal, _)), _) => continue,
            // It takes an empty flag for false, and an empty list of paths for none.
            (Some((_, "true")), "") => "false",
            (Some(_), "") if key.ends_with("-locations") => "",
            (_, "") => continue,
            (None, _) if key != MEMCACHED && !is_setting(&key, value) => continue,
            _ => value.as_str(),
        };
        settings.insert(key, value.to_owned());
    }
    settings
}

/// The key's value, unless that comes to its default.
fn stated<'a>(settings: &'a StringMap, key: &str) -> Option<&'a str> {
    let (value, (_, default)) = (settings.get(key)?.trim(), keys::find(key)?);
    let differs = match default {
        "true" => is_off(value),
        "false" => is_on(value),
        // A number that the controller cannot read leaves the default.
        _ if default.parse::<i64>().is_ok() => value.parse::<i64>().is_ok() && value != default,
        _ => !value.is_empty() && !value.split_whitespace().eq(default.split_whitespace()),
    };
    differs.then_some(value)
}

/// The same for a class, unless it waives the key.
fn heeded<'a>(class: &'a ExposureClassSpec, key: &str) -> Option<&'a str> {
    if class.waive.iter().all(|waived| waived != key) {
        stated(class.controller_settings(), key)
    } else {
        None
    }
}

fn field(key: &str) -> Field {
    Field(format!("the controller's {key}"))
}

/// What ingress-nginx does for every route, and each Gateway has to be told in its own way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Habits {
    /// The longest silence from a backend.
    pub read_timeout: Duration,
    /// It takes the scheme from `X-Forwarded-Proto`.
    pub believes_balancer: bool,
    pub passes_underscores: bool,
}

impl Habits {
    /// Nothing unless the class's routes come from ingress-nginx.
    pub fn of(class: &ExposureClassSpec) -> Option<Self> {
        let seconds = heeded(class, READ_TIMEOUT).and_then(|text| text.parse::<u64>().ok());
        let read_timeout = match seconds {
            Some(seconds @ 1..) => Duration::from_secs(seconds.min(MAX_SECONDS)),
            Some(0) | None => USUAL_READ_TIMEOUT,
        };
        (class.ingress.as_ref()?.dialect == Some(Dialect::Nginx)).then(|| Self {
            read_timeout,
            believes_balancer: heeded(class, "use-forwarded-headers").is_some(),
            passes_underscores: heeded(class, "enable-underscores-in-headers").is_some(),
        })
    }

    pub(crate) fn timeout(self) -> Sourced {
        Sourced { is_default: true, ..field(READ_TIMEOUT).gives(Feature::Timeout(self.read_timeout)) }
    }
}

/// Whether TLS may end at a load balancer in front of the site. Its twin is then right only if the Gateway trusts
/// that balancer, which no object shows: otherwise its redirect loops, or its backend is told of plain HTTP.
pub fn rests_on_balancer(site: &Site, class: &ExposureClassSpec) -> bool {
    let lacks_certificate = site.secret().is_none();
    let by_header =
        heeded(class, "use-forwarded-headers").is_some() && (site.redirects() || lacks_certificate);
    // By PROXY protocol, nginx takes a connection to the balancer's port 443 for HTTPS.
    let by_port = heeded(class, "use-proxy-protocol").is_some() && site.redirects() && lacks_certificate;
    (by_header || by_port) && !site.is_passed_through()
}

/// Whether ingress-nginx takes longer or larger requests for an Ingress with these annotations than by default, as it
/// is made to for uploads. A Gateway may limit the time for those by a setting that no object shows.
pub fn raises_limits<'a>(annotation: impl Fn(&str) -> Option<&'a str>, settings: &'a StringMap) -> bool {
    let value =
        |name: &str| annotation(&[super::PREFIX, name].concat()).or(settings.get(name).map(String::as_str));
    let is_longer = |name| {
        value(name)
            .and_then(|text| text.trim().parse::<u64>().ok())
            .is_some_and(|seconds| seconds > USUAL_READ_TIMEOUT.as_secs())
    };
    let size = value(BODY_SIZE).and_then(parse_size);
    size.is_some_and(|bytes| bytes == 0 || bytes > crate::host::DEFAULT_BODY_SIZE)
        || [READ_TIMEOUT, "proxy-send-timeout", "client-body-timeout"].into_iter().any(is_longer)
}

/// Whether the controller redirects to HTTPS even on hosts that have no certificate.
pub(super) fn forces_https(settings: &StringMap) -> bool {
    stated(settings, FORCE).is_some()
}

/// Gives a twin's route the controller's forced redirect and its limit on bodies, where its Ingress has no word of its
/// own. An Ingress needs neither, so they are no part of what import writes.
pub fn impose(route: &mut Route, class: &ExposureClassSpec) {
    let is_forced = Habits::of(class).is_some()
        && heeded(class, FORCE).is_some()
        && !get(route, FORCE).is_some_and(is_off);
    let has_a_limit = get(route, BODY_SIZE).and_then(parse_size).is_some();
    let limit = heeded(class, BODY_SIZE).and_then(parse_size).filter(|bytes| *bytes > 0 && !has_a_limit);
    let limit = limit.map(Feature::MaxBodySize);
    for site in &mut route.sites {
        if is_forced && !site.http_only && (site.tls.is_none() || site.is_passed_through()) {
            site.tls = Some(Tls { http: Some(PlainHttp::Redirect), ..Tls::default() });
        }
        let takes_bodies =
            !site.is_passed_through() && site.rules.iter().any(|rule| !rule.backends().is_empty());
        let is_limited =
            site.features.iter().any(|sourced| matches!(sourced.feature, Feature::MaxBodySize(_)));
        if takes_bodies && !is_limited {
            site.features.extend(limit.clone().map(|limit| field(BODY_SIZE).gives(limit)));
        }
    }
}

/// Whether the caveat quotes a default of nginx's that these settings replace. [`remarks`] then has the real value.
pub fn outdate(settings: &StringMap, caveat: &Caveat) -> bool {
    let keys: &[&str] = match caveat.word {
        "body-size" => &[BODY_SIZE],
        "timeout" => &[READ_TIMEOUT],
        "redirect-code" => &["http-redirect-code"],
        "retries" => &["proxy-next-upstream", "proxy-next-upstream-tries"],
        "rate-limit" => &["limit-req-status-code"],
        "forced-redirect" => &["use-forwarded-headers"],
        _ => &[],
    };
    keys.iter().any(|key| stated(settings, key).is_some())
}

/// What differs on a Gateway by these settings, with their values. It quotes none that may be secret.
pub fn remarks(settings: &StringMap) -> Vec<String> {
    let mut by_difference = BTreeMap::<_, Vec<_>>::new();
    for (key, value) in settings.keys().filter_map(|key| Some((key, stated(settings, key)?))) {
        let difference = match (key.as_str(), sort(key)) {
            (_, Some(SettingSort::Harmless(difference))) => difference,
            (READ_TIMEOUT, _) => {
                "a twin waits at least as long, but a Gateway may limit the time for an upload"
            }
            ("http-redirect-code", _) => "a twin redirects to HTTPS with 301 or 308",
            ("use-forwarded-headers", _) => {
                "the Gateway must trust the load balancer's X-Forwarded-Proto too"
            }
            _ => continue,
        };
        let is_quoted = !key.starts_with("global-auth-");
        by_difference.entry(difference).or_default().push(if is_quoted {
            format!("{key}: {value}")
        } else {
            key.clone()
        });
    }
    by_difference
        .into_iter()
        .map(|(difference, all)| format!("the controller has {}; {difference}", all.join(", ")))
        .collect()
}

pub(super) const MEMCACHED: &str = "global-rate-limit-memcached-host";

pub(super) const ALLOW: &str = "whitelist-source-range";

pub(super) const DENY: &str = "denylist-source-range";

pub(super) const BLOCK: &str = "block-cidrs";

/// Whether the controller drops the snippets of Ingresses.
pub(crate) fn drops_snippets(settings: &StringMap) -> bool {
    settings.get("allow-snippet-annotations").is_some_and(|value| is_off(value))
}

pub(super) fn lists_addresses(settings: &StringMap) -> bool {
    [ALLOW, DENY, BLOCK].iter().any(|key| settings.contains_key(*key))
}

pub const GLOBAL_AUTH: &str = "global-auth-url";
