//! What a route does to the requests that it forwards, where no entry says it: headers, time-outs, CORS and the like.
//!
//! A request that comes to the right backend by a neighbour's rule has lost all that.

use std::collections::BTreeSet;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Handling {
    pub request_edits: BTreeSet<RequestEdit>,
    /// A text for each other effect, which is the same for the same effect.
    pub others: BTreeSet<String>,
    /// Whether a rule may be added to refuse a request that would lose one of the edits. A backend may trust those.
    pub guards_edits: bool,
}

/// A header's name is in lower case.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RequestEdit {
    Set {
        header: String,
        value: String,
    },
    Add {
        header: String,
        value: String,
    },
    Remove {
        header: String,
    },
    /// What no rule can do, and so no other route does.
    Uncarried,
}

impl Handling {
    /// Whether `new` lacks one of the edits that a rule may refuse for.
    pub fn loses_an_edit_to(&self, new: &Self) -> bool {
        self.guards_edits && new.guards_edits && !self.request_edits.is_subset(&new.request_edits)
    }

    /// Of a route that is not read, and so is like no other.
    pub fn unread() -> Self {
        Self { others: ["unread".to_owned()].into(), ..Self::default() }
    }
}
