//! What holds Ingresses, by count, guards first.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use portico_translate::annotations::WAIVE_ANNOTATION;

use super::{Hold, IMPLEMENTATIONS, ImportReport, hold::HoldKind, some_of};

const NEIGHBOUR: &str = "it moves once the other Ingress on its host does";

/// The Ingresses that one remedy would release.
#[derive(Default)]
struct Row<'a> {
    causes: BTreeSet<&'a str>,
    /// For each implementation.
    held: [BTreeSet<usize>; 3],
}

fn remedy<'a>(hold: &'a Hold, report: &ImportReport) -> std::borrow::Cow<'a, str> {
    match hold.sort {
        HoldKind::Setting => {
            "the controller applies it; say it in the class's defaults, or list it in its waive".into()
        }
        HoldKind::Annotation if report.follows => {
            format!("once the Gateway does that, list it in {WAIVE_ANNOTATION}").into()
        }
        HoldKind::Annotation => "once the Gateway does that, list it in the route's waive".into(),
        HoldKind::Neighbour => NEIGHBOUR.into(),
        HoldKind::Other => hold.message.as_str().into(),
    }
}

/// Every guard is shown, and the `most` commonest of the rest.
pub(super) fn lines(report: &ImportReport, most: usize) -> Vec<String> {
    let mut rows = BTreeMap::<_, (String, Row<'_>)>::new();
    for (number, entry) in report.ingresses.iter().enumerate() {
        for hold in &entry.holds {
            let whole = remedy(hold, report);
            // Messages that differ only in the names before their remedy share a row.
            let advice = whole.rsplit("; ").next().unwrap_or_default().to_owned();
            let (first, row) =
                rows.entry((hold.guard, advice.clone())).or_insert((whole.to_string(), Row::default()));
            if *first != whole {
                *first = advice;
            }
            row.causes.insert(&hold.cause);
            for (held, on) in row.held.iter_mut().zip(IMPLEMENTATIONS) {
                held.extend(hold.implementations.contains(&on).then_some(number));
            }
        }
    }
    let mut rows: Vec<_> = rows.into_iter().map(|((guard, _), (remedy, row))| (guard, remedy, row)).collect();
    if rows.is_empty() {
        return Vec::new();
    }
    rows.sort_by_key(|(guard, _, row)| Reverse((*guard, row.held.iter().map(BTreeSet::len).max())));
    let guards = rows.iter().filter(|(guard, ..)| *guard).count();
    let (shown, rest) = rows.split_at(rows.len().min(most.saturating_add(guards)));
    let causes = |row: &Row<'_>| row.causes.iter().map(ToString::to_string).collect::<Vec<_>>();
    let mut lines = vec!["Held on Standard, Traefik, Envoy Gateway:".to_owned()];
    for (guard, remedy, row) in shown {
        let [standard, traefik, envoy] = row.held.each_ref().map(BTreeSet::len);
        let (mark, most) = if *guard { ("GUARD ", usize::MAX) } else { ("", most) };
        lines.push(format!(
            "  {standard:>3} {traefik:>3} {envoy:>3}  {mark}{}: {remedy}",
            some_of(causes(row), most)
        ));
    }
    let others: BTreeSet<_> = rest.iter().flat_map(|(.., row)| causes(row)).collect();
    if !rest.is_empty() {
        lines.push(format!("  Also: {}", some_of(others.into_iter().collect(), most)));
    }
    lines
}
