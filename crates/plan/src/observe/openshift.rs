use jiff::Timestamp;
use portico_api::ConditionStatus;
use portico_kit::Object;
use serde::Deserialize;

use super::{Acceptance, acceptance::Condition, spec, status};

const CLAIMED: &str = "; delete the Route that has the path. If OpenShift made it from an Ingress, first set the \
                       class's ingress.className to one that OpenShift does not serve, or it is made again";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RouteHost {
    host: String,
    wildcard_policy: String,
}

#[derive(Default, Deserialize)]
struct RouterReports {
    ingress: Vec<Router>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Router {
    host: Option<String>,
    router_canonical_hostname: Option<String>,
    conditions: Vec<Condition>,
}

pub(super) fn hosts(route: &Object) -> Vec<String> {
    let RouteHost { host, wildcard_policy } = spec(route);
    match host.split_once('.') {
        Some((_, domain)) if wildcard_policy == "Subdomain" => vec![format!("*.{domain}")],
        _ => Some(host).filter(|host| !host.is_empty()).into_iter().collect(),
    }
}

pub(super) fn acceptance(route: &Object) -> Acceptance {
    let (RouteHost { host, .. }, RouterReports { ingress }) = (spec(route), status(route));
    let (mut admitted, mut refusal) = (Vec::new(), None);
    for router in
        ingress.into_iter().filter(|router| router.host.as_ref().is_none_or(|served| *served == host))
    {
        match router.conditions.iter().find(|condition| condition.type_ == "Admitted") {
            Some(condition) if condition.status == ConditionStatus::True => {
                let addresses = router.router_canonical_hostname.into_iter().collect();
                admitted
                    .push(Acceptance { addresses, ..Acceptance::accepted(condition.last_transition_time) });
            }
            Some(condition) if condition.status == ConditionStatus::False => {
                let remedy = if condition.reason == "HostAlreadyClaimed" { CLAIMED } else { "" };
                refusal =
                    Some(Acceptance::refused(&condition.reason, &format!("{}{remedy}", condition.message)));
            }
            _ => {}
        }
    }
    match refusal {
        Some(refusal) if admitted.is_empty() => refusal,
        _ => Acceptance::all(admitted),
    }
}

/// Since when a router refuses the Route because it cannot read its Secret.
pub(crate) fn refused_for_certificate_since(route: &Object) -> Option<Timestamp> {
    let mut conditions =
        status::<RouterReports>(route).ingress.into_iter().flat_map(|router| router.conditions);
    let refusal = conditions.find(|condition| {
        condition.type_ == "Admitted"
            && condition.status == ConditionStatus::False
            && condition.reason.starts_with("ExternalCertificate")
    })?;
    Some(refusal.last_transition_time.unwrap_or(route.created()))
}
