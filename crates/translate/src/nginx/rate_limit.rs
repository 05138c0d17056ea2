//! `limit-rps`, `limit-rpm`, `limit-burst-multiplier` and `limit-connections`.

use std::time::Duration;

use portico_api::StringMap;

use super::{
    Caveat,
    values::{get, replace, set},
};
use crate::{
    Problem,
    feature::RateLimit,
    route::{Feature, Field, Route},
};

const PER_SECOND: &str = "limit-rps";
const PER_MINUTE: &str = "limit-rpm";
const CONNECTIONS: &str = "limit-connections";
const MULTIPLIER: &str = "limit-burst-multiplier";
const NAMES: [&str; 4] = [PER_SECOND, PER_MINUTE, CONNECTIONS, MULTIPLIER];
const DEFAULT_MULTIPLIER: u32 = 5;
const SECOND: Duration = Duration::from_secs(1);
const MINUTE: Duration = Duration::from_mins(1);

pub(super) fn read(route: &mut Route) -> Option<()> {
    let limit = limit_of(route, &[PER_SECOND, PER_MINUTE, CONNECTIONS])?;
    replace(route, &NAMES, &Feature::RateLimit(limit));
    Some(())
}

/// A feature for each limit, so that there can be two rates, and a hold can name the one at fault.
pub(super) fn read_each(route: &mut Route) -> Option<()> {
    let is_given = |name: &&str| get(route, name).is_some_and(|value| value.parse() != Ok(0_u32));
    let given = [PER_SECOND, PER_MINUTE, CONNECTIONS].into_iter().filter(is_given);
    let limits: Vec<_> = given.map(|name| Some((name, limit_of(route, &[name])?))).collect::<Option<_>>()?;
    for (name, limit) in limits {
        replace(route, &[&[name], &NAMES[..]].concat(), &Feature::RateLimit(limit));
    }
    Some(())
}

/// What the annotations with these `names` limit. Nothing if they limit nothing, or no one feature can say it.
fn limit_of(route: &Route, names: &[&str]) -> Option<RateLimit> {
    let number = |name, default| get(route, name).map_or(Some(default), |text| text.parse::<u32>().ok());
    let count = |name| if names.contains(&name) { number(name, 0) } else { Some(0) };
    let (requests, per) = match (count(PER_SECOND)?, count(PER_MINUTE)?) {
        (requests, 0) => (requests, SECOND),
        (0, requests) => (requests, MINUTE),
        _ => return None,
    };
    let [requests, burst, connections] =
        [requests, requests.checked_mul(number(MULTIPLIER, DEFAULT_MULTIPLIER)?)?, count(CONNECTIONS)?]
            .map(|count| Some(count).filter(|count| *count > 0));
    let limits = requests.or(connections).is_some() && requests.is_some() == burst.is_some();
    limits.then_some(RateLimit { requests, per, burst, connections })
}

pub(super) fn write(field: &Field, limit: &RateLimit, annotations: &mut StringMap) -> Result<(), Problem> {
    if let Some(connections) = limit.connections {
        set(annotations, CONNECTIONS, connections.to_string());
    }
    let Some(requests) = limit.requests else { return Ok(()) };
    let in_each = |(name, period): (&'static str, Duration)| {
        let (scaled, per) = (u128::from(requests) * period.as_millis(), limit.per.as_millis());
        (scaled.checked_rem(per)? == 0).then(|| (name, scaled / per))
    };
    let mut units = [(PER_SECOND, SECOND), (PER_MINUTE, MINUTE)];
    units.sort_by_key(|(_, period)| *period != limit.per);
    let (name, rate) = units.into_iter().find_map(in_each).ok_or_else(|| {
        field
            .child("per")
            .unsupported("ingress-nginx counts whole requests a second or a minute; use 1s or 1m")
    })?;
    set(annotations, name, rate.to_string());
    match limit.burst.map(u128::from) {
        Some(burst) if burst.is_multiple_of(rate) => set(annotations, MULTIPLIER, (burst / rate).to_string()),
        Some(_) => {
            let message = format_args!("ingress-nginx's burst is a multiple of its rate; give one of {rate}");
            return Err(field.child("burst").unsupported(message));
        }
        None => {}
    }
    Ok(())
}

pub(super) const CAVEAT: Caveat = Caveat {
    word: "rate-limit",
    meaning: "ingress-nginx answers 503 over a limit, and counts for the whole Ingress; a Gateway answers 429, \
              and may count for each path",
    applies: |at| at.nginx && NAMES.iter().any(|name| get(at.route, name).is_some()),
};
