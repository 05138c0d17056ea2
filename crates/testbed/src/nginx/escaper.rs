//! A server that percent-encodes a text, which this nginx cannot, for the page in a sign-in URL.

use std::net::{Ipv4Addr, SocketAddr};

use anyhow::{Context, Result};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

use crate::host::background::{self, Task};

/// The request's headers: what to encode, and the named location in which nginx goes on.
pub(super) const TEXT: &str = "x-text";
pub(super) const NEXT: &str = "x-next";
/// The answer's header.
pub(super) const ESCAPED: &str = "x-escaped";

/// As in JavaScript's `encodeURIComponent`.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~')
    .remove(b'!')
    .remove(b'*')
    .remove(b'\'')
    .remove(b'(')
    .remove(b')');

pub(super) fn start() -> Result<(SocketAddr, Task)> {
    background::listen((Ipv4Addr::LOCALHOST, 0).into(), |stream| async {
        let service = service_fn(|request| std::future::ready(answer(&request)));
        Ok(http1::Builder::new().serve_connection(TokioIo::new(stream), service).await?)
    })
}

fn answer(request: &http::Request<Incoming>) -> Result<http::Response<String>> {
    let header = |name| request.headers().get(name).context("a header is missing");
    let escaped = percent_encode(header(TEXT)?.as_bytes(), RESERVED).to_string();
    Ok(http::Response::builder()
        .header(ESCAPED, escaped)
        .header("x-accel-redirect", header(NEXT)?)
        .body(String::new())?)
}
