//! What a backend is sent, and how long nginx waits for it.

use super::shared::{Shared, header_variable};
use super::syntax::Block;
use super::{Context, tls};
use crate::nginx::layout::locations::Location;
use crate::nginx::layout::servers::Server;
use crate::nginx::layout::upstreams::FALLBACK;

/// What tells a server of error pages whose request it has.
pub(super) const ORIGIN_HEADERS: [(&str, &str); 6] = [
    ("X-Format", "$http_accept"),
    ("X-Namespace", "$namespace"),
    ("X-Ingress-Name", "$ingress_name"),
    ("X-Service-Name", "$service_name"),
    ("X-Service-Port", "$service_port"),
    ("X-Request-ID", "$req_id"),
];

/// The directive that sets a request header in this location.
pub(super) fn set_header(location: &Location) -> String {
    format!("{}_set_header", location.annotations.protocol.module())
}

pub(super) fn forwarded_for(context: &Context, shared: &mut Shared) -> String {
    if !context.settings.forwarding.appends_address {
        return "$remote_addr".into();
    }
    let (chain, peer) = ("$http_x_forwarded_for", "$realip_remote_addr");
    shared.map(chain, &[("", peer)], &format!("{chain}, {peer}"))
}

/// A header with an empty value is not sent, and neither is the client's of that name.
pub(super) fn headers(
    block: &mut Block,
    server: &Server,
    location: &Location,
    context: &Context,
    shared: &mut Shared,
) {
    let (annotations, forwarding) = (&location.annotations, &context.settings.forwarding);
    let client = forwarded_for(context, shared);
    let configured = context.headers_in(context.settings.request_headers.as_deref());
    let [original_for, original_host] =
        [&forwarding.for_header, &forwarding.host_header].map(|name| header_variable("http", name));
    let mut headers = vec![
        ("Host", annotations.upstream_host.as_deref().unwrap_or("$best_http_host")),
        ("Connection", annotations.connection.as_deref().unwrap_or("$connection_upgrade")),
        ("Upgrade", "$http_upgrade"),
        ("Proxy", ""),
        ("X-Request-ID", "$req_id"),
        ("X-Real-IP", "$remote_addr"),
        ("X-Forwarded-For", &client),
        ("X-Forwarded-Host", "$best_http_host"),
        ("X-Forwarded-Port", "$pass_port"),
        ("X-Forwarded-Proto", "$pass_access_scheme"),
        ("X-Forwarded-Scheme", "$pass_access_scheme"),
        ("X-Scheme", "$pass_access_scheme"),
        ("X-Original-Forwarded-For", &original_for),
        ("X-Original-Forwarded-Host", &original_host),
    ];
    if forwarding.sends_original_uri {
        headers.push(("X-Original-URI", "$request_uri"));
    }
    headers.extend(tls::client_headers(server));
    headers.extend(configured.iter().map(|(name, value)| (name.as_str(), value.as_str())));
    if location.upstream.starts_with(FALLBACK) {
        headers.push(("X-Code", "503"));
        headers.extend(ORIGIN_HEADERS);
    }
    if let Some(prefix) = &annotations.forwarded_prefix
        && annotations.rewrite.target_for(&location.path).is_some()
    {
        headers.push(("X-Forwarded-Prefix", prefix));
    }
    for (name, value) in headers {
        block.add(&set_header(location), &[name, value]);
    }
}

/// What a location shares with the question to its auth service. A size that nginx would refuse is left out.
pub(super) fn buffers(block: &mut Block, location: &Location, must_buffer: bool) {
    let proxy = &location.annotations.proxy;
    if is_size(&proxy.body_size, "kKmMgG") {
        block.line(format!("client_max_body_size {}", proxy.body_size));
    }
    if let Some(size) = location.annotations.body_buffer.as_ref().filter(|size| is_size(size, "kKmM")) {
        block.line(format!("client_body_buffer_size {size}"));
    }
    block.line(format!("proxy_buffering {}", if must_buffer { "on" } else { &proxy.buffering }));
    block.line(format!("proxy_buffer_size {}", proxy.buffer_size));
    block.line(format!("proxy_buffers {} {}", proxy.buffers, proxy.buffer_size));
    if !proxy.busy_buffers_size.is_empty() {
        block.line(format!("proxy_busy_buffers_size {}", proxy.busy_buffers_size));
    }
    block.line(format!("proxy_request_buffering {}", proxy.request_buffering));
    block.line(format!("proxy_http_version {}", proxy.http_version));
}

fn is_size(text: &str, units: &str) -> bool {
    let text = text.trim();
    let digits = text.strip_suffix(|unit| units.contains(unit)).unwrap_or(text);
    !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
}

/// Its time-outs, and the changes to its answers.
pub(super) fn exchange(block: &mut Block, location: &Location) {
    let (proxy, module) = (&location.annotations.proxy, location.annotations.protocol.module());
    for (step, seconds) in
        [("connect", proxy.connect_seconds), ("send", proxy.send_seconds), ("read", proxy.read_seconds)]
    {
        block.line(format!("proxy_{step}_timeout {seconds}s"));
        if module != "proxy" {
            block.line(format!("{module}_{step}_timeout {seconds}s"));
        }
    }
    block.line(format!("proxy_cookie_domain {}", proxy.cookie_domain));
    block.line(format!("proxy_cookie_path {}", proxy.cookie_path));
}

/// `default` goes by the name of ingress-nginx's one upstream, which no backend knows, so it is as good as `off`.
pub(super) fn redirects(block: &mut Block, location: &Location) {
    let proxy = &location.annotations.proxy;
    if ["off", "default"].contains(&proxy.redirect_from.as_str()) || proxy.redirect_to == "off" {
        block.line("proxy_redirect off");
    } else {
        block.line(format!("proxy_redirect {} {}", proxy.redirect_from, proxy.redirect_to));
    }
}
