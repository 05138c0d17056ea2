//! One pass over one Exposure: plan, write, review, report.

use std::time::Duration;

use jiff::Timestamp;
use portico_api::{DeletionPolicy, Exposure};
use portico_kit::{Error, Key, Next, Object, Outcome};

use super::host_locks::HostLocks;
use crate::{
    controllers::{Certificates, Context, Live, fleet::Placement, read_exposure},
    plan::{self, Child, ChildKind, Plan, Problem, RoutePlan, Snapshot},
};

/// No event tells when a webhook, a quota or a rival relents. The writer spaces out the actual writes.
const RETRY_REFUSED: Duration = Duration::from_secs(2);

pub(super) struct Reconciler<'a> {
    context: &'a Context,
    certificates: &'a Certificates<'a>,
    snapshot: Live<'a>,
    placement: Option<&'a Placement>,
    host_locks: HostLocks,
}

impl<'a> Reconciler<'a> {
    pub(super) fn new(
        context: &'a Context,
        certificates: &'a Certificates<'a>,
        placement: Option<&'a Placement>,
    ) -> Self {
        let snapshot = Live { caches: &context.caches, cluster_domain: &context.settings.cluster_domain };
        Self { context, certificates, snapshot, placement, host_locks: HostLocks::default() }
    }

    pub(super) async fn pass(&self, key: Key) -> Result<Next, Error> {
        let Context { caches, writer, .. } = self.context;
        let (object, exposure, mut plan, _host_lock) = loop {
            // The garbage collector sees to the children of a deleted Exposure.
            let Some(object) = caches.exposures().get(&key).filter(|object| object.deleted().is_none())
            else {
                return Ok(Next::Idle);
            };
            let (exposure, unreadable) = read_exposure(&object);
            let plan = match unreadable {
                None => plan::plan(&exposure, &self.snapshot, Timestamp::now()),
                Some(error) => Plan::frozen(
                    &exposure,
                    Problem::unsupported("spec", format_args!("cannot be read: {error}")),
                ),
            };
            if let Some(lock) = self.host_locks.lock(&exposure, &plan).await {
                break (object, exposure, plan, lock);
            }
        };
        if self.is_being_orphaned(&object, &exposure, &plan).await? {
            return Ok(Next::Idle);
        }
        let mut writes = Writes { context: self.context, key: &key, retry: None };
        writes.plan(&mut plan).await?;
        let renewal = self.certificates.for_exposure(&object, &exposure, &mut plan).await?;
        let fleet = Placement::report(self.placement, &object, &exposure);
        plan.clusters = fleet.clusters;
        plan.problems.extend(fleet.problem);

        let now = Timestamp::now();
        let review = plan::review(&exposure, &plan, &self.snapshot, now);
        for removal in &review.removals {
            if writer.delete(caches.of(removal.kind), &removal.object).await? == Outcome::Deleted {
                tracing::info!("{key}: deleted {} {}", removal.kind, removal.object.name());
            }
        }
        let earlier = exposure.status.unwrap_or_default();
        if earlier != review.status {
            writer.set_status(caches.exposures(), &object, &review.status).await?;
            for event in plan::news(&earlier, &review.status, &review.removals) {
                writer.event(caches.exposures(), &object, &event).await;
            }
        }
        let retirement = review.next.map(|due| due.duration_since(now).try_into().unwrap_or_default());
        Ok(writes.retry.into_iter().chain(retirement).chain(renewal).min().map_or(Next::Idle, Next::After))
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
            live.is_some_and(|live| live.controller().is_none() && owner.owns(&live))
        };
        if exposure.spec.deletion_policy == DeletionPolicy::Orphan || !plan.children().any(released) {
            return Ok(false);
        }
        let current = self.context.caches.exposures().fetch(object.key()).await?;
        Ok(current.is_none_or(|current| current.uid() != object.uid() || current.deleted().is_some()))
    }
}

/// Carries out a plan, and records in it what could not be written.
struct Writes<'a> {
    context: &'a Context,
    key: &'a Key,
    retry: Option<Duration>,
}

impl Writes<'_> {
    async fn plan(&mut self, plan: &mut Plan) -> Result<(), Error> {
        // Routes to a Service that is a stranger's, or lacks their port, would lead to the wrong place.
        if let Some(problem) = self.children("spec.service", plan.service.as_slice()).await? {
            plan.frozen = Some(problem);
            return Ok(());
        }
        for route in &mut plan.routes {
            self.route(route).await?;
        }
        Ok(())
    }

    async fn route(&mut self, route: &mut RoutePlan) -> Result<(), Error> {
        let Context { caches, writer, .. } = self.context;
        if let Some(aligned) = &route.aligned
            && let Some(patch) = &aligned.patch
        {
            let written = writer.patch(caches.of(ChildKind::Ingress), &aligned.ingress, patch).await;
            route.blocked =
                self.judge(&route.field, ChildKind::Ingress, &route.name, written.map(|_| Outcome::Updated))?;
        }
        if let Some(target) = &route.target {
            route.blocked = self.children(&route.field, &target.children).await?;
        }
        // DNS may still point at these, so they are kept up to date even while the new route fails.
        for replaced in &mut route.replaced {
            let failure = self.children(&route.field, &replaced.children).await?;
            replaced.stale = replaced.stale.take().or(failure);
        }
        Ok(())
    }

    /// Writes all of them, or none if the caches already show that one cannot be written.
    async fn children(&mut self, field: &str, children: &[Child]) -> Result<Option<Problem>, Error> {
        let Context { caches, writer, .. } = self.context;
        for child in children.iter().skip(1) {
            if let Err(error) = child.intent.compare(caches.of(child.kind).get(child.intent.key()).as_deref())
            {
                return self.judge(field, child.kind, child.name(), Err(error));
            }
        }
        for child in children {
            let written = writer.converge(caches.of(child.kind), &child.intent).await;
            if let Some(problem) = self.judge(field, child.kind, child.name(), written)? {
                return Ok(Some(problem));
            }
        }
        Ok(None)
    }

    /// A failure that says something about the object is a problem to report; any other ends the pass.
    fn judge(
        &mut self,
        field: &str,
        kind: ChildKind,
        name: &str,
        written: Result<Outcome, Error>,
    ) -> Result<Option<Problem>, Error> {
        let error = match written {
            Ok(Outcome::Unchanged) => return Ok(None),
            Ok(outcome) => {
                tracing::info!("{}: {outcome} {kind} {name}", self.key);
                return Ok(None);
            }
            Err(error) if error.is_transient() => return Err(error),
            Err(error) => error,
        };
        let is_watched = kind.carries_traffic() || kind == ChildKind::Service;
        let awaits_an_event =
            matches!(error, Error::NotOurs { .. } | Error::Terminating | Error::Immutable(_)) && is_watched;
        if !awaits_an_event {
            self.retry = Some(RETRY_REFUSED);
        }
        Ok(Some(Problem::of_write(field, kind, name, &error)))
    }
}
