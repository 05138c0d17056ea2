//! `custom-http-errors`: a status that another backend is asked to explain.

use std::collections::BTreeSet;

use super::backend::ORIGIN_HEADERS;
use super::syntax::Block;
use super::{Context, NOWHERE};
use crate::nginx::layout::servers::Server;
use crate::nginx::layout::upstreams::NOT_FOUND;

fn name(upstream: &str, status: &str) -> String {
    format!("@custom_{upstream}_{status}")
}

/// Sends these statuses to their pages.
pub(super) fn catch(block: &mut Block, upstream: &str, statuses: &[String], keeps_backend_errors: bool) {
    if !statuses.is_empty() && !keeps_backend_errors {
        block.line("proxy_intercept_errors on");
    }
    for status in statuses {
        block.add("error_page", &[status, "=", &name(upstream, status)]);
    }
}

/// Adds the locations that fetch a server's pages.
pub(super) fn serve(block: &mut Block, server: &Server, context: &Context) {
    let mut pages: BTreeSet<_> =
        context.settings.error_pages.iter().map(|status| (NOT_FOUND, status)).collect();
    for location in &server.locations {
        pages.extend(
            location.annotations.error_pages.iter().map(|status| (&*location.error_upstream, status)),
        );
    }
    for (upstream, status) in pages {
        let mut page = Block::of("proxy_intercept_errors", &["off"]);
        let headers = [
            ("Host", "$best_http_host"),
            ("X-Code", status),
            ("X-Original-URI", "$request_uri"),
            ("X-Forwarded-For", "$remote_addr"),
        ];
        for (header, value) in headers.into_iter().chain(ORIGIN_HEADERS) {
            page.add("proxy_set_header", &[header, value]);
        }
        page.line("rewrite ^ / break");
        let address = context.layout.upstreams.get(upstream).and_then(|upstream| upstream.address);
        page.line(format!(
            "proxy_pass http://{}",
            address.map_or(NOWHERE.into(), |address| address.to_string())
        ));
        block.nest("location", &[&name(upstream, status)], page);
    }
}
