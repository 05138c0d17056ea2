//! Address lists.

use std::net::IpAddr;

use ipnet::IpNet;

use super::{ClientAddress, Target};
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

/// The addresses of `ranges` that are not in `holes`.
pub(super) fn without(ranges: impl IntoIterator<Item = IpNet>, holes: &[IpNet]) -> Vec<IpNet> {
    let mut left = Vec::new();
    for range in ranges.into_iter().filter(|range| !holes.iter().any(|hole| hole.contains(range))) {
        match range.subnets(range.prefix_len().saturating_add(1)) {
            Ok(halves) if holes.iter().any(|hole| range.contains(hole)) => {
                left.extend(without(halves, holes));
            }
            Ok(_) | Err(_) => left.push(range),
        }
    }
    left
}

/// Behind a load balancer or source NAT every client has the same address. A list could then admit everyone, and all
/// would share one limit.
pub(super) fn check_client_address(route: &Route, target: &Target<'_>) -> Result<(), Problem> {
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
    matches!(feature, Feature::RateLimit(_))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_left_has_every_address_but_the_holes() {
        let ranges = |text: &str| text.split(' ').map(|range| range.parse().unwrap()).collect::<Vec<IpNet>>();
        let holes = ranges("192.0.2.7/32 192.0.2.64/27 192.0.2.70/31 192.0.3.0/24 ::/0");
        let left = without(ranges("192.0.2.0/25 192.0.3.9/32 2001:db8::/32"), &holes);
        for last in 0..=255 {
            let expected = last < 128 && last != 7 && !(64..96).contains(&last);
            let address = IpAddr::from([192, 0, 2, last]);
            assert_eq!(left.iter().any(|range| range.contains(&address)), expected, "{address}");
        }
        assert!(left.iter().all(|range| ranges("192.0.2.0/25")[0].contains(range)), "{left:?}");
    }
}
