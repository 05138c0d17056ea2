//! Which hosts an Ingress answers for.

use portico_api::{ANY_HOST, StringMap, is_host};

use super::{
    Caveat, Neighbours,
    values::{PREFIX, field, get, is_on, list, remove, set},
};
use crate::{
    from_ingress::{is_issued, is_only_under_tls},
    route::{Action, Feature, Match, PathType, Redirect, Route, Rule, Site, Sourced},
};

const ALIAS: &str = "server-alias";
const WWW: &str = "from-to-www-redirect";

/// The further hosts that an Ingress with these annotations answers for, beside those of its rules.
pub fn aliases<'a>(hosts: &[String], annotation: impl Fn(&str) -> Option<&'a str>) -> Vec<String> {
    let annotated = |name: &str| annotation(&[PREFIX, name].concat());
    let listed = annotated(ALIAS).into_iter().flat_map(|list| list.split([',', ' '])).flat_map(names_in);
    let redirects = annotated(WWW).is_some_and(is_on);
    let redirected = hosts.iter().filter(|host| redirects && !host.starts_with('*'));
    listed
        .chain(redirected.map(|host| other_half(host)))
        .filter(|alias| !alias.is_empty() && !hosts.contains(alias))
        .collect()
}

/// What one item of `server-alias` stands for. To nginx, `.a.test` is `a.test` and `*.a.test`.
pub(super) fn names_in(alias: &str) -> Vec<String> {
    let name = if alias.starts_with('~') { alias.to_owned() } else { alias.to_lowercase() };
    match name.strip_prefix('.') {
        Some(domain) => vec![domain.to_owned(), format!("*{name}")],
        None if name.is_empty() => Vec::new(),
        None => vec![name],
    }
}

fn other_half(host: &str) -> String {
    host.strip_prefix("www.").map_or_else(|| format!("www.{host}"), str::to_owned)
}

pub(super) fn read(route: &mut Route, around: Neighbours<'_>) {
    // With no rule at all, the default backend answers for every host.
    if route.sites.iter().all(is_only_under_tls) && route.default_backend().is_some() {
        return;
    }
    let (mut unserved, served): (Vec<_>, _) = route.sites.drain(..).partition(is_only_under_tls);
    route.sites = served;
    read_default_backend(route, around);
    read_www(route, &mut unserved, around);
    read_aliases(route, &mut unserved, around);
    // ingress-nginx ignores these hosts, but an issuer does not.
    if is_issued(route) || route.sites.is_empty() {
        let parked =
            |site: Site| Site { features: Vec::new(), rules: vec![Rule::parked(site.field.clone())], ..site };
        route.sites.extend(unserved.into_iter().map(parked));
    }
}

/// A host's first Ingress gives it its default backend, which then serves the root unless a path does.
fn read_default_backend(route: &mut Route, around: Neighbours<'_>) -> Option<()> {
    let backend = route.default_backend()?.clone();
    route.sites.iter().all(|site| site.hosts != [ANY_HOST] && around.is_alone(route, site)).then_some(())?;
    for site in &mut route.sites {
        let is_default_backend =
            |sourced: &mut Sourced| matches!(sourced.feature, Feature::DefaultBackend(_));
        let field = site.features.extract_if(.., is_default_backend).next()?.field;
        if site.rules.iter().all(|rule| rule.meaning() != Some(Match::Prefix(""))) {
            site.rules.push(Rule::new(field, "/", PathType::Prefix, Action::Forward(backend.clone())));
        }
    }
    Some(())
}

fn read_www(route: &mut Route, unserved: &mut Vec<Site>, around: Neighbours<'_>) -> Option<()> {
    get(route, WWW).filter(|value| is_on(value))?;
    let is_portable = |site: &Site| {
        let from = other_half(&site.hosts[0]);
        let listed = unserved.iter().find(|other| other.hosts[0] == from);
        is_host(&from)
            && !around.has_host(&from)
            && route.hosts().all(|host| *host != from)
            && site.rules.iter().any(|rule| !rule.is_parked())
            && listed.map_or(site.tls.is_none() || !is_issued(route), |listed| listed.tls == site.tls)
    };
    route.sites.iter().all(is_portable).then_some(())?;
    for site in &mut route.sites {
        let from = other_half(&site.hosts[0]);
        unserved.retain(|other| other.hosts[0] != from);
        site.features.push(field(WWW).gives(Feature::RedirectFrom(vec![from])));
    }
    remove(route, &[WWW]);
    Some(())
}

/// An alias gets every path of its host, so can be a host of this route only if no other Ingress has one.
fn read_aliases(route: &mut Route, unserved: &mut Vec<Site>, around: Neighbours<'_>) -> Option<()> {
    let mut aliases = list(get(route, ALIAS)?);
    aliases.sort();
    aliases.dedup();
    aliases.retain(|alias| route.sites.iter().all(|site| !site.hosts.contains(alias)));
    let site = route.sites.first()?.clone();
    let is_portable = |alias: &String| {
        is_host(alias) && !around.has_host(alias) && route.sites.len() == 1 && site.features.is_empty()
    };
    (around.is_alone(route, &site) && site.hosts != [ANY_HOST] && aliases.iter().all(is_portable))
        .then_some(())?;
    // The host's certificate serves an alias if it has the name, which an issued one has only if it is listed.
    let shared = if is_issued(route) { None } else { site.tls.clone() };
    for alias in aliases {
        let listed = unserved.extract_if(.., |other| other.hosts[0] == alias).next();
        let tls = listed.map_or_else(|| shared.clone(), |listed| listed.tls);
        route.sites.push(Site { hosts: vec![alias], tls, ..site.clone() });
    }
    remove(route, &[ALIAS]);
    Some(())
}

/// The hosts that redirect to the site's first.
fn redirected(site: &Site) -> &[String] {
    let hosts = site.features.iter().find_map(|sourced| match &sourced.feature {
        Feature::RedirectFrom(hosts) => Some(hosts.as_slice()),
        _ => None,
    });
    hosts.unwrap_or_default()
}

/// The host that the annotation redirects. It gives each host of an Ingress its other half, and no other name.
pub(crate) fn www(site: &Site) -> Option<&String> {
    let ([host], [from]) = (&site.hosts[..], redirected(site)) else { return None };
    (other_half(host) == *from).then_some(from)
}

pub(super) fn write_www(site: &Site, annotations: &mut StringMap) {
    if www(site).is_some() {
        set(annotations, WWW, "true");
    }
}

/// A site for the redirects to this one that no annotation says.
pub(crate) fn redirecting_site(site: &Site) -> Option<Site> {
    let hosts = Some(redirected(site).to_vec()).filter(|hosts| !hosts.is_empty() && www(site).is_none())?;
    let url = format!("{}://{}", if site.tls.is_some() { "https" } else { "http" }, site.hosts.first()?);
    let field = site.field.child("redirectFrom");
    let action = Action::Redirect(Redirect { url, keep_path: true, keep_query: true, code: 308 });
    let rules = vec![Rule::new(field.clone(), "/", PathType::Prefix, action)];
    Some(Site { field, hosts, tls: site.tls.clone(), rules, ..Site::default() })
}

pub(super) const UNSERVED: Caveat = Caveat {
    word: "tls-only-host",
    meaning: "tls lists a host that no rule has; it gets no route, or one that answers 404 if it must stay in an \
              issued certificate",
    applies: |at| {
        let annotation = |key: &str| at.route.annotations.ingress.as_ref()?.get(key).map(String::as_str);
        let served = at.route.sites.iter().filter(|site| !is_only_under_tls(site));
        let served = || served.flat_map(|site| site.hosts.clone()).collect::<Vec<_>>();
        at.nginx && is_only_under_tls(at.site) && !aliases(&served(), annotation).contains(&at.site.hosts[0])
    },
};

pub(super) const WILDCARD: Caveat = Caveat {
    word: "wildcard",
    meaning: "a wildcard host covers one label in an Ingress, any number in Gateway API",
    applies: |at| at.site.hosts.iter().any(|host| host.starts_with("*.")),
};

pub(super) const ANY: Caveat = Caveat {
    word: "any-host",
    meaning: "a route without a host answers for every host of the Gateway's listener",
    applies: |at| at.site.hosts.iter().any(|host| host == ANY_HOST),
};
