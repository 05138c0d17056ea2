//! What is wrong with a file, and where.

use std::{fmt, sync::Arc};

use serde::de;

/// One or more faults, each with its file, line and field where those are known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Error(Vec<(Arc<str>, Fault)>);

impl Error {
    pub(super) fn and(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (i, (file, fault)) in self.0.iter().enumerate() {
            write!(f, "{}{file}", if i == 0 { "" } else { "\n" })?;
            if let Some(line) = fault.line {
                write!(f, ":{line}")?;
            }
            if !fault.field.is_empty() {
                write!(f, ": {}", fault.field)?;
            }
            write!(f, ": {fault}")?;
        }
        Ok(())
    }
}

impl std::error::Error for Error {}

/// A fault that learns its place as it travels up the tree.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub(super) struct Fault {
    line: Option<u64>,
    field: String,
    message: String,
}

impl Fault {
    pub(super) fn new(message: impl Into<String>) -> Self {
        Self { line: None, field: String::new(), message: message.into() }
    }

    pub(super) fn at(line: u64, message: impl Into<String>) -> Self {
        Self::new(message).or_at(line)
    }

    /// Gives it a line, unless it has a closer one.
    pub(super) fn or_at(mut self, line: u64) -> Self {
        self.line = self.line.or((line > 0).then_some(line));
        self
    }

    /// Puts a key or an `[index]` in front of its field.
    pub(super) fn under(mut self, parent: &str) -> Self {
        let dot = if self.field.is_empty() || self.field.starts_with('[') { "" } else { "." };
        self.field = format!("{parent}{dot}{}", self.field);
        self
    }

    pub(super) fn in_file(self, file: &Arc<str>) -> Error {
        Error(vec![(Arc::clone(file), self)])
    }
}

/// The nearest of `known` to a misspelt word, or else all of them.
fn hint(word: &str, known: &[&str]) -> String {
    let likeness = |name: &str| strsim::jaro_winkler(&word.to_lowercase(), &name.to_lowercase());
    let nearest = known.iter().map(|name| (likeness(name), name)).max_by(|a, b| a.0.total_cmp(&b.0));
    match nearest {
        Some((likeness, name)) if likeness > 0.8 => format!("did you mean {name:?}?"),
        _ => format!("expected one of {}", known.join(", ")),
    }
}

impl de::Error for Fault {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::new(message.to_string())
    }

    fn invalid_type(found: de::Unexpected<'_>, expected: &dyn de::Expected) -> Self {
        use de::Unexpected::{Bool, Float, Map, Seq, Signed, Unsigned};
        let expected = match expected.to_string() {
            name if name.starts_with("struct ") => "a map".to_owned(),
            name if name == "i32" || name == "i64" => "a whole number".to_owned(),
            name if name == "a sequence" => "a list".to_owned(),
            name => name,
        };
        Self::new(match found {
            Bool(_) | Signed(_) | Unsigned(_) | Float(_) if expected == "a string" => {
                format!("expected a string, found {found}; put it in quotes")
            }
            Seq => format!("expected {expected}, found a list"),
            Map => format!("expected {expected}, found a map"),
            _ => format!("expected {expected}, found {found}"),
        })
    }

    fn unknown_variant(variant: &str, known: &'static [&'static str]) -> Self {
        Self::new(format!("unknown value {variant:?}; {}", hint(variant, known)))
    }

    fn unknown_field(field: &str, known: &'static [&'static str]) -> Self {
        Self::new(format!("unknown field; {}", hint(field, known)))
    }

    fn missing_field(field: &'static str) -> Self {
        Self::new("missing; it is required").under(field)
    }
}
