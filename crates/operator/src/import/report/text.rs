//! The report for a person: one screen, and on request each object before that.

use std::{cmp::Reverse, collections::BTreeSet};

use portico_api::Implementation;
use portico_translate::nginx::{CAVEATS, PREFIX};

use super::{Hold, IMPLEMENTATIONS, ImportReport, ObjectReport, Outcome, some_of};

/// So many lines of one sort are shown, unless all are asked for.
const MAX_LINES: usize = 4;

pub(super) fn title(implementation: Implementation) -> &'static str {
    match implementation {
        Implementation::Traefik => "Traefik",
        Implementation::EnvoyGateway => "Envoy Gateway",
        _ => "Standard",
    }
}

fn titles(implementations: &[Implementation]) -> String {
    implementations.iter().map(|implementation| title(*implementation)).collect::<Vec<_>>().join(", ")
}

impl ImportReport {
    pub(crate) fn text(&self, verbose: bool) -> String {
        if self.entries().next().is_none() && self.streams.is_empty() {
            return "Nothing to import. Services are imported only with --own-services.\n".to_owned();
        }
        let most = if verbose { usize::MAX } else { MAX_LINES };
        let sections = [
            if verbose { self.entries().flat_map(ObjectReport::lines).collect() } else { Vec::new() },
            self.totals(),
            super::holds_table::lines(self, most),
            if verbose { Vec::new() } else { self.left_out() },
            self.differences(most),
            self.stream_lines(most),
            self.closing(verbose),
        ];
        let sections = sections.iter().filter(|lines| !lines.is_empty());
        sections.map(|lines| lines.join("\n") + "\n").collect::<Vec<_>>().join("\n")
    }

    fn totals(&self) -> Vec<String> {
        let count =
            |matches: fn(&ObjectReport) -> bool| self.entries().filter(|entry| matches(entry)).count();
        let totals = [
            (count(|entry| !entry.moves_to.is_empty()), "can move to Gateway API"),
            (
                count(|entry| entry.outcome == Outcome::Imported && entry.moves_to.is_empty()),
                "held on Ingress",
            ),
            (count(|entry| entry.outcome == Outcome::TakenOver), "taken over"),
            (count(|entry| matches!(entry.outcome, Outcome::LeftAlone(_))), "left alone"),
            (count(|entry| matches!(entry.outcome, Outcome::AlreadyOurs(_))), "already Portico's"),
            (count(|entry| matches!(entry.outcome, Outcome::LeftOut(_))), "left out"),
        ];
        let totals =
            totals.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}"));
        let mut lines =
            Vec::from_iter(Some(totals.collect::<Vec<_>>().join(", ") + ".").filter(|line| line != "."));
        if self.ingresses.iter().any(|entry| entry.outcome == Outcome::Imported) {
            let moving = IMPLEMENTATIONS.map(|on| {
                format!(
                    "{} on {}",
                    self.ingresses.iter().filter(|entry| entry.moves_to.contains(&on)).count(),
                    title(on)
                )
            });
            lines.push(format!(
                "Of {} {}, these move with no hand work: {}.",
                self.ingresses.len(),
                if self.ingresses.len() == 1 { "Ingress" } else { "Ingresses" },
                moving.join(", ")
            ));
        }
        lines
    }

    fn left_out(&self) -> Vec<String> {
        let left_out: Vec<_> =
            self.entries().filter(|entry| matches!(entry.outcome, Outcome::LeftOut(_))).collect();
        let more = left_out.len().checked_sub(MAX_LINES).filter(|more| *more > 0);
        let lines = left_out.into_iter().take(MAX_LINES).flat_map(ObjectReport::lines);
        lines.chain(more.map(|more| format!("And {more} more are left out."))).collect()
    }

    fn differences(&self, most: usize) -> Vec<String> {
        let count = |word| {
            self.ingresses
                .iter()
                .filter(|entry| entry.caveats.iter().any(|caveat| caveat.word == word))
                .count()
        };
        let mut caveats: Vec<_> = CAVEATS
            .iter()
            .map(|caveat| (caveat, count(caveat.word)))
            .filter(|(_, count)| *count > 0)
            .collect();
        caveats.sort_by_key(|(_, count)| Reverse(*count));
        let (explained, rest) = caveats.split_at(caveats.len().min(most));
        let mut lines: Vec<_> = explained
            .iter()
            .map(|(caveat, count)| format!("  {count:>3}  {}: {}", caveat.word, caveat.meaning))
            .collect();
        if !rest.is_empty() {
            lines.push(format!(
                "  Also: {}",
                some_of(
                    rest.iter().map(|(caveat, count)| format!("{} ({count})", caveat.word)).collect(),
                    usize::MAX
                )
            ));
        }
        let waived: BTreeSet<_> = self.ingresses.iter().flat_map(|entry| entry.waived.keys()).collect();
        if !waived.is_empty() {
            let names = waived.iter().map(|key| key.trim_start_matches(PREFIX).to_owned()).collect();
            lines.push(format!(
                "  Waived, as they only tune nginx or change nothing: {}",
                some_of(names, most)
            ));
        }
        let heading = lines
            .first()
            .map(|_| "What would differ on Gateway API (applying this output changes none of it):");
        heading.map(str::to_owned).into_iter().chain(lines).collect()
    }

    fn stream_lines(&self, most: usize) -> Vec<String> {
        if self.streams.is_empty() {
            return Vec::new();
        }
        let heading =
            "ingress-nginx also passes on these ports. Apply an Exposure for each, and move its clients:";
        let mut lines = vec![heading.to_owned()];
        for stream in self.streams.iter().take(most) {
            let protocol = format!("{:?}", stream.protocol).to_uppercase();
            let notes = stream.notes.iter().flat_map(|note| ["; ", note]).collect::<String>();
            lines.push(format!("  {protocol} {} to {}{notes}", stream.port, stream.target));
            lines.extend(
                stream.exposure.iter().map(|exposure| format!("    {}", serde_json::json!(exposure))),
            );
        }
        if self.streams.len() > most {
            lines.push(format!("  And {} more.", self.streams.len() - most));
        }
        lines
    }

    fn closing(&self, verbose: bool) -> Vec<String> {
        let mut lines = self.notes.clone();
        let tools: BTreeSet<_> = self.entries().filter_map(|entry| entry.deployed_by).collect();
        if !tools.is_empty() {
            let (tools, count) = (
                Vec::from_iter(tools).join(" or "),
                self.entries().filter(|entry| entry.deployed_by.is_some()).count(),
            );
            lines.push(format!("{tools} deploys {count} of them: use --follow, or turn pruning off before they leave their source."));
        }
        lines.extend(
            (!verbose)
                .then(|| "--verbose explains every line, and says what became of each object.".to_owned()),
        );
        lines
    }
}

impl ObjectReport {
    fn lines(&self) -> Vec<String> {
        let (verdict, detail) = match &self.outcome {
            Outcome::Imported if self.holds.is_empty() => ("can move to Gateway API".to_owned(), None),
            Outcome::Imported if self.moves_to.is_empty() => {
                ("imported, but cannot move to Gateway API yet".into(), None)
            }
            Outcome::Imported => (format!("can move to {}", titles(&self.moves_to)), None),
            Outcome::TakenOver => ("taken over".into(), None),
            Outcome::LeftAlone(cause) => ("left alone".into(), Some(("because", cause))),
            Outcome::AlreadyOurs(exposure) => ("already Portico's".into(), Some(("exposure", exposure))),
            Outcome::LeftOut(cause) => ("left out".into(), Some(("because", cause))),
        };
        let mut lines = vec![format!("{} {}: {verdict}", self.kind, self.key)];
        lines.extend(
            detail
                .into_iter()
                .flat_map(|(label, text)| text.lines().map(move |line| format!("  {label}: {line}"))),
        );
        lines.extend(self.holds.iter().map(
            |Hold { implementations, message, .. }| match implementations.len() {
                3 => format!("  held: {message}"),
                _ => format!("  held on {}: {message}", titles(implementations)),
            },
        ));
        lines.dedup();
        let words: Vec<_> = self.caveats.iter().map(|caveat| caveat.word).collect();
        if !words.is_empty() {
            lines.push(format!("  would differ: {}", words.join(", ")));
        }
        let pruning = self
            .deployed_by
            .map(|tool| format!("{tool} deploys it: turn pruning off before you remove it from its source"));
        let notes = self.notes.iter().cloned().chain(self.waived.remarks()).chain(pruning);
        lines.extend(notes.map(|note| format!("  note: {note}")));
        lines
    }
}
