//! `--paths`: a user's own paths and URLs, or ingress-nginx's access log.

use std::{
    cmp::Reverse,
    collections::BTreeMap,
    io::{BufRead, Read},
};

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use portico_translate::names::admits;

use super::HostToVerify;

/// Of a log, so many paths are taken for each host.
const MOST_FREQUENT: usize = 50;
const MAX_LISTED: usize = 10_000;
const MAX_LENGTH: usize = 4096;
/// The rest of a longer line is passed over.
const MAX_LINE: u64 = 1 << 20;
/// So many of a log's paths are counted at a time.
const MAX_COUNTED: usize = 100_000;
const NOT_IN_A_URL: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`').add(b'\\');

#[derive(Debug, Default, PartialEq)]
pub(crate) struct UserPaths {
    /// Each with its host, if it was given as a URL.
    listed: Vec<(Option<String>, String)>,
    /// How often each path was asked for, by the upstream that answered: the log names no host.
    logged: BTreeMap<String, BTreeMap<String, usize>>,
}

impl UserPaths {
    /// It reads a line at a time. The error starts with the number of the line at fault, if one is.
    pub(crate) fn read(mut reader: impl BufRead) -> Result<Self, String> {
        let (mut paths, mut is_a_log, mut unknown) = (Self::default(), false, None);
        let (mut bytes, mut number, mut counted) = (Vec::new(), 0, 0);
        while read_line(&mut reader, &mut bytes).map_err(|error| format!(" {error}"))? {
            // A log has whatever bytes clients sent.
            let text = String::from_utf8_lossy(&bytes);
            for line in text.trim_start_matches('\u{feff}').trim_end().split('\r').map(str::trim) {
                number += 1;
                if line.starts_with('#') || line.is_empty() {
                    continue;
                }
                if let Some(entry) = listed(line) {
                    paths.listed.push(entry);
                } else if let Some((method, path, upstream)) = logged(line) {
                    is_a_log = true;
                    counted += usize::from(method == "GET" && paths.count(path, upstream));
                } else {
                    unknown.get_or_insert(number);
                }
            }
            if paths.listed.len() > MAX_LISTED {
                return Err(format!(" it lists more than the limit of {MAX_LISTED} paths"));
            }
            if counted > MAX_COUNTED {
                counted = paths.forget_the_rarest();
            }
        }
        match unknown {
            // The controller's own messages come between the lines of its log.
            Some(number) if !is_a_log => Err(format!(
                "{number}: give a path that starts with /, a URL, or a line of ingress-nginx's default access log, in {MAX_LENGTH} characters at most"
            )),
            _ if paths == Self::default() => Err(" it holds no path, and no GET request".to_owned()),
            _ => Ok(paths),
        }
    }

    /// Says whether the path is a new one.
    fn count(&mut self, target: &str, upstream: &str) -> bool {
        // A logged query may hold someone's credentials, or act in their name.
        let path = target.split('?').next().unwrap_or_default();
        if !path.starts_with('/') || path.len() > MAX_LENGTH || path.contains(char::REPLACEMENT_CHARACTER) {
            return false;
        }
        let count = self.logged.entry(upstream.to_owned()).or_default().entry(encoded(path)).or_default();
        *count += 1;
        *count == 1
    }

    /// Keeps each upstream's most frequent paths, and says how many those are.
    fn forget_the_rarest(&mut self) -> usize {
        let most = (MAX_COUNTED / 2 / self.logged.len().max(1)).max(1);
        for paths in self.logged.values_mut() {
            let mut frequent: Vec<_> = std::mem::take(paths).into_iter().collect();
            frequent.sort_by_key(|(_, count)| Reverse(*count));
            *paths = frequent.into_iter().take(most).collect();
        }
        self.logged.values().map(BTreeMap::len).sum::<usize>().min(MAX_COUNTED / 2)
    }

    /// Those to ask of `target`, each with the host to name if that is a wildcard.
    pub(super) fn of(&self, target: &HostToVerify) -> Vec<(Option<&str>, &str)> {
        let listed = self.listed.iter().filter(|(host, _)| host.as_ref().is_none_or(|host| target.has(host)));
        let mut counts = BTreeMap::<_, usize>::new();
        for (_, paths) in self.logged.iter().filter(|(upstream, _)| target.uses(upstream)) {
            for (path, count) in paths {
                *counts.entry(path.as_str()).or_default() += count;
            }
        }
        let mut frequent: Vec<_> = counts.into_iter().collect();
        frequent.sort_by_key(|(_, count)| Reverse(*count));
        let frequent = frequent.into_iter().take(MOST_FREQUENT).map(|(path, _)| (None, path));
        listed.map(|(host, path)| (host.as_deref(), path.as_str())).chain(frequent).collect()
    }

    /// What is sent to none of `targets`.
    pub(crate) fn unused(&self, targets: &[&HostToVerify]) -> Option<String> {
        let hosts = self.listed.iter().filter_map(|(host, _)| host.as_ref());
        let hosts = hosts.filter(|host| targets.iter().all(|target| !target.has(host)));
        let upstreams =
            self.logged.keys().filter(|upstream| targets.iter().all(|target| !target.uses(upstream)));
        let unused: std::collections::BTreeSet<_> = hosts.chain(upstreams).map(String::as_str).collect();
        let first = unused.first()?;
        Some(format!(
            "--paths names {} hosts or upstreams that are not being verified, such as {first}",
            unused.len()
        ))
    }
}

impl HostToVerify {
    fn has(&self, host: &str) -> bool {
        self.name != portico_api::ANY_HOST && admits(&self.name, host)
    }

    /// ingress-nginx calls an upstream `namespace-service-port`. A request that reached none may be any host's.
    fn uses(&self, upstream: &str) -> bool {
        let is_it = |start: &String| upstream.strip_prefix(start).is_some_and(|port| port.starts_with('-'));
        matches!(upstream, "" | "-" | "upstream-default-backend") || self.services.iter().any(is_it)
    }
}

/// Says whether there was one.
fn read_line(reader: &mut impl BufRead, line: &mut Vec<u8>) -> std::io::Result<bool> {
    line.clear();
    let length = reader.by_ref().take(MAX_LINE).read_until(b'\n', line)?;
    if !line.ends_with(b"\n") {
        reader.skip_until(b'\n')?;
    }
    Ok(length > 0)
}

pub(super) fn encoded(path: &str) -> String {
    utf8_percent_encode(path, NOT_IN_A_URL).to_string()
}

fn listed(line: &str) -> Option<(Option<String>, String)> {
    let line = line.split('#').next().filter(|line| line.len() <= MAX_LENGTH)?.trim_end();
    if line.starts_with('/') {
        return Some((None, encoded(line)));
    }
    let url: http::Uri = encoded(line).parse().ok()?;
    url.scheme_str().filter(|scheme| ["http", "https"].contains(scheme))?;
    let query = url.query().map(|query| format!("?{query}")).unwrap_or_default();
    Some((Some(url.host()?.trim_end_matches('.').to_ascii_lowercase()), format!("{}{query}", url.path())))
}

/// The method, the path and the upstream. nginx writes a quote within a field as `\x22`.
fn logged(line: &str) -> Option<(&str, &str, &str)> {
    let (_, rest) = line.split_once("] \"")?;
    let (request, rest) = rest.split_once('"')?;
    rest.split_whitespace().next()?.parse::<u16>().ok()?;
    let mut words = request.split(' ');
    let after = rest.rsplit('"').next()?;
    let upstream =
        after.split_once('[').and_then(|(_, rest)| rest.split_once(']')).map_or("", |(name, _)| name);
    Some((words.next()?, words.next().unwrap_or_default(), upstream))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<UserPaths, String> {
        UserPaths::read(text.as_bytes())
    }

    fn shop() -> HostToVerify {
        HostToVerify {
            name: "shop.test".into(),
            services: ["ns-shop".to_owned()].into(),
            ..HostToVerify::default()
        }
    }

    fn line(request: &str, upstream: &str) -> String {
        format!(
            "192.0.2.1 - - [25/Dec/2026:10:00:00 +0000] \"{request} HTTP/1.1\" 200 5 \"-\" \"a [b]\" 80 0.001 [{upstream}] [] 10.0.0.1:80 5 0.001 200 id\n"
        )
    }

    #[test]
    fn a_list_has_paths_and_urls() {
        let paths =
            read("# ours\r\n /a b \r\n\r\nHTTPS://Shop.test:8443/é?x=1#top\nhttp://other.test/c\n").unwrap();
        assert_eq!(paths.of(&shop()), [(None, "/a%20b"), (Some("shop.test"), "/%C3%A9?x=1")]);
        assert!(paths.unused(&[&shop()]).unwrap().contains("other.test"));
        assert_eq!(read("/a\r/b\r").unwrap().of(&shop()), [(None, "/a"), (None, "/b")]);
    }

    #[test]
    fn a_log_gives_each_host_its_most_frequent_gets_without_their_queries() {
        let log = [
            line("GET /rare", "ns-shop-80"),
            "W1225 10:00:00.000000 7 controller.go:1] no endpoints\n".into(),
            line("GET /often?token=a", "ns-shop-80").repeat(2),
            line("POST /order", "ns-shop-80"),
            line("GET /theirs", "ns-shopping-80"),
        ];
        assert_eq!(read(&log.concat()).unwrap().of(&shop()), [(None, "/often"), (None, "/rare")]);
    }

    #[test]
    fn a_log_may_have_any_size_and_any_bytes() {
        let (often, stray) = (line("GET /often", "ns-shop-80").repeat(2), b"\xff\0\n");
        let rare: String =
            (0..=MAX_COUNTED).map(|number| line(&format!("GET /{number}"), "ns-shop-80")).collect();
        let endless = std::io::repeat(b'x').take(65 << 20);
        let log = often.as_bytes().chain(&stray[..]).chain(rare.as_bytes()).chain(endless);
        let paths = UserPaths::read(std::io::BufReader::new(log)).unwrap();
        assert_eq!(paths.of(&shop())[0], (None, "/often"));
        assert!(paths.logged["ns-shop-80"].len() < MAX_COUNTED);
    }

    #[test]
    fn anything_else_is_refused_with_its_line() {
        for (text, start) in [
            ("/a\nshop.test/b\n", "2: give"),
            ("# none\n", " it holds no"),
            (&"/a\n".repeat(10_001), " it lists more"),
        ] {
            assert!(read(text).unwrap_err().starts_with(start), "{start}");
        }
    }
}
