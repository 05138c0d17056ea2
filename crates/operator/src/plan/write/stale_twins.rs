//! A twin that cannot be brought up to date must still not serve what a guard has come to refuse.

use std::collections::BTreeMap;

use portico_api::RouteApi;
use portico_kit::{Error, Object};
use portico_translate::{ChildKind, emit::ingress::NO_SERVICE};
use serde_json::{Value, json};

use super::{Report, Sink, Step};
use crate::plan::{
    LiveObject,
    desired::{OldGuard, Reach, guards_around},
    gather::Input,
    observe::{Path, rules},
};

/// On a twin that is closed: the stamp of its intent, a space, and its spec as that had it.
const OPEN_SPEC: &str = "portico.dev/open-spec";
const STAMP: &str = "portico.dev/intent";
const MAX_RULES: usize = 16;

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
            let Some(old_guards) = guards_around(input, api, &twins) else { continue };
            // What the twin refused when it was last written, it still does.
            let earlier = input.earlier_status(&route).map_or(&[][..], |earlier| &earlier.holds);
            let (refused, open): (Vec<_>, Vec<_>) =
                old_guards.iter().partition(|old| earlier.contains(&old.closure()));
            let mut closed: Vec<_> = refused.into_iter().map(OldGuard::closure).collect();
            let as_written: Vec<_> = twins.iter().map(as_written).collect();
            for (live, written) in twins.iter().zip(&as_written) {
                if let Some(patch) = patch(live, written, &open) {
                    self.patch(sink, live, &patch).await?;
                }
            }
            let paths: Vec<_> = as_written.iter().flat_map(paths).collect();
            let leaking = open.iter().filter(|old| !old.leaks(&paths, &[Reach::Http], false).is_empty());
            closed.extend(leaking.map(|old| {
                format!(
                    "{}, and the twin cannot be brought up to date, so its rules that could match are closed",
                    old.guard
                )
            }));
            self.stale_twins.push(StaleTwin { route, closed });
        }
        Ok(())
    }
}

/// Only Gateway API's rules are read; any other object may match anything.
fn paths(live: &LiveObject) -> Vec<Path> {
    match live.kind.api() {
        Some(RouteApi::Gateway) if live.kind != ChildKind::TlsRoute => {
            rules(&live.object).into_iter().map(|rule| rule.path).collect()
        }
        _ => vec![Path::ROOT],
    }
}

fn stamp(live: &LiveObject) -> &str {
    live.object.annotations().get(STAMP).unwrap_or_default()
}

/// The twin as it was before any of it was closed.
fn as_written(live: &LiveObject) -> LiveObject {
    let kept = live.object.annotations().get(OPEN_SPEC).and_then(|own| own.strip_prefix(stamp(live)));
    let object = kept.and_then(|spec| {
        let metadata = json!({"namespace": live.object.namespace(), "name": live.object.name()});
        Object::from_json(format!(r#"{{"metadata": {metadata}, "spec": {spec}}}"#).as_bytes(), "").ok()
    });
    object.map_or_else(|| live.clone(), |object| LiveObject { kind: live.kind, object: object.into() })
}

/// The patch after which `live` serves all that it was `written` to, but no guarded request.
fn patch(live: &LiveObject, written: &LiveObject, old_guards: &[&OldGuard]) -> Option<Value> {
    // The specs are handled as they are, so that fields which we do not know survive.
    let [before, open] =
        [live, written].map(|own| own.object.read::<Value>().unwrap_or_default()["spec"].take());
    let hosts = live.hosts();
    let old_guards: Vec<_> = old_guards.iter().copied().filter(|old| hosts.contains(&old.through)).collect();
    let spec = closed(written, open.clone(), &old_guards)?;
    let kept = (spec != open).then(|| format!("{} {open}", stamp(live)));
    (spec != before).then(|| json!({"metadata": {"annotations": {OPEN_SPEC: kept}}, "spec": spec}))
}

fn closed(written: &LiveObject, mut spec: Value, old_guards: &[&OldGuard]) -> Option<Value> {
    let leaks = |path: &Path| {
        let each = old_guards.iter().map(|old| old.leaks(std::slice::from_ref(path), &[Reach::Http], false));
        each.filter(|leaks| !leaks.is_empty()).collect::<Vec<_>>()
    };
    match written.kind {
        ChildKind::HttpRoute | ChildKind::GrpcRoute => {
            let all = spec["rules"].as_array_mut()?;
            for rule in rules(&written.object).iter().filter(|rule| !rule.backends.is_empty()) {
                let leaks = leaks(&rule.path);
                let narrower: Vec<_> = leaks.iter().flat_map(|own| &own.refuse).collect();
                let can_refuse_alone = written.kind == ChildKind::HttpRoute
                    && !rule.is_conditional
                    && leaks.iter().all(|own| own.close.is_empty())
                    && narrower.iter().all(|path| **path != rule.path && !matches!(path, Path::Pattern(_)))
                    && all.len() + narrower.len() <= MAX_RULES;
                if can_refuse_alone {
                    all.extend(narrower.into_iter().map(refusal));
                } else if !leaks.is_empty() {
                    all.get_mut(rule.index)?.as_object_mut()?.remove("backendRefs");
                }
            }
        }
        _ if leaks(&Path::ROOT).is_empty() => {}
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
    Some(spec)
}

fn refusal(path: &Path) -> Value {
    let type_ = if matches!(path, Path::Exact(_)) { "Exact" } else { "PathPrefix" };
    json!({"matches": [{"path": {"type": type_, "value": path.text()}}]})
}
