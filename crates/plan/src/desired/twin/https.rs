//! ingress-nginx serves every host over HTTPS, and all the routes on a host with one certificate.

use std::collections::BTreeMap;

use portico_api::{self as api, DeletionPolicy, ExposureClassSpec, RouteApi};
use portico_kit::Key;
use portico_translate::{
    ChildKind, Lookup, Route,
    annotations::{INHERITS_ANNOTATION, SHARED_ANNOTATION},
    emit::gateway::{ParentRef, SharedListener, shared_listener_name},
    kinds::AcceptedBy,
    names::secret_name,
    nginx,
    route::{PlainHttp, Tls},
};

use crate::{
    LiveObject,
    desired::{RoutePlan, route::RouteInput},
    exposure_key,
    host::{ExposureRoute, Host, speaks_nginx},
    observe::{listeners, parent_key, parents},
    policy::claims,
};

impl RouteInput<'_> {
    /// Whether it behaves as ingress-nginx would. A live twin remembers that, should the class forget.
    pub(super) fn follows_nginx(&self) -> bool {
        speaks_nginx(&self.class.spec)
            || self.live.iter().any(|live| live.object.annotations().get(INHERITS_ANNOTATION).is_some())
    }

    /// Gives a site without `tls` the certificate that a neighbour lent it, or else the class's listener.
    pub(super) fn inherit_https(&self, hosts: &[Host<'_>], route: &mut Route) {
        if !self.follows_nginx() {
            return;
        }
        let (annotations, settings) =
            (self.route.annotations.ingress.as_ref(), self.class.spec.controller_settings());
        let lent_http =
            nginx::controller::allows_plain_http(annotations, settings).then_some(PlainHttp::Allow);
        let (mut inherits, has_listeners) = (false, self.has_both_listeners());
        let wanting = |site: &portico_translate::route::Site| site.tls.is_none() && !site.http_only;
        for host in hosts.iter().filter(|host| {
            self.route.sites.iter().any(|site| site.secret().is_none() && site.hosts.contains(&host.name))
        }) {
            let Some(Tls { secret, .. }) = self.lent_certificate(host) else { continue };
            route.edit_host(&host.name, |site| match &mut site.tls {
                Some(tls) => tls.secret = tls.secret.take().or(secret.clone()),
                None if !site.http_only && has_listeners => {
                    (site.tls, inherits) =
                        (Some(Tls { secret: secret.clone(), http: lent_http, ..Tls::default() }), true);
                }
                None => {}
            });
        }
        for site in route
            .sites
            .iter_mut()
            .filter(|site| wanting(site) && has_listeners && !self.lacks_https_listener())
        {
            (site.tls, inherits) = (Some(Tls { http: Some(PlainHttp::Allow), ..Tls::default() }), true);
        }
        if inherits {
            route.annotations.all.insert(INHERITS_ANNOTATION.to_owned(), "true".to_owned());
        }
    }

    fn has_both_listeners(&self) -> bool {
        let settings = self.class.spec.gateway.as_ref();
        settings.is_some_and(|gateway| {
            gateway.http_listener.is_some()
                && (gateway.https_listener.is_some() || !self.class.spec.shared_certificate)
        })
    }

    /// A route that names a missing listener is refused, on its other listeners too.
    fn lacks_https_listener(&self) -> bool {
        let Some((settings, name)) = self
            .class
            .spec
            .gateway
            .as_ref()
            .and_then(|gateway| Some((gateway, gateway.https_listener.as_ref()?)))
        else {
            return true;
        };
        let key = Key::new(settings.namespace.as_deref().unwrap_or(&self.route.namespace), &settings.name);
        matches!(self.input.snapshot.gateway(&key), Lookup::Found(gateway) if listeners(&gateway).iter().all(|listener| listener.name != *name))
    }

    /// The certificate of another route on the host, or on the wildcard just over it, with its Secret if we can use that.
    fn lent_certificate(&self, host: &Host<'_>) -> Option<Tls> {
        let own_secret = |lender: &ExposureRoute, tls: &api::Tls, is_same_host: bool| {
            // Another namespace's Secret cannot be named, but its listener for the host can be shared.
            let usable =
                is_same_host || lender.exposure.metadata.namespace.as_ref() == Some(&self.route.namespace);
            if usable { secret_name(&lender.route, tls) } else { None }
        };
        if let Some((_, secret)) = self.twins_listener(host) {
            return Some(Tls { secret: Some(secret.name().to_owned()), ..Tls::default() });
        }
        let wildcard = host.above().next().filter(|above| above.name.starts_with("*."));
        std::iter::once(host).chain(&wildcard).find_map(|on| {
            let is_same_host = on.name == host.name;
            let entries =
                on.entries().into_iter().filter(|asking| !is_same_host || self.may_share(on, &asking.owner));
            let secrets = entries.filter_map(|asking| {
                Some(own_secret(&asking.owner, asking.entry().tls.as_ref()?, is_same_host))
            });
            let secret = secrets.max().filter(|secret| secret.is_some() || !self.lacks_https_listener())?;
            Some(Tls { secret, ..Tls::default() })
        })
    }

    /// The listener that the host's followed Ingresses have for it, and its Secret.
    fn twins_listener(&self, host: &Host<'_>) -> Option<(LiveObject, Key)> {
        let twins = host.gateway_routes().filter(|live| live.is_a_twins());
        let mut attached =
            twins.flat_map(|live| parents(&live.object).into_iter().map(move |parent| (live, parent)));
        attached.find_map(|(route, parent)| {
            let (kind, key) =
                (ChildKind::from_name(&parent.kind)?, parent_key(&parent, route.object.namespace()));
            let live = LiveObject { kind, object: self.input.snapshot.object(kind, &key)? };
            let may_share =
                claims::may_share(&self.class.spec, &host.name, &self.route.namespace, key.namespace());
            if !(live.is_a_twins() && may_share) {
                return None;
            }
            let mut all = listeners(&live.object).into_iter();
            let secret =
                all.find(|listener| listener.hostname() == host.name)?.secrets(key.namespace()).pop()?;
            Some((live, secret))
        })
    }

    fn may_share(&self, host: &Host<'_>, other: &ExposureRoute) -> bool {
        claims::may_share(
            &self.class.spec,
            &host.name,
            &self.route.namespace,
            other.exposure.metadata.namespace.as_deref().unwrap_or_default(),
        )
    }

    /// The routes that would each bring a listener for the host to our Gateway.
    fn sharers(&self, host: &Host<'_>) -> Vec<(ExposureRoute, bool)> {
        let gateway = |class: &ExposureClassSpec| {
            if class.shared_certificate {
                return None;
            }
            let gateway = class.gateway.as_ref()?;
            Some((gateway.namespace.clone(), gateway.name.clone()))
        };
        let (ours, mut sharers) = (gateway(&self.class.spec), Vec::new());
        for asking in host.entries() {
            let (entry, owner) = (asking.entry(), &asking.owner);
            let has_secret = entry.tls.as_ref().is_some_and(|tls| secret_name(&owner.route, tls).is_some());
            let borrows = speaks_nginx(&asking.class) && !entry.http_only;
            if (has_secret || borrows)
                && ours.is_some()
                && gateway(&asking.class) == ours
                && self.may_share(host, owner)
            {
                sharers.push((asking.owner, has_secret));
            }
        }
        sharers
    }

    fn is_me(&self, owner: &ExposureRoute) -> bool {
        exposure_key(&owner.exposure) == self.input.key && owner.route == self.route.name
    }

    /// Whichever route comes first writes a host's shared listener, until it stops asking for the host.
    pub(in crate::desired) fn shared_listeners(
        &self,
        route: &Route,
        hosts: &[Host<'_>],
    ) -> BTreeMap<String, SharedListener> {
        let has_secret = |host: &&Host<'_>| {
            route.sites.iter().any(|site| site.secret().is_some() && site.hosts.contains(&host.name))
        };
        let shared = hosts.iter().filter(has_secret).filter_map(|host| {
            if let Some((live, _)) = self.twins_listener(host) {
                let elsewhere = Some(live.object.namespace()).filter(|home| *home != self.route.namespace);
                let parent = ParentRef::new(live.kind.name(), elsewhere, live.object.name());
                return Some((host.name.clone(), SharedListener::At(parent)));
            }
            let (sharers, name) =
                (self.sharers(host), shared_listener_name(self.class.spec.gateway.as_ref()?, &host.name));
            let namespace = |owner: &ExposureRoute| exposure_key(&owner.exposure).namespace().to_owned();
            let mut others: Vec<_> = sharers
                .iter()
                .map(|(owner, _)| namespace(owner))
                .filter(|namespace| *namespace != self.route.namespace)
                .collect();
            others.dedup();
            let live = std::iter::once(&self.route.namespace)
                .chain(&others)
                .find_map(|namespace| self.listener_at(&Key::new(namespace, &name)));
            if live.is_none() && sharers.iter().all(|(owner, _)| self.is_me(owner)) {
                return None;
            }
            let is_planned =
                self.earlier.iter().flat_map(RoutePlan::children).any(|child| child.name() == name);
            let writer = live.and_then(|live| sharers.iter().find(|(owner, _)| owner.keeps(&live)));
            // Only a namespace that has the Secret can write the listener.
            let owners = || sharers.iter().filter(|(_, has_secret)| *has_secret);
            let is_at_home = owners().any(|(owner, _)| namespace(owner) == self.route.namespace);
            let lender = if is_at_home { None } else { owners().next() };
            let listener = match writer.or(lender) {
                Some((owner, _)) if !self.is_me(owner) => SharedListener::In(namespace(owner)),
                _ if is_planned => SharedListener::In(self.route.namespace.clone()),
                _ => SharedListener::Ours { also_for: others },
            };
            Some((host.name.clone(), listener))
        });
        shared.collect()
    }

    fn listener_at(&self, key: &Key) -> Option<LiveObject> {
        let kinds = ChildKind::of_api(RouteApi::Gateway)
            .filter(|kind| kind.row().accepted_by == AcceptedBy::Listeners);
        let mut found = kinds
            .filter_map(|kind| Some(LiveObject { kind, object: self.input.snapshot.object(kind, key)? }));
        found.find(|live| live.object.annotations().get(SHARED_ANNOTATION).is_some())
    }

    /// The Exposures whose deletion a host's shared listener outlives, as long as one of them is left.
    pub(in crate::desired) fn listener_owners(&self, host: &str) -> Vec<std::sync::Arc<api::Exposure>> {
        let sharers =
            self.sharers(&Host::new(host, self.input.snapshot)).into_iter().map(|(owner, _)| owner.exposure);
        let mut owners: Vec<_> = sharers
            .filter(|sharer| sharer.metadata.namespace.as_ref() == Some(&self.route.namespace))
            .collect();
        owners.dedup_by(|a, b| a.name() == b.name());
        if owners.iter().any(|sharer| sharer.spec.deletion_policy == DeletionPolicy::Orphan) {
            Vec::new()
        } else {
            owners
        }
    }
}
