//! A host, and what is known of it before any request is sent.

use std::{collections::BTreeSet, time::Duration};

use portico_plan::Expected;
use portico_translate::{
    Route,
    emit::gateway::Implementation,
    guards,
    host::{self, Answer, Harmless, Kind},
    route::{Action, Feature, PathType, Protocol, Rule, Site},
};

use super::probe::Probe;

#[derive(Default)]
pub(crate) struct HostToVerify {
    pub(crate) name: String,
    pub(super) sites: Vec<Site>,
    /// Each as `namespace-name`.
    pub(super) services: BTreeSet<String>,
    pub(super) is_guarded: bool,
    /// Whether both addresses have one HTTPS port.
    pub(crate) skips_https: bool,
    /// The strictest rate limit: whose it is, and the time between requests that uses half of it.
    pub(super) limit: Option<(String, Duration)>,
    pub(crate) plan: Expected,
}

/// What the tables say of one request.
pub(super) struct Foretold {
    pub(super) old: Answer,
    pub(super) new: Answer,
    pub(super) harmless: Option<Harmless>,
}

impl HostToVerify {
    pub(crate) fn new(name: &str, routes: &[Route], plan: Expected) -> Self {
        let mut target = Self { name: name.to_owned(), plan, ..Self::default() };
        for route in routes {
            let mut annotations = route.annotations.ingress.iter().flatten();
            target.is_guarded |= annotations.any(|(key, value)| guards::scope(key, value).is_some());
            target
                .services
                .extend(route.backends().map(|backend| format!("{}-{}", route.namespace, backend.service)));
            // An alias or a host that redirects has no site of its own.
            let has_own = route.sites.iter().any(|site| site.hosts.contains(&target.name));
            for site in route.sites.iter().filter(|site| !has_own || site.hosts.contains(&target.name)) {
                target.is_guarded |= site.is_guarded();
                if let Some(interval) = interval(route, site)
                    && target.limit.as_ref().is_none_or(|(_, longest)| interval > *longest)
                {
                    target.limit = Some((format!("{}/{}", route.namespace, route.name), interval));
                }
                target.sites.push(site.clone());
            }
        }
        let has_a_guard = target.old_entries().any(|entry| !entry.guards.is_empty());
        target.is_guarded |= has_a_guard;
        target
    }

    pub(super) fn rules(&self) -> impl Iterator<Item = (&Site, &Rule)> {
        self.sites.iter().flat_map(|site| site.rules.iter().map(move |rule| (site, rule)))
    }

    pub(super) fn old_entries(&self) -> impl Iterator<Item = &host::Entry> {
        self.plan.tables.iter().flat_map(|[old, _]| &old.entries)
    }

    fn forwards(&self, chosen: impl Fn(&host::Forward) -> bool) -> bool {
        self.old_entries()
            .any(|entry| matches!(&entry.action, host::Action::Forward(forward) if chosen(forward)))
    }

    pub(super) fn is_weighted(&self) -> bool {
        self.rules().any(|(_, rule)| matches!(rule.action, Action::Split(_)))
            || self.forwards(|forward| forward.backends.len() > 1)
    }

    pub(super) fn is_passed_through(&self) -> bool {
        self.sites.iter().any(Site::is_passed_through) || self.forwards(|forward| forward.is_passed_through)
    }

    pub(super) fn speaks_grpc(&self) -> bool {
        self.sites.iter().any(|site| site.speaks(Protocol::Grpc))
    }

    /// Whether ingress-nginx reads its paths as patterns, which ignore case and need not end at a slash.
    pub(super) fn has_patterns(&self) -> bool {
        self.rules().any(|(_, rule)| rule.path_type == PathType::Regex || rule.rewrite().is_some())
            || self.old_entries().any(|entry| matches!(entry.paths, host::Paths::Matching(_)))
    }

    /// Whether its twins match each path as ingress-nginx does. That takes patterns.
    pub(super) fn is_exact(&self) -> bool {
        self.plan.is_followed && self.plan.implementation != Implementation::Standard
    }

    pub(crate) fn has_tls(&self) -> bool {
        self.sites.iter().any(|site| site.tls.is_some())
    }

    /// Whether a rule has this path and a slash, which ingress-nginx then adds.
    pub(super) fn adds_slash_to(&self, path: &str) -> bool {
        self.rules().any(|(_, rule)| rule.path.strip_suffix('/') == Some(path))
    }

    pub(super) fn is_http_only(&self) -> bool {
        !self.has_tls() && self.sites.iter().any(|site| site.http_only)
    }

    pub(super) fn foretell(&self, probe: &Probe) -> Option<Foretold> {
        let ([old, new], request) = (self.plan.tables.as_ref()?, probe.request());
        let harmless = match host::compare_request(old, new, &request) {
            Some(Kind::Harmless(harmless)) => Some(harmless),
            Some(Kind::Opens(_) | Kind::Changes(_)) | None => None,
        };
        Some(Foretold { old: old.answer(&request), new: new.answer(&request), harmless })
    }
}

impl Foretold {
    /// Whether the old side keeps the request from a backend on purpose, or may.
    pub(super) fn is_guarded(&self) -> bool {
        let is_closed = matches!(self.old.outcome, host::Outcome::Respond(401..)) && !self.old.is_unrouted;
        is_closed || !self.old.guards.is_empty()
    }
}

fn interval(route: &Route, site: &Site) -> Option<Duration> {
    let of_fields = site.features.iter().filter_map(|sourced| match &sourced.feature {
        Feature::RateLimit(limit) => {
            Some(limit.requests.map_or(Duration::ZERO, |count| limit.per * 2 / count.max(1)))
        }
        _ => None,
    });
    // No field can say two rates, so those are still annotations.
    let of_annotations = route.annotations.ingress.iter().flatten().filter_map(|(key, value)| {
        let (_, seconds) =
            [("/limit-rps", 2), ("/limit-rpm", 120)].into_iter().find(|(end, _)| key.ends_with(end))?;
        Duration::from_secs(seconds).checked_div(value.trim().parse().ok()?)
    });
    of_fields.chain(of_annotations).max()
}
