//! The order in which a host's routes change, so that no state on the way serves what neither end does.

use std::collections::{BTreeMap, BTreeSet};

use super::{Finding, Gateway, OldHost, Weight, WhatCounts, close_rules};
use crate::{
    emit::gateway::Stored,
    host::{Difference, Entry, Guard, Request, Scheme, Source, Table, TooComplex},
};

/// Each step that is checked costs a comparison of all the rules. Past this many rules in all, the order is by rote.
const MAX_CHECKED_RULES: usize = 4000;

/// A route that is written or deleted.
pub struct RouteChange<'a> {
    pub live: Option<&'a Stored>,
    pub wanted: Option<&'a Stored>,
    /// Whether it has a guarded or a closed rule.
    pub is_guard: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    /// The place of the route among the changes.
    pub change: usize,
    /// The route is written with no backends for now, since it and another each open what the other guards.
    pub is_closed: bool,
    /// It, or a later step, ends the serving of a guarded request. So nothing is waited for.
    pub is_urgent: bool,
    /// Unless it is urgent, it has to wait for that route.
    pub uncovers: Option<Uncovers>,
}

/// What gets the guarded requests that a change gives up, though the old address would not serve them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Uncovers {
    /// A route that is to give them up too.
    Changing,
    /// One that stays as it is.
    Frozen,
}

impl Step {
    pub fn plain(change: usize) -> Self {
        Self { change, is_closed: false, is_urgent: false, uncovers: None }
    }
}

/// The changes to some hosts' twins.
pub struct Transition<'a> {
    pub changes: &'a [RouteChange<'a>],
    /// The twins' other objects, as they will be.
    pub staying: &'a [&'a Stored],
    /// The twins' routes that stay as they are, whatever their Ingresses say. The Gateway has them already.
    pub frozen: &'a BTreeSet<Source>,
    pub hosts: &'a [OldHost],
    pub gateway: Gateway<'a>,
}

/// What takes requests goes before what gives them up, and what refuses before what serves.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum WriteOrder {
    Refusing,
    Guarded,
    Open,
    Shrinking,
    GoingOpen,
    GoingGuarded,
    Uncovering,
}

/// Requests that the routes serve, and that the old address would not.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct OpenedRequests {
    host: String,
    old_entry: Option<usize>,
    scheme: Scheme,
    was_guarded: bool,
}

#[derive(Default)]
struct Openings {
    /// Each with a request for every rule that gets it, and the guards that this does pass.
    all: BTreeMap<OpenedRequests, Vec<(Request, Vec<Guard>)>>,
    /// The new side of each host that has one.
    tables: BTreeMap<String, Table>,
    /// The routes that serve a guarded request.
    at_fault: BTreeSet<Source>,
}

impl Openings {
    /// Whether none is new, and none has lost a guard that it passed `before`.
    fn are_within(&self, before: &Self) -> bool {
        self.all.iter().all(|(opening, requests)| {
            let (Some(table), Some(known)) = (before.tables.get(&opening.host), before.all.get(opening))
            else {
                return false;
            };
            requests.iter().all(|(request, guards)| {
                let are_kept = |passed: &[Guard]| passed.iter().all(|guard| guard.is_kept_by(guards));
                let earlier = table.answer(request);
                if earlier.is_tied {
                    // The table shows only one of the rules that may have had it.
                    known.iter().any(|(_, passed)| are_kept(passed))
                } else {
                    earlier.is_forwarded() && are_kept(&earlier.guards)
                }
            })
        })
    }

    fn end_a_guarded_one(&self, before: &Self) -> bool {
        before.all.keys().any(|opening| opening.was_guarded && !self.all.contains_key(opening))
    }
}

/// The routes that are there, by their place among the changes.
type State = BTreeMap<usize, Stored>;

impl RouteChange<'_> {
    /// Whether it may leave requests to another route.
    pub fn gives_up_requests(&self) -> bool {
        self.turn() >= WriteOrder::Shrinking
    }

    /// Whether it serves nothing.
    pub fn is_a_refusal(&self) -> bool {
        self.turn() == WriteOrder::Refusing
    }

    /// Whether it only adds to what is refused, and so counts on no other change.
    pub fn stands_alone(&self) -> bool {
        let only_gains_filters = |(live, wanted): (&Stored, &Stored)| {
            let named = wanted.references();
            live.requests() == wanted.requests() && live.references().iter().all(|one| named.contains(one))
        };
        self.is_a_refusal() || (self.is_guard && self.live.zip(self.wanted).is_some_and(only_gains_filters))
    }

    fn gains_requests_or_filters(&self) -> bool {
        self.live.zip(self.wanted).is_some_and(|(live, wanted)| {
            let named = live.references();
            !wanted.requests().is_subset(&live.requests())
                || wanted.references().iter().any(|one| !named.contains(one))
        })
    }

    /// Whether it both leaves a host and comes to one.
    fn moves(&self) -> bool {
        self.live.zip(self.wanted).is_some_and(|(live, wanted)| {
            let [before, after] = [live, wanted].map(|route| route.hostnames().collect::<BTreeSet<_>>());
            !before.is_subset(&after) && !after.is_subset(&before)
        })
    }

    /// Whether it can come after the routes `at_fault`. Before them it would be urgent, and not wait for a successor.
    fn can_wait(&self, at_fault: &BTreeSet<Source>) -> bool {
        let is_at_fault = self.live.is_some_and(|live| at_fault.iter().any(|source| live.is(source)));
        let may_guard = self.is_guard && self.wanted.is_some();
        self.gives_up_requests() && !is_at_fault && !may_guard
    }

    fn turn(&self) -> WriteOrder {
        let Some(wanted) = self.wanted else {
            return if self.is_guard { WriteOrder::GoingGuarded } else { WriteOrder::GoingOpen };
        };
        match self.live {
            Some(live) if !live.requests().is_subset(&wanted.requests()) => WriteOrder::Shrinking,
            _ if self.is_guard && only_refuses(wanted) => WriteOrder::Refusing,
            _ if self.is_guard => WriteOrder::Guarded,
            _ => WriteOrder::Open,
        }
    }
}

impl Transition<'_> {
    /// How many comparisons may be made.
    pub(super) fn budget(&self) -> usize {
        let rules: usize =
            self.hosts.iter().flat_map(|host| &host.tables).map(|table| table.entries.len()).sum();
        (MAX_CHECKED_RULES / rules.max(self.changes.len()).max(1)).max(4)
    }

    /// The changes that are [`uncovering`](Self::uncovering) come last, if they can.
    pub fn steps(&self, uncovering: &BTreeMap<usize, Uncovers>) -> Vec<Step> {
        let turn = |(place, change): (usize, &RouteChange<'_>)| {
            if uncovering.contains_key(&place) { WriteOrder::Uncovering } else { change.turn() }
        };
        let turns: Vec<_> = self.changes.iter().enumerate().map(turn).collect();
        let mut waiting: Vec<_> = (0..self.changes.len()).collect();
        waiting.sort_by_key(|place| turns[*place]);
        let steps = if waiting.is_empty() || !self.hosts.iter().any(OldHost::has_guards) {
            waiting.into_iter().map(Step::plain).collect()
        } else {
            self.search(waiting.clone(), &turns, &mut self.budget())
                .unwrap_or_else(|TooComplex| self.by_rote(&waiting, &turns))
        };
        steps
            .into_iter()
            .map(|step| Step { uncovers: uncovering.get(&step.change).copied(), ..step })
            .collect()
    }

    /// The live routes that serve requests which are an Ingress's, and which only the routes at `unready` would
    /// serve in their place.
    pub fn still_needed(&self, unready: &BTreeSet<Source>) -> Result<BTreeSet<Source>, TooComplex> {
        let wanted =
            self.changes.iter().filter_map(|change| change.wanted).chain(self.staying.iter().copied());
        let ready: Vec<_> = wanted.filter(|object| !unready.contains(&object.source())).collect();
        let live =
            || self.staying.iter().copied().chain(self.changes.iter().filter_map(|change| change.live));
        let mut needed = BTreeSet::new();
        for host in self.hosts.iter().filter(|host| host.counts == WhatCounts::All) {
            let now = self.gateway.tables(live(), &[&host.plain_table().host]).swap_remove(0);
            for Finding { difference, has_a_plain_host, .. } in self.gateway.findings(&ready, host)? {
                let answer = now.answer(&difference.request);
                let is_served =
                    has_a_plain_host && !difference.old.is_unrouted && difference.request.has_a_plain_path();
                if is_served && answer.outcome != difference.new.outcome && !answer.is_refused() {
                    needed.extend(answer.source.as_deref().cloned());
                }
            }
        }
        Ok(needed)
    }

    /// Whether the live route refuses some requests, which a wider route would get once it has gone.
    pub fn is_guarding(&self, change: &RouteChange<'_>) -> bool {
        let Some(live) = change.live else { return false };
        let hosts: Vec<_> = self.hosts.iter().map(|host| &*host.plain_table().host).collect();
        let tables = self.gateway.tables(self.staying.iter().copied().chain([live]), &hosts);
        let entries = tables.iter().flat_map(|table| &table.entries);
        let mut its_own =
            entries.filter(|entry| entry.source.as_deref().is_some_and(|source| live.is(source)));
        its_own.any(Entry::holds_back)
    }

    /// New guarded routes are first written closed, as each may lie over another's paths. So is an open route that
    /// changes its hosts along with a guarded one.
    fn by_rote(&self, waiting: &[usize], turns: &[WriteOrder]) -> Vec<Step> {
        let step = |place: &usize, is_closed| {
            let change = &self.changes[*place];
            let may_close = turns[*place] != WriteOrder::Uncovering || change.gains_requests_or_filters();
            let is_urgent =
                change.is_guard && change.wanted.is_some() && (change.live.is_some() || is_closed);
            Step { is_closed, is_urgent: is_urgent && may_close, ..Step::plain(*place) }
        };
        let a_guard_moves = self.changes.iter().any(|change| change.is_guard && change.moves());
        let is_moving =
            |place: &usize| a_guard_moves && !self.changes[*place].is_guard && self.changes[*place].moves();
        let is_closed_first = |place: &&usize| {
            (turns[**place] == WriteOrder::Guarded && self.changes[**place].live.is_none())
                || is_moving(place)
        };
        let (refusals, mut rest): (Vec<_>, Vec<_>) =
            waiting.iter().partition(|place| turns[**place] == WriteOrder::Refusing);
        let mut steps: Vec<_> =
            refusals.iter().map(|place| Step { is_urgent: true, ..step(place, false) }).collect();
        steps.extend(rest.iter().filter(is_closed_first).map(|place| step(place, true)));
        rest.sort_by_key(is_moving);
        steps.extend(rest.iter().map(|place| step(place, false)));
        steps
    }

    /// Takes the first step that opens nothing, for as long as there is one.
    fn search(
        &self,
        mut waiting: Vec<usize>,
        turns: &[WriteOrder],
        budget: &mut usize,
    ) -> Result<Vec<Step>, TooComplex> {
        let each = self.changes.iter().enumerate();
        let mut state: State =
            each.filter_map(|(place, change)| Some((place, change.live?.clone()))).collect();
        let (mut open, mut steps) = (self.openings(&state, budget)?, Vec::<Step>::new());
        while !waiting.is_empty() {
            waiting.sort_by_key(|place| (turns[*place], *place));
            if !open.at_fault.is_empty() {
                // A Gateway may apply only the first write at once, so that has to be the one that closes the path.
                waiting.sort_by_cached_key(|place| {
                    let (is_a_guard, can_wait) =
                        (turns[*place] == WriteOrder::Guarded, self.changes[*place].can_wait(&open.at_fault));
                    (!is_a_guard, can_wait)
                });
            }
            let may_close = |place: &&usize| {
                self.changes[**place].wanted.is_some() && steps.iter().all(|step| step.change != **place)
            };
            let whole = waiting.iter().map(|place| (*place, false));
            let mut chosen = None;
            for (change, is_closed) in
                whole.chain(waiting.iter().filter(may_close).map(|place| (*place, true)))
            {
                let next = self.after(&state, change, is_closed);
                let openings = self.openings(&next, budget)?;
                let is_safe = openings.are_within(&open) || waiting.len() == 1;
                if is_safe || chosen.is_none() {
                    chosen = Some((change, is_closed, next, openings));
                }
                if is_safe {
                    break;
                }
            }
            let Some((change, is_closed, next, openings)) = chosen else { break };
            steps.push(Step { is_closed, ..Step::plain(change) });
            if openings.end_a_guarded_one(&open) {
                for step in &mut steps {
                    step.is_urgent = true;
                }
            }
            waiting.retain(|place| *place != change || is_closed);
            (state, open) = (next, openings);
        }
        Ok(steps)
    }

    fn after(&self, state: &State, change: usize, is_closed: bool) -> State {
        let mut next = state.clone();
        next.remove(&change);
        if let Some(wanted) = self.changes[change].wanted {
            next.insert(change, if is_closed { closed(wanted) } else { wanted.clone() });
        }
        next
    }

    fn openings(&self, state: &State, budget: &mut usize) -> Result<Openings, TooComplex> {
        *budget = budget.checked_sub(1).ok_or(TooComplex)?;
        let objects: Vec<_> = self.staying.iter().copied().chain(state.values()).collect();
        let mut openings = Openings::default();
        for host in self.hosts {
            for finding in self.gateway.findings(&objects, host)? {
                if finding.weight == Weight::Opens {
                    let was_guarded = finding.is_plainly_guarded();
                    let Difference { request, old, new, .. } = finding.difference;
                    let (host, scheme) = (request.host.clone(), request.scheme);
                    let opening = OpenedRequests { host, old_entry: old.entry, scheme, was_guarded };
                    openings.all.entry(opening).or_default().push((request, new.guards));
                    if was_guarded {
                        openings.at_fault.extend(new.source.as_deref().cloned());
                    }
                }
            }
        }
        let hosts: BTreeSet<_> = openings.all.keys().map(|opening| opening.host.as_str()).collect();
        if !hosts.is_empty() {
            let tables = self.gateway.tables(objects.into_iter(), &Vec::from_iter(hosts));
            openings.tables.extend(tables.into_iter().map(|table| (table.host.clone(), table)));
        }
        Ok(openings)
    }
}

/// The route with no backends.
pub fn closed(route: &Stored) -> Stored {
    let mut closed = route.clone();
    close_rules(&mut closed, |_| true);
    closed
}

pub(super) fn only_refuses(route: &Stored) -> bool {
    closed(route).spec == route.spec
}
