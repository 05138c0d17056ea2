//! Certificates that clients must show, and those of backends.

use super::reader::{Flaw, Reader};
use crate::host::pki::{self, Identity};
use crate::nginx::catalogue::parse_bool;

#[derive(Clone, Debug, Default)]
pub(crate) enum ClientTls {
    #[default]
    Off,
    /// Its Secret cannot be used, so the whole host answers 403.
    Broken,
    On(ClientCheck),
}

#[derive(Clone, Debug)]
pub(crate) struct ClientCheck {
    pub(crate) roots: String,
    pub(crate) mode: String,
    pub(crate) depth: i64,
    pub(crate) error_page: Option<String>,
    pub(crate) passes_certificate: bool,
    pub(crate) subject_pattern: Option<String>,
}

impl ClientTls {
    pub(super) fn read(reader: &Reader) -> Result<Self, Flaw> {
        let Some(reference) = reader.strict("auth-tls-secret")? else {
            return Ok(Self::Off);
        };
        let Some(trust) = Trust::read(reader, &reference)? else {
            return Ok(Self::Off);
        };
        let passes = reader.strict("auth-tls-pass-certificate-to-upstream")?;
        Ok(Self::On(ClientCheck {
            roots: trust.roots,
            mode: reader.text("auth-tls-verify-client").unwrap_or_else(|| "on".into()),
            depth: depth(reader, "auth-tls-verify-depth"),
            error_page: reader.strict("auth-tls-error-page")?,
            passes_certificate: passes.as_deref().and_then(parse_bool).unwrap_or(false),
            subject_pattern: reader.strict("auth-tls-match-cn")?,
        }))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct BackendTls {
    pub(crate) trust: Trust,
    pub(crate) verify: String,
    pub(crate) depth: i64,
    pub(crate) protocols: String,
    pub(crate) name: Option<String>,
    pub(crate) sends_name: String,
}

impl BackendTls {
    /// Without `proxy-ssl-secret`, the controller reads none of the others.
    pub(super) fn read(reader: &Reader) -> Result<Option<Self>, Flaw> {
        let Some(reference) = reader.strict("proxy-ssl-secret")? else {
            return Ok(None);
        };
        let trust =
            Trust::read(reader, &reference)?.ok_or(Flaw::Lacking("proxy-ssl-secret without ca.crt"))?;
        let switch = |name| reader.text(name).unwrap_or_else(|| "off".into());
        Ok(Some(Self {
            trust,
            verify: switch("proxy-ssl-verify"),
            depth: depth(reader, "proxy-ssl-verify-depth"),
            protocols: reader.text("proxy-ssl-protocols").unwrap_or_else(|| "TLSv1.2".into()),
            name: reader.text("proxy-ssl-name"),
            sends_name: switch("proxy-ssl-server-name"),
        }))
    }
}

/// A Secret with `ca.crt`.
#[derive(Clone, Debug)]
pub(crate) struct Trust {
    pub(crate) roots: String,
    pub(crate) identity: Option<Identity>,
}

impl Trust {
    /// Nothing for a Secret that has only a certificate and its key.
    fn read(reader: &Reader, reference: &str) -> Result<Option<Self>, Flaw> {
        let (namespace, name) = reference.split_once('/').ok_or(Flaw::Denied)?;
        reader.check_namespace(namespace)?;
        let mut data = reader.cluster.secret(namespace, name).ok_or(Flaw::Denied)?;
        if data.contains_key("ca.crl") {
            return Err(Flaw::Lacking("a Secret with ca.crl"));
        }
        let identity = reader.cluster.identity(namespace, name);
        match data.remove("ca.crt") {
            Some(roots) if pki::certificates(&roots).is_ok() => Ok(Some(Self { roots, identity })),
            None if identity.is_some() => Ok(None),
            _ => Err(Flaw::Denied),
        }
    }
}

fn depth(reader: &Reader, name: &str) -> i64 {
    reader.number(name).filter(|depth| *depth != 0).unwrap_or(1)
}
