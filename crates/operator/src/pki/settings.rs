//! The flags of `portico run` that concern certificates.

use std::time::Duration;

use clap::{Args, ValueEnum};
use portico_kit::Key;

use super::{KeyType, parse_duration};

/// Certificates count whole seconds, so a shorter one could be due as soon as it is made.
const SHORTEST_LIFETIME: Duration = Duration::from_secs(3);

#[derive(Args, Clone, Debug)]
#[group(id = "certificates")]
pub(crate) struct Settings {
    /// A TLS Secret with a service CA of your own, which is only read [default: portico-ca in the system
    /// namespace, which Portico makes and rotates]
    #[arg(long, env = "PORTICO_CA_SECRET", value_name = "NS/NAME", value_parser = secret)]
    pub(crate) ca_secret: Option<Key>,
    /// How long a CA that Portico makes is valid
    #[arg(long, env = "PORTICO_CA_LIFETIME", value_name = "DURATION", default_value = "1825d", value_parser = lifetime)]
    pub(crate) ca_lifetime: Duration,
    /// How long a certificate that Portico signs is valid
    #[arg(long, env = "PORTICO_CERT_LIFETIME", value_name = "DURATION", default_value = "365d", value_parser = lifetime)]
    pub(crate) cert_lifetime: Duration,
    /// The kind of every new key
    #[arg(
        long,
        env = "PORTICO_KEY_ALGORITHM",
        value_name = "ALGORITHM",
        default_value = "ecdsa",
        ignore_case = true
    )]
    key_algorithm: Algorithm,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Algorithm {
    /// ECDSA on P-256
    Ecdsa,
    /// RSA with 2048 bits
    Rsa,
}

impl Settings {
    pub(crate) fn key_type(&self) -> KeyType {
        match self.key_algorithm {
            Algorithm::Ecdsa => KeyType::EcdsaP256,
            Algorithm::Rsa => KeyType::Rsa(2048),
        }
    }
}

fn secret(text: &str) -> Result<Key, &'static str> {
    match text.split('/').collect::<Vec<_>>()[..] {
        [namespace, name] if !namespace.is_empty() && !name.is_empty() => Ok(Key::new(namespace, name)),
        _ => Err("give NAMESPACE/NAME"),
    }
}

fn lifetime(text: &str) -> Result<Duration, &'static str> {
    let lifetime = parse_duration(text).filter(|lifetime| *lifetime >= SHORTEST_LIFETIME);
    lifetime.ok_or("give a duration of at least 3s, such as 90d, 12h or 1m30s")
}
