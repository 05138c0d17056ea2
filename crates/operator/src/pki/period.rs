//! Lengths of time.

use std::time::Duration;

use jiff::Timestamp;

/// Reads a length of time such as `90d`, `1h30m` or `20s`.
pub(super) fn parse_duration(text: &str) -> Option<Duration> {
    match text.strip_suffix('d') {
        Some(days) => Some(Duration::from_hours(24 * u64::from(days.parse::<u16>().ok()?))),
        None => Some(text.parse::<portico_api::Duration>().ok()?.get()),
    }
}

/// The time from `start` to `end`, or none if `end` came first.
pub(crate) fn between(start: Timestamp, end: Timestamp) -> Duration {
    end.duration_since(start).try_into().unwrap_or_default()
}

pub(super) fn after(start: Timestamp, length: Duration) -> Timestamp {
    start.checked_add(length).unwrap_or(Timestamp::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_may_be_days() {
        let seconds = |text| parse_duration(text).map(|duration| duration.as_secs());
        assert_eq!(["2d", "1h30m", "20s"].map(seconds), [Some(172_800), Some(5400), Some(20)]);
        assert_eq!(["", "d", "-1d", "1d2h", "20", "99999999d"].map(seconds), [None; 6]);
    }
}
