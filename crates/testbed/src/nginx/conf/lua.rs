//! What ingress-nginx does in Lua once a location's own `set`, `if`, `rewrite` and `return` have run, and before any
//! guard: it works out the client's scheme and host, redirects to HTTPS, and answers 503 for want of a backend.

use super::Context;
use super::shared::{Shared, literal};
use super::snippet::breaks;
use super::syntax::Block;
use crate::nginx::annotations::routing::Upgrade;
use crate::nginx::layout::locations::Location;

/// The step, for one location.
pub(super) struct RewritePhase {
    assignments: Block,
    /// A variable that is `1` where the request is redirected, and the `return` that does it.
    upgrade: Option<(String, Block)>,
    has_backend: bool,
}

impl RewritePhase {
    pub(super) fn new(location: &Location, context: &Context, shared: &mut Shared) -> Self {
        let mut assignments = Block::default();
        assignments.add("set", &["$pass_access_scheme", &scheme(context, shared)]);
        assignments.add("set", &["$best_http_host", &host(context, shared)]);
        assignments.add("set", &["$pass_port", &port(context, shared)]);
        let upstream = context.layout.upstreams.get(&location.upstream);
        Self {
            assignments,
            upgrade: upgrades(location, context, shared)
                .map(|when| (when, redirect(location, context, shared))),
            has_backend: upstream.is_some_and(|upstream| upstream.address.is_some()),
        }
    }

    /// Puts it wherever the location's directives can end: at their end, and before each `break`.
    pub(super) fn insert(&self, directives: Block, shared: &mut Shared) -> Block {
        let restarts = directives.0.iter().any(|directive| {
            !breaks(directive)
                && (directive.name == "rewrite"
                    || directive.block.as_ref().is_some_and(|block| block.contains("rewrite")))
        });
        let mut block = Block::default();
        if restarts {
            block.add("set", &["$bed_first_uri", "$uri"]);
        }
        for directive in directives.0 {
            if directive.name == "break" {
                self.write(&mut block, "1", shared);
            } else if breaks(&directive) {
                let applies = shared.map("$uri", &[(format!("~{}", directive.argument(0)), "1")], "");
                self.write(&mut block, &applies, shared);
            }
            block.0.push(directive);
        }
        if restarts {
            // A changed path looks for a location again, and the step is taken there.
            block.when(&["$bed_first_uri", "!=", "$uri"], Block::of("set", &["$bed_first_uri", ""]));
            let stays = shared.map("$bed_first_uri", &[("", "")], "1");
            self.write(&mut block, &stays, shared);
        } else {
            self.write(&mut block, "1", shared);
        }
        block
    }

    /// `applies` is `1`, or a variable that may be.
    fn write(&self, block: &mut Block, applies: &str, shared: &mut Shared) {
        block.append(self.assignments.clone());
        if let Some((upgrades, redirect)) = &self.upgrade {
            block.when(&[&shared.map(applies, &[("1", upgrades)], "")], redirect.clone());
        }
        if !self.has_backend {
            block.when(&[&shared.map(applies, &[("1", "1")], "")], Block::of("return", &["503"]));
        }
    }
}

/// A variable for the scheme that the client is taken to have used.
pub(super) fn scheme(context: &Context, shared: &mut Shared) -> String {
    if context.settings.forwarding.trusts_headers {
        shared.either("$http_x_forwarded_proto", "$scheme")
    } else {
        "$scheme".into()
    }
}

/// Likewise for the port. nginx plays at listening on 80 and 443.
pub(super) fn port(context: &Context, shared: &mut Shared) -> String {
    let listening = shared.map("$scheme", &[("https", "443")], "80");
    if context.settings.forwarding.trusts_headers {
        shared.either("$http_x_forwarded_port", &listening)
    } else {
        listening
    }
}

fn host(context: &Context, shared: &mut Shared) -> String {
    let asked = shared.either("$http_host", "$host");
    if !context.settings.forwarding.trusts_headers {
        return asked;
    }
    let forwarded = "$http_x_forwarded_host";
    shared.map(forwarded, &[("", asked.as_str()), ("~^(?<bed_first>[^,]*),", "$bed_first")], forwarded)
}

/// A variable for the request's path and query, less a slash at the very end.
pub(super) fn uri_without_final_slash(shared: &mut Shared) -> String {
    shared.map("$request_uri", &[("~^(?<bed_uri>.*)/$", "$bed_uri")], "$request_uri")
}

/// The entries of a map from a name to something of its certificate. A wildcard covers one label.
pub(super) fn by_certificate(
    context: &Context,
    mut value: impl FnMut(&str) -> String,
) -> Vec<(String, String)> {
    let key = |name: &str| match name.strip_prefix("*.") {
        Some(parent) => format!(r"~*^[^.]+\.{}$", parent.replace('.', r"\.")),
        None => literal(name),
    };
    context.layout.certificates.keys().map(|name| (key(name), value(name))).collect()
}

fn upgrades(location: &Location, context: &Context, shared: &mut Shared) -> Option<String> {
    if location.is_among(&context.settings.no_upgrade_paths) {
        return None;
    }
    let over_http = match location.annotations.rewrite.upgrade {
        Upgrade::Never => return None,
        Upgrade::Always => "1",
        Upgrade::WithCertificate => HAS_CERTIFICATE,
    };
    Some(shared.map("$pass_access_scheme", &[("http", over_http)], ""))
}

/// It goes by the request's host, so an Ingress without `tls` redirects where another has it, or a wildcard does.
const HAS_CERTIFICATE: &str = "$bed_has_certificate";

pub(super) fn declare(http: &mut Block, context: &Context) {
    let mut hosts = Block::default();
    for (key, value) in by_certificate(context, |_| "1".into()) {
        hosts.add(&key, &[&value]);
    }
    http.nest("map", &["$host", HAS_CERTIFICATE], hosts);
}

fn redirect(location: &Location, context: &Context, shared: &mut Shared) -> Block {
    let host = shared.map("$best_http_host", &[("~^(?<bed_name>[^:]*):", "$bed_name")], "$best_http_host");
    let port = if location.annotations.port_in_redirects { ":443" } else { "" };
    let uri = if location.annotations.rewrite.keeps_final_slash {
        "$request_uri".into()
    } else {
        uri_without_final_slash(shared)
    };
    Block::of(
        "return",
        &[&context.settings.redirect_status.to_string(), &format!("https://{host}{port}{uri}")],
    )
}
