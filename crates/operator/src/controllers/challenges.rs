//! Keeps the HTTPRoutes that answer HTTP-01 challenges at the Gateway. Its keys are Ingresses.

use std::{collections::BTreeSet, sync::Arc};

use k8s_openapi::api::networking::v1::Ingress;
use parking_lot::Mutex;
use portico_api::EXPOSURE_LABEL;
use portico_kit::{CacheState, Error, Intent, Key, Next, Outcome, Owner, Priority, Queue};
use portico_plan as plan;
use portico_plan::{ChildKind, challenge::LABEL};

use super::{Caches, Context, Live};

pub(super) fn start(context: &Context) -> impl Future<Output = ()> {
    let (queue, ready) = (Queue::sharing(Key::namespace), context.caches.ready_for_planning());
    connect(&context.caches, &queue);
    async move { context.work("challenge", &queue, ready, |key| pass(context, key)).await }
}

fn connect(caches: &Caches, queue: &Queue) {
    let challenged = Arc::new(Mutex::new(BTreeSet::new()));
    let (feed, noted) = (queue.clone(), challenged.clone());
    caches.of(ChildKind::Ingress).on_change(move |change| {
        let has_any = change.new.is_some_and(|ingress| !plan::challenges(ingress).is_empty());
        if noted.lock().remove(change.key) || has_any {
            feed.push(change.key.clone(), Priority::Urgent);
        }
        noted.lock().extend(has_any.then(|| change.key.clone()));
    });
    let feed = queue.clone();
    let wake_all = move || challenged.lock().iter().for_each(|key| feed.push(key.clone(), Priority::Normal));
    for kind in [ChildKind::HttpRoute, ChildKind::GrpcRoute] {
        let (feed, wake_all) = (queue.clone(), wake_all.clone());
        caches.of(kind).on_change(move |change| {
            for route in change.versions() {
                if let Some(label) = route.labels().get(LABEL) {
                    let ingress = route.controller().map_or(label, |controller| controller.name);
                    feed.push(change.key.sibling(ingress), Priority::Normal);
                } else if route.labels().get(EXPOSURE_LABEL).is_some() {
                    wake_all();
                }
            }
        });
    }
    // These say whose a host is, and whether it has a twin.
    let others = [caches.classes(), caches.exposures(), caches.moves(), caches.of(ChildKind::Ingress)];
    for cache in others.into_iter().chain(caches.namespaces()) {
        let wake_all = wake_all.clone();
        cache.on_change(move |_| wake_all());
    }
    caches.of(ChildKind::HttpRoute).on_state_change(wake_all);
}

async fn pass(context: &Context, key: Key) -> Result<Next, Error> {
    let Context { caches, writer, settings, .. } = context;
    caches.check_current(key.namespace())?;
    let cache = caches.of(ChildKind::HttpRoute);
    if cache.state() == CacheState::NotServed || caches.is_terminating(key.namespace()) {
        return Ok(Next::Idle);
    }
    let snapshot = Live { caches, cluster_domain: &settings.cluster_domain };
    let ingress = caches.of(ChildKind::Ingress).get(&key).filter(|ingress| ingress.deleted().is_none());
    let owner = owner(&key, ingress.as_ref().map(|ingress| ingress.uid()));
    let routes = ingress.iter().flat_map(|ingress| plan::challenge::routes(ingress, &snapshot));
    let intents = routes.map(|route| Intent::new(&owner, &route)).collect::<Result<Vec<_>, _>>()?;
    let is_wanted = |route: &Key| intents.iter().any(|intent| intent.key() == route);
    for route in writer.prune(cache, &owner, |route| is_wanted(route.key())).await? {
        tracing::info!("Ingress {key}: deleted HTTPRoute {}", route.name());
    }
    for intent in &intents {
        let outcome = writer.converge(cache, intent).await?;
        if outcome != Outcome::Unchanged {
            tracing::info!("Ingress {key}: {outcome} HTTPRoute {}", intent.key().name());
        }
    }
    Ok(Next::Idle)
}

/// The Ingress may be gone, and its routes still there.
fn owner(key: &Key, uid: Option<&str>) -> Owner {
    let mut ingress = Ingress::default();
    ingress.metadata.namespace = Some(key.namespace().into());
    (ingress.metadata.name, ingress.metadata.uid) = (Some(key.name().into()), uid.map(Into::into));
    Owner::of(&ingress, LABEL)
}
