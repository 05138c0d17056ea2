//! The old addresses: each ingress-nginx, with its Ingresses and its settings.

use std::collections::BTreeMap;

use k8s_openapi::api::{
    core::v1::ConfigMap,
    networking::v1::{Ingress, IngressClass},
};
use portico_api::{Dialect, StringMap};
use portico_translate::{annotations::INGRESS_CLASS, host::Services, nginx::Controller};

use super::known::{Class, Extent, Known};
use crate::import;

/// One ingress-nginx.
pub(super) struct Installation<'a> {
    /// Its IngressClasses.
    pub(super) names: Vec<&'a str>,
    /// The ExposureClass that follows it, or else writes its Ingresses.
    pub(super) class: Option<(&'a str, &'a Class)>,
    pub(super) ingresses: Vec<&'a Ingress>,
    settings: StringMap,
    pub(super) assumptions: Vec<String>,
}

pub(super) struct OldAddress<'a> {
    pub(super) installation: &'a Installation<'a>,
    pub(super) controller: Controller<'a>,
}

impl<'a> Installation<'a> {
    /// There is always one, if only with no Ingress.
    pub(super) fn all(known: &'a Known) -> Vec<Self> {
        let mut by_name: BTreeMap<&str, Vec<&Ingress>> = BTreeMap::new();
        for ingress in known.ingresses.values() {
            if let Some(name) = class_name(ingress).or_else(|| default_class(known)) {
                by_name.entry(name).or_default().push(ingress);
            }
        }
        let mut all: Vec<Self> = Vec::new();
        for (name, ingresses) in by_name {
            if let Some(same) = all.iter_mut().find(|installation| installation.names.contains(&name)) {
                same.ingresses.extend(ingresses);
            } else if is_nginx(name, &ingresses, known) {
                all.push(Self::new(name, ingresses, known));
            }
        }
        if all.is_empty() {
            let mut empty = Self::new(import::USUAL_CLASS, Vec::new(), known);
            empty.assumptions = vec!["no Ingress of ingress-nginx's was found".into()];
            all.push(empty);
        }
        all
    }

    fn new(name: &'a str, ingresses: Vec<&'a Ingress>, known: &'a Known) -> Self {
        let class = class_of(name, known);
        let followed =
            class.and_then(|(_, class)| class.spec.follow.as_ref()).map(|follow| &follow.ingress_class_names);
        let names = match followed {
            Some(names) if names.iter().any(|followed| followed == name) => {
                names.iter().map(String::as_str).collect()
            }
            _ => vec![name],
        };
        let (settings, assumption) = settings(name, class, known);
        let mut assumptions = Vec::from_iter(assumption);
        let is_default_known = known.ingress_classes.iter().any(import::is_default_class);
        if !is_default_known && ingresses.iter().any(|ingress| class_name(ingress).is_none()) {
            assumptions.push(format!(
                "no default IngressClass was seen, so an Ingress with no class is taken for {name}'s"
            ));
        }
        Self { names, class, ingresses, settings, assumptions }
    }

    pub(super) fn address(&'a self, services: Services<'a>) -> OldAddress<'a> {
        let controller = Controller::new(self.ingresses.iter().copied(), &self.settings, services);
        OldAddress { installation: self, controller }
    }
}

pub(super) fn class_name(ingress: &Ingress) -> Option<&str> {
    let field = ingress.spec.as_ref().and_then(|spec| spec.ingress_class_name.as_ref());
    let annotation = ingress.metadata.annotations.as_ref().and_then(|all| all.get(INGRESS_CLASS));
    field.into_iter().chain(annotation).map(String::as_str).find(|name| !name.is_empty())
}

/// Nothing if the cluster is known to have none.
fn default_class(known: &Known) -> Option<&str> {
    if let Some(class) = known.ingress_classes.iter().find(|class| import::is_default_class(class)) {
        return class.metadata.name.as_deref();
    }
    let remembered = known.classes.values().flat_map(|class| &class.status).find(|status| status.is_default);
    match remembered.and_then(|status| status.ingress_class_names.first()) {
        Some(name) => Some(name),
        None if known.all_ingress_classes == Extent::Cluster => None,
        None => Some(import::USUAL_CLASS),
    }
}

fn ingress_class<'a>(name: &str, known: &'a Known) -> Option<&'a IngressClass> {
    known.ingress_classes.iter().find(|class| class.metadata.name.as_deref() == Some(name))
}

fn class_of<'a>(name: &str, known: &'a Known) -> Option<(&'a str, &'a Class)> {
    let follows = |class: &Class| {
        class
            .spec
            .follow
            .iter()
            .flat_map(|follow| &follow.ingress_class_names)
            .any(|followed| followed == name)
    };
    let writes = |class: &Class| {
        class.spec.ingress.as_ref().is_some_and(|ingress| {
            ingress.dialect == Some(Dialect::Nginx) && ingress.class_name.as_deref() == Some(name)
        })
    };
    let all = || known.classes.iter().map(|(name, class)| (name.as_str(), class));
    all().find(|(_, class)| follows(class)).or_else(|| all().find(|(_, class)| writes(class)))
}

fn is_nginx(name: &str, ingresses: &[&Ingress], known: &Known) -> bool {
    let annotations = ingresses.iter().flat_map(|ingress| &ingress.metadata.annotations);
    let keys: Vec<_> = annotations.flat_map(StringMap::keys).collect();
    let has_config_map = known.config_maps.iter().any(import::is_a_controllers);
    class_of(name, known).is_some()
        || import::is_nginx_class(name, ingress_class(name, known), &keys, has_config_map) == Some(true)
}

/// Its whole ConfigMap, or else what its class has of that. With it, what had to be assumed.
fn settings(name: &str, class: Option<(&str, &Class)>, known: &Known) -> (StringMap, Option<String>) {
    let key = |config_map: &ConfigMap| {
        let text = |field: &Option<String>| field.clone().unwrap_or_default();
        format!("{}/{}", text(&config_map.metadata.namespace), text(&config_map.metadata.name))
    };
    let (spec, status) =
        (class.map(|(_, class)| &class.spec), class.and_then(|(_, class)| class.status.as_ref()));
    let read_before = status.and_then(|status| status.config_map.as_ref());
    let named = spec.and_then(|spec| spec.follow.as_ref()?.config_map.as_ref()).or(read_before);
    let is_possible = |config_map: &&ConfigMap| match named {
        Some(named) => key(config_map) == *named,
        None => import::is_a_controllers(config_map),
    };
    let possible: Vec<_> = known.config_maps.iter().filter(is_possible).cloned().collect();
    let candidates = match named {
        Some(_) => possible.iter().collect(),
        None => import::candidates(ingress_class(name, known), &possible),
    };
    let given = spec.and_then(|spec| spec.ingress.as_ref()?.settings.as_ref());
    if let Some(first) = candidates.first() {
        let rival = candidates.iter().find(|other| other.data != first.data);
        let assumption = rival.map(|rival| {
            format!("the ConfigMap of {name} is taken to be {}, though it may be {}", key(first), key(rival))
        });
        let mut settings = given.cloned().unwrap_or_default();
        settings.extend(first.data.clone().unwrap_or_default());
        return (settings, assumption);
    }
    let unseen = format!("ingress-nginx's ConfigMap for {name} was not seen");
    let remembered = read_before.and(status).map(|status| &status.settings);
    match given.or(remembered).zip(class) {
        Some((settings, (class, _))) => (
            settings.clone(),
            Some(format!("{unseen}, so its settings are those that ExposureClass {class} has")),
        ),
        None => (
            StringMap::new(),
            Some(format!("{unseen}, so its defaults are assumed, and no guard for every host")),
        ),
    }
}
