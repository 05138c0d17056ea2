//! While the API server refuses some of a host's twins, the others close what they must and no more.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use portico_testbed::{Load, until};
use portico_translate::{
    host::{self, Scheme, Table},
    names::twin_name,
};
use tokio::net::TcpListener;

use crate::{
    chaos_traffic::{guards_admin, serves_and_guards},
    idle::holds_until_idle,
    moving::{ELSEWHERE, FIREWALL, Move, ingress},
    refusals::{exhaust_quota, refuse_routes, relent, route, wait_refused, webhook},
    states::History,
    support::{Operator, names, wait_quiet},
};

const HERE: &str = "whitelist-source-range: 127.0.0.0/8";
const UNFOLLOWED: &str = "portico.dev/follow: 'false'";

#[tokio::test]
async fn a_rename_that_the_server_refuses_closes_only_a_new_guards_paths() -> Result<()> {
    let mut site = Move::start().await?;
    site.old = None;
    let (full, strict) = (site.tenant().await?, site.tenant().await?);
    for shop in [&full, &strict] {
        shop.add("site", "/=app", "").await?;
        shop.add("admin", "/admin=next", HERE).await?;
        site.follow(shop, "").await?;
        site.new.http(&shop.host, "/").wait_backend("app").await?;
        site.new.http(&shop.host, "/admin").wait_backend("next").await?;
    }
    exhaust_quota(&full.client).await?;
    refuse_routes(&strict.client, "").await?;
    let load = Load::start(site.new.http(&full.host, "/"))?;
    site.operator.process.terminate().await?;
    for shop in [&full, &strict] {
        shop.client.delete("Ingress", "site").await?;
        shop.client.delete("Ingress", "admin").await?;
        shop.add("site-2", "/=app", "").await?;
        shop.add("admin-2", "/admin=app", FIREWALL).await?;
    }
    let mut history = History::record(&site.infra).await?;
    let _operator = Operator::start(&site.plane, &[]).await?;

    site.new.http(&full.host, "/admin").wait_status(503).await?;
    assert_eq!(load.wait_past_throttle().await?.failures, [""; 0]);
    full.wait_no_twin("admin").await?;
    // Where no route may be edited either, the old guard stays.
    strict.wait_hold("not now").await?;
    load.wait_past_throttle().await?;
    assert_eq!(site.new.http(&strict.host, "/admin").send().await?.echo()?.backend, "next");
    let is_guarded = |table: &Table| {
        let answer = table.answer(&host::Request::get(Scheme::Http, &table.host, "/admin"));
        ensure!(!answer.is_forwarded() || !answer.guards.is_empty(), "{answer:?}");
        Ok(())
    };
    let settings = serde_json::from_value(site.gateway())?;
    history.check(&settings, &[&full.host, &strict.host], is_guarded).await.map(drop)
}

#[tokio::test]
async fn a_full_twin_that_stays_as_it_is_drops_no_path_for_an_odd_spelling() -> Result<()> {
    let mut site = Move::with_short_throttle().await?;
    site.old = None;
    let shop = site.tenant().await?;
    // Its route has no room for one more rule.
    let paths = (0..14).fold("/kept=app /=app".to_owned(), |paths, i| format!("{paths} /p{i}=app"));
    shop.add("admin", "/admin=next", HERE).await?;
    shop.add("site", &paths, "").await?;
    site.follow(&shop, "").await?;
    shop.wait_verdict(&shop.host, None).await?;
    let mut history = History::record(&site.infra).await?;
    shop.add("site", &paths, UNFOLLOWED).await?;
    shop.wait_hold("no class follows").await?;
    exhaust_quota(&shop.client).await?;
    site.operator.process.terminate().await?;
    shop.client.delete("Ingress", "site").await?;
    shop.client.delete("Ingress", "admin").await?;
    shop.add("admin-2", "/admin=app", FIREWALL).await?;
    shop.add("site-2", &paths, "").await?;
    let _operator = Operator::start(&site.plane, &[]).await?;
    site.new.http(&shop.host, "/admin").wait_status(503).await?;
    let is_admins = |name: &String| name.starts_with("admin-twin");
    until("admin's refusals to go", || names(&shop.client, "HTTPRoute"), |all| !all.iter().any(is_admins))
        .await?;
    relent(&shop.client).await?;
    shop.wait_no_twin("site").await?;
    history.check(&serde_json::from_value(site.gateway())?, &[&shop.host], serves_and_guards).await.map(drop)
}

#[tokio::test]
async fn two_twins_that_stay_as_they_are_do_not_count_on_each_other() -> Result<()> {
    let mut site = Move::with_short_throttle().await?;
    site.old = None;
    let shop = site.tenant().await?;
    for annotations in ["", UNFOLLOWED] {
        shop.add("a", "/a=app", annotations).await?;
        shop.add("kept", "/kept=app", annotations).await?;
        site.follow(&shop, "").await?;
        shop.wait_twin("a").await?;
        shop.wait_twin("kept").await?;
    }
    shop.add("admin", "/admin=app", &format!("{UNFOLLOWED}, {HERE}")).await?;
    site.new.http(&shop.host, "/kept/..%2Fadmin").wait_status(503).await?;
    wait_quiet(&site.plane, &shop.client).await
}

#[tokio::test]
async fn no_spelling_gets_round_the_filter_of_a_twin_that_stays_as_it_is() -> Result<()> {
    let mut site = Move::with_short_throttle().await?;
    site.old = None;
    let shop = site.tenant().await?;
    shop.client
        .apply(
            "{kind: Middleware, metadata: {name: wall}, spec: {ipAllowList: {sourceRange: [192.0.2.0/24]}}}",
        )
        .await?;
    let filter = "portico.dev/filters: traefik.io/Middleware/wall";
    shop.add("site", "/=app", "").await?;
    shop.add("admin", "/admin=app", filter).await?;
    site.follow(&shop, "").await?;
    shop.wait_verdict(&shop.host, None).await?;
    let mut history = History::record(&site.infra).await?;
    for (more, hold) in
        [(UNFOLLOWED, "no class follows"), ("client-body-buffer-size: 1mb", "ingress-nginx drops")]
    {
        shop.add("admin", "/admin=app", &format!("{filter}, {more}")).await?;
        shop.wait_hold(hold).await?;
        wait_quiet(&site.plane, &shop.client).await?;
        site.new.http(&shop.host, "/admin%2Fx").wait_status(403).await?;
    }
    history.check(&serde_json::from_value(site.gateway())?, &[&shop.host], serves_and_guards).await.map(drop)
}

#[tokio::test]
async fn a_refused_edit_keeps_no_other_route_open_or_changing() -> Result<()> {
    let mut site = Move::with_short_throttle().await?;
    site.old = None;
    tokio::try_join!(an_open_route_still_goes(&site), a_frozen_route_stays_closed(&site)).map(drop)
}

async fn an_open_route_still_goes(site: &Move) -> Result<()> {
    let shop = site.tenant().await?;
    shop.add("site", "/=app", ELSEWHERE).await?;
    shop.add("public", "/public=app", "").await?;
    shop.add("old", "/old=app", "").await?;
    site.follow(&shop, "").await?;
    for path in ["/public", "/old"] {
        site.new.http(&shop.host, path).wait_backend("app").await?;
    }
    refuse_routes(&shop.client, "old-").await?;
    shop.add("old", "/old=app", &format!("{UNFOLLOWED}, {FIREWALL}")).await?;
    shop.wait_hold("not now").await?;
    shop.client.delete("Ingress", "public").await?;
    site.new.http(&shop.host, "/public").wait_status(403).await.map(drop)
}

async fn a_frozen_route_stays_closed(site: &Move) -> Result<()> {
    let shop = site.tenant().await?;
    shop.add("site", "/=app", "").await?;
    shop.add("admin", "/admin=app", HERE).await?;
    site.follow(&shop, "").await?;
    shop.wait_verdict(&shop.host, None).await?;
    shop.add("site", "/=app", UNFOLLOWED).await?;
    shop.add("guard", "/admin=app", &format!("{UNFOLLOWED}, {HERE}")).await?;
    shop.wait_hold("no class follows").await?;
    wait_quiet(&site.plane, &shop.client).await?;
    refuse_routes(&shop.client, "admin-").await?;
    shop.add("admin", "/other=app", HERE).await?;
    shop.wait_hold("not now").await?;
    let generation =
        async || Ok::<_, anyhow::Error>(shop.wait_twin("site").await?["metadata"]["generation"].take());
    let first = generation().await?;
    let is_the_same = || async {
        ensure!(generation().await? == first, "it was written again");
        Ok(())
    };
    // A refused write is tried again every two seconds.
    holds_until_idle(&shop.client, "the frozen route", Duration::from_secs(5), is_the_same).await
}

#[tokio::test]
async fn a_guard_that_is_renamed_during_a_refused_write_stays_until_the_next_is_written() -> Result<()> {
    let mut site = Move::with_short_throttle().await?;
    site.old = None;
    let (shop, stalling) = (site.tenant().await?, TcpListener::bind("127.0.0.1:0").await?);
    shop.add("site", "/=app", "").await?;
    shop.add("admin", "/admin=app", ELSEWHERE).await?;
    site.follow(&shop, "").await?;
    shop.wait_verdict(&shop.host, None).await?;
    let mut history = History::record(&site.infra).await?;
    site.operator.process.terminate().await?;
    webhook(&shop.client, &["httproutes"], stalling.local_addr()?).await?;
    let hang_up = async { while stalling.accept().await.is_ok() {} };
    tokio::select! {
        () = hang_up => bail!("the webhook stopped listening"),
        heeded = wait_refused(&shop.client, route("probe"), "down.example.com") => heeded?,
    }

    shop.add("site", "/=app /more=app", "").await?;
    let _operator = Operator::start(&site.plane, &[]).await?;
    let call = stalling.accept().await?;
    shop.client.delete("Ingress", "site").await?;
    shop.client.delete("Ingress", "admin").await?;
    shop.add("admin-2", "/admin=app", FIREWALL).await?;
    shop.add("site-2", "/=app", "").await?;
    drop((stalling, call));
    shop.wait_hold("for Ingress admin-2").await?;
    relent(&shop.client).await?;
    shop.wait_no_twin("site").await?;
    site.new.http(&shop.host, "/admin").wait_status(503).await?;
    history.check(&serde_json::from_value(site.gateway())?, &[&shop.host], serves_and_guards).await.map(drop)
}

#[tokio::test]
async fn a_guard_outlasts_an_outdated_route_that_would_get_its_requests() -> Result<()> {
    let mut site = Move::with_short_throttle().await?;
    site.old = None;
    let (refused, lingering, moved) = (site.tenant().await?, site.tenant().await?, site.tenant().await?);
    for shop in [&refused, &lingering, &moved] {
        shop.add("site", "/=app", "").await?;
        shop.add("admin", "/admin=app", ELSEWHERE).await?;
        site.follow(shop, "").await?;
        shop.wait_verdict(&shop.host, None).await?;
    }
    let mut history = History::record(&site.infra).await?;
    // In each, nginx is left with no rule for the guarded path.
    refuse_routes(&refused.client, "site-").await?;
    refused.add("site", "/kept=app", "").await?;
    refused.client.delete("Ingress", "admin").await?;
    lingering.client.delete("Ingress", "site").await?;
    lingering.add("admin", "/kept=app", "").await?;
    moved.client.delete("Ingress", "site").await?;
    moved.add("admin", "/secret=app", ELSEWHERE).await?;
    site.new.http(&moved.host, "/secret").wait_status(403).await?;
    for shop in [&lingering, &moved] {
        shop.wait_no_twin("site").await?;
        site.new.http(&shop.host, "/admin").wait_status(404).await?;
    }
    // A refused write is tried again every two seconds, and a twin outlasts its Ingress by three.
    let is_there = || async { refused.client.get("HTTPRoute", &twin_name("admin")).await.map(drop) };
    holds_until_idle(&refused.client, "the guarded twin", Duration::from_secs(3), is_there).await?;
    relent(&refused.client).await?;
    refused.wait_no_twin("admin").await?;
    let judge = |table: &Table| {
        if table.host == moved.host { guards_admin(table) } else { serves_and_guards(table) }
    };
    let hosts = [&*refused.host, &*lingering.host, &*moved.host];
    history.check(&serde_json::from_value(site.gateway())?, &hosts, judge).await.map(drop)
}

#[tokio::test]
async fn a_full_quota_leaves_a_new_guards_other_spellings_open_on_no_host() -> Result<()> {
    let mut site = Move::with_short_throttle().await?;
    site.old = None;
    let shop = site.tenant().await?;
    let hosts = ["a", "b", "c", "d"].map(|label| format!("{label}-{}", shop.host));
    let admin = |annotations| {
        let mut all = hosts.clone().map(|host| ingress("admin", &host, "/admin=app", annotations));
        all[0]["spec"]["rules"] = all.iter().map(|one| one["spec"]["rules"][0].clone()).collect();
        all[0].take()
    };
    for (number, host) in hosts.iter().enumerate() {
        shop.client.apply(ingress(&format!("site-{number}"), host, "/=app", "")).await?;
    }
    shop.client.apply(admin("")).await?;
    site.follow(&shop, "").await?;
    shop.wait_verdict(&hosts[3], None).await?;
    exhaust_quota(&shop.client).await?;
    shop.client.apply(admin(ELSEWHERE)).await?;
    for host in &hosts {
        let request = site.new.http(host, "/admin%2Fx");
        until("a refusal", || request.send(), |response| response.status >= 400).await?;
        site.new.http(host, "/").wait_backend("app").await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_twin_follows_beside_one_whose_ingress_nginx_drops() -> Result<()> {
    let mut site = Move::with_short_throttle().await?;
    site.old = None;
    let shop = site.tenant().await?;
    shop.add("site", "/=app", "").await?;
    shop.add("admin", "/admin=next /ops=next", HERE).await?;
    site.follow(&shop, "").await?;
    site.new.http(&shop.host, "/ops").wait_backend("next").await?;
    shop.add("site", "/=app", "client-body-buffer-size: 1mb").await?;
    shop.add("admin", "/admin=next", HERE).await?;
    site.new.http(&shop.host, "/ops").wait_backend("app").await?;
    shop.client.delete("Ingress", "admin").await?;
    shop.wait_no_twin("admin").await
}

#[tokio::test]
async fn a_guarded_path_is_served_all_through_the_loss_of_its_hosts_patterns() -> Result<()> {
    let mut site = Move::with_short_throttle().await?;
    site.old = None;
    let shop = site.tenant().await?;
    shop.add("site", "/(.*)=app", "rewrite-target: /$1").await?;
    shop.add("admin", "/admin=next", HERE).await?;
    site.follow(&shop, "").await?;
    shop.wait_verdict(&shop.host, None).await?;
    let mut history = History::record(&site.infra).await?;
    shop.client.delete("Ingress", "site").await?;
    shop.wait_no_twin("site").await?;
    site.new.http(&shop.host, "/adminx").wait_status(404).await?;
    let is_guarded = |table: &Table| {
        let answer = table.answer(&host::Request::get(Scheme::Http, &table.host, "/adminx"));
        ensure!(!answer.is_forwarded() || !answer.guards.is_empty(), "{answer:?}");
        Ok(())
    };
    let twin = shop.wait_twin("admin").await?;
    assert_eq!(twin["metadata"]["generation"], 2, "it has had no interim version");
    history.check(&serde_json::from_value(site.gateway())?, &[&shop.host], is_guarded).await.map(drop)
}
