//! The requests that a rule matches, in a form that can be compared across APIs.

use std::fmt;

use portico_translate::route::{Match, PathType, Rule, rooted};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::plan) enum Path {
    Exact(String),
    /// By whole segments, and without a trailing slash.
    Prefix(String),
    /// Nothing is known of it but the letters that it starts with.
    Pattern(String),
}

impl Path {
    pub(in crate::plan) const ROOT: Self = Self::Prefix(String::new());

    pub(in crate::plan) fn prefix(text: &str) -> Self {
        Self::Prefix(text.trim_end_matches('/').to_owned())
    }

    pub(in crate::plan) fn of(rule: &Rule) -> Self {
        match rule.meaning() {
            Some(Match::Exact(exact)) => Self::Exact(exact.to_owned()),
            Some(Match::Prefix(prefix)) => Self::prefix(prefix),
            Some(Match::Regex(_)) | None => Self::Pattern(rule.path.clone()),
        }
    }

    pub(in crate::plan) fn text(&self) -> &str {
        let (Self::Exact(text) | Self::Prefix(text) | Self::Pattern(text)) = self;
        rooted(text)
    }

    pub(in crate::plan) fn path_type(&self) -> PathType {
        match self {
            Self::Exact(_) => PathType::Exact,
            Self::Prefix(_) => PathType::Prefix,
            Self::Pattern(_) => PathType::Regex,
        }
    }

    /// Whether it surely matches every request that `other` does.
    pub(in crate::plan) fn covers(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Prefix(prefix), Self::Prefix(text) | Self::Exact(text)) => {
                text.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
            }
            _ => self == other || *self == Self::ROOT,
        }
    }

    /// Whether some request may match both.
    pub(in crate::plan) fn may_overlap(&self, other: &Self) -> bool {
        if !matches!((self, other), (Self::Pattern(_), _) | (_, Self::Pattern(_))) {
            return self.covers(other) || other.covers(self);
        }
        let (ours, theirs) = (self.stem(), other.stem());
        ours.starts_with(&theirs) || theirs.starts_with(&ours)
    }

    /// What every request that it matches starts with, in lower case.
    pub(in crate::plan) fn stem(&self) -> String {
        let Self::Pattern(pattern) = self else { return self.text().to_lowercase() };
        let pattern = pattern.trim_start_matches("(?i)").trim_start_matches('^');
        let end = pattern.find(|c| r"\.+*?()|[]{}^$".contains(c)).unwrap_or(pattern.len());
        let (literal, rest) = pattern.split_at(end);
        let mut stem = literal.to_lowercase();
        if has_outer_choice(rest) {
            stem.clear();
        } else if rest.starts_with(['?', '*', '{']) {
            stem.pop();
        }
        stem
    }
}

/// Whether a `|` may stand outside every group. An escape or a class could hide a bracket, so counts as one.
fn has_outer_choice(pattern: &str) -> bool {
    let Some((before, _)) = pattern.rsplit_once('|') else { return false };
    let mut depth = 0_usize;
    let is_outer = |c| {
        depth = match c {
            '(' => depth + 1,
            ')' => depth.saturating_sub(1),
            _ => depth,
        };
        c == '|' && depth == 0
    };
    before.contains('[') || before.contains(r"\(") || pattern.chars().any(is_outer)
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_overlaps_whatever_it_cannot_be_told_from() {
        for (pattern, prefix, expected) in [
            ("/admin", "/", true),
            ("/admin", "/ADMIN/users", true),
            ("/admin", "/administrators", true),
            ("/admin(/|$)(.*)", "/shop", false),
            ("(?i)/admin.*", "/shop", false),
            ("/ax?b", "/ab", true),
            ("/admin|/shop", "/shop", true),
            (r"/a\(|/shop", "/shop", true),
            ("/(admin|shop)", "/shop", true),
        ] {
            let (pattern, prefix) = (Path::Pattern(pattern.into()), Path::prefix(prefix));
            assert_eq!(pattern.may_overlap(&prefix), expected, "{pattern} and {prefix}");
        }
        assert!(!Path::prefix("/admin").may_overlap(&Path::prefix("/administrators")));
    }
}
