//! Explanations for a person.

use portico_translate::host::Kind;

use super::explanation::{Explanation, Side, in_words};
use crate::cli::output::{BOLD, GREEN, Palette, RED, YELLOW, printable};

pub(super) fn of(all: &[Explanation], palette: Palette) -> String {
    all.iter().map(|explanation| lines(explanation, palette).join("\n") + "\n").collect::<Vec<_>>().join("\n")
}

fn lines(explanation: &Explanation, palette: Palette) -> Vec<String> {
    let Explanation { request, old, new, difference, notes, .. } = explanation;
    // Headers are left out, since they may hold a token.
    let mut lines = vec![palette.paint(BOLD, printable(&format!("{} {}", request.method, request.url())))];
    lines.extend(side("old", old));
    match new {
        Ok(new) => {
            lines.extend(side("new", new));
            let (style, verdict) = match difference {
                None => (GREEN, "same".to_owned()),
                Some(kind @ Kind::Harmless(_)) => (GREEN, format!("harmless: {}", in_words(kind))),
                Some(kind @ Kind::Changes(_)) => (YELLOW, format!("differs: {}", in_words(kind))),
                Some(kind @ Kind::Opens(_)) => (RED, format!("opens: {}", in_words(kind))),
            };
            lines.push(format!("  {}", palette.paint(style, printable(&verdict))));
        }
        Err(cause) => lines.push(printable(&format!("  new  none: {cause}"))),
    }
    lines.extend(notes.iter().map(|note| printable(&format!("  note: {note}"))));
    lines
}

fn side(label: &str, Side { address, answer, paths }: &Side) -> Vec<String> {
    let mut details = vec![match (&answer.source, paths) {
        (Some(source), _) if answer.is_unrouted => {
            format!("no rule has this path, so it is left to {source} in {}", source.namespace)
        }
        (Some(source), Some(paths)) => format!("{source} in {}, for {paths}", source.namespace),
        _ if answer.is_unrouted => "no rule takes it".to_owned(),
        _ => "the proxy itself, before any rule".to_owned(),
    }];
    details.extend(answer.guards.iter().map(|guard| format!("guard: {guard}")));
    details.push(answer.outcome.to_string());
    details.extend(answer.doubt.iter().map(|doubt| format!("in doubt: {doubt}")));
    let details = details.iter().map(|detail| format!("       {detail}"));
    [format!("  {label}  {address}")].into_iter().chain(details).map(|line| printable(&line)).collect()
}
