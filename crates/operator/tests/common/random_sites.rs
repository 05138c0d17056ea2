//! Seeded sites of one to four Ingresses, and requests for them, ordinary and oddly spelt.

use fastrand::Rng;
use portico_translate::host::{Request, Scheme};
use serde_json::{Value, json};

use portico_translate::nginx::PREFIX as NGINX;

pub(crate) const SERVICES: [&str; 4] = ["s0", "s1", "s2", "s3"];
/// The Secret for basic authentication, and what it admits.
pub(crate) const STAFF: (&str, &str) =
    ("staff:{SHA}W6ph5Mm5Pz8GgiULbPgzG37mj9g=", "Basic c3RhZmY6cGFzc3dvcmQ=");
/// The auth service, which admits the same password, and its sign-in page.
pub(crate) const SSO: &str = "sso.infra.svc.cluster.local:8080";
pub(crate) const SIGN_IN: &str = "https://sso.test/start";
/// The end of the `Host` that some Ingresses give their backends.
pub(crate) const MARK: &str = ".internal";
const WRONG_PASSWORD: &str = "Basic c3RhZmY6d3Jvbmc=";

const PREFIXES: [&str; 8] = ["/", "/", "/a", "/a/b", "/ab", "/admin", "/s/", "/a/b/c"];
const EXACT: [&str; 4] = ["/e", "/a", "/a/b", "/s/x"];
/// Each with its `rewrite-target`, if it has one, and a path that it matches.
const PATTERNS: [(&str, &str, &str); 10] = [
    ("/a(/|$)(.*)", "/$2", "/a"),
    ("/admin(/|$)(.*)", "/inner/$2", "/admin"),
    ("/(.*)", "/public/$1", "/"),
    ("/ab(.*)", "/$1", "/ab"),
    ("/a/(b|c)/(.*)", "/$2/$1", "/a/c/x"),
    ("/s", "/fixed", "/s"),
    ("/admin(/|$)(.*)", "", "/admin"),
    ("/a/[0-9]+", "", "/a/12"),
    (r"/.*\.png$", "", "/s/i.png"),
    ("/a/[^/]+/c", "", "/a/x/c"),
];
const SEGMENTS: [&str; 14] =
    ["a", "a", "a", "b", "b", "c", "ab", "admin", "admin", "s", "e", "x", "12", "i.png"];
const ODD_SLASHES: [&str; 10] =
    ["%2F", "%2f", "//", "/%2F", "/./", "/.%2F", "/x/../", "/x/..%2F", "/x%2F%2E%2E/", "/..%2F"];
const ODD_ENDS: [&str; 12] =
    ["%0A", "%20", "%2F", "/.", "/x/..", ";v=1", "%3Bv", "%3F", "%25", "%C3%A9", "/%2e", "+!"];

/// The Ingresses of one domain, the oldest first.
#[derive(Debug)]
pub(crate) struct Site {
    pub(crate) domain: String,
    pub(crate) ingresses: Vec<Value>,
}

fn pick<T: Copy>(random: &mut Rng, all: &[T]) -> T {
    all[random.usize(..all.len())]
}

fn one_in(random: &mut Rng, count: u8) -> bool {
    random.u8(..count) == 0
}

fn annotation<'a>(ingress: &'a Value, name: &str) -> Option<&'a str> {
    ingress["metadata"]["annotations"][format!("{NGINX}{name}")].as_str()
}

impl Site {
    /// Only one site on a controller may have rules for any host.
    pub(crate) fn draw(random: &mut Rng, number: usize, may_take_any_host: bool) -> Self {
        let (domain, mut taken) = (format!("d{number}.test"), Vec::new());
        let ingresses = (0..random.usize(1..=4)).map(|place| {
            let label = pick(random, &["one", "one", "one", "one", "two", "*"]);
            let host =
                if may_take_any_host && place % 2 == 0 { String::new() } else { format!("{label}.{domain}") };
            let mut ingress = ingress(random, &host, &domain, &mut taken);
            let letter = pick(random, &["a", "z"]);
            ingress["metadata"]["name"] = format!("d{number}-{letter}{place}").into();
            // Ingresses may share a Service, and this shows whose rule a request came by.
            if letter == "a" {
                ingress["metadata"]["annotations"][format!("{NGINX}upstream-vhost")] =
                    format!("i{place}{MARK}").into();
            }
            ingress
        });
        Self { ingresses: ingresses.collect(), domain }
    }

    /// With `is_odd`, its host or its path is spelt in some way that proxies may read differently.
    pub(crate) fn request(&self, random: &mut Rng, is_odd: bool) -> Request {
        // Few Ingresses rewrite, and a guard or a redirect often comes first, so those get more of the requests.
        let weight = |ingress| if annotation(ingress, "rewrite-target").is_some() { 5 } else { 1 };
        let weighted: Vec<_> =
            self.ingresses.iter().flat_map(|ingress| std::iter::repeat_n(ingress, weight(ingress))).collect();
        let ingress = pick(random, &weighted);
        let mut host = self.host_for(random, ingress);
        let mut parts = Vec::new();
        for segment in segments_for(random, ingress) {
            parts.extend([
                "/".to_owned(),
                if one_in(random, 16) { segment.to_uppercase() } else { segment.to_owned() },
            ]);
        }
        if parts.is_empty() || one_in(random, 5) {
            parts.push("/".into());
        }
        for _ in 0..if is_odd { random.usize(1..=2) } else { 0 } {
            let place = random.usize(..parts.len());
            match random.u8(..8) {
                0 => {
                    let spellings =
                        [format!("{host}."), host.to_uppercase(), format!("x_{host}"), format!("x.{host}")];
                    host.clone_from(&spellings[random.usize(..spellings.len())]);
                }
                1 | 2 => parts.push(pick(random, &ODD_ENDS).into()),
                _ if parts[place] == "/" => parts[place] = pick(random, &ODD_SLASHES).into(),
                _ if parts[place].starts_with(char::is_alphanumeric) => {
                    parts[place] = format!("%{:02x}{}", parts[place].as_bytes()[0], &parts[place][1..]);
                }
                _ => {}
            }
        }
        let path = parts.concat();
        let target = format!(
            "{}{path}{}",
            if path.starts_with('/') { "" } else { "/" },
            if one_in(random, 6) { "?q=1" } else { "" }
        );
        let mut request = Request::get(pick(random, &Scheme::ALL), &host.replace("..", "."), &target);
        request.method = pick(random, &["GET", "GET", "GET", "POST"]).into();
        let credentials = pick(random, &[None, None, Some(STAFF.1), Some(STAFF.1), Some(WRONG_PASSWORD)]);
        request.headers.extend(credentials.map(|value| ("authorization".into(), value.into())));
        request
    }

    /// Mostly a name that `ingress` answers to, and now and then any in the domain.
    fn host_for(&self, random: &mut Rng, ingress: &Value) -> String {
        let Some(own) = ingress["spec"]["rules"][0]["host"].as_str().filter(|_| !one_in(random, 12)) else {
            return format!("{}.{}", pick(random, &["one", "two", "other", "alias", "www.one"]), self.domain);
        };
        match (annotation(ingress, "server-alias"), annotation(ingress, "from-to-www-redirect")) {
            (Some(alias), _) if random.bool() => alias.to_owned(),
            (_, Some(_)) if random.bool() => format!("www.{own}"),
            _ => own.replace('*', pick(random, &["other", "other", "two"])),
        }
    }
}

/// Mostly a path that `ingress` takes, or one below it. Now and then its parent, or any path.
fn segments_for<'a>(random: &mut Rng, ingress: &'a Value) -> Vec<&'a str> {
    let paths = ingress["spec"]["rules"][0]["http"]["paths"].as_array().unwrap();
    let rule = &paths[random.usize(..paths.len())];
    let path = rule["path"].as_str().unwrap();
    let example = PATTERNS.iter().find(|(pattern, ..)| *pattern == path).map_or(path, |(.., path)| path);
    let mut segments: Vec<_> = example.split('/').filter(|segment| !segment.is_empty()).collect();
    let is_closed = rule["pathType"] == "Exact" || path.ends_with('$');
    let more = match random.u8(..16) {
        0 => {
            segments.clear();
            random.usize(0..=3)
        }
        1 => {
            segments.pop();
            0
        }
        2 => 1,
        _ if is_closed => 0,
        _ => random.usize(0..=2),
    };
    segments.extend((0..more).map(|_| pick(random, &SEGMENTS)));
    segments
}

/// `taken` has each host, path and type so far.
fn ingress(
    random: &mut Rng,
    host: &str,
    domain: &str,
    taken: &mut Vec<(String, &'static str, bool)>,
) -> Value {
    let mut annotations = Vec::new();
    let mut paths: Vec<_> = (0..random.usize(1..=2))
        .map(|_| {
            if one_in(random, 5) {
                (pick(random, &EXACT), "Exact")
            } else {
                (pick(random, &PREFIXES), "Prefix")
            }
        })
        .collect();
    if one_in(random, 3) {
        let (pattern, target, _) = pick(random, &PATTERNS);
        paths = vec![(pattern, "ImplementationSpecific")];
        annotations.push(if target.is_empty() {
            ("use-regex", "true".to_owned())
        } else {
            ("rewrite-target", target.to_owned())
        });
    }
    // A path that has both types cannot be given again: nginx would refuse its configuration.
    paths.retain(|(path, type_)| {
        let has = |is_exact| taken.contains(&(host.to_owned(), *path, is_exact));
        let is_possible = !(has(true) && has(false));
        taken.push((host.to_owned(), path, *type_ == "Exact"));
        is_possible
    });
    if paths.is_empty() {
        paths.push(("/", "Prefix"));
    }
    match random.u8(..12) {
        0..=2 => annotations.push(("whitelist-source-range", "192.0.2.0/24".into())),
        3 => annotations.push(("whitelist-source-range", "127.0.0.0/8".into())),
        4 => annotations.push(("denylist-source-range", "127.0.0.1".into())),
        5 => annotations.extend([("auth-type", "basic".into()), ("auth-secret", "staff".into())]),
        6 => {
            annotations
                .extend([("auth-url", format!("http://{SSO}/check")), ("auth-signin", SIGN_IN.into())]);
        }
        7 => annotations
            .extend([("auth-url", format!("http://{SSO}/for/$host")), ("auth-method", "POST".into())]),
        _ => {}
    }
    let is_named = !host.is_empty() && !host.starts_with('*');
    match random.u8(..24) {
        0 => annotations.push(("permanent-redirect", "https://elsewhere.test/moved".into())),
        1 => annotations.push(("temporal-redirect", "https://elsewhere.test".into())),
        2 => annotations.push(("app-root", "/a/b".into())),
        3 | 4 if is_named => annotations.push(("server-alias", format!("alias.{domain}"))),
        5 if is_named => annotations.push(("from-to-www-redirect", "true".into())),
        6 | 7 => annotations.push(("ssl-redirect", "false".into())),
        8 => annotations.push(("force-ssl-redirect", "true".into())),
        _ => {}
    }
    let service = json!({"service": {"name": pick(random, &SERVICES), "port": {"number": 8080}}});
    let paths: Value = paths
        .iter()
        .map(|(path, type_)| json!({"path": path, "pathType": type_, "backend": service}))
        .collect();
    let mut spec = json!({"ingressClassName": "nginx", "rules": [{"http": {"paths": paths}}]});
    if !host.is_empty() {
        spec["rules"][0]["host"] = host.into();
        if one_in(random, 4) {
            spec["tls"] = json!([{"hosts": [host]}]);
        }
    }
    let annotations: Value =
        annotations.into_iter().map(|(name, value)| (format!("{NGINX}{name}"), value)).collect();
    json!({"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": {"annotations": annotations}, "spec": spec})
}
