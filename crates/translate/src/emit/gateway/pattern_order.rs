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
pub(super) fn around<'a>(route: &'a Route, site: &Site) -> Vec<Placed<'a>> {
    placed(linked_sites(route, site))
}

/// Refuses a pattern of `site` that its place would move ahead of another on its hosts.
pub(super) fn check(route: &Route, site: &Site) -> Result<(), Problem> {
    let all = match site.addition {
        // Fitting finds and mends what an added site does to the others.
        Some(_) => placed([site]),
        None => placed(linked_sites(route, site).into_iter().filter(|other| other.addition.is_none())),
    };
    for (at, own) in all.iter().enumerate().filter(|(_, own)| std::ptr::eq(own.site, site)) {
        let mut between = all[own.place..at].iter();
        if between.any(|other| other.place > own.place && share_a_host(site, other.site)) {
            let message = "it repeats a pattern with another between; put the two side by side";
            return Err(own.rule.field.unsupported(message));
        }
    }
    Ok(())
}

pub(super) fn share_a_host(one: &Site, other: &Site) -> bool {
    one.hosts.iter().any(|host| other.hosts.contains(host))
}

fn placed<'a>(sites: impl IntoIterator<Item = &'a Site>) -> Vec<Placed<'a>> {
    let rules = sites.into_iter().flat_map(|site| site.rules.iter().map(move |rule| (site, rule)));
    let patterns = rules.filter(|(_, rule)| rule.path_type == PathType::Regex && rule.above.is_none());
    let mut places = HashMap::new();
    patterns
        .enumerate()
        .map(|(at, (site, rule))| Placed { site, rule, place: *places.entry(&rule.path).or_insert(at) })
        .collect()
}

/// Those that share a host with `site`, or with another of them.
fn linked_sites<'a>(route: &'a Route, site: &Site) -> Vec<&'a Site> {
    let mut hosts: HashSet<_> = site.hosts.iter().collect();
    loop {
        let sites = route.additions_first().map(|(_, other)| other);
        let linked: Vec<_> =
            sites.filter(|other| other.hosts.iter().any(|host| hosts.contains(host))).collect();
        let known = hosts.len();
        hosts.extend(linked.iter().flat_map(|other| &other.hosts));
        if hosts.len() == known {
            return linked;
        }
    }
}
