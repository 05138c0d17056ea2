//! Where a route attaches: to the Gateway's listeners, or to its own for a certificate that it brings.

use std::collections::{BTreeMap, BTreeSet};

use portico_api::{ANY_HOST, GatewaySettings, StringMap};

use super::{
    Capability, Emitter, Existing, GatewayTarget, OwnListeners,
    target::SharedListener,
    types::{AllowedRoutes, Listener, ListenerTls, Listeners, LocalRef, ParentRef},
};
use crate::{
    ChildKind, Problem,
    annotations::SHARED_ANNOTATION,
    emit::{Content, Manifest},
    names::{admits, derived_name, short_hash},
    route::{Field, Route, Site},
};

const MAX_LISTENERS: usize = 64;

/// Where TLS ends.
#[derive(Clone, Copy, PartialEq)]
enum Ending<'a> {
    Secret(&'a str),
    Backend,
}

/// The ListenerSet or Gateway of each host that has its own certificate.
pub(super) type ByHost<'a> = BTreeMap<&'a str, ParentRef>;

/// One host's listener.
pub struct HostListener<'a> {
    pub host: &'a str,
    /// Without one, TLS is passed through.
    pub secret: Option<&'a str>,
    /// The other namespaces whose routes attach to it.
    pub also_for: Vec<String>,
}

/// The ListenerSet or Gateway called `name` that has these listeners.
pub fn listeners(
    target: &GatewayTarget<'_>,
    (namespace, name): (&str, &str),
    hosts: &[HostListener<'_>],
) -> Result<Manifest, Problem> {
    let route = &Route { namespace: namespace.to_owned(), name: name.to_owned(), ..Route::default() };
    let emitter = Emitter::new(route, target);
    emitter.check_own_listeners(&Field("spec.tls".into()))?;
    let all = hosts.iter().map(|HostListener { host, secret, also_for }| {
        emitter.listener_for(host, secret.map_or(Ending::Backend, Ending::Secret), also_for)
    });
    let shared = hosts.iter().find(|listener| shared_listener_name(target.settings, listener.host) == name);
    let marks = shared.map(|listener| (SHARED_ANNOTATION.to_owned(), listener.host.to_owned()));
    let content = emitter.listeners(all.collect());
    route.manifest(emitter.target.own_listeners.kind(), name.to_owned(), marks.into_iter().collect(), content)
}

pub fn shared_listener_name(gateway: &GatewaySettings, host: &str) -> String {
    let stem = host.trim_start_matches(['*', '.']);
    let identity = format!("{host} {}/{}", gateway.namespace.as_deref().unwrap_or_default(), gateway.name);
    derived_name(if stem.is_empty() { "any" } else { stem }, "https", &identity)
}

impl<'a> Emitter<'a> {
    pub(super) fn gateway(&self, listener: Option<&String>) -> ParentRef {
        let settings = self.target.settings;
        let namespace = settings.namespace.as_deref().unwrap_or(&self.route.namespace);
        ParentRef {
            section_name: listener.cloned(),
            ..ParentRef::new("Gateway", Some(namespace), &settings.name)
        }
    }

    /// Where the site's TLS ends, if that is not at the Gateway's own listener.
    fn own_ending<'s>(&self, site: &'s Site) -> Option<Ending<'s>> {
        if site.is_passed_through() {
            return Some(Ending::Backend);
        }
        if self.target.shared_certificate { None } else { site.secret().map(Ending::Secret) }
    }

    /// Whether the site's TLS can end only at a load balancer, for want of a listener.
    pub(super) fn has_only_plain_http(&self, site: &Site) -> bool {
        self.target.habits.is_some_and(|habits| habits.believes_balancer)
            && self.target.settings.https_listener.is_none()
            && site.redirects()
            && self.own_ending(site).is_none()
    }

    fn listeners(&self, listeners: Vec<Listener>) -> Content<Listeners> {
        let class = if let OwnListeners::Gateway(class) = &self.target.own_listeners {
            Some(class.clone())
        } else {
            None
        };
        let parent_ref = class.is_none().then(|| self.gateway(None));
        Content::Spec(Listeners { parent_ref, gateway_class_name: class, listeners })
    }

    fn check_own_listeners(&self, field: &Field) -> Result<(), Problem> {
        match &self.target.own_listeners {
            OwnListeners::ListenerSet if self.target.not_installed.contains(&Capability::ListenerSet) => Err(field.unsupported(
                "a route's own certificate needs ListenerSet, from Gateway API 1.5; upgrade, or set the class's sharedCertificate",
            )),
            OwnListeners::ListenerSet => self.target.require(Capability::ListenerSet, field).map_err(|problem| {
                Problem { message: format!("{}, or set the class's sharedCertificate", problem.message), ..problem }
            }),
            OwnListeners::Gateway(_) => Ok(()),
            OwnListeners::Refused(problem) => Err(Problem { field: field.to_string(), ..problem.clone() }),
        }
    }

    pub(super) fn add_listeners(&mut self) -> Result<ByHost<'a>, Problem> {
        let mut endings = BTreeMap::new();
        for site in &self.route.sites {
            let Some(ending) = self.own_ending(site) else { continue };
            let field = site.field.child(if ending == Ending::Backend {
                "tls.passthrough"
            } else {
                "tls.secretName"
            });
            let is_there =
                |host: &String| matches!(self.target.shared_listeners.get(host), Some(SharedListener::At(_)));
            if !site.listens_as().iter().all(is_there) {
                self.check_own_listeners(&field)?;
            }
            if let Some(host) = site
                .listens_as()
                .iter()
                .find(|host| *endings.entry(host.as_str()).or_insert(ending) != ending)
            {
                return Err(
                    field.unsupported(format_args!("an earlier route gives {host} another Secret; use one"))
                );
            }
        }
        let (mut by_host, mut unshared) = (ByHost::new(), Vec::new());
        for (host, ending) in endings {
            match self.target.shared_listeners.get(host) {
                Some(shared) => _ = by_host.insert(host, self.add_shared_listener(host, ending, shared)?),
                None => unshared.push((host, ending)),
            }
        }
        let kind = self.target.own_listeners.kind();
        // A user's own Gateway may well have the route's name.
        let role = if kind == ChildKind::Gateway { "https" } else { "" };
        let mut spare: Vec<_> = self.target.existing.iter().filter(|live| live.kind == kind).collect();
        for (index, chunk) in unshared.chunks(MAX_LISTENERS).enumerate() {
            let listeners: Vec<_> = chunk.iter().map(|(host, ending)| self.listener(host, *ending)).collect();
            let mut name = self.name(kind, role, &index.to_string());
            if self.target.other_listeners.contains(&name) {
                name = derived_name(&self.route.name, role, &format!("{index}+"));
            }
            // After a renaming, a second listener for a host would conflict with the one that serves it.
            let has_one = |existing: &&Existing| {
                existing.spec.listeners.iter().any(|live| listeners.iter().any(|new| new.name == live.name))
            };
            if let Some(at) =
                spare.iter().position(|live| live.name == name).or_else(|| spare.iter().position(has_one))
            {
                name.clone_from(&spare.remove(at).name);
            }
            self.manifests.push(self.route.manifest(
                kind,
                name.clone(),
                StringMap::new(),
                self.listeners(listeners),
            )?);
            by_host.extend(chunk.iter().map(|(host, _)| (*host, ParentRef::new(kind.name(), None, &name))));
        }
        Ok(by_host)
    }

    fn add_shared_listener(
        &mut self,
        host: &str,
        ending: Ending<'_>,
        shared: &SharedListener,
    ) -> Result<ParentRef, Problem> {
        let (kind, name) =
            (self.target.own_listeners.kind(), shared_listener_name(self.target.settings, host));
        let namespace = match shared {
            SharedListener::At(parent) => return Ok(parent.clone()),
            SharedListener::In(namespace) => namespace,
            SharedListener::Ours { also_for } => {
                let listener = self.listener_for(host, ending, also_for);
                let marks = [(SHARED_ANNOTATION.to_owned(), host.to_owned())].into();
                self.manifests.push(self.route.manifest(
                    kind,
                    name.clone(),
                    marks,
                    self.listeners(vec![listener]),
                )?);
                &self.route.namespace
            }
        };
        Ok(ParentRef::new(
            kind.name(),
            Some(&**namespace).filter(|namespace| **namespace != self.route.namespace),
            &name,
        ))
    }

    fn listener_for(&self, host: &str, ending: Ending<'_>, also_for: &[String]) -> Listener {
        let mut listener = self.listener(host, ending);
        if !also_for.is_empty() {
            let all = std::iter::once(&self.route.namespace).chain(also_for);
            listener.allowed_routes = Some(AllowedRoutes::from(all.cloned().collect()));
        }
        listener
    }

    fn listener(&self, host: &str, ending: Ending<'_>) -> Listener {
        let (protocol, mode, certificate_refs) = match ending {
            Ending::Secret(secret) => ("HTTPS", "Terminate", Some([LocalRef::new("Secret", secret)])),
            Ending::Backend => ("TLS", "Passthrough", None),
        };
        Listener {
            name: listener_name(host),
            hostname: (host != ANY_HOST).then(|| host.to_owned()),
            port: self.target.settings.https_port.or(self.target.listener_port).unwrap_or(443),
            protocol,
            tls: ListenerTls { mode, certificate_refs },
            allowed_routes: None,
        }
    }

    pub(super) fn parents(
        &self,
        site: &Site,
        hosts: &[String],
        own: &ByHost<'_>,
    ) -> Result<Vec<ParentRef>, Problem> {
        let settings = self.target.settings;
        let (http, https) = (settings.http_listener.as_ref(), settings.https_listener.as_ref());
        if site.tls.is_none() {
            return Ok(vec![self.gateway(http)]);
        }
        let mut parents = Vec::new();
        if self.own_ending(site).is_some() {
            let hosts = if site.addition.is_some() { site.listens_as() } else { hosts };
            parents.extend(own_parents(hosts, own));
        } else if !site.redirects() && (http.is_none() || https.is_none()) {
            return Ok(vec![self.gateway(None)]);
        } else if !self.has_only_plain_http(site) {
            let missing = || {
                site.field.child("tls").unsupported("HTTPS needs the class's gateway.httpsListener; set it")
            };
            parents.push(self.gateway(Some(https.ok_or_else(missing)?)));
        }
        if !site.redirects() {
            parents.extend((!site.is_passed_through()).then(|| self.gateway(http)));
        } else if http.is_none() {
            let message = "a redirect needs the class's gateway.httpListener; set it, or use Allow";
            return Err(site.field.child("tls.http").unsupported(message));
        }
        Ok(parents)
    }
}

fn listener_name(host: &str) -> String {
    format!("https-{}", short_hash(host))
}

/// A wildcard would attach to the listeners of the hosts below it too, and there have an equal claim to their
/// requests. So beside those, each host's own listener is named.
fn own_parents(hosts: &[String], own: &ByHost<'_>) -> BTreeSet<ParentRef> {
    let holders = || hosts.iter().filter_map(|host| Some((host, own.get(host.as_str())?)));
    let lies_over_another = |holder: &ParentRef| {
        let mut others =
            own.iter().filter(|(other, its)| *its == holder && !hosts.iter().any(|host| host == *other));
        others.any(|(other, _)| hosts.iter().any(|host| admits(host, other)))
    };
    let parent = |(host, holder): (&String, &ParentRef)| ParentRef {
        section_name: lies_over_another(holder).then(|| listener_name(host)),
        ..holder.clone()
    };
    holders().map(parent).collect()
}
