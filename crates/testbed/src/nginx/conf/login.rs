//! The question to an auth service, and the redirect to its sign-in page.

use std::net::SocketAddr;

use anyhow::{Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use super::shared::{Shared, digest, header_variable};
use super::syntax::Block;
use super::{Context, backend, cors, names, snippet, tls};
use crate::nginx::escaper;
use crate::nginx::layout::locations::Location;
use crate::nginx::layout::servers::Server;
use crate::nginx::values::Login;

const ESCAPED_URI: &str = "$escaped_request_uri";

/// The location's own, or else the controller's.
pub(super) fn of<'a>(location: &'a Location, context: &Context<'a>) -> Option<&'a Login> {
    match &location.annotations.login {
        None if location.annotations.global_login => context.settings.login.as_ref(),
        login => login.as_ref(),
    }
}

/// An auth service sees this path where its URL has none.
fn question_path(location: &Location) -> String {
    let kind = if location.is_exact { "Exact" } else { "Prefix" };
    format!("/_external-auth-{}-{kind}", URL_SAFE_NO_PAD.encode(&location.path))
}

fn sign_in_name(location: &Location, login: &Login) -> String {
    format!("@sign_in_{}", digest((&location.path, &login.sign_in)))
}

/// What the guarded location itself needs.
pub(super) fn guard(block: &mut Block, location: &Location, login: &Login) {
    block.add("auth_request", &[&question_path(location)]);
    block.line("auth_request_set $auth_cookie $upstream_http_set_cookie");
    block.line(format!(
        "add_header Set-Cookie $auth_cookie {}",
        if login.always_set_cookie { "always" } else { "" }
    ));
    for (number, name) in login.response_headers.iter().enumerate() {
        let variable = format!("$authHeader{number}");
        block.add("auth_request_set", &[&variable, &header_variable("upstream_http", name)]);
        block.add(&backend::set_header(location), &[name, &variable]);
    }
    if login.sign_in.is_some() {
        block.add("error_page", &["401", "=", &sign_in_name(location, login)]);
    }
}

/// Adds to a server the inner location that asks the auth service.
pub(super) fn question(
    block: &mut Block,
    (host, server): (&str, &Server),
    location: &Location,
    login: &Login,
    context: &Context,
    shared: &mut Shared,
) -> Result<()> {
    let (url, path) = (&login.url, question_path(location));
    ensure!(!url.rest.contains(ESCAPED_URI), "the test bed's nginx lacks {ESCAPED_URI} in an auth URL");
    let mut inner = Block::of("internal", &[]);
    backend::buffers(&mut inner, location, login.cache_key.is_some());
    if let Some(key) = &login.cache_key {
        inner.add("proxy_cache", &[super::AUTH_CACHE]);
        inner.add("proxy_cache_key", &[&format!("{host}{path}{key}")]);
        for duration in &login.cache_durations {
            inner.line(format!("proxy_cache_valid {duration}"));
        }
    }
    inner.line("proxy_intercept_errors off");
    inner.line("proxy_pass_request_body off");
    if let Some(method) = &login.method {
        inner.add("proxy_method", &[method]);
    }
    let mut headers = question_headers(login, &backend::forwarded_for(context, shared));
    headers.extend(tls::client_headers(server).into_iter().map(|(name, value)| (name.into(), value.into())));
    headers.extend(login.request_headers.clone());
    for (name, value) in headers {
        inner.add("proxy_set_header", &[&name, &value]);
    }
    let snippet = snippet::read(login.snippet.as_deref())?;
    inner.line("proxy_ssl_server_name on");
    if !snippet.contains("proxy_ssl_name") {
        inner.add("proxy_ssl_name", &[&url.host]);
    }
    // It is the default of the nginx in ingress-nginx, but not of this one.
    if !snippet.0.iter().any(|directive| directive.argument(0).eq_ignore_ascii_case("connection")) {
        inner.line("proxy_set_header Connection close");
    }
    let address = names::resolve(&mut inner, url, context, shared);
    inner.append(snippet);
    inner.add("proxy_pass", &[&format!("{}://{address}{}", url.scheme, url.rest)]);
    block.nest("location", &["=", &path], inner);
    Ok(())
}

fn question_headers(login: &Login, forwarded_for: &str) -> Vec<(String, String)> {
    let mut headers = vec![
        ("Host", login.url.host.as_str()),
        ("Content-Length", ""),
        ("X-Forwarded-Proto", ""),
        ("X-Forwarded-For", forwarded_for),
        ("X-Real-IP", "$remote_addr"),
        ("X-Request-ID", "$req_id"),
        ("X-Sent-From", "nginx-ingress-controller"),
        ("X-Original-URL", "$scheme://$http_host$request_uri"),
        ("X-Original-Method", "$request_method"),
        ("X-Auth-Request-Redirect", login.request_redirect.as_deref().unwrap_or("$request_uri")),
    ];
    if login.method.is_some() {
        headers.extend([("X-Original-URI", "$request_uri"), ("X-Scheme", "$pass_access_scheme")]);
    }
    headers.into_iter().map(|(name, value)| (name.into(), value.into())).collect()
}

/// Adds to a server the locations that turn a 401 into a redirect.
pub(super) fn sign_in(block: &mut Block, location: &Location, login: &Login, escaper: SocketAddr) {
    let Some(url) = &login.sign_in else { return };
    let (name, url) = (sign_in_name(location, login), with_return_url(url, login));
    let mut redirect = Block::of("add_header", &["Set-Cookie", "$auth_cookie"]);
    if let Some(cors) = &location.annotations.cors {
        cors::write(&mut redirect, cors);
    }
    redirect.add("set", &[ESCAPED_URI, &header_variable("upstream_http", escaper::ESCAPED)]);
    redirect.add("return", &["302", &url]);
    let last = format!("{name}_escaped");
    block.nest("location", &[&last], redirect);

    let mut detour = Block::default();
    detour.line("proxy_pass_request_headers off");
    detour.line("proxy_pass_request_body off");
    detour.line("proxy_buffer_size 32k");
    detour.line("proxy_buffers 4 32k");
    for (header, value) in [("Content-Length", ""), (escaper::TEXT, "$request_uri"), (escaper::NEXT, &last)] {
        detour.add("proxy_set_header", &[header, value]);
    }
    detour.line("proxy_method GET");
    detour.line(format!("proxy_pass http://{escaper}"));
    block.nest("location", &[&name], detour);
}

/// Appends the page that was asked for, unless the URL has a value for that parameter.
fn with_return_url(url: &str, login: &Login) -> String {
    let parameter = login.return_parameter.as_deref().unwrap_or("rd");
    let query = url.split_once('?').map_or("", |(_, query)| query);
    let pairs = query.split('&').filter(|pair| !pair.is_empty());
    let pairs: Vec<_> = pairs.map(|pair| pair.split_once('=').unwrap_or((pair, ""))).collect();
    if pairs.iter().find(|(name, _)| *name == parameter).is_some_and(|(_, value)| !value.is_empty()) {
        return url.into();
    }
    let separator = if pairs.is_empty() { '?' } else { '&' };
    format!("{url}{separator}{parameter}=$pass_access_scheme://$http_host{ESCAPED_URI}")
}
