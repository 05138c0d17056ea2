//! Following: what each class knows of its controller, a twin for each followed Ingress, and a Move for each host.

mod absences;
mod classes;
mod followers;
mod moves;
mod pass;
mod plans;
mod publisher;
mod rests;
mod triggers;

use portico_kit::{Cache, Queue};

use super::Context;

/// The keys of `queue` are Ingresses and hosts. A group of those is planned under one of its keys.
pub(super) fn start<'a>(
    context: &'a Context,
    secrets: Option<&'a Cache>,
    queue: Queue,
) -> impl Future<Output = ()> {
    let (classes, followers) = (classes::start(context), followers::start(context));
    let (ready, signals) = (context.caches.ready_for_planning(), triggers::connect(&context.caches, &queue));
    async move {
        let reconciler = pass::Reconciler::new(context, secrets, &queue, signals);
        tokio::join!(classes, followers, context.work("follow", &queue, ready, |key| reconciler.pass(key)));
    }
}
