//! The Ingresses that the controller has taken in.
//!
//! It runs without its admission webhook, which alone enforces `strict-validate-path-type` and refuses a path that
//! another Ingress has.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use k8s_openapi::api::networking::v1::{HTTPIngressPath, Ingress, IngressRule, IngressSpec};
use kube::ResourceExt;

use super::annotations::Annotations;
use super::annotations::reader::PREFIX;
use super::cluster::Cluster;
use super::options::Options;
use super::settings::Settings;

pub(super) const CLASS: &str = "nginx";
pub(super) const CONTROLLER: &str = "k8s.io/ingress-nginx";

/// An Ingress that is served.
#[derive(Clone, Debug)]
pub(super) struct Served {
    pub(super) uid: String,
    pub(super) namespace: String,
    pub(super) name: String,
    pub(super) spec: IngressSpec,
    pub(super) annotations: Annotations,
}

#[derive(Debug, Default)]
pub(super) struct Store {
    /// Oldest first.
    pub(super) served: Vec<Served>,
    /// Why each of the others, or its latest edit, was dropped, by `NAMESPACE/NAME`.
    pub(super) dropped: BTreeMap<String, String>,
}

impl Store {
    /// An edit that is dropped leaves the version before it in service.
    pub(super) fn update(&mut self, cluster: &Cluster, settings: &Settings, options: &Options) {
        let mut ingresses: Vec<_> =
            cluster.ingresses.iter().filter(|ingress| is_ours(ingress, cluster, options)).collect();
        // Ages are in whole seconds, and within one the last name is the oldest.
        ingresses.sort_by_cached_key(|ingress| (ingress.creation_timestamp(), Reverse(key(ingress))));
        let before = std::mem::take(self).served;
        for ingress in ingresses {
            let served = match admit(ingress, cluster, settings) {
                Ok(served) => Some(served),
                Err(reason) => {
                    self.dropped.insert(key(ingress), reason.to_string());
                    before.iter().find(|served| Some(&served.uid) == ingress.metadata.uid.as_ref()).cloned()
                }
            };
            self.served.extend(served);
        }
        if !settings.admission.snippets {
            for served in &mut self.served {
                served.annotations.remove_snippets();
            }
        }
    }
}

impl Served {
    pub(super) fn rules(&self) -> &[IngressRule] {
        self.spec.rules.as_deref().unwrap_or_default()
    }
}

pub(super) fn paths(rule: &IngressRule) -> &[HTTPIngressPath] {
    rule.http.as_ref().map_or(&[], |http| &http.paths)
}

fn key(ingress: &Ingress) -> String {
    format!("{}/{}", ingress.namespace().unwrap_or_default(), ingress.name_any())
}

fn is_ours(ingress: &Ingress, cluster: &Cluster, options: &Options) -> bool {
    if let Some(name) = ingress.spec.as_ref().and_then(|spec| spec.ingress_class_name.as_ref()) {
        let class = cluster.classes.iter().find(|class| class.metadata.name.as_ref() == Some(name));
        return class.and_then(|class| class.spec.as_ref()?.controller.as_deref()) == Some(CONTROLLER);
    }
    ingress
        .annotations()
        .get("kubernetes.io/ingress.class")
        .map_or(options.without_class, |class| class == CLASS)
}

fn admit(ingress: &Ingress, cluster: &Cluster, settings: &Settings) -> Result<Served> {
    let spec = ingress.spec.clone().unwrap_or_default();
    for path in spec.rules.iter().flatten().flat_map(paths).filter_map(|path| path.path.as_deref()) {
        ensure!(!is_suspect(path), "the path {path} is taken for an attack");
    }
    for (key, value) in ingress.annotations() {
        let is_blocked = settings.admission.blocked_words.iter().any(|word| value.contains(word));
        ensure!(!(key.starts_with(PREFIX) && is_blocked), "{key} holds a blocked word");
    }
    Ok(Served {
        uid: ingress.uid().unwrap_or_default(),
        namespace: ingress.namespace().unwrap_or_default(),
        name: ingress.name_any(),
        annotations: Annotations::read(ingress, cluster, settings)?,
        spec,
    })
}

/// Whether the controller takes it for an attempt to run code or read files.
fn is_suspect(path: &str) -> bool {
    let files = ["group", "ingress-controller", "nginx", "passwd", "shadow"];
    let ends_directive = |name| path.split_once(name).is_some_and(|(_, rest)| rest.contains(';'));
    ["alias", "root"].into_iter().any(ends_directive)
        || ["_by_lua", "/var/run/secrets"].iter().any(|text| path.contains(text))
        || files.iter().any(|file| path.contains(&format!("/etc/{file}")))
}
