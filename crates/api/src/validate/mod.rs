//! The API server's admission, offline. Lengths, counts, ranges and patterns are read from the CRDs' own
//! schemas; only the CEL rules are written a second time. A test holds the two to the same verdicts.
//!
//! The `kube-cel` crate could run those rules, but brings a parser and a dozen crates to every user of this one, and
//! does not say which port in a list is at fault.

mod class;
mod exposure;
mod metadata;
mod openapi;
mod route;
mod service;

use std::fmt::{self, Display};

use crate::{LabelSelector, SelectorOperator};

/// A field whose value the API server would refuse.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FieldError {
    /// The field's path, as in `spec.routes[0].hosts[1]`.
    pub field: String,
    /// What is wrong with it.
    pub message: String,
}

impl Display for FieldError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.field, self.message)
    }
}

impl std::error::Error for FieldError {}

/// Ends the message for a value that the released schema admits, and so must go on admitting.
const NEVER_WORKS: &str = "the server would store it, but it could never work";

#[derive(Default)]
struct Errors(Vec<FieldError>);

impl Errors {
    fn add(&mut self, field: impl Display, message: impl Display) {
        self.0.push(FieldError { field: field.to_string(), message: message.to_string() });
    }

    fn check(&mut self, holds: bool, field: impl Display, message: impl Display) {
        if !holds {
            self.add(field, message);
        }
    }

    fn selector(&mut self, selector: Option<&LabelSelector>, field: &str) {
        for (i, requirement) in selector.iter().flat_map(|selector| &selector.match_expressions).enumerate() {
            self.check(
                matches!(requirement.operator, SelectorOperator::In | SelectorOperator::NotIn)
                    != requirement.values.is_empty(),
                format_args!("{field}.matchExpressions[{i}].values"),
                "In and NotIn need values; Exists and DoesNotExist take none",
            );
        }
    }
}
