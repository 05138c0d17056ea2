//! The API that a class's twins are in, and what its emitter has to know of the cluster.

use std::{collections::BTreeMap, time::Duration};

use portico_api::{ExposureClassSpec, GatewaySettings, HoldReason, RouteApi};
use portico_kit::{Difference, Intent, Key, Object};
use portico_translate::{
    Backend, ChildKind, Problem, Route,
    annotations::TWIN_ANNOTATION,
    emit::{
        self, Content, Manifest, Target,
        gateway::{GatewayTarget, SharedListener, Stored},
        istio::IstioTarget,
        openshift::OpenShiftTarget,
    },
    follow::Hold,
    nginx::stated_timeout,
    route::Rule,
};

use super::{
    Member, Wanted,
    members::{key_of, source_of},
    obstacle,
};
use crate::{
    Child, LiveObject, Snapshot, Support,
    closing::STAMP,
    desired::{Attaching, route_service_ca},
    kit_kind,
    observe::{spec, twin_owner},
    policy::follow::{awaits_settings, opts_out},
};

/// The first API that the class has a section for and the cluster serves, or why there is none.
pub(super) fn api_of(
    name: &str,
    class: &ExposureClassSpec,
    snapshot: &dyn Snapshot,
) -> Result<RouteApi, Hold> {
    let held = |text: &str| Hold::told(None, HoldReason::NoTwin, text);
    if let Some(cause) = obstacle(class) {
        return Err(held(cause));
    }
    if awaits_settings(name, class, snapshot) {
        let text = "ingress-nginx's ConfigMap, which may have guards, has not been looked for yet";
        return Err(Hold::told(None, HoldReason::Pending, text));
    }
    let offered = [
        (RouteApi::Gateway, class.gateway.is_some()),
        (RouteApi::Istio, class.istio.is_some()),
        (RouteApi::OpenShift, class.openshift.is_some()),
    ];
    let mut cause =
        "the class's via names no API that it has a section for; set it to Auto or Gateway".to_owned();
    for (api, _) in offered
        .into_iter()
        .filter(|(api, is_there)| *is_there && class.via.api().is_none_or(|via| via == *api))
    {
        if let Some(kind) = ChildKind::of_api(api).find(|kind| snapshot.support(*kind) == Support::Unknown) {
            return Err(held(&format!("{} cannot be listed; see the operator's log", kit_kind(kind))));
        }
        match ChildKind::of_api(api).next().filter(|kind| snapshot.support(*kind) == Support::NotServed) {
            Some(kind) => cause = format!("the cluster does not serve {}; install it", kit_kind(kind)),
            None => return Ok(api),
        }
    }
    Err(held(&cause))
}

/// `listeners` has where each host's own certificate is served.
pub(super) fn for_twin<'a>(
    (api, class): (RouteApi, &'a ExposureClassSpec),
    (route, live): (&Route, &[LiveObject]),
    listeners: BTreeMap<String, SharedListener>,
    snapshot: &'a dyn Snapshot,
) -> Target<'a> {
    let of_kind = |kind| live.iter().filter(move |live| live.kind == kind);
    match (api, &class.gateway, &class.istio) {
        (RouteApi::Gateway, Some(settings), _) => {
            let target = on_gateway(class, settings, route, live, snapshot);
            Target::Gateway(GatewayTarget {
                shared_listeners: listeners,
                other_prefixes: Attaching { route, live }
                    .other_prefixes(|other| !other.is_a_twins(), snapshot),
                stated_timeouts: stated_timeouts(route, &target, snapshot),
                ..target
            })
        }
        (RouteApi::Istio, _, Some(settings)) => {
            let nearby = route.hosts().flat_map(|host| snapshot.routes_serving(host));
            let others = nearby.filter(|other| {
                other.kind == ChildKind::VirtualService
                    && other.is_ours()
                    && live.iter().all(|ours| !ours.is(other))
            });
            let others: BTreeMap<_, _> =
                others.map(|other| (other.object.key().clone(), other.object)).collect();
            Target::Istio(IstioTarget {
                settings,
                shared_certificate: class.shared_certificate,
                cluster_domain: snapshot.cluster_domain(),
                neighbours: others.values().map(|object| spec(object)).collect(),
                existing: of_kind(ChildKind::VirtualService)
                    .map(|live| (live.object.name().to_owned(), spec(&live.object)))
                    .collect(),
            })
        }
        _ => {
            let mut existing = BTreeMap::new();
            for live in of_kind(ChildKind::OpenShiftRoute) {
                let served = live.served().into_iter();
                existing
                    .extend(served.map(|served| ((served.host, served.path), live.object.name().to_owned())));
            }
            Target::OpenShift(OpenShiftTarget {
                annotations: class.annotations(api),
                shared_certificate: class.shared_certificate,
                service_ca: route_service_ca(snapshot),
                existing,
                other_secrets: std::collections::BTreeSet::new(),
            })
        }
    }
}

pub fn timeout_of(ingress: &Object) -> Option<Duration> {
    stated_timeout(|key| ingress.annotations().get(key))
}

/// The longest timeout that an Ingress states, for each Service port whose timeout the route has to share.
fn stated_timeouts(
    route: &Route,
    target: &GatewayTarget<'_>,
    snapshot: &dyn Snapshot,
) -> BTreeMap<String, Duration> {
    let rules = route.sites.iter().filter(|site| target.shares_a_timeout(site)).flat_map(|site| &site.rules);
    let backends: BTreeMap<_, _> =
        rules.flat_map(Rule::backends).map(|backend| (backend.with_port(), backend)).collect();
    let longest = |(name, backend): (String, &Backend)| {
        let ingresses = snapshot.ingresses_to(&Key::new(&route.namespace, &backend.service));
        let stating = ingresses.into_iter().filter(|ingress| !opts_out(ingress));
        let mut stating: Vec<_> =
            stating.filter_map(|ingress| Some((timeout_of(&ingress)?, ingress))).collect();
        stating.sort_by_key(|(timeout, _)| *timeout);
        let (longest, _) = stating.into_iter().rfind(|(_, object)| {
            let ports =
                LiveObject { kind: ChildKind::Ingress, object: object.clone() }.ports_of(&backend.service);
            ports.iter().any(|port| backend.has_port(port))
        })?;
        Some((name, longest))
    };
    backends.into_iter().filter_map(longest).collect()
}

pub(super) fn on_gateway<'a>(
    class: &ExposureClassSpec,
    settings: &'a GatewaySettings,
    route: &Route,
    live: &[LiveObject],
    snapshot: &'a dyn Snapshot,
) -> GatewayTarget<'a> {
    Attaching { route, live }.target(class, settings, snapshot)
}

/// The route's objects, if the cluster has all their kinds.
pub(super) fn emit(
    route: &Route,
    target: &Target<'_>,
    snapshot: &dyn Snapshot,
) -> Result<Vec<Manifest>, Problem> {
    let manifests = emit::emit(route, target)?;
    match manifests.iter().find(|manifest| snapshot.support(manifest.kind) != Support::Served) {
        Some(Manifest { kind, .. }) => Err(route.field.unsupported(format_args!(
            "it needs a {kind}, which the cluster does not serve; install that CRD"
        ))),
        None => Ok(manifests),
    }
}

impl Wanted {
    /// With the marks of the member's twin.
    pub(super) fn new(
        member: &Member,
        mut manifest: Manifest,
        snapshot: &dyn Snapshot,
    ) -> Result<Self, Hold> {
        manifest.metadata.annotations.insert(TWIN_ANNOTATION.into(), member.source.name.clone());
        let child = child(&member.source, &manifest, snapshot)?;
        let live = snapshot.object(manifest.kind, child.intent.key());
        let created = live.map(|object| object.created().as_second());
        Ok(Self {
            stored: Stored { created, ..Stored::planned(&member.source.namespace, &manifest) },
            manifest,
            child,
        })
    }

    /// The same object with another `spec`.
    pub(super) fn with_spec(&self, ingress: &Key, stored: Stored, snapshot: &dyn Snapshot) -> Option<Self> {
        let mut manifest = self.manifest.clone();
        manifest.content = Content::Spec(stored.spec.clone());
        let child = child(&source_of(ingress), &manifest, snapshot).ok()?;
        Some(Self { manifest, child, stored })
    }

    pub(super) fn is_written_as(&self, live: &LiveObject) -> bool {
        let Child { kind, intent, .. } = &self.child;
        (*kind, intent.key()) == (live.kind, live.object.key())
            && intent.compare(Some(&live.object)) == Ok(Difference::None)
    }
}

pub(super) fn child(
    ingress: &portico_translate::host::Source,
    manifest: &Manifest,
    snapshot: &dyn Snapshot,
) -> Result<Child, Hold> {
    let (kind, name) = (manifest.kind, &manifest.metadata.name);
    let intent = Intent::new(&twin_owner(&key_of(ingress)), manifest).map_err(|error| {
        Hold::told(Some(ingress), HoldReason::Rejected, format!("{kind} {name}: {error}"))
    })?;
    // What we once wrote under this name is a twin that was released, or a host's listener. One of a kind that is
    // seen only by its label can be no one else's either, as its name has a hash.
    let adopt =
        snapshot.object(kind, intent.key()).is_none_or(|live| live.annotations().get(STAMP).is_some());
    Ok(Child {
        kind,
        intent: intent.adopt(adopt).exclusive(kind.row().exclusive),
        is_guard: manifest.is_guard,
    })
}
