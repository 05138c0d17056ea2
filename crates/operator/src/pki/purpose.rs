//! The two built-in authorities.

/// Which of the two authorities signs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Purpose {
    /// The names of Services, which we derive.
    Service,
    /// The names that users type.
    Host,
}

impl Purpose {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Service => "service",
            Self::Host => "host",
        }
    }
}
