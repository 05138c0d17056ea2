//! Traefik 3.7, as its chart installs it.

use std::{cmp::Ordering, time::Duration};

use portico_gate::{GatewayKind, Login};
use serde_json::Value;

use crate::{
    ChildKind, Problem,
    emit::{
        Abilities,
        gateway::{
            Address, Capability, Emitter, GatewayTarget, LiveLogin,
            implementation::{Facts, Guarding, Pace, Trust},
            proxy::Proxy,
            types::{Filter, RouteMatch, RouteRule},
        },
    },
    host::{Entry, Table},
    passwords::Hash,
    route::{Route, Rule, Site},
};

pub(in crate::emit::gateway) struct Traefik;

impl Proxy for Traefik {
    fn facts(&self) -> Facts {
        Facts {
            name: "Traefik",
            controller: Some("traefik.io/gateway-controller"),
            own_kind: Some((ChildKind::Middleware, Capability::TraefikMiddleware)),
            upstream_kind: Some(ChildKind::TraefikService),
            shared_class: Some("traefik"),
            guards: Guarding::ByFilter,
            gate: Some(GatewayKind::Traefik),
            times_gaps: false,
            wildcards_take_all: true,
            joins_names: true,
            abilities: Abilities { patterns: true, host_header: Some(super::HOST_HEADER) },
            // It reads routes and its own kinds apart. Of each it applies one change at once, and the next only after
            // `providersThrottleDuration`, which is two seconds by default. A rule that it skips falls to our fallback.
            // Its client sends the API server five requests a second.
            pace: Pace {
                lag: Duration::from_millis(2500),
                report: Duration::from_millis(200),
                fails_closed: true,
            },
            trust: Trust {
                is_tested: true,
                may_serve_ingresses: true,
                cuts_slow_requests: true,
                password_hashes: &[Hash::Bcrypt, Hash::Md5, Hash::Sha1],
                ..Trust::default()
            },
        }
    }

    fn height(&self, entry: &Entry) -> u64 {
        entry.rank.unwrap_or_default()
    }

    fn live_login(&self, kind: ChildKind, spec: &dyn Fn() -> Value) -> Option<LiveLogin> {
        super::gate::live(kind, spec)
    }

    fn complete_login(&self, site: &Site, settings: &mut Login) {
        super::gate::hide_password(site, settings);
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

    fn keeps_method(&self, target: &GatewayTarget<'_>, route: &Route) -> bool {
        super::has_middlewares(target, route)
    }

    fn may_match_methods(&self, target: &GatewayTarget<'_>, route: &Route, site: &Site) -> bool {
        super::priority::has_room_for_methods(target, route, site)
    }

    fn https_redirect(&self, emitter: &mut Emitter<'_>) -> Result<Option<Filter>, Problem> {
        super::https_redirect(emitter).map(Some)
    }

    /// It has no limit of its own, and takes only one for each Service port.
    fn needs_the_timeout(&self, _site: &Site, against_the_usual: Ordering) -> bool {
        against_the_usual == Ordering::Less
    }

    fn serves_grpc_as_http(&self, site: &Site) -> bool {
        super::serves_grpc_as_http(site)
    }

    fn has_own_backends(&self, site: &Site) -> bool {
        super::services::needs_own_services(site)
    }
}
