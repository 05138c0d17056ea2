//! Redirects, by the standard filter.

use std::borrow::Cow;

use portico_api::is_host;

use super::{
    Capability, GatewayTarget,
    types::{Filter, PathModifier, RequestRedirect},
};
use crate::{
    Problem,
    route::{Action, Feature, Match, PathType, PlainHttp, Redirect, Route, Rule, Site, Tls, rooted},
};

const MAX_PATH: usize = 1024;

/// A redirect's URL. One that starts with `//` keeps the request's scheme, and a bare path its host too.
pub(super) struct Location<'a> {
    pub(super) scheme: Option<&'a str>,
    pub(super) authority: Option<&'a str>,
    /// With any query and fragment.
    pub(super) path: &'a str,
}

impl<'a> Location<'a> {
    pub(super) fn of(url: &'a str) -> Self {
        let absolute = url.split_once("//").filter(|(scheme, _)| !scheme.contains('/'));
        let Some((scheme, rest)) = absolute else { return Self { scheme: None, authority: None, path: url } };
        let (authority, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        Self { scheme: scheme.strip_suffix(':'), authority: Some(authority), path }
    }
}

pub(super) fn to_https(status_code: u16) -> Filter {
    let scheme = Some("https".into());
    Filter::RequestRedirect {
        request_redirect: RequestRedirect { scheme, status_code, ..RequestRedirect::default() },
    }
}

pub(super) fn filter(
    target: &GatewayTarget<'_>,
    rule: &Rule,
    redirect: &Redirect,
) -> Result<Filter, Problem> {
    let field = &rule.field.child("redirect");
    let Location { scheme, authority, path } = Location::of(&redirect.url);
    if path.contains(['?', '#']) {
        return Err(field
            .unsupported("Gateway API cannot redirect to a query or a fragment; drop it, or use Traefik"));
    }
    if path.len() + if redirect.keep_path { rule.path.len() } else { 0 } > MAX_PATH {
        return Err(field
            .unsupported(format_args!("Gateway API redirects to a path of {MAX_PATH} characters at most")));
    }
    let (hostname, port) = match authority.and_then(|authority| authority.rsplit_once(':')) {
        Some((host, port)) => (Some(host), Some(port.parse::<u16>().unwrap_or_default())),
        None => (authority, None),
    };
    let hostname = hostname.map(str::to_ascii_lowercase);
    if port == Some(0) || hostname.as_ref().is_some_and(|host| !is_host(host) || host.starts_with('*')) {
        return Err(field.unsupported("Gateway API redirects only to a DNS name and a port; give those"));
    }
    let base = path.trim_end_matches('/');
    let path = match rule.portable()? {
        _ if !redirect.keep_path => {
            Some(PathModifier::ReplaceFullPath { replace_full_path: rooted(path).into() })
        }
        _ if base.is_empty() && rule.rewrite().is_none() => None,
        Match::Exact(exact) => Some(PathModifier::ReplaceFullPath {
            replace_full_path: [base, rule.rewrite().unwrap_or(exact)].concat(),
        }),
        Match::Prefix(prefix) => {
            let new = [base, rule.rewrite().unwrap_or(prefix).trim_end_matches('/')].concat();
            Some(PathModifier::ReplacePrefixMatch { replace_prefix_match: rooted(&new).into() })
        }
        Match::Regex(_) => {
            return Err(
                field.unsupported("Gateway API cannot make a redirect's path from a pattern's; use a Prefix")
            );
        }
    };
    let needs = [
        (scheme.is_some(), Capability::SchemeRedirect),
        (port.is_some(), Capability::PortRedirect),
        (path.is_some(), Capability::PathRedirect),
        (redirect.code == 303, Capability::Redirect303),
        (redirect.code == 307, Capability::Redirect307),
        (redirect.code == 308, Capability::Redirect308),
    ];
    for (_, capability) in needs.into_iter().filter(|(is_needed, _)| *is_needed) {
        target.require(capability, field)?;
    }
    let scheme = scheme.map(str::to_ascii_lowercase);
    let request_redirect = RequestRedirect { scheme, hostname, port, path, status_code: redirect.code };
    Ok(Filter::RequestRedirect { request_redirect })
}

/// Gives the hosts of each `redirectFrom` a site of their own, with the certificate of the one that they lead to.
pub(super) fn with_sites_for_redirect_from<'a>(
    route: &'a Route,
    target: &GatewayTarget<'_>,
) -> Cow<'a, Route> {
    let mut whole = Cow::Borrowed(route);
    for site in route.sites.iter().filter(|site| site.addition.is_none()) {
        for sourced in &site.features {
            let (Feature::RedirectFrom(hosts), Some(to)) = (&sourced.feature, site.hosts.first()) else {
                continue;
            };
            let url = format!("{}//{to}", if site.redirects() { "https:" } else { "" });
            let redirect = Redirect {
                url,
                keep_path: true,
                keep_query: true,
                code: if target.keeps_method(route) { 308 } else { 301 },
            };
            whole.to_mut().sites.push(Site {
                field: site.field.clone(),
                hosts: hosts.clone(),
                tls: site.tls.clone().map(|tls| Tls { http: Some(PlainHttp::Allow), ..tls }),
                rules: vec![Rule::new(
                    sourced.field.clone(),
                    "/",
                    PathType::Prefix,
                    Action::Redirect(redirect),
                )],
                http_only: site.http_only,
                ..Site::default()
            });
        }
    }
    whole
}
