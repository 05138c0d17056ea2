//! The guards of a SecurityPolicy on the Gateway. A route's policy is merged with it field by field, so a guard of the
//! same kind would take its place.

use portico_api::{LabelSelector, StringMap};
use serde::Deserialize;
use serde_json::Value;

use super::effect::{Authorization, admitted};
use crate::{
    ChildKind, Problem,
    emit::gateway::{GatewayTarget, Stored},
    route::Field,
};

const GUARDS: [&str; 3] = ["authorization", "basicAuth", "extAuth"];

/// Where a route is attached. What is not known may be anything.
pub struct Attachment<'a> {
    pub gateway: &'a str,
    pub labels: Option<StringMap>,
    pub listener: Option<String>,
}

impl Attachment<'_> {
    /// `target` is a policy's reference to a Gateway, or its selector.
    fn may_be(&self, target: &Value) -> bool {
        let Some(name) = target["name"].as_str() else {
            let (Some(labels), Ok(selector)) = (&self.labels, LabelSelector::deserialize(target)) else {
                return true;
            };
            return selector.matches(labels.iter().map(|(key, value)| (key.as_str(), value.as_str())));
        };
        let listeners = target["sectionName"].as_str().zip(self.listener.as_deref());
        name == self.gateway && listeners.is_none_or(|(theirs, ours)| theirs == ours)
    }
}

/// Refuses a route's policy with `spec` that would let in a request which the Gateway's refuses.
pub(super) fn check(target: &GatewayTarget<'_>, field: &Field, spec: &Value) -> Result<(), Problem> {
    let attachments =
        [&target.settings.http_listener, &target.settings.https_listener].map(|listener| Attachment {
            gateway: &target.settings.name,
            labels: target.gateway_labels.clone(),
            listener: listener.clone(),
        });
    for policy in &target.gateway_policies {
        if let Some(guard) =
            attachments.iter().find_map(|attachment| policy.guard_lifted_by(spec, attachment))
        {
            let message = format_args!(
                "on Envoy Gateway it would replace the {guard} of {}, which guards the whole Gateway; \
                 make the two agree, or use another Gateway",
                policy.source()
            );
            return Err(field.unsupported(message));
        }
    }
    Ok(())
}

impl Stored {
    /// Of a policy on a route's Gateway: the guard that a route's policy with `spec` would weaken.
    pub fn guard_lifted_by(&self, spec: &Value, attachment: &Attachment<'_>) -> Option<&'static str> {
        if !self.gateway_targets().any(|target| attachment.may_be(target)) {
            return None;
        }
        GUARDS.into_iter().find(|guard| {
            let (of_route, of_gateway) = (&spec[guard], &self.spec[guard]);
            !of_route.is_null() && !of_gateway.is_null() && !admits_no_more(of_route, of_gateway, guard)
        })
    }

    /// Whether it is a policy that names a Gateway, or picks some by their labels.
    pub fn may_target_a_gateway(&self) -> bool {
        self.gateway_targets().next().is_some()
    }

    fn gateway_targets(&self) -> impl Iterator<Item = &Value> {
        let list = |name: &str| self.spec[name].as_array().into_iter().flatten();
        let all = list("targetRefs").chain([&self.spec["targetRef"]]).chain(list("targetSelectors"));
        all.filter(|target| target["kind"] == ChildKind::Gateway.name())
    }
}

fn admits_no_more(ours: &Value, theirs: &Value, guard: &str) -> bool {
    let read = |authorization| admitted(&Authorization::deserialize(authorization).ok()?);
    guard == "authorization"
        && read(ours).zip(read(theirs)).is_some_and(|(ours, theirs)| ours.without(&theirs).is_empty())
}

#[cfg(test)]
mod tests {
    use portico_api::{ExposureClassSpec, GatewaySettings};
    use serde_json::json;

    use super::*;

    fn list(action: &str, range: &str) -> Value {
        let otherwise = if action == "Allow" { "Deny" } else { "Allow" };
        let rule = json!({"action": action, "principal": {"clientCIDRs": [range]}});
        json!({"authorization": {"defaultAction": otherwise, "rules": [rule]}})
    }

    #[test]
    fn a_policy_for_another_gateway_or_listener_is_not_this_routes() {
        let labels = Some(StringMap::from([("tier".into(), "public".into())]));
        let attachment = Attachment { gateway: "edge", labels, listener: Some("web".into()) };
        let inner = json!([{"key": "tier", "operator": "NotIn", "values": ["public"]}]);
        for (target, is_ours) in [
            (json!({"kind": "Gateway", "name": "edge"}), true),
            (json!({"kind": "Gateway", "name": "edge", "sectionName": "web"}), true),
            (json!({"kind": "Gateway", "name": "edge", "sectionName": "admin"}), false),
            (json!({"kind": "Gateway", "matchLabels": {"tier": "public"}}), true),
            (json!({"kind": "Gateway", "matchLabels": {"tier": "inner"}}), false),
            (json!({"kind": "Gateway", "matchExpressions": inner}), false),
        ] {
            assert_eq!(attachment.may_be(&target), is_ours, "{target}");
        }
    }

    #[test]
    fn a_route_may_only_narrow_what_the_gateway_admits() {
        let (office, password) =
            (list("Allow", "10.0.0.0/8"), json!({"basicAuth": {"users": {"name": "a"}}}));
        let by_claim = json!({"authorization": {"rules": [{"action": "Allow", "principal": {"jwt": {}}}]}});
        let on = |name: &str| json!({"targetRefs": [{"kind": "Gateway", "name": name}]});
        for (theirs, place, ours, is_refused) in [
            (&office, on("edge"), list("Deny", "10.0.0.7/32"), true),
            (&office, on("edge"), list("Allow", "192.0.2.0/24"), true),
            (&office, on("edge"), list("Allow", "10.1.0.0/16"), false),
            (&office, on("edge"), password.clone(), false),
            (&office, on("other"), list("Deny", "10.0.0.7/32"), false),
            (&office, json!({"targetSelectors": [{"kind": "Gateway"}]}), list("Deny", "10.0.0.7/32"), true),
            (&by_claim, on("edge"), list("Allow", "10.1.0.0/16"), true),
            (&password, json!({"targetRef": {"kind": "Gateway", "name": "edge"}}), password.clone(), true),
        ] {
            let mut spec = theirs.clone();
            spec.as_object_mut().unwrap().extend(place.as_object().unwrap().clone());
            let mut settings = GatewaySettings::default();
            settings.name = "edge".into();
            let (kind, namespace, name) = (ChildKind::SecurityPolicy, "infra".into(), "all".into());
            let gateway_policies = vec![Stored { kind, namespace, name, created: None, spec }];
            let target = GatewayTarget {
                gateway_policies,
                ..GatewayTarget::new(&ExposureClassSpec::default(), &settings)
            };
            assert_eq!(
                check(&target, &Field::default(), &ours).is_err(),
                is_refused,
                "{theirs} {place} {ours}"
            );
        }
    }
}
