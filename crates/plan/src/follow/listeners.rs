//! A host has one certificate, and so one listener, whichever Ingress brings it and however many twins attach.

use std::collections::{BTreeMap, BTreeSet};

use portico_api::{ExposureClassSpec, GatewaySettings, HoldReason, Reason};
use portico_kit::Key;
use portico_translate::{
    ChildKind, Lookup, Problem, Route,
    emit::{
        Manifest,
        gateway::{
            self, GatewayTarget, HostListener, OwnListeners, ParentRef, SharedListener, shared_listener_name,
        },
    },
    follow::{Cause, Hold},
    host::Source,
    route::{Feature, Field, Site, Tls},
};

use super::{Member, target};
use crate::{
    LiveObject, Snapshot,
    desired::Attaching,
    listeners,
    observe::{gateway_parts::GatewaySpec, spec},
    policy::claims,
};

/// Where a host's TLS ends, if not at the class's own listener.
#[derive(Clone)]
pub(super) struct Ending<'a> {
    /// The Ingress that asks for it.
    pub(super) lender: &'a Source,
    /// Without one, it ends at the backend.
    pub(super) secret: Option<&'a str>,
}

/// An object with listeners.
struct Home {
    /// The place of the member whose twin has it.
    keeper: usize,
    hosts: Vec<ListenedHost>,
    own_listeners: OwnListeners,
}

struct ListenedHost {
    name: String,
    secret: Option<String>,
    /// The other namespaces whose twins attach to its listener.
    also_for: Vec<String>,
}

pub(super) struct Listeners<'a> {
    class: &'a ExposureClassSpec,
    settings: &'a GatewaySettings,
    members: &'a [Member],
    snapshot: &'a dyn Snapshot,
    homes: BTreeMap<Key, Home>,
    by_host: BTreeMap<String, (ChildKind, Key)>,
}

impl<'a> Listeners<'a> {
    pub(super) fn new(
        class: &'a ExposureClassSpec,
        settings: &'a GatewaySettings,
        members: &'a [Member],
        snapshot: &'a dyn Snapshot,
    ) -> Self {
        Self { class, settings, members, snapshot, homes: BTreeMap::new(), by_host: BTreeMap::new() }
    }

    /// Whether the class's Gateway has a listener for the hosts that bring no certificate.
    pub(super) fn has_a_default(&self, namespace: &str) -> bool {
        let (Some(name), Some(_)) = (&self.settings.https_listener, &self.settings.http_listener) else {
            return false;
        };
        let key = Key::new(self.settings.namespace.as_deref().unwrap_or(namespace), &self.settings.name);
        // A route that names a missing listener is refused, on its other listeners too.
        match self.snapshot.gateway(&key) {
            Lookup::Found(gateway) => listeners(&gateway).iter().any(|listener| listener.name == *name),
            Lookup::Absent | Lookup::Unknown => true,
        }
    }

    pub(super) fn has(&self, host: &str) -> bool {
        self.by_host.contains_key(host)
    }

    /// Gives the host a listener for the twins at the places `twins`. One that it has stays, whatever is wrong.
    pub(super) fn add(&mut self, host: &str, ending: &Ending<'_>, twins: &[usize]) -> Result<(), Hold> {
        let namespace = &ending.lender.namespace;
        // Only the Secret's namespace can have its listener.
        let beside =
            || twins.iter().copied().filter(|place| self.members[*place].source.namespace == *namespace);
        let lender = beside().find(|place| self.members[*place].source == *ending.lender);
        let Some(keeper) = lender.or_else(|| beside().next()) else { return Ok(()) };

        let live = self.live_listener(host, namespace);
        let (own_listeners, outcome) =
            match (self.check(host, ending, live.as_ref().map(|(_, live)| *live)), &live) {
                (Ok(own_listeners), _) => (own_listeners, Ok(())),
                (Err(hold), Some((_, live))) => (as_it_is(live), Err(hold)),
                (Err(hold), None) => return Err(hold),
            };
        let kind = own_listeners.kind();
        let live = live.filter(|(_, live)| live.kind == kind);
        let name = shared_listener_name(self.settings, host);
        let key = live.map_or_else(|| Key::new(namespace, &name), |(_, live)| live.object.key().clone());
        let secret = match live {
            Some((_, live)) if outcome.is_err() => secret_for(live, host),
            _ => ending.secret.map(str::to_owned),
        };
        let keeper = live.map(|(place, _)| place).filter(|place| twins.contains(place)).unwrap_or(keeper);
        let also_for = self.other_namespaces(host, namespace, twins);
        self.by_host.insert(host.to_owned(), (kind, key.clone()));
        let home = self.homes.entry(key).or_insert(Home { keeper, hosts: Vec::new(), own_listeners });
        home.hosts.push(ListenedHost { name: host.to_owned(), secret, also_for });
        outcome
    }

    /// What a twin in `namespace` attaches to, for those of its hosts that have a listener.
    pub(super) fn for_twin(&self, namespace: &str, hosts: &[String]) -> BTreeMap<String, SharedListener> {
        let parent = |host: &String| {
            let (kind, key) = self.by_host.get(host)?;
            let elsewhere = Some(key.namespace()).filter(|home| *home != namespace);
            Some((host.clone(), SharedListener::At(ParentRef::new(kind.name(), elsewhere, key.name()))))
        };
        hosts.iter().filter_map(parent).collect()
    }

    /// Each with the place of the member whose twin has it.
    pub(super) fn manifests(&self) -> Vec<(usize, Manifest)> {
        let manifest = |(key, home): (&Key, &Home)| {
            let hosts: Vec<_> = home
                .hosts
                .iter()
                .map(|host| HostListener {
                    host: &host.name,
                    secret: host.secret.as_deref(),
                    also_for: host.also_for.clone(),
                })
                .collect();
            let route = Route { namespace: key.namespace().to_owned(), ..Route::default() };
            let target = GatewayTarget {
                own_listeners: home.own_listeners.clone(),
                listener_port: self.port(key, home.own_listeners.kind()),
                ..target::on_gateway(self.class, self.settings, &route, &[], self.snapshot)
            };
            let manifest = gateway::listeners(&target, (key.namespace(), key.name()), &hosts).ok()?;
            (manifest.kind == home.own_listeners.kind()).then_some((home.keeper, manifest))
        };
        self.homes.iter().filter_map(manifest).collect()
    }

    /// That of the Gateway's HTTPS listener. While that is away, the object at `home` keeps its own.
    fn port(&self, home: &Key, kind: ChildKind) -> Option<i32> {
        let key =
            Key::new(self.settings.namespace.as_deref().unwrap_or(home.namespace()), &self.settings.name);
        let gateway = match self.snapshot.gateway(&key) {
            Lookup::Found(gateway) => Some(gateway),
            Lookup::Absent | Lookup::Unknown => None,
        };
        let mut objects = gateway.into_iter().chain(self.snapshot.object(kind, home));
        objects
            .find_map(|object| spec::<GatewaySpec>(&object).https_port(self.settings.https_listener.as_ref()))
    }

    /// The object of a twin's that listens for the host, and the place of that twin's member.
    fn live_listener(&self, host: &str, namespace: &str) -> Option<(usize, &'a LiveObject)> {
        let members =
            self.members.iter().enumerate().filter(|(_, member)| member.source.namespace == namespace);
        let objects = members.flat_map(|(place, member)| member.live.iter().map(move |live| (place, live)));
        let listening = objects.filter(|(_, live)| {
            live.has_listeners() && listeners(&live.object).iter().any(|listener| listener.hostname() == host)
        });
        listening.min_by_key(|(_, live)| live.object.created())
    }

    /// How this Gateway takes the listener, if it does.
    fn check(
        &self,
        host: &str,
        ending: &Ending<'_>,
        live: Option<&LiveObject>,
    ) -> Result<OwnListeners, Hold> {
        let field = Field("spec.tls".into());
        let site = Site {
            field: field.clone(),
            hosts: vec![host.to_owned()],
            tls: Some(Tls { secret: ending.secret.map(str::to_owned), ..Tls::default() }),
            features: Vec::from_iter(
                ending.secret.is_none().then(|| field.clone().gives(Feature::Passthrough)),
            ),
            ..Site::default()
        };
        let route = &Route {
            field,
            namespace: ending.lender.namespace.clone(),
            sites: vec![site],
            ..Route::default()
        };
        let live = &Vec::from_iter(live.cloned());
        let mut target = target::on_gateway(self.class, self.settings, route, live, self.snapshot);
        Attaching { route, live }.settle_listeners(&mut target, self.snapshot);
        let listener = HostListener { host, secret: ending.secret, also_for: Vec::new() };
        match gateway::listeners(&target, (&route.namespace, host), &[listener]) {
            Ok(_) => Ok(target.own_listeners),
            Err(Problem { reason: Reason::Pending, message, .. }) => {
                Err(Hold::told(Some(ending.lender), HoldReason::Pending, message))
            }
            Err(Problem { message: why, .. }) => Err(Hold::new(
                Some(ending.lender),
                Cause::Unsupported { key: "spec.tls".into(), value: None, why },
            )),
        }
    }

    /// Those of the host's other twins, and of the Exposures that share it.
    fn other_namespaces(&self, host: &str, home: &str, twins: &[usize]) -> Vec<String> {
        let mut all: BTreeSet<_> =
            twins.iter().map(|place| self.members[*place].source.namespace.clone()).collect();
        let asking = self
            .snapshot
            .exposures_asking(host)
            .into_iter()
            .filter_map(|asking| asking.metadata.namespace.clone());
        all.extend(asking.filter(|namespace| claims::may_share(self.class, host, home, namespace)));
        all.remove(home);
        all.into_iter().collect()
    }
}

fn as_it_is(live: &LiveObject) -> OwnListeners {
    let spec: GatewaySpec = spec(&live.object);
    if live.kind == ChildKind::Gateway {
        OwnListeners::Gateway(spec.gateway_class_name)
    } else {
        OwnListeners::ListenerSet
    }
}

fn secret_for(live: &LiveObject, host: &str) -> Option<String> {
    let listener = listeners(&live.object).into_iter().find(|listener| listener.hostname() == host)?;
    Some(listener.secrets(live.object.namespace()).first()?.name().to_owned())
}
