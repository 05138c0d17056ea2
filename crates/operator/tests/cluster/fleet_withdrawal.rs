//! A host whose view is late, and one that loses the lease.

use std::time::Duration;

use anyhow::{Result, ensure};
use portico_testbed::{Fault, eventually};

use crate::{
    fleet_support::{
        HOST, cluster, host_plane, label, placed, prepare_for_placement, visitor, wait_member_count,
        wait_members,
    },
    idle::holds_until_idle,
    support::{Operator, apply_exposure, operator_user, own_plane},
};

const READY: [(&str, &str); 1] = [("east", "ready")];

#[tokio::test]
async fn being_late_costs_a_member_nothing() -> Result<()> {
    let (plane, member) = tokio::try_join!(host_plane(), own_plane(&[]))?;
    let (host, there) = (plane.admin()?, member.admin()?);
    prepare_for_placement(&host, &there).await?;
    host.apply(vec![cluster("east", &member.kubeconfig_text(&visitor())?), label("old", &["east"])]).await?;
    let proxy = plane.proxy(&operator_user())?;
    let flags = [HOST[0], HOST[1], "--leader-elect", "--lease-duration=6s"];
    let (operator, its_own) =
        (Operator::spawn(proxy.kubeconfig(), &flags)?, Operator::start(&member, &[]).await?);
    operator.wait_ready().await?;
    apply_exposure(&host, "web", &placed("old", 80)).await?;
    wait_members(&host, "web", &READY).await?;
    let uid = there.get("Exposure", "web").await?["metadata"]["uid"].take();

    // For a second, the host's caches have the new selector and not yet the Label that the server has.
    proxy.set(Fault::DelayWatches(Duration::from_secs(10)));
    apply_exposure(&host, "web", &placed("new", 80)).await?;
    let stays = || async { there.get("Exposure", "web").await.map(drop) };
    holds_until_idle(&host, "the copy", Duration::from_secs(1), stays).await?;
    host.apply(label("new", &["east"])).await?;
    wait_members(&host, "web", &READY).await?;
    assert_eq!(there.get("Exposure", "web").await?["metadata"]["uid"], uid);

    // Without the lease it lets go of the member, and so misses the change to Orphan.
    proxy.set(Fault::Drop);
    wait_member_count(&operator, "ready", 0).await?;
    its_own.process.terminate().await?;
    host.patch("Exposure", "web", "spec: {deletionPolicy: Orphan}").await?;
    host.delete("Exposure", "web").await?;
    proxy.set(Fault::Pass);
    there.wait_for("Exposure", "web", |copy| copy["spec"]["deletionPolicy"] == "Orphan").await?;
    let _its_own = Operator::start(&member, &[]).await?;
    host.wait_gone("Exposure", "web").await?;
    assert!(there.find("Exposure", "web").await?.is_none());
    for kind in ["Service", "Ingress"] {
        assert!(there.get(kind, "web").await?["metadata"]["ownerReferences"].is_null(), "{kind}");
    }
    Ok(())
}

#[tokio::test]
async fn a_member_that_was_out_of_reach_keeps_what_was_orphaned() -> Result<()> {
    let (plane, member) = tokio::try_join!(host_plane(), own_plane(&[]))?;
    let (host, there, way) = (plane.admin()?, member.admin()?, member.proxy(&visitor())?);
    prepare_for_placement(&host, &there).await?;
    host.apply(vec![cluster("east", way.kubeconfig_text()), label("eu", &["east"])]).await?;
    let flags = [HOST[0], HOST[1], "--withdraw-timeout=1s"];
    let (operator, _its_own) =
        tokio::try_join!(Operator::start(&plane, &flags), Operator::start(&member, &[]))?;
    apply_exposure(&host, "web", &placed("eu", 80)).await?;
    wait_members(&host, "web", &READY).await?;

    way.set(Fault::Drop);
    host.patch("Exposure", "web", "spec: {deletionPolicy: Orphan}").await?;
    host.delete("Exposure", "web").await?;
    host.wait_gone("Exposure", "web").await?;
    operator.process.terminate().await?;
    way.set(Fault::Pass);
    let _operator = Operator::start(&plane, &flags).await?;
    there.wait_gone("Exposure", "web").await?;
    for kind in ["Service", "Ingress"] {
        assert!(there.get(kind, "web").await?["metadata"]["ownerReferences"].is_null(), "{kind}");
    }
    host.wait_for("Cluster", "east", |east| east["metadata"]["annotations"].is_null()).await.map(drop)
}

#[tokio::test]
async fn an_exposure_that_is_restored_after_its_cluster_finds_its_copy() -> Result<()> {
    let (plane, member) = tokio::try_join!(host_plane(), own_plane(&[]))?;
    let (host, there) = (plane.admin()?, member.admin()?);
    prepare_for_placement(&host, &there).await?;
    let east = cluster("east", &member.kubeconfig_text(&visitor())?);
    host.apply(vec![east.clone(), label("eu", &["east"])]).await?;
    let (operator, _its_own) =
        tokio::try_join!(Operator::start(&plane, &HOST), Operator::start(&member, &[]))?;
    apply_exposure(&host, "web", &placed("eu", 80)).await?;
    wait_members(&host, "web", &READY).await?;
    let copy = there.get("Exposure", "web").await?["metadata"].take();

    operator.process.terminate().await?;
    host.patch("Exposure", "web", "metadata: {finalizers: null}").await?;
    host.delete("Exposure", "web").await?;
    // Creation times are in whole seconds.
    let restore = || async {
        host.delete("Cluster", "east").await?;
        host.apply(east.clone()).await?;
        let restored = host.get("Cluster", "east").await?["metadata"].take();
        ensure!(
            restored["creationTimestamp"].as_str() > copy["creationTimestamp"].as_str(),
            "as old as the copy"
        );
        Ok(())
    };
    eventually("a younger Cluster", restore).await?;
    let operator = Operator::start(&plane, &HOST).await?;
    wait_member_count(&operator, "ready", 1).await?;
    let stays = || async { there.get("Exposure", "web").await.map(drop) };
    holds_until_idle(&host, "the copy", Duration::from_secs(2), stays).await?;
    apply_exposure(&host, "web", &placed("eu", 80)).await?;
    wait_members(&host, "web", &READY).await?;
    assert_eq!(there.get("Exposure", "web").await?["metadata"]["uid"], copy["uid"]);
    Ok(())
}
