//! Snippets that only set headers, redirect or deny. One is understood wholly, or not at all.

pub(crate) mod constants;
pub(super) mod copies;
mod harmless;
pub(super) mod script;
pub(super) mod steering;
pub(super) mod syntax;
pub(super) mod variables;

use std::net::IpAddr;

pub(super) use syntax::quote;
use syntax::{Directive, literal};

use crate::route::{Action, Field, PathType, Redirect, Rule};

pub(super) const LOCATION: &str = "configuration-snippet";
pub(super) const SERVER: &str = "server-snippet";

/// Request headers that a Gateway fills in too, with the ways to say the value that it gives them.
const RESTATED: [(&str, &[&str]); 7] = [
    ("Connection", &["upgrade", "Upgrade", "$connection_upgrade"]),
    ("Host", &["$host", "$http_host"]),
    ("Upgrade", &["$http_upgrade"]),
    ("X-Forwarded-For", &["$remote_addr", "$proxy_add_x_forwarded_for"]),
    ("X-Forwarded-Host", &["$host", "$http_host"]),
    ("X-Forwarded-Proto", &["$scheme"]),
    ("X-Real-IP", &["$remote_addr"]),
];

/// A header's name and value. An empty value removes it.
pub(super) type Header = (String, String);

/// The directives of one level of nginx's configuration.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Snippet {
    /// `more_set_headers` and `more_clear_headers`.
    pub(super) replaced: Vec<Header>,
    /// `add_header`, and whether it is `always`.
    pub(super) added: Vec<(Header, bool)>,
    /// `proxy_hide_header`.
    pub(super) hidden: Vec<String>,
    /// `proxy_set_header`.
    pub(super) proxied: Vec<Header>,
    /// `more_set_input_headers` and `more_clear_input_headers`.
    pub(super) input: Vec<Header>,
    pub(super) deny: Vec<String>,
    pub(super) allow: Vec<String>,
    /// Whether `deny all` ends the list, or `allow all`.
    denies_the_rest: Option<bool>,
    /// The first `return`. nginx gives it before it looks at addresses.
    pub(super) answer: Option<Action>,
    pub(super) locations: Vec<Rule>,
}

impl Snippet {
    pub(super) fn read(text: &str) -> Option<Self> {
        Self::settled(&syntax::parse(text)?)
    }

    /// Less what it copies from an auth service's answer, which is the login's to do.
    pub(super) fn read_beside_login(text: &str) -> Option<Self> {
        Self::settled(&copies::split(syntax::parse(text)?).1)
    }

    fn settled(directives: &[Directive]) -> Option<Self> {
        let mut snippet = Self::of(directives)?;
        if snippet.denies_the_rest != Some(true) {
            snippet.allow.clear();
        } else if snippet.allow.is_empty() {
            snippet.deny = vec!["0.0.0.0/0".into(), "::/0".into()];
        }
        Some(snippet)
    }

    fn of(directives: &[Directive]) -> Option<Self> {
        let mut snippet = Self::default();
        for Directive { words, block } in directives {
            let words: Vec<_> = words.iter().map(String::as_str).collect();
            match (words.split_first()?, block) {
                ((&"location", place), Some(block)) => snippet.locations.push(location(place, block)?),
                (_, Some(_)) => return None,
                (_, None) => snippet.add(&words)?,
            }
        }
        Some(snippet)
    }

    pub(super) fn refuses(&self) -> bool {
        let mut actions = self.answer.iter().chain(self.locations.iter().map(|rule| &rule.action));
        self.lists_addresses() || actions.any(|action| matches!(action, Action::Respond(_)))
    }

    pub(super) fn lists_addresses(&self) -> bool {
        !(self.allow.is_empty() && self.deny.is_empty() && self.denies_the_rest.is_none())
    }

    pub(super) fn only_sets_headers(&self) -> bool {
        !self.lists_addresses() && self.answer.is_none() && self.locations.is_empty()
    }

    fn add(&mut self, words: &[&str]) -> Option<()> {
        match *words {
            ["access_log" | "server_tokens" | "log_not_found", "off"] => {}
            ["add_header", name, value] => self.added.push((header(name, value)?, false)),
            ["add_header", name, value, "always"] => self.added.push((header(name, value)?, true)),
            ["proxy_hide_header", name] => self.hidden.push(header(name, "")?.0),
            ["proxy_set_header", name, value] if is_restated(name, value) => {}
            ["proxy_set_header", name, value] => self.proxied.push(header(name, value)?),
            ["more_set_headers", ref lines @ ..] => self.replaced.extend(headers(lines)?),
            ["more_clear_headers", ref names @ ..] => self.replaced.extend(cleared(names)?),
            ["more_set_input_headers", ref lines @ ..] => self.input.extend(headers(lines)?),
            ["more_clear_input_headers", ref names @ ..] => self.input.extend(cleared(names)?),
            // The first rule that matches decides.
            ["allow" | "deny", _] if self.denies_the_rest.is_some() => {}
            [verb @ ("allow" | "deny"), "all"] => self.denies_the_rest = Some(verb == "deny"),
            ["allow", range] => self.allow.push(address(range)?),
            ["deny", range] if self.allow.is_empty() => self.deny.push(address(range)?),
            _ => _ = self.answer.get_or_insert(answer(words)?),
        }
        Some(())
    }
}

/// Whether a Gateway gives the request header that value anyway.
pub(super) fn is_restated(name: &str, value: &str) -> bool {
    RESTATED.iter().any(|(header, values)| header.eq_ignore_ascii_case(name) && values.contains(&value))
}

/// Whether a snippet may refuse requests.
pub(crate) fn may_refuse(text: &str) -> bool {
    let Some(mut directives) = syntax::parse(text) else { return true };
    directives.retain(|directive| !harmless::never_refuses(directive));
    Snippet::settled(&directives).is_none_or(|snippet| snippet.refuses())
}

/// Not an option such as `-s`, nor a wildcard.
pub(super) fn is_header_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

fn header(name: &str, value: &str) -> Option<Header> {
    is_header_name(name).then_some((name.to_owned(), literal(value.trim())?))
}

fn headers(lines: &[&str]) -> Option<Vec<Header>> {
    let halves = lines.iter().map(|line| line.split_once(':').unwrap_or((line, "")));
    halves.map(|(name, value)| header(name, value)).collect()
}

fn cleared(names: &[&str]) -> Option<Vec<Header>> {
    names.iter().map(|name| header(name.trim_end_matches(':'), "")).collect()
}

fn address(range: &str) -> Option<String> {
    let (address, bits) = range.split_once('/').unwrap_or((range, "0"));
    let most = if address.parse::<IpAddr>().ok()?.is_ipv4() { 32 } else { 128 };
    (bits.parse::<u8>().ok()? <= most).then(|| range.to_owned())
}

fn answer(words: &[&str]) -> Option<Action> {
    match *words {
        // 408, 444 and 499 close the connection.
        ["return", code] => {
            let is_an_answer = |code: &u16| matches!(code, 400..=407 | 409..=431 | 451 | 500..=599);
            code.parse().ok().filter(is_an_answer).map(Action::Respond)
        }
        ["return", code @ ("301" | "302" | "303" | "307" | "308"), url] => redirect(url, code.parse().ok()?),
        ["rewrite", pattern, url, flag @ ("permanent" | "redirect")] => {
            let base = match pattern {
                "^" | "^.*" | "^(.*)" | "^(.*)$" | "^/(.*)" | "^/(.*)$" if url.ends_with('?') => {
                    return redirect(url.strip_suffix('?')?, if flag == "permanent" { 301 } else { 302 });
                }
                "^/(.*)" | "^/(.*)$" => url.strip_suffix("/$1")?,
                "^(.*)" | "^(.*)$" | "(.*)" => url.strip_suffix("$1")?,
                _ => return None,
            };
            redirect(&format!("{base}$request_uri"), if flag == "permanent" { 301 } else { 302 })
        }
        _ => None,
    }
}

fn redirect(url: &str, code: u16) -> Option<Action> {
    let base = url.strip_suffix("$request_uri");
    let (url, keep_path) = (base.unwrap_or(url), base.is_some());
    let is_plain = (url.starts_with("https://") || url.starts_with("http://")) && !url.contains('$');
    let joins_well = !(keep_path && (url.ends_with('/') || url.contains(['?', '#'])));
    (is_plain && joins_well)
        .then(|| Action::Redirect(Redirect { url: url.to_owned(), keep_path, keep_query: keep_path, code }))
}

/// A location that answers by itself.
fn location(place: &[&str], block: &[Directive]) -> Option<Rule> {
    let mut inner = Snippet::of(block)?;
    let denies_all = inner.denies_the_rest.take() == Some(true);
    let action = inner.answer.take().or(denies_all.then_some(Action::Respond(403)))?;
    let (path, path_type) = match *place {
        ["=", path] => (path.to_owned(), PathType::Exact),
        ["~", pattern] => (whole(pattern)?, PathType::Regex),
        ["~*", pattern] => (format!("(?i){}", whole(pattern)?), PathType::Regex),
        ["^~", start] | [start] if start.starts_with('/') => {
            (format!("{}.*", super::pattern::escape(start)), PathType::Regex)
        }
        _ => return None,
    };
    (inner == Snippet::default()).then(|| Rule::new(Field::default(), &path, path_type, action))
}

/// nginx looks for a pattern anywhere in the path, and ours must match all of it.
fn whole(pattern: &str) -> Option<String> {
    let (mut depth, mut chars) = (0, pattern.chars());
    while let Some(c) = chars.next() {
        match c {
            '\\' => _ = chars.next(),
            '(' => depth += 1,
            ')' => depth -= 1,
            // Each branch would have anchors of its own.
            '|' if depth == 0 => return None,
            _ => {}
        }
    }
    let (start, rest) = match pattern.strip_prefix('^') {
        Some(rest) => ("", rest),
        None if pattern.starts_with('/') => ("(/.*)?", pattern),
        None if pattern.starts_with(r"\.") => ("/.*", pattern),
        None => return None,
    };
    Some(match rest.strip_suffix('$').filter(|rest| !rest.ends_with('\\')) {
        Some(rest) => format!("{start}{rest}"),
        None => format!("{start}{rest}.*"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_neither_understood_nor_harmless_may_refuse() {
        for (text, refuses) in [
            ("add_header A b always; more_clear_headers Server; # deny all;", false),
            ("proxy_set_header Upgrade $http_upgrade; return 301 https://a.test$request_uri;", false),
            ("location = /a { return 302 https://a.test/b; }", false),
            ("add_header A $host;", false),
            ("more_set_headers -s 404 'A: b';", false),
            ("more_clear_headers 'X-*';", false),
            ("gzip on; gzip_types text/css; expires 1h; proxy_buffering off;", false),
            ("gzip on; deny all;", true),
            ("gzip on; client_max_body_size 1k;", true),
            ("gzip on { deny all; }", true),
            ("proxy_set_header X-User $remote_user;", true),
            ("add_header A b; auth_request /a;", true),
            ("if ($http_a) { return 302 https://a.test; }", true),
            ("location /a { proxy_pass http://a; }", true),
            ("return 301 https://$host/a;", true),
            ("return 403;", true),
            ("deny 192.0.2.4;", true),
            ("add_header A b", true),
        ] {
            assert_eq!(may_refuse(text), refuses, "{text}");
        }
    }

    #[test]
    fn the_first_address_rule_that_matches_decides() {
        let lists =
            |text| Snippet::read(text).map(|snippet| (snippet.deny.join(" "), snippet.allow.join(" ")));
        for (text, expected) in [
            ("deny 10.0.0.1; allow 10.0.0.0/8; deny all; allow ::1;", Some(("10.0.0.1", "10.0.0.0/8"))),
            ("allow 10.0.0.0/8;", Some(("", ""))),
            ("deny all;", Some(("0.0.0.0/0 ::/0", ""))),
            ("allow 10.0.0.1; deny 10.0.0.0/8;", None),
            ("deny unix:;", None),
        ] {
            assert_eq!(lists(text), expected.map(|(deny, allow)| (deny.into(), allow.into())), "{text}");
        }
    }

    #[test]
    fn a_location_matches_the_same_paths() {
        for (text, path, code) in [
            ("location = /a { deny all; }", "/a", 403),
            ("location /a.b { deny all; return 404; }", r"/a\.b.*", 404),
            ("location ~ ^/(a|b) { deny all; access_log off; }", "/(a|b).*", 403),
            (r"location ~* \.php$ { return 410; }", r"(?i)/.*\.php", 410),
            (r"location ~ /\.git { deny all; }", r"(/.*)?/\.git.*", 403),
        ] {
            let rule = Snippet::read(text).unwrap().locations.remove(0);
            assert_eq!((rule.path.as_str(), rule.action), (path, Action::Respond(code)));
        }
        for text in
            ["location /a { allow ::1; deny all; }", "location ~ ^/a|/b { deny all; }", "location /a {}"]
        {
            assert_eq!(Snippet::read(text), None, "{text}");
        }
    }
}
