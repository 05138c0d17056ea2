//! Fits a route at a Gateway: beside its siblings, beside routes that make room for no Exposure, and beside all.
//!
//! The first two do not count on a neighbour's refusals, which can go at any moment.

use portico_api::EXPOSURE_LABEL;
use portico_translate::{
    Route,
    emit::gateway::{GatewayTarget, Stored},
    fit::{self, Emit, Fitted, Gateway, OldHost, OnGateway, Twin, Unfit, WhatCounts},
    host::Source,
    kinds::AcceptedBy,
};
use serde_json::{Value, json};

use super::old_tables::{Company, OldSide};
use crate::{
    LiveObject, closing,
    desired::route::RouteInput,
    host::{
        Host,
        new_side::{NewSide, stored},
        old_side,
    },
};

pub(super) struct AtTheGateway<'a> {
    pub(super) input: &'a RouteInput<'a>,
    pub(super) hosts: &'a [Host<'a>],
    pub(super) target: &'a GatewayTarget<'a>,
    pub(super) emit: Emit<'a>,
    /// The route's objects before it is fitted.
    pub(super) objects: Vec<Stored>,
}

/// The other routes in one fitting.
struct Beside<'a> {
    live: Vec<LiveObject>,
    planned: &'a [Stored],
}

impl<'a> AtTheGateway<'a> {
    /// Nothing if there is nothing to look at.
    pub(super) fn fit(&self, route: &Route, mut old: OldSide<'a>) -> Result<Option<Fitted>, Unfit> {
        let (input, hosts) = (self.input, self.hosts);
        if !self.target.implementation.abilities().patterns {
            let all = Beside { live: input.accepted_neighbours(&old), planned: &[] };
            return (!old.tables.is_empty()).then(|| self.fit_to(route, old, all)).transpose();
        }
        input.add_routes_on_paper(route, hosts, Company::Neighbours, &mut old);
        let ((siblings, planned), unaware) =
            (input.siblings_around_a_guard(hosts), self.unaware_neighbours(route));
        if old.tables.is_empty() && siblings.is_empty() && unaware.is_empty() {
            return Ok(None);
        }
        let (neighbours, mut alone, mut fitted) =
            (input.accepted_neighbours(&old), OldSide::default(), route.clone());
        if !(neighbours.is_empty() && siblings.is_empty()) {
            input.add_routes_on_paper(route, hosts, Company::Siblings(&siblings), &mut alone);
        }
        if !alone.tables.is_empty() {
            let beside = Beside { live: Vec::new(), planned: &planned };
            fitted = self.fit_to(route, alone, beside)?.planned.pop().map_or(fitted, |twin| twin.route);
        }
        // The route may be attached to a sibling's listener.
        let mut listeners = planned;
        listeners.retain(|object| object.kind.row().accepted_by == AcceptedBy::Listeners);
        if !unaware.is_empty() {
            let beside = Beside { live: unaware.clone(), planned: &listeners };
            let mut guarded = match self.fit_its_own_guards(&fitted, beside) {
                // A neighbour's pattern must not be able to stop this route.
                Err(Unfit::TooComplex(_)) => {
                    let stand_ins: Vec<_> =
                        unaware.iter().map(with_simple_patterns).chain(listeners.clone()).collect();
                    self.fit_its_own_guards(&fitted, Beside { live: unaware, planned: &stand_ins })?
                }
                other => other?,
            };
            fitted = guarded.planned.pop().map_or(fitted, |twin| twin.route);
        }
        self.fit_to(&fitted, old, Beside { live: neighbours, planned: &listeners }).map(Some)
    }

    /// The followed twins and hand-made routes on the hosts where `route` has a guard.
    fn unaware_neighbours(&self, route: &Route) -> Vec<LiveObject> {
        let has_a_guard = |host: &&Host<'_>| {
            route.sites.iter().any(|site| site.is_guarded() && site.hosts.contains(&host.name))
        };
        let is_unaware =
            |live: &LiveObject| live.is_a_twins() || live.object.labels().get(EXPOSURE_LABEL).is_none();
        let all = self.hosts.iter().filter(has_a_guard).flat_map(Host::gateway_routes_around);
        all.filter(|live| is_unaware(live) && !live.is_refusal() && !self.input.is_own(live))
            .map(|live| closing::as_written(&live))
            .collect()
    }

    fn fit_to(&self, route: &Route, mut old: OldSide<'_>, beside: Beside<'_>) -> Result<Fitted, Unfit> {
        let (snapshot, twins) = (self.input.input.snapshot, beside.twins());
        let mut new = self.new_side(route, beside);
        old.keep_the_guards_of(&self.objects, &mut new, snapshot);
        new.ask(snapshot, |gateway| {
            let in_doubt = old.tables.iter().filter(|host| host.guesses_an_order());
            let ordered = in_doubt.map(|host| {
                gateway.if_it_decoded(&self.objects, &host.name, WhatCounts::OddSpellingsOfGuards)
            });
            old.tables.extend(ordered.collect::<Vec<_>>());
            self.fit_on(gateway, old.twin(route), &old.tables, &twins)
        })
    }

    fn fit_its_own_guards(&self, route: &Route, beside: Beside<'_>) -> Result<Fitted, Unfit> {
        let (snapshot, twins) = (self.input.input.snapshot, beside.twins());
        let mut new = self.new_side(route, beside);
        let hosts: Vec<_> = self.hosts.iter().map(|host| host.name.as_str()).collect();
        new.assume_served(&self.objects, &hosts, snapshot);
        let stands_for = self.objects.iter().map(|object| Source::clone(&object.source())).collect();
        let twin = Twin { route: route.clone(), stands_for, ..Twin::default() };
        new.ask(snapshot, |gateway| {
            let decoded =
                |host: &&str| gateway.if_it_decoded(&self.objects, host, WhatCounts::OddSpellingsOfOwnGuards);
            self.fit_on(gateway, twin, &hosts.iter().map(decoded).collect::<Vec<_>>(), &twins)
        })
    }

    /// `twins` are the other routes that stand for an Ingress.
    fn fit_on(
        &self,
        gateway: Gateway<'_>,
        twin: Twin,
        hosts: &[OldHost],
        twins: &[Source],
    ) -> Result<Fitted, Unfit> {
        fit::fit(&[twin], hosts, &OnGateway { gateway, emit: self.emit, twins, created: self.input.ages() })
    }

    fn new_side(&self, route: &Route, beside: Beside<'_>) -> NewSide {
        let (gateway, snapshot) = ((self.target.settings, &*route.namespace), self.input.input.snapshot);
        let mut new = NewSide::new(gateway, self.target.implementation, beside.live, &self.objects, snapshot);
        new.add(beside.planned.to_vec());
        new
    }
}

impl Beside<'_> {
    fn twins(&self) -> Vec<Source> {
        self.live.iter().filter(|live| live.is_a_twins()).map(old_side::source).collect()
    }
}

/// The route at its worst: each pattern that forwards takes every escape at its own rank, with no filter. The other
/// patterns take nothing.
fn with_simple_patterns(live: &LiveObject) -> Stored {
    fn items<'v>(of: &'v mut Value, key: &str) -> impl Iterator<Item = &'v mut Value> + use<'v> {
        of.get_mut(key).and_then(Value::as_array_mut).into_iter().flatten()
    }
    let mut route = stored(live.kind, &live.object);
    for rule in items(&mut route.spec, "rules") {
        let (forwards, mut has_a_pattern) = (rule["backendRefs"].get(0).is_some(), false);
        let paths = items(rule, "matches").filter_map(|each| each.get_mut("path"));
        for path in paths.filter(|path| path["type"] == "RegularExpression") {
            let length = path["value"].as_str().map_or(0, str::len);
            let simple = if forwards { format!("{:$<length$}", "^.*%.*$") } else { "^$".to_owned() };
            *path = json!({"type": "RegularExpression", "value": simple});
            has_a_pattern = true;
        }
        if forwards && has_a_pattern {
            rule["filters"] = json!([]);
        }
    }
    route
}
