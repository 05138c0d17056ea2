//! What came of writing a plan.

use std::time::Duration;

use portico_api::{ClusterStatus, Reason};
use portico_kit::Error;
use portico_translate::{ChildKind, Problem};

use crate::{
    LiveObject, Plan,
    desired::{ApiObjects, RoutePlan},
};

pub struct Report<'a> {
    pub plan: &'a Plan,
    /// The first refusal in each step.
    pub(crate) refusals: Vec<(Writing<'a>, Problem)>,
    /// The routes whose guards may not be in force for some time: they are blocked or refused, or wait for such a one.
    pub(crate) unwritten: Vec<&'a str>,
    /// The twins that are not up to date, and what was found of the guards on their hosts.
    pub(crate) stale_twins: Vec<StaleTwin>,
    /// The objects that are closed altogether, for lack of what binds their route now.
    pub(crate) outdated: Vec<LiveObject>,
    /// What else keeps the Exposure from being ready, such as a certificate.
    pub problems: Vec<Problem>,
    /// Routes whose old objects must stay for now, each with the cause and the remedy.
    pub retirement_holds: Vec<(String, String)>,
    /// What the members say of their copies.
    pub clusters: Vec<ClusterStatus>,
    /// When to try again what was refused.
    pub retry: Option<Duration>,
    pub(crate) is_forecast: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Writing<'a> {
    /// Writing the Service, or removing something. A refusal freezes everything.
    Exposure,
    Route(&'a str),
    Replaced(&'a str, portico_api::RouteApi),
}

impl<'a> Report<'a> {
    /// The report on a plan of which nothing was refused.
    pub fn new(plan: &'a Plan) -> Self {
        Self {
            plan,
            refusals: Vec::new(),
            unwritten: plan
                .routes
                .iter()
                .filter(|route| route.blocked.is_some())
                .map(|route| &*route.name)
                .collect(),
            stale_twins: Vec::new(),
            outdated: Vec::new(),
            problems: Vec::new(),
            retirement_holds: Vec::new(),
            clusters: Vec::new(),
            retry: None,
            is_forecast: false,
        }
    }

    fn refusal(&self, step: Writing<'_>) -> Option<&Problem> {
        self.refusals.iter().find_map(|(refused, problem)| (*refused == step).then_some(problem))
    }

    /// What is wrong with the Exposure as a whole. Then nothing more is written, and nothing removed.
    pub fn frozen(&self) -> Option<&Problem> {
        self.plan.frozen.as_ref().or_else(|| self.refusal(Writing::Exposure))
    }

    /// Why what is live of the route stays as it is.
    pub(crate) fn blocked(&self, route: &'a RoutePlan) -> Option<&Problem> {
        route.blocked.as_ref().or_else(|| self.refusal(Writing::Route(&route.name)))
    }

    /// Why the route's objects in an API that it is leaving are not up to date.
    pub(crate) fn stale(&self, route: &RoutePlan, objects: &'a ApiObjects) -> Option<&Problem> {
        objects.stale.as_ref().or_else(|| self.refusal(Writing::Replaced(&route.name, objects.api)))
    }

    pub(crate) fn problems_of(&self, route: &'a RoutePlan) -> impl Iterator<Item = &Problem> {
        self.blocked(route).into_iter().chain(route.replaced.iter().filter_map(|old| self.stale(route, old)))
    }

    pub(crate) fn retry_within(&mut self, delay: Duration) {
        self.retry = Some(self.retry.map_or(delay, |earlier| earlier.min(delay)));
    }

    /// Everything that keeps the Exposure from being as asked.
    pub fn all_problems(&self) -> impl Iterator<Item = &Problem> {
        let of_routes = self.plan.routes.iter().flat_map(|route| self.problems_of(route));
        self.frozen().into_iter().chain(of_routes).chain(&self.problems)
    }

    /// Whether something was left undecided, so that what it may have asked for has to stay.
    pub fn is_partial(&self) -> bool {
        self.frozen().is_some() || self.plan.routes.iter().any(|route| self.blocked(route).is_some())
    }
}

/// What a refused write to the object of this kind and name means for the user.
pub(crate) fn explain(field: &str, kind: ChildKind, name: &str, error: &Error) -> Problem {
    let (reason, remedy) = match error {
        Error::NotOurs { controller: None, .. } if kind.is_watched_whoever_owns_it() => {
            (Reason::Conflict, "; use another name or, unless another Exposure has it, set spec.adopt")
        }
        Error::NotOurs { .. } => (Reason::Conflict, "; use another name"),
        Error::Contested => (Reason::Conflict, "; its managedFields name the client to stop"),
        Error::Immutable(_) => (Reason::Immutable, "; undo the change, or delete it to have it made anew"),
        Error::Terminating => (Reason::Pending, "; it is made again once its finalizers have run"),
        Error::NotServed(_) => (Reason::ApiUnavailable, "; install its CRD"),
        Error::Api { message, .. }
            if message.contains("field not declared in schema") || message.contains("unknown field") =>
        {
            (Reason::Unsupported, "; upgrade its CRD")
        }
        Error::Api { message, .. } if message.contains(PATH_IS_TAKEN) => (
            Reason::Rejected,
            "; take the path out of that Ingress or, if this route was renamed, keep its name",
        ),
        _ => (Reason::Rejected, ""),
    };
    // The kit names the object too, with the namespace that is plain to the reader of an Exposure.
    let cause = error.without_object();
    Problem::new(reason, field, format_args!("{kind} {name}: {cause}{remedy}"))
}

/// How ingress-nginx's webhook refuses a second Ingress with one host and path.
pub(crate) const PATH_IS_TAKEN: &str = "is already defined in ingress";

pub(crate) struct StaleTwin {
    pub(crate) route: String,
    /// Why some of its requests are refused.
    pub(crate) closed: Vec<String>,
}
