//! Which object each rule goes in. A rule stays in the live object that has it, so an edit moves no other.

use std::collections::BTreeSet;

use portico_api::ANY_HOST;
use serde::Deserialize;

use super::{
    plain_match,
    types::{self, RouteRule},
};
use crate::{ChildKind, route::PathType};

const MAX_HOSTNAMES: usize = 16;
pub(crate) const MAX_RULES: usize = 16;

/// A live object of the route.
pub struct Existing {
    pub kind: ChildKind,
    pub name: String,
    pub spec: ExistingSpec,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ExistingSpec {
    hostnames: Vec<String>,
    rules: Vec<ExistingRule>,
    pub(super) listeners: Vec<ExistingListener>,
}

impl ExistingSpec {
    /// What each rule matches.
    pub fn requests(&self) -> impl Iterator<Item = Requests> {
        self.rules.iter().map(Requests::of_existing)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ExistingListener {
    pub(super) name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ExistingRule {
    matches: Vec<ExistingMatch>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ExistingMatch {
    path: Option<ValueMatch>,
    method: Option<Method>,
    headers: Vec<ValueMatch>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ValueMatch {
    #[serde(rename = "type")]
    type_: String,
    name: String,
    value: String,
}

#[derive(Clone, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(untagged)]
enum Method {
    Http(String),
    Grpc { service: Option<String>, method: Option<String> },
}

/// The requests that a rule matches, however it is spelt for the sake of its priority.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Requests {
    path: Option<(PathType, String)>,
    method: Option<Method>,
    headers: Vec<(String, String)>,
}

impl Requests {
    fn of(rule: &RouteRule) -> Self {
        rule.matches.first().map_or_else(Self::default, |matched| Self {
            path: matched.path.as_ref().map(|path| plain_match(path.type_, &path.value)),
            method: matched.method.clone().map(|method| match method {
                types::Method::Http(name) => Method::Http(name),
                types::Method::Grpc(call) => {
                    Method::Grpc { service: Some(call.service), method: call.method }
                }
            }),
            headers: matched
                .headers
                .iter()
                .map(|header| (header.name.clone(), header.value.clone()))
                .collect(),
        })
    }

    fn of_existing(rule: &ExistingRule) -> Self {
        rule.matches.first().map_or_else(Self::default, |matched| Self {
            path: matched.path.as_ref().map(|path| plain_match(&path.type_, &path.value)),
            method: matched.method.clone(),
            headers: matched
                .headers
                .iter()
                .map(|header| (header.name.clone(), header.value.clone()))
                .collect(),
        })
    }

    fn depends_on_order(&self) -> bool {
        !self.headers.is_empty() || matches!(self.path, Some((PathType::Regex, _)))
    }
}

/// Rules for some hosts, to be shared out among objects of one kind.
pub(super) struct Demand<'a> {
    pub(super) kind: ChildKind,
    pub(super) hosts: &'a [String],
    /// The rules of a group stay together.
    pub(super) groups: Vec<Vec<RouteRule>>,
    /// Its objects have policies, which would guard another demand's rules until those had left.
    pub(super) is_guarded: bool,
    /// Whether any of its rules counts on its place among the others.
    pub(super) has_order: bool,
}

/// The objects for some of a demand's hosts.
pub(super) struct Column<'a> {
    pub(super) hosts: Vec<String>,
    pub(super) objects: Vec<Placed<'a>>,
}

pub(super) struct Placed<'a> {
    /// The name of the live object that it is.
    pub(super) home: Option<&'a str>,
    /// Places in the demand's groups.
    pub(super) groups: Vec<usize>,
}

struct Home<'a> {
    existing: &'a Existing,
    requests: BTreeSet<Requests>,
}

impl Home<'_> {
    fn has_host(&self, host: &str) -> bool {
        let has_now = &self.existing.spec.hostnames;
        if has_now.is_empty() { host == ANY_HOST } else { has_now.iter().any(|name| name == host) }
    }
}

/// The columns of each demand. `may_be` says whether a live object could have been made for the demand at a place.
pub(super) fn place<'a>(
    demands: &[&Demand<'_>],
    existing: &'a [Existing],
    may_be: impl Fn(usize, &Existing) -> bool,
) -> Vec<Vec<Column<'a>>> {
    let requests: Vec<Vec<_>> = demands
        .iter()
        .map(|demand| demand.groups.iter().filter_map(|group| group.first()).map(Requests::of).collect())
        .collect();
    let mut homes: Vec<Vec<Home<'a>>> = demands.iter().map(|_| Vec::new()).collect();
    for existing in existing {
        let home = Home { existing, requests: existing.spec.requests().collect() };
        let shared = |at: usize| {
            let hosts = demands[at].hosts.iter().filter(|host| home.has_host(host)).count();
            hosts * requests[at].iter().filter(|request| home.requests.contains(request)).count()
        };
        let successors =
            (0..demands.len()).filter(|at| demands[*at].kind == existing.kind && may_be(*at, existing));
        let successors: Vec<_> =
            successors.map(|at| (shared(at), at)).filter(|(shared, _)| *shared > 0).collect();
        let successor = successors.iter().rev().max_by_key(|(shared, _)| *shared);
        if let Some((_, at)) = successor.filter(|(_, at)| successors.len() == 1 || !demands[*at].is_guarded) {
            homes[*at].push(home);
        }
    }
    demands
        .iter()
        .zip(requests)
        .zip(homes)
        .map(|((demand, requests), homes)| columns(demand, &requests, homes))
        .collect()
}

fn columns<'a>(demand: &Demand<'_>, requests: &[Requests], mut homes: Vec<Home<'a>>) -> Vec<Column<'a>> {
    // Between objects it is their age that decides, so rules that are tried in order are cut in order.
    let sizes: Vec<_> = demand.groups.iter().map(Vec::len).collect();
    let is_ordered =
        demand.has_order && requests.iter().filter(|request| request.depends_on_order()).count() > 1;
    // With "*" among them the other hosts are covered, unless they need their own listeners.
    let any_host = demand.hosts.iter().any(|host| host == ANY_HOST);
    let room = if any_host { demand.hosts.len() } else { MAX_HOSTNAMES };
    let parts = share_out(&vec![1; demand.hosts.len()], room, homes.len(), |home, at| {
        any_host || homes[home].has_host(&demand.hosts[at])
    });
    let column = |(_, hosts): (_, Vec<usize>)| {
        let hosts: Vec<_> = hosts.into_iter().map(|at| demand.hosts[at].clone()).collect();
        let on_these_hosts: Vec<_> =
            homes.extract_if(.., |home| hosts.iter().any(|host| home.has_host(host))).collect();
        let has = |home: usize, at: usize| on_these_hosts[home].requests.contains(&requests[at]);
        let mut objects =
            share_out(&sizes, MAX_RULES, if is_ordered { 0 } else { on_these_hosts.len() }, has);
        let mut spare = Vec::new();
        if is_ordered {
            spare.extend(0..on_these_hosts.len());
            for (home, groups) in &mut objects {
                let shared = |place: &usize| groups.iter().filter(|at| has(spare[*place], **at)).count();
                let best = (0..spare.len()).rev().max_by_key(shared).filter(|place| shared(place) > 0);
                *home = best.map(|place| spare.remove(place));
            }
        }
        let placed = |(home, groups): (Option<usize>, _)| Placed {
            home: home.map(|home| on_these_hosts[home].existing.name.as_str()),
            groups,
        };
        Column { hosts, objects: objects.into_iter().map(placed).collect() }
    };
    parts.into_iter().map(column).collect()
}

/// Puts items of these `sizes` in bins: each in the first of the `homes` that `has` it, and the others in the last
/// bin while it has `room`. Gives each bin's home and items, in the order of their first items.
fn share_out(
    sizes: &[usize],
    room: usize,
    homes: usize,
    has: impl Fn(usize, usize) -> bool,
) -> Vec<(Option<usize>, Vec<usize>)> {
    let fits =
        |bin: &[usize], at: usize| bin.iter().map(|place| sizes[*place]).sum::<usize>() + sizes[at] <= room;
    let mut bins: Vec<(Option<usize>, Vec<usize>)> =
        (0..homes).map(|home| (Some(home), Vec::new())).collect();
    let mut homeless = Vec::new();
    for at in 0..sizes.len() {
        match (0..homes).find(|home| has(*home, at) && fits(&bins[*home].1, at)) {
            Some(home) => bins[home].1.push(at),
            None => homeless.push(at),
        }
    }
    bins.retain(|(_, items)| !items.is_empty());
    bins.sort_by_key(|(_, items)| items.first().copied());
    let existing = bins.len();
    for at in homeless {
        let last = bins.len().saturating_sub(1);
        match (0..bins.len()).rev().find(|bin| (*bin < existing || *bin == last) && fits(&bins[*bin].1, at)) {
            Some(bin) => bins[bin].1.push(at),
            None => bins.push((None, vec![at])),
        }
    }
    for (_, items) in &mut bins {
        items.sort_unstable();
    }
    bins
}
