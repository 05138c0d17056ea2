//! Reads a route's [`Handling`], and marks a table's entries with theirs.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use crate::{
    Route,
    feature::{Feature, HeaderEdits},
    host::{Handling, RequestEdit, Source, Table},
};

/// Of the requests that it forwards for `host`, which is one of its own names.
pub fn handling(route: &Route, host: &str) -> Handling {
    let sites = route.sites.iter().filter(|site| {
        site.hosts.iter().any(|name| name == host)
            && site.rules.iter().any(|rule| !rule.backends().is_empty())
    });
    let (mut request_edits, mut others) = (BTreeSet::new(), BTreeSet::new());
    // A twin whose Ingress edits headers in a way that cannot be carried is closed.
    if sites.clone().next().is_none() {
        request_edits.insert(RequestEdit::Uncarried);
    }
    for sourced in sites.flat_map(|site| &site.features) {
        match &sourced.feature {
            Feature::RequestHeaders(edits) => request_edits.extend(each_edit(edits)),
            feature @ (Feature::Protocol(_)
            | Feature::Timeout(_)
            | Feature::ResponseHeaders(_)
            | Feature::Cors(_)
            | Feature::Sticky(_)
            | Feature::StickyByAddress
            | Feature::BackendTls(_)
            | Feature::Filter(_)) => _ = others.insert(format!("{feature:?}")),
            // Entries say these.
            Feature::DefaultBackend(_)
            | Feature::Rewrite(_)
            | Feature::When(_)
            | Feature::RedirectFrom(_)
            | Feature::AllowFrom(_)
            | Feature::DenyFrom(_)
            | Feature::BasicAuth(_)
            | Feature::ExternalAuth(_)
            | Feature::RateLimit(_)
            | Feature::MaxBodySize(_)
            | Feature::Passthrough => {}
        }
    }
    Handling { request_edits, others, guards_edits: true }
}

fn each_edit(HeaderEdits { set, add, remove }: &HeaderEdits) -> impl Iterator<Item = RequestEdit> {
    let set = set
        .iter()
        .map(|(name, value)| RequestEdit::Set { header: name.to_ascii_lowercase(), value: value.clone() });
    let added = add
        .iter()
        .map(|(name, value)| RequestEdit::Add { header: name.to_ascii_lowercase(), value: value.clone() });
    set.chain(added)
        .chain(remove.iter().map(|name| RequestEdit::Remove { header: name.to_ascii_lowercase() }))
}

/// Asks `of` once for each object that has an entry which forwards. Where that knows nothing, the entry keeps its mark.
pub fn mark_handling(table: &mut Table, of: impl Fn(&Source) -> Option<Handling>) {
    let mut known = HashMap::new();
    for entry in table.entries.iter_mut().filter(|entry| entry.forwards() && !entry.is_unrouted) {
        let Some(source) = &entry.source else { continue };
        if let Some(handling) = known.entry(source.clone()).or_insert_with(|| of(source).map(Arc::new)) {
            entry.handling = Some(handling.clone());
        }
    }
}
