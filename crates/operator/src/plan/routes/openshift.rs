//! OpenShift: one Route for each host and path, named after the two so that no edit renames another.

use std::collections::BTreeSet;

use portico_api::{ANY_HOST, BackendProtocol, ConditionStatus, PortRef, RouteApi, StringMap};
use portico_kit::Object;
use serde::{Deserialize, Serialize};

use crate::plan::{
    Child, ChildKind, Lookup, Problem,
    child::{Content, derived_name},
    resolve::{Backend, Group, Match, Member, Path},
    verdict::{Condition, Verdict},
};

const REWRITE: &str = "haproxy.router.openshift.io/rewrite-target";
const TIMEOUT: &str = "haproxy.router.openshift.io/timeout";
const SUBDOMAIN: &str = "Subdomain";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Spec<'a> {
    host: String,
    wildcard_policy: &'static str,
    path: Option<&'a str>,
    to: Target<'a>,
    port: Option<Port>,
    tls: Option<Tls<'a>>,
}

#[derive(Serialize)]
struct Target<'a> {
    kind: &'static str,
    name: &'a str,
    weight: u32,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Port {
    target_port: PortRef,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Tls<'a> {
    termination: &'static str,
    insecure_edge_termination_policy: &'static str,
    external_certificate: Option<SecretRef<'a>>,
    #[serde(rename = "destinationCACertificate")]
    destination_ca_certificate: Option<String>,
}

#[derive(Serialize)]
struct SecretRef<'a> {
    name: &'a str,
}

pub(super) fn express(group: &Group<'_>) -> Result<Vec<Child>, Problem> {
    let (mut children, mut served) = (Vec::new(), BTreeSet::new());
    for member in &group.members {
        for path in &member.paths {
            let Match::Prefix(prefix) = path.portable()? else {
                return Err(Problem::unsupported(
                    format_args!("{}.type", path.field),
                    "a Route cannot match exactly; use Prefix",
                ));
            };
            check_protocol(member, &path.backend)?;
            let annotations = group.annotations_for(RouteApi::OpenShift, annotations(member, path, prefix)?);
            for host in member.hosts.iter().filter(|host| served.insert((*host, prefix))) {
                if host == ANY_HOST {
                    return Err(member.unsupported("hosts", "a Route needs a host; give one"));
                }
                let domain = host.strip_prefix("*.");
                let spec = Spec {
                    host: domain.map_or_else(|| host.clone(), |domain| format!("wildcard.{domain}")),
                    wildcard_policy: if domain.is_some() { SUBDOMAIN } else { "None" },
                    path: Some(prefix).filter(|prefix| !prefix.is_empty()),
                    to: Target { kind: "Service", name: &path.backend.service, weight: 100 },
                    port: target_port(&path.backend).map(|target_port| Port { target_port }),
                    tls: tls(group, member, &path.backend),
                };
                let name = derived_name(group.name, "", &format!("{host}{prefix}"));
                children.push(group.child(
                    ChildKind::OpenShiftRoute,
                    &name,
                    annotations.clone(),
                    Content::Spec(spec),
                )?);
            }
        }
    }
    Ok(children)
}

fn check_protocol(member: &Member, backend: &Backend) -> Result<(), Problem> {
    let app_protocol = backend.found.as_ref().and_then(|port| port.app_protocol.as_deref());
    let message = match member.protocol {
        BackendProtocol::Http => return Ok(()),
        _ if member.tls.is_none() => "a Route speaks HTTPS or gRPC only if it has tls; add it",
        BackendProtocol::Grpc if !matches!(app_protocol, Some("h2c" | "kubernetes.io/h2c")) => {
            "the router speaks gRPC only to a port whose appProtocol is h2c; set that on the Service"
        }
        _ => return Ok(()),
    };
    Err(member.unsupported("protocol", message))
}

fn annotations(member: &Member, path: &Path, prefix: &str) -> Result<StringMap, Problem> {
    let mut annotations = StringMap::new();
    if let Some(new) = path.new_prefix() {
        // At the root the router also replaces the slash.
        let slash = if prefix.is_empty() || new.is_empty() { "/" } else { "" };
        annotations.insert(REWRITE.into(), format!("{new}{slash}"));
    }
    let timeout = match member.timeout {
        None => return Ok(annotations),
        Some(timeout) if timeout.is_zero() => {
            return Err(
                member.unsupported("timeout", "the router cannot turn its timeout off; give a long one")
            );
        }
        Some(timeout) if timeout.subsec_millis() == 0 => format!("{}s", timeout.as_secs()),
        Some(timeout) => format!("{}ms", timeout.as_millis()),
    };
    annotations.insert(TIMEOUT.into(), timeout);
    Ok(annotations)
}

/// A Route names a port of the endpoints: they have the Service port's name, but the pods' number. An
/// unnamed port is the only one, and needs no naming.
fn target_port(backend: &Backend) -> Option<PortRef> {
    let Some(port) = &backend.found else { return backend.given.clone() };
    let number = match port.target_port {
        None => Some(PortRef::Number(port.port)),
        Some(PortRef::Number(number)) => Some(PortRef::Number(number)),
        Some(PortRef::Name(_)) => None,
    };
    port.name.clone().map(PortRef::Name).or(number)
}

fn tls<'a>(group: &Group<'_>, member: &'a Member, backend: &Backend) -> Option<Tls<'a>> {
    member.tls.as_ref()?;
    let reencrypt = member.protocol == BackendProtocol::Https;
    // Without a CA of ours, the router trusts OpenShift's own.
    let ca = match (reencrypt && backend.has_serving_cert).then(|| group.subject.snapshot.service_ca()) {
        Some(Lookup::Found(bundle)) => Some(bundle),
        _ => None,
    };
    Some(Tls {
        termination: if reencrypt { "reencrypt" } else { "edge" },
        insecure_edge_termination_policy: if member.redirects() { "Redirect" } else { "Allow" },
        external_certificate: member
            .secret()
            .filter(|_| !group.class.spec.shared_certificate)
            .map(|name| SecretRef { name }),
        destination_ca_certificate: ca,
    })
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Live {
    spec: LiveSpec,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct LiveSpec {
    host: String,
    wildcard_policy: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    ingress: Option<Vec<Router>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Router {
    host: Option<String>,
    router_canonical_hostname: Option<String>,
    conditions: Vec<Condition>,
}

pub(in crate::plan) fn hosts(route: &Object) -> Vec<String> {
    let LiveSpec { host, wildcard_policy } = route.body::<Live>().unwrap_or_default().spec;
    match host.split_once('.') {
        Some((_, domain)) if wildcard_policy == SUBDOMAIN => vec![format!("*.{domain}")],
        _ => Some(host).filter(|host| !host.is_empty()).into_iter().collect(),
    }
}

/// One router that admits it is enough, since routers may each serve a share of the Routes.
pub(in crate::plan) fn verdict(route: &Object) -> Verdict {
    let Live { spec, status } = route.body().unwrap_or_default();
    let (mut admitted, mut refusal) = (Vec::new(), None);
    for router in status
        .ingress
        .into_iter()
        .flatten()
        .filter(|router| router.host.as_ref().is_none_or(|host| *host == spec.host))
    {
        match router.conditions.iter().find(|condition| condition.type_ == "Admitted") {
            Some(condition) if condition.status == ConditionStatus::True => {
                let addresses = router.router_canonical_hostname.into_iter().collect();
                admitted.push(Verdict { addresses, ..Verdict::accepted(condition.last_transition_time) });
            }
            Some(condition) if condition.status == ConditionStatus::False => {
                refusal = Some(Verdict::refused(&condition.reason, &condition.message));
            }
            _ => {}
        }
    }
    refusal.filter(|_| admitted.is_empty()).unwrap_or_else(|| Verdict::all(admitted))
}
