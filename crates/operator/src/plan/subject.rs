use std::sync::Arc;

use portico_api::{DeletionPolicy, EXPOSURE_LABEL, Exposure, RouteStatus};
use portico_kit::{Key, Object, Owner};

use super::{ChildKind, LiveRoute, Snapshot};

/// What every step of planning works from.
pub(super) struct Subject<'a> {
    pub(super) exposure: &'a Exposure,
    pub(super) key: Key,
    pub(super) owner: Owner,
    pub(super) snapshot: &'a dyn Snapshot,
}

impl<'a> Subject<'a> {
    pub(super) fn new(exposure: &'a Exposure, snapshot: &'a dyn Snapshot) -> Self {
        let key = Key::new(exposure.metadata.namespace.as_deref().unwrap_or_default(), exposure.name());
        Self { exposure, key, owner: owner(exposure), snapshot }
    }

    /// Our objects in every route API, less those on their way out.
    pub(super) fn live_routes(&self) -> Vec<LiveRoute> {
        let of_kind = |kind: &ChildKind| {
            let kind = *kind;
            self.snapshot
                .children(kind, &self.owner)
                .into_iter()
                .map(move |object| LiveRoute { kind, object })
        };
        ChildKind::ROUTING.iter().flat_map(of_kind).filter(|live| live.object.deleted().is_none()).collect()
    }

    /// What the Exposure's status last said of the route called `name`.
    pub(super) fn earlier_status(&self, name: &str) -> Option<&'a RouteStatus> {
        self.exposure.status.as_ref()?.routes.iter().find(|route| route.name == name)
    }

    pub(super) fn owns(&self, object: &Object) -> bool {
        object.namespace() == self.key.namespace() && self.owner.owns(object)
    }

    /// The stranger's object of this name that `adopt` lets us take over.
    pub(super) fn adoptable(&self, kind: ChildKind, name: &str) -> Option<Arc<Object>> {
        let object =
            self.exposure.spec.adopt.then(|| self.snapshot.object(kind, &self.key.sibling(name)))??;
        // An orphaning Exposure's children have no controller, but are its own for as long as it exists.
        let claimed = object.labels().get(EXPOSURE_LABEL).map(|name| self.key.sibling(name));
        (object.controller().is_none() && !claimed.is_some_and(|key| self.snapshot.exposure_exists(&key)))
            .then_some(object)
    }
}

pub(crate) fn owner(exposure: &Exposure) -> Owner {
    let owner = Owner::of(exposure, EXPOSURE_LABEL);
    if exposure.spec.deletion_policy == DeletionPolicy::Orphan { owner.orphaning() } else { owner }
}
