//! What live objects say, whatever their API. `portico_translate::kinds` says where to look in each.

mod acceptance;
mod challenge;
mod exposure;
mod gateway;
pub(crate) mod gateway_parts;
mod ingress;
mod istio;
mod listeners;
mod openshift;
mod outline;
mod path;
mod served;
mod service;
mod twin;

pub(crate) use acceptance::Acceptance;
pub use challenge::challenges;
pub(crate) use challenge::is_solver_ingress;
pub use exposure::{asked, granted};
pub use gateway::is_unreported;
pub(crate) use gateway::{gateway_labels, is_observed, reporter, rules, was_accepted};
pub(crate) use ingress::aliased_hosts;
pub use ingress::{addresses as ingress_addresses, ingress_class, is_canary, services_of};
pub(crate) use listeners::{
    Listener, missing as missing_parent, new_missing as new_missing_parent, parent_key, parent_object,
    parents,
};
pub use listeners::{addresses as gateway_addresses, listeners};
pub(crate) use openshift::refused_for_certificate_since;
pub(crate) use path::Path;
use portico_api::{ObjectStatus, RouteApi};
use portico_kit::Object;
use portico_translate::{
    ChildKind,
    annotations::{
        ADOPTED_ANNOTATION, FENCE_ANNOTATION, REFUSAL_ANNOTATION, ROUTE_ANNOTATION, SHARED_ANNOTATION,
    },
    kinds::{AcceptedBy, Hosts},
};
use serde::de::DeserializeOwned;
use serde_json::Value;
pub(crate) use served::Served;
pub(crate) use service::service_of;
pub use service::{ALPHA_SERVING_CERT_ANNOTATION, SERVING_CERT_ANNOTATION, service_view};
pub use twin::{move_kind, twin_of};
pub(crate) use twin::{twin_objects, twin_owner};

pub use super::snapshot::Move;
use super::{Snapshot, snapshot::LiveObject};

/// The hosts that an object answers for, with "*" for any. A challenge's solver claims none, nor does what
/// only refuses requests.
pub fn hosts_of(kind: ChildKind, object: &Object) -> Vec<String> {
    let only_refuses = kind != ChildKind::Ingress && object.annotations().get(REFUSAL_ANNOTATION).is_some();
    if only_refuses { Vec::new() } else { named_hosts(kind, object) }
}

/// Likewise, but also for what only refuses requests.
pub fn named_hosts(kind: ChildKind, object: &Object) -> Vec<String> {
    if challenge::is_solver(kind, object) {
        return Vec::new();
    }
    match kind.row().hosts {
        Some(Hosts::IngressRules) => ingress::hosts(object),
        Some(Hosts::Hostnames) => gateway::hosts(object),
        Some(Hosts::EdgeHosts) => istio::hosts(object),
        Some(Hosts::RouteHost) => openshift::hosts(object),
        None => Vec::new(),
    }
}

/// Whether it was there before its Exposure. Such an object has no owner reference, so that it stays.
pub fn is_adopted(object: &Object) -> bool {
    object.annotations().get(ADOPTED_ANNOTATION).is_some()
}

impl LiveObject {
    /// The name of the route that an object of ours was made for.
    pub fn route_name(&self) -> &str {
        self.object.annotations().get(ROUTE_ANNOTATION).unwrap_or(self.object.name())
    }

    pub fn hosts(&self) -> Vec<String> {
        hosts_of(self.kind, &self.object)
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        self.kind == other.kind && self.object.key() == other.object.key()
    }

    /// Whether its spec gives the name of `other`.
    pub(crate) fn names(&self, other: &str) -> bool {
        fn has(value: &Value, text: &str) -> bool {
            match value {
                Value::Array(items) => items.iter().any(|item| has(item, text)),
                Value::Object(fields) => fields.values().any(|field| has(field, text)),
                leaf => leaf == text,
            }
        }
        has(&spec(&self.object), other)
    }

    /// Whether it is an Exposure's or a twin's.
    pub(crate) fn is_ours(&self) -> bool {
        self.object.labels().get(portico_api::EXPOSURE_LABEL).is_some()
    }

    pub(crate) fn is_at_a_gateway(&self) -> bool {
        self.kind.api() == Some(portico_api::RouteApi::Gateway)
    }

    pub(crate) fn has_listeners(&self) -> bool {
        self.kind.row().accepted_by == AcceptedBy::Listeners
    }

    /// Whether some version of this policy has been accepted for each of the route's parents.
    pub(crate) fn guards_every_parent(&self, route: &portico_translate::emit::gateway::Stored) -> bool {
        self.object.deleted().is_none() && gateway::is_accepted_for(&self.object, &route.parents())
    }

    pub(crate) fn is_refusal(&self) -> bool {
        self.object.annotations().get(REFUSAL_ANNOTATION).is_some()
    }

    pub(crate) fn is_fence(&self) -> bool {
        self.object.annotations().get(FENCE_ANNOTATION).is_some()
    }

    /// The host that it is the shared listener of.
    pub(crate) fn shared_host(&self) -> Option<&str> {
        if self.kind.row().accepted_by == AcceptedBy::Listeners {
            self.object.annotations().get(SHARED_ANNOTATION)
        } else {
            None
        }
    }

    pub(crate) fn serves_any(&self, hosts: &[String]) -> bool {
        self.hosts().iter().any(|host| hosts.contains(host))
    }

    pub(crate) fn acceptance(&self, snapshot: &dyn Snapshot) -> Acceptance {
        let object = &*self.object;
        let acceptance = match self.kind.row().accepted_by {
            AcceptedBy::BeingStored => Acceptance::accepted(None),
            AcceptedBy::Address => ingress::acceptance(object),
            AcceptedBy::Parents => gateway::route_acceptance(object, snapshot),
            AcceptedBy::Listeners => listeners::acceptance(object),
            AcceptedBy::Ancestors => gateway::policy_acceptance(object),
            AcceptedBy::Analysis => istio::acceptance(object),
            AcceptedBy::Routers => openshift::acceptance(object),
        };
        Acceptance { since: acceptance.since.max(Some(object.created())), ..acceptance }
    }

    /// Whether its controller serves some version of it. An edit does not take that away.
    pub(crate) fn is_serving(&self, snapshot: &dyn Snapshot) -> bool {
        match self.kind.row().accepted_by {
            AcceptedBy::Parents => was_accepted(&self.object),
            _ => self.acceptance(snapshot).accepted == portico_api::ConditionStatus::True,
        }
    }
}

impl std::fmt::Display for LiveObject {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.kind, self.object.key())
    }
}

/// The part of an object's spec that `T` names; empty if it does not fit.
pub(crate) fn spec<T: Default + DeserializeOwned>(object: &Object) -> T {
    object.spec().unwrap_or_default()
}

/// Likewise for its status.
pub(crate) fn status<T: Default + DeserializeOwned>(object: &Object) -> T {
    object.status().ok().flatten().unwrap_or_default()
}

pub fn api_of(object: &ObjectStatus) -> Option<RouteApi> {
    ChildKind::from_name(&object.kind)?.api()
}
