//! Texts with nginx's variables, as `$name` or `${name}`.

use http::{HeaderMap, HeaderValue, header};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

use crate::{
    fault::Fault,
    headers::{is_about_the_connection, is_told_by_proxies},
    visit::Visit,
};

/// What `$escaped_request_uri` escapes.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'!')
    .remove(b'\'')
    .remove(b'(')
    .remove(b')')
    .remove(b'*')
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

/// A part of a template.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Piece<'a> {
    /// It stands for itself.
    Text(&'a str),
    /// A variable's name. It is empty after a `$` that has none.
    Variable(&'a str),
}

/// The parts of a template, in order.
pub fn pieces(template: &str) -> impl Iterator<Item = Piece<'_>> {
    let mut parts = template.split('$');
    let start = parts.next().map(Piece::Text);
    start.into_iter().chain(parts.flat_map(|part| {
        let end = part.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(part.len());
        let braced = part.strip_prefix('{').and_then(|rest| rest.split_once('}'));
        let (name, rest) = braced.unwrap_or_else(|| part.split_at(end));
        [Piece::Variable(name), Piece::Text(rest)]
    }))
}

/// The variables that the gate can fill in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Variable<'a> {
    /// `http` or `https`.
    Scheme,
    /// The host's name, in lower case.
    Host,
    /// The Host header.
    Authority,
    /// The path and the query.
    Target,
    /// The same, escaped for a query.
    EscapedTarget,
    /// The request's method.
    Method,
    /// The client's address.
    Client,
    /// The request's id.
    RequestId,
    /// A `$`.
    Dollar,
    /// A header of the request, with underscores for hyphens.
    Header(&'a str),
    /// A cookie of the request.
    Cookie(&'a str),
    /// A header of the auth service's answer, with underscores for hyphens.
    AnswerHeader(&'a str),
    /// A cookie that the answer sets.
    AnswerCookie(&'a str),
}

impl<'a> Variable<'a> {
    /// Nothing for one whose value in nginx the gate cannot know.
    pub fn named(name: &'a str) -> Option<Self> {
        Some(match name {
            "scheme" | "pass_access_scheme" => Self::Scheme,
            "host" | "server_name" => Self::Host,
            "http_host" | "best_http_host" => Self::Authority,
            "request_uri" => Self::Target,
            "escaped_request_uri" => Self::EscapedTarget,
            "request_method" => Self::Method,
            "remote_addr" => Self::Client,
            "req_id" => Self::RequestId,
            "literal_dollar" => Self::Dollar,
            _ => {
                let header = name.strip_prefix("http_");
                // A Gateway keeps these from the gate, or gives its own.
                let is_unseen = |name: String| is_told_by_proxies(&name) || is_about_the_connection(&name);
                if header.map(|header| header.to_ascii_lowercase().replace('_', "-")).is_some_and(is_unseen) {
                    return None;
                }
                header
                    .map(Self::Header)
                    .or_else(|| name.strip_prefix("cookie_").map(Self::Cookie))
                    .or_else(|| name.strip_prefix("upstream_http_").map(Self::AnswerHeader))
                    .or_else(|| name.strip_prefix("upstream_cookie_").map(Self::AnswerCookie))?
            }
        })
    }

    /// Whether it has a value only once the auth service has answered.
    pub fn is_of_the_answer(self) -> bool {
        matches!(self, Self::AnswerHeader(_) | Self::AnswerCookie(_))
    }
}

/// Where variables get their values.
#[derive(Clone, Copy)]
pub(crate) struct Values<'a> {
    pub(crate) visit: &'a Visit,
    /// Empty until the auth service has answered.
    pub(crate) answer: &'a HeaderMap,
}

impl Values<'_> {
    pub(crate) fn fill(self, template: &str) -> Result<Vec<u8>, Fault> {
        let mut text = Vec::new();
        for piece in pieces(template) {
            match piece {
                Piece::Text(part) => text.extend(part.as_bytes()),
                Piece::Variable(name) => {
                    self.append(Variable::named(name).ok_or(Fault::Settings)?, &mut text);
                }
            }
        }
        Ok(text)
    }

    /// Nothing if it comes out empty, as nginx then sends no header.
    pub(crate) fn header(self, template: &str) -> Result<Option<HeaderValue>, Fault> {
        let text = self.fill(template)?;
        if text.is_empty() {
            return Ok(None);
        }
        HeaderValue::try_from(text).map(Some).map_err(|_| Fault::Request)
    }

    fn append(self, variable: Variable<'_>, text: &mut Vec<u8>) {
        let visit = self.visit;
        match variable {
            Variable::Scheme => text.extend(visit.scheme.as_bytes()),
            Variable::Host => text.extend(visit.host.as_bytes()),
            Variable::Authority => text.extend(visit.authority.as_bytes()),
            Variable::Target => text.extend(&visit.target),
            Variable::EscapedTarget => {
                text.extend(percent_encode(&visit.target, RESERVED).flat_map(str::bytes));
            }
            Variable::Method => text.extend(visit.method.as_str().as_bytes()),
            Variable::Client => text.extend(visit.client.to_string().as_bytes()),
            Variable::RequestId => text.extend(visit.id.as_bytes()),
            Variable::Dollar => text.push(b'$'),
            Variable::Header(name) => text.extend(joined(&visit.headers, name)),
            Variable::AnswerHeader(name) => text.extend(joined(self.answer, name)),
            Variable::Cookie(name) => {
                let lines = visit.headers.get_all(header::COOKIE).iter();
                text.extend(cookie(lines.flat_map(|line| line.as_bytes().split(|byte| *byte == b';')), name));
            }
            Variable::AnswerCookie(name) => {
                let lines = self.answer.get_all(header::SET_COOKIE).iter();
                let pairs = lines.filter_map(|line| line.as_bytes().split(|byte| *byte == b';').next());
                text.extend(cookie(pairs, name));
            }
        }
    }
}

/// Every line of the header that a variable names.
fn joined(headers: &HeaderMap, variable: &str) -> Vec<u8> {
    let mut values = Vec::new();
    for (name, value) in headers {
        if is_same_name(name.as_str(), variable) {
            values.push(value.as_bytes());
        }
    }
    values.join(if variable.eq_ignore_ascii_case("cookie") { &b"; "[..] } else { b", " })
}

/// Whether nginx, or a backend that turns headers into variables, takes two names for one.
pub(crate) fn is_same_name(one: &str, other: &str) -> bool {
    let plain = |byte: u8| if byte.is_ascii_alphanumeric() { byte.to_ascii_lowercase() } else { b'-' };
    one.bytes().map(plain).eq(other.bytes().map(plain))
}

fn cookie<'a>(mut pairs: impl Iterator<Item = &'a [u8]>, name: &str) -> &'a [u8] {
    let value = pairs.find_map(|pair| {
        let (start, rest) = pair.trim_ascii_start().split_at_checked(name.len())?;
        if start.eq_ignore_ascii_case(name.as_bytes()) { rest.strip_prefix(b"=") } else { None }
    });
    value.unwrap_or_default()
}
