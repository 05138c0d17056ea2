//! The order of a route's patterns, for the implementations that try the longest first.

use std::collections::{HashMap, HashSet};

use crate::{
    Problem,
    route::{PathType, Route, Rule, Site},
};

/// A rule with a pattern. Equal patterns have the place of the first, and are tried together as equal paths are.
pub(super) struct Placed<'a> {
    pub(super) site: &'a Site,
    pub(super) rule: &'a Rule,
    pub(super) place: usize,
}

/// The patterns whose order matters to those of `site`, as they are written.
pub(super) fn linked_to<'a>(route: &'a Route, site: &Site) -> Vec<Placed<'a>> {
    placed(linked_sites(route, site))
}

/// Refuses a pattern that its place would move ahead of another on its hosts. It takes the route as given, since the
/// emitter's own copies of a site repeat every pattern.
pub(super) fn check(route: &Route) -> Result<(), Problem> {
    for site in route.sites.iter().filter(|site| site.rules.iter().any(has_a_place)) {
        let all = linked_to(route, site);
        for (at, pattern) in all.iter().enumerate().filter(|(_, pattern)| std::ptr::eq(pattern.site, site)) {
            let is_overtaken =
                |other: &&Placed<'_>| other.place > pattern.place && share_a_host(site, other.site);
            if let Some(overtaken) = all[pattern.place..at].iter().find(is_overtaken) {
                let between = &overtaken.rule.path;
                return Err(pattern.rule.field.unsupported(format!(
                    "it repeats a pattern with another between, and so would come before {between:?}; \
                     move the earlier one down beside it"
                )));
            }
        }
    }
    Ok(())
}

fn has_a_place(rule: &Rule) -> bool {
    rule.path_type == PathType::Regex && rule.above.is_none()
}

pub(super) fn share_a_host(one: &Site, other: &Site) -> bool {
    one.hosts.iter().any(|host| other.hosts.contains(host))
}

fn placed<'a>(sites: impl IntoIterator<Item = &'a Site>) -> Vec<Placed<'a>> {
    let rules = sites.into_iter().flat_map(|site| site.rules.iter().map(move |rule| (site, rule)));
    let patterns = rules.filter(|(_, rule)| has_a_place(rule));
    let mut places = HashMap::new();
    patterns
        .enumerate()
        .map(|(at, (site, rule))| Placed { site, rule, place: *places.entry(&rule.path).or_insert(at) })
        .collect()
}

/// Those that share a host with `site`, or with another of them.
fn linked_sites<'a>(route: &'a Route, site: &Site) -> Vec<&'a Site> {
    let mut hosts: HashSet<_> = site.hosts.iter().collect();
    let sites: Vec<_> = route.given_sites().into_iter().map(|(_, other)| other).collect();
    loop {
        let linked: Vec<_> = sites
            .iter()
            .copied()
            .filter(|other| other.hosts.iter().any(|host| hosts.contains(host)))
            .collect();
        let known = hosts.len();
        hosts.extend(linked.iter().flat_map(|other| &other.hosts));
        if hosts.len() == known {
            return linked;
        }
    }
}
