//! The requests that a host's routes call for.

use std::collections::BTreeSet;

use http::Method;
use portico_api::ANY_HOST;
use portico_translate::{
    feature::Condition,
    host, pattern,
    route::{Feature, PathType, Rule, Site},
};

use super::{
    HostToVerify, UserPaths,
    address::Scheme,
    odd,
    paths::encoded,
    probe::{Probe, Purpose, TOLD_SCHEME, UNUSED},
};

const STRANGER: &str = "https://portico-verify.invalid";

impl HostToVerify {
    /// A name that it answers for.
    pub(super) fn example(&self) -> String {
        if self.name == ANY_HOST { format!("{UNUSED}.invalid") } else { self.name.replace('*', UNUSED) }
    }

    /// Whether requests that come over `scheme` reach its backends through the Gateway's own HTTP server.
    pub(super) fn is_served_over(&self, scheme: Scheme) -> bool {
        match scheme {
            Scheme::Https => !self.skips_https && !self.is_http_only() && !self.is_passed_through(),
            Scheme::Http => self.plan.rests_on_balancer || !self.sites.iter().all(Site::redirects),
        }
    }

    /// The most telling first, and what was left out. `credentials` are the schemes over which `--header` may go.
    pub(super) fn probes(
        &self,
        given: &UserPaths,
        credentials: &[Scheme],
    ) -> (Vec<Probe>, Vec<&'static str>) {
        let mut notes = Vec::new();
        let mut probes = self.of_rules(&mut notes);
        probes.extend(self.of_tables(&mut notes));
        probes.extend(self.round_guards(&probes));
        probes.extend(given.of(self).into_iter().map(|(named, path)| {
            let probe = self.get(Purpose::Routed, path, &[]);
            Probe { host: named.map_or_else(|| probe.host.clone(), str::to_owned), ..probe }
        }));
        probes.sort_by_key(|probe| probe.purpose);
        let mut seen = BTreeSet::new();
        probes.retain(|probe| {
            let is_valid = |(name, value): &(String, String)| {
                name.parse::<http::HeaderName>().is_ok() && value.parse::<http::HeaderValue>().is_ok()
            };
            probe.path.parse::<http::Uri>().is_ok()
                && probe.headers.iter().all(is_valid)
                && seen.insert((probe.method.to_string(), probe.url(), probe.headers.clone()))
        });
        (probes.iter().flat_map(|probe| self.in_each_way(probe, credentials)).collect(), notes)
    }

    /// With credentials it is sent again, since only one without them shows a guard.
    fn in_each_way(&self, probe: &Probe, credentials: &[Scheme]) -> Vec<Probe> {
        let over = |scheme| Probe { scheme, ..probe.clone() };
        let mut all = vec![over(Scheme::Https), over(Scheme::Http)];
        if self.plan.rests_on_balancer && probe.purpose != Purpose::Forged {
            let mut told = over(Scheme::Http);
            told.headers.push((TOLD_SCHEME.into(), "https".into()));
            all.insert(0, told);
        }
        // They go only the way that the host's own users send theirs, where there is a choice.
        let usual = if self.has_tls() { Scheme::Https } else { Scheme::Http };
        let scheme = credentials.iter().min_by_key(|scheme| **scheme != usual);
        if let Some(scheme) = scheme
            && probe.purpose != Purpose::Odd
        {
            all.push(Probe { has_credentials: true, ..over(*scheme) });
        }
        // What is passed through need not be HTTP.
        let lacks_https = self.skips_https || self.is_passed_through();
        all.retain(|probe| probe.scheme == Scheme::Http || !lacks_https);
        all
    }

    fn get(&self, purpose: Purpose, path: &str, headers: &[(String, String)]) -> Probe {
        Probe {
            purpose,
            scheme: Scheme::Https,
            method: Method::GET,
            host: self.example(),
            path: encoded(path),
            headers: headers.to_vec(),
            has_credentials: false,
        }
    }

    fn of_rules(&self, notes: &mut Vec<&'static str>) -> Vec<Probe> {
        let mut probes = vec![self.get(Purpose::Unrouted, &format!("/{UNUSED}"), &[])];
        for (site, rule) in self.rules() {
            let (headers, examples) = (matching_headers(rule), examples(rule));
            if examples.is_empty() {
                notes.push(
                    "a pattern cannot be read or is too large, so no path was made for it; give --paths",
                );
            }
            for path in examples {
                probes.push(self.get(Purpose::Routed, &path, &headers));
                probes.extend(variations(&path).map(|(purpose, path)| self.get(purpose, &path, &headers)));
                for origin in origins(site) {
                    let origin = ("Origin".to_owned(), origin);
                    let asked =
                        [origin.clone(), ("Access-Control-Request-Method".to_owned(), "GET".to_owned())];
                    probes.push(Probe {
                        method: Method::OPTIONS,
                        ..self.get(Purpose::Preflight, &path, &asked)
                    });
                    probes
                        .extend((origin.1 != STRANGER).then(|| self.get(Purpose::Routed, &path, &[origin])));
                }
            }
        }
        probes
    }

    /// The requests by which the two tables were compared, as far as they are safe to send.
    fn of_tables(&self, notes: &mut Vec<&'static str>) -> Vec<Probe> {
        let Some([old, new]) = &self.plan.tables else { return Vec::new() };
        let Ok(witnesses) = host::witnesses(old, new) else {
            notes.push("its tables are too large to compare, so some rules may not have been reached");
            return Vec::new();
        };
        // What a balancer says is tried apart, and as a balancer says it.
        let is_sent = |request: &host::Request| {
            request.method == "GET"
                && !request.headers.iter().any(|(name, _)| name.starts_with("x-forwarded-"))
        };
        let probe = |request: host::Request| {
            let purpose = match old.answer(&request) {
                _ if !request.has_a_plain_path() => Purpose::Odd,
                answer if answer.is_unrouted => Purpose::Unrouted,
                _ if self.is_exact() => Purpose::Routed,
                _ => Purpose::Variation,
            };
            self.get(purpose, &request.target(), &request.headers)
        };
        witnesses.into_iter().filter(is_sent).map(probe).collect()
    }

    /// For one of `probes` to each guarded rule: its odd spellings, and a disguise. Forged headers go to every rule.
    fn round_guards(&self, probes: &[Probe]) -> Vec<Probe> {
        let mut entries = BTreeSet::new();
        let (mut guarded, mut open) = (Vec::new(), Vec::new());
        for probe in
            probes.iter().filter(|probe| probe.purpose == Purpose::Routed && probe.headers.is_empty())
        {
            let foretold = self.foretell(probe);
            if foretold.as_ref().is_none_or(|foretold| entries.insert(foretold.old.entry)) {
                let is_guarded = foretold.map_or(self.is_guarded, |foretold| foretold.is_guarded());
                if is_guarded { &mut guarded } else { &mut open }.push(probe);
            }
        }
        let open_path = open.first().map_or("/", |probe| &probe.path);
        let open_url = format!("https://{}{open_path}", self.example());
        let (disguise, forgeries) =
            (odd::disguise(&self.sites, &open_url, open_path), odd::forgeries(&self.sites));
        let mut all = Vec::new();
        for Probe { host, path, .. } in &guarded {
            let plain = self.get(Purpose::Odd, path, &[]);
            all.extend(
                odd::spellings(path, open_path).iter().map(|spelt| self.get(Purpose::Odd, spelt, &[])),
            );
            all.extend(odd::hosts(&self.name, host).into_iter().map(|host| Probe { host, ..plain.clone() }));
            all.push(self.get(Purpose::Odd, path, &disguise));
        }
        if !forgeries.is_empty() {
            all.extend(
                guarded.iter().chain(&open).map(|probe| self.get(Purpose::Forged, &probe.path, &forgeries)),
            );
        }
        all
    }
}

fn examples(rule: &Rule) -> Vec<String> {
    let is_pattern = rule.path_type != PathType::Exact && rule.path.contains(['(', '[', '*', '\\', '$']);
    let mut paths = if rule.path_type == PathType::Regex || is_pattern {
        pattern::examples(&rule.path)
    } else {
        vec![rule.path.clone()]
    };
    paths.retain(|path| path.starts_with('/'));
    paths
}

fn variations(path: &str) -> impl Iterator<Item = (Purpose, String)> {
    let bare = path.trim_end_matches('/');
    let other_case = if bare == bare.to_uppercase() { bare.to_lowercase() } else { bare.to_uppercase() };
    let near = [bare.to_owned(), format!("{bare}/"), other_case, format!("{bare}x")];
    let mut all = Vec::new();
    if !bare.is_empty() {
        all.extend(near.map(|path| (Purpose::Variation, path)));
    }
    all.push((Purpose::Below, format!("{bare}/{UNUSED}")));
    all.into_iter()
}

fn matching_headers(rule: &Rule) -> Vec<(String, String)> {
    let conditions = rule.features.iter().flat_map(|sourced| match &sourced.feature {
        Feature::When(conditions) => conditions.as_slice(),
        _ => &[],
    });
    let headers = conditions.filter_map(|condition| match condition {
        Condition::Header { name, value } => Some((name.clone(), value.clone())),
        Condition::HeaderPattern { name, pattern } => Some((name.clone(), pattern::examples(pattern).pop()?)),
        Condition::Method(_) => None,
        Condition::Cookie { name, value } => Some(("Cookie".to_owned(), format!("{name}={value}"))),
    });
    headers.collect()
}

/// One that the site admits, if it has CORS, and one that nobody would list.
fn origins(site: &Site) -> impl Iterator<Item = String> {
    let admitted = site.features.iter().find_map(|sourced| match &sourced.feature {
        Feature::Cors(cors) => cors.origins.first(),
        _ => None,
    });
    let admitted = admitted.map(|origin| {
        if origin == "*" { format!("https://{UNUSED}.example") } else { origin.replace('*', UNUSED) }
    });
    admitted.into_iter().chain([STRANGER.to_owned()])
}

#[cfg(test)]
mod tests {
    use portico_translate::route::{Action, Backend, Field, Route};

    use super::*;

    fn paths(path: &str, path_type: PathType) -> Vec<String> {
        let rules = vec![Rule::new(Field::default(), path, path_type, Action::Forward(Backend::default()))];
        let site = Site { hosts: vec!["*.a.test".into()], rules, ..Site::default() };
        let routes = [Route { sites: vec![site], ..Route::default() }];
        let (probes, _) = HostToVerify::new("*.a.test", &routes, portico_plan::Expected::default())
            .probes(&UserPaths::default(), &[]);
        assert!(probes.iter().all(|probe| probe.host == "portico-verify.a.test" && probe.method.is_safe()));
        let plain = probes.into_iter().filter(|probe| probe.scheme == Scheme::Http);
        plain.map(|probe| format!("{} {}", probe.method, probe.path.replace(UNUSED, "_"))).collect()
    }

    #[test]
    fn a_path_is_asked_for_with_all_that_is_near_it() {
        let expected =
            ["GET /api", "OPTIONS /api", "GET /api/_", "GET /api/", "GET /API", "GET /apix", "GET /_"];
        assert_eq!(paths("/api", PathType::Prefix), expected);
        assert_eq!(paths("/", PathType::Prefix), ["GET /", "OPTIONS /", "GET /_"]);
        assert_eq!(paths("(?i)/v(1|2)/[0-9]+(/.*)?", PathType::Regex)[..2], ["GET /v1/0", "GET /v1/0/a"]);
        assert_eq!(paths("/(((a{1000}){1000}){1000}){1000}", PathType::Regex), ["GET /_"]);
    }
}
