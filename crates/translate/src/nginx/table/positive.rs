//! The same entries in the terms that a Gateway's rules have: no test is negated, and each names one method.

use crate::host::{Action, Condition, Entry, METHODS, Paths, Pattern, Subject};

/// `first`, and then `rest` for the requests that it leaves. Where `first` is for those that fail a test, that is
/// `rest` for those that pass it, and then `first` for all.
pub(super) fn before(first: Vec<Entry>, rest: Vec<Entry>) -> Vec<Entry> {
    let test = match &*first {
        [only] if only.scheme.is_none() && only.doubt.is_none() => match &*only.conditions {
            [] => return first,
            [test] if test.is_negated && test.subject.is_enumerated() => Some(test.clone().negated()),
            _ => None,
        },
        _ => None,
    };
    let Some(test) = test else { return [first, rest].concat() };
    let passing = rest.into_iter().map(|mut entry| {
        entry.conditions.push(test.clone());
        entry
    });
    passing.chain(first.into_iter().map(|entry| Entry { conditions: Vec::new(), ..entry })).collect()
}

/// nginx answers 400 to a method such as `delete`, which a Gateway would pass on and a backend may take for `DELETE`.
/// So behind the refusal of a method, an entry that forwards is for the usual methods, and any other is set apart.
pub(super) fn with_named_methods(entries: Vec<Entry>) -> Vec<Entry> {
    let tests_the_method =
        |entry: &Entry| entry.conditions.iter().any(|test| test.subject == Subject::Method);
    let Ok(usual) = Pattern::pcre(&format!("^({})$", METHODS.join("|"))) else { return entries };
    let (mut all, mut refused) = (Vec::new(), Vec::new());
    for entry in entries {
        let is_behind_one = refused.iter().any(|paths| *paths == entry.paths || *paths == Paths::all());
        if tests_the_method(&entry) && matches!(entry.action, Action::Respond(400..)) {
            refused.push(entry.paths.clone());
        } else if is_behind_one && !tests_the_method(&entry) && entry.forwards() {
            for test in [Condition::new(Subject::Method, usual.clone()), Condition::any_method()] {
                all.push(Entry {
                    conditions: [vec![test], entry.conditions.clone()].concat(),
                    ..entry.clone()
                });
            }
            all.push(Entry { action: Action::Respond(400), guards: Vec::new(), max_length: None, ..entry });
            continue;
        }
        all.push(entry);
    }
    all
}

/// The entry for each method that its tests admit, if they admit none but the usual ones.
pub(super) fn by_method(entry: Entry) -> Vec<Entry> {
    let (tests, others): (Vec<_>, Vec<_>) =
        entry.conditions.iter().cloned().partition(|condition| condition.subject == Subject::Method);
    if !tests.iter().any(|test| !test.is_negated && names_usual_methods(&test.pattern)) {
        return vec![entry];
    }
    let passes =
        |method: &&str| tests.iter().all(|test| test.pattern.is_match(method.as_bytes()) != test.is_negated);
    let of = |method| Entry {
        conditions: [vec![Condition::method(method)], others.clone()].concat(),
        ..entry.clone()
    };
    METHODS.into_iter().filter(passes).map(of).collect()
}

/// As `^GET$` and `^(GET|HEAD)$` do.
fn names_usual_methods(pattern: &Pattern) -> bool {
    let text = pattern.text().trim_start_matches("(?i)");
    let Some(body) = text.strip_prefix('^').and_then(|rest| rest.strip_suffix('$')) else { return false };
    let group = body.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    let is_usual = |name: &str| METHODS.iter().any(|method| method.eq_ignore_ascii_case(name));
    group.map_or_else(|| is_usual(body), |names| names.trim_start_matches("?:").split('|').all(is_usual))
}
