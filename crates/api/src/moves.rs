//! Where one host stands on its way to a Gateway.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::{CustomResource, CustomResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{is_default, schema};

/// On a Move: the digest that `portico verify` last passed.
pub const VERIFIED_ANNOTATION: &str = "portico.dev/verified";

/// The CRD of the kind `Move`, which has a [`MoveStatus`] and no spec.
pub fn move_crd() -> CustomResourceDefinition {
    let mut crd = definition::Move::crd();
    for version in &mut crd.spec.versions {
        // Only Portico writes a Move, so one write creates all of it, and a backup restores all of it.
        version.subresources = None;
        if let Some(root) = version.schema.as_mut().and_then(|schema| schema.open_api_v3_schema.as_mut()) {
            root.required = None;
            root.properties.get_or_insert_default().remove("spec");
        }
    }
    crd
}

#[expect(unreachable_pub, reason = "the derive makes it public")]
mod definition {
    use super::{CustomResource, Deserialize, JsonSchema, MoveStatus, Serialize};

    #[derive(CustomResource, Clone, Debug, Serialize, Deserialize, JsonSchema)]
    #[kube(
        group = "portico.dev",
        version = "v1alpha1",
        kind = "Move",
        namespaced,
        status = "MoveStatus",
        category = "portico",
        doc = "A Move says whether a host's DNS may move to the Gateway, and what is in the way. Portico writes it.",
        printcolumn = r#"{"name":"Host","type":"string","jsonPath":".status.host"}"#,
        printcolumn = r#"{"name":"Phase","type":"string","jsonPath":".status.phase"}"#,
        printcolumn = r#"{"name":"Published","type":"boolean","jsonPath":".status.published"}"#,
        printcolumn = r#"{"name":"Reason","type":"string","jsonPath":".status.holds[0].reason"}"#,
        printcolumn = r#"{"name":"Message","type":"string","priority":1,"jsonPath":".status.holds[0].message"}"#,
        printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
    )]
    pub struct NoSpec {}
}

/// Where one host stands, as one namespace that serves it may see that.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(transform = schema::without_nulls)]
#[non_exhaustive]
#[expect(clippy::struct_excessive_bools, reason = "each is a field of the API")]
pub struct MoveStatus {
    /// The host, a wildcard, or * for any host.
    pub host: String,
    /// DNS may move only while this is Ready.
    pub phase: Phase,
    /// Whether its Ingresses have been given the Gateway's address.
    pub published: bool,
    /// Whether it has had a twin. From then on its twins follow, whatever holds it.
    pub started: bool,
    /// Whether the host is this namespace's.
    pub granted: bool,
    /// Whether it moved without another namespace's wildcard certificate. If so, it ignores such certificates from then on.
    pub borrows_nothing: bool,
    /// Where its Ingresses are served.
    pub old_addresses: Vec<String>,
    /// Where its twins are served.
    pub new_addresses: Vec<String>,
    /// What this namespace has on the host.
    pub routes: Vec<MoveRoute>,
    /// The classes that it was judged under.
    pub classes: Vec<MoveClass>,
    /// What someone must change.
    pub holds: Vec<MoveHold>,
    /// What it waits for.
    pub pending: Vec<MoveHold>,
    /// What it rests on that Portico cannot read, until `portico verify` has passed.
    pub unverified: Vec<MoveHold>,
    /// The harmless differences that apply here.
    pub differences: Vec<String>,
    /// Of the Gateway's uid, the host's guards, and what needs verifying.
    pub digest: String,
    /// A digest of each Ingress's guards. A twin that cannot be compared closes when there is a new one.
    pub guards: Vec<String>,
    /// When its last Ingress went. The host stays this namespace's for an hour from then.
    #[schemars(schema_with = "crate::status::time")]
    pub vacated: Option<jiff::Timestamp>,
}

/// How far a host has come. The order is from the least far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum Phase {
    /// Someone must change something.
    Held,
    /// The Gateway has not accepted the twin yet.
    #[default]
    Pending,
    /// Right on paper, but it rests on something that Portico cannot read.
    Unverified,
    /// Nothing is in the way.
    Ready,
}

/// An Ingress or an Exposure on the host.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct MoveRoute {
    /// Ingress or Exposure.
    pub kind: String,
    /// Its name.
    pub name: String,
    /// A digest of its contents, as they were judged.
    #[serde(default)]
    pub seen: String,
    /// Whether it is an Ingress that has, or is to have, a twin.
    #[serde(default, skip_serializing_if = "is_default")]
    pub followed: bool,
    /// Whether it has been given the Gateway's address, and so follows that whatever holds it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub published: bool,
}

/// An ExposureClass, as it was when the host was judged.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct MoveClass {
    /// Its name.
    pub name: String,
    /// A digest of its spec.
    #[serde(default)]
    pub seen: String,
    /// What it waived. A twin that outlasts the class is not closed for these.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub waive: Vec<String>,
    /// Whether its controller guarded every host. While its settings are unknown, a closed twin then stays so.
    #[serde(default, skip_serializing_if = "is_default")]
    pub guarded: bool,
}

/// One thing that is in a host's way.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct MoveHold {
    /// The kind of cause.
    #[schemars(transform = schema::with_meanings)]
    pub reason: HoldReason,
    /// The object at fault, as KIND/NAME.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub object: Option<String>,
    /// That object's namespace, if it is not the Move's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// The annotation, the setting or the field at fault.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// The start of its value, if it is from the Move's namespace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    /// A request that shows it, as in "GET /admin".
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<String>,
    /// The cause, in words.
    pub message: String,
    /// What to do.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remedy: Option<String>,
}

/// The kind of thing that is in a host's way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum HoldReason {
    /// The Gateway cannot do what an annotation, a setting or a path does.
    Uncarried,
    /// ingress-nginx serves nothing of an Ingress.
    Dropped,
    /// A request gets another answer at the Gateway.
    Differs,
    /// Another route serves a request that a guard refuses.
    Opened,
    /// A twin refuses requests for the sake of a guard that has no twin.
    Closed,
    /// A Service, a port, a Secret or a filter is missing or cannot be used.
    Missing,
    /// It is beyond a limit.
    TooLarge,
    /// The class forbids it.
    NotAllowed,
    /// The host is another namespace's.
    HostConflict,
    /// An Ingress is no longer followed, so its twin stays as it is.
    NotFollowed,
    /// A route on the host has no twin.
    #[default]
    NoTwin,
    /// The Gateway, or its listener or certificate for the host, is missing or wrong.
    Listener,
    /// The server or the Gateway refused an object.
    Rejected,
    /// It needs only time.
    Pending,
    /// Portico cannot read it.
    Unread,
}

impl std::fmt::Display for MoveHold {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.remedy {
            Some(remedy) => write!(f, "{}; {remedy}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl MoveStatus {
    /// What keeps it in its phase.
    pub fn causes(&self) -> &[MoveHold] {
        match self.phase {
            Phase::Held => &self.holds,
            Phase::Pending => &self.pending,
            Phase::Unverified => &self.unverified,
            Phase::Ready => &[],
        }
    }
}
