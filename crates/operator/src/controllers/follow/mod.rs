//! Following: what each class knows of its controller, and an Exposure for each followed Ingress.

mod absences;
mod classes;
mod ingresses;

use super::Context;

pub(super) fn start(context: &Context) -> impl Future<Output = ()> {
    let (classes, ingresses) = (classes::start(context), ingresses::start(context));
    async { _ = tokio::join!(classes, ingresses) }
}
