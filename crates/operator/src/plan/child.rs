//! An object that should exist, and how it is named.

use portico_api::StringMap;
use portico_kit::{Intent, stable_hash};
use serde::Serialize;

use super::{ChildKind, Problem, Subject};

/// An object that should exist.
pub(crate) struct Child {
    pub(crate) kind: ChildKind,
    pub(crate) intent: Intent,
}

#[derive(Default, Serialize)]
pub(super) struct Metadata<'a> {
    pub(super) name: &'a str,
    #[serde(skip_serializing_if = "StringMap::is_empty")]
    pub(super) labels: StringMap,
    #[serde(skip_serializing_if = "StringMap::is_empty")]
    pub(super) annotations: StringMap,
}

/// What follows an object's metadata.
#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Content<T> {
    Spec(T),
    Data(T),
}

impl Child {
    pub(super) fn new(
        subject: &Subject<'_>,
        kind: ChildKind,
        metadata: Metadata<'_>,
        content: Content<impl Serialize>,
    ) -> Result<Self, Problem> {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Manifest<'a, T> {
            api_version: String,
            kind: &'static str,
            metadata: Metadata<'a>,
            #[serde(flatten)]
            content: Content<T>,
        }
        let name = metadata.name;
        let manifest =
            Manifest { api_version: kind.newest_api_version(), kind: kind.name(), metadata, content };
        let intent = Intent::new(&subject.owner, &manifest)
            .map_err(|error| Problem::of_write("spec", kind, name, &error))?;
        let adopt = subject.adoptable(kind, name).is_some();
        Ok(Self { kind, intent: intent.adopt(adopt).exclusive(kind.exclusive_fields()) })
    }

    pub(crate) fn name(&self) -> &str {
        self.intent.key().name()
    }
}

/// A name of at most 63 characters for one of a route's further objects. It is stored, so never changes.
pub(super) fn derived_name(route: &str, role: &str, identity: &str) -> String {
    let hash = stable_hash(&format!("{route} {role} {identity}"), 8);
    let suffix = if role.is_empty() { hash } else { format!("{role}-{hash}") };
    let stem = &route[..route.floor_char_boundary(62 - suffix.len())];
    format!("{}-{suffix}", stem.trim_end_matches(['-', '.']))
}
