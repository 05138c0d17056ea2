//! Lets Envoy Gateway's policies name the gate's Service: one ReferenceGrant for each namespace that has a login.
//!
//! A login that still asks directly counts, so that the grant is there by the time that it goes over to the gate.

use std::cell::OnceCell;

use portico_kit::{Cache, Error, Key, Kind, Next, Priority, Queue};
use portico_translate::{
    ChildKind,
    emit::gateway::{LiveLogin, gate_grant},
    kinds::GATEWAY_GROUP,
};
use serde_json::{Value, json};

use crate::controllers::Context;

/// On a grant, with the namespace that it is for as the value.
const LABEL: &str = "portico.dev/gate-grant";
const POLICY: ChildKind = ChildKind::SecurityPolicy;

struct Grants<'a> {
    context: &'a Context,
    gate_url: &'a str,
    /// Its keys are namespaces' names.
    queue: Queue,
    /// Nothing is watched until a policy needs it.
    cache: OnceCell<Cache>,
}

pub(super) fn start<'a>(context: &'a Context, gate_url: &'a str) -> impl Future<Output = ()> {
    let grants = Grants { context, gate_url, queue: Queue::new(), cache: OnceCell::new() };
    let (policies, feed) = (context.caches.of(POLICY), grants.queue.clone());
    policies.on_change(move |change| feed.push(Key::new("", change.key.namespace()), change.priority()));
    async move { context.work("gate-grant", &grants.queue, policies.settled(), |key| grants.pass(key)).await }
}

impl Grants<'_> {
    fn cache(&self) -> &Cache {
        self.cache.get_or_init(|| {
            let kind =
                Kind::namespaced(GATEWAY_GROUP, "ReferenceGrant", "referencegrants", &["v1", "v1beta1"]);
            let watch = self.context.cluster.watch(kind).namespace(&self.context.settings.system_namespace);
            let (cache, feed) = (watch.labels(LABEL).while_served().start(), self.queue.clone());
            cache.on_change(move |change| {
                for namespace in change.versions().filter_map(|grant| grant.labels().get(LABEL)) {
                    feed.push(Key::new("", namespace), Priority::Normal);
                }
            });
            cache
        })
    }

    async fn pass(&self, key: Key) -> Result<Next, Error> {
        let Context { caches, writer, settings, .. } = self.context;
        let namespace = key.name();
        // Where the gate is someone else's Service, so are its grants.
        let wanted = gate_grant(self.gate_url, namespace);
        let Some(mut wanted) =
            wanted.filter(|grant| grant["metadata"]["namespace"] == settings.system_namespace)
        else {
            return Ok(Next::Idle);
        };
        wanted["metadata"]["labels"] = json!({LABEL: namespace});
        let has_a_login = caches.of(POLICY).in_namespace(namespace).iter().any(|policy| {
            LiveLogin::of(POLICY, || policy.read::<Value>().unwrap_or_default()["spec"].take()).is_some()
        });
        if !has_a_login && self.cache.get().is_none() {
            return Ok(Next::Idle);
        }
        let cache = self.cache();
        tokio::select! {
            () = cache.settled() => {}
            () = self.context.stopping() => return Ok(Next::Idle),
        }
        let name =
            Key::new(&settings.system_namespace, wanted["metadata"]["name"].as_str().unwrap_or_default());
        match (cache.get(&name), has_a_login) {
            (None, true) => drop(writer.create(cache, &name, &wanted).await?),
            (Some(live), true) if live.read::<Value>()?["spec"] != wanted["spec"] => {
                writer.patch(cache, &live, &json!({"spec": wanted["spec"]})).await?;
            }
            (Some(live), false) => {
                caches.check_current(namespace)?;
                writer.delete(cache, &live).await?;
            }
            (Some(_), true) | (None, false) => {}
        }
        Ok(Next::Idle)
    }
}
