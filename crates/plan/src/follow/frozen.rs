//! A twin that stays as it is must still not serve what a guard has come to refuse.

use std::collections::BTreeSet;

use portico_api::RouteApi;
use portico_translate::{
    ChildKind, Route,
    emit::{Target, emit, gateway::Stored},
    fit::{self, OldHost, Weight},
    host::Source,
    names::{short_hash, twin_name},
};

use super::{
    ClassPlan, Member, Part, State, Tenures,
    group::hosts_served,
    old::{Old, Tables},
    serving, target,
};
use crate::{
    LiveObject, Snapshot, closing,
    desired::attached_to,
    host::{
        new_side::{NewSide, stored},
        old_side,
    },
    observe::{gateway_parts::implementation, was_accepted},
    policies,
};

/// The routes of one twin that stay, as they were before any was closed.
struct Kept<'a> {
    place: usize,
    member: &'a Member,
    live: Vec<&'a LiveObject>,
    written: Vec<LiveObject>,
}

/// A state of the other twins, beside which those that stay must open nothing.
#[derive(Clone)]
struct Others<'a> {
    /// Their refusals that are in force and stay so. Some, such as that of `..%2F`, are in one twin for all on a host.
    refusals: Vec<&'a LiveObject>,
    going: Vec<&'a LiveObject>,
    coming: Vec<Stored>,
}

/// Gives each twin the patches for its routes that stay. `uncompared` are the hosts whose tables are of no use.
pub(super) fn close(
    part: &Part,
    (old, tables, uncompared): (&Old, &Tables, &BTreeSet<String>),
    tenures: &Tenures,
    snapshot: &dyn Snapshot,
    plan: &mut ClassPlan,
) {
    // No guard of the class's can be seen in a table.
    let defaults = &part.class.spec.defaults;
    let has_guards = defaults.access != portico_api::Access::default() || !defaults.filters.is_empty();
    let of_class = has_guards.then(|| short_hash(&format!("{:?} {:?}", defaults.access, defaults.filters)));
    plan.hosts.values_mut().for_each(|host| host.guards.extend(of_class.clone()));
    let all = kept(part, plan);
    if all.is_empty() {
        return;
    }
    let readable = |tables: &[OldHost]| -> Vec<_> {
        tables.iter().filter(|host| !uncompared.contains(&host.name)).cloned().collect()
    };
    let (usual, with_the_unusable) =
        (readable(&tables.all), readable(&tables.all[tables.with_the_unusable..]));
    let now = Others::now(part, plan);
    let once_written = now.once_written(part, plan);
    let states = [Some(now), once_written];
    let with_openings = |others| (opening_routes(part, &all, &others, &usual, snapshot), others);
    let states: Vec<_> = states.into_iter().flatten().map(with_openings).collect();
    let mut behind = BTreeSet::new();
    for twin in &all {
        let mut routes = twin.starting_point(part.has_lost_its_guards || plan.is_fallback());
        let hosts = if old.unusable.contains_key(&twin.member.key()) { &with_the_unusable } else { &usual };
        for (opening, others) in &states {
            if opening.iter().flatten().any(|source| routes.iter().any(|route| route.is(source))) {
                routes = close_in_place(part, twin, routes, others, hosts, snapshot);
            }
        }
        let lifts_a_guard = policies::lifted_gateway_guard(&twin.member.live, snapshot).is_some();
        for ((live, written), route) in twin.live.iter().zip(&twin.written).zip(routes) {
            let hosts = hosts_served(live);
            let is_compared = is_read(live.kind)
                && states.iter().all(|(opening, _)| opening.is_some())
                && !hosts.iter().any(|host| uncompared.contains(host));
            let has_a_new_guard = |host: &String| {
                let Some(known) = known_guards(host, tenures) else { return false };
                let of_tables = || plan.hosts.get(host).is_some_and(|host| !host.guards.is_subset(&known));
                of_class.as_ref().is_some_and(|guard| !known.contains(guard)) || (!is_compared && of_tables())
            };
            let newly_guarded: Vec<_> = hosts.into_iter().filter(has_a_new_guard).collect();
            let spec = match newly_guarded.first() {
                Some(_) if is_read(live.kind) => fit::closed(&route).spec,
                Some(_) => closing::closed(live.kind, route.spec),
                None if lifts_a_guard && is_read(live.kind) => fit::closed(&route).spec,
                None => route.spec,
            };
            behind.extend(newly_guarded);
            let patch = closing::patch(live, written, &spec);
            plan.twins[twin.place].patches.extend(patch.map(|patch| ((*live).clone(), patch)));
        }
    }
    for host in behind {
        plan.hosts.entry(host.clone()).or_default().guards = known_guards(&host, tenures).unwrap_or_default();
    }
}

/// Gives the plan the routes that stay, for the order of its writes, and adds them to its new side: those on a host
/// with no other twin took no part in the fitting. ingress-nginx too serves the last version of an Ingress that it drops.
pub(super) fn add_outdated(part: &Part, old: &Old, snapshot: &dyn Snapshot, plan: &mut ClassPlan) {
    let Some(new) = &mut plan.new else { return };
    let frozen =
        part.members.iter().zip(&plan.twins).filter(|(_, twin)| {
            matches!(twin.state, State::Frozen) && !old.unusable.contains_key(&twin.ingress)
        });
    let mut routes: Vec<_> = frozen.flat_map(|(member, _)| member.routes()).cloned().collect();
    routes.retain(|live| live.is_at_a_gateway() && was_accepted(&live.object));
    plan.frozen = routes.iter().map(old_side::source).collect();
    new.add_live(routes, &[], snapshot);
}

impl<'a> Others<'a> {
    fn now(part: &'a Part, plan: &ClassPlan) -> Self {
        let mut refusals = Vec::new();
        for (member, twin) in part.members.iter().zip(&plan.twins) {
            let stays = |live: &&LiveObject| match &twin.state {
                State::Wanted(wanted) => wanted.iter().any(|wanted| wanted.is_written_as(live)),
                State::Frozen => true,
                State::Leaving => false,
            };
            let in_force = member.routes().filter(|live| live.is_refusal() && was_accepted(&live.object));
            refusals.extend(in_force.filter(stays));
        }
        Self { refusals, going: Vec::new(), coming: Vec::new() }
    }

    /// Nothing if no route of theirs can go, and so leave its requests to one that stays. Once the server has refused
    /// a write, only deletions are counted on.
    fn once_written(&self, part: &'a Part, plan: &ClassPlan) -> Option<Self> {
        let mut others = self.clone();
        for (member, twin) in part.members.iter().zip(&plan.twins) {
            match &twin.state {
                State::Leaving => {}
                State::Wanted(wanted) if plan.api == Some(RouteApi::Gateway) && !plan.is_fallback() => {
                    others.coming.extend(wanted.iter().map(|wanted| wanted.stored.clone()));
                }
                State::Wanted(_) | State::Frozen => continue,
            }
            others.going.extend(member.routes().filter(|live| live.is_at_a_gateway()));
        }
        (!others.going.is_empty()).then_some(others)
    }
}

impl Kept<'_> {
    /// Its routes before this pass closes any. They stay closed while the guards that closed them cannot be read, and
    /// in a second plan, which would undo what the first did.
    fn starting_point(&self, stays_closed: bool) -> Vec<Stored> {
        let each = self.live.iter().zip(&self.written);
        let routes = each.map(|(live, written)| if stays_closed { *live } else { written });
        routes.map(|route| stored(route.kind, &route.object)).collect()
    }
}

/// All of a frozen twin's routes, and any twin's in an API that its class has left: DNS may point at those.
fn kept<'a>(part: &'a Part, plan: &ClassPlan) -> Vec<Kept<'a>> {
    let each = part.members.iter().zip(&plan.twins).enumerate().map(|(place, (member, twin))| {
        let stays = |live: &&LiveObject| match twin.state {
            State::Frozen => true,
            State::Wanted(_) => live.kind.api() != plan.api,
            State::Leaving => false,
        };
        let live: Vec<_> = member.routes().filter(stays).collect();
        Kept { place, member, written: live.iter().map(|live| closing::as_written(live)).collect(), live }
    });
    each.filter(|kept| !kept.live.is_empty()).collect()
}

fn is_read(kind: ChildKind) -> bool {
    matches!(kind, ChildKind::HttpRoute | ChildKind::GrpcRoute)
}

fn has_guards(hosts: &[OldHost]) -> bool {
    hosts.iter().any(OldHost::has_guards)
}

fn known_guards(host: &str, tenures: &Tenures) -> Option<BTreeSet<String>> {
    let found = tenures.get(host)?.moves.iter().find(|found| found.status.granted)?;
    Some(found.status.guards.iter().cloned().collect())
}

/// The Gateway that `twins` are on, with them as they were written.
fn new_side(
    part: &Part,
    twins: &[&Kept<'_>],
    others: &Others<'_>,
    hosts: &[OldHost],
    snapshot: &dyn Snapshot,
) -> Option<(NewSide, Vec<Stored>)> {
    let first = twins.first()?.member;
    let settings = attached_to(&part.class.spec, &first.live);
    let implementation = implementation(&settings, &first.source.namespace, first.live.iter(), snapshot);
    let replaced = twins.iter().flat_map(|twin| &twin.live).chain(&others.going);
    let replaced: BTreeSet<_> = replaced.map(|live| (live.kind, live.object.key())).collect();
    let routes = twins.iter().flat_map(|twin| &twin.written).filter(|live| live.is_at_a_gateway());
    let routes: Vec<_> = routes.map(|live| stored(live.kind, &live.object)).collect();
    let neighbours = serving::neighbours(hosts, snapshot)
        .chain(others.refusals.iter().copied().cloned())
        .filter(|live| !replaced.contains(&(live.kind, live.object.key())));
    // Another that stays may lose the rules that it was given in place, if it counts on this one's.
    let neighbours = neighbours.map(|live| closing::as_written(&live));
    let mut new = NewSide::new(
        (&settings, &first.source.namespace),
        implementation,
        neighbours,
        &[&*routes, &others.coming].concat(),
        snapshot,
    );
    let namespaces: Vec<_> = twins.iter().map(|twin| twin.member.source.namespace.as_str()).collect();
    new.add_policies(&namespaces, snapshot, |_| true);
    new.add(others.coming.clone());
    // It may be back at any moment.
    if matches!(snapshot.gateway(new.key()), portico_translate::Lookup::Absent) {
        new.assume_the_gateway();
    }
    Some((new, routes))
}

/// The routes that open something. Nothing if that cannot be told.
fn opening_routes(
    part: &Part,
    all: &[Kept<'_>],
    others: &Others<'_>,
    hosts: &[OldHost],
    snapshot: &dyn Snapshot,
) -> Option<BTreeSet<Source>> {
    let twins: Vec<_> =
        all.iter().filter(|twin| twin.live.iter().any(|live| live.is_at_a_gateway())).collect();
    if !has_guards(hosts) {
        return Some(BTreeSet::new());
    }
    let Some((new, routes)) = new_side(part, &twins, others, hosts, snapshot) else {
        return Some(BTreeSet::new());
    };
    let (routes, mut opening) = (routes.iter().collect::<Vec<_>>(), BTreeSet::new());
    for host in hosts {
        let findings = new.ask(snapshot, |gateway| gateway.findings(&routes, host)).ok()?;
        let opened = findings.into_iter().filter(|finding| finding.weight == Weight::Opens);
        opening.extend(opened.filter_map(|finding| finding.difference.new.source.as_deref().cloned()));
    }
    Some(opening)
}

/// `routes`, with further rules that refuse, or else without the backends of theirs.
fn close_in_place(
    part: &Part,
    twin: &Kept<'_>,
    routes: Vec<Stored>,
    others: &Others<'_>,
    hosts: &[OldHost],
    snapshot: &dyn Snapshot,
) -> Vec<Stored> {
    let Some((new, _)) = new_side(part, &[twin], others, hosts, snapshot) else { return routes };
    let source = &twin.member.source;
    let route =
        Route { namespace: source.namespace.clone(), name: twin_name(&source.name), ..Route::default() };
    let settings = attached_to(&part.class.spec, &twin.member.live);
    let live: Vec<_> =
        twin.member.live.iter().filter(|live| live.kind.api() == Some(RouteApi::Gateway)).cloned().collect();
    let target = Target::Gateway(target::on_gateway(&part.class.spec, &settings, &route, &live, snapshot));
    let mut frozen =
        fit::Twin { route, stands_for: vec![source.clone()], duty: fit::Duty::Guards, frozen: routes };
    new.ask(snapshot, |gateway| {
        fit::close_in_place(&mut frozen, hosts, gateway, &|_, route| emit(route, &target))
    });
    frozen.frozen
}
