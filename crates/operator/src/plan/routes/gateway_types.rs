//! The part of Gateway API's objects that we write, and what we read back from them.

use portico_api::{ANY_HOST, ConditionStatus};
use portico_kit::{Key, Object};
use serde::{Deserialize, Serialize};

use crate::plan::{
    Snapshot,
    kind::GATEWAY_GROUP,
    verdict::{Condition, Verdict},
};

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ParentRef {
    #[serde(default = "gateway_group")]
    pub(super) group: String,
    #[serde(default = "gateway_kind")]
    pub(super) kind: String,
    pub(super) namespace: Option<String>,
    pub(super) name: String,
    pub(super) section_name: Option<String>,
}

fn gateway_group() -> String {
    GATEWAY_GROUP.into()
}

fn gateway_kind() -> String {
    "Gateway".into()
}

impl ParentRef {
    pub(super) fn new(kind: &str, namespace: Option<&str>, name: &str) -> Self {
        Self {
            group: gateway_group(),
            kind: kind.into(),
            namespace: namespace.map(Into::into),
            name: name.into(),
            section_name: None,
        }
    }

    fn key(&self, from: &Object) -> Key {
        Key::new(self.namespace.as_deref().unwrap_or(from.namespace()), &self.name)
    }
}

/// A core object in the same namespace.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct LocalRef {
    pub(super) group: &'static str,
    pub(super) kind: &'static str,
    pub(super) name: String,
    pub(super) section_name: Option<String>,
}

impl LocalRef {
    pub(super) fn new(kind: &'static str, name: &str) -> Self {
        Self { group: "", kind, name: name.into(), section_name: None }
    }
}

/// The spec of an HTTPRoute or a GRPCRoute.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct RouteSpec<'a> {
    pub(super) parent_refs: &'a [ParentRef],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub(super) hostnames: &'a [String],
    pub(super) rules: &'a [Rule],
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Rule {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) matches: Vec<RouteMatch>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) filters: Vec<Filter>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) backend_refs: Vec<BackendRef>,
    pub(super) timeouts: Option<Timeouts>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum RouteMatch {
    Path(PathMatch),
    Method(MethodMatch),
}

#[derive(Serialize)]
pub(super) struct PathMatch {
    #[serde(rename = "type")]
    pub(super) type_: &'static str,
    pub(super) value: String,
}

#[derive(Serialize)]
pub(super) struct MethodMatch {
    #[serde(rename = "type")]
    pub(super) type_: &'static str,
    pub(super) service: String,
    pub(super) method: Option<String>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all_fields = "camelCase")]
pub(super) enum Filter {
    #[serde(rename = "URLRewrite")]
    UrlRewrite {
        url_rewrite: Rewrite,
    },
    RequestRedirect {
        request_redirect: Redirect,
    },
}

#[derive(Serialize)]
pub(super) struct Rewrite {
    pub(super) path: PathModifier,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all_fields = "camelCase")]
pub(super) enum PathModifier {
    ReplaceFullPath { replace_full_path: String },
    ReplacePrefixMatch { replace_prefix_match: String },
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Redirect {
    pub(super) scheme: &'static str,
    pub(super) status_code: u16,
}

#[derive(Serialize)]
pub(super) struct BackendRef {
    #[serde(flatten)]
    pub(super) service: LocalRef,
    pub(super) port: i32,
    pub(super) weight: u32,
}

#[derive(Serialize)]
pub(super) struct Timeouts {
    pub(super) request: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ListenerSet {
    pub(super) parent_ref: ParentRef,
    pub(super) listeners: Vec<Listener>,
}

#[derive(Serialize)]
pub(super) struct Listener {
    pub(super) name: String,
    pub(super) hostname: Option<String>,
    pub(super) port: i32,
    pub(super) protocol: &'static str,
    pub(super) tls: ListenerTls,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ListenerTls {
    pub(super) mode: &'static str,
    pub(super) certificate_refs: [LocalRef; 1],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct BackendTlsPolicy<'a> {
    pub(super) target_refs: &'a [LocalRef],
    pub(super) validation: Validation,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Validation {
    pub(super) hostname: String,
    pub(super) ca_certificate_refs: [LocalRef; 1],
}

/// A live route or ListenerSet. Rules are not read, so a filter newer than our types does no harm.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Live {
    spec: LiveSpec,
    status: LiveStatus,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct LiveSpec {
    hostnames: Vec<String>,
    parent_refs: Vec<ParentRef>,
    parent_ref: Option<ParentRef>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct LiveStatus {
    parents: Vec<ParentStatus>,
    conditions: Vec<Condition>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ParentStatus {
    parent_ref: ParentRef,
    #[serde(default)]
    conditions: Vec<Condition>,
}

pub(in crate::plan) fn hosts(route: &Object) -> Vec<String> {
    let hostnames = route.body::<Live>().unwrap_or_default().spec.hostnames;
    if hostnames.is_empty() { vec![ANY_HOST.to_owned()] } else { hostnames }
}

/// What the `conditions` of one type say of the object's current generation.
fn judge<'a>(object: &Object, conditions: impl Iterator<Item = &'a Condition>, type_: &str) -> Verdict {
    let current = conditions.filter(|c| c.type_ == type_ && c.observed_generation == object.generation());
    Verdict::all(current.map(|condition| match condition.status {
        ConditionStatus::True => Verdict::accepted(condition.last_transition_time),
        ConditionStatus::False if condition.reason != "Pending" => {
            Verdict::refused(&condition.reason, &condition.message)
        }
        _ => Verdict::default(),
    }))
}

/// Every parent that the route names must accept it and resolve its references.
pub(in crate::plan) fn route_verdict(route: &Object, snapshot: &dyn Snapshot) -> Verdict {
    let Live { spec, status } = route.body().unwrap_or_default();
    let of_parent = |parent: &ParentRef| {
        let is_parent = |other: &ParentRef| {
            (&other.group, &other.kind, other.key(route)) == (&parent.group, &parent.kind, parent.key(route))
                && (other.section_name.is_none() || other.section_name == parent.section_name)
        };
        let conditions = || {
            status
                .parents
                .iter()
                .filter(|entry| is_parent(&entry.parent_ref))
                .flat_map(|entry| &entry.conditions)
        };
        let verdict =
            Verdict::all(["Accepted", "ResolvedRefs"].map(|type_| judge(route, conditions(), type_)));
        let gateway = match parent.kind.as_str() {
            "Gateway" => Some(parent.key(route)),
            _ => snapshot
                .object(crate::plan::ChildKind::ListenerSet, &parent.key(route))
                .and_then(|set| gateway_of(&set)),
        };
        Verdict {
            addresses: gateway.map(|key| snapshot.gateway_addresses(&key)).unwrap_or_default(),
            ..verdict
        }
    };
    Verdict::all(spec.parent_refs.iter().map(of_parent))
}

fn gateway_of(listener_set: &Object) -> Option<Key> {
    Some(listener_set.body::<Live>().ok()?.spec.parent_ref?.key(listener_set))
}

pub(in crate::plan) fn listener_set_verdict(set: &Object) -> Verdict {
    let conditions = set.body::<Live>().unwrap_or_default().status.conditions;
    let accepted = judge(set, conditions.iter(), "Accepted");
    if accepted.accepted == ConditionStatus::False {
        accepted
    } else {
        judge(set, conditions.iter(), "Programmed")
    }
}
