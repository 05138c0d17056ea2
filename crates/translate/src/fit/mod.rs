//! Fits twins to what their hosts did at the old address: emit, compare, add the rules that mend a difference, and
//! hold for what is left.
//!
//! Nothing here knows an API or an implementation. A [`Ground`] emits the routes and gives their tables.

mod draft;
mod fence;
mod focus;
mod frozen;
mod gateway;
mod handling;
mod lifts;
mod mend;
mod odd;
mod order;
pub(crate) mod patterns;
mod redirects;
pub(crate) mod rules;
mod typed;
mod uncover;
mod weight;

use std::collections::{BTreeSet, HashMap};

use draft::Draft;
pub use fence::{Fenced, Fencing, lies_over};
pub use frozen::{close_in_place, close_rules};
pub use gateway::{Emit, Gateway, OnGateway};
pub use handling::{handling, mark_handling};
use lifts::Lifts;
pub use order::{RouteChange, Step, Transition, Uncovers, closed};
pub use patterns::{has_an_open_end, plain_start};
use portico_api::ANY_HOST;
pub use typed::{OnPaper, examples, table_of};
pub use uncover::refusing_the_rest;
use weight::findings;
pub use weight::{Finding, Weight};

pub use crate::emit::Abilities;
use crate::{
    Problem, Route,
    emit::{Manifest, gateway::Stored},
    host::{Entry, Paths, Source, Table, TooComplex, distinct_hosts},
};

/// Each round settles one more level of rules that have to outrank each other.
const MAX_ROUNDS: usize = 24;

/// A route that stands in for something at the old address.
#[derive(Clone, Debug, Default)]
pub struct Twin {
    pub route: Route,
    /// The objects at the old address whose requests it takes.
    pub stands_for: Vec<Source>,
    pub duty: Duty,
    /// Its live objects, if they stay as they are. `route` then only lends its hosts and listeners to refusals.
    pub frozen: Vec<Stored>,
}

/// How much of what its old objects did a twin has to do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Duty {
    /// It must only not get round a guard.
    #[default]
    Guards,
    /// Nor may a call come to another backend or route. Its rules are for gRPC, so none can be moved up.
    Calls,
    Everything,
}

/// A host, a wildcard or any host, at the old address.
#[derive(Clone, Debug)]
pub struct OldHost {
    pub name: String,
    /// A table for each way to come to it. The plainest is first.
    pub tables: Vec<Table>,
    pub counts: WhatCounts,
}

/// Which differences from a host's tables count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WhatCounts {
    All,
    /// Only odd spellings that get round them. They are what routes mean, and no proxy ever served them.
    OddSpellings,
    /// Only odd spellings that get round their guards. They are what the new address does with plain spellings.
    OddSpellingsOfGuards,
    /// The same, beside neighbours that do nothing about them. So the twin that has the guard refuses them.
    OddSpellingsOfOwnGuards,
    /// Odd spellings, and any loss of a guard. They have the twins' filters as guards, which the old address never had.
    Filters,
    /// Only the serving of what they refuse by a guard. They have rules that the twins are not to have.
    Guards,
}

impl OldHost {
    /// `names` are all that have rules near it.
    pub fn new(name: &str, names: &BTreeSet<&str>, table: impl Fn(&str) -> Table) -> Self {
        let mut tables: Vec<_> = distinct_hosts(name, names).iter().map(|host| table(host)).collect();
        // Only what lies above a plain name can get its other spellings.
        if !name.starts_with('*') && !names.contains(ANY_HOST) {
            tables.truncate(1);
        }
        Self { name: name.to_owned(), tables, counts: WhatCounts::All }
    }

    pub fn on_paper(name: &str, table: impl Fn(&str) -> Table) -> Self {
        let mut host = Self::new(name, &BTreeSet::new(), table);
        host.tables.truncate(1);
        Self { counts: WhatCounts::OddSpellings, ..host }
    }

    /// The table for the plainest way to come to it.
    pub fn plain_table(&self) -> &Table {
        &self.tables[0]
    }

    /// Between routes, patterns have the order that an implementation gives them, which a table on paper lacks.
    pub fn guesses_an_order(&self) -> bool {
        let entries = self.tables.first().map_or(&[][..], |table| &table.entries);
        self.counts == WhatCounts::OddSpellings
            && entries.iter().any(|entry| matches!(entry.paths, Paths::Matching(_)))
            && entries.iter().any(|entry| entry.source != entries[0].source)
    }

    pub fn has_guards(&self) -> bool {
        self.tables.iter().flat_map(|table| &table.entries).any(Entry::is_guarded)
    }

    pub fn entries_mut(&mut self) -> impl Iterator<Item = &mut Entry> {
        self.tables.iter_mut().flat_map(|table| &mut table.entries)
    }
}

/// Where an entry of the new side comes from, if not from a twin that is being fitted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Neighbour {
    /// A route for a wildcard over the host, or for any host.
    WiderRoute,
    /// The twin of another of the host's Ingresses, which is fitted to the same table.
    Twin,
    /// Anyone else's. It is left as it is, and so is what it takes.
    Stranger,
}

/// A twin as it would be written.
pub struct Planned {
    pub route: Route,
    pub manifests: Vec<Manifest>,
    /// The manifests, and its frozen objects.
    pub objects: Vec<Stored>,
    /// Whether rules that it was given have stopped serving.
    pub has_closed: bool,
}

/// The new address, as far as fitting needs it.
pub trait Ground {
    fn abilities(&self) -> Abilities;
    /// The objects of the twin at this place.
    fn emit(&self, twin: usize, route: &Route) -> Result<Vec<Manifest>, Problem>;
    /// For each of `hosts`, with `planned` in place of the twins' live objects.
    fn tables(&self, planned: &[Planned], hosts: &[&str]) -> Vec<Table>;
    /// When the object of this name was created, if it is there already.
    fn created(&self, _object: &Source) -> Option<i64> {
        None
    }
    /// What a rule's [`above`](crate::route::Rule::above) has to be, to come before the entry.
    fn height(&self, entry: &Entry) -> u64;
    fn neighbour(&self, source: &Source, host: &str) -> Neighbour;
}

pub struct Fitted {
    /// In the order of the twins.
    pub planned: Vec<Planned>,
    /// The openings that rules were added or closed for, each with the place of the twin that has those.
    pub closed: Vec<(usize, Finding)>,
    /// What still differs. Only frozen objects, or those of neighbours, can have an opening.
    pub left: Vec<Finding>,
}

#[derive(Debug)]
pub enum Unfit {
    /// The twin at this place cannot be written at all.
    Twin(usize, Problem),
    TooComplex(String),
}

pub fn fit(twins: &[Twin], hosts: &[OldHost], ground: &dyn Ground) -> Result<Fitted, Unfit> {
    let mut lifts = Lifts::default();
    let (fitted, rounds) = fit_in_rounds(twins, hosts, ground, &mut lifts)?;
    match lifts.without_the_race() {
        Some(mut lifts) if rounds + 1 >= MAX_ROUNDS => Ok(fit_in_rounds(twins, hosts, ground, &mut lifts)?.0),
        _ => Ok(fitted),
    }
}

/// Also gives the number of the round in which nothing changed any more.
fn fit_in_rounds(
    twins: &[Twin],
    hosts: &[OldHost],
    ground: &dyn Ground,
    lifts: &mut Lifts,
) -> Result<(Fitted, usize), Unfit> {
    let mut drafts: Vec<_> = twins.iter().cloned().map(Draft::new).collect();
    let mut planned = Vec::new();
    for (place, draft) in drafts.iter().enumerate() {
        planned.push(draft.plan(place, ground).map_err(|problem| Unfit::Twin(place, problem))?);
    }
    let mut closed = Vec::new();
    let with_further_guards: BTreeSet<_> =
        hosts.iter().filter(|host| host.counts == WhatCounts::Guards).map(|host| &host.name).collect();
    for round in 0..=MAX_ROUNDS {
        let names: Vec<_> = hosts.iter().flat_map(|host| &host.tables).map(|table| &*table.host).collect();
        let tables = ground.tables(&planned, &names);
        let owners = owners(&planned);
        let mut mender = mend::Mender::new(&mut drafts, &owners, ground, lifts);
        let (mut left, mut new_tables) = (Vec::new(), tables.iter());
        for host in hosts {
            for (spelling, new) in new_tables.by_ref().take(host.tables.len()).enumerate() {
                let [old, new] =
                    &mender.marked(host, mender.narrowed(&host.name, &host.tables[spelling], new));
                let found = match findings((host, spelling), [old, new], ground.abilities()) {
                    Ok(found) => found,
                    Err(TooComplex) if mender.keep_off(&host.name, new) => continue,
                    Err(TooComplex) => return Err(Unfit::TooComplex(host.name.clone())),
                };
                let compared = mender.compared(host, [old, new]);
                for finding in found {
                    // A refusal may be there for the sake of the host's other tables.
                    let is_contested = finding.difference.new.is_refused()
                        && finding.difference.old.guards.is_empty()
                        && with_further_guards.contains(&host.name);
                    let may_restore = host.counts != WhatCounts::Guards && !is_contested;
                    match mender.mend(&compared, may_restore, &finding, round + 1 >= MAX_ROUNDS) {
                        mend::Repair::Closed(twin) => closed.push((twin, finding)),
                        mend::Repair::Mended => {}
                        mend::Repair::Left => left.push(finding),
                    }
                }
            }
        }
        let changed = mender.changed();
        for &place in &changed {
            planned[place] =
                drafts[place].replan(place, ground).map_err(|problem| Unfit::Twin(place, problem))?;
        }
        if changed.is_empty() {
            return Ok((Fitted { planned, closed, left }, round));
        }
    }
    Err(Unfit::TooComplex(hosts.first().map(|host| host.name.clone()).unwrap_or_default()))
}

/// The place of the twin that has each object.
fn owners(planned: &[Planned]) -> HashMap<Source, usize> {
    let each = planned.iter().enumerate().flat_map(|(place, twin)| {
        twin.objects.iter().map(move |object| (Source::clone(&object.source()), place))
    });
    each.collect()
}
