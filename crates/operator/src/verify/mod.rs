//! The same requests to a host's old and new address, compared. Only the command uses this, never the operator.
//!
//! ```text
//! tables, routes, --paths -> probes -> client (paced) -> compare, gateway -> report
//! ```

mod address;
mod body;
mod client;
mod compare;
mod foretold;
mod gateway;
mod odd;
mod pace;
mod paths;
mod probe;
mod probes;
mod report;
mod session;
mod target;
mod visit;

pub(crate) use address::{Address, Scheme};
pub(crate) use client::{Client, roots};
pub(crate) use pace::Pace;
pub(crate) use paths::UserPaths;
pub(crate) use report::VerifyReport;
pub(crate) use session::{Session, Subject};
pub(crate) use target::HostToVerify;
