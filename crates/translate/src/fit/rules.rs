//! From an entry of a table to the typed rule that does the same.

use super::{
    odd,
    patterns::{ANY_CASE, NewPath, Prefix, as_prefix, literal_start, only_path, replacement, whole},
    redirects,
};
use crate::{
    emit::Abilities,
    feature::Condition,
    host,
    host::{Entry, METHODS, Paths, Pattern, Rewrite, Subject},
    route::{Action, Feature, Field, PathType, Route, Rule},
    service::Backend,
};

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

/// Nothing if no rule can say it. `host` is the name that the entry is for.
pub(crate) fn of_entry(
    entry: &Entry,
    (host, field): (&str, &Field),
    backends: Backends<'_>,
    abilities: Abilities,
) -> Option<Rule> {
    if entry.doubt.is_some() {
        return None;
    }
    let paths = paths_of(entry)?;
    let (action, new) = action(&entry.action, (&paths, host), backends)?;
    let (path_type, path, new_path) = match &paths {
        Paths::Matching(pattern) => {
            of_pattern(pattern, new, matches!(action, Action::Redirect(_)), abilities)?
        }
        plain => of_plain(plain, new, abilities)?,
    };
    let mut rule = Rule::new(field.clone(), &path, path_type, action);
    let others = entry.conditions.iter().filter(|condition| condition.subject != Subject::Path);
    let conditions: Vec<_> = others.map(condition).collect::<Option<_>>()?;
    let features =
        [new_path.map(Feature::Rewrite), (!conditions.is_empty()).then_some(Feature::When(conditions))];
    rule.features.extend(features.into_iter().flatten().map(|feature| field.clone().gives(feature)));
    Some(rule)
}

/// The rule for only those of its requests that meet the conditions of `entry` too. Nothing if those add nothing, or no
/// rule can say both: it tests a header, or the method, only once.
pub(super) fn with_conditions_of(rule: &Rule, entry: &Entry) -> Option<Rule> {
    let own: Vec<_> = rule.conditions().cloned().collect();
    let subject = |condition: &Condition| match condition {
        Condition::Header { name, .. } | Condition::HeaderPattern { name, .. } => {
            Some(name.to_ascii_lowercase())
        }
        _ => None,
    };
    let mut further: Vec<_> = entry.conditions.iter().map(condition).collect::<Option<_>>()?;
    further.retain(|test| !own.contains(test));
    if further.is_empty()
        || further.iter().any(|test| own.iter().any(|known| subject(known) == subject(test)))
    {
        return None;
    }
    let mut rule = rule.clone();
    rule.features.retain(|sourced| !matches!(sourced.feature, Feature::When(_)));
    rule.features.push(rule.field.clone().gives(Feature::When([further, own].concat())));
    Some(rule)
}

/// Whether its test of the path, if it has one, passes any of its own paths, as far as their plainest examples show.
pub(crate) fn is_met(entry: &Entry) -> bool {
    let mut tests = entry.conditions.iter().filter(|test| test.subject == Subject::Path && !test.is_negated);
    tests.all(|test| {
        let mut examples =
            crate::pattern::examples(test.pattern.text()).into_iter().chain(entry.paths.examples());
        let is_anywhere =
            literal_start(test.pattern.text()).is_none() && !matches!(entry.paths, Paths::Exact(_));
        is_anywhere
            || examples
                .any(|path| entry.paths.contains(path.as_bytes()) && test.pattern.is_match(path.as_bytes()))
    })
}

/// Its paths, or those that its test of the path passes. A comparison shows whether that is too many.
fn paths_of(entry: &Entry) -> Option<Paths> {
    let tests: Vec<_> =
        entry.conditions.iter().filter(|condition| condition.subject == Subject::Path).collect();
    let pattern = match &*tests {
        [] => return Some(entry.paths.clone()),
        [test] if !test.is_negated => &test.pattern,
        _ => return None,
    };
    let start = odd::start_of(&entry.paths).1;
    let start = start.trim_end_matches('/');
    let is_wider = |prefix: Prefix| {
        prefix.path == "/" || format!("{start}/").starts_with(&prefix.path) && prefix.rest.is_empty()
    };
    Some(match (&entry.paths, only_path(pattern)) {
        (Paths::Exact(_), _) => entry.paths.clone(),
        (_, Some(only)) => Paths::Exact(only),
        _ if as_prefix(pattern).is_some_and(is_wider) => entry.paths.clone(),
        (Paths::Starting(_) | Paths::Below(_), _) if let Some(within) = in_this_case(start, pattern) => {
            Paths::Matching(within)
        }
        _ if start.is_empty() || literal_start(pattern.text()).is_some() => Paths::Matching(pattern.clone()),
        _ => Paths::Matching(
            Pattern::pcre(&format!("^{}.*?(?:{})", regex_syntax::escape(start), pattern.text())).ok()?,
        ),
    })
}

/// A pattern that ignores letter case, for only the paths that begin with `start` as it is written.
fn in_this_case(start: &str, pattern: &Pattern) -> Option<Pattern> {
    let (literal, rest) = literal_start(pattern.text())?;
    let (head, tail) = literal.split_at_checked(start.len())?;
    if start.is_empty() || !pattern.text().starts_with(ANY_CASE) || !head.eq_ignore_ascii_case(start) {
        return None;
    }
    let [start, tail] = [start, tail].map(regex_syntax::escape);
    Pattern::pcre(&format!("^{start}(?i:{tail}{rest})")).ok()
}

/// A rule's type of path, its path, and its rewrite.
type Spelt = (PathType, String, Option<String>);

fn of_pattern(
    pattern: &Pattern,
    new: Option<NewPath<'_>>,
    redirects: bool,
    abilities: Abilities,
) -> Option<Spelt> {
    if !new.as_ref().is_none_or(|new| new.fits(pattern)) {
        return None;
    }
    let (new, prefix) = (new.map(|new| new.text), as_prefix(pattern));
    let as_a_prefix = || {
        let prefix = prefix.as_ref()?;
        let base = match &new {
            Some(new) => Some(crate::route::rooted(prefix.base(new)?).to_owned()),
            None => None,
        };
        let (path_type, path) = plain(&Paths::Below(prefix.path.clone()), abilities)?;
        Some((path_type, path, base))
    };
    let is_root = new.is_none() && prefix.as_ref().is_some_and(|prefix| prefix.path == "/");
    // Few Gateways can redirect by a pattern's captures, and all can by a prefix.
    let is_prefix_better = redirects && new.is_some() && !pattern.text().starts_with(ANY_CASE);
    match as_a_prefix() {
        Some(spelt) if is_root || is_prefix_better || !abilities.patterns => Some(spelt),
        _ if abilities.patterns => Some((PathType::Regex, whole(pattern.text())?, new)),
        _ => None,
    }
}

fn of_plain(paths: &Paths, new: Option<NewPath<'_>>, abilities: Abilities) -> Option<Spelt> {
    let (path_type, path) = plain(paths, abilities)?;
    let new = match (new, path_type) {
        (None, _) => None,
        (Some(new), PathType::Exact) => Some(new.for_path(&path)?),
        (Some(new), PathType::Prefix) => {
            Some([as_prefix(new.pattern)?.before_all(&new.text)?, &path].concat())
        }
        (Some(_), PathType::Regex | PathType::ImplementationSpecific) => return None,
    };
    Some((path_type, path, new))
}

fn condition(condition: &host::Condition) -> Option<Condition> {
    let name = match &condition.subject {
        Subject::Header(name) => name,
        Subject::Method => {
            let method = METHODS.into_iter().find(|method| *condition == host::Condition::method(method))?;
            return Some(Condition::Method(method.into()));
        }
        _ => return None,
    };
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

fn action<'e>(
    action: &'e host::Action,
    (paths, host): (&Paths, &str),
    backend: Backends<'_>,
) -> Option<(Action, Option<NewPath<'e>>)> {
    let forward = match action {
        host::Action::Respond(503) => return Some((Action::Refuse, None)),
        // With these, nginx closes the connection.
        host::Action::Respond(408 | 444 | 499) => return Some((Action::Respond(403), None)),
        host::Action::Respond(code) => return Some((Action::Respond(*code), None)),
        host::Action::Redirect(to) => {
            let (redirect, new) = redirects::of(to.code, &to.location, paths, host)?;
            return Some((Action::Redirect(redirect), new));
        }
        host::Action::Forward(forward) if forward.is_passed_through => return None,
        host::Action::Forward(forward) => forward,
    };
    let rewrite = match &*forward.rewrites {
        [] => None,
        [Rewrite::Replace { pattern, template }] => Some(NewPath { pattern, text: replacement(template)? }),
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
    let is_it = |known: &&Backend| known.service == *name && known.has_port(port);
    if *namespace == route.namespace { route.backends().find(is_it).cloned() } else { None }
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
