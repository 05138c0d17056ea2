//! What Envoy Gateway 1.9 does with a host's requests, at its defaults. Envoy picks one virtual host for each
//! scheme, and a request that none of its routes takes goes on to no other.

use std::{cmp::Reverse, collections::BTreeSet};

use super::{
    actions::{self, Filtered},
    policies::Policies,
    selection::{Order, Selection},
};
use crate::{
    ChildKind,
    emit::gateway::{
        address::{Address, Attached, Bound, covers},
        standard::preflight,
        stored::{Rule, Stored},
    },
    host::{
        Action, Condition, Entry, Location, Part, Paths, Pattern, Reading, Rewrite, Scheme, Subject, Table,
        Template,
    },
};

const ESCAPED_SLASH: &str = "%2F|%5C";

/// How closely a name fits a host: a plain name beats a wildcard, and a longer wildcard a shorter. None fits least.
type Fit = (bool, usize);

pub(in crate::emit::gateway) fn table(address: &Address<'_>, host: &str) -> Table {
    let name = host.to_ascii_lowercase();
    // A client leaves a final dot out of the server's name, though not out of Host.
    let server_name = name.strip_suffix('.').unwrap_or(&name);
    let attached: Vec<_> = address.attached().collect();
    let (passing, serving): (Vec<_>, Vec<_>) =
        attached.iter().partition(|attached| attached.route.kind == ChildKind::TlsRoute);

    let mut listeners = listeners(address, Scheme::Http);
    let secure = secure_listener(address, server_name);
    let passing_fit = passing.iter().filter_map(|attached| attached.exactness(server_name)).max();
    let mut entries = Vec::new();
    if passing_fit > secure.map(|(fit, _)| fit) {
        entries.extend(address.passthrough(server_name));
    } else {
        listeners.extend(secure.map(|(_, listener)| listener));
    }

    entries.extend(before_any_route());
    let policies = Policies::new(address);
    for scheme in Scheme::ALL {
        let is_here = |attached: &&Attached<'_, '_>| {
            attached.on.scheme == scheme
                && listeners.iter().any(|listener| std::ptr::eq(*listener, attached.on))
        };
        let routes = virtual_host(address, serving.iter().copied().filter(is_here), &name);
        entries.extend(entries_of(address, &policies, &routes));
    }
    Table { host: host.to_owned(), reading: Reading::KeepsEscapes, entries }
}

/// The listeners on the port that clients come to. Of two for one name, the Gateway's or else the older counts.
fn listeners<'s, 'a>(address: &'s Address<'a>, scheme: Scheme) -> Vec<&'s Bound<'a>> {
    let is_of_the_scheme = |on: &&Bound<'_>| on.scheme == scheme && on.listener.protocol != "TLS";
    let mut all: Vec<_> = address.listeners.iter().filter(is_of_the_scheme).collect();
    all.sort_by_key(|on| {
        let (kind, namespace, name) = on.owner;
        (kind != ChildKind::Gateway, address.object(kind, namespace, name).map(Stored::seniority))
    });
    let ports = all.iter().filter_map(|on| on.listener.port);
    let port = ports.min_by_key(|port| *port != scheme.default_port());
    let mut names = BTreeSet::new();
    all.retain(|on| {
        (on.listener.port.is_none() || on.listener.port == port) && names.insert(&on.listener.hostname)
    });
    all
}

/// Each HTTPS listener has a filter chain, and only its routes are behind that.
fn secure_listener<'s, 'a>(address: &'s Address<'a>, server_name: &str) -> Option<(Fit, &'s Bound<'a>)> {
    let all = listeners(address, Scheme::Https).into_iter();
    all.filter_map(|on| Some((fit(on.listener.hostname.as_deref(), server_name)?, on)))
        .max_by_key(|(fit, _)| *fit)
}

fn fit(name: Option<&str>, host: &str) -> Option<Fit> {
    match name {
        Some(name) => covers(name, host).then(|| (!name.starts_with('*'), name.len())),
        None => Some((false, 0)),
    }
}

/// The routes that have the name which fits `host` best.
fn virtual_host<'r, 's, 'a>(
    address: &Address<'_>,
    routes: impl Iterator<Item = &'r Attached<'s, 'a>>,
    host: &str,
) -> Vec<&'r Attached<'s, 'a>> {
    let fit_of = |attached: &Attached<'_, '_>| {
        if attached.hostnames.is_empty() {
            return fit(None, host);
        }
        let fitting = attached.hostnames.iter().filter(|name| covers(name, host));
        fitting
            .filter(|name| !is_another_listeners(address, attached.on, name))
            .map(|name| fit(Some(name), host))
            .max()?
    };
    let fitting: Vec<_> = routes.filter_map(|attached| Some((fit_of(attached)?, attached))).collect();
    let best = fitting.iter().map(|(fit, _)| *fit).max();
    fitting.into_iter().filter(|(fit, _)| Some(*fit) == best).map(|(_, attached)| attached).collect()
}

/// A name that a listener has for itself is served through no other on its port.
fn is_another_listeners(address: &Address<'_>, on: &Bound<'_>, name: &str) -> bool {
    let has_it = |other: &Bound<'_>| other.listener.hostname.as_deref() == Some(name);
    let port = |of: &Bound<'_>| of.listener.port.unwrap_or(of.scheme.default_port());
    !has_it(on) && address.listeners.iter().any(|other| has_it(other) && port(other) == port(on))
}

/// It refuses a header whose name has an underscore, and redirects a path with an escaped slash to the plain one.
fn before_any_route() -> Vec<Entry> {
    let [Ok(underscore), Ok(slash), Ok(final_dots)] = ["_", ESCAPED_SLASH, r"/\.\.?$"].map(Pattern::re2)
    else {
        return Vec::new();
    };
    let refusal = Entry {
        conditions: vec![Condition::new(Subject::HeaderName, underscore)],
        ..Entry::new(None, Paths::all(), Action::Respond(400))
    };
    let rewrites = vec![
        Rewrite::Substitute { pattern: slash.clone(), template: Template::text("/") },
        Rewrite::Substitute {
            pattern: final_dots,
            template: Template(vec![Part::Capture(0), Part::Text("/".into())]),
        },
        Rewrite::Join { prefix: String::new(), new: String::new() },
    ];
    let template = Template(vec![Part::Path, Part::Query("?")]);
    let redirect = Action::redirect(307, Location::Template { template, captures: None, rewrites });
    vec![refusal, Entry::new(None, Paths::Matching(slash), redirect)]
}

fn entries_of(address: &Address<'_>, policies: &Policies<'_>, routes: &[&Attached<'_, '_>]) -> Vec<Entry> {
    let mut ordered = Vec::new();
    for kind in [ChildKind::HttpRoute, ChildKind::GrpcRoute] {
        for attached in routes.iter().filter(|attached| attached.route.kind == kind) {
            for rule in &attached.spec.rules {
                ordered.extend(of_rule(address, policies, attached, rule));
            }
        }
    }
    // Among equals the order stays that of the routes' ages, and of their rules.
    ordered.sort_by_key(|(order, _)| Reverse(*order));
    let mut entries: Vec<_> = ordered.into_iter().map(|(_, entry)| entry).collect();
    if routes.windows(2).any(|pair| !std::ptr::eq(pair[0].on, pair[1].on)) {
        let doubt =
            "two listeners on one port have routes for this name, and Envoy refuses such a configuration";
        for entry in &mut entries {
            entry.doubt = Some(doubt.into());
        }
    }
    entries
}

fn of_rule(
    address: &Address<'_>,
    policies: &Policies<'_>,
    attached: &Attached<'_, '_>,
    rule: &Rule,
) -> Vec<(Order, Entry)> {
    let filtered = Filtered::of(address, &attached.route.namespace, rule);
    // One broken pattern takes the whole rule with it.
    let Some(selections) = Selection::all(rule, &filtered.cookies) else { return Vec::new() };
    let (effects, mut entries) = (policies.effects(attached, rule), Vec::new());
    for selection in selections {
        let action = actions::of(address, attached, rule, &filtered, selection.matched);
        for effect in &effects {
            let entry = Entry {
                scheme: Some(attached.on.scheme),
                conditions: selection.conditions.clone(),
                guards: [&*effect.guards, &filtered.guards].concat(),
                doubt: selection.doubt.clone().or_else(|| effect.doubt.clone()),
                ..Entry::new(
                    Some(attached.route.source()),
                    selection.paths.clone(),
                    if effect.is_broken { Action::Respond(500) } else { action.clone() },
                )
            };
            // Envoy's CORS filter passes over a route that answers by itself.
            let is_forwarded = entry.forwards();
            if is_forwarded && (filtered.has_cors || effect.has_cors) {
                entries.push((selection.order, preflight(&entry)));
            }
            if is_forwarded
                && filtered.has_cors
                && let Some(order) = selection.order_of_its_preflight()
            {
                let mut any_method = entry.clone();
                any_method.conditions.retain(|condition| condition.subject != Subject::Method);
                entries.push((order, preflight(&any_method)));
            }
            entries.push((selection.order, entry));
        }
    }
    entries
}
