//! The objects at a Gateway's address that decide where some hosts' requests go.

use std::collections::BTreeMap;

use portico_api::GatewaySettings;
use portico_kit::{Key, Object};
use portico_translate::{
    ChildKind, Lookup,
    emit::gateway::{Implementation, Stored, Surroundings},
    fit::Gateway,
    kinds::Tie,
};

use super::{Host, old_side::service};
use crate::{LiveObject, Snapshot, observe::spec};

pub(crate) struct NewSide {
    settings: GatewaySettings,
    implementation: Implementation,
    key: Key,
    objects: Vec<Stored>,
}

pub fn stored(kind: ChildKind, object: &Object) -> Stored {
    let (namespace, name) = (object.namespace().to_owned(), object.name().to_owned());
    Stored { kind, namespace, name, created: Some(object.created().as_second()), spec: spec(object) }
}

impl Host<'_> {
    /// Its routes in Gateway API, and those of the wildcards over it.
    pub(crate) fn gateway_routes_around(&self) -> impl Iterator<Item = LiveObject> {
        let all = self.routes.iter().cloned().chain(self.above().flat_map(|above| above.routes));
        all.filter(|live| live.kind.api() == Some(portico_api::RouteApi::Gateway))
    }
}

impl NewSide {
    /// With `routes`, and all that they or `planned` name. `namespace` is for a class that gives none.
    pub(crate) fn new(
        (settings, namespace): (&GatewaySettings, &str),
        implementation: Implementation,
        routes: impl IntoIterator<Item = LiveObject>,
        planned: &[Stored],
        snapshot: &dyn Snapshot,
    ) -> Self {
        let key = Key::new(settings.namespace.as_deref().unwrap_or(namespace), &settings.name);
        let mut new = Self { settings: settings.clone(), implementation, key, objects: Vec::new() };
        new.add_live(routes, planned, snapshot);
        if let Lookup::Found(gateway) = snapshot.gateway(&new.key) {
            new.objects.push(stored(ChildKind::Gateway, &gateway));
        }
        new
    }

    /// Adds `routes`, and all that they or `planned` name but for the Gateway. They take the place of nothing.
    pub(crate) fn add_live(
        &mut self,
        routes: impl IntoIterator<Item = LiveObject>,
        planned: &[Stored],
        snapshot: &dyn Snapshot,
    ) {
        let mut objects = BTreeMap::new();
        for LiveObject { kind, object } in routes {
            objects.entry((kind, object.key().clone())).or_insert_with(|| stored(kind, &object));
        }
        let named: Vec<_> = objects.values().chain(planned).flat_map(Stored::references).collect();
        for (kind, namespace, name) in named {
            let key = Key::new(&namespace, &name);
            let object = snapshot.object(kind, &key).map(|object| stored(kind, &object));
            // Of the kinds that rules name, only ours are cached. Another's may do anything.
            let unread = kind.is_named_by_routes().then(|| Stored {
                kind,
                namespace,
                name,
                created: None,
                spec: serde_json::json!({"unread": {}}),
            });
            objects.extend(object.or(unread).map(|object| ((kind, key), object)));
        }
        objects.remove(&(ChildKind::Gateway, self.key.clone()));
        self.objects.splice(..0, objects.into_values());
    }

    pub(crate) fn key(&self) -> &Key {
        &self.key
    }

    pub(crate) fn implementation(&self) -> Implementation {
        self.implementation
    }

    /// They take the place of any of their names.
    pub(crate) fn add(&mut self, objects: Vec<Stored>) {
        self.objects.extend(objects);
    }

    /// Each route counts beside any of its name, since its write may come at any time, or never.
    pub(crate) fn add_next_versions(&mut self, objects: Vec<Stored>) {
        for mut next in objects {
            let is_it = |live: &Stored| {
                (live.kind, &live.namespace, &live.name) == (next.kind, &next.namespace, &next.name)
            };
            match self.objects.iter().find(|live| is_it(live)) {
                Some(live) if live.spec == next.spec || !next.kind.carries_traffic() => continue,
                Some(_) => next.name.push_str(" as planned"),
                None => {}
            }
            self.objects.push(next);
        }
    }

    /// Adds the policies that `count` beside its routes and in `namespaces`. They name routes, and are not named.
    pub(crate) fn add_policies(
        &mut self,
        namespaces: &[&str],
        snapshot: &dyn Snapshot,
        counts: impl Fn(&LiveObject) -> bool,
    ) {
        let routes = self.objects.iter().filter(|object| object.kind.carries_traffic());
        let mut all: std::collections::BTreeSet<_> = routes.map(|route| route.namespace.clone()).collect();
        all.extend(namespaces.iter().map(ToString::to_string));
        for kind in ChildKind::ALL.into_iter().filter(|kind| kind.row().tie == Tie::GuardsRoute) {
            let policies = all.iter().flat_map(|namespace| snapshot.objects(kind, namespace));
            let counting = policies
                .map(|object| LiveObject { kind, object })
                .filter(|policy| policy.is_ours() && counts(policy));
            self.objects.extend(counting.map(|policy| stored(kind, &policy.object)));
        }
    }

    /// A Gateway that would take none of `planned` for one of `hosts` may come to at any moment, so it is assumed to.
    pub(crate) fn assume_served(&mut self, planned: &[Stored], hosts: &[&str], snapshot: &dyn Snapshot) {
        let tables = self.ask(snapshot, |gateway| gateway.tables_of_only(planned, hosts));
        if !tables.iter().all(|table| table.entries.iter().any(|entry| entry.source.is_some())) {
            self.assume_the_gateway();
        }
    }

    /// From now on the Gateway is taken to admit every route on the class's listeners.
    pub(crate) fn assume_the_gateway(&mut self) {
        let is_it = |object: &Stored| {
            (object.kind, &*object.namespace, &*object.name)
                == (ChildKind::Gateway, self.key.namespace(), self.key.name())
        };
        self.objects.retain(|object| !is_it(object));
    }

    pub(crate) fn ask<T>(&self, snapshot: &dyn Snapshot, question: impl FnOnce(Gateway<'_>) -> T) -> T {
        let services = &|namespace: &str, name: &str| service(snapshot, namespace, name);
        question(Gateway {
            implementation: self.implementation,
            namespace: self.key.namespace(),
            settings: &self.settings,
            others: &self.objects,
            surroundings: Surroundings { services, labels: &|_| None },
        })
    }
}
