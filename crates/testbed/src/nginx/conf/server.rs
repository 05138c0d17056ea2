//! One host.

use anyhow::{Context as _, Result};

use super::shared::Shared;
use super::syntax::Block;
use super::{Context, error_pages, location, login, lua, snippet, tls};
use crate::nginx::layout::locations::Location;
use crate::nginx::layout::servers::{CATCH_ALL, Server};

pub(super) fn write(host: &str, server: &Server, context: &Context, shared: &mut Shared) -> Result<Block> {
    let mut block = start(host, &server.aliases, context, shared)?;
    if context.settings.http2 {
        block.line("http2 on");
    }
    if tls::is_broken(server) {
        block.line("return 403");
    } else {
        tls::server(&mut block, server, shared);
        let snippet =
            server.ingresses.iter().find_map(|ingress| ingress.annotations.server_snippet.as_deref());
        block.append(snippet::read(snippet)?);
        locations(&mut block, (host, server), context, shared)?;
    }
    if host == CATCH_ALL {
        block.nest("location", &["/healthz"], Block::of("return", &["200"]));
        block.nest("location", &["/nginx_status"], Block::parse("allow 127.0.0.1; deny all; stub_status;")?);
    }
    block.append(snippet::read(context.settings.server_snippet.as_deref())?);
    error_pages::serve(&mut block, server, context);
    Ok(block)
}

/// The server that `from-to-www-redirect` adds. Its URL always has a port.
pub(super) fn www_redirect(from: &str, to: &str, context: &Context, shared: &mut Shared) -> Result<Block> {
    let mut block = start(from, &[], context, shared)?;
    let (scheme, port) = (lua::scheme(context, shared), lua::port(context, shared));
    let url = format!("{scheme}://{to}:{port}{}", lua::uri_without_final_slash(shared));
    block.add("return", &[&context.settings.redirect_status.to_string(), &url]);
    Ok(block)
}

/// Its names, its listeners, and the clients that every host refuses.
fn start(host: &str, aliases: &[String], context: &Context, shared: &mut Shared) -> Result<Block> {
    // As a pattern, a wildcard covers one label, and yields to an alias with nginx's own kind of wildcard.
    let name = match host.strip_prefix("*.") {
        Some(parent) => format!(r"~^(?<subdomain>[\w-]+)\.{}$", parent.replace('.', r"\.")),
        None => host.into(),
    };
    let names: Vec<_> = [&name].into_iter().chain(aliases).map(String::as_str).collect();
    let mut block = Block::of("server_name", &names);
    let default = if host == CATCH_ALL { "default_server" } else { "" };
    block.line(format!("listen {} {default}", context.addresses.http));
    block.line(format!("listen {} ssl {default}", context.addresses.tls));
    let settings = context.settings;
    for (header, blocked) in
        [("$http_user_agent", &settings.blocked_agents), ("$http_referer", &settings.blocked_referers)]
    {
        let mut entries = Vec::new();
        for text in blocked {
            // Each may be quoted.
            let parsed =
                Block::parse(&format!("{text};"))?.0.pop().filter(|entry| entry.arguments.is_empty());
            entries.push((parsed.with_context(|| format!("nginx would refuse to block {text}"))?.name, "1"));
        }
        if !entries.is_empty() {
            block.when(&[&shared.map(header, &entries, "")], Block::of("return", &["403"]));
        }
    }
    Ok(block)
}

fn locations(
    block: &mut Block,
    (host, server): (&str, &Server),
    context: &Context,
    shared: &mut Shared,
) -> Result<()> {
    // One pattern makes patterns of all, even of the exact paths. The first to match wins, and none has an end.
    let are_patterns = server.locations.iter().any(Location::is_pattern);
    for location in &server.locations {
        if let Some(root) = &location.annotations.rewrite.app_root {
            // It is the host's, so it comes before everything in any location.
            block.when(
                &["$uri", "=", "/"],
                Block::of("return", &["302", &format!("$scheme://$http_host{root}")]),
            );
        }
        if let Some(login) = login::of(location, context) {
            login::question(block, (host, server), location, login, context, shared)?;
            if !location.annotations.denied {
                login::sign_in(block, location, login, context.addresses.escaper);
            }
        }
        let (path, pattern) = (location.path.as_str(), format!("^{}", location.path));
        let selector: &[&str] = match (are_patterns, location.is_exact) {
            (true, _) => &["~*", &pattern],
            (false, true) => &["=", path],
            (false, false) => &[path],
        };
        block.nest("location", selector, location::write((host, server), location, context, shared)?);
    }
    Ok(())
}
