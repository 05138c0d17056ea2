//! The Exposure controller, and the only writer of an Exposure's status.

mod budget;
mod echoes;
mod host_locks;
mod pass;
mod triggers;

use std::sync::Arc;

use futures::future::OptionFuture;
use portico_kit::Queue;

use super::{Certificates, Context, fleet::Placement};

pub(super) fn start<'a>(
    context: &'a Context,
    certificates: &'a Certificates<'a>,
    queue: Queue,
    placement: Option<Arc<Placement>>,
) -> impl Future<Output = ()> {
    let ready = context.caches.ready_for_planning();
    let echoes = echoes::Echoes::default();
    triggers::connect(&context.caches, &queue, &echoes);
    let service_ca = certificates.connect_exposures(&queue);
    async move {
        let ready = async {
            tokio::join!(ready, service_ca, OptionFuture::from(placement.as_deref().map(Placement::settled)));
        };
        let reconciler = pass::Reconciler::new(context, certificates, placement.as_deref(), echoes);
        context.work("exposure", &queue, ready, |key| reconciler.pass(key)).await;
    }
}
