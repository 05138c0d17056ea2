//! Questions about a route from outside its own plan.

use jiff::Timestamp;
use portico_api::{Exposure, RouteApi, Via};
use portico_translate::{ChildKind, feature::Filter};

use super::{plan_for, route::leniently};
use crate::{
    Overlay, Snapshot,
    desired::applied,
    gather::Input,
    host::{ExposureRoute, guards::Guard},
};

/// What a twin would make of an Ingress's guards.
pub(crate) struct Coverage {
    /// Those that it would lack.
    pub(crate) open: Vec<Guard>,
    /// Whether it has them all, and can be written.
    pub(crate) is_carried: bool,
}

/// For a neighbour's Ingress, and a twin in `api` with `filters`.
pub(crate) fn coverage(
    owner: &ExposureRoute,
    api: RouteApi,
    filters: &[&Filter],
    snapshot: &dyn Snapshot,
) -> Option<Coverage> {
    let input = Input { is_alone: true, ..Input::new(&owner.exposure, snapshot) };
    let open = leniently(&input, &owner.route, |route| {
        let mut open = route.open_guards(api);
        open.extend(
            route
                .host_wide_guards(filters)
                .into_iter()
                .filter(|guard| !open.contains(guard))
                .collect::<Vec<_>>(),
        );
        open
    })?;
    let moves = || {
        let routes = plan_for(&input, Timestamp::MIN).routes;
        routes.iter().any(|route| {
            route.name == owner.route && route.target.as_ref().is_some_and(|target| target.api == api)
        })
    };
    let is_carried = open.is_empty() && moves();
    Some(Coverage { open, is_carried })
}

/// Without a cluster, shows each host the Ingresses that `exposures` adopt, or would have if they were held.
pub fn assume_ingresses<'a>(exposures: impl Iterator<Item = &'a Exposure> + Clone, overlay: &Overlay<'_>) {
    exposures.clone().for_each(|exposure| overlay.put_exposure(exposure.clone()));
    for exposure in exposures {
        let mut pinned = exposure.clone();
        pinned.spec.routes.iter_mut().for_each(|route| route.via = Some(Via::Ingress));
        let [asked, pinned] = [exposure, &pinned].map(|exposure| {
            plan_for(&Input { is_alone: true, ..Input::new(exposure, overlay) }, Timestamp::MIN)
        });
        let children = if exposure.spec.adopt { &pinned } else { &asked }
            .children()
            .filter(|child| child.kind == ChildKind::Ingress);
        for object in children.filter_map(|child| applied(child, None, Timestamp::UNIX_EPOCH).ok()) {
            overlay.put_on_its_hosts(ChildKind::Ingress, object);
        }
    }
}
