//! What was exported and proved, what was left out, and what remains to do.

use std::collections::BTreeSet;

use portico_api::Phase;
use portico_kit::Key;
use portico_plan::Claims;
use portico_translate::emit::gateway::Stored;

use super::{
    convert::{Converted, Export, ticket},
    input::Input,
    steps,
};
use crate::cli::output::{counted, printable};

pub(super) fn text(export: &Export, input: &Input<'_>) -> String {
    let sections =
        [summary(export), left_out(export), gate(export), notes(export, input), steps::lines(export, input)];
    let sections = sections.iter().filter(|lines| !lines.is_empty());
    // Users' text must not start a line, where it could pass for a command.
    let text = |lines: &Vec<String>| lines.iter().map(|line| printable(line) + "\n").collect::<String>();
    sections.map(text).collect::<Vec<_>>().join("\n")
}

fn summary(export: &Export) -> Vec<String> {
    if export.groups.is_empty() {
        let none = if export.left_out.is_empty() { ": no Ingress of ingress-nginx's was found" } else { "" };
        return vec![format!("Nothing is exported{none}.")];
    }
    let sum = |count: fn(&Converted) -> usize| export.groups.iter().map(count).sum::<usize>();
    let ingresses = counted(sum(|group| group.planned.ingresses.len()), "Ingress", "Ingresses");
    let hosts = counted(sum(|group| group.planned.hosts.len()), "host", "hosts");
    let proofs = || export.groups.iter().map(|group| &group.proof);
    let harmless: BTreeSet<_> = proofs().flat_map(|proof| &proof.harmless).collect();
    let mut differences: Vec<_> =
        harmless.into_iter().map(|harmless| format!("  harmless: {harmless}")).collect();
    differences
        .extend(proofs().flat_map(|proof| &proof.differences).map(|text| format!("  differs: {text}")));
    let end = if differences.is_empty() { "." } else { ", but for these:" };
    let mut lines = vec![
        format!("Exported {ingresses} on {hosts}."),
        format!(
            "By the tables of both, the output routes and guards every request as ingress-nginx does{end}"
        ),
    ];
    lines.append(&mut differences);
    lines
}

fn left_out(export: &Export) -> Vec<String> {
    let mut lines = Vec::new();
    for left_out in &export.left_out {
        let ingresses: Vec<_> = left_out.ingresses.iter().map(Key::to_string).collect();
        lines.push(format!("Left out: Ingress {}", ingresses.join(", ")));
        lines.extend(left_out.causes.iter().map(|cause| format!("  {cause}")));
    }
    lines
}

fn gate(export: &Export) -> Vec<String> {
    let mut hosts = BTreeSet::new();
    for group in &export.groups {
        let objects = || group.objects.iter().map(|plain| &plain.object);
        for login in objects().filter(|object| ticket(object).is_some()) {
            let beside = objects().filter(|route| route.namespace == login.namespace);
            for route in beside.filter(|route| login.targets(route) || names(route, login)) {
                let named: Vec<_> = route.hostnames().collect();
                hosts.extend(if named.is_empty() { vec![portico_api::ANY_HOST] } else { named });
            }
        }
    }
    if export.groups.is_empty() {
        return Vec::new();
    }
    if hosts.is_empty() {
        return vec!["None of these hosts needs the gate.".to_owned()];
    }
    vec![
        format!("These hosts still need the gate: {}", Vec::from_iter(hosts).join(", ")),
        "  Keep it, with its keys and ReferenceGrants. A login's settings are sealed, and cannot be edited by hand."
            .to_owned(),
    ]
}

fn names(route: &Stored, filter: &Stored) -> bool {
    route.references().iter().any(|(kind, _, name)| *kind == filter.kind && *name == filter.name)
}

fn notes(export: &Export, input: &Input<'_>) -> Vec<String> {
    let classes = export.groups.iter().flat_map(|group| &group.planned.plan.classes);
    let assumptions: BTreeSet<_> = classes.flat_map(|class| &class.assumptions).collect();
    let mut notes: Vec<_> = input.notes.iter().chain(assumptions).cloned().collect();
    if export.foreign > 0 {
        let count = counted(export.foreign, "Ingress", "Ingresses");
        notes.push(format!("passed over {count} of another class, or of none"));
    }
    let hosts = export.groups.iter().flat_map(|group| &group.planned.hosts);
    let is_unready =
        |host: &&String| input.cluster.moves(host).iter().any(|found| found.status.phase != Phase::Ready);
    let unready: Vec<_> = hosts.filter(is_unready).collect();
    if let Some(first) = unready.first() {
        let count = counted(unready.len(), "host", "hosts");
        notes.push(format!("DNS may not move yet for {count}, such as {first}; see portico status --hosts"));
    }
    notes.into_iter().map(|note| format!("note: {note}")).collect()
}
