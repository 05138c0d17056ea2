//! After any sequence of our edits and another party's, the Service is as asked, what the server allocated
//! survives, their fields are intact, and one more pass writes nothing.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use futures::{StreamExt, TryStreamExt, stream};
use k8s_openapi::api::core::v1::Service;
use portico_kit::{Intent, Kind, Outcome, Writer};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::support::Fixture;

/// `PORTICO_TEST_CASES` asks for more.
const CASES: u64 = 32;
const STEPS: usize = 12;
const NAME: &str = "web";
const TYPES: [&str; 3] = ["ClusterIP", "NodePort", "LoadBalancer"];

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct Port {
    name: String,
    port: u16,
    protocol: String,
    /// We never change it, so it tells which port a renamed and renumbered one was.
    target_port: u16,
    #[serde(skip_serializing_if = "Option::is_none")]
    node_port: Option<u16>,
}

impl Port {
    fn is(&self, other: &Self) -> bool {
        (self.port, &self.protocol) == (other.port, &other.protocol)
    }
}

fn ports(service: &Value) -> Result<Vec<Port>> {
    Ok(Option::deserialize(&service["spec"]["ports"])?.unwrap_or_default())
}

fn service(metadata: Value, spec: Value) -> Value {
    let mut service = json!({"apiVersion": "v1", "kind": "Service"});
    (service["metadata"], service["spec"]) = (metadata, spec);
    service["metadata"]["name"] = NAME.into();
    service
}

struct Case {
    kit: Fixture,
    rng: Rng,
    last_number: u16,
    story: Vec<String>,
    // What we ask for.
    type_: &'static str,
    app: Option<String>,
    ports: Vec<Port>,
    annotations: BTreeMap<String, String>,
    // What they have added.
    their_ports: Vec<Port>,
    their_annotations: Vec<String>,
    /// Ports of ours that they applied too, and which may therefore stay when we drop them.
    shared: Vec<Port>,
}

impl Case {
    fn number(&mut self) -> u16 {
        self.last_number += 1;
        self.last_number
    }

    fn new_port(&mut self) -> Port {
        let port = self.number();
        Port { name: format!("p{port}"), port, protocol: "TCP".into(), target_port: port, node_port: None }
    }

    /// Sometimes the Service exists already, with ports that are ours by number, ours by name, or not ours.
    async fn begin(&mut self) -> Result<()> {
        self.type_ = TYPES[self.rng.usize(..3)];
        self.ports = vec![self.new_port()];
        let mut first = self.ports[0].clone();
        let mut existing = match self.rng.u8(..6) {
            0 => vec![Port { name: String::new(), ..first }],
            1 => vec![Port { port: self.number(), ..first }],
            2 => {
                first = self.new_port();
                self.their_ports.push(Port { name: format!("{}-tcp", first.port), ..first.clone() });
                vec![Port { name: String::new(), ..first }]
            }
            3 => {
                let theirs = self.new_port();
                self.their_ports.push(theirs);
                vec![first, self.their_ports[0].clone()]
            }
            _ => return Ok(()),
        };
        self.rng.shuffle(&mut existing);
        let spec = json!({"type": TYPES[self.rng.usize(..3)], "selector": {"old": "one"}, "ports": existing});
        let (by_apply, object) = (self.rng.bool(), service(json!({}), spec));
        self.story.push(format!("adopt, made by apply: {by_apply}: {object}"));
        if by_apply { self.kit.them.apply(object).await } else { self.kit.them.create(object).await }
            .map(drop)
    }

    fn our_edit(&mut self) {
        let (at, fresh) = (self.rng.usize(..self.ports.len()), self.new_port());
        let twin = Port { port: self.ports[at].port, protocol: "UDP".into(), ..fresh.clone() };
        let taken = self.ports.iter().chain(&self.shared).any(|port| port.is(&twin));
        match self.rng.u8(..10) {
            0 | 1 => self.type_ = TYPES[self.rng.usize(..3)],
            2 => self.ports[at].name = fresh.name,
            3 => self.ports[at].port = fresh.port,
            4 => (self.ports[at].name, self.ports[at].port) = (fresh.name, fresh.port),
            5 if !taken => self.ports.push(twin),
            6 if self.ports.len() > 1 => drop(self.ports.remove(at)),
            7 => self.app = self.rng.bool().then_some(fresh.name),
            8 => self.annotations = [(format!("ours-{}", fresh.name), "x".into())].into(),
            _ => self.ports.push(fresh),
        }
        self.story.push(format!("we want {} {:?} {}", self.type_, self.app, json!(self.ports)));
    }

    async fn their_edit(&mut self, live: &Value) -> Result<()> {
        let (by_apply, fresh, mut all) = (self.rng.bool(), self.new_port(), ports(live)?);
        let mut ours = self.ports[self.rng.usize(..self.ports.len())].clone();
        let at = all.iter().position(|port| port.is(&ours)).context("our port is missing")?;
        let (mut metadata, mut spec) = (json!({}), json!({}));
        match self.rng.u8(..if by_apply { 5 } else { 9 }) {
            0 => {
                metadata["annotations"] = json!({&fresh.name: "theirs"});
                self.their_annotations.push(fresh.name.clone());
            }
            1 => {
                all.push(fresh.clone());
                spec["ports"] = if by_apply { json!([fresh]) } else { json!(all) };
                self.their_ports.push(fresh.clone());
            }
            2 => spec["selector"] = json!({"theirs": fresh.name}),
            3 => spec["type"] = TYPES[self.rng.usize(1..3)].into(),
            4 if by_apply => {
                ours.target_port = fresh.port;
                spec["ports"] = json!([ours]);
                if self.rng.bool() {
                    spec["ports"] =
                        json!([{"port": ours.port, "protocol": ours.protocol, "targetPort": fresh.port}]);
                }
                self.shared.push(ours);
            }
            edit @ 4..=7 => {
                match edit {
                    4 => all[at].target_port = fresh.port,
                    5 => all[at].port = fresh.port,
                    6 if all.len() > 1 => drop(all.remove(at)),
                    _ => all[at].name.clone_from(&fresh.name),
                }
                spec["ports"] = json!(all);
            }
            _ => metadata["annotations"] = self.annotations.keys().map(|key| (key, Value::Null)).collect(),
        }
        let edit = service(metadata, spec);
        self.story.push(format!("they {} {edit}", if by_apply { "apply" } else { "patch" }));
        // A manager for each edit, since an apply withdraws whatever its manager applied before.
        let them = self.kit.them.as_manager(&fresh.name);
        if by_apply { them.apply(edit).await } else { them.patch("Service", NAME, edit).await }.map(drop)
    }

    /// `earlier` is what we asked for last time. Returns the Service as it ends up.
    async fn converge(&self, earlier: &[Port]) -> Result<Value> {
        let kit = &self.kit;
        let selector = self.app.as_ref().map(|app| json!({"app": app}));
        let spec = json!({"type": self.type_, "selector": selector, "ports": self.ports});
        let intent =
            Intent::new(&kit.owner, &service(json!({"annotations": self.annotations}), spec))?.adopt(true);
        let before = kit.them.find("Service", NAME).await?;
        if let Some(before) = &before {
            kit.seen(before).await?;
        }
        // A new writer remembers nothing, as after a restart.
        let pass = async || Writer::new(&kit.cluster).converge(&kit.cache, &intent).await;
        pass().await?;
        let after = kit.them.get("Service", NAME).await?;
        self.check(&after, &json!(selector)).with_context(|| after.to_string())?;
        if let Some(before) = &before {
            self.check_allocated(before, &after, earlier)
                .with_context(|| format!("{before}\nbecame {after}"))?;
        }
        let mark = kit.mark()?;
        ensure!(pass().await? == Outcome::Unchanged && kit.writes(mark).await?.is_empty(), "it wrote again");
        Ok(after)
    }

    fn check(&self, live: &Value, selector: &Value) -> Result<()> {
        ensure!(
            live["spec"]["type"] == self.type_ && live["spec"]["selector"] == *selector,
            "type or selector"
        );
        let mut found: Vec<_> =
            ports(live)?.into_iter().map(|port| Port { node_port: None, ..port }).collect();
        for port in self.ports.iter().chain(&self.their_ports) {
            found.remove(
                found.iter().position(|found| found == port).with_context(|| format!("no {port:?}"))?,
            );
        }
        found.retain(|port| !self.shared.iter().any(|shared| shared.is(port)));
        ensure!(found.is_empty(), "left behind: {found:?}");

        let mut annotations = BTreeMap::<String, String>::deserialize(&live["metadata"]["annotations"])?;
        annotations.remove("portico.dev/intent");
        let mut expected = self.annotations.clone();
        expected.extend(self.their_annotations.iter().map(|key| (key.clone(), "theirs".into())));
        ensure!(annotations == expected, "the annotations should be {expected:?}");
        Ok(())
    }

    fn check_allocated(&self, before: &Value, after: &Value, earlier: &[Port]) -> Result<()> {
        for field in ["/metadata/uid", "/spec/clusterIPs", "/spec/ipFamilies"] {
            ensure!(before.pointer(field) == after.pointer(field), "{field} changed");
        }
        if self.type_ == "ClusterIP" {
            return Ok(());
        }
        let (before, after) = (ports(before)?, ports(after)?);
        for port in self.ports.iter().chain(&self.their_ports) {
            let was = earlier.iter().find(|was| was.target_port == port.target_port).unwrap_or(port);
            let old =
                before.iter().find(|old| old.is(was) || old.name == was.name).and_then(|old| old.node_port);
            let new = after.iter().find(|new| new.is(port)).and_then(|new| new.node_port);
            ensure!(
                old.is_none() || old == new,
                "the node port of {} went from {old:?} to {new:?}",
                port.name
            );
        }
        Ok(())
    }

    async fn play(&mut self) -> Result<()> {
        self.begin().await?;
        let mut live = self.converge(&[]).await?;
        for _ in 0..STEPS {
            let earlier = self.ports.clone();
            if self.rng.bool() {
                self.our_edit();
            } else {
                self.their_edit(&live).await?;
            }
            live = self.converge(&earlier).await?;
        }
        // Node ports are few, and the control plane is shared.
        self.kit.them.delete("Service", NAME).await.map(drop)
    }
}

/// The story of the case, if it fails.
async fn failure(seed: u64) -> Result<Option<String>> {
    let mut case = Case {
        kit: Fixture::new(Kind::of::<Service>()).await?,
        rng: Rng::with_seed(seed),
        last_number: 1000,
        story: Vec::new(),
        type_: TYPES[0],
        app: Some("web".into()),
        ports: Vec::new(),
        annotations: BTreeMap::new(),
        their_ports: Vec::new(),
        their_annotations: Vec::new(),
        shared: Vec::new(),
    };
    let error = case.play().await.err();
    Ok(error.map(|error| format!("seed {seed}:\n{}\nfails: {error:#}", case.story.join("\n"))))
}

#[tokio::test]
async fn any_sequence_of_edits_converges() -> Result<()> {
    let cases = std::env::var("PORTICO_TEST_CASES").map_or(Ok(CASES), |count| count.parse())?;
    let outcomes: Vec<_> = stream::iter(0..cases).map(failure).buffered(4).try_collect().await?;
    let failures: Vec<_> = outcomes.into_iter().flatten().collect();
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
    Ok(())
}
