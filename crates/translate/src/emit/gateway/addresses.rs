//! Address lists.

use std::net::IpAddr;

use ipnet::IpNet;

use super::{ClientAddress, GatewayTarget};
use crate::{
    Problem,
    route::{Feature, Field, Route, Sourced},
};

pub(super) fn parse(field: &Field, ranges: &[String]) -> Result<Vec<IpNet>, Problem> {
    let parse = |text: &String| {
        let range = text.parse::<IpNet>().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
        let range =
            range.map_err(|_| field.unsupported(format_args!("{text:?} is no address or CIDR range")))?;
        Ok(range.trunc())
    };
    ranges.iter().map(parse).collect()
}

/// Behind a load balancer or source NAT every client has the same address. A list could then admit everyone, and all
/// would share one limit.
pub(super) fn check_client_address(route: &Route, target: &GatewayTarget<'_>) -> Result<(), Problem> {
    let cause = match target.client_address {
        ClientAddress::Preserved => return Ok(()),
        ClientAddress::BehindProxy(setting) => {
            format!("ingress-nginx needed {setting} to see clients' addresses")
        }
        ClientAddress::Unknown => {
            "it goes by the client's address, which a load balancer or source NAT replaces".to_owned()
        }
    };
    let mut features =
        route.sites.iter().flat_map(|site| site.rules.iter().flat_map(|rule| site.features_of(rule)));
    features.find(|sourced| goes_by_address(&sourced.feature)).map_or(Ok(()), |Sourced { field, .. }| {
        Err(field.unsupported(format_args!(
            "{cause}; once the Gateway sees the real ones, set the class's gateway.clientAddress to Preserved"
        )))
    })
}

fn goes_by_address(feature: &Feature) -> bool {
    if let Feature::AllowFrom(ranges) | Feature::DenyFrom(ranges) = feature {
        // A list of everyone treats all alike.
        return !["0.0.0.0/0", "::/0"].iter().all(|family| ranges.iter().any(|range| range == family));
    }
    matches!(feature, Feature::RateLimit(_) | Feature::StickyByAddress)
}
