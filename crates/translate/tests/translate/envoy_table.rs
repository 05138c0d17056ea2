//! Envoy cannot run in the test bed, so its table is held to Traefik's, and to Envoy Gateway's own test data.

use std::{collections::BTreeSet, env, fs, path::Path};

use expect_test::expect;
use portico_api::GatewaySettings;
use portico_translate::{
    ChildKind, Lookup,
    emit::gateway::{Address, Implementation, Stored, Surroundings},
    host::{Action, Entry, Guard, Kind, Paths, Scheme, Subject, Table, compare},
};
use serde_json::{Value, json};

use crate::support::{TARGETS, class, exposure, translate, yaml};

const UNKNOWN: Surroundings<'static> = Surroundings { services: &|_, _| Lookup::Unknown, labels: &|_| None };

/// Inputs of Envoy Gateway's that a table cannot be given.
const PASSED_OVER: [&str; 8] = [
    // No API server stores these: two objects or listeners of one name, upper case in a host, a null list, and a
    // number for a string.
    "envoyextensionpolicy-with-wasm-invalid-configuration",
    "httproute-with-urlrewrite-hostname-filter-invalid",
    "gateway-with-conflicting-listeners-one-invalid-ref",
    "gateway-tls-frontend-backend",
    "clienttrafficpolicy-grpc-web-filter-disable",
    "httproute-with-query-match-diff-number",
    "httproute-with-query-match-diff-type",
    // Which Services there are is in its test's code.
    "securitypolicy-with-extauth-invalid-no-service",
];

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The table of each host that the target's objects have. Nothing if it refuses the input.
fn written(input: &Value, target: &str, implementation: Implementation) -> Option<Vec<Table>> {
    let (_, api, of_target) = TARGETS.iter().find(|(name, ..)| *name == target).unwrap();
    let class = class(of_target, &input["class"]);
    let manifests = translate(&exposure(&input["routes"]), *api, &class).ok()?;
    let objects: Vec<_> = manifests.iter().map(|manifest| Stored::planned("ns", manifest)).collect();
    let address = Address::new(implementation, ("infra", class.gateway.as_ref()?), &objects, UNKNOWN);
    let tables: Vec<_> =
        address.hosts().iter().map(|name| address.table(&name.replace('*', "any"))).collect();
    let sources: Vec<_> =
        tables.iter().flat_map(|table| &table.entries).flat_map(|entry| &entry.source).collect();
    for route in objects.iter().filter(|object| object.kind.carries_traffic()) {
        assert!(sources.iter().any(|source| source.name == route.name), "{target} lacks {}", route.spec);
    }
    Some(tables)
}

#[test]
fn what_we_write_for_envoy_gateway_reads_back_as_it_does_for_traefik() {
    let (mut compared, mut misses) = (0, Vec::new());
    for folder in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata")).unwrap() {
        let folder = folder.unwrap();
        let name = folder.file_name().into_string().unwrap();
        let input: Value = yaml(&fs::read_to_string(folder.path().join("input.yaml")).unwrap());
        let Some(envoy) = written(&input, "envoy", Implementation::EnvoyGateway) else { continue };
        for entry in envoy.iter().flat_map(|table| &table.entries) {
            let is_unread =
                |guard: &Guard| matches!(guard, Guard::Opaque { name } if name.contains("Policy/"));
            if entry.doubt.is_some() || entry.guards.iter().any(is_unread) {
                misses.push(format!("{name}: {entry:?}"));
            }
        }
        let Some(traefik) = written(&input, "traefik", Implementation::Traefik) else { continue };
        for (traefik, envoy) in traefik.iter().zip(&envoy) {
            compared += 1;
            for difference in compare(traefik, envoy).unwrap() {
                // Only Envoy Gateway has to refuse a header that the auth service would set.
                let is_forged = difference.request.headers.iter().any(|(name, _)| name == "x-user");
                if !matches!(difference.kind, Kind::Harmless(_))
                    && difference.request.has_a_plain_path()
                    && !is_forged
                {
                    misses.push(format!("{name}: {}", difference.request));
                }
            }
        }
    }
    // Traefik takes a gRPC service's name for a pattern. Its redirects keep a method.
    let known = expect![[r"
        gateway-redirects: POST https://shop.test/home
        grpc: GET https://shop.test/shop.Cart
        grpc: GET https://shop.test/shopxCart/x
        grpc: GET https://shop.test/shopxPay/Charge
        redirects: POST http://a.test/here
        redirects: POST http://a.test/old"]];
    misses.sort();
    known.assert_eq(&misses.join("\n"));
    assert!(compared > 40, "{compared}");
}

/// The objects of one of its inputs, the oldest first, with only the listeners on `port`.
fn upstream_objects(input: &Value, port: &Value) -> Vec<Stored> {
    let lists = [
        ("gateways", ChildKind::Gateway),
        ("listenerSets", ChildKind::ListenerSet),
        ("httpRoutes", ChildKind::HttpRoute),
        ("httproutes", ChildKind::HttpRoute),
        ("grpcRoutes", ChildKind::GrpcRoute),
        ("httpFilters", ChildKind::HttpRouteFilter),
        ("backends", ChildKind::Backend),
        ("securityPolicies", ChildKind::SecurityPolicy),
        ("SecurityPolicies", ChildKind::SecurityPolicy),
    ];
    let all = lists.iter().flat_map(|(key, kind)| items(&input[key]).map(|object| (*kind, object)));
    let stored = |((kind, object), created): ((ChildKind, &Value), i64)| {
        let mut spec = object["spec"].clone();
        if let Some(listeners) = spec.get_mut("listeners").and_then(Value::as_array_mut) {
            listeners.retain(|listener| listener["port"] == *port);
        }
        let text = |field: &str| object["metadata"][field].as_str().unwrap_or_default().to_owned();
        Stored { kind, namespace: text("namespace"), name: text("name"), created: Some(created), spec }
    };
    all.zip(0..).map(stored).collect()
}

/// A route of its output: whose it is, its paths and how many conditions it has.
fn upstream_route(route: &Value) -> String {
    let text = |value: &Value| value.as_str().map(str::to_owned);
    let mut conditions: usize = ["headerMatches", "queryParamMatches", "cookieMatches"]
        .map(|key| items(&route[key]).count())
        .iter()
        .sum();
    let (path, mut headers) = (&route["pathMatch"], items(&route["headerMatches"]));
    let paths = if let Some(end) = headers.find_map(|header| text(&header["suffix"])) {
        conditions -= 1;
        format!("the pattern ^(?:.*{end})$")
    } else if let Some(pattern) = text(&path["safeRegex"]) {
        format!("the pattern ^(?:{pattern})$")
    } else if let Some(exact) = text(&path["exact"]) {
        Paths::Exact(exact).to_string()
    } else {
        Paths::Below(text(&path["prefix"]).unwrap_or_default().trim_end_matches('/').into()).to_string()
    };
    let [kind, namespace, name] =
        ["kind", "namespace", "name"].map(|field| text(&route["metadata"][field]).unwrap_or_default());
    format!("{namespace} {kind}/{name}, {paths}, {conditions}")
}

fn our_route(entry: &Entry) -> String {
    let source = entry.source.as_ref().unwrap();
    format!("{} {source}, {}, {}", source.namespace, entry.paths, entry.conditions.len())
}

/// The entries that stand for routes. Preflights are left out on both sides, and so is what a selector might do.
fn our_routes(table: &Table, scheme: Scheme) -> Vec<&Entry> {
    let preflight = Subject::header("access-control-request-method");
    let is_a_route = |entry: &&Entry| {
        entry.scheme == Some(scheme)
            && entry.conditions.iter().all(|condition| condition.subject != preflight)
            && entry.doubt.as_ref().is_none_or(|doubt| !doubt.contains("targetSelectors"))
    };
    table.entries.iter().filter(is_a_route).collect()
}

/// Whether the same kinds of guard are on both. A route that either side answers by itself is passed over.
fn has_the_same_guards(route: &Value, entry: &Entry) -> bool {
    let ours = |field: &str| {
        entry.guards.iter().any(|guard| match guard {
            Guard::Addresses(_) => field == "authorization",
            Guard::Password { .. } => field == "basicAuth",
            Guard::Login { .. } | Guard::SealedLogin { .. } => field == "extAuth",
            other => other.to_string().starts_with(field),
        })
    };
    let fields = ["apiKeyAuth", "authorization", "basicAuth", "extAuth", "jwt", "oidc"];
    !route["directResponse"].is_null()
        || matches!(entry.action, Action::Respond(_))
        || fields.iter().all(|field| ours(field) != route["security"][field].is_null())
}

/// It skips the inputs that have no HTTP route, merge Gateways or keep the routes' order, and `PASSED_OVER`.
#[test]
#[ignore = "needs Envoy Gateway's internal/gatewayapi/testdata in PORTICO_TEST_ENVOY_GATEWAY"]
fn routes_are_in_the_order_of_its_own_test_data() {
    let folder = env::var_os("PORTICO_TEST_ENVOY_GATEWAY").expect("PORTICO_TEST_ENVOY_GATEWAY is not set");
    let (mut files, mut hosts, mut several, mut routes, mut misses) = (BTreeSet::new(), 0, 0, 0, Vec::new());
    for file in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let Some(stem) = file.to_str().unwrap().strip_suffix(".in.yaml") else { continue };
        if PASSED_OVER.iter().any(|name| Path::new(stem).ends_with(name)) {
            continue;
        }
        let source = fs::read_to_string(&file).unwrap();
        if ["mergeGateways: true", "preserveRouteOrder: true"].iter().any(|setting| source.contains(setting))
        {
            continue;
        }
        let read = |text: &str| serde_saphyr::from_str::<Value>(text);
        let (Ok(input), Ok(output)) =
            (read(&source), read(&fs::read_to_string(format!("{stem}.out.yaml")).unwrap()))
        else {
            println!("passed over, as it is not strict YAML: {stem}");
            continue;
        };
        for (gateway, proxy) in output["xdsIR"].as_object().into_iter().flatten() {
            let (namespace, name) = gateway.split_once('/').unwrap();
            let settings: GatewaySettings = serde_json::from_value(json!({"name": name})).unwrap();
            for listener in items(&proxy["http"]) {
                let objects = upstream_objects(&input, &listener["externalPort"]);
                let address =
                    Address::new(Implementation::EnvoyGateway, (namespace, &settings), &objects, UNKNOWN);
                let scheme = if listener["tls"].is_null() { Scheme::Http } else { Scheme::Https };
                let all = || {
                    items(&listener["routes"])
                        .filter(|route| !route["name"].to_string().contains("/cors-preflight"))
                };
                for host in all().map(|route| route["hostname"].as_str().unwrap()).collect::<BTreeSet<_>>() {
                    let theirs: Vec<_> = all().filter(|route| route["hostname"] == host).collect();
                    let table = address.table(&host.replace('*', "any-other"));
                    let ours = our_routes(&table, scheme);
                    let expected: Vec<_> = theirs.iter().map(|route| upstream_route(route)).collect();
                    let given: Vec<_> = ours.iter().map(|entry| our_route(entry)).collect();
                    if expected != given {
                        misses.push(format!("{stem}, {host}\n  expected {expected:?}\n     given {given:?}"));
                    } else if !source.contains("targetSelectors")
                        && !theirs.iter().zip(&ours).all(|(route, entry)| has_the_same_guards(route, entry))
                    {
                        misses.push(format!("{stem}, {host}: other guards"));
                    }
                    files.insert(stem.to_owned());
                    (hosts, several, routes) =
                        (hosts + 1, several + usize::from(theirs.len() > 1), routes + theirs.len());
                }
            }
        }
    }
    println!("{} files, {hosts} virtual hosts ({several} with several routes), {routes} routes", files.len());
    assert!(hosts > 0 && misses.is_empty(), "{} misses\n{}", misses.len(), misses.join("\n"));
}
