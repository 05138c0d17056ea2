//! What has to be closed in a twin that cannot be planned anew.

use std::collections::BTreeSet;

use portico_api::RouteApi;
use portico_translate::{
    ChildKind, Route,
    emit::{Target, emit, gateway::Stored},
    fit::{self, OldHost, Twin, WhatCounts},
    from_exposure::{Named, guard_digests},
    names::admits,
    route::Site,
};

use super::{
    Carriage, OldGuard,
    old_tables::{OldSide, source_of},
};
use crate::{
    Host, LiveObject,
    desired::{
        attached_to,
        route::{RouteInput, leniently},
    },
    gather::Input,
    host::new_side::{NewSide, stored},
};

/// A route's live objects in one API, as they have to be.
pub(crate) struct Frozen {
    /// In the order in which they were given. Only an HTTPRoute's or a GRPCRoute's spec is edited.
    pub(crate) routes: Vec<Stored>,
    /// The hosts on which any other object has to refuse all.
    pub(crate) closed_hosts: Vec<String>,
    pub(crate) causes: Vec<String>,
}

impl RouteInput<'_> {
    pub(in crate::desired) fn close_frozen(
        &self,
        api: RouteApi,
        twins: &[LiveObject],
        old_guards: &[OldGuard],
    ) -> Frozen {
        let mut routes: Vec<_> = twins.iter().map(|live| stored(live.kind, &live.object)).collect();
        let is_read = |live: &LiveObject| matches!(live.kind, ChildKind::HttpRoute | ChildKind::GrpcRoute);
        let mut closing: Vec<_> = old_guards.iter().filter(|old| old.closes_all()).collect();
        for (route, live) in routes.iter_mut().zip(twins) {
            if closing.iter().any(|old| live.hosts().contains(&old.through)) {
                fit::close_rules(route, |_| true);
            }
        }
        let mut causes = Vec::new();
        if !twins.iter().all(is_read) {
            // Its rules are not read, so it may match anything that the guard's own twin does not keep from it.
            let known =
                self.input.earlier_status(&self.route.name).map_or(&[][..], |earlier| &earlier.guards);
            for old in old_guards.iter().filter(|old| !old.closes_all()) {
                if known.contains(&old.digest()) {
                    causes.push(format!("{}, so the twin refuses what that guards", old.guard));
                } else if old.carriage != Carriage::Done {
                    closing.push(old);
                }
            }
        }
        let closed_hosts = closing.iter().map(|old| old.through.clone()).collect();
        if twins.iter().any(is_read) && !old_guards.is_empty() {
            let old = self.old_side(api, None, &[], old_guards);
            let others = self.accepted_neighbours(&old);
            let findings = self.close_in_place(api, (twins, others), &mut routes, old);
            closing.extend(
                old_guards.iter().filter(|old| !old.closes_all() && old.closure(findings.iter()).is_some()),
            );
        }
        causes.extend(closing.iter().map(|old| {
            format!(
                "{}, and the twin cannot be brought up to date, so its rules that could match are closed",
                old.guard
            )
        }));
        let is_closed =
            |(route, live): (&Stored, &LiveObject)| route.spec != stored(live.kind, &live.object).spec;
        if causes.is_empty() && routes.iter().zip(twins).any(is_closed) {
            causes.push("the twin cannot be brought up to date, so it refuses what could get round a guard on its hosts".into());
        }
        Frozen { routes, closed_hosts, causes }
    }

    fn has_a_host_of(&self, objects: &[LiveObject]) -> bool {
        let mut theirs = objects.iter().flat_map(LiveObject::hosts);
        theirs.any(|theirs| self.route.hosts().any(|name| *name == theirs || admits(&theirs, name)))
    }

    /// What the route itself guards, as a table for each of its hosts. Its siblings' narrower rules take requests from it.
    fn its_guards(&self) -> OldSide<'_> {
        let hosts = self.hosts();
        let (own, siblings) = (source_of(self.route), self.siblings(&hosts));
        let routes = || [self.route].into_iter().chain(&siblings).map(|route| (source_of(route), route));
        let table = |host: &Host<'_>| {
            let mut table = OldHost::on_paper(&host.name, |name| fit::table_of(routes(), name));
            table
                .entries_mut()
                .filter(|entry| entry.source.as_ref() != Some(&own))
                .for_each(|entry| entry.guards.clear());
            OldHost { counts: WhatCounts::Guards, ..table }
        };
        OldSide { tables: hosts.iter().map(table).collect(), hosts, stands_for: Vec::new() }
    }

    fn close_in_place(
        &self,
        api: RouteApi,
        (twins, mut others): (&[LiveObject], Vec<LiveObject>),
        routes: &mut Vec<Stored>,
        mut old: OldSide<'_>,
    ) -> Vec<fit::Finding> {
        let (count, settings) = (routes.len(), &attached_to(&self.class.spec, twins));
        let target = self.gateway_target(settings);
        let mut own = routes.clone();
        // They may be those of the route that it succeeds.
        let is_theirs = |live: &&LiveObject| twins.iter().any(|twin| twin.route_name() == live.route_name());
        let all = self.input.live_routes();
        let supports = all
            .iter()
            .filter(is_theirs)
            .filter(|live| live.kind.api() == Some(api) && !live.kind.carries_traffic());
        own.extend(supports.map(|live| stored(live.kind, &live.object)));
        others.retain(|other| !twins.iter().any(|twin| twin.is(other)));
        let mut new = NewSide::new(
            (settings, &self.route.namespace),
            target.implementation,
            others,
            &own,
            self.input.snapshot,
        );
        old.keep_the_guards_of(&own, &mut new, self.input.snapshot);

        let route = Route {
            namespace: self.route.namespace.clone(),
            name: self.route.name.clone(),
            ..Route::default()
        };
        let mut twin =
            Twin { route, stands_for: old.stands_for.clone(), duty: fit::Duty::Guards, frozen: own };
        let target = Target::Gateway(target);
        let findings = new.ask(self.input.snapshot, |gateway| {
            fit::close_in_place(&mut twin, &old.tables, gateway, &|_, route| emit(route, &target))
        });
        twin.frozen.truncate(count);
        *routes = twin.frozen;
        findings
    }
}

/// What has to be closed in `twins`, which are one route's objects in `api` as they were last planned.
pub(crate) fn close_frozen(input: &Input<'_>, api: RouteApi, twins: &[LiveObject]) -> Option<Frozen> {
    let hosts = hosts_of(input, twins);
    leniently(input, twins.first()?.route_name(), |route| {
        let mut old_guards = route.old_guards(api, &hosts);
        old_guards.extend(route.newer_guards(&hosts));
        route.close_frozen(api, twins, &old_guards)
    })
}

/// Each host and path, without a trailing slash, that the route called `name` guards, even if it cannot be planned.
pub(crate) fn guarded_paths(input: &Input<'_>, name: &str) -> Vec<(String, String)> {
    let of_site = |site: &Site| {
        let paths = || site.rules.iter().map(|rule| rule.path.trim_end_matches('/').to_owned());
        site.hosts.iter().flat_map(|host| paths().map(|path| (host.clone(), path))).collect::<Vec<_>>()
    };
    let of_route = |route: &RouteInput<'_>| {
        route.route.sites.iter().filter(|site| site.refuses_requests()).flat_map(of_site).collect()
    };
    leniently(input, name, of_route).unwrap_or_default()
}

/// Whether [`close_for_guards`] can tell what the route called `name` guards, though it cannot be planned.
pub(crate) fn is_readable(input: &Input<'_>, name: &str) -> bool {
    leniently(input, name, |route| !route.route.sites.is_empty()) == Some(true)
}

/// What has to be closed in `objects`, whose route has left the spec. They stay for those `unwritten` routes that
/// have their hosts, and so must not serve what a neighbour of those guards.
pub(crate) fn close_for_successors(
    input: &Input<'_>,
    unwritten: &[&str],
    objects: &[LiveObject],
) -> Option<Frozen> {
    let (api, hosts) = (RouteApi::Gateway, hosts_of(input, objects));
    let for_neighbours = |successor: &RouteInput<'_>| {
        let close = || successor.close_frozen(api, objects, &successor.old_guards(api, &hosts));
        successor.has_a_host_of(objects).then(close)
    };
    unwritten.iter().find_map(|name| leniently(input, name, for_neighbours)?)
}

/// Closes in one route's `objects` at a Gateway what the `unwritten` routes guard, with a guard that those lack.
pub(crate) fn close_for_guards(
    input: &Input<'_>,
    unwritten: &[&str],
    objects: &[LiveObject],
    frozen: &mut Frozen,
) {
    let status = objects.first().and_then(|live| input.earlier_status(live.route_name()));
    let earlier = status.map_or(&[][..], |earlier| &earlier.guards);
    for named in Named::all(input.exposure).iter().filter(|named| unwritten.contains(&named.name)) {
        leniently(input, named.name, |route| {
            let guards = guard_digests(&named.entries, &route.class.spec.defaults);
            if !route.has_a_host_of(objects) || guards.iter().all(|digest| earlier.contains(digest)) {
                return;
            }
            let guarded = route.its_guards();
            // What its own live objects still take never reaches these.
            let others = guarded.accepted_routes(|_| true);
            if !route
                .close_in_place(RouteApi::Gateway, (objects, others), &mut frozen.routes, guarded)
                .is_empty()
            {
                frozen
                    .causes
                    .push(format!("{} cannot be written, so what it newly guards is closed", named.field()));
            }
        });
    }
}

fn hosts_of<'a>(input: &Input<'a>, objects: &[LiveObject]) -> Vec<Host<'a>> {
    let names: BTreeSet<_> = objects.iter().flat_map(LiveObject::hosts).collect();
    names.iter().map(|name| Host::new(name, input.snapshot)).collect()
}
