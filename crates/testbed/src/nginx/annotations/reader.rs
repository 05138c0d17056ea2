//! Reads one annotation at a time, and names what can come of a bad one.

use std::collections::BTreeMap;

use crate::nginx::catalogue::{self, parse_bool};
use crate::nginx::cluster::Cluster;
use crate::nginx::settings::Settings;

pub(crate) const PREFIX: &str = "nginx.ingress.kubernetes.io/";

/// What is known while the annotations of one Ingress are read.
pub(super) struct Reader<'a> {
    pub(super) annotations: &'a BTreeMap<String, String>,
    pub(super) namespace: &'a str,
    pub(super) cluster: &'a Cluster,
    pub(super) settings: &'a Settings,
}

/// What an Ingress has under one name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Found {
    Nothing,
    Empty,
    Invalid,
    Text(String),
}

/// What becomes of an Ingress when a group of its annotations cannot be used.
#[derive(Debug)]
pub(super) enum Flaw {
    /// It is served as if it had none of the group.
    Ignored,
    /// Its locations answer 503.
    Denied,
    /// The controller does not take it in, because of this annotation.
    Dropped(&'static str),
    /// The controller would act on it, and the test bed cannot.
    Lacking(&'static str),
}

impl Reader<'_> {
    pub(super) fn find(&self, name: &str) -> Found {
        let Some(value) = self.annotations.get(&format!("{PREFIX}{name}")) else {
            return Found::Nothing;
        };
        if !value.is_empty() && !catalogue::look_up(name).is_some_and(|(_, syntax)| syntax.accepts(value)) {
            return Found::Invalid;
        }
        let text = value.split('\n').map(str::trim).collect::<Vec<_>>().join("\n");
        if text.is_empty() { Found::Empty } else { Found::Text(text) }
    }

    /// The older name counts where the newer gives no value.
    pub(super) fn find_either(&self, name: &str, older: &str) -> Found {
        match (self.find(name), self.find(older)) {
            (Found::Nothing | Found::Empty, found @ (Found::Invalid | Found::Text(_))) | (found, _) => found,
        }
    }

    /// A bad value counts as none.
    pub(super) fn text(&self, name: &str) -> Option<String> {
        self.checked(name, Flaw::Ignored).ok().flatten()
    }

    pub(super) fn flag(&self, name: &str) -> Option<bool> {
        parse_bool(&self.text(name)?)
    }

    pub(super) fn number(&self, name: &str) -> Option<i64> {
        self.text(name)?.parse().ok()
    }

    /// A bad value is this flaw.
    pub(super) fn checked(&self, name: &str, flaw: Flaw) -> Result<Option<String>, Flaw> {
        match self.find(name) {
            Found::Nothing | Found::Empty => Ok(None),
            Found::Invalid => Err(flaw),
            Found::Text(text) => Ok(Some(text)),
        }
    }

    /// A bad value drops the Ingress.
    pub(super) fn strict(&self, name: &'static str) -> Result<Option<String>, Flaw> {
        self.checked(name, Flaw::Dropped(name))
    }

    /// Fails for a reference to another namespace, unless the settings allow those.
    pub(super) fn check_namespace(&self, namespace: &str) -> Result<(), Flaw> {
        if namespace == self.namespace || self.settings.admission.cross_namespace {
            Ok(())
        } else {
            Err(Flaw::Denied)
        }
    }
}
