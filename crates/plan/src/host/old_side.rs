//! What a host's old address does with each request, as a table.

use std::collections::BTreeSet;

use k8s_openapi::api::networking::v1::Ingress;
use portico_api::{ExposureClassSpec, StringMap};
use portico_translate::{
    ChildKind, Lookup, ServiceView,
    fit::OldHost,
    guards,
    host::{Guard, Source},
    nginx::{Controller, Dropped, PREFIX, makes_patterns},
};

use super::{ExposureRoute, Host, guards::is_waived_on, speaks_nginx};
use crate::{LiveObject, Snapshot, policy::glob_matches};

/// With these, ingress-nginx heeds every annotation.
const PERMISSIVE: [(&str, &str); 2] =
    [("allow-snippet-annotations", "true"), ("annotations-risk-level", "Critical")];

/// A Service that is missing may come at any moment, so what would reach it counts as served.
pub(crate) fn service(snapshot: &dyn Snapshot, namespace: &str, name: &str) -> Lookup<ServiceView> {
    match snapshot.service(&portico_kit::Key::new(namespace, name)) {
        Lookup::Absent => Lookup::Unknown,
        known => known,
    }
}

pub(crate) fn source(live: &LiveObject) -> Source {
    Source {
        kind: live.kind.name(),
        namespace: live.object.namespace().into(),
        name: live.object.name().into(),
    }
}

/// Whether the Ingress, its route or the class lets go of the annotation. Only its exact key does so for a guard.
pub(crate) fn is_released(
    ingress: &LiveObject,
    owner: Option<&ExposureRoute>,
    class: &ExposureClassSpec,
    (key, value): (&str, &str),
) -> bool {
    let of_route = owner.into_iter().flat_map(ExposureRoute::entries).flat_map(|entry| &entry.waive);
    let mut patterns = of_route.chain(&class.waive);
    is_waived_on(&ingress.object, class, key)
        || patterns.any(|pattern| {
            pattern == key || (guards::scope(key, value).is_none() && glob_matches(pattern, key))
        })
}

/// The Ingress without the annotations that are `released`.
pub(crate) fn read(live: &LiveObject, released: impl Fn((&str, &str)) -> bool) -> Option<Ingress> {
    let mut ingress: Ingress = live.object.parse().ok()?;
    release(&mut ingress, released);
    Some(ingress)
}

/// Whether it makes ingress-nginx read every path of its hosts as a pattern.
pub(crate) fn has_patterns(ingress: &Ingress) -> bool {
    let rules = ingress.spec.iter().flat_map(|spec| &spec.rules).flatten();
    let paths = rules.flat_map(|rule| &rule.http).flat_map(|http| &http.paths);
    let annotation = |key: &str| ingress.metadata.annotations.as_ref()?.get(key).map(String::as_str);
    makes_patterns(paths.filter_map(|path| path.path.as_deref()), annotation)
}

/// Takes those annotations off. One that made patterns of the host's paths still does, since that is no matter for
/// this Ingress alone.
pub(crate) fn release(ingress: &mut Ingress, released: impl Fn((&str, &str)) -> bool) {
    let made_patterns = has_patterns(ingress);
    ingress.metadata.annotations.get_or_insert_default().retain(|key, value| !released((key, value)));
    if made_patterns && !has_patterns(ingress) {
        ingress
            .metadata
            .annotations
            .get_or_insert_default()
            .insert([PREFIX, "use-regex"].concat(), "true".into());
    }
}

/// The controller's settings, but for those that the class waives.
pub(crate) fn unwaived(class: &ExposureClassSpec) -> StringMap {
    let mut settings = class.controller_settings().clone();
    settings.retain(|key, _| !class.waive.contains(key));
    settings
}

/// The same, but that every annotation is heeded.
pub(crate) fn permissive(class: &ExposureClassSpec) -> StringMap {
    let mut settings = unwaived(class);
    settings.extend(PERMISSIVE.map(|(key, value)| (key.into(), value.into())));
    settings
}

/// Why the class's controller serves nothing of the Ingress. Where its settings are not known, none is assumed.
pub(crate) fn dropped(live: &LiveObject, class: &ExposureClassSpec) -> Option<Dropped> {
    if !speaks_nginx(class) {
        return None;
    }
    let known = class.ingress.as_ref()?.settings.clone();
    let settings = known.unwrap_or_else(|| PERMISSIVE.map(|(key, value)| (key.into(), value.into())).into());
    Controller::drops(&live.object.parse().ok()?, &settings)
}

impl Host<'_> {
    /// Its Ingresses, and those of the wildcards over it.
    pub(crate) fn ingresses_around(&self) -> Vec<LiveObject> {
        let mut all: Vec<_> = self.of_kind(ChildKind::Ingress).cloned().collect();
        for live in self.above().flat_map(|above| above.routes) {
            if live.kind == ChildKind::Ingress && all.iter().all(|known| !known.is(&live)) {
                all.push(live);
            }
        }
        all
    }

    /// What `ingresses` do on it. Any controller is taken to rank paths as ingress-nginx does.
    pub(crate) fn old_side(&self, ingresses: &[Ingress], class: &ExposureClassSpec) -> OldHost {
        let settings = permissive(class);
        let read: Vec<_>;
        let ingresses = if speaks_nginx(class) {
            ingresses
        } else {
            read = ingresses.iter().map(with_its_patterns).collect();
            &read
        };
        let services = &|namespace: &str, name: &str| service(self.snapshot, namespace, name);
        let controller = Controller::admitting_all(ingresses, &settings, services);
        let mut host = OldHost::new(&self.name, &controller.hosts(), |name| controller.table(name));
        add_unread_guards(&mut host, ingresses);
        host
    }
}

/// Another controller may read a path as a pattern without being told to.
fn with_its_patterns(ingress: &Ingress) -> Ingress {
    let mut ingress = ingress.clone();
    let rules = ingress.spec.iter().flat_map(|spec| &spec.rules).flatten();
    let mut paths = rules.flat_map(|rule| &rule.http).flat_map(|http| &http.paths);
    if paths.any(|path| {
        path.path_type == "ImplementationSpecific"
            && path.path.as_ref().is_some_and(|text| text.contains(['*', '(', '[', '+', '?', '|']))
    }) {
        ingress
            .metadata
            .annotations
            .get_or_insert_default()
            .insert([PREFIX, "use-regex"].concat(), "true".into());
    }
    ingress
}

/// Adds the guards that the table does not show: another controller's, and those that are in doubt.
pub(crate) fn add_unread_guards(host: &mut OldHost, ingresses: &[Ingress]) {
    for ingress in ingresses {
        add_unread_guards_of(host, ingress);
    }
}

fn add_unread_guards_of(host: &mut OldHost, ingress: &Ingress) {
    let annotations = ingress.metadata.annotations.iter().flatten();
    let is_a_guard = |(key, value): &(&String, &String)| {
        guards::scope(key, value).is_some()
            && !guards::is_a_copy(key, value, ingress.metadata.annotations.as_ref())
    };
    let keys: BTreeSet<_> = annotations.filter(is_a_guard).map(|(key, _)| key).collect();
    if keys.is_empty() {
        return;
    }
    let is_its = |source: &Source| {
        (Some(&source.namespace), Some(&source.name))
            == (ingress.metadata.namespace.as_ref(), ingress.metadata.name.as_ref())
    };
    let mut entries: Vec<_> =
        host.entries_mut().filter(|entry| entry.source.as_deref().is_some_and(is_its)).collect();
    // nginx's own answers come before any of its guards.
    let shows_none =
        entries.iter().all(|entry| entry.guards.is_empty()) && entries.iter().any(|entry| entry.forwards());
    // The table has all that these do, if only in other ways than as guards.
    let is_read = |key: &str| key.ends_with("-snippet") || key.ends_with("/ssl-passthrough");
    let is_unread = |key: &&String| !key.starts_with(PREFIX) || (shows_none && !is_read(key));
    for key in keys.into_iter().filter(is_unread) {
        for entry in &mut entries {
            entry.guards.push(Guard::Opaque { name: key.clone() });
        }
    }
}
