//! Filters and request-header edits. A backend may rely on them as on a guard, but ingress-nginx's tables lack them.

use std::collections::BTreeSet;

use k8s_openapi::api::networking::v1::{Ingress, IngressSpec};
use portico_kit::Key;
use portico_translate::{
    ChildKind,
    annotations::FILTERS_ANNOTATION,
    feature::Filter,
    fit::{self, OldHost},
    from_ingress,
    host::{Action, Handling, RequestEdit, Source},
    nginx::{self, Neighbours, PREFIX},
};

use crate::{Host, LiveObject, observe::spec, services_of};

/// The hosts below a wildcard whose requests it could pass to their own backends, without a filter or a header edit.
pub(super) fn at_stake_below<'a>(wildcard: &Host<'a>) -> Vec<Host<'a>> {
    let is_treated = |live: &LiveObject| {
        let annotations = live.object.annotations();
        // Where a rule can refuse a host's other spellings, those of a plain name come to its own twin anyway.
        let is_for_a_wildcard = || live.hosts().iter().any(|host| host.starts_with('*'));
        live.kind == ChildKind::Ingress
            && (annotations.get(FILTERS_ANNOTATION).is_some()
                || (annotations.iter().any(|(key, value)| nginx::may_edit_requests(key, value))
                    && is_for_a_wildcard()))
    };
    let mut hosts = wildcard.below(is_treated);
    if !hosts.is_empty() {
        let reached = services_on(wildcard);
        hosts.retain(|host| !services_on(host).is_disjoint(&reached));
    }
    hosts
}

/// Those that its Ingresses lead to, by a path or as their default backend.
fn services_on(host: &Host<'_>) -> BTreeSet<Key> {
    let mut services = BTreeSet::new();
    for LiveObject { object, .. } in host.routes.iter().filter(|live| live.kind == ChildKind::Ingress) {
        services.extend(services_of(object));
        let default = spec::<IngressSpec>(object).default_backend.and_then(|backend| backend.service);
        services.extend(default.map(|service| object.key().sibling(&service.name)));
    }
    services
}

pub(super) fn filters_of(ingress: &Ingress) -> Option<&String> {
    ingress.metadata.annotations.as_ref()?.get(FILTERS_ANNOTATION)
}

/// As if ingress-nginx had the filters that `ingresses` name for their twins.
pub(super) fn add_filters(host: &mut OldHost, ingresses: &[Ingress]) {
    for (ingress, text) in ingresses.iter().filter_map(|ingress| Some((ingress, filters_of(ingress)?))) {
        let guards: Vec<_> = Filter::listed(text).flatten().filter_map(|filter| filter.guard()).collect();
        let is_it = |source: &Source| is_from(source, ingress);
        for entry in host.entries_mut().filter(|entry| entry.source.as_deref().is_some_and(is_it)) {
            if matches!(&entry.action, Action::Forward(to) if !to.is_passed_through) {
                entry.guards.extend(guards.iter().cloned());
            }
        }
    }
}

/// Another spelling of a host may come to the twin of a wider or a narrower name, which is planned apart. That has to
/// know which edits the request would lose.
pub(super) fn mark_request_edits(host: &mut OldHost, ingresses: &[Ingress]) {
    let editing: Vec<_> = ingresses.iter().filter(|ingress| editing_keys(ingress).next().is_some()).collect();
    for table in host.tables.iter_mut().skip(1) {
        let sources = || table.entries.iter().filter_map(|entry| entry.source.as_deref());
        let here = editing.iter().filter(|ingress| sources().any(|source| is_from(source, ingress)));
        let here: Vec<_> = here.map(|ingress| (*ingress, request_edits(ingress))).collect();
        fit::mark_handling(table, |source| {
            // A server snippet acts on all of its host's paths.
            let apply =
                here.iter().filter(|(ingress, _)| is_from(source, ingress) || edits_by_its_server(ingress));
            let request_edits: BTreeSet<_> = apply.flat_map(|(_, edits)| edits.clone()).collect();
            (!request_edits.is_empty()).then(|| Handling {
                request_edits,
                guards_edits: true,
                ..Handling::default()
            })
        });
    }
}

fn editing_keys(ingress: &Ingress) -> impl Iterator<Item = &String> {
    let annotations = ingress.metadata.annotations.iter().flatten();
    annotations.filter(|(key, value)| nginx::may_edit_requests(key, value)).map(|(key, _)| key)
}

fn edits_by_its_server(ingress: &Ingress) -> bool {
    editing_keys(ingress).any(|key| key.strip_prefix(PREFIX) == Some("server-snippet"))
}

fn request_edits(ingress: &Ingress) -> BTreeSet<RequestEdit> {
    let unread = || BTreeSet::from([RequestEdit::Uncarried]);
    let Ok(from_ingress::Reading { mut route, .. }) = from_ingress::read(ingress) else { return unread() };
    nginx::read(&mut route, Neighbours::default());
    let carried = nginx::carried(&route);
    match route.hosts().next() {
        Some(host) if editing_keys(ingress).all(|key| carried.contains(key)) => {
            fit::handling(&route, host).request_edits
        }
        _ => unread(),
    }
}

fn is_from(source: &Source, Ingress { metadata, .. }: &Ingress) -> bool {
    metadata.name.as_ref() == Some(&source.name) && metadata.namespace.as_ref() == Some(&source.namespace)
}
