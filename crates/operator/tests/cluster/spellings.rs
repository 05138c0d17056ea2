//! However a request is spelt, Traefik serves none that nginx keeps from a backend.

use anyhow::{Result, ensure};
use portico_testbed::Response;

use crate::{
    moving::{ELSEWHERE, FIREWALL, Move, Tenant, ingress},
    support::names,
};

const STRIP: &str = "rewrite-target: /$2";

/// Each Ingress's paths and annotations; the paths that nginx refuses; and those that both sides serve alike.
type Case = (&'static [(&'static str, &'static str)], &'static str, &'static str);

const CASES: [Case; 7] = [
    (
        &[("/=app", ""), ("/admin=app", ELSEWHERE)],
        "/admin /admin%2Fx /%2Fadmin/x /x/..%2Fadmin/x //admin /%61dmin /x/%2e%2e%2fadmin",
        "/ /administrators /api/projects/team%2Fapp",
    ),
    (
        &[("/app(/|$)(.*)=app", STRIP), ("/app/admin/users=app", ELSEWHERE)],
        "/app/admin/users /app/admin%2Fusers /APP/ADMIN/USERS /app/x/..%2Fadmin/users",
        "/app /app/shop /APP/shop",
    ),
    (&[("/(.*)=app", "rewrite-target: /public/$1")], "/..%2Fsecret /a/..%2F..%2Fsecret", "/ /page"),
    (
        &[("/=app", ELSEWHERE), ("/static/=next", ""), ("/old(/|$)(.*)=app", STRIP)],
        "/ /static /static/..%2Fx",
        "/static/logo /STATIC/logo /old/x",
    ),
    (
        &[
            ("/=app", ""),
            ("/admin(/|$)(.*)=app", "rewrite-target: /$2, whitelist-source-range: 192.0.2.0/24"),
        ],
        "/admin /ADMIN/x /admin%0A",
        "/ /administrators",
    ),
    (&[("/api=app", "")], "/api/..%2Fprivate", "/api /api/a%2Fb"),
    (&[("/=app", "use-regex: 'true'"), ("/admin=next", ELSEWHERE)], "/admin/x /ADMIN /adminx", "/ /shop"),
];

fn reached(response: &Response) -> Option<(String, String)> {
    response.echo().ok().map(|echo| (echo.backend, echo.path))
}

async fn add_all(shop: &Tenant, ingresses: &[(&str, &str)]) -> Result<()> {
    for (place, (paths, annotations)) in ingresses.iter().enumerate() {
        shop.add(&format!("part-{place}"), paths, annotations).await?;
    }
    Ok(())
}

async fn check_refused(site: &Move, host: &str, paths: &str) -> Result<()> {
    for path in paths.split(' ') {
        site.new.http(host, path).wait_for(|answer| answer.status >= 400).await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_followed_host_refuses_and_serves_what_nginx_does() -> Result<()> {
    let (site, mut shops) = (Move::with_short_throttle().await?, Vec::new());
    for (ingresses, ..) in CASES {
        let shop = site.tenant().await?;
        add_all(&shop, ingresses).await?;
        site.follow(&shop, "").await?;
        shops.push(shop);
    }
    site.old().settle().await?;
    for (shop, (ingresses, refused, served)) in shops.iter().zip(CASES) {
        shop.wait_verdict(&shop.host, None).await?;
        for path in served.split(' ') {
            let [old, new] = site.http(&shop.host, path);
            let expected = reached(&old.send().await?);
            ensure!(expected.is_some(), "nginx refuses {path} of {ingresses:?}");
            new.wait_for(|answer| reached(answer) == expected).await?;
        }
        for path in refused.split(' ') {
            for request in site.http(&shop.host, path) {
                let answer = request.send().await?;
                ensure!(answer.status >= 400, "{path} of {ingresses:?} reaches {:?}", reached(&answer));
            }
        }
    }
    Ok(())
}

#[tokio::test]
async fn it_stays_so_once_the_ingresses_are_retired() -> Result<()> {
    let site = Move::with_short_throttle().await?;
    for (ingresses, refused, _) in [CASES[0], CASES[2]] {
        let shop = site.tenant().await?;
        add_all(&shop, ingresses).await?;
        site.adopt(&shop).await?;
        shop.wait_verdict(&shop.host, None).await?;
        shop.retire().await?;
        for name in names(&shop.client, "Ingress").await? {
            shop.client.wait_gone("Ingress", &name).await?;
        }
        crate::support::wait_quiet(&site.plane, &shop.client).await?;
        site.new.http(&shop.host, "/").wait_backend("app").await?;
        check_refused(&site, &shop.host, refused).await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_held_twin_refuses_every_spelling_of_a_new_guard() -> Result<()> {
    let site = Move::with_short_throttle().await?;
    let shop = site.tenant().await?;
    shop.add("shop", "/=app", "").await?;
    site.follow(&shop, "").await?;
    site.new.http(&shop.host, "/admin%2Fx").wait_backend("app").await?;
    shop.add("shop", "/=app", "upstream-hash-by: $uri").await?;
    shop.wait_hold("upstream-hash-by").await?;
    shop.add("admin", "/admin=app", FIREWALL).await?;
    check_refused(&site, &shop.host, CASES[0].1).await?;
    site.new.http(&shop.host, "/a%2Fb").wait_backend("app").await.map(drop)
}

#[tokio::test]
async fn no_spelling_of_a_host_gets_round_a_guard() -> Result<()> {
    let site = Move::with_short_throttle().await?;
    let shop = site.tenant().await?;
    let mut open = ingress("open", "", "/=app", "");
    open["spec"]["rules"][0].as_object_mut().unwrap().remove("host");
    shop.client
        .apply(vec![open, ingress("guarded", &format!("*.{}", shop.host), "/=app", ELSEWHERE)])
        .await?;
    site.follow(&shop, "").await?;
    site.old().settle().await?;
    site.new.http("elsewhere.test", "/").wait_backend("app").await?;
    site.new.http(&format!("a.{}", shop.host), "/").wait_status(403).await?;
    for host in [format!("a.{}.", shop.host), format!("a_b.{}", shop.host)] {
        for request in site.http(&host, "/") {
            ensure!(request.send().await?.status >= 400, "{host} is open");
        }
    }

    // A header edit counts too.
    let edited =
        ingress("edited", &format!("*.edited-{}", shop.host), "/=app", "upstream-vhost: app.internal");
    shop.client.apply(edited).await?;
    site.old().settle().await?;
    let is_edited = |answer: &Response| answer.echo().is_ok_and(|echo| echo.host == "app.internal");
    site.new.http(&format!("a.edited-{}", shop.host), "/").wait_for(is_edited).await?;
    let [old, new] = site.http(&format!("a.edited-{}.", shop.host), "/");
    old.wait_for(is_edited).await?;
    new.wait_status(503).await?;
    site.new.http("elsewhere.test", "/").wait_backend("app").await.map(drop)
}

#[tokio::test]
async fn an_ingress_that_nginx_drops_gets_no_twin() -> Result<()> {
    let site = Move::with_short_throttle().await?;
    for (annotation, key) in [
        ("client-body-buffer-size: 1mb", "client-body-buffer-size"),
        ("configuration-snippet: 'more_set_headers \"X-A: b\";'", "configuration-snippet"),
    ] {
        let shop = site.tenant().await?;
        shop.add("shop", "/=app", annotation).await?;
        site.follow(&shop, "").await?;
        shop.wait_hold("ingress-nginx drops").await?;
        shop.wait_verdict(&shop.host, Some(key)).await?;
        ensure!(names(&shop.client, "HTTPRoute").await?.is_empty());
    }
    Ok(())
}
