//! What is done about one difference: the rule that should have had the request is added or moved up, and failing
//! that, a request that would be opened is refused.

mod refuse;
mod restore;

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{
    Duty, Finding, Ground, Neighbour, OldHost, Weight, WhatCounts,
    draft::{Draft, Form},
    focus,
    handling::{handling, mark_handling},
    lifts::Lifts,
};
use crate::{
    host::{
        self, Answer, Change, Entry, Handling, Kind, Opening, Outcome, Paths, Request, Scheme, Source, Table,
    },
    route::{Action, Field, PathType, Rule},
};

pub(super) enum Repair {
    Mended,
    /// The twin at this place refuses the request.
    Closed(usize),
    Left,
}

pub(super) struct Mender<'a> {
    drafts: &'a mut [Draft],
    /// The twin that has each new object, and the one that stands for each old one.
    owners: &'a HashMap<Source, usize>,
    successors: HashMap<Source, usize>,
    ground: &'a dyn Ground,
    changed: BTreeSet<usize>,
    /// The rules that this round has added or moved. One more difference that calls for one of them is dealt with.
    fresh: HashSet<String>,
    lifts: &'a mut Lifts,
}

/// A host's two tables in one round.
pub(super) struct HostTables<'t> {
    old: &'t Table,
    new: &'t Table,
    strangers: Vec<&'t Entry>,
    /// Where TLS ends at a load balancer, a site with `tls` may still have no listener for it.
    has_https: bool,
    counts: WhatCounts,
}

/// A difference, with the entries that its request came to.
#[derive(Clone, Copy)]
struct Case<'c> {
    finding: &'c Finding,
    old: &'c Table,
    new: &'c Table,
    strangers: &'c [&'c Entry],
    counts: WhatCounts,
    meant: Option<&'c Entry>,
    taken: Option<&'c Entry>,
    /// The twin that took it, and the one that should have.
    taker: Option<usize>,
    successor: Option<usize>,
}

impl<'a> Mender<'a> {
    pub(super) fn new(
        drafts: &'a mut [Draft],
        owners: &'a HashMap<Source, usize>,
        ground: &'a dyn Ground,
        lifts: &'a mut Lifts,
    ) -> Self {
        let each = drafts.iter().enumerate();
        let successors = each.flat_map(|(place, draft)| {
            draft.twin.stands_for.iter().map(move |source| (source.clone(), place))
        });
        Self {
            successors: successors.collect(),
            drafts,
            owners,
            ground,
            changed: BTreeSet::new(),
            fresh: HashSet::new(),
            lifts,
        }
    }

    pub(super) fn changed(self) -> BTreeSet<usize> {
        self.changed
    }

    /// The parts of the two tables that concern the twins. Below a wider route that is everything, since the twins
    /// have to fence off the whole host.
    pub(super) fn narrowed(&self, host: &str, old: &Table, new: &Table) -> [Table; 2] {
        let is_a_twins =
            |source: &Source| self.owners.contains_key(source) || self.successors.contains_key(source);
        let others: BTreeSet<_> = new
            .entries
            .iter()
            .filter_map(|entry| entry.source.as_deref())
            .filter(|source| !is_a_twins(source))
            .collect();
        let is_all_theirs = old.entries.iter().filter_map(|entry| entry.source.as_deref()).all(is_a_twins);
        if is_all_theirs
            || others.into_iter().any(|source| self.ground.neighbour(source, host) == Neighbour::WiderRoute)
        {
            return [old.clone(), new.clone()];
        }
        focus::narrowed(old, new, is_a_twins)
    }

    /// The two tables, with the handling of the twin that each entry has or should have.
    pub(super) fn marked(&self, host: &OldHost, [mut old, mut new]: [Table; 2]) -> [Table; 2] {
        if host.counts != WhatCounts::All {
            return [old, new];
        }
        let of_twin = |place: &usize| {
            let draft = &self.drafts[*place];
            let site = draft.sites_for(&host.name).into_iter().next()?;
            (draft.twin.duty >= Duty::Calls).then(|| handling(&draft.twin.route, &site.name))
        };
        mark_handling(&mut old, |source| of_twin(self.successors.get(source)?));
        mark_handling(&mut new, |source| match self.owners.get(source) {
            Some(place) => of_twin(place),
            None => {
                (self.ground.neighbour(source, &host.name) == Neighbour::WiderRoute).then(Handling::unread)
            }
        });
        [old, new]
    }

    /// With `is_last`, no further round could check a mend, so a twin that opens anything is closed whole.
    pub(super) fn mend(
        &mut self,
        compared: &HostTables<'_>,
        may_restore: bool,
        finding: &Finding,
        is_last: bool,
    ) -> Repair {
        let (before, after) = (&finding.difference.old, &finding.difference.new);
        let HostTables { old, new, strangers, has_https, counts } = compared;
        let may_restore = may_restore && (*has_https || finding.difference.request.scheme == Scheme::Http);
        let place =
            |twins: &HashMap<Source, usize>, answer: &Answer| twins.get(answer.source.as_deref()?).copied();
        let case = Case {
            finding,
            old,
            new,
            strangers,
            counts: *counts,
            meant: before.entry.map(|place| &old.entries[place]),
            taken: after.entry.map(|place| &new.entries[place]),
            taker: place(self.owners, after),
            successor: place(&self.successors, before),
        };
        match finding.weight {
            Weight::Foretold(_) if !is_last && self.break_tie(case) => Repair::Mended,
            Weight::Foretold(_) => Repair::Left,
            Weight::Opens if is_last => self.close_whole(case),
            Weight::Changes if is_last => Repair::Left,
            _ if self.is_as_asked(case) => Repair::Mended,
            _ if may_restore && self.restore(case) => Repair::Mended,
            Weight::Opens => self.refuse(case).map_or(Repair::Left, Repair::Closed),
            Weight::Changes if self.is_lent(case) && self.refuse(case).is_some() => Repair::Mended,
            Weight::Changes => Repair::Left,
        }
    }

    /// Whether a wider route, which may be anyone's, answers for a path that the host has no rule for.
    fn is_lent(&self, case: Case<'_>) -> bool {
        let difference = &case.finding.difference;
        difference.old.is_unrouted
            && !difference.new.is_refused()
            && self.neighbour(case) == Some(Neighbour::WiderRoute)
    }

    /// Where a twin's refusal of an odd spelling ranks the same as another rule, the proxy would pick one by chance at
    /// each reload. So the refusal is moved up. Says whether it was.
    fn break_tie(&mut self, case: Case<'_>) -> bool {
        let difference = &case.finding.difference;
        let (Some(taken), Some(_)) = (case.taken, case.taker) else { return false };
        if !(difference.new.is_tied && difference.new.is_refused()) || difference.request.has_a_plain_path() {
            return false;
        }
        // Two that are moved in one round would tie again.
        self.fresh.insert(format!("tie {} {:?}", case.finding.host, taken.rank))
            && self.refuse(case).is_some()
    }

    /// Whether the twin's own spec or class asks for the difference.
    fn is_as_asked(&self, case: Case<'_>) -> bool {
        let Some(taker) = case.taker else { return false };
        let (difference, is_its_own) = (&case.finding.difference, case.successor == case.taker);
        let is_rewritten = matches!(case.taken.map(|entry| &entry.action), Some(host::Action::Forward(to)) if !to.rewrites.is_empty());
        match &difference.kind {
            Kind::Changes(Change::Guard) => is_its_own && difference.new.is_forwarded(),
            _ if self.drafts[taker].twin.duty == Duty::Everything => false,
            Kind::Changes(Change::Backend | Change::Handling)
                if self.drafts[taker].twin.duty == Duty::Calls =>
            {
                // No call's path goes on after its service and its method.
                difference.request.path.matches('/').count() > 2
            }
            // The path is cleaned after it is rewritten, and so climbs out of where the rewrite puts it.
            Kind::Opens(Opening::Unserved) if is_rewritten && !difference.request.has_a_plain_path() => false,
            Kind::Opens(Opening::Guard(_) | Opening::RequestEdit) => false,
            Kind::Opens(Opening::Unserved) => {
                let was_closed = matches!(difference.old.outcome, Outcome::Respond(401..));
                let is_below = self.drafts[taker].sites_naming(&case.finding.host).is_empty();
                let is_fenced = is_below && !difference.old.guards.is_empty();
                !is_fenced && (difference.old.is_unrouted || !was_closed)
            }
            Kind::Changes(_) | Kind::Harmless(_) => true,
        }
    }

    fn neighbour(&self, case: Case<'_>) -> Option<Neighbour> {
        if case.taker.is_some() {
            return None;
        }
        let source = case.taken?.source.as_deref()?;
        Some(self.ground.neighbour(source, &case.finding.host))
    }

    fn height(&self, case: Case<'_>) -> u64 {
        case.taken.map_or(0, |entry| self.ground.height(entry))
    }

    /// The entries of `new` that are strangers', but for those that take every path.
    fn strangers<'t>(&self, host: &str, new: &'t Table) -> Vec<&'t Entry> {
        let is_a_strangers = |source: &Source| {
            !self.owners.contains_key(source) && self.ground.neighbour(source, host) == Neighbour::Stranger
        };
        let narrow = new.entries.iter().filter(|entry| entry.paths != Paths::all());
        narrow.filter(|entry| entry.source.as_deref().is_some_and(is_a_strangers)).collect()
    }

    pub(super) fn compared<'t>(&self, host: &OldHost, [old, new]: [&'t Table; 2]) -> HostTables<'t> {
        let is_served_securely = |entry: &Entry| {
            entry.scheme != Some(Scheme::Http) && !matches!(entry.action, host::Action::Respond(_))
        };
        HostTables {
            old,
            new,
            counts: host.counts,
            strangers: self.strangers(&host.name, new),
            has_https: new.entries.iter().any(is_served_securely),
        }
    }

    /// For a host below the twins' own that cannot be compared: they refuse all of it. Says whether it is such a host.
    pub(super) fn keep_off(&mut self, host: &str, new: &Table) -> bool {
        let is_a_twins =
            |entry: &&Entry| entry.source.as_deref().is_some_and(|source| self.owners.contains_key(source));
        let serving = new.entries.iter().filter(is_a_twins).filter(|entry| entry.forwards());
        let above = serving.map(|entry| self.ground.height(entry)).max().unwrap_or_default();
        for twin in 0..self.drafts.len() {
            for site in self.drafts[twin].sites_for(host) {
                if site.name == host {
                    return false;
                }
                let all = Rule::new(Field::default(), "/", PathType::Prefix, Action::Refuse);
                if self.drafts[twin].add(&site, host, Form::Refusal, all, above) {
                    self.changed.insert(twin);
                }
            }
        }
        true
    }

    /// Says whether the rule is new in this round.
    fn note(&mut self, twin: usize, rule: String, has_changed: bool) -> bool {
        if has_changed {
            self.changed.insert(twin);
            self.fresh.insert(rule);
            return true;
        }
        self.fresh.contains(&rule)
    }
}

/// Whether `path` comes to the same two entries.
fn shows_the_same(case: Case<'_>, path: &str) -> bool {
    let difference = &case.finding.difference;
    let request = Request { path: path.to_owned(), ..difference.request.clone() };
    // Of entries that tie, the difference may name any.
    let first = case.new.answer(&difference.request).entry;
    case.old.answer(&request).entry == difference.old.entry
        && [difference.new.entry, first].contains(&case.new.answer(&request).entry)
}
