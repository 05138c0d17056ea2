//! The `portico` binary with no cluster. One file for each behaviour.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod apis;
mod backends;
mod completions;
mod crd_growth;
mod crowds;
mod examples;
mod explain;
mod export;
mod import;
mod logins;
mod neighbours;
mod page;
mod patterns;
mod random_exposures;
mod random_sites;
mod release;
mod rivals;
mod shared_service;
mod snippets;
mod support;
