//! Keeps one Secret filled from a built-in CA.

use std::time::Duration;

use jiff::Timestamp;
use portico_api::Reason;
use portico_kit::{Cache, Error, Key, Object};

use super::{
    Certificates,
    ledger::{Finding, fingerprint},
    shared::{LONGEST_REST, RETRY_REFUSED, is_served, rest_until},
};
use crate::pki::{
    Authority, Content, Fault, Profile, Term, judge, names,
    secret::{Claim, Request, Requester},
};

/// How a requested certificate stands.
pub(super) enum Standing {
    Good {
        signer: String,
        term: Term,
        /// Why it was issued, if it just was.
        issued: Option<Fault>,
    },
    /// An outside issuer has filled the Secret, and renews it.
    Delegated,
    /// The Secret is someone else's, though it may hold a certificate that `fits`.
    Foreign { holder: Option<Requester>, fits: bool },
    /// We may not write, or our write was refused.
    Refused(Error),
    /// It waits for a change that will wake its requester.
    Waiting(Reason, String),
}

impl Standing {
    /// An annotation may hold any text.
    pub(super) fn of_bad_name(secret: &Key) -> Option<Self> {
        let why = "no Secret can have that name; use lower-case letters, digits, '-' and '.'";
        (!names::is_object_name(secret.name())).then(|| Self::Waiting(Reason::Rejected, why.into()))
    }

    /// What to tell the requester, unless all is well.
    pub(super) fn problem(&self, secret: &Key) -> Option<(Reason, String)> {
        let (reason, why) = match self {
            Self::Good { .. } | Self::Delegated => return None,
            Self::Foreign { holder: Some(holder), .. } if holder.key.namespace() == secret.namespace() => {
                (Reason::Conflict, format!("it is kept for {holder}; name another"))
            }
            Self::Foreign { .. } => {
                (Reason::Conflict, "it is someone else's; name another, or delete it".into())
            }
            Self::Refused(error @ (Error::Contested | Error::NotOurs { .. })) => {
                (Reason::Conflict, error.to_string())
            }
            Self::Refused(error @ Error::Terminating) => (Reason::Pending, error.to_string()),
            Self::Refused(error) => (Reason::Rejected, error.to_string()),
            Self::Waiting(reason, why) => (*reason, why.clone()),
        };
        Some((reason, format!("Secret {secret}: {why}")))
    }

    /// How long it stays so if nothing changes.
    pub(super) fn rest(&self) -> Duration {
        match self {
            Self::Good { term, .. } => rest_until(term.renew_at),
            Self::Refused(_) => RETRY_REFUSED,
            _ => LONGEST_REST,
        }
    }
}

impl Certificates<'_> {
    /// Issues the certificate unless the Secret holds a good one. `owners` caches the request's owner. With
    /// `takes_over`, a Secret without our marks counts as ours.
    pub(super) async fn keep(
        &self,
        request: &Request,
        owners: &Cache,
        takes_over: bool,
    ) -> Result<Standing, Error> {
        if let Some(refusal) = Standing::of_bad_name(&request.secret) {
            return Ok(refusal);
        }
        let secrets = self.secrets();
        is_served(secrets).await?;
        let _turn = self.ledger.turn(&request.secret).await;
        let ca = match self.ca(request.purpose).get().await? {
            Ok(ca) => ca,
            Err(why) => return Ok(Standing::Waiting(Reason::Pending, why)),
        };
        if let Some((cached, finding)) =
            secrets.get(&request.secret).zip(self.ledger.finding(&request.secret))
            && finding.right_for == Some(situation(request, &ca, &cached))
            && Timestamp::now() < finding.term.renew_at
        {
            return Ok(Standing::Good { signer: ca.name.clone(), term: finding.term, issued: None });
        }
        match Box::pin(self.examine(request, &ca, owners, takes_over)).await {
            Err(error) if !error.is_transient() => Ok(Standing::Refused(error)),
            standing => standing,
        }
    }

    async fn examine(
        &self,
        request: &Request,
        ca: &Authority,
        owners: &Cache,
        takes_over: bool,
    ) -> Result<Standing, Error> {
        let live = self.secrets().fetch(&request.secret).await?;
        let content: Content = live.as_ref().and_then(|live| live.body().ok()).unwrap_or_default();
        let mut verdict = Err(Fault::Absent);
        let mut claim = Claim::Ours;
        if let Some(live) = &live {
            claim =
                if takes_over && Requester::of(live).is_none() { Claim::Ours } else { request.claim(live) };
            if claim == Claim::Foreign {
                let any_service = Profile { service_uid: None, ..request.profile.clone() };
                let fits = judge(&content, &any_service, ca, Timestamp::now()).is_ok();
                return Ok(Standing::Foreign { holder: Requester::of(live), fits });
            }
            if live.deleted().is_some() || is_being_orphaned(request, live, owners).await? {
                return Err(Error::Terminating);
            }
            verdict = judge(&content, &request.profile, ca, Timestamp::now());
            let term = content.expires().map(|expires| Term { renew_at: expires, expires });
            self.ledger.record(
                &request.secret,
                term.map(|term| Finding { purpose: request.purpose, term, right_for: None }),
            );
        }
        let (wanted, term) = match &verdict {
            Ok(term) => (content.clone(), *term),
            Err(_) => match self.issue(request, ca).await {
                Ok(fresh) => fresh,
                Err(fault) => return Ok(Standing::Waiting(Reason::Pending, fault.to_string())),
            },
        };
        let patch = request.patch(live.as_ref().map(|live| (live, &content)), &wanted, ca);
        // A renewal is no repair, however short the lifetime.
        let aim =
            fingerprint((identity(request, ca), (verdict == Err(Fault::Due)).then(|| content.expires())));
        let (writer, secrets) = (&self.context.writer, self.secrets());
        let stored = match live {
            Some(live) if verdict.is_ok() && (patch.is_empty() || claim == Claim::Inherited) => live,
            Some(live) => self.pace.write(aim, Some(&live), writer.patch(secrets, &live, &patch)).await?,
            None => {
                self.pace.write(aim, None, writer.create(secrets, &request.secret, &patch.into_new())).await?
            }
        };
        if let Err(fault) = &verdict {
            tracing::info!(
                "{}: {} signed a certificate in Secret {}: {fault}",
                request.requester,
                ca.name,
                request.secret
            );
        }
        let right_for = Some(situation(request, ca, &stored));
        self.ledger.record(&request.secret, Some(Finding { purpose: request.purpose, term, right_for }));
        Ok(Standing::Good { signer: ca.name.clone(), term, issued: verdict.err() })
    }

    /// A certificate that would not pass is never stored, so no fault of ours can become a loop.
    async fn issue(&self, request: &Request, ca: &Authority) -> Result<(Content, Term), Fault> {
        let key = self.new_key(request.profile.key_type, request.profile.pkcs8).await?;
        let now = Timestamp::now();
        let content = ca.issue(&request.profile, &key, now, self.settings().cert_lifetime)?;
        let term = judge(&content, &request.profile, ca, now)?;
        Ok((content, term))
    }
}

fn identity(request: &Request, ca: &Authority) -> u64 {
    let Request { requester, secret, profile, labels, annotations, owner, dependent, .. } = request;
    fingerprint((requester, secret, profile, labels, annotations, &owner.uid, dependent, ca.revision))
}

fn situation(request: &Request, ca: &Authority, secret: &Object) -> u64 {
    fingerprint((identity(request, ca), secret.uid(), secret.resource_version()))
}

/// `kubectl delete --cascade=orphan` takes our reference off the Secret. If we saw that before the deletion
/// itself and put it back, the Secret would be collected after all.
async fn is_being_orphaned(request: &Request, secret: &Object, owners: &Cache) -> Result<bool, Error> {
    if !request.dependent || secret.owners().any(|owner| owner.name == request.owner.name) {
        return Ok(false);
    }
    Ok(owners.fetch(&request.requester.key).await?.is_none_or(|owner| owner.deleted().is_some()))
}
