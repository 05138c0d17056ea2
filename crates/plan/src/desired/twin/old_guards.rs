//! The guards at the old address that a route outside Ingress could get round.

use std::cell::LazyCell;

use portico_api::{ExposureClassSpec, RouteApi};
use portico_translate::{
    ChildKind,
    feature::Filter,
    from_exposure::{Named, guard_digests},
    guards::Scope,
    host::Source,
    names::short_hash,
};

use crate::{
    LiveObject, Move, desired,
    desired::route::RouteInput,
    host::{
        ExposureRoute, Host,
        guards::{is_waived_on, on_ingress},
        old_side,
    },
    is_canary,
    observe::ingress_class,
    policy::{claims, follow},
    twin_of,
};

/// One Ingress's guards, on one host. Which requests they cover is in the host's table.
#[derive(Clone, Default)]
pub(crate) struct OldGuard {
    /// The route's own host that would get the requests: the guard's, or a wildcard over that.
    pub(crate) through: String,
    pub(crate) host: String,
    /// Absent if it is the route's own.
    pub(crate) ingress: Option<Source>,
    /// Whether it covers every path of the host, and no twin of its Ingress could stand in for that.
    pub(crate) covers_host: bool,
    pub(crate) carriage: Carriage,
    /// Its annotations and settings.
    keys: Vec<String>,
    /// In words.
    pub(crate) guard: String,
}

/// How far a guard has come towards the new API.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub(crate) enum Carriage {
    /// Its Ingress is neither adopted nor followed.
    #[default]
    NoRoute,
    /// Its route can have no twin that refuses the same requests.
    Impossible,
    Awaited,
    /// Its twin is there.
    Done,
}

impl OldGuard {
    pub(super) fn is_carried(&self) -> bool {
        self.carriage >= Carriage::Awaited
    }

    /// By this, a route's status remembers that its twin refuses what the guard covers.
    pub(super) fn digest(&self) -> String {
        short_hash(&format!("{} {:?} {:?}", self.host, self.ingress, self.keys))
    }

    fn to_all_of(host: &Host<'_>) -> Self {
        Self {
            through: host.name.clone(),
            host: host.name.clone(),
            carriage: Carriage::Impossible,
            covers_host: true,
            ..Self::default()
        }
    }
}

impl RouteInput<'_> {
    /// Whether a neighbour's Ingress bears on the twin in `api`. Once one of the route's own hosts has moved, another
    /// tenant must not be able to close it with an Ingress.
    pub(super) fn counts(&self, api: RouteApi, host: &Host<'_>, ingress: &LiveObject) -> bool {
        let has_ingress = self.live_in(RouteApi::Ingress).next().is_some();
        let is_settled = self.live_apis.contains(&api) && !has_ingress;
        let (class, theirs) = (&self.class.spec, ingress.object.namespace());
        let is_below = || {
            self.route.hosts().all(|name| *name != host.name)
                && self.live.iter().all(|route| !route.hosts().contains(&host.name))
        };
        (!is_settled || claims::may_share(class, &host.name, &self.route.namespace, theirs) || is_below())
            && self.is_at_its_address(ingress, is_settled)
    }

    /// An Ingress of another class is another controller's, unless nothing shows that their addresses differ.
    fn is_at_its_address(&self, ingress: &LiveObject, is_settled: bool) -> bool {
        let addresses = |live: &LiveObject| live.acceptance(self.input.snapshot).addresses;
        let may_be_the_same = || {
            let (ours, theirs): (Vec<_>, _) =
                (self.live_in(RouteApi::Ingress).flat_map(addresses).collect(), addresses(ingress));
            theirs.is_empty() || theirs.iter().any(|address| ours.is_empty() || ours.contains(address))
        };
        follow::may_share_controller(&self.class.spec, ingress_class(&ingress.object).as_deref())
            || (!is_settled && may_be_the_same())
    }

    /// For a twin that is out of date: the guards that its Ingress has gained since, in fields or in annotations.
    pub(in crate::desired) fn newer_guards(&self, hosts: &[Host<'_>]) -> Vec<OldGuard> {
        let (class, name) = (&self.class.spec, &self.route.name);
        let named = Named::all(self.input.exposure).into_iter().find(|named| named.name == name);
        let wanted = named.map(|named| guard_digests(&named.entries, &class.defaults)).unwrap_or_default();
        let earlier = self.input.earlier_status(name).map_or(&[][..], |earlier| &earlier.guards);
        let is_guarded = |live: &LiveObject| !on_ingress(&live.object, class).is_empty();
        if wanted.iter().all(|digest| earlier.contains(digest))
            || !self.live_in(RouteApi::Ingress).any(is_guarded)
        {
            return Vec::new();
        }
        let old = |host: &Host<'_>| OldGuard {
            guard: format!("its own Ingress has a new guard for {}", host.name),
            ..OldGuard::to_all_of(host)
        };
        hosts.iter().map(old).collect()
    }

    pub(in crate::desired) fn old_guards(&self, api: RouteApi, hosts: &[Host<'_>]) -> Vec<OldGuard> {
        let own_guards = self.open_guards(api);
        let has_ingress = self.live_in(RouteApi::Ingress).next().is_some();
        let (class, filters) = (&self.class.spec, &self.own_filters());
        let mut all = Vec::new();
        for host in hosts {
            let is_guarded = |live: &LiveObject| {
                live.kind == ChildKind::Ingress && !on_ingress(&live.object, class).is_empty()
            };
            let below = host.below(is_guarded);
            for on in [host].into_iter().chain(&below) {
                let counts = |live: &LiveObject| {
                    !(on.name == host.name && self.is_own(live)) && self.counts(api, on, live)
                };
                let old = |Guarded { ingress, owner, has_a_route, keys, covers_host, is_carried }| {
                    let is_its_twin = |live: &LiveObject| {
                        let is_its = owner.as_ref().is_some_and(|owner| owner.keeps(live))
                            || twin_of(&live.object).as_ref() == Some(ingress.object.key());
                        live.kind.api() == Some(api) && is_its
                    };
                    OldGuard {
                        through: host.name.clone(),
                        host: on.name.clone(),
                        guard: format!(
                            "Ingress {} guards {} with [{}]",
                            ingress.object.key(),
                            on.name,
                            keys.join(", ")
                        ),
                        ingress: Some(old_side::source(&ingress)),
                        carriage: match (has_a_route, is_carried) {
                            (false, _) => Carriage::NoRoute,
                            (true, false) => Carriage::Impossible,
                            (true, true) if on.routes.iter().any(is_its_twin) => Carriage::Done,
                            (true, true) => Carriage::Awaited,
                        },
                        covers_host,
                        keys,
                    }
                };
                all.extend(on.guarded(class, api, filters, counts).into_iter().map(old));
            }
            if has_ingress && !own_guards.is_empty() {
                let keys: Vec<_> = own_guards.iter().map(|guard| guard.key.as_str()).collect();
                let scope =
                    if own_guards.iter().any(|guard| guard.scope == Scope::Host) { "all of " } else { "" };
                all.push(OldGuard {
                    guard: format!("its own Ingress guards {scope}{} with [{}]", host.name, keys.join(", ")),
                    ..OldGuard::to_all_of(host)
                });
            }
        }
        all
    }
}

/// An Ingress that refuses some of a host's requests.
pub(crate) struct Guarded {
    pub(crate) ingress: LiveObject,
    pub(crate) owner: Option<ExposureRoute>,
    /// Whether it is adopted or followed.
    pub(crate) has_a_route: bool,
    pub(crate) keys: Vec<String>,
    /// Whether a guard covers every path of the host, and no twin of the Ingress could stand in for that.
    pub(crate) covers_host: bool,
    /// Whether its route can have a twin that refuses the same requests.
    pub(crate) is_carried: bool,
}

impl Host<'_> {
    /// The guarded Ingresses that `counts`, as a route of `class` in `api` that has `filters` sees them.
    pub(crate) fn guarded(
        &self,
        class: &ExposureClassSpec,
        api: RouteApi,
        filters: &[&Filter],
        counts: impl Fn(&LiveObject) -> bool,
    ) -> Vec<Guarded> {
        // ingress-nginx gives a canary the guards of its main Ingress, and ignores its own.
        let candidates =
            self.of_kind(ChildKind::Ingress).filter(|live| !is_canary(&live.object) && counts(live));
        // A crowded host's Moves take long to read.
        let moves = LazyCell::new(|| self.snapshot.moves(&self.name));
        let guarded = candidates.filter_map(|live| {
            let its_move =
                || moves.iter().find(|found| found.followed().any(|key| key == *live.object.key()));
            let object = format!("Ingress/{}", live.object.name());
            let is_free =
                |found: &Move| found.status.holds.iter().all(|hold| hold.object.as_ref() != Some(&object));
            let mut guards = on_ingress(&live.object, class);
            if guards.is_empty() {
                return None;
            }
            let owner = ExposureRoute::of(live, self.snapshot);
            let desired::Coverage { open, is_carried } = owner
                .as_ref()
                .and_then(|owner| desired::coverage(owner, api, filters, self.snapshot))
                .unwrap_or_else(|| {
                    guards.retain(|guard| !is_waived_on(&live.object, class, &guard.key));
                    let is_carried = its_move().is_some_and(is_free);
                    desired::Coverage {
                        open: if is_carried { Vec::new() } else { guards.clone() },
                        is_carried,
                    }
                });
            // A waived guard may have been replaced by a filter, so its paths stay closed until its twin serves.
            let named = if open.is_empty() { guards } else { open.clone() };
            (!named.is_empty()).then(|| Guarded {
                ingress: live.clone(),
                has_a_route: owner.is_some() || its_move().is_some(),
                owner,
                keys: named.into_iter().map(|guard| guard.key).collect(),
                covers_host: open.iter().any(|guard| guard.scope == Scope::Host),
                is_carried,
            })
        });
        guarded.collect()
    }
}
