//! What should exist.

mod align;
mod certificates;
mod child;
mod choice;
mod gateway;
mod holds;
mod outside;
mod route;
mod service;
mod target;
#[cfg(test)]
mod tests;
mod twin;

use std::{collections::BTreeSet, sync::Arc};

pub use certificates::CertificateRequest;
pub use child::{Child, gateway_class_kind, kit_kind};
pub(crate) use child::{applied, stored};
pub(crate) use gateway::{Attaching, attached_to, certificate_rivals};
use jiff::Timestamp;
pub use outside::assume_ingresses;
pub(crate) use outside::{Coverage, coverage};
use portico_api::{Exposure, Reason, Retire, RouteApi, Written};
use portico_kit::Object;
use portico_translate::emit::gateway::Pace;
pub(crate) use service::plan as plan_service;
pub use service::referred_services;
pub(crate) use target::route_service_ca;
pub(crate) use twin::{close_for_guards, close_for_successors, close_frozen, guarded_paths, is_readable};

use super::{LiveObject, Problem, Snapshot, gather::Input, policy};

pub fn plan(exposure: &Exposure, snapshot: &dyn Snapshot, now: Timestamp) -> Plan {
    plan_for(&Input::new(exposure, snapshot), now)
}

fn plan_for(input: &Input<'_>, now: Timestamp) -> Plan {
    let exposure = input.exposure;
    if let Some(error) = exposure.validate().into_iter().next() {
        return Plan::frozen(exposure, Problem::new(Reason::Rejected, error.field, error.message));
    }
    if exposure.spec.follows.is_some() {
        return Plan::frozen(
            exposure,
            Problem::new(Reason::Rejected, "spec.follows", "nothing reads this; remove it"),
        );
    }
    let class = match policy::exposure_class(input) {
        Ok(class) => class,
        Err(problem) => return Plan::frozen(exposure, problem),
    };
    let mut plan = Plan { class_name: class.name.clone(), ..Plan::default() };
    match class.check_exposure(input).and_then(|()| service::plan(input)) {
        Ok((service, wait)) => (plan.service, plan.keeps_ports) = (service, wait.is_some()),
        Err(problem) => return Plan { frozen: Some(problem), ..plan },
    }
    route::plan_all(input, &class, now, &mut plan);
    plan
}

/// What should exist for one Exposure.
#[derive(Default)]
pub struct Plan {
    /// The class in use, if it exists.
    pub class_name: Option<String>,
    /// What is wrong with the Exposure as a whole. Then nothing is written, and nothing removed.
    pub frozen: Option<Problem>,
    pub service: Option<Child>,
    /// Whether the Service has ports only for the sake of live routes.
    pub keeps_ports: bool,
    /// To be written only once the Service is.
    pub routes: Vec<RoutePlan>,
    pub certificates: Vec<CertificateRequest>,
    /// What had to be assumed, offline.
    pub assumptions: BTreeSet<String>,
}

impl Plan {
    pub fn frozen(exposure: &Exposure, problem: Problem) -> Self {
        let class_name = exposure.status.as_ref().and_then(|status| status.class_name.clone());
        Self { class_name, frozen: Some(problem), ..Self::default() }
    }

    pub fn children(&self) -> impl Iterator<Item = &Child> {
        self.service.iter().chain(self.routes.iter().flat_map(RoutePlan::children))
    }
}

/// What should exist for the routes of one name.
#[derive(Default)]
pub struct RoutePlan {
    pub name: String,
    /// The first of those routes, as in `spec.routes[0]`.
    pub field: String,
    pub class_name: Option<String>,
    /// Why nothing is written for it. What is live stays as it is.
    pub blocked: Option<Problem>,
    /// The host that it is blocked for, as another namespace has it.
    pub refused_host: Option<String>,
    /// What binds its objects.
    pub written: Option<Written>,
    /// The objects in the API that it should be in.
    pub target: Option<ApiObjects>,
    /// The objects in the APIs that it is leaving.
    pub replaced: Vec<ApiObjects>,
    /// Why it is not in an API that its class offers, or is not all served there.
    pub holds: Vec<Problem>,
    /// A digest of each guard that it asks for.
    pub guards: Vec<String>,
    /// What it does, whatever the API.
    pub route: Option<portico_translate::Route>,
    pub retire: Option<Retire>,
    pub hosts: Vec<String>,
    pub url: Option<String>,
    /// For `alignOnly`: someone else's Ingress.
    pub aligned: Option<Aligned>,
}

/// A route in one API.
pub struct ApiObjects {
    pub api: RouteApi,
    pub children: Vec<Child>,
    /// How whatever serves them takes changes.
    pub pace: Pace,
    /// Whether `children` are all that it should have, and not just none for want of a plan.
    pub is_current: bool,
    /// The routes that stand in for `children`.
    pub hand_made: Vec<LiveObject>,
    /// The paths left to an older Ingress's twin.
    pub shadowed: Vec<String>,
    /// Why some paths are refused.
    pub closed: Vec<String>,
    /// A digest of each guard at the old address for whose sake some are.
    pub closed_for: Vec<String>,
    /// A guard that is weaker here than at the old address. It holds the move, and closes nothing.
    pub weakened: Option<Problem>,
    /// What must exist before `children` are written.
    pub awaits: Option<Problem>,
    /// Why the live objects are not being kept up to date.
    pub stale: Option<Problem>,
    /// For a replaced route: what its status should tell, short of a problem.
    pub remark: Option<String>,
    /// For a replaced route: something on it would be lost, so it is not retired.
    pub held: bool,
}

pub struct Aligned {
    pub ingress: Arc<Object>,
    pub patch: Option<serde_json::Value>,
}

impl ApiObjects {
    fn new(api: RouteApi) -> Self {
        Self {
            api,
            children: Vec::new(),
            pace: Pace::default(),
            is_current: false,
            hand_made: Vec::new(),
            shadowed: Vec::new(),
            closed: Vec::new(),
            closed_for: Vec::new(),
            weakened: None,
            awaits: None,
            stale: None,
            remark: None,
            held: false,
        }
    }
}

impl RoutePlan {
    /// Whether the route may use `host`, which it names at `field`.
    fn claim(
        &mut self,
        input: &Input<'_>,
        class: &policy::Class,
        host: &str,
        field: &str,
    ) -> Result<(), Problem> {
        policy::claims::check(input, class, host, field).inspect_err(|problem| {
            self.refused_host = (problem.reason == Reason::HostConflict).then(|| host.to_owned());
        })
    }

    pub fn apis(&self) -> impl Iterator<Item = &ApiObjects> {
        self.target.iter().chain(&self.replaced)
    }

    pub fn children(&self) -> impl Iterator<Item = &Child> {
        self.apis().flat_map(|objects| &objects.children)
    }
}

fn url(secure: bool, host: &str, path: &str) -> Option<String> {
    let scheme = if secure { "https" } else { "http" };
    (!host.is_empty() && !host.starts_with('*'))
        .then(|| format!("{scheme}://{host}{}", if path == "/" { "" } else { path }))
}
