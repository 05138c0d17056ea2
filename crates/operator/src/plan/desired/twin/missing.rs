//! A followed Ingress's Service that is missing fails its own paths, and no others.

use std::collections::BTreeSet;

use portico_translate::{
    Route,
    route::{Action, Backend, Feature, PathType, Rule},
};

/// Takes the missing backends out of the route, and says which they were.
pub(super) fn refuse(route: &mut Route) -> BTreeSet<String> {
    let causes = route.backends().filter(|backend| backend.is_missing).map(cause).collect();
    for site in &mut route.sites {
        if site.default_backend().is_some_and(|backend| backend.is_missing) {
            site.features.retain(|sourced| !matches!(sourced.feature, Feature::DefaultBackend(_)));
            // Left with no rule, the site would have no object to hold its hosts.
            if site.rules.is_empty() {
                site.rules.push(Rule::new(site.field.clone(), "/", PathType::Prefix, Action::Refuse));
            }
        }
        for rule in
            site.rules.iter_mut().filter(|rule| rule.backends().iter().any(|backend| backend.is_missing))
        {
            if let Action::Split(shares) = &mut rule.action {
                // A canary that is missing gets no requests. It does not get those of a missing main Service.
                let has_main = shares.first().is_some_and(|(main, _)| !main.is_missing);
                shares.retain(|(backend, _)| !backend.is_missing);
                if has_main && shares.iter().any(|(_, weight)| *weight > 0) {
                    continue;
                }
            }
            rule.action = Action::Refuse;
        }
    }
    causes
}

fn cause(backend: &Backend) -> String {
    let port = backend.given.as_ref().map(|port| format!(" with the port {port}")).unwrap_or_default();
    format!("there is no Service {}{port}, so its paths fail; create it, or name another", backend.service)
}
