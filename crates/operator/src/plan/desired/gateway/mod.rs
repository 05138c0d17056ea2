//! What the class's Gateway can do: its implementation, its features, and whose listeners it takes.

mod own_gateway;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use portico_api::{GatewaySettings, RouteApi};
use portico_kit::{Key, Object};
use portico_translate::{
    ChildKind, Lookup,
    annotations::REFUSAL_ANNOTATION,
    emit::gateway::{Capability, Existing, Implementation, OwnListeners, Target, UPSTREAM_ANNOTATION},
    route::{Feature, PathType, Rule},
};

use super::route::RouteInput;
use crate::plan::{
    Support,
    observe::{
        Path,
        gateway_parts::{GatewaySpec, implementation, in_use, offer},
        rules, spec,
    },
};

impl<'a> RouteInput<'a> {
    pub(super) fn gateway_target<'s>(&self, settings: &'s GatewaySettings) -> Target<'s>
    where
        'a: 's,
    {
        let snapshot = self.input.snapshot;
        let key = Key::new(settings.namespace.as_deref().unwrap_or(&self.route.namespace), &settings.name);
        let gateway = if let Lookup::Found(found) = snapshot.gateway(&key) {
            Some(spec::<GatewaySpec>(&found))
        } else {
            None
        };
        let class = gateway.as_ref().and_then(|gateway| snapshot.gateway_class(&gateway.gateway_class_name));
        let (_, supported_features) = class.as_deref().map(offer).unzip();
        let mut target = Target {
            implementation: implementation(
                settings,
                &self.route.namespace,
                self.live_in(RouteApi::Gateway),
                snapshot,
            ),
            not_installed: self.not_installed().collect(),
            supported_features: supported_features.flatten(),
            in_use: in_use(self.live_in(RouteApi::Gateway)),
            existing: self.existing(),
            other_listeners: [ChildKind::ListenerSet, ChildKind::Gateway]
                .into_iter()
                .flat_map(|kind| self.input.children(kind))
                .filter(|live| !self.is_own(live))
                .map(|live| live.object.name().to_owned())
                .collect(),
            listener_port: gateway
                .as_ref()
                .and_then(|gateway| gateway.https_port(settings.https_listener.as_ref())),
            gate: snapshot.gate(),
            service_ca: snapshot.service_ca(),
            cluster_domain: snapshot.cluster_domain(),
            ..Target::new(&self.class.spec, settings)
        };
        if target.implementation == Implementation::Traefik {
            target.own_listeners = match self.own_gateway_class(&key, gateway.as_ref()) {
                Ok(class) => OwnListeners::Gateway(class),
                Err(problem) => OwnListeners::Refused(problem),
            };
            (target.other_prefixes, target.other_upstreams) = (self.other_prefixes(), self.other_upstreams());
        }
        target
    }

    fn existing(&self) -> Vec<Existing> {
        let live = self.live_in(RouteApi::Gateway).filter(|live| {
            let is_own = live.route_name() == self.route.name;
            live.kind.has_acceptance()
                && live.shared_host().is_none()
                && (is_own || !live.kind.carries_traffic())
        });
        let mut all: Vec<_> = live
            .map(|live| Existing {
                kind: live.kind,
                name: live.object.name().to_owned(),
                spec: spec(&live.object),
            })
            .collect();
        all.sort_by(|one, other| one.name.cmp(&other.name));
        all
    }

    fn lacks(&self, kind: ChildKind) -> bool {
        self.input.snapshot.support(kind) == Support::NotServed
    }

    /// Kinds that only one feature needs are left to the check of what was emitted, which names the CRD.
    fn not_installed(&self) -> impl Iterator<Item = Capability> {
        let snapshot = self.input.snapshot;
        // The further status codes came with the release that made both of these standard.
        let is_before_1_5 = !snapshot.has_route_cors() || self.lacks(ChildKind::ListenerSet);
        let lacking = [
            (!snapshot.has_route_timeouts(), Capability::Timeouts),
            (!snapshot.has_route_cors(), Capability::Cors),
            (is_before_1_5, Capability::Redirect303),
            (is_before_1_5, Capability::Redirect307),
            (is_before_1_5, Capability::Redirect308),
            (self.lacks(ChildKind::ListenerSet), Capability::ListenerSet),
            (self.lacks(ChildKind::Middleware), Capability::TraefikMiddleware),
            (self.lacks(ChildKind::SecurityPolicy), Capability::EnvoyGatewayKinds),
        ];
        lacking.into_iter().filter_map(|(is_lacking, capability)| is_lacking.then_some(capability))
    }

    fn has(&self, object: &Object) -> bool {
        self.live.iter().any(|live| live.object.uid() == object.uid() && live.object.key() == object.key())
    }

    /// Only patterns and conditions can come before a longer prefix.
    fn other_prefixes(&self) -> BTreeMap<String, String> {
        let may_jump = |rule: &Rule| {
            rule.path_type == PathType::Regex
                || rule.features.iter().any(|it| matches!(it.feature, Feature::When(_)))
        };
        let sites = self.route.sites.iter().filter(|site| site.rules.iter().any(may_jump));
        let routes =
            sites.flat_map(|site| &site.hosts).flat_map(|host| self.input.snapshot.routes_serving(host));
        let others = routes.filter(|live| {
            live.kind == ChildKind::HttpRoute
                && !self.is_own(live)
                && live.object.annotations().get(REFUSAL_ANNOTATION).is_none()
        });
        let prefixes = others.flat_map(|live| {
            let paths = rules(&live.object).into_iter().map(|rule| rule.path);
            let prefixes = paths.filter(|path| matches!(path, Path::Prefix(_)) && *path != Path::ROOT);
            prefixes.map(move |path| (path.to_string(), format!("HTTPRoute {}", live.object.name())))
        });
        prefixes.collect()
    }

    /// The younger gives way, so that two routes can make the same change one after the other.
    fn other_upstreams(&self) -> BTreeMap<String, (String, String)> {
        let mut all = self.input.snapshot.objects(ChildKind::TraefikService, &self.route.namespace);
        all.sort_by(|one, other| (other.created(), other.name()).cmp(&(one.created(), one.name())));
        let mut oldest = BTreeMap::new();
        for service in &all {
            let Some(mark) = service.annotations().get(UPSTREAM_ANNOTATION) else { continue };
            let upstream = mark.split(' ').next().unwrap_or_default().to_owned();
            if self.has(service) {
                oldest.remove(&upstream);
            } else {
                oldest.insert(upstream, (mark.to_owned(), format!("TraefikService {}", service.name())));
            }
        }
        oldest
    }
}
