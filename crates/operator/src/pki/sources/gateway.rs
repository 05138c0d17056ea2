//! Gateway API: a Gateway's listeners, the routes that they let attach, and ReferenceGrants.

use std::sync::Arc;

use portico_api::LabelSelector;
use portico_kit::{Error, Key, Object};
use serde::Deserialize;

use super::entry::{Inputs, SecretMention};
use crate::pki::{names, requester::Role};

const GROUP: &str = "gateway.networking.k8s.io";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Gateway {
    listeners: Vec<Listener>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Listener {
    name: String,
    port: i32,
    protocol: String,
    hostname: Option<String>,
    tls: GatewayTls,
    allowed_routes: AllowedRoutes,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct GatewayTls {
    mode: Option<String>,
    certificate_refs: Vec<Reference>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct AllowedRoutes {
    namespaces: Namespaces,
    kinds: Vec<Reference>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Namespaces {
    from: Option<String>,
    selector: Option<LabelSelector>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Route {
    parent_refs: Vec<Reference>,
    hostnames: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Grant {
    from: Vec<Reference>,
    to: Vec<Reference>,
}

/// Any of Gateway API's references, which differ only in the fields that they use.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Reference {
    group: Option<String>,
    kind: Option<String>,
    namespace: Option<String>,
    name: String,
    section_name: Option<String>,
    port: Option<i32>,
}

impl Reference {
    /// Each use defaults to the group and kind that it is asked about.
    fn is(&self, group: &str, kind: &str) -> bool {
        self.group.as_deref().is_none_or(|named| named == group)
            && self.kind.as_deref().is_none_or(|named| named == kind)
    }

    fn key(&self, holder: &Object) -> Key {
        Key::new(self.namespace.as_deref().unwrap_or(holder.namespace()), &self.name)
    }
}

fn read_route(route: &Object) -> Route {
    let mut route = route.spec::<Route>().unwrap_or_default();
    route.parent_refs.retain(|parent| parent.is(GROUP, "Gateway"));
    route
}

pub(super) fn parents(route: &Object) -> Vec<Key> {
    read_route(route).parent_refs.iter().map(|parent| parent.key(route)).collect()
}

pub(super) fn entries(gateway: &Object, around: &Inputs<'_>) -> Result<Vec<SecretMention>, Error> {
    let routes: Vec<_> = around.routes.iter().map(|route| (route, read_route(route))).collect();
    let mut entries = Vec::new();
    for listener in gateway.spec::<Gateway>()?.listeners {
        let Some(secret) = listener.secret() else { continue };
        let mut attached = Vec::new();
        for (route, spec) in &routes {
            let leads_here =
                |parent: &Reference| parent.key(route) == *gateway.key() && listener.is_meant_by(parent);
            if spec.parent_refs.iter().any(leads_here) && listener.allows(gateway, route, around) {
                let admitted = |host: &&String| {
                    listener.hostname.as_ref().is_none_or(|hostname| names::admits(hostname, host))
                };
                attached.extend(
                    spec.hostnames.iter().filter(admitted).map(|host| (host.clone(), route.key().clone())),
                );
            }
        }
        entries.push(SecretMention {
            secret: secret.key(gateway),
            hosts: listener.hostname.into_iter().collect(),
            attached,
        });
    }
    Ok(entries)
}

impl Listener {
    fn secret(&self) -> Option<&Reference> {
        let terminates = matches!(self.protocol.as_str(), "HTTPS" | "TLS")
            && self.tls.mode.as_deref().is_none_or(|mode| mode == "Terminate");
        match self.tls.certificate_refs.as_slice() {
            [only] if terminates && only.is("", "Secret") => Some(only),
            _ => None,
        }
    }

    fn is_meant_by(&self, parent: &Reference) -> bool {
        parent.section_name.as_ref().is_none_or(|name| *name == self.name)
            && parent.port.is_none_or(|port| port == self.port)
    }

    fn allows(&self, gateway: &Object, route: &Object, around: &Inputs<'_>) -> bool {
        let AllowedRoutes { namespaces, kinds } = &self.allowed_routes;
        let namespace_fits = match (namespaces.from.as_deref(), &namespaces.selector) {
            (None | Some("Same"), _) => route.namespace() == gateway.namespace(),
            (Some("All"), _) => true,
            (Some("Selector"), Some(selector)) => (around.selects)(selector, route.namespace()),
            _ => false,
        };
        namespace_fits
            && self.protocol == "HTTPS"
            && (kinds.is_empty() || kinds.iter().any(|kind| kind.is(GROUP, "HTTPRoute")))
    }
}

/// The ReferenceGrant that `source` needs for `secret`, in words, unless it needs none or has it.
pub(super) fn lacking_grant(
    role: Role,
    source: &Object,
    secret: &Key,
    grants: &[Arc<Object>],
) -> Option<String> {
    let (group, kind) = match role {
        _ if secret.namespace() == source.namespace() => return None,
        Role::Gateway => (GROUP, "Gateway"),
        Role::IstioGateway => ("networking.istio.io", "Gateway"),
        _ => ("", "Service"),
    };
    let spelt_out = |reference: &Reference, group: &str, kind: &str| {
        reference.group.as_deref().unwrap_or_default() == group && reference.kind.as_deref() == Some(kind)
    };
    let granted = grants.iter().filter(|grant| grant.namespace() == secret.namespace()).any(|grant| {
        let Grant { from, to } = grant.spec::<Grant>().unwrap_or_default();
        from.iter()
            .any(|from| spelt_out(from, group, kind) && from.namespace.as_deref() == Some(source.namespace()))
            && to
                .iter()
                .any(|to| spelt_out(to, "", "Secret") && (to.name.is_empty() || to.name == secret.name()))
    });
    (!granted).then(|| {
        let (here, there) = (source.namespace(), secret.namespace());
        format!("it needs a ReferenceGrant in {there}, from group {group:?}, kind {kind}, namespace {here}")
    })
}
