//! Routes with their defaults filled in and their ports looked up: what every API's planner starts from.

use std::{cell::RefCell, time::Duration};

use portico_api::{
    ANY_HOST, BackendProtocol, PathType, PlainHttp, PortRef, Reason, Route, RouteAnnotations, RouteApi,
    ServicePort, StringMap, is_host,
};
use serde::Serialize;

use super::{
    Child, ChildKind, LiveRoute, Lookup, Problem, ServiceView, Subject,
    annotations::ROUTE_ANNOTATION,
    child::{Content, Metadata},
    policy::Class,
    service,
};

/// Stands in, offline, for the port of a Service that was not given.
const ASSUMED_PORT: i32 = 80;

/// The routes that share a name.
pub(super) struct Group<'a> {
    pub(super) subject: &'a Subject<'a>,
    pub(super) name: &'a str,
    /// The first member's field.
    pub(super) field: &'a str,
    pub(super) class: &'a Class,
    pub(super) annotations: &'a RouteAnnotations,
    pub(super) members: Vec<Member>,
    /// What exists for it now, in every API.
    pub(super) live: &'a [LiveRoute],
    pub(super) assumptions: &'a RefCell<Vec<String>>,
}

pub(super) struct Member {
    pub(super) field: String,
    pub(super) hosts: Vec<String>,
    pub(super) paths: Vec<Path>,
    pub(super) default_backend: Option<Backend>,
    pub(super) protocol: BackendProtocol,
    pub(super) tls: Option<Tls>,
    pub(super) timeout: Option<Duration>,
}

pub(super) struct Tls {
    pub(super) secret: Option<String>,
    pub(super) issue: bool,
    pub(super) http: Option<PlainHttp>,
}

pub(super) struct Path {
    pub(super) field: String,
    pub(super) path: String,
    pub(super) type_: PathType,
    pub(super) rewrite: Option<String>,
    pub(super) backend: Backend,
}

#[derive(Clone, PartialEq)]
pub(super) struct Backend {
    pub(super) service: String,
    /// The port as the user gave it.
    pub(super) given: Option<PortRef>,
    /// The Service's port, where it could be looked up.
    pub(super) found: Option<ServicePort>,
    pub(super) has_serving_cert: bool,
}

/// A path as every API but Ingress takes it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Match<'a> {
    /// Without a trailing slash, so "" is the root.
    Prefix(&'a str),
    Exact(&'a str),
}

impl Path {
    /// Absent where only the Ingress controller knows what the path means.
    pub(super) fn meaning(&self) -> Option<Match<'_>> {
        match self.type_ {
            PathType::Exact => Some(Match::Exact(&self.path)),
            PathType::ImplementationSpecific if self.path != "/" => None,
            _ => Some(Match::Prefix(self.path.trim_end_matches('/'))),
        }
    }

    pub(super) fn portable(&self) -> Result<Match<'_>, Problem> {
        let field = format_args!("{}.type", self.field);
        self.meaning().ok_or_else(|| {
            Problem::unsupported(field, "only Ingress has ImplementationSpecific paths; use Prefix or Exact")
        })
    }

    /// What replaces a matched prefix: without a trailing slash, so "" is the root.
    pub(super) fn new_prefix(&self) -> Option<&str> {
        self.rewrite.as_deref().map(|rewrite| rewrite.trim_end_matches('/'))
    }
}

/// The path that a prefix without its trailing slash stands for.
pub(super) fn rooted(prefix: &str) -> &str {
    if prefix.is_empty() { "/" } else { prefix }
}

impl Member {
    /// Whether plain HTTP is redirected, in the APIs where that is the default.
    pub(super) fn redirects(&self) -> bool {
        self.tls.as_ref().is_some_and(|tls| tls.http != Some(PlainHttp::Allow))
    }

    pub(super) fn secret(&self) -> Option<&str> {
        self.tls.as_ref()?.secret.as_deref()
    }

    pub(super) fn unsupported(&self, field: &str, message: impl std::fmt::Display) -> Problem {
        Problem::unsupported(format_args!("{}.{field}", self.field), message)
    }
}

impl Group<'_> {
    /// The port's number, for the APIs that take no name.
    pub(super) fn port_number(&self, backend: &Backend) -> i32 {
        match (&backend.found, &backend.given) {
            (Some(port), _) => port.port,
            (None, Some(PortRef::Number(number))) => *number,
            (None, _) => {
                let note = format!(
                    "Service {} was not given, so its port is shown as {ASSUMED_PORT}",
                    backend.service
                );
                let mut notes = self.assumptions.borrow_mut();
                if !notes.contains(&note) {
                    notes.push(note);
                }
                ASSUMED_PORT
            }
        }
    }

    /// The class's annotations for `api`, then those that the route's fields `imply`, then its own.
    pub(super) fn annotations_for(&self, api: RouteApi, imply: StringMap) -> StringMap {
        let mut annotations = self.class.spec.annotations(api).cloned().unwrap_or_default();
        annotations.extend(imply);
        annotations.extend(self.annotations.get(api).cloned().unwrap_or_default());
        annotations
    }

    pub(super) fn child(
        &self,
        kind: ChildKind,
        name: &str,
        mut annotations: StringMap,
        content: Content<impl Serialize>,
    ) -> Result<Child, Problem> {
        annotations.remove(ROUTE_ANNOTATION);
        if name != self.name {
            annotations.insert(ROUTE_ANNOTATION.to_owned(), self.name.to_owned());
        }
        Child::new(self.subject, kind, Metadata { name, annotations, ..Metadata::default() }, content)
    }
}

pub(super) fn member(
    subject: &Subject<'_>,
    class: &Class,
    name: &str,
    field: &str,
    route: &Route,
) -> Result<Member, Problem> {
    let backend = |at: &str, service: &Option<String>, port: &Option<PortRef>| {
        let own = subject.exposure.service_name();
        let service = service.as_deref().or(own).unwrap_or_default();
        match port {
            None if Some(service) == own => backend(subject, at, field, service, route.port.as_ref()),
            port => backend(subject, at, at, service, port.as_ref()),
        }
    };
    let mut paths = Vec::new();
    for (i, path) in route.paths.iter().enumerate() {
        let field = format!("{field}.paths[{i}]");
        let backend = backend(&field, &path.service, &path.port)?;
        paths.push(Path {
            field,
            path: path.path.clone(),
            type_: path.type_,
            rewrite: path.rewrite.clone(),
            backend,
        });
    }
    if paths.is_empty() && route.default_backend.is_none() {
        let backend = backend(field, &None, &None)?;
        paths.push(Path {
            field: field.to_owned(),
            path: "/".into(),
            type_: PathType::Prefix,
            rewrite: None,
            backend,
        });
    }
    let default_backend = route.default_backend.as_ref();
    let default_backend =
        default_backend.map(|to| backend(&format!("{field}.defaultBackend"), &to.service, &to.port));
    let tls = route.tls.as_ref().map(|tls| Tls {
        secret: secret_name(name, tls),
        issue: tls.issue,
        http: tls.http,
    });
    Ok(Member {
        field: field.to_owned(),
        hosts: hosts(subject, class, field, route, paths.is_empty())?,
        paths,
        default_backend: default_backend.transpose()?,
        protocol: route.protocol,
        tls,
        timeout: route.timeout.as_ref().map(portico_api::Duration::get),
    })
}

fn hosts(
    subject: &Subject<'_>,
    class: &Class,
    field: &str,
    route: &Route,
    pathless: bool,
) -> Result<Vec<String>, Problem> {
    let field = format_args!("{field}.hosts");
    match class.templated_host(&subject.key) {
        _ if !route.hosts.is_empty() => Ok(route.hosts.clone()),
        Some(host) => {
            if is_host(&host) {
                return Ok(vec![host]);
            }
            Err(Problem::unsupported(
                field,
                format_args!("the class's hostTemplate gives {host:?}, which is no valid host; give hosts"),
            ))
        }
        None if pathless => Ok(vec![ANY_HOST.to_owned()]),
        None => Err(Problem::unsupported(
            field,
            "the class has no hostTemplate; give hosts, or [\"*\"] for any host",
        )),
    }
}

fn backend(
    subject: &Subject<'_>,
    service_field: &str,
    port_field: &str,
    service: &str,
    port: Option<&PortRef>,
) -> Result<Backend, Problem> {
    let exposure = subject.exposure;
    let own = Some(service) == exposure.service_name();
    let view = match own.then(|| ServiceView::of_exposure(exposure)).flatten() {
        Some(view) => Lookup::Found(view),
        None => subject.snapshot.service(&subject.key.sibling(service)),
    };
    let mut backend = Backend {
        service: service.to_owned(),
        given: port.cloned(),
        found: None,
        has_serving_cert: own && exposure.spec.serving_cert.is_some(),
    };
    match view {
        Lookup::Absent => return Err(service::not_found(format_args!("{service_field}.service"), service)),
        Lookup::Unknowable => {}
        // ExternalName and headless Services need not list their ports.
        Lookup::Found(view) if view.ports.is_empty() && matches!(port, Some(PortRef::Number(_))) => {}
        Lookup::Found(view) => {
            let missing = |remedy| {
                Problem::new(
                    Reason::PortNotFound,
                    format_args!("{port_field}.port"),
                    format_args!("Service {service} {remedy}"),
                )
            };
            backend.found = Some(view.port(port).map_err(missing)?.clone());
            backend.has_serving_cert |= view.has_serving_cert;
        }
    }
    Ok(backend)
}

/// The Secret of the route called `name`, unless it uses the platform's certificate.
pub(super) fn secret_name(name: &str, tls: &portico_api::Tls) -> Option<String> {
    tls.secret_name.clone().or_else(|| tls.issue.then(|| format!("{name}-edge-tls")))
}
