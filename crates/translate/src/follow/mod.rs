//! A followed Ingress's twin, as a function of its hosts' tables and its annotations.

mod hold;
mod omit;
mod rules;
mod twin;

pub use hold::{Cause, Hold, Limit};
pub use twin::{Built, Followed, OnHost};
