//! Traefik at its default throttle, which applies one change at once and the next two seconds later.

use anyhow::{Context, Result};
use portico_testbed::{Load, Mark, Signal, until};
use serde_json::json;

use crate::{
    chaos_traffic::serves_and_guards,
    moving::{Move, Tenant},
    refusals::{refuse, relent},
    states::History,
    support::{Operator, apply_class, apply_exposure, assert_no_writes, expose, names, operator_user},
};

const NEEDED: [&str; 3] = ["Middleware", "TraefikService", "ServersTransport"];
/// It takes one object of each of those kinds, and none is a guard.
const EXTRAS: &str = "cors: {origins: ['*']}, timeout: 1m";
const ELSEWHERE: &str = "access: {allowFrom: [192.0.2.0/24]}";

async fn start() -> Result<(Move, Tenant)> {
    let mut site = Move::start().await?;
    site.old = None;
    let tenant = site.tenant().await?;
    apply_class(&tenant.client, "NS", &json!({"gateway": site.gateway()}).to_string()).await?;
    Ok((site, tenant))
}

fn spec(routes: &str) -> String {
    format!("{{className: NS, serviceRef: {{name: app}}, routes: [{routes}]}}")
}

async fn serve(tenant: &Tenant, routes: &str) -> Result<()> {
    expose(&tenant.client, "shop", &spec(routes), "True").await?;
    tenant.client.wait_condition("Exposure", "shop", "Accepted", "True").await.map(drop)
}

async fn count_needed(tenant: &Tenant) -> Result<usize> {
    let mut count = 0;
    for kind in NEEDED {
        count += names(&tenant.client, kind).await?.len();
    }
    Ok(count)
}

/// The resource and the name of the first object that the operator has written since then.
async fn first_write(site: &Move, since: Mark) -> Result<String> {
    let writes = site.plane.audit().writes(&operator_user(), since).await?;
    let first = writes.iter().find(|write| write.resource != "exposures").context("no write")?;
    Ok(format!("{} {}", first.resource, first.name))
}

#[tokio::test]
async fn a_typo_halfway_through_a_rename_neither_opens_nor_drops_a_path() -> Result<()> {
    let (site, shop) = start().await?;
    let named = |name: &str, more: &str| {
        let start = format!("name: {name}, hosts: [NS.test]");
        format!(
            "{{{start}, paths: [{{path: /}}, {more}]}}, {{{start}, paths: [{{path: /admin}}], {ELSEWHERE}}}"
        )
    };
    serve(&shop, &named("one", "")).await?;
    let mut history = History::record(&site.infra).await?;
    // The rename stays halfway while Traefik says nothing of the new routes.
    site.new.process().signal(Signal::STOP)?;
    expose(&shop.client, "shop", &spec(&named("two", "")), "Pending").await?;
    expose(&shop.client, "shop", &spec(&named("two", "{path: /typo, service: absent}")), "ServiceNotFound")
        .await?;
    site.new.process().signal(Signal::CONT)?;
    serve(&shop, &named("two", "")).await?;
    history.check(&serde_json::from_value(site.gateway())?, &[&shop.host], serves_and_guards).await.map(drop)
}

#[tokio::test]
async fn a_path_that_passes_between_two_guards_stays_guarded() -> Result<()> {
    let (site, shop) = start().await?;
    let entry = |paths: &str, admitted: Option<&str>| {
        let paths: Vec<_> = paths.split(' ').map(|path| json!({"path": path})).collect();
        let access = json!({"allowFrom": Vec::from_iter(admitted)});
        json!({"name": "shop", "hosts": ["NS.test"], "paths": paths, "access": access})
    };
    let routes = |open, first, second| {
        let guarded = [entry(first, Some("192.0.2.0/24")), entry(second, Some("198.51.100.0/24"))];
        format!("{}, {}, {}", entry(open, None), guarded[0], guarded[1])
    };
    serve(&shop, &routes("/", "/a /a2 /admin", "/c /c2 /d")).await?;
    let mut history = History::record(&site.infra).await?;
    serve(&shop, &routes("/ /d", "/a /a2", "/c /c2 /admin")).await?;
    history.check(&serde_json::from_value(site.gateway())?, &[&shop.host], serves_and_guards).await.map(drop)
}

#[tokio::test]
async fn what_an_edit_drops_stays_for_a_grace_period_across_a_restart() -> Result<()> {
    let (site, shop) = start().await?;
    let with = |more: &str| format!("{{hosts: [NS.test], {more}}}");
    serve(&shop, &with(EXTRAS)).await?;
    let request = site.new.http(&shop.host, "/");
    request.wait_backend("app").await?;
    let load = Load::start(request)?;
    load.wait_past_throttle().await?;

    // This edit starts the throttle, so Traefik applies the next route late and would apply a deletion at once.
    let header = "headers: {response: {set: {X-Edit: first}}}";
    expose(&shop.client, "shop", &spec(&with(&format!("{header}, {EXTRAS}"))), "True").await?;
    site.new.http(&shop.host, "/").wait_for(|answer| answer.header("x-edit").is_some()).await?;
    expose(&shop.client, "shop", &spec(&with(header)), "True").await?;
    assert_eq!(load.wait_past_throttle().await?.failures, [""; 0]);

    site.operator.process.kill();
    let _operator = Operator::start(&site.plane, &[]).await?;
    until("the grace period to end", || count_needed(&shop), |count| *count == 0).await?;
    assert_eq!(load.wait_past_throttle().await?.failures, [""; 0]);
    assert_no_writes(&site.plane, &shop.client, site.plane.audit().mark()?).await
}

#[tokio::test]
async fn what_an_edit_adds_is_read_before_its_route_and_what_returns_is_kept() -> Result<()> {
    let (site, shop) = start().await?;
    let with = |name: &str, more: &str| format!("{{name: {name}, hosts: [NS.test], {more}}}");
    serve(&shop, &with("a", "")).await?;
    let request = site.new.http(&shop.host, "/");
    // Accepted means served.
    assert_eq!(request.send().await?.echo()?.backend, "app");
    let load = Load::start(request)?;

    let guarded = format!("access: {{allowFrom: [127.0.0.0/8]}}, {EXTRAS}");
    serve(&shop, &with("a", EXTRAS)).await?;
    let first = shop.client.list("Middleware").await?.remove(0);
    expose(&shop.client, "shop", &spec(&with("a", "")), "True").await?;
    serve(&shop, &with("a", EXTRAS)).await?;
    let returned = shop.client.list("Middleware").await?.remove(0);
    assert_eq!(returned["metadata"]["annotations"], first["metadata"]["annotations"]);
    assert_eq!(load.wait_past_throttle().await?.failures, [""; 0]);

    // A new guard may refuse anyone for a moment, but one that only changes its name may not.
    drop(load);
    serve(&shop, &with("a", &guarded)).await?;
    let load = Load::start(site.new.http(&shop.host, "/"))?;
    serve(&shop, &with("b", &guarded)).await?;
    // Traefik may reach the Service by the old name's TraefikService for as long as it has that.
    until("one TraefikService", || names(&shop.client, "TraefikService"), |all| all.len() == 1).await?;
    assert_eq!(names(&shop.client, "ServersTransport").await?.len(), 2);
    until("the old name's objects to go", || count_needed(&shop), |count| *count == 4).await?;
    assert_eq!(load.wait_past_throttle().await?.failures, [""; 0]);
    Ok(())
}

#[tokio::test]
async fn the_first_write_closes_a_path_that_gains_a_guard() -> Result<()> {
    let (site, shop) = start().await?;
    let with = |service: &str, admin: &str| {
        format!(
            "{{name: site, hosts: [NS.test], paths: [{{path: /, service: {service}}}]}}, \
             {{name: admin, hosts: [NS.test], paths: [{{path: /admin}}], {admin}}}"
        )
    };
    let [home, admin] = ["/", "/admin"].map(|path| site.new.http(&shop.host, path));
    serve(&shop, &with("app", "")).await?;
    admin.wait_backend("app").await?;
    let load = Load::start(home.clone())?;
    load.wait_past_throttle().await?;

    // Traefik applies the edit's first route at once and its second two seconds later.
    let mark = site.plane.audit().mark()?;
    apply_exposure(&shop.client, "shop", &spec(&with("next", ELSEWHERE))).await?;
    home.wait_backend("next").await?;
    assert!(admin.send().await?.echo().is_err(), "the rest of the edit came before the guard");
    admin.wait_status(403).await?;
    assert_eq!(first_write(&site, mark).await?, "httproutes admin");

    // Likewise among Middlewares, where a guard is edited in place.
    let cors = |origin: &str| format!("cors: {{origins: ['https://{origin}']}}");
    serve(&shop, &with("next", &format!("{}, access: {{allowFrom: [127.0.0.0/8]}}", cors("a.test")))).await?;
    admin.wait_backend("app").await?;
    load.wait_past_throttle().await?;
    let mark = site.plane.audit().mark()?;
    serve(&shop, &with("next", &format!("{}, {ELSEWHERE}", cors("b.test")))).await?;
    assert!(first_write(&site, mark).await?.starts_with("middlewares admin-allow-"));

    // Nor does the path stay open while its guard cannot be written.
    serve(&shop, &with("next", "")).await?;
    load.wait_past_throttle().await?;
    admin.wait_backend("app").await?;
    let probe = "{apiVersion: traefik.io/v1alpha1, kind: Middleware, metadata: {name: probe}, spec: {}}";
    refuse(&shop.client, "middlewares", "request.operation == 'CREATE'", probe).await?;
    expose(&shop.client, "shop", &spec(&with("next", "access: {denyFrom: [127.0.0.0/8]}")), "Rejected")
        .await?;
    admin.wait_status(503).await?;
    relent(&shop.client).await?;
    admin.wait_status(403).await?;
    assert_eq!(load.tally().failures, [""; 0]);
    Ok(())
}

#[tokio::test]
async fn among_many_new_twins_none_is_ready_before_it_is_served() -> Result<()> {
    let (site, shop) = start().await?;
    let hosts: Vec<_> = (0..70).map(|number| format!("app-{number}.test")).collect();
    for host in &hosts {
        shop.client.apply(crate::moving::ingress(host, host, "/=app", "")).await?;
    }
    site.follow(&shop, "").await?;
    let mut served = std::collections::BTreeSet::new();
    while served.len() < hosts.len() {
        let ready = || async {
            let moves = shop.client.list("Move").await?;
            let ready =
                moves.iter().map(|found| &found["status"]).filter(|status| status["phase"] == "Ready");
            Ok(ready.map(|status| status["host"].as_str().unwrap().to_owned()).collect::<Vec<_>>())
        };
        for host in
            until("a further host", ready, |ready| ready.iter().any(|host| !served.contains(host))).await?
        {
            if served.insert(host.clone()) {
                site.new.http(&host, "/").send().await?.echo().context(host)?;
            }
        }
    }
    Ok(())
}
