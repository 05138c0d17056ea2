//! Real requests: a client, a route controller and a backend.

pub(crate) mod auth;
pub(crate) mod backend;
pub(crate) mod gate;
pub(crate) mod load;
pub(crate) mod request;
pub(crate) mod traefik;
