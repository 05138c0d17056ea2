use std::time::Duration;

use portico_api::Exposure;
use portico_kit::{Error, Key, Object, Outcome};

use crate::{
    controllers::Context,
    plan::{self, Child, ChildKind, Plan, Problem, Removal, RoutePlan, Snapshot},
};

/// No event tells when a webhook, a quota or a rival relents. The writer spaces out the actual writes.
const RETRY_REFUSED: Duration = Duration::from_secs(2);

/// Carries out a plan, and records in it what could not be written.
pub(super) struct Writes<'a> {
    pub(super) context: &'a Context,
    pub(super) key: &'a Key,
    /// When to try again what was refused.
    pub(super) retry: Option<Duration>,
}

impl Writes<'_> {
    pub(super) async fn plan(&mut self, plan: &mut Plan) -> Result<(), Error> {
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

    /// Deletes what is no longer wanted and releases what stays without us. Returns the first refusal.
    pub(super) async fn let_go(
        &self,
        removals: &[Removal],
        exposure: &Exposure,
        snapshot: &dyn Snapshot,
    ) -> Result<Option<(Problem, Error)>, Error> {
        let Context { caches, writer, .. } = self.context;
        let refusal = |kind, object: &Object, error: Error| {
            if error.is_transient() {
                Err(error)
            } else {
                Ok(Some((Problem::of_write("spec", kind, object.name(), &error), error)))
            }
        };
        for Removal { kind, object, .. } in removals {
            match writer.delete(caches.of(*kind), object).await {
                Ok(Outcome::Deleted) => tracing::info!("{}: deleted {kind} {}", self.key, object.name()),
                Ok(_) => {}
                Err(error) => return refusal(*kind, object, error),
            }
        }
        for release in plan::releases(exposure, snapshot) {
            if let Err(error) = writer.patch(caches.of(release.kind), &release.object, &release.patch).await {
                return refusal(release.kind, &release.object, error);
            }
        }
        Ok(None)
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
        let awaits_an_event = matches!(error, Error::NotOurs { .. } | Error::Immutable(_));
        if !(awaits_an_event && kind.is_watched_whoever_owns_it()) {
            self.retry = Some(RETRY_REFUSED);
        }
        Ok(Some(Problem::of_write(field, kind, name, &error)))
    }
}
