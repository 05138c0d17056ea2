//! What can go wrong with keys and certificates.

use jiff::Timestamp;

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
