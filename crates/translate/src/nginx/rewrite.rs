//! `rewrite-target` and `use-regex`. Either makes ingress-nginx read every path of the host as a pattern.

use std::cmp::Reverse;

use portico_api::StringMap;

use super::{
    Caveat, Neighbours,
    guards::scope,
    pattern,
    pattern::{TARGET, USE_REGEX, has_pattern_syntax, reads_patterns},
    redirect,
    values::{Flag, field, flag, get, is_made_of, remove, set},
};
use crate::{
    Problem,
    route::{Action, Feature, Match, PathType, Redirect, Route, Rule},
};

/// The root, with a capture for the rest.
const ROOT: &str = "/(.*)";
/// Follows a prefix, and captures the slash and the rest.
const PREFIX_TAIL: &str = "(/|$)(.*)";
/// Follows an exact path. The longest pattern is tried first, so this one is longer than a prefix's.
const EXACT_TAIL: &str = "(?:$)(.*)$";

/// A route that sets these annotations itself means its paths as patterns.
pub(crate) fn has_own_patterns(route: &Route) -> bool {
    flag(get(route, USE_REGEX)) == Flag::On || get(route, TARGET).is_some()
}

/// Whether ingress-nginx's webhook, from 1.12, takes this as a Prefix or Exact path.
pub fn is_plain_path(path: &str) -> bool {
    path.chars().all(|c| c.is_ascii_alphanumeric() || "-_/".contains(c))
}

/// Follows the readers of guards. The annotations apply to every path, so all of them are read, or none.
pub(super) fn read(route: &mut Route, around: Neighbours<'_>) -> Option<()> {
    let has_patterns = reads_patterns(route);
    let target = get(route, TARGET).filter(|target| has_patterns && !target.is_empty());
    let is_guarded = is_guarded(route, around);
    if has_patterns && route.default_backend().is_some() {
        return None;
    }
    // A prefix matches less than the pattern did, and what a guard no longer matches may be served without it.
    let as_prefix = |rule: &Rule| prefix(rule, target?).filter(|new| !is_guarded || new.path == "/");
    let are_prefixes = route.rules().filter(|rule| is_path(rule)).all(|rule| as_prefix(rule).is_some());
    let mut sites = route.sites.clone();
    for site in &mut sites {
        let borrowed = around.read_patterns(site);
        let all_patterns = has_patterns
            || (borrowed
                && (is_guarded
                    || site.rules.iter().any(|rule| is_path(rule) && has_pattern_syntax(&rule.path))));
        // Rules that a snippet gave come first, as they do in nginx.
        if all_patterns && !are_prefixes {
            site.rules.sort_by_cached_key(|rule| {
                is_path(rule).then(|| Reverse((rule.path.len(), rule.path.clone())))
            });
        }
        for rule in site.rules.iter_mut().filter(|rule| is_path(rule)) {
            match rule.path_type {
                _ if are_prefixes => *rule = as_prefix(rule)?,
                _ if all_patterns => *rule = as_pattern(rule, target)?,
                PathType::ImplementationSpecific if rule.path != "/" && is_made_of(&rule.path, "") => {
                    rule.path_type = PathType::Prefix;
                }
                _ => {}
            }
        }
    }
    let has_target = target.is_some();
    route.sites = sites;
    // With nothing but the root, `use-regex` is there only for the host's other Ingresses.
    if flag(get(route, USE_REGEX)) == Flag::On && (has_target || route.rules().any(|rule| rule.path != "/")) {
        remove(route, &[USE_REGEX]);
    }
    has_target.then(|| remove(route, &[TARGET]))
}

/// Whether the rule is one of the Ingress's paths, as it was written.
pub(super) fn is_path(rule: &Rule) -> bool {
    redirect::is_proxied(rule) && rule.path_type != PathType::Regex
}

fn is_guarded(route: &Route, around: Neighbours<'_>) -> bool {
    let skips_global_auth = |route: &Route| flag(get(route, "enable-global-auth")) == Flag::Off;
    let mut annotations = route.annotations.ingress.iter().flatten();
    let mut features = route.sites.iter().flat_map(|site| &site.features);
    annotations.any(|(key, value)| scope(key, value).is_some())
        || features.any(|sourced| {
            use Feature::{AllowFrom, BasicAuth, DenyFrom, ExternalAuth, MaxBodySize, RateLimit};
            matches!(
                sourced.feature,
                AllowFrom(_) | DenyFrom(_) | BasicAuth(_) | ExternalAuth(_) | RateLimit(_) | MaxBodySize(_)
            )
        })
        || (!skips_global_auth(route)
            && route.sites.iter().any(|site| around.on(route, site).any(skips_global_auth)))
}

/// The rule as a Prefix, if it has one of the usual forms, such as `/shop(/|$)(.*)` with `/$2`.
fn prefix(rule: &Rule, target: &str) -> Option<Rule> {
    let (path, new) = match rule.path.strip_suffix(PREFIX_TAIL) {
        _ if rule.path_type == PathType::Exact => return None,
        _ if rule.path == ROOT => ("/".to_owned(), target.strip_suffix("/$1")?),
        Some(pattern) => {
            // A bare dot matches any character.
            let path = pattern.replace(r"\.", ".");
            let new = target.strip_suffix("$1$2").filter(|new| !new.is_empty());
            let new = if target == "/$2" { "" } else { new? };
            (is_literal(&path) && pattern::escape(&path) == pattern).then_some((path, new))?
        }
        None => return None,
    };
    let mut rule = Rule { path, path_type: PathType::Prefix, ..rule.clone() };
    if rule.path == "/" && redirect::is_absolute(new) {
        let to = redirect::parse(new, 302).filter(|to| !to.keep_path && !new.ends_with('/'))?;
        rule.action = Action::Redirect(Redirect { keep_path: true, keep_query: true, ..to });
    } else {
        let new = if new.is_empty() { "/" } else { Some(new).filter(|new| is_literal(new))? };
        rule.features.push(field(TARGET).gives(Feature::Rewrite(new.to_owned())));
    }
    Some(rule)
}

fn is_literal(path: &str) -> bool {
    path.starts_with('/') && !path.ends_with('/') && !path.contains(':') && is_made_of(path, "")
}

/// A target replaces the whole path, unless it is the same text as the path.
fn as_pattern(rule: &Rule, target: Option<&str>) -> Option<Rule> {
    let mut new = Rule { path: pattern::read(&rule.path)?, path_type: PathType::Regex, ..rule.clone() };
    match target.filter(|target| *target != rule.path) {
        Some(url) if redirect::is_absolute(url) => new.action = Action::Redirect(redirect::parse(url, 302)?),
        Some(target) => {
            let groups = regex_lite::Regex::new(&rule.path).ok()?.captures_len();
            let is_capture = |rest: &str| {
                let number = rest.chars().next().and_then(|digit| digit.to_digit(10));
                number.is_some_and(|number| (1..groups).contains(&(number as usize)))
            };
            let is_portable = target.starts_with(['/', '$'])
                && is_made_of(target, "$")
                && target.split('$').skip(1).all(is_capture);
            (is_portable && !rule.is_parked()).then_some(())?;
            new.features.push(field(TARGET).gives(Feature::Rewrite(target.to_owned())));
        }
        None => {}
    }
    if rule.path == "/" && new.rewrite().is_none() {
        new.path.clone_from(&rule.path);
        new.path_type = if rule.path_type == PathType::Exact { PathType::Prefix } else { rule.path_type };
    }
    Some(new)
}

/// A rule's path as an Ingress has it, and the annotations that it needs.
pub(crate) struct IngressPath {
    pub(crate) path: String,
    pub(crate) path_type: PathType,
    pub(crate) annotations: StringMap,
}

/// The paths of the rules of one host, in their order. `prefixes` may be patterns on that host too.
pub(crate) fn write(
    rules: &[&Rule],
    host_reads_patterns: bool,
    prefixes: &[&str],
) -> Result<Vec<IngressPath>, Problem> {
    let is_pattern = |rule: &Rule| rule.path_type == PathType::Regex;
    let has_patterns = rules.iter().any(|rule| is_pattern(rule));
    let paths = rules.iter().map(|rule| write_one(rule, host_reads_patterns || has_patterns));
    let mut paths = paths.collect::<Result<Vec<_>, _>>()?;
    // The longest pattern is tried first, and a prefix's has a tail that makes it longer than the paths below it.
    if host_reads_patterns || has_patterns {
        for (rule, written) in rules.iter().zip(&mut paths) {
            let is_below =
                |prefix: &&str| rule.path.strip_prefix(prefix).is_some_and(|rest| rest.starts_with('/'));
            if rule.meaning().is_none() && prefixes.iter().any(is_below) {
                written.path.push_str("(?:)(?:)");
            }
        }
    }
    if !has_patterns {
        return Ok(paths);
    }
    // So that they can share an Ingress: `use-regex` changes nothing for the root, nor a target for its own text.
    let targets: Vec<_> =
        rules.iter().filter(|rule| is_pattern(rule)).filter_map(|rule| rule.rewrite()).collect();
    for (rule, written) in rules.iter().zip(&mut paths) {
        set(&mut written.annotations, USE_REGEX, "true");
        if rule.rewrite().is_none() && targets.contains(&&*written.path) {
            set(&mut written.annotations, TARGET, &written.path);
        }
    }
    // From the last to be tried to the first, each is made longer than those that it must come before.
    let mut order: Vec<_> = (0..rules.len()).rev().collect();
    order.sort_by_key(|at| (rules[*at].path_type == PathType::Exact, is_pattern(rules[*at])));
    for (place, &first) in order.iter().enumerate() {
        for &later in &order[..place] {
            let (one, other) = (rules[first], rules[later]);
            while (is_pattern(one) || is_pattern(other))
                && pattern::rank(&paths[first].path) < pattern::rank(&paths[later].path)
                && pattern::may_overlap(one, other)
            {
                paths[first].path.push_str("(?:)");
            }
        }
    }
    Ok(paths)
}

fn write_one(rule: &Rule, host_reads_patterns: bool) -> Result<IngressPath, Problem> {
    let refuse = |message| Err(rule.field.child("rewrite").unsupported(message));
    let (rewrite, mut annotations) = (rule.rewrite(), StringMap::new());
    if rewrite.is_some_and(|rewrite| rewrite.contains(['%', '@', '+', ',', '='])) {
        return refuse("ingress-nginx ignores a rewrite with any of %@+,= in it; leave them out");
    }
    let escape = pattern::escape;
    let (path, target) = match (rule.meaning(), rewrite.map(|new| new.trim_end_matches('/'))) {
        (Some(Match::Regex(regex)), _) => {
            let message =
                "ingress-nginx needs a pattern that starts with one /; put alternatives in a group after it";
            let path = pattern::write(regex).ok_or_else(|| rule.field.child("path").unsupported(message))?;
            // ingress-nginx skips a rewrite whose target is the same text as the path.
            (if rewrite == Some(&path) { path + ".*" } else { path }, rewrite.map(str::to_owned))
        }
        (None, Some(_)) => return refuse("only a Prefix or Exact path can be rewritten; change its type"),
        (meaning, None) if !host_reads_patterns || meaning == Some(Match::Prefix("")) => {
            return Ok(IngressPath { path: rule.path.clone(), path_type: rule.path_type, annotations });
        }
        (None, None) => (escape(&rule.path), None),
        (Some(Match::Exact(exact)), _) => (escape(exact) + EXACT_TAIL, rewrite.map(str::to_owned)),
        (Some(Match::Prefix("")), Some(new)) => (ROOT.to_owned(), Some(format!("{new}/$1"))),
        (Some(Match::Prefix(prefix)), Some("")) => (escape(prefix) + PREFIX_TAIL, Some("/$2".to_owned())),
        (Some(Match::Prefix(prefix)), new) => {
            (escape(prefix) + PREFIX_TAIL, new.map(|new| format!("{new}$1$2")))
        }
    };
    set(&mut annotations, USE_REGEX, "true");
    if let Some(target) = target {
        set(&mut annotations, TARGET, target);
    }
    Ok(IngressPath { path, path_type: PathType::ImplementationSpecific, annotations })
}

pub(super) const CAVEAT: Caveat = Caveat {
    word: "regex",
    meaning: "a rewrite or use-regex makes ingress-nginx match every path of the host as a case-insensitive \
              pattern, so /a also gets /A and /ab; a path that is no Regex will match case and whole segments",
    applies: |at| at.nginx && at.server.reads_patterns,
};
