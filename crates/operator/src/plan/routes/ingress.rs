//! Ingress, with ingress-nginx's annotations where the class asks for that dialect.

use std::collections::{BTreeMap, BTreeSet};

use portico_api::{ANY_HOST, Dialect, PathType, PortRef, Reason, RouteApi, StringMap};
use serde::{Deserialize, Serialize};

use super::nginx::{check_plain, member_annotations, nginx_path, rewritten_hosts};
use crate::plan::{
    Child, ChildKind, LiveRoute, Problem,
    child::{Content, derived_name},
    resolve::{Backend, Group, Member},
    verdict::Verdict,
};

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    #[serde(skip_deserializing)]
    ingress_class_name: Option<String>,
    #[serde(skip_deserializing)]
    default_backend: Option<IngressBackend>,
    #[serde(skip_deserializing, skip_serializing_if = "Vec::is_empty")]
    tls: Vec<TlsEntry>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    rules: Vec<Rule>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct TlsEntry {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    hosts: Vec<String>,
    secret_name: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Rule {
    host: Option<String>,
    http: Option<Http>,
}

#[derive(Default, Serialize, Deserialize)]
struct Http {
    paths: Vec<HttpPath>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct HttpPath {
    #[serde(default)]
    path: String,
    #[serde(skip_deserializing)]
    path_type: PathType,
    #[serde(skip_deserializing)]
    backend: Option<IngressBackend>,
}

#[derive(PartialEq, Serialize)]
struct IngressBackend {
    service: ServiceBackend,
}

#[derive(PartialEq, Serialize)]
struct ServiceBackend {
    name: String,
    port: ServicePort,
}

#[derive(PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum ServicePort {
    Name(String),
    Number(i32),
}

/// An Ingress in the making. Annotations apply to all of one, so there is one for each set of them.
struct Draft {
    /// The lowest gets the route's own name: a plain Ingress before a rewriting one, then by route.
    rank: (bool, usize),
    spec: Spec,
}

pub(super) fn express(group: &Group<'_>) -> Result<Vec<Child>, Problem> {
    let settings = group.class.spec.ingress.as_ref();
    if settings.and_then(|settings| settings.dialect) != Some(Dialect::Nginx) {
        group.members.iter().try_for_each(check_plain)?;
    }
    let rewritten_hosts = rewritten_hosts(group);
    let mut drafts = BTreeMap::<StringMap, Draft>::new();
    for (index, member) in group.members.iter().enumerate() {
        let of_member = member_annotations(member)?;
        let draft = |rewrites| Draft { rank: (rewrites, index), spec: Spec::default() };
        if let Some(backend) = &member.default_backend {
            let spec = &mut drafts.entry(of_member.clone()).or_insert_with(|| draft(false)).spec;
            spec.set_default_backend(member, ingress_backend(group, backend))?;
        }
        for host in &member.hosts {
            for path in &member.paths {
                let mut annotations = of_member.clone();
                let (text, path_type) =
                    nginx_path(path, rewritten_hosts.contains(host.as_str()), &mut annotations)?;
                let spec =
                    &mut drafts.entry(annotations).or_insert_with(|| draft(path.rewrite.is_some())).spec;
                let backend = Some(ingress_backend(group, &path.backend));
                spec.serve(member, host, Some(HttpPath { path: text, path_type, backend }));
            }
            if let Some(draft) = drafts.get_mut(&of_member).filter(|_| member.default_backend.is_some()) {
                // With no rule, a default backend would answer for every host.
                draft.spec.serve(member, host, None);
            }
        }
    }
    let mut drafts: Vec<_> = drafts.into_iter().collect();
    drafts.sort_by_key(|(_, draft)| draft.rank);
    let names = names(group, &drafts);
    let children = drafts.into_iter().zip(names).map(|((annotations, Draft { mut spec, .. }), name)| {
        spec.ingress_class_name = settings.and_then(|settings| settings.class_name.clone());
        group.child(
            ChildKind::Ingress,
            &name,
            group.annotations_for(RouteApi::Ingress, annotations),
            Content::Spec(spec),
        )
    });
    children.collect()
}

impl Spec {
    /// Adds the host's rule and its TLS entry together.
    fn serve(&mut self, member: &Member, host: &str, path: Option<HttpPath>) {
        let host = (host != ANY_HOST).then(|| host.to_owned());
        if member.tls.is_some() && (host.is_some() || member.secret().is_some()) {
            let fits = |entry: &TlsEntry| {
                entry.secret_name.as_deref() == member.secret() && entry.hosts.is_empty() == host.is_none()
            };
            let at = self.tls.iter().position(fits).unwrap_or_else(|| {
                self.tls
                    .push(TlsEntry { hosts: Vec::new(), secret_name: member.secret().map(str::to_owned) });
                self.tls.len() - 1
            });
            let hosts = &mut self.tls[at].hosts;
            hosts.extend(host.clone().filter(|host| !hosts.contains(host)));
        }
        if host.is_none() && path.is_none() {
            return;
        }
        let at = self.rules.iter().position(|rule| rule.host == host).unwrap_or_else(|| {
            self.rules.push(Rule { host, http: None });
            self.rules.len() - 1
        });
        if let Some(path) = path {
            self.rules[at].http.get_or_insert_default().paths.push(path);
        }
    }

    fn set_default_backend(&mut self, member: &Member, backend: IngressBackend) -> Result<(), Problem> {
        if self.default_backend.as_ref().is_some_and(|earlier| *earlier != backend) {
            let message =
                "an earlier route of the same name has another default backend; give one another name";
            return Err(Problem::new(
                Reason::Conflict,
                format_args!("{}.defaultBackend", member.field),
                message,
            ));
        }
        self.default_backend = Some(backend);
        Ok(())
    }

    fn hosts_and_paths(&self) -> impl Iterator<Item = (&Option<String>, &str)> {
        self.rules.iter().flat_map(|rule| {
            rule.http.iter().flat_map(|http| &http.paths).map(|path| (&rule.host, &*path.path))
        })
    }
}

/// ingress-nginx refuses a second Ingress with the same host and path, so paths whose annotations
/// change stay in the further Ingress that has them.
fn names(group: &Group<'_>, drafts: &[(StringMap, Draft)]) -> Vec<String> {
    let derive = |annotations: &StringMap| {
        derived_name(
            group.name,
            "",
            &annotations.iter().flat_map(|(key, value)| [key, "=", value, " "]).collect::<String>(),
        )
    };
    let mut names = vec![group.name.to_owned()];
    names.extend(drafts.iter().skip(1).map(|(annotations, _)| derive(annotations)));
    let live = || {
        group.live.iter().filter(|live| live.kind == ChildKind::Ingress && live.route_name() == group.name)
    };
    for (at, (_, draft)) in drafts.iter().enumerate() {
        let shares_a_path = |live: &&LiveRoute| {
            let old = live.object.body::<Body>().unwrap_or_default().spec;
            let old: BTreeSet<_> = old.hosts_and_paths().collect();
            draft.spec.hosts_and_paths().any(|new| old.contains(&new))
        };
        let spare =
            live().filter(|live| !names.iter().any(|name| name == live.object.name())).find(shares_a_path);
        if let Some(spare) = spare
            && !live().filter(|live| live.object.name() == names[at]).any(|own| shares_a_path(&own))
        {
            spare.object.name().clone_into(&mut names[at]);
        }
    }
    names
}

fn ingress_backend(group: &Group<'_>, backend: &Backend) -> IngressBackend {
    let port = match &backend.given {
        Some(PortRef::Name(name)) => ServicePort::Name(name.clone()),
        _ => ServicePort::Number(group.port_number(backend)),
    };
    IngressBackend { service: ServiceBackend { name: backend.service.clone(), port } }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Body {
    spec: Spec,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Observed {
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    load_balancer: LoadBalancer,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct LoadBalancer {
    ingress: Vec<Address>,
}

#[derive(Deserialize)]
struct Address {
    ip: Option<String>,
    hostname: Option<String>,
}

pub(in crate::plan) fn hosts(ingress: &portico_kit::Object) -> Vec<String> {
    let rules = ingress.body::<Body>().unwrap_or_default().spec.rules;
    rules
        .into_iter()
        .map(|rule| rule.host.filter(|host| !host.is_empty()).unwrap_or_else(|| ANY_HOST.into()))
        .collect()
}

/// An Ingress has no conditions; a controller that serves it gives it an address.
pub(in crate::plan) fn verdict(ingress: &portico_kit::Object) -> Verdict {
    let addresses = ingress.body::<Observed>().unwrap_or_default().status.load_balancer.ingress;
    let addresses: Vec<_> =
        addresses.into_iter().filter_map(|address| address.ip.or(address.hostname)).collect();
    if addresses.is_empty() { Verdict::default() } else { Verdict { addresses, ..Verdict::accepted(None) } }
}
