//! A Gateway may give a host's requests to a route for a wildcard over it. A fence is a further rule that takes them
//! back: a copy of the route's own that should have had them, or a refusal where no rule on the host has them.

use std::{collections::HashSet, slice};

use super::{
    Ground, Neighbour, Planned, Twin, Unfit,
    draft::{Draft, Form, SiteFor},
    rules, typed,
};
use crate::{
    annotations::FENCE_ANNOTATION,
    host::{self, Entry, Paths, Reading, Request, Source, Table, witnesses},
    names::admits,
    route::{Action, Feature, Field, Match, PathType, Route, Rule, rooted},
};

const FOR_REFUSALS: Form = Form::Like { is_guarded: false, redirects: false };

/// What is around one host of a route.
pub struct Fencing<'a> {
    pub host: &'a str,
    /// The other routes' fences on it.
    pub fences: &'a [Source],
    /// Whether a wider route is kept even from the paths that no rule on the host has.
    pub is_kept_out: &'a dyn Fn(&Source) -> bool,
}

/// A route with its fences.
pub struct Fenced {
    pub route: Route,
    /// Whether it refuses requests that a fence would take from a neighbour's guard.
    pub spares_a_guard: bool,
}

/// Where an entry of the host's table comes from.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Own,
    Neighbour,
    WiderRoute,
    OwnFence,
    /// A neighbour's.
    Fence,
}

/// The host's table, and the origin of each of its entries.
struct Sorted {
    table: Table,
    origins: Vec<Origin>,
}

/// A request that a wider route or a fence takes, though one of the route's own rules has it.
struct Theft {
    request: Request,
    thief: Entry,
    origin: Origin,
}

impl Fencing<'_> {
    /// `route` with its fences. Each rule's come before those of the rules that it outranks.
    pub fn fence(&self, route: Route, ground: &dyn Ground) -> Result<Fenced, Unfit> {
        let mut draft = Draft::new(Twin { route, ..Twin::default() });
        // Refusals have this site's listeners, so one with HTTPS is best.
        let sites = draft.sites_naming(self.host).into_iter();
        let first = sites.min_by_key(|site| draft.twin.route.sites[site.place].tls.is_none());
        let Some(first) = first else { return Ok(Fenced { route: draft.twin.route, spares_a_guard: false }) };
        let sorted = self.table(&draft, ground)?;
        let refusals = self.refusals(&sorted, ground);
        let is_outdated = !refusals.is_empty();
        for (rule, above) in refusals {
            draft.add(&first, self.host, FOR_REFUSALS, rule, above);
        }
        let thefts = thefts_in(&if is_outdated { self.table(&draft, ground)? } else { sorted });
        let left = self.take_back(&mut draft, thefts, ground)?;
        // A route's first fence can change how its own rules are spelt. Further ones do not.
        if left.iter().any(|theft| theft.origin == Origin::WiderRoute) {
            self.take_back(&mut draft, left, ground)?;
        }
        let spares_a_guard = self.spare_the_neighbours_guards(&mut draft, &first, ground)?;
        let planned = draft.plan(0, ground).map_err(|problem| Unfit::Twin(0, problem))?;
        Ok(Fenced { route: planned.route, spares_a_guard })
    }

    /// Adds a fence for each theft, the last rule's first. Gives the thefts after that.
    fn take_back(
        &self,
        draft: &mut Draft,
        mut thefts: Vec<Theft>,
        ground: &dyn Ground,
    ) -> Result<Vec<Theft>, Unfit> {
        let (own, meant) = self.rules(draft);
        for (place, (_, rule)) in own.iter().enumerate().rev() {
            // Rules for one path differ by their conditions, and so go together.
            let is_for_its_path = |(_, other): &&(_, Rule)| other.meaning() == rule.meaning();
            if own[..place].iter().any(|earlier| is_for_its_path(&earlier)) {
                continue;
            }
            let mut has_changed = false;
            let is_from_it = |theft: &&Theft| {
                meant.answer(&theft.request).entry.is_some_and(|at| is_for_its_path(&&own[at]))
            };
            for theft in thefts.iter().filter(is_from_it) {
                for (site, alike) in own.iter().filter(is_for_its_path) {
                    let form = Form::Like {
                        is_guarded: true,
                        redirects: draft.twin.route.sites[site.place].redirects(),
                    };
                    let fence = narrowed(alike, &theft.thief.paths, ground);
                    has_changed |= draft.add(site, self.host, form, fence, ground.height(&theft.thief));
                }
            }
            if has_changed {
                thefts = thefts_in(&self.table(draft, ground)?);
            }
        }
        Ok(thefts)
    }

    /// Refuses what a fence would take from a neighbour's guard, and says whether there is any. That refusal is a
    /// fence too, so another Exposure takes the requests back, and it is then no longer needed.
    fn spare_the_neighbours_guards(
        &self,
        draft: &mut Draft,
        site: &SiteFor,
        ground: &dyn Ground,
    ) -> Result<bool, Unfit> {
        let sorted = self.table(draft, ground)?;
        let (on_the_host, places) = sorted.part(&[Origin::Own, Origin::Neighbour]);
        let (fences, fence_places) = sorted.part(&[Origin::OwnFence, Origin::Fence]);
        let is_guarded = |place: &usize| {
            sorted.origins[*place] == Origin::Neighbour && sorted.table.entries[*place].is_guarded()
        };
        if !places.iter().any(is_guarded) {
            return Ok(false);
        }
        let mut has_refused = false;
        for request in requests(&on_the_host, &fences).unwrap_or_else(|| examples(&on_the_host)) {
            let meant = on_the_host.answer(&request).entry.map(|at| places[at]).filter(is_guarded);
            let taken = fences.answer(&request).entry.map(|at| fence_places[at]);
            let Some((meant, taken)) = meant.zip(taken) else { continue };
            let (guarded, fence) = (&sorted.table.entries[meant], &sorted.table.entries[taken]);
            let opens =
                fence.forwards() && !guarded.guards.iter().all(|guard| guard.is_kept_by(&fence.guards));
            if opens && sorted.origins[taken] == Origin::OwnFence && sorted.may_come_first(taken, meant) {
                // The neighbour loses no more than the fence would take.
                let lies_within =
                    guarded.paths.examples().iter().all(|path| fence.paths.contains(path.as_bytes()));
                let refusal = refusal_of(if lies_within { guarded } else { fence }, ground);
                draft.add(site, self.host, FOR_REFUSALS, refusal, ground.height(fence));
                has_refused = true;
            }
        }
        Ok(has_refused)
    }

    /// The rules for the host itself, in the order in which they are tried, and a table with an entry for each.
    fn rules(&self, draft: &Draft) -> (Vec<(SiteFor, Rule)>, Table) {
        let (route, mut all) = (&draft.twin.route, Vec::new());
        for site in draft.sites_naming(self.host) {
            for rule in &route.sites[site.place].rules {
                let entry = typed::entry(&route.namespace, &route.sites[site.place], rule);
                all.extend(entry.map(|entry| ((site.clone(), rule.clone()), entry)));
            }
        }
        all.sort_by_key(|((_, rule), _)| std::cmp::Reverse(typed::precedence(rule)));
        let (rules, entries) = all.into_iter().unzip();
        (rules, Table { host: self.host.to_owned(), reading: Reading::Decoded, entries })
    }

    fn table(&self, draft: &Draft, ground: &dyn Ground) -> Result<Sorted, Unfit> {
        let planned = draft.plan(0, ground).map_err(|problem| Unfit::Twin(0, problem))?;
        let name = host::distinct_hosts(self.host, &[].into()).swap_remove(0);
        let table = ground.tables(slice::from_ref(&planned), &[&name]).swap_remove(0);
        let origin = |entry: &Entry| match entry.source.as_deref() {
            Some(source) => self.origin(source, &planned, ground),
            None => Origin::Neighbour,
        };
        Ok(Sorted { origins: table.entries.iter().map(origin).collect(), table })
    }

    fn origin(&self, source: &Source, planned: &Planned, ground: &dyn Ground) -> Origin {
        let Some((object, manifest)) =
            planned.objects.iter().zip(&planned.manifests).find(|(object, _)| object.is(source))
        else {
            return match ground.neighbour(source, self.host) {
                _ if self.fences.contains(source) => Origin::Fence,
                Neighbour::WiderRoute => Origin::WiderRoute,
                Neighbour::Twin | Neighbour::Stranger => Origin::Neighbour,
            };
        };
        if !object.hostnames().any(|name| name == self.host) {
            Origin::WiderRoute
        } else if manifest.metadata.annotations.contains_key(FENCE_ANNOTATION) {
            Origin::OwnFence
        } else {
            Origin::Own
        }
    }

    /// Rules for what a wider route would pass on and no rule on the host has, each with the height to come before.
    fn refusals(&self, sorted: &Sorted, ground: &dyn Ground) -> Vec<(Rule, u64)> {
        let (on_the_host, _) = sorted.part(&[Origin::Own, Origin::Neighbour]);
        let (wider, _) = sorted.part(&[Origin::WiderRoute]);
        let (mut refusals, mut seen) = (Vec::new(), HashSet::new());
        let places: Vec<_> = match requests(&on_the_host, &wider) {
            Some(all) => {
                let unrouted = all.iter().filter(|request| on_the_host.answer(request).entry.is_none());
                unrouted.filter_map(|request| wider.answer(request).entry).collect()
            }
            None => (0..wider.entries.len()).collect(),
        };
        for place in places {
            let entry = &wider.entries[place];
            let is_let_in = entry.forwards() && entry.source.as_deref().is_some_and(self.is_kept_out);
            if is_let_in && seen.insert(place) {
                refusals.push((refusal_of(entry, ground), ground.height(entry)));
            }
        }
        refusals
    }
}

/// For the entry's paths or, where no rule can have just those, for all.
fn refusal_of(entry: &Entry, ground: &dyn Ground) -> Rule {
    let all = || Rule::new(Field::default(), "/", PathType::Prefix, Action::Refuse);
    rules::refusal(&entry.paths, ground.abilities(), Action::Refuse).unwrap_or_else(all)
}

fn thefts_in(sorted: &Sorted) -> Vec<Theft> {
    let (on_the_host, places) = sorted.part(&[Origin::Own, Origin::Neighbour]);
    let (others, other_places) = sorted.part(&[Origin::WiderRoute, Origin::OwnFence, Origin::Fence]);
    let exact = requests(&on_the_host, &others);
    // A wider route must not gain by being too complex to compare. Its highest rule, or the refusal of that, is then
    // taken to have every path.
    let may_be_complex = |place: &&usize| {
        sorted.origins[**place] == Origin::WiderRoute || !sorted.table.entries[**place].forwards()
    };
    let highest = if exact.is_none() { other_places.iter().find(may_be_complex).copied() } else { None };
    let mut thefts = Vec::new();
    for request in exact.unwrap_or_else(|| examples(&on_the_host)) {
        let meant = on_the_host.answer(&request).entry.map(|place| places[place]);
        let Some(meant) = meant.filter(|meant| sorted.origins[*meant] == Origin::Own) else { continue };
        let taken = others.answer(&request).entry.map(|place| other_places[place]);
        for place in taken.into_iter().chain(highest).filter(|place| sorted.may_come_first(*place, meant)) {
            let mut thief = sorted.table.entries[place].clone();
            if highest.is_some() {
                thief.paths = Paths::all();
            }
            thefts.push(Theft { request: request.clone(), thief, origin: sorted.origins[place] });
        }
    }
    thefts
}

/// A plain request for each pair of their entries. Nothing if they are too complex for that.
fn requests(one: &Table, other: &Table) -> Option<Vec<Request>> {
    if other.entries.is_empty() {
        return Some(Vec::new());
    }
    Some(witnesses(one, other).ok()?.into_iter().filter(Request::has_a_plain_path).collect())
}

fn examples(table: &Table) -> Vec<Request> {
    let paths = table.entries.iter().flat_map(|entry| entry.paths.examples());
    paths.flat_map(|path| host::Scheme::ALL.map(|scheme| Request::get(scheme, &table.host, &path))).collect()
}

/// Whether the route itself has a wildcard over one of its hosts.
pub fn lies_over(route: &Route, host: &str) -> bool {
    route.hosts().any(|name| name != host && (name == portico_api::ANY_HOST || admits(name, host)))
}

impl Sorted {
    /// The entries of these origins, and their places in the whole.
    fn part(&self, origins: &[Origin]) -> (Table, Vec<usize>) {
        let places: Vec<_> =
            (0..self.origins.len()).filter(|place| origins.contains(&self.origins[*place])).collect();
        let entries = places.iter().map(|place| self.table.entries[*place].clone()).collect();
        (Table { host: self.table.host.clone(), reading: self.table.reading, entries }, places)
    }

    fn may_come_first(&self, one: usize, other: usize) -> bool {
        let [rank, other_rank] = [one, other].map(|place| self.table.entries[place].rank);
        one < other || (rank.is_some() && rank == other_rank)
    }
}

/// `rule` for no more than the paths that are `taken`, if it can be said so. Then it outranks no neighbour's.
fn narrowed(rule: &Rule, taken: &Paths, ground: &dyn Ground) -> Rule {
    let Some(part) = rules::refusal(taken, ground.abilities(), Action::Refuse) else { return rule.clone() };
    let prefix = match rule.meaning() {
        Some(Match::Prefix(prefix)) => prefix,
        Some(Match::Regex(_)) if part.path_type == PathType::Exact && rule.rewrite().is_none() => {
            return Rule { path: part.path, path_type: PathType::Exact, ..rule.clone() };
        }
        _ => return rule.clone(),
    };
    let rest = match part.meaning() {
        Some(Match::Prefix(path) | Match::Exact(path))
            if Paths::Below(prefix.into()).contains(path.as_bytes()) =>
        {
            &path[prefix.len()..]
        }
        Some(Match::Regex(_)) if prefix.is_empty() && rule.rewrite().is_none() => "",
        _ => return rule.clone(),
    };
    let mut narrowed = Rule { path: part.path.clone(), path_type: part.path_type, ..rule.clone() };
    for sourced in &mut narrowed.features {
        if let Feature::Rewrite(new) = &mut sourced.feature {
            *new = rooted(&[new.trim_end_matches('/'), rest].concat()).into();
        }
    }
    narrowed
}
