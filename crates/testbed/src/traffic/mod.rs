//! Real requests: a client, a route controller and a backend.

pub(crate) mod backend;
pub(crate) mod load;
pub(crate) mod request;
pub(crate) mod traefik;
