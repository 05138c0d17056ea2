//! Leaving ingress-nginx with one class. The old side is real nginx, configured as ingress-nginx would.

use anyhow::{Context, Result, ensure};
use portico_testbed::{AuthService, Backend, Load, Nginx, Process, Request};

use super::{
    progress::step,
    site::{Site, portico},
    tour::count_failures,
};
use crate::cli::output::print;

const INGRESS: &str = include_str!("wiki.yaml");
const CLASS: &str = include_str!("follow.yaml");
const NAME: &str = "wiki";
const HOST: &str = "wiki.example.com";
const SURROUNDINGS: &str = "
{kind: Service, metadata: {name: wiki}, spec: {ports: [{port: 8080}]}}
---
{kind: Service, metadata: {name: sso}, spec: {ports: [{port: 8080}]}}
---
{kind: ConfigMap, metadata: {name: ingress-nginx-controller, labels: {app.kubernetes.io/name: ingress-nginx}}}
";

/// Returns the wiki's backend, its auth service and the gate, which serve until they are dropped.
pub(super) async fn tour(site: &Site) -> Result<(Backend, AuthService, Process)> {
    print(&format!("\nA chart keeps these Ingresses, with a login and an address list:\n\n{INGRESS}\n"))?;
    let (old, backend, sso) = step("Serving them from nginx, configured as by ingress-nginx", async {
        site.client.apply(format!("{SURROUNDINGS}---\n{INGRESS}")).await?;
        let backend = Backend::for_service(&site.client, NAME).await?;
        let sso = AuthService::for_service(&site.client, "sso", AuthService::by_session).await?;
        let old = Nginx::builder().config_map(site.client.namespace(), "ingress-nginx-controller");
        let old = old.start(&site.plane).await?;
        old.http(HOST, "/").wait_backend(NAME).await?;
        old.http(HOST, "/admin").wait_status(302).await?;
        Ok((old, backend, sso))
    })
    .await?;
    let resolve = format!("sso.default.svc.cluster.local:8080={}", sso.address());
    let gate =
        step("Starting the gate, which checks logins for the Gateway", site.start_gate(&resolve)).await?;

    print(&format!(
        "\nOne class gives each a twin at the Gateway, and the chart does not change:\n\n{CLASS}\n"
    ))?;
    let [home, admin] = ["/", "/admin"].map(|path| site.traefik.http(HOST, path));
    site.client.apply(CLASS).await?;
    step("Following them", async { home.wait_backend(NAME).await.and(admin.wait_status(302).await) }).await?;
    command(site, &["status", NAME, "--hosts", "--wait"]).await?;
    let [from, to] = [
        (old.http_address(), old.https_address()),
        (site.traefik.http_address(), site.traefik.https_address()),
    ]
    .map(|(http, https)| format!("{http}:{}", https.port()));
    command(site, &["verify", NAME, "--old", &from, "--new", &to]).await?;

    print("\nDNS can move. The old proxy stops, and the chart adds a host under continuous requests.\n\n")?;
    drop(old);
    let load = Load::start(home)?;
    let rule = INGRESS.rsplit_once("  - host").map_or("", |(_, rule)| rule).replace(HOST, "docs.example.com");
    site.client.apply(format!("{INGRESS}  - host{rule}")).await?;
    step("Keeping the twin in step", site.traefik.http("docs.example.com", "/").wait_backend(NAME)).await?;
    count_failures(&load, "the upgrade").await?;
    show_the_login(admin).await?;
    Ok((backend, sso, gate))
}

async fn show_the_login(admin: Request) -> Result<()> {
    let refusal = admin.send().await?;
    ensure!(refusal.status == 302, "the login was lost");
    let sign_in = refusal.headers.get("location").context("there is no sign-in page")?.to_str()?;
    print(&format!("GET http://{HOST}/admin with no login -> HTTPRoute -> gate -> 302 to {sign_in}\n"))?;
    let seen = admin.header("cookie", AuthService::SESSION).send().await?.echo()?;
    let user = seen.headers.get("x-user").context("the backend was told of no user")?;
    Ok(print(&format!("GET http://{HOST}/admin with a session -> HTTPRoute -> gate -> 200 for {user}\n"))?)
}

/// Shows a command and what it prints.
async fn command(site: &Site, arguments: &[&str]) -> Result<()> {
    print(&format!("\n$ portico {}\n", shlex::try_join(arguments.iter().copied())?))?;
    let mut command = portico()?;
    command.args(arguments).env("KUBECONFIG", site.client.kubeconfig());
    Ok(print(&Process::output(&mut command).await?.success()?)?)
}
