//! What a snippet does to the choice of an answer. A directive that is not understood may refuse anything.

use super::variables;
use crate::{
    host::{Action, Addresses, Condition, Pattern, Rewrite, Scheme, Subject},
    nginx::snippet::syntax::{self, Directive},
};

/// Of a list of these, the first that has a client's address decides.
#[derive(Clone, Debug, PartialEq)]
pub(in crate::nginx) enum AccessRule {
    Allow(Addresses),
    Deny(Addresses),
}

/// The starts of the directives that neither refuse a request nor choose its answer.
#[rustfmt::skip]
const INERT: &[&str] = &[
    "access_log", "add_header", "auth_request_set", "brotli", "charset", "chunked_transfer_encoding",
    "client_body_buffer_size", "client_body_timeout", "client_header_", "client_max_body_size", "default_type", "error_log", "etag",
    "expires", "grpc_", "gzip", "keepalive_", "large_client_header_buffers", "log_", "more_", "proxy_",
    "rewrite_log", "send_timeout", "server_tokens", "sub_filter", "tcp_no",
];

/// Each becomes a test of every later entry, and a rule can match no more headers than this.
const MAX_NEGATED: usize = 16;

/// The host that a request names, and the server that gets it, which may have that as an alias.
#[derive(Clone, Copy)]
pub(in crate::nginx) struct Names<'a> {
    pub(in crate::nginx) host: &'a str,
    pub(in crate::nginx) server: &'a str,
    /// Whether a wildcard took the host, so that its table stands for others too.
    pub(in crate::nginx) is_one_of_many: bool,
}

/// One level of nginx's configuration.
#[derive(Default)]
pub(in crate::nginx) struct Script {
    /// In the order in which they run.
    pub(in crate::nginx) steps: Vec<Statement>,
    /// Its `allow` and `deny` rules: whether each allows, and whom.
    pub(in crate::nginx) access: Vec<AccessRule>,
    pub(in crate::nginx) blocks: Vec<Block>,
    /// What its `proxy_pass` names.
    pub(in crate::nginx) passes_to: Option<String>,
    /// It has a directive that is not understood.
    pub(in crate::nginx) is_opaque: bool,
}

#[derive(Clone, Default)]
pub(in crate::nginx) struct When {
    pub(in crate::nginx) scheme: Option<Scheme>,
    pub(in crate::nginx) conditions: Vec<Condition>,
    pub(in crate::nginx) doubt: Option<String>,
    /// The last pattern that the path matched.
    pub(in crate::nginx) captures: Option<Pattern>,
    /// Whether that was sought in the path with its query.
    captures_the_query: bool,
}

pub(in crate::nginx) struct Statement {
    pub(in crate::nginx) when: When,
    pub(in crate::nginx) effect: Effect,
}

pub(in crate::nginx) enum Effect {
    Answer(Action),
    /// No later step runs, and the request goes on with a new path.
    Break(Rewrite),
}

/// A `location`.
pub(in crate::nginx) struct Block {
    pub(in crate::nginx) place: Place,
    pub(in crate::nginx) script: Script,
}

#[derive(Clone, PartialEq)]
pub(in crate::nginx) enum Place {
    Exact(String),
    Prefix(String),
    /// Where it is the longest prefix, no pattern is tried.
    FinalPrefix(String),
    Pattern(String),
}

impl Script {
    /// As it is for requests to this host.
    pub(in crate::nginx) fn read(text: &str, names: Names<'_>, captures: Option<&Pattern>) -> Self {
        let mut script = Self::default();
        match syntax::parse(text) {
            Some(directives) => {
                script.add(&directives, names, &When { captures: captures.cloned(), ..When::default() });
            }
            None => script.is_opaque = true,
        }
        let is_negated = |step: &&Statement| step.when.conditions.iter().any(|test| test.is_negated);
        if script.steps.iter().filter(is_negated).count() > MAX_NEGATED {
            return Self { is_opaque: true, ..Self::default() };
        }
        script
    }

    fn add(&mut self, directives: &[Directive], names: Names<'_>, when: &When) {
        for Directive { words, block } in directives {
            let words: Vec<_> = words.iter().map(String::as_str).collect();
            let is_understood = match (&*words, block) {
                (["if", test @ ..], Some(block)) => {
                    if let Some(when) = when.and(test, names) {
                        self.add(block, names, &when);
                    }
                    true
                }
                (["location", place @ ..], Some(block)) => self.add_block(place, block, names).is_some(),
                (_, Some(_)) => false,
                (words, None) => {
                    let filled: Vec<_> =
                        words.iter().map(|word| with_the_server(word, names.server)).collect();
                    self.add_directive(&filled.iter().map(String::as_str).collect::<Vec<_>>(), when).is_some()
                }
            };
            self.is_opaque |= !is_understood;
        }
    }

    fn add_block(&mut self, place: &[&str], block: &[Directive], names: Names<'_>) -> Option<()> {
        let place = match *place {
            ["=", path] => Place::Exact(path.into()),
            ["^~", start] => Place::FinalPrefix(start.into()),
            ["~", pattern] => Place::Pattern(pattern.into()),
            ["~*", pattern] => Place::Pattern(format!("(?i){pattern}")),
            // No request names it.
            [name] if name.starts_with('@') => return Some(()),
            [start] if start.starts_with('/') => Place::Prefix(start.into()),
            _ => return None,
        };
        let captures = if let Place::Pattern(text) = &place { Pattern::pcre(text).ok() } else { None };
        let mut script = Self::default();
        script.add(block, names, &When { captures, ..When::default() });
        script.is_opaque |= !script.blocks.is_empty();
        self.blocks.push(Block { place, script });
        Some(())
    }

    fn add_directive(&mut self, words: &[&str], when: &When) -> Option<()> {
        let mut answer =
            |action| self.steps.push(Statement { when: when.clone(), effect: Effect::Answer(action) });
        match *words {
            ["return", url] if variables::is_url(url) => {
                answer(when.redirect(302, url)?);
            }
            ["return", code @ ("301" | "302" | "303" | "307" | "308"), url] => {
                answer(when.redirect(code.parse().ok()?, url)?);
            }
            ["return", code] | ["return", code, _] => answer(Action::Respond(code.parse().ok()?)),
            // It counts wherever it stands.
            ["internal"] => self
                .steps
                .insert(0, Statement { when: when.clone(), effect: Effect::Answer(Action::Respond(404)) }),
            ["rewrite", pattern, replacement] => self.add_rewrite(pattern, replacement, "", when)?,
            ["rewrite", pattern, replacement, flag] => self.add_rewrite(pattern, replacement, flag, when)?,
            ["allow", range] => self.access.push(AccessRule::Allow(addresses(range)?)),
            ["deny", range] => self.access.push(AccessRule::Deny(addresses(range)?)),
            ["proxy_pass" | "grpc_pass", target] if when.conditions.is_empty() && when.doubt.is_none() => {
                self.passes_to = Some(target.to_owned());
            }
            ["proxy_pass" | "grpc_pass", ..] | ["set", "$proxy_upstream_name", _] => return None,
            ["set", ..] => {}
            [name, ..] if INERT.iter().any(|start| name.starts_with(start)) => {}
            _ => return None,
        }
        Some(())
    }

    /// Without a flag, or with `last`, nginx would look for a location anew.
    fn add_rewrite(&mut self, pattern: &str, replacement: &str, flag: &str, when: &When) -> Option<()> {
        let pattern = Pattern::pcre(pattern).ok()?;
        let effect = match flag {
            "permanent" => Effect::Answer(variables::rewrite_redirect(301, &pattern, replacement)),
            _ if flag == "redirect" || variables::is_url(replacement) => {
                Effect::Answer(variables::rewrite_redirect(302, &pattern, replacement))
            }
            "break" => Effect::Break(variables::rewrite(&pattern, replacement)),
            _ => return None,
        };
        let mut when = when.clone();
        when.conditions.push(Condition::new(Subject::Path, pattern));
        self.steps.push(Statement { when, effect });
        Some(())
    }
}

impl When {
    /// Nothing where a capture would bring the query into the middle of the URL.
    fn redirect(&self, code: u16, url: &str) -> Option<Action> {
        let url = match url.split_once("$1") {
            Some((_, "")) if self.captures_the_query => format!("{url}$is_args$args"),
            Some(_) if self.captures_the_query => return None,
            _ => url.to_owned(),
        };
        Some(variables::redirect(code, &url, self.captures.as_ref()))
    }

    /// With the test of an `if` too. Nothing if no request for the host passes it.
    fn and(&self, test: &[&str], names: Names<'_>) -> Option<Self> {
        let mut when = self.clone();
        let Some((variable, pattern, is_negated)) = comparison(test) else {
            when.doubt = Some(format!("a snippet's test {} is not understood", test.join(" ")));
            return Some(when);
        };
        let passes = |value: &str| pattern.is_match(value.as_bytes()) != is_negated;
        // nginx keeps the captures of the last pattern, whatever that tested.
        if test.iter().any(|word| word.trim_start_matches('!').starts_with('~')) {
            when.captures = None;
        }
        let subject = match variable {
            "$host" | "$http_host" | "$best_http_host" if names.is_one_of_many => {
                when.doubt = Some(format!("a snippet tests {variable}, and its rule is for many hosts"));
                return Some(when);
            }
            "$server_name" => return passes(names.server).then_some(when),
            "$host" => {
                return passes(&names.host.trim_end_matches('.').to_ascii_lowercase()).then_some(when);
            }
            "$http_host" | "$best_http_host" => return passes(names.host).then_some(when),
            "$scheme" => {
                let mut schemes = Scheme::ALL.into_iter().filter(|scheme| passes(scheme.name()));
                let first = schemes.next()?;
                when.scheme = if schemes.next().is_none() { Some(first) } else { None };
                return Some(when);
            }
            "$request_method" => Subject::Method,
            "$uri" | "$document_uri" => Subject::Path,
            // An escape in that start gets past nginx's test, and is taken not to.
            "$request_uri" if !is_negated && is_about_the_start(&pattern) => {
                when.captures_the_query = ENDS_CAPTURED.iter().any(|end| pattern.text().ends_with(end));
                Subject::Path
            }
            "$request_uri" => Subject::Target,
            "$args" | "$query_string" => Subject::Query,
            _ if variable.starts_with("$http_") => {
                Subject::header(&variable["$http_".len()..].replace('_', "-"))
            }
            _ => {
                when.doubt =
                    Some(format!("a snippet tests {variable}, which is not known before the request"));
                return Some(when);
            }
        };
        if matches!(subject, Subject::Path | Subject::Target) {
            when.captures = Some(pattern.clone());
        }
        when.conditions.push(Condition { subject, pattern, is_negated, absent_is_empty: true });
        Some(when)
    }
}

fn with_the_server(word: &str, server: &str) -> String {
    if server.starts_with('*') { word.to_owned() } else { word.replace("$server_name", server) }
}

/// Whether a table says exactly which requests pass the test of an `if`.
pub(in crate::nginx) fn is_a_known_test(test: &[&str]) -> bool {
    let when = When::default().and(test, Names { host: "", server: "", is_one_of_many: false });
    let is_exact = |condition: &Condition| condition.subject.is_enumerated();
    when.is_none_or(|when| when.doubt.is_none() && when.conditions.iter().all(is_exact))
}

/// The ends of a pattern that capture all that is left.
const ENDS_CAPTURED: [&str; 2] = ["(.*)$", "(.*)"];

/// Whether a pattern that `$request_uri` is tested by looks only at the start of its path.
fn is_about_the_start(pattern: &Pattern) -> bool {
    let Some(text) = pattern.text().trim_start_matches("(?i)").strip_prefix("^/") else { return false };
    let is_plain =
        |part: &str| part.replace(r"\.", "").chars().all(|c| c.is_ascii_alphanumeric() || "/-_".contains(c));
    if let Some(start) = ENDS_CAPTURED.iter().find_map(|end| text.strip_suffix(end)) {
        return is_plain(start);
    }
    let start = [".*$", ".*"].iter().find_map(|end| text.strip_suffix(end)).unwrap_or(text);
    match start.split_once('(').and_then(|(before, rest)| Some((before, rest.split_once(')')?))) {
        Some((before, (choices, after))) => choices.split('|').chain([before, after]).all(is_plain),
        None => is_plain(start),
    }
}

/// The variable, what it must match, and whether it must not.
fn comparison<'a>(test: &[&'a str]) -> Option<(&'a str, Pattern, bool)> {
    let mut words = test.to_vec();
    *words.first_mut()? = words.first()?.strip_prefix('(')?;
    *words.last_mut()? = words.last()?.strip_suffix(')')?;
    // A bracket may stand apart.
    let words = words.strip_prefix(&[""]).unwrap_or(&words);
    let words = if words.len().is_multiple_of(2) { words.strip_suffix(&[""])? } else { words };
    match *words {
        [variable] => Some((variable, Pattern::pcre("^(?:[^0]|0.)").ok()?, false)),
        [variable, operator @ ("=" | "!="), ""] => {
            Some((variable, Pattern::pcre(".").ok()?, operator == "="))
        }
        [variable, operator @ ("=" | "!="), value] if !value.contains('$') => {
            Some((variable, Pattern::exactly(value), operator == "!="))
        }
        [variable, operator @ ("~" | "!~"), pattern] => {
            Some((variable, Pattern::pcre(pattern).ok()?, operator == "!~"))
        }
        [variable, operator @ ("~*" | "!~*"), pattern] => {
            Some((variable, Pattern::pcre(&format!("(?i){pattern}")).ok()?, operator == "!~*"))
        }
        _ => None,
    }
}

fn addresses(range: &str) -> Option<Addresses> {
    if range == "all" { Some(Addresses::everyone()) } else { Addresses::parse([range]) }
}
