//! Gateway API's objects as anyone may have written them, as far as they decide where requests go.

use std::{collections::BTreeSet, sync::Arc};

use portico_api::{LabelSelector, PortRef};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use super::{ExistingSpec, ParentRef, Requests};
use crate::{
    ChildKind,
    emit::{Content, Manifest},
    host::{Condition, Pattern, Source, Subject},
};

/// An object that is in a cluster, or would be.
#[derive(Clone, Debug)]
pub struct Stored {
    pub kind: ChildKind,
    pub namespace: String,
    pub name: String,
    /// In seconds. One that is not there yet counts as the youngest.
    pub created: Option<i64>,
    pub spec: Value,
}

impl Stored {
    pub fn planned(namespace: &str, manifest: &Manifest) -> Self {
        let (Content::Spec(spec) | Content::Data(spec)) = &manifest.content;
        let (namespace, name) = (namespace.to_owned(), manifest.metadata.name.clone());
        Self { kind: manifest.kind, namespace, name, created: None, spec: without_nulls(spec) }
    }

    /// Nothing if it is not what its kind's schema asks for.
    pub(super) fn read<T: DeserializeOwned>(&self) -> Option<T> {
        T::deserialize(&self.spec).ok()
    }

    pub fn source(&self) -> Arc<Source> {
        Arc::new(Source {
            kind: self.kind.name(),
            namespace: self.namespace.clone(),
            name: self.name.clone(),
        })
    }

    pub fn is(&self, source: &Source) -> bool {
        (self.kind.name(), &self.namespace, &self.name) == (source.kind, &source.namespace, &source.name)
    }

    pub fn hostnames(&self) -> impl Iterator<Item = &str> {
        self.spec["hostnames"].as_array().into_iter().flatten().filter_map(Value::as_str)
    }

    /// What each of a route's rules matches, on each of its hosts.
    pub fn requests(&self) -> BTreeSet<(Option<&str>, Requests)> {
        let spec: ExistingSpec = self.read().unwrap_or_default();
        let mut hosts: Vec<_> = self.hostnames().map(Some).collect();
        if hosts.is_empty() {
            hosts.push(None);
        }
        hosts.into_iter().flat_map(|host| spec.requests().map(move |requests| (host, requests))).collect()
    }

    /// Whether it is a policy for that route.
    pub fn targets(&self, route: &Self) -> bool {
        let mut targets = self.spec["targetRefs"].as_array().into_iter().flatten();
        targets.any(|target| target["kind"] == route.kind.name() && target["name"] == *route.name)
    }

    pub fn parents(&self) -> Vec<ParentRef> {
        self.read::<RouteSpec>().unwrap_or_default().parent_refs.into_iter().map(|parent| parent.to).collect()
    }

    /// The kind, namespace and name of each parent, filter and backend of a route.
    pub fn references(&self) -> Vec<(ChildKind, String, String)> {
        let RouteSpec { parent_refs, rules, .. } = self.read().unwrap_or_default();
        let namespace = |given: &Option<String>| given.as_ref().unwrap_or(&self.namespace).clone();
        let parents = parent_refs.iter().filter_map(|Parent { to, .. }| {
            let kind = [ChildKind::Gateway, ChildKind::ListenerSet]
                .into_iter()
                .find(|kind| kind.name() == to.kind)?;
            Some((kind, namespace(&to.namespace), to.name.clone()))
        });
        let filters =
            rules.iter().flat_map(|rule| &rule.filters).filter_map(|filter| filter.extension_ref.as_ref());
        let backends = rules.iter().flat_map(|rule| &rule.backend_refs).map(|backend| &backend.to);
        let named = filters.chain(backends).filter_map(|to| {
            let kind = ChildKind::ALL.into_iter().find(|kind| to.is(*kind) && *kind != ChildKind::Service)?;
            Some((kind, namespace(&to.namespace), to.name.clone()))
        });
        parents.chain(named).collect()
    }

    /// How Gateway API settles a tie: the oldest, and then the first by name.
    pub(super) fn seniority(&self) -> (i64, &str, &str) {
        (self.created.unwrap_or(i64::MAX), &self.namespace, &self.name)
    }
}

/// As the API server would store it.
fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            let given = fields.iter().filter(|(_, field)| !field.is_null());
            given.map(|(name, field)| (name, without_nulls(field))).collect()
        }
        Value::Array(items) => items.iter().map(without_nulls).collect(),
        Value::Null | Value::Bool(_) | Value::Number(_) | Value::String(_) => value.clone(),
    }
}

/// The spec of a Gateway or a ListenerSet.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Listeners {
    pub(super) gateway_class_name: String,
    pub(super) parent_ref: Option<ParentRef>,
    pub(super) listeners: Vec<Listener>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Listener {
    pub(super) name: String,
    pub(super) hostname: Option<String>,
    pub(super) port: Option<u16>,
    pub(super) protocol: String,
    pub(super) allowed_routes: Option<AllowedRoutes>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct AllowedRoutes {
    pub(super) namespaces: Option<AllowedNamespaces>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct AllowedNamespaces {
    pub(super) from: Option<String>,
    pub(super) selector: Option<LabelSelector>,
}

/// The spec of an HTTPRoute, a GRPCRoute or a TLSRoute.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct RouteSpec {
    pub(super) parent_refs: Vec<Parent>,
    pub(super) hostnames: Vec<String>,
    pub(super) rules: Vec<Rule>,
}

#[derive(Deserialize)]
pub(super) struct Parent {
    #[serde(flatten)]
    pub(super) to: ParentRef,
    pub(super) port: Option<u16>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Rule {
    pub(super) name: Option<String>,
    matches: Vec<Match>,
    pub(super) filters: Vec<Filter>,
    pub(super) backend_refs: Vec<BackendRef>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Match {
    path: Option<ValueMatch>,
    pub(super) method: Option<Method>,
    pub(super) headers: Vec<ValueMatch>,
    pub(super) query_params: Vec<ValueMatch>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ValueMatch {
    #[serde(rename = "type")]
    type_: Option<String>,
    pub(super) name: String,
    value: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub(super) enum Method {
    Http(String),
    Grpc {
        #[serde(rename = "type")]
        type_: Option<String>,
        service: Option<String>,
        method: Option<String>,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum PathMatch<'a> {
    Exact(&'a str),
    /// As it is written, so maybe with a final slash.
    Prefix(&'a str),
    Pattern(&'a str),
}

/// It has the one field that its type names.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Filter {
    #[serde(rename = "type")]
    pub(super) type_: String,
    pub(super) request_redirect: Option<NewUrl>,
    pub(super) url_rewrite: Option<NewUrl>,
    pub(super) extension_ref: Option<Reference>,
}

/// The parts of a URL that a redirect or a rewrite changes.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct NewUrl {
    pub(super) scheme: Option<String>,
    pub(super) hostname: Option<String>,
    pub(super) port: Option<u16>,
    pub(super) path: Option<NewPath>,
    pub(super) status_code: Option<u16>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct NewPath {
    pub(super) replace_full_path: Option<String>,
    pub(super) replace_prefix_match: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Reference {
    pub(super) group: Option<String>,
    pub(super) kind: Option<String>,
    pub(super) namespace: Option<String>,
    pub(super) name: String,
}

#[derive(Deserialize)]
pub(super) struct BackendRef {
    #[serde(flatten)]
    pub(super) to: Reference,
    pub(super) port: Option<PortRef>,
    pub(super) weight: Option<u32>,
    #[serde(default)]
    pub(super) filters: Vec<serde::de::IgnoredAny>,
}

impl Rule {
    /// A rule without any has one for every request.
    pub(super) fn matches(&self) -> &[Match] {
        static EVERY: [Match; 1] =
            [Match { path: None, method: None, headers: Vec::new(), query_params: Vec::new() }];
        if self.matches.is_empty() { &EVERY } else { &self.matches }
    }
}

impl Match {
    pub(super) fn path(&self) -> PathMatch<'_> {
        let value = self.path.as_ref().and_then(|path| path.value.as_deref()).unwrap_or("/");
        match self.path.as_ref().and_then(|path| path.type_.as_deref()) {
            Some("Exact") => PathMatch::Exact(value),
            Some("RegularExpression") => PathMatch::Pattern(value),
            _ => PathMatch::Prefix(value),
        }
    }

    pub(super) fn http_method(&self) -> Option<&str> {
        match &self.method {
            Some(Method::Http(method)) => Some(method),
            Some(Method::Grpc { .. }) | None => None,
        }
    }

    /// All but its path. Nothing if a pattern cannot be read.
    pub(super) fn conditions(&self, patterns: Matching) -> Option<Vec<Condition>> {
        let mut conditions = Vec::from_iter(self.http_method().map(Condition::method));
        for header in &self.headers {
            let pattern = match patterns {
                _ if !header.is_pattern() => Pattern::exactly(header.value()),
                Matching::Anywhere => Pattern::re2(header.value()).ok()?,
                Matching::Whole => Pattern::re2(&format!("^(?:{})$", header.value())).ok()?,
            };
            conditions.push(Condition::new(Subject::header(&header.name), pattern));
        }
        for parameter in &self.query_params {
            let value = match patterns {
                _ if !parameter.is_pattern() => regex_syntax::escape(parameter.value()),
                Matching::Whole => parameter.value().trim_start_matches('^').trim_end_matches('$').to_owned(),
                Matching::Anywhere => within_a_parameter(parameter.value()),
            };
            let pattern = format!("(?:^|&){}=(?:{value})(?:&|$)", regex_syntax::escape(&parameter.name));
            conditions.push(Condition::new(Subject::Query, Pattern::re2(&pattern).ok()?));
        }
        Some(conditions)
    }
}

/// Where in a value an implementation looks for a pattern.
#[derive(Clone, Copy)]
pub(super) enum Matching {
    Anywhere,
    Whole,
}

/// A pattern for all of a query parameter's value, from one that is sought in it.
fn within_a_parameter(pattern: &str) -> String {
    let (before, rest) = pattern.strip_prefix('^').map_or(("[^&]*", pattern), |rest| ("", rest));
    let (rest, after) = rest.strip_suffix('$').map_or((rest, "[^&]*"), |rest| (rest, ""));
    format!("{before}(?:{rest}){after}")
}

impl ValueMatch {
    pub(super) fn length(&self) -> usize {
        self.name.len() + self.value().len()
    }

    pub(super) fn is_pattern(&self) -> bool {
        self.type_.as_deref() == Some("RegularExpression")
    }

    pub(super) fn value(&self) -> &str {
        self.value.as_deref().unwrap_or_default()
    }
}

impl Reference {
    pub(super) fn is(&self, kind: ChildKind) -> bool {
        self.group.as_deref().unwrap_or_default() == kind.row().group
            && self.kind.as_deref().unwrap_or("Service") == kind.name()
    }

    /// As in `Middleware/compress`.
    pub(super) fn label(&self) -> String {
        format!("{}/{}", self.kind.as_deref().unwrap_or("Service"), self.name)
    }
}
