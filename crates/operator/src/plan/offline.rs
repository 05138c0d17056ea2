use std::collections::BTreeMap;

use portico_api::{Exposure, ExposureClassSpec};
use portico_kit::Key;

use super::{Lookup, ServiceView, Snapshot};

/// The snapshot of a cluster that holds only what some files do, and serves every API.
#[derive(Clone, Default)]
pub(crate) struct Offline {
    pub(crate) classes: BTreeMap<String, ExposureClassSpec>,
    pub(crate) services: BTreeMap<Key, ServiceView>,
}

impl Offline {
    /// Makes the Service that `exposure` would yield known to the other Exposures.
    pub(crate) fn add_service_of(&mut self, exposure: &Exposure) {
        let key = Key::new(exposure.metadata.namespace.as_deref().unwrap_or_default(), exposure.name());
        self.services.extend(ServiceView::of_exposure(exposure).map(|view| (key, view)));
    }
}

impl Snapshot for Offline {
    fn class(&self, name: &str) -> Option<Result<ExposureClassSpec, String>> {
        self.classes.get(name).cloned().map(Ok)
    }

    fn service(&self, key: &Key) -> Lookup<ServiceView> {
        self.services.get(key).cloned().map_or(Lookup::Unknowable, Lookup::Found)
    }

    fn cluster_domain(&self) -> &'static str {
        "cluster.local"
    }
}
