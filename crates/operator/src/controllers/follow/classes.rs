//! Keeps in a class's status what its controller's ConfigMap says, so that it outlasts ingress-nginx. A copy in the
//! system namespace outlasts the class too.

use std::{cell::RefCell, collections::BTreeMap};

use k8s_openapi::api::{core::v1::ConfigMap, networking::v1::IngressClass};
use portico_api::{ExposureClassSpec, ExposureClassStatus, FollowStatus};
use portico_kit::{Cache, CacheState, Error, Intent, Key, Kind, Next, Object, Owner, Priority, Queue, Watch};
use portico_translate::{names::short_hash, nginx::settings::headers};
use serde_json::json;

use crate::{
    controllers::{Context, Live},
    import,
    plan::Snapshot,
};

/// On a copy, with its class's name as the value.
const COPY_LABEL: &str = "portico.dev/settings-of";
const COPY_FIELD: &str = "follow.json";

/// What a class may need to have watched.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Source {
    IngressClasses,
    Labelled(&'static str),
    Named(Key),
    Copies,
}

struct Classes<'a> {
    context: &'a Context,
    queue: Queue,
    /// Nothing is watched until a class needs it.
    caches: RefCell<BTreeMap<Source, Cache>>,
}

pub(super) fn start(context: &Context) -> impl Future<Output = ()> {
    let classes = Classes { context, queue: Queue::new(), caches: RefCell::default() };
    let feed = classes.queue.clone();
    context.caches.classes().on_change(move |change| feed.push(change.key.clone(), change.priority()));
    async move {
        let ready = context.caches.classes().settled();
        context.work("follow-class", &classes.queue, ready, |key| classes.pass(key)).await;
    }
}

impl Classes<'_> {
    /// `known` has what was last read, which may name further ConfigMaps.
    fn sources(&self, class: &ExposureClassSpec, known: Option<FollowStatus>) -> Vec<Source> {
        let Some(follow) = &class.follow else { return Vec::new() };
        let mut sources = vec![Source::IngressClasses];
        sources.extend(
            self.context.caches.sees(&self.context.settings.system_namespace).then_some(Source::Copies),
        );
        let settings = known.map(|known| known.settings).unwrap_or_default();
        let mut named: Vec<_> = headers::config_maps(&settings).collect();
        match follow.config_map.as_ref().and_then(|name| name.split_once('/')) {
            _ if class.ingress.as_ref().is_some_and(|ingress| ingress.settings.is_some()) => {}
            Some(given) => named.push(given),
            None => {
                sources.extend(import::SELECTORS.map(Source::Labelled));
                named.push(import::UNLABELLED);
            }
        }
        named.retain(|(namespace, name)| {
            portico_api::is_host(&format!("{name}.{namespace}")) && self.context.caches.sees(namespace)
        });
        sources.extend(named.into_iter().map(|(namespace, name)| Source::Named(Key::new(namespace, name))));
        sources
    }

    fn watch(&self, source: &Source) -> Watch<'_> {
        let config_maps = || self.context.cluster.watch(Kind::of::<ConfigMap>());
        match source {
            Source::IngressClasses => self.context.cluster.watch(Kind::of::<IngressClass>()),
            Source::Labelled(selector) => config_maps().labels(selector),
            Source::Copies => {
                config_maps().namespace(&self.context.settings.system_namespace).labels(COPY_LABEL)
            }
            Source::Named(key) => {
                config_maps().namespace(key.namespace()).fields(&format!("metadata.name={}", key.name()))
            }
        }
    }

    fn cache(&self, source: &Source) -> Cache {
        let start = || {
            let (cache, feed, classes) =
                (self.watch(source).start(), self.queue.clone(), self.context.caches.classes().clone());
            let wake = move || {
                classes.all().iter().for_each(|class| feed.push(class.key().clone(), Priority::Urgent));
            };
            cache.on_state_change(wake.clone());
            cache.on_change(move |_| wake());
            cache
        };
        self.caches.borrow_mut().entry(source.clone()).or_insert_with(start).clone()
    }

    async fn pass(&self, key: Key) -> Result<Next, Error> {
        let Context { caches, writer, settings, .. } = self.context;
        let snapshot = Live { caches, cluster_domain: &settings.cluster_domain };
        let sources_of =
            |name: String| Some(self.sources(&snapshot.class(&name)?.ok()?, snapshot.follow_status(&name)));
        let needed: Vec<_> = snapshot.class_names().into_iter().filter_map(sources_of).flatten().collect();
        self.caches.borrow_mut().retain(|source, _| needed.contains(source));

        let (Some(object), Some(Ok(class))) = (caches.classes().get(&key), snapshot.class(key.name())) else {
            return Ok(Next::Idle);
        };
        let sources: Vec<_> = self
            .sources(&class, snapshot.follow_status(key.name()))
            .into_iter()
            .map(|source| (self.cache(&source), source))
            .collect();
        if sources.is_empty() || sources.iter().any(|(cache, _)| cache.state() != CacheState::Synced) {
            return Ok(Next::Idle);
        }
        let copies =
            sources.iter().find(|(_, source)| *source == Source::Copies).map(|(cache, _)| cache.clone());
        let copy =
            Key::new(&settings.system_namespace, &format!("portico-settings-{}", short_hash(key.name())));
        let (mut ingress_classes, mut config_maps) = (Vec::new(), Vec::new());
        for (cache, source) in sources {
            for object in cache.all() {
                match source {
                    Source::IngressClasses => ingress_classes.push(object.parse()?),
                    Source::Labelled(_) | Source::Named(_) => config_maps.push(object.parse()?),
                    Source::Copies => {}
                }
            }
        }
        let (earlier, mut status) = (snapshot.follow_status(key.name()), ExposureClassStatus::default());
        let remembered = || read_copy(&*copies.as_ref()?.get(&copy)?);
        let known = earlier
            .clone()
            .filter(|known| known.config_map.is_some())
            .or_else(remembered)
            .or_else(|| earlier.clone());
        status.follow = import::follow_status(&class, known, &ingress_classes, &config_maps);
        if let Some(message) =
            status.follow.as_ref().filter(|_| status.follow != earlier).and_then(|own| own.message.as_ref())
        {
            tracing::warn!("ExposureClass {}: no Ingress gets a twin: {message}", key.name());
        }
        writer.set_status(caches.classes(), &object, &status).await?;
        if let Some((copies, read)) = copies.zip(status.follow.filter(|read| read.config_map.is_some())) {
            let metadata = json!({"namespace": copy.namespace(), "name": copy.name()});
            let manifest = json!({"metadata": metadata, "data": {COPY_FIELD: json!(read).to_string()}});
            let owner = Owner::cached(caches.classes(), &object, COPY_LABEL).orphaning();
            writer.converge(&copies, &Intent::new(&owner, &manifest)?).await?;
        }
        Ok(Next::Idle)
    }
}

fn read_copy(copy: &Object) -> Option<FollowStatus> {
    serde_json::from_str(copy.parse::<ConfigMap>().ok()?.data?.get(COPY_FIELD)?).ok()
}
