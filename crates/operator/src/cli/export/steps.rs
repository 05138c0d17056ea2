//! What objects cannot do, as commands in the order in which no request fails and no renewal ends.

use std::collections::{BTreeMap, BTreeSet};

use portico_api::EXPOSURE_LABEL;
use portico_kit::Key;
use portico_plan::{ChildKind, Snapshot, follow::Following};
use portico_translate::{annotations::FOLLOW_ANNOTATION, emit::gateway::Stored, names::twin_name};
use serde_json::{Value, json};

use super::{certificates::Renewal, convert::Export, input::Input};
use crate::pki::handover::EDITED_INGRESS;

struct Instruction {
    /// Line by line.
    text: Vec<String>,
    commands: Vec<String>,
}

impl Instruction {
    fn new(text: &str, commands: Vec<String>) -> Self {
        Self { text: text.lines().map(str::to_owned).collect(), commands }
    }
}

/// Names, by their namespace.
type Names<'a> = BTreeMap<&'a str, BTreeSet<&'a str>>;

pub(super) fn lines(export: &Export, input: &Input<'_>) -> Vec<String> {
    if export.groups.is_empty() {
        return Vec::new();
    }
    let ingresses = export.groups.iter().flat_map(|group| &group.planned.ingresses);
    let ingresses = by_namespace(ingresses.map(|key| (key.namespace(), key.name())));
    let renewals: BTreeMap<_, _> = export
        .groups
        .iter()
        .flat_map(|group| &group.renewals)
        .map(|renewal| (&renewal.certificate, renewal))
        .collect();
    let classes = export.groups.iter().flat_map(|group| &group.planned.plan.classes);
    let mut twins: Vec<_> = classes.flat_map(|class| class.objects()).collect();
    twins.retain(|twin| input.cluster.object(twin.kind, &Key::new(&twin.namespace, &twin.name)).is_some());

    let mut steps = vec![Instruction::new(
        "Apply the output, and check that the Gateway accepts its routes.",
        Vec::new(),
    )];
    steps.extend(free_certificates(renewals.values().copied()));
    steps.push(Instruction::new(
        "Go on only once these hosts' DNS points at the Gateway, and the old records' TTL has passed.\n\
         If external-dns publishes them, give it --source=gateway-httproute now, or it deletes their records.",
        Vec::new(),
    ));
    steps.extend(change_solvers(renewals.values().copied(), input));
    steps.extend(hand_over_listeners(&twins, &ingresses));
    steps.push(Instruction::new(
        "Take the Ingresses out of their charts, or delete them. Those of one host have to go together.",
        each_namespace(&ingresses, &["delete", "ingress"], &[]),
    ));
    steps.extend(await_the_twins(&twins, &ingresses));

    let mut lines = vec!["Next steps:".to_owned()];
    for (number, Instruction { text, commands }) in (1..).zip(steps) {
        for (place, line) in text.iter().enumerate() {
            lines.push(if place == 0 { format!("{number}. {line}") } else { format!("   {line}") });
        }
        lines.extend(commands.iter().map(|command| format!("     {command}")));
    }
    lines
}

fn free_certificates<'a>(renewals: impl Iterator<Item = &'a Renewal>) -> Option<Instruction> {
    let mut commands = Vec::new();
    for renewal in renewals.filter(|renewal| renewal.spec.is_some() || renewal.edits_an_ingress) {
        let mut metadata = json!({});
        if renewal.spec.is_some() {
            metadata["ownerReferences"] = Value::Null;
        }
        if renewal.edits_an_ingress {
            metadata["annotations"] = json!({EDITED_INGRESS: null});
        }
        let (key, patch) = (&renewal.certificate, json!({"metadata": metadata}).to_string());
        let object = format!("certificates.cert-manager.io/{}", key.name());
        commands.push(kubectl(key.namespace(), &["patch", &object, "--type=merge", "-p", &patch]));
    }
    let text = "Free each Certificate from its Ingress, or it is deleted with that. Nothing is issued again.";
    (!commands.is_empty()).then(|| Instruction::new(text, commands))
}

fn change_solvers<'a>(renewals: impl Iterator<Item = &'a Renewal>, input: &Input<'_>) -> Vec<Instruction> {
    let mut issuers = BTreeMap::<_, Vec<_>>::new();
    for renewal in renewals {
        let Some(issuer) = &renewal.issuer else { continue };
        let listeners = issuers.entry(issuer).or_default();
        if !listeners.contains(&&renewal.listener) {
            listeners.push(&renewal.listener);
        }
    }
    let following = Following::all(&input.cluster);
    let follows = following.iter().flat_map(|class| &class.class.follow);
    let classes: Vec<_> = follows.flat_map(|follow| &follow.ingress_class_names).collect();
    let steps = issuers.into_iter().map(|(issuer, listeners)| {
        let solver = json!({"gatewayHTTPRoute": {"parentRefs": listeners}});
        change_solver(issuer, input.cert_manager.ingress_solvers(issuer, &classes), &solver)
    });
    steps.flatten().collect()
}

/// `places` are those of the solvers to change, if the issuer was seen.
fn change_solver(issuer: &Key, places: Option<Vec<usize>>, solver: &Value) -> Option<Instruction> {
    let kind = if issuer.namespace().is_empty() { "ClusterIssuer" } else { "Issuer" };
    let mut step = Instruction::new(
        "Nothing answers that without ingress-nginx or Portico. Once DNS has moved for all its hosts, start\n\
         cert-manager with Gateway API enabled, change the solver, and prove it with cmctl renew.",
        Vec::new(),
    );
    let Some(places) = places else {
        step.text.insert(
            0,
            format!("{kind} {issuer} was not seen. Look whether it has an http01.ingress solver."),
        );
        step.text.push(format!("The new one is: {}", json!({"http01": solver})));
        return Some(step);
    };
    let replacement = |place: &usize| json!({"op": "replace", "path": format!("/spec/acme/solvers/{place}/http01"), "value": solver});
    let patch = places.iter().map(replacement).collect::<Value>().to_string();
    let object = format!("{}s.cert-manager.io/{}", kind.to_lowercase(), issuer.name());
    step.text.insert(0, format!("{kind} {issuer} solves HTTP-01 challenges through an Ingress."));
    step.commands.push(kubectl(issuer.namespace(), &["patch", &object, "--type=json", "-p", &patch]));
    (!places.is_empty()).then_some(step)
}

/// Of two ListenerSets for a host, only the older serves. The operator would delete a twin's routes before that one.
fn hand_over_listeners(twins: &[&Stored], ingresses: &Names<'_>) -> Option<Instruction> {
    let sets = twins.iter().filter(|twin| twin.kind == ChildKind::ListenerSet);
    let sets = by_namespace(sets.map(|set| (set.namespace.as_str(), set.name.as_str())));
    let opt_out = format!("{FOLLOW_ANNOTATION}=false");
    let mut commands = each_namespace(ingresses, &["annotate", "--overwrite", "ingress"], &[&opt_out]);
    commands.extend(each_namespace(&sets, &["delete", &resource(ChildKind::ListenerSet)], &[]));
    let text =
        "Stop following, and delete the twins' listeners. The exported ones conflict with them until then.";
    (!sets.is_empty()).then(|| Instruction::new(text, commands))
}

fn await_the_twins(twins: &[&Stored], ingresses: &Names<'_>) -> Option<Instruction> {
    let mut commands = Vec::new();
    for (namespace, names) in ingresses {
        let here = twins.iter().filter(|twin| twin.namespace == *namespace);
        let kinds = Vec::from_iter(here.map(|twin| resource(twin.kind)).collect::<BTreeSet<_>>()).join(",");
        let labels = names.iter().map(|name| twin_name(name)).collect::<Vec<_>>().join(",");
        let selector = format!("{EXPOSURE_LABEL} in ({labels})");
        if !kinds.is_empty() {
            commands
                .push(kubectl(namespace, &["wait", "--for=delete", "--timeout=2m", &kinds, "-l", &selector]));
        }
    }
    let text = "Wait until Portico has deleted the twins. Once it has none left, it can be removed.";
    (!commands.is_empty()).then(|| Instruction::new(text, commands))
}

fn by_namespace<'a>(objects: impl Iterator<Item = (&'a str, &'a str)>) -> Names<'a> {
    let mut all = Names::new();
    for (namespace, name) in objects {
        all.entry(namespace).or_default().insert(name);
    }
    all
}

fn each_namespace(names: &Names<'_>, before: &[&str], after: &[&str]) -> Vec<String> {
    let command = |(namespace, names): (&&str, &BTreeSet<&str>)| {
        kubectl(namespace, &before.iter().chain(names).chain(after).copied().collect::<Vec<_>>())
    };
    names.iter().map(command).collect()
}

fn resource(kind: ChildKind) -> String {
    format!("{}.{}", kind.row().plural, kind.row().group)
}

fn kubectl(namespace: &str, arguments: &[&str]) -> String {
    let scope = if namespace.is_empty() { &[][..] } else { &["-n", namespace][..] };
    let words: Vec<_> = ["kubectl"].iter().chain(scope).chain(arguments).map(|word| quoted(word)).collect();
    words.join(" ")
}

/// For a shell. shlex would also quote each `=` and `,`, and escape every quote in a patch.
fn quoted(word: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-./=,".contains(c);
    if word.chars().all(is_plain) { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
