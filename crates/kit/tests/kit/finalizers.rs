//! Holding a finalizer beside another party's.

use anyhow::Result;
use k8s_openapi::api::core::v1::ConfigMap;
use portico_kit::{Kind, Outcome};
use serde_json::json;

use crate::support::Fixture;

const OURS: &str = "example.com/ours";
const THEIRS: &str = "example.com/theirs";

#[tokio::test]
async fn only_our_own_is_added_and_removed() -> Result<()> {
    let kit = Fixture::new(Kind::of::<ConfigMap>()).await?;
    let (writer, cache) = (&kit.writer, &kit.cache);
    let current = async || kit.seen(&kit.them.get("ConfigMap", "a").await?).await;
    let held = async || anyhow::Ok(current().await?.finalizers().collect::<Vec<_>>().join(" "));
    let stale = kit.seen(&kit.them.create("{kind: ConfigMap, metadata: {name: a}}").await?).await?;
    kit.them.patch("ConfigMap", "a", json!({"metadata": {"finalizers": [THEIRS]}})).await?;

    assert_eq!(writer.add_finalizer(cache, &stale, OURS).await.unwrap_err().code(), Some(409));
    assert_eq!(writer.add_finalizer(cache, &*current().await?, OURS).await?, Outcome::Updated);
    assert_eq!(writer.add_finalizer(cache, &*current().await?, OURS).await?, Outcome::Unchanged);
    assert_eq!(held().await?, format!("{THEIRS} {OURS}"));

    kit.them.delete("ConfigMap", "a").await?;
    assert_eq!(writer.remove_finalizer(cache, &*current().await?, OURS).await?, Outcome::Updated);
    let mark = kit.mark()?;
    assert_eq!(writer.remove_finalizer(cache, &*current().await?, OURS).await?, Outcome::Unchanged);
    assert_eq!(writer.add_finalizer(cache, &*current().await?, OURS).await?, Outcome::Unchanged);
    assert_eq!((held().await?, kit.writes(mark).await?), (THEIRS.into(), vec![]));
    Ok(())
}

#[tokio::test]
async fn removing_the_last_one_ends_the_object_in_the_cache_too() -> Result<()> {
    let kit = Fixture::new(Kind::of::<ConfigMap>()).await?;
    kit.them.create(json!({"kind": "ConfigMap", "metadata": {"name": "a", "finalizers": [OURS]}})).await?;
    kit.them.delete("ConfigMap", "a").await?;
    let dying = kit.seen(&kit.them.get("ConfigMap", "a").await?).await?;
    assert_eq!(kit.writer.remove_finalizer(&kit.cache, &dying, OURS).await?, Outcome::Updated);
    assert_eq!(kit.them.find("ConfigMap", "a").await?, None);
    portico_testbed::until("the cache to empty", || async { Ok(kit.cache.all()) }, Vec::is_empty).await?;
    assert_eq!(kit.writer.remove_finalizer(&kit.cache, &dying, OURS).await?, Outcome::Unchanged);
    Ok(())
}
