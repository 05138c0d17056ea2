//! Annotations that an imported route keeps beside the fields that say the same.
//!
//! Snippets may be turned off, and many texts mean one thing, so an adopted Ingress keeps its own text. While
//! the fields say all that the text does, it holds nothing, and the dialect does not write them again.

use std::collections::BTreeMap;

use portico_api::StringMap;

use super::{
    Caveat, Neighbours,
    headers::{VHOST, remove_edits},
    login,
    settings::{drops_snippets, lists_addresses},
    snippet::{self, Header, Snippet},
    values::{PREFIX, field, get},
};
use crate::{
    annotations::HOST_SNIPPET,
    feature::{Feature, HeaderEdits, Protocol},
    names::NO_SERVICE,
    route::{Action, Match, PathType, Route, Rule, Site},
    service::Backend,
};

const FORWARDED_PREFIX: &str = "x-forwarded-prefix";
const NAMES: [&str; 4] = [snippet::SERVER, snippet::LOCATION, VHOST, FORWARDED_PREFIX];

/// Without `always` nginx keeps these off error pages, where they would do harm.
const NOT_FOR_ERRORS: [&str; 4] = ["cache-control", "expires", "set-cookie", "surrogate-control"];

/// What the kept annotations do together.
#[derive(Default)]
struct Effects {
    features: Vec<Feature>,
    /// In place of every backend.
    answer: Option<Action>,
    /// They come before the route's own.
    rules: Vec<Rule>,
}

/// Whether this annotation may set or remove a header of the requests that its Ingress forwards.
pub fn may_edit_requests(key: &str, value: &str) -> bool {
    match key.strip_prefix(PREFIX) {
        Some(VHOST | FORWARDED_PREFIX) => true,
        Some(snippet::SERVER | snippet::LOCATION) => {
            ["proxy_set_header", "grpc_set_header", "_input_headers"].iter().any(|name| value.contains(name))
        }
        _ => false,
    }
}

fn server_snippet(route: &Route) -> Option<&str> {
    get(route, snippet::SERVER).filter(|text| !text.trim().is_empty())
}

/// The server snippet of the route's hosts, or "", if its route can say what that does. Where Ingresses share a
/// host each must say it, so it may only set headers, and must be the same on all the route's hosts.
fn host_snippet<'a>(route: &'a Route, around: Neighbours<'a>) -> Option<&'a str> {
    let others = || route.sites.iter().flat_map(|site| around.on(route, site));
    let Some(text) = server_snippet(route).or_else(|| others().find_map(server_snippet)) else {
        return Some("");
    };
    let has_it = |site| {
        server_snippet(route).is_some() || around.on(route, site).any(|other| server_snippet(other).is_some())
    };
    let is_shareable = Snippet::read(text).is_some_and(|snippet| snippet.only_sets_headers())
        && route.sites.iter().all(has_it)
        && others().filter_map(server_snippet).all(|other| other == text);
    (is_shareable || others().next().is_none()).then_some(text)
}

/// Why a twin would lack what a neighbour's server snippet does. One that refuses is a guard of the whole host,
/// which the planner sees for itself.
pub(super) fn conflict(route: &Route, rest: &Route, around: Neighbours<'_>) -> Option<String> {
    let mut others = route.sites.iter().flat_map(|site| around.on(route, site));
    let owner = others.find(|other| server_snippet(other).is_some_and(|text| !snippet::may_refuse(text)))?;
    (server_snippet(route).is_none() && !carried(rest).iter().any(|key| key == HOST_SNIPPET)).then(|| {
        format!(
            "the server-snippet of Ingress {} applies to its paths too; say the same in this route, then remove via",
            owner.name
        )
    })
}

fn snippets(route: &Route) -> Option<[Snippet; 2]> {
    let borrowed = || route.annotations.ingress.as_ref()?.get(HOST_SNIPPET).map(String::as_str);
    let server = Snippet::read(server_snippet(route).or_else(borrowed).unwrap_or_default())?;
    Some([server, Snippet::read_beside_login(get(route, snippet::LOCATION).unwrap_or_default())?])
}

fn keys(route: &Route) -> Vec<String> {
    let keys = NAMES.iter().map(|name| [PREFIX, name].concat()).chain([HOST_SNIPPET.to_owned()]);
    keys.filter(|key| route.annotations.ingress.as_ref().is_some_and(|all| all.contains_key(key))).collect()
}

fn has(route: &Route, wanted: fn(&Feature) -> bool) -> bool {
    route.sites.iter().flat_map(|site| &site.features).any(|sourced| wanted(&sourced.feature))
}

/// Nothing, unless they are wholly understood.
fn effects(route: &Route) -> Option<Effects> {
    let [server, location] = snippets(route)?;
    let only_nginx_proxies =
        !(location.proxied.is_empty() && location.hidden.is_empty() && server.hidden.is_empty());
    // nginx tries its patterns in one order and its prefixes in another.
    let mut patterns = server.locations.iter().filter(|rule| rule.path_type == PathType::Regex);
    let order_matters = patterns.next().is_some_and(|first| patterns.any(|rule| rule.action != first.action));
    if !location.locations.is_empty()
        || order_matters
        || (server.lists_addresses() && location.lists_addresses())
        || (only_nginx_proxies && route.sites.iter().any(|site| site.speaks(Protocol::Grpc)))
    {
        return None;
    }
    let mut effects = Effects::default();
    // A server's `return` comes before any location is chosen.
    let location = if server.answer.is_some() { Snippet::default() } else { location };
    effects.answer = server.answer.clone().or_else(|| location.answer.clone());
    effects.rules = match &server.answer {
        Some(answer) => vec![Rule::new(field(snippet::SERVER), "/", PathType::Prefix, answer.clone())],
        None => server.locations.clone(),
    };
    let redirects = |action: &Action| matches!(action, Action::Redirect(_));
    let never_fails =
        effects.answer.as_ref().map_or_else(|| route.rules().all(|rule| redirects(&rule.action)), redirects);
    let (request, response) =
        (request(route, &server, &location)?, response(route, &server, &location, never_fails)?);
    let (allow, deny) = ([server.allow, location.allow].concat(), [server.deny, location.deny].concat());
    let features = [
        (request != HeaderEdits::default()).then_some(Feature::RequestHeaders(request)),
        (response != HeaderEdits::default()).then_some(Feature::ResponseHeaders(response)),
        (!allow.is_empty()).then_some(Feature::AllowFrom(allow)),
        (!deny.is_empty()).then_some(Feature::DenyFrom(deny)),
    ];
    effects.features = features.into_iter().flatten().collect();
    Some(effects)
}

/// A server's `proxy_set_header` does nothing, since each location has some of its own.
fn request(route: &Route, server: &Snippet, location: &Snippet) -> Option<HeaderEdits> {
    let mut headers = [&server.input[..], &location.input, &location.proxied].concat();
    let mut add = |name: &str, value: &str| {
        headers.push((name.to_owned(), value.to_owned()));
        (!value.contains('$')).then_some(())
    };
    get(route, VHOST).filter(|host| !host.is_empty()).map_or(Some(()), |host| add("Host", host))?;
    // ingress-nginx sends it only where it rewrites.
    if let Some(prefix) = get(route, FORWARDED_PREFIX).filter(|prefix| !prefix.is_empty()) {
        let forwarded = || route.rules().filter(|rule| !rule.backends().is_empty());
        if forwarded().all(|rule| rule.rewrite().is_some()) {
            add("X-Forwarded-Prefix", prefix)?;
        } else if get(route, "rewrite-target").is_some() || forwarded().any(|rule| rule.rewrite().is_some()) {
            return None;
        }
    }
    edits(headers, &[])
}

fn response(route: &Route, server: &Snippet, location: &Snippet, never_fails: bool) -> Option<HeaderEdits> {
    // A location with any of these directives inherits none of them, and external auth adds an `add_header`.
    let asks_another =
        get(route, "auth-url").is_some() || has(route, |feature| matches!(feature, Feature::ExternalAuth(_)));
    let added = if location.added.is_empty() && !asks_another { &server.added } else { &location.added };
    let hidden = if location.hidden.is_empty() { &server.hidden } else { &location.hidden };
    let harms = |name: &str| NOT_FOR_ERRORS.contains(&name.to_ascii_lowercase().as_str());
    if !never_fails && added.iter().any(|((name, _), always)| !always && harms(name)) {
        return None;
    }
    let hidden = hidden.iter().map(|name| (name.clone(), String::new()));
    let replaced = hidden.chain(server.replaced.iter().chain(&location.replaced).cloned());
    edits(replaced.collect(), added)
}

/// One edit for each name. Of those replaced the last wins, and nginx adds after it has replaced.
fn edits(replaced: Vec<Header>, added: &[(Header, bool)]) -> Option<HeaderEdits> {
    let mut replaced: BTreeMap<_, _> =
        replaced.into_iter().map(|header| (header.0.to_ascii_lowercase(), header)).collect();
    let mut edits = HeaderEdits::default();
    for (header @ (name, value), _) in added.iter().filter(|((_, value), _)| !value.is_empty()) {
        match replaced.get_mut(&name.to_ascii_lowercase()) {
            Some(earlier) if earlier.1.is_empty() => earlier.clone_from(header),
            None if !edits.add.keys().any(|added| added.eq_ignore_ascii_case(name)) => {
                edits.add.insert(name.clone(), value.clone());
            }
            _ => return None,
        }
    }
    for (name, value) in replaced.into_values() {
        if value.is_empty() {
            edits.remove.push(name);
        } else {
            edits.set.insert(name, value);
        }
    }
    Some(edits)
}

pub(super) const CAVEAT: Caveat = Caveat {
    word: "error-headers",
    meaning: "nginx leaves an add_header without always off error answers; a Gateway adds it to those too",
    applies: |at| {
        at.nginx
            && snippets(at.route)
                .iter()
                .flatten()
                .flat_map(|snippet| &snippet.added)
                .any(|(_, always)| !always)
    },
};

/// Adds the features and rules that say what the kept annotations do, if there are such.
pub(super) fn read(route: &mut Route, around: Neighbours<'_>, settings: &StringMap) -> Option<()> {
    let has_snippet = server_snippet(route).or(get(route, snippet::LOCATION)).is_some();
    (!(has_snippet && drops_snippets(settings))).then_some(())?;
    let borrowed =
        host_snippet(route, around).filter(|text| !text.is_empty() && server_snippet(route).is_none());
    server_snippet(route).map_or(Some(""), |_| host_snippet(route, around))?;
    let mut read = route.clone();
    read.annotations
        .ingress
        .get_or_insert_default()
        .extend(borrowed.map(|text| (HOST_SNIPPET.into(), text.into())));
    add_effects(&mut read, lists_addresses(settings)).map(|()| *route = read)
}

fn add_effects(route: &mut Route, controller_lists_addresses: bool) -> Option<()> {
    let source = field(keys(route).first()?.trim_start_matches(PREFIX));
    let effects = effects(route)?;
    // A location's own list hides the server's, and ends before its snippet's.
    let is_list = |feature: &Feature| matches!(feature, Feature::AllowFrom(_) | Feature::DenyFrom(_));
    let has_list = controller_lists_addresses
        || has(route, is_list)
        || ["allowlist", "whitelist", "denylist"]
            .iter()
            .any(|list| get(route, &format!("{list}-source-range")).is_some());
    if (has_list && effects.features.iter().any(is_list))
        || (effects.answer.is_some() && route.default_backend().is_some())
        || (effects.answer.is_none() && effects.rules.iter().any(|location| competes(location, route)))
    {
        return None;
    }
    for site in &mut route.sites {
        site.features.extend(effects.features.iter().map(|feature| source.clone().gives(feature.clone())));
        match &effects.answer {
            Some(_) if !effects.rules.is_empty() => site.rules.clear(),
            Some(answer) => {
                for rule in site.rules.iter_mut().filter(|rule| super::redirect::app_root(rule).is_none()) {
                    (rule.action, rule.features) = (answer.clone(), Vec::new());
                }
            }
            None => {}
        }
        site.rules.splice(..0, effects.rules.iter().cloned());
    }
    Some(())
}

/// Whether nginx might prefer one of the Ingress's own paths to a snippet's location, where we would not.
fn competes(location: &Rule, route: &Route) -> bool {
    let start = location.path.strip_suffix(".*").unwrap_or(&location.path).replace('\\', "");
    route.rules().any(|rule| match (location.path_type, rule.meaning()) {
        (PathType::Exact, _) => rule.path.trim_end_matches('/') == location.path.trim_end_matches('/'),
        (_, Some(Match::Prefix(_) | Match::Exact(_))) => {
            rule.path.starts_with(&start) || rule.rewrite().is_some()
        }
        (_, Some(Match::Regex(_)) | None) => true,
    })
}

/// The route without what its kept annotations do, if its fields say all of that.
pub(crate) fn subtract(route: &Route) -> Option<Route> {
    keys(route).first()?;
    let (effects, mut rest) = (effects(route)?, route.clone());
    for site in rest.sites.iter_mut().filter(|site| site.addition.is_none()) {
        effects.features.iter().try_for_each(|feature| take(site, feature))?;
        effects.rules.iter().all(|rule| site.rules.contains(rule)).then_some(())?;
        site.rules.retain(|rule| !effects.rules.contains(rule));
        if let Some(answer) = &effects.answer {
            for rule in site.rules.iter_mut().filter(|rule| super::redirect::app_root(rule).is_none()) {
                (rule.action == *answer).then_some(())?;
                rule.action = Action::Forward(Backend { service: NO_SERVICE.into(), ..Backend::default() });
            }
        }
        if site.rules.is_empty() && site.default_backend().is_none() {
            site.rules.push(Rule::parked(site.field.clone()));
        }
    }
    Some(rest)
}

fn take(site: &mut Site, feature: &Feature) -> Option<()> {
    let (Feature::RequestHeaders(taken) | Feature::ResponseHeaders(taken)) = feature else {
        let at = site.features.iter().position(|sourced| sourced.feature == *feature)?;
        site.features.remove(at);
        return Some(());
    };
    let mut missing = taken.clone();
    for sourced in &mut site.features {
        if let (Feature::RequestHeaders(own), Feature::RequestHeaders(_))
        | (Feature::ResponseHeaders(own), Feature::ResponseHeaders(_)) = (&mut sourced.feature, feature)
        {
            let before = own.clone();
            remove_edits(own, taken);
            remove_edits(&mut missing, &before);
        }
    }
    (missing == HeaderEdits::default()).then_some(())
}

/// The keys of the route's `annotations.ingress` whose whole meaning its fields say too.
pub fn carried(route: &Route) -> Vec<String> {
    let canary = super::canary::adopted_name(route).map(|_| super::canary::NAME_ANNOTATION.to_owned());
    let of_login = login::carried(route);
    let is_whole = subtract(route).is_some() && !of_login.lacks_its_login;
    let kept = if is_whole { keys(route) } else { Vec::new() };
    kept.into_iter().chain(canary).chain(of_login.keys).collect()
}

/// Takes the annotations off the route if they are wholly understood, and adds the headers that they edit. All else
/// that they do is in the host's table.
pub(super) fn read_headers(route: &mut Route) -> Option<()> {
    let keys = keys(route);
    let source = field(keys.first()?.trim_start_matches(PREFIX));
    let mut features = effects(route)?.features;
    features.retain(|feature| matches!(feature, Feature::RequestHeaders(_) | Feature::ResponseHeaders(_)));
    for site in &mut route.sites {
        site.features.extend(features.iter().map(|feature| source.clone().gives(feature.clone())));
    }
    route.annotations.ingress.as_mut()?.retain(|key, _| !keys.contains(key));
    Some(())
}
