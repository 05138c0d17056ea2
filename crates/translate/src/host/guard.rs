//! What refuses some requests and lets others by, by something that a table does not see.

use std::{fmt, time::Duration};

use super::Addresses;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Guard {
    /// It admits only these.
    Addresses(Addresses),
    /// The Secret is given as `namespace/name`.
    Password {
        secret: String,
    },
    /// A service decides.
    Login {
        url: String,
    },
    ClientCertificate {
        secret: String,
    },
    /// For each client.
    Rate {
        requests: u32,
        per: Duration,
    },
    Connections(u32),
    BodySize(u64),
    /// It is enough to pass one of these.
    AnyOf(Vec<Guard>),
    /// An annotation, a setting or a filter that may refuse anything.
    Opaque {
        name: String,
    },
}

impl Guard {
    /// Whether `others` together refuse every request that this does.
    pub fn is_kept_by(&self, others: &[Self]) -> bool {
        match self {
            Self::Addresses(admitted) => {
                let mut admitted_by_others = Addresses::everyone();
                for other in others {
                    if let Self::Addresses(list) = other {
                        admitted_by_others = admitted_by_others.intersection(list);
                    }
                }
                admitted_by_others.without(admitted).is_empty()
            }
            Self::AnyOf(choices) => {
                others.contains(self) || choices.iter().any(|choice| choice.is_kept_by(others))
            }
            _ => others.iter().any(|other| other.is_as_strict_as(self)),
        }
    }

    fn is_as_strict_as(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Rate { requests, per }, Self::Rate { requests: most, per: period }) => {
                u128::from(*requests) * period.as_millis() <= u128::from(*most) * per.as_millis()
            }
            (Self::Connections(count), Self::Connections(most)) => count <= most,
            (Self::BodySize(bytes), Self::BodySize(most)) => bytes <= most,
            (Self::Login { url }, Self::Login { url: other }) => plainly_spelt(url) == plainly_spelt(other),
            _ => self == other,
        }
    }
}

impl fmt::Display for Guard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Addresses(admitted) if admitted.is_most() => write!(f, "not from {}", admitted.others()),
            Self::Addresses(admitted) => write!(f, "only from {admitted}"),
            Self::Password { secret } => write!(f, "a password in Secret {secret}"),
            Self::Login { url } => write!(f, "a login at {}", without_secrets(url)),
            Self::ClientCertificate { secret } => write!(f, "a client certificate by Secret {secret}"),
            Self::Rate { requests, per } => write!(f, "{requests} requests in {per:?}"),
            Self::Connections(count) => write!(f, "{count} connections"),
            Self::BodySize(bytes) => write!(f, "a body of {bytes} bytes"),
            Self::AnyOf(choices) => {
                f.write_str(&choices.iter().map(Self::to_string).collect::<Vec<_>>().join(", or "))
            }
            Self::Opaque { name } => f.write_str(name),
        }
    }
}

/// One spelling for the URLs that reach the same Service and path.
fn plainly_spelt(url: &str) -> String {
    let Some(rest) = url.strip_prefix("http://") else { return url.to_owned() };
    let (authority, target) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
    let (host, port) = authority.rsplit_once(':').unwrap_or((authority, "80"));
    let host = host.trim_end_matches('.').to_ascii_lowercase();
    let Some(service) = host.strip_suffix(".svc.cluster.local").or_else(|| host.strip_suffix(".svc")) else {
        return url.to_owned();
    };
    format!("http://{service}.svc:{port}/{}", target.strip_prefix('/').unwrap_or(target))
}

/// A URL's user and query may hold a token.
fn without_secrets(url: &str) -> String {
    let url = url.split(['?', '#']).next().unwrap_or_default();
    let Some((scheme, rest)) = url.split_once("://") else { return url.to_owned() };
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    format!("{scheme}://{}{path}", authority.rsplit('@').next().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn only(ranges: &str) -> Guard {
        Guard::Addresses(Addresses::parse(ranges.split(',')).unwrap())
    }

    fn rate(requests: u32, seconds: u64) -> Guard {
        Guard::Rate { requests, per: Duration::from_secs(seconds) }
    }

    #[test]
    fn a_guard_is_kept_by_one_that_refuses_as_much() {
        let login = Guard::Login { url: "http://sso/check".into() };
        let at = |url: &str| Guard::Login { url: url.into() };
        for (guard, others, expected) in [
            (at("http://SSO.ns.svc.cluster.local?a"), vec![at("http://sso.ns.svc:80/?a")], true),
            (at("http://sso.ns.svc/a"), vec![at("http://sso.ns.svc:81/a"), at("http://sso.ns.svc/A")], false),
            (at("http://sso.ns.svc.example.com/"), vec![at("http://sso.ns.svc/")], false),
            (only("10.0.0.0/8"), vec![only("10.1.0.0/16")], true),
            (only("10.0.0.0/8"), vec![only("10.0.0.0/7")], false),
            (only("10.0.0.0/8"), vec![only("10.0.0.0/7"), only("8.0.0.0/7,10.0.0.0/8")], true),
            (only("0.0.0.0/0"), vec![], false),
            (only("0.0.0.0/0,::/0"), vec![], true),
            (rate(60, 60), vec![rate(1, 1)], true),
            (rate(59, 60), vec![rate(1, 1)], false),
            (Guard::BodySize(10), vec![Guard::BodySize(11)], false),
            (login.clone(), vec![Guard::Login { url: "http://other/check".into() }], false),
            (Guard::AnyOf(vec![only("10.0.0.0/8"), login.clone()]), vec![login.clone()], true),
            (login.clone(), vec![Guard::AnyOf(vec![only("10.0.0.0/8"), login])], false),
        ] {
            assert_eq!(guard.is_kept_by(&others), expected, "{guard} by {others:?}");
        }
    }

    #[test]
    fn its_words_hold_no_token() {
        let login = Guard::Login { url: "https://bot:secret@sso/check?token=secret".into() };
        assert_eq!(login.to_string(), "a login at https://sso/check");
        let denied = Addresses::parse(["192.0.2.7"]).unwrap();
        assert_eq!(Guard::Addresses(denied.others()).to_string(), "not from 192.0.2.7/32");
    }
}
