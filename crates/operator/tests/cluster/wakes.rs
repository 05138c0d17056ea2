//! A change that comes at an awkward moment, or to something far off, is still acted on.

use std::time::Duration;

use anyhow::Result;
use portico_testbed::{Client, Crds, Fault, Proxy, Request};
use portico_translate::names::move_name;
use serde_json::json;

use crate::{
    idle::wait_at_rest,
    moving::{Move, Tenant},
    support::{
        Operator, apply_class, apply_exposure, expose, operator_user, own_plane, programmed_gateway,
        wait_quiet,
    },
};

/// Until the fault ends.
const HELD_BACK: Fault = Fault::DelayWrites(Duration::from_hours(1));

#[tokio::test]
async fn a_move_follows_what_happens_during_its_own_write_or_an_outage() -> Result<()> {
    let mut site = Move::with_short_throttle().await?;
    let (shop, proxy) = (site.tenant().await?, site.plane.proxy(&operator_user())?);
    site.operator.process.kill();
    site.operator = Operator::spawn(proxy.kubeconfig(), &[])?;
    let users = json!({"auth": "staff:{SHA}W6ph5Mm5Pz8GgiULbPgzG37mj9g="});
    shop.client.apply(json!({"kind": "Secret", "metadata": {"name": "staff"}, "stringData": users})).await?;
    shop.add("shop", "/=app", "proxy-read-timeout: '600', auth-type: basic, auth-secret: staff").await?;
    site.follow(&shop, "").await?;
    shop.wait_move(&shop.host, |status| status["phase"] == "Unverified").await?;
    site.old = None;
    mark_during_a_write(&site, &shop, &proxy).await?;

    proxy.set(Fault::Drop);
    Request::get(site.operator.address(), "/readyz").wait_status(503).await?;
    shop.client.delete("Secret", "staff").await?;
    proxy.set(Fault::Pass);
    shop.wait_verdict(&shop.host, Some("there is no Secret staff")).await
}

async fn mark_during_a_write(site: &Move, shop: &Tenant, proxy: &Proxy) -> Result<()> {
    wait_quiet(&site.plane, &shop.client).await?;
    proxy.set(HELD_BACK);
    // This changes the Move and nothing else, so no other event can wake the host.
    shop.client.patch_status("Ingress", "shop", "loadBalancer: {ingress: [{ip: 192.0.2.7}]}").await?;
    let written = shop.wait_move(&shop.host, |status| status["oldAddresses"] == json!(["192.0.2.7"])).await?;
    let mark = json!({"metadata": {"annotations": {"portico.dev/verified": written["digest"]}}});
    shop.client.patch("Move", &move_name(&shop.host), mark).await?;
    wait_at_rest(&site.infra).await?;
    proxy.set(Fault::Pass);
    shop.wait_verdict(&shop.host, None).await
}

#[tokio::test]
async fn a_status_that_is_wiped_while_it_is_being_written_comes_back() -> Result<()> {
    let plane = own_plane(&[]).await?;
    let (client, proxy) = (plane.admin()?.fresh_namespace().await?, plane.proxy(&operator_user())?);
    let _operator = Operator::spawn(proxy.kubeconfig(), &[])?;
    expose(&client, "shop", "service: {ports: [{port: 80}]}", "True").await?;
    wait_quiet(&plane, &client).await?;

    proxy.set(HELD_BACK);
    let wipe = || client.patch_status("Exposure", "shop", json!({"conditions": null}));
    wipe().await?;
    client.wait_condition("Exposure", "shop", "Ready", "True").await?;
    wipe().await?;
    wait_at_rest(&plane.admin()?).await?;
    proxy.set(Fault::Pass);
    client.wait_condition("Exposure", "shop", "Ready", "True").await.map(drop)
}

#[tokio::test]
async fn routes_that_clash_at_traefik_are_looked_at_again() -> Result<()> {
    let plane = own_plane(&[Crds::GatewayApi1_5, Crds::Traefik]).await?;
    let (infra, _operator) =
        (plane.admin()?.create_namespace("infra").await?, Operator::start(&plane, &[]).await?);
    apply_class(&infra, "edge", "{via: Gateway, gateway: {name: edge, namespace: infra}}").await?;
    joined_names_clash_once_the_gateway_comes(&infra).await?;
    a_timeout_is_free_once_the_rival_gives_the_same(&infra).await
}

async fn with_service(infra: &Client, namespace: &str, name: &str) -> Result<Client> {
    let client = infra.create_namespace(namespace).await?;
    client
        .apply(json!({"kind": "Service", "metadata": {"name": name}, "spec": {"ports": [{"port": 80}]}}))
        .await?;
    Ok(client)
}

fn spec(service: &str, route: &str) -> String {
    format!("{{className: edge, serviceRef: {{name: {service}}}, routes: [{{{route}}}]}}")
}

async fn joined_names_clash_once_the_gateway_comes(infra: &Client) -> Result<()> {
    // In the same second, the first by name counts as the older.
    let first = with_service(infra, "pay", "eu-api").await?;
    let later = with_service(infra, "pay-eu", "api").await?;
    let serves = |route: &serde_json::Value| route["spec"].to_string().contains("backendRefs");
    for (client, service) in [(&first, "eu-api"), (&later, "api")] {
        apply_exposure(client, "api", &spec(service, "hosts: [NS.test]")).await?;
        client.wait_for("HTTPRoute", "api", serves).await?;
    }
    infra.apply("{kind: GatewayClass, metadata: {name: any}, spec: {controllerName: traefik.io/gateway-controller}}").await?;
    programmed_gateway(infra, &["*.test"]).await?;
    later.wait_for("HTTPRoute", "api", |route| !serves(route)).await?;
    assert!(serves(&first.get("HTTPRoute", "api").await?));
    Ok(())
}

async fn a_timeout_is_free_once_the_rival_gives_the_same(infra: &Client) -> Result<()> {
    let shop = with_service(infra, "shop", "app").await?;
    apply_exposure(&shop, "a", &spec("app", "hosts: [a.test], timeout: 10s")).await?;
    shop.wait_exists("HTTPRoute", "a").await?;
    expose(&shop, "b", &spec("app", "hosts: [b.test], timeout: 20s"), "Unsupported").await?;
    apply_exposure(&shop, "a", &spec("app", "hosts: [a.test], timeout: 20s")).await?;
    shop.wait_exists("HTTPRoute", "b").await.map(drop)
}
