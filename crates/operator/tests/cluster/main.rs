//! The `portico` binary against a real control plane, under the chart's RBAC. One file for each behaviour.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::too_many_lines)]

mod economy;
#[allow(dead_code)]
mod support;
