//! Directives that no field carries, but that keep no request from a backend. They hold a move, and close nothing.

use super::syntax::Directive;

/// They change only the response, the logs, or how bytes are moved. Each stands for its `NAME_…` companions too.
const FAMILIES: [&str; 32] = [
    "absolute_redirect",
    "access_log",
    "add_header",
    "add_trailer",
    "brotli",
    "charset",
    "chunked_transfer_encoding",
    "default_type",
    "error_log",
    "etag",
    "expires",
    "gzip",
    "keepalive",
    "more_clear_headers",
    "more_set_headers",
    "port_in_redirect",
    "proxy_buffer_size",
    "proxy_buffering",
    "proxy_buffers",
    "proxy_busy_buffers_size",
    "proxy_connect_timeout",
    "proxy_cookie",
    "proxy_hide_header",
    "proxy_http_version",
    "proxy_max_temp_file_size",
    "proxy_read_timeout",
    "proxy_redirect",
    "proxy_request_buffering",
    "proxy_send_timeout",
    "send_timeout",
    "server_tokens",
    "sub_filter",
];

pub(super) fn never_refuses(directive: &Directive) -> bool {
    let Some(name) = directive.words.first() else { return false };
    let is_of = |family: &&str| {
        name.strip_prefix(family).is_some_and(|rest| rest.is_empty() || rest.starts_with('_'))
    };
    // Lua can do anything.
    directive.block.is_none() && !name.contains("lua") && FAMILIES.iter().any(is_of)
}
