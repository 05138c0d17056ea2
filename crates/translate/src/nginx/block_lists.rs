//! The controller's `block-user-agents` and `block-referers`: the keys of an nginx `map`, each of which gets 403.

use portico_api::StringMap;

use super::snippet::syntax;
use crate::host::{Action, Condition, Entry, Pattern, Subject};

pub(super) const KEYS: [(&str, &str); 2] =
    [("block-referers", "referer"), ("block-user-agents", "user-agent")];
/// A route's test of a header may have 4,096 characters, and this one gets a frame.
const MAX_LENGTH: usize = 4000;

/// What the setting refuses, if it is a block list and a rule can test for that.
pub(super) fn condition(settings: &StringMap, key: &str) -> Option<Condition> {
    let (_, header) = KEYS.into_iter().find(|(known, _)| *known == key)?;
    let items = settings.get(key)?.split(',').map(str::trim).filter(|item| !item.is_empty());
    let text = items.map(choice).collect::<Option<Vec<_>>>()?.join("|");
    let pattern = Pattern::pcre(&text).ok().filter(|_| text.len() <= MAX_LENGTH)?;
    // To nginx a missing header is an empty one, and no rule can test for that.
    (!pattern.is_match(b"")).then(|| Condition::new(Subject::header(header), pattern))
}

pub(crate) fn conditions(settings: &StringMap) -> Vec<Condition> {
    KEYS.iter().filter_map(|(key, _)| condition(settings, key)).collect()
}

fn choice(item: &str) -> Option<String> {
    let [directive] = <[_; 1]>::try_from(syntax::parse(&format!("{item};"))?).ok()?;
    let [key] = <[_; 1]>::try_from(directive.words).ok()?;
    // By itself, so that a stray bracket cannot reach into its neighbours.
    let group =
        |flags: &str, pattern: &str| Pattern::pcre(pattern).ok().map(|_| format!("(?{flags}:{pattern})"));
    match (key.strip_prefix("~*"), key.strip_prefix('~')) {
        (Some(pattern), _) => group("i", pattern),
        (None, Some(pattern)) => group("", pattern),
        (None, None) if ["default", "include"].contains(&&*key) => None,
        (None, None) => {
            group("i", &format!("^{}$", regex_syntax::escape(key.strip_prefix('\\').unwrap_or(&key))))
        }
    }
}

/// `entries` behind the refusals. Those are for the whole host, but stand before each location, so that each twin
/// gets them for its own paths.
pub(super) fn in_front_of(entries: Vec<Entry>, settings: &StringMap) -> Vec<Entry> {
    let conditions = conditions(settings);
    let mut all: Vec<Entry> = Vec::new();
    for entry in entries {
        let is_of_the_last = all.last().is_some_and(|last| {
            (&last.paths, &last.source, last.is_unrouted) == (&entry.paths, &entry.source, entry.is_unrouted)
        });
        let refusal = |condition: &Condition| Entry {
            conditions: vec![condition.clone()],
            is_unrouted: entry.is_unrouted,
            ..Entry::new(entry.source.clone(), entry.paths.clone(), Action::Respond(403))
        };
        all.extend(conditions.iter().filter(|_| !is_of_the_last).map(refusal));
        all.push(entry);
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
        let blocked = read(r#"~*bot\/2, ~Spider$,, curl/8.0, "Old Browser", \~tilde"#).unwrap().pattern;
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
            "default",
            ",",
            &"a,".repeat(1000),
        ] {
            assert_eq!(read(list), None, "{list:.20}");
        }
    }
}
