//! What the class and the cluster offer in each API, as the data that its emitter takes.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::networking::v1::IngressSpec;
use portico_api::{EXPOSURE_LABEL, ExposureClassSpec, PathType, RouteApi};
use portico_kit::Object;
use portico_translate::{
    ChildKind, Lookup, Problem, Route,
    emit::{
        Target,
        gateway::GatewayTarget,
        ingress::IngressTarget,
        istio::{self, IstioTarget},
        openshift::OpenShiftTarget,
    },
    from_exposure::templated_host,
    names::{route_name, secret_name},
    nginx::{Spelling, is_plain_path},
};
use serde::Deserialize;

use super::{RoutePlan, route::RouteInput};
use crate::{Host, LiveObject, Snapshot, observe::spec, policy::size};

/// Whether the class has settings for the API.
pub(super) fn has_section(class: &ExposureClassSpec, api: RouteApi) -> bool {
    match api {
        RouteApi::Gateway => class.gateway.is_some(),
        RouteApi::Istio => class.istio.is_some(),
        RouteApi::OpenShift => class.openshift.is_some(),
        // One that follows is given a section for its controller's settings.
        _ => class.ingress.as_ref().is_some_and(|ingress| {
            class.follow.is_none()
                || ingress.class_name.is_some()
                || ingress.dialect.is_some()
                || ingress.annotations.is_some()
        }),
    }
}

/// Given a CA, OpenShift's router checks no name. Left to trust OpenShift's own, it does.
pub(crate) fn route_service_ca(snapshot: &dyn Snapshot) -> Option<String> {
    match snapshot.service_ca() {
        Lookup::Found(bundle) if !is_openshifts_ca(&bundle) => Some(bundle),
        _ => None,
    }
}

fn is_openshifts_ca(bundle: &str) -> bool {
    let Ok((_, first)) = x509_parser::pem::parse_x509_pem(bundle.as_bytes()) else { return false };
    let Ok(certificate) = first.parse_x509() else { return false };
    let name = certificate.subject().iter_common_name().last().and_then(|name| name.as_str().ok());
    name.is_some_and(|name| name.starts_with("openshift-service-serving-signer@"))
}

fn spelling(ingress: &Object) -> Spelling {
    let annotations =
        ingress.annotations().iter().map(|(key, value)| (key.to_owned(), value.to_owned())).collect();
    Spelling { spec: spec(ingress), annotations }
}

impl RouteInput<'_> {
    /// `route` is this one as it will be emitted, on `hosts`.
    pub(super) fn target(
        &self,
        api: RouteApi,
        route: &Route,
        hosts: &[Host<'_>],
    ) -> Result<Target<'_>, Problem> {
        let (class, snapshot) = (&self.class.spec, self.input.snapshot);
        let shared_certificate = class.shared_certificate;
        if api == RouteApi::OpenShift {
            size::check_copies(self.input.exposure, &self.route.field)?;
        }
        Ok(match (api, &class.gateway, &class.istio) {
            (RouteApi::Ingress, ..) => Target::Ingress(IngressTarget {
                settings: class.ingress.as_ref(),
                defaults: Some(&class.defaults),
                rewritten_hosts: self.rewritten_hosts(),
                prefixes: self.prefixes(),
                existing: self
                    .own(ChildKind::Ingress)
                    .map(|ingress| (ingress.name().to_owned(), spelling(ingress)))
                    .collect(),
                adopts: self.input.exposure.spec.adopt,
            }),
            (RouteApi::Gateway, Some(settings), _) => Target::Gateway(GatewayTarget {
                shared_listeners: self.shared_listeners(route, hosts),
                ..self.gateway_target(settings)
            }),
            (RouteApi::Istio, _, Some(settings)) => Target::Istio(IstioTarget {
                settings,
                shared_certificate,
                cluster_domain: snapshot.cluster_domain(),
                neighbours: self.virtual_services_nearby(),
                existing: self
                    .own(ChildKind::VirtualService)
                    .map(|virtual_service| (virtual_service.name().to_owned(), spec(virtual_service)))
                    .collect(),
            }),
            (RouteApi::OpenShift, ..) => Target::OpenShift(OpenShiftTarget {
                annotations: class.annotations(api),
                shared_certificate,
                service_ca: route_service_ca(snapshot),
                existing: self.routes_to_keep(),
                other_secrets: self.other_secrets(),
            }),
            _ => {
                let (class, section) = (self.class, api.key());
                let message = format_args!(
                    "{class} has no {section} section to say which gateway to attach to; add one"
                );
                return Err(self.route.field.child("via").unsupported(message));
            }
        })
    }

    fn own(&self, kind: ChildKind) -> impl Iterator<Item = &Object> {
        let own =
            self.live.iter().filter(move |live| live.kind == kind && live.route_name() == self.route.name);
        own.map(|live| &*live.object)
    }

    /// The route's own Routes, and those that the Exposure's other routes have left.
    fn routes_to_keep(&self) -> BTreeMap<(String, String), String> {
        let mut all: Vec<_> = self
            .input
            .children(ChildKind::OpenShiftRoute)
            .filter(|live| live.object.deleted().is_none())
            .collect();
        all.sort_by_key(|live| {
            (live.route_name() == self.route.name, std::cmp::Reverse(live.object.created()))
        });
        let named = all.iter().flat_map(|live| {
            let is_free = |(host, path): &(String, String)| {
                live.route_name() == self.route.name || !self.input.asks_for(live.route_name(), host, path)
            };
            let served = live.served().into_iter().map(|served| (served.host, served.path));
            served.filter(is_free).map(|served| (served, live.object.name().to_owned()))
        });
        named.collect()
    }

    /// Whether a path that ingress-nginx's webhook would refuse is already stored as it is, and so stays.
    fn is_stored_plainly(&self, path: &str) -> bool {
        let stored = |live: LiveObject| {
            let rules = spec::<IngressSpec>(&live.object).rules.into_iter().flatten();
            let mut paths = rules.filter_map(|rule| rule.http).flat_map(|http| http.paths);
            paths.any(|entry| {
                entry.path.as_deref() == Some(path) && entry.path_type != "ImplementationSpecific"
            })
        };
        self.input.exposure.spec.adopt || self.input.children(ChildKind::Ingress).any(stored)
    }

    fn prefixes(&self) -> Vec<&str> {
        let paths = self.input.exposure.spec.routes.iter().flat_map(|route| &route.paths);
        let patterns = paths.filter(|entry| {
            entry.type_ == PathType::Prefix && (entry.path != "/" || entry.rewrite.is_some())
        });
        patterns.map(|entry| entry.path.trim_end_matches('/')).collect()
    }

    fn other_secrets(&self) -> BTreeSet<String> {
        let exposure = self.input.exposure;
        let named = exposure.spec.routes.iter().map(|route| (route_name(exposure, route), route));
        let others = named.filter(|(name, _)| *name != self.route.name);
        others.filter_map(|(name, route)| secret_name(name, route.tls.as_ref()?)).collect()
    }

    fn rewritten_hosts(&self) -> BTreeSet<String> {
        let needs_pattern = |entry: &portico_api::Path| match entry.type_ {
            _ if entry.rewrite.is_some() => true,
            PathType::Prefix | PathType::Exact => {
                !is_plain_path(&entry.path) && !self.is_stored_plainly(&entry.path)
            }
            other => other == PathType::Regex,
        };
        let routes = self.input.exposure.spec.routes.iter();
        let rewriting = routes.filter(|route| route.paths.iter().any(needs_pattern));
        let hosts = rewriting.flat_map(|route| {
            let templated =
                route.hosts.is_empty().then(|| templated_host(&self.class.spec, self.input.exposure));
            route.hosts.iter().cloned().chain(templated.flatten())
        });
        hosts.collect()
    }

    /// The Exposure's earlier routes count as planned, and all others as they are.
    fn virtual_services_nearby(&self) -> Vec<istio::VirtualService> {
        let (input, kind) = (self.input, ChildKind::VirtualService);
        let comes_later = |name: &str| {
            name != self.route.name
                && self.earlier.iter().all(|earlier| earlier.name != name)
                && input.exposure.spec.routes.iter().any(|route| route_name(input.exposure, route) == name)
        };
        let live = self.route.hosts().flat_map(|host| input.snapshot.routes_serving(host)).filter(|live| {
            live.kind == kind
                && live.object.labels().get(EXPOSURE_LABEL).is_some()
                && (!input.owns(&live.object) || comes_later(live.route_name()))
        });
        let live: BTreeMap<_, _> = live.map(|live| (live.object.key().clone(), live.object)).collect();
        let planned = self.earlier.iter().flat_map(RoutePlan::children).filter(|child| child.kind == kind);
        let planned = planned.filter_map(|child| Deserialize::deserialize(&child.manifest()["spec"]).ok());
        live.values().map(|object| spec(object)).chain(planned).collect()
    }
}
