use std::fmt;

use portico_api::Reason;
use portico_kit::Error;

use super::ChildKind;

/// Why something is not as asked: the field at fault, and the remedy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Problem {
    pub(crate) reason: Reason,
    pub(crate) field: String,
    pub(crate) message: String,
}

impl Problem {
    pub(crate) fn new(reason: Reason, field: impl fmt::Display, message: impl fmt::Display) -> Self {
        Self { reason, field: field.to_string(), message: message.to_string() }
    }

    pub(crate) fn unsupported(field: impl fmt::Display, message: impl fmt::Display) -> Self {
        Self::new(Reason::Unsupported, field, message)
    }

    /// What a failed write to the object of this kind and name means for the user.
    pub(crate) fn of_write(field: &str, kind: ChildKind, name: &str, error: &Error) -> Self {
        let (reason, remedy) = match error {
            Error::NotOurs { controller: None, .. } if kind.is_watched_whoever_owns_it() => {
                (Reason::Conflict, "; use another name or, unless another Exposure has it, set spec.adopt")
            }
            Error::NotOurs { .. } => (Reason::Conflict, "; use another name"),
            Error::Contested => (Reason::Conflict, "; its managedFields name the client to stop"),
            Error::Immutable(_) => {
                (Reason::Immutable, "; undo the change, or delete it to have it made anew")
            }
            Error::Terminating => (Reason::Pending, "; it is made again once its finalizers have run"),
            Error::NotServed(_) => (Reason::ApiUnavailable, "; install its CRD"),
            Error::Api { message, .. } if message.contains("field not declared in schema") => {
                (Reason::Unsupported, "; upgrade its CRD")
            }
            _ => (Reason::Rejected, ""),
        };
        Self::new(reason, field, format_args!("{kind} {name}: {error}{remedy}"))
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.field, self.message)
    }
}
