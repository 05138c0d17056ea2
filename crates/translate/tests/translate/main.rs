//! Every input under `testdata`, through every target.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod compare;
mod conditions;
mod envoy;
mod envoy_table;
mod fields;
mod golden;
mod hosts;
mod merging;
mod nginx;
mod support;
mod table;
mod tables;
