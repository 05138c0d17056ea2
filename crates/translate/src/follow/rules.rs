//! An Ingress's entries in one host's table, as rules.

use std::collections::{HashMap, HashSet};

use k8s_openapi::api::networking::v1::IngressServiceBackend;

use super::{Followed, OnHost};
use crate::{
    Lookup,
    emit::Abilities,
    fit::rules,
    host,
    host::{Entry, Guard, Location, Part, Paths, Scheme},
    nginx,
    nginx::{PREFIX, snippet::constants::Constants},
    route::{Action, Field, Rule},
    service::Backend,
};

/// What the rules of one site have in common.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Manner<'a> {
    pub(super) guards: &'a [Guard],
    pub(super) max_length: Option<u64>,
    /// Plain HTTP is redirected to HTTPS.
    pub(super) redirects: bool,
    /// nginx gives its own answer before it would answer a preflight, so no CORS filter may come first.
    pub(super) precedes_cors: bool,
    /// What a snippet's `$service_name` stands for, if the snippet has such variables and that is certain.
    pub(super) service: Option<&'a IngressServiceBackend>,
}

impl Followed<'_> {
    /// In the table's order. What no rule can say is left for the comparison to find.
    pub(super) fn rules<'e>(&'e self, host: &OnHost<'e>, abilities: Abilities) -> Vec<(Manner<'e>, Rule)> {
        let entries = host.entries;
        let to_https = entries.iter().filter(|entry| is_to_https(entry));
        let redirected: HashSet<_> = to_https.map(|entry| entry.paths.to_string()).collect();
        let redirects_all = entries.iter().any(|entry| is_to_https(entry) && entry.paths == Paths::all());

        let mut by_paths = HashMap::<_, Vec<_>>::new();
        for entry in entries.iter().filter(|entry| self.is_answering(entry)) {
            by_paths.entry(entry.paths.to_string()).or_default().push(*entry);
        }

        let (mut all, mut seen) = (Vec::new(), HashSet::new());
        let mut with_cors = HashSet::new();
        for entry in entries.iter().copied() {
            if self.answers_a_preflight(entry) {
                with_cors.insert(entry.paths.to_string());
            }
            if !self.is_answering(entry) {
                continue;
            }
            let mut others =
                other_half(&entry.paths).and_then(|paths| by_paths.get(&paths)).into_iter().flatten();
            if others.any(|other| do_alike(entry, other)) {
                continue;
            }
            // A pattern may outrank a stranger's longer path, so there fitting adds only those that do not.
            let plain = host
                .has_strangers
                .then(|| self.rule(entry, host.name, Abilities { patterns: false, ..abilities }));
            let plain = plain.flatten().filter(|rule| rule.action != Action::Refuse);
            let Some(rule) = plain.or_else(|| self.rule(entry, host.name, abilities)) else { continue };
            // nginx's own answers come before its redirect to HTTPS, but a client ends in the same place.
            let is_nginxs_own = entry.guards.is_empty() && !entry.forwards();
            let redirects = if is_nginxs_own {
                !redirected.is_empty()
            } else {
                redirects_all || redirected.contains(&entry.paths.to_string())
            };
            let conditions: Vec<_> = rule.conditions().map(|condition| format!("{condition:?}")).collect();
            if seen.insert((rule.path_type, rule.path.clone(), conditions)) {
                let service =
                    rule.backends().first().and_then(|_| self.named_service(host.name, &entry.paths));
                let precedes_cors =
                    self.has_cors() && !entry.forwards() && !with_cors.contains(&entry.paths.to_string());
                let (guards, max_length) = (&entry.guards, entry.max_length);
                all.push((Manner { guards, max_length, redirects, precedes_cors, service }, rule));
            }
        }
        all
    }

    /// ingress-nginx names the Service of the first path with a location's text, whichever gets the request.
    fn named_service(&self, host: &str, paths: &Paths) -> Option<&IngressServiceBackend> {
        self.annotations()
            .get(&[PREFIX, "configuration-snippet"].concat())
            .filter(|text| Constants::are_in(text))?;
        let text = written(paths).trim_end_matches('/');
        let mut alike = self
            .paths_on(host)
            .filter(|path| path.path.as_deref().unwrap_or_default().trim_end_matches('/') == text);
        let first = alike.next()?;
        // A table does not tell `/a` from `/a/`.
        alike
            .all(|other| other.path == first.path || other.backend == first.backend)
            .then_some(first.backend.service.as_ref()?)
    }

    fn has_cors(&self) -> bool {
        self.annotations().get(&[PREFIX, "enable-cors"].concat()).is_some_and(|value| nginx::is_on(value))
    }

    fn answers_a_preflight(&self, entry: &Entry) -> bool {
        entry.action == host::Action::Respond(204) && self.has_cors()
    }

    /// Whether it is to have a rule. The redirect to HTTPS is a site's, and the answer to a preflight a filter's.
    fn is_answering(&self, entry: &Entry) -> bool {
        let is_routed = !entry.is_unrouted && entry.scheme.is_none() && !is_to_https(entry);
        let is_for_any_method = || entry.conditions.contains(&host::Condition::any_method());
        is_routed
            && !self.answers_a_preflight(entry)
            && (entry.conditions.is_empty() || (!is_for_any_method() && rules::is_met(entry)))
    }

    /// Whether it answers some requests by itself in a way that no rule can say.
    pub(super) fn has_an_unsaid_answer(&self, host: &OnHost<'_>) -> bool {
        let mut answers = host.entries.iter().filter(|entry| !entry.forwards() && self.is_answering(entry));
        answers.any(|entry| self.rule(entry, host.name, self.abilities).is_none())
    }

    fn rule(&self, entry: &Entry, host: &str, abilities: Abilities) -> Option<Rule> {
        let mut entry = entry.clone();
        let mut is_rewritten = false;
        if let host::Action::Forward(forward) = &mut entry.action {
            // A route cannot name another namespace's Service, so such a canary gets no share.
            forward.backends.retain(|(backend, _)| self.backend(backend).is_some());
            forward.backends.first()?;
            is_rewritten = !forward.rewrites.is_empty();
        }
        let field = Field(format!("the path {:?}", written(&entry.paths)));
        let rule = match rules::of_entry(&entry, (host, &field), &|backend| self.backend(backend), abilities)
        {
            // Unless it is rewritten, the backend would get a path that was never meant for it.
            None if is_rewritten && entry.conditions.is_empty() => {
                rules::refusal(&entry.paths, abilities, Action::Refuse)?
            }
            rule => rule?,
        };
        let is_a_gateways =
            rule.method().is_some() || (rule.rewrite().is_some() && rule.backends().is_empty());
        (self.is_ranked || !is_a_gateways).then_some(Rule { field, ..rule })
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

/// Whether it only redirects plain HTTP to HTTPS, by the connection or by a balancer's word.
fn is_to_https(entry: &Entry) -> bool {
    let host::Action::Redirect(host::Redirect { location: Location::Template { template, .. }, .. }) =
        &entry.action
    else {
        return false;
    };
    let parts: Vec<_> = template.0.iter().filter(|part| **part != Part::Text(String::new())).collect();
    let is_the_same_url = matches!(
        &*parts,
        [Part::Text(start), Part::Host | Part::HostName, Part::Target | Part::TargetWithoutFinalSlash] if start == "https://"
    );
    let is_told =
        matches!(&*entry.conditions, [only] if only.subject == host::Subject::header("x-forwarded-proto"));
    (entry.scheme == Some(Scheme::Http) || is_told) && is_the_same_url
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
    (&one.action, &one.guards, &one.conditions, one.max_length)
        == (&other.action, &other.guards, &other.conditions, other.max_length)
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
