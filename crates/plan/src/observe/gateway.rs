//! Gateway API's routes and policies. Filters are not read, so one newer than our types does no harm.

use portico_api::{ANY_HOST, ConditionStatus, StringMap};
use portico_kit::{Key, Object};
use portico_translate::{
    Lookup,
    emit::gateway::{Implementation, ParentRef, plain_match},
    route::PathType,
};
use serde::Deserialize;

use super::{
    Acceptance, Path,
    acceptance::{Condition, judge},
    listeners::{self, parent_key, parents},
    spec, status,
};
use crate::Snapshot;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RouteAttachment {
    hostnames: Vec<String>,
    parent_refs: Vec<ParentRef>,
}

/// Of a route, or of a policy.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Reports {
    parents: Vec<ParentReport>,
    ancestors: Vec<ParentReport>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ParentReport {
    #[serde(alias = "ancestorRef")]
    parent_ref: Option<ParentRef>,
    controller_name: String,
    conditions: Vec<Condition>,
}

/// One whose parents are all Services is a mesh's, and answers for no host at the edge.
pub(super) fn hosts(route: &Object) -> Vec<String> {
    let RouteAttachment { hostnames, parent_refs } = spec(route);
    if !parent_refs.is_empty() && parent_refs.iter().all(|parent| parent.kind == "Service") {
        return Vec::new();
    }
    if hostnames.is_empty() { vec![ANY_HOST.to_owned()] } else { hostnames }
}

pub(super) fn route_acceptance(route: &Object, snapshot: &dyn Snapshot) -> Acceptance {
    let (entries, namespace) = (status::<Reports>(route).parents, route.namespace());
    let of_parent = |parent: &ParentRef| {
        let identity = |reference: &ParentRef| {
            (reference.group.clone(), reference.kind.clone(), parent_key(reference, namespace))
        };
        let is_parent = |other: &ParentRef| {
            identity(other) == identity(parent)
                && (other.section_name.is_none() || other.section_name == parent.section_name)
        };
        let entries = entries.iter().filter(|entry| entry.parent_ref.as_ref().is_some_and(is_parent));
        let conditions = entries.flat_map(|entry| &entry.conditions);
        let mut acceptance = Acceptance::all(
            ["Accepted", "ResolvedRefs"].map(|type_| judge(route, conditions.clone(), type_)),
        );
        if acceptance.accepted == ConditionStatus::Unknown {
            acceptance.message =
                listeners::missing(parent, namespace, snapshot).map(|what| format!("waiting for {what}"));
        }
        if let Some(Lookup::Found(gateway)) =
            listeners::gateway_of(parent, namespace, snapshot).map(|key| snapshot.gateway(&key))
        {
            acceptance.addresses = listeners::addresses(&gateway);
        }
        acceptance
    };
    Acceptance::all(parents(route).iter().map(of_parent))
}

/// Whether some version of the route is being served. An edit does not take that away.
pub(crate) fn was_accepted(route: &Object) -> bool {
    let entries = status::<Reports>(route).parents;
    let mut verdicts = entries
        .iter()
        .flat_map(|entry| &entry.conditions)
        .filter(|condition| condition.type_ == "Accepted")
        .peekable();
    verdicts.peek().is_some() && verdicts.all(|condition| condition.status == ConditionStatus::True)
}

/// Whether no controller's report on the route is about an earlier version.
pub(crate) fn is_observed(route: &Object) -> bool {
    let entries = status::<Reports>(route).parents;
    let mut seen = entries
        .iter()
        .flat_map(|entry| &entry.conditions)
        .filter_map(|condition| condition.observed_generation);
    seen.all(|generation| generation == route.generation())
}

/// Whether it is a route of ours on whose current version no Gateway has reported yet.
pub fn is_unreported(route: &Object) -> bool {
    route.labels().get(portico_api::EXPOSURE_LABEL).is_some()
        && (status::<Reports>(route).parents.is_empty() || !is_observed(route))
}

/// The implementation that has reported on the route.
pub(crate) fn reporter(route: &Object) -> Option<Implementation> {
    Some(Implementation::of_controller(&status::<Reports>(route).parents.first()?.controller_name))
}

pub(super) fn policy_acceptance(policy: &Object) -> Acceptance {
    let ancestors = status::<Reports>(policy).ancestors;
    Acceptance::all(ancestors.iter().map(|ancestor| judge(policy, ancestor.conditions.iter(), "Accepted")))
}

/// An edit does not take that away, unless it is refused.
pub(super) fn is_accepted_for(policy: &Object, parents: &[ParentRef]) -> bool {
    let ancestors = status::<Reports>(policy).ancestors;
    parents.iter().all(|parent| {
        let identity =
            |reference: &ParentRef| (reference.kind.clone(), parent_key(reference, policy.namespace()));
        let its = ancestors
            .iter()
            .filter(|entry| entry.parent_ref.as_ref().map(identity) == Some(identity(parent)));
        let mut verdicts = its
            .flat_map(|entry| &entry.conditions)
            .filter(|condition| condition.type_ == "Accepted")
            .peekable();
        verdicts.peek().is_some() && verdicts.all(|verdict| verdict.status == ConditionStatus::True)
    })
}

/// A route's rules, as far as they are read.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RouteRule {
    matches: Vec<RuleMatch>,
    filters: Vec<Unread>,
    backend_refs: Vec<BackendRef>,
}

#[derive(Deserialize)]
struct Unread {}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RuleMatch {
    path: Option<PathMatch>,
    method: Option<Method>,
    headers: Vec<Unread>,
    query_params: Vec<Unread>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PathMatch {
    #[serde(rename = "type")]
    type_: String,
    value: String,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Method {
    Http(#[expect(dead_code, reason = "only its type tells it from gRPC's")] String),
    Grpc { service: Option<String>, method: Option<String> },
}

#[derive(Deserialize)]
struct BackendRef {
    name: String,
    namespace: Option<String>,
    port: Option<i32>,
}

/// One match of one rule.
#[derive(Debug)]
pub(crate) struct LiveRule {
    /// The rule's place in its route.
    pub(crate) index: usize,
    pub(crate) path: Path,
    /// Whether it asks for more than a path.
    pub(crate) is_conditional: bool,
    pub(crate) has_filters: bool,
    pub(crate) backends: Vec<(Key, Option<i32>)>,
}

pub(crate) fn rules(route: &Object) -> Vec<LiveRule> {
    #[derive(Default, Deserialize)]
    struct Rules {
        rules: Vec<RouteRule>,
    }
    let mut live = Vec::new();
    for (index, mut rule) in spec::<Rules>(route).rules.into_iter().enumerate() {
        let backend = |backend: &BackendRef| {
            (Key::new(backend.namespace.as_deref().unwrap_or(route.namespace()), &backend.name), backend.port)
        };
        if rule.matches.is_empty() {
            rule.matches.push(RuleMatch::default());
        }
        live.extend(rule.matches.iter().map(|matched| LiveRule {
            index,
            path: matched.path(),
            is_conditional: matches!(matched.method, Some(Method::Http(_)))
                || matched.headers.len() + matched.query_params.len() > 0,
            has_filters: !rule.filters.is_empty(),
            backends: rule.backend_refs.iter().map(backend).collect(),
        }));
    }
    live
}

impl RuleMatch {
    fn path(&self) -> Path {
        match (&self.path, &self.method) {
            (Some(PathMatch { type_, value }), _) => match plain_match(type_, value) {
                (PathType::Exact, exact) => Path::Exact(exact),
                (PathType::Regex, pattern) => Path::Pattern(pattern),
                (PathType::Prefix | PathType::ImplementationSpecific, prefix) => Path::prefix(&prefix),
            },
            (_, Some(Method::Grpc { service: Some(service), method })) => {
                Path::prefix(&format!("/{service}/{}", method.as_deref().unwrap_or_default()))
            }
            _ => Path::ROOT,
        }
    }
}

pub(crate) fn gateway_labels(gateway: &Key, snapshot: &dyn Snapshot) -> Option<StringMap> {
    let Lookup::Found(found) = snapshot.gateway(gateway) else { return None };
    Some(found.labels().iter().map(|(key, value)| (key.into(), value.into())).collect())
}
