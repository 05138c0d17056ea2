//! Fits a twin to what its hosts do at the old address, by their tables.

use std::collections::HashMap;

use portico_api::RouteApi;
use portico_translate::{
    Problem, Route,
    emit::{Manifest, Target, emit, gateway::Stored},
    fit::{self, Abilities, Fitted, OnPaper, Twin, Unfit},
    host::Source,
};

use super::{
    OldGuard,
    at_the_gateway::AtTheGateway,
    old_tables::{OldSide, source_of},
};
use crate::{
    LiveObject, closing,
    desired::route::RouteInput,
    host::{Host, old_side},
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
        if let Target::Gateway(target) = target {
            let objects =
                manifests.iter().map(|manifest| Stored::planned(&route.namespace, manifest)).collect();
            return AtTheGateway { input: self, hosts, target, emit, objects }.fit(route, old);
        }
        if old.tables.is_empty() {
            return Ok(None);
        }
        let neighbours = self.neighbours_in(api, &old.hosts);
        let others = neighbours.iter().map(|route| (source_of(route), route)).collect();
        old.keep_guards(|host| fit::table_of([(source_of(route), route)].into_iter(), host));
        let abilities = Abilities { patterns: api == RouteApi::Istio, host_header: None };
        fit::fit(&[old.twin(route)], &old.tables, &OnPaper { abilities, emit, others }).map(Some)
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
    /// The routes on its hosts that pass `include`. One keeps requests from another only once the Gateway serves it.
    /// What was closed in it in place may be opened again.
    pub(super) fn accepted_routes(&self, include: impl Fn(&LiveObject) -> bool) -> Vec<LiveObject> {
        let routes = self.hosts.iter().flat_map(Host::gateway_routes_around);
        routes
            .filter(|live| include(live) && was_accepted(&live.object))
            .map(|live| closing::as_written(&live))
            .collect()
    }

    pub(super) fn twin(&self, route: &Route) -> Twin {
        Twin { route: route.clone(), stands_for: self.stands_for.clone(), ..Twin::default() }
    }
}
