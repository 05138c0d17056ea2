//! What the certificate controllers share.

use std::sync::{Arc, OnceLock};

use k8s_openapi::{api::core::v1::Secret, apimachinery::pkg::apis::meta::v1::OwnerReference};
use portico_kit::{Cache, CacheState, Error, Key, Kind, Object, Priority};

use super::{
    ca::{Ca, PATIENCE},
    ledger::Ledger,
};
use crate::{
    controllers::{Context, Controller},
    pki,
    pki::{
        Issuers, KeyType, PrivateKey, Purpose, delegate, openshift, provider::Provider, requester::Requester,
    },
};

/// Files Secrets and Certificates under their [`Requester`].
const BY_REQUESTER: &str = "requester";
/// Files Certificates under the Secret that they fill.
const BY_SECRET: &str = "secret";

/// Each watch starts on first use.
pub(crate) struct Certificates<'a> {
    pub(super) context: &'a Context,
    pub(super) ledger: Arc<Ledger>,
    cas: [OnceLock<Ca>; 2],
    secrets: OnceLock<Cache>,
    delegated: [OnceLock<Cache>; 2],
    openshift: OnceLock<Cache>,
    /// When a CA was first wanted and missing.
    pub(super) first_missed: OnceLock<jiff::Timestamp>,
    /// Keeps RSA to one thread.
    slow_keys: tokio::sync::Mutex<()>,
}

impl<'a> Certificates<'a> {
    pub(crate) fn new(context: &'a Context) -> Self {
        Self {
            context,
            ledger: Arc::default(),
            cas: Default::default(),
            secrets: OnceLock::default(),
            delegated: Default::default(),
            openshift: OnceLock::default(),
            first_missed: OnceLock::new(),
            slow_keys: tokio::sync::Mutex::default(),
        }
    }

    pub(super) fn settings(&self) -> &pki::Settings {
        &self.context.settings.certificates
    }

    /// Whether an enabled controller uses that CA.
    pub(super) fn uses(&self, purpose: Purpose) -> bool {
        let runs = |controller| self.context.settings.runs(controller);
        match purpose {
            Purpose::Service => runs(Controller::ServingCert) || runs(Controller::CaBundle),
            Purpose::Host => runs(Controller::CertSource),
        }
    }

    pub(super) fn ca(&self, purpose: Purpose) -> &Ca {
        self.cas[purpose as usize].get_or_init(|| {
            let ca = Ca::watch(self.context, purpose);
            let ledger = self.ledger.clone();
            ca.on_change(move |_| ledger.wake_all(|_| true));
            ca
        })
    }

    /// Every Secret's changes, and a way to read one. Only a certificate controller brings the right to that.
    pub(crate) fn readable_secrets(&self) -> Option<&Cache> {
        let runs = |controller| self.context.settings.runs(controller);
        (runs(Controller::ServingCert) || runs(Controller::CertSource)).then(|| self.secrets())
    }

    /// The metadata of the Secrets that we or OpenShift made.
    pub(super) fn secrets(&self) -> &Cache {
        self.secrets.get_or_init(|| {
            let trim = |secret: &mut Object| {
                secret.retain_labels(|_| false);
                secret.retain_annotations(|key| {
                    key.starts_with("portico.dev/requested-") || key.ends_with("/originating-service-uid")
                });
                Requester::of(secret).is_some() || openshift::originating_uid(secret).is_some()
            };
            let watch = self.context.cluster.watch(Kind::of::<Secret>()).metadata_only();
            let secrets = watch.trim(trim).index(BY_REQUESTER, requester).start();
            self.wake_on(&secrets, |secret| Some(secret.key().clone()));
            let ledger = self.ledger.clone();
            secrets.on_left_out(move |key| ledger.wake_for(key, Priority::Normal));
            let ledger = self.ledger.clone();
            secrets.on_listed(move || ledger.wake_all(|_| true));
            secrets
        })
    }

    /// A provider's Certificates. A route may inherit or share anyone's.
    pub(super) fn delegated(&self, provider: Provider) -> &Cache {
        self.delegated[provider as usize].get_or_init(|| {
            let trim = |certificate: &mut Object| {
                certificate.retain_labels(|key| key.starts_with("portico.dev/"));
                certificate.retain_annotations(|key| {
                    key.starts_with("portico.dev/") || key == pki::handover::EDITED_INGRESS
                });
                true
            };
            let secret = |certificate: &Object| {
                delegate::destination(certificate).iter().map(ToString::to_string).collect()
            };
            let watch = self.context.cluster.watch(provider.kind());
            let cache = watch
                .while_served()
                .trim(trim)
                .index(BY_REQUESTER, requester)
                .index(BY_SECRET, secret)
                .start();
            self.wake_on(&cache, delegate::destination);
            let ledger = self.ledger.clone();
            cache.on_state_change(move || ledger.wake_all(|_| true));
            cache
        })
    }

    /// The caches of what the enabled controllers write, in the order in which to prune them.
    pub(super) fn caches(&self) -> Vec<&Cache> {
        let (mut caches, is_for_hosts) = (Vec::new(), self.uses(Purpose::Host));
        if is_for_hosts {
            caches.extend(Provider::ALL.map(|provider| self.delegated(provider)));
        }
        if is_for_hosts || self.context.settings.runs(Controller::ServingCert) {
            caches.push(self.secrets());
        }
        caches
    }

    /// The Certificate kinds that are served, and the Certificates that fill `secrets`.
    pub(super) async fn issuers(&self, secrets: &[Key]) -> Result<Issuers, Error> {
        let mut issuers = Issuers::default();
        for provider in Provider::ALL {
            let cache = self.delegated(provider);
            issuers.served.extend(is_served(cache).await?.then_some(provider));
            let filling = secrets.iter().flat_map(|secret| cache.lookup(BY_SECRET, &secret.to_string()));
            issuers.certificates.extend(filling.map(|certificate| (provider, certificate)));
        }
        Ok(issuers)
    }

    fn wake_on(&self, cache: &Cache, secret_of: fn(&Object) -> Option<Key>) {
        let ledger = self.ledger.clone();
        cache.on_change(move |change| {
            for object in change.versions() {
                Requester::of(object).inspect(|requester| ledger.wake(requester, change.priority()));
                secret_of(object).inspect(|secret| ledger.wake_for(secret, change.priority()));
            }
        });
    }

    /// Synced where OpenShift's service CA operator is installed.
    pub(super) fn openshift(&self) -> &Cache {
        self.openshift.get_or_init(|| {
            let kind = Kind::cluster_scoped("operator.openshift.io", "ServiceCA", "servicecas", &["v1"]);
            let cache = self.context.cluster.watch(kind).presence_only().start();
            let ledger = self.ledger.clone();
            cache.on_state_change(move || ledger.wake_all(|_| true));
            cache
        })
    }

    pub(super) async fn new_key(
        &self,
        key_type: Option<KeyType>,
        pkcs8: bool,
    ) -> Result<PrivateKey, pki::Error> {
        let key_type = key_type.unwrap_or(self.settings().key_type());
        let generate = move || PrivateKey::generate(key_type, pkcs8);
        if !matches!(key_type, KeyType::Rsa(_)) {
            return generate();
        }
        let _turn = self.slow_keys.lock().await;
        tokio::task::spawn_blocking(generate)
            .await
            .map_err(|error| pki::Error::Generation(error.to_string()))?
    }
}

fn requester(object: &Object) -> Vec<String> {
    Requester::of(object).iter().map(ToString::to_string).collect()
}

/// The Secrets or Certificates that we wrote for `requester`.
pub(super) fn written_for(requester: &Requester, cache: &Cache) -> Vec<Arc<Object>> {
    let mut objects = cache.lookup(BY_REQUESTER, &requester.to_string());
    objects.retain(|object| requester.owns(object));
    objects
}

/// Waits a while to learn whether the cluster serves the cache's kind. If it does, the cache is synced.
pub(super) async fn is_served(cache: &Cache) -> Result<bool, Error> {
    tokio::time::timeout(PATIENCE, cache.settled())
        .await
        .map_err(|_| Error::NotSynced(cache.kind().to_string()))?;
    Ok(cache.state() == CacheState::Synced)
}

/// A reference to an object of `cache`.
pub(super) fn reference(cache: &Cache, object: &Object, controller: bool) -> OwnerReference {
    OwnerReference {
        api_version: cache.api_version(),
        kind: cache.kind().name().to_owned(),
        name: object.name().to_owned(),
        uid: object.uid().to_owned(),
        controller: controller.then_some(true),
        block_owner_deletion: None,
    }
}
