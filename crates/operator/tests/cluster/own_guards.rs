//! An Exposure's open route never gets what another of its routes guards, however an edit goes wrong.

use anyhow::{Result, ensure};
use futures::future::try_join_all;
use portico_testbed::{ApiRequest, until};
use serde_json::{Value, json};

use crate::{
    chaos_traffic::guards_admin,
    moving::{Move, Tenant},
    refusals::{exhaust_quota, refuse_routes, relent},
    states::History,
    support::{apply_class, expose, names, operator_user, wait_quiet},
};

enum Obstacle {
    None,
    Quota,
    /// The routes whose names begin so are refused.
    Policy(&'static str),
    /// A route names a Service that is not there.
    Typo,
}

/// Routes are written `NAME PATH…`, with `+` for a guard, `++` for a wider one, `?` for a typo, and `if` for a
/// header that requests must have. `!` names a Service for the whole Exposure that is not there.
fn spec(routes: &[&str]) -> String {
    let route = |text: &&str| {
        let words: Vec<_> = text.split(' ').collect();
        let paths = words.iter().filter_map(|word| match *word {
            "?" => Some(json!({"path": "/typo", "service": "absent"})),
            path if !path.starts_with('/') => None,
            path if words.contains(&"if") => {
                Some(json!({"path": path, "when": {"headers": [{"name": "X-Hook", "value": "1"}]}}))
            }
            path => Some(json!({"path": path})),
        });
        let mut route = json!({"name": words[0], "hosts": ["NS.test"], "paths": paths.collect::<Value>()});
        for (mark, range) in [("+", "192.0.2.0/24"), ("++", "127.0.0.0/8")] {
            if words.contains(&mark) {
                route["access"] = json!({"allowFrom": [range]});
            }
        }
        route
    };
    let service = if routes.iter().any(|route| route.ends_with('!')) { "absent" } else { "app" };
    json!({"className": "NS", "serviceRef": {"name": service}, "routes": routes.iter().map(route).collect::<Value>()})
        .to_string()
}

async fn serve(shop: &Tenant, routes: &[&str]) -> Result<()> {
    expose(&shop.client, "shop", &spec(routes), "True").await?;
    shop.client.wait_condition("Exposure", "shop", "Accepted", "True").await.map(drop)
}

async fn tenant(site: &Move, routes: &[&str]) -> Result<Tenant> {
    let shop = site.tenant().await?;
    apply_class(&shop.client, "NS", &json!({"gateway": site.gateway()}).to_string()).await?;
    serve(&shop, routes).await?;
    Ok(shop)
}

/// Makes the edit, and waits until it has run into the obstacle.
async fn edit(shop: &Tenant, routes: &[&str], obstacle: &Obstacle) -> Result<()> {
    let reason = match obstacle {
        Obstacle::None => return serve(shop, routes).await,
        Obstacle::Quota => exhaust_quota(&shop.client).await.map(|()| "exceeded quota")?,
        Obstacle::Policy(start) => refuse_routes(&shop.client, start).await.map(|()| "not now")?,
        Obstacle::Typo => "absent",
    };
    crate::support::apply_exposure(&shop.client, "shop", &spec(routes)).await?;
    let says_so = |exposure: &Value| exposure["status"]["conditions"].to_string().contains(reason);
    shop.client.wait_for("Exposure", "shop", says_so).await.map(drop)
}

async fn mend(shop: &Tenant, routes: &[&str]) -> Result<()> {
    relent(&shop.client).await?;
    let routes: Vec<_> = routes.iter().map(|route| route.trim_end_matches(" ?")).collect();
    serve(shop, &routes).await
}

#[tokio::test]
async fn a_guarded_path_is_open_in_no_state_of_an_edit() -> Result<()> {
    let mut site = Move::with_short_throttle().await?;
    site.old = None;
    let cases: [(&[&str], &[&str], Obstacle); 11] = [
        (&["site /", "admin /admin +"], &["site /", "staff /admin +"], Obstacle::None),
        (&["site /", "admin /admin +"], &["site /", "staff /admin + ?"], Obstacle::Typo),
        (&["site / /x", "admin /admin +"], &["site /x"], Obstacle::Policy("site")),
        (&["site / /x", "admin /admin /y +"], &["admin /y +", "site /x"], Obstacle::Policy("site")),
        (&["site /", "admin /admin +"], &["other /x"], Obstacle::None),
        (&["site /", "a /x /admin +"], &["site /", "a /x +", "b /admin + ?"], Obstacle::Typo),
        (&["site /", "a /x /admin +"], &["site /", "a /x ++", "b /admin +"], Obstacle::Quota),
        (&["site /", "a /admin +", "b /x +"], &["site /", "a /x +", "b /admin +"], Obstacle::None),
        (&["other /x"], &["site /", "admin /admin +"], Obstacle::None),
        (&["other /x"], &["site /", "admin /admin +"], Obstacle::Policy("admin")),
        (&["other /x"], &["site /", "admin /admin + ?"], Obstacle::Typo),
    ];
    let shops = try_join_all(cases.iter().map(|(before, ..)| tenant(&site, before))).await?;
    let mut history = History::record(&site.infra).await?;
    let edits = cases.iter().zip(&shops).map(async |((_, after, obstacle), shop)| {
        edit(shop, after, obstacle).await?;
        let answer = site.new.http(&shop.host, "/admin").send().await?;
        ensure!(answer.status >= 400, "{after:?}: {}", answer.status);
        mend(shop, after).await?;
        let is_guarded = after.iter().any(|route| route.contains("/admin"));
        site.new.http(&shop.host, "/admin").wait_status(if is_guarded { 403 } else { 404 }).await.map(drop)
    });
    try_join_all(edits).await?;
    let hosts: Vec<_> = shops.iter().map(|shop| &*shop.host).collect();
    history.check(&serde_json::from_value(site.gateway())?, &hosts, guards_admin).await.map(drop)
}

#[tokio::test]
async fn a_new_guard_that_cannot_be_written_still_closes_its_path() -> Result<()> {
    let mut site = Move::with_short_throttle().await?;
    site.old = None;
    let cases: [(&[&str], Obstacle); 5] = [
        (&["site /", "site /admin +"], Obstacle::Quota),
        (&["site /", "admin /admin +"], Obstacle::Quota),
        (&["site /", "admin /admin +"], Obstacle::Policy("admin")),
        (&["site /", "admin /admin + ?"], Obstacle::Typo),
        (&["next /", "next /admin +"], Obstacle::Quota),
    ];
    let each = cases.iter().map(async |(after, obstacle)| {
        let shop = tenant(&site, &["site /"]).await?;
        edit(&shop, after, obstacle).await?;
        for path in ["/admin", "/admin%2Fx"] {
            let request = site.new.http(&shop.host, path);
            until(&format!("a refusal for {after:?}"), || request.send(), |answer| answer.status >= 400)
                .await?;
        }
        site.new.http(&shop.host, "/").wait_backend("app").await?;
        if matches!(obstacle, Obstacle::Typo) {
            wait_quiet(&site.plane, &shop.client).await?;
        }
        let generation = shop.client.get("HTTPRoute", "site").await?["metadata"]["generation"].take();
        ensure!(generation == 2, "{after:?}: it was closed once, and is at {generation}");
        mend(&shop, after).await?;
        site.new.http(&shop.host, "/admin").wait_status(403).await?;
        ensure!(names(&shop.client, "HTTPRoute").await?.len() > 1);
        Ok(())
    });
    try_join_all(each).await.map(drop)
}

#[tokio::test]
async fn a_fault_in_a_guarded_route_costs_its_siblings_nothing_else() -> Result<()> {
    let mut site = Move::with_short_throttle().await?;
    site.old = None;
    let cases: [(&[&str], &[&str], &str, u16); 6] = [
        (&["site /", "admin /admin ++"], &["site /", "admin /admin ++ ?"], "/admin", 200),
        (&["site /", "admin /admin ++"], &["site /", "admin /admin ++ !"], "/admin", 200),
        (&["site /", "site /api +"], &["site /", "site /api +", "admin /admin + ?"], "/", 200),
        (&["app / +", "public /public"], &["app / + ?", "public /public ?"], "/public", 200),
        (&["a /x /y", "site /z"], &["a /y", "site / /x /z", "admin /admin + ?"], "/x", 200),
        (&["site /"], &["site / /new +", "admin /admin + ?"], "/", 403),
    ];
    let each = cases.iter().map(async |(before, after, path, status)| {
        let shop = tenant(&site, before).await?;
        edit(&shop, after, &Obstacle::Typo).await?;
        anyhow::Ok((shop, path, status))
    });
    for (shop, path, status) in try_join_all(each).await? {
        wait_quiet(&site.plane, &shop.client).await?;
        site.new.http(&shop.host, path).wait_status(*status).await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_fault_leaves_a_shared_path_to_the_route_whose_conditions_a_request_meets() -> Result<()> {
    let mut site = Move::with_short_throttle().await?;
    site.old = None;
    // Whether a request is served with the header, and without.
    let cases: [(&[&str], &[&str], bool, bool); 3] = [
        (&["app / +", "hooks / if"], &["app / + !", "hooks / if"], true, false),
        (&["app /", "hooks / if +"], &["app / !", "hooks / if +"], false, true),
        (&["app /"], &["app /", "hooks / if + ?"], false, true),
    ];
    let each = cases.iter().map(async |case @ (before, after, ..)| {
        let shop = tenant(&site, before).await?;
        edit(&shop, after, &Obstacle::Typo).await?;
        anyhow::Ok((shop, case))
    });
    for (shop, (_, after, serves_hooks, serves_others)) in try_join_all(each).await? {
        wait_quiet(&site.plane, &shop.client).await?;
        let plain = || site.new.http(&shop.host, "/");
        for (request, is_served) in [(plain().header("X-Hook", "1"), serves_hooks), (plain(), serves_others)]
        {
            until(
                &format!("the answer for {after:?}"),
                || request.send(),
                |answer| (answer.status == 200) == *is_served,
            )
            .await?;
        }
    }
    Ok(())
}

#[tokio::test]
async fn a_closed_route_stays_closed_while_one_of_its_guards_is_refused() -> Result<()> {
    let mut site = Move::with_short_throttle().await?;
    site.old = None;
    let shop = tenant(&site, &["site /a", "site /b +"]).await?;
    refuse_routes(&shop.client, "site-").await?;
    let mark = site.plane.audit().mark()?;
    let defaults = json!({"access": {"denyFrom": ["198.51.100.0/24"]}});
    apply_class(&shop.client, "NS", &json!({"gateway": site.gateway(), "defaults": defaults}).to_string())
        .await?;
    let tries = || async {
        let writes = site.plane.audit().writes(&operator_user(), mark).await?;
        Ok(writes
            .into_iter()
            .filter(|write| write.resource == "httproutes" && write.namespace == shop.client.namespace())
            // One that Traefik's status has overtaken is sent again.
            .filter(|write| write.code != 409)
            .collect::<Vec<_>>())
    };
    let is_refused = |write: &ApiRequest| write.code >= 400;
    let all = until("several passes", tries, |all| all.iter().filter(|write| is_refused(write)).count() >= 4)
        .await?;
    let of_the_first = all.iter().filter(|write| write.name == "site").count();
    ensure!(of_the_first <= 2, "it should be guarded once, and closed once: {all:?}");
    relent(&shop.client).await?;
    site.new.http(&shop.host, "/a").wait_backend("app").await?;
    site.new.http(&shop.host, "/b").wait_status(403).await.map(drop)
}

#[tokio::test]
async fn a_siblings_wildcard_opens_a_guarded_path_in_no_state() -> Result<()> {
    let mut site = Move::with_short_throttle().await?;
    site.old = None;
    let mut history = History::record(&site.infra).await?;
    let shop = site.tenant().await?;
    apply_class(&shop.client, "NS", &json!({"gateway": site.gateway()}).to_string()).await?;
    let routes = "[
        {name: wide, hosts: ['*.NS.test'], paths: [{path: '/.*', type: Regex}]},
        {name: open, hosts: [a.NS.test], paths: [{path: /}]},
        {name: admin, hosts: [a.NS.test], paths: [{path: /admin}], access: {allowFrom: [192.0.2.0/24]}}]";
    expose(
        &shop.client,
        "shop",
        &format!("{{className: NS, serviceRef: {{name: app}}, routes: {routes}}}"),
        "True",
    )
    .await?;
    let host = format!("a.{}", shop.host);
    site.new.http(&host, "/admin").wait_status(403).await?;
    site.new.http(&host, "/").wait_backend("app").await?;
    wait_quiet(&site.plane, &shop.client).await?;
    history.check(&serde_json::from_value(site.gateway())?, &[&host], guards_admin).await.map(drop)
}

#[tokio::test]
async fn no_spelling_gets_round_a_guard_by_a_hand_made_route() -> Result<()> {
    let mut site = Move::with_short_throttle().await?;
    site.old = None;
    let too_complex = "^(/api/.*|/admin.*|/(a|b)*a(a|b){20}c)$";
    let rule = |type_, value, backends: &[&str]| {
        let backends: Value = backends.iter().map(|name| json!({"name": name, "port": 8080})).collect();
        json!({"matches": [{"path": {"type": type_, "value": value}}], "backendRefs": backends})
    };
    let cases = [
        vec![rule("PathPrefix", "/", &["app"])],
        vec![rule("RegularExpression", too_complex, &["app"])],
        vec![rule("RegularExpression", "^/(a|b)*a(a|b){20}c$", &[]), rule("PathPrefix", "/", &["app"])],
    ];
    let each = cases.map(async |rules| {
        let shop = tenant(&site, &["admin /admin/a/path/that/is/longer/than/the/pattern +"]).await?;
        let parent = json!({"namespace": "infra", "name": "edge"});
        let spec = json!({"parentRefs": [parent], "hostnames": [shop.host], "rules": rules});
        shop.client
            .apply(json!({"kind": "HTTPRoute", "metadata": {"name": "by-hand"}, "spec": spec}))
            .await?;
        site.new.http(&shop.host, "/api/team%2Fapp").wait_backend("app").await?;
        site.new.http(&shop.host, "/admin%2Fa/path/that/is/longer/than/the/pattern").wait_status(403).await?;
        site.new.http(&shop.host, "/api/team%2Fapp").wait_backend("app").await?;
        shop.client.wait_condition("Exposure", "shop", "Ready", "True").await.map(drop)
    });
    try_join_all(each).await.map(drop)
}
