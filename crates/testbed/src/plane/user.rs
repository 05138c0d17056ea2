use std::net::SocketAddr;

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;

use crate::host::pki::{Authority, Identity};

/// Someone whom the API server recognises by a client certificate. Any name will do, at any time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct User {
    name: String,
    group: Option<&'static str>,
}

impl User {
    /// A user who may do anything. A name of its own sets its requests apart in the audit log.
    pub fn admin(name: &str) -> Self {
        Self { name: name.into(), group: Some("system:masters") }
    }

    /// A user with only the rights that RBAC gives to this name.
    pub fn named(name: &str) -> Self {
        Self { name: name.into(), group: None }
    }

    /// A service account, with only the rights that RBAC gives it. The object need not exist.
    pub fn service_account(namespace: &str, name: &str) -> Self {
        Self {
            name: format!("system:serviceaccount:{namespace}:{name}"),
            group: Some("system:serviceaccounts"),
        }
    }

    /// The name that RBAC and the audit log use.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn identity(&self, authority: &Authority) -> Result<Identity> {
        authority.client(&self.name, self.group)
    }
}

/// A kubeconfig with everything inline. JSON is also YAML.
pub(super) fn kubeconfig(server: SocketAddr, authority: &Authority, identity: &Identity) -> String {
    let config = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "testbed",
        "contexts": [{"name": "testbed", "context": {"cluster": "testbed", "user": "testbed"}}],
        "clusters": [{"name": "testbed", "cluster": {
            "server": format!("https://{server}"),
            "certificate-authority-data": STANDARD.encode(authority.certificate()),
        }}],
        "users": [{"name": "testbed", "user": {
            "client-certificate-data": STANDARD.encode(&identity.certificate),
            "client-key-data": STANDARD.encode(&identity.key),
        }}],
    });
    format!("{config:#}\n")
}
