//! What recent writes teach about the next one. An entry lasts only while it matters.

use std::{collections::HashMap, sync::Mutex, time::Duration};

use tokio::time::Instant;

use crate::{Difference, Error, Intent, Key, Kind, backoff, lock};

/// Repairs in quick succession that still count as bad luck rather than a rival.
const FREE_REPAIRS: u32 = 10;
/// A repair that lasts this long ends the fight.
const TRUCE: Duration = Duration::from_secs(30);
const FIRST_HOLD: Duration = Duration::from_secs(1);
const LAST_HOLD: Duration = Duration::from_mins(2);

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

struct Entry {
    stamp: String,
    trouble: Trouble,
    count: u32,
    until: Instant,
}

impl Entry {
    fn matters(&self, now: Instant) -> bool {
        match self.trouble {
            Trouble::Futile { .. } => true,
            Trouble::Refused { .. } => now < self.until + LAST_HOLD,
            Trouble::Repaired => now < self.until + TRUCE,
        }
    }
}

#[derive(Default)]
pub(super) struct History(Mutex<HashMap<(String, Key), Entry>>);

fn id(kind: &Kind, intent: &Intent) -> (String, Key) {
    (kind.to_string(), intent.key().clone())
}

impl History {
    pub(super) fn advise(
        &self,
        kind: &Kind,
        intent: &Intent,
        difference: Difference,
        version: &str,
    ) -> Advice {
        let entries = lock(&self.0);
        let entry = if entries.is_empty() { None } else { entries.get(&id(kind, intent)) };
        let entry = entry.filter(|entry| entry.stamp == intent.stamp());
        let held = entry.is_some_and(|entry| Instant::now() < entry.until);
        match entry.map(|entry| &entry.trouble) {
            _ if difference == Difference::None => Advice::Settled,
            Some(Trouble::Futile { version: futile }) if futile == version => Advice::Settled,
            Some(Trouble::Refused { version: refused, error }) if held && refused == version => {
                Advice::Hold(error.clone())
            }
            Some(Trouble::Repaired) if held => Advice::Hold(Error::Contested),
            _ => Advice::Write,
        }
    }

    pub(super) fn wrote(&self, kind: &Kind, intent: &Intent, futile_at: Option<&str>) {
        let trouble =
            futile_at.map_or(Trouble::Repaired, |version| Trouble::Futile { version: version.to_owned() });
        self.note(kind, intent, trouble, FREE_REPAIRS);
    }

    pub(super) fn refused(&self, kind: &Kind, intent: &Intent, version: &str, error: &Error) {
        self.note(kind, intent, Trouble::Refused { version: version.to_owned(), error: error.clone() }, 0);
    }

    fn note(&self, kind: &Kind, intent: &Intent, trouble: Trouble, free: u32) {
        let now = Instant::now();
        let mut entries = lock(&self.0);
        if entries.len() == entries.capacity() {
            entries.retain(|_, entry| entry.matters(now));
            let room = entries.len();
            entries.reserve(room);
        }
        let id = id(kind, intent);
        let continues = |earlier: &&Entry| {
            earlier.stamp == intent.stamp()
                && std::mem::discriminant(&earlier.trouble) == std::mem::discriminant(&trouble)
                && earlier.matters(now)
        };
        let count = entries.get(&id).filter(continues).map_or(0, |earlier| earlier.count + 1);
        let hold = count
            .checked_sub(free)
            .map_or(Duration::ZERO, |over| backoff::delay(FIRST_HOLD, LAST_HOLD, over));
        entries.insert(id, Entry { stamp: intent.stamp().to_owned(), trouble, count, until: now + hold });
    }
}
