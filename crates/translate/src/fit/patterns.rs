//! What a table's pattern is as a rule's path.

use regex_syntax::ast::{Ast, parse::Parser};

use crate::host::{Part, Paths, Pattern, Template};

pub(super) const ANY_CASE: &str = "(?i)";

pub(super) const SPECIAL: &str = r"\.+*?()|[]{}^$";

/// A pattern that is a prefix but for letter case and partial segments.
pub(super) struct Prefix {
    pub(super) path: String,
    /// What stands for the rest of the path in a replacement, with and without its slash.
    pub(super) rest: &'static [&'static str],
}

impl Prefix {
    /// What `new` has before the rest of the path, if it ends with that.
    pub(super) fn base<'n>(&self, new: &'n str) -> Option<&'n str> {
        self.rest.iter().find_map(|rest| new.strip_suffix(rest)).filter(|base| !base.contains('$'))
    }

    /// The same, if the rest is all of the path.
    pub(super) fn before_all<'n>(&self, new: &'n str) -> Option<&'n str> {
        if self.path == "/" { self.base(new) } else { None }
    }
}

/// A path with `$n` for the captures of `pattern`.
pub(super) struct NewPath<'a> {
    pub(super) pattern: &'a Pattern,
    pub(super) text: String,
}

impl NewPath<'_> {
    pub(super) fn for_path(&self, path: &str) -> Option<String> {
        let captures = regex_lite::Regex::new(self.pattern.text()).ok()?.captures(path)?;
        let filled = |text: String, number| {
            text.replace(&format!("${number}"), captures.get(number).map_or("", |found| found.as_str()))
        };
        Some((1..=9).fold(self.text.clone(), filled))
    }

    /// Whether a rule for `pattern` has its captures.
    pub(super) fn fits(&self, pattern: &Pattern) -> bool {
        let (sought, whole) = (self.pattern.text(), pattern.text());
        sought == whole || sought == whole.replacen('^', "", 1) || whole.ends_with(&format!("(?:{sought})"))
    }
}

/// Such as `/shop`, `/shop(/|$)(.*)` or `/(.*)`.
pub(super) fn as_prefix(pattern: &Pattern) -> Option<Prefix> {
    let text = pattern.text().strip_suffix('$').filter(|text| text.ends_with("(.*)") || text.ends_with(".*"));
    let (start, tail) = match text.unwrap_or(pattern.text()) {
        // Every path starts with a slash, so these need no anchor.
        "(.*)" => (String::new(), "(.*)"),
        "/(.*)" | "(?i)/(.*)" => ("/".to_owned(), "(.*)"),
        text => literal_start(text)?,
    };
    let rest: &[&str] = match tail {
        "(/|$)(.*)" => &["/$2", "$1$2"],
        "(.*)" if start.is_empty() => &["$1"],
        "(.*)" if start.ends_with('/') => &["/$1"],
        "" | ".*" | "(.*)" => &[],
        _ => return None,
    };
    Some(Prefix { path: crate::route::rooted(&start).to_owned(), rest })
}

/// The text that every path of an anchored pattern starts with, and the rest of the pattern.
pub(super) fn literal_start(pattern: &str) -> Option<(String, &str)> {
    if has_branches(pattern) {
        return None;
    }
    let mut rest = pattern.trim_start_matches(ANY_CASE).strip_prefix('^')?;
    let mut start = String::new();
    loop {
        let mut chars = rest.chars();
        let next = match chars.next() {
            Some('\\') => chars.next().filter(char::is_ascii_punctuation),
            next => next.filter(|c| !SPECIAL.contains(*c)),
        };
        match next {
            Some(c) if !chars.as_str().starts_with(['*', '?', '{', '+']) => start.push(c),
            _ => return Some((start, rest)),
        }
        rest = chars.as_str();
    }
}

/// What every request for a rule's path starts with, however a proxy reads it: as a pattern or not, in any case,
/// with or without its escapes, and with its slashes merged. It is in lower case, and has no final slash.
pub fn plain_start(path: &str) -> String {
    let pattern = format!("^{}", path.trim_start_matches(ANY_CASE).trim_start_matches('^'));
    let (start, _) = literal_start(&pattern).filter(|(start, _)| start.starts_with('/')).unwrap_or_default();
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "/-_".contains(c);
    let plain = start.split(|c| !is_plain(c)).next().and_then(|plain| plain.split("//").next());
    plain.unwrap_or_default().trim_end_matches('/').to_ascii_lowercase()
}

/// Whether anything may follow what the pattern asks for.
pub fn has_an_open_end(pattern: &str) -> bool {
    let body = pattern.trim_end_matches('$');
    body.ends_with("(.*)") || (body.ends_with(".*") && !body.ends_with(r"\.*"))
}

/// Whether it is a choice at its top, so that an anchor holds for one branch only.
pub(super) fn has_branches(pattern: &str) -> bool {
    !matches!(Parser::new().parse(pattern), Ok(ref ast) if !matches!(ast, Ast::Alternation(_)))
}

/// A pattern for the whole of each text in which `sought` is found, with the same captures.
pub(super) fn whole(sought: &str) -> Option<String> {
    let (flags, body) = sought.strip_prefix(ANY_CASE).map_or(("", sought), |body| (ANY_CASE, body));
    let anchored = if has_branches(sought) { None } else { body.strip_prefix('^') };
    let whole = match anchored {
        None => format!("{flags}.*?(?:{body}).*"),
        Some(body) if body.ends_with('$') && !body.trim_end_matches('$').ends_with('\\') => {
            format!("{flags}{}", body.trim_end_matches('$'))
        }
        Some(body) if has_an_open_end(body) => format!("{flags}{body}"),
        Some(body) => format!("{flags}{body}.*"),
    };
    crate::pattern::captures(&whole).is_ok().then_some(whole)
}

/// The one path that a pattern such as `^(/docs)$` matches.
pub(super) fn only_path(pattern: &Pattern) -> Option<String> {
    let is_grouping = |c: char| c == '(' || c == ')';
    let text = pattern.text();
    let plain = text.replace(is_grouping, "");
    let (path, end) = literal_start(&plain)?;
    let is_whole = !end.is_empty() && end.chars().all(|c| c == '$');
    (is_whole && !text.contains("(?") && path.starts_with('/') && pattern.is_match(path.as_bytes()))
        .then_some(path)
}

/// Nothing if there may be several. An exact path may be spelt as a pattern, to rank higher.
pub(super) fn the_one_path(paths: &Paths) -> Option<String> {
    match paths {
        Paths::Exact(path) => Some(path.clone()),
        Paths::Matching(pattern) if pattern.text().starts_with("^/") => only_path(pattern),
        _ => None,
    }
}

pub(super) fn replacement(template: &Template) -> Option<String> {
    let part = |part: &Part| match part {
        Part::Text(text) if !text.contains('$') => Some(text.clone()),
        Part::Capture(number @ 1..=9) => Some(format!("${number}")),
        _ => None,
    };
    template.0.iter().map(part).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_start_is_never_too_long() {
        for (path, expected) in [
            ("/Shop/", "/shop"),
            ("/api/v1.0", "/api/v1"),
            ("(?i)^/api(/|$)(.*)", "/api"),
            ("/apis?", "/api"),
            ("/a%20b", "/a"),
            ("/a//b", "/a"),
            ("/caf\u{e9}", "/caf"),
            ("/a|/b", ""),
            ("/a(?!b)", ""),
            ("api", ""),
        ] {
            assert_eq!(plain_start(path), expected, "{path}");
        }
    }
}
