//! ingress-nginx. Each feature has a file, which reads its annotations, writes them, and says what would
//! differ in another API.

mod addresses;
mod basic_auth;
pub(crate) mod block_lists;
mod body_size;
pub mod canary;
mod caveat;
mod certificate;
pub(crate) mod conduct;
mod conflicts;
pub mod controller;
mod cors;
mod defaults;
mod external_auth;
pub(crate) mod guards;
pub(crate) mod headers;
pub(crate) mod hosts;
mod https_redirect;
pub(crate) mod kept;
pub(crate) mod login;
mod obstacle;
mod order;
mod passthrough;
mod pattern;
mod protocol;
mod rate_limit;
pub(crate) mod redirect;
mod respond;
pub(crate) mod rewrite;
mod server;
pub mod settings;
pub(crate) mod snippet;
pub mod sorts;
mod spelling;
mod sticky;
mod table;
mod timeout;
mod values;

pub use caveat::Caveat;
pub use hosts::aliases;
pub use kept::{carried, may_edit_requests};
pub(crate) use obstacle::obstacle;
pub use pattern::makes_patterns;
use portico_api::StringMap;
pub use rewrite::is_plain_path;
pub use server::{Neighbours, Servers};
pub use spelling::Spelling;
pub use table::{Controller, DropCause, Dropped, RefusedLoans};
pub use timeout::stated_timeout;
pub(crate) use values::parse_size;
use values::set;
pub use values::{PREFIX, is_off, is_on};

use crate::{
    Problem,
    feature::BackendTls,
    route::{Action, Feature, Route, Rule, Site, Sourced},
};

/// In the order in which a report lists them.
pub const CAVEATS: &[Caveat] = &[
    certificate::BORROWED,
    certificate::DEFAULT,
    canary::CAVEAT,
    rewrite::CAVEAT,
    defaults::TRAILING_SLASH,
    hosts::WILDCARD,
    hosts::ANY,
    hosts::UNSERVED,
    https_redirect::NEW,
    https_redirect::CODE,
    https_redirect::FORCED,
    redirect::CAVEAT,
    passthrough::CAVEAT,
    basic_auth::CAVEAT,
    external_auth::CAVEAT,
    rate_limit::CAVEAT,
    cors::ANY_ORIGIN,
    sticky::CAVEAT,
    kept::CAVEAT,
    defaults::HSTS,
    defaults::BODY_SIZE,
    timeout::CAVEAT,
    defaults::RETRIES,
];

/// Replaces each annotation whose whole meaning a feature can carry. Two Ingresses that ingress-nginx serves
/// alike come out the same.
pub fn read(route: &mut Route, around: Neighbours<'_>) {
    read_under(route, around, &StringMap::new());
}

/// The same, for a controller whose ConfigMap has `settings`.
pub fn read_under(route: &mut Route, around: Neighbours<'_>, settings: &StringMap) {
    controller::inherit(route, settings);
    hosts::read(route, around);
    https_redirect::read(route, around);
    protocol::read(route);
    timeout::read(route);
    addresses::read(route);
    basic_auth::read(route);
    external_auth::read(route);
    rate_limit::read(route);
    body_size::read(route);
    cors::read(route);
    sticky::read(route);
    rewrite::read(route, around);
    redirect::read(route);
    redirect::read_app_root(route);
    passthrough::read(route, around);
    kept::read(route, around, settings);
}

/// The annotations that say what holds for all of a site.
pub(crate) fn write(site: &Site) -> Result<StringMap, Problem> {
    let mut annotations = StringMap::new();
    site.features.iter().try_for_each(|sourced| write_feature(site, sourced, &mut annotations))?;
    https_redirect::write(site.tls.as_ref().and_then(|tls| tls.http), &mut annotations);
    redirect::write_app_root(site, &mut annotations);
    Ok(annotations)
}

/// Adds what a rule needs beside its site's annotations and its path's.
#[deny(clippy::wildcard_enum_match_arm)]
pub(crate) fn write_rule(site: &Site, rule: &Rule, annotations: &mut StringMap) -> Result<(), Problem> {
    rule.features.iter().try_for_each(|sourced| write_feature(site, sourced, annotations))?;
    match &rule.action {
        Action::Forward(_) => {}
        Action::Redirect(to) => redirect::write(&rule.field.child("redirect"), to, annotations)?,
        Action::Respond(code) => respond::write(*code, annotations),
        Action::Refuse => addresses::deny_everyone(annotations),
        Action::Split(_) => {
            return Err(rule
                .field
                .child("backends")
                .unsupported("ingress-nginx cannot say this; use Gateway API"));
        }
    }
    Ok(())
}

#[deny(clippy::wildcard_enum_match_arm)]
fn write_feature(site: &Site, sourced: &Sourced, annotations: &mut StringMap) -> Result<(), Problem> {
    let field = &sourced.field;
    match &sourced.feature {
        Feature::Protocol(_) | Feature::BackendTls(BackendTls::Unverified) => {
            protocol::write(site, annotations);
        }
        Feature::BackendTls(_) => return Err(protocol::cannot_verify(field)),
        Feature::Timeout(timeout) => timeout::write(field, *timeout, annotations)?,
        Feature::RedirectFrom(_) => hosts::write_www(site, annotations),
        Feature::Cors(cors) => cors::write(field, cors, annotations)?,
        Feature::AllowFrom(ranges) => addresses::allow(ranges, annotations),
        Feature::DenyFrom(ranges) => addresses::deny(ranges, annotations),
        Feature::BasicAuth(auth) => basic_auth::write(field, auth, annotations)?,
        Feature::ExternalAuth(auth) => external_auth::write(field, auth, annotations)?,
        Feature::RateLimit(limit) => rate_limit::write(field, limit, annotations)?,
        Feature::MaxBodySize(bytes) => body_size::write(*bytes, annotations),
        Feature::Sticky(sticky) => sticky::write(sticky, annotations),
        Feature::StickyByAddress => set(annotations, sticky::HASH_BY, sticky::ADDRESSES[0]),
        Feature::Passthrough => passthrough::write(site, annotations),
        // An Ingress has a field for the one, and the other is written with its path.
        Feature::DefaultBackend(_) | Feature::Rewrite(_) => {}
        Feature::Filter(_) => return Err(field.unsupported("only Gateway API has filters; use via: Gateway")),
        Feature::RequestHeaders(edits) => headers::write_request(field, site, edits, annotations)?,
        Feature::ResponseHeaders(edits) => headers::write_response(field, edits, annotations)?,
        // Those that it can say have become canaries by now.
        Feature::When(_) => {
            return Err(field.unsupported("ingress-nginx cannot say this; use Gateway API"));
        }
    }
    Ok(())
}
