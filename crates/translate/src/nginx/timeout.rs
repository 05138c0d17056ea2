//! `proxy-read-timeout` and `proxy-send-timeout`.

use std::time::Duration;

use portico_api::StringMap;

use super::{
    Caveat,
    values::{PREFIX, get, replace, set},
};
use crate::{
    Problem,
    route::{Feature, Field, Route},
};

const NAMES: [&str; 2] = ["proxy-read-timeout", "proxy-send-timeout"];
/// What Gateway API can write in hours.
const MAX_SECONDS: u64 = 99_999 * 3600;

/// The wait for an answer that an Ingress with these annotations states.
pub fn stated_timeout<'a>(annotation: impl Fn(&str) -> Option<&'a str>) -> Option<Duration> {
    let seconds = annotation(&[PREFIX, NAMES[0]].concat())?.parse().ok()?;
    (1..=MAX_SECONDS).contains(&seconds).then(|| Duration::from_secs(seconds))
}

/// The wait for an answer is what a route's timeout means. A send timeout that differs stays as it is.
pub(super) fn read(route: &mut Route) {
    let annotations = route.annotations.ingress.as_ref();
    let Some(timeout) = stated_timeout(|key| Some(annotations?.get(key)?.as_str())) else { return };
    let send = get(route, NAMES[1]).and_then(|text| text.parse().ok());
    let names = if send == Some(timeout.as_secs()) { &NAMES } else { &NAMES[..1] };
    replace(route, names, &Feature::Timeout(timeout));
}

pub(super) fn write(field: &Field, timeout: Duration, annotations: &mut StringMap) -> Result<(), Problem> {
    if timeout.is_zero() {
        return Err(field.unsupported("nginx cannot turn its timeout off; give a long one"));
    }
    for name in NAMES {
        set(annotations, name, timeout.as_millis().div_ceil(1000).to_string());
    }
    Ok(())
}

pub(super) const CAVEAT: Caveat = Caveat {
    word: "timeout",
    meaning: "ingress-nginx waits 60s, or the route's timeout, between reads; a Gateway times the whole request, \
              with a default of its own",
    applies: |at| at.nginx,
};
