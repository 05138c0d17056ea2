//! The followers that the operator would keep, for the commands that look ahead.

use k8s_openapi::api::{core::v1::ConfigMap, networking::v1::IngressClass};
use portico_api::Exposure;
use portico_kit::Key;

use crate::{
    import,
    plan::{
        Overlay, Snapshot,
        follow::Following,
        follower::{self, Action},
    },
};

/// Gives each class in `cluster` the status that the operator would, and says what would be in its way.
pub(super) fn assume_statuses(
    cluster: &mut Overlay<'_>,
    ingress_classes: &[IngressClass],
    config_maps: &[ConfigMap],
) -> Vec<String> {
    let mut notes = Vec::new();
    for (name, class) in cluster.classes.iter().filter(|(_, class)| class.follow.is_some()) {
        let status =
            import::follow_status(class, cluster.base.follow_status(name), ingress_classes, config_maps);
        let cause = status.as_ref().and_then(|own| own.message.as_ref());
        notes.extend(cause.map(|cause| format!("ExposureClass {name} gives no Ingress a twin: {cause}")));
        cluster.follow_statuses.extend(status.map(|status| (name.clone(), status)));
    }
    notes
}

/// Those of `ingresses` that are followed, each with its follower.
pub(super) fn followers(ingresses: impl Iterator<Item = Key>, cluster: &Overlay<'_>) -> Vec<(Key, Exposure)> {
    let classes = Following::all(cluster);
    let followed = ingresses.filter(|_| !classes.is_empty()).filter_map(|key| {
        let Action::Keep(class) = follower::action(&key, &classes, cluster) else { return None };
        let ingress = cluster.object(crate::plan::ChildKind::Ingress, &key)?;
        Some((key, import::follower(&ingress, class, cluster)))
    });
    followed.collect()
}
