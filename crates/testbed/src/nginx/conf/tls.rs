//! TLS with clients and with backends.

use super::Context;
use super::lua::by_certificate;
use super::shared::Shared;
use super::syntax::Block;
use crate::host::pki::Identity;
use crate::nginx::annotations::tls::{BackendTls, ClientCheck, ClientTls};
use crate::nginx::layout::servers::{CATCH_ALL, Server};

/// The name in the handshake picks the certificate, whichever server it picks.
pub(super) fn certificates(http: &mut Block, context: &Context, shared: &mut Shared) {
    let mut file = |name: &str| {
        let certificate = context.layout.certificates.get(name);
        certificate.map(|certificate| shared.file(&pem(&certificate.identity))).unwrap_or_default()
    };
    let (default, files) = (file(CATCH_ALL), by_certificate(context, &mut file));
    let chosen = shared.map("$ssl_server_name", &files, &default);
    http.add("ssl_certificate", &[&chosen]);
    http.add("ssl_certificate_key", &[&chosen]);
}

fn pem(identity: &Identity) -> String {
    format!("{}\n{}\n", identity.certificate, identity.key)
}

/// Whether one of its Ingresses asks for client certificates by a Secret that cannot be used.
pub(super) fn is_broken(server: &Server) -> bool {
    server.contributors.iter().any(|ingress| matches!(ingress.annotations.client_tls, ClientTls::Broken))
}

fn client_check<'a>(server: &Server<'a>) -> Option<&'a ClientCheck> {
    server.contributors.iter().find_map(|ingress| match &ingress.annotations.client_tls {
        ClientTls::On(check) => Some(check),
        ClientTls::Off | ClientTls::Broken => None,
    })
}

/// What the first Ingress to set it decides for a whole host.
pub(super) fn server(block: &mut Block, server: &Server, shared: &mut Shared) {
    if let Some(check) = client_check(server) {
        if let Some(pattern) = &check.subject_pattern {
            let refusal = Block::of("return", &["403", "client certificate unauthorized"]);
            block.when(&["$ssl_client_s_dn", "!~", pattern], refusal);
        }
        block.add("ssl_client_certificate", &[&shared.file(&check.roots)]);
        block.line(format!("ssl_verify_client {}", check.mode));
        block.line(format!("ssl_verify_depth {}", check.depth));
        if let Some(page) = &check.error_page {
            block.line(format!("error_page 495 496 = {page}"));
        }
    }
    if let Some(tls) = server.contributors.iter().find_map(|ingress| ingress.annotations.backend_tls.as_ref())
    {
        backend(block, tls, shared);
    }
    if let Some(ciphers) = server.ingresses.iter().find_map(|ingress| ingress.annotations.ciphers.as_ref()) {
        block.line(format!("ssl_ciphers {ciphers}"));
    }
}

/// What a backend or an auth service is told of the client's certificate.
pub(super) fn client_headers(server: &Server) -> Vec<(&'static str, &'static str)> {
    let Some(check) = client_check(server) else { return Vec::new() };
    let mut headers = vec![
        ("ssl-client-verify", "$ssl_client_verify"),
        ("ssl-client-subject-dn", "$ssl_client_s_dn"),
        ("ssl-client-issuer-dn", "$ssl_client_i_dn"),
    ];
    if check.passes_certificate {
        headers.push(("ssl-client-cert", "$ssl_client_escaped_cert"));
    }
    headers
}

pub(super) fn backend(block: &mut Block, tls: &BackendTls, shared: &mut Shared) {
    block.add("proxy_ssl_trusted_certificate", &[&shared.file(&tls.trust.roots)]);
    block.line(format!("proxy_ssl_verify {}", tls.verify));
    block.line(format!("proxy_ssl_verify_depth {}", tls.depth));
    block.line(format!("proxy_ssl_protocols {}", tls.protocols));
    block.line(format!("proxy_ssl_server_name {}", tls.sends_name));
    if let Some(name) = &tls.name {
        block.line(format!("proxy_ssl_name {name}"));
    }
    if let Some(identity) = &tls.trust.identity {
        let file = shared.file(&pem(identity));
        block.add("proxy_ssl_certificate", &[&file]);
        block.add("proxy_ssl_certificate_key", &[&file]);
    }
}
