//! Gardener's annotations.

use std::collections::BTreeSet;

use portico_api::{CertificateOptions, StringMap};
use portico_kit::Object;
use serde::Deserialize;

use super::entry::normalise;
use crate::pki::{KeyType, Profile, requester::Role};

const PREFIX: &str = "cert.gardener.cloud/";

fn annotation<'a>(source: &'a Object, name: &str) -> Option<&'a str> {
    let mut all = source.annotations().iter();
    all.find(|(key, _)| key.strip_prefix(PREFIX) == Some(name))
        .map(|(_, value)| value.trim())
        .filter(|value| !value.is_empty())
}

/// Whether `object` asks us for certificates.
pub(crate) fn is_source(role: Role, object: &Object) -> bool {
    #[derive(Default, Deserialize)]
    struct ServiceType {
        #[serde(default, rename = "type")]
        type_: String,
    }
    let asks = if role == Role::LoadBalancer {
        annotation(object, "secretname").is_some()
            && object.spec::<ServiceType>().is_ok_and(|spec| spec.type_ == "LoadBalancer")
    } else {
        annotation(object, "purpose") == Some("managed")
            || object.labels().get("garden.sapcloud.io/purpose") == Some("managed-cert")
    };
    asks && annotation(object, "class").is_none_or(|class| class == "gardencert")
}

/// What a source's annotations say about each of its certificates.
#[derive(Clone, Debug, Default)]
pub(crate) struct Options {
    pub(super) secret_name: Option<String>,
    pub(super) secret_namespace: Option<String>,
    pub(super) dns_names: BTreeSet<String>,
    pub(super) common_name: Option<String>,
    key_type: Option<KeyType>,
    pkcs8: bool,
    pub(crate) labels: StringMap,
    /// `name` or `namespace/name`.
    pub(crate) issuer: Option<String>,
    pub(crate) renew_before: Option<String>,
    pub(crate) preferred_chain: Option<String>,
    pub(crate) follow_cname: bool,
    /// In place of all the above, for an Exposure.
    pub(crate) of_route: CertificateOptions,
}

impl Options {
    pub(super) fn read(role: Role, source: &Object) -> Result<Self, String> {
        let get = |name| annotation(source, name);
        let owned = |name| get(name).map(str::to_owned);
        let for_cert_manager = ["cert-manager.io/issuer", "cert-manager.io/cluster-issuer"];
        if let Some(key) = for_cert_manager.into_iter().find(|key| source.annotations().get(key).is_some()) {
            return Err(format!(
                "{key} asks cert-manager for the same Secrets; keep only one of the two requests"
            ));
        }
        let for_dns = source.annotations().get("dns.gardener.cloud/dnsnames");
        let for_dns = for_dns.filter(|names| role == Role::LoadBalancer && names.trim() != "all");
        let pkcs8 = match get("private-key-encoding") {
            None | Some("PKCS1") => false,
            Some("PKCS8") => true,
            Some(other) => {
                return Err(format!("{PREFIX}private-key-encoding is {other:?}: give PKCS1 or PKCS8"));
            }
        };
        Ok(Self {
            secret_name: owned("secretname"),
            secret_namespace: owned("secret-namespace"),
            dns_names: get("dnsnames")
                .or(for_dns)
                .unwrap_or_default()
                .split(',')
                .filter_map(normalise)
                .collect(),
            common_name: get("commonname").and_then(normalise),
            key_type: key_type(get("private-key-algorithm"), get("private-key-size"))?,
            pkcs8,
            labels: labels(get("secret-labels").unwrap_or_default())?,
            issuer: owned("issuer"),
            renew_before: owned("renew-before"),
            preferred_chain: owned("preferred-chain"),
            follow_cname: get("follow-cname").is_some_and(|value| value.eq_ignore_ascii_case("true")),
            of_route: CertificateOptions::default(),
        })
    }

    pub(crate) fn of_route(of_route: CertificateOptions) -> Self {
        Self { of_route, ..Self::default() }
    }

    pub(super) fn profile(&self, names: BTreeSet<String>) -> Profile {
        let common_name = self.common_name.clone();
        Profile { names, common_name, service_uid: None, key_type: self.key_type, pkcs8: self.pkcs8 }
    }
}

fn key_type(algorithm: Option<&str>, size: Option<&str>) -> Result<Option<KeyType>, String> {
    Ok(Some(match (algorithm, size) {
        (None, None) => return Ok(None),
        (Some("ECDSA"), None) | (None | Some("ECDSA"), Some("256")) => KeyType::EcdsaP256,
        (None | Some("ECDSA"), Some("384")) => KeyType::EcdsaP384,
        (Some("RSA"), None) | (None | Some("RSA"), Some("2048")) => KeyType::Rsa(2048),
        (None | Some("RSA"), Some("3072")) => KeyType::Rsa(3072),
        (None | Some("RSA"), Some("4096")) => KeyType::Rsa(4096),
        _ => {
            return Err(format!(
                "{PREFIX}private-key-algorithm and -size must be RSA with 2048, 3072 or 4096, or ECDSA with 256 or 384"
            ));
        }
    }))
}

fn labels(list: &str) -> Result<StringMap, String> {
    let pairs = list.split(',').map(str::trim).filter(|pair| !pair.is_empty());
    pairs
        .map(|pair| match pair.split_once('=') {
            Some((key, value)) => Ok((key.trim().to_owned(), value.trim().to_owned())),
            None => Err(format!("{PREFIX}secret-labels has {pair:?}: give key=value")),
        })
        .collect()
}
