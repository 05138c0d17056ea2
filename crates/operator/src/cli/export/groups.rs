//! The hosts that Ingresses join. One's refusals may be in another's twin, so a group is exported whole or not at all.

use std::collections::BTreeSet;

use jiff::Timestamp;
use portico_kit::Key;
use portico_plan as plan;
use portico_plan::{Child, Snapshot, follow, follow::Group};
use portico_translate::names::admits;
use serde_json::Value;

use super::input::Input;

/// Each round settles one more level of wildcards that have to make room for the hosts below them.
const SETTLING_ROUNDS: usize = 6;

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
        for _ in 0..SETTLING_ROUNDS {
            settle(&mut all, input);
            if all.iter().all(|planned| planned.is_settled) {
                break;
            }
        }
    }
    all
}

/// With no live twins, each group that is near a wildcard, or shares a backend, is planned again as if the others were served.
fn settle(all: &mut [Planned], input: &Input<'_>) {
    let hosts = all.iter().flat_map(|planned| &planned.hosts);
    let wildcards: Vec<_> = hosts.filter(|host| host.starts_with('*')).cloned().collect();
    let upstreams = plan::Upstreams::of(all.iter().flat_map(Planned::children));
    let is_near = |planned: &Planned| {
        wildcards.iter().any(|wildcard| planned.has_a_host_in(wildcard))
            || upstreams.clash(planned.children())
    };
    let served = input.cluster.clone();
    let free = all.iter().filter(|planned| is_near(planned) && planned.holds().is_empty());
    plan::assume_served(free.flat_map(Planned::children), &served);
    for planned in all.iter_mut().filter(|planned| is_near(planned)) {
        let Some(group) = Group::all(planned.ingresses.first().cloned(), &served).pop() else { continue };
        let again = Planned::new(&group, &served);
        *planned = Planned { is_settled: again.manifests() == planned.manifests(), ..again };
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

    fn has_a_host_in(&self, wildcard: &str) -> bool {
        self.hosts.iter().any(|host| admits(wildcard, host))
    }

    pub(super) fn children(&self) -> impl Iterator<Item = &Child> {
        self.plan.children()
    }

    fn manifests(&self) -> Vec<Value> {
        self.children().map(Child::manifest).collect()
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
