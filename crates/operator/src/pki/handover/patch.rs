//! The writes of a hand-over. Each is a merge patch, since most of the Certificate is not ours to say.

use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use portico_api::{EXPOSURE_LABEL, RouteApi};
use portico_kit::{Object, stable_hash};
use portico_plan::{CertificateRequest, Plan};
use portico_translate::from_ingress::certificate::PURPOSE;
use serde_json::{Value, json};

use super::{
    CertificateSpec, EDITED_INGRESS, HANDED_OVER, Holder, PURPOSE_LABEL, asks_gardener, can_let_go,
    same_issuer, secrets,
};
use crate::pki::{
    Issuers, delegate,
    delegate::Delegate,
    options::{Asked, length},
    provider::Provider,
};

impl Holder {
    /// Makes the Certificate the Exposure's, with `owner` unless that orphans. Nothing if it is so already.
    pub(crate) fn take(
        &self,
        (provider, certificate): (Provider, &Object),
        request: &CertificateRequest,
        plan: &Plan,
        owner: Option<&OwnerReference>,
    ) -> Option<Value> {
        let hosts = stable_hash(&json!(request.hosts).to_string(), 10);
        let first_hosts = certificate.annotations().get(HANDED_OVER).unwrap_or(&hosts);
        let mut annotations = json!(self.requester.marks(certificate.key()));
        annotations[HANDED_OVER] = first_hosts.into();
        if certificate.annotations().get(EDITED_INGRESS).is_some_and(|name| !self.keeps(name, plan)) {
            annotations[EDITED_INGRESS] = Value::Null;
        }
        let labels = json!({EXPOSURE_LABEL: self.requester.key.name()});
        let mut metadata = json!({"annotations": annotations, "labels": labels});
        let former = certificate.owners().filter(|owner| ["Ingress", "Exposure"].contains(&owner.kind));
        if !former.map(|owner| owner.uid).eq(owner.map(|owner| owner.uid.as_str())) {
            metadata["ownerReferences"] = owners(certificate, owner.map(|owner| json!(owner)));
        }
        let spec = spec(provider, &CertificateSpec::of(certificate), request, first_hosts == hosts);
        let patch = json!({"metadata": metadata, "spec": spec});
        changes(&patch, &certificate.parse().ok()?).then_some(patch)
    }

    /// Whether the Ingress of this name is there to stay.
    fn keeps(&self, name: &str, plan: &Plan) -> bool {
        let retiring = (plan.routes.iter()).filter(|route| {
            route.retire.as_ref().is_some_and(|retire| retire.from.contains(&RouteApi::Ingress))
        });
        let mut going = retiring.flat_map(|route| &route.replaced).filter(|old| old.api == RouteApi::Ingress);
        self.ingresses.iter().any(|ingress| ingress.name() == name)
            && !going.any(|old| old.children.iter().any(|child| child.name() == name))
    }

    /// Returns a Certificate that no route asks for any more to the Ingress that still names its Secret.
    /// Deleting it could take the Secret along.
    pub(crate) fn give_back(&self, certificate: &Object) -> Option<Value> {
        if !self.has_inherited(certificate) {
            return None;
        }
        let secret = delegate::destination(certificate)?;
        let ingress = self.ingresses.iter().find(|ingress| secrets(ingress).contains(&secret))?;
        let owner = json!({
            "apiVersion": "networking.k8s.io/v1",
            "kind": "Ingress",
            "name": ingress.name(),
            "uid": ingress.uid(),
            "controller": true,
        });
        let marks = self.requester.marks(certificate.key()).into_keys().chain([HANDED_OVER.into()]);
        let annotations: Value = marks.map(|key| (key, Value::Null)).collect();
        Some(
            json!({"metadata": {"annotations": annotations, "ownerReferences": owners(certificate, Some(owner))}}),
        )
    }

    /// Withdraws the request to Gardener from each Ingress whose Certificates are all the Exposure's.
    pub(crate) fn withdrawals(&self, plan: &Plan, issuers: &Issuers) -> Vec<(&Arc<Object>, Value)> {
        let is_ours =
            |secret| issuers.filling(&secret).any(|(_, certificate)| self.requester.owns(certificate));
        let is_done = |ingress: &&Arc<Object>| {
            let secrets = secrets(ingress);
            can_let_go(ingress, &plan.certificates) && !secrets.is_empty() && secrets.into_iter().all(is_ours)
        };
        let patch = json!({"metadata": {"annotations": {PURPOSE: null}, "labels": {PURPOSE_LABEL: null}}});
        let asking = self.ingresses.iter().filter(|ingress| asks_gardener(ingress));
        asking.filter(is_done).map(|ingress| (ingress, patch.clone())).collect()
    }
}

fn owners(certificate: &Object, new: Option<Value>) -> Value {
    let others = certificate.owners().filter(|owner| !["Ingress", "Exposure"].contains(&owner.kind));
    others.map(|owner| json!(owner)).chain(new).collect()
}

/// What the route asks for and the Certificate lacks. Another spelling or order could cause a reissue, and
/// names that the route does not have stay until its hosts change.
fn spec(provider: Provider, live: &CertificateSpec, request: &CertificateRequest, same_hosts: bool) -> Value {
    let options = &request.options;
    let mut spec = json!(Asked::new(options));
    let Some(fields) = spec.as_object_mut() else { return spec };
    let lengths = [
        ("duration", &live.duration, &options.duration),
        ("renewBefore", &live.renew_before, &options.renew_before),
    ];
    for (name, live, wanted) in lengths {
        if wanted.as_deref().map(length) == live.as_deref().map(length) {
            fields.remove(name);
        }
    }
    let named = if request.names_issuer { Delegate::of_class(request.issuer.as_ref()) } else { None };
    match named.filter(|named| !same_issuer(named, &live.issuer(provider))) {
        Some(Delegate::CertManager(to)) => {
            spec["issuerRef"] = json!({"name": to.name, "kind": to.kind, "group": to.group});
        }
        Some(Delegate::Gardener(to)) => {
            spec["issuerRef"] = json!({"name": to.name, "namespace": to.namespace});
        }
        None => {}
    }
    let has_names =
        live.covers(request) && (same_hosts || live.names().all(|name| request.hosts.contains(name)));
    if !has_names || options.common_name.as_ref().is_some_and(|name| live.common_name.as_ref() != Some(name))
    {
        let kept = live.common_name.as_ref().filter(|name| request.hosts.contains(*name));
        let common_name = options.common_name.as_ref().or(kept);
        let is_implied = |host: &&String| provider == Provider::Gardener && Some(*host) == common_name;
        spec["dnsNames"] = request.hosts.iter().filter(|host| !is_implied(host)).cloned().collect();
        spec["commonName"] = json!(common_name);
    }
    if let Some(key) = spec.get_mut("privateKey").and_then(Value::as_object_mut) {
        keep_key(key, &live.private_key);
    }
    spec
}

/// No algorithm is RSA, and a size belongs to its algorithm.
fn keep_key(wanted: &mut serde_json::Map<String, Value>, live: &Value) {
    match wanted.get("algorithm") {
        Some(algorithm) if *algorithm == live["algorithm"].as_str().unwrap_or("RSA") && !live.is_null() => {
            wanted.remove("algorithm");
        }
        Some(_) => _ = wanted.entry("size").or_insert(Value::Null),
        None => {}
    }
}

fn changes(patch: &Value, live: &Value) -> bool {
    match patch {
        Value::Object(fields) => fields.iter().any(|(name, value)| changes(value, &live[name])),
        _ => patch != live,
    }
}
