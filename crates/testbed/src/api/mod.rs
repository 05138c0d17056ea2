//! Talking to an API server in YAML and JSON.

pub(crate) mod client;
pub(crate) mod crds;
pub(crate) mod discovery;
pub(crate) mod manifest;
mod tools;
mod waits;
