//! A CA as a Secret. This is a stored format, set out in docs/certificates.md: it may only grow.

use std::time::Duration;

use portico_kit::Object;

use super::{
    Authority, CA_CRT, Content, Error, OwnCa, Purpose, Signer, TLS_CRT, TLS_KEY, certificate::Certificate,
    parse_duration, rotation::Phase, secret::SecretPatch,
};

const OWN_LABEL: &str = "portico.dev/ca";
const ROTATE: &str = "portico.dev/rotate";
const WAIT: &str = "portico.dev/rotation-wait";
const WAITING_SINCE: &str = "portico.dev/waiting-since";

const NEXT_CRT: &str = "next.crt";
const NEXT_KEY: &str = "next.key";
const PREVIOUS_CRT: &str = "previous.crt";
const BUNDLE: &str = "ca-bundle.crt";
/// OpenShift's bridge from its previous CA.
const INTERMEDIATE: &str = "intermediate-ca.crt";

const REQUESTED_WAIT: Duration = Duration::from_hours(1);

/// Whether we made the CA in `secret`, and so rotate it.
pub(crate) fn is_own(secret: &Object) -> bool {
    secret.labels().get(OWN_LABEL).is_some()
}

/// Reads a CA that someone else keeps.
pub(crate) fn read_supplied(content: &Content) -> Result<Authority, Error> {
    let (signer, mut intermediates) = Signer::read(content, TLS_CRT, TLS_KEY)?;
    let mut trusted = Certificate::list(content, BUNDLE)?;
    if trusted.is_empty() {
        trusted =
            [vec![signer.certificate.clone()], intermediates.clone(), Certificate::list(content, CA_CRT)?]
                .concat();
    }
    intermediates.extend(Certificate::list(content, INTERMEDIATE)?);
    Ok(Authority::new(signer, intermediates, Certificate::join(&trusted)))
}

pub(crate) fn read_own(secret: &Object, content: &Content) -> Result<OwnCa, Error> {
    let phase = if content.get(NEXT_CRT).is_some() {
        Phase::Trusting(Signer::read(content, NEXT_CRT, NEXT_KEY)?.0)
    } else {
        Certificate::list(content, PREVIOUS_CRT)?.pop().map_or(Phase::Stable, Phase::Reissuing)
    };
    let annotation = |key| secret.annotations().get(key);
    Ok(OwnCa {
        current: Signer::read(content, TLS_CRT, TLS_KEY)?.0,
        phase,
        waiting_since: annotation(WAITING_SINCE).and_then(|time| time.parse().ok()),
        wait: annotation(WAIT).and_then(parse_duration),
        request: annotation(ROTATE).and_then(requested_wait),
    })
}

fn requested_wait(request: &str) -> Option<Duration> {
    if request == "true" { Some(REQUESTED_WAIT) } else { parse_duration(request) }
}

/// What is wrong with the request to rotate, if anything.
pub(crate) fn bad_request(secret: &Object) -> Option<String> {
    let request = secret.annotations().get(ROTATE).filter(|request| requested_wait(request).is_none())?;
    Some(format!("{ROTATE} is {request:?}: give \"true\", or the length of each wait, such as 10m"))
}

/// The write that stores `ca`.
pub(crate) fn write(ca: &OwnCa, purpose: Purpose) -> SecretPatch {
    let (next, previous) = match &ca.phase {
        Phase::Stable => (None, None),
        Phase::Trusting(next) => (Some(next), None),
        Phase::Reissuing(previous) => (None, Some(previous)),
    };
    let mut patch = SecretPatch::default();
    for (key, text) in [
        (TLS_CRT, Some(Certificate::join([&ca.current.certificate]))),
        (TLS_KEY, Some(ca.current.key.pem().to_owned())),
        (NEXT_CRT, next.map(|next| Certificate::join([&next.certificate]))),
        (NEXT_KEY, next.map(|next| next.key.pem().to_owned())),
        (PREVIOUS_CRT, previous.map(|previous| Certificate::join([previous]))),
        (BUNDLE, Some(ca.bundle())),
    ] {
        patch.set_data(key, text.as_deref());
    }
    let metadata = &mut patch.metadata;
    metadata.labels.insert(OWN_LABEL.into(), Some(purpose.to_string()));
    let wait = ca.wait.map(|wait| format!("{}h{}s", wait.as_secs() / 3600, wait.as_secs() % 3600));
    metadata.annotations.insert(WAIT.into(), wait);
    metadata.annotations.insert(WAITING_SINCE.into(), ca.waiting_since.map(|time| time.to_string()));
    if ca.request.is_none() {
        metadata.annotations.insert(ROTATE.into(), None);
    }
    patch
}

#[cfg(test)]
mod tests {
    use super::{
        super::{fixtures::*, judge},
        *,
    };

    fn stored(ca: &OwnCa) -> (Object, Content) {
        let secret = object(&serde_json::to_string(&write(ca, Purpose::Service).into_new()).unwrap());
        let content = secret.read().unwrap();
        (secret, content)
    }

    #[test]
    fn each_phase_has_its_keys_and_reads_back() {
        let stable = OwnCa::new(signer(0, 1000));
        let asked = OwnCa { request: Some(Duration::from_secs(3700)), ..stable.clone() };
        let trusting = asked.with_successor(signer(5, 1000), at(5)).waiting(at(6));
        let reissuing = trusting.clone().advanced();
        for (ca, keys) in [
            (stable, "ca-bundle.crt tls.crt tls.key"),
            (trusting, "ca-bundle.crt next.crt next.key tls.crt tls.key"),
            (reissuing, "ca-bundle.crt previous.crt tls.crt tls.key"),
        ] {
            let (secret, content) = stored(&ca);
            assert_eq!(content.data.keys().cloned().collect::<Vec<_>>().join(" "), keys);
            let read = read_own(&secret, &content).unwrap();
            assert!(is_own(&secret));
            assert_eq!(
                (read.describe(), read.wait, read.waiting_since),
                (ca.describe(), ca.wait, ca.waiting_since)
            );
            // Another installation may be given this Secret to read.
            assert_eq!(read_supplied(&content).unwrap().revision, ca.authority().revision);
        }
    }

    #[test]
    fn a_supplied_ca_must_be_one() {
        let (_, good) = stored(&OwnCa::new(signer(0, 1000)));
        let mut swapped = good.clone();
        swapped.set(TLS_KEY, key().pem());
        let leaf = authority(0, 1000).issue(&profile(&["a"]), &key(), at(0), Duration::from_secs(9)).unwrap();
        for (content, expected) in [
            (Content::default(), Error::Missing(TLS_CRT)),
            (swapped, Error::KeyMismatch(TLS_KEY)),
            (leaf, Error::NotCa(TLS_CRT)),
        ] {
            assert_eq!(read_supplied(&content).err(), Some(expected));
        }
    }

    #[test]
    fn openshifts_intermediate_goes_into_every_chain() {
        let (_, mut content) = stored(&OwnCa::new(signer(0, 1000)));
        let (wanted, life) = (profile(&["a"]), Duration::from_secs(90));
        let before = read_supplied(&content).unwrap().issue(&wanted, &key(), at(0), life).unwrap();
        content.set(INTERMEDIATE, &Certificate::join([&signer(0, 1000).certificate]));
        let ca = read_supplied(&content).unwrap();
        assert_eq!(judge(&before, &wanted, &ca, at(1)).err(), Some(super::super::Fault::ShortChain));
        let after = ca.issue(&wanted, &key(), at(0), life).unwrap();
        assert_eq!(Certificate::list(&after, TLS_CRT).unwrap().len(), 3);
    }

    #[test]
    fn a_request_is_true_or_a_wait() {
        assert_eq!(
            ["true", "0s", "soon"].map(requested_wait),
            [Some(REQUESTED_WAIT), Some(Duration::ZERO), None]
        );
        assert!(bad_request(&object("metadata: {annotations: {portico.dev/rotate: soon}}")).is_some());
    }
}
