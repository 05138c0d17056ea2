//! At most one leader, at every instant.

use std::time::Duration;

use anyhow::{Result, ensure};
use k8s_openapi::api::core::v1::ConfigMap;
use portico_kit::{Cluster, Election, Error, Key, Kind, Leadership, Writer};
use portico_testbed::{Fault, User, eventually, holds};
use serde_json::json;
use tokio::{sync::oneshot, task::JoinHandle};

use crate::support::{Fixture, cluster};

struct Candidate {
    leadership: Leadership,
    stop: oneshot::Sender<()>,
    task: JoinHandle<()>,
}

impl Candidate {
    fn start(cluster: &Cluster, lease: Key, identity: &str, seconds: u64) -> Self {
        let election = Election::new(cluster, lease, identity).lease_duration(Duration::from_secs(seconds));
        let (leadership, (stop, stopped)) = (election.leadership(), oneshot::channel());
        Self { leadership, stop, task: tokio::spawn(election.run(async { drop(stopped.await) })) }
    }

    async fn leads(&self) -> Result<()> {
        eventually("leadership", || async {
            self.leadership.acquired().await;
            Ok(())
        })
        .await
    }

    async fn stop(self) -> Result<()> {
        drop(self.stop);
        Ok(self.task.await?)
    }
}

#[tokio::test]
async fn one_of_several_leads_and_hands_over_when_it_stops() -> Result<()> {
    let kit = Fixture::new(Kind::of::<ConfigMap>()).await?;
    let start = |name| Candidate::start(&kit.cluster, kit.key("lease"), name, 30);
    let mut candidates = Vec::from(["a", "b", "c"].map(start));
    for _ in 0..2 {
        let leaders = || candidates.iter().enumerate().filter(|(_, one)| one.leadership.is_leader());
        let one_leads = || async {
            ensure!(leaders().count() == 1, "{} lead", leaders().count());
            Ok(())
        };
        eventually("a leader", one_leads).await?;
        holds("one leader", Duration::from_secs(1), one_leads).await?;
        let holder =
            async || anyhow::Ok(kit.them.get("Lease", "lease").await?["spec"]["holderIdentity"].clone());
        let (position, held_by) = (leaders().next().unwrap().0, holder().await?);
        let leader = candidates.remove(position);
        let leadership = leader.leadership.clone();
        leader.stop().await?;
        assert!(!leadership.is_leader());
        assert_ne!(holder().await?, held_by, "the Lease was left to run out");
    }
    candidates[0].leads().await
}

#[tokio::test]
async fn a_leader_that_is_cut_off_stops_before_the_standby_starts() -> Result<()> {
    for fault in [Fault::Stall, Fault::Drop] {
        let kit = Fixture::new(Kind::of::<ConfigMap>()).await?;
        let proxy = kit.plane.proxy(&User::admin("cut-off"))?;
        let leader = Candidate::start(&cluster(proxy.kube_config())?, kit.key("lease"), "leader", 4);
        leader.leads().await?;
        proxy.set(fault);
        let standby = Candidate::start(&kit.cluster, kit.key("lease"), "standby", 4);
        standby.leads().await?;
        assert!(!leader.leadership.is_leader(), "two lead after {fault:?}");

        // This writer's own line to the server is fine: only the fence stops it.
        let fenced = Writer::new(&kit.cluster).fenced(leader.leadership.clone());
        let refused = fenced.create(&kit.cache, &kit.key("late"), &json!({})).await;
        assert_eq!(refused.unwrap_err(), Error::NotLeader);
        assert_eq!(kit.them.find("ConfigMap", "late").await?, None);

        proxy.set(Fault::Pass);
        standby.stop().await?;
        leader.leads().await?;
    }
    Ok(())
}
