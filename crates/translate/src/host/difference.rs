//! How two answers to one request differ, and how much that matters.

use std::fmt;

use super::{Answer, Backend, Guard, Handling, METHODS, Outcome, Request, Scheme, spelling};

#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    pub kind: Kind,
    /// It shows the difference.
    pub request: Request,
    pub old: Answer,
    pub new: Answer,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    /// The new side serves what the old side did not. It must never be written.
    Opens(Opening),
    /// A request that was served gets something else.
    Changes(Change),
    Harmless(Harmless),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Opening {
    /// It lacks this guard.
    Guard(Guard),
    /// It comes to the same backend by another route, and so keeps a header that was set or removed.
    RequestEdit,
    /// The old side passed the request to no backend.
    Unserved,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Change {
    Fails,
    Backend,
    Path,
    Redirect,
    /// The proxy answers by itself, and otherwise than it did.
    Response,
    /// It comes to the same backend by another route, which has other headers or settings.
    Handling,
    /// It has a guard that the old side lacks.
    Guard,
}

/// A closed list: whatever is not here matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Harmless {
    RedirectCode,
    RedirectOrder,
    FinalSlash,
    Unrouted,
    StatusCode,
    ProxyPage,
    Options,
    Spelling,
    Malformed,
    HostSpelling,
    Case,
    HttpsPort,
    Preflight,
    ForwardedScheme,
    KeptQuery,
    RepeatedQuery,
    TooLarge,
    RareMethod,
}

/// The two tables, for the further requests that a judgement rests on.
pub(super) trait Sides {
    fn old_answer(&mut self, request: &Request) -> Answer;
    fn new_answer(&mut self, request: &Request) -> Answer;

    /// The first of the old side's guards that the new side does not keep.
    fn guard_lost(&mut self, old: &Answer, new: &Answer) -> Option<Guard> {
        old.guard_lost_by(new)
    }

    /// The reverse.
    fn guard_gained(&mut self, old: &Answer, new: &Answer) -> Option<Guard> {
        new.guard_lost_by(old)
    }

    /// How the [`Handling`] of their entries differs.
    fn handled_otherwise(&self, _old: &Answer, _new: &Answer) -> Option<Kind> {
        None
    }
}

pub(super) fn between_handlings(old: &Handling, new: &Handling) -> Option<Kind> {
    if old.loses_an_edit_to(new) {
        return Some(Kind::Opens(Opening::RequestEdit));
    }
    let is_alike = old.request_edits == new.request_edits && old.others == new.others;
    (!is_alike).then_some(Kind::Changes(Change::Handling))
}

/// Nothing if they are the same.
pub(super) fn judge(request: &Request, old: &Answer, new: &Answer, sides: &mut dyn Sides) -> Option<Kind> {
    use Outcome::{Forward, Redirect, Respond};
    let is_options = request.method == "OPTIONS" && old.outcome == Respond(204);
    let is_its_own_page = old.outcome == Respond(200) && old.source.is_none() && old.is_unrouted;
    let end_alike = |sides: &mut dyn Sides| end_alike(request, old, new, sides);
    let kind = match (&old.outcome, &new.outcome) {
        (Forward { .. }, Forward { .. }) => return between_forwards(old, new, sides),
        (Respond(_), Forward { path, .. }) => match old.outcome {
            _ if is_options => {
                let get = Request { method: "GET".into(), ..request.clone() };
                let otherwise = if request.is_a_preflight() {
                    Kind::Changes(Change::Response)
                } else {
                    Kind::Harmless(Harmless::Options)
                };
                opening(&get, &sides.old_answer(&get), new, sides).unwrap_or(otherwise)
            }
            _ if is_its_own_page => Kind::Harmless(Harmless::ProxyPage),
            // A limit that was raised guards nothing.
            Respond(413) if request.length().is_some() && !old.guards.iter().any(is_a_limit) => {
                Kind::Changes(Change::Response)
            }
            Respond(400) if old.entry.is_none() && *path == request.path => {
                // A backend may stop at the root, and at a NUL.
                let meant: Vec<_> =
                    spelling::meaning(path).into_iter().take_while(|byte| *byte != 0).collect();
                let meant = Request { path: spelling::escape(&meant), ..request.clone() };
                opening(&meant, &sides.old_answer(&meant), new, sides)
                    .unwrap_or(Kind::Harmless(Harmless::Malformed))
            }
            _ => Kind::Opens(Opening::Unserved),
        },
        (Redirect { .. }, Forward { .. }) => {
            opening(request, old, new, sides).unwrap_or(Kind::Changes(Change::Redirect))
        }
        // From here on, the new side passes it to no backend.
        _ if old.outcome == new.outcome => {
            let is_guarded_now =
                !matches!(old.outcome, Respond(400..)) && sides.guard_gained(old, new).is_some();
            return is_guarded_now.then_some(Kind::Changes(Change::Guard));
        }
        (Respond(_) | Redirect { .. }, Respond(413)) if request.length().is_some() => {
            Kind::Harmless(Harmless::TooLarge)
        }
        (_, Respond(400)) if !METHODS.contains(&&*request.method) => Kind::Harmless(Harmless::RareMethod),
        (_, Respond(_)) if is_its_own_page => Kind::Harmless(Harmless::ProxyPage),
        _ if old.is_unrouted && new.is_unrouted => Kind::Harmless(Harmless::Unrouted),
        (Respond(400..), Redirect { .. }) if new.source.is_none() => Kind::Harmless(Harmless::Spelling),
        (Redirect { code, location }, Redirect { code: new_code, location: new_location }) => {
            between_redirects(request, (*code, location), (*new_code, new_location), || end_alike(sides))
        }
        (Respond(400..), Respond(400..)) | (Respond(200..300), Respond(200..300)) => {
            Kind::Harmless(Harmless::StatusCode)
        }
        (Respond(_), Redirect { .. }) | (Redirect { .. }, Respond(400..)) if end_alike(sides) => {
            Kind::Harmless(Harmless::RedirectOrder)
        }
        (Respond(_), Redirect { .. }) if is_options => Kind::Harmless(Harmless::Options),
        (_, Redirect { .. }) => Kind::Changes(Change::Redirect),
        (Forward { .. } | Redirect { .. }, Respond(400..)) => Kind::Changes(Change::Fails),
        (_, Respond(_)) => Kind::Changes(Change::Response),
    };
    Some(kind)
}

fn is_a_limit(guard: &Guard) -> bool {
    matches!(guard, Guard::BodySize(_))
}

/// How `new`, which forwards, opens what `old` leads to, if it does.
fn opening(request: &Request, old: &Answer, new: &Answer, sides: &mut dyn Sides) -> Option<Kind> {
    let end = old.followed(request, |next| sides.old_answer(next));
    let opening =
        if end.is_forwarded() { Opening::Guard(sides.guard_lost(&end, new)?) } else { Opening::Unserved };
    Some(Kind::Opens(opening))
}

fn between_forwards(old: &Answer, new: &Answer, sides: &mut dyn Sides) -> Option<Kind> {
    let (
        Outcome::Forward { backends, path, is_passed_through },
        Outcome::Forward {
            backends: new_backends,
            path: new_path,
            is_passed_through: is_still_passed_through,
        },
    ) = (&old.outcome, &new.outcome)
    else {
        return None;
    };
    Some(if let Some(guard) = sides.guard_lost(old, new) {
        Kind::Opens(Opening::Guard(guard))
    } else if !share_alike(backends, new_backends) || is_passed_through != is_still_passed_through {
        Kind::Changes(Change::Backend)
    } else if !mean_the_same(path, new_path) {
        Kind::Changes(Change::Path)
    } else if let Some(kind) = sides.handled_otherwise(old, new) {
        kind
    } else if sides.guard_gained(old, new).is_some() {
        Kind::Changes(Change::Guard)
    } else if path != new_path {
        Kind::Harmless(Harmless::Spelling)
    } else {
        return None;
    })
}

fn between_redirects(
    request: &Request,
    old: (u16, &str),
    new: (u16, &str),
    end_alike: impl FnOnce() -> bool,
) -> Kind {
    let is_permanent = |code| matches!(code, 301 | 308);
    let keeps_method = |code| matches!(code, 307 | 308);
    // What was sent over plain HTTP was sent in the clear, so no client rests on its being sent again.
    let is_to_https =
        request.scheme == Scheme::Http && old.1.starts_with(&format!("https://{}/", request.host));
    let loses_method = request.method != "GET" && keeps_method(old.0) && !keeps_method(new.0) && !is_to_https;
    let is_like_code = is_permanent(old.0) == is_permanent(new.0) && !loses_method;
    let [from, to] = [old.1, new.1].map(spelling::meaning);
    if from == to && is_like_code {
        Kind::Harmless(if old.0 == new.0 { Harmless::Spelling } else { Harmless::RedirectCode })
    } else if to.strip_suffix(b"/") == Some(&from) && is_like_code {
        Kind::Harmless(Harmless::FinalSlash)
    } else if is_like_code
        && request.query.as_ref().is_some_and(|query| new.1 == format!("{}?{query}", old.1))
    {
        Kind::Harmless(Harmless::KeptQuery)
    } else if is_like_code && repeats_the_query(request, old.1, new.1) {
        Kind::Harmless(Harmless::RepeatedQuery)
    } else if from != to && end_alike() {
        Kind::Harmless(Harmless::RedirectOrder)
    } else {
        Kind::Changes(Change::Redirect)
    }
}

fn repeats_the_query(request: &Request, old: &str, new: &str) -> bool {
    let Some(query) = request.query.as_ref().map(|query| format!("?{query}")) else { return false };
    new.ends_with(&query)
        && old.strip_suffix(&query).is_some_and(|once| spelling::meaning(once) == spelling::meaning(new))
}

fn end_alike(request: &Request, old: &Answer, new: &Answer, sides: &mut dyn Sides) -> bool {
    let old = old.followed(request, |next| sides.old_answer(next));
    let new = new.followed(request, |next| sides.new_answer(next));
    match (old.outcome, new.outcome) {
        (Outcome::Respond(400..), Outcome::Respond(400..)) => true,
        (Outcome::Redirect { location, .. }, Outcome::Redirect { location: other, .. }) => location == other,
        (old, new) => old == new,
    }
}

fn mean_the_same(path: &str, other: &str) -> bool {
    path.starts_with('/') == other.starts_with('/') && spelling::meaning(path) == spelling::meaning(other)
}

/// Whether each backend gets the same part of the requests.
fn share_alike(one: &[(Backend, u32)], other: &[(Backend, u32)]) -> bool {
    let weight = |all: &[(Backend, u32)], wanted: Option<&Backend>| -> u128 {
        let chosen = all.iter().filter(|(backend, _)| wanted.is_none_or(|wanted| wanted == backend));
        chosen.map(|(_, weight)| u128::from(*weight)).sum()
    };
    one.iter().chain(other).all(|(backend, _)| {
        weight(one, Some(backend)) * weight(other, None) == weight(other, Some(backend)) * weight(one, None)
    })
}

impl fmt::Display for Harmless {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::RedirectCode => "a redirect has another code of the same meaning, as 301 for 308 on a GET, or on the way to HTTPS",
            Self::RedirectOrder => "redirects come in another order, and end in the same place",
            Self::FinalSlash => "a redirect keeps a final slash that was dropped",
            Self::Unrouted => "a path that no rule names gets 404, with no redirect or refusal first",
            Self::StatusCode => "the proxy's own answer has another code of the same class",
            Self::ProxyPage => "the old proxy's own pages, such as /healthz, are gone",
            Self::Options => "an OPTIONS request that is no CORS preflight is treated like any other",
            Self::Spelling => "an oddly spelt path is cleaned, escaped or decoded in another way",
            Self::HostSpelling => {
                "a host with a final dot, an underscore or further labels may come to other rules"
            }
            Self::Preflight => "the Gateway answers a CORS preflight from an origin that is not allowed",
            Self::ForwardedScheme => "X-Forwarded-Proto counts only as https, and only over plain HTTP",
            Self::KeptQuery => "a redirect to a fixed URL passes the request's query on",
            Self::RepeatedQuery => "a redirect that gave the request's query twice gives it once",
            Self::TooLarge => "a request that the proxy answers by itself may get that answer or 413, if its body is too large",
            Self::RareMethod => "where a snippet refuses a method, one that Gateway API cannot name, such as PROPFIND, is refused too",
            Self::HttpsPort => "the redirect to HTTPS names the class's httpsPort",
            Self::Case => {
                "a path matches by its letter case and by whole segments, where a pattern ignored both"
            }
            Self::Malformed => "a path that climbs above the root is passed on as it is, and not refused",
        })
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kind, request, old, new } = self;
        match kind {
            Kind::Opens(Opening::Guard(guard)) => write!(f, "{request} loses its guard ({guard})"),
            Kind::Opens(Opening::RequestEdit) => {
                write!(f, "{request} reaches its backend without its headers edited")
            }
            Kind::Changes(Change::Guard) => write!(f, "{request} gains a guard"),
            Kind::Changes(Change::Handling) => {
                write!(f, "{request} gets another route's headers and settings")
            }
            Kind::Opens(Opening::Unserved) | Kind::Changes(_) | Kind::Harmless(_) => {
                write!(f, "{request}: the old address {}, and the new {}", old.outcome, new.outcome)
            }
        }
    }
}
