//! What an implementation has to say. Each has a folder with its [`Proxy`].

use std::cmp::Ordering;

use portico_gate::Login;
use serde_json::Value;

use super::{
    Address, Emitter, GatewayTarget, LiveLogin,
    implementation::Facts,
    types::{Filter, RouteMatch, RouteRule},
};
use crate::{
    ChildKind, Problem,
    host::{Entry, Table},
    route::{Route, Rule, Site},
};

/// How one implementation's rules are written and read. The defaults are standard Gateway API's.
pub(super) trait Proxy {
    fn facts(&self) -> Facts;

    /// What it does with a host's requests, by anyone's objects.
    fn table(&self, address: &Address<'_>, host: &str) -> Table;

    /// What a rule's [`above`](Rule::above) has to be, to come before an entry of its table.
    fn height(&self, _entry: &Entry) -> u64 {
        0
    }

    fn matches(&self, emitter: &Emitter<'_>, site: &Site, rule: &Rule) -> Result<RouteMatch, Problem>;

    /// The rule as an HTTPRoute has it. Objects that it refers to are added to `emitter`.
    fn rule(&self, emitter: &mut Emitter<'_>, site: &Site, rule: &Rule) -> Result<RouteRule, Problem>;

    /// A rule that has to come before `written`.
    fn refusal(
        &self,
        _emitter: &mut Emitter<'_>,
        _site: &Site,
        _written: &RouteRule,
    ) -> Result<Option<RouteRule>, Problem> {
        Ok(None)
    }

    /// Whether a redirect that we chose ourselves can keep a POST a POST.
    fn keeps_method(&self, target: &GatewayTarget<'_>, route: &Route) -> bool;

    /// Whether the site's rules may be repeated for some methods, and still get just the paths that they had.
    fn may_match_methods(&self, _target: &GatewayTarget<'_>, _route: &Route, _site: &Site) -> bool {
        false
    }

    /// Its own filter for a redirect to HTTPS that does so.
    fn https_redirect(&self, _emitter: &mut Emitter<'_>) -> Result<Option<Filter>, Problem> {
        Ok(None)
    }

    /// Whether ingress-nginx's read time-out, which is longer or shorter than its usual one, has to be written. A twin
    /// may wait longer than nginx did, but never less long.
    fn needs_the_timeout(&self, site: &Site, against_the_usual: Ordering) -> bool;

    /// The login in a live object of one of its kinds. `spec` is called only for a kind that may have one.
    fn live_login(&self, _kind: ChildKind, _spec: &dyn Fn() -> Value) -> Option<LiveLogin> {
        None
    }

    /// Has the gate do for the site's login what this implementation cannot.
    fn complete_login(&self, _site: &Site, _settings: &mut Login) {}

    fn serves_grpc_as_http(&self, _site: &Site) -> bool {
        false
    }

    /// Whether its own objects say how the site speaks TLS to its backends.
    fn has_own_backends(&self, _site: &Site) -> bool {
        false
    }

    /// What the routes of the site at this place are named after, if not that place.
    fn identity(&self, _emitter: &Emitter<'_>, _place: usize) -> Option<String> {
        None
    }

    /// Adds the policies of the site's route of this kind and name, which is written next.
    fn add_policies(
        &self,
        _emitter: &mut Emitter<'_>,
        _site: &Site,
        _kind: ChildKind,
        _name: &str,
    ) -> Result<(), Problem> {
        Ok(())
    }
}
