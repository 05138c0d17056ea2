//! Which snippets the test bed takes. None may make nginx read a file, look up a name or contact a server.

use anyhow::{Context, Result, bail, ensure};

use super::shared::OURS;
use super::syntax::{Block, Directive};
use crate::nginx::catalogue::is_network;

const DIRECTIVES: &str = "absolute_redirect add_header allow auth_basic auth_request_set break charset
    chunked_transfer_encoding default_type deny error_page etag expires if ignore_invalid_headers internal
    large_client_header_buffers limit_except location log_not_found merge_slashes more_clear_headers
    more_clear_input_headers more_set_headers more_set_input_headers port_in_redirect real_ip_header
    real_ip_recursive return rewrite satisfy send_timeout sendfile server_tokens set tcp_nodelay tcp_nopush
    underscores_in_headers client_body_buffer_size client_body_timeout client_header_buffer_size
    client_header_timeout client_max_body_size grpc_hide_header grpc_read_timeout grpc_send_timeout
    grpc_set_header grpc_socket_keepalive proxy_buffer_size proxy_buffering proxy_buffers proxy_busy_buffers_size
    proxy_cache_bypass proxy_connect_timeout proxy_hide_header proxy_http_version proxy_ignore_client_abort
    proxy_ignore_headers proxy_intercept_errors proxy_max_temp_file_size proxy_method proxy_no_cache
    proxy_pass_header proxy_pass_request_body proxy_pass_request_headers proxy_read_timeout proxy_redirect
    proxy_request_buffering proxy_send_timeout proxy_set_header proxy_socket_keepalive proxy_ssl_name
    proxy_ssl_server_name";

/// Every directive whose name starts with one of these.
const FAMILIES: [&str; 8] = [
    "gzip",
    "keepalive_",
    "limit_conn",
    "limit_rate",
    "limit_req",
    "proxy_cookie_",
    "proxy_next_",
    "sub_filter",
];

pub(super) fn read(text: Option<&str>) -> Result<Block> {
    let text = text.unwrap_or_default();
    let block = Block::parse(text).with_context(|| format!("cannot read the snippet {text:?}"))?;
    check(&block, None).with_context(|| format!("the test bed's nginx cannot run the snippet {text:?}"))?;
    Ok(block)
}

fn check(block: &Block, parent: Option<&str>) -> Result<()> {
    for directive in &block.0 {
        let name = directive.name.as_str();
        let mentions =
            |variable| directive.arguments.iter().any(|word| word.replace("${", "$").contains(variable));
        for variable in [OURS, "$escaped_request_uri"] {
            ensure!(!mentions(variable), "it lacks {variable} there");
        }
        match parent {
            Some("map" | "geo") => ensure!(name != "include", "it lacks include"),
            _ => check_directive(directive, parent)?,
        }
        if let Some(inner) = &directive.block {
            check(inner, Some(name))?;
        }
    }
    Ok(())
}

fn check_directive(directive: &Directive, parent: Option<&str>) -> Result<()> {
    let (name, first) = (directive.name.as_str(), directive.argument(0));
    let is_known = match name {
        "map" | "geo" => true,
        "access_log" | "auth_request" => first == "off",
        "set_real_ip_from" => is_network(first),
        "set" => first != "$proxy_upstream_name",
        _ => {
            DIRECTIVES.split_whitespace().any(|known| known == name)
                || FAMILIES.iter().any(|family| name.starts_with(family))
        }
    };
    ensure!(is_known, "it lacks {name} {first}");
    if parent == Some("if") && (breaks(directive) || name.ends_with("_input_headers")) {
        bail!("it lacks this {name} inside an if");
    }
    if name.starts_with("more_") {
        let is_special =
            |word: &String| word.starts_with('-') || word.trim_end_matches([':', ' ']).ends_with('*');
        let has_value =
            |word: &String| word.split_once(':').is_some_and(|(_, value)| !value.trim().is_empty());
        let special = directive.arguments.iter().find(|word| is_special(word) && !has_value(word));
        ensure!(special.is_none(), "it lacks the options and wildcards of {name}");
    }
    Ok(())
}

/// Whether no `set`, `if` or `return` runs after it, once it applies.
pub(super) fn breaks(directive: &Directive) -> bool {
    directive.name == "break" || (directive.name == "rewrite" && directive.argument(2) == "break")
}
