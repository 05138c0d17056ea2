//! Fits a twin to what its hosts do at the old address, by their tables.

use std::collections::HashMap;

use portico_api::RouteApi;
use portico_translate::{
    Problem, Route,
    emit::{Manifest, Target, emit, gateway::Stored},
    fit::{self, Abilities, Fitted, OnGateway, OnPaper, Twin, Unfit},
    host::Source,
    kinds::AcceptedBy,
};

use super::{
    OldGuard,
    old_tables::{Company, OldSide, source_of},
};
use crate::{
    LiveObject, closing,
    desired::route::RouteInput,
    host::{Host, new_side::NewSide, old_side},
    observe::was_accepted,
};

impl RouteInput<'_> {
    /// `route` with the rules that it needs, if it needs any looking at. `manifests` are its objects without those.
    pub(super) fn fit(
        &self,
        api: RouteApi,
        (route, manifests): (&Route, &[Manifest]),
        target: &Target<'_>,
        surroundings: (&[Host<'_>], &[OldGuard]),
    ) -> Result<Option<Fitted>, Problem> {
        let fitted = self.fit_to_the_guards(api, (route, manifests), target, surroundings);
        fitted.map_err(|unfit| match unfit {
            Unfit::Twin(_, problem) => problem,
            Unfit::TooComplex(host) => route.field.child("paths").unsupported(format_args!(
                "the rules for {host} are too complex to compare with the old address's; use simpler patterns, or fewer"
            )),
        })
    }

    fn fit_to_the_guards(
        &self,
        api: RouteApi,
        (route, manifests): (&Route, &[Manifest]),
        target: &Target<'_>,
        (hosts, old_guards): (&[Host<'_>], &[OldGuard]),
    ) -> Result<Option<Fitted>, Unfit> {
        let mut old = if old_guards.is_empty() {
            OldSide::default()
        } else {
            self.old_side(api, self.planned_ingresses(), hosts, old_guards)
        };
        let emit = &|_, route: &Route| emit(route, target);
        let fitted = if let (Target::Gateway(target), Some(settings)) = (target, &self.class.spec.gateway) {
            let has_patterns = target.implementation.abilities().patterns;
            if has_patterns {
                self.add_routes_on_paper(route, hosts, Company::Neighbours, &mut old);
            }
            let (siblings, coming) =
                if has_patterns { self.siblings_around_a_guard(hosts) } else { Default::default() };
            if old.tables.is_empty() && siblings.is_empty() {
                return Ok(None);
            }
            let own: Vec<_> =
                manifests.iter().map(|manifest| Stored::planned(&route.namespace, manifest)).collect();
            let fit_beside = |route: &Route, mut old: OldSide<'_>, others: Vec<LiveObject>, coming| {
                let (snapshot, created) = (self.input.snapshot, self.ages());
                let twins: Vec<_> =
                    others.iter().filter(|live| live.is_a_twins()).map(old_side::source).collect();
                let mut new =
                    NewSide::new((settings, &route.namespace), target.implementation, others, &own, snapshot);
                new.add(coming);
                old.keep_the_guards_of(&own, &mut new, snapshot);
                new.ask(snapshot, |gateway| {
                    let ordered = old.tables.iter().filter_map(|host| gateway.in_its_own_order(&own, host));
                    old.tables.extend(ordered.collect::<Vec<_>>());
                    fit::fit(
                        &[twin(route, &old)],
                        &old.tables,
                        &OnGateway { gateway, emit, twins: &twins, created },
                    )
                })
            };
            // A neighbour that now takes an odd spelling of the Exposure's guarded paths can go at any moment.
            let (others, mut alone) = (self.accepted_neighbours(&old), OldSide::default());
            if has_patterns && !(others.is_empty() && siblings.is_empty()) {
                self.add_routes_on_paper(route, hosts, Company::Siblings(&siblings), &mut alone);
            }
            // The route may be attached to a sibling's listener.
            let has_listeners = |object: &&Stored| object.kind.row().accepted_by == AcceptedBy::Listeners;
            let listeners = coming.iter().filter(has_listeners).cloned().collect();
            let first = if alone.tables.is_empty() {
                None
            } else {
                fit_beside(route, alone, Vec::new(), coming)?.planned.pop()
            };
            fit_beside(first.as_ref().map_or(route, |planned| &planned.route), old, others, listeners)
        } else if old.tables.is_empty() {
            return Ok(None);
        } else {
            let neighbours = self.neighbours_in(api, &old.hosts);
            let others = neighbours.iter().map(|route| (source_of(route), route)).collect();
            let routes_table = |host: &str| fit::table_of([(source_of(route), route)].into_iter(), host);
            old.keep_guards(routes_table);
            let abilities = Abilities { patterns: api == RouteApi::Istio, host_header: None };
            fit::fit(&[twin(route, &old)], &old.tables, &OnPaper { abilities, emit, others })
        };
        fitted.map(Some)
    }

    /// When each of its objects at the Gateway was created.
    pub(super) fn ages(&self) -> HashMap<Source, i64> {
        let live = self.live_in(RouteApi::Gateway);
        live.map(|live| (old_side::source(live), live.object.created().as_second())).collect()
    }

    pub(super) fn accepted_neighbours(&self, old: &OldSide<'_>) -> Vec<LiveObject> {
        old.accepted_routes(|live| !self.is_own(live))
    }
}

impl OldSide<'_> {
    /// Those that `count`, of the routes on its hosts. One keeps requests from another only once the Gateway serves it.
    /// What was closed in it in place may be opened again.
    pub(super) fn accepted_routes(&self, counts: impl Fn(&LiveObject) -> bool) -> Vec<LiveObject> {
        let routes = self.hosts.iter().flat_map(Host::gateway_routes_around);
        routes
            .filter(|live| counts(live) && was_accepted(&live.object))
            .map(|live| closing::as_written(&live))
            .collect()
    }
}

fn twin(route: &Route, old: &OldSide<'_>) -> Twin {
    Twin {
        route: route.clone(),
        stands_for: old.stands_for.clone(),
        duty: fit::Duty::Guards,
        frozen: Vec::new(),
    }
}
