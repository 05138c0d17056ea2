//! A snapshot with objects laid over it: users' files, or what a recorded pass wrote.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use jiff::Timestamp;
use portico_api::{EXPOSURE_LABEL, Exposure, ExposureClassSpec, FollowStatus};
use portico_kit::{Key, Object, Owner};
use portico_translate::{ChildKind, Lookup, ServiceView, emit::gateway::Gate};

use super::exposure_key;
use crate::{
    Certificate, Claims, LiveObject, Move, NamespaceLabels, Outline, Readings, Snapshot, Support, asked,
    granted, hosts_of, is_canary, observe::service_of, services_of,
};

type Id = (ChildKind, Key);

#[derive(Clone)]
pub struct Overlay<'a> {
    pub base: &'a dyn Snapshot,
    pub classes: BTreeMap<String, ExposureClassSpec>,
    pub follow_statuses: BTreeMap<String, FollowStatus>,
    pub services: BTreeMap<Key, ServiceView>,
    pub gateway_classes: BTreeMap<String, Arc<Object>>,
    /// By host.
    pub moves: BTreeMap<String, Vec<Move>>,
    stored: RefCell<Stored>,
}

/// The indexes only grow, so what they give is checked against the object.
#[derive(Clone, Default)]
struct Stored {
    /// `None` hides the base's object.
    objects: BTreeMap<Id, Option<Arc<Object>>>,
    by_host: BTreeMap<String, BTreeSet<Id>>,
    by_owner: BTreeMap<Id, BTreeSet<Key>>,
    by_service: BTreeMap<Key, BTreeSet<Key>>,
    with_canaries: BTreeSet<String>,
    exposures: BTreeMap<Key, Arc<Exposure>>,
    exposures_by_host: BTreeMap<String, BTreeSet<Key>>,
}

impl<'a> Overlay<'a> {
    pub fn new(base: &'a dyn Snapshot) -> Self {
        Self {
            base,
            classes: BTreeMap::new(),
            follow_statuses: BTreeMap::new(),
            services: BTreeMap::new(),
            gateway_classes: BTreeMap::new(),
            moves: BTreeMap::new(),
            stored: RefCell::default(),
        }
    }

    /// Makes the Service that `exposure` would yield known to the other Exposures.
    pub fn add_service_of(&mut self, exposure: &Exposure) {
        self.services.extend(service_of(exposure).map(|view| (exposure_key(exposure), view)));
    }

    pub fn put_exposure(&self, exposure: Exposure) {
        let (mut stored, key) = (self.stored.borrow_mut(), exposure_key(&exposure));
        for host in asked(&exposure) {
            stored.exposures_by_host.entry(host.clone()).or_default().insert(key.clone());
        }
        stored.exposures.insert(key, Arc::new(exposure));
    }

    pub fn put(&self, kind: ChildKind, object: Object) {
        if let Some(owner) = object.labels().get(EXPOSURE_LABEL) {
            let key = object.key();
            self.stored
                .borrow_mut()
                .by_owner
                .entry((kind, key.sibling(owner)))
                .or_default()
                .insert(key.clone());
        }
        self.put_on_its_hosts(kind, object);
    }

    /// Shows an object to the routes on its hosts, without making it one that its Exposure has to keep.
    pub fn put_on_its_hosts(&self, kind: ChildKind, object: Object) {
        self.remove(kind, object.key());
        let (mut stored, key) = (self.stored.borrow_mut(), object.key().clone());
        for host in hosts_of(kind, &object) {
            stored.by_host.entry(host).or_default().insert((kind, key.clone()));
        }
        if kind == ChildKind::Ingress {
            stored.with_canaries.extend(is_canary(&object).then(|| key.namespace().to_owned()));
            for service in services_of(&object) {
                stored.by_service.entry(service).or_default().insert(key.clone());
            }
        }
        stored.objects.insert((kind, key), Some(Arc::new(object)));
    }

    pub fn remove(&self, kind: ChildKind, key: &Key) {
        let (mut stored, id) = (self.stored.borrow_mut(), (kind, key.clone()));
        let earlier = stored.objects.insert(id.clone(), None).flatten();
        for host in earlier.iter().flat_map(|object| hosts_of(kind, object)) {
            stored.by_host.entry(host).or_default().remove(&id);
        }
    }

    /// The Exposures that are laid over the base, and of which `has_it` holds for `host`.
    fn laid_on(&self, host: &str, has_it: impl Fn(&Exposure) -> bool) -> Vec<(Key, Arc<Exposure>)> {
        let stored = self.stored.borrow();
        let keys = stored.exposures_by_host.get(host).into_iter().flatten();
        let laid = keys.filter_map(|key| Some((key.clone(), stored.exposures.get(key)?.clone())));
        laid.filter(|(_, exposure)| has_it(exposure)).collect()
    }

    fn hides(&self, kind: ChildKind, object: &Object) -> bool {
        self.stored.borrow().objects.contains_key(&(kind, object.key().clone()))
    }
}

impl Claims for Overlay<'_> {
    fn class(&self, name: &str) -> Option<Result<ExposureClassSpec, String>> {
        self.classes.get(name).cloned().map(Ok).or_else(|| self.base.class(name))
    }

    fn class_names(&self) -> Vec<String> {
        let names: BTreeSet<_> = self.classes.keys().cloned().chain(self.base.class_names()).collect();
        names.into_iter().collect()
    }

    fn routes_serving(&self, host: &str) -> Vec<LiveObject> {
        let (mut routes, stored) = (self.base.routes_serving(host), self.stored.borrow());
        routes.retain(|route| !self.hides(route.kind, &route.object));
        let ids = stored.by_host.get(host).into_iter().flatten();
        let laid =
            ids.filter_map(|(kind, key)| Some(LiveObject { kind: *kind, object: self.object(*kind, key)? }));
        routes.extend(laid);
        routes
    }

    fn all_routes(&self) -> Vec<LiveObject> {
        let mut routes = self.base.all_routes();
        routes.retain(|route| !self.hides(route.kind, &route.object));
        let stored = self.stored.borrow();
        let laid = stored
            .objects
            .iter()
            .filter_map(|((kind, _), object)| Some(LiveObject { kind: *kind, object: object.clone()? }));
        routes.extend(laid.filter(|live| live.kind.carries_traffic()));
        routes
    }

    fn exposures_serving(&self, host: &str) -> Vec<Key> {
        let is_granted = |exposure: &Exposure| granted(exposure).any(|granted| granted == host);
        let mut keys: BTreeSet<_> = self.base.exposures_serving(host).into_iter().collect();
        keys.retain(|key| self.stored.borrow().exposures.get(key).is_none_or(|laid| is_granted(laid)));
        keys.extend(self.laid_on(host, is_granted).into_iter().map(|(key, _)| key));
        keys.into_iter().collect()
    }

    fn moves(&self, host: &str) -> Vec<Move> {
        self.moves.get(host).cloned().unwrap_or_else(|| self.base.moves(host))
    }
}

impl Snapshot for Overlay<'_> {
    fn follow_status(&self, class: &str) -> Option<FollowStatus> {
        self.follow_statuses.get(class).cloned().or_else(|| self.base.follow_status(class))
    }

    fn has_canaries(&self, namespace: &str) -> bool {
        self.stored.borrow().with_canaries.contains(namespace) || self.base.has_canaries(namespace)
    }

    fn ingresses_to(&self, service: &Key) -> Vec<Arc<Object>> {
        let (kind, mut ingresses) = (ChildKind::Ingress, self.base.ingresses_to(service));
        ingresses.retain(|ingress| !self.hides(kind, ingress));
        let stored = self.stored.borrow();
        let laid =
            stored.by_service.get(service).into_iter().flatten().filter_map(|key| self.object(kind, key));
        ingresses.extend(laid.filter(|ingress| services_of(ingress).contains(service)));
        ingresses
    }

    fn service(&self, key: &Key) -> Lookup<ServiceView> {
        self.services.get(key).cloned().map_or_else(|| self.base.service(key), Lookup::Found)
    }

    fn namespace_labels(&self, namespace: &str) -> NamespaceLabels {
        self.base.namespace_labels(namespace)
    }

    fn support(&self, kind: ChildKind) -> Support {
        self.base.support(kind)
    }

    fn has_route_timeouts(&self) -> bool {
        self.base.has_route_timeouts()
    }

    fn has_route_cors(&self) -> bool {
        self.base.has_route_cors()
    }

    fn objects(&self, kind: ChildKind, namespace: &str) -> Vec<Arc<Object>> {
        let (mut objects, stored) = (self.base.objects(kind, namespace), self.stored.borrow());
        objects.retain(|object| !self.hides(kind, object));
        let laid = stored.objects.range((kind, Key::new(namespace, ""))..);
        let laid = laid.take_while(|((laid_kind, key), _)| {
            *laid_kind == kind && ["", key.namespace()].contains(&namespace)
        });
        objects.extend(laid.filter_map(|(_, object)| object.clone()));
        objects
    }

    fn middlewares(&self, namespace: &str) -> Vec<Arc<Object>> {
        self.base.middlewares(namespace)
    }

    fn namespaces_joined_as(&self, joined: &str) -> Vec<String> {
        self.base.namespaces_joined_as(joined)
    }

    fn gateway_class(&self, name: &str) -> Option<Arc<Object>> {
        self.gateway_classes.get(name).cloned().or_else(|| self.base.gateway_class(name))
    }

    fn object(&self, kind: ChildKind, key: &Key) -> Option<Arc<Object>> {
        self.stored
            .borrow()
            .objects
            .get(&(kind, key.clone()))
            .cloned()
            .unwrap_or_else(|| self.base.object(kind, key))
    }

    fn children(&self, kind: ChildKind, exposure: &Key, owner: &Owner) -> Vec<Arc<Object>> {
        let (mut children, stored) = (self.base.children(kind, exposure, owner), self.stored.borrow());
        children.retain(|child| !self.hides(kind, child));
        let keys = stored.by_owner.get(&(kind, exposure.clone())).into_iter().flatten();
        children.extend(keys.filter_map(|key| self.object(kind, key)).filter(|child| owner.owns(child)));
        children.sort_by(|a, b| a.key().cmp(b.key()));
        children
    }

    fn exposure(&self, key: &Key) -> Option<Arc<Exposure>> {
        self.stored.borrow().exposures.get(key).cloned().or_else(|| self.base.exposure(key))
    }

    fn exposures_asking(&self, host: &str) -> Vec<Arc<Exposure>> {
        let of_base = self.base.exposures_asking(host).into_iter();
        let mut all: BTreeMap<_, _> = of_base.map(|exposure| (exposure_key(&exposure), exposure)).collect();
        all.retain(|key, _| !self.stored.borrow().exposures.contains_key(key));
        all.extend(self.laid_on(host, |exposure| asked(exposure).any(|asked| asked == host)));
        all.into_values().collect()
    }

    fn outline_cache(&self) -> &Readings<Outline> {
        self.base.outline_cache()
    }

    fn has_controllers(&self) -> bool {
        false
    }

    fn unreported_routes(&self) -> usize {
        self.base.unreported_routes()
    }

    fn last_report(&self) -> Option<Timestamp> {
        self.base.last_report()
    }

    fn sees_every_namespace(&self) -> bool {
        self.base.sees_every_namespace()
    }

    fn gateway(&self, key: &Key) -> Lookup<Arc<Object>> {
        self.object(ChildKind::Gateway, key).map_or_else(|| self.base.gateway(key), Lookup::Found)
    }

    fn filter(&self, kind: ChildKind, key: &Key) -> Lookup<()> {
        self.base.filter(kind, key)
    }

    fn certificate(&self, secret: &Key) -> Lookup<Certificate> {
        self.base.certificate(secret)
    }

    fn service_ca(&self) -> Lookup<String> {
        self.base.service_ca()
    }

    fn gate(&self) -> Option<Gate> {
        self.base.gate()
    }

    fn cluster_domain(&self) -> &str {
        self.base.cluster_domain()
    }
}
