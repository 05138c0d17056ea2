//! Sets of client addresses.

use std::{
    fmt,
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    sync::Arc,
};

use ipnet::{IpNet, Ipv4Subnets, Ipv6Subnets};

/// How many ranges are named in words.
const SHOWN: usize = 4;

/// First and last addresses, in order, with a gap between each span and the next.
type Spans = Arc<[(u128, u128)]>;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Addresses {
    v4: Spans,
    v6: Spans,
}

impl Addresses {
    pub fn everyone() -> Self {
        Self::default().others()
    }

    /// From addresses and CIDR ranges. Nothing if one is neither.
    pub fn parse<'a>(ranges: impl IntoIterator<Item = &'a str>) -> Option<Self> {
        let (mut v4, mut v6) = (Vec::new(), Vec::new());
        for text in ranges.into_iter().map(str::trim) {
            match text.parse::<IpNet>().or_else(|_| text.parse::<IpAddr>().map(IpNet::from)).ok()? {
                IpNet::V4(net) => v4.push((net.network().to_bits().into(), net.broadcast().to_bits().into())),
                IpNet::V6(net) => v6.push((net.network().to_bits(), net.broadcast().to_bits())),
            }
        }
        Some(Self { v4: merged(v4), v6: merged(v6) })
    }

    pub fn is_empty(&self) -> bool {
        self.v4.is_empty() && self.v6.is_empty()
    }

    pub fn contains(&self, address: IpAddr) -> bool {
        let (spans, bits) = match address {
            IpAddr::V4(address) => (&self.v4, address.to_bits().into()),
            IpAddr::V6(address) => (&self.v6, address.to_bits()),
        };
        spans.iter().any(|(first, last)| (*first..=*last).contains(&bits))
    }

    /// Every address that is not among these.
    #[must_use]
    pub fn others(&self) -> Self {
        Self { v4: gaps(&self.v4, u32::MAX.into()), v6: gaps(&self.v6, u128::MAX) }
    }

    #[must_use]
    pub fn union(&self, other: &Self) -> Self {
        Self { v4: merged([&*self.v4, &other.v4].concat()), v6: merged([&*self.v6, &other.v6].concat()) }
    }

    #[must_use]
    pub fn without(&self, other: &Self) -> Self {
        self.others().union(other).others()
    }

    #[must_use]
    pub fn intersection(&self, other: &Self) -> Self {
        self.without(&other.others())
    }

    pub fn ranges(&self) -> impl Iterator<Item = IpNet> {
        let v4 = |bits| Ipv4Addr::from_bits(u32::try_from(bits).unwrap_or(u32::MAX));
        let v4 = self.v4.iter().flat_map(move |(first, last)| Ipv4Subnets::new(v4(*first), v4(*last), 0));
        let v6 = self.v6.iter().flat_map(|(first, last)| {
            Ipv6Subnets::new(Ipv6Addr::from_bits(*first), Ipv6Addr::from_bits(*last), 0)
        });
        v4.map(IpNet::V4).chain(v6.map(IpNet::V6))
    }

    /// Whether it takes fewer words to name the other addresses.
    pub(crate) fn is_most(&self) -> bool {
        let others = self.others();
        others.v4.len() + others.v6.len() < self.v4.len() + self.v6.len()
    }
}

impl fmt::Display for Addresses {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut ranges = self.ranges();
        let shown: Vec<_> = ranges.by_ref().take(SHOWN).map(|range| range.to_string()).collect();
        match ranges.count() {
            0 if shown.is_empty() => f.write_str("no one"),
            0 => f.write_str(&shown.join(", ")),
            more => write!(f, "{} and {more} more", shown.join(", ")),
        }
    }
}

fn merged(mut spans: Vec<(u128, u128)>) -> Spans {
    spans.sort_unstable();
    let mut apart: Vec<(u128, u128)> = Vec::new();
    for (first, last) in spans {
        match apart.last_mut() {
            Some((_, end)) if first <= end.saturating_add(1) => *end = last.max(*end),
            _ => apart.push((first, last)),
        }
    }
    apart.into()
}

fn gaps(spans: &[(u128, u128)], highest: u128) -> Spans {
    let (mut gaps, mut next) = (Vec::new(), 0);
    for &(first, last) in spans {
        if next < first {
            gaps.push((next, first - 1));
        }
        if last == highest {
            return gaps.into();
        }
        next = last + 1;
    }
    gaps.push((next, highest));
    gaps.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn set(text: &str) -> Addresses {
        Addresses::parse(text.split(',')).unwrap()
    }

    #[test]
    fn sets_are_equal_however_they_were_written() {
        assert_eq!(set("10.0.0.128/25, 10.0.0.7/25, 10.0.0.9"), set("10.0.0.0/24"));
        assert_eq!(Addresses::everyone(), set("0.0.0.0/0,::/0"));
        assert_eq!(set("0.0.0.0/1").others(), set("128.0.0.0/1,::/0"));
        assert_eq!(set("10.0.0.0/8,::1").intersection(&set("10.1.0.0/16,11.0.0.1")), set("10.1.0.0/16"));
        assert_eq!(set("10.0.0.0/30").without(&set("10.0.0.1")).to_string(), "10.0.0.0/32, 10.0.0.2/31");
        assert_eq!(Addresses::everyone().to_string(), "0.0.0.0/0, ::/0");
        assert_eq!(Addresses::parse(["10.0.0.0/33"]), None);
    }
}
