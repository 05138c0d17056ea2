//! Exit codes other than 0.

/// A difference, something not ready, something not convertible.
pub(super) const FINDING: u8 = 1;
pub(super) const ERROR: u8 = 2;
