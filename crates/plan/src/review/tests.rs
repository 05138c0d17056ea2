//! `review` deletes live routes, so each way to a deletion, and each thing that must stop one, is a case.

use jiff::Timestamp;
use portico_api::{EXPOSURE_LABEL, Exposure, ExposureClassSpec, ExposureSpec, ExposureStatus, Reason};
use portico_kit::Object;
use serde::Deserialize;
use serde_json::{Value, json};

use super::review;
use crate::{ChildKind, NoCluster, Overlay, Problem, Report, Snapshot, plan, report::Writing};

#[derive(Deserialize)]
struct File {
    gateway: Value,
    cases: Vec<Case>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Case {
    name: String,
    class: ExposureClassSpec,
    spec: ExposureSpec,
    status: Option<ExposureStatus>,
    /// They are the Exposure's, unless they have labels.
    live: Vec<Value>,
    /// A merge patch for the Gateway.
    gateway: Option<Value>,
    /// The write that was refused: "Service", or a route's name.
    refused: Option<String>,
    removed: Vec<String>,
    retire_at: Option<Timestamp>,
}

#[test]
fn only_what_may_go_is_removed() {
    let now = "2030-01-01T12:00:00Z".parse().unwrap();
    let file: File = serde_saphyr::from_str(include_str!("cases.yaml")).unwrap();
    for case in file.cases {
        let mut snapshot = Overlay::new(NoCluster::shared());
        snapshot.classes.insert("default".into(), case.class);
        let mut gateway = file.gateway.clone();
        json_patch::merge(&mut gateway, &case.gateway.unwrap_or(json!({})));
        snapshot.put(ChildKind::Gateway, Object::from_json(gateway.to_string().as_bytes(), "").unwrap());
        for mut object in case.live {
            let mut metadata =
                json!({"namespace": "ns", "generation": 1, "creationTimestamp": "2030-01-01T00:00:00Z"});
            metadata["labels"][EXPOSURE_LABEL] = "shop".into();
            json_patch::merge(&mut metadata, &object["metadata"]);
            object["metadata"] = metadata;
            let kind = ChildKind::from_name(object["kind"].as_str().unwrap()).unwrap();
            snapshot.put(kind, Object::from_json(object.to_string().as_bytes(), "").unwrap());
        }
        let mut exposure = Exposure::new("shop", case.spec);
        (exposure.metadata.namespace, exposure.status) = (Some("ns".into()), case.status);
        snapshot.put_exposure(exposure.clone());

        let plan = plan(&exposure, &snapshot, now);
        if case.refused.is_none() {
            for child in plan.children() {
                let Some(live) = snapshot.object(child.kind, child.intent.key()) else { continue };
                let mut written: Value = live.parse().unwrap();
                json_patch::merge(
                    &mut written["metadata"]["annotations"],
                    &child.manifest()["metadata"]["annotations"],
                );
                snapshot.put(child.kind, Object::from_json(written.to_string().as_bytes(), "").unwrap());
            }
        }
        let mut report = Report::new(&plan);
        let step = case
            .refused
            .as_deref()
            .map(|name| if name == "Service" { Writing::Exposure } else { Writing::Route(name) });
        report.refusals.extend(step.map(|step| (step, Problem::new(Reason::Rejected, "spec", "no"))));
        let review = review(&exposure, &report, &snapshot, now);
        let removed = review
            .removals
            .iter()
            .map(|removal| format!("{} {}", removal.live.kind, removal.live.object.name()));
        assert_eq!(
            (removed.collect::<Vec<_>>(), review.next()),
            (case.removed, case.retire_at),
            "{}",
            case.name
        );
    }
}
