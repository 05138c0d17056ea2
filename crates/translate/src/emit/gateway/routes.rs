//! From sites to HTTPRoutes, GRPCRoutes and TLSRoutes, with their names.

use std::collections::BTreeSet;

use portico_api::{ANY_HOST, RouteApi, StringMap};

use super::{
    Emitter, Guarding, listeners,
    placement::{self, Column, Demand},
    types::{RouteRule, RouteSpec},
};
use crate::{
    ChildKind, Problem,
    emit::{Content, Manifest},
    names::{derived_name, has_role},
    route::{BodyLength, Site},
};

/// A site's rules, or its redirects to HTTPS, before they are shared out among objects.
pub(super) struct Draft<'a> {
    site: &'a Site,
    demand: Demand<'a>,
    serves: bool,
    role: &'static str,
    identity: String,
    /// How many manifests there were once all that it refers to had been added.
    after: usize,
}

impl Emitter<'_> {
    pub(super) fn draft<'s>(
        &mut self,
        index: usize,
        site: &'s Site,
        own: &listeners::ByHost<'_>,
    ) -> Result<[Draft<'s>; 2], Problem> {
        let kind = self.route_kind(site)?;
        let (mut rules, mut redirects) = (Vec::new(), Vec::new());
        let served = if self.has_only_plain_http(site) { &[][..] } else { &site.rules };
        for rule in served {
            let written = self.serving_rule(kind, site, rule)?;
            rules.extend(self.target.proxy().refusal(self, site, &written)?);
            rules.push(written);
        }
        // A redirect is the same for any body.
        for rule in site.rules.iter().filter(|rule| {
            site.redirects() && matches!(rule.body, None | Some(BodyLength::Within(_) | BodyLength::Any))
        }) {
            redirects.push(self.https_redirect(site, rule)?);
        }
        self.parents(site, &site.hosts, own)?;
        let (role, redirect, identity) = match (&site.addition, self.target.proxy().identity(self, index)) {
            (Some(addition), _) => ("aside", "aside-redirect", addition.identity.clone()),
            (None, Some(identity)) => ("guarded", "redirect", identity),
            (None, None) => ("", "redirect", index.to_string()),
        };
        let has_policies =
            self.target.implementation.facts().guards == Guarding::ByPolicy && site.is_guarded();
        let both = [(kind, role, rules, true), (ChildKind::HttpRoute, redirect, redirects, false)];
        Ok(both.map(|(kind, role, rules, serves)| {
            let groups = rules.into_iter().map(|rule| self.with_fallback(rule)).collect();
            let has_order = site.rules.iter().any(|rule| rule.above.is_none());
            let demand =
                Demand { kind, hosts: &site.hosts, groups, is_guarded: serves && has_policies, has_order };
            Draft { site, demand, serves, role, identity: identity.clone(), after: self.manifests.len() }
        }))
    }

    /// Adds each site's objects behind those that they refer to.
    pub(super) fn add_routes(
        &mut self,
        drafts: &[Draft<'_>],
        own: &listeners::ByHost<'_>,
    ) -> Result<(), Problem> {
        let (route, demands) = (self.route, drafts.iter().map(|draft| &draft.demand).collect::<Vec<_>>());
        let placed = placement::place(&demands, &self.target.existing, |at, existing| {
            // A site's role changes with the number of sites beside it.
            let roles = if ["", "guarded"].contains(&drafts[at].role) {
                &["", "guarded"][..]
            } else {
                &[drafts[at].role]
            };
            roles.iter().any(|role| has_role(&existing.name, &route.name, role))
        });
        let mut taken = BTreeSet::new();
        for (draft, columns) in drafts.iter().zip(&placed) {
            let homes = columns.iter().flat_map(|column| &column.objects).filter_map(|object| object.home);
            taken.extend(homes.map(|name| (draft.demand.kind, name.to_owned())));
        }
        let mut added = 0;
        for (drafts, placed) in drafts.chunks(2).zip(placed.chunks(2)) {
            let start = self.manifests.len();
            for part in 0..placed.iter().map(Vec::len).max().unwrap_or_default() {
                for (draft, columns) in drafts.iter().zip(placed) {
                    if let Some(column) = columns.get(part) {
                        self.add_column(draft, (part, column), own, &mut taken)?;
                    }
                }
            }
            let count = self.manifests.len() - start;
            self.manifests[drafts[0].after + added..].rotate_right(count);
            added += count;
        }
        Ok(())
    }

    fn add_column(
        &mut self,
        draft: &Draft<'_>,
        (host_part, column): (usize, &Column<'_>),
        own: &listeners::ByHost<'_>,
        taken: &mut BTreeSet<(ChildKind, String)>,
    ) -> Result<(), Problem> {
        let (Draft { site, demand, role, .. }, settings) = (draft, self.target.settings);
        let mut annotations =
            self.route.annotations_for(RouteApi::Gateway, settings.annotations.as_ref(), StringMap::new());
        annotations.extend(site.marks());
        let hostnames = if column.hosts.iter().any(|host| host == ANY_HOST) { &[] } else { &*column.hosts };
        let parent_refs = &if draft.serves {
            self.parents(site, &column.hosts, own)?
        } else {
            vec![self.gateway(settings.http_listener.as_ref())]
        };
        for (rule_part, object) in column.objects.iter().enumerate() {
            let mut identity = format!("{} {host_part} {rule_part}", draft.identity);
            let mut name = self.name(demand.kind, role, &identity);
            match object.home {
                Some(home) => home.clone_into(&mut name),
                None => {
                    while !taken.insert((demand.kind, name.clone())) {
                        identity.push('+');
                        name = derived_name(&self.route.name, role, &identity);
                    }
                }
            }
            if draft.serves {
                self.target.proxy().add_policies(self, site, demand.kind, &name)?;
            }
            let rules = &object.groups.iter().flat_map(|at| &demand.groups[*at]).collect::<Vec<_>>();
            let spec = Content::Spec(RouteSpec { parent_refs, hostnames, rules });
            let manifest = self.route.manifest(demand.kind, name, annotations.clone(), spec)?;
            self.manifests.push(Manifest { is_guard: draft.serves && site.refuses_requests(), ..manifest });
        }
        Ok(())
    }

    /// A Gateway may skip a rule that refers to a missing object, so that is followed by one with no backend.
    fn with_fallback(&self, rule: RouteRule) -> Vec<RouteRule> {
        let may_be_skipped =
            self.target.implementation.facts().guards == Guarding::ByFilter && rule.has_extension();
        let fallback =
            may_be_skipped.then(|| RouteRule { matches: rule.matches.clone(), ..RouteRule::default() });
        std::iter::once(rule).chain(fallback).collect()
    }
}
