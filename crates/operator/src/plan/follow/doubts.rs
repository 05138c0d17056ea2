//! What a host's outcome rests on beyond its objects: Secrets that can be read, and settings that cannot.

use portico_api::HoldReason;
use portico_kit::Key;
use portico_translate::{
    ChildKind, Lookup,
    follow::Hold,
    host::{Entry, Guard},
    nginx,
};

use super::{ClassPlan, members::key_of};
use crate::plan::{Snapshot, observe::ingress_class};

/// The holds of the plan's twins on `host`. Those with the reason `Unread` are for `verify` to settle.
pub(super) fn of(plan: &ClassPlan, host: &str, snapshot: &dyn Snapshot) -> Vec<Hold> {
    let Some(table) = plan.old.iter().find(|table| table.name == host) else { return Vec::new() };
    let trust = plan.new.as_ref().map(|new| new.implementation().trust()).unwrap_or_default();
    let (mut holds, mut last) = (Vec::new(), None);
    for entry in table.tables[0].entries.iter().filter(|entry| !entry.is_unrouted) {
        let Some(source) = entry.source.as_deref() else { continue };
        if last.replace((source, &entry.guards)) == Some((source, &entry.guards)) {
            continue;
        }
        let Some(ingress) = snapshot.object(ChildKind::Ingress, &key_of(source)) else { continue };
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
        if trust.cuts_slow_requests
            && nginx::settings::raises_limits(annotation, plan.class.controller_settings())
        {
            texts.push(format!(
                "Ingress {name} raises a time-out or the body size, and the Gateway may cut slow requests"
            ));
        }
        let protocol = annotation(&[nginx::PREFIX, "backend-protocol"].concat()).unwrap_or_default();
        if trust.may_lack_http2 && protocol.trim().to_ascii_uppercase().starts_with("GRPC") {
            texts.push(format!("Ingress {name} speaks gRPC, and the Gateway may not offer HTTP/2"));
        }
        for guard in guards(entry) {
            match guard {
                Guard::Login { url, .. } if url.starts_with("https:") => {
                    texts.push(format!(
                        "Ingress {name} asks a service over HTTPS, whose certificate must now be trusted"
                    ));
                }
                Guard::Password { secret } => match password_fault(secret, trust.password_key, snapshot) {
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
    if plan.hosts.get(host).is_some_and(|planned| planned.rests_on_balancer) {
        let text = "its TLS may end at a load balancer, which the Gateway must trust as ingress-nginx did; run portico verify";
        holds.push(Hold::told(None, HoldReason::Unread, text));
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

/// `key` is the one that the Gateway reads. Without one, it reads the only one.
fn password_fault(secret: &str, key: Option<&str>, snapshot: &dyn Snapshot) -> Option<(HoldReason, String)> {
    let (namespace, name) = secret.split_once('/')?;
    let text = match (snapshot.certificate(&Key::new(namespace, name)), key) {
        (Lookup::Unknown, _) => return Some((HoldReason::Unread, format!("Secret {name} may not be read"))),
        (Lookup::Absent, _) => format!("there is no Secret {name} with the passwords; create it"),
        (Lookup::Found(found), Some(key)) if found.keys.iter().all(|own| own != key) => {
            format!(
                "this Gateway reads passwords from the key {key}, which Secret {name} lacks; copy them there"
            )
        }
        (Lookup::Found(found), None) if found.keys.len() != 1 => {
            format!(
                "this Gateway reads passwords only from a Secret with one key, and {name} has {}; leave only auth",
                found.keys.len()
            )
        }
        (Lookup::Found(_), _) => return None,
    };
    Some((HoldReason::Missing, text))
}
