//! Random sites, behind real nginx and real Traefik. `cargo xtask sites` runs it at length.

#[path = "../common/random_sites.rs"]
mod draw;

use std::{collections::BTreeMap, net::Ipv4Addr};

use anyhow::{Result, ensure};
use draw::{SERVICES, STAFF, Site};
use fastrand::Rng;
use futures::{StreamExt, TryStreamExt};
use k8s_openapi::api::networking::v1::Ingress;
use portico_api::{GatewaySettings, StringMap};
use portico_testbed::{Backend, Client, Nginx, Response, until};
use portico_translate::{
    ChildKind, Lookup,
    emit::gateway::{Address, Implementation, Stored, Surroundings},
    host::{self, Answer, Guard, Outcome, Request, Scheme},
    nginx::Controller,
};
use serde_json::{Value, json};

use crate::{
    moving::{GATEWAY, Move, Tenant},
    support::{Operator, wait_quiet},
};

const SITES: usize = 24;
const REQUESTS_FOR_A_SITE: usize = 80;
const KINDS: [(ChildKind, &str); 3] = [
    (ChildKind::Gateway, GATEWAY),
    (ChildKind::HttpRoute, "HTTPRoute"),
    (ChildKind::Middleware, "Middleware"),
];

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

#[tokio::test]
async fn each_table_foretells_its_proxy() -> Result<()> {
    let (seed, rounds) = (setting("PORTICO_SITES_SEED", 1), setting("PORTICO_SITES_ROUNDS", 2));
    let mut cluster = Move::start().await?;
    cluster.old = None;
    cluster.operator.process.terminate().await?;
    let mut tally = BTreeMap::new();
    for seed in seed..seed + rounds {
        Round::start(&cluster, seed).await?.run(&mut tally).await?;
    }
    eprintln!("seeds {seed} to {}: {tally:#?}", seed + rounds - 1);
    for proxy in ["nginx", "Traefik"] {
        for outcome in ["forwards", "rewrites", "redirects", "refuses by a guard", "answers"] {
            assert!(tally.get(&format!("{proxy} {outcome}")).is_some_and(|count| *count > 10), "{tally:#?}");
        }
    }
    Ok(())
}

/// One namespace's sites, with an nginx of their own.
struct Round<'a> {
    cluster: &'a Move,
    seed: u64,
    random: Rng,
    tenant: Tenant,
    sites: Vec<Site>,
    nginx: Nginx,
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
        // Of each site's Ingresses, the first two and the last two have one age.
        for age in [0..2, 2..4] {
            for site in &sites {
                for ingress in site.ingresses.iter().take(age.end).skip(age.start) {
                    client.create(ingress).await?;
                }
            }
            wait_a_tick(client).await?;
        }
        let nginx = Nginx::builder().namespace(client.namespace()).start(&cluster.plane).await?;
        let operator = Operator::start(&cluster.plane, &[]).await?;
        cluster.follow(&tenant, "").await?;
        client.wait_for("ExposureClass", client.namespace(), |class| class["status"].is_object()).await?;
        until("a twin", || client.list("HTTPRoute"), |routes| !routes.is_empty()).await?;
        nginx.settle().await?;
        wait_quiet(&cluster.plane, client).await?;
        // The objects that the table is made from must be those that Traefik has.
        operator.process.terminate().await?;
        Ok(Self { cluster, seed, random, tenant, sites, nginx, _backends: backends })
    }

    async fn run(mut self, tally: &mut BTreeMap<String, usize>) -> Result<()> {
        self.wait_for_traefik().await?;
        let client = &self.tenant.client;
        let ingresses = client.list("Ingress").await?.into_iter().map(serde_json::from_value);
        let ingresses: Vec<Ingress> = ingresses.collect::<Result<_, _>>()?;
        let (objects, no_settings, services) =
            (stored(client).await?, StringMap::new(), &|_: &str, _: &str| Lookup::Unknown);
        let settings: GatewaySettings = serde_json::from_value(self.cluster.gateway())?;
        let old = Controller::new(&ingresses, &no_settings, services);
        let surroundings = Surroundings { services, labels: &|_| None };
        let new = Address::new(Implementation::Traefik, ("infra", &settings), &objects, surroundings);

        let mut misses = Vec::new();
        for site in &self.sites {
            let requests: Vec<_> = (0..REQUESTS_FOR_A_SITE)
                .map(|number| site.request(&mut self.random, number % 2 == 1))
                .collect();
            let sent = futures::stream::iter(&requests).map(|request| self.send(request)).buffered(8);
            for (request, responses) in requests.iter().zip(sent.try_collect::<Vec<_>>().await?) {
                let answers =
                    [old.table(&request.host).answer(request), new.table(&request.host).answer(request)];
                for ((proxy, answer), response) in
                    ["nginx", "Traefik"].into_iter().zip(answers).zip(responses)
                {
                    let (outcome, foretold) = foretell(request, &answer);
                    *tally.entry(format!("{proxy} {outcome}")).or_default() += 1;
                    if seen(request, &response) != foretold {
                        misses.push(format!(
                            "{proxy}, {request}: {} and not {foretold}, by {:?}",
                            seen(request, &response),
                            answer.source
                        ));
                    }
                }
            }
        }
        ensure!(
            misses.is_empty(),
            "seed {}: {} misses:\n{}",
            self.seed,
            misses.len(),
            misses[..misses.len().min(20)].join("\n")
        );
        for kind in ["Ingress", "Exposure", "HTTPRoute"] {
            for object in client.list(kind).await? {
                client.delete(kind, object["metadata"]["name"].as_str().unwrap()).await?;
            }
        }
        Ok(())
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
    async fn send(&self, request: &Request) -> Result<[Response; 2]> {
        let (host, target, new) = (&request.host, &request.target(), &self.cluster.new);
        let both = match request.scheme {
            Scheme::Http => [self.nginx.http(host, target), new.http(host, target)],
            Scheme::Https => [self.nginx.https(host, target), new.https(host, target)],
        };
        let [old, new] = both.map(|plain| {
            request
                .headers
                .iter()
                .fold(plain.method(&request.method), |sent, (name, value)| sent.header(name, value))
        });
        Ok([old.send().await?, new.send().await?])
    }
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
        Guard::Password { .. } => request.headers.is_empty().then_some(401),
        _ => panic!("no site has {guard}"),
    };
    match (answer.guards.iter().find_map(refusal), &answer.outcome) {
        (Some(code), _) => ("refuses by a guard", code.to_string()),
        (None, Outcome::Forward { backends, path, .. }) => {
            let [(host::Backend::Service { name, .. }, _)] = &backends[..] else { panic!("{backends:?}") };
            let query = request.query.as_ref().map(|query| format!("?{query}")).unwrap_or_default();
            let is_rewritten = request.has_a_plain_path() && *path != request.path;
            (if is_rewritten { "rewrites" } else { "forwards" }, format!("{name} {path}{query}"))
        }
        (None, Outcome::Redirect { code, location }) => ("redirects", format!("{code} {location}")),
        (None, Outcome::Respond(code)) => ("answers", code.to_string()),
    }
}

/// A redirect's URL is made whole, and loses the port that the test's proxy listens on.
fn seen(request: &Request, response: &Response) -> String {
    if let Ok(echo) = response.echo() {
        return format!("{} {}", echo.backend, echo.path);
    }
    let Some(location) = response.header("location") else { return response.status.to_string() };
    let (scheme, rest) = location.split_once("://").unwrap_or((request.scheme.name(), location));
    let (authority, target) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
    let host = authority.split(':').next().filter(|host| !host.is_empty()).unwrap_or(&request.host);
    format!("{} {scheme}://{host}{}{target}", response.status, if target.starts_with('/') { "" } else { "/" })
}
