//! Fits a twin to what its hosts do at the old address, by their tables.

use k8s_openapi::api::networking::v1::Ingress;
use portico_api::RouteApi;
use portico_translate::{
    Problem, Route,
    emit::{Manifest, Target, emit, gateway::Stored},
    fit::{self, Abilities, Fitted, OnGateway, OnPaper, Twin, Unfit},
    route::{Protocol, Site},
};

use super::{
    OldGuard,
    old_tables::{OldSide, source_of},
};
use crate::plan::{
    LiveObject,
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
        old_guards: &[OldGuard],
    ) -> Result<Option<Fitted>, Problem> {
        let planned = self.planned_ingresses();
        let is_exact = api == RouteApi::Gateway && planned.is_some() && self.mirrors_its_ingress();
        let fit =
            |is_exact| self.fit_as(api, (route, manifests), target, old_guards, (planned.clone(), is_exact));
        let fitted = match fit(is_exact) {
            // With no guard at stake, a neighbour's pattern need not stop the twin. The verdict is no.
            Err(Unfit::TooComplex(_)) if is_exact && old_guards.is_empty() => fit(false),
            fitted => fitted,
        };
        fitted.map_err(|unfit| match unfit {
            Unfit::Twin(_, problem) => problem,
            Unfit::TooComplex(host) => route.field.child("paths").unsupported(format_args!(
                "the rules for {host} are too complex to compare with the old address's; use simpler patterns, or fewer"
            )),
        })
    }

    fn fit_as(
        &self,
        api: RouteApi,
        (route, manifests): (&Route, &[Manifest]),
        target: &Target<'_>,
        old_guards: &[OldGuard],
        (planned, is_exact): (Option<Vec<Ingress>>, bool),
    ) -> Result<Option<Fitted>, Unfit> {
        let mut old = if is_exact || !old_guards.is_empty() {
            self.old_side(api, planned, old_guards)
        } else {
            OldSide::default()
        };
        let emit = &|_, route: &Route| emit(route, target);
        let twin = |old: &OldSide<'_>| Twin {
            route: route.clone(),
            stands_for: old.stands_for.clone(),
            is_exact,
            frozen: Vec::new(),
        };
        let fitted = if let (Target::Gateway(target), Some(settings)) = (target, &self.class.spec.gateway) {
            if target.implementation.abilities().patterns {
                self.add_routes_on_paper(route, is_exact, &mut old);
            }
            if old.tables.is_empty() {
                return Ok(None);
            }
            let own: Vec<_> =
                manifests.iter().map(|manifest| Stored::planned(&route.namespace, manifest)).collect();
            let others = self.accepted_neighbours(&old);
            let is_a_twin = |live: &&LiveObject| old.has_the_ingress_of(live);
            let twins: Vec<_> = others.iter().filter(is_a_twin).map(old_side::source).collect();
            let mut new = NewSide::new(
                (settings, &route.namespace),
                target.implementation,
                others,
                &own,
                self.input.snapshot,
            );
            old.keep_the_guards_of(&own, &mut new);
            let created = self
                .live_in(api)
                .map(|live| (old_side::source(live), live.object.created().as_second()))
                .collect();
            new.ask(|gateway| {
                fit::fit(vec![twin(&old)], &old.tables, &OnGateway { gateway, emit, twins: &twins, created })
            })
        } else if old.tables.is_empty() {
            return Ok(None);
        } else {
            let neighbours = self.neighbours_in(api, &old.hosts);
            let others = neighbours.iter().map(|route| (source_of(route), route)).collect();
            let own = |host: &str| fit::table_of([(source_of(route), route)].into_iter(), host);
            old.keep_guards(own);
            let abilities = Abilities { patterns: api == RouteApi::Istio, host_header: None };
            fit::fit(vec![twin(&old)], &old.tables, &OnPaper { abilities, emit, others })
        };
        fitted.map(Some)
    }

    /// Whether the twin has to do all that ingress-nginx does with its Ingress. Only a followed one lasts as long as
    /// its twin, and rules that went with a retired Ingress must not be what a verdict rested on.
    fn mirrors_its_ingress(&self) -> bool {
        let is_plain_http = |site: &Site| !site.is_passed_through() && !site.speaks(Protocol::Grpc);
        self.input.follows() && !self.input.is_alone && self.route.sites.iter().all(is_plain_http)
    }

    /// A neighbour's route keeps requests from this one only once the Gateway serves it.
    pub(super) fn accepted_neighbours(&self, old: &OldSide<'_>) -> Vec<LiveObject> {
        let routes = old.hosts.iter().flat_map(Host::gateway_routes_around);
        routes.filter(|live| !self.is_own(live) && was_accepted(&live.object)).collect()
    }
}
