//! The Exposure controller, and the only writer of an Exposure's status.

mod host_locks;
mod pass;
mod triggers;

use portico_kit::Queue;

use super::Context;

pub(super) fn start(context: &Context) -> impl Future<Output = ()> {
    let ready = context.caches.ready_for_planning();
    let queue = Queue::new();
    triggers::connect(&context.caches, &queue);
    async move {
        let reconciler = pass::Reconciler::new(context);
        context.work("exposure", &queue, ready, |key| reconciler.pass(key)).await;
    }
}
