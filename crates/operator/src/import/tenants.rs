//! Ingress controllers let namespaces share a host. Portico does so only where a class allows it.

use std::collections::{BTreeMap, BTreeSet};

use portico_api::{self as api, ANY_HOST, Allow, HeaderMatchType, PathType, SharedHost};
use portico_translate::{Route, from_exposure::replaced_guard, route::Field};

use crate::pki::delegate::Delegate;

/// The hosts that several namespaces have an Ingress for.
pub(super) struct Tenants<'a>(BTreeMap<&'a str, BTreeSet<&'a str>>);

impl<'a> Tenants<'a> {
    pub(super) fn new(routes: impl Iterator<Item = &'a Route>) -> Self {
        let mut tenants = BTreeMap::<_, BTreeSet<_>>::new();
        for route in routes.filter(|route| !route.namespace.is_empty()) {
            for host in route.hosts().filter(|host| *host != ANY_HOST) {
                tenants.entry(host.as_str()).or_default().insert(route.namespace.as_str());
            }
        }
        tenants.retain(|_, namespaces| namespaces.len() > 1);
        Self(tenants)
    }

    pub(super) fn shared<'r>(&self, routes: impl Iterator<Item = &'r Route>) -> Vec<SharedHost> {
        let hosts: BTreeSet<_> = routes.flat_map(Route::hosts).collect();
        let shared = hosts.into_iter().filter_map(|host| {
            let mut shared = SharedHost::default();
            shared.namespaces = self.0.get(host.as_str())?.iter().map(ToString::to_string).collect();
            shared.host.clone_from(host);
            Some(shared)
        });
        shared.collect()
    }

    pub(super) fn remarks(&self, route: &Route) -> impl Iterator<Item = String> {
        self.shared([route].into_iter()).into_iter().map(|SharedHost { host, namespaces, .. }| {
            format!(
                "the namespaces {} share {host}, under the class's allow.sharedHosts",
                namespaces.join(", ")
            )
        })
    }
}

/// Whether a class lets these hosts be shared, and any namespace adopt its Ingresses.
pub(super) fn admits(allow: &Allow, hosts: &[SharedHost]) -> bool {
    let is_listed = |wanted: &SharedHost| {
        let has_all = |own: &SharedHost| wanted.namespaces.iter().all(|name| own.namespaces.contains(name));
        allow.shared_hosts.iter().any(|own| own.host == wanted.host && has_all(own))
    };
    let restricts = allow.namespaces.is_some()
        || allow.domains.is_some()
        || allow.annotations.is_some()
        || allow.service_types.is_some()
        || allow.adopt == Some(false);
    hosts.iter().all(is_listed) && !restricts
}

/// Lets the hosts be shared. A class with `allow` denies each power that it does not list, so this also lists those
/// that its `routes` use.
pub(super) fn allow<'r>(
    class: &mut api::ExposureClassSpec,
    shared_hosts: &[SharedHost],
    routes: impl Iterator<Item = &'r api::Route>,
) {
    if shared_hosts.is_empty() || class.allow.is_given() {
        return;
    }
    class.allow.shared_hosts = shared_hosts.to_vec();
    routes.for_each(|route| grant(class, route));
}

fn grant(class: &mut api::ExposureClassSpec, route: &api::Route) {
    let replaces_a_guard = replaced_guard(&Field::default(), route, class).is_some();
    let allow = &mut class.allow;
    let matches_pattern = |path: &api::Path| {
        let mut headers = path.when.iter().flat_map(|when| &when.headers);
        path.type_ == PathType::Regex || headers.any(|header| header.type_ == HeaderMatchType::Regex)
    };
    if route.paths.iter().any(matches_pattern) {
        allow.patterns = Some(true);
    }
    if !route.skip_defaults.is_empty() || replaces_a_guard {
        allow.skip_defaults = Some(true);
    }
    let add = |list: &mut Option<Vec<String>>, item: Option<String>| {
        if let Some(item) = item.filter(|item| !list.iter().flatten().any(|own| own == item)) {
            list.get_or_insert_default().push(item);
        }
    };
    for filter in &route.filters {
        add(&mut allow.filters, Some(format!("{}/{}", filter.group, filter.kind)));
    }
    // Everyone may read a class, and a query may hold a token.
    let without_query =
        |url: &str| url.split_once('?').map_or_else(|| url.to_owned(), |(start, _)| format!("{start}?*"));
    add(&mut allow.external_auth, route.access.external.as_ref().map(|auth| without_query(&auth.url)));
    add(
        &mut allow.issuers,
        Delegate::of_class(route.tls.as_ref().and_then(|tls| tls.issuer.as_ref()))
            .map(|own| own.policy_name()),
    );
}
