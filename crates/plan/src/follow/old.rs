//! The Ingresses that decide what a class's controller does on some hosts, as the tables take them.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::networking::v1::Ingress;
use portico_api::{ANY_HOST, ExposureClassSpec, PortRef, StringMap};
use portico_kit::{Key, Object};
use portico_translate::{
    ChildKind, Lookup,
    fit::{OldHost, WhatCounts},
    follow::{Cause, Limit},
    host::{Action, Backend, Guard, Services},
    names::NO_SERVICE,
    nginx::{self, Controller, Dropped, PREFIX, RefusedLoans},
    route::ASSUMED_PORT,
};
use serde_json::{Value, json};

use super::{
    Part, Standing, Tenures,
    treatments::{self, add_filters, filters_of, mark_request_edits},
};
use crate::{
    Host, LiveObject, Snapshot,
    host::{ExposureRoute, guards::on_ingress, old_side},
    is_canary,
    observe::ingress_class,
    policy::follow::may_share_controller,
    services_of,
};

/// Which Ingresses count, of those from a namespace that does not have their host.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Rivals {
    All,
    Guarded,
}

#[derive(Default)]
pub(super) struct Old {
    /// Those whose rules twins may have. They lack what is waived, and their rules for other namespaces' hosts.
    serving: Vec<Ingress>,
    places: BTreeMap<Key, usize>,
    /// The same with those rules, which the controller serves until their host has moved.
    with_rivals: Vec<Ingress>,
    /// An edit that the controller drops leaves the last version serving, with guards that may be these.
    dropped: Vec<Ingress>,
    /// Those that get no rule, each with the cause.
    pub(super) unusable: BTreeMap<Key, Cause>,
    /// The guarded ones that are too large to read, each with its hosts.
    unread: Vec<(Key, Vec<String>)>,
    /// The hosts below a wildcard that have a guard, or a filter or a header edit that it could get round.
    below: BTreeSet<String>,
    /// With another's wildcard certificate, a host that has moved would begin to redirect to HTTPS.
    refused_loans: RefusedLoans,
    /// The controller's, without what is waived.
    pub(super) settings: StringMap,
    /// The same, but that every annotation that is left is heeded.
    permissive: StringMap,
}

/// Each host's own table, and then the others whose guards count too.
pub(super) struct Tables {
    pub(super) all: Vec<OldHost>,
    /// Where those start that have the Ingresses which get no rule.
    pub(super) with_the_unusable: usize,
}

impl Old {
    pub(super) fn read(
        part: &Part,
        hosts: &BTreeSet<String>,
        rivals: Rivals,
        tenures: &Tenures,
        snapshot: &dyn Snapshot,
    ) -> Self {
        let class = &part.class.spec;
        let (settings, permissive) = (old_side::unwaived(class), old_side::permissive(class));
        let (found, below) = gather(part, hosts, snapshot);
        let mut old = Self { below, settings, permissive, ..Self::default() };
        for (key, live) in found {
            let Ok(mut ingress) = live.object.parse::<Ingress>() else { continue };
            let is_anothers = |host: &str| !tenures.admits(host, key.namespace(), class);
            // Once a host has moved, what another tenant asks of ingress-nginx is nothing to it.
            let has_no_effect = |host: &str| {
                let has_moved =
                    part.is_controller_gone || tenures.get(host).is_some_and(|tenure| tenure.is_published);
                let is_left_out = || rivals == Rivals::Guarded && on_ingress(&live.object, class).is_empty();
                is_anothers(host) && (has_moved || is_left_out())
            };
            if !drop_rules(&mut ingress, has_no_effect) {
                continue;
            }
            let refuses_a_loan = |host: &&String| {
                is_anothers(host) && tenures.get(host).is_some_and(|tenure| tenure.borrows_nothing)
            };
            for host in hosts.iter().filter(refuses_a_loan) {
                old.refused_loans.entry(host.clone()).or_default().insert(key.namespace().to_owned());
            }
            if let Some(limit) = exceeded(&ingress) {
                old.add_too_large(key, &live, (&ingress, limit), hosts, class);
            } else if let Some(dropped) = release(&mut ingress, &live, class, snapshot) {
                old.unusable.insert(key, Cause::Dropped(dropped));
                old.dropped.push(ingress);
            } else {
                old.with_rivals.push(ingress.clone());
                if drop_rules(&mut ingress, is_anothers) {
                    old.places.insert(key, old.serving.len());
                    old.serving.push(ingress);
                }
            }
        }
        old
    }

    /// Its guards cover all of its hosts. If it makes patterns of their paths, a stand-in does so for those in `hosts`.
    fn add_too_large(
        &mut self,
        key: Key,
        live: &LiveObject,
        (ingress, limit): (&Ingress, Limit),
        hosts: &BTreeSet<String>,
        class: &ExposureClassSpec,
    ) {
        let its_hosts: BTreeSet<_> = hosts_in(ingress).collect();
        if !on_ingress(&live.object, class).is_empty() {
            let aliases = nginx::aliases(&[], |key| live.object.annotations().get(key));
            self.unread.push((
                key.clone(),
                its_hosts.iter().map(|host| (*host).to_owned()).chain(aliases).collect(),
            ));
        }
        if old_side::has_patterns(ingress) {
            let backend = json!({"service": {"name": NO_SERVICE, "port": {"number": 80}}});
            let http = json!({"paths": [{"path": format!("/{NO_SERVICE}"), "pathType": "Prefix", "backend": backend}]});
            let near = hosts.union(&self.below).filter(|host| its_hosts.contains(host.as_str()));
            let rules: Value =
                near.map(|host| json!({"host": (host != ANY_HOST).then_some(host), "http": http})).collect();
            let annotations = json!({format!("{PREFIX}use-regex"): "true"});
            let metadata =
                json!({"namespace": key.namespace(), "name": key.name(), "annotations": annotations});
            self.dropped
                .extend(serde_json::from_value(json!({"metadata": metadata, "spec": {"rules": rules}})).ok());
        }
        self.unusable.insert(key, Cause::TooLarge(limit));
    }

    pub(super) fn ingress(&self, key: &Key) -> Option<&Ingress> {
        self.places.get(key).map(|place| &self.serving[*place])
    }

    pub(super) fn controller<'a>(&'a self, services: Services<'a>) -> Controller<'a> {
        Controller::admitting_all(&self.serving, &self.permissive, services).refusing(&self.refused_loans)
    }

    /// For `hosts`, and for the guarded ones below them. What had to be assumed goes into `assumptions`.
    pub(super) fn tables(
        &self,
        services: Services<'_>,
        hosts: &BTreeSet<String>,
        snapshot: &dyn Snapshot,
        assumptions: &mut BTreeSet<String>,
    ) -> Tables {
        let mut tables_of = |ingresses: &[Ingress], counts: WhatCounts, with_filters: &[Ingress]| {
            let controller = Controller::admitting_all(ingresses, &self.permissive, services)
                .refusing(&self.refused_loans);
            let names = controller.hosts();
            let table = |name: &String| {
                let mut host =
                    OldHost { counts, ..OldHost::new(name, &names, |host| controller.table(host)) };
                old_side::add_unread_guards(&mut host, ingresses);
                for (key, _) in self.unread.iter().filter(|(_, hosts)| hosts.contains(name)) {
                    let guard = Guard::Opaque { name: format!("the guards of Ingress {key}") };
                    host.entries_mut().for_each(|entry| entry.guards.push(guard.clone()));
                }
                add_filters(&mut host, with_filters);
                if counts == WhatCounts::All {
                    mark_request_edits(&mut host, ingresses);
                }
                number_the_ports(&mut host, snapshot, assumptions);
                host
            };
            let all = hosts.iter().chain(self.below.difference(hosts)).map(table);
            all.filter(|host| counts == WhatCounts::All || host.has_guards()).collect::<Vec<_>>()
        };
        let mut all = tables_of(&self.serving, WhatCounts::All, &[]);
        if self.with_rivals != self.serving {
            all.extend(tables_of(&self.with_rivals, WhatCounts::Guards, &[]));
        }
        let with_the_unusable = all.len();
        if !self.unusable.is_empty() {
            all.extend(tables_of(&[&*self.with_rivals, &self.dropped].concat(), WhatCounts::Guards, &[]));
        }
        // No other rule or spelling may get round a twin's filter, even once ingress-nginx drops its Ingress.
        let have_filters =
            |ingresses: &[Ingress]| ingresses.iter().any(|ingress| filters_of(ingress).is_some());
        if have_filters(&self.serving) {
            all.extend(tables_of(&self.serving, WhatCounts::Filters, &self.serving));
        }
        if have_filters(&self.dropped) {
            all.extend(tables_of(
                &[&*self.serving, &self.dropped].concat(),
                WhatCounts::Filters,
                &self.dropped,
            ));
        }
        Tables { all, with_the_unusable }
    }
}

/// Takes off the Ingress what is waived or not heeded. Gives why the controller drops it, if it does.
fn release(
    ingress: &mut Ingress,
    live: &LiveObject,
    class: &ExposureClassSpec,
    snapshot: &dyn Snapshot,
) -> Option<Dropped> {
    // A guard that an Exposure waives may have been replaced by a filter, so it counts until its twin serves.
    let has_a_route = ExposureRoute::of(live, snapshot).is_some();
    let dropped = Controller::drops(ingress, class.controller_settings());
    let allowed = class.controller_settings().get("allow-snippet-annotations");
    let heeds_snippets = dropped.is_some() || allowed.is_some_and(|value| nginx::is_on(value));
    old_side::release(ingress, |(key, value)| {
        (!heeds_snippets && key.starts_with(PREFIX) && key.ends_with("-snippet"))
            || (!has_a_route && old_side::is_released(live, None, class, (key, value)))
    });
    dropped
}

/// The Ingresses on `hosts` and over them, the guarded hosts below them, and the canaries of their Services.
fn gather(
    part: &Part,
    hosts: &BTreeSet<String>,
    snapshot: &dyn Snapshot,
) -> (BTreeMap<Key, LiveObject>, BTreeSet<String>) {
    let class = &part.class.spec;
    let is_guarded =
        |live: &LiveObject| live.kind == ChildKind::Ingress && !on_ingress(&live.object, class).is_empty();
    let is_served = |live: &LiveObject| match ingress_class(&live.object) {
        Some(name) => may_share_controller(class, Some(&name)),
        // The controller may have been told to serve these too.
        None => part.is_default || is_guarded(live),
    };
    let (mut found, mut below) = (BTreeMap::new(), BTreeSet::new());
    let mut add = |ingresses: Vec<LiveObject>| {
        for live in ingresses {
            if !found.contains_key(live.object.key()) && is_served(&live) {
                found.insert(live.object.key().clone(), live);
            }
        }
    };
    for host in hosts.iter().map(|name| Host::new(name, snapshot)) {
        add(host.ingresses_around());
        let guarded = host.below(|live| is_guarded(live) && is_served(live));
        for under in guarded.into_iter().chain(treatments::at_stake_below(&host)) {
            add(under.ingresses_around());
            below.insert(under.name);
        }
    }
    // One that has too many hosts is found on none of `hosts`.
    for member in &part.members {
        if let Standing::Followed(object) = &member.standing {
            found
                .entry(member.key())
                .or_insert_with(|| LiveObject { kind: ChildKind::Ingress, object: object.clone() });
        }
    }
    let splitting = beside_canaries(found.values().map(|live| &*live.object), snapshot);
    found.extend(splitting.into_iter().filter(is_served).map(|live| (live.object.key().clone(), live)));
    below.retain(|name| portico_api::is_host(name));
    (found, below)
}

/// A canary splits a Service's requests by whichever Ingress they come. So these count too: the Ingresses of each host
/// on which one of the Services is beside a canary.
fn beside_canaries<'o>(
    ingresses: impl Iterator<Item = &'o Object>,
    snapshot: &dyn Snapshot,
) -> Vec<LiveObject> {
    let near = ingresses.filter(|ingress| snapshot.has_canaries(ingress.namespace()));
    let services: BTreeSet<_> = near.flat_map(services_of).collect();
    let users = services.iter().flat_map(|service| snapshot.ingresses_to(service));
    let hosts: BTreeSet<_> = users.flat_map(|user| crate::hosts_of(ChildKind::Ingress, &user)).collect();
    let mut all = Vec::new();
    for host in hosts {
        let mut routes = snapshot.routes_serving(&host);
        routes.retain(|live| live.kind == ChildKind::Ingress);
        if routes.iter().any(|live| is_canary(&live.object)) {
            all.append(&mut routes);
        }
    }
    all
}

fn hosts_in(ingress: &Ingress) -> impl Iterator<Item = &str> {
    let rules = ingress.spec.iter().flat_map(|spec| &spec.rules).flatten();
    rules.map(|rule| rule.host.as_deref().unwrap_or(ANY_HOST))
}

/// Drops the rules for some hosts, and cert-manager's challenges. Says whether anything is left.
fn drop_rules(ingress: &mut Ingress, is_dropped: impl Fn(&str) -> bool) -> bool {
    let Some(spec) = &mut ingress.spec else { return false };
    *spec = portico_translate::challenge::without(spec);
    let Some(rules) = spec.rules.as_mut().filter(|rules| !rules.is_empty()) else { return true };
    rules.retain(|rule| !is_dropped(rule.host.as_deref().unwrap_or(ANY_HOST)));
    !rules.is_empty()
}

fn exceeded(ingress: &Ingress) -> Option<Limit> {
    let annotations =
        || ingress.metadata.annotations.iter().flatten().filter(|(key, _)| key.starts_with(PREFIX));
    let aliases = annotations().filter(|(key, _)| key.ends_with("/server-alias"));
    let aliases: usize = aliases.map(|(_, list)| list.split(',').count()).sum();
    let hosts = hosts_in(ingress).collect::<BTreeSet<_>>().len().max(1) + aliases;
    let rules = ingress.spec.iter().flat_map(|spec| &spec.rules).flatten();
    let mut by_host = BTreeMap::<_, usize>::new();
    for rule in rules {
        *by_host.entry(&rule.host).or_default() += rule.http.as_ref().map_or(0, |http| http.paths.len());
    }
    let paths: usize = by_host.values().sum();
    let locations: usize = annotations().map(|(_, value)| value.matches("location").count()).sum();
    let bytes: usize = annotations().map(|(_, value)| value.len()).sum();
    [
        (Limit::Hosts, hosts),
        (Limit::PathsOnAHost, by_host.into_values().max().unwrap_or_default()),
        (Limit::Paths, paths * (1 + aliases) + locations * hosts),
        (Limit::AnnotationBytes, bytes * hosts),
    ]
    .into_iter()
    .find_map(|(limit, count)| (count > limit.most()).then_some(limit))
}

/// Where a Service is not known, the twin has an assumed number for a port's name.
fn number_the_ports(host: &mut OldHost, snapshot: &dyn Snapshot, assumptions: &mut BTreeSet<String>) {
    for entry in host.entries_mut() {
        let Action::Forward(forward) = &mut entry.action else { continue };
        for (backend, _) in &mut forward.backends {
            if let Backend::Service { namespace, name, port: port @ PortRef::Name(_) } = backend
                && matches!(snapshot.service(&Key::new(namespace, name)), Lookup::Unknown)
            {
                assumptions
                    .insert(format!("Service {name} was not given, so its port is shown as {ASSUMED_PORT}"));
                *port = PortRef::Number(ASSUMED_PORT);
            }
        }
    }
}
