//! Patterns that match only oddly spelt requests, so that to refuse them harms no other.

use std::sync::LazyLock;

use super::patterns::literal_start;
use crate::host::{Paths, Pattern, Reading};

/// A dot segment with an escaped slash on either side.
pub(super) const DOTS: &str = r".*(?:%2F\.\.?(?:(?:/|%2F).*)?|/\.\.?%2F.*)";
/// Slashes of which at least one is escaped, and any slashes.
const ODD_SLASHES: &str = "/?%2F(?:/|%2F)*";
const SLASHES: &str = "(?:/|%2F)+";
/// It leaves room to make the pattern longer than another.
const MAX_LENGTH: usize = 700;

/// Patterns for paths that are spelt like `path`, the narrowest first. The old side took it for one of `meant`, and
/// the new side, which reads by `reading`, for one of `taken`.
pub(super) fn paths(path: &str, meant: &[&Paths], taken: &Paths, reading: Reading) -> Vec<String> {
    let mut patterns = Vec::new();
    if has_dots(path) {
        patterns.push(DOTS.to_owned());
    }
    let escapes = path.split('%').skip(1).filter_map(|after| u8::from_str_radix(after.get(..2)?, 16).ok());
    let spelt =
        |byte: u8| if reading.keeps(byte) { format!("%{byte:02X}") } else { format!(r"\x{byte:02X}") };
    let escapes: Vec<_> = escapes.filter(u8::is_ascii).collect();
    if escapes.contains(&b'\n') {
        patterns.push(format!(".*{}.*", spelt(b'\n')));
    }
    patterns.extend(meant.iter().filter_map(|meant| misspelt(meant, reading)));
    let any_escape_below = |paths: &Paths| {
        let (flags, start) = start_of(paths);
        let start = regex_syntax::escape(start.trim_end_matches('/'));
        escapes.iter().map(|byte| format!("{flags}{start}.*{}.*", spelt(*byte))).collect::<Vec<_>>()
    };
    patterns.extend(meant.last().into_iter().flat_map(|meant| any_escape_below(meant)));
    // A long path has too many spellings for one pattern. Its first segment's spare the rest of the host.
    let is_for_all = start_of(taken).1.trim_end_matches('/').is_empty();
    if is_for_all && let Some(first) = meant.last().and_then(|meant| first_segment(meant)) {
        patterns.extend(misspelt(&first, reading));
        patterns.extend(any_escape_below(&first));
    }
    patterns.extend(any_escape_below(taken));
    let matched = reading.matched(path).unwrap_or_default();
    patterns.retain(|pattern| {
        Pattern::re2(&format!("^(?s:{pattern})$")).is_ok_and(|whole| whole.is_match(&matched))
    });
    patterns
}

/// Nothing unless the paths have a plain start of several segments.
fn first_segment(paths: &Paths) -> Option<Paths> {
    let (Paths::Exact(text) | Paths::Starting(text) | Paths::Below(text)) = paths else { return None };
    let (segment, _) = text.strip_prefix('/')?.split_once('/')?;
    Some(Paths::Below(format!("/{segment}")))
}

/// Whether [`DOTS`] matches a path as a proxy has read it.
pub(super) fn is_climbing(path: &[u8]) -> bool {
    static WHOLE: LazyLock<Option<Pattern>> = LazyLock::new(|| Pattern::re2(&format!("^(?s:{DOTS})$")).ok());
    WHOLE.as_ref().is_some_and(|dots| dots.is_match(path))
}

pub(super) fn has_dots(path: &str) -> bool {
    path.replace("%2F", "/").split('/').any(|name| matches!(name, "." | ".."))
}

/// What all of the paths start with, and the flags of a pattern for that.
pub(super) fn start_of(paths: &Paths) -> (&'static str, String) {
    match paths {
        Paths::Exact(text) | Paths::Starting(text) | Paths::Below(text) => ("", text.clone()),
        Paths::Matching(pattern) => {
            // A rule's pattern is for the whole of a path, and so is in a group.
            let grouped = pattern
                .text()
                .strip_prefix("^(?s:")
                .and_then(|rest| rest.trim_end_matches('$').strip_suffix(')'));
            let anchored = grouped.map(|inner| format!("^{}", inner.trim_start_matches("(?i)")));
            let start = literal_start(anchored.as_deref().unwrap_or(pattern.text()));
            ("(?i)", start.map(|(start, _)| start).unwrap_or_default())
        }
    }
}

/// The paths that start as `meant` does once they are decoded, and have an escape in that start or right behind it.
fn misspelt(meant: &Paths, reading: Reading) -> Option<String> {
    let (flags, start) = start_of(meant);
    let is_exact = matches!(meant, Paths::Exact(_));
    let start = if is_exact { &start } else { start.trim_end_matches('/') };
    if !(start.starts_with('/') && start.is_ascii()) {
        return None;
    }
    // From the end: what may follow once there has been an escape, and what must follow while there has been none.
    let (mut after_one, mut before_any) = match meant {
        Paths::Exact(_) => (String::new(), None),
        Paths::Matching(_) => (".*".to_owned(), Some("/?%2F.*".to_owned())),
        Paths::Starting(_) | Paths::Below(_) => ("(?:(?:/|%2F).*)?".to_owned(), Some("/?%2F.*".to_owned())),
    };
    for byte in start.bytes().rev() {
        let plain = regex_syntax::escape(&char::from(byte).to_string());
        let (odd, either) = match byte {
            b'/' => (ODD_SLASHES.to_owned(), SLASHES.to_owned()),
            _ if reading.keeps(byte) => (format!("%{byte:02X}"), format!("(?:{plain}|%{byte:02X})")),
            _ => {
                before_any = before_any.map(|rest| format!("{plain}{rest}"));
                after_one.insert_str(0, &plain);
                continue;
            }
        };
        let later = before_any.map(|rest| format!("|{plain}{rest}")).unwrap_or_default();
        before_any = Some(format!("(?:{odd}{after_one}{later})"));
        after_one.insert_str(0, &either);
    }
    before_any.filter(|pattern| pattern.len() <= MAX_LENGTH).map(|pattern| [flags, &pattern].concat())
}

/// A pattern for the spellings of hosts that are of one kind with `host`, which is not the plainest for `name`.
pub(super) fn hosts(name: &str, host: &str) -> String {
    let spelling = match name.strip_prefix("*.").map(regex_syntax::escape) {
        None => format!(r"{}\.", regex_syntax::escape(name)),
        Some(domain) if host.ends_with('.') || host.contains('_') => {
            format!(r"(?:[\w-]+\.{domain}\.|[\w-]*_[\w-]*\.{domain})")
        }
        Some(domain) => format!(r"[^.]*\..*\.{domain}\.?"),
    };
    format!(r"(?i){spelling}(?::.*)?")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_escape_in_the_start_is_a_misspelling() {
        let text = misspelt(&Paths::Starting("/a+b/c/".into()), Reading::KeepsReserved).unwrap();
        let pattern = Pattern::re2(&format!("^(?s:{text})$")).unwrap();
        for path in ["/%2Fa+b/c", "/a%2Bb/c/d", "/a+b%2F/c", "/a+b/c%2Fd", "/a+b/c/%2Fd"] {
            assert!(pattern.is_match(path.as_bytes()), "{path}");
        }
        for path in ["/a+b/c", "/a+b/c/d%2Fe", "/a+b%2Fcd", "/x/a%2Bb/c"] {
            assert!(!pattern.is_match(path.as_bytes()), "{path}");
        }
    }
}
