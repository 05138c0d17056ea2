//! What a rule's filters and backends make of a request on Envoy Gateway.

use portico_api::PortRef;
use serde::Deserialize;

use super::selection::Cookies;
use crate::{
    ChildKind, Lookup, ServiceAddress,
    emit::gateway::{
        address::{Address, Attached, weighted},
        stored::{BackendRef, Filter, Match, NewPath, NewUrl, PathMatch, Reference, Rule},
    },
    host::{Action, Backend, Guard, Part, Pattern, Rewrite, Template},
};

/// The spec of an HTTPRouteFilter.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RouteFilter {
    url_rewrite: Option<UrlRewrite>,
    direct_response: Option<DirectResponse>,
    matches: Vec<Cookies>,
}

#[derive(Deserialize)]
struct UrlRewrite {
    path: Option<PathRewrite>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PathRewrite {
    replace_regex_match: Substitution,
}

#[derive(Deserialize)]
struct Substitution {
    pattern: String,
    substitution: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct DirectResponse {
    status_code: Option<u16>,
}

/// The spec of a Backend.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Endpoints {
    endpoints: Vec<Endpoint>,
}

#[derive(Deserialize)]
struct Endpoint {
    fqdn: Option<Named>,
}

#[derive(Deserialize)]
pub(super) struct Named {
    pub(super) hostname: String,
    pub(super) port: u16,
}

/// What a rule's filters come to. Their order does not matter, but none is read after a fixed response.
#[derive(Default)]
pub(super) struct Filtered<'r> {
    response: Option<u16>,
    redirect: Option<&'r NewUrl>,
    new_path: Option<PathChange<'r>>,
    is_mirrored: bool,
    pub(super) has_cors: bool,
    pub(super) cookies: Vec<Cookies>,
    pub(super) guards: Vec<Guard>,
}

enum PathChange<'r> {
    Standard(&'r NewPath),
    ByPattern(Rewrite),
}

impl<'r> Filtered<'r> {
    /// A filter that is missing, unknown or at odds with another makes the rule answer 500.
    pub(super) fn of(address: &Address<'_>, namespace: &str, rule: &'r Rule) -> Self {
        let mut filtered = Self::default();
        for filter in &rule.filters {
            if filtered.response.is_none() && filtered.add(address, namespace, filter).is_none() {
                filtered.response = Some(500);
            }
        }
        if filtered.is_mirrored && (filtered.response.is_some() || filtered.redirect.is_some()) {
            filtered.response = Some(500);
        }
        filtered
    }

    fn add(&mut self, address: &Address<'_>, namespace: &str, filter: &'r Filter) -> Option<()> {
        match &*filter.type_ {
            "RequestHeaderModifier" | "ResponseHeaderModifier" => {}
            "RequestMirror" => self.is_mirrored = true,
            "CORS" => self.has_cors = true,
            "RequestRedirect" if self.redirect.is_none() => self.redirect = filter.request_redirect.as_ref(),
            "URLRewrite" => {
                if let Some(path) = &filter.url_rewrite.as_ref()?.path {
                    self.change_path(PathChange::Standard(path))?;
                }
            }
            "ExtensionRef" => self.add_extension(address, namespace, filter.extension_ref.as_ref()?)?,
            _ => return None,
        }
        Some(())
    }

    fn add_extension(&mut self, address: &Address<'_>, namespace: &str, to: &Reference) -> Option<()> {
        // It may be an extension server's.
        if !to.is(ChildKind::HttpRouteFilter) {
            self.guards.push(Guard::Opaque { name: to.label() });
            return Some(());
        }
        let filter: RouteFilter = address.object(ChildKind::HttpRouteFilter, namespace, &to.name)?.read()?;
        if !filter.matches.is_empty() {
            if !self.cookies.is_empty() {
                return None;
            }
            self.cookies = filter.matches;
        }
        if let Some(path) = filter.url_rewrite.and_then(|url| url.path) {
            let Substitution { pattern, substitution } = path.replace_regex_match;
            if pattern.is_empty() {
                return None;
            }
            let pattern = Pattern::re2(&pattern).ok()?;
            self.change_path(PathChange::ByPattern(Rewrite::Substitute {
                pattern,
                template: template(&substitution),
            }))?;
        }
        self.response = filter.direct_response.map(|response| response.status_code.unwrap_or(200));
        Some(())
    }

    /// Nothing if it is the second.
    fn change_path(&mut self, change: PathChange<'r>) -> Option<()> {
        self.new_path.replace(change).is_none().then_some(())
    }
}

pub(super) fn of(
    address: &Address<'_>,
    attached: &Attached<'_, '_>,
    rule: &Rule,
    filtered: &Filtered<'_>,
    matched: &Match,
) -> Action {
    if let Some(code) = filtered.response {
        return Action::Respond(code);
    }
    if let Some(url) = filtered.redirect {
        return redirect(url, attached.on.listener.port, matched);
    }
    let backends = weighted(&rule.backend_refs, |to| backend(address, &attached.route.namespace, to));
    if backends.is_empty() {
        return Action::Respond(500);
    }
    let rewrite = match &filtered.new_path {
        Some(PathChange::ByPattern(rewrite)) => Some(rewrite.clone()),
        Some(PathChange::Standard(NewPath { replace_full_path: Some(new), .. })) => {
            replace_all(template(new))
        }
        Some(PathChange::Standard(NewPath { replace_prefix_match: Some(new), .. })) => {
            replace_prefix(matched, new, new.strip_suffix('/').unwrap_or(new))
        }
        Some(PathChange::Standard(_)) | None => None,
    };
    Action::forward(backends, Vec::from_iter(rewrite))
}

fn redirect(url: &NewUrl, listener_port: Option<u16>, matched: &Match) -> Action {
    let rewrite = match &url.path {
        Some(NewPath { replace_full_path: Some(new), .. }) => replace_all(Template::text(new)),
        // Unlike a rewrite, it keeps the new prefix's final slash.
        Some(NewPath { replace_prefix_match: Some(new), .. }) => replace_prefix(matched, new, new),
        Some(_) | None => None,
    };
    let port = if url.scheme.is_some() { url.port } else { url.port.or(listener_port) };
    let origin = NewUrl {
        scheme: url.scheme.clone(),
        hostname: url.hostname.clone(),
        // Both are left out, whichever the scheme.
        port: port.filter(|port| !matches!(port, 80 | 443)),
        ..NewUrl::default()
    };
    Action::redirect(url.status_code.unwrap_or(302), origin.location(Vec::from_iter(rewrite)))
}

fn replace_all(template: Template) -> Option<Rewrite> {
    Some(Rewrite::Substitute { pattern: Pattern::re2("^/.*$").ok()?, template })
}

/// `new` is as the filter has it, and `put` what takes the place of the text that matched.
fn replace_prefix(matched: &Match, new: &str, put: &str) -> Option<Rewrite> {
    let (pattern, put) = match matched.path() {
        // The prefix is sought as it is written, so `/a/` is not stripped from `/a`.
        PathMatch::Prefix(prefix) if matches!(new, "" | "/") => {
            (Pattern::re2(&format!("^{}/*", regex_syntax::escape(prefix))).ok()?, "/")
        }
        PathMatch::Prefix(text @ "/") | PathMatch::Exact(text) => (Pattern::starting(text), put),
        PathMatch::Prefix(prefix) => (Pattern::starting(prefix.strip_suffix('/').unwrap_or(prefix)), put),
        PathMatch::Pattern(_) => return replace_all(Template::text(put)),
    };
    Some(Rewrite::Substitute { pattern, template: Template::text(put) })
}

/// In RE2, a capture is a backslash and one digit.
fn template(text: &str) -> Template {
    let (mut parts, mut rest) = (Vec::new(), text);
    while let Some((before, after)) = rest.split_once('\\') {
        parts.push(Part::Text(before.to_owned()));
        let (escaped, after) = after.split_at_checked(1).unwrap_or(("", after));
        parts.push(escaped.parse().map_or_else(|_| Part::Text(escaped.to_owned()), Part::Capture));
        rest = after;
    }
    parts.push(Part::Text(rest.to_owned()));
    Template(parts)
}

/// Nothing if it is missing, or an ExternalName Service, which Envoy Gateway refuses.
pub(super) fn backend(address: &Address<'_>, namespace: &str, reference: &BackendRef) -> Option<Backend> {
    let (to, services) = (&reference.to, address.services());
    let namespace = to.namespace.as_deref().unwrap_or(namespace);
    if to.is(ChildKind::Service) {
        return match services(namespace, &to.name) {
            Lookup::Found(service) if service.address == ServiceAddress::ExternalName => None,
            Lookup::Found(_) | Lookup::Absent | Lookup::Unknown => address.service(namespace, reference),
        };
    }
    if !to.is(ChildKind::Backend) {
        return Some(Backend::Other(to.label()));
    }
    address.object(ChildKind::Backend, namespace, &to.name)?;
    let Some(Named { hostname, port }) = only_name(address, namespace, to) else {
        return Some(Backend::Other(to.label()));
    };
    let service = match hostname.split('.').collect::<Vec<_>>()[..] {
        [name, namespace, "svc", ..] => {
            Backend::find(namespace, name, &PortRef::Number(port.into()), services)
        }
        _ => None,
    };
    Some(service.unwrap_or_else(|| Backend::Other(format!("{hostname}:{port}"))))
}

/// The DNS name that a Backend leads to, if that is all it has.
pub(super) fn only_name(address: &Address<'_>, namespace: &str, to: &Reference) -> Option<Named> {
    if !to.is(ChildKind::Backend) {
        return None;
    }
    let spec: Endpoints = address.object(ChildKind::Backend, namespace, &to.name)?.read()?;
    let [only] = <[Endpoint; 1]>::try_from(spec.endpoints).ok()?;
    only.fqdn
}
