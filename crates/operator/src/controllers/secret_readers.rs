//! Wakes the passes that have read a Secret, when what they found may no longer be so.

use std::time::Duration;

use portico_kit::{Cache, Key, Priority, Queue};
use tokio::time::timeout;

use super::Context;

/// No watch tells of a right that is granted, and a server that is starting refuses everything.
const ASK_AGAIN: Duration = Duration::from_secs(20);

/// A key that is not one of a queue's does no harm there.
pub(super) fn start<'a>(
    context: &'a Context,
    secrets: &Cache,
    queues: [Queue; 3],
) -> impl Future<Output = ()> + use<'a> {
    let (caches, read) = (&context.caches, context.caches.certificates.clone());
    let changed = move |secret: &Key| {
        for reader in read.forget(secret) {
            for queue in &queues {
                queue.push(reader.clone(), Priority::Normal);
            }
        }
    };
    secrets.on_left_out(changed.clone());
    let wake = changed.clone();
    secrets.on_change(move |change| wake(change.key));
    let (wake, read) = (changed.clone(), caches.certificates.clone());
    secrets.on_listed(move || read.all().iter().for_each(&wake));

    async move {
        while timeout(ASK_AGAIN, context.stopping()).await.is_err() {
            // Outside the watched namespaces a refusal is expected.
            let refused = caches.certificates.unknown();
            refused.iter().filter(|secret| caches.sees(secret.namespace())).for_each(&changed);
        }
    }
}
