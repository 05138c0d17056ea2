//! What differs between two answers to one request, and how much that matters.

use std::collections::BTreeSet;

use http::{Method, StatusCode};
use serde::Serialize;

use super::{
    HostToVerify,
    address::Scheme,
    body::Body,
    client::{Answer, Failure, Fit, Outcome},
    odd::FORGED,
    probe::{Probe, Purpose, is_one_site},
};

const SECURITY: [&str; 10] = [
    "content-security-policy",
    "content-security-policy-report-only",
    "cross-origin-embedder-policy",
    "cross-origin-opener-policy",
    "cross-origin-resource-policy",
    "permissions-policy",
    "referrer-policy",
    HSTS,
    "x-content-type-options",
    "x-frame-options",
];
pub(super) const HSTS: &str = "strict-transport-security";
const ORIGIN: &str = "access-control-allow-origin";
const CORS: [&str; 2] = ["access-control-allow-credentials", "access-control-expose-headers"];
const PREFLIGHT: [&str; 3] =
    ["access-control-allow-credentials", "access-control-allow-methods", "access-control-allow-headers"];

/// What nginx, Traefik and Envoy say when they answer by themselves, beside the name of the status.
const PROXY_PAGES: [&str; 7] = [
    "<center>nginx",
    "default backend - 404",
    "404 page not found",
    "no available server",
    "no healthy upstream",
    "RBAC: access denied",
    "upstream connect error",
];

/// The worst first. All but a note make the exit status 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Severity {
    /// Served where the old side refused.
    Opened,
    /// A setting of the Gateway itself is wrong for the host.
    Setting,
    /// Failing where the old side served.
    Failing,
    /// Nothing could be compared.
    Unreachable,
    Certificate,
    Different,
    Note,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Difference {
    pub(super) severity: Severity,
    pub(super) aspect: Aspect,
    pub(super) message: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Aspect {
    Connection,
    Status,
    Location,
    Header(&'static str),
    /// The new address lacks this header.
    Missing(&'static str),
    /// One side's proxy answers by itself, and the other's passes the request on.
    Source,
    Body,
    /// Whether the body comes to its end.
    Ending,
    Certificate,
}

impl Answer {
    pub(super) fn header(&self, name: &str) -> Option<String> {
        let values: Vec<_> = self
            .headers
            .get_all(name)
            .iter()
            .map(|value| String::from_utf8_lossy(value.as_bytes()))
            .collect();
        (!values.is_empty()).then(|| values.join(", "))
    }

    fn is_error(&self) -> bool {
        self.status.as_u16() >= 400
    }

    pub(super) fn is_refusal(&self) -> bool {
        [401, 403, 407].contains(&self.status.as_u16())
    }

    pub(super) fn is_permanent(&self) -> bool {
        [301, 308].contains(&self.status.as_u16())
    }

    /// Whether it only sends the request on to HTTPS. ingress-nginx drops a final slash on the way.
    pub(super) fn upgrades(&self, probe: &Probe) -> bool {
        let secure = format!("https://{}{}", probe.host, probe.path);
        self.location(probe).is_some_and(|url| url.trim_end_matches('/') == secure.trim_end_matches('/'))
    }

    pub(super) fn is_proxy_page(&self) -> bool {
        let body = self.body.bytes().filter(|body| self.is_error() && body.len() < 1024);
        body.map(String::from_utf8_lossy).is_some_and(|body| {
            let words = body.trim().trim_start_matches(self.status.as_str()).trim_start();
            words.is_empty()
                || Some(words) == self.status.canonical_reason()
                || PROXY_PAGES.iter().any(|mark| body.contains(mark))
        })
    }

    /// Where it redirects to, in full, and without a port that is the usual one or the proxy's own.
    pub(super) fn location(&self, probe: &Probe) -> Option<String> {
        if !self.status.is_redirection() {
            return None;
        }
        let location = self.header("location")?;
        let location =
            if location.starts_with("//") { format!("{}:{location}", probe.scheme.name()) } else { location };
        let Ok(url) = location.parse::<http::Uri>() else { return Some(location) };
        let (scheme, host) =
            (url.scheme_str().unwrap_or(probe.scheme.name()), url.host().unwrap_or(&probe.host));
        let is_own = |port: &u16| host == probe.host && self.own_ports.contains(port);
        let port = url.port_u16().filter(|port| !is_own(port) && ![80, 443].contains(port));
        let (port, query) =
            (port.map(|port| format!(":{port}")), url.query().map(|query| format!("?{query}")));
        Some(format!(
            "{scheme}://{}{}{}{}",
            host.to_lowercase(),
            port.unwrap_or_default(),
            url.path(),
            query.unwrap_or_default()
        ))
    }

    fn summary(&self, probe: &Probe) -> String {
        let to = self.location(probe).map(|location| format!(" to {location}")).unwrap_or_default();
        format!("{}{to}", self.status.as_u16())
    }
}

pub(super) fn summary(outcome: &Outcome, probe: &Probe) -> String {
    match outcome {
        Ok(answer) => answer.summary(probe),
        Err(Failure::Unreachable(cause) | Failure::Broken(cause)) => format!("no answer ({cause})"),
        Err(Failure::Withheld(_)) => "not asked".to_owned(),
    }
}

pub(super) fn compare(target: &HostToVerify, probe: &Probe, old: &Outcome, new: &Outcome) -> Vec<Difference> {
    let is_waived = probe.scheme == Scheme::Https && target.is_http_only();
    let (severity, message) = match (old, new) {
        (Err(Failure::Withheld(cause)), _) | (_, Err(Failure::Withheld(cause))) => {
            (Severity::Unreachable, *cause)
        }
        (Ok(old), Ok(new)) if probe.purpose >= Purpose::Odd => {
            return Vec::from_iter(Pair { target, probe, old, new }.way_round());
        }
        // The plain requests show an address that does not answer.
        _ if probe.purpose >= Purpose::Odd => return Vec::new(),
        (Ok(old), Ok(new)) => {
            let mut differences = Pair { target, probe, old, new }.differences();
            for difference in differences
                .iter_mut()
                .filter(|difference| is_waived && difference.severity != Severity::Opened)
            {
                (difference.severity, difference.message) =
                    (Severity::Note, "the route says httpOnly, so HTTPS differs".into());
            }
            return differences;
        }
        (Ok(_), Err(_)) if is_waived => (Severity::Note, "the route says httpOnly, so HTTPS differs"),
        (Ok(_), Err(Failure::Unreachable(_))) => (Severity::Failing, "the new address cannot be reached"),
        (Ok(old), Err(_)) if !old.is_error() => {
            (Severity::Failing, "the new address fails where the old one serves")
        }
        (Ok(_), Err(_)) => (Severity::Note, "both refuse, but the new address gives no answer"),
        (Err(Failure::Broken(_)), Ok(new)) if !new.is_error() => {
            (Severity::Opened, "the new address serves where the old one breaks off")
        }
        (Err(Failure::Unreachable(_)), _) => (Severity::Unreachable, "the old address cannot be reached"),
        (_, Err(Failure::Unreachable(_))) => (Severity::Unreachable, "the new address cannot be reached"),
        (Err(Failure::Broken(_)), _) => (Severity::Unreachable, "the old address gives no answer"),
    };
    vec![Difference { severity, aspect: Aspect::Connection, message: message.to_owned() }]
}

struct Pair<'a> {
    target: &'a HostToVerify,
    probe: &'a Probe,
    old: &'a Answer,
    new: &'a Answer,
}

impl Pair<'_> {
    fn differences(&self) -> Vec<Difference> {
        let of =
            |aspect| move |(severity, message): (Severity, String)| Difference { severity, aspect, message };
        let mut all = Vec::from_iter(self.certificate().map(of(Aspect::Certificate)));
        if let Some((severity, message)) = self.status() {
            all.push(Difference { severity, aspect: Aspect::Status, message: message.to_owned() });
        } else if let Some(found) = self.ending() {
            all.push(of(Aspect::Ending)(found));
        } else if self.old.status.is_redirection() {
            all.extend(self.redirect().map(of(Aspect::Location)));
        } else if self.old.is_proxy_page() || self.new.is_proxy_page() {
            all.extend(self.source().map(of(Aspect::Source)));
        } else {
            let aspect =
                |name| if self.new.header(name).is_some() { Aspect::Header } else { Aspect::Missing }(name);
            all.extend(self.headers().into_iter().map(|(name, found)| of(aspect(name))(found)));
            let is_compared = self.probe.method == Method::GET && !self.target.is_weighted();
            all.extend(is_compared.then(|| self.body()).flatten().map(of(Aspect::Body)));
        }
        let matters =
            |found: &Difference| found.severity != Severity::Note && found.aspect != Aspect::Certificate;
        if all.iter().any(matters)
            && let Some(harmless) =
                self.target.foretell(self.probe).and_then(|told| told.excuse(self.old, self.new))
        {
            for found in all.iter_mut().filter(|found| matters(found) && found.aspect != Aspect::Ending) {
                (found.severity, found.message) = (Severity::Note, harmless.to_string());
            }
        }
        all
    }

    /// Proxies treat odd requests differently in many harmless ways, so only an opening counts.
    fn way_round(&self) -> Option<Difference> {
        let Self { target, probe, old, new } = self;
        let opened = |message: &str| Difference {
            severity: Severity::Opened,
            aspect: Aspect::Status,
            message: message.into(),
        };
        if probe.purpose == Purpose::Forged {
            let is_passed_on =
                new.body.contains(FORGED) && old.status.is_success() && !old.body.contains(FORGED);
            return is_passed_on.then(|| {
                opened("the backend gets a client's own header, where the old address replaces or drops it")
            });
        }
        let is_served =
            new.status.is_success() || (new.status == StatusCode::NOT_FOUND && !new.is_proxy_page());
        let foretold = target.foretell(probe);
        let is_guarded = foretold.as_ref().map_or(target.is_guarded, super::target::Foretold::is_guarded);
        let is_plain_host = probe.host == target.example();
        let was_refused = if old.status.is_redirection() {
            // A sign-in URL has the way back in its query.
            is_guarded && !old.upgrades(probe) && old.location(probe).is_some_and(|url| url.contains('?'))
        } else {
            old.is_proxy_page() && (old.is_refusal() || (is_plain_host && (is_guarded || target.is_exact())))
        };
        let is_excused = foretold.is_some_and(|foretold| foretold.excuse(old, new).is_some());
        (is_served && was_refused && !is_excused && !old.status.is_server_error())
            .then(|| opened("the new address serves what the old one refuses"))
    }

    fn ending(&self) -> Option<(Severity, String)> {
        let message = match (&self.old.body, &self.new.body) {
            (Body::Whole(_) | Body::Unfinished, Body::Cut) => "the new address cuts the body short",
            (Body::Whole(_), Body::Unfinished) => "the new address's body stalls, or does not end",
            _ => return None,
        };
        Some((Severity::Failing, message.to_owned()))
    }

    fn certificate(&self) -> Option<(Severity, String)> {
        let (old, new) = self.old.certificate.zip(self.new.certificate)?;
        let fault = match new {
            Fit::OtherName => "does not cover the host",
            Fit::Expired => "has expired, or is not valid yet",
            Fit::Untrusted => "is not signed by a trusted root",
            Fit::Trusted => return None,
        };
        if new < old && old >= Fit::Untrusted {
            return Some((Severity::Certificate, format!("the new address's certificate {fault}")));
        }
        self.target.has_tls().then(|| {
            (Severity::Note, format!("the new address's certificate {fault}, and the old one's is no better"))
        })
    }

    /// Whether `answer` only sends the request on to HTTPS, or to its path with a slash.
    fn only_redirects(&self, answer: &Answer, to: impl Fn(&Probe) -> String) -> bool {
        answer.location(self.probe) == Some(to(self.probe))
    }

    fn status(&self) -> Option<(Severity, &'static str)> {
        let Self { target, probe, old, new } = self;
        let upgrades = |answer: &Answer| answer.upgrades(probe);
        let stays = |answer: &Answer| {
            let url = answer.location(probe).and_then(|url| url.parse::<http::Uri>().ok());
            url.is_some_and(|url| url.host() == Some(&probe.host))
        };
        // The controller's own guards are in no route, but a sign-in URL has the way back in its query.
        let may_sign_in = target.is_guarded || old.location(probe).is_some_and(|url| url.contains('?'));
        let reaches_a_backend =
            new.status.is_success() || (new.status == StatusCode::NOT_FOUND && !new.is_proxy_page());
        Some(match (old.status.as_u16() / 100, new.status.as_u16() / 100) {
            _ if old.status == new.status => return None,
            (3, 3) => return None,
            // Proxies answer a preflight with 200 or 204, as they please.
            (2, 2) if probe.method == Method::OPTIONS => return None,
            (4 | 5, 2) if self.is_refused_preflight() => (
                Severity::Note,
                "the new proxy itself answers a preflight from an origin that it does not admit",
            ),
            (4 | 5, 2) => (Severity::Opened, "the new address serves what the old one refuses"),
            (4, 3 | 4)
                if old.is_refusal()
                    && (reaches_a_backend
                        || (new.status.is_redirection()
                            && !upgrades(new)
                            && (stays(new) || !target.is_guarded))) =>
            {
                (Severity::Opened, "the new address serves what the old one refuses")
            }
            (3, 2 | 4)
                if !target.is_exact()
                    && target.adds_slash_to(&probe.path)
                    && self.only_redirects(old, |probe| probe.url() + "/") =>
            {
                (Severity::Note, "trailing-slash: ingress-nginx adds a path's slash, and a Gateway does not")
            }
            (3, 2 | 4) if reaches_a_backend && may_sign_in && !upgrades(old) => {
                (Severity::Opened, "the new address serves what the old one sends elsewhere, as to sign in")
            }
            (_, ..5) if self.is_by_pattern() => (
                Severity::Note,
                "regex: on this host ingress-nginx ignores case, and matches past a path's end",
            ),
            // ingress-nginx redirects all of a host, and a Gateway only the paths that have a rule.
            (3, 4 | 5) if upgrades(old) && probe.purpose >= Purpose::Below && new.is_proxy_page() => {
                (Severity::Note, "plain HTTP is not redirected on a path that has no rule")
            }
            (4, 4 | 5)
                if old.status == StatusCode::NOT_FOUND && old.is_proxy_page() && new.is_proxy_page() =>
            {
                (Severity::Note, "a path that has no rule gets another error")
            }
            (2 | 3, 4 | 5) | (4, 5) => (Severity::Failing, "the new address fails where the old one serves"),
            (5, 5) if old.is_proxy_page() && new.is_proxy_page() => {
                (Severity::Note, "both fail, with different codes")
            }
            _ => (Severity::Different, "the status differs"),
        })
    }

    fn redirect(&self) -> Option<(Severity, String)> {
        let [from, to] = [self.old, self.new].map(|answer| answer.location(self.probe));
        // ingress-nginx drops a final slash on its way to HTTPS, and to or from www.
        let keeps_the_path = |url: &str| {
            let url = url.parse::<http::Uri>().ok().filter(|url| url.path() == self.probe.path);
            url.is_some_and(|url| url.host().is_some_and(|host| is_one_site(host, &self.probe.host)))
        };
        let keeps_a_slash = from
            .as_deref()
            .zip(to.as_deref())
            .is_some_and(|(from, to)| to.strip_suffix('/') == Some(from) && keeps_the_path(to));
        if from != to && !keeps_a_slash {
            Some((Severity::Different, "the redirect leads elsewhere".into()))
        } else if self.old.is_permanent() != self.new.is_permanent() {
            Some((Severity::Different, "one redirect is permanent, and the other is not".into()))
        } else {
            (self.old.status != self.new.status)
                .then(|| (Severity::Note, "redirect-code: the same redirect has another code".into()))
        }
    }

    /// A preflight does nothing, and one that admits no origin lets no browser through.
    fn is_refused_preflight(&self) -> bool {
        self.probe.method == Method::OPTIONS
            && self.new.body.bytes().is_some_and(<[u8]>::is_empty)
            && self.old.header(ORIGIN).is_none()
            && self.new.header(ORIGIN).is_none()
    }

    /// Where both give one error, and at least one is a proxy's own page.
    fn source(&self) -> Option<(Severity, String)> {
        let is_not_found = self.old.status == StatusCode::NOT_FOUND;
        let (severity, message) = match (self.old.is_proxy_page(), self.new.is_proxy_page()) {
            (true, false) if is_not_found || self.old.is_refusal() => {
                (Severity::Opened, "only the new address passes it on to a backend")
            }
            // A custom default backend answers for these.
            (false, true) if self.probe.purpose >= Purpose::Variation => {
                (Severity::Note, "the new proxy answers in place of the backend")
            }
            (false, true) if is_not_found => (Severity::Failing, "the new proxy has no rule for it"),
            (false, true) => (Severity::Different, "the new proxy answers in place of the backend"),
            _ => return None,
        };
        Some((severity, message.to_owned()))
    }

    /// Whether the request is near a path that is a pattern only at the old address.
    fn is_by_pattern(&self) -> bool {
        self.probe.purpose == Purpose::Variation && self.target.has_patterns() && !self.target.is_exact()
    }

    fn body(&self) -> Option<(Severity, String)> {
        let (severity, message) = match self.old.body {
            Body::Cut | Body::Unfinished => {
                (Severity::Note, "a body was not compared, as it is a stream or too large")
            }
            Body::Whole(_) if self.old.body.is_like(&self.new.body) => return None,
            Body::Whole(_) if self.is_by_pattern() => (Severity::Note, "the body differs"),
            Body::Whole(_) => (Severity::Different, "the body differs"),
        };
        Some((severity, message.to_owned()))
    }

    fn headers(&self) -> Vec<(&'static str, (Severity, String))> {
        // Browsers ignore HSTS over plain HTTP.
        let security =
            SECURITY.into_iter().filter(|name| *name != HSTS || self.probe.scheme == Scheme::Https);
        let mut found: Vec<_> =
            security.filter_map(|name| Some((name, self.header(name, Severity::Note)?))).collect();
        let origin = match self.probe.headers.first() {
            Some((_, origin)) if self.probe.has_origin() => Some(origin),
            _ => None,
        };
        let admits = |answer: &Answer| {
            origin.is_some()
                && answer.header(ORIGIN).is_some_and(|allowed| allowed == "*" || Some(&allowed) == origin)
        };
        match (admits(self.old), admits(self.new)) {
            (true, true) => {
                let is_open_to_all =
                    [self.old, self.new].iter().any(|answer| answer.header(ORIGIN).as_deref() == Some("*"));
                let names: &[_] = if self.probe.method == Method::OPTIONS { &PREFLIGHT } else { &CORS };
                // Browsers send no credentials to "*", whatever is said of them.
                let names = names.iter().filter(|name| !(is_open_to_all && name.ends_with("credentials")));
                found.extend(names.filter_map(|name| Some((*name, self.header(name, Severity::Different)?))));
            }
            (false, false) => {}
            (was, _) => {
                let message = if was {
                    "the new address no longer admits the origin"
                } else {
                    "only the new address admits the origin"
                };
                found.push((ORIGIN, (Severity::Different, format!("{ORIGIN}: {message}"))));
            }
        }
        found
    }

    /// `if_new` is how much it matters if only the new address sends it.
    fn header(&self, name: &str, if_new: Severity) -> Option<(Severity, String)> {
        let parts = |value: &String| -> BTreeSet<_> {
            value
                .split([',', ';'])
                .map(|part| part.trim().to_ascii_lowercase())
                .filter(|part| !part.is_empty())
                .collect()
        };
        match (self.old.header(name), self.new.header(name)) {
            (old, new) if old.as_ref().map(parts) == new.as_ref().map(parts) => None,
            (None, _) => Some((if_new, format!("{name} is sent only by the new address"))),
            (Some(_), None) => Some((Severity::Different, format!("{name} is not sent by the new address"))),
            (Some(old), Some(new)) => {
                Some((Severity::Different, format!("{name} is {new:?}, and was {old:?}")))
            }
        }
    }
}

/// Whether the old address gave the same in this aspect when it was asked again. Dates, ids and nonces are not.
pub(super) fn is_steady(aspect: Aspect, first: &Outcome, again: &Outcome, probe: &Probe) -> bool {
    let (Ok(first), Ok(again)) = (first, again) else { return first.is_ok() == again.is_ok() };
    match aspect {
        Aspect::Connection | Aspect::Certificate => true,
        Aspect::Status => first.status == again.status,
        Aspect::Location => first.location(probe) == again.location(probe),
        Aspect::Header(name) => first.header(name) == again.header(name),
        Aspect::Missing(name) => again.header(name).is_some(),
        Aspect::Source => first.is_proxy_page() == again.is_proxy_page(),
        Aspect::Body => first.body.is_like(&again.body),
        Aspect::Ending => std::mem::discriminant(&first.body) == std::mem::discriminant(&again.body),
    }
}

/// Whether the proxy itself found no way to a backend, which no backend's turn explains.
pub(super) fn is_proxy_failure(outcome: &Outcome) -> bool {
    outcome.as_ref().map_or(true, |answer| answer.status.is_server_error() && answer.is_proxy_page())
}

/// Whether two redirects lead to one page, whatever their queries.
pub(super) fn lead_alike(old: &Outcome, new: &Outcome, probe: &Probe) -> bool {
    let page =
        |outcome: &Outcome| Some(outcome.as_ref().ok()?.location(probe)?.split('?').next()?.to_owned());
    page(old) == page(new)
}

#[cfg(test)]
mod tests {
    use portico_translate::route::{Action, Field, PathType, Rule, Site};

    use super::{Severity::*, *};

    /// As in `301 location=/a body=text`.
    fn answer(text: &str) -> Outcome {
        let mut words = text.split(' ');
        let status = words.next().unwrap().parse().map_err(|_| Failure::Broken(String::new()))?;
        let mut answer =
            Answer { status, own_ports: [8080, 8443], body: Body::Whole("".into()), ..Answer::default() };
        for (name, value) in words.map(|word| word.split_once('=').unwrap()) {
            match name {
                "body" if value == "CUT" => answer.body = Body::Cut,
                "body" if value == "ENDLESS" => answer.body = Body::Unfinished,
                "body" => answer.body = Body::Whole(value.replace('_', " ").into()),
                name => {
                    _ = answer
                        .headers
                        .append(name.parse::<http::HeaderName>().unwrap(), value.parse().unwrap());
                }
            }
        }
        Ok(answer)
    }

    #[test]
    fn each_difference_has_its_severity() {
        let nginx = "404 body=<html><center>nginx</center>";
        for (old, new, expected) in [
            ("200 date=1 x-request-id=a", "200 date=2 x-request-id=b", None),
            (nginx, "404 body=404_page_not_found", None),
            ("403 body=<center>nginx", "403 body=Forbidden", None),
            ("302 location=/b", "302 location=https://a.test:8443/b", None),
            ("200 x-frame-options=DENY", "200 x-frame-options=deny", None),
            ("200 access-control-allow-origin=*", "200 access-control-allow-origin=https://o.test", None),
            ("401", "200", Some(Opened)),
            ("403", "404 body=no_such_page", Some(Opened)),
            ("503", "200", Some(Opened)),
            ("broken", "200", Some(Opened)),
            ("302 location=https://sso.test/", "200", Some(Opened)),
            ("200", "404", Some(Failing)),
            ("401", "503", Some(Failing)),
            ("200", "broken", Some(Failing)),
            ("200 body=a", "200 body=CUT", Some(Failing)),
            ("200 body=a", "200 body=ENDLESS", Some(Failing)),
            ("200 body=ENDLESS", "200 body=CUT", Some(Failing)),
            ("200 body=ENDLESS", "200 body=ENDLESS", Some(Note)),
            ("broken", "broken", Some(Unreachable)),
            ("401", "403", Some(Different)),
            ("404 body=no_such_page", "404 body=404_page_not_found", Some(Failing)),
            (nginx, "404 body=no_such_page", Some(Opened)),
            ("403", "302 location=/login", Some(Opened)),
            ("308 location=https://a.test/b", "308 location=https://a.test:9443/b", Some(Different)),
            ("301 location=/a/", "503", Some(Failing)),
            ("301 location=/b", "301 location=/c", Some(Different)),
            ("301 location=/b", "302 location=/b", Some(Different)),
            ("200 body=a", "200 body=b", Some(Different)),
            ("200 strict-transport-security=max-age=1", "200", Some(Different)),
            ("200", "200 access-control-allow-origin=*", Some(Different)),
            ("308 location=/b", "301 location=/b", Some(Note)),
            ("301 location=/a/", "200", Some(Note)),
            (nginx, "503", Some(Note)),
            ("200", "200 strict-transport-security=max-age=1", Some(Note)),
        ] {
            let probe = Probe {
                purpose: Purpose::Routed,
                scheme: Scheme::Https,
                method: Method::GET,
                host: "a.test".into(),
                path: "/a".into(),
                headers: vec![("Origin".into(), "https://o.test".into())],
                has_credentials: false,
            };
            let rules = vec![Rule::new(Field::default(), "/a/", PathType::Prefix, Action::Refuse)];
            let found = compare(
                &HostToVerify {
                    is_guarded: true,
                    sites: vec![Site { rules, ..Site::default() }],
                    ..HostToVerify::default()
                },
                &probe,
                &answer(old),
                &answer(new),
            );
            assert_eq!(
                found.iter().map(|difference| difference.severity).collect::<Vec<_>>(),
                Vec::from_iter(expected),
                "{old} and {new}"
            );
        }
    }
}
