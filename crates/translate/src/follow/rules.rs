//! An Ingress's entries in one host's table, as rules.

use std::collections::{HashMap, HashSet};

use super::{Followed, OnHost};
use crate::{
    Lookup,
    fit::{Abilities, rules},
    host::{self, Entry, Guard, Location, Part, Paths, Scheme},
    route::{Action, Backend, Field, Rule},
};

/// What the rules of one site have in common.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Manner<'a> {
    pub(super) guards: &'a [Guard],
    /// Plain HTTP is redirected to HTTPS.
    pub(super) redirects: bool,
}

impl Followed<'_> {
    /// In the table's order. What no rule can say is left for the comparison to find.
    pub(super) fn rules<'e>(&self, host: &OnHost<'e>, abilities: Abilities) -> Vec<(Manner<'e>, Rule)> {
        let entries = host.entries;
        let to_https = entries.iter().filter(|entry| is_to_https(entry));
        let redirected: HashSet<_> = to_https.map(|entry| entry.paths.to_string()).collect();
        let answering: Vec<_> = entries
            .iter()
            .copied()
            .filter(|entry| !entry.is_unrouted && entry.scheme.is_none() && !is_to_https(entry))
            .collect();
        let mut by_paths = HashMap::<_, Vec<_>>::new();
        for entry in &answering {
            by_paths.entry(entry.paths.to_string()).or_default().push(*entry);
        }

        let (mut all, mut seen) = (Vec::new(), HashSet::new());
        for entry in answering {
            let mut others =
                other_half(&entry.paths).and_then(|paths| by_paths.get(&paths)).into_iter().flatten();
            if others.any(|other| do_alike(entry, other)) {
                continue;
            }
            // A pattern may outrank a stranger's longer path, so there fitting adds only those that do not.
            let plain =
                host.has_strangers.then(|| self.rule(entry, Abilities { patterns: false, ..abilities }));
            let plain = plain.flatten().filter(|rule| rule.action != Action::Refuse);
            let Some(rule) = plain.or_else(|| self.rule(entry, abilities)) else { continue };
            // nginx's own answers come before its redirect to HTTPS, but a client ends in the same place.
            let is_nginxs_own = entry.guards.is_empty() && !matches!(entry.action, host::Action::Forward(_));
            let redirects = if is_nginxs_own {
                !redirected.is_empty()
            } else {
                redirected.contains(&entry.paths.to_string())
            };
            let conditions: Vec<_> =
                entry.conditions.iter().map(|condition| format!("{condition:?}")).collect();
            if seen.insert((rule.path_type, rule.path.clone(), conditions)) {
                all.push((Manner { guards: &entry.guards, redirects }, rule));
            }
        }
        all
    }

    fn rule(&self, entry: &Entry, abilities: Abilities) -> Option<Rule> {
        let mut entry = entry.clone();
        let mut is_rewritten = false;
        if let host::Action::Forward(forward) = &mut entry.action {
            // A route cannot name another namespace's Service, so such a canary gets no share.
            forward.backends.retain(|(backend, _)| self.backend(backend).is_some());
            forward.backends.first()?;
            is_rewritten = !forward.rewrites.is_empty();
        }
        let field = Field(format!("the path {:?}", written(&entry.paths)));
        let rule = match rules::of_entry(&entry, &field, &|backend| self.backend(backend), abilities) {
            // Unless it is rewritten, the backend would get a path that was never meant for it.
            None if is_rewritten && entry.conditions.is_empty() => {
                rules::refusal(&entry.paths, abilities, Action::Refuse)?
            }
            rule => rule?,
        };
        Some(Rule { field, ..rule })
    }

    pub(super) fn backend(&self, named: &host::Backend) -> Option<Backend> {
        let host::Backend::Service { namespace, name, port } = named else { return None };
        if *namespace != self.source.namespace {
            return None;
        }
        let mut backend = Backend { service: name.clone(), given: Some(port.clone()), ..Backend::default() };
        if let Lookup::Found(service) = (self.services)(namespace, name) {
            backend.found = service.port(Some(port)).ok().cloned();
            (backend.address, backend.has_serving_cert) = (service.address, service.has_serving_cert);
        }
        Some(backend)
    }
}

/// Whether it is ingress-nginx's own redirect of plain HTTP.
fn is_to_https(entry: &Entry) -> bool {
    let host::Action::Redirect(host::Redirect { location: Location::Template { template, .. }, .. }) =
        &entry.action
    else {
        return false;
    };
    entry.scheme == Some(Scheme::Http) && template.0.starts_with(&[Part::Text("https://".into()), Part::Host])
}

/// ingress-nginx makes two locations of a prefix. This is the other, if one rule for that takes `paths` too.
fn other_half(paths: &Paths) -> Option<String> {
    match paths {
        Paths::Exact(path) if path != "/" => {
            Some(Paths::Starting(format!("{}/", path.trim_end_matches('/'))).to_string())
        }
        Paths::Matching(pattern) if pattern.text().ends_with('/') => {
            paths.to_string().strip_suffix('/').map(str::to_owned)
        }
        Paths::Exact(_) | Paths::Starting(_) | Paths::Below(_) | Paths::Matching(_) => None,
    }
}

fn do_alike(one: &Entry, other: &Entry) -> bool {
    (&one.action, &one.guards, &one.conditions) == (&other.action, &other.guards, &other.conditions)
}

/// Much as the Ingress has them.
fn written(paths: &Paths) -> &str {
    match paths {
        Paths::Exact(path) => path,
        Paths::Starting(start) | Paths::Below(start) => crate::route::rooted(start.trim_end_matches('/')),
        Paths::Matching(pattern) => pattern.text().trim_start_matches("(?i)").trim_start_matches('^'),
    }
}

/// The plainest request for any of the entries' paths.
pub(super) fn plainest(entries: &[&Entry]) -> Option<String> {
    let routed = entries.iter().filter(|entry| !entry.is_unrouted);
    let paths = routed.take(8).filter_map(|entry| match &entry.paths {
        Paths::Matching(pattern) => crate::pattern::examples(pattern.text()).into_iter().next(),
        plain => Some(written(plain).to_owned()),
    });
    paths.filter(|path| path.starts_with('/')).min_by_key(String::len).map(|path| format!("GET {path}"))
}
