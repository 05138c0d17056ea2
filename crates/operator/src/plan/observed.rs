//! Live route objects, whatever their API.

use portico_kit::Object;

use super::{
    ChildKind, LiveRoute, Snapshot,
    routes::{gateway_types, ingress, istio, openshift},
    verdict::Verdict,
};

/// The hosts that an object answers for, with "*" for any.
pub(crate) fn hosts_of(kind: ChildKind, object: &Object) -> Vec<String> {
    match kind {
        ChildKind::Ingress => ingress::hosts(object),
        ChildKind::HttpRoute | ChildKind::GrpcRoute => gateway_types::hosts(object),
        ChildKind::VirtualService => istio::hosts(object),
        ChildKind::OpenShiftRoute => openshift::hosts(object),
        _ => Vec::new(),
    }
}

impl LiveRoute {
    pub(crate) fn hosts(&self) -> Vec<String> {
        hosts_of(self.kind, &self.object)
    }

    pub(super) fn serves_any(&self, hosts: &[String]) -> bool {
        self.hosts().iter().any(|host| hosts.contains(host))
    }

    /// An object that no controller reports on counts as accepted once it is stored.
    pub(crate) fn verdict(&self, snapshot: &dyn Snapshot) -> Verdict {
        let object = &*self.object;
        let verdict = match self.kind {
            ChildKind::Ingress => ingress::verdict(object),
            ChildKind::HttpRoute | ChildKind::GrpcRoute => gateway_types::route_verdict(object, snapshot),
            ChildKind::ListenerSet => gateway_types::listener_set_verdict(object),
            ChildKind::VirtualService => istio::verdict(object),
            ChildKind::OpenShiftRoute => openshift::verdict(object),
            _ => Verdict::accepted(None),
        };
        Verdict { since: verdict.since.max(Some(object.created())), ..verdict }
    }
}
