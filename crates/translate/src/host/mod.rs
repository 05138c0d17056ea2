//! What a proxy does with the requests for one host, as plain data.
//!
//! ```text
//! Ingresses ─ nginx::Controller ─▶ Table ─┐
//!                                         ├─ compare ─▶ differences, each with a request that shows it
//! Gateway API objects ─ emit::gateway ─▶ Table ─┘
//! ```
//!
//! Nothing here knows a proxy by name. What is particular to one is in the table that its own module builds.

mod addresses;
mod answer;
mod automaton;
mod compare;
mod condition;
mod difference;
mod guard;
mod handling;
mod names;
mod pattern;
mod regions;
mod request;
mod rewrite;
mod single;
mod spelling;
mod table;
mod variants;

pub use addresses::Addresses;
pub use answer::{Answer, Outcome};
pub use automaton::TooComplex;
pub use compare::{compare, witnesses};
pub use condition::{Condition, Subject};
pub use difference::{Change, Difference, Harmless, Kind, Opening};
pub use guard::{DEFAULT_BODY_SIZE, Guard};
pub use handling::{Handling, RequestEdit};
pub use names::distinct_hosts;
pub use pattern::{Pattern, PatternError};
pub use request::{METHODS, Request, Scheme, UPLOAD_METHODS};
pub use rewrite::{Location, Part, Rewrite, Template};
pub use single::compare_request;
pub use spelling::{Reading, escape};
pub use table::{Action, Backend, Entry, Forward, Paths, Redirect, Services, Source, Table};
pub(crate) use variants::is_comparable;
