//! The locations of a server, and their order.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeSet;

use k8s_openapi::api::networking::v1::{HTTPIngressPath, IngressServiceBackend};

use super::upstreams::NOT_FOUND;
use crate::nginx::annotations::Annotations;
use crate::nginx::store::Served;

#[derive(Clone)]
pub(crate) struct Location<'a> {
    pub(crate) path: String,
    /// As the Ingress has it, before a prefix gains its slash.
    pub(crate) written_path: String,
    pub(crate) is_exact: bool,
    /// No Ingress has asked for it: it is there for the paths that none routes.
    pub(crate) is_unrouted: bool,
    pub(crate) upstream: String,
    /// The upstream that serves its error pages.
    pub(crate) error_upstream: String,
    pub(crate) ingress: Option<&'a Served>,
    pub(crate) service: Option<&'a IngressServiceBackend>,
    pub(crate) annotations: Cow<'a, Annotations>,
}

impl<'a> Location<'a> {
    pub(super) fn root(
        upstream: String,
        ingress: Option<&'a Served>,
        annotations: Cow<'a, Annotations>,
    ) -> Self {
        Self {
            path: "/".into(),
            written_path: "/".into(),
            is_exact: false,
            is_unrouted: true,
            upstream,
            error_upstream: NOT_FOUND.into(),
            ingress,
            service: ingress.and_then(|ingress| ingress.spec.default_backend.as_ref()?.service.as_ref()),
            annotations,
        }
    }

    pub(super) fn is_for(&self, path: &HTTPIngressPath) -> bool {
        self.path == text(path) && self.is_exact == is_exact(path)
    }

    pub(crate) fn is_pattern(&self) -> bool {
        self.annotations.rewrite.makes_pattern_of(&self.path)
    }

    /// The controller's lists of exempt locations go by the start of a location's text, not by the request.
    pub(crate) fn is_among(&self, starts: &[String]) -> bool {
        starts.iter().any(|start| self.path.starts_with(start))
    }
}

pub(super) fn text(path: &HTTPIngressPath) -> &str {
    path.path.as_deref().filter(|text| !text.is_empty()).unwrap_or("/")
}

/// `ImplementationSpecific` is a prefix.
pub(super) fn is_exact(path: &HTTPIngressPath) -> bool {
    path.path_type == "Exact"
}

/// Puts the longest text first, and then makes two of each plain prefix: `/a/`, and exactly `/a`.
pub(super) fn arrange(mut locations: Vec<Location>) -> Vec<Location> {
    locations.sort_by_cached_key(|location| Reverse((location.path.len(), location.path.clone())));
    let exact = locations.iter().filter(|location| location.is_exact);
    let exact: BTreeSet<_> = exact.map(|location| location.path.clone()).collect();
    let mut arranged = Vec::new();
    for location in locations {
        if location.path == "/" || location.is_exact || location.is_pattern() {
            arranged.push(location);
            continue;
        }
        let mut below = location.clone();
        if !below.path.ends_with('/') {
            below.path.push('/');
        }
        arranged.push(below);
        if !exact.contains(&location.path) {
            arranged.push(Location { is_exact: true, ..location });
        }
    }
    arranged
}
