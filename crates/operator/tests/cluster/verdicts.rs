//! What a verdict rests on beyond routes: Secrets, and what only `verify` can show.

use anyhow::Result;
use serde_json::json;

use crate::moving::{Move, ingress};

const SHA: &str = "staff:{SHA}W6ph5Mm5Pz8GgiULbPgzG37mj9g=";

#[tokio::test]
async fn a_host_waits_for_its_passwords_and_for_verify_whether_followed_or_adopted() -> Result<()> {
    let site = Move::with_short_throttle().await?;
    tokio::try_join!(
        passwords(&site, true),
        passwords(&site, false),
        retirement(&site),
        wildcard(&site),
        one_service(&site)
    )?;
    login_behind_a_balancer(&site).await
}

async fn login_behind_a_balancer(site: &Move) -> Result<()> {
    let (shop, _gate) = (site.tenant().await?, site.start_gate(&[]).await?);
    shop.add("shop", "/=app", "auth-url: 'http://127.0.0.1:1/check'").await?;
    let settings = "ingress: {settings: {enable-real-ip: 'true'}}";
    site.follow(&shop, &format!("{settings}, gateway: {{clientAddress: null}}")).await?;
    shop.wait_verdict(&shop.host, Some("the load balancer's address")).await?;
    site.follow(&shop, settings).await?;
    shop.wait_verdict(&shop.host, None).await
}

async fn passwords(site: &Move, is_followed: bool) -> Result<()> {
    let shop = site.tenant().await?;
    shop.add("shop", "/=app", "auth-type: basic, auth-secret: staff").await?;
    if is_followed {
        site.follow(&shop, "").await?;
    } else {
        site.adopt(&shop).await?;
    }
    shop.wait_verdict(&shop.host, Some("there is no Secret staff")).await?;
    for (data, cause) in [
        (json!({"auth": SHA, "note": "a"}), Some("with one key")),
        (json!({"auth": format!("{SHA}\nann:$6$salt$hash")}), Some("htpasswd -B")),
        (json!({"auth": SHA}), None),
    ] {
        if shop.client.find("Secret", "staff").await?.is_some() {
            shop.client.delete("Secret", "staff").await?;
        }
        shop.client
            .apply(json!({"kind": "Secret", "metadata": {"name": "staff"}, "stringData": data}))
            .await?;
        shop.wait_verdict(&shop.host, cause).await?;
    }
    Ok(())
}

async fn retirement(site: &Move) -> Result<()> {
    let shop = site.tenant().await?;
    shop.add("shop", "/=app", "proxy-read-timeout: '600'").await?;
    site.adopt(&shop).await?;
    shop.wait_verdict(&shop.host, Some("may cut slow requests")).await?;
    shop.assert_not_retired("shop", "run portico verify").await?;
    let digest = shop.wait_move(&shop.host, |status| status["phase"] == "Unverified").await?["digest"].take();
    let mark = json!({"metadata": {"annotations": {"portico.dev/verified": digest}}});
    shop.client.patch("Move", &portico_translate::names::move_name(&shop.host), mark).await?;
    shop.client.wait_gone("Ingress", "shop").await
}

/// A wildcard's DNS record moves the hosts below it.
async fn wildcard(site: &Move) -> Result<()> {
    let shop = site.tenant().await?;
    let (all, slow) = (format!("*.{}", shop.host), format!("slow.{}", shop.host));
    let mut objects =
        [ingress("all", &all, "/=app", ""), ingress("slow", &slow, "/=app", "proxy-read-timeout: '600'")];
    for object in &mut objects {
        *object = crate::moving::with_tls(object.take(), "own");
    }
    shop.client.apply(site.authority.server(&[&all])?.secret("own")).await?;
    shop.client.apply(objects.to_vec()).await?;
    site.follow(&shop, "").await?;
    shop.wait_verdict(&all, Some("may cut slow requests")).await?;
    shop.mark_verified(&slow).await?;
    shop.wait_verdict(&all, None).await
}

/// To a Gateway the two paths are one, so one route gets all the requests for both.
async fn one_service(site: &Move) -> Result<()> {
    let shop = site.tenant().await?;
    shop.add("one", "/api/=app", "upstream-vhost: one.internal").await?;
    shop.add("two", "/api=app", "").await?;
    site.adopt(&shop).await?;
    shop.wait_verdict(&shop.host, Some("another route's headers")).await
}
