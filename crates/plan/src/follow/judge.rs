//! Where each of a group's hosts stands, once its twins are written.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use jiff::Timestamp;
use portico_api::{ConditionStatus, HoldReason, MoveStatus, Phase, RouteApi};
use portico_kit::{Key, Object};
use portico_translate::{
    ChildKind, Lookup,
    fit::{Finding, Weight},
    follow::{Cause, Hold},
    names::short_hash,
};

use super::{
    ClassPlan, Group, Plan, Tenures, Twin, WriteOutcome, backlog,
    digests::{seen, seen_class_named},
    members::source_of,
    publish,
    tenure::Tenure,
    verdict::{HostVerdict, phase},
};
use crate::{
    Host, LiveObject, Snapshot, gateway_addresses,
    host::{doubts, new_side::stored},
    is_migrating,
    pacing::time_to_serve,
};

const FILTER_PERIOD: Duration = Duration::from_secs(20);
const MISSING_FILTER_PERIOD: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Judged {
    /// Each Move as it should be. One with no status is to go.
    pub moves: Vec<(Key, Option<MoveStatus>)>,
    /// The Ingresses that are to have these addresses.
    pub addresses: Vec<(Arc<Object>, BTreeSet<String>)>,
    /// When time alone changes the verdict.
    pub retry: Option<Duration>,
}

pub(super) struct Judge<'a> {
    pub(super) plan: &'a Plan,
    written: &'a WriteOutcome,
    pub(super) tenures: &'a Tenures,
    pub(super) snapshot: &'a dyn Snapshot,
    pub(super) now: Timestamp,
    retry: Option<Duration>,
}

pub fn judge(
    group: &Group,
    plan: &Plan,
    written: &WriteOutcome,
    snapshot: &dyn Snapshot,
    now: Timestamp,
) -> Judged {
    let tenures = &Tenures::read(group, snapshot, now);
    let mut judge = Judge { plan, written, tenures, snapshot, now, retry: None };
    let mut twins_on = BTreeMap::<&str, Vec<_>>::new();
    for (class, twin) in
        plan.classes.iter().flat_map(|class| class.twins.iter().map(move |twin| (class, twin)))
    {
        for host in &twin.hosts {
            twins_on.entry(host).or_default().push((class, twin));
        }
    }
    let mut verdicts = BTreeMap::new();
    for (host, tenure) in tenures.iter() {
        let twins = twins_on.remove(host.as_str()).unwrap_or_default();
        if !twins.is_empty() || is_moving(host, snapshot) {
            verdicts.insert(host.as_str(), judge.host(host, tenure, &twins));
        }
    }
    let published = publish::published(plan, &verdicts, tenures, snapshot);
    let mut moves = Vec::new();
    for (host, tenure) in tenures.iter() {
        moves.extend(judge.moves(host, tenure, verdicts.get(host.as_str()), &published));
    }
    let addresses = published.into_values().filter(|(_, addresses)| !addresses.is_empty()).collect();
    Judged { moves, addresses, retry: judge.retry }
}

/// Whether an Exposure's route on the host is between two APIs, is held, or has left an Ingress behind there.
fn is_moving(host: &str, snapshot: &dyn Snapshot) -> bool {
    let has_an_ingress = || snapshot.routes_serving(host).iter().any(|live| live.kind == ChildKind::Ingress);
    let exposures = snapshot.exposures_serving(host).into_iter().filter_map(|key| snapshot.exposure(&key));
    exposures.into_iter().any(|exposure| {
        let mut routes = exposure.status.iter().flat_map(|status| &status.routes);
        routes.any(|route| {
            let is_elsewhere = route.via.is_some_and(|via| via != RouteApi::Ingress);
            route.hosts.iter().any(|name| name == host)
                && (is_migrating(route) || !route.holds.is_empty() || (is_elsewhere && has_an_ingress()))
        })
    })
}

impl Judge<'_> {
    fn host(&mut self, name: &str, tenure: &Tenure, twins: &[(&ClassPlan, &Twin)]) -> HostVerdict {
        let followed = twins.iter().map(|(_, twin)| twin.ingress.clone()).collect();
        let mut standing = HostVerdict { followed, ..HostVerdict::default() };
        let classes: Vec<_> = self
            .plan
            .classes
            .iter()
            .filter(|class| twins.iter().any(|(twin_class, _)| twin_class.name == class.name))
            .collect();
        for class in &classes {
            let Some(planned) = class.hosts.get(name) else { continue };
            standing.holds.extend(planned.holds.iter().cloned());
            standing.borrows_nothing |= planned.borrows_nothing;
            standing.guards.extend(planned.guards.iter().cloned());
            standing.differences.extend(planned.differences.iter().map(ToString::to_string));
            standing.classes.push(class.seen.clone());
        }
        // Anything else about a host that is this large would take long to find out.
        if standing.is_too_large() {
            let gateways = classes.iter().filter_map(|class| self.gateway(class));
            standing.new_addresses.extend(gateways.flat_map(|gateway| gateway_addresses(&gateway)));
        } else {
            self.add_live(name, &classes, twins, &mut standing);
        }
        let is_outdated = |(class, twin): &(&ClassPlan, &Twin)| {
            self.snapshot.object(ChildKind::Ingress, &twin.ingress).as_deref().map(seen) != twin.seen
                || (twin.ingress == twins[0].1.ingress
                    && seen_class_named(&class.name, self.snapshot) != class.seen.seen)
        };
        if twins.iter().any(is_outdated) {
            standing.holds.push(Hold::told(None, HoldReason::Pending, "it has changed since it was planned"));
        }
        let has_moved = tenure.is_published || classes.iter().any(|class| self.is_controller_gone(class));
        // Then a stranger's Ingress has no effect, and so holds only itself.
        let counts = |hold: &&Hold| !(has_moved && hold.cause == Cause::HostConflict);
        let was_served = tenure.moves.iter().any(|found| found.status.phase > Phase::Pending);
        let is_only_in_doubt =
            standing.holds.iter().filter(counts).all(|hold| hold.reason() == HoldReason::Unread);
        if is_only_in_doubt
            && !was_served
            && let Some(delay) = backlog::wait(&Host::new(name, self.snapshot), self.now)
        {
            self.wake_within(delay);
            let text = "the Gateway serves its new routes once it has reported on all of them";
            standing.holds.push(Hold::told(None, HoldReason::Pending, text));
        }
        if tenure.is_published {
            standing.old_addresses.retain(|address| !standing.new_addresses.contains(address));
        }
        self.add_doubts(name, tenure, &classes, &mut standing);
        standing.phase = phase(standing.holds.iter().filter(counts));
        standing
    }

    fn is_controller_gone(&self, class: &ClassPlan) -> bool {
        self.snapshot.follow_status(&class.name).is_some_and(|status| status.is_gone)
    }

    /// Adds what the live objects say: the twins', the Gateway's, and those of the host's other routes.
    fn add_live(
        &mut self,
        name: &str,
        classes: &[&ClassPlan],
        twins: &[(&ClassPlan, &Twin)],
        standing: &mut HostVerdict,
    ) {
        for (class, twin) in twins {
            let unwritten = self.written.holds.get(&twin.ingress).cloned();
            standing.holds.extend(unwritten.or_else(|| self.unaccepted(name, class, twin)));
        }
        let host = Host::new(name, self.snapshot);
        let api = classes.iter().find_map(|class| class.api);
        let is_settled = standing.holds.is_empty();
        let verdict = host.verdict_beside(&standing.followed, api, is_settled);
        standing
            .holds
            .extend(verdict.blockers.into_iter().map(|(text, reason)| Hold::told(None, reason, text)));
        let notes = verdict.notes.into_iter().map(|note| format!("Portico {note}; run portico verify"));
        standing.holds.extend(notes.map(|text| Hold::told(None, HoldReason::Unread, text)));
        (standing.old_addresses, standing.new_addresses) = (verdict.old_addresses, verdict.new_addresses);
        for secret in &verdict.certificates {
            let (fault, lasts) = doubts::dates(secret, self.snapshot, self.now);
            standing.holds.extend(fault.map(|text| Hold::told(None, HoldReason::Listener, text)));
            if let Some(delay) = lasts {
                self.wake_within(delay);
            }
        }
        standing.holds.extend(verdict.doubts);
        self.check_filters(&host, standing);
        for class in classes {
            if standing.holds.iter().all(|hold| hold.reason() == HoldReason::Unread) {
                standing.holds.extend(self.refused_from_above(&host, class));
            }
            // A host that has no rule needs no route.
            if let Some(gateway) = self.gateway(class)
                && is_settled
                && standing.new_addresses.is_empty()
            {
                standing.new_addresses.extend(gateway_addresses(&gateway));
            }
        }
        if is_settled && api == Some(RouteApi::Gateway) && standing.new_addresses.is_empty() {
            standing.holds.push(Hold::told(None, HoldReason::Pending, "the Gateway reports no address"));
        }
    }

    fn gateway(&self, class: &ClassPlan) -> Option<Arc<Object>> {
        match self.snapshot.gateway(class.new.as_ref()?.key()) {
            Lookup::Found(gateway) => Some(gateway),
            Lookup::Absent | Lookup::Unknown => None,
        }
    }

    /// The first of the twin's objects for the host that is not in force.
    fn unaccepted(&mut self, host: &str, class: &ClassPlan, twin: &Twin) -> Option<Hold> {
        let lag = class.new.as_ref().map(|new| new.implementation().pace().lag).unwrap_or_default();
        let (mut waiting, mut longest_left) = (None, None);
        for wanted in twin.wanted() {
            let mut hosts = wanted.stored.hostnames().peekable();
            if hosts.peek().is_some() && hosts.all(|name| name != host) {
                continue;
            }
            let (kind, key) = (wanted.child.kind, wanted.child.intent.key());
            let acceptance = self
                .snapshot
                .object(kind, key)
                .map(|object| LiveObject { kind, object }.acceptance(self.snapshot));
            let acceptance = acceptance.unwrap_or_default();
            let left = time_to_serve(acceptance.since, lag, self.now);
            longest_left = longest_left.max(left);
            let object = format!("{kind} {}, for Ingress {}", key.name(), twin.ingress.name());
            let told = |reason, text: String| Some(Hold::told(Some(&source_of(&twin.ingress)), reason, text));
            match (acceptance.accepted, acceptance.message) {
                (ConditionStatus::True, None) if left.is_none() => {}
                (ConditionStatus::False | ConditionStatus::True, Some(why)) => {
                    return told(
                        HoldReason::Rejected,
                        format!("the Gateway refuses {object}: {why}; see its status"),
                    );
                }
                _ => {
                    waiting = told(
                        HoldReason::Pending,
                        format!("the twin of Ingress {} is not served yet", twin.ingress.name()),
                    );
                }
            }
        }
        if let Some(delay) = longest_left {
            self.wake_within(delay);
        }
        waiting
    }

    /// A wider twin refuses a guarded host's requests until it has seen that host's own twin.
    fn refused_from_above(&self, host: &Host<'_>, class: &ClassPlan) -> Option<Hold> {
        let mut refusals = host.refusals_from_above();
        refusals.retain(|live| crate::observe::named_hosts(live.kind, &live.object).contains(&host.name));
        if refusals.is_empty() {
            return None;
        }
        let table = class.old.iter().find(|table| table.name == host.name)?;
        let refusals: Vec<_> = refusals.iter().map(|live| stored(live.kind, &live.object)).collect();
        let twins = class.twins.iter().flat_map(Twin::wanted).map(|wanted| &wanted.stored);
        let objects: Vec<_> = twins.chain(&refusals).collect();
        let findings =
            class.new.as_ref()?.ask(self.snapshot, |gateway| gateway.findings(&objects, table)).ok()?;
        // What no rule of an Ingress has stays refused, as the host's own twin would refuse it.
        let counts =
            |finding: &&Finding| finding.weight == Weight::Changes && !finding.difference.old.is_unrouted;
        findings.iter().filter(counts).find_map(|finding| {
            let taker = finding.difference.new.source.as_deref()?;
            let text = format!("{} {} still refuses requests for {}", taker.kind, taker.name, host.name);
            refusals
                .iter()
                .any(|refusal| refusal.is(taker))
                .then(|| Hold::told(None, HoldReason::Pending, text))
        })
    }

    /// No watch reports a change to these, so they are looked at again and again.
    fn check_filters(&mut self, host: &Host<'_>, standing: &mut HostVerdict) {
        for (kind, key) in host.filters() {
            let (reason, text) = match self.snapshot.filter(kind, &key) {
                Lookup::Found(()) => {
                    self.wake_within(FILTER_PERIOD);
                    continue;
                }
                Lookup::Absent => (
                    HoldReason::Missing,
                    format!("a filter names {kind} {key}, which is not there; create it"),
                ),
                Lookup::Unknown => (HoldReason::Pending, format!("{kind} {key} has not been read yet")),
            };
            self.wake_within(MISSING_FILTER_PERIOD);
            standing.holds.push(Hold::told(None, reason, text));
        }
    }

    /// Adds what only `verify` can show, unless that has passed since it last changed.
    fn add_doubts(&self, name: &str, tenure: &Tenure, classes: &[&ClassPlan], standing: &mut HostVerdict) {
        let unread = |text: &str| Hold::told(None, HoldReason::Unread, format!("{text}; run portico verify"));
        for class in if standing.is_too_large() { &[] } else { classes } {
            let Some(old) = class.old.iter().find(|old| old.name == name) else { continue };
            let trust = class.new.as_ref().map(|new| new.implementation().trust()).unwrap_or_default();
            standing.holds.extend(doubts::of(
                old.plain_table().entries.iter(),
                trust,
                &class.class,
                self.snapshot,
            ));
            if class.hosts.get(name).is_some_and(|planned| planned.rests_on_balancer) {
                standing.holds.push(unread(
                    "its TLS may end at a load balancer, which the Gateway must trust as ingress-nginx did",
                ));
            }
        }
        if !self.snapshot.sees_every_namespace() {
            standing.holds.push(unread(
                "the operator sees only some namespaces, and another's route may take requests",
            ));
        }
        let is_a_doubt = |hold: &Hold| hold.reason() == HoldReason::Unread;
        let gateways: Vec<_> =
            classes.iter().filter_map(|class| Some(self.gateway(class)?.uid().to_owned())).collect();
        let doubts: Vec<_> = standing.holds.iter().filter(|hold| is_a_doubt(hold)).collect();
        standing.digest = short_hash(&format!("{gateways:?} {:?} {doubts:?}", standing.guards));

        let has_another_address = !standing.old_addresses.is_subset(&standing.new_addresses);
        let publishes = classes
            .iter()
            .any(|class| class.class.follow.as_ref().is_some_and(|follow| follow.publish_address));
        if publishes && has_another_address && !tenure.is_published {
            standing.holds.push(unread("publishAddress would move the host by itself"));
        }
        let is_verified = tenure.moves.iter().any(|found| found.verified.as_ref() == Some(&standing.digest));
        let has_no_choice =
            !has_another_address && classes.iter().any(|class| self.is_controller_gone(class));
        if is_verified || has_no_choice {
            standing.holds.retain(|hold| !is_a_doubt(hold));
        }
    }

    pub(super) fn wake_within(&mut self, delay: Duration) {
        self.retry = Some(self.retry.map_or(delay, |earlier| earlier.min(delay)));
    }
}
