//! Keys, certificates and the rules about them. Nothing here talks to a cluster or reads the clock.
//!
//! A Service or a [source](sources) yields a [`Profile`]: what a certificate must say. [`judge`] holds a
//! Secret's content against it, an [`Authority`] issues anew when that finds a fault, and [`secret`] says
//! whose Secret it is. Our own authorities are kept as an [`OwnCa`], which knows its next rotation step.

mod authority;
mod certificate;
pub(crate) mod delegate;
pub(crate) mod inject;
mod judge;
mod key;
pub(crate) mod names;
pub(crate) mod openshift;
mod rotation;
pub(crate) mod secret;
mod settings;
pub(crate) mod sources;
pub(crate) mod stored;

use std::{collections::BTreeMap, time::Duration};

pub(crate) use authority::{Authority, Profile, Signer};
use jiff::Timestamp;
pub(crate) use judge::{Fault, Term, judge};
use k8s_openapi::ByteString;
pub(crate) use key::{KeyType, PrivateKey};
pub(crate) use rotation::{OwnCa, Step};
pub(crate) use settings::Settings;

const TLS_CRT: &str = "tls.crt";
const TLS_KEY: &str = "tls.key";
const CA_CRT: &str = "ca.crt";

/// The content of a Secret. It has no `Debug`, so that it cannot reach a log.
#[derive(Clone, Default, serde::Deserialize)]
pub(crate) struct Content {
    #[serde(default)]
    data: BTreeMap<String, ByteString>,
}

impl Content {
    fn get(&self, key: &str) -> Option<&[u8]> {
        self.data.get(key).map(|bytes| bytes.0.as_slice()).filter(|bytes| !bytes.is_empty())
    }

    fn set(&mut self, key: &str, text: &str) {
        self.data.insert(key.to_owned(), ByteString(text.into()));
    }
}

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

/// Why a key or a certificate cannot be read or made. No variant quotes the material.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Error {
    #[error("{0} is missing")]
    Missing(&'static str),
    #[error("{0} is not a list of PEM certificates")]
    BadCertificate(&'static str),
    #[error("{0} is not an unencrypted PEM key: RSA (2048 to 4096), ECDSA (P-256, P-384) or Ed25519")]
    BadKey(&'static str),
    #[error("{0} is not the key of its certificate")]
    KeyMismatch(&'static str),
    #[error("{0} is not a CA certificate")]
    NotCa(&'static str),
    #[error("the CA's subject repeats or groups attributes, which Portico cannot sign for")]
    OddSubject,
    #[error("the CA expired at {0}")]
    Expired(Timestamp),
    #[error("cannot make a key or a certificate: {0}")]
    Generation(String),
}

impl From<rcgen::Error> for Error {
    fn from(error: rcgen::Error) -> Self {
        Self::Generation(error.to_string())
    }
}

/// Reads a length of time such as `90d`, `1h30m` or `20s`.
fn parse_duration(text: &str) -> Option<Duration> {
    match text.strip_suffix('d') {
        Some(days) => Some(Duration::from_hours(24 * u64::from(days.parse::<u16>().ok()?))),
        None => Some(text.parse::<portico_api::Duration>().ok()?.get()),
    }
}

/// The time from `start` to `end`, or none if `end` came first.
pub(crate) fn between(start: Timestamp, end: Timestamp) -> Duration {
    end.duration_since(start).try_into().unwrap_or_default()
}

fn after(start: Timestamp, length: Duration) -> Timestamp {
    start.checked_add(length).unwrap_or(Timestamp::MAX)
}

#[cfg(test)]
mod fixtures {
    use super::*;

    pub(super) fn at(seconds: i64) -> Timestamp {
        Timestamp::from_second(1_800_000_000 + seconds).unwrap()
    }

    pub(super) fn key() -> PrivateKey {
        PrivateKey::generate(KeyType::EcdsaP256, false).unwrap()
    }

    pub(super) fn signer(born: i64, lifetime: u64) -> Signer {
        Signer::generate(Purpose::Service, key(), at(born), Duration::from_secs(lifetime)).unwrap()
    }

    pub(super) fn authority(born: i64, lifetime: u64) -> Authority {
        OwnCa::new(signer(born, lifetime)).authority()
    }

    pub(super) fn profile(names: &[&str]) -> Profile {
        Profile { names: names.iter().map(|name| (*name).to_owned()).collect(), ..Profile::default() }
    }

    pub(super) fn object(yaml: &str) -> portico_kit::Object {
        let value: serde_json::Value = serde_saphyr::from_str(yaml).unwrap();
        portico_kit::Object::from_json(value.to_string().as_bytes(), "portico").unwrap()
    }

    #[test]
    fn durations_may_be_days() {
        let seconds = |text| parse_duration(text).map(|duration| duration.as_secs());
        assert_eq!(["2d", "1h30m", "20s"].map(seconds), [Some(172_800), Some(5400), Some(20)]);
        assert_eq!(["", "d", "-1d", "1d2h", "20", "99999999d"].map(seconds), [None; 6]);
    }
}
