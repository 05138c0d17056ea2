//! The report by host, for one implementation.

use std::collections::{BTreeMap, BTreeSet};

use portico_api::Implementation;
use portico_plan as plan;
use portico_plan::ChildKind;

use super::{IMPLEMENTATIONS, ImportReport, ObjectReport, Outcome, hold::HoldKind, text::title};
use crate::import::{Input, verify::stored};

/// What would become of one host.
#[derive(Default)]
pub(crate) struct Prospect {
    pub(crate) namespaces: BTreeSet<String>,
    /// Each cause in a few words, and then in full with its remedy.
    pub(crate) holds: BTreeSet<(String, String)>,
}

pub(crate) struct Prospects {
    pub(crate) implementation: &'static str,
    pub(crate) hosts: BTreeMap<String, Prospect>,
    /// How many hosts would move on each implementation.
    pub(crate) totals: Vec<(&'static str, usize)>,
    pub(crate) notes: Vec<String>,
}

impl ImportReport {
    /// Unless one is `chosen`, they are for the implementation on which most hosts move.
    pub(crate) fn prospects(&self, input: &Input<'_>, chosen: Option<Implementation>) -> Prospects {
        let free = |on| self.hosts(input, on).values().filter(|host| host.holds.is_empty()).count();
        let totals = IMPLEMENTATIONS.map(|on| (on, free(on)));
        let best = totals.iter().rev().max_by_key(|(_, count)| count).map(|(on, _)| *on);
        let implementation = chosen.or(best).unwrap_or(Implementation::Standard);
        let streams = self.streams.iter().map(|stream| {
            format!(
                "ingress-nginx passes port {} on to {}, which needs a Service of its own.",
                stream.port, stream.target
            )
        });
        Prospects {
            implementation: title(implementation),
            hosts: self.hosts(input, implementation),
            totals: totals.map(|(on, count)| (title(on), count)).to_vec(),
            notes: streams.chain(self.notes.iter().cloned()).collect(),
        }
    }

    fn hosts(&self, input: &Input<'_>, on: Implementation) -> BTreeMap<String, Prospect> {
        let mut all = BTreeMap::<_, Prospect>::new();
        // A neighbour's hold is told by that neighbour, if it is on the same host.
        let mut by_neighbours = Vec::new();
        for entry in self
            .ingresses
            .iter()
            .filter(|entry| matches!(entry.outcome, Outcome::Imported | Outcome::LeftOut(_)))
        {
            for host in hosts_of(entry, input) {
                let prospect = all.entry(host.clone()).or_default();
                prospect.namespaces.insert(entry.key.namespace.clone().unwrap_or_else(|| "(none)".into()));
                if let Outcome::LeftOut(cause) = &entry.outcome {
                    prospect.holds.insert(("left out".into(), format!("Ingress {}: {cause}", entry.key)));
                }
                for hold in entry.holds.iter().filter(|hold| hold.implementations.contains(&on)) {
                    let told = (hold.cause.clone(), hold.message.clone());
                    match hold.sort {
                        HoldKind::Neighbour => by_neighbours.push((host.clone(), told)),
                        _ => _ = prospect.holds.insert(told),
                    }
                }
            }
        }
        for (host, told) in by_neighbours {
            let holds = &mut all.entry(host).or_default().holds;
            if holds.is_empty() {
                holds.insert(told);
            }
        }
        all
    }
}

/// One that cannot be read stands for its hosts itself.
fn hosts_of(entry: &ObjectReport, input: &Input<'_>) -> Vec<String> {
    let ingress = input.ingresses.get(&entry.key).and_then(|found| stored(found.object.as_ref().ok()?));
    let hosts = ingress.map(|ingress| plan::hosts_of(ChildKind::Ingress, &ingress)).unwrap_or_default();
    if hosts.is_empty() { vec![format!("(Ingress {})", entry.key)] } else { hosts }
}
