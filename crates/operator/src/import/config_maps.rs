//! Which ConfigMap is the controller's of an IngressClass.

use std::collections::BTreeSet;

use k8s_openapi::{
    api::{core::v1::ConfigMap, networking::v1::IngressClass},
    apimachinery::pkg::apis::meta::v1::ObjectMeta,
};
use portico_api::{ExposureClassSpec, FollowStatus, StringMap};
use portico_translate::{
    guards,
    nginx::{self, controller},
};

use super::key::Key;

const DEFAULT_INGRESS_CLASS: &str = "ingressclass.kubernetes.io/is-default-class";
/// Together they select ingress-nginx's ConfigMaps, however it was installed.
pub(crate) const SELECTORS: [&str; 2] = [
    "app.kubernetes.io/part-of=ingress-nginx",
    "app.kubernetes.io/name in (ingress-nginx,rke2-ingress-nginx)",
];
/// The ends of the names of the other ConfigMaps that have those labels.
const OTHERS: [&str; 6] = ["-add-headers", "-proxy-headers", "-tcp", "-udp", "tcp-services", "udp-services"];
/// Guards by which a ConfigMap in a file is known for a controller's, whatever it is called.
const TELLING_KEYS: [&str; 8] = [
    "block-cidrs",
    "block-referers",
    "block-user-agents",
    "denylist-source-range",
    "enable-modsecurity",
    "global-auth-url",
    "server-snippet",
    "whitelist-source-range",
];

fn label<'a>(metadata: &'a ObjectMeta, name: &str) -> Option<&'a str> {
    metadata.labels.as_ref()?.get(&format!("app.kubernetes.io/{name}")).map(String::as_str)
}

/// Where Helm put the class's controller.
pub(crate) fn release_namespace(class: &IngressClass) -> Option<&str> {
    class.metadata.annotations.as_ref()?.get("meta.helm.sh/release-namespace").map(String::as_str)
}

pub(super) fn is_labelled(metadata: &ObjectMeta) -> bool {
    ["name", "part-of"]
        .iter()
        .filter_map(|own| label(metadata, own))
        .any(|own| own.ends_with("ingress-nginx"))
}

pub(crate) fn is_a_controllers(config_map: &ConfigMap) -> bool {
    let name = config_map.metadata.name.as_deref().unwrap_or_default();
    let has_a_guard =
        config_map.data.iter().any(|data| TELLING_KEYS.iter().any(|key| data.contains_key(*key)));
    (is_labelled(&config_map.metadata) || name.ends_with("ingress-nginx-controller") || has_a_guard)
        && !OTHERS.iter().any(|end| name.ends_with(end))
}

pub(crate) fn is_default(class: &IngressClass) -> bool {
    let value = class.metadata.annotations.as_ref().and_then(|all| all.get(DEFAULT_INGRESS_CLASS));
    value.is_some_and(|value| value == "true")
}

pub(super) enum Settings {
    Found(Key, StringMap),
    /// The ConfigMaps that it may be, with the guards of any and the other keys on which all agree.
    Ambiguous(Vec<Key>, StringMap),
    Missing,
}

fn read(config_map: &ConfigMap) -> StringMap {
    config_map.data.as_ref().map(controller::settings).unwrap_or_default()
}

/// What is now known of the controller that a class follows. `config_maps` has those that may be its own.
///
/// A ConfigMap that was read once stays the controller's, and is remembered when it goes: another ingress-nginx's
/// must not take its place.
pub(crate) fn follow_status(
    class: &ExposureClassSpec,
    earlier: Option<FollowStatus>,
    ingress_classes: &[IngressClass],
    config_maps: &[ConfigMap],
) -> Option<FollowStatus> {
    let Some(follow) = &class.follow else { return earlier };
    let names = &follow.ingress_class_names;
    let is_the_same = |own: &FollowStatus| {
        (follow.config_map.is_none() || follow.config_map == own.config_map)
            && names.iter().any(|name| own.ingress_class_names.contains(name))
    };
    let mut status = earlier.filter(is_the_same).unwrap_or_default();
    let is_followed =
        |own: &&IngressClass| own.metadata.name.as_ref().is_some_and(|name| names.contains(name));
    let followed: Vec<_> = ingress_classes.iter().filter(is_followed).collect();
    if !followed.is_empty() || ingress_classes.iter().any(is_default) {
        status.is_default = followed.iter().any(|own| is_default(own));
    }
    (status.ingress_class_names, status.message) = (names.clone(), None);
    let source = follow.config_map.clone().or(status.config_map.clone());
    let is_named = |own: &&ConfigMap| Some(Key::of(&own.metadata).to_string()) == source;
    let found = match (&source, config_maps.iter().find(is_named)) {
        _ if class.ingress.as_ref().is_some_and(|own| own.settings.is_some()) => Ok(None),
        (Some(name), Some(found)) => Ok(Some((name.clone(), read(found)))),
        (Some(_), None) if status.config_map.is_some() => Ok(None),
        (Some(name), None) => Err(format!("there is no ConfigMap {name} that Portico can see")),
        (None, _) => only_one(&followed, config_maps).map(Some),
    };
    match found {
        Ok(Some((name, settings))) => (status.config_map, status.settings) = (Some(name), settings),
        Ok(None) => {}
        Err(cause) => {
            let remedy = "name it in follow.configMap, or copy it to ingress.settings";
            status.message = Some(format!("{cause}, and a guard for every host may be in it; {remedy}"));
        }
    }
    Some(status)
}

fn only_one(classes: &[&IngressClass], config_maps: &[ConfigMap]) -> Result<(String, StringMap), String> {
    let each = classes.iter().copied().map(Some).chain(classes.is_empty().then_some(None));
    let candidates: Vec<_> = each.flat_map(|class| candidates(class, config_maps)).collect();
    let keys: BTreeSet<_> = candidates.iter().map(|own| Key::of(&own.metadata).to_string()).collect();
    match (candidates.first(), Vec::from_iter(keys).as_slice()) {
        (Some(found), [key]) => Ok((key.clone(), read(found))),
        (None, _) => Err("no ConfigMap has ingress-nginx's labels".to_owned()),
        (_, keys) => Err(format!("ingress-nginx's ConfigMap may be any of {}", keys.join(", "))),
    }
}

pub(crate) fn candidates<'a>(class: Option<&IngressClass>, all: &'a [ConfigMap]) -> Vec<&'a ConfigMap> {
    let agree = |ours: Option<&str>, theirs: Option<&str>| {
        ours.zip(theirs).is_none_or(|(ours, theirs)| ours == theirs)
    };
    let instance = class.and_then(|class| label(&class.metadata, "instance"));
    let mut candidates: Vec<_> =
        (all.iter()).filter(|own| agree(instance, label(&own.metadata, "instance"))).collect();
    // The chart can be told to put its objects elsewhere, so this only breaks a tie.
    let is_beside = |own: &&ConfigMap| own.metadata.namespace.as_deref() == class.and_then(release_namespace);
    if class.and_then(release_namespace).is_some() && candidates.iter().any(is_beside) {
        candidates.retain(is_beside);
    }
    candidates
}

pub(super) fn settings(class: Option<&IngressClass>, all: &[ConfigMap]) -> Settings {
    let candidates = candidates(class, all);
    let keys: Vec<_> = candidates.iter().map(|own| Key::of(&own.metadata)).collect();
    let each: Vec<_> = candidates.into_iter().map(read).collect();
    match keys.first().zip(each.first()) {
        None => Settings::Missing,
        Some((key, first)) if each.iter().all(|other| other == first) => {
            Settings::Found(key.clone(), first.clone())
        }
        Some(_) => {
            let is_kept = |(key, value): &(&String, &String)| {
                guards::is_setting(key, value)
                    || (controller::CLIENT_ADDRESS.contains(&key.as_str()) && !nginx::is_off(value))
                    || each.iter().all(|other| other.get(*key) == Some(value))
            };
            let merged =
                each.iter().flatten().filter(is_kept).map(|(key, value)| (key.clone(), value.clone()));
            Settings::Ambiguous(keys, merged.collect())
        }
    }
}
