//! What the class's Gateway can do: its implementation, its features, and whose listeners it takes.

mod own_gateway;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use own_gateway::OwnGateway;
pub(crate) use own_gateway::certificate_rivals;
use portico_api::{Duration, EXPOSURE_LABEL, ExposureClassSpec, GatewaySettings};
use portico_kit::{Key, Object};
use portico_translate::{
    ChildKind, Lookup, Route,
    emit::gateway::{
        Capability, Existing, GatewayTarget, Implementation, OtherUpstream, OwnListeners, TIMEOUT_ANNOTATION,
        UPSTREAM_ANNOTATION, marked_port,
    },
    route::{Feature, PathType, Site},
};

use super::route::RouteInput;
use crate::{
    LiveObject, Snapshot, Support,
    observe::{
        Path, gateway_labels,
        gateway_parts::{GatewaySpec, implementation, in_use, offer},
        parents, rules, spec,
    },
    stored,
};

/// A route on its way to a Gateway, an Exposure's or a twin's.
pub(crate) struct Attaching<'a> {
    pub(crate) route: &'a Route,
    /// What exists for it now.
    pub(crate) live: &'a [LiveObject],
}

impl Attaching<'_> {
    /// Where it needs listeners of its own, [`Self::settle_listeners`] has to follow.
    pub(crate) fn target<'s>(
        &self,
        class: &ExposureClassSpec,
        settings: &'s GatewaySettings,
        snapshot: &'s dyn Snapshot,
    ) -> GatewayTarget<'s> {
        let (key, gateway) = self.gateway(settings, snapshot);
        let policies = snapshot.objects(ChildKind::SecurityPolicy, key.namespace());
        let foreign = policies.iter().filter(|policy| policy.labels().get(EXPOSURE_LABEL).is_none());
        let offered =
            gateway.as_ref().and_then(|gateway| snapshot.gateway_class(&gateway.gateway_class_name));
        let implementation = implementation(settings, &self.route.namespace, self.at_the_gateway(), snapshot);
        GatewayTarget {
            implementation,
            not_installed: not_installed(snapshot).collect(),
            supported_features: offered.and_then(|offered| offer(&offered).1),
            in_use: in_use(self.at_the_gateway()),
            existing: self.existing(),
            other_upstreams: implementation
                .facts()
                .upstream_kind
                .map(|kind| self.other_upstreams(kind, snapshot))
                .unwrap_or_default(),
            listener_port: gateway.and_then(|gateway| gateway.https_port(settings.https_listener.as_ref())),
            gate: snapshot.gate(),
            gateway_policies: foreign.map(|policy| stored(ChildKind::SecurityPolicy, policy)).collect(),
            gateway_labels: gateway_labels(&key, snapshot),
            service_ca: snapshot.service_ca(),
            cluster_domain: snapshot.cluster_domain(),
            ..GatewayTarget::new(class, settings)
        }
    }

    pub(crate) fn settle_listeners(&self, target: &mut GatewayTarget<'_>, snapshot: &dyn Snapshot) {
        if let Some(usual_class) = target.implementation.facts().shared_class {
            let (key, gateway) = self.gateway(target.settings, snapshot);
            let own_gateway = OwnGateway {
                route: self.route,
                live: self.live,
                has_a_certificate: !target.shared_certificate,
                snapshot,
            };
            target.own_listeners = own_gateway
                .class(&key, gateway.as_ref(), usual_class)
                .map_or_else(OwnListeners::Refused, OwnListeners::Gateway);
        }
    }

    /// Of the routes that pass `include`. Only patterns, conditions and a limit on bodies can come before a longer prefix.
    pub(crate) fn other_prefixes(
        &self,
        include: impl Fn(&LiveObject) -> bool,
        snapshot: &dyn Snapshot,
    ) -> BTreeMap<String, String> {
        let may_jump = |site: &&Site| {
            site.features.iter().any(|sourced| matches!(sourced.feature, Feature::MaxBodySize(1..)))
                || site
                    .rules
                    .iter()
                    .any(|rule| rule.path_type == PathType::Regex || rule.conditions().next().is_some())
        };
        let hosts = self.route.sites.iter().filter(may_jump).flat_map(|site| &site.hosts);
        let routes = hosts.flat_map(|host| snapshot.routes_serving(host));
        let others =
            routes.filter(|live| live.kind == ChildKind::HttpRoute && include(live) && !live.is_refusal());
        let prefixes = others.flat_map(|live| {
            let paths = rules(&live.object).into_iter().map(|rule| rule.path);
            let prefixes = paths.filter(|path| matches!(path, Path::Prefix(_)) && *path != Path::ROOT);
            prefixes.map(move |path| (path.to_string(), format!("HTTPRoute {}", live.object.name())))
        });
        prefixes.collect()
    }

    fn gateway(&self, settings: &GatewaySettings, snapshot: &dyn Snapshot) -> (Key, Option<GatewaySpec>) {
        let key = Key::new(settings.namespace.as_deref().unwrap_or(&self.route.namespace), &settings.name);
        match snapshot.gateway(&key) {
            Lookup::Found(found) => (key, Some(spec(&found))),
            Lookup::Absent | Lookup::Unknown => (key, None),
        }
    }

    fn at_the_gateway(&self) -> impl Iterator<Item = &LiveObject> {
        self.live.iter().filter(|live| live.is_at_a_gateway())
    }

    fn existing(&self) -> Vec<Existing> {
        let live = self.at_the_gateway().filter(|live| {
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

    fn has(&self, object: &Object) -> bool {
        self.live.iter().any(|live| live.object.uid() == object.uid() && live.object.key() == object.key())
    }

    /// The younger gives way, so that two routes can make the same change one after the other.
    fn other_upstreams(&self, kind: ChildKind, snapshot: &dyn Snapshot) -> BTreeMap<String, OtherUpstream> {
        let mut all = snapshot.objects(kind, &self.route.namespace);
        all.sort_by(|one, other| (other.created(), other.name()).cmp(&(one.created(), one.name())));
        let mut oldest = BTreeMap::new();
        for service in &all {
            let Some(mark) = service.annotations().get(UPSTREAM_ANNOTATION) else { continue };
            let upstream = marked_port(mark).to_owned();
            if self.has(service) {
                oldest.remove(&upstream);
            } else {
                let timeout =
                    service.annotations().get(TIMEOUT_ANNOTATION).and_then(|text| text.parse().ok());
                let (timeout, object) =
                    (timeout.map(|limit: Duration| limit.get()), format!("{kind} {}", service.name()));
                oldest.insert(upstream, OtherUpstream { mark: mark.to_owned(), timeout, object });
            }
        }
        oldest
    }
}

/// Kinds that only one feature needs are left to the check of what was emitted, which names the CRD.
fn not_installed(snapshot: &dyn Snapshot) -> impl Iterator<Item = Capability> + use<> {
    let lacks = |kind| snapshot.support(kind) == Support::NotServed;
    // The further status codes came with the release that made both of these standard.
    let is_before_1_5 = !snapshot.has_route_cors() || lacks(ChildKind::ListenerSet);
    let lacking = [
        (!snapshot.has_route_timeouts(), Capability::Timeouts),
        (!snapshot.has_route_cors(), Capability::Cors),
        (is_before_1_5, Capability::Redirect303),
        (is_before_1_5, Capability::Redirect307),
        (is_before_1_5, Capability::Redirect308),
        (lacks(ChildKind::ListenerSet), Capability::ListenerSet),
    ];
    let own_kinds = Implementation::ALL
        .map(|known| known.facts().own_kind.map(|(kind, capability)| (lacks(kind), capability)));
    lacking
        .into_iter()
        .chain(own_kinds.into_iter().flatten())
        .filter_map(|(is_lacking, capability)| is_lacking.then_some(capability))
}

/// The Gateway that `routes` are on, which their class may no longer name.
pub(crate) fn attached_to(class: &ExposureClassSpec, routes: &[LiveObject]) -> GatewaySettings {
    let all = routes.iter().filter(|live| live.kind.carries_traffic()).flat_map(|live| parents(&live.object));
    let all: Vec<_> = all.filter(|parent| parent.kind == "Gateway").collect();
    let is_theirs =
        |settings: &&GatewaySettings| all.is_empty() || all.iter().any(|parent| parent.name == settings.name);
    if let Some(settings) = class.gateway.as_ref().filter(is_theirs) {
        return settings.clone();
    }
    let mut settings = GatewaySettings::default();
    if let Some(parent) = all.into_iter().min_by_key(|parent| parent.namespace.is_none()) {
        (settings.name, settings.namespace, settings.http_listener) =
            (parent.name, parent.namespace, parent.section_name);
    }
    settings
}

impl<'a> RouteInput<'a> {
    pub(super) fn gateway_target<'s>(&self, settings: &'s GatewaySettings) -> GatewayTarget<'s>
    where
        'a: 's,
    {
        let (attaching, snapshot) = (Attaching { route: self.route, live: self.live }, self.input.snapshot);
        let mut target = attaching.target(&self.class.spec, settings, snapshot);
        attaching.settle_listeners(&mut target, snapshot);
        let listeners = [ChildKind::ListenerSet, ChildKind::Gateway]
            .into_iter()
            .flat_map(|kind| self.input.children(kind));
        target.other_listeners =
            listeners.filter(|live| !self.is_own(live)).map(|live| live.object.name().to_owned()).collect();
        target.other_prefixes = attaching.other_prefixes(|live| !self.is_own(live), snapshot);
        target
    }
}
