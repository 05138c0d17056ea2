//! What a CA's Secret needs next.

use std::time::Duration;

use jiff::Timestamp;
use portico_kit::{Key, Object};

use super::{Authority, Content, between, stored};

const WARN_BEFORE_EXPIRY: Duration = Duration::from_hours(90 * 24);

#[derive(Debug, PartialEq)]
pub(crate) enum Chore {
    /// Why there is none, and will be none until something changes.
    Unavailable(String),
    Create,
    /// Someone has made its Secret, with nothing in it.
    Fill,
    /// Nothing has asked for it yet, or it is someone else's and has long to live.
    Leave,
    /// A person must act: an Event's reason and note.
    Warn(&'static str, String),
    /// It is ours, and takes its next [step](super::RotationStep).
    Rotate,
}

/// `supplied` says that `--ca-secret` names the Secret.
pub(crate) fn when_absent(key: &Key, supplied: bool, wanted: bool, has_namespace: bool) -> Chore {
    match (supplied, wanted, has_namespace) {
        (true, ..) => Chore::Unavailable(format!("Secret {key}, which --ca-secret names, does not exist")),
        (_, false, _) => Chore::Leave,
        (.., false) => {
            Chore::Unavailable(format!("cannot create the CA in Secret {key}: its namespace does not exist"))
        }
        _ => Chore::Create,
    }
}

pub(crate) fn when_present(
    secret: &Object,
    ca: Result<&Authority, &String>,
    supplied: bool,
    now: Timestamp,
) -> Chore {
    let is_blank = || secret.read::<Content>().is_ok_and(|content| content.is_blank());
    match ca.map(Authority::expires) {
        Err(_) if !supplied && !stored::is_own(secret) && is_blank() => Chore::Fill,
        Err(why) => Chore::Warn("Unreadable", format!("{why}; repair or delete it")),
        Ok(_) if !supplied && stored::is_own(secret) => Chore::Rotate,
        Ok(expires) if between(now, expires) > WARN_BEFORE_EXPIRY => Chore::Leave,
        Ok(expires) => Chore::Warn(
            "Expiring",
            format!("the CA in Secret {} expires at {expires}, and Portico does not rotate it", secret.key()),
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::{super::fixtures::*, *};

    #[test]
    fn only_our_own_ca_is_made_or_rotated() {
        const DAY: i64 = 86_400;
        let (key, ca) = (Key::new("ns", "ca"), authority(0, 100 * 86_400));
        let (ours, theirs) = (object("metadata: {labels: {portico.dev/ca: host}}"), object("metadata: {}"));
        for (action, expected) in [
            (when_absent(&key, true, true, true), "--ca-secret"),
            (when_absent(&key, false, false, false), "Leave"),
            (when_absent(&key, false, true, false), "its namespace"),
            (when_absent(&key, false, true, true), "Create"),
            (when_present(&ours, Err(&"junk".into()), false, at(0)), "Unreadable"),
            (when_present(&ours, Ok(&ca), false, at(99 * DAY)), "Rotate"),
            (when_present(&ours, Ok(&ca), true, at(0)), "Leave"),
            (when_present(&theirs, Ok(&ca), false, at(9 * DAY)), "Leave"),
            (when_present(&theirs, Ok(&ca), false, at(11 * DAY)), "Expiring"),
            (when_present(&ours, Ok(&ca), true, at(101 * DAY)), "Expiring"),
        ] {
            assert!(format!("{action:?}").contains(expected), "{action:?} is not {expected}");
        }
    }
}
