//! Traefik: Middlewares by ExtensionRef, and TraefikServices as backends.

mod forgery;
pub(super) mod gate;
mod middlewares;
mod priority;
mod proxy;
mod services;
mod steps;
mod table;
mod types;

use priority::matches;
pub(super) use proxy::Traefik;
use serde::Serialize;
pub use services::{TIMEOUT_ANNOTATION, UPSTREAM_ANNOTATION, marked_port, marked_service};
use types::Middleware;

pub use super::padding::plain_match;
use super::{
    Capability, Emitter, GatewayTarget, standard,
    types::{Filter, ObjectRef, RouteRule},
};
use crate::{
    ChildKind, Problem,
    emit::{Content, Manifest},
    names::{derived_name, short_hash},
    route::{Action, BodyLength, Feature, Field, Protocol, Route, Rule, Site, Sourced},
};

/// Traefik fills it in before it picks a rule, unless a proxy that it trusts has.
const HOST_HEADER: &str = "x-forwarded-host";
const MAX_FILTERS: usize = 16;

/// Traefik's GRPCRoute takes no TraefikService, and does not try its rules in order.
fn serves_grpc_as_http(site: &Site) -> bool {
    let mut features = site.rules.iter().flat_map(|rule| site.features_of(rule));
    features.any(|sourced| sourced.feature != Feature::Protocol(Protocol::Grpc))
        || site.rules.iter().any(|rule| !matches!(rule.action, Action::Forward(_) | Action::Split(_)))
}

/// Filters run in the order written, and each sees the responses of those after it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum FilterOrder {
    Response,
    /// A preflight has no credentials.
    Cors,
    Addresses,
    Rate,
    Forgeries,
    Authentication,
    Gate,
    /// Only a client that is let in has its body buffered.
    Body,
    Filters,
    Request,
}

/// Gives the features that are Middlewares, and puts the others into `written`.
fn add_features(
    emitter: &mut Emitter<'_>,
    site: &Site,
    rule: &Rule,
    written: &mut RouteRule,
) -> Result<Vec<(FilterOrder, Filter)>, Problem> {
    let target = emitter.target;
    let is_plain_match = written.matches.iter().all(|matched| priority::is_plain(rule, matched));
    let (of_site, of_rule) = (identity(site, site.rules.first()), identity(site, Some(rule)));
    let (mut staged, mut has_a_rate) = (Vec::new(), false);
    for sourced @ Sourced { field, feature, .. } in site.features_of(rule) {
        let mut add = |stage, purpose, identity: &str, middleware: Middleware| {
            let added = emitter.manifests.len();
            let filter = emitter.add_middleware(field, purpose, identity, &middleware);
            emitter.manifests[added..].iter_mut().for_each(|new| new.is_guard = feature.is_guard());
            filter.map(|filter| staged.push((stage, filter)))
        };
        match feature {
            Feature::Cors(cors) => add(FilterOrder::Cors, "cors", &of_site, middlewares::cors(cors))?,
            Feature::AllowFrom(ranges) => {
                staged.push((
                    FilterOrder::Addresses,
                    emitter.add_list(sourced, "allow", &of_site, || middlewares::allow(field, ranges))?,
                ));
            }
            Feature::DenyFrom(ranges) => {
                staged.push((
                    FilterOrder::Addresses,
                    emitter.add_list(sourced, "deny", &of_site, || middlewares::deny(field, ranges))?,
                ));
            }
            Feature::RateLimit(limit) => {
                for (purpose, middleware) in middlewares::limits(limit, has_a_rate) {
                    add(FilterOrder::Rate, purpose, &of_site, middleware)?;
                }
                has_a_rate |= limit.requests.is_some();
            }
            Feature::BasicAuth(auth) => {
                let middleware = middlewares::basic_auth(auth, !gate::is_asked(site));
                add(FilterOrder::Authentication, "basic", &of_site, middleware)?;
            }
            // Both have one name, so that a live login goes over to the gate in one write.
            Feature::ExternalAuth(auth) => match &auth.gate {
                Some(call) => add(FilterOrder::Gate, "auth", &of_site, gate::middleware(call))?,
                None => {
                    add(
                        FilterOrder::Authentication,
                        "auth",
                        &of_site,
                        middlewares::external_auth(field, auth)?,
                    )?;
                }
            },
            Feature::MaxBodySize(bytes @ 1..) => {
                add(
                    FilterOrder::Body,
                    "body",
                    &of_site,
                    Middleware::Buffering { max_request_body_bytes: *bytes },
                )?;
            }
            Feature::Rewrite(new) if !is_plain_match || matches!(rule.action, Action::Redirect(_)) => {
                add(FilterOrder::Request, "rewrite", &of_rule, middlewares::rewrite(rule.portable()?, new))?;
            }
            // They are the TraefikService's.
            Feature::Sticky(_) | Feature::StickyByAddress | Feature::BackendTls(_) => {}
            Feature::Timeout(_) => target.require(Capability::Timeouts, field)?,
            Feature::Filter(filter) => {
                staged.push((FilterOrder::Filters, users_filter(field, filter, emitter.route)?));
            }
            Feature::DefaultBackend(_)
            | Feature::Protocol(_)
            | Feature::Rewrite(_)
            | Feature::When(_)
            | Feature::RedirectFrom(_)
            | Feature::RequestHeaders(_)
            | Feature::ResponseHeaders(_)
            | Feature::MaxBodySize(0)
            | Feature::Passthrough => standard::add_feature(target, rule, sourced, written)?,
        }
    }
    Ok(staged)
}

fn users_filter(field: &Field, filter: &crate::feature::Filter, route: &Route) -> Result<Filter, Problem> {
    let reference = ObjectRef::new(ChildKind::Middleware, filter.name.clone());
    if (&reference.group, &reference.kind) != (&filter.group, &filter.kind) {
        return Err(field.unsupported("Traefik's only filter is a Middleware of traefik.io; name one"));
    }
    check_name(field, "namespace", &route.namespace)?;
    check_name(field, "Middleware", &filter.name)?;
    Ok(Filter::ExtensionRef { extension_ref: reference })
}

fn rule(emitter: &mut Emitter<'_>, site: &Site, rule: &Rule) -> Result<RouteRule, Problem> {
    let mut written = RouteRule { matches: vec![matches(emitter, site, rule)?], ..RouteRule::default() };
    let mut staged = add_features(emitter, site, rule, &mut written)?;
    staged.extend(
        drop_forgeries(emitter, site, rule, &mut written)?.map(|filter| (FilterOrder::Forgeries, filter)),
    );
    staged.extend(written.filters.drain(..).map(|filter| {
        let edits_response = matches!(filter, Filter::ResponseHeaderModifier { .. });
        (if edits_response { FilterOrder::Response } else { FilterOrder::Request }, filter)
    }));
    staged.sort_by(|(one, _), (other, _)| one.cmp(other));
    written.filters = staged.into_iter().map(|(_, filter)| filter).collect();
    add_action(emitter, site, rule, &mut written)?;
    if written.filters.len() > MAX_FILTERS {
        let message =
            format_args!("on Traefik it takes more than the {MAX_FILTERS} filters of a rule; drop some");
        return Err(rule.field.unsupported(message));
    }
    Ok(written)
}

/// Gives a Middleware where the rule's one standard filter runs too late, or has no room.
fn drop_forgeries(
    emitter: &mut Emitter<'_>,
    site: &Site,
    rule: &Rule,
    written: &mut RouteRule,
) -> Result<Option<Filter>, Problem> {
    let Some(forged) = forgery::of(site, rule)? else { return Ok(None) };
    let standard_filter = written.filters.iter_mut().find_map(|filter| {
        let Filter::RequestHeaderModifier { request_header_modifier } = filter else { return None };
        Some(request_header_modifier)
    });
    if let Some(edits) = standard_filter
        && !forged.must_precede_auth
        && edits.remove.len() + forged.names.len() <= standard::MAX_HEADER_EDITS
    {
        edits.remove.extend(forged.names);
        return Ok(None);
    }
    let custom_request_headers = forged.names.into_iter().map(|name| (name, "")).collect();
    let (middleware, identity) =
        (Middleware::DropHeaders { custom_request_headers }, identity(site, site.rules.first()));
    emitter.add_middleware(forged.field, "forged", &identity, &middleware).map(Some)
}

fn add_action(
    emitter: &mut Emitter<'_>,
    site: &Site,
    rule: &Rule,
    written: &mut RouteRule,
) -> Result<(), Problem> {
    let (field, purpose, middleware) = match &rule.action {
        Action::Forward(_) | Action::Split(_) | Action::Refuse => {
            written.backend_refs = services::backend_refs(emitter, site, rule)?;
            return Ok(());
        }
        Action::Redirect(redirect) => {
            let field = rule.field.child("redirect");
            let has_no_choice =
                matches!(redirect.code, 301 | 302) && !has_middlewares(emitter.target, emitter.route);
            let middleware = middlewares::redirect(&field, rule.portable()?, redirect)?;
            let (false, Some(middleware)) = (has_no_choice, middleware) else {
                // A Middleware has rewritten the path by now.
                return standard::add_action(
                    emitter.target,
                    &Rule { features: Vec::new(), ..rule.clone() },
                    written,
                );
            };
            (field, "redirect", middleware)
        }
        Action::Respond(code) => {
            let field = rule.field.child("respond");
            let middleware = middlewares::respond(&field, *code)?;
            (field, "respond", middleware)
        }
    };
    // All of a site's rules for bodies that are too large share one.
    let identity = identity(site, (!matches!(rule.body, Some(BodyLength::Over(_)))).then_some(rule));
    written.filters.push(emitter.add_middleware(&field, purpose, &identity, &middleware)?);
    Ok(())
}

/// It answers GET with 301, and every other method with 308.
fn https_redirect(emitter: &mut Emitter<'_>) -> Result<Filter, Problem> {
    let (route, middleware) =
        (emitter.route, Middleware::RedirectScheme { scheme: "https", permanent: true });
    emitter.add_middleware(&route.field.child("tls.http"), "https", "", &middleware)
}

/// What an object is named after. It outlasts an edit of the guard, which so takes effect in one step, and does
/// not pass to another site when sites change places.
fn identity(site: &Site, rule: Option<&Rule>) -> String {
    format!("{} {}", site.hosts.first().map_or("", String::as_str), rule.map_or("", |rule| &rule.path))
}

/// Traefik files an object under its name with each run of punctuation as one hyphen, but looks it up as written.
fn tidy(name: &str) -> String {
    name.split(['.', '-']).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-")
}

fn has_middlewares(target: &GatewayTarget<'_>, route: &Route) -> bool {
    target.has(Capability::TraefikMiddleware) && tidy(&route.namespace) == route.namespace
}

fn check_name(field: &Field, what: &str, name: &str) -> Result<(), Problem> {
    if tidy(name) == name {
        return Ok(());
    }
    Err(field.unsupported(format_args!(
        "Traefik cannot look up {what} {name}; use a name with no dot or double hyphen"
    )))
}

impl Emitter<'_> {
    fn add_middleware(
        &mut self,
        field: &Field,
        role: &str,
        identity: &str,
        spec: &Middleware,
    ) -> Result<Filter, Problem> {
        let name = self.add_traefik_object(field, ChildKind::Middleware, role, identity, spec)?;
        Ok(Filter::ExtensionRef { extension_ref: ObjectRef::new(ChildKind::Middleware, name) })
    }

    fn add_list(
        &mut self,
        Sourced { field, feature, .. }: &Sourced,
        role: &'static str,
        identity: &str,
        spec: impl Fn() -> Result<Middleware, Problem>,
    ) -> Result<Filter, Problem> {
        let (source, added) = ((identity.to_owned(), feature.clone()), self.manifests.len());
        let name = match self.last_lists.remove(role) {
            Some((last, name)) if last == source => name,
            _ => self.add_traefik_object(field, ChildKind::Middleware, role, identity, &spec()?)?,
        };
        self.manifests[added..].iter_mut().for_each(|new| new.is_guard = feature.is_guard());
        self.last_lists.insert(role, (source, name.clone()));
        Ok(Filter::ExtensionRef { extension_ref: ObjectRef::new(ChildKind::Middleware, name) })
    }

    /// Adds the object unless it is there already, and gives its name.
    fn add_traefik_object(
        &mut self,
        field: &Field,
        kind: ChildKind,
        role: &str,
        identity: &str,
        spec: &impl Serialize,
    ) -> Result<String, Problem> {
        let route = self.route;
        self.target.require(Capability::TraefikMiddleware, field)?;
        check_name(field, "namespace", &route.namespace)?;
        // Traefik joins namespace and name with a hyphen, so only a long hash keeps namespaces apart.
        let identity = format!("{} {} {identity}", route.namespace, route.name);
        let mut name =
            tidy(&derived_name(&route.name, &format!("{role}-{}", short_hash(&identity)), &identity));
        let mut manifest =
            route.manifest(kind, name.clone(), portico_api::StringMap::new(), Content::Spec(spec))?;
        if let Some(live) = self.predecessor(role, &manifest) {
            (name, manifest.metadata.name) = (live.clone(), live.clone());
        }
        match self.manifests.iter().find(|other| other.kind == kind && other.metadata.name == name) {
            None => self.manifests.push(manifest),
            Some(other) if other.content == manifest.content => {}
            Some(_) => {
                return self.add_traefik_object(
                    field,
                    kind,
                    role,
                    &format!("{identity} {}", digest(spec)),
                    spec,
                );
            }
        }
        Ok(name)
    }
}

impl<'a> Emitter<'a> {
    /// The live Middleware that `new` would replace only because the route's first host or path has changed. An edit
    /// in place takes one step, where a new name would refuse requests until Traefik had read both objects.
    fn predecessor(&self, role: &str, new: &Manifest) -> Option<&'a String> {
        let (route, in_use) = (self.route, &self.target.in_use.filters);
        // Among several sites or rules, one could get another's.
        let is_for_all = !["rewrite", "redirect", "respond"].contains(&role)
            && route.sites.iter().filter(|site| site.addition.is_none()).count() == 1;
        if !is_for_all || in_use.contains(&new.metadata.name) {
            return None;
        }
        let stem = |name: &'_ str| name.rsplitn(3, '-').nth(2).map(str::to_owned);
        let is_free = |name: &String| {
            self.manifests.iter().all(|other| other.metadata.name != *name || other.content == new.content)
        };
        in_use.iter().find(|live| stem(live) == stem(&new.metadata.name) && is_free(live))
    }
}

fn digest(value: &impl Serialize) -> String {
    short_hash(&serde_json::to_string(value).unwrap_or_default())
}
