//! What recent writes teach about the next one. An entry lasts only while it matters.

use std::{collections::HashMap, sync::Mutex, time::Duration};

use tokio::time::Instant;

use crate::{Error, Key, backoff, lock};

/// Repairs in quick succession that still count as bad luck rather than a rival.
const FREE_REPAIRS: u32 = 10;
/// A repair that lasts this long ends the fight.
const RESET_AFTER: Duration = Duration::from_secs(30);
const FIRST_HOLD: Duration = Duration::from_secs(1);
const LAST_HOLD: Duration = Duration::from_mins(2);

/// Bounds the memory of objects that have since been deleted.
const FUTILITY_LASTS: Duration = Duration::from_hours(24);

pub(super) enum Advice {
    Write,
    Settled,
    Hold(Error),
}

enum Trouble {
    /// The server refused the write to this version.
    Refused {
        version: String,
        error: Error,
    },
    /// The write gave this version, which still differs.
    Futile {
        version: String,
    },
    Repaired,
}

struct Setback {
    stamp: String,
    trouble: Trouble,
    count: u32,
    until: Instant,
}

impl Setback {
    fn matters(&self, now: Instant) -> bool {
        match self.trouble {
            Trouble::Futile { .. } => now < self.until + FUTILITY_LASTS,
            Trouble::Refused { .. } => now < self.until + LAST_HOLD,
            Trouble::Repaired => now < self.until + RESET_AFTER,
        }
    }
}

#[derive(Default)]
pub(super) struct History(Mutex<HashMap<(String, Key), Setback>>);

/// A write that may come again.
pub(super) struct Subject<'a> {
    /// Sets apart the writes to one key that are judged separately.
    pub(super) channel: &'a str,
    pub(super) key: &'a Key,
    /// Identifies the content. New content gets a fresh start.
    pub(super) stamp: &'a str,
}

impl Subject<'_> {
    fn id(&self) -> (String, Key) {
        (self.channel.to_owned(), self.key.clone())
    }
}

impl History {
    /// What to do about a write to the given version of the object.
    pub(super) fn advise(&self, subject: &Subject<'_>, version: &str) -> Advice {
        let entries = lock(&self.0);
        let Some(entry) = entries.get(&subject.id()).filter(|entry| entry.stamp == subject.stamp) else {
            return Advice::Write;
        };
        let held = Instant::now() < entry.until;
        match &entry.trouble {
            Trouble::Futile { version: futile } if futile == version => Advice::Settled,
            Trouble::Refused { version: refused, error } if held && refused == version => {
                Advice::Hold(error.clone())
            }
            Trouble::Repaired if held => Advice::Hold(Error::Contested),
            _ => Advice::Write,
        }
    }

    pub(super) fn wrote(&self, subject: &Subject<'_>, futile_at: Option<&str>) {
        let trouble =
            futile_at.map_or(Trouble::Repaired, |version| Trouble::Futile { version: version.to_owned() });
        self.note(subject, trouble, FREE_REPAIRS);
    }

    pub(super) fn refused(&self, subject: &Subject<'_>, version: &str, error: &Error) {
        self.note(subject, Trouble::Refused { version: version.to_owned(), error: error.clone() }, 0);
    }

    pub(super) fn forget(&self, subject: &Subject<'_>) {
        lock(&self.0).remove(&subject.id());
    }

    fn note(&self, subject: &Subject<'_>, trouble: Trouble, free: u32) {
        let now = Instant::now();
        let mut entries = lock(&self.0);
        if entries.len() == entries.capacity() {
            entries.retain(|_, entry| entry.matters(now));
            let room = entries.len();
            entries.reserve(room);
        }
        let continues = |earlier: &&Setback| {
            earlier.stamp == subject.stamp
                && std::mem::discriminant(&earlier.trouble) == std::mem::discriminant(&trouble)
                && earlier.matters(now)
        };
        let count = entries.get(&subject.id()).filter(continues).map_or(0, |earlier| earlier.count + 1);
        let hold = count
            .checked_sub(free)
            .map_or(Duration::ZERO, |over| backoff::delay(FIRST_HOLD, LAST_HOLD, over));
        entries.insert(
            subject.id(),
            Setback { stamp: subject.stamp.to_owned(), trouble, count, until: now + hold },
        );
    }
}
