//! Any Gateway, by what the specification says.

use std::cmp::Ordering;

use crate::{
    Problem,
    emit::gateway::{
        Address, Capability, Emitter, GatewayTarget,
        implementation::Facts,
        proxy::Proxy,
        types::{RouteMatch, RouteRule},
    },
    host::Table,
    route::{Protocol, Route, Rule, Site},
};

pub(in crate::emit::gateway) struct Standard;

impl Proxy for Standard {
    fn facts(&self) -> Facts {
        Facts { name: "Standard", ..Facts::default() }
    }

    fn table(&self, address: &Address<'_>, host: &str) -> Table {
        super::table::table(address, host)
    }

    fn matches(&self, emitter: &Emitter<'_>, site: &Site, rule: &Rule) -> Result<RouteMatch, Problem> {
        super::matches::standard(emitter.target, site, rule)
    }

    fn rule(&self, emitter: &mut Emitter<'_>, site: &Site, rule: &Rule) -> Result<RouteRule, Problem> {
        super::rule(emitter.target, site, rule)
    }

    /// Without a word from the GatewayClass it is not tried, since a Gateway may accept a 308 and not serve it.
    fn keeps_method(&self, target: &GatewayTarget<'_>, _route: &Route) -> bool {
        target.in_use.capabilities.contains(&Capability::Redirect308)
            || (target.supported_features.is_some() && target.has(Capability::Redirect308))
    }

    /// Its time-out is a total, and a GRPCRoute has none.
    fn needs_the_timeout(&self, site: &Site, against_the_usual: Ordering) -> bool {
        against_the_usual == Ordering::Greater && !site.speaks(Protocol::Grpc)
    }
}
