//! Istio: a Gateway's servers, and the VirtualServices that they let attach.

use std::sync::Arc;

use portico_kit::{Error, Key, Object};
use serde::Deserialize;

use super::entry::SecretMention;
use crate::pki::names;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Gateway {
    servers: Vec<Server>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Server {
    /// Each is `host` or `namespace/host`, where the namespace may be `*` or `.`.
    hosts: Vec<String>,
    tls: ServerTls,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ServerTls {
    mode: String,
    credential_name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct VirtualService {
    gateways: Vec<String>,
    hosts: Vec<String>,
}

fn read_route(route: &Object) -> VirtualService {
    route.spec::<VirtualService>().unwrap_or_default()
}

pub(super) fn parents(route: &Object) -> Vec<Key> {
    let key = |gateway: &String| match gateway.split_once('/') {
        Some((".", name)) => route.key().sibling(name),
        Some((namespace, name)) => Key::new(namespace, name),
        None => route.key().sibling(gateway),
    };
    read_route(route).gateways.iter().filter(|gateway| *gateway != "mesh").map(key).collect()
}

pub(super) fn entries(
    gateway: &Object,
    secret_namespace: &str,
    routes: &[Arc<Object>],
) -> Result<Vec<SecretMention>, Error> {
    let bound = routes.iter().filter(|route| parents(route).contains(gateway.key()));
    let hosts_of = |route: &Arc<Object>| {
        let key = route.key().clone();
        // A name with no dot is a Service's, for the mesh.
        read_route(route)
            .hosts
            .into_iter()
            .filter(|host| host.contains('.'))
            .map(move |host| (host, key.clone()))
    };
    let offered: Vec<_> = bound.flat_map(hosts_of).collect();
    let mut entries = Vec::new();
    for Server { hosts, tls } in gateway.spec::<Gateway>()?.servers {
        let unused = matches!(tls.mode.as_str(), "PASSTHROUGH" | "AUTO_PASSTHROUGH" | "ISTIO_MUTUAL");
        if unused || tls.credential_name.is_empty() {
            continue;
        }
        let patterns = hosts.iter().map(|host| host.split_once('/').unwrap_or(("*", host)));
        let attaches = |(host, route): &&(String, Key)| {
            patterns.clone().any(|(scope, pattern)| {
                let scope = if scope == "." { gateway.namespace() } else { scope };
                (scope == "*" || scope == route.namespace()) && names::admits(pattern, host)
            })
        };
        entries.push(SecretMention {
            secret: Key::new(secret_namespace, &tls.credential_name),
            attached: offered.iter().filter(attaches).cloned().collect(),
            hosts: patterns.map(|(_, host)| host.to_owned()).collect(),
        });
    }
    Ok(entries)
}
