//! What planning gives.

use std::{collections::BTreeSet, sync::Arc};

use portico_api::{ClusterStatus, Exposure, Issuer, Retire, RouteApi};
use portico_kit::Object;

use super::{Child, Problem};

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
    pub(crate) fn frozen(exposure: &Exposure, problem: Problem) -> Self {
        let class_name = exposure.status.as_ref().and_then(|status| status.class_name.clone());
        Self { class_name, frozen: Some(problem), ..Self::default() }
    }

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
}

/// What should exist for the routes of one name.
#[derive(Default)]
pub(crate) struct RoutePlan {
    pub(crate) name: String,
    /// The first of those routes, as in `spec.routes[0]`.
    pub(crate) field: String,
    pub(crate) class_name: Option<String>,
    /// Why nothing is written for it. What is live stays as it is.
    pub(crate) blocked: Option<Problem>,
    /// The objects in the API that it should be in.
    pub(crate) target: Option<Expression>,
    /// The objects in the APIs that it is leaving.
    pub(crate) replaced: Vec<Expression>,
    pub(crate) retire: Option<Retire>,
    pub(crate) hosts: Vec<String>,
    pub(crate) url: Option<String>,
    /// For `alignOnly`: someone else's Ingress.
    pub(crate) aligned: Option<Aligned>,
}

/// A route in one API.
pub(crate) struct Expression {
    pub(crate) api: RouteApi,
    pub(crate) children: Vec<Child>,
    /// Why the live objects are not being kept up to date.
    pub(crate) stale: Option<Problem>,
    /// For a replaced route: what its status should tell, short of a problem.
    pub(crate) remark: Option<String>,
    /// For a replaced route: something on it would be lost, so it is not retired.
    pub(crate) held: bool,
}

pub(crate) struct Aligned {
    pub(crate) ingress: Arc<Object>,
    pub(crate) patch: Option<serde_json::Value>,
}

impl Expression {
    pub(super) fn new(api: RouteApi, children: Vec<Child>) -> Self {
        Self { api, children, stale: None, remark: None, held: false }
    }
}

impl RoutePlan {
    pub(crate) fn expressions(&self) -> impl Iterator<Item = &Expression> {
        self.target.iter().chain(&self.replaced)
    }

    pub(crate) fn children(&self) -> impl Iterator<Item = &Child> {
        self.expressions().flat_map(|expression| &expression.children)
    }

    pub(super) fn problems(&self) -> impl Iterator<Item = &Problem> {
        self.blocked.iter().chain(self.expressions().filter_map(|expression| expression.stale.as_ref()))
    }
}

pub(super) fn url(secure: bool, host: &str, path: &str) -> Option<String> {
    let scheme = if secure { "https" } else { "http" };
    (!host.is_empty() && !host.starts_with('*'))
        .then(|| format!("{scheme}://{host}{}", if path == "/" { "" } else { path }))
}
