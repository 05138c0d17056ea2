//! OpenShift's annotations, under both of their prefixes.

use std::collections::BTreeMap;

use portico_kit::{Key, Object};
use serde::Deserialize;

use super::{Profile, State, names};

const BETA: &str = "service.beta.openshift.io/";
const ALPHA: &str = "service.alpha.openshift.io/";

const SECRET_NAME: &str = "serving-cert-secret-name";
const SIGNED_BY: &str = "serving-cert-signed-by";
const ERROR: &str = "serving-cert-generation-error";
const ERROR_COUNT: &str = "serving-cert-generation-error-num";
const SERVICE_NAME: &str = "originating-service-name";
const SERVICE_UID: &str = "originating-service-uid";

/// Labels or annotations in a merge patch, where `None` removes one.
pub(crate) type Changes = BTreeMap<String, Option<String>>;

/// The value of an annotation, and the prefix under which it was found.
fn read<'a>(object: &'a Object, name: &str) -> Option<(&'a str, &'static str)> {
    [BETA, ALPHA].into_iter().find_map(|prefix| {
        let mut annotations = object.annotations().iter();
        annotations
            .find(|(key, value)| key.strip_prefix(prefix) == Some(name) && !value.is_empty())
            .map(|(_, value)| (value, prefix))
    })
}

fn both(name: &str, value: Option<&str>) -> [(String, Option<String>); 2] {
    [BETA, ALPHA].map(|prefix| (format!("{prefix}{name}"), value.map(str::to_owned)))
}

/// The Secret that a Service asks for.
pub(crate) fn secret_name(service: &Object) -> Option<&str> {
    read(service, SECRET_NAME).map(|(name, _)| name)
}

/// The name of the CA that a Service says signed its certificate.
pub(crate) fn signer(service: &Object) -> Option<&str> {
    read(service, SIGNED_BY).map(|(name, _)| name)
}

/// The uid of the Service that a Secret was made for.
pub(crate) fn originating_uid(secret: &Object) -> Option<&str> {
    read(secret, SERVICE_UID).map(|(uid, _)| uid)
}

/// What a Service says is wrong with its certificate.
pub(crate) fn error(service: &Object) -> Option<&str> {
    read(service, ERROR).map(|(error, _)| error)
}

pub(crate) fn wants_bundle(object: &Object) -> bool {
    read(object, "inject-cabundle").is_some_and(|(value, _)| value.eq_ignore_ascii_case("true"))
}

pub(crate) fn profile(service: &Object, cluster_domain: &str) -> Profile {
    #[derive(Default, Deserialize)]
    struct ClusterAddress {
        #[serde(rename = "clusterIP")]
        cluster_ip: String,
    }
    let headless = service.spec::<ClusterAddress>().is_ok_and(|spec| spec.cluster_ip == "None");
    Profile {
        names: names::of_service(service.name(), service.namespace(), headless, cluster_domain),
        service_uid: Some(service.uid().to_owned()),
        ..Profile::default()
    }
}

/// The annotations that tie a Secret to its Service.
pub(crate) fn origin(service: &Object) -> Changes {
    let prefix = read(service, SECRET_NAME).map_or(BETA, |(_, prefix)| prefix);
    let values = [(SERVICE_NAME, service.name()), (SERVICE_UID, service.uid())];
    // Those under the other prefix go, since they may be an earlier Service's.
    let all = values.into_iter().flat_map(|(name, value)| both(name, Some(value)));
    all.map(|(key, value)| if key.starts_with(prefix) { (key, value) } else { (key, None) }).collect()
}

pub(super) fn expiry(time: jiff::Timestamp) -> Changes {
    both("expiry", Some(&time.to_string())).into()
}

/// The annotations that say what an object is for, where it has none.
pub(super) fn description(live: Option<&Object>, text: &str) -> Changes {
    [("openshift.io/owning-component", "service-ca"), ("openshift.io/description", text)]
        .into_iter()
        .filter(|(key, _)| live.and_then(|live| live.annotations().get(key)).is_none_or(str::is_empty))
        .map(|(key, value)| (key.to_owned(), Some(value.to_owned())))
        .collect()
}

/// What a Service's annotations should say.
#[derive(Debug, PartialEq)]
pub(crate) enum Notice {
    SignedBy(String),
    /// The count goes up with each new error, and no count stops us.
    Error(String),
    NoError,
    /// It asks for nothing.
    Nothing,
}

impl Notice {
    /// `exists` says whether the Service has its `secret` already.
    pub(crate) fn of(state: &State, service: &Object, secret: &Key, exists: bool) -> Self {
        match state {
            State::Valid { signer, .. } => Self::SignedBy(signer.clone()),
            State::Foreign { fits: true, .. } => Self::NoError,
            State::Foreign { .. } => Self::Error(format!(
                "secret {secret} does not have corresponding service UID {}",
                service.uid()
            )),
            // Trouble with the CA is not repeated on each Service that already has its certificate.
            State::Blocked(..) if exists => Self::NoError,
            _ => Self::Error(state.problem(secret).map(|(_, message)| message).unwrap_or_default()),
        }
    }
}

/// The changes that make `service` say `report`.
pub(crate) fn report(service: &Object, notice: &Notice) -> Changes {
    let mut changes = Changes::from_iter([both(ERROR, None), both(ERROR_COUNT, None)].concat());
    match notice {
        Notice::SignedBy(ca) => changes.extend(both(SIGNED_BY, Some(ca))),
        Notice::Error(error) => {
            let count =
                read(service, ERROR_COUNT).and_then(|(count, _)| count.parse::<u32>().ok()).unwrap_or(0);
            let is_new = read(service, ERROR).is_none_or(|(earlier, _)| earlier != error);
            changes.extend(both(ERROR, Some(error)));
            changes.extend(both(ERROR_COUNT, Some(&count.saturating_add(is_new.into()).max(1).to_string())));
        }
        Notice::NoError => {}
        Notice::Nothing => changes.extend(both(SIGNED_BY, None)),
    }
    changes.retain(|key, value| service.annotations().get(key) != value.as_deref());
    changes
}

/// Whether a Service carries a request or one of our reports.
pub(crate) fn is_involved(service: &Object) -> bool {
    [SECRET_NAME, SIGNED_BY, ERROR].into_iter().any(|name| read(service, name).is_some())
}

#[cfg(test)]
mod tests {
    use super::{super::fixtures::object, *};

    fn service(annotations: &Changes) -> Object {
        let set: BTreeMap<_, _> = annotations.iter().filter(|(_, value)| value.is_some()).collect();
        object(&serde_json::json!({"metadata": {"name": "db", "uid": "u", "annotations": set}}).to_string())
    }

    #[test]
    fn beta_wins_and_only_the_requests_prefix_is_written() {
        let mut annotations = Changes::from([(format!("{ALPHA}{SECRET_NAME}"), Some("old".into()))]);
        for (name, prefix) in [("old", ALPHA), ("new", BETA)] {
            annotations.insert(format!("{prefix}{SECRET_NAME}"), Some(name.into()));
            let service = service(&annotations);
            assert_eq!(secret_name(&service), Some(name));
            let written: Vec<_> =
                origin(&service).into_iter().filter_map(|(key, value)| value.and(Some(key))).collect();
            assert_eq!(written, [format!("{prefix}{SERVICE_NAME}"), format!("{prefix}{SERVICE_UID}")]);
        }
    }

    #[test]
    fn a_report_is_written_once() {
        let mut annotations = Changes::new();
        for (said, count) in [
            (Notice::Error("one".into()), Some("1")),
            (Notice::Error("two".into()), Some("2")),
            (Notice::SignedBy("ca".into()), None),
            (Notice::Nothing, None),
        ] {
            annotations.extend(report(&service(&annotations), &said));
            let service = service(&annotations);
            assert_eq!(read(&service, ERROR_COUNT).map(|(count, _)| count), count);
            assert!(report(&service, &said).is_empty());
        }
        assert!(annotations.values().all(Option::is_none));
    }

    #[test]
    fn a_service_hears_only_of_trouble_that_concerns_it() {
        let (service, secret) = (object("metadata: {uid: u1}"), Key::new("ns", "tls"));
        let (no_ca, error) =
            (State::blocked(portico_api::Reason::Pending, "no CA"), |text: &str| Notice::Error(text.into()));
        let foreign = |fits| State::Foreign { holder: None, fits };
        for (state, exists, expected) in [
            (&foreign(true), true, Notice::NoError),
            (&foreign(false), true, error("secret ns/tls does not have corresponding service UID u1")),
            (&no_ca, true, Notice::NoError),
            (&no_ca, false, error("Secret ns/tls: no CA")),
        ] {
            assert_eq!(Notice::of(state, &service, &secret, exists), expected);
        }
    }
}
