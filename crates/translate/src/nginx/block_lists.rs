//! The controller's `block-user-agents` and `block-referers`: the keys of an nginx `map`, each of which gets 403.

use portico_api::StringMap;

use super::snippet::syntax;
use crate::host::{Action, Condition, Entry, Pattern, Subject, is_comparable};

pub(super) const KEYS: [(&str, &str); 2] =
    [("block-referers", "referer"), ("block-user-agents", "user-agent")];
/// A route's test of a header may have 4,096 characters, some of which go on anchors and groups.
const MAX_LENGTH: usize = 4000;

/// What the setting refuses, if it is a block list and a rule can test for that.
pub(super) fn condition(settings: &StringMap, key: &str) -> Option<Condition> {
    let (_, header) = KEYS.into_iter().find(|(known, _)| *known == key)?;
    let items = settings.get(key)?.split(',').map(str::trim).filter(|item| !item.is_empty());
    let text = items.map(pattern_of).collect::<Option<Vec<_>>>()?.join("|");
    if text.len() > MAX_LENGTH {
        return None;
    }
    let pattern = Pattern::pcre(&text).ok()?;
    // To nginx a missing header is an empty one, and no rule can test for that.
    if pattern.is_match(b"") {
        return None;
    }
    Some(Condition::new(Subject::header(header), pattern)).filter(is_comparable)
}

fn conditions(settings: &StringMap) -> Vec<Condition> {
    KEYS.iter().filter_map(|(key, _)| condition(settings, key)).collect()
}

/// A group that matches what one key of the map does.
fn pattern_of(item: &str) -> Option<String> {
    let [directive] = <[_; 1]>::try_from(syntax::parse(&format!("{item};"))?).ok()?;
    let [key] = <[_; 1]>::try_from(directive.words).ok()?;
    // By itself, so that a stray bracket cannot reach into its neighbours.
    let group =
        |flags: &str, pattern: &str| Pattern::pcre(pattern).ok().map(|_| format!("(?{flags}:{pattern})"));
    match (key.strip_prefix("~*"), key.strip_prefix('~')) {
        (Some(pattern), _) => group("i", trimmed(pattern)),
        (None, Some(pattern)) => group("", trimmed(pattern)),
        (None, None) if ["default", "include"].contains(&&*key) => None,
        (None, None) => {
            group("i", &format!("^{}$", regex_syntax::escape(key.strip_prefix('\\').unwrap_or(&key))))
        }
    }
}

/// A pattern is sought anywhere, so `.*` at either end only makes it costly to compare.
fn trimmed(pattern: &str) -> &str {
    let rest = pattern.strip_prefix(".*").filter(|rest| !rest.starts_with(['?', '+'])).unwrap_or(pattern);
    rest.strip_suffix(".*").filter(|start| !start.ends_with('\\')).unwrap_or(rest)
}

/// Each twin needs the refusals for its own paths, so they are put before each location of `entries`.
pub(super) fn in_front_of(entries: Vec<Entry>, settings: &StringMap) -> Vec<Entry> {
    let blocked = conditions(settings);
    if blocked.is_empty() {
        return entries;
    }
    let are_of_one_location = |one: &Entry, next: &Entry| {
        (&one.paths, &one.source, one.is_unrouted) == (&next.paths, &next.source, next.is_unrouted)
    };
    let mut all = Vec::new();
    for location in entries.chunk_by(are_of_one_location) {
        let refusal = |test: &Condition| Entry {
            conditions: vec![test.clone()],
            is_unrouted: location[0].is_unrouted,
            ..Entry::new(location[0].source.clone(), location[0].paths.clone(), Action::Respond(403))
        };
        all.extend(blocked.iter().map(refusal));
        all.extend_from_slice(location);
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(list: &str) -> Option<Condition> {
        condition(&[("block-user-agents".to_owned(), list.to_owned())].into(), "block-user-agents")
    }

    #[test]
    fn a_list_blocks_what_nginxs_map_would() {
        let blocked = read(r#"~*.*bot\/2.*, ~Spider$,, curl/8.0, "Old Browser", \~tilde"#).unwrap().pattern;
        for agent in ["A-BOT/2.1", "My Spider", "CURL/8.0", "old browser", "~tilde"] {
            assert!(blocked.is_match(agent.as_bytes()), "{agent}");
        }
        for agent in ["bot/3", "My spider", "Spiders", "curl/8.01", "curl/8x0", "tilde"] {
            assert!(!blocked.is_match(agent.as_bytes()), "{agent}");
        }
    }

    #[test]
    fn a_list_that_no_rule_can_say_is_not_read() {
        for list in [
            "Old Browser",
            "a; b",
            r#"curl, """#,
            "~.*",
            "~a(?!b)",
            "~a)(b",
            "~a.{20}b",
            "default",
            ",",
            &"a,".repeat(1000),
        ] {
            assert_eq!(read(list), None, "{list:.20}");
        }
    }
}
