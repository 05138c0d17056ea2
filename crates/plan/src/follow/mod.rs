//! Followed Ingresses' twins, as a function of those Ingresses, and the Moves that say where each host stands.
//!
//! ```text
//! group ─▶ members, tenure ─▶ old tables ─▶ twins ─▶ fit ─▶ write ─▶ judge
//! ```
//!
//! The unit is a [`Group`]: the hosts that Ingresses join. It is planned once for a change, whatever its size.

mod attempt;
mod backlog;
mod digests;
mod edits;
mod findings;
mod frozen;
mod group;
mod guard_digests;
mod judge;
mod listeners;
mod members;
mod moves;
mod old;
mod planner;
mod progress;
mod publish;
mod serving;
mod stand_ins;
mod steps;
mod supports;
mod target;
mod tenure;
mod treatments;
mod twins;
mod verdict;
mod write;

use std::collections::{BTreeMap, BTreeSet};

pub use digests::{seen, seen_class, seen_exposure};
pub use group::Group;
use jiff::Timestamp;
pub use judge::{Judged, judge};
use members::{Member, Part, Standing};
use portico_api::{self as api, ExposureClassSpec, RouteApi};
use portico_kit::Key;
use portico_translate::{
    emit::{Manifest, gateway::Stored},
    fit::OldHost,
    follow::Hold,
    host::{Handling, Harmless, Source},
};
pub use progress::progress;
use serde_json::Value;
pub use target::timeout_of;
use tenure::Tenures;
pub use write::{WriteOutcome, write};

pub use super::policy::{
    controller::controller_of,
    follow::{Following, obstacle, opts_out},
};
use super::{Child, LiveObject, Snapshot, Unsettled, host::new_side::NewSide};

/// What a group's twins should be.
#[derive(Default)]
pub struct Plan {
    /// Each class stands for a controller and a Gateway, and so has tables of its own.
    pub classes: Vec<ClassPlan>,
}

#[derive(Default)]
pub struct ClassPlan {
    pub name: String,
    /// As it is stored, with its controller's settings.
    class: ExposureClassSpec,
    /// What Moves remember of it.
    seen: api::MoveClass,
    api: Option<RouteApi>,
    /// The Ingresses whose twins the server refused, as the plans before it had them.
    refused: BTreeSet<Key>,
    /// The routes that stay as they are, though their Ingresses may have changed.
    frozen: BTreeSet<Source>,
    pub twins: Vec<Twin>,
    pub hosts: BTreeMap<String, HostPlan>,
    /// What had to be assumed, offline.
    pub assumptions: BTreeSet<String>,
    old: Vec<OldHost>,
    /// What is at the Gateway, but for the twins.
    new: Option<NewSide>,
}

/// What planning found of one host.
#[derive(Default)]
pub struct HostPlan {
    pub holds: Vec<Hold>,
    differences: BTreeSet<Harmless>,
    /// Whether its TLS may end at a load balancer, which the Gateway then has to trust.
    rests_on_balancer: bool,
    /// Whether it has moved, and has no certificate from another namespace's wildcard.
    borrows_nothing: bool,
    /// A digest of each Ingress's guards, as the twins have them.
    guards: BTreeSet<String>,
}

pub struct Twin {
    pub ingress: Key,
    pub hosts: Vec<String>,
    /// Whether a class follows the Ingress.
    pub is_followed: bool,
    /// A digest of the Ingress as it was planned from.
    seen: Option<String>,
    state: State,
    /// The patches that close, or open again, the live routes that stay as they are.
    patches: Vec<(LiveObject, Value)>,
    /// By host.
    handling: BTreeMap<String, Handling>,
    /// The keys that change nothing that matters, each with what then differs.
    pub tuning: BTreeSet<(String, &'static str)>,
    /// The annotations that are for other tools.
    pub for_others: api::StringMap,
    /// The powers that the Ingress asks for, as an Exposure would.
    pub asked: api::Route,
}

enum State {
    /// In the order in which they depend on each other.
    Wanted(Vec<Wanted>),
    /// Its objects stay as they are, but that they close for a new guard.
    Frozen,
    /// Its objects go once others serve their requests.
    Leaving,
}

/// An object that should exist.
struct Wanted {
    manifest: Manifest,
    child: Child,
    stored: Stored,
}

pub fn plan(group: &Group, snapshot: &dyn Snapshot, now: Timestamp) -> Plan {
    plan_without(group, &BTreeSet::new(), snapshot, now)
}

/// The twins of the Ingresses in `refused` could not be written, so their neighbours do not count on them.
pub fn plan_without(group: &Group, refused: &BTreeSet<Key>, snapshot: &dyn Snapshot, now: Timestamp) -> Plan {
    let tenures = Tenures::read(group, snapshot, now);
    let parts = members::by_class(group, &tenures, snapshot);
    Plan { classes: parts.iter().map(|part| twins::plan(part, refused, &tenures, snapshot)).collect() }
}

impl Plan {
    pub fn twins(&self) -> impl Iterator<Item = &Twin> {
        self.classes.iter().flat_map(|class| &class.twins)
    }

    pub fn children(&self) -> impl Iterator<Item = &Child> {
        self.twins().flat_map(Twin::children)
    }

    /// Whether it stays right while only the twins' own objects change.
    pub fn is_lasting(&self) -> bool {
        let is_wide = |host: &String| host.starts_with('*');
        self.twins().all(|twin| !matches!(twin.state, State::Frozen) && !twin.hosts.iter().any(is_wide))
    }
}

impl Unsettled for Plan {
    fn hosts(&self) -> Vec<BTreeSet<&str>> {
        vec![self.twins().flat_map(|twin| &twin.hosts).map(String::as_str).collect()]
    }

    fn children(&self) -> Vec<&Child> {
        Plan::children(self).collect()
    }

    fn plan_again(&mut self, snapshot: &dyn Snapshot) {
        let first = self.twins().next().map(|twin| twin.ingress.clone());
        if let Some(group) = Group::all(first, snapshot).pop() {
            *self = plan(&group, snapshot, Timestamp::now());
        }
    }
}

impl ClassPlan {
    fn is_fallback(&self) -> bool {
        !self.refused.is_empty()
    }

    /// What holds the twin's hosts, each cause once.
    pub fn holds_of<'a>(&'a self, twin: &'a Twin) -> Vec<&'a Hold> {
        let mut all = Vec::new();
        for hold in twin.hosts.iter().filter_map(|host| self.hosts.get(host)).flat_map(|host| &host.holds) {
            if !all.contains(&hold) {
                all.push(hold);
            }
        }
        all
    }

    fn hold(&mut self, host: &str, hold: Hold) {
        let holds = &mut self.hosts.entry(host.to_owned()).or_default().holds;
        if !holds.contains(&hold) {
            holds.push(hold);
        }
    }
}

impl Twin {
    pub fn children(&self) -> impl Iterator<Item = &Child> {
        self.wanted().iter().map(|wanted| &wanted.child)
    }

    /// Whether the hold is about its own Ingress.
    pub fn is_at_fault(&self, hold: &Hold) -> bool {
        hold.object.as_deref().is_some_and(|object| members::key_of(object) == self.ingress)
    }

    fn wanted(&self) -> &[Wanted] {
        match &self.state {
            State::Wanted(wanted) => wanted,
            State::Frozen | State::Leaving => &[],
        }
    }
}
