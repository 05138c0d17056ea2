//! From a route to the objects of one API, or to what that API cannot express.
//!
//! An emitter is told what its target can do as data. It matches on every feature, with no catch-all arm, so
//! it either writes a feature or refuses the whole route.

#![deny(clippy::wildcard_enum_match_arm)]

pub mod gateway;
pub mod ingress;
pub mod istio;
pub mod openshift;

use portico_api::{Reason, RouteApi, StringMap};
use serde::Serialize;
use serde_json::Value;

use crate::{
    ChildKind, Problem, Route,
    annotations::{FENCE_ANNOTATION, REFUSAL_ANNOTATION, ROUTE_ANNOTATION},
    route::{Field, Purpose, Site},
};

#[allow(clippy::large_enum_variant, reason = "there is one at a time")]
pub enum Target<'a> {
    Ingress(ingress::IngressTarget<'a>),
    Gateway(gateway::GatewayTarget<'a>),
    Istio(istio::IstioTarget<'a>),
    OpenShift(openshift::OpenShiftTarget<'a>),
}

/// All of the route's objects, in the order in which to write them.
pub fn emit(route: &Route, target: &Target<'_>) -> Result<Vec<Manifest>, Problem> {
    // A feature that no rule would carry, and so no emitter but Ingress's would come upon.
    let fallback = route.sites.iter().find(|site| site.default_backend().is_some());
    match (target, fallback) {
        (Target::Ingress(target), _) => ingress::emit(route, target),
        (_, Some(site)) => Err(no_default_backend(&site.field.child("defaultBackend"))),
        (Target::Gateway(target), None) => gateway::emit(route, target),
        (Target::Istio(target), None) => istio::emit(route, target),
        (Target::OpenShift(target), None) => openshift::emit(route, target),
    }
}

fn no_default_backend(field: &Field) -> Problem {
    field.unsupported("only Ingress has a default backend; use the path / instead")
}

/// An object in the route's namespace, before its owner's marks.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Manifest {
    api_version: String,
    #[serde(serialize_with = "kind_name")]
    pub kind: ChildKind,
    pub metadata: Metadata,
    #[serde(flatten)]
    pub content: Content<Value>,
    /// Whether it refuses requests: a guard's own object, or a route with a guarded or closed rule.
    #[serde(skip)]
    pub is_guard: bool,
}

fn kind_name<S: serde::Serializer>(kind: &impl std::fmt::Display, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(kind)
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Metadata {
    pub name: String,
    #[serde(skip_serializing_if = "StringMap::is_empty")]
    pub labels: StringMap,
    #[serde(skip_serializing_if = "StringMap::is_empty")]
    pub annotations: StringMap,
}

/// What follows an object's metadata.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Content<T> {
    Spec(T),
    Data(T),
}

impl Manifest {
    pub fn new(
        kind: ChildKind,
        metadata: Metadata,
        content: Content<impl Serialize>,
    ) -> Result<Self, Problem> {
        let content = match content {
            Content::Spec(spec) => serde_json::to_value(spec).map(Content::Spec),
            Content::Data(data) => serde_json::to_value(data).map(Content::Data),
        };
        let content = content.map_err(|error| Problem::new(Reason::Rejected, "spec", error))?;
        Ok(Self { api_version: kind.newest_api_version(), kind, metadata, content, is_guard: false })
    }
}

impl Site {
    /// The annotations that tell planning what the site's objects are for.
    fn marks(&self) -> StringMap {
        let key = match self.addition.as_ref().map(|addition| addition.purpose) {
            Some(Purpose::Fence) => FENCE_ANNOTATION,
            Some(Purpose::Refusal) => REFUSAL_ANNOTATION,
            Some(Purpose::Split { .. }) | None => return StringMap::new(),
        };
        [(key.to_owned(), "true".to_owned())].into()
    }
}

impl Route {
    /// Each site with its place, in the order in which to write their objects.
    fn additions_first(&self) -> impl Iterator<Item = (usize, &Site)> {
        let mut sites: Vec<_> = self.sites.iter().enumerate().collect();
        // Refusals lead, since a fence may take the requests that they are for.
        sites.sort_by_key(|(_, site)| {
            site.addition.as_ref().map_or(2, |addition| u8::from(addition.purpose != Purpose::Refusal))
        });
        sites.into_iter()
    }

    /// The class's annotations, then those that the route's features imply, then its own for `api`.
    fn annotations_for(&self, api: RouteApi, of_class: Option<&StringMap>, implied: StringMap) -> StringMap {
        let mut annotations = of_class.cloned().unwrap_or_default();
        annotations.extend(self.annotations.all.clone());
        annotations.extend(implied);
        annotations.extend(self.annotations.get(api).cloned().unwrap_or_default());
        annotations
    }

    fn manifest(
        &self,
        kind: ChildKind,
        name: String,
        mut annotations: StringMap,
        content: Content<impl Serialize>,
    ) -> Result<Manifest, Problem> {
        annotations.remove(ROUTE_ANNOTATION);
        if name != self.name {
            annotations.insert(ROUTE_ANNOTATION.to_owned(), self.name.clone());
        }
        Manifest::new(kind, Metadata { name, annotations, ..Metadata::default() }, content)
    }
}

/// What the rules of an API can say.
#[derive(Clone, Copy, Debug, Default)]
pub struct Abilities {
    pub patterns: bool,
    /// The header in which a rule can see how a client spelt the host.
    pub host_header: Option<&'static str>,
}
