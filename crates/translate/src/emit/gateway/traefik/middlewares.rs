//! The Middleware for each feature.

use ipnet::IpNet;

use super::types::{self, Middleware, SourceCriterion};
use crate::{
    Problem,
    emit::gateway::{addresses, matches::escape, redirects::Location, standard::duration},
    feature::{BasicAuth, Cors, ExternalAuth, RateLimit},
    host::Addresses,
    route::{Field, Match, Redirect},
};

/// No connection comes from the broadcast address, and a list may not be empty.
pub(super) const NO_ONE: &str = "255.255.255.255/32";
/// So many of IPv6 take about half of what the API server stores in one object.
const MAX_RANGES: usize = 16_384;
/// It captures the scheme, the host, and the path with its query.
pub(super) const ANY_URL: &str = "^(https?)://([^/]*)(.*)$";

/// The same, with the path and the query apart.
pub(super) const ANY_URL_APART: &str = "^(https?)://([^/]*)([^?]*)(.*)$";

fn admit(ranges: &[IpNet], reject_status_code: Option<u16>) -> Middleware {
    let mut source_range: Vec<_> = ranges.iter().map(IpNet::to_string).collect();
    if source_range.is_empty() {
        source_range.push(NO_ONE.into());
    }
    Middleware::IpAllowList { source_range, reject_status_code }
}

pub(super) fn allow(field: &Field, ranges: &[String]) -> Result<Middleware, Problem> {
    Ok(admit(&addresses::parse(field, ranges)?, None))
}

/// Traefik has no deny list, so this admits all other addresses.
pub(super) fn deny(field: &Field, ranges: &[String]) -> Result<Middleware, Problem> {
    addresses::parse(field, ranges)?;
    let others =
        Addresses::parse(ranges.iter().map(String::as_str)).unwrap_or_else(Addresses::everyone).others();
    let others: Vec<_> = others.ranges().take(MAX_RANGES + 1).collect();
    if others.len() > MAX_RANGES {
        return Err(field.unsupported(format_args!("Traefik has no deny list, and all other addresses take more than {MAX_RANGES} ranges; deny fewer, or wider ones")));
    }
    Ok(admit(&others, None))
}

/// An address list that admits no one, and rejects with the code. Go must have a name for it.
pub(super) fn respond(field: &Field, code: u16) -> Result<Middleware, Problem> {
    if matches!(code, 200..=208 | 226 | 300..=305 | 307 | 308 | 400..=418 | 421..=426 | 428 | 429 | 431 | 451 | 500..=508 | 510 | 511)
    {
        return Ok(admit(&[], Some(code)));
    }
    Err(field.child("code").unsupported("Traefik answers only with a registered status code; choose one"))
}

pub(super) fn basic_auth(auth: &BasicAuth, remove_header: bool) -> Middleware {
    Middleware::BasicAuth { secret: auth.secret.clone(), realm: auth.realm.clone(), remove_header }
}

pub(super) fn external_auth(field: &Field, auth: &ExternalAuth) -> Result<Middleware, Problem> {
    if auth.sign_in_url.iter().chain([&auth.url]).any(|url| url.contains('$')) {
        return Err(field.unsupported("Traefik has no variables in a URL; write it out"));
    }
    Ok(Middleware::ForwardAuth {
        address: auth.url.clone(),
        auth_signin_url: auth.sign_in_url.clone(),
        auth_response_headers: auth.copy_headers.clone(),
        auth_response_headers_regex: super::forgery::pattern(&auth.copy_headers),
        trust_forward_header: false,
    })
}

/// Each with its role.
pub(super) fn limits(limit: &RateLimit, is_second: bool) -> impl Iterator<Item = (&'static str, Middleware)> {
    let rate = |average| Middleware::RateLimit {
        average,
        period: duration(limit.per),
        burst: limit.burst.unwrap_or(average).max(1),
    };
    let in_flight = |amount| Middleware::InFlightReq {
        amount,
        source_criterion: SourceCriterion::IpStrategy { depth: 0 },
    };
    let rate =
        limit.requests.map(|requests| (if is_second { "second-rate" } else { "rate" }, rate(requests)));
    rate.into_iter().chain(limit.connections.map(|connections| ("connections", in_flight(connections))))
}

pub(super) fn cors(cors: &Cors) -> Middleware {
    let (wildcards, exact): (Vec<_>, Vec<_>) =
        cors.origins.iter().cloned().partition(|origin| origin.contains("*."));
    let pattern = |origin: &String| format!("^{}$", escape(origin).replace(r"\*", "[A-Za-z0-9-]+"));
    Middleware::Headers(types::Cors {
        add_vary_header: cors.origins != ["*"],
        access_control_allow_origin_list: exact,
        access_control_allow_origin_list_regex: wildcards.iter().map(pattern).collect(),
        access_control_allow_methods: cors.methods.clone(),
        access_control_allow_headers: cors.headers.clone(),
        access_control_expose_headers: cors.expose_headers.clone(),
        access_control_allow_credentials: cors.credentials,
        access_control_max_age: cors.max_age.map(|age| age.as_secs()),
    })
}

/// In Go's replacements, `$` starts the name of a capture.
fn literal(text: &str) -> String {
    text.replace('$', "$$")
}

/// Absent where the standard filter will do. Traefik's takes only 301 and 302, and always keeps the query.
pub(super) fn redirect(
    field: &Field,
    matched: Match<'_>,
    redirect: &Redirect,
) -> Result<Option<Middleware>, Problem> {
    let Location { scheme, authority, path } = Location::of(&redirect.url);
    let base = path.trim_end_matches('/');
    let permanent = match redirect.code {
        301 | 302 if redirect.keep_query && redirect.keep_path && base.is_empty() => return Ok(None),
        301 | 302 if redirect.keep_query && !redirect.keep_path && !path.contains(['?', '#']) => {
            return Ok(None);
        }
        // To add a final slash is not meant to drop the query.
        301 | 302
            if !redirect.keep_path && redirect.url.strip_suffix('/').map(Match::Exact) == Some(matched) =>
        {
            return Ok(None);
        }
        301 | 308 => true,
        302 | 307 => false,
        _ => return Err(field.child("code").unsupported("Traefik has no such redirect; use 302")),
    };
    let (regex, target) = match (redirect.keep_path, redirect.keep_query) {
        (true, true) => (ANY_URL, literal(base) + "${3}"),
        (true, false) => (ANY_URL_APART, literal(base) + "${3}"),
        (false, true) => (ANY_URL_APART, literal(path) + "${4}"),
        (false, false) => (ANY_URL, literal(path)),
    };
    let host = authority.map_or_else(|| "${2}".into(), literal);
    let replacement = format!("{}://{host}{target}", scheme.unwrap_or("${1}"));
    Ok(Some(Middleware::RedirectRegex { regex, replacement, permanent }))
}

pub(super) fn rewrite(matched: Match<'_>, new: &str) -> Middleware {
    let (regex, replacement) = match (matched, literal(new.trim_end_matches('/'))) {
        (Match::Exact(_), _) => ("^.*$".into(), literal(new)),
        (Match::Prefix(prefix), base) if base.is_empty() => {
            (format!("^{}/?(.*)$", escape(prefix)), "/${1}".into())
        }
        (Match::Prefix(prefix), base) => (format!("^{}(.*)$", escape(prefix)), base + "${1}"),
        (Match::Regex(pattern), _) => {
            (format!("^(?:{})$", without_a_second_slash(pattern, new)), with_captures(new))
        }
    };
    Middleware::ReplacePathRegex { regex, replacement }
}

/// From 3.7.7, Traefik answers 400 where a rewrite puts one slash behind another. So where `new` has a slash before
/// the capture that ends `pattern`, that capture leaves its own out.
fn without_a_second_slash(pattern: &str, new: &str) -> String {
    let last = crate::pattern::captures(pattern).unwrap_or_default();
    if !new.contains(&format!("/${last}")) {
        return pattern.to_owned();
    }
    if let Some(start) = pattern.strip_suffix("(/.*)") {
        return format!("{start}/(.*)");
    }
    if let Some(start) = pattern.strip_suffix("(/.*)?") {
        return format!("{start}(?:/(.*))?");
    }
    let ends_a_segment = |start: &&str| ["/", "/?", "(/|$)"].iter().any(|end| start.ends_with(end));
    let start = pattern.strip_suffix("(.*)").filter(|start| !ends_a_segment(start));
    start.map_or_else(|| pattern.to_owned(), |start| format!("{start}/?(.*)"))
}

/// Go would read `$1x` as the capture called `1x`.
fn with_captures(new: &str) -> String {
    let mut parts = new.split('$');
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |whole, part| match part.split_at_checked(1) {
        Some((digit, rest)) if digit.parse::<u8>().is_ok() => format!("{whole}${{{digit}}}{rest}"),
        Some(_) | None => format!("{whole}$${part}"),
    })
}
