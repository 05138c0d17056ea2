//! The `gateway` section of a class that follows, where the cluster leaves no choice.

use portico_api::{EXPOSURE_LABEL, GatewaySettings};
use portico_kit::{Key, Object};
use serde::Deserialize;

pub(crate) struct Gateway {
    key: Key,
    spec: GatewayListeners,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct GatewayListeners {
    listeners: Vec<Listener>,
    allowed_listeners: Admission,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Listener {
    name: String,
    protocol: String,
    hostname: Option<String>,
    allowed_routes: Admission,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Admission {
    namespaces: Namespaces,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Namespaces {
    from: String,
}

impl Admission {
    fn reaches_other_namespaces(&self) -> bool {
        matches!(&*self.namespaces.from, "All" | "Selector")
    }
}

impl Gateway {
    /// Nothing for one that Portico made for a route's certificate.
    pub(crate) fn read(object: &Object) -> Option<Self> {
        let spec = object.spec().unwrap_or_default();
        object.labels().get(EXPOSURE_LABEL).is_none().then(|| Self { key: object.key().clone(), spec })
    }

    /// The only listener for `protocol`, or else the only one that takes every host.
    fn listener(&self, protocol: &str) -> Result<Option<&Listener>, String> {
        let mut all: Vec<_> =
            self.spec.listeners.iter().filter(|listener| listener.protocol == protocol).collect();
        if all.len() < 2 {
            return Ok(all.pop());
        }
        all.retain(|listener| listener.hostname.is_none());
        match all[..] {
            [only] => Ok(Some(only)),
            _ => Err(format!("the Gateway has several listeners for {protocol}")),
        }
    }
}

/// The section and what to know of it, or why a person must write it. `classes` counts ingress-nginx's.
pub(crate) fn section(
    gateways: &[Gateway],
    classes: usize,
) -> Result<(GatewaySettings, Vec<String>), String> {
    let gateway = match gateways {
        [only] => only,
        [] => return Err("no Gateway was found".into()),
        _ => return Err(format!("the cluster has {} Gateways", gateways.len())),
    };
    if classes > 1 {
        return Err(
            "ingress-nginx has several classes, and one may not be meant for the Gateway's audience".into()
        );
    }
    let listeners = [gateway.listener("HTTP")?, gateway.listener("HTTPS")?];
    if listeners.iter().all(Option::is_none) {
        return Err("the Gateway has no listener for HTTP or HTTPS".into());
    }
    let mut settings = GatewaySettings::default();
    (settings.name, settings.namespace) = (gateway.key.name().into(), Some(gateway.key.namespace().into()));
    [settings.http_listener, settings.https_listener] =
        listeners.map(|listener| Some(listener?.name.clone()));

    let name = format!("Gateway {}", gateway.key);
    let mut notes = vec![format!(
        "The class names {name}. Once it is applied, whoever reaches that Gateway reaches the twins; check that it is no more public than ingress-nginx."
    )];
    for listener in
        listeners.into_iter().flatten().filter(|listener| !listener.allowed_routes.reaches_other_namespaces())
    {
        notes.push(format!(
            "Listener {} of {name} admits no other namespace's routes; set its allowedRoutes.",
            listener.name
        ));
    }
    if !gateway.spec.allowed_listeners.reaches_other_namespaces() {
        notes.push(format!(
            "{name} lets no other namespace bring its own certificate; set its allowedListeners."
        ));
    }
    Ok((settings, notes))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn gateway(listeners: &[(&str, &str, Option<&str>)]) -> Value {
        let listener = |(name, protocol, hostname): &(&str, &str, Option<&str>)| json!({"name": name, "protocol": protocol, "hostname": hostname, "allowedRoutes": {"namespaces": {"from": "All"}}});
        json!({"metadata": {"name": "edge", "namespace": "infra"}, "spec": {"listeners": listeners.iter().map(listener).collect::<Value>()}})
    }

    #[test]
    fn the_section_is_filled_in_only_where_there_is_no_choice() {
        let usual =
            gateway(&[("web", "HTTP", None), ("tls", "HTTPS", None), ("shop", "HTTPS", Some("shop.test"))]);
        let mut ours = usual.clone();
        ours["metadata"]["labels"] = json!({EXPOSURE_LABEL: "a"});
        let by_host = gateway(&[("a", "HTTPS", Some("a.test")), ("b", "HTTPS", Some("b.test"))]);
        for (objects, classes, expected) in [
            (vec![usual.clone(), ours], 1, "infra/edge web tls"),
            (vec![gateway(&[("web", "HTTP", Some("*.test"))])], 1, "infra/edge web -"),
            (vec![usual.clone()], 2, "several classes"),
            (vec![usual.clone(), usual], 1, "2 Gateways"),
            (vec![by_host], 1, "several listeners for HTTPS"),
            (vec![gateway(&[("db", "TCP", None)])], 1, "no listener"),
            (vec![], 1, "no Gateway"),
        ] {
            let gateways: Vec<_> = objects
                .iter()
                .filter_map(|object| {
                    Gateway::read(&Object::from_json(object.to_string().as_bytes(), "").unwrap())
                })
                .collect();
            let told = section(&gateways, classes).map_or_else(
                |cause| cause,
                |(found, notes)| {
                    assert!(notes.len() == 2 && notes[1].contains("allowedListeners"), "{notes:?}");
                    let [namespace, http, https] =
                        [found.namespace, found.http_listener, found.https_listener]
                            .map(|name| name.unwrap_or("-".into()));
                    format!("{namespace}/{} {http} {https}", found.name)
                },
            );
            assert!(told.contains(expected), "{told}");
        }
    }
}
