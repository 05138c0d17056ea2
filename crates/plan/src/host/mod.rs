//! Proxies and DNS work by host, so a move is judged by host, from every route on it, ours or not.
//!
//! A [`Host`] says which [guards] a twin must respect, and gives the [`Verdict`] on which DNS moves and the old
//! route goes. The operator and every command ask it, so they cannot disagree.

mod behaviour;
pub(crate) mod differences;
pub(crate) mod doubts;
pub(crate) mod guards;
pub(crate) mod hand_made;
mod judging;
mod listeners;
mod near;
pub(crate) mod new_side;
pub(crate) mod old_side;
mod succession;
mod verdict;

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
    sync::Arc,
};

pub use behaviour::Expected;
use portico_api::{ANY_HOST, Dialect, EXPOSURE_LABEL, Exposure, ExposureClassSpec, Route};
use portico_kit::{Key, Object};
use portico_translate::{
    ChildKind, Lookup,
    from_exposure::{Named, Source, templated_host},
    host::Entry,
    names::{admits, route_name},
};
use verdict::Verdict;

use super::{LiveObject, Snapshot, exposure_key, observe::aliased_hosts, owner, policy::class_of};

#[derive(Clone)]
pub struct Host<'a> {
    pub(crate) name: String,
    pub(crate) snapshot: &'a dyn Snapshot,
    pub(crate) routes: Vec<LiveObject>,
    /// Where `routes` are only those [near](Self::near) some paths: what stands for the others' guards, if they have any.
    pub(crate) far_guard: Option<Entry>,
}

/// An entry of `spec.routes` that asks for a host, whether or not it was given it.
pub(crate) struct Asking {
    pub(crate) owner: ExposureRoute,
    pub(crate) class: Rc<ExposureClassSpec>,
    place: usize,
}

impl Asking {
    pub(crate) fn entry(&self) -> &Route {
        &self.owner.exposure.spec.routes[self.place]
    }
}

/// One of an Exposure's routes.
#[derive(Clone)]
pub(crate) struct ExposureRoute {
    pub(crate) exposure: Arc<Exposure>,
    pub(crate) route: String,
}

impl<'a> Host<'a> {
    pub fn new(name: &str, snapshot: &'a dyn Snapshot) -> Self {
        let mut routes = snapshot.routes_serving(name);
        // An alias gets the paths, and so the guards, of every Ingress on the host that it stands for.
        let ingresses = routes.iter().filter(|live| live.kind == ChildKind::Ingress);
        let aliased: BTreeSet<_> = ingresses.flat_map(|live| aliased_hosts(&live.object, name)).collect();
        for live in aliased.iter().flat_map(|host| snapshot.routes_serving(host)) {
            if live.kind == ChildKind::Ingress && routes.iter().all(|known| !known.is(&live)) {
                routes.push(live);
            }
        }
        Self { name: name.to_owned(), snapshot, routes, far_guard: None }
    }

    pub(crate) fn of_kind(&self, kind: ChildKind) -> impl Iterator<Item = &LiveObject> + Clone {
        self.routes.iter().filter(move |live| live.kind == kind)
    }

    /// Its HTTPRoutes and GRPCRoutes.
    pub(crate) fn gateway_routes(&self) -> impl Iterator<Item = &LiveObject> + Clone {
        self.of_kind(ChildKind::HttpRoute).chain(self.of_kind(ChildKind::GrpcRoute))
    }

    /// The wildcards over it, the narrowest first, and then any host.
    pub(crate) fn above(&self) -> impl Iterator<Item = Host<'a>> {
        hosts_above(&self.name).map(|name| Host::new(&name, self.snapshot))
    }

    /// For a wildcard, the hosts under it that have a route of which `matters` holds.
    pub(crate) fn below(&self, matters: impl Fn(&LiveObject) -> bool) -> Vec<Host<'a>> {
        if !self.name.starts_with('*') {
            return Vec::new();
        }
        let names = self.snapshot.all_routes().into_iter().filter(matters).flat_map(|live| live.hosts());
        let names: BTreeSet<_> =
            names.filter(|name| *name != self.name && admits(&self.name, name)).collect();
        names.iter().map(|name| Host::new(name, self.snapshot)).collect()
    }

    pub(crate) fn entries(&self) -> Vec<Asking> {
        let (exposures, mut classes) = (self.snapshot.exposures_asking(&self.name), BTreeMap::new());
        let mut entries = Vec::new();
        for exposure in &exposures {
            for (place, entry) in
                exposure.spec.routes.iter().enumerate().filter(|(_, entry)| !entry.align_only)
            {
                let owner = ExposureRoute {
                    exposure: exposure.clone(),
                    route: route_name(exposure, entry).to_owned(),
                };
                let names = (
                    &exposure.spec.class_name,
                    owner.entries().next().and_then(|first| first.class_name.clone()),
                );
                let read = || Rc::new(class_of(exposure, &owner.route, self.snapshot).unwrap_or_default());
                let class = classes.entry(names).or_insert_with(read);
                let templated = entry.hosts.is_empty().then(|| templated_host(class, exposure)).flatten();
                if entry
                    .hosts
                    .iter()
                    .chain(&entry.redirect_from)
                    .chain(&templated)
                    .any(|host| *host == self.name)
                {
                    entries.push(Asking { owner, class: class.clone(), place });
                }
            }
        }
        entries
    }
}

impl ExposureRoute {
    /// The route that `live` is kept for. An orphan has none, and nor has a twin.
    pub(crate) fn of(live: &LiveObject, snapshot: &dyn Snapshot) -> Option<Self> {
        if live.is_a_twins() {
            return None;
        }
        let label = live.object.labels().get(EXPOSURE_LABEL)?;
        let exposure = snapshot.exposure(&live.object.key().sibling(label))?;
        owner(&exposure).owns(&live.object).then(|| Self { exposure, route: live.route_name().to_owned() })
    }

    pub(crate) fn keeps(&self, live: &LiveObject) -> bool {
        self.is_beside(&live.object)
            && owner(&self.exposure).owns(&live.object)
            && live.route_name() == self.route
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        self.key() == other.key()
    }

    /// Its Exposure, and its name.
    pub(crate) fn key(&self) -> (Key, String) {
        (exposure_key(&self.exposure), self.route.clone())
    }

    /// Its entries in `spec.routes`.
    pub(crate) fn entries(&self) -> impl Iterator<Item = &Route> {
        self.exposure.spec.routes.iter().filter(|entry| route_name(&self.exposure, entry) == self.route)
    }

    /// What it does, whatever the API.
    pub(crate) fn typed(&self, snapshot: &dyn Snapshot) -> Option<portico_translate::Route> {
        let class = &class_of(&self.exposure, &self.route, snapshot).unwrap_or_default();
        let named = Named::all(&self.exposure).into_iter().find(|named| named.name == self.route)?;
        Source { exposure: &self.exposure, class, services: &|_| Lookup::Unknown }.route(&named).ok()
    }

    pub(crate) fn status(&self) -> Option<&portico_api::RouteStatus> {
        self.exposure.status.as_ref()?.routes.iter().find(|route| route.name == self.route)
    }

    fn is_beside(&self, object: &Object) -> bool {
        self.exposure.metadata.namespace.as_deref() == Some(object.namespace())
    }
}

impl std::fmt::Display for ExposureRoute {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "route {} of Exposure {}", self.route, exposure_key(&self.exposure))
    }
}

pub(crate) fn speaks_nginx(class: &ExposureClassSpec) -> bool {
    class.ingress.as_ref().is_some_and(|ingress| ingress.dialect == Some(Dialect::Nginx))
}

pub fn hosts_above(host: &str) -> impl Iterator<Item = String> {
    let wildcards = host.match_indices('.').map(|(dot, _)| format!("*{}", &host[dot..]));
    wildcards.chain([ANY_HOST.to_owned()]).filter(move |above| above != host)
}
