//! Each controller turns changes into keys, and a key into a plan and its writes.

mod caches;
mod certificates;
mod challenges;
mod context;
mod exposure;
mod fleet;
mod follow;
pub(crate) mod gate;
mod gateways;
mod grace;
mod interests;
mod joined_names;
mod letting_go;
mod metrics;
mod own_gateways;
mod policies;
mod probes;
mod scrape;
mod secret_readers;
pub(crate) mod settings;
mod sink;
mod snapshot;
mod stored;

use std::{net::SocketAddr, sync::Arc, time::Duration};

use anyhow::Context as _;
pub(crate) use caches::Caches;
use certificates::Certificates;
pub(crate) use context::{ClusterRole, Context, Controller, Settings};
use futures::{FutureExt, StreamExt, future::LocalBoxFuture, stream::FuturesUnordered};
use portico_kit::{Cluster, Election, Key, Queue};
use portico_plan::MANAGER;
pub(crate) use snapshot::Live;
pub(crate) use stored::{read_class, read_exposure};

/// Short enough that, with the release of the Lease, a standby leads within three seconds.
const DRAIN: Duration = Duration::from_millis(1500);

/// Runs the operator until `shutdown` ends.
pub(crate) async fn run(
    client: kube::Client,
    settings: Settings,
    listen: SocketAddr,
    shutdown: impl Future<Output = ()>,
) -> anyhow::Result<()> {
    let listener =
        tokio::net::TcpListener::bind(listen).await.with_context(|| format!("cannot listen on {listen}"))?;
    tracing::info!("listening on {}", listener.local_addr()?);
    let cluster = Cluster::new(client.clone(), MANAGER).in_namespaces(settings.namespaces.clone());
    let election = settings.leader_elect.then(|| {
        let identity = std::env::var("HOSTNAME").unwrap_or_else(|_| MANAGER.to_owned());
        Election::new(&cluster, Key::new(&settings.system_namespace, MANAGER), &identity)
            .lease_duration(settings.lease_duration)
    });
    let context = Arc::new(Context::new(cluster, settings, election.as_ref().map(Election::leadership)));
    let certificates = Certificates::new(&context);
    let mut running: FuturesUnordered<_> = controllers(&context, &certificates, client).into_iter().collect();
    probes::start(listener.into_std()?, context.clone()).context("cannot serve the probes")?;

    let work = async {
        let mut all = std::pin::pin!(async { while running.next().await.is_some() {} }.fuse());
        tokio::select! {
            () = (&mut all).then(|()| std::future::pending()) => {}
            () = shutdown => {}
        }
        tracing::info!("shutting down");
        context.stop();
        // A fused future that has ended stays pending, so this also bounds an operator with no controller.
        let _ = tokio::time::timeout(DRAIN, all).await;
    };
    match election {
        Some(election) => election.run(work).await,
        None => work.await,
    }
    Ok(())
}

/// Starts the watches of each enabled controller, and returns its work, which ends after `Context::stop`.
fn controllers<'a>(
    context: &'a Arc<Context>,
    certificates: &'a Certificates<'_>,
    client: kube::Client,
) -> Vec<LocalBoxFuture<'a, ()>> {
    let mut running = certificates::start(certificates);
    let exposures = Queue::sharing(Key::namespace);
    let placement = fleet::start(context, client, &exposures, &mut running);
    if context.settings.runs(Controller::Exposure) {
        let (groups, secrets) = (Queue::sharing(Key::namespace), certificates.readable_secrets());
        let gateways = Queue::sharing(Key::namespace);
        if let Some(secrets) = secrets {
            let readers = [exposures.clone(), groups.clone(), gateways.clone()];
            running.push(secret_readers::start(context, secrets, readers).boxed_local());
        }
        running.push(own_gateways::start(context, secrets, gateways).boxed_local());
        running.push(exposure::start(context, certificates, exposures, placement).boxed_local());
        running.push(follow::start(context, secrets, groups).boxed_local());
        running.push(challenges::start(context).boxed_local());
        running.push(joined_names::start(context).boxed_local());
        running.push(letting_go::start(context).boxed_local());
        running.push(grace::start(context).boxed_local());
        running.push(policies::start(context).boxed_local());
        running.extend(gate::start(context));
    }
    running
}
