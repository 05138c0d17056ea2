//! Keeps an Exposure for each followed Ingress. Its keys are Ingresses.

use std::{
    collections::BTreeSet,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use jiff::Timestamp;
use portico_api::Exposure;
use portico_kit::{Change, Error, Event, Intent, Key, Next, Object, Outcome, Owner, Priority, Queue};
use portico_translate::names::follower_name;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;

use super::absences::Absences;
use crate::{
    controllers::{
        Caches, Context, Live,
        caches::{BY_HOST, BY_SERVICE},
        read_exposure,
    },
    import,
    plan::{
        self, ChildKind,
        follow::{Following, LABEL},
        follower::{self, Action},
        grace,
    },
};

/// All of a follower's spec is ours but `deletionPolicy`.
const OURS: &[&str] = &["adopt", "clusters", "routes", "service", "serviceRef", "servingCert"];

pub(super) fn start(context: &Context) -> impl Future<Output = ()> {
    let (queue, ready) = (Queue::sharing(Key::namespace), context.caches.ready_for_planning());
    connect(&context.caches, &queue);
    async move {
        let absences = &Absences::default();
        context.work("follow", &queue, ready, |key| pass(context, absences, key)).await;
    }
}

fn follows(class: &Object) -> bool {
    #[derive(Deserialize)]
    struct Body {
        spec: Spec,
    }
    #[derive(Deserialize)]
    struct Spec {
        follow: Option<IgnoredAny>,
    }
    class.read::<Body>().is_ok_and(|body| body.spec.follow.is_some())
}

fn is_edit(change: &Change<'_>) -> bool {
    change.old.zip(change.new).is_none_or(|(old, new)| {
        (old.uid(), old.generation(), old.annotations(), old.labels(), old.controller())
            != (new.uid(), new.generation(), new.annotations(), new.labels(), new.controller())
    })
}

fn connect(caches: &Caches, queue: &Queue) {
    let (kind, is_in_use) = (ChildKind::Ingress, Arc::new(AtomicBool::new(false)));
    let (feed, ingresses) = (queue.clone(), caches.of(kind).clone());
    let wake_all_in = move |namespace: &str| {
        ingresses.in_namespace(namespace).iter().for_each(|own| feed.push(own.key().clone(), Priority::Bulk));
    };
    let (wake, in_use) = (wake_all_in.clone(), is_in_use.clone());
    caches.classes().on_change(move |change| {
        if change.versions().any(follows) {
            in_use.store(true, Ordering::Relaxed);
            wake("");
        }
    });
    if let Some(namespaces) = caches.namespaces() {
        let (wake, in_use) = (wake_all_in.clone(), is_in_use.clone());
        namespaces.on_change(move |change| {
            if in_use.load(Ordering::Relaxed)
                && change.old.map(Object::labels) != change.new.map(Object::labels)
            {
                wake(change.key.name());
            }
        });
    }
    let (feed, in_use, exposures) = (queue.clone(), is_in_use.clone(), caches.exposures().clone());
    caches.exposures().on_change(move |change| {
        let owner = change.versions().filter(|own| own.labels().get(LABEL).is_some());
        if let Some(follows) =
            owner.filter(|_| is_edit(change)).find_map(|own| read_exposure(own).0.spec.follows)
        {
            in_use.store(true, Ordering::Relaxed);
            feed.push(change.key.sibling(&follows.ingress), change.priority());
        }
        // A follower gives way once the Exposure that adopted its Ingress has a twin.
        let others =
            change.new.filter(|own| in_use.load(Ordering::Relaxed) && own.labels().get(LABEL).is_none());
        for route in others.and_then(|own| read_exposure(own).0.status).into_iter().flat_map(|own| own.routes)
        {
            let adopted = route
                .objects
                .iter()
                .filter(|own| exposures.get(&change.key.sibling(&follower_name(&own.name))).is_some());
            adopted.for_each(|own| feed.push(change.key.sibling(&own.name), Priority::Normal));
        }
    });
    let (feed, ingresses) = (queue.clone(), caches.of(kind).clone());
    caches.of(kind).on_change(move |change| {
        if !is_in_use.load(Ordering::Relaxed) || !is_edit(change) {
            return;
        }
        feed.push(change.key.clone(), change.priority());
        if change.listed && change.old.is_none() && ingresses.state() != portico_kit::CacheState::Synced {
            return;
        }
        // ingress-nginx merges the Ingresses on a host, and a canary splits a Service wherever it is used.
        let hosts = change.versions().flat_map(|ingress| plan::hosts_of(kind, ingress));
        let mut nearby: Vec<_> = hosts.flat_map(|host| ingresses.lookup(BY_HOST, &host)).collect();
        if change.versions().chain(nearby.iter().map(|own| &**own)).any(plan::is_canary) {
            let services: BTreeSet<_> = change
                .versions()
                .chain(nearby.iter().map(|own| &**own))
                .flat_map(plan::services_of)
                .collect();
            nearby.extend(
                services.iter().flat_map(|service| ingresses.lookup(BY_SERVICE, &service.to_string())),
            );
        }
        for other in nearby {
            feed.push(other.key().clone(), Priority::Normal);
        }
    });
}

async fn pass(context: &Context, absences: &Absences, key: Key) -> Result<Next, Error> {
    let Context { caches, writer, settings, .. } = context;
    caches.check_current(key.namespace())?;
    if caches.is_terminating(key.namespace()) {
        return Ok(Next::Idle);
    }
    let (snapshot, ingresses) =
        (Live { caches, cluster_domain: &settings.cluster_domain }, caches.of(ChildKind::Ingress));
    let (classes, ingress) = (Following::all(&snapshot), ingresses.get(&key));
    if ingress.is_some() {
        absences.forget(&key);
    }
    match (follower::action(&key, &classes, &snapshot), ingress) {
        (Action::Keep(class), Some(ingress)) => {
            let follower = import::follower(&ingress, class, &snapshot);
            // With a reference, the garbage collector would take the twin before any successor serves.
            let intent = Intent::new(&Owner::cached(ingresses, &ingress, LABEL).orphaning(), &follower)?;
            match writer.converge(caches.exposures(), &intent.adopt(true).exclusive(OURS)).await {
                Ok(Outcome::Unchanged) => {}
                Ok(outcome) => tracing::info!("Ingress {key}: {outcome} Exposure {}", follower.name()),
                Err(error) if error.is_transient() || matches!(error, Error::Terminating) => {
                    return Err(error);
                }
                Err(error) => {
                    let note = format!("Its twin is not kept in step: Exposure {}: {error}", follower.name());
                    writer.event(ingresses, &ingress, &Event::warning("Rejected", note)).await;
                    return Err(error);
                }
            }
        }
        (Action::Remove, ingress) => {
            let is_its_follower = |object: &Arc<Object>| {
                let follows = read_exposure(object).0.spec.follows;
                object.labels().get(LABEL).is_some()
                    && follows.is_some_and(|follows| follows.ingress == key.name())
            };
            if let Some(object) =
                caches.exposures().get(&key.sibling(&follower_name(key.name()))).filter(is_its_follower)
            {
                let follower = read_exposure(&object).0;
                let is_awaited = || follower::awaited_successor(&follower, &classes, &snapshot).is_some();
                if let Some(wait) = ingress.is_none().then(|| absences.wait(&key, is_awaited())).flatten() {
                    return Ok(Next::After(wait));
                }
                remove_twin(context, &follower, &snapshot).await?;
                writer.delete(caches.exposures(), &object).await?;
                tracing::info!("Ingress {key}: deleted Exposure {}", object.name());
            }
            absences.forget(&key);
        }
        (Action::Keep(_) | Action::Leave, _) => {}
    }
    Ok(Next::Idle)
}

async fn remove_twin(context: &Context, follower: &Exposure, snapshot: &Live<'_>) -> Result<(), Error> {
    let Context { caches, writer, .. } = context;
    for live in follower::leftovers(follower, snapshot) {
        if live.kind.is_named_by_routes() {
            // The garbage collector would give it no grace.
            let mut patch = grace::begin(Timestamp::now());
            patch["metadata"]["ownerReferences"] = Value::Null;
            writer.patch(caches.of(live.kind), &live.object, &patch).await?;
        } else {
            writer.delete(caches.of(live.kind), &live.object).await?;
        }
    }
    Ok(())
}
