//! One pass over one Exposure: plan, write, review, report.

use std::time::Duration;

use jiff::Timestamp;
use portico_api::{
    Condition, ConditionStatus, DeletionPolicy, Exposure, ExposureSpec, ExposureStatus, RouteApi,
};
use portico_kit::{Error, Key, Next, Object};
use portico_plan as plan;
use portico_plan::{Child, Plan, Problem, Sink, Snapshot, write};

use super::{
    budget::Budget,
    echoes::{Echo, Echoes},
    host_locks::HostLocks,
};
use crate::controllers::{Certificates, Context, Live, fleet::Placement, read_exposure, sink::ClusterSink};

const AWAIT_TURN: Duration = Duration::from_millis(250);

pub(super) struct Reconciler<'a> {
    context: &'a Context,
    certificates: &'a Certificates<'a>,
    snapshot: Live<'a>,
    placement: Option<&'a Placement>,
    host_locks: HostLocks,
    echoes: Echoes,
    budget: Budget,
}

impl<'a> Reconciler<'a> {
    pub(super) fn new(
        context: &'a Context,
        certificates: &'a Certificates<'a>,
        placement: Option<&'a Placement>,
        echoes: Echoes,
    ) -> Self {
        let snapshot = Live { caches: &context.caches, cluster_domain: &context.settings.cluster_domain };
        Self {
            context,
            certificates,
            snapshot,
            placement,
            host_locks: HostLocks::default(),
            echoes,
            budget: Budget::default(),
        }
    }

    pub(super) async fn pass(&self, key: Key) -> Result<Next, Error> {
        let Context { caches, writer, .. } = self.context;
        let sink = ClusterSink {
            context: self.context,
            reader: &key,
            secrets: self.certificates.readable_secrets(),
        };
        let (object, exposure, plan, _held) = loop {
            caches.check_current(key.namespace())?;
            // The garbage collector sees to the children of a deleted Exposure.
            let Some(object) = caches.exposures().get(&key).filter(|object| self.context.is_staying(object))
            else {
                return Ok(Next::Idle);
            };
            let (exposure, unreadable) = read_exposure(&object);
            // The upgrade is about to delete it.
            if plan::followed_by(&exposure).is_some() {
                return Ok(Next::Idle);
            }
            // Waiting here would take a light one's place in the queue.
            let Some(share) = self.budget.take(key.namespace(), plan::weight(&exposure)) else {
                return Ok(Next::After(AWAIT_TURN));
            };
            let plan = match unreadable {
                None => plan::plan(&exposure, &self.snapshot, Timestamp::now()),
                Some(error) => Plan::frozen(
                    &exposure,
                    Problem::unsupported("spec", format_args!("cannot be read: {error}")),
                ),
            };
            if sink.catch_up().await? {
                continue;
            }
            if let Some(lock) = self.host_locks.lock(&exposure, &plan).await {
                break (object, exposure, plan, (lock, share));
            }
        };
        if self.is_being_orphaned(&object, &exposure, &plan).await? {
            return Ok(Next::Idle);
        }
        let writing = self.echoes.expect(&key, Echo::NewChild);
        let mut report = write::children(&exposure, &plan, &self.snapshot, &sink, Timestamp::now()).await?;
        drop(writing);
        let certificates = self.certificates.for_exposure(&object, &exposure, &report).await?;
        let renewal = certificates.requeue_after;
        report.problems.extend(certificates.problems);
        report.retirement_holds.extend(certificates.retirement_holds);
        let fleet = Placement::report(self.placement, &object, &exposure);
        report.clusters = fleet.clusters;
        report.problems.extend(fleet.problem);

        let now = Timestamp::now();
        let review = write::removals(&exposure, &mut report, &self.snapshot, &sink, now).await?;

        let earlier = exposure.status.clone().unwrap_or_default();
        if earlier != review.status {
            let is_settled = is_settled(&exposure.spec, &review.status);
            let reporting =
                is_settled.then(|| self.echoes.expect(&key, Echo::Status(review.status.clone().into())));
            writer.set_status(caches.exposures(), &object, &review.status).await?;
            drop(reporting);
            for event in plan::events(&earlier, &review) {
                writer.event(caches.exposures(), &object, &event).await;
            }
        }
        if let Some(error) = review.refusal {
            return Err(error);
        }
        let retirement = review.next().map(|due| due.duration_since(now).try_into().unwrap_or_default());
        Ok(report.retry.into_iter().chain(retirement).chain(renewal).min().map_or(Next::Idle, Next::After))
    }

    /// `kubectl delete --cascade=orphan` takes our reference off the children. If we saw that before the
    /// deletion itself and put it back, they would be collected after all.
    async fn is_being_orphaned(
        &self,
        object: &Object,
        exposure: &Exposure,
        plan: &Plan,
    ) -> Result<bool, Error> {
        let owner = plan::owner(exposure);
        let released = |child: &Child| {
            let live = self.snapshot.object(child.kind, child.intent.key());
            live.is_some_and(|live| {
                live.controller().is_none() && owner.owns(&live) && !plan::is_adopted(&live)
            })
        };
        if exposure.spec.deletion_policy == DeletionPolicy::Orphan || !plan.children().any(released) {
            return Ok(false);
        }
        let current = self.context.caches.exposures().fetch(object.key()).await?;
        Ok(current.is_none_or(|current| current.uid() != object.uid() || current.deleted().is_some()))
    }
}

/// Any other Exposure needs a second pass: what it waits for may have happened before its status said that it waits.
fn is_settled(spec: &ExposureSpec, status: &ExposureStatus) -> bool {
    let is_templated = spec.routes.iter().any(|route| route.hosts.is_empty());
    let waits = |route| {
        plan::is_migrating(route)
            || !route.holds.is_empty()
            || (is_templated && route.via != Some(RouteApi::Ingress))
    };
    status.condition(Condition::READY).is_some_and(|ready| ready.status == ConditionStatus::True)
        && !status.routes.iter().any(waits)
}
