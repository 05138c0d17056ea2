//! One repository's file, as a user would follow it: `import --follow`, a gateway section, `render`.

use std::{collections::BTreeSet, fs, path::Path, process::Command};

use anyhow::{Result, ensure};
use k8s_openapi::api::networking::v1::Ingress;
use portico_testbed::{ApiError, Client, Manifest, Scratch};
use portico_translate::nginx::PREFIX;
use serde::Deserialize;
use serde_json::{Value, json};

/// What `import --report` writes, as far as the count reads it.
#[derive(Deserialize)]
struct ImportOutput {
    ingresses: Vec<ReportedIngress>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ReportedIngress {
    namespace: Option<String>,
    name: String,
    outcome: String,
    moves_to: Vec<String>,
    holds: Vec<Hold>,
}

#[derive(Deserialize)]
struct Hold {
    cause: String,
    implementations: Vec<String>,
}

pub(super) struct Trial<'a> {
    portico: &'a Path,
    /// The file, and the controller that it is taken to have.
    input: String,
    classes: Vec<Value>,
}

/// A command's documents. A finding is no error.
fn run(command: &mut Command) -> Result<Vec<Value>> {
    let output = command.output()?;
    ensure!(matches!(output.status.code(), Some(0 | 1)), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout)?.documents()
}

fn as_yaml(documents: &[Value]) -> String {
    documents.iter().map(|document| format!("\n---\n{document}\n")).collect::<Vec<_>>().concat()
}

/// An IngressClass for each name that the Ingresses have, and a ConfigMap that allows snippets.
fn controller(documents: &[Value]) -> Result<Vec<Value>> {
    let mut names = BTreeSet::from(["nginx".to_owned()]);
    for document in documents.iter().filter(|document| document["kind"] == "Ingress") {
        let Ingress { metadata, spec, .. } = Ingress::deserialize(document)?;
        names.extend(spec.and_then(|spec| spec.ingress_class_name));
        names.extend(metadata.annotations.unwrap_or_default().remove("kubernetes.io/ingress.class"));
    }
    let class = |name: String| {
        let annotations =
            json!({"ingressclass.kubernetes.io/is-default-class": (name == "nginx").to_string()});
        json!({
            "apiVersion": "networking.k8s.io/v1", "kind": "IngressClass",
            "metadata": {"name": name, "annotations": annotations}, "spec": {"controller": "k8s.io/ingress-nginx"},
        })
    };
    let labels =
        json!({"app.kubernetes.io/name": "ingress-nginx", "app.kubernetes.io/component": "controller"});
    let settings = json!({
        "apiVersion": "v1", "kind": "ConfigMap",
        "metadata": {"name": "ingress-nginx-controller", "namespace": "ingress-nginx", "labels": labels},
        "data": {"allow-snippet-annotations": "true", "annotations-risk-level": "Critical"},
    });
    Ok(names.into_iter().map(class).chain([settings]).collect())
}

impl<'a> Trial<'a> {
    pub(super) fn import(portico: &'a Path, file: &Path) -> Result<Self> {
        let (folder, mut input) = (Scratch::new()?, fs::read_to_string(file)?);
        input += &as_yaml(&controller(&input.documents()?)?);
        folder.write("input.yaml", &input)?;
        let classes = run(Command::new(portico).args(["import", "--follow", "-f"]).arg(folder.path()))?;
        Ok(Self { portico, input, classes })
    }

    /// For each Ingress, the first thing that keeps it from moving. The classes waive the annotations `waived`.
    pub(super) async fn outcomes(
        &self,
        implementation: &str,
        waived: &[&str],
        server: &Client,
    ) -> Result<Vec<Option<String>>> {
        let (folder, mut classes) = (Scratch::new()?, self.classes.clone());
        for class in &mut classes {
            class["spec"]["gateway"] = json!({
                "name": "edge", "namespace": "infra", "httpListener": "http", "httpsListener": "https",
                "implementation": implementation, "clientAddress": "Preserved",
            });
            class["spec"]["waive"] = waived.iter().map(|name| format!("{PREFIX}{name}")).collect();
        }
        folder.write("input.yaml", self.input.clone() + &as_yaml(&classes))?;
        let (input, report) = (folder.path().join("input.yaml"), folder.path().join("report"));
        run(Command::new(self.portico)
            .args(["import", "--follow", "--report"])
            .arg(&report)
            .arg("-f")
            .arg(&input))?;
        let ImportOutput { ingresses } = serde_json::from_slice(&fs::read(report)?)?;
        let rendered = run(Command::new(self.portico).args(["render", "-f"]).arg(input))?;
        let mut outcomes = Vec::new();
        for entry in ingresses {
            outcomes.push(if entry.moves_to.iter().any(|on| on == implementation) {
                entry.refusal(&rendered, server).await?
            } else {
                let mut holds = entry.holds.into_iter();
                let first = holds.find(|hold| hold.implementations.iter().any(|on| on == implementation));
                Some(first.map_or(entry.outcome, |hold| hold.cause))
            });
        }
        Ok(outcomes)
    }
}

impl ReportedIngress {
    /// What the upstream schemas have against its twin.
    async fn refusal(&self, rendered: &[Value], server: &Client) -> Result<Option<String>> {
        let is_its = |object: &&Value| {
            object["metadata"]["namespace"] == self.namespace.as_deref().unwrap_or("default")
                && object["metadata"]["annotations"]["portico.dev/twin-of"] == self.name
        };
        for object in rendered.iter().filter(is_its) {
            let mut document = object.clone();
            document["metadata"]["namespace"] = server.namespace().into();
            if let Err(error) = server.dry_run(document).await {
                let ApiError { message, .. } = error.downcast()?;
                return Ok(Some(format!("the schema refuses its {}: {message}", object["kind"])));
            }
        }
        Ok(None)
    }
}
