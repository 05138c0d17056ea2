//! Keeps the [finalizer](portico_plan::policies) of each policy that guards a route. Its keys are their names.

use portico_api::EXPOSURE_LABEL;
use portico_kit::{Change, Error, Key, Next, Object, Priority, Queue};
use portico_plan as plan;
use portico_plan::{
    ChildKind, LiveObject, Snapshot, Support, policies,
    policies::{FINALIZER, PolicyNeed},
};

use super::{Context, Live};

const ROUTES: [ChildKind; 2] = [ChildKind::HttpRoute, ChildKind::GrpcRoute];

pub(super) fn start(context: &Context) -> impl Future<Output = ()> {
    let (queue, ready) = (Queue::sharing(Key::namespace), context.caches.ready_for_planning());
    for kind in policies::kinds() {
        let (feed, cache) = (queue.clone(), context.caches.of(kind));
        cache.on_change(move |change| feed.push(change.key.clone(), change.priority()));
        for route in ROUTES {
            let (feed, cache) = (queue.clone(), cache.clone());
            context.caches.of(route).on_change(move |change| {
                let beside = cache.in_namespace(change.key.namespace());
                for policy in beside.iter().filter(|policy| policy.deleted().is_some()) {
                    feed.push(policy.key().clone(), Priority::Normal);
                }
            });
        }
    }
    async move { context.work("policies", &queue, ready, |key| pass(context, key)).await }
}

async fn pass(context: &Context, key: Key) -> Result<Next, Error> {
    let Context { caches, writer, settings, .. } = context;
    caches.check_current(key.namespace())?;
    let snapshot = Live { caches, cluster_domain: &settings.cluster_domain };
    // A route that cannot be seen may still be there.
    if let Some(kind) = ROUTES.into_iter().find(|kind| snapshot.support(*kind) == Support::Unknown) {
        return Err(Error::NotSynced(kind.to_string()));
    }
    for kind in policies::kinds() {
        let Some(object) = caches.of(kind).get(&key) else { continue };
        let policy = LiveObject { kind, object };
        match policies::step(&policy, &snapshot) {
            PolicyNeed::Nothing => {}
            PolicyNeed::Hold => _ = writer.add_finalizer(caches.of(kind), &policy.object, FINALIZER).await?,
            PolicyNeed::Release => {
                _ = writer.remove_finalizer(caches.of(kind), &policy.object, FINALIZER).await?;
            }
            PolicyNeed::Close(route, patch) => {
                writer.patch(caches.of(route.kind), &route.object, &patch).await?;
                tracing::warn!("closed {route}, since its {kind} was deleted");
            }
        }
    }
    Ok(Next::Idle)
}

/// Whether another's policy for a Gateway has come, gone or been edited.
pub(super) fn may_guard_a_gateway(change: &Change<'_>) -> bool {
    let is_for_one = |policy: &Object| {
        policy.labels().get(EXPOSURE_LABEL).is_none()
            && plan::stored(ChildKind::SecurityPolicy, policy).may_target_a_gateway()
    };
    change.old.map(Object::generation) != change.new.map(Object::generation)
        && change.versions().any(is_for_one)
}
