//! One file for each route API: how a route is written in it, and how its objects are read back.

mod gateway;
pub(super) mod gateway_types;
pub(super) mod ingress;
pub(super) mod istio;
mod nginx;
pub(super) mod openshift;

use portico_api::{ExposureClassSpec, RouteApi};

use super::{Child, ChildKind, Problem, RoutePlan, resolve::Group};

/// The kind that a cluster must serve to have the API at all.
pub(super) fn main_kind(api: RouteApi) -> ChildKind {
    match api {
        RouteApi::Gateway => ChildKind::HttpRoute,
        RouteApi::Istio => ChildKind::VirtualService,
        RouteApi::OpenShift => ChildKind::OpenShiftRoute,
        _ => ChildKind::Ingress,
    }
}

/// Whether the class has settings for the API.
pub(super) fn has_section(class: &ExposureClassSpec, api: RouteApi) -> bool {
    match api {
        RouteApi::Gateway => class.gateway.is_some(),
        RouteApi::Istio => class.istio.is_some(),
        RouteApi::OpenShift => class.openshift.is_some(),
        _ => class.ingress.is_some(),
    }
}

/// All of the route's objects in `api`, in the order to write them, or why the API cannot express it.
pub(super) fn express(
    group: &Group<'_>,
    api: RouteApi,
    siblings: &[RoutePlan],
) -> Result<Vec<Child>, Problem> {
    if let Some(member) = group.members.iter().find(|member| member.default_backend.is_some())
        && api != RouteApi::Ingress
    {
        return Err(member
            .unsupported("defaultBackend", "only Ingress has a default backend; use the path / instead"));
    }
    let class = &group.class.spec;
    match (api, &class.gateway, &class.istio) {
        (RouteApi::Ingress, ..) => ingress::express(group),
        (RouteApi::OpenShift, ..) => openshift::express(group),
        (RouteApi::Gateway, Some(settings), _) => gateway::express(group, settings),
        (RouteApi::Istio, _, Some(settings)) => istio::express(group, settings, siblings),
        _ => Err(Problem::unsupported(
            format_args!("{}.via", group.field),
            format_args!(
                "{} has no {} section to say which gateway to attach to; add one",
                group.class,
                api.key()
            ),
        )),
    }
}
