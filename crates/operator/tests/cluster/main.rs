//! The `portico` binary against a real control plane, under the chart's RBAC. One file for each behaviour.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::too_many_lines)]

mod admission;
mod availability;
mod cert_ca;
mod cert_exposure;
mod cert_handover;
mod cert_keeping;
mod cert_serving;
mod cert_sources;
mod cert_support;
mod challenges;
mod chaos;
mod chaos_traffic;
mod chart;
mod commands;
#[cfg(feature = "demo")]
mod demo;
mod diff;
mod economy;
mod edits;
mod envoy_gateway;
mod fleet_cost;
mod fleet_faults;
mod fleet_labels;
mod fleet_placement;
mod fleet_support;
mod fleet_withdrawal;
mod follow;
mod follow_chart;
mod guide;
mod hostile_cluster;
mod hosts;
mod import;
mod ingress;
mod load;
mod migration;
mod moving;
mod oldest;
mod openshift;
mod parity;
mod random_hosts;
mod refusals;
mod restores;
mod route_apis;
mod service;
mod status_command;
mod support;
mod tenants;
mod throttle;
mod traefik;
mod upgrade;
mod upgrade_keys;
mod upgrade_record;
mod upgrade_support;
mod verify;
