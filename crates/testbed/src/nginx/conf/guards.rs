//! Address lists, passwords and limits.

use super::shared::{Shared, digest};
use super::syntax::Block;
use super::{Context, backend, login};
use crate::nginx::layout::locations::Location;

pub(super) fn write(block: &mut Block, location: &Location, context: &Context, shared: &mut Shared) {
    let annotations = &location.annotations;
    // A location with a list of its own loses the controller's `block-cidrs`.
    for network in &annotations.deny {
        block.add("deny", &[network]);
    }
    for network in &annotations.allow {
        block.add("allow", &[network]);
    }
    if !annotations.allow.is_empty() {
        block.line("deny all");
    }
    if !location.is_among(&context.settings.no_auth_paths) {
        if let Some(login) = login::of(location, context) {
            login::guard(block, location, login);
        }
        if let Some(basic) = &annotations.basic_auth {
            block.add("auth_basic", &[&basic.realm]);
            block.add("auth_basic_user_file", &[&shared.file(&as_under_musl(&basic.htpasswd))]);
            block.add(&backend::set_header(location), &["Authorization", ""]);
        }
    }
    if let Some(mode) = &annotations.satisfy {
        block.line(format!("satisfy {mode}"));
    }
    limits(block, location, context, shared);
}

/// The C library in ingress-nginx's image takes what is no hash for a wrong password, where others fail with 500.
fn as_under_musl(htpasswd: &str) -> String {
    let is_hash = |text: &str| {
        text.starts_with(['$', '{']) || text.split(':').next().is_some_and(|des| des.len() == 13)
    };
    let line = |line: &str| match line.split_once(':') {
        Some((user, hash)) if !is_hash(hash) => format!("{user}:{{SHA}}\n"),
        _ => format!("{line}\n"),
    };
    htpasswd.lines().map(line).collect()
}

/// An Ingress counts all its hosts and paths together.
fn limits(block: &mut Block, location: &Location, context: &Context, shared: &mut Shared) {
    let (Some(ingress), limits) = (location.ingress, &location.annotations.limits) else { return };
    let mut key = context.settings.limit_key.clone();
    if !limits.exempt.is_empty() {
        let mut exempt = Block::default();
        for network in &limits.exempt {
            exempt.add(network, &["1"]);
        }
        let is_exempt = shared.variable("geo", "$remote_addr", exempt);
        key = shared.map(&is_exempt, &[("1", "")], &key);
    }
    // nginx refuses to reload a zone with another key.
    let zone = |kind: &str| format!("{kind}_{}", digest((&ingress.uid, &key)));
    if limits.connections > 0 {
        let name = zone("connections");
        shared.declare(&name, || Block::of("limit_conn_zone", &[&key, &format!("zone={name}:1m")]));
        block.line(format!("limit_conn {name} {}", limits.connections));
    }
    for (unit, rate) in [("s", limits.per_second), ("m", limits.per_minute)] {
        if rate > 0 {
            let (name, burst) = (zone(unit), rate.saturating_mul(limits.burst_multiplier));
            let arguments = [&key, &format!("zone={name}:1m"), &format!("rate={rate}r/{unit}")];
            shared.declare(&name, || Block::of("limit_req_zone", &arguments.map(String::as_str)));
            block.line(format!("limit_req zone={name} burst={burst} nodelay"));
        }
    }
    for (directive, kilobytes) in
        [("limit_rate", limits.kilobytes_per_second), ("limit_rate_after", limits.free_kilobytes)]
    {
        if kilobytes > 0 {
            block.line(format!("{directive} {kilobytes}k"));
        }
    }
}
