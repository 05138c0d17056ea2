//! One class's twins on a group's hosts: which Ingresses get one on which hosts, and which stay as they are.

use std::collections::{BTreeMap, BTreeSet};

use portico_api::{EXPOSURE_LABEL, HoldReason, RouteApi};
use portico_kit::{Key, Object};
use portico_translate::{
    ChildKind,
    fit::{self, WhatCounts},
    follow::{Cause, Hold, Limit},
    guards,
    host::{Action, Source},
};

use super::{
    ClassPlan, HostPlan, Member, Part, Standing, State, Tenures, Twin, Wanted,
    attempt::{Draft, Setback},
    digests::{seen, seen_class_named},
    findings, frozen,
    guard_digests::digests_of_guards,
    members::key_of,
    old::{Old, Rivals},
    planner::Planner,
    serving, target,
};
use crate::{
    LiveObject, Snapshot,
    host::old_side,
    observe::ingress_class,
    policy::follow::{as_nginx, may_share_controller, opts_out},
    services_of,
};

pub(super) fn plan(
    part: &Part,
    refused: &BTreeSet<Key>,
    tenures: &Tenures,
    snapshot: &dyn Snapshot,
) -> ClassPlan {
    let plan = plan_beside(Rivals::All, part, refused, tenures, snapshot);
    let has = |host: &HostPlan, cause: Cause| host.holds.iter().any(|hold| hold.cause == cause);
    // Another tenant's pattern must not keep a host's twins from following.
    if plan.hosts.values().any(|host| has(host, Cause::TooComplex) && has(host, Cause::HostConflict)) {
        return plan_beside(Rivals::Guarded, part, refused, tenures, snapshot);
    }
    plan
}

fn plan_beside(
    rivals: Rivals,
    part: &Part,
    refused: &BTreeSet<Key>,
    tenures: &Tenures,
    snapshot: &dyn Snapshot,
) -> ClassPlan {
    let name = part.class.name.clone().unwrap_or_default();
    let mut plan =
        ClassPlan { name, class: part.class.spec.clone(), refused: refused.clone(), ..ClassPlan::default() };
    plan.seen.name.clone_from(&plan.name);
    plan.seen.seen = seen_class_named(&plan.name, snapshot);
    plan.seen.waive.clone_from(&plan.class.waive);
    plan.seen.guarded = part.has_lost_its_guards || !guards::of_controller(&plan.class, |_| None).is_empty();
    let hosts = hosts_to_read(part);
    let old = Old::read(part, &hosts, rivals, tenures, snapshot);
    let services = &|namespace: &str, name: &str| snapshot.service(&Key::new(namespace, name));
    let controller = old.controller(services);
    let tables = old.tables(services, &hosts, snapshot, &mut plan.assumptions);
    let class = as_nginx(part.class.spec.clone());
    let mut planner = Planner {
        part,
        class: &class,
        old: &old,
        controller: &controller,
        tables: &tables.all,
        services,
        snapshot,
        frozen: BTreeSet::new(),
        hosts: vec![Vec::new(); part.members.len()],
        uncompared: BTreeSet::new(),
        withheld: BTreeMap::new(),
    };
    planner.admit(refused, tenures, &mut plan);
    let mut drafts = Vec::new();
    match target::api_of(&plan.name, &plan.class, snapshot) {
        Ok(api) => (plan.api, drafts) = (Some(api), planner.settle(api, tenures, &mut plan)),
        Err(hold) => planner.freeze_all(&hold, &mut plan),
    }
    plan.twins = planner.twins(drafts, &mut plan);
    planner.note_loans(tenures, &mut plan);
    frozen::close(part, (&old, &tables, &planner.uncompared), tenures, snapshot, &mut plan);
    frozen::add_outdated(part, &old, snapshot, &mut plan);
    plan.old = tables.all;
    plan
}

/// An Ingress with too many hosts to read has tables only where others need them.
fn hosts_to_read(part: &Part) -> BTreeSet<String> {
    let few = part.members.iter().filter(|member| member.hosts.len() <= Limit::Hosts.most());
    few.flat_map(|member| member.hosts.iter().cloned())
        .chain(part.members.iter().flat_map(Member::live_hosts))
        .collect()
}

impl<'a> Planner<'a> {
    /// Decides which members get a twin on which hosts, before anything is built.
    fn admit(&mut self, refused: &BTreeSet<Key>, tenures: &Tenures, plan: &mut ClassPlan) {
        let mut lent = BTreeMap::<_, BTreeSet<_>>::new();
        for (host, source) in self.entries().into_keys().filter(|(host, _)| tenures.get(host).is_some()) {
            lent.entry(source).or_default().insert(host.to_owned());
        }
        // A canary has no entry, and nor has an Ingress whose paths older ones have. They count on an alias all the same.
        for (host, _) in tenures.iter() {
            for source in self.controller.behind_alias(host) {
                lent.entry(source).or_default().insert(host.clone());
            }
        }
        for (place, member) in self.members().iter().enumerate() {
            // Another Ingress's alias gets this one's paths too.
            let aliases = lent.remove(&member.source).unwrap_or_default();
            let mut hosts = member.hosts.clone();
            hosts.extend(aliases.into_iter().filter(|alias| !member.hosts.contains(alias)));
            let cause = match &member.standing {
                Standing::Followed(_) => self.old.unusable.get(&member.key()).cloned(),
                Standing::Unfollowed => Some(Cause::NotFollowed),
                Standing::Gone => continue,
            };
            for host in hosts {
                if !tenures.admits(&host, &member.source.namespace, self.class) {
                    plan.hold(&host, Hold::new(Some(&member.source), Cause::HostConflict));
                } else if let Some(cause) = &cause {
                    plan.hold(&host, Hold::new(Some(&member.source), cause.clone()));
                } else if self.old.ingress(&member.key()).is_none() {
                    let text = format!("Ingress {} cannot be read; apply it again", member.source.name);
                    plan.hold(&host, Hold::told(Some(&member.source), HoldReason::Uncarried, text));
                } else {
                    self.hosts[place].push(host);
                }
            }
            if cause.is_some() || refused.contains(&member.key()) {
                self.frozen.insert(place);
            }
        }
    }

    fn freeze(&mut self, place: usize, hold: &Hold, plan: &mut ClassPlan) {
        self.frozen.insert(place);
        for host in &self.hosts[place] {
            plan.hold(host, hold.clone());
        }
    }

    fn freeze_all(&mut self, hold: &Hold, plan: &mut ClassPlan) {
        for place in 0..self.members().len() {
            self.freeze(place, hold, plan);
        }
    }

    /// Plans until no host gets its first twin while something on it is left behind.
    fn settle(&mut self, api: RouteApi, tenures: &Tenures, plan: &mut ClassPlan) -> Vec<Draft<'a>> {
        let (started, mut withheld) = (self.started(tenures), BTreeSet::new());
        for host in self
            .hosts
            .iter()
            .flatten()
            .collect::<BTreeSet<_>>()
            .into_iter()
            .filter(|host| !started.contains(*host))
        {
            if let Some(guarded) = serving::foreign_guard(host, self.class, self.snapshot) {
                let text = format!(
                    "{guarded} is of another class and has a guard, and may be served at the same address; give the classes different addresses, or waive that guard"
                );
                plan.hold(host, Hold::told(Some(&old_side::source(&guarded)), HoldReason::Uncarried, text));
            }
        }
        loop {
            let mut found = ClassPlan::default();
            let attempt = self.attempt(api, &withheld, &mut found);
            let is_blocked = |host: &&String| {
                let holds = [&*plan, &found].into_iter().filter_map(|plan| plan.hosts.get(*host));
                let is_blocking = |hold: &Hold| findings::blocks_a_first_twin(hold, self.snapshot);
                holds.flat_map(|host| &host.holds).any(is_blocking)
            };
            let wanted: BTreeSet<_> = self.hosts.iter().flatten().collect();
            let waiting =
                wanted.into_iter().filter(|host| !started.contains(*host) && !withheld.contains(*host));
            let blocked: BTreeSet<_> = waiting.filter(is_blocked).cloned().collect();
            match attempt {
                Err(Setback::Twin(place, hold)) => self.freeze(place, &hold, plan),
                Err(Setback::TooComplex(host)) => self.stop_comparing(&host, plan),
                Ok(drafts) if blocked.is_empty() => {
                    found.hosts.into_iter().for_each(|(host, found)| plan.add(&host, found));
                    plan.new = found.new;
                    return drafts;
                }
                Ok(drafts) => {
                    self.withheld.extend(drafts.into_iter().map(|draft| (draft.place, draft.built)));
                    for host in blocked {
                        plan.add(&host, found.hosts.remove(&host).unwrap_or_default());
                        withheld.insert(host);
                    }
                }
            }
        }
    }

    /// A host keeps the certificate that it borrowed when it moved, but borrows none later.
    fn note_loans(&self, tenures: &Tenures, plan: &mut ClassPlan) {
        for (host, planned) in &mut plan.hosts {
            let has_moved =
                self.part.is_controller_gone || tenures.get(host).is_some_and(|tenure| tenure.is_published);
            let lender = self.controller.certificate(host).map(|(lender, _)| &lender.namespace);
            planned.borrows_nothing =
                has_moved && lender.is_none_or(|namespace| tenures.admits(host, namespace, self.class));
        }
    }

    /// The hosts whose twins follow, whatever holds them.
    fn started(&self, tenures: &Tenures) -> BTreeSet<String> {
        let published = tenures.published();
        let of_published = self.members().iter().filter(|member| published.contains(&member.key()));
        let started = tenures.iter().filter(|(_, tenure)| tenure.is_started || self.part.is_controller_gone);
        started.map(|(host, _)| host).chain(of_published.flat_map(|member| &member.hosts)).cloned().collect()
    }

    /// With nothing to open, a host's twins go on without being fitted. Otherwise its live rules stay.
    fn stop_comparing(&mut self, host: &str, plan: &mut ClassPlan) {
        let hold = Hold::new(None, Cause::TooComplex);
        let tables = self.tables.iter().filter(|table| table.name == host).flat_map(|table| &table.tables);
        let is_at_risk = tables.flat_map(|table| &table.entries).any(|entry| {
            entry.is_guarded() || matches!(&entry.action, Action::Forward(to) if !to.rewrites.is_empty())
        });
        let is_again = !self.uncompared.insert(host.to_owned());
        for place in 0..self.members().len() {
            if is_again || (is_at_risk && self.hosts[place].iter().any(|name| name == host)) {
                self.freeze(place, &hold, plan);
            }
        }
        plan.hold(host, hold);
    }

    /// The Services of the Ingresses on `host` that can get no twin yet.
    fn services_with_no_twin(&self, host: &str) -> BTreeSet<Key> {
        let places: BTreeMap<_, _> = self.members().iter().map(Member::key).zip(0..).collect();
        let has_no_twin = |ingress: &Object| match places.get(ingress.key()) {
            Some(place) => {
                self.frozen.contains(place) && self.members()[*place].routes().all(LiveObject::is_refusal)
            }
            None => {
                !opts_out(ingress)
                    && ingress.labels().get(EXPOSURE_LABEL).is_none()
                    && may_share_controller(self.class, ingress_class(ingress).as_deref())
            }
        };
        let routes = self.snapshot.routes_serving(host);
        let waiting =
            routes.iter().filter(|live| live.kind == ChildKind::Ingress && has_no_twin(&live.object));
        waiting.flat_map(|live| services_of(&live.object)).collect()
    }

    /// Whether an Ingress beside the one that has gone leads to a Service of its twin's, and can get no twin yet.
    /// `known` keeps what was found of each host.
    fn awaits_a_successor(&self, gone: &Member, known: &mut BTreeMap<String, BTreeSet<Key>>) -> bool {
        let is_served = |service: &Key| {
            service.namespace() == gone.source.namespace
                && gone.live.iter().any(|live| !live.ports_of(service.name()).is_empty())
        };
        gone.live_hosts().collect::<BTreeSet<_>>().into_iter().any(|host| {
            known
                .entry(host)
                .or_insert_with_key(|host| self.services_with_no_twin(host))
                .iter()
                .any(is_served)
        })
    }

    fn twins(&mut self, drafts: Vec<Draft<'_>>, plan: &mut ClassPlan) -> Vec<Twin> {
        let uid = |ingress: &Source| {
            Some(self.snapshot.object(ChildKind::Ingress, &key_of(ingress))?.uid().to_owned())
        };
        for table in self
            .tables
            .iter()
            .filter(|table| table.counts != WhatCounts::Filters)
            .filter(|table| self.members().iter().any(|member| member.hosts.contains(&table.name)))
        {
            plan.hosts.entry(table.name.clone()).or_default().guards.extend(digests_of_guards(table, uid));
        }
        let mut drafts: BTreeMap<_, _> = drafts.into_iter().map(|draft| (draft.place, draft)).collect();
        let (mut twins, mut awaiting) = (Vec::new(), BTreeMap::new());
        for (place, member) in self.members().iter().enumerate() {
            let (built, manifests) = match drafts.remove(&place) {
                Some(draft) => (draft.built, draft.manifests),
                None => (self.withheld.remove(&place).unwrap_or_default(), Vec::new()),
            };
            let wanted = manifests.into_iter().map(|manifest| Wanted::new(member, manifest, self.snapshot));
            let state = match wanted.collect::<Result<Vec<_>, _>>() {
                _ if matches!(member.standing, Standing::Gone) => {
                    if self.awaits_a_successor(member, &mut awaiting) {
                        State::Frozen
                    } else {
                        State::Leaving
                    }
                }
                _ if self.frozen.contains(&place) => State::Frozen,
                Ok(wanted) => State::Wanted(wanted),
                Err(hold) => {
                    self.hosts[place].iter().for_each(|host| plan.hold(host, hold.clone()));
                    State::Frozen
                }
            };
            let is_kept = member.hosts.is_empty() && matches!(state, State::Frozen);
            let mut hosts = if is_kept { member.live_hosts().collect() } else { member.hosts.clone() };
            hosts.extend(self.hosts[place].iter().filter(|host| !member.hosts.contains(host)).cloned());
            // Each gets a Move, and one that is too large may have thousands.
            if self.old.unusable.contains_key(&member.key()) {
                hosts.truncate(Limit::Hosts.most());
            }
            twins.push(Twin {
                ingress: member.key(),
                hosts,
                is_followed: matches!(member.standing, Standing::Followed(_)),
                seen: self.snapshot.object(ChildKind::Ingress, &member.key()).as_deref().map(seen),
                state,
                patches: Vec::new(),
                handling: built
                    .route
                    .hosts()
                    .map(|host| (host.clone(), fit::handling(&built.route, host)))
                    .collect(),
                tuning: built.tuning,
                for_others: built.route.annotations.all,
                asked: built.asked,
            });
        }
        twins
    }
}

impl ClassPlan {
    fn add(&mut self, host: &str, found: HostPlan) {
        found.holds.into_iter().for_each(|hold| self.hold(host, hold));
        let planned = self.hosts.entry(host.to_owned()).or_default();
        planned.differences.extend(found.differences);
        planned.rests_on_balancer |= found.rests_on_balancer;
    }
}
