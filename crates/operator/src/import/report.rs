//! What became of each object, for a person to read.

use std::{collections::BTreeSet, fmt, slice::from_ref};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use super::{differences::Difference, key::Key};

/// The start of a label's or an annotation's key, and the tool that it betrays.
const DEPLOYERS: [(&str, &str); 4] = [
    ("argocd.argoproj.io/", "Argo CD"),
    ("kustomize.toolkit.fluxcd.io/", "Flux"),
    ("meta.helm.sh/", "Helm"),
    ("helm.sh/chart", "Helm"),
];

#[derive(Debug, PartialEq)]
pub(super) enum Fate {
    /// An Ingress, what keeps it from moving to Gateway API, and what would change if it did.
    Imported {
        holds: Vec<String>,
        differences: BTreeSet<Difference>,
    },
    TakenOver,
    /// A Service that works as it is, and that routes can still refer to.
    LeftAlone(String),
    AlreadyOurs(String),
    LeftOut(String),
}

#[derive(Debug)]
pub(super) struct Entry {
    pub(super) kind: &'static str,
    pub(super) key: Key,
    pub(super) fate: Fate,
    pub(super) remarks: Vec<String>,
}

#[derive(Debug, Default)]
pub(crate) struct Report {
    pub(super) entries: Vec<Entry>,
    /// Sentences about the output as a whole.
    pub(super) notes: Vec<String>,
}

/// A warning, if the object's deployer would delete it once it left the deployer's source.
pub(super) fn pruning(metadata: &ObjectMeta) -> Option<String> {
    let keys = || [&metadata.labels, &metadata.annotations].into_iter().flatten().flat_map(|map| map.keys());
    let (_, tool) = DEPLOYERS.iter().find(|(start, _)| keys().any(|key| key.starts_with(start)))?;
    Some(format!("{tool} deploys it: turn pruning off before you remove it from its source"))
}

impl Report {
    pub(crate) fn is_complete(&self) -> bool {
        self.count(|fate| matches!(fate, Fate::LeftOut(_))) == 0
    }

    fn count(&self, matches: fn(&Fate) -> bool) -> usize {
        self.entries.iter().filter(|entry| matches(&entry.fate)).count()
    }

    fn totals(&self) -> String {
        let totals = [
            (
                self.count(|fate| matches!(fate, Fate::Imported { holds, .. } if holds.is_empty())),
                "can move to Gateway API",
            ),
            (
                self.count(|fate| matches!(fate, Fate::Imported { holds, .. } if !holds.is_empty())),
                "held on Ingress",
            ),
            (self.count(|fate| matches!(fate, Fate::TakenOver)), "taken over"),
            (self.count(|fate| matches!(fate, Fate::LeftAlone(_))), "left alone"),
            (self.count(|fate| matches!(fate, Fate::AlreadyOurs(_))), "already Portico's"),
            (self.count(|fate| matches!(fate, Fate::LeftOut(_))), "left out"),
        ];
        let totals =
            totals.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}"));
        totals.collect::<Vec<_>>().join(", ")
    }
}

impl Entry {
    fn differences(&self) -> impl Iterator<Item = Difference> {
        let differences = match &self.fate {
            Fate::Imported { differences, .. } => Some(differences),
            _ => None,
        };
        differences.into_iter().flatten().copied()
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (verdict, label, detail) = match &self.fate {
            Fate::Imported { holds, .. } if holds.is_empty() => ("can move to Gateway API", "", &[][..]),
            Fate::Imported { holds, .. } => {
                ("imported, but cannot move to Gateway API yet", "held", &holds[..])
            }
            Fate::TakenOver => ("taken over", "", &[][..]),
            Fate::LeftAlone(cause) => ("left alone", "because", from_ref(cause)),
            Fate::AlreadyOurs(exposure) => ("already Portico's", "exposure", from_ref(exposure)),
            Fate::LeftOut(cause) => ("left out", "because", from_ref(cause)),
        };
        writeln!(f, "{} {}: {verdict}", self.kind, self.key)?;
        for line in detail.iter().flat_map(|text| text.lines()) {
            writeln!(f, "  {label}: {line}")?;
        }
        let words: Vec<_> = self.differences().map(|difference| difference.describe().0).collect();
        if !words.is_empty() {
            writeln!(f, "  would differ: {}", words.join(", "))?;
        }
        self.remarks.iter().try_for_each(|remark| writeln!(f, "  note: {remark}"))
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.entries.is_empty() {
            return writeln!(f, "Nothing to import. Services are imported only with --own-services.");
        }
        self.entries.iter().try_for_each(|entry| entry.fmt(f))?;
        let differences: BTreeSet<_> = self.entries.iter().flat_map(Entry::differences).collect();
        if !differences.is_empty() {
            writeln!(f, "\nWhat would differ on Gateway API (applying this output changes none of it):")?;
        }
        for (word, meaning) in differences.into_iter().map(Difference::describe) {
            writeln!(f, "  {word}: {meaning}")?;
        }
        writeln!(f, "\n{}.", self.totals())?;
        if self.count(|fate| matches!(fate, Fate::Imported { .. } | Fate::TakenOver)) > 0 {
            writeln!(
                f,
                "Deleting an Exposure deletes what it adopted, unless its deletionPolicy is Orphan."
            )?;
        }
        self.notes.iter().try_for_each(|note| writeln!(f, "{note}"))
    }
}
