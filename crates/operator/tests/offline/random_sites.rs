//! The twins that `render` gives for random sites, compared exactly with their Ingresses.

#[expect(dead_code, reason = "only the cluster's test sends requests")]
#[path = "../common/random_sites.rs"]
mod draw;

use fastrand::Rng;
use k8s_openapi::api::networking::v1::Ingress;
use portico_api::{GatewaySettings, StringMap};
use portico_translate::{
    ChildKind, Lookup,
    emit::gateway::{Implementation, Stored, Surroundings},
    fit::{Finding, Gateway, OldHost, Weight},
    host::{Kind, Opening, Outcome, Request, Scheme, distinct_hosts},
    nginx::Controller,
};
use serde_json::{Value, json};

use crate::support::portico;

const SITES: u64 = 60;

fn gateway() -> Value {
    json!({
        "name": "edge", "namespace": "infra", "httpListener": "web", "httpsListener": "websecure",
        "implementation": "Traefik", "clientAddress": "Preserved",
    })
}

fn ingresses(seed: u64) -> Vec<Value> {
    let mut site = draw::Site::draw(&mut Rng::with_seed(seed), 0, seed.is_multiple_of(8));
    for (place, ingress) in site.ingresses.iter_mut().enumerate() {
        ingress["metadata"]["namespace"] = "shop".into();
        ingress["metadata"]["creationTimestamp"] = format!("2026-01-01T00:00:0{}Z", place / 2).into();
    }
    site.ingresses
}

/// The objects, and what `render` says beside them.
fn twins(ingresses: &[Value]) -> (Vec<Stored>, String) {
    let spec = json!({"follow": {"ingressClassNames": ["nginx"]}, "gateway": gateway(), "ingress": {"settings": {}}});
    let class = json!({"apiVersion": "portico.dev/v1alpha1", "kind": "ExposureClass", "metadata": {"name": "nginx"}, "spec": spec});
    let input: Vec<_> = ingresses.iter().chain([&class]).map(Value::to_string).collect();
    let output = portico(&["render", "-f", "-"], input.join("\n---\n"));
    assert!(output.code < 2, "{}", output.stderr);
    let stored = |object: Value| Stored {
        kind: ChildKind::from_name(object["kind"].as_str().unwrap()).unwrap(),
        namespace: "shop".into(),
        name: object["metadata"]["name"].as_str().unwrap().into(),
        created: None,
        spec: object["spec"].clone(),
    };
    (
        serde_saphyr::from_multiple::<Value>(&output.stdout).unwrap().into_iter().map(stored).collect(),
        output.stderr,
    )
}

#[test]
fn no_twin_opens_anything_and_most_hosts_differ_in_nothing() {
    let (settings, no_settings): (GatewaySettings, _) =
        (serde_json::from_value(gateway()).unwrap(), StringMap::new());
    let services = &|_: &str, _: &str| Lookup::Unknown;
    let (mut hosts, mut differing, mut openings, mut refused) = (0, Vec::new(), Vec::new(), Vec::new());
    for seed in 0..SITES {
        let given = ingresses(seed);
        let (objects, notes) = twins(&given);
        // Where a guarded pattern has a slash after its plain start, every escaped slash below that start is refused.
        let has_a_late_slash = given.iter().map(Value::to_string).any(|ingress| {
            ingress.contains("[^/]") || (ingress.contains("(b|c)/") && ingress.contains("auth-url"))
        });
        let typed: Vec<Ingress> = serde_json::from_value(given.into()).unwrap();
        let old = Controller::new(&typed, &no_settings, services);
        let new = Gateway {
            implementation: Implementation::Traefik,
            namespace: "infra",
            settings: &settings,
            others: &objects,
            surroundings: Surroundings { services, labels: &|_| None },
        };
        for name in old.hosts() {
            let findings =
                new.findings(&[], &OldHost::new(name, &old.hosts(), |host| old.table(host))).unwrap();
            let told =
                |finding| format!("seed {seed}: {finding} {}", notes.lines().next().unwrap_or_default());
            let change = findings.iter().find(|finding| finding.weight == Weight::Changes);
            // On a host that is held, a wildcard's backend may get requests that nginx gave to none.
            let opens = |finding: &&Finding| match finding.difference.kind {
                Kind::Opens(Opening::Guard(_)) => finding.difference.old.is_forwarded(),
                Kind::Opens(Opening::Unserved) => change.is_none(),
                _ => false,
            };
            openings.extend(
                findings.iter().filter(|finding| finding.weight == Weight::Opens).find(opens).map(told),
            );
            let table = old.table(&distinct_hosts(name, &old.hosts())[0]);
            let twins = &new.tables([].iter(), &[&table.host])[0];
            for path in ["/x/team%2Fapp", "/a/x/team%2Fapp"]
                .into_iter()
                .filter(|_| change.is_none() && !has_a_late_slash)
            {
                let request = Request::get(Scheme::Https, &table.host, path);
                let is_kept =
                    matches!(table.answer(&request).outcome, Outcome::Forward { path: to, .. } if to == path);
                let is_refused = is_kept && !twins.answer(&request).is_forwarded();
                refused.extend(is_refused.then(|| format!("seed {seed}: {request}")));
            }
            differing.extend(change.map(told));
            hosts += 1;
        }
    }
    eprintln!("{} of {hosts} hosts differ:\n{}", differing.len(), differing.join("\n"));
    assert!(openings.is_empty(), "{}", openings.join("\n"));
    assert!(refused.is_empty(), "a harmless escape is refused: {refused:#?}");
    assert!(differing.len() * 10 <= hosts);
}
