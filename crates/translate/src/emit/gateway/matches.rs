//! Which requests a rule takes.

use super::{
    Capability, GatewayTarget,
    types::{HeaderMatch, Method, PathMatch, RouteMatch},
};
use crate::{
    Problem,
    feature::Condition,
    route::{Feature, Field, Match, Rule, Site, rooted},
};

const MAX_HEADER_MATCHES: usize = 16;
pub(super) const MAX_PATH: usize = 1024;

/// Gateway API leaves the syntax and the order of patterns to each implementation.
pub(super) fn standard(target: &GatewayTarget<'_>, site: &Site, rule: &Rule) -> Result<RouteMatch, Problem> {
    let path = path(rule)?;
    if let Some((field, _)) = conditions(site, rule)
        .find(|(_, condition)| !matches!(condition, Condition::Header { .. } | Condition::Method(_)))
    {
        return Err(no_patterns(field));
    }
    if rule.method().is_some() {
        target.require(Capability::MethodMatching, &rule.field)?;
    }
    with_conditions(path, site, rule)
}

pub(super) fn with_conditions(path: PathMatch, site: &Site, rule: &Rule) -> Result<RouteMatch, Problem> {
    let method = rule.method().map(|method| Method::Http(method.into()));
    Ok(RouteMatch { path: Some(path), method, headers: headers(site, rule)? })
}

fn no_patterns(field: &Field) -> Problem {
    field.unsupported(
        "standard Gateway API promises nothing of patterns or cookies; match exactly, or use Traefik or Envoy Gateway",
    )
}

/// A prefix or an exact path.
pub(super) fn path(rule: &Rule) -> Result<PathMatch, Problem> {
    let matched = match rule.portable()? {
        Match::Prefix(prefix) => PathMatch { type_: "PathPrefix", value: rooted(prefix).into() },
        Match::Exact(exact) => PathMatch { type_: "Exact", value: exact.into() },
        Match::Regex(_) => return Err(no_patterns(&rule.field.child("type"))),
    };
    let is_escape = |after: &str| after.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    if rule.path.contains(['<', '>', '?', '[', ']', '\\', '^', '|'])
        || !rule.path.split('%').skip(1).all(is_escape)
    {
        let message = "Gateway API takes only the characters of a URL path; percent-encode the others";
        return Err(rule.field.child("path").unsupported(message));
    }
    Ok(matched)
}

pub(super) fn conditions<'a>(
    site: &'a Site,
    rule: &'a Rule,
) -> impl Iterator<Item = (&'a Field, &'a Condition)> {
    site.features_of(rule).flat_map(|sourced| {
        let conditions = if let Feature::When(conditions) = &sourced.feature { &conditions[..] } else { &[] };
        conditions.iter().map(|condition| (&sourced.field, condition))
    })
}

/// The rule's conditions. Patterns are RE2, and anchored.
fn headers(site: &Site, rule: &Rule) -> Result<Vec<HeaderMatch>, Problem> {
    let mut written: Vec<HeaderMatch> = Vec::new();
    for (field, condition) in conditions(site, rule) {
        let (type_, name, value) = match condition {
            Condition::Method(_) => continue,
            Condition::Header { name, value } => ("Exact", name.as_str(), value.clone()),
            Condition::HeaderPattern { name, pattern } => {
                ("RegularExpression", &**name, format!("^(?:{pattern})$"))
            }
            Condition::Cookie { name, value } => ("RegularExpression", "Cookie", cookie_pattern(name, value)),
        };
        if written.len() == MAX_HEADER_MATCHES
            || written.iter().any(|other| other.name.eq_ignore_ascii_case(name))
        {
            let message =
                format_args!("Gateway API matches {MAX_HEADER_MATCHES} headers, each once; drop {name}");
            return Err(field.unsupported(message));
        }
        written.push(HeaderMatch { type_, name: name.into(), value });
    }
    Ok(written)
}

/// An RE2 pattern for a `Cookie` header that has this one.
pub(crate) fn cookie_pattern(name: &str, value: &str) -> String {
    format!("^(?:.*; *)?{}={}(?:;.*)?$", escape(name), escape(value))
}

/// An RE2 pattern for just this text.
pub(super) fn escape(text: &str) -> String {
    text.chars().flat_map(|c| r"\.+*?()|[]{}^$".contains(c).then_some('\\').into_iter().chain([c])).collect()
}
