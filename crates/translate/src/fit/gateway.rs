//! A Gateway as the ground that twins are fitted on.

use std::collections::{HashMap, HashSet};

use portico_api::GatewaySettings;

use super::{
    Finding, Ground, Neighbour, OldHost, Planned, WhatCounts, handling::mark_handling, weight::findings,
};
use crate::{
    Problem, Route,
    emit::{
        Abilities, Manifest,
        gateway::{Address, Implementation, Stored, Surroundings},
    },
    host::{Entry, Handling, Paths, Reading, Source, Table, TooComplex},
};

/// A class's Gateway, and the objects at its address that are not being planned.
#[derive(Clone, Copy)]
pub struct Gateway<'a> {
    pub implementation: Implementation,
    pub namespace: &'a str,
    pub settings: &'a GatewaySettings,
    pub others: &'a [Stored],
    pub surroundings: Surroundings<'a>,
}

impl Gateway<'_> {
    /// For each of `hosts`, once `objects` are there too.
    pub fn tables<'o>(&self, objects: impl Iterator<Item = &'o Stored>, hosts: &[&str]) -> Vec<Table> {
        let objects: Vec<&Stored> = objects.collect();
        let all = self.others.iter().chain(objects);
        let address =
            Address::new(self.implementation, (self.namespace, self.settings), all, self.surroundings);
        hosts.iter().map(|host| address.table(host)).collect()
    }

    /// The same, as if it had no other route.
    pub fn tables_of_only(&self, objects: &[Stored], hosts: &[&str]) -> Vec<Table> {
        let supports = self.others.iter().filter(|object| !object.kind.carries_traffic());
        Gateway { others: &[], ..*self }.tables(supports.chain(objects), hosts)
    }

    /// What it would do with `host` if it decoded each path, once `objects` are there too.
    pub fn if_it_decoded(&self, objects: &[Stored], host: &str, counts: WhatCounts) -> OldHost {
        let decoded = |name: &str| Table {
            reading: Reading::Decoded,
            ..self.tables(objects.iter(), &[name]).swap_remove(0)
        };
        OldHost { counts, ..OldHost::on_paper(host, decoded) }
    }

    /// How its address differs from `host`, once `objects` are there too.
    pub fn findings(&self, objects: &[&Stored], host: &OldHost) -> Result<Vec<Finding>, TooComplex> {
        let new = self.tables_of(objects, host);
        self.compare(host, host.tables.iter().zip(&new))
    }

    /// The same, where the `handling` of some objects on either side is known.
    pub fn findings_with(
        &self,
        objects: &[&Stored],
        host: &OldHost,
        handling: &dyn Fn(&Source) -> Option<Handling>,
    ) -> Result<Vec<Finding>, TooComplex> {
        let (mut old, mut new) = (host.tables.clone(), self.tables_of(objects, host));
        old.iter_mut().chain(&mut new).for_each(|table| mark_handling(table, handling));
        self.compare(host, old.iter().zip(&new))
    }

    /// One for each of the host's old tables.
    fn tables_of(&self, objects: &[&Stored], host: &OldHost) -> Vec<Table> {
        let names: Vec<_> = host.tables.iter().map(|table| &*table.host).collect();
        self.tables(objects.iter().copied(), &names)
    }

    fn compare<'t>(
        &self,
        host: &OldHost,
        tables: impl Iterator<Item = (&'t Table, &'t Table)>,
    ) -> Result<Vec<Finding>, TooComplex> {
        let mut all = Vec::new();
        for (spelling, (old, new)) in tables.enumerate() {
            all.extend(findings((host, spelling), [old, new], self.implementation.abilities())?);
        }
        Ok(all)
    }
}

/// Emits the twin at a place.
pub type Emit<'a> = &'a dyn Fn(usize, &Route) -> Result<Vec<Manifest>, Problem>;

pub struct OnGateway<'a> {
    pub gateway: Gateway<'a>,
    pub emit: Emit<'a>,
    /// The other routes that stand for an Ingress on their host.
    pub twins: &'a [Source],
    /// When each live object of the twins that are being fitted was created.
    pub created: HashMap<Source, i64>,
}

impl Ground for OnGateway<'_> {
    fn abilities(&self) -> Abilities {
        self.gateway.implementation.abilities()
    }

    fn emit(&self, twin: usize, route: &Route) -> Result<Vec<Manifest>, Problem> {
        (self.emit)(twin, route)
    }

    fn tables(&self, planned: &[Planned], hosts: &[&str]) -> Vec<Table> {
        let objects = || planned.iter().flat_map(|twin| &twin.objects);
        let mut tables = self.gateway.tables(objects(), hosts);
        let routes = objects().filter(|object| object.kind.carries_traffic());
        let sources: HashSet<_> = routes.map(Stored::source).collect();
        for table in &mut tables {
            let host = table.host.clone();
            let is_planned = |source: &Source| sources.contains(source);
            let is_wider = |source: &Source| self.neighbour(source, &host) == Neighbour::WiderRoute;
            level(table, &is_planned, &|source| !is_planned(source) && !is_wider(source));
            // A wider twin sees that tie from its side, and refuses the host's requests until they are fenced off.
            level(table, &|source| !is_planned(source) && is_wider(source), &is_planned);
        }
        tables
    }

    fn created(&self, object: &Source) -> Option<i64> {
        self.created.get(object).copied()
    }

    fn height(&self, entry: &Entry) -> u64 {
        self.gateway.implementation.height(entry)
    }

    fn neighbour(&self, source: &Source, host: &str) -> Neighbour {
        let route = self.gateway.others.iter().find(|object| object.is(source));
        let names: Vec<_> = route.into_iter().flat_map(Stored::hostnames).collect();
        let is_wider = |name: &&str| *name != host && crate::names::admits(name, host);
        if host != portico_api::ANY_HOST
            && !names.contains(&host)
            && (names.is_empty() || names.iter().any(is_wider))
        {
            Neighbour::WiderRoute
        } else if self.twins.contains(source) {
            Neighbour::Twin
        } else {
            Neighbour::Stranger
        }
    }
}

/// Makes a tie of each entry of `behind` and an earlier one of `ahead` that has the same pattern. One that wins only by
/// its place in its route would lose with the next edit of either.
fn level(table: &mut Table, behind: &dyn Fn(&Source) -> bool, ahead: &dyn Fn(&Source) -> bool) {
    let is_from = |entry: &Entry, test: &dyn Fn(&Source) -> bool| {
        matches!(entry.paths, Paths::Matching(_))
            && entry.rank.is_some()
            && entry.source.as_deref().is_some_and(test)
    };
    if !table.entries.iter().any(|entry| is_from(entry, ahead)) {
        return;
    }
    let places: Vec<_> =
        (0..table.entries.len()).filter(|place| is_from(&table.entries[*place], behind)).collect();
    for place in places {
        let entry = &table.entries[place];
        let is_a_rival =
            |other: &Entry| other.paths == entry.paths && other.rank > entry.rank && is_from(other, ahead);
        if let Some(rival) = table.entries[..place].iter().position(is_a_rival) {
            table.entries[place].rank = table.entries[rival].rank;
            table.entries[rival..=place].rotate_right(1);
        }
    }
}
