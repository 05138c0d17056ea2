//! Envoy Gateway 1.9, at its defaults.

use std::cmp::Ordering;

use portico_gate::GatewayKind;
use serde_json::Value;

use crate::{
    ChildKind, Problem,
    emit::{
        Abilities,
        gateway::{
            Address, Capability, Emitter, GatewayTarget, LiveLogin,
            implementation::{Facts, Guarding, Pace, Trust},
            proxy::Proxy,
            types::{RouteMatch, RouteRule},
        },
    },
    feature::{AuthProtocol, Feature},
    host::{Entry, Table},
    passwords::Hash,
    route::{Route, Rule, Site},
};

pub(in crate::emit::gateway) struct EnvoyGateway;

impl Proxy for EnvoyGateway {
    fn facts(&self) -> Facts {
        Facts {
            name: "EnvoyGateway",
            controller: Some("gateway.envoyproxy.io/gatewayclass-controller"),
            own_kind: Some((ChildKind::SecurityPolicy, Capability::EnvoyGatewayKinds)),
            upstream_kind: None,
            shared_class: None,
            guards: Guarding::ByPolicy,
            gate: Some(GatewayKind::Envoy),
            times_gaps: true,
            wildcards_take_all: false,
            joins_names: false,
            abilities: Abilities { patterns: true, host_header: None },
            // It serves a route that has no policy yet.
            pace: Pace::default(),
            trust: Trust {
                may_lack_http2: true,
                limits_after_login: true,
                password_key: Some(".htpasswd"),
                password_hashes: &[Hash::Sha1],
                ..Trust::default()
            },
        }
    }

    fn height(&self, entry: &Entry) -> u64 {
        super::paths::height(entry)
    }

    fn live_login(&self, kind: ChildKind, spec: &dyn Fn() -> Value) -> Option<LiveLogin> {
        super::gate::live(kind, spec)
    }

    fn table(&self, address: &Address<'_>, host: &str) -> Table {
        super::table::table(address, host)
    }

    fn matches(&self, emitter: &Emitter<'_>, site: &Site, rule: &Rule) -> Result<RouteMatch, Problem> {
        super::matches(emitter, site, rule)
    }

    fn rule(&self, emitter: &mut Emitter<'_>, site: &Site, rule: &Rule) -> Result<RouteRule, Problem> {
        super::rule(emitter, site, rule)
    }

    fn refusal(
        &self,
        emitter: &mut Emitter<'_>,
        site: &Site,
        written: &RouteRule,
    ) -> Result<Option<RouteRule>, Problem> {
        super::security::refusal_of_forgeries(emitter, site, written)
    }

    fn keeps_method(&self, target: &GatewayTarget<'_>, _route: &Route) -> bool {
        target.has(Capability::Redirect308)
    }

    /// The rule that refuses forged headers names no method, and so would be outranked.
    fn may_match_methods(&self, _target: &GatewayTarget<'_>, _route: &Route, site: &Site) -> bool {
        let asks_directly = |feature: &Feature| matches!(feature, Feature::ExternalAuth(auth) if auth.protocol != Some(AuthProtocol::Nginx));
        !site.features.iter().any(|sourced| asks_directly(&sourced.feature))
    }

    fn needs_the_timeout(&self, _site: &Site, against_the_usual: Ordering) -> bool {
        against_the_usual != Ordering::Equal
    }

    fn identity(&self, emitter: &Emitter<'_>, place: usize) -> Option<String> {
        super::guarded_identity(emitter, place)
    }

    fn add_policies(
        &self,
        emitter: &mut Emitter<'_>,
        site: &Site,
        kind: ChildKind,
        name: &str,
    ) -> Result<(), Problem> {
        super::add_policies(emitter, site, kind, name)
    }
}
