//! One class with the guards of two.

use portico_api::{Defaults, ExposureClassSpec, RouteApi, StringMap};
use portico_translate::{
    Route,
    annotations::INGRESS_CLASS,
    guards::{is_covered_by_defaults, is_setting},
    host::Addresses,
    nginx::controller::GLOBAL_AUTH,
};

use super::guards::{self, GuardKind};

/// Gives `class` the guards of `other` too. Returns those that it cannot have beside its own.
pub(super) fn add_guards(class: &mut ExposureClassSpec, other: &ExposureClassSpec) -> Vec<String> {
    let is_in_force = |key: &String| {
        other.controller_settings().get(key).is_some_and(|value| is_setting(key, value))
            && !other.waive.contains(key)
    };
    class.waive.retain(|key| !is_in_force(key));
    let mut lost = lost_settings(class, other);
    lost.extend(displaced_annotations(class, &other.defaults));
    lost.extend(displaced_annotations(other, &class.defaults));
    let mut defaults = other.defaults.clone();
    // Under another controller it would be written out, with any token in it.
    if lost.iter().any(|key| key == GLOBAL_AUTH) {
        defaults.access.external = None;
    }
    lost.extend(add_defaults(&mut class.defaults, &defaults));
    lost.extend(class.via.api().and_then(|api| guards::absent_from(other, api)).cloned());
    for api in RouteApi::ALL {
        lost.extend(add_annotations(class, other, *api));
    }
    lost
}

/// The guards of `other`'s controller that neither the class's controller has, nor a default can bring along.
fn lost_settings(class: &ExposureClassSpec, other: &ExposureClassSpec) -> Vec<String> {
    let is_lost = |(key, value): &(&String, &String)| {
        is_setting(key, value)
            && class.controller_settings().get(*key) != Some(value)
            && (!other.waive.contains(key)
                || (*key == GLOBAL_AUTH && other.defaults.access.external.is_some()))
            && (*key == GLOBAL_AUTH || !is_covered_by_defaults(other, key, &Route::default()))
    };
    other.controller_settings().iter().filter(is_lost).map(|(key, _)| key.clone()).collect()
}

/// The guards among the class's annotations that `defaults` would write over.
fn displaced_annotations(class: &ExposureClassSpec, defaults: &Defaults) -> Vec<String> {
    let sorts = GuardKind::of_defaults(defaults);
    let keys = guards::all_annotations(class).map(|(key, _)| key);
    keys.filter(|key| GuardKind::of_key(key).is_some_and(|sort| sorts.contains(&sort))).cloned().collect()
}

fn add_defaults(defaults: &mut Defaults, other: &Defaults) -> Vec<String> {
    let limit = guards::body_limit(defaults);
    if guards::body_limit(other).is_some_and(|theirs| limit.is_none_or(|ours| theirs < ours)) {
        defaults.max_body_size = other.max_body_size;
    }
    add_missing(&mut defaults.filters, &other.filters);
    add_missing(&mut defaults.access.deny_from, &other.access.deny_from);
    let each = [
        ("access.allowFrom", narrow(&mut defaults.access.allow_from, &other.access.allow_from)),
        ("access.basic", take(&mut defaults.access.basic, other.access.basic.as_ref())),
        ("access.external", take(&mut defaults.access.external, other.access.external.as_ref())),
        ("rateLimit", take(&mut defaults.rate_limit, other.rate_limit.as_ref())),
    ];
    each.into_iter().filter(|(_, is_kept)| !is_kept).map(|(name, _)| format!("defaults.{name}")).collect()
}

fn add_missing<T: Clone + PartialEq>(items: &mut Vec<T>, other: &[T]) {
    for item in other {
        if !items.contains(item) {
            items.push(item.clone());
        }
    }
}

/// Says whether `guard` is now `other`, if there is one.
fn take<T: Clone + PartialEq>(guard: &mut Option<T>, other: Option<&T>) -> bool {
    other.is_none_or(|other| guard.get_or_insert_with(|| other.clone()) == other)
}

/// Leaves the addresses that are in both lists, and says whether there are any. An empty list admits everyone.
fn narrow(ranges: &mut Vec<String>, other: &[String]) -> bool {
    if ranges.is_empty() || other.is_empty() || ranges == other {
        add_missing(ranges, other);
        return true;
    }
    let parse = |list: &[String]| Addresses::parse(list.iter().map(String::as_str));
    let both = parse(ranges).zip(parse(other)).map(|(ours, theirs)| ours.intersection(&theirs));
    let Some(both) = both.filter(|both| !both.is_empty()) else { return false };
    *ranges = both.ranges().map(|range| range.to_string()).collect();
    true
}

/// With a guard come the annotations that tune it.
fn add_annotations(class: &mut ExposureClassSpec, other: &ExposureClassSpec, api: RouteApi) -> Vec<String> {
    let guarding: Vec<_> = guards::annotations(other, api).map(|(key, _)| key).collect();
    let sorts: Vec<_> = guarding.iter().filter_map(|key| GuardKind::of_key(key)).collect();
    let is_of_a_guard = |key: &String| {
        guarding.contains(&key) || GuardKind::of_key(key).is_some_and(|sort| sorts.contains(&sort))
    };
    let wanted: Vec<_> =
        other.annotations(api).into_iter().flatten().filter(|(key, _)| is_of_a_guard(key)).collect();
    if wanted.is_empty() {
        return Vec::new();
    }
    class.waive.retain(|key| !guarding.contains(&key) || other.waive.contains(key));
    let is_heeded = api != RouteApi::Ingress || controller(class) == controller(other);
    let Some(annotations) = is_heeded.then(|| annotations_of(class, api)).flatten() else {
        return guarding.into_iter().filter(|key| !other.waive.contains(key)).cloned().collect();
    };
    let mut lost = Vec::new();
    for (key, value) in wanted {
        if annotations.entry(key.clone()).or_insert_with(|| value.clone()) != value {
            lost.push(key.clone());
        }
    }
    lost
}

fn controller(class: &ExposureClassSpec) -> Option<&String> {
    let ingress = class.ingress.as_ref()?;
    ingress.class_name.as_ref().or_else(|| ingress.annotations.as_ref()?.get(INGRESS_CLASS))
}

fn annotations_of(class: &mut ExposureClassSpec, api: RouteApi) -> Option<&mut StringMap> {
    let annotations = match api {
        RouteApi::Ingress => &mut class.ingress.get_or_insert_default().annotations,
        RouteApi::Gateway => &mut class.gateway.as_mut()?.annotations,
        RouteApi::Istio => &mut class.istio.as_mut()?.annotations,
        RouteApi::OpenShift => &mut class.openshift.as_mut()?.annotations,
        _ => return None,
    };
    Some(annotations.get_or_insert_default())
}
