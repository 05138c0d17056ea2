//! A typed route's own table, for the APIs whose objects have none: exact paths, then patterns in their order, then
//! the longest prefix. Of two rules for one path, that with more conditions comes first.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use portico_api::{ANY_HOST, PortRef};

use super::{Ground, Neighbour, Planned, gateway::Emit};
use crate::{
    Problem,
    emit::{Abilities, Manifest, gateway::cookie_pattern},
    feature::Condition,
    host,
    host::{Addresses, Entry, Guard, Location, Part, Paths, Pattern, Reading, Source, Subject, Table},
    names::admits,
    route::{Action, Feature, Match, PathType, Route, Rule, Site},
    service::Backend,
};

/// The ground for one twin in such an API.
pub struct OnPaper<'a> {
    pub abilities: Abilities,
    pub emit: Emit<'a>,
    /// The routes that are in that API already. They lose a tie.
    pub others: Vec<(Arc<Source>, &'a Route)>,
}

impl Ground for OnPaper<'_> {
    fn abilities(&self) -> Abilities {
        self.abilities
    }

    fn emit(&self, twin: usize, route: &Route) -> Result<Vec<Manifest>, Problem> {
        (self.emit)(twin, route)
    }

    fn tables(&self, planned: &[Planned], hosts: &[&str]) -> Vec<Table> {
        let twins = planned.iter().filter_map(|twin| Some((twin.objects.first()?.source(), &twin.route)));
        hosts.iter().map(|host| table_of(twins.clone().chain(self.others.iter().cloned()), host)).collect()
    }

    fn height(&self, _: &Entry) -> u64 {
        0
    }

    fn neighbour(&self, _: &Source, _: &str) -> Neighbour {
        Neighbour::Stranger
    }
}

/// The entry with the highest is tried first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    host: HostFit,
    path: (u8, usize),
    is_added: bool,
    pattern_length: Option<usize>,
    conditions: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct HostFit {
    is_exact: bool,
    length: usize,
}

impl HostFit {
    /// That of the site's closest name for `host`.
    fn of(site: &Site, host: &str) -> Option<Self> {
        let fitting = site.hosts.iter().filter(|name| *name == ANY_HOST || admits(name, host));
        fitting.map(|name| Self { is_exact: !name.starts_with('*'), length: name.len() }).max()
    }
}

/// Of `routes`, each with the object that stands for it. A route for the host itself comes before a wider one.
pub fn table_of<'a>(routes: impl Iterator<Item = (Arc<Source>, &'a Route)>, host: &str) -> Table {
    let (name, mut ranked) = (host.trim_end_matches('.').to_ascii_lowercase(), Vec::new());
    for (source, route) in routes {
        let mut by_fit = BTreeMap::<_, Vec<_>>::new();
        for site in &route.sites {
            if let Some(fit) = HostFit::of(site, &name) {
                by_fit.entry(fit).or_default().push(site);
            }
        }
        for (fit, sites) in by_fit {
            let lengths = pattern_lengths(&sites);
            for (site, rule) in sites.iter().flat_map(|site| site.rules.iter().map(move |rule| (site, rule)))
            {
                let Some(entry) = entry(&route.namespace, site, rule) else { continue };
                let is_added = site.addition.is_some();
                let is_ordered = rule.path_type == PathType::Regex && !is_added;
                let rank = Rank {
                    host: fit,
                    path: precedence(rule),
                    is_added,
                    pattern_length: if is_ordered { lengths.get(rule.path.as_str()).copied() } else { None },
                    conditions: entry.conditions.len(),
                };
                ranked.push((Reverse(rank), Entry { source: Some(source.clone()), ..entry }));
            }
        }
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    Table {
        host: host.to_owned(),
        reading: Reading::Decoded,
        entries: ranked.into_iter().map(|(_, entry)| entry).collect(),
    }
}

/// Proxies try the longest pattern first, also across routes. Among a route's `sites` for one name, each is spelt longer
/// than the later ones.
fn pattern_lengths<'a>(sites: &[&'a Site]) -> HashMap<&'a str, usize> {
    let rules = sites.iter().filter(|site| site.addition.is_none()).flat_map(|site| &site.rules);
    let mut patterns: Vec<_> =
        rules.filter(|rule| rule.path_type == PathType::Regex).map(|rule| rule.path.as_str()).collect();
    let mut seen = HashSet::new();
    patterns.retain(|pattern| seen.insert(*pattern));
    let (mut lengths, mut length) = (HashMap::new(), 0);
    for pattern in patterns.into_iter().rev() {
        length = pattern.len().max(length + 1);
        lengths.insert(pattern, length);
    }
    lengths
}

/// The paths that the rule matches.
pub(super) fn paths(rule: &Rule) -> Option<Paths> {
    Some(match rule.meaning() {
        Some(Match::Exact(path)) => Paths::Exact(path.into()),
        Some(Match::Prefix(prefix)) => Paths::Below(prefix.into()),
        Some(Match::Regex(pattern)) => Paths::Matching(Pattern::re2(&format!("^(?s:{pattern})$")).ok()?),
        None => Paths::Starting(rule.path.clone()),
    })
}

pub(super) fn entry(namespace: &str, site: &Site, rule: &Rule) -> Option<Entry> {
    let backend = |backend: &Backend| host::Backend::Service {
        namespace: namespace.to_owned(),
        name: backend.service.clone(),
        port: PortRef::Number(backend.port_number()),
    };
    let action = match &rule.action {
        Action::Forward(to) => host::Action::forward(vec![(backend(to), 1)], Vec::new()),
        Action::Split(all) => {
            host::Action::forward(all.iter().map(|(to, weight)| (backend(to), *weight)).collect(), Vec::new())
        }
        Action::Redirect(to) => {
            let parts = [Part::Text(to.url.clone())].into_iter().chain(to.keep_path.then_some(Part::Target));
            host::Action::redirect(to.code, Location::of(parts.collect()))
        }
        Action::Respond(code) => host::Action::Respond(*code),
        Action::Refuse => host::Action::Respond(503),
    };
    let mut entry = Entry::new(None, paths(rule)?, action);
    let exempt = site.exempt_from_login();
    for sourced in site.features_of(rule) {
        if let Some(login) = sourced.login() {
            entry.guards.push(login.unless_from(exempt.clone().unwrap_or_default()));
        } else if !(exempt.is_some() && sourced.is_own_address_list()) {
            entry.guards.extend(guards(namespace, &sourced.feature));
        }
        if let Feature::When(conditions) = &sourced.feature {
            match conditions.iter().map(condition).collect::<Option<Vec<_>>>() {
                Some(conditions) => entry.conditions.extend(conditions),
                None => entry.doubt = Some("a condition of it cannot be read".into()),
            }
        }
    }
    Some(entry)
}

fn condition(condition: &Condition) -> Option<host::Condition> {
    let (header, pattern) = match condition {
        Condition::Method(method) => return Some(host::Condition::method(method)),
        Condition::Header { name, value } => (&**name, Pattern::exactly(value)),
        Condition::HeaderPattern { name, pattern } => {
            (&**name, Pattern::re2(&format!("^(?:{pattern})$")).ok()?)
        }
        Condition::Cookie { name, value } => ("cookie", Pattern::re2(&cookie_pattern(name, value)).ok()?),
    };
    Some(host::Condition::new(Subject::header(header), pattern))
}

fn guards(namespace: &str, feature: &Feature) -> Vec<Guard> {
    let listed = |ranges: &[String]| Addresses::parse(ranges.iter().map(String::as_str));
    let guard = match feature {
        Feature::AllowFrom(ranges) => listed(ranges).map(Guard::Addresses),
        Feature::DenyFrom(ranges) => listed(ranges).map(|denied| Guard::Addresses(denied.others())),
        Feature::BasicAuth(auth) => Some(Guard::Password { secret: format!("{namespace}/{}", auth.secret) }),
        Feature::MaxBodySize(bytes @ 1..) => Some(Guard::BodySize(*bytes)),
        Feature::Filter(filter) => filter.guard(),
        Feature::RateLimit(limit) => {
            let rate = limit.requests.map(|requests| Guard::Rate { requests, per: limit.per });
            return rate.into_iter().chain(limit.connections.map(Guard::Connections)).collect();
        }
        _ => None,
    };
    Vec::from_iter(guard)
}

/// The rule with the highest is tried first.
pub(super) fn precedence(rule: &Rule) -> (u8, usize) {
    match rule.meaning() {
        Some(Match::Exact(_)) => (2, 0),
        Some(Match::Regex(_)) => (1, 0),
        Some(Match::Prefix(_)) | None => (0, rule.path.trim_end_matches('/').len()),
    }
}

/// The plainest paths that the rule matches.
pub fn examples(rule: &Rule) -> Vec<String> {
    paths(rule).map(|paths| paths.examples()).unwrap_or_default()
}
