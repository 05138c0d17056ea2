//! What a proposed class, or a proposed edit of an Ingress, does to twins.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::ConfigMap;
use portico_api::HoldReason;
use portico_kit::{Key, Object};
use portico_plan::{
    ChildKind, Overlay, Recorder, Snapshot, follow,
    follow::{Following, Group},
};

use super::forecast::Forecast;
use crate::cli::{following, import::config_maps, output, reader::Reader};

/// The Ingresses that the proposal concerns. Those of `ingresses` that are not an Exposure's are laid over the cluster.
pub(super) async fn proposed(
    reader: &Reader,
    ingresses: impl Iterator<Item = Object>,
    cluster: &mut Overlay<'_>,
) -> Result<Vec<Key>> {
    let follows: Vec<_> = cluster.classes.values().filter_map(|class| class.follow.clone()).collect();
    if !follows.is_empty() {
        let ingress_classes = reader.list(None).await?;
        let mut found = config_maps(reader, &ingress_classes).await;
        for (namespace, name) in
            follows.iter().filter_map(|follow| follow.config_map.as_ref()?.split_once('/'))
        {
            found.extend(reader.get::<ConfigMap>(namespace, name).await?);
        }
        for note in following::assume_statuses(cluster, &ingress_classes, &found) {
            output::inform(&format!("note: {note}"));
        }
    }
    let (kind, classes, mut keys) = (ChildKind::Ingress, Following::all(cluster), Vec::new());
    for ingress in ingresses.filter(|ingress| classes.iter().any(|class| class.serves(ingress))) {
        let live = cluster.object(kind, ingress.key());
        if live.as_ref().is_none_or(|live| live.labels().get(portico_api::EXPOSURE_LABEL).is_none()) {
            keys.push(ingress.key().clone());
            cluster.put_on_its_hosts(kind, as_stored(&ingress, live.as_deref())?);
        }
    }
    let before = Following::all(cluster.base);
    let is_proposed = |ingress: &Object| {
        classes
            .iter()
            .chain(&before)
            .any(|class| cluster.classes.contains_key(&class.name) && class.serves(ingress))
    };
    let all = if cluster.classes.is_empty() { Vec::new() } else { cluster.objects(kind, "") };
    keys.extend(all.iter().filter(|ingress| is_proposed(ingress)).map(|ingress| ingress.key().clone()));
    Ok(keys)
}

/// The operator's pass over the groups of `seeds`, by Ingress.
pub(super) async fn forecast(seeds: &[Key], overlay: &Overlay<'_>) -> Result<BTreeMap<Key, Forecast>> {
    let (mut all, now, none) = (BTreeMap::<_, Forecast>::new(), Timestamp::now(), &BTreeSet::new());
    for group in Group::all(seeds.iter().cloned(), overlay) {
        let (plan, recorder) = (follow::plan(&group, overlay, now), Recorder::new(overlay));
        let written = follow::write(&plan, none, overlay, &recorder, now).await?;
        for (class, twin) in
            plan.classes.iter().flat_map(|class| class.twins.iter().map(move |twin| (class, twin)))
        {
            let holds = class.holds_of(twin).into_iter().chain(written.holds.get(&twin.ingress));
            let holds = holds.filter(|hold| hold.reason() != HoldReason::Pending);
            let texts =
                holds.map(|hold| format!("it is held: {}", hold.for_readers_in(twin.ingress.namespace())));
            all.entry(twin.ingress.clone()).or_default().consequences.extend(texts);
        }
        for change in recorder.into_changes() {
            let object =
                overlay.object(change.kind, &change.key).or(overlay.base.object(change.kind, &change.key));
            if let Some(ingress) = object.as_deref().and_then(portico_plan::twin_of) {
                all.entry(ingress).or_default().changes.push(change);
            }
        }
    }
    Ok(all)
}

/// An Ingress's age settles who gets a path, and its address which requests.
fn as_stored(given: &Object, live: Option<&Object>) -> Result<Object> {
    let mut object: serde_json::Value = given.parse()?;
    object["metadata"]["creationTimestamp"] =
        live.map_or_else(Timestamp::now, Object::created).to_string().into();
    if let Some(live) = live {
        object["status"] = live.read::<serde_json::Value>()?["status"].take();
    }
    Ok(Object::from_json(&serde_json::to_vec(&object)?, "")?)
}
