//! Every decision about an Exposure, as pure functions of a [`Snapshot`] and the time.
//!
//! [`plan`] says what should exist. Once that has been written, [`review`] says what may go and what the
//! status is. The operator, `render` and `diff` all call these two.

mod align;
mod annotations;
mod child;
mod choice;
mod claims;
pub(crate) mod fleet;
mod news;
mod observed;
mod offline;
mod policy;
mod problem;
mod resolve;
mod review;
mod route;
mod routes;
mod service;
mod snapshot;
mod status;
#[cfg(test)]
mod tests;
mod verdict;

use std::{collections::BTreeSet, sync::Arc};

pub(crate) use annotations::{is_bookkeeping, value_matters};
pub(crate) use child::{Child, ChildKind};
pub(crate) use claims::granted;
use jiff::Timestamp;
pub(crate) use news::news;
pub(crate) use observed::{LiveRoute, hosts_of};
pub(crate) use offline::Offline;
pub(crate) use policy::allows_host;
use portico_api::{ClusterStatus, DeletionPolicy, EXPOSURE_LABEL, Exposure, Issuer, Reason};
use portico_kit::{Key, Object, Owner};
pub(crate) use problem::Problem;
pub(crate) use review::{Removal, review};
pub(crate) use route::RoutePlan;
pub(crate) use service::{ServiceView, referred_services};
pub(crate) use snapshot::{Lookup, NamespaceLabels, Snapshot, Support};
pub(crate) use status::is_migrating;

/// What should exist for one Exposure.
#[derive(Default)]
pub(crate) struct Plan {
    /// The class in use, if it exists.
    pub(crate) class_name: Option<String>,
    /// What is wrong with the Exposure as a whole. Then nothing is written, and nothing removed.
    pub(crate) frozen: Option<Problem>,
    pub(crate) service: Option<Child>,
    /// To be written only once the Service is.
    pub(crate) routes: Vec<RoutePlan>,
    pub(crate) certificates: Vec<CertificateRequest>,
    /// What the members say of their copies.
    pub(crate) clusters: Vec<ClusterStatus>,
    /// What else keeps it from being ready, without holding up a write.
    pub(crate) problems: Vec<Problem>,
    /// What had to be assumed, offline.
    pub(crate) assumptions: Vec<String>,
}

/// A route's `tls.issue`. It does not depend on the route API.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct CertificateRequest {
    pub(crate) field: String,
    pub(crate) secret: String,
    pub(crate) hosts: BTreeSet<String>,
    pub(crate) issuer: Option<Issuer>,
}

impl Plan {
    pub(crate) fn children(&self) -> impl Iterator<Item = &Child> {
        self.service.iter().chain(self.routes.iter().flat_map(RoutePlan::children))
    }

    /// Everything that keeps the Exposure from being as asked.
    pub(crate) fn all_problems(&self) -> impl Iterator<Item = &Problem> {
        self.frozen.iter().chain(self.routes.iter().flat_map(RoutePlan::problems)).chain(&self.problems)
    }

    /// Whether something was left undecided, so that what it may have asked for has to stay.
    pub(crate) fn is_partial(&self) -> bool {
        self.frozen.is_some() || self.routes.iter().any(|route| route.blocked.is_some())
    }

    /// The Secrets of routes that could not be planned. Their certificates must keep the names they have.
    pub(crate) fn undecided_secrets(&self, exposure: &Exposure) -> Vec<String> {
        let secret = |route: &portico_api::Route| {
            let name = route.name.as_deref().unwrap_or(exposure.name());
            self.routes.iter().find(|planned| planned.name == name && planned.target.is_none())?;
            resolve::secret_name(name, route.tls.as_ref().filter(|tls| tls.issue)?)
        };
        exposure.spec.routes.iter().filter_map(secret).collect()
    }
}

/// What every step of planning works from.
struct Subject<'a> {
    exposure: &'a Exposure,
    key: Key,
    owner: Owner,
    snapshot: &'a dyn Snapshot,
}

impl<'a> Subject<'a> {
    fn new(exposure: &'a Exposure, snapshot: &'a dyn Snapshot) -> Self {
        let key = Key::new(exposure.metadata.namespace.as_deref().unwrap_or_default(), exposure.name());
        Self { exposure, key, owner: owner(exposure), snapshot }
    }

    /// Our objects in every route API, less those on their way out.
    fn live_routes(&self) -> Vec<LiveRoute> {
        let of_kind = |kind: &ChildKind| {
            let kind = *kind;
            self.snapshot
                .children(kind, &self.owner)
                .into_iter()
                .map(move |object| LiveRoute { kind, object })
        };
        ChildKind::ROUTING.iter().flat_map(of_kind).filter(|live| live.object.deleted().is_none()).collect()
    }

    fn owner_of(&self, object: &Object) -> bool {
        object.namespace() == self.key.namespace() && self.owner.owns(object)
    }

    /// The stranger's object of this name that `adopt` lets us take over.
    fn adoptable(&self, kind: ChildKind, name: &str) -> Option<Arc<Object>> {
        let object =
            self.exposure.spec.adopt.then(|| self.snapshot.object(kind, &self.key.sibling(name)))??;
        // An orphaning Exposure's children have no controller, but are its own for as long as it exists.
        let claimed = object.labels().get(EXPOSURE_LABEL).map(|name| self.key.sibling(name));
        (object.controller().is_none() && !claimed.is_some_and(|key| self.snapshot.exposure_exists(&key)))
            .then_some(object)
    }
}

pub(crate) fn owner(exposure: &Exposure) -> Owner {
    let owner = Owner::of(exposure, EXPOSURE_LABEL);
    if exposure.spec.deletion_policy == DeletionPolicy::Orphan { owner.orphaning() } else { owner }
}

pub(crate) fn plan(exposure: &Exposure, snapshot: &dyn Snapshot, now: Timestamp) -> Plan {
    let subject = Subject::new(exposure, snapshot);
    try_plan(&subject, now).unwrap_or_else(|problem| Plan::frozen(exposure, problem))
}

impl Plan {
    pub(crate) fn frozen(exposure: &Exposure, problem: Problem) -> Self {
        let class_name = exposure.status.as_ref().and_then(|status| status.class_name.clone());
        Self { class_name, frozen: Some(problem), ..Self::default() }
    }
}

fn try_plan(subject: &Subject<'_>, now: Timestamp) -> Result<Plan, Problem> {
    let exposure = subject.exposure;
    if let Some(error) = exposure.validate().into_iter().next() {
        return Err(Problem::new(Reason::Rejected, error.field, error.message));
    }
    let class = policy::exposure_class(subject)?;
    let service = policy::check_exposure(subject, &class).and_then(|()| service::plan(subject));
    let mut plan = Plan { class_name: class.name.clone(), ..Plan::default() };
    match service {
        Ok(service) => plan.service = service,
        Err(problem) => return Ok(Plan { frozen: Some(problem), ..plan }),
    }
    route::plan_all(subject, &class, now, &mut plan);
    Ok(plan)
}
