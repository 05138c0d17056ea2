//! The hosts that Ingresses join. One's refusals may be in another's twin, so a group is exported whole or not at all.

use std::collections::BTreeSet;

use jiff::Timestamp;
use portico_kit::Key;
use portico_plan as plan;
use portico_plan::{Child, Snapshot, Unsettled, follow, follow::Group};

use super::input::Input;

pub(super) struct Planned {
    pub(super) ingresses: BTreeSet<Key>,
    pub(super) hosts: BTreeSet<String>,
    pub(super) plan: follow::Plan,
    /// Whether it stayed the same when it was last planned beside its neighbours.
    pub(super) is_settled: bool,
}

/// The groups that have one of `ingresses`.
pub(super) fn plan(ingresses: Vec<Key>, input: &Input<'_>) -> Vec<Planned> {
    let groups = Group::all(ingresses, &input.cluster);
    let mut all: Vec<_> = groups.iter().map(|group| Planned::new(group, &input.cluster)).collect();
    if !input.is_followed {
        let mut plans: Vec<_> = all.iter_mut().map(|planned| planned as &mut dyn Unsettled).collect();
        for place in plan::settle(&mut plans, &input.cluster) {
            all[place].is_settled = false;
        }
    }
    all
}

impl Unsettled for Planned {
    fn hosts(&self) -> Vec<BTreeSet<&str>> {
        self.plan.hosts()
    }

    fn children(&self) -> Vec<&Child> {
        self.plan.children().collect()
    }

    fn plan_again(&mut self, snapshot: &dyn Snapshot) {
        self.plan.plan_again(snapshot);
    }

    fn will_serve(&self) -> bool {
        self.holds().is_empty()
    }
}

impl Planned {
    fn new(group: &Group, snapshot: &dyn Snapshot) -> Self {
        let present = group.ingresses.iter().filter(|(_, joined)| joined.object.is_some());
        Self {
            ingresses: present.map(|(key, _)| key.clone()).collect(),
            hosts: group.hosts.clone(),
            plan: follow::plan(group, snapshot, Timestamp::now()),
            is_settled: true,
        }
    }

    /// Each with its remedy.
    pub(super) fn holds(&self) -> BTreeSet<String> {
        let hosts = self.plan.classes.iter().flat_map(|class| class.hosts.values());
        let home = self.ingresses.first().map_or("", Key::namespace);
        let holds = hosts.flat_map(|host| &host.holds).map(|hold| {
            hold.for_readers_in(hold.object.as_ref().map_or(home, |object| &object.namespace)).to_string()
        });
        holds.collect()
    }
}
