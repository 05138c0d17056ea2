//! One pass over one group of hosts: plan, write, judge, report.

use std::{
    collections::BTreeSet,
    rc::Rc,
    sync::Arc,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use portico_api::Phase;
use portico_kit::{Cache, Error, Key, Next, Priority, Queue};
use portico_plan as plan;
use portico_plan::{
    ChildKind, Sink, Snapshot, follow,
    follow::{Following, Group, Judged, Plan, WriteOutcome},
};

use super::{
    absences::Absences, moves::Moves, plans::Plans, publisher::Publisher, rests::Rests, triggers::Signals,
};
use crate::controllers::{Context, Live, sink::ClusterSink};

/// After this many further plans, the twins that still wait to close a path count as refused too. Otherwise a webhook
/// that is down would cost a plan for each.
const MAX_TRIES: usize = 2;

pub(super) struct Reconciler<'a> {
    context: &'a Context,
    secrets: Option<&'a Cache>,
    queue: &'a Queue,
    signals: Arc<Signals>,
    snapshot: Live<'a>,
    absences: Absences,
    plans: Plans,
    publisher: Publisher,
    rests: Rests,
}

impl<'a> Reconciler<'a> {
    pub(super) fn new(
        context: &'a Context,
        secrets: Option<&'a Cache>,
        queue: &'a Queue,
        signals: Arc<Signals>,
    ) -> Self {
        Self {
            context,
            secrets,
            queue,
            signals,
            snapshot: Live { caches: &context.caches, cluster_domain: &context.settings.cluster_domain },
            absences: Absences::default(),
            plans: Plans::default(),
            publisher: Publisher::default(),
            rests: Rests::default(),
        }
    }

    pub(super) async fn pass(&self, key: Key) -> Result<Next, Error> {
        if let Some(left) = self.rests.left(&key, Instant::now()) {
            return Ok(Next::After(left));
        }
        let Some(group) = self.group_led_by(&key)? else { return Ok(Next::Idle) };
        // A group with followed Ingresses may have a path to close, and so never rests. Its key is an Ingress's.
        for host in &group.hosts {
            self.rests.end(&Group::key_of(host));
        }
        let moves = Moves { context: self.context, signals: &self.signals };
        if let Some(next) = moves.release(&group, &self.snapshot).await? {
            return Ok(next);
        }
        let sink = ClusterSink { context: self.context, reader: &key, secrets: self.secrets };
        let changes = self.signals.changes() + self.context.caches.certificates.changes();
        let plan = match self.plans.take(&key, changes) {
            Some(plan) => plan,
            None => Rc::new(self.plan(&group, &BTreeSet::new(), &sink).await?),
        };
        let (lingering, absence) = self.absences.lingering(&group);
        let written = self.write(&group, &plan, &lingering, &sink).await?;

        let judge = || follow::judge(&group, &plan, &written, &self.snapshot, Timestamp::now());
        let started = Instant::now();
        let mut judged = judge();
        let took = started.elapsed();
        while sink.catch_up().await? {
            judged = judge();
        }
        let Judged { moves: statuses, addresses, retry } = judged;
        let verdicts = || statuses.iter().flat_map(|(_, status)| status);
        let is_on_its_way =
            !written.holds.is_empty() || verdicts().any(|status| status.phase == Phase::Pending);
        // Time alone ends a namespace's claim to a host that it has left, and so outdates the plan.
        let keeps_its_plan = is_on_its_way && verdicts().all(|status| status.vacated.is_none());
        // What has been published is remembered before anyone can act on it.
        let needs_another_look = moves.write(statuses).await?;
        let mut pauses = Vec::new();
        for (ingress, addresses) in addresses {
            pauses.extend(self.publisher.publish(self.context, &ingress, &addresses).await?);
        }
        if group.ingresses.is_empty() {
            self.rests.begin(&key, took, Instant::now());
        }
        if keeps_its_plan && !needs_another_look {
            self.plans.keep(&key, changes, plan);
        }
        let at_once = needs_another_look.then_some(Duration::ZERO);
        let waits = [written.retry, retry, absence, at_once].into_iter().flatten().chain(pauses);
        Ok(waits.min().map_or(Next::Idle, Next::After))
    }

    /// The group of an Ingress or a host. If it is planned under another key, that one is queued instead.
    fn group_led_by(&self, key: &Key) -> Result<Option<Group>, Error> {
        self.context.caches.check_current(key.namespace())?;
        let classes = Following::all(&self.snapshot);
        if let Some(nearer) = Group::nearer(key, &classes, &self.snapshot) {
            self.queue.push(nearer, Priority::Normal);
            return Ok(None);
        }
        let group = Group::around(key, &classes, &self.snapshot);
        match group.leader() {
            Some(leader) if leader == *key => Ok(Some(group).filter(|group| !group.has_a_follower)),
            Some(leader) => {
                self.queue.push(leader, Priority::Normal);
                Ok(None)
            }
            // It is not followed, but may bear on hosts that are.
            None => {
                self.absences.forget(key);
                let ingress = self.snapshot.object(ChildKind::Ingress, key);
                for host in ingress.iter().flat_map(|ingress| plan::hosts_of(ChildKind::Ingress, ingress)) {
                    self.queue.push(Group::key_of(&host), Priority::Normal);
                }
                Ok(None)
            }
        }
    }

    async fn plan(
        &self,
        group: &Group,
        refused: &BTreeSet<Key>,
        sink: &ClusterSink<'_>,
    ) -> Result<Plan, Error> {
        loop {
            let plan = follow::plan_without(group, refused, &self.snapshot, Timestamp::now());
            if !sink.catch_up().await? {
                return Ok(plan);
            }
        }
    }

    /// Where a twin cannot be written, its live routes and its neighbours' must still refuse what it would have.
    async fn write(
        &self,
        group: &Group,
        plan: &Plan,
        lingering: &BTreeSet<Key>,
        sink: &ClusterSink<'_>,
    ) -> Result<WriteOutcome, Error> {
        let written = follow::write(plan, lingering, &self.snapshot, sink, Timestamp::now()).await?;
        let Some(leader) = group.leader() else { return Ok(written) };
        let (mut refused, mut newly_refused) = (BTreeSet::new(), written.refused.clone());
        for round in 1.. {
            if newly_refused.is_subset(&refused) {
                break;
            }
            refused.append(&mut newly_refused);
            // Its Ingresses may have changed during the writes.
            let group = Group::around(&leader, &Following::all(&self.snapshot), &self.snapshot);
            let (plan, (lingering, _)) =
                (self.plan(&group, &refused, sink).await?, self.absences.lingering(&group));
            let again = follow::write(&plan, &lingering, &self.snapshot, sink, Timestamp::now()).await?;
            if !again.unclosed.is_empty() && !again.refused.is_subset(&refused) {
                newly_refused = again.refused;
                if round >= MAX_TRIES {
                    newly_refused.extend(again.unclosed);
                }
            }
        }
        Ok(written)
    }
}
