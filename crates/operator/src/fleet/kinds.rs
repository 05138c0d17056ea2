//! KubeSphere's Label and Cluster, as far as we read them.

use kube::api::{ApiResource, GroupVersionKind};
use portico_kit::{Kind, Object};
use serde::{Deserialize, Serialize};

/// Minimal definitions of both kinds, for clusters without KubeSphere.
pub(crate) const CRDS: &str = include_str!("crds.yaml");

/// Present on the host's own Cluster.
pub(crate) const HOST_ROLE_LABEL: &str = "cluster-role.kubesphere.io/host";

const GROUP: &str = "cluster.kubesphere.io";

pub(crate) fn labels() -> Kind {
    Kind::cluster_scoped(GROUP, "Label", "labels", &["v1alpha1"])
}

pub(crate) fn label_resource() -> ApiResource {
    ApiResource::from_gvk(&GroupVersionKind::gvk(GROUP, "v1alpha1", "Label"))
}

pub(crate) fn clusters() -> Kind {
    Kind::cluster_scoped(GROUP, "Cluster", "clusters", &["v1alpha1"])
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct LabelBody {
    spec: LabelSpec,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct LabelSpec {
    pub(crate) key: String,
    pub(crate) value: String,
    pub(crate) clusters: Vec<String>,
}

impl LabelSpec {
    pub(crate) fn of(label: &Object) -> Result<Self, portico_kit::Error> {
        label.read().map(|LabelBody { spec }| spec)
    }
}

/// Holds credentials, so it has no `Debug`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ClusterBody {
    pub(super) spec: ClusterSpec,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct ClusterSpec {
    pub(super) connection: Connection,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Connection {
    /// In base64.
    pub(super) kubeconfig: String,
}

#[cfg(test)]
pub(super) fn object(json: &serde_json::Value) -> std::sync::Arc<Object> {
    Object::from_json(json.to_string().as_bytes(), "portico").unwrap().into()
}
