//! What would hold each route on each implementation, if its class had a Gateway. The operator's planner says.

use std::{collections::BTreeMap, sync::LazyLock};

use jiff::Timestamp;
use portico_api::{self as api, ClientAddress, Exposure, GatewaySettings, Implementation, StringMap, Via};
use portico_plan as plan;
use portico_plan::{ChildKind, NoCluster, Overlay, Problem, exposure_key, service_view};
use portico_translate::names::route_name;

use super::{input::Input, verify::stored};

pub(super) const IMPLEMENTATIONS: [Implementation; 3] =
    [Implementation::Standard, Implementation::Traefik, Implementation::EnvoyGateway];

/// One list for each of [`IMPLEMENTATIONS`].
pub(super) type Holds = [Vec<Problem>; 3];

/// The input's Services and Ingresses.
pub(super) fn cluster(input: &Input<'_>) -> Overlay<'static> {
    static COMPLETE: LazyLock<NoCluster> =
        LazyLock::new(|| NoCluster { has_all_services: true, ..NoCluster::default() });
    let base = if input.complete { &COMPLETE } else { NoCluster::shared() };
    let mut cluster = Overlay::new(base);
    let services = input.services.values().filter_map(|found| stored(found.object.as_ref().ok()?));
    cluster.services.extend(services.map(|service| (service.key().clone(), service_view(&service))));
    let ingresses = input.ingresses.values().filter_map(|found| found.object.as_ref().ok());
    for ingress in ingresses.chain(&input.neighbours).filter_map(stored) {
        cluster.put_on_its_hosts(ChildKind::Ingress, ingress);
    }
    cluster
}

/// As many as the schema takes.
const MAX_WAIVED: usize = 128;

/// By the Ingress that each route adopts. `cluster` has the classes.
pub(super) fn holds(exposures: &[Exposure], mut cluster: Overlay<'_>) -> BTreeMap<portico_kit::Key, Holds> {
    plan::assume_ingresses(exposures.iter(), &cluster);
    let mut holds = BTreeMap::<_, Holds>::new();
    for (at, implementation) in IMPLEMENTATIONS.into_iter().enumerate() {
        for class in cluster.classes.values_mut() {
            class.gateway = Some(gateway(implementation));
        }
        for exposure in exposures {
            let problems = |edit: &dyn Fn(&mut api::Route)| {
                let mut exposure = exposure.clone();
                exposure.spec.routes.iter_mut().for_each(edit);
                problems(&exposure, &cluster)
            };
            let mut found = problems(&|route| route.via = Some(Via::Gateway));
            // The planner stops at the annotations, so it is asked again as if they had been seen to.
            let keys: Vec<_> = found.iter().flat_map(|(_, problem)| problem.keys.clone()).collect();
            if !keys.is_empty() {
                found.extend(problems(&|route| {
                    route.waive.extend(keys.iter().cloned());
                    route.waive.truncate(MAX_WAIVED);
                    (route.via, route.annotations.gateway) = (Some(Via::Gateway), Some(StringMap::new()));
                }));
            }
            for (route, problem) in found {
                let known = &mut holds.entry(exposure_key(exposure).sibling(&route)).or_default()[at];
                known.extend((!known.contains(&problem)).then_some(problem));
            }
        }
    }
    holds
}

pub(super) fn gateway(implementation: Implementation) -> GatewaySettings {
    let mut gateway = GatewaySettings::default();
    (gateway.name, gateway.implementation) = ("gateway".into(), Some(implementation));
    (gateway.http_listener, gateway.https_listener) = (Some("http".into()), Some("https".into()));
    gateway.client_address = Some(ClientAddress::Preserved);
    gateway
}

/// Each with its route's name.
fn problems(exposure: &Exposure, cluster: &Overlay<'_>) -> Vec<(String, Problem)> {
    let plan = plan::plan(exposure, cluster, Timestamp::UNIX_EPOCH);
    if let Some(problem) = plan.frozen {
        let names = exposure.spec.routes.iter().map(|route| route_name(exposure, route));
        let names = names.chain(exposure.spec.routes.is_empty().then(|| exposure.name()));
        return names.map(|name| (name.to_owned(), problem.clone())).collect();
    }
    let of_routes = plan.routes.into_iter().flat_map(|route| {
        let weakened = route.target.and_then(|objects| objects.weakened);
        route
            .holds
            .into_iter()
            .chain(route.blocked)
            .chain(weakened)
            .map(move |problem| (route.name.clone(), problem))
    });
    of_routes.collect()
}
