//! A route outside Ingress, fitted to the other routes on its hosts.

mod fences;
mod guards;
mod hand_made;
mod https;
mod old_guards;
mod rivals;

pub(in crate::plan) use old_guards::{OldGuard, Reach};
use portico_api::RouteApi;
use portico_translate::{
    Problem, Route,
    emit::{Manifest, Target, emit},
    route::{Aside, Purpose, Site},
};

use super::{ApiObjects, route::RouteInput};
use crate::plan::host::Host;

impl RouteInput<'_> {
    /// The route's objects in `api`, but for their owner's marks, and what was done for the neighbours' sake.
    pub(super) fn twin(&self, api: RouteApi) -> Result<(Vec<Manifest>, ApiObjects), Problem> {
        let (mut route, mut objects) = (self.route.clone(), ApiObjects::new(api));
        let hosts = self.hosts();
        if api == RouteApi::Gateway {
            self.check_one_kind(&hosts)?;
            self.inherit_https(&hosts, &mut route);
            objects.shadowed = self.yield_to_rivals(&hosts, &mut route);
            self.add_fences(&hosts, &mut route);
            objects.closed.extend(self.close_without_policy(&mut route));
        }
        let target = self.target(api, &route, &hosts)?;
        if let Target::Gateway(gateway) = &target {
            objects.pace = gateway.implementation.pace();
        }
        let mut manifests = emit(&route, &target)?;
        let old_guards = self.old_guards(api, &hosts);
        if !self.live_apis.contains(&api) {
            self.check_may_start(api, &old_guards)?;
        }
        if let Some(closed) = self.close(&route, &old_guards, &target)? {
            manifests = closed.manifests;
            objects.closed.extend(closed.causes);
        }
        if api == RouteApi::Gateway {
            objects.hand_made = self.hand_made_twins(&hosts, &manifests, old_guards.is_empty())?;
            manifests.retain(|_| objects.hand_made.is_empty());
            self.check_parents_exist(&manifests)?;
        } else {
            self.check_none_is_hand_made(&manifests)?;
        }
        Ok((manifests, objects))
    }

    pub(super) fn hosts(&self) -> Vec<Host<'_>> {
        let names: std::collections::BTreeSet<_> =
            self.route.hosts().filter(|_| !self.input.is_alone).collect();
        names.into_iter().map(|name| Host::new(name, self.input.snapshot)).collect()
    }
}

/// Changes what the route does on one host. A site that has other hosts too is split, if `edit` changes it.
fn edit_host(route: &mut Route, host: &str, mut edit: impl FnMut(&mut Site)) {
    for index in 0..route.sites.len() {
        let site = &mut route.sites[index];
        if site.hosts == [host] {
            edit(site);
        } else if site.hosts.iter().any(|own| own == host) {
            let mut edited = site.clone();
            edit(&mut edited);
            if edited != *site {
                site.hosts.retain(|own| own != host);
                route.sites.push(aside(edited, Purpose::Split, format!("{index} {host}"), host, host));
            }
        }
    }
}

/// `site` for `host` alone, on the listeners of the route's own host `listens_as`.
fn aside(site: Site, purpose: Purpose, identity: String, host: &str, listens_as: &str) -> Site {
    let aside = Aside { identity, listens_as: listens_as.to_owned(), purpose };
    Site { hosts: vec![host.to_owned()], aside: Some(aside), ..site }
}
