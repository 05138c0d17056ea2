//! The tables that a twin is fitted to: its hosts' Ingresses, with its own as they will be.

use std::{collections::BTreeSet, sync::Arc};

use k8s_openapi::{api::networking::v1::Ingress, apimachinery::pkg::apis::meta::v1::Time};
use portico_api::{ANY_HOST, EXPOSURE_LABEL, PortRef, RouteApi};
use portico_translate::{
    ChildKind, Route,
    emit::{emit, gateway::Stored},
    fit::{self, OldHost},
    host::{Action, Backend, Guard, Source, Table},
    names::admits,
    route::{Feature, Match, Site},
};
use serde_json::json;

use super::OldGuard;
use crate::{
    LiveObject, Snapshot,
    desired::route::RouteInput,
    host::{ExposureRoute, Host, new_side::NewSide, old_side},
};

/// The old address, as one twin has to see it.
#[derive(Default)]
pub(super) struct OldSide<'a> {
    pub(super) tables: Vec<OldHost>,
    /// The twin's hosts, and those below them that have a guard.
    pub(super) hosts: Vec<Host<'a>>,
    pub(super) stands_for: Vec<Source>,
}

/// Whose routes a table on paper has, beside the twin's own.
#[derive(Clone, Copy)]
pub(super) enum Company<'a> {
    /// The Exposure's own, whether or not they have objects yet.
    Siblings(&'a [Route]),
    Neighbours,
}

impl RouteInput<'_> {
    /// Its Ingresses as they will be after this pass. Nothing if it has none, or they cannot be kept up to date.
    pub(super) fn planned_ingresses(&self) -> Option<Vec<Ingress>> {
        let first = self.live_in(RouteApi::Ingress).min_by_key(|live| live.object.created())?;
        let owner =
            ExposureRoute { exposure: Arc::new(self.input.exposure.clone()), route: self.route.name.clone() };
        let is_released = |live: &LiveObject, annotation: (&str, &str)| {
            old_side::is_released(live, Some(&owner), &self.class.spec, annotation)
        };
        let manifests = emit(self.route, &self.target(RouteApi::Ingress, self.route, &[]).ok()?).ok()?;
        let ingresses =
            manifests.iter().filter(|manifest| manifest.kind == ChildKind::Ingress).map(|manifest| {
                let mut ingress: Ingress = serde_json::from_value(json!(manifest)).ok()?;
                let live =
                    self.live_in(RouteApi::Ingress).find(|live| live.object.name() == manifest.metadata.name);
                ingress.metadata.namespace = Some(self.route.namespace.clone());
                ingress.metadata.creation_timestamp = live.map(|live| Time(live.object.created()));
                old_side::release(&mut ingress, |annotation| is_released(first, annotation));
                Some(ingress)
            });
        ingresses.collect()
    }

    /// An Ingress with the route's plain paths, for a route that has none. It is the youngest, and so wins no tie.
    fn bare_ingress(&self) -> Option<Ingress> {
        let rules = self.route.sites.iter().flat_map(|site| site.hosts.iter().map(move |host| (host, site))).map(|(host, site)| {
            let paths = site.rules.iter().filter_map(|rule| {
                let path_type = match rule.meaning()? {
                    Match::Exact(_) => "Exact",
                    Match::Prefix(_) => "Prefix",
                    Match::Regex(_) => return None,
                };
                let backend = rule.backends().first().map(|to| json!({"name": to.service, "port": {"number": to.port_number()}}))?;
                Some(json!({"path": rule.path, "pathType": path_type, "backend": {"service": backend}}))
            });
            json!({"host": (host != ANY_HOST).then_some(host), "http": {"paths": paths.collect::<Vec<_>>()}})
        });
        // No Ingress can have this name.
        let metadata =
            json!({"namespace": self.route.namespace, "name": format!("{} as planned", self.route.name)});
        serde_json::from_value(json!({"metadata": metadata, "spec": {"rules": rules.collect::<Vec<_>>()}}))
            .ok()
    }

    /// `planned` takes the place of the route's own Ingresses, and `near` of the whole hosts of their names.
    pub(super) fn old_side<'a>(
        &'a self,
        api: RouteApi,
        planned: Option<Vec<Ingress>>,
        near: &[Host<'a>],
        old_guards: &[OldGuard],
    ) -> OldSide<'a> {
        let (class, snapshot) = (&self.class.spec, self.input.snapshot);
        let live = || self.live_in(RouteApi::Ingress).filter_map(|live| old_side::read(live, |_| false));
        let own = planned.unwrap_or_else(|| {
            if live().next().is_some() { live().collect() } else { Vec::from_iter(self.bare_ingress()) }
        });
        let name = |ingress: &Ingress| ingress.metadata.name.clone().unwrap_or_default();
        let stands_for = own.iter().map(|ingress| Source {
            kind: "Ingress",
            namespace: self.route.namespace.clone(),
            name: name(ingress),
        });
        let mut old = OldSide { stands_for: stands_for.collect(), ..OldSide::default() };
        let guarded = old_guards.iter().map(|guard| &guard.host);
        for name in self.route.hosts().chain(guarded).collect::<BTreeSet<_>>() {
            let host = near
                .iter()
                .find(|host| host.name == *name)
                .cloned()
                .unwrap_or_else(|| Host::new(name, snapshot));
            let mut ingresses = own.clone();
            for live in host
                .ingresses_around()
                .iter()
                .filter(|live| !self.is_own(live) && self.counts(api, &host, live))
            {
                // A guard that a route waives may have been replaced by a filter, so it counts until its twin serves.
                let has_a_route = ExposureRoute::of(live, snapshot).is_some();
                ingresses.extend(old_side::read(live, |annotation| {
                    !has_a_route && old_side::is_released(live, None, class, annotation)
                }));
            }
            let mut table = host.old_side(&ingresses, class);
            for guard in old_guards.iter().filter(|guard| guard.host == *name && guard.covers_host) {
                table
                    .entries_mut()
                    .for_each(|entry| entry.guards.push(Guard::Opaque { name: guard.guard.clone() }));
            }
            self.number_the_ports(&mut table);
            old.tables.push(table);
            old.hosts.push(host);
        }
        old
    }

    /// Where a Service is not known, the old side has a port's name and the twin an assumed number.
    fn number_the_ports(&self, host: &mut OldHost) {
        for entry in host.entries_mut() {
            let Action::Forward(forward) = &mut entry.action else { continue };
            for (backend, _) in &mut forward.backends {
                if let Backend::Service { namespace, name, port: port @ PortRef::Name(_) } = backend
                    && *namespace == self.route.namespace
                    && let Some(own) = self
                        .route
                        .backends()
                        .find(|backend| backend.service == *name && backend.given.as_ref() == Some(port))
                {
                    *port = PortRef::Number(own.port_number());
                }
            }
        }
    }

    /// With no Ingress left to say what a guard covers or where a rewrite leads, the Exposures' routes still do.
    pub(super) fn add_routes_on_paper<'a>(
        &self,
        route: &Route,
        hosts: &[Host<'a>],
        company: Company<'_>,
        old: &mut OldSide<'a>,
    ) {
        let route = &route.as_meant();
        let rewrites = route
            .rules()
            .flat_map(|rule| &rule.features)
            .any(|sourced| matches!(sourced.feature, Feature::Rewrite(_)));
        for host in hosts {
            let (neighbours, far_guard) = match company {
                Company::Siblings(siblings) => (siblings.to_vec(), None),
                Company::Neighbours => (
                    self.neighbours_in(RouteApi::Gateway, std::slice::from_ref(host)),
                    host.far_guard.as_ref(),
                ),
            };
            let sites = |route: &Route| {
                let reaching =
                    route.sites.iter().filter(|site| site.hosts.iter().any(|name| admits(name, &host.name)));
                reaching.map(Site::is_guarded).collect::<Vec<_>>()
            };
            // A wider route does not look at the hosts below it.
            let is_below_a_route = || {
                neighbours.iter().any(|other| fit::lies_over(other, &host.name))
                    || host.above().any(|above| above.gateway_routes().next().is_some())
            };
            let own = sites(route);
            let is_at_risk = rewrites || (own.contains(&true) && (own.len() > 1 || is_below_a_route()));
            if is_at_risk
                || far_guard.is_some()
                || neighbours.iter().any(|other| sites(other).contains(&true))
            {
                let routes = || [route].into_iter().chain(&neighbours).map(|route| (source_of(route), route));
                let mut table = OldHost::on_paper(&host.name, |name| fit::table_of(routes(), name));
                if let Some(far_guard) = far_guard {
                    table.tables[0].entries.insert(0, far_guard.clone());
                }
                old.tables.push(table);
                old.hosts.push(host.clone());
                old.stands_for.push(Source::clone(&source_of(route)));
            }
        }
    }

    /// The other Exposures' routes that have objects on `hosts` in `api`.
    pub(super) fn neighbours_in(&self, api: RouteApi, hosts: &[Host<'_>]) -> Vec<Route> {
        let twins = hosts
            .iter()
            .flat_map(|host| &host.routes)
            .filter(|live| live.kind.api() == Some(api) && !self.is_own(live));
        let mut seen = BTreeSet::new();
        let first = twins.filter(|live| {
            let exposure = live.object.labels().get(EXPOSURE_LABEL);
            seen.insert((live.object.namespace(), exposure, live.route_name()))
        });
        first
            .filter_map(|live| ExposureRoute::of(live, self.input.snapshot)?.typed(self.input.snapshot))
            .collect()
    }
}

impl OldSide<'_> {
    /// As [`Self::keep_guards`], for a twin at a Gateway that has the objects `own`.
    pub(super) fn keep_the_guards_of(&mut self, own: &[Stored], new: &mut NewSide, snapshot: &dyn Snapshot) {
        let hosts: Vec<_> = self.tables.iter().map(|host| host.plain_table().host.as_str()).collect();
        new.assume_served(own, &hosts, snapshot);
        new.ask(snapshot, |gateway| {
            self.keep_guards(|host| gateway.tables_of_only(own, &[host]).swap_remove(0));
        });
    }

    /// Leaves the twin's own entries just the guards that it has somewhere. Any other is waived, or is on its way
    /// out, or holds the twin already.
    pub(super) fn keep_guards(&mut self, own: impl Fn(&str) -> Table) {
        for table in self.tables.iter_mut().flat_map(|host| &mut host.tables) {
            let is_own = |source: &Source| self.stands_for.contains(source);
            let mut guarded = table
                .entries
                .iter_mut()
                .filter(|entry| !entry.guards.is_empty() && entry.source.as_deref().is_some_and(is_own))
                .peekable();
            if guarded.peek().is_none() {
                continue;
            }
            let mut kept: Vec<_> = own(&table.host).entries.into_iter().map(|entry| entry.guards).collect();
            kept.dedup();
            for entry in guarded {
                entry.guards.retain(|guard| kept.iter().any(|guards| guard.is_kept_by(guards)));
            }
        }
    }
}

pub(super) fn source_of(route: &Route) -> Arc<Source> {
    Arc::new(Source { kind: "Exposure", namespace: route.namespace.clone(), name: route.name.clone() })
}
