//! The certificates of an Exposure. They are kept within its pass, so that one status write tells all.

use std::time::Duration;

use portico_api::{DeletionPolicy, Exposure, ExposureClassSpec, Reason};
use portico_kit::{Cache, Error, Key, Object, Priority, Queue};

use super::{
    Certificates,
    ca::PATIENCE,
    hosts::{Asker, PROVIDERS},
    keeper::Standing,
    shared::{BY_SECRET, is_served, written_for},
};
use crate::{
    controllers::Controller,
    pki::{
        Profile, Purpose,
        delegate::Delegate,
        names::Policy,
        openshift,
        secret::{Request, Requester, Role},
        sources::Options,
    },
    plan::{CertificateRequest, ChildKind, Plan, Problem},
};

impl Certificates<'_> {
    /// Wakes Exposures when their certificates or the service CA's bundle change. The wait ends once planning
    /// can know that bundle, so that a restart rewrites nothing.
    pub(crate) fn connect_exposures(&self, queue: &Queue) -> impl Future<Output = ()> + use<> {
        let caches = &self.context.caches;
        let (feed, counted, ledger) = (queue.clone(), queue.clone(), self.ledger.clone());
        self.ledger.on_wake(move |requester, priority| {
            if requester.role == Role::Exposure {
                feed.push(requester.key.clone(), priority);
            }
        });
        self.ledger.count_queue(move || counted.depth());
        caches.exposures().on_change(move |change| {
            if change.new.is_none() {
                ledger.forget(&Requester { role: Role::Exposure, key: change.key.clone() });
            }
        });
        let ca = self.uses(Purpose::Service).then(|| self.ca(Purpose::Service));
        if let Some(ca) = ca {
            let (feed, exposures, bundle) =
                (queue.clone(), caches.exposures().clone(), caches.service_ca.clone());
            ca.on_change(move |authority| {
                let Some(new) = authority.map(|authority| authority.bundle.clone()) else { return };
                if bundle.send_replace(Some(new.clone())) != Some(new) {
                    exposures
                        .all()
                        .iter()
                        .for_each(|exposure| feed.push(exposure.key().clone(), Priority::Bulk));
                }
            });
        }
        let cache = ca.map(|ca| ca.cache.clone());
        async move {
            _ = tokio::time::timeout(PATIENCE, futures::future::join_all(cache.iter().map(Cache::settled)))
                .await;
        }
    }

    /// Keeps the Exposure's certificates, adds what is wrong to `plan`, and says when to look again.
    pub(crate) async fn for_exposure(
        &self,
        object: &Object,
        exposure: &Exposure,
        plan: &mut Plan,
    ) -> Result<Option<Duration>, Error> {
        let requester = &Requester { role: Role::Exposure, key: object.key().clone() };
        let caches = self.exposure_caches();
        let has_any = caches.iter().any(|cache| !written_for(requester, cache).is_empty());
        if exposure.spec.serving_cert.is_none() && plan.certificates.is_empty() && !has_any {
            self.ledger.forget(requester);
            return Ok(None);
        }
        let orphaning = exposure.spec.deletion_policy == DeletionPolicy::Orphan;
        let asker = Asker { requester, cache: self.context.caches.exposures(), object, orphaning };
        let mut pass = Pass { certificates: self, asker, exposure, problems: Vec::new(), rest: None };
        self.ledger.count_pass(requester, Box::pin(pass.run(plan, &caches))).await?;
        plan.problems.append(&mut pass.problems);
        Ok(pass.rest)
    }

    /// The caches of what the enabled controllers write for Exposures.
    fn exposure_caches(&self) -> Vec<&Cache> {
        if self.uses(Purpose::Host) {
            return self.host_caches().into();
        }
        self.context.settings.runs(Controller::ServingCert).then(|| self.secrets()).into_iter().collect()
    }
}

struct Pass<'a> {
    certificates: &'a Certificates<'a>,
    asker: Asker<'a>,
    exposure: &'a Exposure,
    problems: Vec<Problem>,
    rest: Option<Duration>,
}

impl Pass<'_> {
    async fn run(&mut self, plan: &Plan, caches: &[&Cache]) -> Result<(), Error> {
        let (certificates, requester) = (self.certificates, self.asker.requester);
        let key = |name: &str| requester.key.sibling(name);
        let serving = self.exposure.serving_secret_name().map(|name| key(&name));
        let undecided = plan.undecided_secrets(self.exposure);
        let requests: Vec<_> = plan
            .certificates
            .iter()
            .filter(|request| plan.frozen.is_none() && !undecided.contains(&request.secret))
            .collect();
        let asked: Vec<_> = requests.iter().map(|request| key(&request.secret)).collect();
        let mut held = Vec::new();
        if plan.is_partial() && certificates.uses(Purpose::Host) {
            held = written_for(requester, certificates.secrets());
            held.retain(|secret| {
                !asked.contains(secret.key()) && openshift::originating_uid(secret).is_none()
            });
        }
        let tracked = asked.iter().chain(&serving).chain(held.iter().map(|secret| secret.key()));
        certificates.ledger.track(requester, tracked.cloned().collect());

        let own_serving = serving
            .as_ref()
            .filter(|secret| self.service().is_none_or(|service| !asks_for(&service, secret)));
        if !plan.is_partial() {
            for cache in caches {
                certificates
                    .prune(requester, cache, |_, secret| {
                        asked.contains(secret) || own_serving == Some(secret)
                    })
                    .await?;
            }
        }
        if let Some(secret) = &serving
            && let Some(standing) = self.serving(secret, plan.frozen.is_some()).await?
        {
            self.note("spec.servingCert", secret, &standing);
        }
        for (request, secret) in requests.into_iter().zip(&asked) {
            let standing = if serving.as_ref() == Some(secret) {
                Standing::Waiting(Reason::Conflict, "spec.servingCert uses it; set tls.secretName".into())
            } else {
                self.route(request, secret).await?
            };
            self.note(&request.field, secret, &standing);
        }
        for secret in held {
            self.renew(secret.key()).await?;
        }
        Ok(())
    }

    fn note(&mut self, field: &str, secret: &Key, standing: &Standing) {
        self.problems
            .extend(standing.problem(secret).map(|(reason, message)| Problem::new(reason, field, message)));
        self.rest = self.rest.into_iter().chain([standing.rest()]).min();
    }

    fn service(&self) -> Option<std::sync::Arc<Object>> {
        let key = self.asker.requester.key.sibling(self.exposure.service_name()?);
        self.certificates
            .context
            .caches
            .of(ChildKind::Service)
            .get(&key)
            .filter(|service| service.deleted().is_none())
    }

    /// Nothing where it is not ours to say: the plan reports a Service that is missing or a stranger's.
    async fn serving(&self, secret: &Key, frozen: bool) -> Result<Option<Standing>, Error> {
        let Self { certificates, asker, .. } = self;
        let Some(service) = self.service() else { return Ok(None) };
        let by_annotation = asks_for(&service, secret);
        let unsupported = |why: &str| Ok(Some(Standing::Waiting(Reason::Unsupported, why.into())));
        if !certificates.context.settings.runs(Controller::ServingCert) {
            return if by_annotation || frozen {
                Ok(None)
            } else {
                unsupported("with serviceRef it needs the serving-cert controller")
            };
        }
        is_served(certificates.secrets()).await?;
        let cached = certificates.secrets().get(secret);
        let is_ours = cached.as_ref().is_some_and(|secret| asker.requester.owns(secret));
        if !is_ours && (frozen || (!by_annotation && self.exposure.spec.service_ref.is_none())) {
            return Ok(None);
        }
        let on_openshift = is_served(certificates.openshift()).await?;
        let request = certificates.serving_request(&service, secret.name());
        if by_annotation && on_openshift {
            let is_there =
                cached.is_some_and(|secret| openshift::originating_uid(&secret) == Some(service.uid()));
            let why = openshift::error(&service).unwrap_or("waiting for OpenShift's service CA");
            return Ok(Some(if is_there {
                Standing::Delegated
            } else {
                Standing::Waiting(Reason::Pending, why.into())
            }));
        }
        if by_annotation {
            return certificates
                .keep(&request, certificates.context.caches.of(ChildKind::Service), false)
                .await
                .map(Some);
        }
        if on_openshift && !certificates.ca(Purpose::Service).supplied {
            return unsupported(
                "OpenShift signs only for an annotated Service; annotate it, or give its CA with --ca-secret",
            );
        }
        // The Service is not ours to annotate, so the Exposure asks in its place.
        let ours = asker.request(request.secret, request.profile, &Options::default());
        let request = Request { purpose: Purpose::Service, annotations: request.annotations, ..ours };
        certificates.keep_for(asker, &request, false).await.map(Some)
    }

    async fn route(&self, request: &CertificateRequest, secret: &Key) -> Result<Standing, Error> {
        let Self { certificates, asker, .. } = self;
        if !certificates.uses(Purpose::Host) {
            return Ok(Standing::Waiting(
                Reason::Unsupported,
                "tls.issue needs the cert-source controller".into(),
            ));
        }
        // Planning has held the hosts against the route's class.
        let policy = Policy {
            class: &ExposureClassSpec::default(),
            cluster_domain: &certificates.context.settings.cluster_domain,
        };
        if let Some(why) = request.hosts.iter().find_map(|host| policy.objection(host, secret.namespace())) {
            return Ok(Standing::Waiting(Reason::NotAllowed, why));
        }
        let (profile, options) =
            (Profile { names: request.hosts.clone(), ..Profile::default() }, &Options::default());
        let issuer = Delegate::of_class(request.issuer.as_ref());
        let standing = certificates
            .fill(asker, &asker.request(secret.clone(), profile, options), options, issuer.as_ref())
            .await?;
        if matches!(standing, Standing::Good { .. }) {
            certificates.ledger.record_hosts(secret, &request.hosts);
        }
        Ok(standing)
    }

    /// A frozen route stays live, so its certificate is renewed, with the names that we signed before.
    async fn renew(&mut self, secret: &Key) -> Result<(), Error> {
        let Self { certificates, asker, .. } = &*self;
        for cache in PROVIDERS.map(|provider| certificates.delegated(provider)) {
            if is_served(cache).await? && !cache.lookup(BY_SECRET, &secret.to_string()).is_empty() {
                return Ok(());
            }
        }
        let Ok(ca) = certificates.ca(Purpose::Host).get().await? else { return Ok(()) };
        let content = certificates.secrets().fetch(secret).await?.and_then(|live| live.body().ok());
        let remembered = || Some(Profile { names: certificates.ledger.hosts(secret)?, ..Profile::default() });
        let Some(profile) = content.and_then(|content| ca.vouches_for(&content)).or_else(remembered) else {
            return Ok(());
        };
        let standing = certificates
            .keep_for(asker, &asker.request(secret.clone(), profile, &Options::default()), false)
            .await?;
        self.note("spec.routes", secret, &standing);
        Ok(())
    }
}

fn asks_for(service: &Object, secret: &Key) -> bool {
    openshift::secret_name(service) == Some(secret.name())
}
