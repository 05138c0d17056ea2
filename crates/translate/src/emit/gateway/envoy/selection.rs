//! The requests that each match of a rule takes, and where Envoy Gateway puts it among the others.

use serde::Deserialize;

use crate::{
    emit::gateway::stored::{Match, Matching, Method, PathMatch, Rule, ValueMatch},
    host::{Condition, Paths, Pattern, Subject},
};

/// What stands for the name that a gRPC match by pattern leaves out. Their lengths count in the order.
const ANY_SERVICE: &str = r"(?i)\.?[a-z_][a-z_0-9]*(\.[a-z_][a-z_0-9]*)*";
const ANY_METHOD: &str = "[A-Za-z_][A-Za-z_0-9]*";

/// The greatest is tried first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Order {
    path: (MatchKind, usize),
    /// The method counts as one.
    headers: Count,
    cookies: Count,
    query: Count,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum MatchKind {
    Prefix,
    Pattern,
    Exact,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Count {
    all: usize,
    exact: usize,
}

/// One of an HTTPRouteFilter's further matches.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Cookies {
    cookies: Vec<ValueMatch>,
}

pub(super) struct Selection<'r> {
    pub(super) matched: &'r Match,
    pub(super) paths: Paths,
    pub(super) conditions: Vec<Condition>,
    pub(super) order: Order,
    pub(super) doubt: Option<String>,
}

impl<'r> Selection<'r> {
    /// Each match with each set of cookies. Nothing if a pattern is broken.
    pub(super) fn all(rule: &'r Rule, cookies: &[Cookies]) -> Option<Vec<Self>> {
        let mut all = Vec::new();
        for matched in rule.matches() {
            if cookies.is_empty() {
                all.push(Self::new(matched, &[])?);
            }
            for set in cookies {
                all.push(Self::new(matched, &set.cookies)?);
            }
        }
        Some(all)
    }

    fn new(matched: &'r Match, cookies: &[ValueMatch]) -> Option<Self> {
        let mut headers = Count::of(&matched.headers);
        if matched.http_method().is_some() {
            headers = Count { all: headers.all + 1, exact: headers.exact + 1 };
        }
        let (paths, path) = match &matched.method {
            Some(Method::Grpc { type_, service, method }) => {
                match (type_.as_deref() == Some("RegularExpression"), service.as_deref(), method.as_deref()) {
                    (_, None, None) => by_path(PathMatch::Prefix("/")),
                    (true, service, method) => {
                        let (service, method) =
                            (service.unwrap_or(ANY_SERVICE), method.unwrap_or(ANY_METHOD));
                        by_path(PathMatch::Pattern(&format!("/{service}/{method}")))
                    }
                    (false, Some(service), Some(method)) => {
                        by_path(PathMatch::Exact(&format!("/{service}/{method}")))
                    }
                    (false, Some(service), None) => by_path(PathMatch::Prefix(&format!("/{service}"))),
                    // It goes by the end of the header that holds the path.
                    (false, None, Some(method)) => {
                        headers.all += 1;
                        (whole(&format!(".*/{}", regex_syntax::escape(method))), (MatchKind::Prefix, 0))
                    }
                }
            }
            Some(Method::Http(_)) | None => by_path(matched.path()),
        };
        let (paths, doubt) = match paths {
            Ok(paths) => (paths, None),
            Err(doubt) => (Paths::all(), Some(doubt?)),
        };
        let mut conditions = matched.conditions(Matching::Whole)?;
        for cookie in cookies {
            conditions.push(has_cookie(cookie)?);
        }
        let order =
            Order { path, headers, cookies: Count::of(cookies), query: Count::of(&matched.query_params) };
        Some(Self { matched, paths, conditions, order, doubt })
    }

    /// A match on another method would miss a preflight, so a rule with the CORS filter gets a route for that.
    pub(super) fn order_of_its_preflight(&self) -> Option<Order> {
        let is_needed = self.matched.http_method().is_some_and(|method| method != "OPTIONS")
            && self.order.cookies.all == 0;
        let headers = Count { all: self.order.headers.all + 2, ..self.order.headers };
        is_needed.then_some(Order { headers, ..self.order })
    }
}

impl Count {
    fn of(all: &[ValueMatch]) -> Self {
        Self { all: all.len(), exact: all.iter().filter(|compared| !compared.is_pattern()).count() }
    }
}

/// A prefix's final slash takes no part in matching, but counts in its length.
fn by_path(path: PathMatch<'_>) -> (Result<Paths, Option<String>>, (MatchKind, usize)) {
    match path {
        PathMatch::Exact(exact) => (Ok(Paths::Exact(exact.into())), (MatchKind::Exact, exact.len())),
        PathMatch::Pattern(pattern) => (whole(pattern), (MatchKind::Pattern, pattern.len())),
        PathMatch::Prefix("/") => (Ok(Paths::all()), (MatchKind::Prefix, 0)),
        PathMatch::Prefix(prefix) => (
            Ok(Paths::Below(prefix.strip_suffix('/').unwrap_or(prefix).into())),
            (MatchKind::Prefix, prefix.len()),
        ),
    }
}

/// Or else the doubt about it, unless it is broken.
fn whole(pattern: &str) -> Result<Paths, Option<String>> {
    // In a group, one such as `a)|(b` would be mended.
    let whole = Pattern::re2(pattern).and_then(|_| Pattern::re2(&format!("^(?:{pattern})$")));
    whole.map(Paths::Matching).map_err(|error| error.doubt(pattern))
}

fn has_cookie(cookie: &ValueMatch) -> Option<Condition> {
    let value = if cookie.is_pattern() {
        cookie.value().trim_start_matches('^').trim_end_matches('$').to_owned()
    } else {
        regex_syntax::escape(cookie.value())
    };
    let pattern = format!("(?:^|; ){}=(?:{value})(?:;|$)", regex_syntax::escape(&cookie.name));
    Some(Condition::new(Subject::header("cookie"), Pattern::re2(&pattern).ok()?))
}
