//! Carrying out a plan: first what should exist, and only after a review of that, what should go.

mod batch;
mod outdated;
mod recorder;
mod routes;
mod stale_twins;
mod upkeep;

use std::time::Duration;

use jiff::Timestamp;
use portico_api::{EXPOSURE_LABEL, Exposure};
use portico_kit::{Error, Object};
use portico_translate::{ChildKind, annotations::ADOPTED_ANNOTATION};
pub use recorder::{Change, Recorder};
use serde_json::{Value, json};
pub use upkeep::ca_copy_patch;

use super::{
    Child, LiveObject, Plan, Review, Snapshot,
    desired::plan_service,
    gather::Input,
    grace,
    review::{releases, review},
    succession::Succession,
};
use crate::report::{Report, Writing, explain};

/// No event tells when a webhook, a quota or a rival relents. The kit spaces out the actual writes.
const RETRY_REFUSED: Duration = Duration::from_secs(2);

/// Where writes go. Each shows in the snapshot once it returns.
#[expect(async_fn_in_trait, reason = "all passes run on one thread")]
pub trait Sink {
    /// Whether nothing is sent, so that no controller will answer and nothing is waited for.
    const IS_FORECAST: bool;

    async fn converge(&self, child: &Child) -> Result<(), Error>;
    async fn patch(&self, kind: ChildKind, object: &Object, patch: &Value) -> Result<(), Error>;
    async fn delete(&self, kind: ChildKind, object: &Object) -> Result<(), Error>;

    /// Says that the cause of the child's last refusal is gone.
    fn forget_refusal(&self, _child: &Child) {}

    /// Reads what the snapshot was just asked and did not know, and says whether there was any such thing.
    async fn catch_up(&self) -> Result<bool, Error> {
        Ok(false)
    }
}

/// Writes what should exist. A failure that says something about an object is reported; any other is returned.
pub async fn children<'a, S: Sink>(
    exposure: &Exposure,
    plan: &'a Plan,
    snapshot: &dyn Snapshot,
    sink: &S,
    now: Timestamp,
) -> Result<Report<'a>, Error> {
    let mut report = Report { is_forecast: S::IS_FORECAST, ..Report::new(plan) };
    if let Some(service) = &plan.service
        && let Err(error) = sink.converge(service).await
    {
        report.refuse(Writing::Exposure, "spec.service", service.kind, service.name(), error)?;
    }
    // Routes to a Service that is a stranger's, or lacks their port, would lead to the wrong place.
    if report.frozen().is_some() {
        return Ok(report);
    }
    for route in &plan.routes {
        if let Some(aligned) = &route.aligned
            && let Some(patch) = &aligned.patch
            && let Err(error) = sink.patch(ChildKind::Ingress, &aligned.ingress, patch).await
        {
            report.refuse(
                Writing::Route(&route.name),
                &route.field,
                ChildKind::Ingress,
                &route.name,
                error,
            )?;
        }
    }
    let input = Input::new(exposure, snapshot);
    report.drop_ca_copies(&input, sink).await?;
    let succession = Succession::new(&input, plan, (!S::IS_FORECAST).then_some(now));
    report.write_routes(&succession, sink).await?;
    // The routes may have left those ports by now.
    if let Some(Ok((Some(service), wait))) = plan.keeps_ports.then(|| plan_service(&input)) {
        if !S::IS_FORECAST {
            report.problems.extend(wait);
        }
        if let Err(error) = sink.converge(&service).await {
            report.refuse(Writing::Exposure, "spec.service", service.kind, service.name(), error)?;
        }
    }
    Ok(report)
}

/// Closes what must not serve, deletes what is no longer wanted, releases what stays without us, and gives the status after that.
pub async fn removals<S: Sink>(
    exposure: &Exposure,
    report: &mut Report<'_>,
    snapshot: &dyn Snapshot,
    sink: &S,
    now: Timestamp,
) -> Result<Review, Error> {
    let input = &Input::new(exposure, snapshot);
    report.close_outdated(input, sink).await?;
    report.close_stale_twins(input, sink).await?;
    report.refresh_ca_copies(input, sink).await?;
    if !report.is_forecast {
        report.retry_refused_routes(input, sink, now).await?;
    }
    let mut reviewed = review(exposure, report, snapshot, now);
    while sink.catch_up().await? {
        reviewed = review(exposure, report, snapshot, now);
    }
    if reviewed.awaits_ingress {
        report.retry_within(RETRY_REFUSED);
    }
    if let Some(lag) = reviewed.awaits_gateway {
        report.retry_within(lag);
    }
    let let_go = async {
        let removed = reviewed.removals.iter().map(|removal| &removal.live);
        let (mut routes, others): (Vec<_>, Vec<_>) = removed.partition(|live| live.kind.carries_traffic());
        // A route that goes must not get the requests of a narrower one, which may have had a guard.
        routes.sort_by_cached_key(|live| {
            live.forwarded().iter().map(|rule| rule.path.len()).min().unwrap_or(usize::MAX)
        });
        // A guard stays until its route has gone, which someone's finalizer may put off.
        let is_guarding =
            |live: &&LiveObject| live.kind.api().is_some() && has_lingering_route(exposure, snapshot, live);
        for live in routes.into_iter().chain(others.into_iter().filter(|live| !is_guarding(live))) {
            let removed = if live.kind.is_named_by_routes() && !S::IS_FORECAST {
                sink.patch(live.kind, &live.object, &grace::begin(now)).await
            } else {
                sink.delete(live.kind, &live.object).await
            };
            removed.map_err(|error| (live.clone(), error))?;
        }
        let unmarked = json!({"metadata": {"labels": {EXPOSURE_LABEL: null}, "annotations": {ADOPTED_ANNOTATION: null}}});
        let given_back = reviewed.given_back.iter().map(|live| (live.clone(), unmarked.clone()));
        for (live, patch) in releases(exposure, snapshot).into_iter().chain(given_back) {
            sink.patch(live.kind, &live.object, &patch).await.map_err(|error| (live, error))?;
        }
        Ok(())
    };
    let Err((live, error)) = let_go.await else { return Ok(reviewed) };
    report.refuse(Writing::Exposure, "spec", live.kind, live.object.name(), error.clone())?;
    Ok(Review { refusal: Some(error), ..review(exposure, report, snapshot, now) })
}

/// Whether the route that `live` was made for has an object in that API which is deleted, and not yet gone.
fn has_lingering_route(exposure: &Exposure, snapshot: &dyn Snapshot, live: &LiveObject) -> bool {
    let input = Input::new(exposure, snapshot);
    let kinds =
        ChildKind::ALL.into_iter().filter(|kind| kind.carries_traffic() && kind.api() == live.kind.api());
    kinds
        .flat_map(|kind| input.children(kind))
        .any(|route| route.object.deleted().is_some() && route.route_name() == live.route_name())
}

impl<'a> Report<'a> {
    fn refuse(
        &mut self,
        step: Writing<'a>,
        field: &str,
        kind: ChildKind,
        name: &str,
        error: Error,
    ) -> Result<(), Error> {
        if error.is_transient() {
            return Err(error);
        }
        let awaits_an_event = matches!(error, Error::NotOurs { .. } | Error::Immutable(_));
        if !(awaits_an_event && kind.is_watched_whoever_owns_it()) {
            self.retry_within(RETRY_REFUSED);
        }
        self.refusals.push((step, explain(field, kind, name, &error)));
        Ok(())
    }
}
