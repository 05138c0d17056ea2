//! Closes a live route that has come to use [another namespace's name](portico_plan::joined) at its gateway. Its keys
//! are the names of routes and TraefikServices.

use portico_api::EXPOSURE_LABEL;
use portico_kit::{Error, Key, Next, Object, Priority, Queue};
use portico_plan::{ChildKind, LiveObject, joined, joined::ClashRemedy};

use super::{Caches, Context, Live, gateways};

pub(super) fn start(context: &Context) -> impl Future<Output = ()> {
    let caches = &context.caches;
    let (queue, ready) = (Queue::sharing(Key::namespace), caches.ready_for_planning());
    for kind in joined::KINDS {
        let feed = queue.clone();
        caches.of(kind).on_change(move |change| {
            let is_edit = change.old.map(Object::generation) != change.new.map(Object::generation);
            if is_edit && change.new.is_some_and(|object| object.labels().get(EXPOSURE_LABEL).is_some()) {
                feed.push(change.key.clone(), change.priority());
            }
        });
        // Only its Gateway's class says whether a route's names are joined.
        let (feed, routes) = (queue.clone(), caches.of(kind).clone());
        let wake_all = move || {
            for route in routes.all().iter().filter(|route| route.labels().get(EXPOSURE_LABEL).is_some()) {
                feed.push(route.key().clone(), Priority::Bulk);
            }
        };
        let wake = wake_all.clone();
        caches.gateway_classes().on_change(move |_| wake());
        caches.gateways().on_change(move |change| {
            // Its class is in its spec, and its status changes far more often.
            if change.old.map(Object::generation) != change.new.map(Object::generation)
                && gateways::changes_the_offer(change)
            {
                wake_all();
            }
        });
        let (feed, routes, joined_as) =
            (queue.clone(), caches.of(kind).clone(), caches.namespaces_joined_as());
        caches.filters(ChildKind::Middleware).on_change(move |change| {
            let mut namespaces =
                joined::namespaces_concerned(ChildKind::Middleware, change.new, change.old, &joined_as);
            // Its own namespace's filters now name only what is left of that name.
            namespaces.extend(change.new.is_none().then(|| change.key.namespace().to_owned()));
            for route in namespaces.iter().flat_map(|namespace| routes.in_namespace(namespace)) {
                feed.push(route.key().clone(), Priority::Bulk);
            }
        });
    }
    async move { context.work("joined-name", &queue, ready, |key| pass(context, key)).await }
}

/// Calls `wake` with each namespace that may have been refused a name which is now free.
pub(super) fn on_freed(caches: &Caches, wake: impl Fn(&str) + Clone + Send + Sync + 'static) {
    let of_routes = joined::KINDS.map(|kind| (kind, caches.of(kind)));
    for (kind, cache) in
        of_routes.into_iter().chain([(ChildKind::Middleware, caches.filters(ChildKind::Middleware))])
    {
        let (wake, joined_as) = (wake.clone(), caches.namespaces_joined_as());
        cache.on_change(move |change| {
            for namespace in joined::namespaces_concerned(kind, change.old, change.new, &joined_as) {
                wake(&namespace);
            }
        });
    }
}

async fn pass(context: &Context, key: Key) -> Result<Next, Error> {
    let Context { caches, writer, settings, .. } = context;
    caches.check_current(key.namespace())?;
    let snapshot = Live { caches, cluster_domain: &settings.cluster_domain };
    for kind in joined::KINDS {
        let Some(live) = caches.of(kind).get(&key).map(|object| LiveObject { kind, object }) else {
            continue;
        };
        match joined::step(&live, &snapshot) {
            Some(ClashRemedy::Close(patch)) => {
                _ = writer.patch(caches.of(kind), &live.object, &patch).await?;
            }
            Some(ClashRemedy::Delete) => _ = writer.delete(caches.of(kind), &live.object).await?,
            None => continue,
        }
        tracing::warn!("closed {live}: its gateway cannot tell what it names from another namespace's");
    }
    Ok(Next::Idle)
}
