//! The caches, as planning sees them.

use std::sync::Arc;

use jiff::Timestamp;
use portico_api::{EXPOSURE_LABEL, Exposure, ExposureClassSpec, FollowStatus};
use portico_kit::{CacheState, Key, Object, Owner};
use portico_plan::{
    Certificate, ChildKind, Claims, LiveObject, Lookup, Move, NamespaceLabels, Outline, Readings, Snapshot,
    Support, service_view,
};
use portico_translate::{ServiceView, emit::gateway::Gate};

use super::{
    caches::{BY_HOST, BY_SERVICE, CANARIES, Caches, ROUTE_CORS, ROUTE_TIMEOUTS, UNREPORTED},
    interests::Interest,
    settings,
    stored::{read_class, read_exposure},
};

pub(crate) struct Live<'a> {
    pub(crate) caches: &'a Caches,
    pub(crate) cluster_domain: &'a str,
}

impl Claims for Live<'_> {
    fn class(&self, name: &str) -> Option<Result<ExposureClassSpec, String>> {
        self.caches.classes().get(&Key::new("", name)).map(|class| read_class(&class).0)
    }

    fn class_names(&self) -> Vec<String> {
        self.caches.classes().all().iter().map(|class| class.name().to_owned()).collect()
    }

    fn routes_serving(&self, host: &str) -> Vec<LiveObject> {
        let of_kind = |kind| {
            self.caches
                .of(kind)
                .lookup(BY_HOST, host)
                .into_iter()
                .map(move |object| LiveObject { kind, object })
        };
        ChildKind::ALL.into_iter().filter(|kind| kind.carries_traffic()).flat_map(of_kind).collect()
    }

    fn all_routes(&self) -> Vec<LiveObject> {
        let of_kind =
            |kind| self.caches.of(kind).all().into_iter().map(move |object| LiveObject { kind, object });
        ChildKind::ALL.into_iter().filter(|kind| kind.carries_traffic()).flat_map(of_kind).collect()
    }

    fn exposures_serving(&self, host: &str) -> Vec<Key> {
        self.caches.interested()(Interest::Holds(host))
    }

    fn moves(&self, host: &str) -> Vec<Move> {
        self.caches.moves().lookup(BY_HOST, host).iter().map(|found| Move::read(found)).collect()
    }
}

impl Snapshot for Live<'_> {
    fn follow_status(&self, class: &str) -> Option<FollowStatus> {
        let status = self.caches.classes().get(&Key::new("", class)).and_then(|class| read_class(&class).1);
        settings::with_values(status, settings::copy_of(class, self.caches))
    }

    fn has_canaries(&self, namespace: &str) -> bool {
        !self.caches.of(ChildKind::Ingress).lookup(CANARIES, namespace).is_empty()
    }

    fn ingresses_to(&self, service: &Key) -> Vec<Arc<Object>> {
        self.caches.of(ChildKind::Ingress).lookup(BY_SERVICE, &service.to_string())
    }

    fn service(&self, key: &Key) -> Lookup<ServiceView> {
        self.object(ChildKind::Service, key)
            .map_or(Lookup::Absent, |service| Lookup::Found(service_view(&service)))
    }

    fn namespace_labels(&self, namespace: &str) -> NamespaceLabels {
        let Some(namespaces) = self.caches.namespaces() else { return NamespaceLabels::Hidden };
        namespaces.get(&Key::new("", namespace)).map_or(NamespaceLabels::NotSeen, |namespace| {
            NamespaceLabels::Known(
                namespace.labels().iter().map(|(key, value)| (key.into(), value.into())).collect(),
            )
        })
    }

    fn support(&self, kind: ChildKind) -> Support {
        match self.caches.of(kind).state() {
            CacheState::Synced => Support::Served,
            CacheState::NotServed => Support::NotServed,
            _ => Support::Unknown,
        }
    }

    fn has_route_timeouts(&self) -> bool {
        self.caches.of(ChildKind::HttpRoute).has_field(ROUTE_TIMEOUTS)
    }

    fn has_route_cors(&self) -> bool {
        self.caches.of(ChildKind::HttpRoute).has_field(ROUTE_CORS)
    }

    fn objects(&self, kind: ChildKind, namespace: &str) -> Vec<Arc<Object>> {
        self.caches.of(kind).in_namespace(namespace)
    }

    fn middlewares(&self, namespace: &str) -> Vec<Arc<Object>> {
        self.caches.filters(ChildKind::Middleware).in_namespace(namespace)
    }

    fn namespaces_joined_as(&self, joined: &str) -> Vec<String> {
        self.caches.namespaces_joined_as()(joined)
    }

    fn gateway_class(&self, name: &str) -> Option<Arc<Object>> {
        self.caches.gateway_classes().get(&Key::new("", name))
    }

    fn object(&self, kind: ChildKind, key: &Key) -> Option<Arc<Object>> {
        self.caches.of(kind).get(key)
    }

    fn children(&self, kind: ChildKind, _: &Key, owner: &Owner) -> Vec<Arc<Object>> {
        if self.support(kind) == Support::Served { owner.children(self.caches.of(kind)) } else { Vec::new() }
    }

    fn exposure(&self, key: &Key) -> Option<Arc<Exposure>> {
        self.caches.exposures().get(key).map(|object| Arc::new(read_exposure(&object).0))
    }

    fn exposures_asking(&self, host: &str) -> Vec<Arc<Exposure>> {
        let mut all = [Interest::Holds(host), Interest::Asks(host)]
            .map(|why| self.caches.exposures_with(&why))
            .concat();
        all.sort_by(|one, other| one.key().cmp(other.key()));
        self.caches.read_exposures.of(host, &all.iter().collect::<Vec<_>>(), |at| read_exposure(&all[at]).0)
    }

    fn outline_cache(&self) -> &Readings<Outline> {
        &self.caches.outline_cache
    }

    fn has_controllers(&self) -> bool {
        true
    }

    fn unreported_routes(&self) -> usize {
        let kinds = [ChildKind::HttpRoute, ChildKind::GrpcRoute].into_iter();
        kinds.map(|kind| self.caches.of(kind).lookup(UNREPORTED, UNREPORTED).len()).sum()
    }

    fn last_report(&self) -> Option<Timestamp> {
        *self.caches.last_report.lock()
    }

    fn sees_every_namespace(&self) -> bool {
        self.caches.sees_every_namespace()
    }

    fn filter(&self, kind: ChildKind, key: &Key) -> Lookup<()> {
        let all = self.caches.filters(kind);
        match all.get(key) {
            Some(_) => Lookup::Found(()),
            None if all.state() == CacheState::Pending => Lookup::Unknown,
            None => Lookup::Absent,
        }
    }

    fn gateway(&self, key: &Key) -> Lookup<Arc<Object>> {
        match self.caches.gateways().get(key) {
            Some(gateway) => Lookup::Found(gateway),
            None if self.caches.gateways().state() == CacheState::Pending
                || !self.caches.sees(key.namespace()) =>
            {
                Lookup::Unknown
            }
            None => Lookup::Absent,
        }
    }

    fn certificate(&self, secret: &Key) -> Lookup<Certificate> {
        self.caches.certificates.get(secret)
    }

    fn service_ca(&self) -> Lookup<String> {
        match self.caches.service_ca.borrow().as_deref() {
            Some(bundle) => Lookup::Found(bundle.to_owned()),
            // A person's command does not read the CA's Secret, but may see a copy of its bundle.
            None if self.caches.whole => copied_bundle(self.caches).map_or(Lookup::Unknown, Lookup::Found),
            None => Lookup::Absent,
        }
    }

    fn gate(&self) -> Option<Gate> {
        self.caches.gate()
    }

    fn cluster_domain(&self) -> &str {
        self.cluster_domain
    }
}

/// The service CA's bundle, as the operator wrote it into some Exposure's child.
fn copied_bundle(caches: &Caches) -> Option<String> {
    let places = [
        (ChildKind::ConfigMap, "/data/ca.crt"),
        (ChildKind::OpenShiftRoute, "/spec/tls/destinationCACertificate"),
    ];
    places.into_iter().find_map(|(kind, place)| {
        let mut ours =
            caches.of(kind).all().into_iter().filter(|child| child.labels().get(EXPOSURE_LABEL).is_some());
        ours.find_map(|child| {
            Some(child.read::<serde_json::Value>().ok()?.pointer(place)?.as_str()?.to_owned())
        })
    })
}
