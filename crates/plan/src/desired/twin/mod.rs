//! A route outside Ingress, fitted to the other routes on its hosts.

mod at_the_gateway;
mod fences;
mod fitting;
mod frozen;
mod guards;
mod hand_made;
mod https;
mod old_guards;
mod old_tables;
mod placing;
mod shadowed;
mod siblings;

use std::{cell::LazyCell, collections::BTreeSet};

pub(crate) use frozen::{close_for_guards, close_for_successors, close_frozen, guarded_paths, is_readable};
use old_guards::{Carriage, OldGuard};
use portico_api::{Reason, RouteApi};
use portico_translate::{
    Problem, Route,
    emit::{
        Manifest, Target, emit,
        gateway::{GatewayTarget, awaited_gate, unlimited_guesses},
    },
    fit::{has_an_open_end, plain_start},
    route::{Match, Rule},
};

use super::{ApiObjects, route::RouteInput};
use crate::{host::Host, joined, policies::close_unguarded};

impl<'a> RouteInput<'a> {
    /// The route's objects in `api`, but for their owner's marks, and what was done for the neighbours' sake.
    pub(super) fn twin(&self, api: RouteApi) -> Result<(Vec<Manifest>, ApiObjects), Problem> {
        let (mut route, mut objects) = (self.route.clone(), ApiObjects::new(api));
        let hosts = self.hosts();
        let near: Vec<_> =
            hosts.iter().map(|host| host.near(|| self.starts(&host.name), &self.class.spec)).collect();
        portico_translate::nginx::settings::impose(&mut route, &self.class.spec);
        if api == RouteApi::Gateway {
            self.check_one_kind(&hosts)?;
            self.inherit_https(&hosts, &mut route);
            objects.shadowed = self.drop_shadowed(&near, &mut route);
            objects.closed.extend(self.close_without_policy(&mut route));
        }
        let target = self.target(api, &route, &hosts)?;
        if let Target::Gateway(gateway) = &target {
            self.note_what_the_gateway_lacks(&route, gateway, &mut objects);
        }
        let mut manifests = emit(&route, &target)?;
        let sites = route.sites.len();
        objects.closed.extend(self.add_fences(&hosts, &mut route, &target));
        if route.sites.len() > sites {
            manifests = emit(&route, &target)?;
        }
        let (old_guards, is_new) = (self.old_guards(api, &near), !self.live_apis.contains(&api));
        let all_old_guards = LazyCell::new(|| self.old_guards(api, &hosts));
        if is_new {
            // Any guard holds a host's first twin. After that, a crowded host's far ones hold only its Move.
            let is_first =
                hosts.iter().any(|host| host.routes.iter().all(|live| live.kind.api() != Some(api)));
            self.check_may_start(if is_first { &all_old_guards } else { &old_guards })?;
        }
        let closed_hosts: Vec<_> =
            old_guards.iter().filter(|old| old.closes_all()).map(|old| &old.host).collect();
        if !closed_hosts.is_empty() {
            for host in closed_hosts {
                route.edit_host(host, guards::close);
            }
            manifests = emit(&route, &target)?;
        }
        let fitted = self.fit(api, (&route, &manifests), &target, (&near, &old_guards))?;
        let findings = fitted.iter().flat_map(|fitted| &fitted.closed).map(|(_, finding)| finding);
        let closures: Vec<_> = old_guards.iter().filter_map(|old| old.closure(findings.clone())).collect();
        objects.closed.extend(closures.iter().map(ToString::to_string));
        objects.closed_for = closures.iter().map(|closure| closure.old.digest()).collect();
        let planned = fitted.and_then(|mut fitted| fitted.planned.pop());
        if is_new {
            let closes_its_own =
                api != RouteApi::Gateway || planned.as_ref().is_some_and(|twin| twin.has_closed);
            self.check_starts_open(&closures, closes_its_own)?;
        }
        manifests = planned.map_or(manifests, |twin| twin.manifests);
        if let Target::Gateway(gateway) = &target {
            objects.hand_made = self.hand_made_twins(&near, &manifests, || all_old_guards.is_empty())?;
            if !objects.hand_made.is_empty() {
                manifests.clear();
            }
            objects.closed.extend(self.check_references(&mut manifests, gateway)?);
        } else {
            self.check_none_is_hand_made(&manifests)?;
        }
        Ok((manifests, objects))
    }

    fn note_what_the_gateway_lacks(
        &self,
        route: &Route,
        gateway: &GatewayTarget<'_>,
        objects: &mut ApiObjects,
    ) {
        objects.pace = gateway.implementation.pace();
        objects.closed.extend(awaited_gate(route, gateway).map(|problem| problem.to_string()));
        // Without a cluster, an Ingress that is to be adopted is not among the live objects.
        let is_moving = self.live_in(RouteApi::Ingress).next().is_some()
            || (self.input.exposure.spec.adopt && self.live.is_empty());
        if is_moving && self.follows_nginx() {
            objects.weakened = unlimited_guesses(route, gateway);
        }
    }

    /// Checks what the objects name. Closes the rules whose guards are not in force, and says why.
    fn check_references(
        &self,
        manifests: &mut [Manifest],
        gateway: &GatewayTarget<'_>,
    ) -> Result<BTreeSet<String>, Problem> {
        let (route, snapshot) = (&self.route, self.input.snapshot);
        self.check_parents_exist(manifests)?;
        joined::check(manifests, &route.namespace, gateway.implementation, snapshot)
            .map_err(|cause| Problem::new(Reason::Conflict, &route.field, cause))?;
        if !snapshot.has_controllers() {
            return Ok(BTreeSet::new());
        }
        Ok(close_unguarded(manifests, &route.namespace, snapshot))
    }

    /// What the paths start with that it is to have on `host`, or has now.
    fn starts(&self, host: &str) -> Vec<String> {
        // With a fixed end, dots may lead to one far guard and not to the entry that stands for them all.
        let start = |rule: &Rule| match rule.meaning() {
            Some(Match::Regex(pattern)) if !has_an_open_end(pattern) => String::new(),
            _ => plain_start(&rule.path),
        };
        let planned = self.route.rules().map(start);
        let live = self.live.iter().filter(|live| live.hosts().iter().any(|name| name == host));
        let of_all_paths = self.route.default_backend().map(|_| String::new());
        planned.chain(of_all_paths).chain(live.flat_map(|live| live.outline(host).starts)).collect()
    }

    pub(super) fn hosts(&self) -> Vec<Host<'a>> {
        if self.input.is_alone {
            return Vec::new();
        }
        let names: BTreeSet<_> = self.route.hosts().collect();
        names.into_iter().map(|name| Host::new(name, self.input.snapshot)).collect()
    }
}
