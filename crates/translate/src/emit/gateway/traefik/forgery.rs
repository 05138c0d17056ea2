//! The request headers that a client must not be able to give.
//!
//! nginx drops a header with an underscore or a dot in its name, and Traefik passes it on. Many backends read
//! `X_User` as `X-User`, so replacing or removing a header under one spelling protects nothing.

use std::collections::BTreeSet;

use crate::{
    Problem,
    emit::gateway::matches::escape,
    route::{Feature, Field, Rule, Site, Sourced},
};

/// ingress-nginx tells an auth service about the request in these, so one may believe them.
const BELIEVED_BY_AUTH: [&str; 4] =
    ["X-Original-URL", "X-Original-URI", "X-Original-Method", "X-Auth-Request-Redirect"];
/// ingress-nginx passes neither from a client to a backend.
const BELIEVED_BY_BACKENDS: [&str; 2] = ["X-Scheme", "Proxy"];
const SEPARATORS: [char; 3] = ['-', '_', '.'];
/// That makes 243 spellings.
const MAX_SEPARATORS: usize = 5;

pub(super) struct Forgeries<'a> {
    /// The first that asks for this.
    pub(super) field: &'a Field,
    /// In lower case.
    pub(super) names: BTreeSet<String>,
    pub(super) must_precede_auth: bool,
}

/// What to drop from a rule's requests, if it has a login or decides a header for its backend.
pub(super) fn of<'a>(site: &'a Site, rule: &'a Rule) -> Result<Option<Forgeries<'a>>, Problem> {
    let (mut first, mut trusted, mut edited) = (None, Vec::new(), Vec::new());
    let (mut must_precede_auth, mut asks_directly) = (false, false);
    for Sourced { field, feature, .. } in site.features_of(rule) {
        if let Feature::ExternalAuth(auth) = feature {
            asks_directly |= auth.gate.is_none();
            trusted.extend(BELIEVED_BY_AUTH.map(|name| (field, name)));
            must_precede_auth = true;
        } else if let Feature::RequestHeaders(edits) = feature
            && !rule.backends().is_empty()
        {
            let decided =
                edits.set.keys().chain(&edits.remove).filter(|name| !name.eq_ignore_ascii_case("host"));
            trusted.extend(decided.map(|name| (field, name.as_str())));
            edited.extend(edits.names().map(|name| name.to_ascii_lowercase()));
        }
        first = trusted.first().map(|(field, _)| *field);
    }
    let Some(field) = first else { return Ok(None) };
    let mut names = BTreeSet::new();
    for (field, name) in trusted.into_iter().chain(BELIEVED_BY_BACKENDS.map(|name| (field, name))) {
        names.extend(spellings(field, name)?);
    }
    // The route's own edit sees to those, but only after the login. nginx showed an auth service the client's.
    if !asks_directly {
        let is_believed = |name: &str| {
            must_precede_auth && BELIEVED_BY_AUTH.iter().any(|known| known.eq_ignore_ascii_case(name))
        };
        names.retain(|name| !edited.contains(name) || is_believed(name));
    }
    Ok(Some(Forgeries { field, names, must_precede_auth }))
}

fn spellings(field: &Field, name: &str) -> Result<Vec<String>, Problem> {
    if name.matches(SEPARATORS).count() > MAX_SEPARATORS {
        return Err(field.unsupported(format_args!(
            "Traefik would let a client give {name} in other spellings, too many to drop; use a name of at most {} words",
            MAX_SEPARATORS + 1
        )));
    }
    let name = name.to_ascii_lowercase();
    let mut words = name.split(SEPARATORS);
    let mut all = vec![words.next().unwrap_or_default().to_owned()];
    for word in words {
        all = all
            .iter()
            .flat_map(|start| SEPARATORS.map(|between| format!("{start}{between}{word}")))
            .collect();
    }
    Ok(all)
}

/// A pattern for every spelling of these names.
pub(super) fn pattern(names: &[String]) -> Option<String> {
    let any_spelling =
        |name: &String| name.split(SEPARATORS).map(escape).collect::<Vec<_>>().join("[^a-z0-9]");
    let each: Vec<_> = names.iter().map(any_spelling).collect();
    (!each.is_empty()).then(|| format!("(?i)^({})$", each.join("|")))
}
