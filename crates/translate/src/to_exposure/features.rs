//! Each feature as the fields that say it. Import plans the result, so it notices a value that does not fit.

use std::time::Duration;

use portico_api as api;

use crate::{
    feature::{AuthProtocol, BackendTls, Condition, Feature, HeaderEdits, Protocol},
    route::Rule,
};

/// The largest number in one part of a duration.
const MAX_PART: u64 = 99_999;

pub(crate) fn write(feature: &Feature, entry: &mut api::Route) {
    match feature {
        Feature::Protocol(Protocol::Https) => entry.protocol = api::BackendProtocol::Https,
        Feature::Protocol(Protocol::Grpc) => entry.protocol = api::BackendProtocol::Grpc,
        Feature::Timeout(timeout) => entry.timeout = duration(*timeout),
        Feature::RedirectFrom(hosts) => entry.redirect_from.clone_from(hosts),
        Feature::RequestHeaders(edits) => entry.headers.request = headers(edits),
        Feature::ResponseHeaders(edits) => entry.headers.response = headers(edits),
        Feature::Cors(given) => {
            let cors = entry.cors.insert(api::Cors::default());
            (cors.origins, cors.methods) = (given.origins.clone(), given.methods.clone());
            (cors.headers, cors.expose_headers) = (given.headers.clone(), given.expose_headers.clone());
            (cors.credentials, cors.max_age) = (given.credentials, given.max_age.and_then(duration));
        }
        Feature::AllowFrom(ranges) => entry.access.allow_from.clone_from(ranges),
        Feature::DenyFrom(ranges) => entry.access.deny_from.clone_from(ranges),
        Feature::BasicAuth(given) => {
            let basic = entry.access.basic.insert(api::BasicAuth::default());
            (basic.secret_name, basic.realm) = (given.secret.clone(), given.realm.clone());
        }
        Feature::ExternalAuth(given) => {
            let external = entry.access.external.insert(api::ExternalAuth::default());
            (external.url, external.sign_in_url) = (given.url.clone(), given.sign_in_url.clone());
            external.copy_headers.clone_from(&given.copy_headers);
            external.protocol = given.protocol.map(|protocol| match protocol {
                AuthProtocol::Nginx => api::AuthProtocol::Nginx,
                AuthProtocol::Gateway => api::AuthProtocol::Gateway,
            });
        }
        Feature::RateLimit(given) => {
            // A followed Ingress has a feature for each of its limits.
            let limit = entry.rate_limit.get_or_insert_default();
            let count = |given: Option<u32>| given?.try_into().ok();
            limit.connections = count(given.connections).or(limit.connections);
            if given.requests.is_some() || limit.requests.is_none() {
                (limit.requests, limit.burst) = (count(given.requests), count(given.burst));
                limit.per = if given.per == Duration::from_secs(1) { None } else { duration(given.per) };
            }
        }
        Feature::MaxBodySize(bytes) => entry.max_body_size = Some(api::Size::new(*bytes)),
        Feature::Sticky(given) => {
            let sticky = entry.sticky.insert(api::Sticky::default());
            (sticky.cookie, sticky.max_age) = (given.cookie.clone(), given.max_age.and_then(duration));
        }
        Feature::BackendTls(given) => {
            let tls = entry.backend_tls.insert(api::BackendTls::default());
            match given {
                BackendTls::Unverified => tls.verify = Some(false),
                BackendTls::Verified { ca_config_map, hostname } => {
                    (tls.ca_config_map, tls.hostname) =
                        (ca_config_map.clone().into(), Some(hostname.clone()));
                }
            }
        }
        Feature::Passthrough => entry.tls.get_or_insert_default().passthrough = true,
        Feature::Filter(given) => {
            let filter = entry.filters.push_mut(api::Filter::default());
            (filter.group, filter.kind, filter.name) =
                (given.group.clone(), given.kind.clone(), given.name.clone());
        }
        // These are written with the backends and the paths, but for the last, which has no field.
        Feature::DefaultBackend(_) | Feature::Rewrite(_) | Feature::When(_) | Feature::StickyByAddress => {}
    }
}

pub(super) fn when(rule: &Rule) -> Option<api::When> {
    let conditions = rule.features.iter().find_map(|sourced| {
        if let Feature::When(conditions) = &sourced.feature { Some(conditions) } else { None }
    })?;
    let mut when = api::When::default();
    for condition in conditions {
        let (name, value, type_) = match condition {
            Condition::Header { name, value } => (name, value, api::HeaderMatchType::Exact),
            Condition::HeaderPattern { name, pattern } => (name, pattern, api::HeaderMatchType::Regex),
            Condition::Method(_) => continue,
            Condition::Cookie { name, value } => {
                let cookie = when.cookie.insert(api::CookieMatch::default());
                (cookie.name, cookie.value) = (name.clone(), value.clone());
                continue;
            }
        };
        let header = when.headers.push_mut(api::HeaderMatch::default());
        (header.name, header.value, header.type_) = (name.clone(), value.clone(), type_);
    }
    Some(when)
}

fn headers(edits: &HeaderEdits) -> api::HeaderEdits {
    let mut changes = api::HeaderEdits::default();
    (changes.set, changes.add, changes.remove) = (edits.set.clone(), edits.add.clone(), edits.remove.clone());
    changes
}

/// In whole seconds, as ingress-nginx counts.
fn duration(length: Duration) -> Option<api::Duration> {
    let text = match length.as_secs() {
        seconds @ ..=MAX_PART => format!("{seconds}s"),
        seconds if seconds.is_multiple_of(3600) => format!("{}h", seconds / 3600),
        seconds => format!("{}h{}s", seconds / 3600, seconds % 3600),
    };
    text.parse().ok()
}
