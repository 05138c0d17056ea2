//! The new addresses: each class's Gateway, with anyone's routes.

use std::collections::BTreeSet;

use portico_api::GatewaySettings;
use portico_kit::Key;
use portico_translate::{
    ChildKind,
    emit::gateway::{Address, Implementation, Stored, Surroundings},
};

use super::known::Known;

pub(super) struct NewAddress<'a> {
    /// The ExposureClass that names it.
    pub(super) class: &'a str,
    /// As in `Gateway infra/edge (Traefik)`.
    pub(super) title: String,
    pub(super) address: Address<'a>,
    pub(super) assumptions: Vec<String>,
}

/// A Gateway that is known not to exist has none.
pub(super) fn addresses<'a>(known: &'a Known, surroundings: Surroundings<'a>) -> Vec<NewAddress<'a>> {
    let mut all = Vec::new();
    for (class, settings) in
        known.classes.iter().filter_map(|(name, class)| Some((name, class.spec.gateway.as_ref()?)))
    {
        for namespace in namespaces(settings, known) {
            let key = Key::new(namespace, &settings.name);
            let gateway = known.objects.get(&(ChildKind::Gateway, key));
            if gateway.is_none() && known.all_gateways.has(namespace) {
                continue;
            }
            let (name, mut assumptions) = (format!("Gateway {namespace}/{}", settings.name), Vec::new());
            if gateway.is_none() {
                assumptions.push(format!(
                    "{name} was not seen, so it is taken to admit every route on the class's listeners"
                ));
            }
            let implementation = implementation(settings, gateway, known).unwrap_or_else(|| {
                assumptions.push(format!(
                    "what implements {name} is not known, so it is taken to do just what Gateway API promises"
                ));
                Implementation::Standard
            });
            let address =
                Address::new(implementation, (namespace, settings), known.objects.values(), surroundings);
            all.push(NewAddress {
                class,
                title: format!("{name} ({})", implementation.name()),
                address,
                assumptions,
            });
        }
    }
    all
}

/// Why there is no address at all.
pub(super) fn why_none(known: &Known) -> String {
    let mut named = known.classes.values().filter_map(|class| class.spec.gateway.as_ref());
    match named.next() {
        Some(gateway) => format!("there is no Gateway {}", gateway.name),
        None if known.classes.is_empty() => "no ExposureClass was found to name a Gateway".into(),
        None => "no ExposureClass names a Gateway".into(),
    }
}

/// A class that gives no namespace means the Gateway beside each route.
fn namespaces<'a>(settings: &'a GatewaySettings, known: &'a Known) -> BTreeSet<&'a str> {
    if let Some(namespace) = &settings.namespace {
        return BTreeSet::from([namespace.as_str()]);
    }
    let is_telling = |object: &&Stored| {
        object.kind.carries_traffic() || (object.kind == ChildKind::Gateway && object.name == settings.name)
    };
    known.objects.values().filter(is_telling).map(|object| object.namespace.as_str()).collect()
}

fn implementation(
    settings: &GatewaySettings,
    gateway: Option<&Stored>,
    known: &Known,
) -> Option<Implementation> {
    let controller =
        gateway.and_then(|gateway| known.gateway_controllers.get(gateway.spec["gatewayClassName"].as_str()?));
    let written_for = match Vec::from_iter(&known.written_for)[..] {
        [only] => Implementation::from_name(only),
        _ => None,
    };
    Implementation::named_in(settings)
        .or(controller.map(|name| Implementation::of_controller(name)))
        .or(written_for)
}
