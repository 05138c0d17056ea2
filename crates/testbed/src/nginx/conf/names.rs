//! Stands in for DNS, so that the host in an auth URL is never looked up, and leads only to loopback.

use std::collections::BTreeMap;

use kube::ResourceExt;

use super::shared::{Shared, literal};
use super::syntax::Block;
use super::{Context, NOWHERE};
use crate::nginx::layout::upstreams::{address, ports};
use crate::nginx::values::Url;

const ASKED: &str = "$bed_authority";
const FOUND: &str = "$bed_address";

/// Knows the cluster's Services, the names that the test gave, and nginx's own hosts, which still point at it.
fn table(context: &Context) -> Block {
    let mut known = BTreeMap::new();
    let mut patterns =
        vec![(r"~^(?<bed_loopback>127(\.\d{1,3}){3}:\d+)$".to_owned(), "$bed_loopback".to_owned())];
    let listeners = [(80, context.addresses.http), (443, context.addresses.https)];
    for (host, server) in &context.layout.servers {
        for name in server.aliases.iter().chain([host]) {
            for (port, address) in listeners {
                if let Some(parent) = name.strip_prefix("*.") {
                    patterns.push((format!(r"~^[^.]+\.\Q{parent}\E:{port}$"), address.to_string()));
                } else {
                    known.insert(format!("{}:{port}", name.to_lowercase()), address);
                }
            }
        }
    }
    for service in &context.cluster.services {
        // nginx has no search list, so a shorter name finds nothing.
        let name =
            format!("{}.{}.svc.cluster.local", service.name_any(), service.namespace().unwrap_or_default());
        for address in ports(service).iter().filter_map(|port| address(service, port)) {
            known.insert(format!("{name}:{}", address.port()), address);
        }
    }
    known.extend(context.options.names.clone());
    let mut entries = Block::of("volatile", &[]);
    entries.add("default", &[NOWHERE]);
    for (name, address) in known {
        entries.add(&literal(&name), &[&address.to_string()]);
    }
    for (pattern, address) in patterns {
        entries.add(&pattern, &[&address]);
    }
    let mut map = Block::default();
    map.nest("map", &[ASKED, FOUND], entries);
    map
}

/// Adds to a location the look-up of a URL's host, and returns the variable for its address.
pub(super) fn resolve(block: &mut Block, url: &Url, context: &Context, shared: &mut Shared) -> &'static str {
    shared.declare(FOUND, || table(context));
    let port = url.port.as_deref().unwrap_or(if url.scheme == "https" { "443" } else { "80" });
    block.add("set", &[ASKED, &format!("{}:{port}", url.host)]);
    FOUND
}
