//! The guards that only the live routes still have.
//!
//! Once the old address has no rule for a guarded path, its tables do not know of the guard. A route that is yet to
//! change, or cannot, may still serve that path when the guard has gone.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{OldHost, RouteChange, Transition, Uncovers, WhatCounts, order::only_refuses};
use crate::{
    emit::gateway::{MAX_RULES, Stored},
    host::{Difference, Entry, Kind, Source, Table, compare},
};

impl Transition<'_> {
    /// By the place of each change that uncovers something.
    pub fn uncovering(&self) -> BTreeMap<usize, Uncovers> {
        let gives_up: Vec<_> = self.changes.iter().map(RouteChange::gives_up_requests).collect();
        let mut giving: Vec<_> = (0..self.changes.len()).filter(|place| gives_up[*place]).collect();
        let live = giving.iter().filter_map(|place| self.changes[*place].live);
        let changing: BTreeSet<_> = live.map(|route| Source::clone(&route.source())).collect();
        if giving.is_empty() || changing.len() + self.frozen.len() < 2 {
            return BTreeMap::new();
        }
        let now = self.tables_after(|_| false);
        let entries = now.iter().flat_map(|table| &table.entries);
        let guarding: BTreeSet<_> =
            entries.filter(|entry| entry.holds_back()).filter_map(|entry| entry.source.as_deref()).collect();
        giving
            .retain(|place| self.changes[*place].live.is_some_and(|live| guarding.contains(&*live.source())));

        let mut all = BTreeMap::new();
        // One at a time, as far as the budget goes, after the changes that only take requests.
        for some in giving.chunks(giving.len().div_ceil(self.budget()).max(1)) {
            let next = self.tables_after(|place| !gives_up[place] || some.contains(&place));
            all.extend(self.losing(some, [&now, &next], &changing).map(|place| (place, Uncovers::Changing)));
        }
        if !giving.is_empty() && !self.frozen.is_empty() {
            let last = self.tables_after(|_| true);
            all.extend(
                self.losing(&giving, [&now, &last], self.frozen).map(|place| (place, Uncovers::Frozen)),
            );
        }
        // The refusals of a guard's other spellings may be in any twin, and last as long as it does.
        if let Some(worst) = all.values().max().copied() {
            let refusals =
                giving.into_iter().filter(|place| self.changes[*place].live.is_some_and(only_refuses));
            all.extend(refusals.map(|place| (place, worst)));
        }
        all
    }

    /// Those of `places` whose change would refuse a request that both addresses serve now.
    pub fn refusing_too_much(&self, places: &[usize]) -> Vec<usize> {
        let (now, next) = (self.tables_after(|_| false), self.tables_after(|place| places.contains(&place)));
        let mut refusing = BTreeSet::new();
        for ((old, now), next) in self.old_tables().zip(&now).zip(&next) {
            for Difference { request, old: before, new: after, .. } in compare(now, next).unwrap_or_default()
            {
                if before.is_forwarded() && after.is_refused() && old.answer(&request).is_forwarded() {
                    refusing.extend(after.source);
                }
            }
        }
        let refuses = |route: &Stored| refusing.contains(&route.source());
        places.iter().copied().filter(|place| self.changes[*place].wanted.is_some_and(refuses)).collect()
    }

    /// The old address's own table of each host.
    fn old_tables(&self) -> impl Iterator<Item = &Table> {
        self.hosts.iter().filter(|host| host.counts == WhatCounts::All).map(OldHost::plain_table)
    }

    fn tables_after(&self, is_made: impl Fn(usize) -> bool) -> Vec<Table> {
        let each = self.changes.iter().enumerate();
        let routes =
            each.filter_map(|(place, change)| if is_made(place) { change.wanted } else { change.live });
        let hosts: Vec<_> = self.old_tables().map(|table| &*table.host).collect();
        self.gateway.tables(self.staying.iter().copied().chain(routes), &hosts)
    }

    /// Those of `places` that lose a guarded request to one of `outdated`. If the tables are too complex
    /// to compare, each that has a rule on the host counts.
    fn losing(
        &self,
        places: &[usize],
        [now, next]: [&[Table]; 2],
        outdated: &BTreeSet<Source>,
    ) -> impl Iterator<Item = usize> {
        let is_outdated =
            |entry: &Entry| entry.source.as_deref().is_some_and(|route| outdated.contains(route));
        let mut losing = BTreeSet::new();
        for ((old, now), next) in self.old_tables().zip(now).zip(next) {
            if !next.entries.iter().any(|entry| entry.forwards() && is_outdated(entry)) {
                continue;
            }
            let Ok(differences) = compare(now, next) else {
                losing.extend(now.entries.iter().filter_map(|entry| entry.source.clone()));
                continue;
            };
            for Difference { kind, request, old: before, new: after } in differences {
                if matches!(kind, Kind::Opens(_))
                    && request.has_a_plain_path()
                    && after.entry.is_some_and(|place| is_outdated(&next.entries[place]))
                    && !old.answer(&request).is_forwarded()
                {
                    losing.extend(before.source);
                }
            }
        }
        let is_losing = move |live: &Stored| losing.contains(&live.source());
        places.iter().copied().filter(move |place| self.changes[*place].live.is_some_and(&is_losing))
    }
}

/// `wanted`, with further rules that refuse what only `live` matches. Nothing if it loses a host, or has no room.
pub fn refusing_the_rest(wanted: &Stored, live: &Stored) -> Option<Stored> {
    let hosts: BTreeSet<_> = wanted.hostnames().collect();
    let keeps_its_hosts = hosts.is_empty() || live.hostnames().all(|host| hosts.contains(host));
    let mut rules = wanted.spec["rules"].as_array()?.clone();
    let kept: Vec<_> = rules.iter().flat_map(matches).cloned().collect();
    for rule in live.spec["rules"].as_array()? {
        let lost: Vec<_> = matches(rule).filter(|matched| !kept.contains(matched)).collect();
        rules.extend((!lost.is_empty()).then(|| json!({"matches": lost})));
    }
    (keeps_its_hosts && rules.len() <= MAX_RULES).then(|| {
        let mut route = wanted.clone();
        route.spec["rules"] = rules.into();
        route
    })
}

fn matches(rule: &Value) -> impl Iterator<Item = &Value> {
    rule["matches"].as_array().into_iter().flatten()
}
