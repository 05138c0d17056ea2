//! What Traefik 3.7 does with a host's requests. Each match of each rule is a router, and all that fit the host are
//! tried by one sum, whichever listener or route they come from.

use std::cmp::Reverse;

use super::{
    HOST_HEADER,
    steps::{Middlewares, Steps},
};
use crate::{
    ChildKind,
    emit::gateway::{
        address::{Address, Attached},
        stored::{Match, Matching, Method, PathMatch},
    },
    host::{Action, Condition, Entry, Paths, Pattern, Reading, Subject, Table},
};

pub(in crate::emit::gateway) fn table(address: &Address<'_>, host: &str) -> Table {
    let name = host.to_ascii_lowercase();
    let (mut entries, read) = (Vec::new(), Middlewares::default());
    for attached in address.attached().filter(|attached| attached.route.kind != ChildKind::TlsRoute) {
        if !attached.hostnames.is_empty() && !attached.hostnames.iter().any(|rule| fits(rule, &name)) {
            continue;
        }
        for (place, rule) in attached.spec.rules.iter().enumerate() {
            for matched in rule.matches() {
                // A router that names a missing object, or has a broken pattern, is left out.
                let Some(mut router) = router(&attached, place, matched) else { continue };
                let is_about_the_host =
                    |condition: &mut Condition| condition.subject == Subject::header(HOST_HEADER);
                let about_the_host: Vec<_> = router.conditions.extract_if(.., is_about_the_host).collect();
                if !about_the_host.iter().all(|condition| condition.pattern.is_match(host.as_bytes())) {
                    continue;
                }
                entries.extend(
                    Steps::of((address, &read), &attached.route.namespace, router, rule, matched)
                        .unwrap_or_default(),
                );
            }
        }
    }
    entries.sort_by_key(|entry| Reverse(entry.rank));
    entries.splice(..0, address.passthrough(name.trim_end_matches('.')));
    Table { host: host.to_owned(), reading: Reading::KeepsReserved, entries }
}

/// A plain name also takes a final dot. A wildcard does not, nor an underscore.
fn fits(rule: &str, host: &str) -> bool {
    let Some(domain) = rule.strip_prefix('*') else { return host.strip_suffix('.').unwrap_or(host) == rule };
    host.strip_suffix(domain).is_some_and(|labels| {
        !labels.is_empty() && labels.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c))
    })
}

/// The requests that one match takes, and its priority.
fn router(attached: &Attached<'_, '_>, place: usize, matched: &Match) -> Option<Entry> {
    let of_host = attached.hostnames.iter().map(|name| name.len()).max().unwrap_or_default();
    let mut doubt = None;
    let (paths, priority) = if attached.route.kind == ChildKind::GrpcRoute {
        grpc(matched)?
    } else {
        let paths = match matched.path() {
            PathMatch::Exact(path) => Paths::Exact(path.into()),
            PathMatch::Prefix(prefix) => Paths::Below(prefix.strip_suffix('/').unwrap_or(prefix).into()),
            PathMatch::Pattern(pattern) => match Pattern::re2(pattern) {
                Ok(pattern) => Paths::Matching(pattern),
                Err(error) => {
                    doubt = Some(error.doubt(pattern)?);
                    Paths::all()
                }
            },
        };
        (paths, http_priority(matched) + attached.spec.rules.len() - place)
    };
    Some(Entry {
        scheme: Some(attached.on.scheme),
        conditions: matched.conditions(Matching::Anywhere)?,
        doubt,
        rank: Some((of_host + priority) as u64),
        ..Entry::new(Some(attached.route.source()), paths, Action::Respond(503))
    })
}

fn http_priority(matched: &Match) -> usize {
    let of_path = match matched.path() {
        PathMatch::Exact(_) => 100_000,
        PathMatch::Prefix("/") => 1,
        PathMatch::Prefix(text) | PathMatch::Pattern(text) => 10_000 + 100 * text.len(),
    };
    let of_method = if matched.http_method().is_some() { 1000 } else { 0 };
    of_path + of_method + 100 * matched.headers.len() + 10 * matched.query_params.len()
}

/// A call's names are put in a pattern as they are, and the priority is the length of the router's rule.
fn grpc(matched: &Match) -> Option<(Paths, usize)> {
    let of_headers: usize =
        matched.headers.iter().map(|header| header.length() + r#" && Header("","")"#.len()).sum();
    let Some(Method::Grpc { service, method, .. }) = &matched.method else {
        return Some((Paths::all(), r#"PathPrefix("/")"#.len() + of_headers));
    };
    let [service, method] =
        [service, method].map(|name| name.as_deref().filter(|name| !name.is_empty()).unwrap_or("[^/]+"));
    let pattern = format!("/{service}/{method}");
    Some((
        Paths::Matching(Pattern::re2(&pattern).ok()?),
        r#"PathRegexp("")"#.len() + pattern.len() + of_headers,
    ))
}
