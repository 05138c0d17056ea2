//! A twin that cannot be brought up to date must still not serve what a guard has come to refuse.

use std::collections::BTreeMap;

use portico_api::RouteApi;
use portico_kit::{Error, Object};
use portico_translate::{ChildKind, emit::ingress::NO_SERVICE};
use serde_json::{Value, json};

use super::{Report, Sink, Step};
use crate::plan::{LiveObject, desired::close_frozen, gather::Input};

/// On a twin that is closed: the stamp of its intent, a space, and its spec as that had it.
const OPEN_SPEC: &str = "portico.dev/open-spec";
const STAMP: &str = "portico.dev/intent";

pub(in crate::plan) struct StaleTwin {
    pub(in crate::plan) route: String,
    /// Why some of its requests are refused.
    pub(in crate::plan) closed: Vec<String>,
}

impl Report<'_> {
    pub(super) fn is_up_to_date(&self, name: &str, api: RouteApi) -> bool {
        let route = self.plan.routes.iter().find(|route| route.name == name && self.frozen().is_none());
        route.is_some_and(|route| {
            let is_blocked = |own: RouteApi| {
                route.target.as_ref().is_some_and(|target| target.api == own) && self.blocked(route).is_some()
            };
            route.apis().any(|own| {
                own.api == api && own.is_current && self.stale(route, own).is_none() && !is_blocked(api)
            })
        })
    }

    pub(super) async fn patch(
        &mut self,
        sink: &impl Sink,
        live: &LiveObject,
        patch: &Value,
    ) -> Result<(), Error> {
        let Err(error) = sink.patch(live.kind, &live.object, patch).await else { return Ok(()) };
        self.refuse(Step::Exposure, "spec.routes", live.kind, live.object.name(), error)
    }

    pub(super) async fn close_stale_twins(
        &mut self,
        input: &Input<'_>,
        sink: &impl Sink,
    ) -> Result<(), Error> {
        let mut twins = BTreeMap::<_, Vec<_>>::new();
        let kinds =
            ChildKind::ALL.into_iter().filter(|kind| kind.carries_traffic() && *kind != ChildKind::Ingress);
        for live in kinds.flat_map(|kind| input.children(kind)) {
            match live.kind.api().filter(|api| !self.is_up_to_date(live.route_name(), *api)) {
                Some(api) => twins.entry((live.route_name().to_owned(), api)).or_default().push(live),
                None if live.object.annotations().get(OPEN_SPEC).is_some() => {
                    self.patch(sink, &live, &json!({"metadata": {"annotations": {OPEN_SPEC: null}}})).await?;
                }
                None => {}
            }
        }
        for ((route, api), twins) in twins {
            let as_written: Vec<_> = twins.iter().map(as_written).collect();
            let Some(frozen) = close_frozen(input, api, &as_written) else { continue };
            for ((live, written), route) in twins.iter().zip(&as_written).zip(frozen.routes) {
                let is_closed = live.hosts().iter().any(|host| frozen.closed_hosts.contains(host));
                let spec = if is_closed { closed(live.kind, route.spec) } else { route.spec };
                if let Some(patch) = patch(live, written, &spec) {
                    self.patch(sink, live, &patch).await?;
                }
            }
            self.stale_twins.push(StaleTwin { route, closed: frozen.causes });
        }
        Ok(())
    }
}

fn stamp(live: &LiveObject) -> &str {
    live.object.annotations().get(STAMP).unwrap_or_default()
}

/// The twin as it was before any of it was closed.
fn as_written(live: &LiveObject) -> LiveObject {
    let kept = live.object.annotations().get(OPEN_SPEC).and_then(|own| own.strip_prefix(stamp(live)));
    let object = kept.and_then(|spec| {
        let object = &live.object;
        let annotations: BTreeMap<_, _> = object.annotations().iter().collect();
        let metadata = json!({
            "namespace": object.namespace(), "name": object.name(), "creationTimestamp": object.created(),
            "annotations": annotations,
        });
        Object::from_json(format!(r#"{{"metadata": {metadata}, "spec": {spec}}}"#).as_bytes(), "").ok()
    });
    object.map_or_else(|| live.clone(), |object| LiveObject { kind: live.kind, object: object.into() })
}

/// The patch after which `live` has `spec`, and remembers what it was `written` with.
fn patch(live: &LiveObject, written: &LiveObject, spec: &Value) -> Option<Value> {
    let [before, open] =
        [live, written].map(|own| own.object.read::<Value>().unwrap_or_default()["spec"].take());
    let kept = (*spec != open).then(|| format!("{} {open}", stamp(live)));
    (*spec != before).then(|| json!({"metadata": {"annotations": {OPEN_SPEC: kept}}, "spec": spec}))
}

/// For the kinds whose rules are not read, the spec that refuses everything.
fn closed(kind: ChildKind, mut spec: Value) -> Value {
    match kind {
        // It must have a backend, so gets one that does not exist.
        ChildKind::TlsRoute => {
            let backend =
                json!({"group": "", "kind": "Service", "name": NO_SERVICE, "port": 443, "weight": 0});
            spec["rules"] = json!([{"backendRefs": [backend]}]);
        }
        ChildKind::VirtualService => spec["http"] = json!([{"directResponse": {"status": 403}}]),
        ChildKind::OpenShiftRoute => {
            spec["to"]["weight"] = 0.into();
            let others = spec.get_mut("alternateBackends").and_then(Value::as_array_mut);
            others.into_iter().flatten().for_each(|other| other["weight"] = 0.into());
        }
        _ => {}
    }
    spec
}
