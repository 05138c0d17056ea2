//! Routes on one host that Gateway API would settle otherwise than the old address did, or not at all.

use std::{cmp::Reverse, collections::BTreeSet};

use portico_api::{Reason, RouteApi};
use portico_translate::{
    ChildKind, Problem, Route,
    emit::{Content, Manifest, gateway::ParentRef},
    route::{Protocol, Site},
};
use serde::Deserialize;

use crate::plan::{
    LiveObject,
    desired::route::RouteInput,
    host::{ExposureRoute, Host},
    observe::{IngressView, Path, missing_parent, parents, rules},
};

impl RouteInput<'_> {
    /// Drops the paths that an older Ingress also has, and so gets at the old address. Returns them.
    pub(super) fn yield_to_rivals(&self, hosts: &[Host<'_>], route: &mut Route) -> Vec<String> {
        let earlier =
            self.input.earlier_status(&self.route.name).map_or(&[][..], |earlier| &earlier.shadowed);
        let is_live = self.live_apis.contains(&RouteApi::Gateway);
        let mut shadowed = BTreeSet::new();
        for host in hosts.iter().filter(|host| host.routes.iter().any(|live| !self.is_own(live))) {
            let ingresses = host.ingresses();
            let theirs = host.gateway_routes().filter(|live| {
                !self.is_own(live) && (live.is_a_twins() || ExposureRoute::of(live, host.snapshot).is_some())
            });
            let served: Vec<_> = theirs
                .flat_map(|live| rules(&live.object))
                .filter(|rule| !rule.is_conditional && !rule.backends.is_empty())
                .map(|rule| rule.path)
                .collect();
            let mut loses = |path: Path| {
                let name = format!("{}{path}", host.name);
                let mut having = ingresses.iter().filter(|(_, view)| {
                    view.paths.iter().any(|own| own.path == path && own.backend.is_some())
                });
                let is_lost =
                    match having.clone().filter(|(live, _)| self.is_own(live)).min_by_key(|own| rank(own)) {
                        // A twin that serves keeps a path until the winner's twin has it.
                        Some(own) => {
                            having.any(|other| {
                                !self.is_own(other.0)
                                    && other
                                        .1
                                        .class
                                        .as_ref()
                                        .zip(own.1.class.as_ref())
                                        .is_none_or(|(theirs, ours)| theirs == ours)
                                    && rank(other) < rank(own)
                            }) && (!is_live || earlier.contains(&name) || served.contains(&path))
                        }
                        None => earlier.contains(&name) && served.contains(&path),
                    };
                shadowed.extend(is_lost.then_some(name));
                is_lost
            };
            route.edit_host(&host.name, |site| site.rules.retain(|rule| !loses(Path::of(rule))));
        }
        shadowed.into_iter().collect()
    }

    /// Where an HTTPRoute and a GRPCRoute share a host, a gateway rejects one of them. A TLSRoute takes all of the
    /// host's connections, past the other's guards.
    pub(super) fn check_one_kind(&self, hosts: &[Host<'_>]) -> Result<(), Problem> {
        let kind = |site: &Site| {
            if site.is_passed_through() {
                ChildKind::TlsRoute
            } else if site.speaks(Protocol::Grpc) {
                ChildKind::GrpcRoute
            } else {
                ChildKind::HttpRoute
            }
        };
        let earlier =
            self.earlier.iter().filter(|own| own.apis().any(|objects| objects.api == RouteApi::Gateway));
        let planned: Vec<_> =
            earlier.flat_map(|own| &own.route).chain([self.route]).flat_map(|route| &route.sites).collect();
        for host in hosts {
            let forwards =
                |live: &&LiveObject| rules(&live.object).iter().any(|rule| !rule.backends.is_empty());
            for site in self.route.sites.iter().filter(|site| site.hosts.contains(&host.name)) {
                let is_live =
                    host.of_kind(kind(site)).filter(|live| self.is_own(live)).any(|live| forwards(&live));
                let mut live = host
                    .gateway_routes()
                    .chain(host.of_kind(ChildKind::TlsRoute))
                    .filter(|live| live.kind != kind(site) && !self.is_own(live));
                let clashes = live.any(|live| forwards(&live))
                    || planned
                        .iter()
                        .any(|other| kind(other) != kind(site) && other.hosts.contains(&host.name));
                if clashes && !is_live {
                    let message = format_args!(
                        "a gateway takes one kind of route for {}; give gRPC or passthrough a host of its own",
                        host.name
                    );
                    return Err(site.field.child("protocol").unsupported(message));
                }
            }
        }
        Ok(())
    }

    /// A route that is being served is not moved to a Gateway or a listener that does not exist.
    pub(super) fn check_parents_exist(&self, manifests: &[Manifest]) -> Result<(), Problem> {
        let missing = |parent: &ParentRef| missing_parent(parent, &self.route.namespace, self.input.snapshot);
        let live: Vec<_> = self
            .live_in(RouteApi::Gateway)
            .filter(|live| live.kind.carries_traffic())
            .flat_map(|live| parents(&live.object))
            .collect();
        if live.iter().all(|parent| missing(parent).is_some()) {
            return Ok(());
        }
        let planned = manifests.iter().filter_map(|manifest| match &manifest.content {
            Content::Spec(spec) => Vec::<ParentRef>::deserialize(&spec["parentRefs"]).ok(),
            Content::Data(_) => None,
        });
        let is_made_now = |parent: &ParentRef| {
            manifests.iter().any(|own| own.kind.name() == parent.kind && own.metadata.name == parent.name)
        };
        match planned
            .flatten()
            .filter(|parent| !live.contains(parent) && !is_made_now(parent))
            .find_map(|parent| missing(&parent))
        {
            Some(what) => {
                let message = format_args!(
                    "the live route is not moved to {what}; create that, or correct {}",
                    self.class
                );
                Err(Problem::new(Reason::GatewayNotFound, self.route.field.child("via"), message))
            }
            None => Ok(()),
        }
    }
}

/// ingress-nginx takes the oldest and, of one age, the last by name. A canary only ever takes a share.
fn rank((live, view): &(&LiveObject, IngressView)) -> impl Ord + use<> {
    (view.is_canary, live.object.created(), Reverse(live.object.key().to_string()))
}
