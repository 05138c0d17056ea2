//! The gate's place in a cluster: when logins go over to it, its keys, and what it outlasts.

use anyhow::{Result, ensure};
use portico_testbed::{AuthService, Crds, Gate, Load, Manifest, eventually, until};
use serde_json::{Value, json};

use crate::{
    commands::run,
    logins::ANY_PORT,
    moving::{Move, ingress},
    support::{
        Operator, SYSTEM, apply_class, assert_no_writes, expose, gate_user, own_plane, portico_command,
        wait_quiet,
    },
};

const KEYS: &str = "portico-gate-keys";

async fn auth_address(client: &portico_testbed::Client) -> Result<String> {
    let all = client.list("Middleware").await?;
    let address = all.iter().find_map(|middleware| middleware["spec"]["forwardAuth"]["address"].as_str());
    Ok(address.unwrap_or_default().to_owned())
}

#[tokio::test]
async fn a_login_waits_for_the_gate_and_then_outlasts_keys_the_operator_and_the_api_server() -> Result<()> {
    let mut site = Move::start().await?;
    let (shop, sso) = (site.tenant().await?, AuthService::start(ANY_PORT, None, AuthService::by_session)?);
    let annotations =
        format!("auth-url: 'http://{}/check', portico.dev/auth-cookies: 'sid, sid_2'", sso.address());
    shop.add("main", "/=app", &annotations).await?;
    site.follow(&shop, "").await?;
    shop.wait_verdict(&shop.host, Some("is not ready")).await?;
    let signed_in = site.new.http(&shop.host, "/").header("cookie", AuthService::SESSION);
    assert!(signed_in.send().await?.echo().is_err());

    let gate = site.start_gate(&[]).await?;
    signed_in.wait_backend("app").await?;
    shop.wait_verdict(&shop.host, None).await?;
    let middlewares = json!(shop.client.list("Middleware").await?).to_string();
    assert!(middlewares.contains(r#""_forward_auth","sid","sid_2"]"#), "{middlewares}");

    // A key that is too short is passed over. The first goes in the same edit that brings the next.
    let (load, first) = (Load::start(signed_in.clone())?, auth_address(&shop.client).await?);
    let system = site.infra.create_namespace(SYSTEM).await?;
    let keys = json!({"data": {"key-1": null}, "stringData": {"key-2": "k".repeat(32), "key-3": "short"}});
    system.patch("Secret", KEYS, keys).await?;
    until("a new ticket", || auth_address(&shop.client), |address| *address != first).await?;
    assert_eq!(load.wait_past_throttle().await?.failures, [""; 0]);
    drop(load);

    // With the gate down, a request is refused, and an operator that starts then leaves its login as it is.
    assert!(gate.terminate().await?.success());
    assert_eq!(signed_in.send().await?.status, 500);
    wait_quiet(&site.plane, &shop.client).await?;
    let mark = site.plane.audit().mark()?;
    site.operator.process.kill();
    site.operator = Operator::start(&site.plane, &["--gate-url", &site.gate.url()]).await?;
    shop.wait_verdict(&shop.host, None).await?;
    assert_no_writes(&site.plane, &shop.client, mark).await?;
    let _gate = site.start_gate(&[]).await?;
    assert_no_writes(&site.plane, &shop.client, mark).await?;

    site.operator.process.kill();
    site.plane.stop_api_server();
    assert_eq!(Load::start(signed_in)?.wait_more(50).await?.failures, [""; 0]);
    assert_eq!(site.gate.get("/readyz").send().await?.status, 200);
    Ok(())
}

#[tokio::test]
async fn a_live_login_goes_over_to_the_gate_only_once_that_is_ready() -> Result<()> {
    let site = Move::start().await?;
    let (shop, sso) = (site.tenant().await?, AuthService::start(ANY_PORT, None, AuthService::by_session)?);
    let url = format!("http://{}/check", sso.address());
    let class = json!({"gateway": site.gateway(), "allow": {"externalAuth": [url]}});
    apply_class(&shop.client, "NS", &class.to_string()).await?;
    let spec = |protocol: &str| {
        let login = format!("{{url: '{url}', copyHeaders: [X-User], protocol: {protocol}}}");
        format!(
            "{{className: NS, serviceRef: {{name: app}}, routes: [{{hosts: [NS.test], via: Gateway, access: {{external: {login}}}}}]}}"
        )
    };
    expose(&shop.client, "shop", &spec("Gateway"), "True").await?;
    let signed_in = site.new.http(&shop.host, "/").header("cookie", AuthService::SESSION);
    signed_in.wait_backend("app").await?;
    let load = Load::start(signed_in)?;
    expose(&shop.client, "shop", &spec("Nginx"), "True").await?;
    shop.wait_held("shop", "is not ready").await?;
    assert_eq!(auth_address(&shop.client).await?, url);

    let _gate = site.start_gate(&[]).await?;
    let is_the_gates = |questions: &Vec<portico_testbed::Question>| {
        questions.iter().any(|question| question.headers.contains_key("x-original-url"))
    };
    until("the gate to ask", || async { Ok(sso.take_questions()) }, is_the_gates).await?;
    assert_eq!(load.wait_past_throttle().await?.failures, [""; 0]);
    assert_eq!(site.new.http(&shop.host, "/").send().await?.status, 401);

    // Without the key, diff can still tell that the ticket is up to date.
    let exposure = json!({"kind": "Exposure", "apiVersion": "portico.dev/v1alpha1", "metadata": {"name": "shop"},
        "spec": spec("Nginx").replace("NS", shop.client.namespace()).document()?});
    let diff =
        run(&shop.client, &format!("diff --gate-url {}", site.gate.url()), &exposure.to_string()).await?;
    assert!(diff.status.success(), "{}", diff.stdout);
    Ok(())
}

#[tokio::test]
async fn an_exposures_move_off_ingress_nginx_waits_for_its_protocol() -> Result<()> {
    let site = Move::with_short_throttle().await?;
    let shop = site.tenant().await?;
    let class = json!({"ingress": {"className": "nginx", "dialect": "Nginx", "settings": {}}, "allow": {"externalAuth": ["*"]}});
    apply_class(&shop.client, "NS", &class.to_string()).await?;
    let spec = |more: &str| {
        format!(
            "{{className: NS, serviceRef: {{name: app}}, routes: [{{hosts: [NS.test], access: {{external: {{url: 'http://127.0.0.1:1/', {more}}}}}}}]}}"
        )
    };
    expose(&shop.client, "shop", &spec(""), "True").await?;
    shop.client
        .patch("ExposureClass", shop.client.namespace(), json!({"spec": {"gateway": site.gateway()}}))
        .await?;
    shop.wait_held("shop", "access.external.protocol").await?;
    assert!(shop.client.list("HTTPRoute").await?.is_empty());
    expose(&shop.client, "shop", &spec("protocol: Gateway"), "True").await?;
    shop.client.wait_exists("HTTPRoute", "shop").await.map(drop)
}

#[tokio::test]
async fn envoy_gateway_gets_a_policy_with_the_ticket() -> Result<()> {
    let (plane, gate) = (own_plane(&[Crds::GatewayApi1_5, Crds::EnvoyGateway]).await?, Gate::reserve()?);
    let shop = plane.admin()?.create_namespace("shop").await?;
    shop.apply("{kind: Service, metadata: {name: app}, spec: {ports: [{port: 8080}]}}").await?;
    let gateway = "{name: edge, httpListener: web, implementation: EnvoyGateway}";
    let class = format!(
        "{{follow: {{ingressClassNames: [nginx]}}, ingress: {{settings: {{}}}}, gateway: {gateway}}}"
    );
    apply_class(&shop, "nginx", &class).await?;
    let annotations =
        "auth-url: 'https://sso.test/check?token=hunter2', auth-signin: 'https://sso.test/start'";
    shop.apply(ingress("main", "shop.test", "/=app", annotations)).await?;
    crate::support::programmed_gateway(&shop, &["shop.test"]).await?;
    let _operator = Operator::start(&plane, &["--gate-url", &gate.url()]).await?;
    let _gate = gate.start(portico_command(), &plane.kubeconfig(&gate_user())?, &[]).await?;
    eventually("the policy", || async {
        let policies = shop.list("SecurityPolicy").await?;
        let auth = policies.first().map_or(&Value::Null, |policy| &policy["spec"]["extAuth"]);
        ensure!(auth["contextExtensions"][0]["name"] == "portico.dev/ticket", "{auth}");
        ensure!(auth["grpc"]["backendRefs"][0]["kind"] == "Backend" && auth["failOpen"] == false, "{auth}");
        ensure!(!auth.to_string().contains("hunter2"), "{auth}");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_namespace_has_a_grant_for_the_gate_while_it_has_a_login_on_envoy_gateway() -> Result<()> {
    let plane = own_plane(&[Crds::GatewayApi1_5, Crds::EnvoyGateway]).await?;
    let (shop, system) =
        (plane.admin()?.create_namespace("shop").await?, plane.admin()?.in_namespace(SYSTEM));
    // With no key, the operator has no cause to look the gate's name up.
    system.apply(json!({"kind": "Secret", "metadata": {"name": KEYS}})).await?;
    let _operator =
        Operator::start(&plane, &["--gate-url", "http://portico-gate.portico-system.svc:8080"]).await?;
    shop.apply("{kind: Service, metadata: {name: app}, spec: {ports: [{port: 8080}]}}").await?;
    crate::support::programmed_gateway(&shop, &["shop.test"]).await?;
    let gateway = "{name: edge, httpListener: web, implementation: EnvoyGateway}";
    apply_class(&shop, "envoy", &format!("{{gateway: {gateway}, allow: {{externalAuth: ['*']}}}}")).await?;
    let route =
        "{hosts: [shop.test], access: {external: {url: 'http://app.shop.svc:8080/', protocol: Gateway}}}";
    expose(
        &shop,
        "shop",
        &format!("{{className: envoy, serviceRef: {{name: app}}, routes: [{route}]}}"),
        "True",
    )
    .await?;
    let (kind, name) = ("ReferenceGrant", "portico-gate.shop");
    let expected = json!({
        "from": [{"group": "gateway.envoyproxy.io", "kind": "SecurityPolicy", "namespace": "shop"}],
        "to": [{"group": "", "kind": "Service", "name": "portico-gate"}],
    });
    assert_eq!(system.wait_exists(kind, name).await?["spec"], expected);
    system.delete(kind, name).await?;
    system.wait_exists(kind, name).await?;
    plane.start_garbage_collector().await?;
    shop.delete("Exposure", "shop").await?;
    system.wait_gone(kind, name).await
}
