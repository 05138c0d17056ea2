//! How an implementation takes changes, which decides the order and the timing of writes.

use std::time::Duration;

use super::{Implementation, envoy, traefik};
use crate::{fit::Abilities, host::Entry};

/// The default is a Gateway that serves whatever it has accepted, and needs a guard before its route.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Pace {
    /// How long it may take to apply an object, even one that it reports as accepted.
    pub lag: Duration,
    /// Whether a rule refuses its requests while its guard is missing. Then writing the route is what closes a path.
    pub fails_closed: bool,
}

impl Implementation {
    pub fn abilities(self) -> Abilities {
        match self {
            Self::Standard => Abilities::default(),
            Self::Traefik => Abilities { patterns: true, host_header: Some(traefik::HOST_HEADER) },
            Self::EnvoyGateway => Abilities { patterns: true, host_header: None },
        }
    }

    /// What a rule's [`above`](crate::route::Rule::above) has to be, to come before an entry of its table.
    pub fn height(self, entry: &Entry) -> u64 {
        match self {
            Self::Standard => 0,
            Self::Traefik => entry.rank.unwrap_or_default(),
            Self::EnvoyGateway => envoy::height(entry),
        }
    }

    pub fn pace(self) -> Pace {
        match self {
            Self::Traefik => traefik::PACE,
            // Envoy Gateway serves a route that has no policy yet, and nothing is known of the others.
            Self::Standard | Self::EnvoyGateway => Pace::default(),
        }
    }
}
