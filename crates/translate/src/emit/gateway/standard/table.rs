//! What Gateway API promises of any Gateway. Where it promises nothing, this takes the way that serves the most: a
//! host's requests go on to a wildcard's routes, and `%2F` is no slash.

use std::cmp::Reverse;

use crate::{
    ChildKind,
    emit::gateway::{
        address::{Address, Attached, weighted},
        stored::{Match, Matching, Method, NewPath, NewUrl, PathMatch, Rule},
    },
    host::{
        Action, Condition, Entry, Guard, Location, Part, Paths, Pattern, Reading, Rewrite, Table, Template,
    },
};

pub(in crate::emit::gateway) fn table(address: &Address<'_>, host: &str) -> Table {
    let name = host.to_ascii_lowercase();
    let mut ranked = Vec::new();
    for attached in address.attached().filter(|attached| attached.route.kind != ChildKind::TlsRoute) {
        let Some(exactness) = attached.exactness(&name) else { continue };
        for rule in &attached.spec.rules {
            for matched in rule.matches() {
                ranked
                    .push(((exactness, precedence(matched)), entries_of(address, &attached, rule, matched)));
            }
        }
    }
    // Among equals the order stays that of the routes' ages, and of their rules.
    ranked.sort_by_key(|(rank, _)| Reverse(*rank));
    let entries =
        address.passthrough(&name).into_iter().chain(ranked.into_iter().flat_map(|(_, entries)| entries));
    Table { host: host.to_owned(), reading: Reading::KeepsEscapes, entries: entries.collect() }
}

fn precedence(matched: &Match) -> (u8, usize, bool, usize, usize) {
    let (sort, length) = match (&matched.method, matched.path()) {
        (Some(Method::Grpc { service, method, .. }), _) => {
            (1, [service, method].iter().map(|name| name.as_ref().map_or(0, String::len)).sum())
        }
        (_, PathMatch::Exact(path)) => (2, path.len()),
        (_, PathMatch::Pattern(pattern)) => (1, pattern.len()),
        (_, PathMatch::Prefix(prefix)) => (0, prefix.trim_end_matches('/').len()),
    };
    (sort, length, matched.http_method().is_some(), matched.headers.len(), matched.query_params.len())
}

/// One match of a rule, with the standard filters. Any other is a guard that may refuse anything.
fn entries_of(
    address: &Address<'_>,
    attached: &Attached<'_, '_>,
    rule: &Rule,
    matched: &Match,
) -> Vec<Entry> {
    let Some(conditions) = matched.conditions(Matching::Whole) else {
        return Vec::new();
    };
    let mut entry = Entry::new(Some(attached.route.source()), paths(matched), Action::Respond(500));
    (entry.scheme, entry.conditions) = (Some(attached.on.scheme), conditions);
    let is_by_names = matches!(&matched.method, Some(Method::Grpc { type_: Some(type_), .. }) if type_ == "RegularExpression");
    if is_by_names || matches!(matched.path(), PathMatch::Pattern(_)) {
        entry.doubt = Some("Gateway API leaves the meaning and the order of patterns to each Gateway".into());
    }
    let (mut entries, mut rewrites, mut redirect) = (Vec::new(), Vec::new(), None);
    for filter in &rule.filters {
        rewrites.extend(filter.url_rewrite.iter().filter_map(|url| rewrite(matched, url.path.as_ref()?)));
        redirect = redirect.or(filter.request_redirect.as_ref());
        entry.guards.extend(filter.extension_ref.iter().map(|filter| Guard::Opaque { name: filter.label() }));
        if filter.type_ == "CORS" {
            entries.push(preflight(&entry));
        }
    }
    let find = |backend: &_| address.service(&attached.route.namespace, backend);
    let backends = weighted(&rule.backend_refs, find);
    entry.action = match redirect {
        Some(url) => {
            let rewrites = url.path.iter().filter_map(|path| rewrite(matched, path)).collect();
            Action::redirect(url.status_code.unwrap_or(302), url.location(rewrites))
        }
        None if backends.is_empty() => Action::Respond(500),
        None => Action::forward(backends, rewrites),
    };
    entries.push(entry);
    entries
}

fn paths(matched: &Match) -> Paths {
    // A Gateway may have a dialect in which it can be read.
    let whole = |pattern: &str| {
        Pattern::re2(&format!("^(?:{pattern})$")).map_or_else(|_| Paths::all(), Paths::Matching)
    };
    match (&matched.method, matched.path()) {
        (Some(Method::Grpc { type_, service, method }), _) => {
            let is_pattern = type_.as_deref() == Some("RegularExpression");
            let part = |name: &Option<String>| match name {
                Some(name) if is_pattern => format!("(?:{name})"),
                Some(name) => regex_syntax::escape(name),
                None => "[^/]+".to_owned(),
            };
            whole(&format!("/{}/{}", part(service), part(method)))
        }
        (_, PathMatch::Exact(path)) => Paths::Exact(path.into()),
        (_, PathMatch::Prefix(prefix)) => Paths::Below(prefix.trim_end_matches('/').into()),
        (_, PathMatch::Pattern(pattern)) => whole(pattern),
    }
}

fn rewrite(matched: &Match, path: &NewPath) -> Option<Rewrite> {
    let (pattern, new) = match (&path.replace_full_path, &path.replace_prefix_match, matched.path()) {
        (Some(new), ..) => (Pattern::re2("^(?s:.*)$").ok()?, new.as_str()),
        (None, Some(new), PathMatch::Prefix(prefix)) => {
            (Pattern::starting(prefix.trim_end_matches('/')), new.trim_end_matches('/'))
        }
        (None, ..) => return None,
    };
    Some(Rewrite::Substitute { pattern, template: Template::text(new) })
}

/// The entry that answers a browser's CORS preflight to `entry`, ahead of its guards.
pub(in crate::emit::gateway) fn preflight(entry: &Entry) -> Entry {
    let mut preflight = Entry { action: Action::Respond(200), guards: Vec::new(), ..entry.clone() };
    preflight.conditions.extend(Condition::preflight());
    preflight
}

impl NewUrl {
    /// Where it redirects to, with the path that `rewrites` make.
    pub(in crate::emit::gateway) fn location(&self, rewrites: Vec<Rewrite>) -> Location {
        let text = |text: &String| Part::Text(text.clone());
        let parts = vec![
            self.scheme.as_ref().map_or(Part::Scheme, text),
            Part::Text("://".into()),
            self.hostname.as_ref().map_or(Part::Host, text),
            Part::Text(self.port.map(|port| format!(":{port}")).unwrap_or_default()),
            Part::Path,
            Part::Query("?"),
        ];
        Location::Template { template: Template(parts), captures: None, rewrites }
    }
}
