//! Digests by which a Move can tell that a host has gained a guard, without showing the guard.

use std::collections::{BTreeMap, BTreeSet};

use portico_translate::{
    fit::OldHost,
    host::{Action, Condition, Entry, Guard, Source, Subject},
    names::short_hash,
};

/// A digest of what each Ingress keeps from the host's backends. Any namespace that asks for the host is shown these, so
/// where a rule tests for what may be a key, the Ingress's `uid` keeps that from being guessed.
pub(super) fn digests_of_guards(host: &OldHost, uid: impl Fn(&Source) -> Option<String>) -> BTreeSet<String> {
    let mut texts = BTreeMap::<Option<&Source>, Vec<String>>::new();
    let mut last: Option<(&[Guard], String)> = None;
    let entries = &host.plain_table().entries;
    // `if ($http_x != key) { return 403; }` is an entry that forwards for the key, and one that answers all others.
    let answers_all =
        |entry: &&Entry| !entry.forwards() && entry.conditions.is_empty() && entry.scheme.is_none();
    let closed: BTreeSet<_> =
        entries.iter().filter(answers_all).map(|entry| entry.paths.to_string()).collect();
    let lets_some_in = |entry: &Entry| {
        entry.forwards() && !entry.conditions.is_empty() && closed.contains(&entry.paths.to_string())
    };
    for entry in entries.iter().filter(|entry| entry.is_guarded() || lets_some_in(entry)) {
        // A long address list is on each of an Ingress's entries.
        if last.as_ref().is_none_or(|(guards, _)| *guards != entry.guards) {
            last = Some((&entry.guards, short_hash(&format!("{:?}", entry.guards))));
        }
        let guards = last.as_ref().map_or("", |(_, digest)| digest);
        let text =
            |test: &Condition| format!(" {:?} {} {}", test.subject, test.is_negated, test.pattern.text());
        let decides_whom = matches!(entry.action, Action::Respond(_)) || lets_some_in(entry);
        let whom: String =
            if decides_whom { entry.conditions.iter().map(text).collect() } else { String::new() };
        let has_a_key = decides_whom && entry.conditions.iter().any(may_be_a_key);
        let salt = if has_a_key {
            entry.source.as_deref().and_then(&uid).unwrap_or_default()
        } else {
            String::new()
        };
        texts
            .entry(entry.source.as_deref())
            .or_default()
            .push(format!("{} {guards}{whom}{salt}", entry.paths));
    }
    texts.values().map(|texts| short_hash(&texts.join("\n"))).collect()
}

fn may_be_a_key(test: &Condition) -> bool {
    ![Subject::Method, Subject::header("user-agent"), Subject::header("referer")].contains(&test.subject)
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::networking::v1::Ingress;
    use portico_translate::{Lookup, nginx::Controller};
    use serde_json::json;

    use super::*;

    /// With the controller's `block-user-agents`, and a snippet.
    fn digests(list: &str, snippet: &str, uid: &str) -> BTreeSet<String> {
        let backend = json!({"service": {"name": "app", "port": {"number": 80}}});
        let rule = json!({"host": "a.test", "http": {"paths": [{"pathType": "Prefix", "backend": backend}]}});
        let metadata = json!({"annotations": {"nginx.ingress.kubernetes.io/configuration-snippet": snippet}});
        let ingress = json!({"metadata": metadata, "spec": {"rules": [rule]}});
        let ingress: Ingress = serde_json::from_value(ingress).unwrap();
        let settings = [
            ("block-user-agents", list),
            ("allow-snippet-annotations", "true"),
            ("annotations-risk-level", "Critical"),
        ];
        let settings = settings.map(|(key, value)| (key.to_owned(), value.to_owned())).into();
        let controller = Controller::new([&ingress], &settings, &|_, _| Lookup::Unknown);
        digests_of_guards(&OldHost::new("a.test", &controller.hosts(), |host| controller.table(host)), |_| {
            Some(uid.to_owned())
        })
    }

    #[test]
    fn a_refusal_of_other_clients_is_a_new_guard() {
        assert!(!digests("curl,wget", "", "1").is_subset(&digests("curl", "", "1")));
        let [old, new] =
            ["old", "new"].map(|key| digests("", &format!("if ($http_x != {key}) {{ return 403; }}"), "1"));
        assert!(!new.is_subset(&old));
    }

    #[test]
    fn a_key_cannot_be_guessed_from_its_digest_without_the_ingress() {
        let keyed = "if ($http_x != hunter2) { return 403; }";
        assert!(digests("", keyed, "1").is_disjoint(&digests("", keyed, "2")));
        assert_eq!(digests("curl", "", "1"), digests("curl", "", "2"));
    }
}
