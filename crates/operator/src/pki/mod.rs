//! Keys, certificates and the rules about them. Nothing here talks to a cluster or reads the clock.
//!
//! A Service or a [source](sources) yields a [`Profile`]: what a certificate must say. [`judge`] holds a
//! Secret's content against it, an [`Authority`] issues anew when that finds a fault, and [`secret`] says
//! whose Secret it is. Our own authorities are kept as an [`OwnCa`], which knows its next rotation step.
//! The controllers gather, and [`issuance`], [`decide`], [`serving`] and [`upkeep`] decide.
//! [`handover`] moves an Ingress's Certificate to its Exposure.

mod annotations;
mod authority;
mod certificate;
mod content;
pub(crate) mod delegate;
mod entry;
mod error;
#[cfg(test)]
mod fixtures;
pub(crate) mod handover;
pub(crate) mod inject;
pub(crate) mod issuance;
mod issuers;
mod judge;
mod key;
pub(crate) mod names;
pub(crate) mod openshift;
pub(crate) mod options;
mod period;
pub(crate) mod provider;
mod purpose;
mod refusals;
pub(crate) mod requester;
mod rotation;
pub(crate) mod secret;
pub(crate) mod serving;
mod settings;
pub(crate) mod sources;
mod state;
pub(crate) mod stored;
pub(crate) mod upkeep;

pub(crate) use authority::{Authority, Profile, Signer};
pub(crate) use content::Content;
use content::{CA_CRT, TLS_CRT, TLS_KEY};
pub(crate) use error::Error;
pub(crate) use issuers::Issuers;
pub(crate) use judge::{Fault, Term, judge};
pub(crate) use key::{KeyType, PrivateKey};
pub(crate) use period::between;
use period::{after, parse_duration};
pub(crate) use purpose::Purpose;
pub(crate) use refusals::decide;
pub(crate) use rotation::{OwnCa, RotationStep};
pub(crate) use settings::Settings;
pub(crate) use state::{RESYNC, RETRY_REFUSED, State};
