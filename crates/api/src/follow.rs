//! Following Ingresses that stay their owners'.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{LabelSelector, StringMap, is_default, schema, syntax};

/// The Ingresses that get a twin, and are never written.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Follow {
    /// The classes of one ingress-nginx. An Ingress matches by ingressClassName, else by the class annotation, and
    /// with neither if one of these is the default IngressClass.
    #[schemars(length(min = 1, max = 32), inner(length(min = 1, max = 253)))]
    pub ingress_class_names: Vec<String>,
    /// The namespaces whose Ingresses are followed. Defaults to all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespaces: Option<LabelSelector>,
    /// Write the Gateway's address into an Ingress's status, once all its hosts may move. First give ingress-nginx
    /// --update-status=false.
    #[serde(default, skip_serializing_if = "is_default")]
    pub publish_address: bool,
    /// The controller's ConfigMap, as namespace/name. Defaults to the one that has its labels.
    #[schemars(length(max = 317), pattern(syntax::NAMESPACED_NAME))]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub config_map: Option<String>,
}

/// What Portico has learnt for an ExposureClass. It is stored as the class's `status`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = schema::without_nulls)]
#[non_exhaustive]
pub struct ExposureClassStatus {
    /// What is known of the followed controller. It outlasts ingress-nginx.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub follow: Option<FollowStatus>,
}

/// What is known of the controller whose Ingresses a class follows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct FollowStatus {
    /// The classes that this describes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ingress_class_names: Vec<String>,
    /// Whether one of them is, or last was, the default IngressClass.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_default: bool,
    /// The ConfigMap that was read, as namespace/name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub config_map: Option<String>,
    /// Whether that ConfigMap is no longer there, and so nor is ingress-nginx.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_gone: bool,
    /// Its keys that bear on a move, as last read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub keys: Vec<String>,
    /// The ConfigMap that has a copy of their values, as namespace/name. It belongs in a backup.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub copy: Option<String>,
    /// Their values, until there is that copy.
    #[serde(default, skip_serializing_if = "StringMap::is_empty")]
    pub settings: StringMap,
    /// Why no Ingress gets a twin, and the remedy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

/// Marks an Exposure that an earlier release kept in step with an Ingress.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Follows {
    /// The Ingress, in the Exposure's namespace.
    #[schemars(length(max = 253), pattern(syntax::NAME))]
    pub ingress: String,
    /// Why the routes cannot say what the Ingress now does. The twin then stays as it is.
    #[schemars(length(max = 16), inner(length(max = 4096)))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub holds: Vec<String>,
    /// A digest of each guard that the Ingress had when the routes were read from it.
    #[schemars(length(max = 256), inner(length(max = 16)))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub guards: Vec<String>,
}
