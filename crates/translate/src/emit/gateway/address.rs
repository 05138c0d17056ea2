//! All that answers at a Gateway's address: its listeners, and the routes that are attached to them.

use std::collections::{BTreeMap, BTreeSet};

use portico_api::{ANY_HOST, GatewaySettings, StringMap};
use serde::Deserialize;
use serde_json::json;

use super::{
    Implementation,
    stored::{BackendRef, Listener, Listeners, Parent, RouteSpec, Stored},
};
use crate::{
    ChildKind,
    host::{Action, Backend, Entry, Forward, Paths, Scheme, Services, Table},
};

/// What else decides whether a route serves.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub services: Services<'a>,
    /// A namespace's labels, where they are known. Without them, a listener's selector is taken to admit it.
    pub labels: &'a dyn Fn(&str) -> Option<StringMap>,
}

/// A class's Gateway, among anyone's objects.
pub struct Address<'a> {
    implementation: Implementation,
    surroundings: Surroundings<'a>,
    objects: BTreeMap<(ChildKind, &'a str, &'a str), &'a Stored>,
    /// Its namespace and name.
    pub(super) gateway: (&'a str, &'a str),
    pub(super) listeners: Vec<Bound<'a>>,
    /// The oldest first.
    routes: Vec<(&'a Stored, RouteSpec)>,
    /// The routes that cannot be read, each with no more than where it may be attached.
    unread: Vec<(&'a Stored, RouteSpec)>,
}

/// A listener at the address.
pub(super) struct Bound<'a> {
    /// The kind, namespace and name of the object that has it.
    pub(super) owner: (ChildKind, &'a str, &'a str),
    pub(super) listener: Listener,
    pub(super) scheme: Scheme,
    /// It is taken to be there, since the Gateway itself is not known.
    is_assumed: bool,
}

/// A route on one listener.
pub(super) struct Attached<'s, 'a> {
    pub(super) route: &'a Stored,
    pub(super) spec: &'s RouteSpec,
    pub(super) on: &'s Bound<'a>,
    /// What the route's and the listener's names have in common. None is every host.
    pub(super) hostnames: Vec<&'s str>,
}

impl<'a> Address<'a> {
    /// `namespace` is the Gateway's. If that is not among `objects`, it is taken to have the listeners of `settings`.
    pub fn new(
        implementation: Implementation,
        (namespace, settings): (&'a str, &'a GatewaySettings),
        objects: impl IntoIterator<Item = &'a Stored>,
        surroundings: Surroundings<'a>,
    ) -> Self {
        let objects: BTreeMap<_, _> = objects
            .into_iter()
            .map(|object| ((object.kind, &*object.namespace, &*object.name), object))
            .collect();
        let all_routes = objects.values().filter(|object| {
            matches!(object.kind, ChildKind::HttpRoute | ChildKind::GrpcRoute | ChildKind::TlsRoute)
        });
        let (mut routes, mut unread, gateway) = (Vec::new(), Vec::new(), (namespace, &*settings.name));
        for route in all_routes {
            match route.read() {
                Some(spec) => routes.push((*route, spec)),
                None => unread.push((*route, attachment(route, gateway))),
            }
        }
        routes.sort_by_key(|(route, _)| route.seniority());
        let mut address =
            Self { implementation, surroundings, objects, gateway, listeners: Vec::new(), routes, unread };
        address.bind(namespace, settings);
        address
    }

    pub fn table(&self, host: &str) -> Table {
        let mut table = self.implementation.proxy().table(self, host);
        let name = host.trim_end_matches('.').to_ascii_lowercase();
        let unread = self.attach(&self.unread).filter(|attached| attached.exactness(&name).is_some());
        table.entries.splice(..0, unread.map(|attached| attached.in_doubt()));
        table
    }

    /// The hosts and wildcards that its routes answer for.
    pub fn hosts(&self) -> BTreeSet<&str> {
        let all = self.attached().chain(self.attach(&self.unread)).map(|attached| attached.hostnames);
        all.flat_map(|names| if names.is_empty() { vec![ANY_HOST] } else { names }).collect()
    }

    fn bind(&mut self, namespace: &'a str, settings: &'a GatewaySettings) {
        let main = (ChildKind::Gateway, namespace, &*settings.name);
        let named = [(Scheme::Http, &settings.http_listener), (Scheme::Https, &settings.https_listener)];
        let known = self.objects.get(&main).and_then(|gateway| gateway.read::<Listeners>());
        if known.is_none() {
            self.listeners.extend(named.map(|(scheme, name)| {
                let (name, protocol) = (name.clone().unwrap_or_default(), scheme.name().to_ascii_uppercase());
                Bound {
                    owner: main,
                    listener: Listener { name, protocol, ..Listener::default() },
                    scheme,
                    is_assumed: true,
                }
            }));
        }
        // Clients come to one port for each scheme: that of the listener which the class names.
        let port = |scheme| {
            let (_, name) = named.iter().find(|(of, _)| *of == scheme)?;
            known.as_ref()?.listeners.iter().find(|listener| Some(&listener.name) == name.as_ref())?.port
        };
        for (&owner, object) in &self.objects {
            let is_holder = matches!(object.kind, ChildKind::Gateway | ChildKind::ListenerSet);
            let Some(spec) = is_holder.then(|| object.read::<Listeners>()).flatten() else { continue };
            let is_here = match (object.kind, self.implementation.facts().shared_class.is_some()) {
                _ if owner == main => true,
                (ChildKind::Gateway, true) => {
                    known.as_ref().is_none_or(|main| main.gateway_class_name == spec.gateway_class_name)
                }
                (ChildKind::ListenerSet, false) => spec.parent_ref.as_ref().is_some_and(|parent| {
                    (parent.namespace.as_deref().unwrap_or(&object.namespace), &*parent.name)
                        == (main.1, main.2)
                }),
                _ => false,
            };
            if !is_here {
                continue;
            }
            for listener in spec.listeners {
                let scheme = match listener.protocol.as_str() {
                    "HTTP" => Scheme::Http,
                    "HTTPS" | "TLS" => Scheme::Https,
                    _ => continue,
                };
                if port(scheme).is_none_or(|port| Some(port) == listener.port) {
                    self.listeners.push(Bound { owner, listener, scheme, is_assumed: false });
                }
            }
        }
    }

    /// Each route on each listener that takes it, the oldest route first.
    pub(super) fn attached(&self) -> impl Iterator<Item = Attached<'_, 'a>> {
        self.attach(&self.routes)
    }

    fn attach<'s>(&'s self, routes: &'s [(&'a Stored, RouteSpec)]) -> impl Iterator<Item = Attached<'s, 'a>> {
        routes.iter().flat_map(move |(route, spec)| {
            self.listeners.iter().filter_map(move |on| {
                let is_named = spec.parent_refs.iter().any(|parent| on.is_named_by(parent, &route.namespace));
                let is_of_its_kind = (route.kind == ChildKind::TlsRoute) == (on.listener.protocol == "TLS");
                if !(is_named && is_of_its_kind && self.admits(on, &route.namespace)) {
                    return None;
                }
                let hostnames = in_common(on.listener.hostname.as_deref(), &spec.hostnames)?;
                Some(Attached { route, spec, on, hostnames })
            })
        })
    }

    fn admits(&self, on: &Bound<'_>, namespace: &str) -> bool {
        let allowed = on.listener.allowed_routes.as_ref().and_then(|routes| routes.namespaces.as_ref());
        match allowed.and_then(|allowed| allowed.from.as_deref()) {
            _ if on.is_assumed => true,
            Some("All") => true,
            Some("Selector") => (self.surroundings.labels)(namespace).is_none_or(|labels| {
                let labels = labels.iter().map(|(key, value)| (key.as_str(), value.as_str()));
                let labels = labels.chain([("kubernetes.io/metadata.name", namespace)]);
                allowed
                    .and_then(|allowed| allowed.selector.as_ref())
                    .is_some_and(|selector| selector.matches(labels))
            }),
            _ => on.owner.1 == namespace,
        }
    }

    pub(super) fn object(&self, kind: ChildKind, namespace: &str, name: &str) -> Option<&'a Stored> {
        self.objects.get(&(kind, namespace, name)).copied()
    }

    pub(super) fn objects(&self) -> impl Iterator<Item = &'a Stored> {
        self.objects.values().copied()
    }

    pub(super) fn services(&self) -> Services<'a> {
        self.surroundings.services
    }

    /// The Service that a route in `namespace` names. Nothing if that is known to be missing.
    pub(super) fn service(&self, namespace: &str, backend: &BackendRef) -> Option<Backend> {
        let namespace = backend.to.namespace.as_deref().unwrap_or(namespace);
        Backend::find(namespace, &backend.to.name, backend.port.as_ref()?, self.surroundings.services)
    }

    /// The entry for a TLSRoute that takes the host's connections, by the most exact name.
    pub(super) fn passthrough(&self, host: &str) -> Option<Entry> {
        let passing = self.attached().filter(|attached| attached.route.kind == ChildKind::TlsRoute);
        let ranked = passing.filter_map(|attached| Some((attached.exactness(host)?, attached)));
        let (_, attached) = ranked.min_by_key(|(exactness, _)| std::cmp::Reverse(*exactness))?;
        let references = attached.spec.rules.iter().flat_map(|rule| &rule.backend_refs);
        let backends = weighted(references, |backend| self.service(&attached.route.namespace, backend));
        let action = if backends.is_empty() {
            Action::Respond(503)
        } else {
            Action::Forward(Forward { backends, is_passed_through: true, ..Forward::default() })
        };
        Some(Entry {
            scheme: Some(Scheme::Https),
            ..Entry::new(Some(attached.route.source()), Paths::all(), action)
        })
    }
}

impl Bound<'_> {
    fn is_named_by(&self, Parent { to, port }: &Parent, namespace: &str) -> bool {
        let (kind, own_namespace, name) = self.owner;
        (&*to.kind, to.namespace.as_deref().unwrap_or(namespace), &*to.name)
            == (kind.name(), own_namespace, name)
            && to.section_name.as_ref().is_none_or(|section| *section == self.listener.name)
            && port.zip(self.listener.port).is_none_or(|(wanted, port)| wanted == port)
    }
}

impl Attached<'_, '_> {
    /// The entry for a route that may pass any request on, with no guard.
    fn in_doubt(&self) -> Entry {
        let source = self.route.source();
        let action = Action::forward(vec![(Backend::Other(format!("a backend of {source}")), 1)], Vec::new());
        Entry {
            scheme: Some(self.on.scheme),
            doubt: Some(format!("{source} cannot be read, so which requests it takes is not known")),
            ..Entry::new(Some(source), Paths::all(), action)
        }
    }

    /// How closely its best name fits `host`, as Gateway API ranks that. Nothing if none does.
    pub(super) fn exactness(&self, host: &str) -> Option<(bool, usize)> {
        if self.hostnames.is_empty() {
            return Some((false, 0));
        }
        let fitting = self.hostnames.iter().filter(|name| covers(name, host));
        fitting.map(|name| (!name.starts_with('*'), name.len())).max()
    }
}

/// The parents and hosts of a route that cannot be read whole. Where they cannot either, they are `gateway` and all.
fn attachment(route: &Stored, (namespace, name): (&str, &str)) -> RouteSpec {
    let gateway = json!([{"namespace": namespace, "name": name}]);
    let parents = Option::deserialize(&route.spec["parentRefs"]).or_else(|_| Option::deserialize(gateway));
    RouteSpec {
        parent_refs: parents.ok().flatten().unwrap_or_default(),
        hostnames: Vec::deserialize(&route.spec["hostnames"]).unwrap_or_default(),
        rules: Vec::new(),
    }
}

/// A wildcard has the names below it at any depth.
pub(super) fn covers(name: &str, host: &str) -> bool {
    name == host
        || name.strip_prefix('*').is_some_and(|domain| host.len() > domain.len() && host.ends_with(domain))
}

/// Nothing if they have no host in common, and no names if both take every host.
fn in_common<'s>(listener: Option<&'s str>, route: &'s [String]) -> Option<Vec<&'s str>> {
    let names = route.iter().map(String::as_str);
    let Some(listener) = listener else { return Some(names.collect()) };
    let narrower = |name: &'s str| {
        if covers(listener, name) { Some(name) } else { covers(name, listener).then_some(listener) }
    };
    let common: Vec<_> = if route.is_empty() { vec![listener] } else { names.filter_map(narrower).collect() };
    (!common.is_empty()).then_some(common)
}

/// Those with a weight. One that cannot be found keeps its share, which fails, unless none can.
pub(super) fn weighted<'r>(
    references: impl IntoIterator<Item = &'r BackendRef>,
    find: impl Fn(&BackendRef) -> Option<Backend>,
) -> Vec<(Backend, u32)> {
    let used = references.into_iter().filter(|backend| backend.weight != Some(0));
    let found: Vec<_> = used.map(|backend| (backend, find(backend))).collect();
    if found.iter().all(|(_, found)| found.is_none()) {
        return Vec::new();
    }
    let share = |(backend, found): (&BackendRef, Option<Backend>)| {
        (
            found.unwrap_or_else(|| Backend::Other(format!("the missing {}", backend.to.label()))),
            backend.weight.unwrap_or(1),
        )
    };
    found.into_iter().map(share).collect()
}
