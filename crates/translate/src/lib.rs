//! One typed [`Route`], and the ways into and out of it. There is no client, clock or live object here.
//!
//! ```text
//! Ingress ─ from_ingress ─▶ Route ─ to_exposure ─▶ Exposure
//! Ingress ─ nginx ─▶ its hosts' tables ─ follow ─▶ Route
//! Exposure ─ from_exposure ─▶ Route ─ emit ─▶ manifests, or what the target cannot express
//! ```
//!
//! This crate is internal to Portico: any release may change it.

#![allow(missing_docs, clippy::missing_errors_doc)]

pub mod annotations;
pub mod challenge;
pub mod dns;
pub mod emit;
pub mod feature;
pub mod fit;
pub mod follow;
pub mod from_exposure;
pub mod from_ingress;
pub mod guards;
pub mod host;
pub mod kinds;
pub mod names;
pub mod nginx;
pub mod passwords;
pub mod pattern;
mod problem;
pub mod route;
mod service;
pub mod to_exposure;

pub use kinds::ChildKind;
pub use problem::Problem;
pub use route::Route;
pub use service::{Backend, ServiceAddress, ServiceView};

/// The answer to a question about the cluster.
#[derive(Clone, Debug, Default)]
pub enum Lookup<T> {
    Found(T),
    Absent,
    /// There is no cluster to ask, or we may not.
    #[default]
    Unknown,
}
