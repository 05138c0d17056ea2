use std::sync::Arc;

use portico_api::{DeletionPolicy, EXPOSURE_LABEL, Exposure, RouteStatus};
use portico_kit::{Key, Object, Owner};
use portico_translate::{ChildKind, names::route_name};

use crate::{LiveObject, Snapshot, grace, twin_of};

/// One Exposure in its cluster: what every stage works from.
pub(crate) struct Input<'a> {
    pub(crate) exposure: &'a Exposure,
    pub(crate) key: Key,
    pub(crate) owner: Owner,
    pub(crate) snapshot: &'a dyn Snapshot,
    /// Whether the other routes on its hosts are left out of account, as when one of them asks about it.
    pub(crate) is_alone: bool,
}

impl<'a> Input<'a> {
    pub(crate) fn new(exposure: &'a Exposure, snapshot: &'a dyn Snapshot) -> Self {
        Self { exposure, key: exposure_key(exposure), owner: owner(exposure), snapshot, is_alone: false }
    }

    pub(crate) fn children(&self, kind: ChildKind) -> impl Iterator<Item = LiveObject> + use<> {
        let children = self.snapshot.children(kind, &self.key, &self.owner);
        // An Exposure may have been given a twin's name.
        children.into_iter().map(move |object| LiveObject { kind, object }).filter(|live| !live.is_a_twins())
    }

    /// Our objects in every route API, less those on their way out.
    pub(crate) fn live_routes(&self) -> Vec<LiveObject> {
        let kinds = ChildKind::ALL.into_iter().filter(|kind| kind.api().is_some());
        let is_leaving = |live: &LiveObject| {
            live.object.deleted().is_some()
                || (live.kind.is_named_by_routes() && grace::unused_since(&live.object).is_some())
        };
        kinds.flat_map(|kind| self.children(kind)).filter(|live| !is_leaving(live)).collect()
    }

    /// What the Exposure's status last said of the route called `name`.
    pub(crate) fn earlier_status(&self, name: &str) -> Option<&'a RouteStatus> {
        self.exposure.status.as_ref()?.routes.iter().find(|route| route.name == name)
    }

    /// Whether the spec gives the route called `name` this path, which has no trailing slash, on `host`.
    pub(crate) fn asks_for(&self, name: &str, host: &str, path: &str) -> bool {
        let mut entries =
            self.exposure.spec.routes.iter().filter(|entry| route_name(self.exposure, entry) == name);
        entries.any(|entry| {
            let has_path = entry.paths.iter().any(|given| given.path.trim_end_matches('/') == path);
            (has_path || (entry.paths.is_empty() && path.is_empty()))
                && (entry.hosts.is_empty() || entry.hosts.iter().any(|name| name == host))
        })
    }

    pub(crate) fn owns(&self, object: &Object) -> bool {
        object.namespace() == self.key.namespace() && self.owner.owns(object)
    }

    /// The stranger's object of this name that `adopt` lets us take over.
    pub(crate) fn adoptable(&self, kind: ChildKind, name: &str) -> Option<Arc<Object>> {
        let object =
            self.exposure.spec.adopt.then(|| self.snapshot.object(kind, &self.key.sibling(name)))??;
        // An orphaning Exposure's children have no controller, but are its own for as long as it exists.
        let keeper = object
            .labels()
            .get(EXPOSURE_LABEL)
            .and_then(|name| self.snapshot.exposure(&self.key.sibling(name)));
        (object.controller().is_none() && keeper.is_none() && twin_of(&object).is_none()).then_some(object)
    }
}

pub fn exposure_key(exposure: &Exposure) -> Key {
    Key::new(exposure.metadata.namespace.as_deref().unwrap_or_default(), exposure.name())
}

pub fn owner(exposure: &Exposure) -> Owner {
    let owner = Owner::of(exposure, EXPOSURE_LABEL);
    if exposure.spec.deletion_policy == DeletionPolicy::Orphan { owner.orphaning() } else { owner }
}
