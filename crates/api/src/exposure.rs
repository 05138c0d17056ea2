use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ExposureStatus, Follows, LabelSelector, Route, Service, is_default, schema, syntax};

/// What to expose, and where.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "portico.dev",
    version = "v1alpha1",
    kind = "Exposure",
    namespaced,
    shortname = "expo",
    category = "portico",
    status = "ExposureStatus",
    derive = "PartialEq",
    doc = "An Exposure yields a Service, a serving certificate, and routes in whichever API the cluster has.",
    printcolumn = r#"{"name":"URL","type":"string","jsonPath":".status.url"}"#,
    printcolumn = r#"{"name":"Via","type":"string","jsonPath":".status.routes[0].via"}"#,
    printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].status"}"#,
    printcolumn = r#"{"name":"Accepted","type":"string","jsonPath":".status.conditions[?(@.type==\"Accepted\")].status"}"#,
    printcolumn = r#"{"name":"Reason","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].reason"}"#,
    printcolumn = r#"{"name":"Message","type":"string","priority":1,"jsonPath":".status.conditions[?(@.type==\"Ready\")].message"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#,
    validation = Rule::new("size(self.metadata.name) <= 63")
        .message("metadata.name must have at most 63 characters, since it becomes a label value"),
    validation = Rule::new("!has(self.spec.service) || self.metadata.name.matches('^[a-z]([-a-z0-9]*[a-z0-9])?$')")
        .message("metadata.name names the Service, so must start with a letter and hold only a-z, 0-9 and -")
)]
#[schemars(extend("x-kubernetes-validations" = [
    {
        "rule": "!(has(self.service) && has(self.serviceRef))",
        "fieldPath": ".serviceRef",
        "message": "give service or serviceRef, not both",
    },
    {
        "rule": "has(self.service) || has(self.serviceRef) || (has(self.follows) && !(has(self.routes) && size(self.routes) > 0)) || (!has(self.servingCert) && has(self.routes) && size(self.routes) > 0 && self.routes.all(r, !(has(r.alignOnly) && r.alignOnly) && (!has(r.defaultBackend) || has(r.defaultBackend.service)) && (has(r.paths) && size(r.paths) > 0 ? r.paths.all(p, has(p.service) || (has(p.backends) && size(p.backends) > 0) || has(p.redirect) || has(p.respond)) : has(r.defaultBackend))))",
        "fieldPath": ".service",
        "message": "give service or serviceRef",
    },
    // Kubernetes 1.29 takes the result of map() as unbounded. Under the name routes, it has their maxItems.
    {
        "rule": "!has(self.routes) || [{'routes': self.routes.map(r, (has(r.hosts) && size(r.hosts) > 0 ? size(r.hosts) : 1) * (has(r.paths) && size(r.paths) > 0 ? size(r.paths) : 1))}].all(pairs, pairs.routes.sum() <= 4096)",
        "fieldPath": ".routes",
        "message": "hosts times paths, over all routes, must be at most 4096",
    },
    {
        "rule": "!has(self.clusters) || !((has(self.adopt) && self.adopt) || (has(self.routes) && self.routes.exists(r, has(r.alignOnly) && r.alignOnly)))",
        "fieldPath": ".clusters",
        "message": "clusters cannot be combined with adopt or alignOnly",
    },
]))]
#[serde(rename_all = "camelCase")]
#[schemars(transform = schema::without_nulls)]
#[non_exhaustive]
pub struct ExposureSpec {
    /// The ExposureClass to use. Defaults to the class named "default", else to an empty class.
    #[schemars(length(max = 253), pattern(syntax::NAME))]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub class_name: Option<String>,
    /// A Service to keep, named like the Exposure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub service: Option<Service>,
    /// Someone else's Service to route to, instead of `service`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub service_ref: Option<ServiceRef>,
    /// A certificate for the Service's names inside the cluster.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub serving_cert: Option<ServingCert>,
    /// The routes that lead to the Service from outside. At most 128.
    #[schemars(length(max = schema::MAX_ROUTES))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub routes: Vec<Route>,
    /// Take over objects of the same name that have no controller, in place.
    #[serde(default, skip_serializing_if = "is_default")]
    pub adopt: bool,
    /// What happens to the children when the Exposure is deleted: Delete (the default), or Orphan to
    /// leave them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub deletion_policy: DeletionPolicy,
    /// Also keep a copy of this Exposure on these member clusters.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clusters: Option<Placement>,
    /// Do not set it. An earlier release did, and the operator replaces such an Exposure by Moves.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub follows: Option<Follows>,
}

/// A Service in the Exposure's namespace that Portico only reads.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ServiceRef {
    /// The Service's name.
    #[schemars(pattern(syntax::LABEL))]
    pub name: String,
}

impl ServiceRef {
    /// Refers to the Service called `name`.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into() }
    }
}

/// A request for a serving certificate.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ServingCert {
    /// The TLS Secret to keep. Defaults to the Exposure's name followed by "-tls".
    #[schemars(length(max = 253), pattern(syntax::NAME))]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret_name: Option<String>,
}

/// What happens to the children of a deleted Exposure.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[non_exhaustive]
pub enum DeletionPolicy {
    /// The garbage collector removes them.
    #[default]
    Delete,
    /// They carry no owner reference, and stay.
    Orphan,
}

/// The member clusters that get a copy.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Placement {
    /// Matched against each Cluster's labels, and the key and value of each Label that lists it.
    pub selector: LabelSelector,
}

impl Exposure {
    /// The Exposure's name, or "" if it has none yet.
    pub fn name(&self) -> &str {
        self.metadata.name.as_deref().unwrap_or_default()
    }

    /// The Service that routes lead to, unless a path names another.
    pub fn service_name(&self) -> Option<&str> {
        match &self.spec.service_ref {
            Some(reference) => Some(&reference.name),
            None => self.spec.service.as_ref().map(|_| self.name()),
        }
    }

    /// The Secret that holds the serving certificate, if one is asked for.
    pub fn serving_secret_name(&self) -> Option<String> {
        let named = self.spec.serving_cert.as_ref()?.secret_name.clone();
        Some(named.unwrap_or_else(|| format!("{}-tls", self.name())))
    }
}
