//! Ingress, with ingress-nginx's annotations where the class asks for that dialect.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::networking::v1::{
    HTTPIngressPath, IngressBackend, IngressRule, IngressServiceBackend, IngressSpec, IngressTLS,
    ServiceBackendPort,
};
use portico_api::{ANY_HOST, Defaults, Dialect, IngressSettings, PortRef, Reason, RouteApi, StringMap};

use super::{Content, Manifest};
use crate::{
    ChildKind, Problem,
    annotations::ROUTE_ANNOTATION,
    names::{NO_SERVICE, derived_name, derived_names},
    nginx,
    nginx::{Spelling, guards::scope, rewrite::IngressPath},
    route::{Action, Feature, PathType, Route, Rule, Site},
    service::Backend,
};

#[derive(Default)]
pub struct IngressTarget<'a> {
    pub settings: Option<&'a IngressSettings>,
    pub defaults: Option<&'a Defaults>,
    /// The hosts on which a route of the same Exposure has a rewrite, or a path that must be a pattern.
    pub rewritten_hosts: BTreeSet<String>,
    /// The Exposure's Prefix paths that become patterns on those hosts, without a trailing slash.
    pub prefixes: Vec<&'a str>,
    /// The route's Ingresses as they are, by name.
    pub existing: Vec<(String, Spelling)>,
    /// Whether the Exposure adopts, so that they may have been written by hand.
    pub adopts: bool,
}

type Drafts = BTreeMap<StringMap, Draft>;

/// An Ingress in the making. Annotations apply to all of one, so there is one for each set of them.
struct Draft {
    /// The lowest gets the route's own name: a plain Ingress before one that rewrites or answers, then by site.
    rank: (bool, usize),
    spec: IngressSpec,
}

pub(super) fn emit(route: &Route, target: &IngressTarget<'_>) -> Result<Vec<Manifest>, Problem> {
    let settings = match target.settings.map(|settings| (settings.dialect, settings.controller())) {
        Some((Some(Dialect::Nginx), settings)) => settings,
        Some((Some(_), _)) => {
            return Err(route.field.unsupported("this release does not know the class's dialect"));
        }
        Some((None, _)) | None => {
            route.sites.iter().try_for_each(check_plain)?;
            return ingresses(route, &[], target);
        }
    };
    // What the controller or a kept snippet does already is not written again.
    let (mut rest, defaults) = (route.clone(), target.defaults.cloned().unwrap_or_default());
    let exempt = |site| nginx::controller::subtract(site, settings, &defaults);
    let exemptions = rest.sites.iter_mut().map(exempt).collect::<Result<Vec<_>, _>>()?;
    let rest = nginx::kept::subtract(&rest).unwrap_or(rest);
    let mut rewritten_hosts = target.rewritten_hosts.clone();
    if needs_patterns(route) && !needs_patterns(&rest) {
        rewritten_hosts.clear();
    }
    let among = |is_wanted: &dyn Fn(&(String, Spelling)) -> bool| IngressTarget {
        rewritten_hosts: rewritten_hosts.clone(),
        prefixes: target.prefixes.clone(),
        existing: target.existing.iter().filter(|live| is_wanted(live)).cloned().collect(),
        ..*target
    };
    let (main, canaries) = nginx::canary::split(&rest)?;
    let is_canary = |(_, live): &(String, Spelling)| nginx::canary::is_marked(&live.annotations);
    let mut manifests =
        ingresses(&main, &exemptions, &among(&|live| nginx::canary::is_one(route) || !is_canary(live)))?;
    for canary in &canaries {
        for mut manifest in ingresses(canary, &[], &among(&|(name, _)| *name == canary.name))? {
            manifest.metadata.annotations.insert(ROUTE_ANNOTATION.into(), route.name.clone());
            manifests.push(manifest);
        }
    }
    Ok(manifests)
}

fn needs_patterns(route: &Route) -> bool {
    route.rules().any(|rule| rule.path_type == PathType::Regex || rule.rewrite().is_some())
}

/// `exemptions` has further annotations for each site.
fn ingresses(
    route: &Route,
    exemptions: &[StringMap],
    target: &IngressTarget<'_>,
) -> Result<Vec<Manifest>, Problem> {
    let is_nginx = target.settings.is_some_and(|settings| settings.dialect.is_some());
    let escapes = is_nginx && !nginx::rewrite::has_own_patterns(route);
    let redirecting: Vec<_> = route.sites.iter().filter_map(nginx::hosts::redirecting_site).collect();
    let mut drafts = Drafts::new();
    for (index, site) in route.sites.iter().chain(&redirecting).enumerate() {
        let mut of_site = nginx::write(site)?;
        of_site.extend(exemptions.get(index).cloned().unwrap_or_default());
        add_site(&mut drafts, index, site, &of_site, &target.prefixes, |host| {
            escapes && target.rewritten_hosts.contains(host)
        })?;
    }
    if is_nginx && !target.adopts {
        for site in &route.sites {
            spread_default_backend(&mut drafts, route, site)?;
        }
    }
    let mut drafts: Vec<_> = drafts.into_iter().collect();
    drafts.sort_by_key(|(_, draft)| draft.rank);
    let names = names(route, &drafts, &target.existing);
    let of_class = target.settings.and_then(|settings| settings.annotations.as_ref());
    let given = route.annotations_for(RouteApi::Ingress, of_class, StringMap::new());
    let manifests = drafts.into_iter().zip(names).map(|((implied, Draft { mut spec, .. }), name)| {
        spec.ingress_class_name = target.settings.and_then(|settings| settings.class_name.clone());
        if target.settings.is_some_and(|settings| nginx::settings::drops_snippets(settings.controller()))
            && implied.keys().any(|key| key.ends_with("-snippet"))
        {
            return Err(route.field.unsupported(
                "ingress-nginx needs a snippet for this, and allow-snippet-annotations is off; use Gateway API",
            ));
        }
        let snippet = nginx::headers::joined_snippet(&given, &implied);
        // Switched off, it would leave our patterns to match as text.
        let use_regex = implied.get_key_value(&[nginx::PREFIX, "use-regex"].concat());
        let use_regex = if escapes { use_regex.map(|(key, value)| (key.clone(), value.clone())) } else { None };
        let mut ingress =
            Spelling { spec, annotations: route.annotations_for(RouteApi::Ingress, of_class, implied) };
        ingress.annotations.extend(snippet.into_iter().chain(use_regex));
        if let Some((_, live)) = target.existing.iter().find(|(live_name, _)| *live_name == name) {
            if is_nginx && target.adopts {
                ingress = ingress.respelt(live, route, |key| given.contains_key(key));
            }
            crate::challenge::carry(&live.spec, &mut ingress.spec);
        }
        route.manifest(ChildKind::Ingress, name, ingress.annotations, Content::Spec(ingress.spec))
    });
    manifests.collect()
}

fn add_site(
    drafts: &mut Drafts,
    index: usize,
    site: &Site,
    of_site: &StringMap,
    prefixes: &[&str],
    reads_patterns: impl Fn(&str) -> bool,
) -> Result<(), Problem> {
    let draft = |is_special| Draft { rank: (is_special, index), spec: IngressSpec::default() };
    if let Some(backend) = site.default_backend() {
        drafts.entry(of_site.clone()).or_insert_with(|| draft(false)).set_default_backend(site, backend)?;
    }
    let rules: Vec<_> = site.rules.iter().filter(|rule| nginx::redirect::app_root(rule).is_none()).collect();
    for host in &site.hosts {
        if host != ANY_HOST && is_parked(site, &rules) {
            drafts.entry(of_site.clone()).or_insert_with(|| draft(false)).serve(site, host, None);
            continue;
        }
        if rules.is_empty() && site.default_backend().is_none() {
            return Err(site
                .field
                .child("paths")
                .unsupported("on any host, ingress-nginx needs one more path"));
        }
        for (rule, written) in
            rules.iter().zip(nginx::rewrite::write(&rules, reads_patterns(host), prefixes)?)
        {
            let IngressPath { path, path_type, mut annotations } = written;
            annotations.extend(of_site.clone());
            nginx::write_rule(site, rule, &mut annotations)?;
            let backend = rule.backends().first().map(|backend| ingress_backend(backend));
            let is_special = rule.rewrite().is_some() || backend.is_none();
            let backend = backend.unwrap_or_else(|| {
                ingress_backend(&Backend { service: NO_SERVICE.into(), ..Backend::default() })
            });
            let path = HTTPIngressPath { path: Some(path), path_type: type_name(path_type).into(), backend };
            drafts.entry(annotations).or_insert_with(|| draft(is_special)).serve(site, host, Some(path));
        }
        if site.default_backend().is_some()
            && let Some(draft) = drafts.get_mut(of_site)
        {
            // With no rule, a default backend would answer for every host.
            draft.serve(site, host, None);
        }
    }
    Ok(())
}

/// ingress-nginx takes a host's default backend from whichever of its Ingresses it reads first.
fn spread_default_backend(drafts: &mut Drafts, route: &Route, site: &Site) -> Result<(), Problem> {
    let Some(backend) = site.default_backend() else { return Ok(()) };
    let refuse = |message| Err(site.field.child("defaultBackend").unsupported(message));
    if !site.rules.is_empty() && site.hosts.iter().any(|host| host == ANY_HOST) {
        return refuse("on any host, ingress-nginx ignores it beside paths; use the path / instead");
    }
    let has_it = |host: &String| {
        route.sites.iter().any(|site| site.default_backend() == Some(backend) && site.hosts.contains(host))
    };
    let mut guards = nginx::write(site)?;
    guards.retain(|key, value| scope(key, value).is_some());
    for (annotations, draft) in drafts.iter_mut().filter(|(_, draft)| draft.spec.default_backend.is_none()) {
        let hosts: Vec<_> = draft.spec.rules.iter().flatten().flat_map(|rule| &rule.host).collect();
        if hosts.iter().any(|host| site.hosts.contains(host)) {
            if !hosts.into_iter().all(has_it) {
                return refuse("ingress-nginx would give it to another host too; use the path / instead");
            }
            if guards.iter().any(|(key, value)| annotations.get(key) != Some(value)) {
                return refuse(
                    "ingress-nginx could serve it without this route's guards; use the path / instead",
                );
            }
            draft.set_default_backend(site, backend)?;
        }
    }
    Ok(())
}

/// Whether a rule without paths says all that `rules` do.
fn is_parked(site: &Site, rules: &[&Rule]) -> bool {
    site.default_backend().is_none() && rules.iter().all(|rule| rule.is_parked())
}

fn check_plain(site: &Site) -> Result<(), Problem> {
    let message =
        "a plain Ingress cannot say this; set the class's ingress.dialect to Nginx, or use another API";
    for sourced in site.rules.iter().flat_map(|rule| &rule.features).chain(&site.features) {
        match sourced.feature {
            Feature::DefaultBackend(_) => {}
            Feature::Protocol(_)
            | Feature::Timeout(_)
            | Feature::Rewrite(_)
            | Feature::When(_)
            | Feature::RedirectFrom(_)
            | Feature::RequestHeaders(_)
            | Feature::ResponseHeaders(_)
            | Feature::Cors(_)
            | Feature::AllowFrom(_)
            | Feature::DenyFrom(_)
            | Feature::BasicAuth(_)
            | Feature::ExternalAuth(_)
            | Feature::RateLimit(_)
            | Feature::MaxBodySize(_)
            | Feature::Sticky(_)
            | Feature::StickyByAddress
            | Feature::BackendTls(_)
            | Feature::Passthrough
            | Feature::Filter(_) => {
                return Err(sourced.field.unsupported(message));
            }
        }
    }
    let parks =
        site.hosts.iter().all(|host| host != ANY_HOST) && is_parked(site, &Vec::from_iter(&site.rules));
    if !parks {
        for rule in &site.rules {
            let field = match rule.action {
                _ if rule.path_type == PathType::Regex => "type",
                Action::Forward(_) => continue,
                Action::Split(_) => "backends",
                Action::Redirect(_) => "redirect",
                Action::Respond(_) | Action::Refuse => "respond",
            };
            return Err(rule.field.child(field).unsupported(message));
        }
    }
    let http = site.tls.as_ref().and_then(|tls| tls.http);
    http.map_or(Ok(()), |_| Err(site.field.child("tls.http").unsupported(message)))
}

fn type_name(path_type: PathType) -> &'static str {
    match path_type {
        PathType::Prefix => "Prefix",
        PathType::Exact => "Exact",
        PathType::ImplementationSpecific | PathType::Regex => "ImplementationSpecific",
    }
}

/// The first item that `fits`, after adding `new` if there is none.
fn find_or_add<T>(items: &mut Option<Vec<T>>, fits: impl Fn(&T) -> bool, new: T) -> &mut T {
    let items = items.get_or_insert_default();
    match items.iter().position(fits) {
        Some(at) => &mut items[at],
        None => items.push_mut(new),
    }
}

impl Draft {
    /// Adds the host's rule and its TLS entry together.
    fn serve(&mut self, site: &Site, host: &str, path: Option<HTTPIngressPath>) {
        let host = (host != ANY_HOST).then(|| host.to_owned());
        if site.tls.is_some() && (host.is_some() || site.secret().is_some()) {
            let fits = |entry: &IngressTLS| {
                entry.secret_name.as_deref() == site.secret() && entry.hosts.is_none() == host.is_none()
            };
            let new = IngressTLS { hosts: None, secret_name: site.secret().map(str::to_owned) };
            let entry = find_or_add(&mut self.spec.tls, fits, new);
            if let Some(host) = &host {
                for host in [host].into_iter().chain(nginx::hosts::www(site)) {
                    find_or_add(&mut entry.hosts, |listed| listed == host, host.clone());
                }
            }
        }
        if host.is_none() && path.is_none() {
            return;
        }
        let new = IngressRule { host: host.clone(), http: None };
        let rule = find_or_add(&mut self.spec.rules, |rule| rule.host == host, new);
        if let Some(path) = path {
            rule.http.get_or_insert_default().paths.push(path);
        }
    }

    fn set_default_backend(&mut self, site: &Site, backend: &Backend) -> Result<(), Problem> {
        let backend = ingress_backend(backend);
        if self.spec.default_backend.replace(backend.clone()).is_some_and(|earlier| earlier != backend) {
            let message =
                "an earlier route of the same name has another default backend; give one another name";
            return Err(Problem::new(Reason::Conflict, site.field.child("defaultBackend"), message));
        }
        Ok(())
    }
}

fn hosts_and_paths(spec: &IngressSpec) -> BTreeSet<(&Option<String>, &Option<String>)> {
    let rules = spec.rules.iter().flatten();
    rules
        .flat_map(|rule| rule.http.iter().flat_map(|http| &http.paths).map(|path| (&rule.host, &path.path)))
        .collect()
}

/// Paths stay in the Ingress that has them, whatever becomes of their annotations. ingress-nginx would refuse a second
/// one with the same host and path.
fn names(route: &Route, drafts: &[(StringMap, Draft)], existing: &[(String, Spelling)]) -> Vec<String> {
    let identity = |at: usize| -> String {
        drafts[at].0.iter().flat_map(|(key, value)| [key, "=", value, " "]).collect()
    };
    let usual = |at| if at == 0 { route.name.clone() } else { derived_name(&route.name, "", &identity(at)) };
    let existing: Vec<_> = existing.iter().map(|(name, live)| (name, hosts_and_paths(&live.spec))).collect();
    let holders = |at: usize| {
        let paths = hosts_and_paths(&drafts[at].1.spec);
        existing.iter().filter(move |(_, old)| !old.is_disjoint(&paths)).map(|(name, _)| (*name).clone())
    };
    let mut names = vec![None; drafts.len()];
    let mut give = |candidates: &dyn Fn(usize) -> Vec<String>| {
        for at in 0..names.len() {
            if names[at].is_none() {
                names[at] = candidates(at).into_iter().map(Some).find(|name| !names.contains(name)).flatten();
            }
        }
    };
    give(&|at| holders(at).filter(|name| *name == usual(at)).collect());
    give(&|at| holders(at).collect());
    give(&|at| vec![usual(at)]);
    give(&|at| derived_names(&route.name, "", &identity(at)).take(drafts.len() + 1).collect());
    names.into_iter().flatten().collect()
}

fn ingress_backend(backend: &Backend) -> IngressBackend {
    let port = match &backend.given {
        Some(PortRef::Name(name)) => ServiceBackendPort { name: Some(name.clone()), number: None },
        Some(PortRef::Number(_)) | None => {
            ServiceBackendPort { name: None, number: Some(backend.port_number()) }
        }
    };
    let service = IngressServiceBackend { name: backend.service.clone(), port: Some(port) };
    IngressBackend { service: Some(service), resource: None }
}
