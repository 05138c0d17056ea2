//! What a route would do differently on Gateway API, although nothing in it says so.

use std::collections::{BTreeSet, HashMap};

use portico_api::{ANY_HOST, PathType};

use super::{
    key::Key,
    nginx,
    routing::{ClassChoice, Routing},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Difference {
    BorrowedCertificate,
    DefaultCertificate,
    Canary,
    Regex,
    TrailingSlash,
    Wildcard,
    AnyHost,
    NewRedirect,
    RedirectCode,
    Hsts,
    BodySize,
    Timeout,
    Retries,
}

impl Difference {
    /// A word for it, and its meaning.
    pub(super) fn describe(self) -> (&'static str, &'static str) {
        match self {
            Self::BorrowedCertificate => (
                "borrowed-certificate",
                "another Ingress gives the host its certificate; you must add tls to this route before moving, \
                 or its HTTPS requests will fail or reach the other's backend",
            ),
            Self::DefaultCertificate => (
                "default-certificate",
                "ingress-nginx serves a host that its Ingress's tls does not list over HTTPS too, with the default \
                 certificate; you must add tls to its route before moving, or it will serve only HTTP",
            ),
            Self::Canary => (
                "canary",
                "a canary Ingress, or a rollout controller that makes one, splits its traffic; a twin is not split",
            ),
            Self::Regex => (
                "regex",
                "a rewrite or use-regex makes ingress-nginx match every path of the host as a case-insensitive \
                 pattern, so /a also gets /A and /ab; Gateway API matches case and whole segments",
            ),
            Self::TrailingSlash => {
                ("trailing-slash", "ingress-nginx redirects /a to a path written /a/; Gateway API does not")
            }
            Self::Wildcard => {
                ("wildcard", "a wildcard host covers one label in an Ingress, any number in Gateway API")
            }
            Self::AnyHost => {
                ("any-host", "a route without a host answers for every host of the Gateway's listener")
            }
            Self::NewRedirect => (
                "redirect",
                "plain HTTP will be redirected to HTTPS; set tls.http to Allow to keep serving it",
            ),
            Self::RedirectCode => (
                "redirect-code",
                "ingress-nginx redirects to HTTPS with 308; after a 301, clients may turn a POST into a GET",
            ),
            Self::Hsts => {
                ("hsts", "ingress-nginx adds Strict-Transport-Security to HTTPS answers; a Gateway does not")
            }
            Self::BodySize => {
                ("body-size", "ingress-nginx refuses request bodies over 1 MB; a Gateway may have no limit")
            }
            Self::Timeout => (
                "timeout",
                "ingress-nginx waits 60s, or the route's timeout, between reads; a Gateway times the whole request, \
                 with a default of its own",
            ),
            Self::Retries => {
                ("retries", "ingress-nginx tries up to three pods after an error; a Gateway may try one")
            }
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Shared {
    regex: bool,
    canary: bool,
    https: Https,
}

/// Where a host's certificate comes from. A later one wins.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Https {
    #[default]
    None,
    /// One of its Ingresses has `tls`, for other hosts.
    Unlisted,
    Listed,
}

/// What each Ingress does to the others on its hosts, since ingress-nginx merges them.
pub(super) struct Hosts<'a>(HashMap<(Option<&'a str>, &'a str), Shared>);

fn controller(class: &ClassChoice) -> Option<&str> {
    class.annotation.as_deref().or(class.field.as_deref())
}

impl<'a> Hosts<'a> {
    pub(super) fn new(
        routings: impl Iterator<Item = (&'a Key, &'a Routing)>,
        steered: &BTreeSet<Key>,
    ) -> Self {
        let mut hosts = HashMap::<_, Shared>::new();
        for (key, routing) in routings {
            let canary = nginx::annotation(routing, "canary") == Some("true")
                || routing.targets().any(|target| steered.contains(&key.sibling(&target.service)));
            let regex = nginx::uses_regex(routing);
            let has_tls = routing.sites.iter().any(|site| site.certificate.is_some());
            let otherwise = if has_tls { Https::Unlisted } else { Https::None };
            for site in &routing.sites {
                let shared = hosts.entry((controller(&routing.class), site.host.as_str())).or_default();
                shared.regex |= regex;
                shared.canary |= canary;
                shared.https =
                    shared.https.max(if site.certificate.is_some() { Https::Listed } else { otherwise });
            }
        }
        Self(hosts)
    }

    fn shared(&self, routing: &Routing, host: &str) -> Shared {
        self.0.get(&(controller(&routing.class), host)).copied().unwrap_or_default()
    }

    /// A path that is a pattern only because of another Ingress, so that nothing in its own route holds it.
    pub(super) fn borrowed_pattern<'r>(&self, routing: &'r Routing) -> Option<&'r str> {
        let sites = routing.sites.iter().filter(|site| self.shared(routing, &site.host).regex);
        let pattern = sites.flat_map(|site| &site.rules).find(|rule| {
            rule.type_ != PathType::ImplementationSpecific
                && rule.path.contains(|c| r"*+?|^$\()[]{}".contains(c))
        });
        pattern.filter(|_| !nginx::uses_regex(routing)).map(|rule| rule.path.as_str())
    }

    pub(super) fn differences(&self, routing: &'a Routing, nginx: bool) -> BTreeSet<Difference> {
        let default = |name| nginx && nginx::annotation(routing, name).is_none();
        let redirects = nginx && nginx::annotation(routing, "ssl-redirect") != Some("false");
        let mut found = vec![
            (Difference::BodySize, default("proxy-body-size")),
            (Difference::Timeout, nginx),
            (Difference::Retries, default("proxy-next-upstream")),
            (
                Difference::TrailingSlash,
                nginx && routing.rules().any(|r| r.path != "/" && r.path.ends_with('/')),
            ),
        ];
        for site in &routing.sites {
            let shared = self.shared(routing, &site.host);
            let secure = site.certificate.is_some();
            found.extend([
                (Difference::BorrowedCertificate, shared.https == Https::Listed && !secure),
                (Difference::DefaultCertificate, nginx && shared.https == Https::Unlisted),
                (Difference::Canary, shared.canary),
                (Difference::Regex, nginx && shared.regex),
                (Difference::Wildcard, site.host.starts_with("*.")),
                (Difference::AnyHost, site.host == ANY_HOST),
                (Difference::NewRedirect, secure && !nginx),
                (Difference::RedirectCode, secure && redirects),
                (Difference::Hsts, nginx && shared.https != Https::None),
            ]);
        }
        found.into_iter().filter_map(|(difference, applies)| applies.then_some(difference)).collect()
    }
}
