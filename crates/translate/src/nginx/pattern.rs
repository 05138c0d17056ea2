//! Between ingress-nginx's patterns and ours. Its own are PCRE, ignore case, are anchored only at the start,
//! and are tried longest first.

use super::values::{Flag, PREFIX, flag};
use crate::route::{Match, PathType, Route, Rule};

const IGNORE_CASE: &str = "(?i)";
const MIND_CASE: &str = "(?-i)";
const ANYTHING: &str = ".*";
const SPECIAL: &str = r"\.+*?()|[]{}^$";

/// The Regex that matches what this path does in ingress-nginx, if RE2 can say it.
pub(super) fn read(path: &str) -> Option<String> {
    let is_possessive = ["*+", "++", "?+", "}+"].iter().any(|quantifier| path.contains(quantifier));
    let pattern = [IGNORE_CASE, path, if reaches_the_end(path) { "" } else { ANYTHING }].concat();
    (!is_possessive && !has_bare_alternative(path) && regex_lite::Regex::new(path).is_ok()).then_some(pattern)
}

/// The inverse of [`read`].
pub(super) fn write(pattern: &str) -> Option<String> {
    let path = pattern.strip_prefix(IGNORE_CASE).map(str::to_owned).or_else(|| minding_case(pattern))?;
    let path = match path.strip_suffix(ANYTHING) {
        Some(start) if ends_in(&path, ANYTHING) => start.to_owned(),
        _ if reaches_the_end(&path) => path,
        _ => path + "$",
    };
    (path.starts_with('/') && !has_bare_alternative(&path)).then_some(path)
}

/// An Ingress's path starts with a slash, and a flag cannot stand before a quantifier.
fn minding_case(pattern: &str) -> Option<String> {
    let rest = pattern.strip_prefix('/')?;
    let (quantifier, rest) = rest.split_at(rest.find(|c| !"?*+".contains(c)).unwrap_or(rest.len()));
    (!rest.starts_with('{')).then(|| ["/", quantifier, MIND_CASE, rest].concat())
}

fn reaches_the_end(pattern: &str) -> bool {
    ends_in(pattern, "(.*)") || ends_in(pattern, "$")
}

/// Whether the pattern ends in `end`, and no backslash makes text of that.
fn ends_in(pattern: &str, end: &str) -> bool {
    let backslashes = |start: &str| start.len() - start.trim_end_matches('\\').len();
    pattern.strip_suffix(end).is_some_and(|start| backslashes(start).is_multiple_of(2))
}

/// Whether a `|` stands outside every group. nginx anchors only what comes before it.
fn has_bare_alternative(pattern: &str) -> bool {
    let (mut depth, mut in_class, mut characters) = (0, false, pattern.chars());
    while let Some(character) = characters.next() {
        match character {
            '\\' => _ = characters.next(),
            '[' | ']' => in_class = character == '[',
            '(' if !in_class => depth += 1,
            ')' if !in_class => depth -= 1,
            '|' if !in_class && depth == 0 => return true,
            _ => {}
        }
    }
    false
}

pub(super) fn escape(text: &str) -> String {
    text.chars().flat_map(|c| SPECIAL.contains(c).then_some('\\').into_iter().chain([c])).collect()
}

/// What every path that the rule matches starts with, in lower case.
fn stem(rule: &Rule) -> String {
    let Some(Match::Regex(pattern)) = rule.meaning() else {
        return rule.path.trim_end_matches('/').to_lowercase();
    };
    let pattern = pattern.trim_start_matches(IGNORE_CASE);
    let (text, rest) = pattern.split_at(pattern.find(|c| SPECIAL.contains(c)).unwrap_or(pattern.len()));
    let mut stem = text.to_lowercase();
    if rest.starts_with(['?', '*', '{']) {
        stem.pop();
    }
    stem
}

/// False only if no request can match both.
pub(super) fn may_overlap(one: &Rule, other: &Rule) -> bool {
    let (one, other) = (stem(one), stem(other));
    one.starts_with(&other) || other.starts_with(&one)
}

/// ingress-nginx tries the path with the highest first.
pub(super) fn rank(path: &str) -> (usize, &str) {
    (path.len(), path)
}

pub(super) fn reads_patterns(route: &Route) -> bool {
    let annotation = |key: &str| route.annotations.ingress.as_ref()?.get(key).map(String::as_str);
    makes_patterns(route.rules().map(|rule| &*rule.path), annotation)
}

/// Whether an Ingress with these paths and annotations turns every path of its hosts into a pattern.
pub fn makes_patterns<'a>(
    mut paths: impl Iterator<Item = &'a str>,
    annotation: impl Fn(&str) -> Option<&'a str>,
) -> bool {
    let annotated = |name: &str| annotation(&[PREFIX, name].concat());
    flag(annotated(USE_REGEX)) == Flag::On
        || annotated(TARGET).is_some_and(|target| !target.is_empty() && paths.any(|path| path != target))
}

pub(super) fn is_disguised_pattern(rule: &Rule) -> bool {
    matches!(rule.path_type, PathType::Prefix | PathType::Exact) && has_pattern_syntax(&rule.path)
}

pub(super) const TARGET: &str = "rewrite-target";

pub(super) const USE_REGEX: &str = "use-regex";

pub(super) fn has_pattern_syntax(path: &str) -> bool {
    path.contains(|c| r"*+?|^$\()[]{}".contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_written_as_it_was_read() {
        for (path, pattern) in [
            ("/api", "(?i)/api.*"),
            ("/api/.*", "(?i)/api/.*.*"),
            ("/(red|blue)/(.*)", "(?i)/(red|blue)/(.*)"),
            (r"/.+\.php$", r"(?i)/.+\.php$"),
            (r"/price\$", r"(?i)/price\$.*"),
            ("/[|]", "(?i)/[|].*"),
        ] {
            assert_eq!((read(path).as_deref(), write(pattern).as_deref()), (Some(pattern), Some(path)));
        }
        for pcre in ["/(?!admin)", r"/(a)\1", "/a*+", "/a|/b", "/a("] {
            assert_eq!(read(pcre), None, "{pcre}");
        }
    }

    #[test]
    fn a_pattern_keeps_its_case_and_its_end() {
        for (pattern, path) in [
            ("/v[0-9]", Some("/(?-i)v[0-9]$")),
            ("/?a/(.*)", Some("/?(?-i)a/(.*)")),
            (r"(?i)/a\.*", Some(r"/a\.*$")),
            ("/a|/b", None),
        ] {
            assert_eq!(write(pattern).as_deref(), path, "{pattern}");
        }
    }
}
