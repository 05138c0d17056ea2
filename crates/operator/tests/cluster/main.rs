//! The `portico` binary against a real control plane, under the chart's RBAC. One file for each behaviour.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::too_many_lines)]

mod chart;
mod demo;
mod economy;
mod fleet_faults;
mod fleet_labels;
mod fleet_placement;
mod fleet_support;
#[allow(dead_code)]
mod support;
