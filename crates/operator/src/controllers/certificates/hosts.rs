//! Certificates for the names that users type: from the built-in host CA, or from an outside issuer.

use portico_api::{EXPOSURE_LABEL, Reason};
use portico_kit::{Cache, Error, Event, Intent, Key, Object, Outcome, Owner};

use super::{
    Certificates,
    keeper::Standing,
    shared::{BY_SECRET, is_served, reference, written_for},
};
use crate::pki::{
    Profile, Purpose,
    delegate::{self, Delegate, Progress, Provider},
    openshift::Changes,
    secret::{Request, Requester, Role},
    sources::Options,
};

/// The label on a source's Certificates, with its name as the value.
const SOURCE_LABEL: &str = "portico.dev/source";

pub(super) const PROVIDERS: [Provider; 2] = [Provider::CertManager, Provider::Gardener];

/// A source or an Exposure.
pub(super) struct Asker<'a> {
    pub(super) requester: &'a Requester,
    pub(super) cache: &'a Cache,
    pub(super) object: &'a Object,
    /// Whether what we make for it is to outlive it.
    pub(super) orphaning: bool,
}

impl Asker<'_> {
    /// No owner reference can cross namespaces.
    fn is_owner_in(&self, key: &Key) -> bool {
        !self.orphaning && key.namespace() == self.object.namespace()
    }

    pub(super) fn request(&self, secret: Key, profile: Profile, options: &Options) -> Request {
        let mut labels = options.labels.clone();
        if self.requester.role == Role::Exposure {
            labels.insert(EXPOSURE_LABEL.into(), self.object.name().into());
        }
        Request {
            requester: self.requester.clone(),
            purpose: Purpose::Host,
            profile,
            labels,
            annotations: Changes::new(),
            owner: reference(self.cache, self.object, true),
            dependent: self.is_owner_in(&secret),
            secret,
        }
    }

    fn owner(&self, child: &Key) -> Owner {
        let label = if self.requester.role == Role::Exposure { EXPOSURE_LABEL } else { SOURCE_LABEL };
        let owner = Owner::cached(self.cache, self.object, label);
        if self.is_owner_in(child) { owner } else { owner.orphaning() }
    }
}

impl Certificates<'_> {
    /// Has `issuer`, or else the host CA, fill the Secret. Whoever we had asked before is then dismissed.
    pub(super) async fn fill(
        &self,
        asker: &Asker<'_>,
        request: &Request,
        options: &Options,
        issuer: Option<&Delegate>,
    ) -> Result<Standing, Error> {
        if let Some(refusal) = Standing::of_bad_name(&request.secret) {
            return Ok(refusal);
        }
        let mut earlier = Vec::new();
        for provider in PROVIDERS {
            let cache = self.delegated(provider);
            is_served(cache).await?;
            for certificate in cache.lookup(BY_SECRET, &request.secret.to_string()) {
                if !asker.requester.owns(&certificate) {
                    let why =
                        format!("someone else's Certificate {} fills it; name another", certificate.name());
                    return Ok(Standing::Waiting(Reason::Conflict, why));
                }
                earlier.push((provider, certificate));
            }
        }
        let (standing, is_taken) = if let Some(issuer) = issuer {
            self.ledger.record(&request.secret, None);
            let standing = self.delegate(asker, request, options, issuer, !earlier.is_empty()).await?;
            let key = issuer.certificate_key(asker.requester, &request.secret);
            (
                standing,
                self.delegated(issuer.provider()).get(&key).is_some_and(|made| asker.requester.owns(&made)),
            )
        } else {
            let standing = self.keep_for(asker, request, !earlier.is_empty()).await?;
            let is_taken = matches!(standing, Standing::Good { .. });
            (standing, is_taken)
        };
        for (provider, certificate) in earlier {
            if is_taken && issuer.is_none_or(|issuer| issuer.provider() != provider) {
                self.context.writer.delete(self.delegated(provider), &certificate).await?;
            }
        }
        Ok(standing)
    }

    /// Keeps the Secret from a built-in CA, and tells the asker who signed.
    pub(super) async fn keep_for(
        &self,
        asker: &Asker<'_>,
        request: &Request,
        takes_over: bool,
    ) -> Result<Standing, Error> {
        let standing = self.keep(request, asker.cache, takes_over).await?;
        if let Standing::Good { signer, term, issued: Some(fault) } = &standing {
            let (secret, until) = (&request.secret, term.expires);
            let note = format!(
                "the built-in CA {signer} signed a certificate in Secret {secret}, valid until {until}: {fault}"
            );
            self.context
                .writer
                .event(asker.cache, asker.object, &Event::normal("CertificateIssued", note))
                .await;
        }
        Ok(standing)
    }

    async fn delegate(
        &self,
        asker: &Asker<'_>,
        request: &Request,
        options: &Options,
        issuer: &Delegate,
        is_established: bool,
    ) -> Result<Standing, Error> {
        let (writer, cache) = (&self.context.writer, self.delegated(issuer.provider()));
        let Request { requester, secret, profile, .. } = request;
        if !is_served(cache).await? {
            let why = format!("{issuer} cannot be reached, as the cluster does not serve {}", cache.kind());
            return Ok(Standing::Waiting(Reason::ApiUnavailable, why));
        }
        let key = issuer.certificate_key(requester, secret);
        // The issuer would overwrite whatever it finds.
        if !is_established
            && let Some(live) = self.secrets().fetch(secret).await?
            && !requester.owns(&live)
            && !delegate::was_filled_for(&live, &key, asker.object.uid())
        {
            return Ok(Standing::Foreign { holder: Requester::of(&live), fits: false });
        }
        let intent =
            Intent::new(&asker.owner(&key), &issuer.certificate(requester, secret, profile, options))?;
        match writer.converge(cache, &intent).await {
            Ok(Outcome::Unchanged) => {}
            Ok(outcome) => {
                tracing::info!("{requester}: {outcome} Certificate {key}");
                let note =
                    format!("{issuer} signs the certificate in Secret {secret}, through Certificate {key}");
                writer.event(asker.cache, asker.object, &Event::normal("CertificateRequested", note)).await;
            }
            Err(error) if error.is_transient() => return Err(error),
            Err(error) => return Ok(Standing::Refused(error)),
        }
        let with = |words: String| if words.is_empty() { words } else { format!(": {words}") };
        Ok(match cache.get(&key).map(|made| delegate::progress(issuer.provider(), &made)) {
            Some(Progress::Ready) => Standing::Delegated,
            Some(Progress::Failed(words)) => {
                Standing::Waiting(Reason::Rejected, format!("{issuer} failed{}", with(words)))
            }
            Some(Progress::Pending(words)) => {
                Standing::Waiting(Reason::Pending, format!("waiting for {issuer}{}", with(words)))
            }
            None => Standing::Waiting(Reason::Pending, format!("waiting for {issuer}")),
        })
    }

    /// Deletes what we wrote for `requester` in `cache`, unless `keep` asks for it and the Secret it is about.
    pub(super) async fn prune(
        &self,
        requester: &Requester,
        cache: &Cache,
        keep: impl Fn(&Object, &Key) -> bool,
    ) -> Result<(), Error> {
        for object in written_for(requester, cache) {
            let secret = delegate::destination(&object).unwrap_or_else(|| object.key().clone());
            if !keep(&object, &secret)
                && self.context.writer.delete(cache, &object).await? == Outcome::Deleted
            {
                tracing::info!("{requester}: deleted {} {}", cache.kind().name(), object.key());
            }
        }
        Ok(())
    }

    /// The caches of all that we write for host names, in the order in which to prune them.
    pub(super) fn host_caches(&self) -> [&Cache; 3] {
        [self.delegated(Provider::CertManager), self.delegated(Provider::Gardener), self.secrets()]
    }
}
