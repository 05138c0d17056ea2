//! What a Gateway does for random Exposures, compared with the order that the manual gives their paths.

use fastrand::Rng;
use portico_testbed::Manifest;
use serde_json::{Value, json};

use crate::neighbours::{CLASS, answers, ingress, render_under};

const CASES: u64 = 100;
const WILDCARD: &str = "*.x.test";
const HOSTS: [&[&str]; 5] =
    [&["a.x.test"], &["a.x.test"], &["a.x.test", "b.x.test"], &["b.x.test"], &[WILDCARD]];
/// Each such entry is a followed Ingress.
const FOLLOWED: (&str, &str) = ("", "ingress");
/// The Exposures and routes that the entries of a case may belong to.
const OWNERS: [&[(&str, &str)]; 6] = [
    &[("shop", "one"), ("shop", "two"), FOLLOWED],
    &[("shop", "one")],
    &[("shop", "one")],
    &[("shop", "one"), ("shop", "two"), ("shop", "three")],
    &[("shop", "one"), ("next", "two")],
    &[("shop", "one"), ("shop", "three"), ("next", "two")],
];
const REQUESTS: [&str; 5] = ["/x", "/admin", "/admin/x", "/admin/open/x", "/api/x"];
/// Each with the requests that it matches.
const PATHS: [(&str, &str, &[&str]); 9] = [
    ("Prefix", "/", &REQUESTS),
    ("Prefix", "/admin", &["/admin", "/admin/x", "/admin/open/x"]),
    ("Prefix", "/admin/open", &["/admin/open/x"]),
    ("Exact", "/admin/x", &["/admin/x"]),
    ("Regex", "/.*", &REQUESTS),
    ("Regex", "/admin/.*", &["/admin/x", "/admin/open/x"]),
    ("Regex", "/admin/open/.*", &["/admin/open/x"]),
    ("Regex", "/(api|admin)/x", &["/admin/x", "/api/x"]),
    ("Regex", "/api(/.*)?", &["/api/x"]),
];

#[derive(Clone, Copy, PartialEq)]
enum Extra {
    None,
    BodyLimit,
    Certificate,
    Rewrite,
    /// A header that no request here has.
    Condition,
}

struct Entry {
    exposure: &'static str,
    route: &'static str,
    hosts: &'static [&'static str],
    /// Places in `PATHS`.
    paths: Vec<usize>,
    is_guarded: bool,
    extra: Extra,
}

struct Case {
    implementation: &'static str,
    follows_nginx: bool,
    entries: Vec<Entry>,
}

/// A path of an entry, by their places. It leads to a Service of its own.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Rule {
    entry: usize,
    path: usize,
}

impl Rule {
    fn service(self) -> String {
        format!("s{}-{}", self.entry, self.path)
    }
}

impl Case {
    fn draw(rng: &mut Rng) -> Self {
        let owners = rng.choice(OWNERS).unwrap();
        let mut entries: Vec<Entry> = Vec::new();
        for _ in 0..rng.usize(2..5) {
            let ((exposure, route), hosts) = (*rng.choice(owners).unwrap(), rng.choice(HOSTS).unwrap());
            let is_free = |path: &usize| {
                let mut beside =
                    entries.iter().filter(|other| other.hosts.iter().any(|host| hosts.contains(host)));
                beside.all(|other| !other.paths.contains(path))
                    && (route != FOLLOWED.1 || PATHS[*path].0 != "Regex")
            };
            let count = rng.usize(1..3);
            let mut paths = rng.choose_multiple((0..PATHS.len()).filter(is_free), count);
            rng.shuffle(&mut paths);
            let extra = match rng.u8(..7) {
                _ if route == FOLLOWED.1 => Extra::None,
                0 => Extra::BodyLimit,
                1 if hosts.len() == 1 => Extra::Certificate,
                2 => Extra::Condition,
                3 => Extra::Rewrite,
                _ => Extra::None,
            };
            let entry = Entry { exposure, route, hosts, paths, is_guarded: rng.u8(..3) == 0, extra };
            entries.extend((!entry.paths.is_empty()).then_some(entry));
        }
        let implementation = if rng.u8(..3) == 0 { "EnvoyGateway" } else { "Traefik" };
        Self { implementation, follows_nginx: rng.bool() || owners.contains(&FOLLOWED), entries }
    }

    fn class(&self) -> String {
        let mut class = CLASS.replace("Traefik", self.implementation).documents().unwrap().remove(0);
        if self.follows_nginx {
            class["spec"]["ingress"]["dialect"] = "Nginx".into();
        } else {
            class["spec"].as_object_mut().unwrap().retain(|key, _| key == "gateway");
        }
        class.to_string()
    }

    fn route(&self, place: usize) -> Value {
        let entry = &self.entries[place];
        let path = |at: &usize| {
            let service = Rule { entry: place, path: *at }.service();
            let mut path =
                json!({"type": PATHS[*at].0, "path": PATHS[*at].1, "service": service, "port": 80});
            match entry.extra {
                Extra::Condition => path["when"] = json!({"headers": [{"name": "X-A", "value": "a"}]}),
                Extra::Rewrite => path["rewrite"] = "/r".into(),
                Extra::BodyLimit | Extra::Certificate | Extra::None => {}
            }
            path
        };
        let paths: Value = entry.paths.iter().map(path).collect();
        let mut route = json!({"name": entry.route, "via": "Gateway", "hosts": entry.hosts, "paths": paths});
        match entry.extra {
            Extra::BodyLimit => route["maxBodySize"] = "2Mi".into(),
            Extra::Certificate => route["tls"] = json!({"secretName": "shop", "http": "Allow"}),
            Extra::Rewrite | Extra::Condition | Extra::None => {}
        }
        if entry.is_guarded {
            route["access"] = json!({"allowFrom": ["192.0.2.0/24"]});
        }
        route
    }

    fn ingress(&self, place: usize) -> Value {
        let entry = &self.entries[place];
        let path = |at: &usize| {
            let service = json!({"name": Rule { entry: place, path: *at }.service(), "port": {"number": 80}});
            json!({"pathType": PATHS[*at].0, "path": PATHS[*at].1, "backend": {"service": service}})
        };
        let http = json!({"paths": entry.paths.iter().map(path).collect::<Value>()});
        let guard = [("whitelist-source-range", "192.0.2.0/24")];
        let mut ingress =
            ingress(&format!("shop/i{place}"), "", "", if entry.is_guarded { &guard } else { &[] });
        ingress["spec"]["rules"] =
            entry.hosts.iter().map(|host| json!({"host": host, "http": http})).collect();
        ingress
    }

    fn objects(&self) -> Vec<Value> {
        let exposure = |name| {
            let places = (0..self.entries.len()).filter(|place| self.entries[*place].exposure == name);
            let routes: Vec<_> = places.map(|place| self.route(place)).collect();
            let exposure = json!({
                "apiVersion": "portico.dev/v1alpha1", "kind": "Exposure", "metadata": {"namespace": "shop", "name": name},
                "spec": {"className": "nginx", "routes": routes},
            });
            (!routes.is_empty()).then_some(exposure)
        };
        let followed = (0..self.entries.len()).filter(|place| self.entries[*place].route == FOLLOWED.1);
        ["shop", "next"]
            .into_iter()
            .filter_map(exposure)
            .chain(followed.map(|place| self.ingress(place)))
            .collect()
    }

    fn rules(&self) -> impl Iterator<Item = Rule> {
        let entries = self.entries.iter().enumerate();
        entries.flat_map(|(entry, its)| its.paths.iter().map(move |&path| Rule { entry, path }))
    }

    /// An exact path, then the first pattern, then the longest prefix.
    fn meant(&self, host: &str, request: &str) -> Option<Rule> {
        let name = if self.entries.iter().any(|entry| entry.hosts.contains(&host)) { host } else { WILDCARD };
        let takes_it = |rule: &Rule| {
            let entry = &self.entries[rule.entry];
            entry.hosts.contains(&name)
                && entry.extra != Extra::Condition
                && PATHS[rule.path].2.contains(&request)
        };
        self.rules().filter(takes_it).min_by_key(|rule| match PATHS[rule.path] {
            ("Exact", ..) => 0,
            ("Regex", ..) => 1,
            (_, prefix, _) => 100 - prefix.len(),
        })
    }

    /// The rule that serves each spelling of the request, the plain one first.
    fn served(&self, requests: &[(&str, &str)]) -> Vec<[Option<Rule>; 4]> {
        // Only then is every host served over HTTPS, and plain HTTP may be redirected.
        let scheme = if self.follows_nginx { "https" } else { "http" };
        let urls = requests.iter().flat_map(|(host, path)| {
            let ((start, end), rest) = (path.rsplit_once('/').unwrap(), &path[1..]);
            [
                format!("/{rest}"),
                format!("/%2F{rest}"),
                format!("/x/..%2F{rest}"),
                format!("{start}/%2F{end}"),
            ]
            .map(|path| format!("{scheme}://{host}{path}"))
        });
        let urls: Vec<_> = urls.collect();
        let all =
            answers(&self.class(), &self.objects(), &urls.iter().map(String::as_str).collect::<Vec<_>>());
        let rule = |answer: &Value| {
            let rule = self.rules().find(|rule| answer["forward"]["service"] == rule.service())?;
            assert_eq!(
                answer["guards"].to_string().contains("192.0.2.0"),
                self.entries[rule.entry].is_guarded
            );
            Some(rule)
        };
        all.chunks(4).map(|answers| std::array::from_fn(|at| rule(&answers[at]))).collect()
    }

    fn fault(&self, (host, path): (&str, &str), served: [Option<Rule>; 4]) -> Option<String> {
        let (meant, entry) = (self.meant(host, path), |rule: Rule| &self.entries[rule.entry]);
        let is_one_route = self.entries.iter().all(|entry| entry.route == self.entries[0].route);
        let is_misrouted = match (meant, served[0]) {
            (None, _) => false,
            _ if is_one_route => served[0] != meant,
            // Between routes, the manual gives patterns no order.
            (Some(meant), taken) => taken
                .is_some_and(|taken| entry(meant).hosts != [WILDCARD] && entry(taken).hosts == [WILDCARD]),
        };
        if is_misrouted {
            return Some(format!("{host}{path} comes to {:?}, and not {meant:?}", served[0]));
        }
        let open = served.iter().position(|rule| rule.is_some_and(|rule| !entry(rule).is_guarded))?;
        entry(served[0]?).is_guarded.then(|| format!("spelling {open} gets round the guard on {host}{path}"))
    }
}

#[test]
fn a_request_comes_to_its_own_rule_and_no_spelling_gets_round_a_guard() {
    let hosts = ["a.x.test", "b.x.test", "c.x.test"].into_iter();
    let requests: Vec<_> = hosts.flat_map(|host| REQUESTS.map(|path| (host, path))).collect();
    let (mut faults, mut refused) = (Vec::new(), 0);
    let cases = std::env::var("PORTICO_RANDOM_EXPOSURES").map_or(CASES, |count| count.parse().unwrap());
    for seed in 0..cases {
        let case = Case::draw(&mut Rng::with_seed(seed));
        let served = case.served(&requests);
        let fault = requests.iter().zip(served).find_map(|(request, served)| case.fault(*request, served));
        let is_refused = render_under(&case.class(), &case.objects()).code != 0;
        refused += u64::from(is_refused);
        // A route that is refused says why, and serves nothing.
        let Some(fault) = fault.filter(|fault| !is_refused || fault.starts_with("spelling")) else {
            continue;
        };
        let objects: Vec<_> = case.objects().iter().map(Value::to_string).collect();
        faults.push(format!("seed {seed}: {fault}\n{}\n---\n{}", case.class(), objects.join("\n---\n")));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(refused * 10 <= cases, "{refused} of {cases} are refused");
}
