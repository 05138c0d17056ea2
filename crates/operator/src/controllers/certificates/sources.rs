//! Certificates for Ingresses, Services and Gateways that carry Gardener's annotations.

use std::sync::Arc;

use jiff::Timestamp;
use portico_api::{DEFAULT_CLASS, ExposureClassSpec, LabelSelector, Reason};
use portico_kit::{Cache, Error, Event, Key, Kind, Next, Object, Priority, Queue};
use portico_plan::{ChildKind, Claims, Snapshot};

use super::{
    Certificates,
    hosts::Parent,
    shared::{is_served, written_for},
};
use crate::{
    controllers::Live,
    pki::{
        RESYNC,
        delegate::Delegate,
        names::Policy,
        provider::Provider,
        requester::{Requester, Role},
        sources,
        sources::{Desired, Inputs, is_source},
    },
};

const ROLES: [Role; 4] = [Role::LoadBalancer, Role::Ingress, Role::Gateway, Role::IstioGateway];

struct Sources<'a> {
    certificates: &'a Certificates<'a>,
    snapshot: Live<'a>,
    istio_gateways: Cache,
    grants: Cache,
}

pub(super) fn start<'a>(certificates: &'a Certificates<'_>) -> impl Future<Output = ()> + 'a {
    let Certificates { context, ledger, .. } = certificates;
    let watch = |group, kind, plural, alpha| {
        let versions = ["v1", "v1beta1", alpha];
        context.cluster.watch(Kind::namespaced(group, kind, plural, &versions)).while_served().start()
    };
    let sources = Sources {
        certificates,
        snapshot: Live { caches: &context.caches, cluster_domain: &context.settings.cluster_domain },
        istio_gateways: watch("networking.istio.io", "Gateway", "gateways", "v1alpha3"),
        grants: watch("gateway.networking.k8s.io", "ReferenceGrant", "referencegrants", "v1alpha2"),
    };
    let queue = Queue::sharing(|requester: &Requester| requester.key.namespace());
    sources.connect(&queue);
    async move {
        let ready = async {
            let classes = context.caches.classes().settled();
            tokio::join!(classes, certificates.secrets().settled(), certificates.claims_settled());
        };
        let pass = |requester: Requester| ledger.count_pass(requester.clone(), sources.pass(requester));
        context.work("cert-source", &queue, ready, pass).await;
    }
}

impl Sources<'_> {
    fn cache(&self, role: Role) -> &Cache {
        match role {
            Role::Gateway => self.snapshot.caches.gateways(),
            Role::IstioGateway => &self.istio_gateways,
            Role::Ingress => self.snapshot.caches.of(ChildKind::Ingress),
            _ => self.snapshot.caches.of(ChildKind::Service),
        }
    }

    fn routes(&self, role: Role) -> Option<&Cache> {
        match role {
            Role::Gateway => Some(self.snapshot.caches.of(ChildKind::HttpRoute)),
            Role::IstioGateway => Some(self.snapshot.caches.of(ChildKind::VirtualService)),
            _ => None,
        }
    }

    fn connect(&self, queue: &Queue<Requester>) {
        let (ledger, caches) = (&self.certificates.ledger, self.snapshot.caches);
        ledger.connect(queue, |requester| ROLES.contains(&requester.role).then(|| requester.clone()));
        self.certificates.caches();
        for role in ROLES {
            let feed = queue.clone();
            self.cache(role).on_change(move |change| {
                if change.versions().any(|object| is_source(role, object)) {
                    feed.push(Requester { role, key: change.key.clone() }, change.priority());
                }
            });
            // A pass that ran before its kinds were listed has done nothing, or not all.
            for needed in [self.cache(role), &self.grants].into_iter().chain(self.routes(role)) {
                let (feed, all) = (queue.clone(), self.cache(role).clone());
                needed.on_state_change(move || {
                    for source in all.all().iter().filter(|object| is_source(role, object)) {
                        feed.push(Requester { role, key: source.key().clone() }, Priority::Bulk);
                    }
                });
            }
            let Some(routes) = self.routes(role) else { continue };
            let (feed, gateways) = (queue.clone(), self.cache(role).clone());
            routes.on_change(move |change| {
                if change.old.map(Object::generation) == change.new.map(Object::generation) && !change.listed
                {
                    return;
                }
                for key in change.versions().flat_map(|route| sources::parents(role, route)) {
                    if gateways.get(&key).is_some_and(|gateway| is_source(role, &gateway)) {
                        feed.push(Requester { role, key }, change.priority());
                    }
                }
            });
        }
        for cache in [caches.classes(), &self.grants].into_iter().chain(caches.namespaces()) {
            let ledger = ledger.clone();
            cache.on_change(move |_| ledger.wake_all(|requester| ROLES.contains(&requester.role)));
        }
    }

    async fn pass(&self, requester: Requester) -> Result<Next, Error> {
        let Certificates { context, ledger, .. } = self.certificates;
        context.caches.check_current(requester.key.namespace())?;
        let cache = self.cache(requester.role);
        // A kind that is not served says nothing of its objects, so nothing is deleted.
        let is_known = is_served(cache).await?;
        let object = cache.get(&requester.key);
        if !is_known || object.as_ref().is_some_and(|object| !self.certificates.context.is_staying(object)) {
            ledger.forget(&requester);
            return Ok(Next::Idle);
        }
        let class = self.snapshot.class(DEFAULT_CLASS);
        let names_issuer = |class: &ExposureClassSpec| Delegate::of_class(class.issuer.as_ref()).is_some();
        if is_served(self.certificates.delegated(Provider::Gardener)).await?
            && class.as_ref().is_none_or(|class| class.as_ref().is_ok_and(|class| !names_issuer(class)))
        {
            // Gardener's own controller has it.
            ledger.track(&requester, Vec::new());
            return Ok(Next::Idle);
        }
        let Some(source) = object.as_ref().filter(|object| is_source(requester.role, object)) else {
            ledger.forget(&requester);
            // What a deleted source left without an owner in its own namespace was orphaned on purpose.
            let is_orphan = |child: &Object, _: &Key| {
                object.is_none()
                    && child.controller().is_none()
                    && child.namespace() == requester.key.namespace()
            };
            self.certificates.prune(&requester, is_orphan).await?;
            return Ok(Next::Idle);
        };
        let parent = Parent { requester: &requester, cache, object: source, orphaning: false };
        let mut warnings = Vec::new();
        let next = match self.plan(&parent, class).await? {
            Ok(desired) => self.fulfil(&parent, desired, &mut warnings).await?,
            Err(why) => {
                ledger.track(&requester, Vec::new());
                warnings.push(why);
                Next::Idle
            }
        };
        for note in warnings {
            tracing::warn!("{requester}: {note}");
            context.writer.event(cache, source, &Event::warning("CertificateFailed", note)).await;
        }
        Ok(next)
    }

    /// What the source asks for and of whom, or why what is live must stay as it is.
    async fn plan(
        &self,
        parent: &Parent<'_>,
        class: Option<Result<ExposureClassSpec, String>>,
    ) -> Result<Result<Desired, String>, Error> {
        let (role, source) = (parent.requester.role, parent.object);
        let delegated = Provider::ALL.map(|provider| self.certificates.delegated(provider));
        let others =
            [&self.grants].into_iter().chain(self.routes(role)).chain(self.snapshot.caches.namespaces());
        for cache in others.chain(delegated) {
            is_served(cache).await?;
        }
        let class = match class {
            Some(Ok(class)) => class,
            Some(Err(why)) => return Ok(Err(format!("the default ExposureClass cannot be read: {why}"))),
            // Falling back on the built-in CA would replace certificates that browsers trust.
            None if delegated.iter().any(|cache| !written_for(parent.requester, cache).is_empty()) => {
                return Ok(Err("the default ExposureClass, which named the issuer, is gone".into()));
            }
            None => ExposureClassSpec::default(),
        };
        let selects = &|selector: &LabelSelector, namespace: &str| self.selects(selector, namespace);
        if class.allow.namespaces.as_ref().is_some_and(|selector| !selects(selector, source.namespace())) {
            return Ok(Err("the default ExposureClass's allow.namespaces leaves this namespace out".into()));
        }
        let mut routes: Vec<Arc<Object>> = self.routes(role).map(Cache::all).unwrap_or_default();
        routes.retain(|route| sources::parents(role, route).contains(source.key()));
        let policy = Policy { class: &class, cluster_domain: self.snapshot.cluster_domain };
        let around = Inputs { routes: &routes, grants: &self.grants.all(), selects, policy };
        Ok(sources::desired(role, source, &around))
    }

    async fn fulfil(
        &self,
        parent: &Parent<'_>,
        desired: Desired,
        warnings: &mut Vec<String>,
    ) -> Result<Next, Error> {
        let Desired { options, issuer, secrets, omissions } = desired;
        self.certificates.ledger.track(parent.requester, secrets.keys().cloned().collect());
        warnings.extend(omissions);
        let mut requeue = RESYNC;
        for (secret, profile) in &secrets {
            match profile {
                Err(why) => warnings.push(format!("Secret {secret}: {why}")),
                Ok(profile) => {
                    let request = parent.request(secret.clone(), profile.clone(), &options);
                    let state = self.certificates.fill(parent, request, &options, issuer.as_ref()).await?;
                    let is_warning =
                        |(reason, _): &(Reason, String)| *reason != Reason::Pending || issuer.is_none();
                    warnings.extend(state.problem(secret).filter(is_warning).map(|(_, message)| message));
                    requeue = requeue.min(state.requeue_after(Timestamp::now()));
                }
            }
        }
        self.certificates.prune(parent.requester, |_, secret| secrets.contains_key(secret)).await?;
        Ok(Next::After(requeue))
    }

    /// Under `--namespace` only a namespace's name is known, and a selector that asks for more takes none.
    fn selects(&self, selector: &LabelSelector, namespace: &str) -> bool {
        self.snapshot.namespace_labels(namespace).satisfy(selector, namespace) == Some(true)
    }
}
