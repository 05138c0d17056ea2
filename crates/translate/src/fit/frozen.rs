//! Closes what live routes would open, where their twin cannot be planned anew. Their specs are edited as they are,
//! so that fields which we do not know survive.

use serde_json::Value;

use super::{Finding, Gateway, Ground, Neighbour, OldHost, Planned, Twin, Unfit, fit, gateway::Emit};
use crate::{
    ChildKind, Problem, Route,
    emit::{
        Abilities, Manifest,
        gateway::{MAX_RULES, Stored},
    },
    host::{Entry, Request, Source, Table},
    route::Site,
};

/// Gives the twin's frozen objects further rules that refuse, or else takes the backends from theirs. Returns the
/// openings that this closed. The routes of a host that cannot be compared are closed whole.
pub fn close_in_place(
    twin: &mut Twin,
    hosts: &[OldHost],
    gateway: Gateway<'_>,
    emit: Emit<'_>,
) -> Vec<Finding> {
    let served = twin.frozen.iter().filter(|object| object.kind.carries_traffic()).flat_map(hosts_of);
    let mut names: Vec<_> = served.map(str::to_owned).collect();
    names.sort();
    names.dedup();
    twin.route.sites = names.into_iter().map(|name| Site { hosts: vec![name], ..Site::default() }).collect();
    let ground = InPlace { gateway, emit };
    let fitted = match fit(std::slice::from_ref(twin), hosts, &ground) {
        Ok(fitted) => fitted,
        Err(unfit) => {
            let is_at_fault = |route: &&mut Stored| match &unfit {
                Unfit::TooComplex(host) => hosts_of(route).contains(&host.as_str()),
                Unfit::Twin(..) => true,
            };
            twin.frozen.iter_mut().filter(is_at_fault).for_each(|route| close_rules(route, |_| true));
            // The other hosts still have to be looked at.
            let others: Vec<_> = hosts
                .iter()
                .filter(|host| matches!(&unfit, Unfit::TooComplex(name) if *name != host.name))
                .cloned()
                .collect();
            return if others.len() < hosts.len() && !others.is_empty() {
                close_in_place(twin, &others, gateway, emit)
            } else {
                Vec::new()
            };
        }
    };
    twin.frozen = fitted.planned.iter().flat_map(with_refusals).collect();
    let mut closed: Vec<_> = fitted.closed.into_iter().map(|(_, finding)| finding).collect();
    for finding in fitted.left.into_iter().filter(|finding| finding.weight == super::Weight::Opens) {
        if !finding
            .difference
            .new
            .source
            .as_ref()
            .is_some_and(|taker| twin.frozen.iter().any(|route| route.is(taker)))
        {
            continue;
        }
        // A wider rule would get the request next. One witness stands for all that come to the same rules.
        let (request, objects) = (&finding.difference.request, twin.frozen.clone());
        for route in &mut twin.frozen {
            close_rules(route, |alone| forwards(alone, &objects, request, gateway));
        }
        closed.push(finding);
    }
    closed
}

/// Takes the backends from each rule of `route` that is `chosen`, which is shown the route with that rule alone.
pub fn close_rules(route: &mut Stored, chosen: impl Fn(&Stored) -> bool) {
    if !matches!(route.kind, ChildKind::HttpRoute | ChildKind::GrpcRoute) {
        return;
    }
    let mut alone = route.clone();
    for rule in route.spec.get_mut("rules").and_then(Value::as_array_mut).into_iter().flatten() {
        alone.spec["rules"] = Value::Array(vec![rule.clone()]);
        if chosen(&alone)
            && let Some(rule) = rule.as_object_mut()
        {
            rule.remove("backendRefs");
        }
    }
}

fn forwards(route: &Stored, objects: &[Stored], request: &Request, gateway: Gateway<'_>) -> bool {
    let support = objects.iter().chain(gateway.others).filter(|object| !object.kind.carries_traffic());
    let tables = Gateway { others: &[], ..gateway }.tables(support.chain([route]), &[&request.host]);
    tables.iter().any(|table| table.answer(request).is_forwarded())
}

fn hosts_of(route: &Stored) -> Vec<&str> {
    let names: Vec<_> = route.hostnames().collect();
    if names.is_empty() { vec![portico_api::ANY_HOST] } else { names }
}

/// The frozen objects. Each HTTPRoute that serves has the refusals for its hosts. Where one has no room for them, the
/// routes that serve nothing have them.
fn with_refusals(planned: &Planned) -> Vec<Stored> {
    let (refusals, frozen) = planned.objects.split_at(planned.manifests.len());
    let mut objects = frozen.to_vec();
    for refusal in refusals.iter().filter(|object| object.kind == ChildKind::HttpRoute) {
        let added = refusal.spec["rules"].as_array().map_or(&[][..], Vec::as_slice);
        let covers = |name: &&str| {
            *name == portico_api::ANY_HOST
                || hosts_of(refusal).iter().any(|host| crate::names::admits(name, host))
        };
        let on_its_host = objects
            .iter_mut()
            .filter(|route| route.kind == ChildKind::HttpRoute && hosts_of(route).iter().any(covers));
        let (serving, others): (Vec<_>, Vec<_>) = on_its_host
            .filter_map(|route| route.spec.get_mut("rules")?.as_array_mut())
            .partition(|rules| rules.iter().any(|rule| rule.get("backendRefs").is_some()));
        let has_room = |rules: &&mut Vec<Value>| rules.len() + added.len() <= MAX_RULES;
        let stand_ins = if serving.iter().all(has_room) { Vec::new() } else { others };
        for rules in serving.into_iter().chain(stand_ins).filter(has_room) {
            rules.extend_from_slice(added);
        }
    }
    objects
}

struct InPlace<'a> {
    gateway: Gateway<'a>,
    emit: Emit<'a>,
}

impl Ground for InPlace<'_> {
    fn abilities(&self) -> Abilities {
        self.gateway.implementation.abilities()
    }

    fn emit(&self, twin: usize, route: &Route) -> Result<Vec<Manifest>, Problem> {
        // What cannot be refused is closed.
        Ok((self.emit)(twin, route).unwrap_or_default())
    }

    fn tables(&self, planned: &[Planned], hosts: &[&str]) -> Vec<Table> {
        let objects: Vec<_> = planned.iter().flat_map(with_refusals).collect();
        self.gateway.tables(objects.iter(), hosts)
    }

    fn height(&self, entry: &Entry) -> u64 {
        self.gateway.implementation.height(entry)
    }

    fn neighbour(&self, _: &Source, _: &str) -> Neighbour {
        Neighbour::Stranger
    }
}
