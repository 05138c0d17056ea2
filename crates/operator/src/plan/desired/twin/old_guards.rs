//! The guards at the old address that a route outside Ingress could get round.

use portico_api::RouteApi;
use portico_translate::{
    ChildKind,
    emit::gateway::ParentRef,
    from_exposure::{Named, guard_digests},
    guards::Scope,
    route::Site,
};

use crate::plan::{
    LiveObject,
    desired::route::RouteInput,
    host::{
        Host,
        guards::{Guarded, on_ingress},
    },
    observe::{Path, ingress_class, parent_key, parents, rules, was_accepted},
    policy::{claims, follow},
};

/// One Ingress's guards, on one host.
#[derive(Clone, Default)]
pub(in crate::plan) struct OldGuard {
    /// The route's own host that would get the requests: the guard's, or a wildcard over that.
    pub(in crate::plan) through: String,
    pub(in crate::plan) host: String,
    /// Absent where it covers all that the route serves there.
    pub(in crate::plan) paths: Option<Vec<Path>>,
    /// The route's own paths at the old address.
    pub(in crate::plan) old_paths: Vec<Path>,
    /// The rules of the guard's own twin, which get those requests first.
    pub(in crate::plan) twin: Vec<(Path, Reach)>,
    pub(in crate::plan) is_carried: bool,
    /// Whether an Exposure adopts or follows the guard's Ingress.
    pub(in crate::plan) has_route: bool,
    /// Whether the route has no guard, and no Ingress whose age could give it a path that both have.
    pub(in crate::plan) is_newcomer: bool,
    /// In words.
    pub(in crate::plan) guard: String,
}

/// The listeners that a rule is attached to.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::plan) enum Reach {
    Http,
    Https,
    /// HTTPS with a route's own certificate.
    OwnHttps,
    All,
}

impl OldGuard {
    fn to_all_of(host: &Host<'_>) -> Self {
        Self { through: host.name.clone(), host: host.name.clone(), has_route: true, ..Self::default() }
    }
}

impl RouteInput<'_> {
    /// Its paths at the old address. Once its Ingress is gone, those that were spelt as they are now.
    fn old_paths(&self, host: &Host<'_>) -> Vec<Path> {
        let ingresses: Vec<_> = host.of_kind(ChildKind::Ingress).filter(|live| self.is_own(live)).collect();
        if ingresses.is_empty() {
            let sites = self.route.sites.iter().filter(|site| site.hosts.contains(&host.name));
            let paths = sites.flat_map(|site| &site.rules).map(Path::of);
            return paths.filter(|path| !matches!(path, Path::Pattern(_))).collect();
        }
        ingresses.into_iter().flat_map(|live| host.paths_of(live)).collect()
    }

    /// Once a host has moved, another tenant must not be able to close it with an Ingress.
    fn may_be_guarded_by(&self, host: &Host<'_>, ingress: &LiveObject, is_settled: bool) -> bool {
        let (class, theirs) = (&self.class.spec, ingress.object.namespace());
        (!is_settled || claims::may_share(class, &host.name, &self.route.namespace, theirs))
            && self.is_at_its_address(ingress, is_settled)
    }

    /// Whether the followed Ingress has its twin's address, and so DNS has moved.
    fn is_published(&self, api: RouteApi) -> bool {
        let addresses =
            |api| self.live_in(api).flat_map(|live| live.acceptance(self.input.snapshot).addresses);
        let asks =
            self.input.follows() && self.class.spec.follow.as_ref().is_some_and(|own| own.publish_address);
        asks && addresses(RouteApi::Ingress).any(|old| addresses(api).any(|new| new == old))
    }

    /// An Ingress of another class is another controller's, unless nothing shows that their addresses differ.
    fn is_at_its_address(&self, ingress: &LiveObject, is_settled: bool) -> bool {
        let addresses = |live: &LiveObject| live.acceptance(self.input.snapshot).addresses;
        let may_be_the_same = || {
            let (ours, theirs): (Vec<_>, _) =
                (self.live_in(RouteApi::Ingress).flat_map(addresses).collect(), addresses(ingress));
            // A followed Ingress is there for good, so one that no controller serves must not close its twin.
            let is_in_doubt = !(self.input.follows() && self.live_apis.len() > 1);
            (theirs.is_empty() && is_in_doubt)
                || theirs.iter().any(|own| ours.is_empty() || ours.contains(own))
        };
        follow::may_share_controller(&self.class.spec, ingress_class(&ingress.object).as_deref())
            || (!is_settled && may_be_the_same())
    }

    /// For a twin that is out of date: the guards that its Ingress has gained since, in fields or in annotations.
    pub(in crate::plan::desired) fn newer_guards(&self, hosts: &[Host<'_>]) -> Vec<OldGuard> {
        let (class, name) = (&self.class.spec, &self.route.name);
        let named = Named::all(self.input.exposure).into_iter().find(|named| named.name == name);
        let mut wanted =
            named.map(|named| guard_digests(&named.entries, &class.defaults)).unwrap_or_default();
        wanted.extend(
            self.input.followed().iter().take(1).flat_map(|live| follow::guard_digests(&live.object, class)),
        );
        let earlier = self.input.earlier_status(name).map_or(&[][..], |earlier| &earlier.guards);
        let is_guarded = |live: &LiveObject| !on_ingress(&live.object, class).is_empty();
        if wanted.iter().all(|own| earlier.contains(own)) || !self.live_in(RouteApi::Ingress).any(is_guarded)
        {
            return Vec::new();
        }
        let old = |host: &Host<'_>| OldGuard {
            guard: format!("its own Ingress has a new guard for {}", host.name),
            ..OldGuard::to_all_of(host)
        };
        hosts.iter().map(old).collect()
    }

    pub(in crate::plan::desired) fn old_guards(&self, api: RouteApi, hosts: &[Host<'_>]) -> Vec<OldGuard> {
        let own_guards = self.open_guards(api);
        let has_ingress = self.live_in(RouteApi::Ingress).next().is_some();
        let (class, filters) = (&self.class.spec, &self.own_filters());
        let mut all = Vec::new();
        for host in hosts {
            let old_paths = self.old_paths(host);
            let old = |on: &Host<'_>, guarded: Guarded| {
                let ingress = guarded.ingress.object.key();
                OldGuard {
                    through: host.name.clone(),
                    host: on.name.clone(),
                    twin: self.rules_of_twin(api, on, &guarded),
                    guard: format!("Ingress {ingress} guards {} with [{}]", on.name, guarded.keys.join(", ")),
                    paths: (!guarded.covers_host).then(|| self.not_won_by_age(on, &guarded)),
                    has_route: guarded.owner.is_some(),
                    old_paths: old_paths.clone(),
                    is_carried: guarded.is_carried,
                    is_newcomer: !host.of_kind(ChildKind::Ingress).any(|live| self.is_own(live))
                        && !self.route.sites.iter().any(Site::is_guarded),
                }
            };
            let is_settled = (!has_ingress || self.is_published(api)) && self.live_apis.contains(&api);
            let counts =
                |live: &LiveObject| !self.is_own(live) && self.may_be_guarded_by(host, live, is_settled);
            all.extend(
                host.guarded(class, api, filters, counts).into_iter().map(|guarded| old(host, guarded)),
            );
            let is_guarded = |live: &LiveObject| {
                live.kind == ChildKind::Ingress && !on_ingress(&live.object, &self.class.spec).is_empty()
            };
            for under in host.below(is_guarded) {
                all.extend(
                    under
                        .guarded(class, api, filters, |live| self.is_at_its_address(live, is_settled))
                        .into_iter()
                        .map(|guarded| old(&under, guarded)),
                );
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

    /// Where the twin of a guarded Ingress, ours or hand-made, already takes the host's requests.
    fn rules_of_twin(&self, api: RouteApi, host: &Host<'_>, guarded: &Guarded) -> Vec<(Path, Reach)> {
        let Some(owner) = &guarded.owner else { return Vec::new() };
        let twins = host.routes.iter().filter(|live| live.kind.api() == Some(api) && owner.keeps(live));
        if api != RouteApi::Gateway {
            let paths = guarded.paths.iter().filter(|_| guarded.is_carried && twins.clone().next().is_some());
            return paths.map(|path| (path.clone(), Reach::All)).collect();
        }
        let mut found = Vec::new();
        for twin in twins.map(|live| &live.object).filter(|twin| was_accepted(twin)) {
            let reaches: Vec<_> =
                parents(twin).iter().filter_map(|parent| self.reach(parent, twin.namespace())).collect();
            for rule in rules(twin).into_iter().filter(|rule| !rule.is_conditional) {
                found.extend(reaches.iter().map(|reach| (rule.path.clone(), *reach)));
            }
        }
        found
    }

    fn reach(&self, parent: &ParentRef, namespace: &str) -> Option<Reach> {
        let (settings, key) = (self.class.spec.gateway.as_ref()?, parent_key(parent, namespace));
        let is_class_gateway = parent.kind == "Gateway"
            && key.name() == settings.name
            && key.namespace() == settings.namespace.as_deref().unwrap_or(&self.route.namespace);
        match &parent.section_name {
            None if is_class_gateway => Some(Reach::All),
            name if is_class_gateway && *name == settings.http_listener => Some(Reach::Http),
            name if is_class_gateway && *name == settings.https_listener => Some(Reach::Https),
            _ => {
                let mut kinds = ChildKind::ALL.into_iter().filter(|kind| kind.name() == parent.kind);
                kinds.find_map(|kind| {
                    self.input
                        .snapshot
                        .object(kind, &key)?
                        .labels()
                        .get(portico_api::EXPOSURE_LABEL)
                        .map(|_| Reach::OwnHttps)
                })
            }
        }
    }
}
