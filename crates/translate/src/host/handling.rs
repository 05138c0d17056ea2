//! What a route does to the requests that it forwards, where no entry says it: headers, time-outs, CORS and the like.
//!
//! A request that comes to the right backend by a neighbour's rule has lost all that.

use std::collections::BTreeSet;

use super::{Change, Guard, Kind, Opening};

/// Each part is a text that is the same for the same effect.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Handling {
    /// A backend may trust these, so to lose one is to lose a guard. Absent if they are not to be weighed so.
    pub request_edits: Option<BTreeSet<String>>,
    /// Everything, those edits too.
    pub effects: BTreeSet<String>,
}

impl Handling {
    /// Of a route that is not read, and so is like no other.
    pub fn unread() -> Self {
        Self { request_edits: None, effects: ["unread".to_owned()].into() }
    }

    pub(super) fn difference_to(&self, new: &Self) -> Option<Kind> {
        let edits = self.request_edits.as_ref().zip(new.request_edits.as_ref());
        if let Some(lost) = edits.and_then(|(old, new)| old.difference(new).next()) {
            // An edit is a header's name, and then what becomes of it.
            let header = lost.split(' ').next().unwrap_or_default();
            return Some(Kind::Opens(Opening::Guard(Guard::Opaque {
                name: format!("the edit of the header {header}"),
            })));
        }
        (self.effects != new.effects).then_some(Kind::Changes(Change::Handling))
    }
}
