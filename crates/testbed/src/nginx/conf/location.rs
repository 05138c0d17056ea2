//! One path of an Ingress. Its `set`, `if`, `rewrite` and `return` run in the order in which they are added here.

use anyhow::Result;

use super::headers_more::LUA_SET;
use super::lua::RewritePhase;
use super::shared::{Shared, without_variables};
use super::syntax::Block;
use super::{Context, backend, balancer, cors, error_pages, guards, snippet, tls};
use crate::nginx::annotations::proxy::Protocol;
use crate::nginx::layout::locations::Location;
use crate::nginx::layout::servers::Server;
use crate::nginx::layout::upstreams::{self, NOT_FOUND};

pub(super) fn write(
    (host, server): (&str, &Server),
    location: &Location,
    context: &Context,
    shared: &mut Shared,
) -> Result<Block> {
    let annotations = &location.annotations;
    let mut block = variables(location, shared);
    if let Some(value) = &context.settings.hsts {
        // It goes on every answer over HTTPS, whatever the certificate.
        let value = shared.map("$scheme", &[("https", value)], "$upstream_http_strict_transport_security");
        block.add(LUA_SET, &["Strict-Transport-Security", &value]);
    }
    if annotations.denied {
        block.line("return 503");
        return Ok(block);
    }
    let address = balancer::choose(&mut block, host, location, context, shared)?;
    if let Some(cors) = &annotations.cors {
        cors::write(&mut block, cors);
    }
    guards::write(&mut block, location, context, shared);
    backend::headers(&mut block, server, location, context, shared);
    backend::buffers(&mut block, location, false);
    backend::exchange(&mut block, location);
    block.append(snippet::read(annotations.snippet.as_deref())?);
    block.append(snippet::read(context.settings.location_snippet.as_deref())?);
    for (name, value) in &annotations.response_headers {
        block.add("more_set_headers", &[&without_variables(&format!("{name}: {value}"))]);
    }
    error_pages::catch(
        &mut block,
        &location.error_upstream,
        &annotations.error_pages,
        annotations.keeps_backend_errors,
    );
    if annotations.redirect.relative {
        block.line("absolute_redirect off");
    }
    if let Some((status, url)) = &annotations.redirect.to {
        block.add("return", &[&status.to_string(), url]);
    }
    if let Some(target) = annotations.rewrite.target_for(&location.path) {
        // Unlike the location's own pattern, it is not tied to the start of the path.
        block.add("rewrite", &[&format!("(?i){}", location.path), target, "break"]);
    }
    let protocol = if location.upstream == NOT_FOUND { Protocol::Http } else { annotations.protocol };
    block.line(format!("{}_pass {}://{address}", protocol.module(), protocol.scheme()));
    backend::redirects(&mut block, location);
    if let Some(tls) = &annotations.backend_tls {
        tls::backend(&mut block, tls, shared);
    }
    Ok(RewritePhase::new(location, context, shared).insert(block, shared))
}

/// Those that ingress-nginx offers to snippets, as they are before its Lua runs.
fn variables(location: &Location, shared: &mut Shared) -> Block {
    let port = shared.map("$scheme", &[("https", "443")], "80");
    let values = [
        ("$namespace", location.ingress.map_or("", |ingress| &ingress.namespace)),
        ("$ingress_name", location.ingress.map_or("", |ingress| &ingress.name)),
        ("$service_name", location.service.map_or("", |service| &service.name)),
        ("$service_port", &location.service.map(upstreams::port).unwrap_or_default()),
        ("$location_path", &without_variables(&location.written_path)),
        ("$proxy_upstream_name", &location.upstream),
        ("$proxy_host", &location.upstream),
        ("$pass_access_scheme", "$scheme"),
        ("$pass_server_port", &port),
        ("$pass_port", &port),
        ("$best_http_host", "$http_host"),
    ];
    let mut block = Block::default();
    for (name, value) in values {
        block.add("set", &[name, value]);
    }
    block
}
