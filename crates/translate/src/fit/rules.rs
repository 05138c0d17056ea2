//! From an entry of a table to the typed rule that does the same.

use portico_api::PortRef;
use regex_syntax::ast::{Ast, parse::Parser};

use super::Abilities;
use crate::{
    feature::Condition,
    host::{self, Entry, Location, Part, Paths, Pattern, Rewrite, Subject, Template},
    route::{Action, Backend, Feature, Field, PathType, Redirect, Route, Rule},
};

const ANY_CASE: &str = "(?i)";
const SPECIAL: &str = r"\.+*?()|[]{}^$";

/// A pattern that is a prefix but for letter case and partial segments.
pub(super) struct Prefix {
    pub(super) path: String,
    /// What stands for the rest of the path in a replacement, with and without its slash.
    rest: &'static [&'static str],
}

/// Such as `/shop`, `/shop(/|$)(.*)` or `/(.*)`.
pub(super) fn as_prefix(pattern: &Pattern) -> Option<Prefix> {
    let (start, tail) = literal_start(pattern.text())?;
    let rest: &[&str] = match tail {
        "(/|$)(.*)" => &["/$2", "$1$2"],
        "(.*)" if start.ends_with('/') => &["/$1"],
        "" | ".*" | "(.*)" => &[],
        _ => return None,
    };
    Some(Prefix { path: start, rest })
}

/// The text that every path of an anchored pattern starts with, and the rest of the pattern.
pub(super) fn literal_start(pattern: &str) -> Option<(String, &str)> {
    let mut rest =
        pattern.trim_start_matches(ANY_CASE).strip_prefix('^').filter(|_| !has_branches(pattern))?;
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

/// Whether it is a choice at its top, so that an anchor holds for one branch only.
fn has_branches(pattern: &str) -> bool {
    !matches!(Parser::new().parse(pattern), Ok(ref ast) if !matches!(ast, Ast::Alternation(_)))
}

/// A pattern for the whole of each text in which `sought` is found, with the same captures.
fn whole(sought: &str) -> Option<String> {
    let (flags, body) = sought.strip_prefix(ANY_CASE).map_or(("", sought), |body| (ANY_CASE, body));
    let whole = match body.strip_prefix('^').filter(|_| !has_branches(sought)) {
        None => format!("{flags}.*?(?:{body}).*"),
        Some(body) if body.ends_with('$') && !body.trim_end_matches('$').ends_with('\\') => {
            format!("{flags}{}", body.trim_end_matches('$'))
        }
        Some(body) if (body.ends_with(".*") && !body.ends_with(r"\.*")) || body.ends_with("(.*)") => {
            format!("{flags}{body}")
        }
        Some(body) => format!("{flags}{body}.*"),
    };
    crate::pattern::captures(&whole).is_ok().then_some(whole)
}

/// A rule that refuses these paths, or no more than their prefix has.
pub(crate) fn refusal(paths: &Paths, abilities: Abilities, action: Action) -> Option<Rule> {
    let (path_type, path) = match paths {
        Paths::Matching(pattern) if abilities.patterns => (PathType::Regex, whole(pattern.text())?),
        Paths::Matching(_) => return None,
        _ => plain(paths, abilities)?,
    };
    Some(Rule::new(Field::default(), &path, path_type, action))
}

fn plain(paths: &Paths, abilities: Abilities) -> Option<(PathType, String)> {
    let prefix = |text: &str| (PathType::Prefix, crate::route::rooted(text.trim_end_matches('/')).to_owned());
    match paths {
        Paths::Exact(path) => Some((PathType::Exact, path.clone())),
        Paths::Below(top) => Some(prefix(top)),
        Paths::Starting(start) if start.ends_with('/') => Some(prefix(start)),
        Paths::Starting(start) => {
            abilities.patterns.then(|| (PathType::Regex, regex_syntax::escape(start) + ".*"))
        }
        Paths::Matching(_) => None,
    }
}

/// Gives a table's backend as a route names it.
type Backends<'a> = &'a dyn Fn(&host::Backend) -> Option<Backend>;

/// Nothing if no rule can say it.
pub(crate) fn of_entry(
    entry: &Entry,
    field: &Field,
    backends: Backends<'_>,
    abilities: Abilities,
) -> Option<Rule> {
    if entry.doubt.is_some() {
        return None;
    }
    let (action, rewrite) = action(&entry.action, backends)?;
    let mut new_path =
        rewrite.map(|(_, template)| replacement(template)).map_or(Some(None), |text| text.map(Some))?;
    let (path_type, path) = match &entry.paths {
        Paths::Matching(pattern) => {
            // The rule's captures have to be the rewrite's.
            let is_its_own =
                |(sought, _): (&Pattern, _)| sought.text() == pattern.text().replacen('^', "", 1);
            if !rewrite.is_none_or(is_its_own) {
                return None;
            }
            match as_prefix(pattern) {
                Some(root) if root.path == "/" && rewrite.is_none() => (PathType::Prefix, root.path),
                _ if abilities.patterns => (PathType::Regex, whole(pattern.text())?),
                prefix => {
                    let Prefix { path, rest } = prefix?;
                    if let Some(new) = &mut new_path {
                        let base = rest
                            .iter()
                            .find_map(|rest| new.strip_suffix(rest))
                            .filter(|base| !base.contains('$'))?;
                        *new = crate::route::rooted(base).to_owned();
                    }
                    plain(&Paths::Below(path), abilities)?
                }
            }
        }
        _ if rewrite.is_some() => return None,
        paths => plain(paths, abilities)?,
    };
    let mut rule = Rule::new(field.clone(), &path, path_type, action);
    let conditions: Vec<_> = entry.conditions.iter().map(condition).collect::<Option<_>>()?;
    let features =
        [new_path.map(Feature::Rewrite), (!conditions.is_empty()).then_some(Feature::When(conditions))];
    rule.features.extend(features.into_iter().flatten().map(|feature| field.clone().gives(feature)));
    Some(rule)
}

fn condition(condition: &host::Condition) -> Option<Condition> {
    let Subject::Header(name) = &condition.subject else { return None };
    if condition.is_negated || (condition.absent_is_empty && condition.pattern.is_match(b"")) {
        return None;
    }
    Some(match literal_start(condition.pattern.text()) {
        Some((value, "$")) if !condition.pattern.text().starts_with(ANY_CASE) => {
            Condition::Header { name: name.clone(), value }
        }
        _ => Condition::HeaderPattern { name: name.clone(), pattern: whole(condition.pattern.text())? },
    })
}

/// With the pattern and the template of its rewrite, if it has one.
type Converted<'e> = (Action, Option<(&'e Pattern, &'e Template)>);

fn action<'e>(action: &'e host::Action, backend: Backends<'_>) -> Option<Converted<'e>> {
    let forward = match action {
        host::Action::Respond(503) => return Some((Action::Refuse, None)),
        host::Action::Respond(code) => return Some((Action::Respond(*code), None)),
        host::Action::Redirect(to) => {
            return Some((Action::Redirect(redirect(to.code, &to.location)?), None));
        }
        host::Action::Forward(forward) if forward.is_passed_through => return None,
        host::Action::Forward(forward) => forward,
    };
    let rewrite = match &*forward.rewrites {
        [] => None,
        [Rewrite::Replace { pattern, template }] => Some((pattern, template)),
        _ => return None,
    };
    let weighted = forward.backends.iter().map(|(named, weight)| Some((backend(named)?, *weight)));
    let mut backends: Vec<_> = weighted.collect::<Option<_>>()?;
    Some((
        if backends.len() == 1 { Action::Forward(backends.pop()?.0) } else { Action::Split(backends) },
        rewrite,
    ))
}

/// The one among the route's own backends.
pub(super) fn backend(named: &host::Backend, route: &Route) -> Option<Backend> {
    let host::Backend::Service { namespace, name, port } = named else { return None };
    let is_it = |known: &&Backend| {
        known.service == *name
            && (known.given.as_ref() == Some(port)
                || known.known_port().map(PortRef::Number).as_ref() == Some(port))
    };
    route.backends().find(is_it).filter(|_| *namespace == route.namespace).cloned()
}

fn replacement(template: &Template) -> Option<String> {
    let part = |part: &Part| match part {
        Part::Text(text) if !text.contains('$') => Some(text.clone()),
        Part::Capture(number @ 1..=9) => Some(format!("${number}")),
        _ => None,
    };
    template.0.iter().map(part).collect()
}

fn redirect(code: u16, location: &Location) -> Option<Redirect> {
    let Location::Template { template, rewrites, .. } = location else { return None };
    let parts: Vec<_> = template.0.iter().filter(|part| **part != Part::Text(String::new())).collect();
    let parts = match &*parts {
        [Part::Scheme, Part::Text(slashes), Part::Host | Part::HostName, path @ ..] if slashes == "://" => {
            path
        }
        parts => parts,
    };
    let (parts, keep_path) = match parts {
        [start @ .., Part::Target | Part::TargetWithoutFinalSlash] => (start, true),
        // A comparison shows whether the query is kept.
        [start @ .., Part::Query("?")] | start => (start, false),
    };
    let url = match parts {
        [Part::Scheme, Part::Text(rest)] => rest.strip_prefix(':')?,
        [Part::Text(url)] if url.starts_with('/') || url.contains("://") => url,
        _ => return None,
    };
    rewrites.is_empty().then(|| Redirect { url: url.to_owned(), keep_path, code })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sought_pattern_is_made_whole() {
        for (sought, expected) in [
            ("(?i)^/a", Some("(?i)/a.*")),
            ("(?i)^/a(/|$)(.*)", Some("(?i)/a(/|$)(.*)")),
            (r"^/a\.*", Some(r"/a\.*.*")),
            ("^(?s:/a)$$$", Some("(?s:/a)")),
            (r"^/a\$", Some(r"/a\$.*")),
            (r"\.php$", Some(r".*?(?:\.php$).*")),
            ("(?i)^/a|/b", Some("(?i).*?(?:^/a|/b).*")),
            ("^/(?P<name>a)", None),
        ] {
            assert_eq!(whole(sought).as_deref(), expected, "{sought}");
        }
    }

    #[test]
    fn a_literal_start_is_never_too_long() {
        for (pattern, expected) in [
            (r"(?i)^/a\.b(/|$)", Some(("/a.b", "(/|$)"))),
            ("^/apis?/x", Some(("/api", "s?/x"))),
            (r"^/a\d", Some(("/a", r"\d"))),
            ("^/a|/b", None),
            ("/a", None),
        ] {
            assert_eq!(
                literal_start(pattern),
                expected.map(|(start, rest)| (start.to_owned(), rest)),
                "{pattern}"
            );
        }
    }
}
