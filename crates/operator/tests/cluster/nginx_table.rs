//! What ingress-nginx's own tests expect of it, asked of the twins.

use anyhow::Result;
use portico_testbed::{Check, Client, Installed, Scenario, until};
use portico_translate::nginx::settings;
use serde_json::{Value, json};

use crate::{
    moving::Move,
    support::{apply_class, wait_quiet},
};

/// Their hosts may move, and the manual gives the difference.
const DIFFERING: [&str; 15] = [
    // Traefik passes on only the renewed cookies that are named.
    "login",
    "login-cookie-on-errors",
    // A path that no rule names gets 404.
    "login-on-unrouted-paths",
    // What a backend is told of the connection and of earlier proxies is the Gateway's own setting.
    "connection-header",
    "https-behind-a-proxy",
    "only-address-believed",
    "proxy-believed",
    "proxy-not-believed",
    // The class says that the Gateway sees each client's own address.
    "deny-list",
    "deny-within-allow",
    // A Service has one cookie, with `Max-Age`, for all its paths and both schemes.
    "canary-not-sticky",
    "sticky-attributes",
    "sticky-for-each-path",
    "sticky-only-where-asked",
    "sticky-secure-over-tls",
];

#[tokio::test]
async fn a_twin_gives_ingress_nginxs_answer_or_its_host_is_held() -> Result<()> {
    let site = Move::with_short_throttle().await?;
    let (all, controller) = (Scenario::all()?, site.infra.in_namespace("ingress-nginx"));
    let hosts: Vec<_> = all.iter().flat_map(|scenario| &scenario.checks).map(Check::host).collect();
    site.infra.apply(site.authority.server(&hosts)?.secret("shared")).await?;
    let follow =
        json!({"ingressClassNames": ["nginx"], "configMap": "ingress-nginx/ingress-nginx-controller"});
    let (mut right, mut differing, mut held, mut misses) = (0, 0, Vec::new(), Vec::new());
    for (number, round) in Scenario::rounds()?.into_iter().enumerate() {
        controller.delete("ConfigMap", "ingress-nginx-controller").await?;
        let metadata = json!({"name": "ingress-nginx-controller"});
        controller
            .apply(json!({"kind": "ConfigMap", "metadata": metadata, "data": round[0].settings}))
            .await?;
        // A class for each round, since one remembers its controller's settings.
        let (name, mut follow) = (format!("round-{number}"), follow.clone());
        let names: Vec<_> = round.iter().map(|scenario| &scenario.name).collect();
        follow["namespaces"] = json!({"matchExpressions": [{"key": "kubernetes.io/metadata.name", "operator": "In", "values": names}]});
        apply_class(&site.infra, &name, &json!({"follow": follow, "gateway": site.gateway()}).to_string())
            .await?;
        let kept: Vec<_> = settings::kept(&round[0].settings).into_keys().collect();
        let has_read = |class: &Value| {
            let status = &class["status"]["follow"];
            status["configMap"].is_string() && status["keys"].as_array().cloned().unwrap_or_default() == kept
        };
        site.infra.wait_for("ExposureClass", &name, has_read).await?;
        let installs = round.iter().map(|scenario| scenario.install(&site.infra, &site.authority));
        let installed = futures::future::try_join_all(installs).await?;
        let mut flags = Vec::new();
        for one in &installed {
            flags.extend(one.auth_service().map(|name| ["--resolve".to_owned(), name]));
        }
        let _gate = site.start_gate(&flags.iter().flatten().map(String::as_str).collect::<Vec<_>>()).await?;
        for one in &installed {
            wait_judged(one.client()).await?;
        }
        wait_quiet(&site.plane, &site.infra).await?;
        site.pause_for_cookies().await?;
        wait_for_traefik(&site, &name).await?;

        for (scenario, one) in round.iter().zip(&installed) {
            let moves = one.client().list("Move").await?;
            for check in &scenario.checks {
                let answer = check.request(site.new.http_address(), site.new.https_address()).send().await?;
                let mut statuses = moves.iter().map(|found| &found["status"]);
                let its = statuses.find(|status| status["host"] == check.host() || status["host"] == "*");
                match (check.for_a_gateway(&answer).judge(&answer), its.and_then(cause)) {
                    (Ok(()), _) => right += 1,
                    (Err(_), Some(cause)) => held.push(format!("{check}: {cause}")),
                    (Err(_), None) if DIFFERING.contains(&scenario.name.as_str()) => differing += 1,
                    (Err(miss), _) => misses.push(format!("{check}: {miss}")),
                }
            }
        }
        site.resume()?;
        futures::future::try_join_all(installed.into_iter().map(Installed::remove)).await?;
        site.infra.delete("ExposureClass", &name).await?;
    }
    let summary = format!(
        "{right} right, {differing} as the manual says, and {} on held hosts:\n{}",
        held.len(),
        held.join("\n")
    );
    println!("{summary}");
    assert!(misses.is_empty(), "{} wrong:\n{}", misses.len(), misses.join("\n"));
    assert!(right * 4 >= 3 * (right + differing + held.len()), "{summary}");
    Ok(())
}

/// What someone has to change, or to supply.
fn cause(status: &Value) -> Option<&str> {
    let lacking = status["pending"][0]["message"].as_str().filter(|text| text.contains("for a certificate"));
    status["holds"][0]["message"].as_str().or(lacking)
}

/// Waits until each of the namespace's Ingresses is in a Move, and none of those waits for the Gateway.
async fn wait_judged(client: &Client) -> Result<()> {
    let ingresses = client.list("Ingress").await?;
    let are_judged = |moves: &Vec<Value>| {
        let routes =
            || moves.iter().flat_map(|found| found["status"]["routes"].as_array().into_iter().flatten());
        moves.iter().all(|found| found["status"]["phase"] != "Pending" || cause(&found["status"]).is_some())
            && ingresses
                .iter()
                .all(|ingress| routes().any(|route| route["name"] == ingress["metadata"]["name"]))
    };
    until(&format!("the Moves of {}", client.namespace()), || client.list("Move"), are_judged).await.map(drop)
}

/// Once it serves a new route, it has read all that came before.
async fn wait_for_traefik(site: &Move, name: &str) -> Result<()> {
    let route = format!(
        "{{kind: HTTPRoute, metadata: {{name: {name}}}, spec: {{parentRefs: [{{name: edge}}], hostnames: [{name}.test],
          rules: [{{matches: [{{path: {{type: PathPrefix, value: /}}}}],
            filters: [{{type: RequestRedirect, requestRedirect: {{hostname: read.test}}}}]}}]}}}}"
    );
    site.infra.apply(route).await?;
    site.new.http(&format!("{name}.test"), "/").wait_status(302).await.map(drop)
}
