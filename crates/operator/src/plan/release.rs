//! Children that stay, are no longer written, and must not go with their Exposure.

use std::sync::Arc;

use portico_api::{DeletionPolicy, EXPOSURE_LABEL, Exposure};
use portico_kit::Object;
use serde_json::{Value, json};

use super::{ChildKind, Snapshot, Subject, referred_services};

pub(crate) struct Release {
    pub(crate) kind: ChildKind,
    pub(crate) object: Arc<Object>,
    /// Takes our marks off it.
    pub(crate) patch: Value,
}

/// A Service that the Exposure now only refers to is handed over. Under `Orphan`, a frozen or replaced
/// route loses its owner reference like the children that are written.
pub(crate) fn releases(exposure: &Exposure, snapshot: &dyn Snapshot) -> Vec<Release> {
    let orphans = exposure.spec.deletion_policy == DeletionPolicy::Orphan;
    if !orphans && exposure.spec.service.is_some() {
        return Vec::new();
    }
    let subject = Subject::new(exposure, snapshot);
    let release = |kind, object: Arc<Object>| {
        let handed_over = kind == ChildKind::Service
            && exposure.spec.service.is_none()
            && referred_services(exposure).any(|name| name == object.name());
        let others: Vec<_> = object.owners().filter(|owner| !owner.controller).collect();
        let mut patch = json!({"metadata": {"ownerReferences": others}});
        if handed_over {
            patch["metadata"]["labels"] = json!({EXPOSURE_LABEL: null});
        }
        (handed_over || (orphans && object.controller().is_some())).then_some(Release { kind, object, patch })
    };
    let children =
        |kind| snapshot.children(kind, &subject.owner).into_iter().map(move |object| (kind, object));
    ChildKind::ALL.into_iter().flat_map(children).filter_map(|(kind, object)| release(kind, object)).collect()
}
