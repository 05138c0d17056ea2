use portico_kit::Object;
use serde::Deserialize;

use super::{Acceptance, spec, status};

/// Only a warning to Istio, though no request for that host arrives.
const HOST_NOT_IN_GATEWAY: &str = "IST0132";

#[derive(Default, Deserialize)]
struct ServiceHosts {
    hosts: Vec<String>,
    gateways: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Analysis {
    validation_messages: Vec<Message>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Message {
    level: String,
    #[serde(rename = "type")]
    type_: MessageType,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct MessageType {
    code: String,
    name: String,
}

/// One that is bound only to the mesh answers for no host at the edge.
pub(super) fn hosts(service: &Object) -> Vec<String> {
    let ServiceHosts { hosts, gateways } = spec(service);
    if gateways.iter().any(|gateway| gateway != "mesh") { hosts } else { Vec::new() }
}

pub(super) fn acceptance(service: &Object) -> Acceptance {
    let messages = status::<Analysis>(service).validation_messages;
    let refuses = |message: &&Message| {
        message.level.eq_ignore_ascii_case("error") || message.type_.code == HOST_NOT_IN_GATEWAY
    };
    match messages.iter().find(refuses) {
        Some(error) => Acceptance::refused(&error.type_.code, &error.type_.name),
        None => Acceptance::accepted(None),
    }
}
