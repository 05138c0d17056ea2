use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, anyhow, bail, ensure};
use http::Method;
use http::header::{ACCEPT, CONTENT_TYPE};
use serde_json::{Value, json};

use super::discovery::{AGGREGATED, Resource};
use super::manifest::{Manifest, condition, items, text};
use crate::host::lock;
use crate::host::wait::{eventually, patience};

const JSON: &str = "application/json";
const MERGE_PATCH: &str = "application/merge-patch+json";
pub(super) const CRD: &str = "CustomResourceDefinition";

/// A terse client for tests, with a user, a default namespace and a field manager.
///
/// Kinds are named as `Ingress`, or as `Gateway.networking.istio.io` where several groups have the
/// name; a bare name means the first group in the alphabet. A manifest may leave out `apiVersion`
/// and `metadata.namespace`. Unknown fields are refused.
///
/// A client belongs to the runtime that made it: ask the control plane for a new one in each test.
#[derive(Clone)]
pub struct Client {
    kube: kube::Client,
    kubeconfig: PathBuf,
    resources: Arc<Mutex<Vec<Resource>>>,
    namespace: String,
    manager: String,
}

/// A refusal by the API server. Reach it with [`anyhow::Error::downcast_ref`].
#[derive(Debug)]
#[non_exhaustive]
pub struct ApiError {
    /// The HTTP status.
    pub code: u16,
    /// The server's explanation.
    pub message: String,
    request: String,
}

impl fmt::Display for ApiError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} answered {}: {}", self.request, self.code, self.message)
    }
}

impl std::error::Error for ApiError {}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("namespace", &self.namespace).finish_non_exhaustive()
    }
}

impl Client {
    pub(crate) fn new(kube: kube::Client, kubeconfig: PathBuf, resources: Arc<Mutex<Vec<Resource>>>) -> Self {
        Self { kube, kubeconfig, resources, namespace: "default".into(), manager: "test".into() }
    }

    /// The same client with another default namespace.
    #[must_use]
    pub fn in_namespace(&self, namespace: &str) -> Self {
        Self { namespace: namespace.into(), ..self.clone() }
    }

    /// The same client with another field manager than `test`.
    #[must_use]
    pub fn as_manager(&self, manager: &str) -> Self {
        Self { manager: manager.into(), ..self.clone() }
    }

    /// Makes sure that a namespace exists, and returns a client for it.
    pub async fn create_namespace(&self, name: &str) -> Result<Self> {
        self.apply(json!({"kind": "Namespace", "metadata": {"name": name}})).await?;
        Ok(self.in_namespace(name))
    }

    /// Makes a namespace with a random name, and returns a client for it.
    pub async fn fresh_namespace(&self) -> Result<Self> {
        self.create_namespace(&format!("test-{:010x}", fastrand::u64(..1 << 40))).await
    }

    /// The default namespace.
    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    /// The kube-rs client underneath.
    pub fn kube(&self) -> kube::Client {
        self.kube.clone()
    }

    /// A kubeconfig file for the same user.
    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    /// Whether that kubeconfig is for the same control plane, or for one of its proxies.
    pub fn shares_a_plane_with(&self, kubeconfig: &Path) -> bool {
        self.kubeconfig.parent().is_some_and(|folder| kubeconfig.starts_with(folder))
    }

    /// Applies each document on the server, forcing conflicts, and returns the last as stored.
    /// It returns once any CRDs among them are served.
    pub async fn apply(&self, manifest: impl Manifest) -> Result<Value> {
        self.write(Method::PATCH, manifest.documents()?).await
    }

    /// Like [`apply`](Self::apply), but creates.
    pub async fn create(&self, manifest: impl Manifest) -> Result<Value> {
        self.write(Method::POST, manifest.documents()?).await
    }

    /// Like [`apply`](Self::apply), but replaces the whole object.
    pub async fn replace(&self, manifest: impl Manifest) -> Result<Value> {
        self.write(Method::PUT, manifest.documents()?).await
    }

    /// Has the server judge the creation of an object, and store nothing.
    pub async fn dry_run(&self, object: Value) -> Result<Value> {
        let resource = self.resolve(text(&object["kind"]), object["apiVersion"].as_str()).await?;
        let collection = resource.path(object["metadata"]["namespace"].as_str().or(Some(&self.namespace)));
        let path = format!("{collection}?{}&dryRun=All", self.write_options());
        self.send(Method::POST, &path, (CONTENT_TYPE, JSON), Some(&object)).await
    }

    /// Reads an object.
    pub async fn get(&self, kind: &str, name: &str) -> Result<Value> {
        self.call(Method::GET, kind, &format!("/{name}"), JSON, None).await
    }

    /// Reads an object that may not exist.
    pub async fn find(&self, kind: &str, name: &str) -> Result<Option<Value>> {
        if_found(self.get(kind, name).await)
    }

    /// Lists a kind in the default namespace.
    pub async fn list(&self, kind: &str) -> Result<Vec<Value>> {
        self.list_labelled(kind, "").await
    }

    /// Lists the objects in the default namespace that match a label selector.
    pub async fn list_labelled(&self, kind: &str, selector: &str) -> Result<Vec<Value>> {
        let query = format!("?labelSelector={}", selector.replace(' ', "+"));
        Ok(items(&self.call(Method::GET, kind, &query, JSON, None).await?["items"]).to_vec())
    }

    /// Lists a kind in all namespaces.
    pub async fn list_everywhere(&self, kind: &str) -> Result<Vec<Value>> {
        let path = self.resolve(kind, None).await?.path(None);
        Ok(items(&self.request(Method::GET, &path, None).await?["items"]).to_vec())
    }

    /// Sends a merge patch: lists are replaced, and null removes a key.
    pub async fn patch(&self, kind: &str, name: &str, patch: impl Manifest) -> Result<Value> {
        self.send_patch(kind, name, MERGE_PATCH, patch.document()?).await
    }

    /// Sends a JSON patch, a list of operations.
    pub async fn json_patch(&self, kind: &str, name: &str, operations: impl Manifest) -> Result<Value> {
        self.send_patch(kind, name, "application/json-patch+json", operations.document()?).await
    }

    /// Merges `status`, given without its key, through the status subresource.
    pub async fn patch_status(&self, kind: &str, name: &str, status: impl Manifest) -> Result<Value> {
        let patch = json!({"status": status.document()?});
        self.send_patch(kind, &format!("{name}/status"), MERGE_PATCH, patch).await
    }

    /// Asks for an object's deletion, and says whether it existed.
    pub async fn delete(&self, kind: &str, name: &str) -> Result<bool> {
        Ok(if_found(self.call(Method::DELETE, kind, &format!("/{name}"), JSON, None).await)?.is_some())
    }

    /// Sends any request. An answer that is not JSON comes back as a string.
    pub async fn request(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Value> {
        let content_type = if method == Method::PATCH { MERGE_PATCH } else { JSON };
        self.send(method, path, (CONTENT_TYPE, content_type), body).await
    }

    /// Whether discovery lists the kind now.
    pub async fn serves(&self, kind: &str) -> Result<bool> {
        Ok(self.discover().await?.iter().any(|resource| resource.is(kind, None)))
    }

    async fn write(&self, method: Method, objects: Vec<Value>) -> Result<Value> {
        let mut last = None;
        let mut crds = Vec::new();
        for object in objects {
            // CRDs in a row are established side by side, but before anything that may use them.
            let is_crd = object["kind"] == CRD;
            if !is_crd {
                self.wait_served(&std::mem::take(&mut crds)).await?;
            }
            let stored = self.write_one(method.clone(), object).await?;
            crds.extend(is_crd.then(|| stored.clone()));
            last = Some(stored);
        }
        self.wait_served(&crds).await?;
        last.context("the manifest holds no object")
    }

    async fn write_one(&self, method: Method, mut object: Value) -> Result<Value> {
        let kind = object["kind"].as_str().with_context(|| format!("no kind in {object}"))?;
        let resource = self.resolve(kind, object["apiVersion"].as_str()).await?;
        object["apiVersion"] = resource.api_version().into();
        object["kind"] = resource.kind.as_str().into();
        let metadata = &object["metadata"];
        let collection = resource.path(metadata["namespace"].as_str().or(Some(&self.namespace)));
        let (name, options) = (text(&metadata["name"]), self.write_options());
        let (path, content_type) = match method {
            Method::POST => (format!("{collection}?{options}"), JSON),
            _ if name.is_empty() => bail!("no metadata.name in {object}"),
            Method::PUT => (format!("{collection}/{name}?{options}"), JSON),
            _ => (format!("{collection}/{name}?{options}&force=true"), "application/apply-patch+yaml"),
        };
        self.send(method, &path, (CONTENT_TYPE, content_type), Some(&object)).await
    }

    /// Waits until each CRD is established, and discovery lists exactly its served versions.
    async fn wait_served(&self, crds: &[Value]) -> Result<()> {
        for crd in crds {
            let (name, spec) = (text(&crd["metadata"]["name"]), &crd["spec"]);
            let kind = format!("{}.{}", text(&spec["names"]["kind"]), text(&spec["group"]));
            let served = items(&spec["versions"]).iter().filter(|version| version["served"] == true);
            let mut served: Vec<_> = served.map(|version| text(&version["name"])).collect();
            served.sort_unstable();
            eventually(&format!("{name} to be served"), || async {
                let live = self.get(CRD, name).await?;
                ensure!(condition(&live, "Established")["status"] == "True", "{}", live["status"]);
                let resources = self.discover().await?;
                let listed = resources.iter().filter(|resource| resource.is(&kind, None));
                let mut listed: Vec<_> = listed.map(|resource| resource.version.as_str()).collect();
                listed.sort_unstable();
                ensure!(listed == served, "discovery lists {listed:?}");
                Ok(())
            })
            .await?;
        }
        Ok(())
    }

    fn write_options(&self) -> String {
        format!("fieldManager={}&fieldValidation=Strict", self.manager)
    }

    async fn send_patch(&self, kind: &str, target: &str, content_type: &str, patch: Value) -> Result<Value> {
        let suffix = format!("/{target}?{}", self.write_options());
        self.call(Method::PATCH, kind, &suffix, content_type, Some(&patch)).await
    }

    async fn call(
        &self,
        method: Method,
        kind: &str,
        suffix: &str,
        content_type: &str,
        body: Option<&Value>,
    ) -> Result<Value> {
        let collection = self.resolve(kind, None).await?.path(Some(&self.namespace));
        self.send(method, &format!("{collection}{suffix}"), (CONTENT_TYPE, content_type), body).await
    }

    async fn resolve(&self, kind: &str, api_version: Option<&str>) -> Result<Resource> {
        let pick = |all: &[Resource]| all.iter().find(|resource| resource.is(kind, api_version)).cloned();
        if let Some(resource) = pick(&lock(&self.resources)) {
            return Ok(resource);
        }
        let version = api_version.unwrap_or("any version");
        pick(&self.discover().await?)
            .with_context(|| format!("the server does not serve {kind} at {version}"))
    }

    pub(crate) async fn discover(&self) -> Result<Vec<Resource>> {
        let core = self.send(Method::GET, "/api", (ACCEPT, AGGREGATED), None).await?;
        let groups = self.send(Method::GET, "/apis", (ACCEPT, AGGREGATED), None).await?;
        let resources = Resource::all(&[core, groups]);
        lock(&self.resources).clone_from(&resources);
        Ok(resources)
    }

    async fn send(
        &self,
        method: Method,
        path: &str,
        (header, value): (http::HeaderName, &str),
        body: Option<&Value>,
    ) -> Result<Value> {
        let summary = format!("{method} {}", path.split('?').next().unwrap_or(path));
        let body = body.map(|body| body.to_string().into_bytes()).unwrap_or_default();
        let request = http::Request::builder().method(method).uri(path).header(header, value);
        let request = request.body(body.into())?;
        let exchange = async {
            let response = self.kube.send(request).await?;
            anyhow::Ok((response.status(), response.into_body().collect_bytes().await?))
        };
        let answer = tokio::time::timeout(patience(), exchange).await;
        let (status, bytes) =
            answer.unwrap_or_else(|_| Err(anyhow!("no answer"))).with_context(|| summary.clone())?;
        let answer: Value =
            serde_json::from_slice(&bytes).unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into());
        if status.is_success() {
            return Ok(answer);
        }
        if status == 404 && answer["details"]["name"].is_null() {
            // Not the object but its kind is missing, so what we remember of discovery is stale.
            lock(&self.resources).clear();
        }
        let message = answer["message"].as_str().unwrap_or(text(&answer)).into();
        Err(ApiError { code: status.as_u16(), message, request: summary }.into())
    }
}

fn if_found(result: Result<Value>) -> Result<Option<Value>> {
    match result {
        Err(error) if error.downcast_ref::<ApiError>().is_some_and(|error| error.code == 404) => Ok(None),
        other => other.map(Some),
    }
}
