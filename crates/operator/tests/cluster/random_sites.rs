//! Random sites, behind real nginx and real Traefik. `cargo xtask sites` runs it at length.

#[path = "../common/random_sites.rs"]
mod draw;

use std::{
    collections::{BTreeMap, BTreeSet},
    net::Ipv4Addr,
};

use anyhow::{Result, ensure};
use draw::{MARK, SERVICES, SIGN_IN, SSO, STAFF, Site};
use fastrand::Rng;
use futures::{StreamExt, TryStreamExt};
use k8s_openapi::api::networking::v1::Ingress;
use portico_api::{GatewaySettings, StringMap};
use portico_testbed::{AuthService, Backend, Client, Question, Response, until};
use portico_translate::{
    ChildKind, Lookup,
    emit::gateway::{Address, Implementation, Stored, Surroundings},
    host::{self, Answer, Guard, Outcome, Request, Scheme},
    nginx::Controller,
};
use serde_json::{Value, json};

use crate::{
    commands::run,
    moving::{GATEWAY, Move, Tenant},
    support::{Operator, names, wait_quiet},
};

const SITES: usize = 24;
const KINDS: [(ChildKind, &str); 3] = [
    (ChildKind::Gateway, GATEWAY),
    (ChildKind::HttpRoute, "HTTPRoute"),
    (ChildKind::Middleware, "Middleware"),
];
const PROXIES: [&str; 2] = ["nginx", "Traefik"];
/// The least share of each proxy's requests, in percent. Tables that foretold only 404s would prove nothing.
const SHARES: [(&str, usize); 4] = [("forwarded", 8), ("rewritten", 1), ("redirected", 5), ("refused", 10)];

/// How many requests had each sort of outcome, by proxy.
type Tally = BTreeMap<&'static str, BTreeMap<&'static str, usize>>;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

fn requests_for_a_site() -> usize {
    setting("PORTICO_SITES_REQUESTS", 80).try_into().unwrap()
}

#[tokio::test]
async fn each_table_foretells_its_proxy_and_the_twins_keep_their_promise() -> Result<()> {
    let (seed, rounds) = (setting("PORTICO_SITES_SEED", 1), setting("PORTICO_SITES_ROUNDS", 1));
    let cluster = Move::start().await?;
    cluster.infra.apply("{kind: Service, metadata: {name: sso}, spec: {ports: [{port: 8080}]}}").await?;
    let sso = AuthService::for_service(&cluster.infra, "sso", by_password).await?;
    let _gate = cluster.start_gate(&["--resolve", &format!("{SSO}={}", sso.address())]).await?;
    cluster.operator.process.terminate().await?;
    let (mut tally, mut misses) = (Tally::new(), 0);
    for seed in seed..seed + rounds {
        let (found, doubts) = Round::start(&cluster, seed).await?.run(&sso, &mut tally).await?;
        eprintln!("seed {seed}: {} misses, {doubts} answers in doubt", found.len());
        for miss in &found {
            eprintln!("  {miss}");
        }
        misses += found.len();
    }
    let requests = usize::try_from(rounds)? * SITES * requests_for_a_site();
    eprintln!("seeds {seed} to {}: {requests} requests to each proxy, {misses} misses", seed + rounds - 1);
    eprintln!("{tally:#?}");
    ensure!(misses == 0, "{misses} misses");
    let [moving, held] =
        ["may move", "held"].map(|verdict| tally["hosts"].get(verdict).copied().unwrap_or_default());
    ensure!(moving >= 9 * held.max(1), "{held} hosts are held, and only {moving} may move");

    let compared = tally.get("logins").map_or(0, |logins| logins["compared"]);
    ensure!(compared * 100 >= requests, "only {compared} questions to the auth service were compared");
    for proxy in PROXIES {
        for (outcome, share) in SHARES {
            let count = tally[proxy].get(outcome).copied().unwrap_or_default();
            ensure!(count * 100 >= requests * share, "{proxy} {outcome} {count} requests, under {share}%");
        }
    }
    Ok(())
}

#[test]
fn a_location_is_made_whole() {
    let request = Request::get(Scheme::Https, "one.test", "/a");
    for (location, expected) in [
        ("http://two.test:8080/b?q=1", "http://two.test/b?q=1"),
        ("http://two.test?q=1", "http://two.test/?q=1"),
        ("//two.test:8443/b", "https://two.test/b"),
        ("//two.test", "https://two.test/"),
        ("//two.test/b?to=http://three.test", "https://two.test/b?to=http://three.test"),
        ("/b//c?to=http://three.test", "https://one.test/b//c?to=http://three.test"),
    ] {
        assert_eq!(resolve(&request, location), expected);
    }
}

/// One namespace's sites. While it lasts, they are all that the proxies serve.
struct Round<'a> {
    cluster: &'a Move,
    random: Rng,
    tenant: Tenant,
    sites: Vec<Site>,
    _backends: Vec<Backend>,
}

impl<'a> Round<'a> {
    async fn start(cluster: &'a Move, seed: u64) -> Result<Self> {
        let (mut random, tenant, mut backends) = (Rng::with_seed(seed), cluster.tenant().await?, Vec::new());
        let client = &tenant.client;
        for name in SERVICES {
            client.apply(json!({"kind": "Service", "metadata": {"name": name}, "spec": {"ports": [{"port": 8080}]}})).await?;
            backends.push(Backend::for_service(client, name).await?);
        }
        client
            .apply(json!({"kind": "Secret", "metadata": {"name": "staff"}, "stringData": {"auth": STAFF.0}}))
            .await?;
        let first = usize::try_from(seed)? * SITES;
        let sites: Vec<_> = (first..first + SITES)
            .map(|number| Site::draw(&mut random, number, number == first && seed.is_multiple_of(2)))
            .collect();
        let covered = sites
            .iter()
            .flat_map(|site| ["*", "*.one", "*.two"].map(|start| format!("{start}.{}", site.domain)));
        let covered: Vec<_> = covered.chain(["*.test".to_owned()]).collect();
        let identity = cluster.authority.server(&covered.iter().map(String::as_str).collect::<Vec<_>>())?;
        cluster.infra.apply(identity.secret("shared")).await?;
        // Of each site's Ingresses, the first two and the last two have one age.
        for age in [0..2, 2..4] {
            for site in &sites {
                for ingress in site.ingresses.iter().take(age.end).skip(age.start) {
                    client.create(ingress).await?;
                }
            }
            wait_a_tick(client).await?;
        }
        let operator = Operator::start(&cluster.plane, &["--gate-url", &cluster.gate.url()]).await?;
        cluster.follow(&tenant, "").await?;
        client.wait_for("ExposureClass", client.namespace(), |class| class["status"].is_object()).await?;
        until("a twin", || client.list("HTTPRoute"), |routes| !routes.is_empty()).await?;
        cluster.old().settle().await?;
        wait_settled(&operator, client).await?;
        wait_quiet(&cluster.plane, client).await?;
        // The objects that the table is made from must be those that Traefik has.
        operator.process.terminate().await?;
        Ok(Self { cluster, random, tenant, sites, _backends: backends })
    }

    /// Returns the misses, and how many answers were in doubt. A doubt excuses no miss, but a seed that has one may
    /// pass in one run and fail in the next: Traefik orders rules of equal rank by chance.
    async fn run(mut self, sso: &AuthService, tally: &mut Tally) -> Result<(Vec<String>, usize)> {
        self.wait_for_traefik().await?;
        let client = &self.tenant.client;
        let ingresses = client.list("Ingress").await?.into_iter().map(serde_json::from_value);
        let ingresses: Vec<Ingress> = ingresses.collect::<Result<_, _>>()?;
        let (objects, services) = (stored(client).await?, &|_: &str, _: &str| Lookup::Unknown);
        let config_maps = client.list_everywhere("ConfigMap").await?;
        let of_nginx = config_maps.iter().find(|map| map["metadata"]["name"] == "ingress-nginx-controller");
        let of_nginx: StringMap = serde_json::from_value(of_nginx.unwrap()["data"].clone())?;
        let settings: GatewaySettings = serde_json::from_value(self.cluster.gateway())?;
        let old = Controller::new(&ingresses, &of_nginx, services);
        let surroundings = Surroundings { services, labels: &|_| None };
        let new = Address::new(Implementation::Traefik, ("infra", &settings), &objects, surroundings);

        let may_move = self.hosts_that_may_move(tally).await?;
        let (mut misses, mut tables, mut doubts) = (Vec::new(), BTreeMap::new(), 0);
        for site in &self.sites {
            let requests: Vec<_> = (0..requests_for_a_site())
                .map(|number| site.request(&mut self.random, number % 2 == 1))
                .collect();
            let sent =
                futures::stream::iter(&requests).enumerate().map(|(id, request)| self.send(id, request));
            let answered: Vec<_> = sent.buffered(8).try_collect().await?;
            let questions = sso.take_questions();
            for (id, (request, responses)) in requests.iter().zip(answered).enumerate() {
                let is_promised = may_move.contains(&request.host) && is_ordinary(request);
                misses.extend(broken_promise(request, &responses, is_promised));
                let both = tables
                    .entry(request.host.clone())
                    .or_insert_with_key(|host| [old.table(host), new.table(host)]);
                let answers = both.each_ref().map(|table| table.answer(request));
                let [of_nginx, of_the_gate] = asked_about(id, &questions);
                // nginx asks even about a path that no Ingress has, before it answers 404.
                if is_promised && !of_nginx.is_empty() && answers[0].is_forwarded() {
                    *tally.entry("logins").or_default().entry("compared").or_default() += 1;
                    misses.extend(other_login(request, [&of_nginx, &of_the_gate], &responses));
                }
                doubts += answers.iter().filter(|answer| answer.doubt.is_some()).count();
                for ((proxy, answer), response) in PROXIES.into_iter().zip(answers).zip(responses) {
                    let (outcome, foretold) = foretell(request, &answer);
                    *tally.entry(proxy).or_default().entry(outcome).or_default() += 1;
                    if seen(request, &response) != foretold {
                        misses.push(format!(
                            "{proxy}, {request}: {} and not {foretold}, by {:?}, with the doubt {:?}",
                            seen(request, &response),
                            answer.source,
                            answer.doubt
                        ));
                    }
                }
            }
        }
        self.clear().await?;
        Ok((misses, doubts))
    }

    async fn hosts_that_may_move(&self, tally: &mut Tally) -> Result<BTreeSet<String>> {
        let report: Value =
            serde_json::from_str(&run(&self.tenant.client, "status --hosts -o json", "").await?.stdout)?;
        let mut hosts = BTreeSet::new();
        for verdict in report["hosts"].as_array().unwrap() {
            let may_move = verdict["moveDns"] == true;
            *tally
                .entry("hosts")
                .or_default()
                .entry(if may_move { "may move" } else { "held" })
                .or_default() += 1;
            if may_move {
                hosts.insert(verdict["host"].as_str().unwrap().to_owned());
            } else {
                eprintln!("  {} is held: {}", verdict["host"], verdict["blockers"][0]);
            }
        }
        Ok(hosts)
    }

    /// A rule for any host would answer the next round's requests, and the rest would slow it down.
    async fn clear(&self) -> Result<()> {
        let client = &self.tenant.client;
        client.delete("ExposureClass", client.namespace()).await?;
        for kind in ["Ingress", "Move", "HTTPRoute", "Middleware", "Service"] {
            for object in client.list(kind).await? {
                client.delete(kind, object["metadata"]["name"].as_str().unwrap()).await?;
            }
            until(&format!("no {kind}"), || client.list(kind), Vec::is_empty).await?;
        }
        until("no class", || client.list("ExposureClass"), Vec::is_empty).await.map(drop)
    }

    /// Traefik takes changes in order, so once it serves one more route and Middleware it has all before them.
    async fn wait_for_traefik(&self) -> Result<()> {
        let filter = json!({"type": "ExtensionRef", "extensionRef": {"group": "traefik.io", "kind": "Middleware", "name": "last"}});
        let rules = json!([{"matches": [{"path": {"type": "Exact", "value": "/last"}}], "filters": [filter], "backendRefs": [{"name": "app", "port": 8080}]}]);
        let spec = json!({"parentRefs": [{"name": "edge", "namespace": "infra"}], "hostnames": [self.tenant.host], "rules": rules});
        let middleware = json!({"kind": "Middleware", "metadata": {"name": "last"}, "spec": {"addPrefix": {"prefix": "/seen"}}});
        self.tenant
            .client
            .apply(vec![middleware, json!({"kind": "HTTPRoute", "metadata": {"name": "last"}, "spec": spec})])
            .await?;
        let is_seen = |response: &Response| response.echo().is_ok_and(|echo| echo.path == "/seen/last");
        self.cluster.new.http(&self.tenant.host, "/last").wait_for(is_seen).await.map(drop)
    }

    /// To nginx, and to Traefik.
    async fn send(&self, id: usize, request: &Request) -> Result<[Response; 2]> {
        let both = match request.scheme {
            Scheme::Http => self.cluster.http(&request.host, &request.target()),
            Scheme::Https => self.cluster.https(&request.host, &request.target()),
        };
        let [old, new] = both.map(|plain| {
            // Without one of its own, Traefik would ask for gzip.
            let plain = plain.header("x-request-id", &id.to_string()).header("accept-encoding", "identity");
            request
                .headers
                .iter()
                .fold(plain.method(&request.method), |sent, (name, value)| sent.header(name, value))
        });
        Ok([old.send().await?, new.send().await?])
    }
}

/// What nginx refuses by a guard is never served. On a host that may move, an ordinary request gets what it got.
fn broken_promise(request: &Request, [old, new]: &[Response; 2], is_promised: bool) -> Option<String> {
    let is_opened = (matches!(old.status, 401 | 403) || asks_to_sign_in(old)) && new.echo().is_ok();
    // Traefik answers 400 to a rewritten path with two slashes, so a twin's rewrite leaves one out.
    let [before, after] = [old, new].map(|response| {
        let mark = response
            .echo()
            .ok()
            .and_then(|mut echo| echo.headers.remove("host"))
            .filter(|host| host.ends_with(MARK));
        (seen(request, response).replace("//", "/"), mark)
    });
    let is_changed = is_promised && old.echo().is_ok() && before != after;
    (is_opened || is_changed).then(|| format!("{request}: nginx gives {before:?}, and Traefik {after:?}"))
}

fn is_ordinary(request: &Request) -> bool {
    // Any other character is drawn as an odd spelling, and a proxy may escape it.
    let is_unreserved = request.path.chars().all(|c| c.is_ascii_alphanumeric() || "/.-_".contains(c));
    is_unreserved && !request.path.contains("//") && !request.path.contains("/.")
}

fn by_password(question: &Question) -> http::Result<http::Response<String>> {
    let is_staff = question.headers.get("authorization").is_some_and(|value| value == STAFF.1);
    http::Response::builder().status(if is_staff { 200 } else { 401 }).body(String::new())
}

fn asks_to_sign_in(response: &Response) -> bool {
    response.header("location").is_some_and(|location| location.starts_with(SIGN_IN))
}

/// What nginx and the gate asked the auth service about one request.
fn asked_about(id: usize, questions: &[Question]) -> [Vec<Question>; 2] {
    let mut asked = [Vec::new(), Vec::new()];
    for mut question in questions.iter().filter(|one| one.headers["x-request-id"] == id.to_string()).cloned()
    {
        question.headers.remove("connection");
        let is_the_gates = question.headers.remove("x-portico-gate").is_some();
        asked[usize::from(is_the_gates)].push(question);
    }
    asked
}

/// The auth service is asked alike, and the client is sent to the same sign-in page.
fn other_login(request: &Request, [old, new]: [&[Question]; 2], responses: &[Response; 2]) -> Option<String> {
    let pages = responses.each_ref().map(|one| one.header("location").filter(|_| asks_to_sign_in(one)));
    (old != new || pages[0] != pages[1])
        .then(|| format!("{request}: nginx asks {old:?}, and the gate {new:?}; they lead to {pages:?}"))
}

/// Until each Ingress is in a Move that waits for nothing, and the operator has no more to do.
async fn wait_settled(operator: &Operator, client: &Client) -> Result<()> {
    let ingresses = names(client, "Ingress").await?;
    let waiting = || async {
        let moves = client.list("Move").await?;
        let routes =
            moves.iter().flat_map(|found| found["status"]["routes"].as_array().into_iter().flatten());
        let seen: BTreeSet<_> = routes.filter_map(|route| route["name"].as_str()).collect();
        let mut waiting: Vec<_> =
            ingresses.iter().filter(|name| !seen.contains(name.as_str())).cloned().collect();
        let pending =
            moves.iter().map(|found| &found["status"]).filter(|status| status["phase"] == "Pending");
        waiting.extend(pending.map(|status| format!("{} {}", status["host"], status["pending"])));
        let depth = operator.metric(r#"portico_queue_depth{controller="follow"}"#).await?;
        waiting.extend((depth > 0.0).then(|| "the queue".to_owned()));
        Ok(waiting)
    };
    // It may take long, but must keep getting nearer.
    let mut left = usize::MAX;
    while left > 0 {
        left = until("fewer twins to wait for", waiting, |now| now.len() < left).await?.len();
    }
    Ok(())
}

/// Waits until the server's clock shows another second.
async fn wait_a_tick(client: &Client) -> Result<()> {
    let now = || async {
        let stamped =
            client.create(json!({"kind": "ConfigMap", "metadata": {"generateName": "tick-"}})).await?;
        Ok(stamped["metadata"]["creationTimestamp"].clone())
    };
    let first = now().await?;
    until("the next second", now, |time| *time != first).await.map(drop)
}

async fn stored(client: &Client) -> Result<Vec<Stored>> {
    let mut objects = Vec::new();
    for (kind, name) in KINDS {
        for mut object in client.list_everywhere(name).await? {
            let text = |field: &str| object["metadata"][field].as_str().unwrap().to_owned();
            let created = text("creationTimestamp").parse::<jiff::Timestamp>()?.as_second();
            let (namespace, name) = (text("namespace"), text("name"));
            objects.push(Stored {
                kind,
                namespace,
                name,
                created: Some(created),
                spec: Value::take(&mut object["spec"]),
            });
        }
    }
    Ok(objects)
}

/// The sort of outcome, and what the test's client will see.
fn foretell(request: &Request, answer: &Answer) -> (&'static str, String) {
    let refusal = |guard: &Guard| match guard {
        Guard::Addresses(admitted) => (!admitted.contains(Ipv4Addr::LOCALHOST.into())).then_some(403),
        Guard::Password { .. } | Guard::Login { .. } | Guard::SealedLogin { .. } => {
            request.headers.iter().all(|(_, value)| value != STAFF.1).then_some(401)
        }
        _ => panic!("no site has {guard}"),
    };
    match (answer.guards.iter().find_map(refusal), &answer.outcome) {
        (Some(code), _) => ("refused", code.to_string()),
        (None, Outcome::Forward { backends, path, .. }) => {
            let [(host::Backend::Service { name, .. }, _)] = &backends[..] else { panic!("{backends:?}") };
            let query = request.query.as_ref().map(|query| format!("?{query}")).unwrap_or_default();
            let outcome = match (*path == request.path, request.has_a_plain_path()) {
                (true, _) => "forwarded",
                (false, true) => "rewritten",
                (false, false) => "respelt or rewritten",
            };
            (outcome, format!("{name} {path}{query}"))
        }
        (None, Outcome::Redirect { code, location }) => ("redirected", format!("{code} {location}")),
        (None, Outcome::Respond(404)) => ("not found", "404".into()),
        (None, Outcome::Respond(code)) => ("answered otherwise", code.to_string()),
    }
}

fn seen(request: &Request, response: &Response) -> String {
    match (response.echo(), response.header("location")) {
        (Ok(echo), _) => format!("{} {}", echo.backend, echo.path),
        // A table knows only that a login refuses.
        _ if asks_to_sign_in(response) => "401".to_owned(),
        (_, Some(location)) => format!("{} {}", response.status, resolve(request, location)),
        (_, None) => response.status.to_string(),
    }
}

/// A redirect's URL is made whole, and loses the port that the test's proxy listens on.
fn resolve(request: &Request, location: &str) -> String {
    let (scheme, rest) = match location.strip_prefix("//") {
        Some(rest) => (request.scheme.name(), rest),
        None if location.starts_with('/') => {
            return format!("{}://{}{location}", request.scheme.name(), request.host);
        }
        None => match location.split_once("://") {
            Some(halves) => halves,
            None => return location.to_owned(),
        },
    };
    let (authority, target) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
    let host = authority.split_once(':').map_or(authority, |(host, _)| host);
    format!("{scheme}://{host}{}{target}", if target.starts_with('/') { "" } else { "/" })
}
