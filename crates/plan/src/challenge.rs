//! The HTTPRoutes that answer an Ingress's HTTP-01 challenges at the Gateway too, as DNS may point at either.

use std::collections::BTreeMap;

use k8s_openapi::api::networking::v1::IngressSpec;
use portico_api::{ANY_HOST, ExposureClassSpec, RouteApi};
use portico_kit::Object;
use portico_translate::{
    annotations::INGRESS_CLASS,
    challenge::{Challenge, SOLVER_LABEL},
    dns,
    kinds::GATEWAY_GROUP,
    names::{derived_name, wildcard_over},
};
use serde_json::{Value, json};

use super::{
    Host, Snapshot, exposure_key,
    follow::Following,
    host::ExposureRoute,
    observe::{challenges, spec},
    policy::{class_of, is_anothers, stored_class},
};

/// On those HTTPRoutes, with the Ingress's name as its value.
pub const LABEL: &str = "portico.dev/challenge";

/// One for each challenge on a host with a twin, in the Ingress's namespace, where the solver's Service is.
pub fn routes(ingress: &Object, snapshot: &dyn Snapshot) -> Vec<Value> {
    let route = |Challenge { host, path, service, port }| {
        let parents = parents(ingress, &host, snapshot);
        let rule = json!({
            "matches": [{"path": {"type": "Exact", "value": path}}],
            "backendRefs": [{"group": "", "kind": "Service", "name": service, "port": port, "weight": 1}],
        });
        let name = derived_name(ingress.name(), "challenge", &[host.as_str(), &path].concat());
        (!host.is_empty() && !parents.is_empty()).then(|| {
            json!({
                "metadata": {"name": name, "labels": {SOLVER_LABEL: "true"}, "annotations": dns::ignored()},
                "spec": {"parentRefs": parents, "hostnames": [host], "rules": [rule]},
            })
        })
    };
    challenges(ingress).into_iter().filter_map(route).collect()
}

/// The plain HTTP listeners of the Gateways that get the host's requests, or will once it has a certificate. An answer
/// earns a certificate, so another namespace's host has none.
fn parents(ingress: &Object, host: &str, snapshot: &dyn Snapshot) -> Vec<Value> {
    let following = Following::all(snapshot).into_iter().filter(|class| {
        class.selects(ingress, snapshot) && class.allows(host, ingress.namespace(), snapshot)
    });
    let following = following.map(|following| (following.class, ingress.namespace().to_owned()));
    let (is_foreign, mut parents) = (is_anothers(host, ingress.namespace(), snapshot), BTreeMap::new());
    for (class, namespace) in classes_of_twins(ingress, host, snapshot).into_iter().chain(following) {
        let Some(gateway) = class.gateway else { continue };
        let namespace = gateway.namespace.unwrap_or(namespace);
        // Whoever has the Gateway gets every host's requests anyway.
        if is_foreign && namespace != ingress.namespace() {
            continue;
        }
        let parent = json!({
            "group": GATEWAY_GROUP,
            "kind": "Gateway",
            "namespace": namespace,
            "name": gateway.name,
            "sectionName": gateway.http_listener,
        });
        parents.insert((namespace, gateway.name), parent);
    }
    parents.into_values().collect()
}

/// Each with its twin's namespace. Outside the namespace that has the host, only an Ingress of the class's own
/// controller counts: no other was served at the old address.
fn classes_of_twins(
    ingress: &Object,
    host: &str,
    snapshot: &dyn Snapshot,
) -> Vec<(ExposureClassSpec, String)> {
    let wildcard = wildcard_over(host);
    let patterns = [host].into_iter().chain(wildcard.as_deref()).chain([ANY_HOST]);
    let mut served = patterns.map(|pattern| Host::new(pattern, snapshot));
    let Some(served) = served.find(|host| !host.routes.is_empty()) else { return Vec::new() };
    let twins = served.routes.iter().filter(|route| route.kind.api() == Some(RouteApi::Gateway));
    let ours = twins.filter_map(|twin| ExposureRoute::of(twin, snapshot));
    let by_hand = served.entries().into_iter().map(|asking| asking.owner).filter(|route| {
        route.status().is_some_and(|status| status.objects.iter().any(|object| object.hand_made))
    });
    let classes = ours.chain(by_hand).filter_map(|route| {
        let (class, key) =
            (class_of(&route.exposure, &route.route, snapshot)?, exposure_key(&route.exposure));
        let has_the_host = served.name == host && key.namespace() == ingress.namespace();
        (has_the_host || serves(&class, ingress)).then(|| (class, key.namespace().to_owned()))
    });
    let followed = snapshot
        .moves(host)
        .into_iter()
        .filter(|found| found.status.started && found.key.namespace() == ingress.namespace());
    let followed = followed
        .flat_map(|found| found.status.classes)
        .filter_map(|class| stored_class(&class.name, snapshot)?.ok());
    classes.chain(followed.map(|class| (class, ingress.namespace().to_owned()))).collect()
}

/// Whether the Ingress chooses the controller that the class's own Ingresses do.
fn serves(class: &ExposureClassSpec, ingress: &Object) -> bool {
    if class.follow.is_some() {
        return false;
    }
    let Some(settings) = class.ingress.as_ref() else { return false };
    let annotation = settings.annotations.as_ref().and_then(|all| all.get(INGRESS_CLASS));
    let field = spec::<IngressSpec>(ingress).ingress_class_name;
    ingress.annotations().get(INGRESS_CLASS).or(field.as_deref())
        == annotation.or(settings.class_name.as_ref()).map(String::as_str)
}
