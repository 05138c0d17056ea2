//! The copy of an Exposure on a member, and the marks that tie it to its host.
//!
//! The marks are a stored format: `docs/fleet.md` promises them.

use k8s_openapi::{api::core::v1::Namespace, apimachinery::pkg::apis::meta::v1::ObjectMeta};
use portico_api::{Condition, ConditionStatus, DeletionPolicy, Exposure, ExposureSpec};
use portico_kit::{Error, Intent, Key, Object, Owner};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{placement::Grounds, report::CopyState};

/// The label whose value is the host's id.
const HOST_LABEL: &str = "portico.dev/host";
/// The annotation with the original's namespace and name, which tells a copy from someone's clone of it.
const SOURCE_ANNOTATION: &str = "portico.dev/copy-of";
/// The annotation with the name of the Cluster through which the copy was written.
const MEMBER_ANNOTATION: &str = "portico.dev/member";
/// The annotation with the Labels that made the member match, in JSON.
const GROUNDS_ANNOTATION: &str = "portico.dev/placed-by";

/// A host, as its copies know it.
pub(crate) struct Host {
    id: String,
    owner: Owner,
}

impl Host {
    pub(crate) fn new(id: &str) -> Self {
        // No reference is written, so only the owner's name matters.
        let metadata = ObjectMeta { name: Some(id.to_owned()), ..ObjectMeta::default() };
        let owner = Owner::of(&Namespace { metadata, ..Namespace::default() }, HOST_LABEL).orphaning();
        Self { id: id.to_owned(), owner }
    }

    /// The label selector for this host's copies.
    pub(crate) fn selector(&self) -> String {
        format!("{HOST_LABEL}={}", self.id)
    }

    /// The copy of the Exposure at `key`. It inherits none of the original's labels or annotations.
    pub(crate) fn copy(
        &self,
        key: &Key,
        spec: &ExposureSpec,
        member: &str,
        grounds: &Grounds,
    ) -> Result<Intent, Error> {
        let mut copy = Exposure::new(key.name(), spec.clone());
        copy.spec.clusters = None;
        copy.metadata.namespace = Some(key.namespace().to_owned());
        let marks = [(SOURCE_ANNOTATION, key.to_string()), (MEMBER_ANNOTATION, member.to_owned())];
        let grounds =
            (!grounds.is_empty()).then(|| (GROUNDS_ANNOTATION, serde_json::json!(grounds).to_string()));
        let marks = marks.into_iter().chain(grounds).map(|(name, value)| (name.to_owned(), value));
        copy.metadata.annotations = Some(marks.collect());
        Intent::new(&self.owner, &copy)
    }

    /// The Cluster through which `object` was written, if it is one of this host's copies.
    pub(crate) fn wrote<'a>(&self, object: &'a Object) -> Option<&'a str> {
        let marks = object.annotations();
        let ours = self.owner.owns(object) && marks.get(SOURCE_ANNOTATION) == Some(&object.key().to_string());
        ours.then(|| marks.get(MEMBER_ANNOTATION).unwrap_or_default())
    }
}

/// The Labels that placed the copy.
pub(crate) fn grounds(copy: &Object) -> Grounds {
    copy.annotations()
        .get(GROUNDS_ANNOTATION)
        .and_then(|json| serde_json::from_str(json).ok())
        .unwrap_or_default()
}

/// As much of a copy as we keep.
#[derive(Serialize, Deserialize)]
pub(crate) struct CopyBody {
    spec: Box<RawValue>,
    status: Option<CopyStatus>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct CopyStatus {
    observed_generation: i64,
    #[serde(default)]
    conditions: Vec<Condition>,
}

/// What the member's Portico says about the copy as it is now.
pub(crate) fn copy_state(copy: &Object) -> CopyState {
    let status = copy.read::<CopyBody>().ok().and_then(|body| body.status);
    let current = status.filter(|status| status.observed_generation == copy.generation());
    let conditions = current.map(|status| status.conditions).unwrap_or_default();
    match conditions.into_iter().find(|condition| condition.type_ == Condition::READY) {
        None => CopyState::Unobserved,
        Some(ready) if ready.status == ConditionStatus::True => CopyState::Ready,
        Some(ready) => CopyState::NotReady(format!("{}: {}", ready.reason, ready.message)),
    }
}

/// The next step in withdrawing a copy.
#[derive(Debug, PartialEq)]
pub(crate) enum WithdrawStep {
    /// It has yet to hear that its children are to stay.
    SetOrphan,
    /// The member's Portico has yet to take the owner references off them.
    Wait,
    Delete,
}

/// `policy` is the original's.
pub(crate) fn withdraw_step(copy: &Object, policy: DeletionPolicy) -> WithdrawStep {
    #[derive(Default, Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct OnDeletion {
        deletion_policy: DeletionPolicy,
    }
    let orphans = copy.spec::<OnDeletion>().is_ok_and(|spec| spec.deletion_policy == DeletionPolicy::Orphan);
    if orphans && copy_state(copy) == CopyState::Unobserved {
        WithdrawStep::Wait
    } else if !orphans && policy == DeletionPolicy::Orphan {
        WithdrawStep::SetOrphan
    } else {
        WithdrawStep::Delete
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::{super::kinds::object, *};

    fn manifest() -> Value {
        let spec =
            json!({"className": "public", "serviceRef": {"name": "web"}, "clusters": {"selector": {}}});
        let intent = Host::new("h1").copy(
            &Key::new("shop", "web"),
            &serde_json::from_value(spec).unwrap(),
            "eu",
            &Grounds::new(),
        );
        intent.unwrap().manifest("portico.dev/v1alpha1", "Exposure")
    }

    #[test]
    fn a_copy_has_the_documented_marks_and_no_placement() {
        let mut copy = manifest();
        copy["metadata"]["annotations"].as_object_mut().unwrap().remove("portico.dev/intent").unwrap();
        let metadata = json!({
            "namespace": "shop",
            "name": "web",
            "labels": {"portico.dev/host": "h1"},
            "annotations": {"portico.dev/copy-of": "shop/web", "portico.dev/member": "eu"},
        });
        assert_eq!(copy["metadata"], metadata);
        assert_eq!(copy["spec"], json!({"className": "public", "serviceRef": {"name": "web"}}));
    }

    #[test]
    fn nothing_else_passes_for_a_copy() {
        let controller =
            json!([{"apiVersion": "v1", "kind": "App", "name": "a", "uid": "1", "controller": true}]);
        for (field, value, expected) in [
            ("uid", json!("any"), Some("eu")),
            ("labels", json!({"portico.dev/host": "h2"}), None),
            ("labels", json!({}), None),
            ("annotations", json!({}), None),
            ("name", json!("clone"), None),
            ("namespace", json!("elsewhere"), None),
            ("ownerReferences", controller, None),
        ] {
            let mut copy = manifest();
            copy["metadata"][field] = value;
            assert_eq!(Host::new("h1").wrote(&object(&copy)), expected, "{copy}");
        }
    }

    #[test]
    fn only_a_status_of_the_current_generation_counts() {
        let status = |generation, ready| {
            let condition = json!({"type": "Ready", "status": ready, "reason": "Why", "message": "so"});
            json!({"observedGeneration": generation, "conditions": [condition]})
        };
        for (status, expected) in [
            (Value::Null, CopyState::Unobserved),
            (status(1, "True"), CopyState::Unobserved),
            (status(2, "True"), CopyState::Ready),
            (status(2, "False"), CopyState::NotReady("Why: so".into())),
        ] {
            let copy =
                object(&json!({"metadata": {"name": "a", "generation": 2}, "spec": {}, "status": status}));
            assert_eq!(copy_state(&copy), expected, "{status}");
        }
    }

    #[test]
    fn a_copy_goes_only_once_its_member_has_acted_on_orphan() {
        use DeletionPolicy::{Delete, Orphan};
        for (own, observed, original, expected) in [
            (None, 1, Delete, WithdrawStep::Delete),
            (None, 2, Orphan, WithdrawStep::SetOrphan),
            (Some(Orphan), 1, Orphan, WithdrawStep::Wait),
            (Some(Orphan), 1, Delete, WithdrawStep::Wait),
            (Some(Orphan), 2, Orphan, WithdrawStep::Delete),
        ] {
            let ready = json!({"type": "Ready", "status": "True", "reason": "Ready"});
            let copy = json!({
                "metadata": {"name": "a", "generation": 2},
                "spec": own.map_or(json!({}), |policy| json!({"deletionPolicy": policy})),
                "status": {"observedGeneration": observed, "conditions": [ready]},
            });
            assert_eq!(withdraw_step(&object(&copy), original), expected, "{copy} {original:?}");
        }
    }
}
