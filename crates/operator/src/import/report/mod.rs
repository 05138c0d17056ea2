//! What became of each object.

mod hold;
mod holds_table;
mod hosts;
mod text;

use std::collections::BTreeMap;

pub(super) use hold::Hold;
pub(crate) use hosts::Prospects;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use portico_api::Implementation;
use portico_translate::{Problem, nginx::Caveat};
use serde::{Serialize, Serializer};

use super::{
    input::Input,
    key::Key,
    leftovers::Waived,
    stream_services::Replacement,
    trial::{Holds, IMPLEMENTATIONS},
};

/// The start of a label's or an annotation's key, and the tool that it betrays.
const DEPLOYERS: [(&str, &str); 4] = [
    ("argocd.argoproj.io/", "Argo CD"),
    ("kustomize.toolkit.fluxcd.io/", "Flux"),
    ("meta.helm.sh/", "Helm"),
    ("helm.sh/chart", "Helm"),
];

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "outcome", content = "because")]
pub(super) enum Outcome {
    /// An Ingress that is adopted or followed.
    Imported,
    TakenOver,
    /// It works as it is. Routes can still refer to such a Service.
    LeftAlone(String),
    /// With its Exposure's name.
    AlreadyOurs(String),
    LeftOut(String),
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ObjectReport {
    kind: &'static str,
    #[serde(flatten)]
    key: Key,
    #[serde(flatten)]
    pub(super) outcome: Outcome,
    /// The implementations on which nothing holds it.
    moves_to: Vec<Implementation>,
    holds: Vec<Hold>,
    /// What would change if it moved.
    #[serde(rename = "differences", serialize_with = "by_word")]
    pub(super) caveats: Vec<&'static Caveat>,
    pub(super) waived: Waived,
    /// The tool that would delete it once it left that tool's source.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) deployed_by: Option<&'static str>,
    pub(super) notes: Vec<String>,
}

fn by_word<S: Serializer>(caveats: &[&Caveat], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(caveats.iter().map(|caveat| (caveat.word, caveat.meaning)))
}

/// As JSON, it is what `--report` writes.
#[derive(Debug, Default, Serialize)]
pub(crate) struct ImportReport {
    #[serde(skip)]
    pub(super) follows: bool,
    ingresses: Vec<ObjectReport>,
    pub(super) services: Vec<ObjectReport>,
    streams: Vec<Replacement>,
    /// Sentences about the output as a whole.
    notes: Vec<String>,
}

pub(super) fn deployer(metadata: &ObjectMeta) -> Option<&'static str> {
    let keys = || [&metadata.labels, &metadata.annotations].into_iter().flatten().flat_map(|map| map.keys());
    DEPLOYERS.iter().find(|(start, _)| keys().any(|key| key.starts_with(start))).map(|(_, tool)| *tool)
}

impl ObjectReport {
    pub(super) fn new(kind: &'static str, key: &Key, outcome: Outcome) -> Self {
        Self {
            kind,
            key: key.clone(),
            outcome,
            moves_to: Vec::new(),
            holds: Vec::new(),
            caveats: Vec::new(),
            waived: Waived::default(),
            deployed_by: None,
            notes: Vec::new(),
        }
    }

    pub(super) fn hold_everywhere(&mut self, message: &str) {
        self.add_holds(&IMPLEMENTATIONS.map(|_| vec![Problem::unsupported("", message)]));
    }

    pub(super) fn add_holds(&mut self, holds: &Holds) {
        let each = IMPLEMENTATIONS.into_iter().zip(holds);
        self.add(
            each.flat_map(|(on, problems)| problems.iter().flat_map(move |problem| Hold::of(problem, on))),
        );
    }

    /// Each is for one implementation.
    pub(super) fn add(&mut self, holds: impl IntoIterator<Item = Hold>) {
        for hold in holds {
            match self
                .holds
                .iter_mut()
                .find(|known| (&known.cause, &known.message) == (&hold.cause, &hold.message))
            {
                Some(known) if known.implementations.ends_with(&hold.implementations) => {}
                Some(known) => known.implementations.extend(hold.implementations),
                None => self.holds.push(hold),
            }
        }
        let is_free = |on: &Implementation| self.holds.iter().all(|hold| !hold.implementations.contains(on));
        self.moves_to = IMPLEMENTATIONS
            .into_iter()
            .filter(|on| self.outcome == Outcome::Imported && is_free(on))
            .collect();
    }
}

impl ImportReport {
    pub(super) fn new(input: &Input<'_>) -> Self {
        Self {
            streams: input.streams.iter().map(|stream| stream.replacement(input)).collect(),
            ..Self::default()
        }
    }

    pub(crate) fn is_complete(&self) -> bool {
        self.entries().all(|entry| !matches!(entry.outcome, Outcome::LeftOut(_)))
    }

    fn entries(&self) -> impl Iterator<Item = &ObjectReport> {
        self.ingresses.iter().chain(&self.services)
    }

    /// A canary that was `joined` to its main Ingress fares as that one does.
    pub(super) fn add_ingresses(
        &mut self,
        mut entries: BTreeMap<Key, ObjectReport>,
        joined: impl IntoIterator<Item = (Key, Key)>,
    ) {
        for (canary, main) in joined {
            if let Some(entry) = entries.get(&main)
                && entries.contains_key(&canary)
            {
                let notes = vec![format!("it is joined to the route of Ingress {main}")];
                entries.insert(canary.clone(), ObjectReport { key: canary, notes, ..entry.clone() });
            }
        }
        self.ingresses.extend(entries.into_values());
    }

    pub(super) fn has_holds(&self) -> bool {
        self.ingresses.iter().any(|entry| !entry.holds.is_empty())
    }

    /// Says which Ingresses would move further if they were `followed`.
    pub(super) fn suggest_following(&mut self, followed: &Self) {
        let by_key: BTreeMap<_, _> = followed.ingresses.iter().map(|entry| (&entry.key, entry)).collect();
        let mut count = 0;
        for entry in self.ingresses.iter_mut().filter(|entry| !entry.holds.is_empty()) {
            let Some(other) = by_key.get(&entry.key) else { continue };
            if other.moves_to.iter().any(|on| !entry.moves_to.contains(on)) {
                entry.notes.push("following carries what holds it: see import --follow".into());
                count += 1;
            }
        }
        if count > 0 {
            self.note(format!(
                "Following carries what no field of an Exposure says, and would release {count} of these: see import --follow."
            ));
        }
    }

    /// What is said of several classes is said once, after all their names.
    pub(super) fn note(&mut self, note: String) {
        let parts = |note: &str| {
            let (names, text) = note.strip_prefix("ExposureClass ")?.split_once(": ")?;
            Some((names.to_owned(), text.to_owned()))
        };
        if let Some((name, text)) = parts(&note) {
            for earlier in &mut self.notes {
                if let Some((names, _)) = parts(earlier).filter(|(_, earlier_text)| *earlier_text == text) {
                    *earlier = format!("ExposureClass {names}, {name}: {text}");
                    return;
                }
            }
        }
        self.notes.extend((!self.notes.contains(&note)).then_some(note));
    }

    pub(super) fn note_classes(&mut self, count: usize) {
        if count > 1 {
            self.note(format!(
                "There are {count} classes. Each needs the gateway section, or its hosts do not move."
            ));
        }
    }
}

/// The first few of `items`, and how many more there are.
pub(super) fn some_of(items: Vec<String>, most: usize) -> String {
    let more = items.len().saturating_sub(most);
    let shown = items.into_iter().take(most).chain((more > 0).then(|| format!("and {more} more")));
    shown.collect::<Vec<_>>().join(", ")
}
