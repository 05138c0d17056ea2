//! An Ingress as ingress-nginx takes it in, or why it does not.

use std::{cell::OnceCell, cmp::Reverse, fmt, sync::Arc};

use k8s_openapi::api::networking::v1::{HTTPIngressPath, Ingress, IngressBackend, IngressRule};
use portico_api::{ANY_HOST, PortRef};

use super::{
    Settings, validation,
    validation::{FATAL, Risk},
};
use crate::{
    from_ingress::certificate::triggers,
    host::Source,
    nginx::{PREFIX, is_off, is_on, snippet::script::AccessRule},
};

/// What ingress-nginx refuses in a path, since it could reach its own files.
const FORBIDDEN: [&str; 7] = [
    "/etc/passwd",
    "/etc/shadow",
    "/etc/group",
    "/etc/nginx",
    "/etc/ingress-controller",
    "/var/run/secrets",
    "_by_lua",
];

/// An Ingress that ingress-nginx serves nothing of.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dropped {
    pub source: Arc<Source>,
    pub hosts: Vec<String>,
    /// The annotation or the field at fault.
    pub key: String,
    pub value: String,
    pub cause: DropCause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DropCause {
    Invalid,
    TooRisky,
    BlockedWord,
    ForbiddenPath,
}

impl fmt::Display for Dropped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cause = match self.cause {
            DropCause::Invalid => "has a value that is not valid",
            DropCause::TooRisky => "is above the controller's annotations-risk-level",
            DropCause::BlockedWord => "has a word in the controller's annotation-value-word-blocklist",
            DropCause::ForbiddenPath => "has a path that could reach the controller's own files",
        };
        write!(f, "ingress-nginx drops {}, since {} {cause}", self.source, self.key)
    }
}

pub(super) struct Admitted<'a> {
    ingress: &'a Ingress,
    pub(super) source: Arc<Source>,
    allows_snippets: bool,
    /// Read once, since a long address list is on each of its paths.
    pub(super) access: OnceCell<Access>,
}

/// A Service's port, as an Ingress names it. Named in another way, the same port is another upstream.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Upstream {
    pub(super) namespace: String,
    pub(super) service: String,
    number: Option<i32>,
    name: Option<String>,
}

impl Upstream {
    pub(super) fn port(&self) -> PortRef {
        self.number.map_or_else(|| PortRef::Name(self.name.clone().unwrap_or_default()), PortRef::Number)
    }
}

impl<'a> Admitted<'a> {
    pub(super) fn new(ingress: &'a Ingress, settings: Settings<'_>) -> Self {
        let source = Arc::new(Source {
            kind: "Ingress",
            namespace: ingress.metadata.namespace.clone().unwrap_or_default(),
            name: ingress.metadata.name.clone().unwrap_or_default(),
        });
        Self {
            ingress,
            source,
            access: OnceCell::new(),
            allows_snippets: settings.flag("allow-snippet-annotations", false),
        }
    }

    pub(super) fn dropped(&self, settings: Settings<'_>) -> Option<Dropped> {
        let (key, value, cause) = self.fault(settings)?;
        let hosts = self.rules().map(|rule| host_of(rule).to_owned()).collect();
        Some(Dropped { source: self.source.clone(), hosts, key, value: value.to_owned(), cause })
    }

    fn fault(&self, settings: Settings<'_>) -> Option<(String, &'a str, DropCause)> {
        let mut paths = self.rules().flat_map(paths_of).filter_map(|path| path.path.as_deref());
        if let Some(path) = paths.find(|path| is_forbidden(path)) {
            return Some(("spec.rules".into(), path, DropCause::ForbiddenPath));
        }
        let allowed = Risk::allowed(settings.text("annotations-risk-level"));
        let blocked = settings.text("annotation-value-word-blocklist");
        self.ingress.metadata.annotations.iter().flatten().find_map(|(key, value)| {
            let name = key.strip_prefix(PREFIX)?;
            let is_read = |(fatal, needs): &(&str, Option<&str>)| {
                *fatal == name && needs.is_none_or(|needed| self.text(needed).is_some())
            };
            let cause = if blocked.is_some_and(|words| words.split(',').any(|word| value.contains(word))) {
                DropCause::BlockedWord
            } else if Risk::of(name) > allowed {
                DropCause::TooRisky
            } else if self.is_invalid(name) && FATAL.iter().any(is_read) {
                DropCause::Invalid
            } else {
                return None;
            };
            Some((key.clone(), value.as_str(), cause))
        })
    }

    /// The oldest is first and, of one age, the last by name.
    pub(super) fn seniority(&self) -> impl Ord + use<> {
        let created = self.ingress.metadata.creation_timestamp.as_ref().map(|time| time.0.as_second());
        (created.unwrap_or(i64::MAX), Reverse(format!("{}/{}", self.source.namespace, self.source.name)))
    }

    /// The annotation as it is written.
    pub(super) fn raw(&self, name: &str) -> Option<&'a str> {
        self.ingress.metadata.annotations.as_ref()?.get(&[PREFIX, name].concat()).map(String::as_str)
    }

    pub(super) fn is_invalid(&self, name: &str) -> bool {
        self.raw(name).is_some_and(|value| !value.is_empty() && !validation::is_valid(name, value))
    }

    /// The annotation, unless it is empty or not valid.
    pub(super) fn text(&self, name: &str) -> Option<&'a str> {
        self.raw(name)
            .filter(|value| !value.trim().is_empty() && validation::is_valid(name, value))
            .map(str::trim)
    }

    pub(super) fn flag(&self, name: &str) -> Option<bool> {
        self.raw(name).filter(|value| is_on(value) || is_off(value)).map(is_on)
    }

    pub(super) fn is_on(&self, name: &str) -> bool {
        self.flag(name) == Some(true)
    }

    pub(super) fn number<N: std::str::FromStr>(&self, name: &str) -> Option<N> {
        self.raw(name)?.parse().ok()
    }

    pub(super) fn snippet(&self, name: &str) -> Option<&'a str> {
        if self.allows_snippets { self.text(name) } else { None }
    }

    pub(super) fn rules(&self) -> impl Iterator<Item = &'a IngressRule> + use<'a> {
        self.ingress.spec.iter().flat_map(|spec| &spec.rules).flatten()
    }

    pub(super) fn default_backend(&self) -> Option<Upstream> {
        self.upstream(self.ingress.spec.as_ref()?.default_backend.as_ref()?)
    }

    /// Any entry gives each of its hosts a certificate, if only the default one.
    pub(super) fn has_tls(&self) -> bool {
        self.ingress.spec.iter().flat_map(|spec| &spec.tls).any(|entries| !entries.is_empty())
    }

    /// Whether it names a Secret for the host, whose certificate is then taken to cover that.
    pub(super) fn has_certificate_for(&self, host: &str) -> bool {
        let wildcard = host.split_once('.').map(|(_, parent)| format!("*.{parent}"));
        let entries = self.ingress.spec.iter().flat_map(|spec| &spec.tls).flatten();
        let mut hosts =
            entries.filter(|entry| entry.secret_name.is_some()).flat_map(|entry| &entry.hosts).flatten();
        hosts.any(|listed| listed == host || Some(listed) == wildcard.as_ref())
    }

    /// The Secret of the entry that names the host, else of one whose wildcard covers it, else of one with no hosts.
    pub(super) fn secret_for(&self, host: &str) -> Option<&'a str> {
        let entries = || self.ingress.spec.iter().flat_map(|spec| &spec.tls).flatten();
        let listing =
            |name: &str| entries().find(|entry| entry.hosts.iter().flatten().any(|listed| listed == name));
        let entry = listing(host)
            .or_else(|| listing(&crate::names::wildcard_over(host)?))
            .or_else(|| entries().find(|entry| entry.hosts.as_ref().is_none_or(Vec::is_empty)));
        entry?.secret_name.as_deref().filter(|name| !name.is_empty())
    }

    /// Whether it asks for a certificate with the names that it lists.
    pub(super) fn is_issued(&self) -> bool {
        self.ingress.metadata.annotations.iter().flatten().any(|(key, value)| triggers(key, value))
    }

    pub(super) fn upstream(&self, backend: &IngressBackend) -> Option<Upstream> {
        let service = backend.service.as_ref()?;
        let port = service.port.clone().unwrap_or_default();
        Some(Upstream {
            namespace: self.source.namespace.clone(),
            service: service.name.clone(),
            number: port.number.filter(|number| *number > 0),
            name: port.name.filter(|name| !name.is_empty()),
        })
    }
}

pub(super) fn host_of(rule: &IngressRule) -> &str {
    rule.host.as_deref().filter(|host| !host.is_empty()).unwrap_or(ANY_HOST)
}

pub(super) fn paths_of(rule: &IngressRule) -> &[HTTPIngressPath] {
    rule.http.as_ref().map_or(&[], |http| &http.paths)
}

fn is_forbidden(path: &str) -> bool {
    let is_directive = |name: &str| path.split_once(name).is_some_and(|(_, rest)| rest.contains(';'));
    FORBIDDEN.iter().any(|text| path.contains(text)) || is_directive("alias") || is_directive("root")
}

pub(super) struct Access {
    /// An annotation is so wrong that ingress-nginx answers 503 on all its paths.
    pub(super) denies_all: bool,
    pub(super) rules: Vec<AccessRule>,
}
