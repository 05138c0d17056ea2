//! Control planes that hold what the release stored. `upgrade_record` makes the recordings.

use std::{collections::BTreeMap, fs, time::Duration};

use anyhow::{Context, Result, ensure};
use jiff::{SignedDuration, Timestamp};
use portico_testbed::{
    ApiRequest, Authority, Client, ControlPlane, Crds, Mark, Traefik, condition, eventually, until,
};
use serde_json::{Value, json};

use crate::{
    idle::holds_until_idle,
    support::{Operator, operator_user, own_plane},
    upgrade_keys::rekey,
};

pub(crate) const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/release/stored");
pub(crate) const CRDS: &[Crds] =
    &[Crds::GatewayApi1_5, Crds::Istio, Crds::OpenShift, Crds::CertManager, Crds::Traefik];
pub(crate) const GATEWAY_SECRET: &str = "gateway-certificate";

const KINDS: &str = "Namespace ExposureClass Exposure Service Secret ConfigMap IngressClass Ingress \
    GatewayClass Gateway.gateway.networking.k8s.io HTTPRoute GRPCRoute ListenerSet BackendTLSPolicy \
    ReferenceGrant Gateway.networking.istio.io VirtualService DestinationRule Route Certificate \
    Middleware TraefikService ServersTransport";

/// Objects by kind, namespace and name.
pub(crate) type Objects = BTreeMap<String, Value>;

/// A control plane of its own with a recording restored into it, and no operator yet.
pub(crate) struct Stored {
    pub(crate) plane: portico_testbed::Loan,
    /// As the server gave them before any operator ran.
    pub(crate) objects: Objects,
    restored: Mark,
}

impl Stored {
    /// Loads `NAME.jsonl`. Uids, stamps and managed fields are the release's own. Times move forward
    /// together, as if it had just stopped, and certificates get new keys.
    pub(crate) async fn by_release(name: &str) -> Result<Self> {
        let lines = fs::read_to_string(format!("{FIXTURES}/{name}.jsonl"))?;
        let mut recorded: Vec<Value> = lines.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
        let created = recorded
            .iter()
            .filter_map(|object| object["metadata"]["creationTimestamp"].as_str()?.parse::<Timestamp>().ok());
        let age = Timestamp::now().as_second() - created.max().context("an empty recording")?.as_second();
        let age = SignedDuration::from_secs(age);
        let shift = |text: &str| {
            text.parse::<Timestamp>().map_or_else(|_| text.to_owned(), |time| (time + age).to_string())
        };
        for object in &mut recorded {
            edit_strings(object, &shift);
        }
        rekey(&mut recorded, age)?;

        let plane = own_plane(CRDS).await?;
        plane.restore(&recorded).await?;
        let objects = eventually("the restored objects", || async {
            let objects = list_objects(&plane).await?;
            for object in &recorded {
                let uid = objects.get(&id(object)).map(|live| &live["metadata"]["uid"]);
                ensure!(uid == Some(&object["metadata"]["uid"]), "{} is missing", id(object));
            }
            Ok(objects)
        })
        .await?;
        Ok(Self { restored: plane.audit().mark()?, plane, objects })
    }

    /// Takes what a test has changed since as stored too.
    pub(crate) async fn list_again(&mut self) -> Result<()> {
        self.objects = list_objects(&self.plane).await?;
        Ok(())
    }

    /// Starts the operator, and waits until it has passed over the Exposures and its queues are empty.
    pub(crate) async fn upgrade(&self) -> Result<Operator> {
        let operator = Operator::start(&self.plane, &[]).await?;
        let is_written =
            |object: &&Value| object["kind"] == "Exposure" && object["spec"]["follows"].is_null();
        let exposures = self.objects.values().filter(is_written).count();
        operator.wait_passes(exposures.try_into()?).await?;
        for controller in ["exposure", "follow", "serving-cert", "ca-bundle", "cert-source"] {
            let series = format!(r#"portico_queue_depth{{controller="{controller}"}}"#);
            until(&series, || operator.metric(&series), |depth| *depth < 1.0).await?;
        }
        Ok(operator)
    }

    /// Fails if the operator has written anything but Events, new Moves and each Exposure's status once, or if a
    /// status tells of other objects, another API, another state or another time of retirement. Objects of the kinds
    /// in `migrated` may have been written once too, and keep their uids.
    pub(crate) async fn assert_untouched(&self, operator: &Operator, migrated: &[&str]) -> Result<()> {
        let quiet = || async {
            let mut writes = self.plane.audit().writes(&operator_user(), self.restored).await?;
            writes.retain(|write| write.resource != "events");
            let is_allowed = |write: &ApiRequest| {
                let same =
                    |other: &&ApiRequest| (&other.namespace, &other.name) == (&write.namespace, &write.name);
                let is_migrated = migrated.iter().any(|kind| write.resource == kind.to_lowercase() + "s");
                (is_migrated
                    || write.action().ends_with(" exposures/status")
                    || write.action() == "create moves")
                    && writes.iter().filter(same).count() == 1
            };
            ensure!(writes.iter().all(is_allowed), "it wrote: {writes:#?}");
            Ok(())
        };
        let admin = self.plane.admin()?;
        operator
            .process
            .while_running(holds_until_idle(&admin, "no writes", Duration::from_secs(2), quiet))
            .await?;
        let now = list_objects(&self.plane).await?;
        assert_eq!(now.keys().collect::<Vec<_>>(), self.objects.keys().collect::<Vec<_>>());
        for (id, before) in &self.objects {
            if migrated.iter().any(|kind| before["kind"] == *kind) {
                assert_eq!(now[id]["metadata"]["uid"], before["metadata"]["uid"], "{id}");
            } else {
                assert_eq!(lasting(&now[id]), lasting(before), "{id}");
            }
        }
        Ok(())
    }

    /// The followers go. Each object of a twin's keeps its uid and loses its owner, all else stays, and the writes end.
    pub(crate) async fn assert_taken_over(&self, client: &Client) -> Result<()> {
        let followers = || client.list_labelled("Exposure", "portico.dev/follows");
        until("the followers to go", followers, Vec::is_empty).await?;
        crate::support::wait_quiet(&self.plane, client).await?;
        let now = list_objects(&self.plane).await?;
        let is_a_follower = |object: &Value| object["spec"]["follows"].is_object();
        let routes = json!(client.list("HTTPRoute").await?).to_string();
        // Two address lists become one. The other goes after its grace period, which may be over by now.
        let is_merged = |object: &Value| {
            let name = object["metadata"]["name"].as_str().unwrap();
            object["kind"] == "Middleware" && name.contains("-deny-") && !routes.contains(name)
        };
        for (id, before) in &self.objects {
            if id.contains("-aside-") || is_a_follower(before) || is_merged(before) {
                continue;
            }
            let after = now.get(id).with_context(|| format!("{id} has gone"))?;
            assert_eq!(after["metadata"]["uid"], before["metadata"]["uid"], "{id}");
            if id.contains("-twin-") {
                assert!(after["metadata"]["ownerReferences"].is_null(), "{id}");
            } else {
                assert_eq!((&after["spec"], &after["data"]), (&before["spec"], &before["data"]), "{id}");
            }
        }
        Ok(())
    }
}

/// Traefik, and its Gateway `edge` on the ports that it got this time.
pub(crate) async fn start_traefik(plane: &ControlPlane, infra: &Client) -> Result<Traefik> {
    let traefik = Traefik::as_its_chart_installs_it().start(plane).await?;
    let identity = Authority::new()?.server(&["*.example.com", "*.apps.example.com"])?;
    infra.apply(identity.secret(GATEWAY_SECRET)).await?;
    traefik.create_gateway(infra, "edge", Some(GATEWAY_SECRET)).await?;
    Ok(traefik)
}

/// Everything that a scenario or the operator may make, without what the API server makes for itself.
pub(crate) async fn list_objects(plane: &ControlPlane) -> Result<Objects> {
    let (admin, mut objects) = (plane.admin()?, Objects::new());
    for kind in KINDS.split_whitespace() {
        for mut object in admin.list_everywhere(kind).await? {
            let metadata = &object["metadata"];
            let namespace = metadata[if kind == "Namespace" { "name" } else { "namespace" }].as_str();
            if namespace.is_some_and(|name| name == "default" || name.starts_with("kube-")) {
                continue;
            }
            // A list of a built-in kind leaves these out of its items.
            if object["kind"].is_null() {
                object["kind"] = kind.into();
                object["apiVersion"] =
                    if kind.starts_with("Ingress") { "networking.k8s.io/v1" } else { "v1" }.into();
            }
            objects.insert(id(&object), object);
        }
    }
    Ok(objects)
}

fn id(object: &Value) -> String {
    let metadata = &object["metadata"];
    let parts = [&object["apiVersion"], &object["kind"], &metadata["namespace"], &metadata["name"]];
    parts.iter().filter_map(|part| part.as_str()).collect::<Vec<_>>().join(" ")
}

/// What an upgrade must leave: all of an object, except that an Exposure's status may say more.
fn lasting(object: &Value) -> Value {
    if object["kind"] != "Exposure" {
        return object.clone();
    }
    let pick = |from: &Value, fields: &[&str]| -> Value {
        fields.iter().map(|field| (*field, from[field].clone())).collect()
    };
    let each = |list: &Value, read: &dyn Fn(&Value) -> Value| -> Value {
        list.as_array().into_iter().flatten().map(read).collect()
    };
    let route = |route: &Value| {
        let child = |child: &Value| pick(child, &["kind", "name", "accepted", "retiringSince", "retireAt"]);
        json!([pick(route, &["name", "className", "via", "hosts"]), each(&route["objects"], &child)])
    };
    let state = |type_| pick(condition(object, type_), &["status", "lastTransitionTime"]);
    json!({
        "metadata": pick(&object["metadata"], &["uid", "generation", "labels", "annotations", "finalizers"]),
        "spec": object["spec"],
        "status": pick(&object["status"], &["observedGeneration", "className", "url"]),
        "routes": each(&object["status"]["routes"], &route),
        "ready": state("Ready"),
        "accepted": state("Accepted"),
    })
}

pub(crate) fn edit_strings(value: &mut Value, edit: &impl Fn(&str) -> String) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| edit_strings(item, edit)),
        Value::Object(fields) => fields.values_mut().for_each(|field| edit_strings(field, edit)),
        Value::String(text) => *text = edit(text),
        _ => {}
    }
}
