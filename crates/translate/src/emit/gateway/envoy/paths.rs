//! Matching and replacing paths. Envoy Gateway tries exact paths, then patterns, then prefixes, each the longest
//! first, and then by the number of headers. So a pattern is moved up by ending it with more `$`.

use super::types::{PathRewrite, RouteFilter, Substitution};
use crate::{
    Problem,
    emit::gateway::{
        Emitter, GatewayTarget,
        matches::{self, MAX_PATH, escape},
        pattern_order::{self, Placed, share_a_host},
        redirects,
        types::{Filter, PathMatch, PathModifier, RouteMatch},
    },
    host::{Entry, Paths},
    route::{Match, PathType, Redirect, Route, Rule, Site},
};

/// The heights at which patterns and exact paths start. A prefix has its length.
const PATTERNS: u64 = 1 << 12;
const EXACT: u64 = 1 << 13;

pub(in crate::emit::gateway) fn matches(
    emitter: &Emitter<'_>,
    site: &Site,
    rule: &Rule,
) -> Result<RouteMatch, Problem> {
    let pattern = match rule.above {
        Some(height) => above(site, rule, height),
        None if rule.path_type == PathType::Regex => {
            patterns(emitter.route, site).into_iter().find(|pattern| std::ptr::eq(pattern.rule, rule))
        }
        None => None,
    };
    let path = match pattern {
        None => matches::path(rule)?,
        Some(Pattern { text, length, .. }) if length <= MAX_PATH => {
            PathMatch { type_: "RegularExpression", value: format!("{text:$<length$}") }
        }
        Some(_) => {
            let message = "Envoy Gateway tries the longest pattern first, and this cannot be made so; shorten those after it";
            return Err(rule.field.child("path").unsupported(message));
        }
    };
    matches::with_conditions(path, site, rule)
}

/// A rule that is written as a pattern, and the length at which it is spelt.
struct Pattern<'a> {
    site: &'a Site,
    rule: &'a Rule,
    text: String,
    length: usize,
}

/// Each is longer than the later ones on its hosts. Equal ones have one length, and go by their conditions.
fn patterns<'a>(route: &'a Route, site: &Site) -> Vec<Pattern<'a>> {
    let mut all: Vec<_> = pattern_order::linked_to(route, site)
        .into_iter()
        .map(|Placed { site, rule, .. }| Pattern {
            site,
            rule,
            length: rule.path.len(),
            text: rule.path.clone(),
        })
        .collect();
    let mut texts: Vec<String> = Vec::new();
    for pattern in &all {
        texts.extend((!texts.contains(&pattern.text)).then(|| pattern.text.clone()));
    }
    for (place, text) in texts.iter().enumerate().rev() {
        let is_rival = |other: &&Pattern<'_>| {
            texts[place + 1..].contains(&other.text)
                && all.iter().any(|each| each.text == *text && share_a_host(each.site, other.site))
        };
        let length = all.iter().filter(is_rival).map(|other| other.length + 1).fold(text.len(), usize::max);
        all.iter_mut().filter(|ranked| ranked.text == *text).for_each(|ranked| ranked.length = length);
    }
    all
}

pub(in crate::emit::gateway) fn height(entry: &Entry) -> u64 {
    match &entry.paths {
        Paths::Exact(_) => EXACT,
        Paths::Matching(pattern) => PATTERNS + pattern.text().len() as u64,
        Paths::Starting(prefix) | Paths::Below(prefix) => prefix.len() as u64,
    }
}

/// The rule as a pattern that comes before `height`, unless it does so as it is. Nothing comes before an exact path.
fn above<'a>(site: &'a Site, rule: &'a Rule, height: u64) -> Option<Pattern<'a>> {
    let text = match rule.meaning()? {
        Match::Regex(pattern) => pattern.to_owned(),
        Match::Prefix(prefix) if height > 0 && height >= prefix.len() as u64 => {
            format!("^{}(?s:/.*)?$", escape(prefix))
        }
        Match::Prefix(_) | Match::Exact(_) => return None,
    };
    let length =
        if (PATTERNS..EXACT).contains(&height) { usize::try_from(height - PATTERNS).ok()? + 1 } else { 0 };
    Some(Pattern { site, rule, length: length.max(text.len()), text })
}

/// The filter, where the standard one will not do.
pub(super) fn rewrite(matched: Match<'_>, new: &str) -> Option<RouteFilter> {
    let (pattern, substitution) = match (matched, new.trim_end_matches('/')) {
        (Match::Regex(pattern), _) if new.contains('$') => {
            (format!("^(?:{pattern})$"), new.replace('$', r"\"))
        }
        // It would replace the root's slash too, and make /newpage of /page.
        (Match::Prefix(""), base) if !base.is_empty() => ("^/".to_owned(), format!("{base}/")),
        (Match::Regex(_) | Match::Prefix(_) | Match::Exact(_), _) => return None,
    };
    let replace_regex_match = Substitution { pattern, substitution };
    Some(RouteFilter::UrlRewrite { path: PathRewrite::ReplaceRegexMatch { replace_regex_match } })
}

pub(super) fn redirect(
    target: &GatewayTarget<'_>,
    rule: &Rule,
    redirect: &Redirect,
) -> Result<Filter, Problem> {
    let mut filter = redirects::filter(target, rule, redirect)?;
    // Here too it replaces the root's slash.
    if let Filter::RequestRedirect { request_redirect } = &mut filter
        && let Some(PathModifier::ReplacePrefixMatch { replace_prefix_match }) = &mut request_redirect.path
        && rule.meaning() == Some(Match::Prefix(""))
    {
        replace_prefix_match.push('/');
    }
    Ok(filter)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::route::{Action, Field};

    fn site(host: &str, paths: &[(PathType, &str)]) -> Site {
        let rules =
            paths.iter().map(|(type_, path)| Rule::new(Field::default(), path, *type_, Action::Refuse));
        Site { hosts: vec![host.into()], rules: rules.collect(), ..Site::default() }
    }

    fn lengths(sites: Vec<Site>) -> Vec<usize> {
        let route = Route { sites, ..Route::default() };
        route.sites.iter().flat_map(|site| patterns(&route, site)).map(|pattern| pattern.length).collect()
    }

    #[test]
    fn a_pattern_is_just_longer_than_the_later_ones_on_its_host() {
        let first = site("a.test", &["/a", "/b.*", "/a", "/long/.*"].map(|path| (PathType::Regex, path)));
        let elsewhere = site("b.test", &[(PathType::Regex, "/much/longer/.*")]);
        assert_eq!(lengths(vec![first, elsewhere]), [10, 9, 10, 8, 15]);
    }

    #[test]
    fn a_prefix_becomes_a_pattern_only_to_come_before_more_than_it_would() {
        let site = site("a.test", &[(PathType::Prefix, "/admin")]);
        let lengths = [0, 5, 6, PATTERNS + 30]
            .map(|height| above(&site, &site.rules[0], height).map(|pattern| pattern.length));
        assert_eq!(lengths, [None, None, Some(17), Some(31)]);
    }
}
