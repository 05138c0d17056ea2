//! Traefik tries rules by a sum: 100 for each character of the path or pattern and for each header, and 1 for each
//! character of the route's longest host and for each later rule. Only the root, below all, and exact paths,
//! above all, stand apart. So a rule is moved up by spelling its path longer, and a pattern by repeating its `$`.

use std::cmp::Reverse;

use crate::{
    Problem,
    emit::gateway::{
        Emitter, GatewayTarget,
        matches::{self, conditions, escape},
        padding::{BELOW, EXACT, PATTERN},
        pattern_order::{self, Placed, share_a_host},
        placement::MAX_RULES,
        types::{PathMatch, RouteMatch},
    },
    route::{Action, Match, Route, Rule, Site, rooted},
};

/// A rule, and the length at which its path is spelt.
struct Ranked<'a> {
    site: &'a Site,
    rule: &'a Rule,
    length: usize,
}

pub(in crate::emit::gateway) fn matches(
    emitter: &Emitter<'_>,
    site: &Site,
    rule: &Rule,
) -> Result<RouteMatch, Problem> {
    let is_added = site.addition.is_some();
    let path = match (rule.above, rule.portable()?) {
        (Some(height), _) => above(rule, height)?,
        (None, Match::Regex(pattern)) => {
            let ranked =
                patterns(emitter.route, site).into_iter().find(|ranked| std::ptr::eq(ranked.rule, rule));
            let length = ranked.map_or(0, |ranked| ranked.length);
            check_order(emitter, site, rule, length)?;
            padded(&anchored(pattern), length)
        }
        (None, Match::Prefix(prefix)) => {
            let plain = matches::path(rule)?;
            check_order(emitter, site, rule, prefix_length(site, prefix))?;
            match prefix {
                _ if !is_added => plain,
                // Every path has a slash, and no pattern is shorter.
                "" => padded("/", 0),
                _ => PathMatch { value: format!("{prefix}/"), ..plain },
            }
        }
        (None, Match::Exact(exact)) if is_added => padded(&format!("^{}$", escape(exact)), EXACT + 1),
        (None, Match::Exact(_)) => matches::path(rule)?,
    };
    matches::with_conditions(path, site, rule)
}

fn padded(pattern: &str, length: usize) -> PathMatch {
    PathMatch { type_: PATTERN, value: format!("{pattern:$<length$}") }
}

/// The rule's plainest spelling whose priority is more than `height`, whatever its hosts and its place in its route.
fn above(rule: &Rule, height: u64) -> Result<PathMatch, Problem> {
    let height = usize::try_from(height).unwrap_or(usize::MAX);
    let length = height.checked_sub(10_000).map_or(0, |over| over / 100 + 1);
    let spelt = match (rule.portable()?, matches::path(rule)) {
        (Match::Exact(_), Ok(plain)) if length <= EXACT => plain,
        (Match::Exact(exact), _) => padded(&format!("^{}$", escape(exact)), length.max(EXACT)),
        (Match::Prefix(""), Ok(plain)) if height == 0 => plain,
        // Every path has a slash, and no pattern is shorter.
        (Match::Prefix(""), _) if length <= 1 => padded("/", 0),
        (Match::Prefix(prefix), Ok(plain)) if length <= prefix.len() => plain,
        (Match::Prefix(prefix), Ok(plain)) if length == prefix.len() + 1 => {
            PathMatch { value: format!("{prefix}/"), ..plain }
        }
        (Match::Prefix(prefix), _) => padded(&format!("^{}{BELOW}$", escape(prefix)), length),
        (Match::Regex(pattern), _) => padded(&anchored(pattern), length),
    };
    if spelt.value.len() > matches::MAX_PATH {
        return Err(rule
            .field
            .unsupported("on Traefik, it cannot be spelt long enough to come before its neighbours"));
    }
    Ok(spelt)
}

/// Whether the match has the rule's own path, as the standard rewrite needs.
pub(super) fn is_plain(rule: &Rule, matched: &RouteMatch) -> bool {
    let (Some(Match::Prefix(path) | Match::Exact(path)), Some(written)) = (rule.meaning(), &matched.path)
    else {
        return false;
    };
    written.type_ != PATTERN && written.value == rooted(path)
}

/// A path may hold an encoded line break, which a dot must match.
fn anchored(pattern: &str) -> String {
    format!("^(?s:{pattern})$")
}

fn prefix_length(site: &Site, prefix: &str) -> usize {
    prefix.len() + usize::from(site.addition.is_some())
}

fn rules(route: &Route) -> impl Iterator<Item = (&Site, &Rule)> {
    let all = route.additions_first().flat_map(|(_, site)| site.rules.iter().map(move |rule| (site, rule)));
    all.filter(|(_, rule)| rule.above.is_none())
}

fn prefixes(route: &Route) -> impl Iterator<Item = (&str, Ranked<'_>)> {
    rules(route).filter_map(|(site, rule)| {
        let Match::Prefix(prefix) = rule.meaning()? else { return None };
        Some((prefix, Ranked { site, rule, length: prefix_length(site, prefix) }))
    })
}

impl Ranked<'_> {
    fn headers(&self) -> usize {
        conditions(self.site, self.rule).count()
    }

    /// The least length, with headers, at which a rule of `site` comes before this one.
    fn beaten_at(&self, site: &Site) -> usize {
        let longest = self.site.hosts.iter().map(String::len).max().unwrap_or_default();
        let shortest = site.hosts.iter().map(String::len).min().unwrap_or_default();
        let by_host = if std::ptr::eq(site, self.site) { 0 } else { longest.saturating_sub(shortest) };
        self.length + self.headers() + 1 + (by_host + MAX_RULES) / 100
    }
}

/// Each pattern comes before the later ones on its hosts, and before their prefixes. Among equal patterns, as among
/// equal paths, the one with more conditions comes first.
fn patterns<'a>(route: &'a Route, of: &Site) -> Vec<Ranked<'a>> {
    let mut order = pattern_order::linked_to(route, of);
    order.sort_by_cached_key(|each| (each.place, Reverse(conditions(each.site, each.rule).count())));
    let mut ranked: Vec<_> = prefixes(route).map(|(_, ranked)| ranked).collect();
    let patterns_start = ranked.len();
    for Placed { site, rule, .. } in order.into_iter().rev() {
        let lower =
            ranked.iter().filter(|lower| share_a_host(site, lower.site)).map(|lower| lower.beaten_at(site));
        let unpadded = anchored(&rule.path).len() + usize::from(site.addition.is_some());
        ranked.push(Ranked { site, rule, length: lower.fold(unpadded, usize::max) });
    }
    ranked.split_off(patterns_start)
}

/// A method counts for ten characters, so would put a rule before the longer paths below it. A twin's own neighbours
/// are then moved up in their turn, but no others can be.
pub(super) fn has_room_for_methods(target: &GatewayTarget<'_>, route: &Route, site: &Site) -> bool {
    let is_alone = site.rules.iter().all(|rule| !rule.backends().is_empty())
        && route.sites.iter().all(|other| std::ptr::eq(other, site) || !share_a_host(site, other));
    site.rules.iter().all(|rule| {
        let start = match rule.meaning() {
            Some(Match::Exact(_) | Match::Prefix("")) => return true,
            Some(Match::Prefix(prefix)) => format!("{prefix}/").to_lowercase(),
            Some(Match::Regex(_)) | None => literal_start(&rule.path),
        };
        let covers_anothers =
            target.other_prefixes.keys().any(|prefix| prefix.to_lowercase().starts_with(&start));
        (rule.above.is_some() || is_alone) && !covers_anothers
    })
}

/// Refuses the orders that no spelling gives.
fn check_order(emitter: &Emitter<'_>, site: &Site, rule: &Rule, length: usize) -> Result<(), Problem> {
    let own = Ranked { site, rule, length };
    let mut others = emitter.target.other_prefixes.iter();
    let problem = match rule.portable()? {
        Match::Regex(_) if own.beaten_at(site) >= EXACT => Some(
            "so long a pattern would come before exact paths; shorten it, or the paths after it".to_owned(),
        ),
        Match::Regex(pattern) if rule.action != Action::Refuse => {
            let start = literal_start(pattern);
            let overlaps =
                |prefix: &str| prefix.starts_with(&start) || start.starts_with(&format!("{prefix}/"));
            let longer =
                others.find(|(prefix, _)| prefix.len() >= length && overlaps(&prefix.to_lowercase()));
            longer.map(|(prefix, whose)| {
                format!("{prefix} of {whose} would come before this pattern; put both in one route")
            })
        }
        Match::Prefix(prefix) if !prefix.is_empty() && own.headers() > 0 => {
            let near = prefixes(emitter.route).filter(|(_, other)| share_a_host(site, other.site));
            let near = near.map(|(path, other)| (path, other.length + other.headers()));
            let mut all = near.chain(others.map(|(path, _)| (path.as_str(), path.len())));
            let hidden = all.find(|(path, length)| {
                path.starts_with(&format!("{prefix}/")) && *length < own.beaten_at(site)
            });
            hidden.map(|(path, _)| {
                format!("its conditions would put it before the longer path {path}; use fewer")
            })
        }
        Match::Regex(_) | Match::Prefix(_) | Match::Exact(_) => None,
    };
    problem.map_or(Ok(()), |problem| Err(rule.field.unsupported(format_args!("on Traefik, {problem}"))))
}

/// What every path that the pattern matches starts with, in lower case. In doubt it is shorter.
fn literal_start(pattern: &str) -> String {
    let pattern = pattern.trim_start_matches("(?i)");
    let mut depth = 0;
    let is_alternative = |c: char| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        c == '|' && (depth <= 0 || pattern.contains(['\\', '[']))
    };
    if pattern.chars().any(is_alternative) {
        return String::new();
    }
    let (start, rest) =
        pattern.split_at(pattern.find(|c| r"\.+*?()[{^$".contains(c)).unwrap_or(pattern.len()));
    let mut start = start.to_lowercase();
    if rest.starts_with(['*', '?', '{']) {
        start.pop();
    }
    start
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        emit::gateway::plain_match,
        route::{Field, PathType},
    };

    #[test]
    fn a_literal_start_is_never_too_long() {
        for (pattern, start) in [
            ("(?i)/API(/|$)(.*)", "/api"),
            ("/apis?/x", "/api"),
            ("/a|/b", ""),
            (r"/a\(|/b", ""),
            ("/a/b", "/a/b"),
        ] {
            assert_eq!(literal_start(pattern), start, "{pattern}");
        }
    }

    #[test]
    fn a_rule_is_spelt_above_any_height_and_reads_back_as_it_was_meant() {
        use PathType::{Exact, Prefix, Regex};
        for (type_, path, height, spelt) in [
            (Prefix, "/", 0, "/"),
            (Prefix, "/a", 9, "/a"),
            (Prefix, "/a", 10_207, "/a/"),
            (Prefix, "/a.b", 12_007, r"^/a\.b(?s:/.*)?$$$$$$"),
            (Exact, "/e", 99_999, "/e"),
            (Regex, r"/f\$", 11_107, r"^(?s:/f\$)$$"),
        ] {
            let written = above(&Rule::new(Field::default(), path, type_, Action::Refuse), height).unwrap();
            assert_eq!(written.value, spelt);
            assert_eq!(plain_match(written.type_, &written.value), (type_, path.to_owned()));
        }
        let exact = Rule::new(Field::default(), "/e", Exact, Action::Refuse);
        assert_eq!(above(&exact, 100_007).unwrap().value.len(), EXACT + 1);
        assert!(above(&exact, 120_000).is_err());
    }
}
