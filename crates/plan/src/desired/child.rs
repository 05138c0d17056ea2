use std::sync::Arc;

use jiff::Timestamp;
use kube::Resource;
use portico_api::{Exposure, Reason};
use portico_kit::{Error, Intent, Kind, Object};
use portico_translate::{
    ChildKind, Problem,
    annotations::{ADOPTED_ANNOTATION, SHARED_ANNOTATION},
    emit::Manifest,
};
use serde::Serialize;
use serde_json::{Value, json};

use crate::{MANAGER, challenges, gather::Input, is_adopted, twin_of};

/// An object that should exist, with its owner's marks.
pub struct Child {
    pub kind: ChildKind,
    pub intent: Intent,
    /// Whether it refuses requests.
    pub(crate) is_guard: bool,
}

impl Child {
    pub(super) fn new(input: &Input<'_>, manifest: &Manifest) -> Result<Self, Problem> {
        let child = Self::of(input, (manifest.kind, &manifest.metadata.name), manifest)?;
        Ok(Self { is_guard: manifest.is_guard, ..child })
    }

    /// The same object with another `spec`.
    pub(crate) fn with_spec(&self, input: &Input<'_>, spec: Value) -> Result<Self, Problem> {
        let mut manifest = self.manifest();
        manifest["spec"] = spec;
        Ok(Self { is_guard: self.is_guard, ..Self::of(input, (self.kind, self.name()), &manifest)? })
    }

    fn of(
        input: &Input<'_>,
        (kind, name): (ChildKind, &str),
        manifest: &impl Serialize,
    ) -> Result<Self, Problem> {
        let live = input.snapshot.object(kind, &input.key.sibling(name));
        let adopt = input.adoptable(kind, name).is_some();
        let intent = if adopt || live.as_deref().is_some_and(is_adopted) {
            let mut object = serde_json::json!(manifest);
            object["metadata"]["annotations"][ADOPTED_ANNOTATION] = "true".into();
            Intent::new(&input.owner.clone().orphaning(), &object)
        } else {
            Intent::new(&input.owner, manifest)
        };
        let mut intent = intent.map_err(|error| {
            Problem::new(Reason::Rejected, "spec", format_args!("{kind} {name}: {error}"))
        })?;
        if let Some(ingress) = live.as_deref().and_then(twin_of) {
            let message =
                format_args!("{kind} {name} is the twin of Ingress {}; use another name", ingress.name());
            return Err(Problem::new(Reason::Conflict, "spec", message));
        }
        // A challenge that we wrote back after cert-manager had removed it would stay for ever.
        if let Some(live) = live.filter(|live| kind == ChildKind::Ingress && !challenges(live).is_empty()) {
            intent = intent.based_on(&live);
        }
        Ok(Self { kind, intent: intent.adopt(adopt).exclusive(kind.row().exclusive), is_guard: false })
    }

    /// A host's listener, which has no controller: any of its `owners` may take it over, and it goes with the last.
    pub(super) fn shared(
        input: &Input<'_>,
        manifest: &Manifest,
        owners: &[Arc<Exposure>],
    ) -> Result<Self, Problem> {
        let references: Vec<_> = owners.iter().filter_map(|owner| owner.owner_ref(&())).collect();
        let mut object = serde_json::json!(manifest);
        object["metadata"]["ownerReferences"] = serde_json::json!(references);
        let intent = Intent::new(&input.owner.clone().orphaning(), &object)
            .map_err(|error| Problem::new(Reason::Rejected, "spec", error))?;
        let live = input.snapshot.object(manifest.kind, intent.key());
        let adopt = live.is_some_and(|live| live.annotations().get(SHARED_ANNOTATION).is_some());
        Ok(Self { kind: manifest.kind, intent: intent.adopt(adopt), is_guard: false })
    }

    pub fn name(&self) -> &str {
        self.intent.key().name()
    }

    /// As it would be created, in the newest version of its API.
    pub fn manifest(&self) -> serde_json::Value {
        self.intent.manifest(&self.kind.newest_api_version(), self.kind.name())
    }
}

pub fn kit_kind(kind: ChildKind) -> Kind {
    let row = kind.row();
    Kind::namespaced(row.group, row.name, row.plural, row.versions)
}

pub fn gateway_class_kind() -> Kind {
    Kind::cluster_scoped(
        portico_translate::kinds::GATEWAY_GROUP,
        "GatewayClass",
        "gatewayclasses",
        &["v1", "v1beta1"],
    )
}

/// What the server would store, as far as planning reads it: others' annotations stay, and a new spec is a new
/// generation, on which no controller has reported.
pub(crate) fn applied(child: &Child, live: Option<&Object>, now: Timestamp) -> Result<Object, Error> {
    let mut object = child.manifest();
    let ours = object["metadata"]["annotations"].as_object().into_iter().flatten();
    let ours: Value = ours.map(|(key, _)| (format!("f:{key}"), json!({}))).collect();
    let fields = json!({"f:metadata": {"f:annotations": ours}});
    object["metadata"]["managedFields"] =
        json!([{"manager": MANAGER, "operation": "Apply", "fieldsV1": fields}]);
    let Some(live) = live else {
        object["metadata"]["creationTimestamp"] = json!(now);
        return stored(&object);
    };
    let body: Value = live.read()?;
    object["metadata"]["generation"] = (live.generation() + i64::from(body["spec"] != object["spec"])).into();
    object["metadata"]["creationTimestamp"] = json!(live.created());
    object["status"] = body["status"].clone();
    for (key, value) in
        live.annotations().iter().filter(|(key, _)| !live.is_applied(&["metadata", "annotations", key]))
    {
        let kept = &mut object["metadata"]["annotations"][key];
        if kept.is_null() {
            *kept = value.into();
        }
    }
    stored(&object)
}

pub(crate) fn stored(object: &Value) -> Result<Object, Error> {
    Object::from_json(&serde_json::to_vec(object)?, MANAGER)
}
