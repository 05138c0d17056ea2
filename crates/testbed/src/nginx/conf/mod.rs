//! Writes nginx's configuration.

mod backend;
mod balancer;
mod cors;
mod error_pages;
mod guards;
mod headers_more;
mod location;
mod login;
mod lua;
mod names;
mod server;
mod shared;
mod snippet;
mod syntax;
mod tls;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use k8s_openapi::jiff::Timestamp;

use self::shared::Shared;
use self::syntax::Block;
use super::cluster::Cluster;
use super::layout::Layout;
use super::layout::upstreams::NOT_FOUND;
use super::options::{Addresses, Options};
use super::settings::Settings;

/// An upstream that fails without a connection.
const NOWHERE: &str = "nowhere";
const AUTH_CACHE: &str = "auth_cache";

/// All that the configuration depends on.
pub(super) struct Context<'a> {
    pub(super) layout: &'a Layout<'a>,
    pub(super) settings: &'a Settings,
    pub(super) cluster: &'a Cluster,
    pub(super) options: &'a Options,
    pub(super) addresses: Addresses,
    /// What a cookie's `Expires` counts from, since nginx cannot add to a time.
    pub(super) started: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Configuration {
    pub(super) text: String,
    /// Those that the text names.
    pub(super) files: BTreeMap<PathBuf, String>,
}

impl Context<'_> {
    /// The headers in a ConfigMap that a setting names.
    fn headers_in(&self, reference: Option<&str>) -> BTreeMap<String, String> {
        reference.and_then(|reference| self.cluster.config_map(reference)).unwrap_or_default()
    }
}

impl Configuration {
    /// Fails for a snippet that the test bed cannot run. `folder` is nginx's own.
    pub(super) fn new(context: &Context, folder: &Path) -> Result<Self> {
        let mut shared = Shared::new(folder);
        let mut http = defaults(context, &mut shared)?;
        for (from, to) in &context.layout.www_redirects {
            http.nest("server", &[], server::www_redirect(from, to, context, &mut shared)?);
        }
        for (host, server) in &context.layout.servers {
            let block = server::write(host, server, context, &mut shared);
            http.nest("server", &[], block.with_context(|| format!("on the host {host}"))?);
        }
        headers_more::lower(&mut http, &mut shared);
        http.append(shared.declarations());
        http.nest(
            "server",
            &[],
            Block::parse(&format!("listen {}; return 404;", context.addresses.not_found))?,
        );
        Ok(Self { text: whole(http)?, files: shared.files })
    }

    /// One that closes every connection without an answer.
    pub(super) fn closed(addresses: Addresses) -> Result<Self> {
        let Addresses { http, tls, .. } = addresses;
        let server =
            format!("server {{ listen {http}; listen {tls} ssl; ssl_reject_handshake on; return 444; }}");
        Ok(Self { text: whole(Block::parse(&server)?)?, files: BTreeMap::new() })
    }
}

/// Its paths are relative to nginx's folder.
fn whole(http: Block) -> Result<String> {
    let mut main = Block::parse(
        "daemon off; pid nginx.pid; error_log stderr notice; worker_processes 1; events { worker_connections 1000; }",
    )?;
    if rustix::process::geteuid().is_root() {
        // Or the worker would become nobody, who cannot read the folder.
        main.line("user root");
    }
    let mut all = Block::parse(
        "access_log off; uninitialized_variable_warn off;
        map_hash_bucket_size 512; map_hash_max_size 65536;
        server_names_hash_bucket_size 512; server_names_hash_max_size 65536;
        variables_hash_bucket_size 512; variables_hash_max_size 65536; proxy_headers_hash_bucket_size 256;",
    )?;
    for kind in ["client_body", "fastcgi", "proxy", "scgi", "uwsgi"] {
        all.line(format!("{kind}_temp_path {kind}"));
    }
    all.append(http);
    main.nest("http", &[], all);
    Ok(main.to_string())
}

/// What holds for every host.
fn defaults(context: &Context, shared: &mut Shared) -> Result<Block> {
    let settings = context.settings;
    let mut http = Block::parse(&format!(
        r#"port_in_redirect off; proxy_ssl_name upstream_balancer;
        upstream {NOWHERE} {{ server {} down; }}
        proxy_cache_path cache keys_zone={AUTH_CACHE}:1m;
        geo $literal_dollar {{ default "$"; }}
        map $http_upgrade $connection_upgrade {{ "" ""; default upgrade; }}
        map $http_x_request_id $req_id {{ "" "{}"; default $http_x_request_id; }}"#,
        context.addresses.not_found,
        if settings.forwarding.makes_request_id { "$request_id" } else { "" },
    ))?;
    for directive in &settings.directives {
        http.line(directive);
    }
    if settings.forwarding.real_ip {
        http.add("real_ip_header", &[&settings.forwarding.for_header]);
        http.line("real_ip_recursive on");
        for network in &settings.forwarding.proxies {
            http.add("set_real_ip_from", &[network]);
        }
    }
    for network in &settings.blocked_networks {
        http.add("deny", &[network]);
    }
    for (name, value) in context.headers_in(settings.response_headers.as_deref()) {
        http.add("more_set_headers", &[&format!("{name}: {value}")]);
    }
    for name in &settings.hidden_headers {
        http.add("proxy_hide_header", &[name]);
    }
    if settings.passes_server_header {
        http.line("proxy_pass_header Server");
    }
    if settings.relative_redirects {
        http.line("absolute_redirect off");
    }
    error_pages::catch(&mut http, NOT_FOUND, &settings.error_pages, settings.keeps_backend_errors);
    http.append(snippet::read(settings.http_snippet.as_deref())?);
    tls::certificates(&mut http, context, shared);
    lua::declare(&mut http, context);
    Ok(http)
}
