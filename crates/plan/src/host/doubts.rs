//! What a host's outcome rests on beyond its objects: Secrets that can be read, and settings that cannot.

use std::{collections::BTreeSet, time::Duration};

use jiff::Timestamp;
use portico_api::{ExposureClassSpec, HoldReason};
use portico_kit::Key;
use portico_translate::{
    ChildKind, Lookup,
    emit::gateway::{ClientAddress, GatewayTarget, Trust},
    follow::Hold,
    host::{Entry, Guard},
    nginx,
};

use super::{Host, new_side::stored};
use crate::{Certificate, Snapshot, observe::ingress_class};

/// The holds of the twins of these entries of an old table. Those with the reason `Unread` are for `verify` to settle.
pub(crate) fn of<'e>(
    entries: impl Iterator<Item = &'e Entry>,
    trust: Trust,
    class: &ExposureClassSpec,
    snapshot: &dyn Snapshot,
) -> Vec<Hold> {
    let (mut holds, mut last) = (Vec::new(), None);
    let hides_clients = hides_clients(class);
    for entry in entries.filter(|entry| !entry.is_unrouted) {
        let Some(source) = entry.source.as_deref() else { continue };
        let manner = (source, &entry.guards, entry.is_guarded());
        if last.replace(manner) == Some(manner) {
            continue;
        }
        let Some(ingress) = snapshot.object(ChildKind::Ingress, &Key::new(&source.namespace, &source.name))
        else {
            continue;
        };
        let (name, mut texts) = (&source.name, Vec::new());
        if entry.is_guarded() && trust.may_serve_ingresses && ingress_class(&ingress).is_none() {
            texts.push(format!(
                "Ingress {name} has a guard and no class, so the Gateway's proxy may serve it too, unguarded"
            ));
        }
        if entry.is_guarded() && !trust.is_tested {
            texts.push(format!(
                "Ingress {name} has a guard, which Portico's tests have not seen this Gateway enforce"
            ));
        }
        let annotation = |key: &str| ingress.annotations().get(key);
        if trust.cuts_slow_requests && nginx::settings::raises_limits(annotation, class.controller_settings())
        {
            texts.push(format!(
                "Ingress {name} raises a time-out or the body size, and the Gateway may cut slow requests"
            ));
        }
        let protocol = annotation(&[nginx::PREFIX, "backend-protocol"].concat()).unwrap_or_default();
        if trust.may_lack_http2 && protocol.trim().to_ascii_uppercase().starts_with("GRPC") {
            texts.push(format!("Ingress {name} speaks gRPC, and the Gateway may not offer HTTP/2"));
        }
        if hides_clients && guards(entry).into_iter().any(|guard| matches!(guard, Guard::Login { .. })) {
            texts.push(format!(
                "the auth service of Ingress {name} may trust the load balancer's address, which it now gets for the client's"
            ));
        }
        for guard in guards(entry) {
            match guard {
                Guard::Login { url, .. } if url.starts_with("https:") => {
                    texts.push(format!(
                        "Ingress {name} asks a service over HTTPS, whose certificate must now be trusted"
                    ));
                }
                Guard::Password { secret } => match password_fault(secret, trust, snapshot) {
                    Some((HoldReason::Unread, text)) => texts.push(text),
                    Some((reason, text)) => holds.push(Hold::told(Some(source), reason, text)),
                    None => {}
                },
                _ => {}
            }
        }
        for text in texts {
            holds.push(Hold::told(Some(source), HoldReason::Unread, format!("{text}; run portico verify")));
        }
    }
    holds.dedup();
    holds
}

fn guards(entry: &Entry) -> impl Iterator<Item = &Guard> {
    entry.guards.iter().flat_map(|guard| match guard {
        Guard::AnyOf(choices) => choices.as_slice(),
        guard => std::slice::from_ref(guard),
    })
}

fn password_fault(secret: &str, trust: Trust, snapshot: &dyn Snapshot) -> Option<(HoldReason, String)> {
    let (namespace, name) = secret.split_once('/')?;
    let missing = |text| Some((HoldReason::Missing, text));
    let keys = match snapshot.certificate(&Key::new(namespace, name)) {
        Lookup::Unknown => return Some((HoldReason::Unread, format!("Secret {name} may not be read"))),
        Lookup::Absent => return missing(format!("there is no Secret {name} with the passwords; create it")),
        Lookup::Found(found) => found.keys,
    };
    let hashes = match trust.password_key {
        Some(key) if !keys.contains_key(key) => {
            return missing(format!(
                "this Gateway reads passwords from the key {key}, which Secret {name} lacks; copy them there"
            ));
        }
        None if keys.len() != 1 => {
            let count = keys.len();
            return missing(format!(
                "this Gateway reads passwords only from a Secret with one key, and {name} has {count}; leave only auth"
            ));
        }
        Some(key) => keys.get(key)?,
        None => keys.values().next()?,
    };
    let flag = trust.password_hashes.first()?.flag();
    hashes.iter().find(|hash| !trust.password_hashes.contains(hash))?;
    missing(format!(
        "Secret {name} has a line that this Gateway cannot read; make each anew with htpasswd {flag}"
    ))
}

/// Why the Secret's certificate is not valid now, if it is not, and how long that stays so.
pub(crate) fn dates(
    secret: &Key,
    snapshot: &dyn Snapshot,
    now: Timestamp,
) -> (Option<String>, Option<Duration>) {
    let Lookup::Found(certificate) = snapshot.certificate(secret) else { return (None, None) };
    validity(secret, &certificate, now)
}

fn validity(secret: &Key, certificate: &Certificate, now: Timestamp) -> (Option<String>, Option<Duration>) {
    let Some((start, end)) = certificate.not_before.zip(certificate.not_after) else { return (None, None) };
    let until = |time: Timestamp| {
        Duration::try_from(time.duration_since(now)).ok().map(|left| left + Duration::from_secs(1))
    };
    if now < start {
        (
            Some(format!(
                "the certificate in Secret {secret} is not valid before {start}; wait, or replace it"
            )),
            until(start),
        )
    } else if now > end {
        (Some(format!("the certificate in Secret {secret} expired at {end}; renew it")), None)
    } else {
        (None, until(end))
    }
}

impl Host<'_> {
    /// The objects of others that our routes on it name as filters. A Gateway accepts such a route even without them.
    pub(crate) fn filters(&self) -> BTreeSet<(ChildKind, Key)> {
        let ours = self.gateway_routes().filter(|live| live.is_ours());
        let named = ours.flat_map(|live| stored(live.kind, &live.object).references());
        let named = named.filter(|(kind, ..)| kind.is_named_by_routes());
        let keys = named.map(|(kind, namespace, name)| (kind, Key::new(&namespace, &name)));
        keys.filter(|(kind, key)| self.snapshot.object(*kind, key).is_none()).collect()
    }
}

/// Whether ingress-nginx learnt its clients' addresses from a load balancer, and the Gateway is not known to.
fn hides_clients(class: &ExposureClassSpec) -> bool {
    class.gateway.as_ref().is_some_and(|gateway| {
        matches!(GatewayTarget::new(class, gateway).client_address, ClientAddress::BehindProxy(_))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_certificate_counts_only_between_its_dates_and_is_looked_at_again_at_each() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let certificate =
            Certificate { not_before: Some(at(100)), not_after: Some(at(200)), ..Certificate::default() };
        for (now, fault, next_look) in
            [(40, Some("not valid before"), Some(61)), (150, None, Some(51)), (201, Some("expired"), None)]
        {
            let (found, lasts) = validity(&Key::new("shop", "tls"), &certificate, at(now));
            assert_eq!(lasts, next_look.map(Duration::from_secs));
            assert_eq!(found.is_some(), fault.is_some());
            assert!(found.unwrap_or_default().contains(fault.unwrap_or_default()));
        }
    }
}
