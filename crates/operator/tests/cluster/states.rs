//! Every state that Traefik's objects pass through. Its throttle hides most of them from real requests.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use futures::{StreamExt, channel::mpsc};
use kube::api::{Api, ApiResource, DynamicObject, GroupVersionKind, ListParams, WatchEvent, WatchParams};
use portico_api::GatewaySettings;
use portico_testbed::{Client, eventually};
use portico_translate::{
    ChildKind, Lookup,
    emit::gateway::{Address, Implementation, Stored, Surroundings},
    host::Table,
};
use tokio::task::JoinSet;

const KINDS: [(ChildKind, &str, &str); 2] = [
    (ChildKind::HttpRoute, "gateway.networking.k8s.io", "v1"),
    (ChildKind::Middleware, "traefik.io", "v1alpha1"),
];

/// etcd's revision, the object, and whether it is there from then on.
type Change = (u64, Stored, bool);

pub(crate) struct History {
    first: Vec<Stored>,
    changes: mpsc::UnboundedReceiver<Change>,
    watches: JoinSet<Result<()>>,
}

fn stored(kind: ChildKind, mut object: DynamicObject) -> Stored {
    let created = object.metadata.creation_timestamp.map(|time| time.0.as_second());
    let (namespace, name) = (object.metadata.namespace.unwrap(), object.metadata.name.unwrap());
    Stored { kind, namespace, name, created, spec: object.data["spec"].take() }
}

impl History {
    /// Start it while nothing writes.
    pub(crate) async fn record(client: &Client) -> Result<Self> {
        let ((sender, changes), mut first, mut watches) = (mpsc::unbounded(), Vec::new(), JoinSet::new());
        for (kind, group, version) in KINDS {
            let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, kind.name()));
            let api = Api::<DynamicObject>::all_with(client.kube(), &resource);
            let list = api.list(&ListParams::default()).await?;
            let (mut revision, sender) = (list.metadata.resource_version.unwrap(), sender.clone());
            first.extend(list.items.into_iter().map(|object| stored(kind, object)));
            watches.spawn(async move {
                loop {
                    let parameters = WatchParams::default();
                    // A server that has just started refuses a watch until its cache is filled.
                    let mut events = eventually("a watch", || async {
                        Ok(api.watch(&parameters, &revision).await?.boxed())
                    })
                    .await?;
                    while let Some(event) = events.next().await {
                        let (object, is_there) = match event? {
                            WatchEvent::Added(object) | WatchEvent::Modified(object) => (object, true),
                            WatchEvent::Deleted(object) => (object, false),
                            WatchEvent::Bookmark(_) => continue,
                            WatchEvent::Error(error) if error.code == 429 => break,
                            WatchEvent::Error(error) => bail!("{error:?}"),
                        };
                        revision = object.metadata.resource_version.clone().unwrap();
                        sender.unbounded_send((revision.parse()?, stored(kind, object), is_there))?;
                    }
                }
            });
        }
        Ok(Self { first, changes, watches })
    }

    /// Has `judge` look at the table of each of `hosts` in each state so far, and counts those states.
    pub(crate) async fn check(
        &mut self,
        settings: &GatewaySettings,
        hosts: &[&str],
        judge: impl Fn(&Table) -> Result<()>,
    ) -> Result<usize> {
        if let Some(ended) = self.watches.try_join_next() {
            bail!("a watch ended early: {:?}", ended?);
        }
        self.watches.shutdown().await;
        let mut changes: Vec<_> = self.changes.by_ref().collect().await;
        changes.sort_by_key(|(revision, ..)| *revision);
        let key = |object: &Stored| (object.kind, object.namespace.clone(), object.name.clone());
        let mut state: BTreeMap<_, _> = self.first.drain(..).map(|object| (key(&object), object)).collect();
        let (mut count, mut log) = (0, Vec::new());
        for (revision, object, is_there) in changes {
            let name = key(&object);
            let rules = object.spec["rules"].as_array().into_iter().flatten();
            let describe = |rule: &serde_json::Value| {
                let path = rule["matches"][0]["path"]["value"].as_str().unwrap_or_default();
                format!("{path}{}", if rule["backendRefs"].is_null() { "!" } else { "" })
            };
            let paths: Vec<_> = rules.map(describe).collect();
            log.push(format!(
                "{revision}: {name:?} {}",
                if is_there { paths.join(" ") } else { "is gone".into() }
            ));
            if !is_there {
                state.remove(&name);
            } else if state.insert(name.clone(), object.clone()).is_some_and(|old| old.spec == object.spec) {
                continue;
            }
            // Traefik reads the two kinds apart, so it may have the routes of one state and none of its Middlewares.
            for has_middlewares in [true, false] {
                let is_read = |object: &&Stored| has_middlewares || object.kind == ChildKind::HttpRoute;
                let objects: Vec<_> = state.values().filter(is_read).cloned().collect();
                let surroundings = Surroundings { services: &|_, _| Lookup::Unknown, labels: &|_| None };
                let address =
                    Address::new(Implementation::Traefik, ("infra", settings), &objects, surroundings);
                for host in hosts {
                    let fault = judge(&address.table(host)).err();
                    ensure!(fault.is_none(), "on {host}: {fault:?}, after\n{}", log.join("\n"));
                }
            }
            count += 1;
        }
        Ok(count)
    }
}
