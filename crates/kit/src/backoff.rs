use std::time::Duration;

/// `first` doubled for each earlier failure, up to `limit`, less up to a fifth so that retries spread out.
pub(crate) fn delay(first: Duration, limit: Duration, earlier_failures: u32) -> Duration {
    let full = first.saturating_mul(1 << earlier_failures.min(20)).min(limit);
    full.mul_f64(1.0 - fastrand::f64() / 5.0)
}
