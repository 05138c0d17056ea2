//! The Exposure's other routes around a route's hosts. They count before they have objects, so that no write opens a path.

use portico_api::{RouteApi, Via};
use portico_translate::{
    Route,
    emit::{emit, gateway::Stored},
    from_exposure::{Named, guard_digests},
    names::admits,
    route::Site,
};

use crate::{
    desired::route::{RouteInput, leniently},
    host::Host,
};

impl RouteInput<'_> {
    /// The siblings that may get requests for `hosts`, even if they cannot be planned.
    pub(super) fn siblings(&self, hosts: &[Host<'_>]) -> Vec<Route> {
        self.read(self.named_beside(hosts))
    }

    /// The siblings with their objects, if one of them has a guard, or has a wildcard over a guard of this route.
    pub(super) fn siblings_around_a_guard(&self, hosts: &[Host<'_>]) -> (Vec<Route>, Vec<Stored>) {
        let is_guarded = self.route.sites.iter().any(Site::is_guarded);
        let matters = |named: &Named<'_>| {
            !guard_digests(&named.entries, &self.class.spec.defaults).is_empty()
                || (is_guarded && hosts.iter().any(|host| has_a_wildcard_over(named, &host.name)))
        };
        let beside = self.named_beside(hosts);
        if !beside.iter().any(matters) {
            return Default::default();
        }
        let routes = self.read(beside);
        let objects = self.objects_of(&routes);
        (routes, objects)
    }

    pub(super) fn is_below_a_sibling(&self, host: &Host<'_>) -> bool {
        self.named_beside(std::slice::from_ref(host))
            .iter()
            .any(|named| has_a_wildcard_over(named, &host.name))
    }

    fn named_beside(&self, hosts: &[Host<'_>]) -> Vec<Named<'_>> {
        let is_here = |entry: &portico_api::Route| {
            let reaches = |name: &String| hosts.iter().any(|host| admits(name, &host.name));
            entry.hosts.is_empty() || entry.hosts.iter().any(reaches)
        };
        let mut all = Named::all(self.input.exposure);
        all.retain(|named| {
            named.name != self.route.name && named.entries.iter().any(|(_, entry)| is_here(entry))
        });
        all
    }

    fn read(&self, siblings: Vec<Named<'_>>) -> Vec<Route> {
        let read = |named: Named<'_>| leniently(self.input, named.name, |other| other.route.clone());
        siblings.into_iter().filter_map(read).collect()
    }

    /// What they are to have at a Gateway, before they make room for any neighbour.
    pub(super) fn objects_of(&self, siblings: &[Route]) -> Vec<Stored> {
        let emitted = |sibling: &RouteInput<'_>| {
            // This route may be attached to a listener that the sibling brings.
            let (mut route, hosts) = (sibling.route.clone(), sibling.hosts());
            sibling.inherit_https(&hosts, &mut route);
            emit(&route, &sibling.target(RouteApi::Gateway, &route, &hosts).ok()?).ok()
        };
        let manifests =
            siblings.iter().filter_map(|route| leniently(self.input, &route.name, emitted)?).flatten();
        manifests.map(|manifest| Stored::planned(&self.route.namespace, &manifest)).collect()
    }
}

/// Only one that may be at a Gateway counts.
fn has_a_wildcard_over(named: &Named<'_>, host: &str) -> bool {
    let mut hosts = named.entries.iter().flat_map(|(_, entry)| &entry.hosts);
    matches!(named.first().via, None | Some(Via::Auto | Via::Gateway))
        && hosts.any(|name| name != host && admits(name, host))
}
