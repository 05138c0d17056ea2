//! What a proposed class, or a proposed edit of an Ingress, does to followers.

use anyhow::Result;
use k8s_openapi::api::core::v1::ConfigMap;
use portico_api::Exposure;
use portico_kit::{Key, Object};

use crate::{
    cli::{followers, import::config_maps, output, reader::Reader},
    plan::{ChildKind, Overlay, Snapshot, follow::Following},
};

/// Each Ingress that the proposal concerns, with its follower. Those of `ingresses` that a class would follow are
/// laid over the cluster.
pub(super) async fn proposed(
    reader: &Reader,
    ingresses: impl Iterator<Item = Object>,
    cluster: &mut Overlay<'_>,
) -> Result<Vec<(Key, Exposure)>> {
    let follows: Vec<_> = cluster.classes.values().filter_map(|class| class.follow.clone()).collect();
    if !follows.is_empty() {
        let ingress_classes = reader.list(None).await?;
        let mut found = config_maps(reader, &ingress_classes).await;
        for (namespace, name) in follows.iter().filter_map(|own| own.config_map.as_ref()?.split_once('/')) {
            found.extend(reader.get::<ConfigMap>(namespace, name).await?);
        }
        for note in followers::assume_statuses(cluster, &ingress_classes, &found) {
            output::inform(&format!("note: {note}"));
        }
    }
    let (kind, classes, mut keys) = (ChildKind::Ingress, Following::all(cluster), Vec::new());
    for ingress in ingresses.filter(|own| classes.iter().any(|class| class.selects(own, cluster))) {
        let live = cluster.object(kind, ingress.key());
        if live.as_ref().is_none_or(|live| live.labels().get(portico_api::EXPOSURE_LABEL).is_none()) {
            keys.push(ingress.key().clone());
            cluster.put_on_its_hosts(kind, as_stored(&ingress, live.as_deref())?);
        }
    }
    let is_proposed = |ingress: &Object| {
        classes.iter().any(|class| cluster.classes.contains_key(&class.name) && class.serves(ingress))
    };
    let all = if follows.is_empty() { Vec::new() } else { cluster.objects(kind, "") };
    keys.extend(all.iter().filter(|own| is_proposed(own)).map(|own| own.key().clone()));
    Ok(followers::followers(keys.into_iter(), cluster))
}

/// An Ingress's age settles who gets a path, and its address which requests.
fn as_stored(given: &Object, live: Option<&Object>) -> Result<Object> {
    let mut object: serde_json::Value = given.parse()?;
    object["metadata"]["creationTimestamp"] =
        live.map_or_else(jiff::Timestamp::now, Object::created).to_string().into();
    if let Some(live) = live {
        object["status"] = live.read::<serde_json::Value>()?["status"].take();
    }
    Ok(Object::from_json(&serde_json::to_vec(&object)?, "")?)
}
