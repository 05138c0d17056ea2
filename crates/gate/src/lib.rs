//! The gate: a Gateway calls it for its external authorisation, and it asks the real auth service as ingress-nginx
//! did.
//!
//! ```text
//! Traefik ─ forward_auth ─┐                     ┌─ question ─▶ services ─▶ the auth service
//!                         ├─ visit + ticket ─ decide                            │
//! Envoy ──── ext_authz ───┘                     └─ verdict ◀────────────────────┘
//! ```
//!
//! It keeps no list of logins. The operator seals each [`Login`] into a [`Ticket`], which the Gateway sends with every
//! request. Whatever goes wrong here is a refusal.
//!
//! This crate is internal to Portico: any release may change it.

mod decide;
mod ext_authz;
mod fault;
mod forward_auth;
mod headers;
mod keyring;
mod login;
mod metrics;
mod options;
mod question;
mod resolver;
mod server;
mod services;
pub mod template;
mod ticket;
mod turns;
mod verdict;
mod visit;

pub use ext_authz::TICKET_EXTENSION;
pub use forward_auth::FORWARD_AUTH_PATH;
pub use headers::is_about_the_connection;
pub use keyring::Keyring;
pub use login::{AuthUrl, Login};
pub use options::Options;
pub use server::serve;
pub use ticket::{Claim, GatewayKind, Key, Ticket};
