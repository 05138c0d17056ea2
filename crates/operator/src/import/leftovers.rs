//! The annotations that no field has taken the place of.

use std::collections::BTreeMap;

use portico_api::StringMap;
use portico_translate::{
    Route,
    nginx::{
        self, PREFIX,
        sorts::{AnnotationSort, Context, sort},
    },
};

/// The keys that stay on the Ingress and hold nothing, by what differs without them.
#[derive(Clone, Debug, Default, serde::Serialize)]
pub(super) struct Waived(BTreeMap<&'static str, Vec<String>>);

impl Waived {
    pub(super) fn new<'a>(keys: impl Iterator<Item = &'a (String, &'static str)>) -> Self {
        let mut waived = Self::default();
        for (key, difference) in keys {
            waived.0.entry(difference).or_default().push(key.clone());
        }
        waived
    }

    /// Moves other readers' annotations to `annotations.all`. What is neither that nor waived holds the route.
    pub(super) fn take(route: &mut Route, at: &Context<'_>) -> Self {
        let (mut waived, carried) = (Self::default(), nginx::carried(route));
        let annotations = &mut route.annotations;
        for (key, value) in annotations.ingress.take().unwrap_or_default() {
            match (!carried.contains(&key)).then(|| sort(&key, &value, at)) {
                Some(AnnotationSort::ForOthers) => {
                    annotations.all.insert(key, value);
                    continue;
                }
                Some(AnnotationSort::Tuning(difference)) => {
                    waived.0.entry(difference).or_default().push(key.clone());
                }
                Some(AnnotationSort::Portable | AnnotationSort::Certificate | AnnotationSort::Holds)
                | None => {}
            }
            annotations.ingress.get_or_insert_default().insert(key, value);
        }
        waived
    }

    pub(super) fn keys(&self) -> Vec<String> {
        let mut keys: Vec<_> = self.0.values().flatten().cloned().collect();
        keys.sort();
        keys
    }

    pub(super) fn remarks(&self) -> impl Iterator<Item = String> {
        self.0
            .iter()
            .map(|(difference, keys)| format!("waived {}: {difference}", keys.join(", ").replace(PREFIX, "")))
    }
}

/// What to check about the annotations that went to `annotations.all`.
pub(super) fn remarks(for_others: &StringMap) -> impl Iterator<Item = String> + use<> {
    let keys = || for_others.keys();
    let unknown: Vec<_> = keys().filter_map(|key| key.strip_prefix(PREFIX)).collect();
    let unknown = (!unknown.is_empty()).then(|| {
        format!("ingress-nginx 1.15 ignores {}; if your release does not, a twin differs", unknown.join(", "))
    });
    let gardener = keys().any(|key| key.starts_with("dns.gardener.cloud/"));
    let gardener = gardener
        .then(|| "check that Gardener makes its DNS records for the Gateway before the Ingress goes".into());
    unknown.into_iter().chain(gardener)
}
