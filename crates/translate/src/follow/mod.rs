//! A followed Ingress's twin, as a function of its hosts' tables and its annotations.

mod conducts;
mod followed;
mod hold;
mod omit;
mod rules;
mod twin;

pub use followed::{Built, Followed, OnHost};
pub use hold::{Cause, Hold, Limit};
