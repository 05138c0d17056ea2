//! Private keys.

use std::fmt;

use rcgen::KeyPair;
use rsa::{pkcs1::EncodeRsaPrivateKey, rand_core::OsRng};

use super::Error;

const PKCS8: &str = "PRIVATE KEY";
const PKCS1: &str = "RSA PRIVATE KEY";
const SEC1: &str = "EC PRIVATE KEY";

// The content of each kind of key's AlgorithmIdentifier.
const RSA: &[u8] = b"\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x01\x01\x05\x00";
const P256: &[u8] = b"\x06\x07\x2a\x86\x48\xce\x3d\x02\x01\x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07";
const P384: &[u8] = b"\x06\x07\x2a\x86\x48\xce\x3d\x02\x01\x06\x05\x2b\x81\x04\x00\x22";

/// The kinds of key that we make.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum KeyType {
    EcdsaP256,
    EcdsaP384,
    Rsa(usize),
}

pub(crate) struct PrivateKey {
    pair: KeyPair,
    pem: String,
}

impl PrivateKey {
    /// RSA takes up to seconds. It is written as PKCS#1, as OpenShift and Gardener do, unless `pkcs8`.
    pub(crate) fn generate(key_type: KeyType, pkcs8: bool) -> Result<Self, Error> {
        let pair = match key_type {
            KeyType::EcdsaP256 => KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?,
            KeyType::EcdsaP384 => KeyPair::generate_for(&rcgen::PKCS_ECDSA_P384_SHA384)?,
            KeyType::Rsa(bits) => {
                let failed = |error: &dyn fmt::Display| Error::Generation(error.to_string());
                let key = rsa::RsaPrivateKey::new(&mut OsRng, bits).map_err(|error| failed(&error))?;
                let der = key.to_pkcs1_der().map_err(|error| failed(&error))?;
                let pair = KeyPair::try_from(as_pkcs8(RSA, der.as_bytes()))?;
                if !pkcs8 {
                    return Ok(Self { pair, pem: to_pem(PKCS1, der.as_bytes()) });
                }
                pair
            }
        };
        Ok(Self { pem: pair.serialize_pem(), pair })
    }

    /// Reads the first key in `text`, as PKCS#8, PKCS#1 or SEC1.
    pub(super) fn parse(text: &[u8]) -> Option<Self> {
        let block = pem::parse_many(text).ok()?.into_iter().find(|block| block.tag().ends_with(PKCS8))?;
        let wrapped = |algorithm| KeyPair::try_from(as_pkcs8(algorithm, block.contents())).ok();
        let pair = match block.tag() {
            PKCS8 => KeyPair::try_from(block.contents()).ok(),
            PKCS1 => wrapped(RSA),
            SEC1 => wrapped(P256).or_else(|| wrapped(P384)),
            _ => None,
        }?;
        Some(Self { pair, pem: to_pem(block.tag(), block.contents()) })
    }

    pub(super) fn pem(&self) -> &str {
        &self.pem
    }

    pub(super) fn pair(&self) -> &KeyPair {
        &self.pair
    }

    pub(super) fn is_rsa(&self) -> bool {
        self.pair.algorithm() == &rcgen::PKCS_RSA_SHA256
    }

    pub(super) fn is_pkcs8(&self) -> bool {
        self.pem.starts_with("-----BEGIN PRIVATE")
    }
}

pub(super) fn to_pem(tag: &str, der: &[u8]) -> String {
    let config = pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF);
    pem::encode_config(&pem::Pem::new(tag, der), config)
}

/// ring reads only PKCS#8, which is the older formats in an envelope.
fn as_pkcs8(algorithm: &[u8], key: &[u8]) -> Vec<u8> {
    yasna::construct_der(|writer| {
        writer.write_sequence(|fields| {
            fields.next().write_u8(0);
            fields.next().write_sequence(|identifier| identifier.next().write_der(algorithm));
            fields.next().write_bytes(key);
        });
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_key_that_we_write_reads_back() {
        for (key_type, pkcs8, tag) in [
            (KeyType::EcdsaP256, false, PKCS8),
            (KeyType::EcdsaP384, false, PKCS8),
            (KeyType::Rsa(2048), false, PKCS1),
            (KeyType::Rsa(2048), true, PKCS8),
        ] {
            let key = PrivateKey::generate(key_type, pkcs8).unwrap();
            assert!(key.pem().starts_with(&format!("-----BEGIN {tag}-----\n")), "{key_type:?}");
            let read = PrivateKey::parse(key.pem().as_bytes()).unwrap();
            assert_eq!(read.pair().public_key_raw(), key.pair().public_key_raw());
        }
    }

    #[test]
    fn sec1_keys_are_read_past_their_parameters() {
        for key_type in [KeyType::EcdsaP256, KeyType::EcdsaP384] {
            let key = PrivateKey::generate(key_type, false).unwrap();
            let inner = yasna::parse_der(key.pair().serialized_der(), |reader| {
                reader.read_sequence(|fields| {
                    fields.next().read_u8()?;
                    fields.next().read_der()?;
                    fields.next().read_bytes()
                })
            });
            let text = to_pem("EC PARAMETERS", b"any") + &to_pem(SEC1, &inner.unwrap());
            let read = PrivateKey::parse(text.as_bytes()).unwrap();
            assert_eq!(read.pair().public_key_raw(), key.pair().public_key_raw());
        }
    }

    #[test]
    fn other_text_is_no_key() {
        for tag in [PKCS8, PKCS1, SEC1, "ENCRYPTED PRIVATE KEY", "CERTIFICATE"] {
            assert!(PrivateKey::parse(to_pem(tag, b"junk").as_bytes()).is_none(), "{tag}");
        }
        assert!(PrivateKey::parse(b"\xff-----BEGIN").is_none());
    }
}
