//! Which API a route goes in, and what holds it where it is.

use std::collections::BTreeSet;

use portico_api::{Reason, RouteApi, Via};
use portico_kit::Object;

use super::{
    Child, ChildKind, Problem, RoutePlan, Support,
    annotations::{holds_a_move, is_bookkeeping},
    outline::Expression,
    resolve::Group,
    routes::{self, has_section, main_kind},
};

const AUTO_ORDER: [RouteApi; 3] = [RouteApi::Gateway, RouteApi::Istio, RouteApi::OpenShift];

/// The route in the API that it should be in. `siblings` are the Exposure's earlier routes.
pub(super) fn target(
    group: &Group<'_>,
    via: Via,
    live: &BTreeSet<RouteApi>,
    siblings: &[RoutePlan],
) -> Result<Expression, Problem> {
    let attempt = |api: RouteApi, passed_over: &[RouteApi]| {
        let children = express(group, api, siblings)?;
        if !live.contains(&api) {
            live.iter().chain(passed_over).try_for_each(|from| check_nothing_is_left(group, *from, api))?;
        }
        Ok(Expression::new(api, children))
    };
    if let Some(api) = via.api() {
        return attempt(api, &[]);
    }
    // Left to choose for a new route, we take no API that would leave the class's annotations behind.
    let passed_over = if live.is_empty() { RouteApi::ALL } else { &[] };
    let mut refusals = Vec::new();
    for api in AUTO_ORDER.into_iter().filter(|api| has_section(&group.class.spec, *api)) {
        let kinds = ChildKind::ROUTING.iter().filter(|kind| kind.api() == Some(api));
        if let Some(kind) =
            kinds.copied().find(|kind| group.subject.snapshot.support(*kind) == Support::Unknown)
        {
            return Err(undiscovered(group, kind));
        }
        match attempt(api, passed_over) {
            Err(problem) if matches!(problem.reason, Reason::Unsupported | Reason::ApiUnavailable) => {
                refusals.push((api, problem));
            }
            outcome => return outcome,
        }
    }
    attempt(RouteApi::Ingress, &[]).map_err(|mut problem| {
        for (api, refusal) in refusals {
            problem.message = format!("{}. Nor will {api} do: {refusal}", problem.message);
        }
        problem
    })
}

/// The route in an API that it is leaving for `target`.
pub(super) fn replaced(
    group: &Group<'_>,
    api: RouteApi,
    target: RouteApi,
    siblings: &[RoutePlan],
) -> Expression {
    let mut expression = Expression::new(api, Vec::new());
    if has_lost_its_settings(group, api) {
        expression.remark = Some(format!("kept as it is, since the class has no {} section", api.key()));
    } else {
        match express(group, api, siblings) {
            Ok(children) => expression.children = children,
            Err(mut problem) => {
                problem.message = format!(
                    "the replaced route in {api} is out of date until it is retired: {}",
                    problem.message
                );
                expression.stale = Some(problem);
            }
        }
    }
    if let Err(problem) = check_nothing_is_left(group, api, target) {
        (expression.held, expression.remark) = (true, Some(format!("not retired: {}", problem.message)));
    }
    expression
}

/// Whether the live objects were written from a section that the class no longer has. Writing them again
/// would strip them of their class name or their annotations while DNS still points at them.
fn has_lost_its_settings(group: &Group<'_>, api: RouteApi) -> bool {
    let of_route = |key: &str| group.annotations.get(api).is_some_and(|own| own.contains_key(key));
    let has_settings = |object: &Object| {
        let mut keys = object.annotations().iter().map(|(key, _)| key);
        object.is_applied(&["spec", "ingressClassName"])
            || keys.any(|key| !is_bookkeeping(key) && !of_route(key) && is_ours(object, key))
    };
    let mut live = group.live.iter().filter(|live| live.kind.api() == Some(api));
    !has_section(&group.class.spec, api)
        && (matches!(api, RouteApi::Gateway | RouteApi::Istio) || live.any(|live| has_settings(&live.object)))
}

fn is_ours(object: &Object, annotation: &str) -> bool {
    object.is_applied(&["metadata", "annotations", annotation])
}

pub(super) fn undiscovered(group: &Group<'_>, kind: ChildKind) -> Problem {
    let message = format_args!("{} cannot be listed; the operator's log says why", kind.kind());
    Problem::new(Reason::ApiUnavailable, format_args!("{}.via", group.field), message)
}

fn express(group: &Group<'_>, api: RouteApi, siblings: &[RoutePlan]) -> Result<Vec<Child>, Problem> {
    let kind = main_kind(api);
    match group.subject.snapshot.support(kind) {
        Support::Served => {}
        Support::Unknown => return Err(undiscovered(group, kind)),
        Support::NotServed => {
            let message =
                format_args!("the cluster does not serve {}; install it, or choose another API", kind.kind());
            return Err(Problem::new(Reason::ApiUnavailable, format_args!("{}.via", group.field), message));
        }
    }
    let entries = RouteApi::ALL.iter().filter(|api| group.annotations.get(**api).is_some());
    if let Some(other) = entries.copied().next().filter(|_| group.annotations.get(api).is_none()) {
        let keys = group.annotations.get(other).into_iter().flatten().map(|(key, _)| key.as_str());
        return Err(left_behind(group, &format!("annotations.{}", other.key()), keys, api));
    }
    let children = routes::express(group, api, siblings)?;
    if api == RouteApi::Ingress {
        check_no_path_escapes(group, &children)?;
    }
    for child in &children {
        match group.subject.snapshot.support(child.kind) {
            Support::Served => {}
            Support::Unknown => return Err(undiscovered(group, child.kind)),
            Support::NotServed => {
                let message = format_args!(
                    "it needs a {}, which the cluster does not serve; install that CRD",
                    child.kind
                );
                return Err(Problem::unsupported(group.field, message));
            }
        }
    }
    Ok(children)
}

/// Annotations from the class, or from others on the live route, hold a move until someone has said what
/// the new API gets in their place.
fn check_nothing_is_left(group: &Group<'_>, from: RouteApi, to: RouteApi) -> Result<(), Problem> {
    let class = &group.class.spec;
    if from == to || class.annotations(to).is_some() || group.annotations.get(to).is_some() {
        return Ok(());
    }
    let of_class =
        class.annotations(from).into_iter().flatten().filter(|(key, value)| holds_a_move(key, value));
    let of_class: Vec<_> = of_class.map(|(key, _)| key.as_str()).collect();
    if !of_class.is_empty() {
        return Err(left_behind(group, &format!("the class's {}.annotations", from.key()), of_class, to));
    }
    check_others_annotations(group, from, to)
}

/// A further or renamed Ingress takes paths out from under the annotations that others put on the live one.
fn check_no_path_escapes(group: &Group<'_>, children: &[Child]) -> Result<(), Problem> {
    let is_live = |child: &Child| {
        group.live.iter().any(|live| live.kind == child.kind && live.object.name() == child.name())
    };
    if group.annotations.ingress.is_some() || children.iter().all(is_live) {
        return Ok(());
    }
    check_others_annotations(group, RouteApi::Ingress, RouteApi::Ingress)
}

fn check_others_annotations(group: &Group<'_>, from: RouteApi, to: RouteApi) -> Result<(), Problem> {
    for live in group.live.iter().filter(|live| live.kind.api() == Some(from)) {
        let object = &live.object;
        let foreign = object
            .annotations()
            .iter()
            .filter(|(key, value)| holds_a_move(key, value) && !is_ours(object, key));
        let foreign: Vec<_> = foreign.map(|(key, _)| key).collect();
        if !foreign.is_empty() {
            return Err(left_behind(
                group,
                &format!("others' annotations on {} {}", live.kind, object.name()),
                foreign,
                to,
            ));
        }
    }
    Ok(())
}

fn left_behind<'a>(
    group: &Group<'_>,
    source: &str,
    keys: impl IntoIterator<Item = &'a str>,
    to: RouteApi,
) -> Problem {
    let keys = keys.into_iter().collect::<Vec<_>>().join(", ");
    let entry = to.key();
    Problem::unsupported(
        format_args!("{}.annotations", group.field),
        format_args!(
            "{source} [{keys}] would be left behind; add annotations.{entry}, even an empty one, once {to} has what they did"
        ),
    )
}
