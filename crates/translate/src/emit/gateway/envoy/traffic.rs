//! What a BackendTrafficPolicy says: rate limits, body size, timeouts and sticky cookies.

use std::time::Duration;

use super::types::{
    self, ClientSelector, Cookie, CookieAttributes, HashBy, LoadBalancer, Rate, RateLimitRule, RequestBuffer,
    Timeout, Traffic,
};
use crate::{
    Problem,
    emit::gateway::{
        Capability, GatewayTarget,
        standard::duration,
        types::{RouteRule, Timeouts},
    },
    feature::{RateLimit, Sticky},
    route::{Feature, Field, Protocol, Rule, Site, Sourced},
};

pub(super) const UNITS: [(&str, Duration); 4] = [
    ("Second", Duration::from_secs(1)),
    ("Minute", Duration::from_mins(1)),
    ("Hour", Duration::from_hours(1)),
    ("Day", Duration::from_hours(24)),
];

/// With the first field that needs the policy, if any does.
pub(super) fn settings<'s>(
    target: &GatewayTarget<'_>,
    site: &'s Site,
) -> Result<Option<(&'s Field, Traffic)>, Problem> {
    let (mut traffic, mut needed_by) = (Traffic::default(), None);
    for Sourced { field, feature, .. } in &site.features {
        if let Feature::RateLimit(limit) = feature {
            if traffic.rate_limit.replace(rate_limit(field, limit)?).is_some() {
                return Err(field.unsupported("Envoy Gateway keeps one rate for a route; drop one"));
            }
        } else if let Feature::MaxBodySize(bytes @ 1..) = feature {
            traffic.request_buffer = Some(request_buffer(target, field, site, *bytes)?);
        } else if let Feature::Timeout(gap) = feature
            && target.times_gaps()
        {
            traffic.timeout = Some(only_gaps(*gap));
        } else if let Feature::Sticky(sticky) = feature {
            traffic.load_balancer = Some(load_balancer(sticky));
        } else if *feature == Feature::StickyByAddress {
            traffic.load_balancer = Some(LoadBalancer::ConsistentHash { consistent_hash: HashBy::Address });
        } else {
            continue;
        }
        needed_by.get_or_insert(field);
    }
    let forwards = site.rules.iter().any(|rule| !rule.backends().is_empty()) && !site.is_passed_through();
    if let Some(habits) = target.habits
        && forwards
        && !rules_have_timeouts(target, site)
    {
        traffic.timeout.get_or_insert_with(|| only_gaps(habits.read_timeout));
        needed_by.get_or_insert(&site.field);
    }
    Ok(needed_by.map(|field| (field, traffic)))
}

fn only_gaps(gap: Duration) -> Timeout {
    Timeout::Http { request_timeout: duration(Duration::ZERO), stream_idle_timeout: duration(gap) }
}

fn rules_have_timeouts(target: &GatewayTarget<'_>, site: &Site) -> bool {
    target.has(Capability::Timeouts) && !site.speaks(Protocol::Grpc)
}

/// Envoy gives a whole request 15 seconds, where nginx only timed its gaps. Said in the rule, this needs no policy.
pub(super) fn lift_total_timeout(
    target: &GatewayTarget<'_>,
    site: &Site,
    rule: &Rule,
    written: &mut RouteRule,
) {
    if target.times_gaps() && rules_have_timeouts(target, site) && !rule.backends().is_empty() {
        written.timeouts = Some(Timeouts { request: duration(Duration::ZERO) });
    }
}

/// A local limit, which needs no rate limit service.
fn rate_limit(field: &Field, limit: &RateLimit) -> Result<types::RateLimit, Problem> {
    let (Some(requests), None) = (limit.requests, limit.connections) else {
        let message = "Envoy Gateway cannot count each client's connections; limit only requests";
        return Err(field.child("connections").unsupported(message));
    };
    let limit = rate(requests, limit.per, limit.burst).ok_or_else(|| {
        field.unsupported(
            "Envoy Gateway's burst is always the requests of one second, minute, hour or day; \
             make per one of those and drop burst, or on an Ingress set limit-burst-multiplier to 1",
        )
    })?;
    let each_address_in = |value| RateLimitRule {
        client_selectors: [ClientSelector::SourceCidr { type_: "Distinct", value }],
        limit,
    };
    Ok(types::RateLimit::Local { rules: ["0.0.0.0/0", "::/0"].map(each_address_in) })
}

/// Envoy's bucket holds what one unit refills, so the unit must give both the rate and the burst.
fn rate(requests: u32, per: Duration, burst: Option<u32>) -> Option<Rate> {
    let bucket = burst.unwrap_or(requests);
    let fits = |unit: Duration| unit.checked_mul(requests) == per.checked_mul(bucket);
    UNITS.into_iter().find(|(_, unit)| fits(*unit)).map(|(unit, _)| Rate { requests: bucket, unit })
}

fn request_buffer(
    target: &GatewayTarget<'_>,
    field: &Field,
    site: &Site,
    bytes: u64,
) -> Result<RequestBuffer, Problem> {
    if target.habits.is_some() && site.rules.iter().any(|rule| rule.body.is_none()) {
        return Err(field.unsupported(
            "on Envoy Gateway a limit on bodies turns WebSockets off, which ingress-nginx served; use 0, or waive it \
             and set the limit in a BackendTrafficPolicy of your own",
        ));
    }
    let message = "Envoy Gateway can hold less than 4Gi of a body in memory; lower it, or use 0";
    let bytes = u32::try_from(bytes).map_err(|_| field.unsupported(message))?;
    Ok(RequestBuffer { limit: bytes.to_string() })
}

fn load_balancer(sticky: &Sticky) -> LoadBalancer {
    // Envoy sets the cookie only if it has a ttl. Zero makes it last the browser's session.
    let ttl = duration(sticky.max_age.unwrap_or_default());
    // One cookie serves all of a route's Services.
    let mut paths = sticky.scope.paths.values().map(|scope| &scope.path);
    let path = paths.next().filter(|first| paths.all(|other| other == *first));
    let attributes = CookieAttributes {
        path: path.map_or("/", String::as_str).to_owned(),
        domain: sticky.scope.domain.clone(),
        same_site: sticky.scope.same_site,
        secure: sticky.scope.is_secure.then_some(""),
    };
    let cookie = Cookie { name: sticky.cookie.clone(), ttl, attributes };
    LoadBalancer::ConsistentHash { consistent_hash: HashBy::Cookie { cookie } }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_is_carried_only_with_its_burst() {
        for (requests, seconds, burst, expected) in [
            (10, 1, None, Some((10, "Second"))),
            (10, 1, Some(10), Some((10, "Second"))),
            (10, 1, Some(600), Some((600, "Minute"))),
            (120, 60, Some(2), Some((2, "Second"))),
            (5, 3600, None, Some((5, "Hour"))),
            (10, 1, Some(50), None),
            (10, 1, Some(5), None),
            (10, 30, None, None),
        ] {
            let expected = expected.map(|(requests, unit)| Rate { requests, unit });
            assert_eq!(rate(requests, Duration::from_secs(seconds), burst), expected, "{requests} {burst:?}");
        }
    }
}
