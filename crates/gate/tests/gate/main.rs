//! The gate, between a stand-in Gateway and stand-in auth services on loopback.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod bounds;
mod envoy;
mod real_envoy;
mod support;
mod traefik;
