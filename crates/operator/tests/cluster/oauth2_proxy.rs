//! The real oauth2-proxy, behind its usual annotations.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use portico_testbed::{AuthService, Process, Program, Question, Request, Response, eventually};

use crate::{logins::ANY_PORT, moving::Move};

const PAGE: &str = "/report?id=7&tab=2";
const SESSION: &str = "_oauth2_proxy";

/// Stands in for the identity provider: it redeems any code, and knows one user.
fn provider(_: &Question) -> http::Result<http::Response<String>> {
    let body = r#"{"access_token": "token", "email": "ann@example.com"}"#;
    http::Response::builder().header("content-type", "application/json").body(body.into())
}

#[derive(Default)]
struct Browser {
    cookies: BTreeMap<String, String>,
}

impl Browser {
    async fn send(&mut self, request: Request) -> Result<Response> {
        let cookies: Vec<_> = self.cookies.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let answer = request.header("cookie", &cookies.join("; ")).send().await?;
        for line in answer.headers.get_all("set-cookie") {
            let pair = line.to_str()?.split(';').next().and_then(|pair| pair.split_once('='));
            self.cookies.extend(pair.map(|(name, value)| (name.to_owned(), value.to_owned())));
        }
        self.cookies.retain(|_, value| !value.is_empty());
        Ok(answer)
    }

    async fn redirected(&mut self, request: Request) -> Result<String> {
        let answer = self.send(request).await?;
        ensure!(answer.status == 302, "{}: {}", answer.status, answer.body);
        Ok(answer.header("location").context("no Location")?.to_owned())
    }
}

#[tokio::test]
async fn a_user_signs_in_through_the_twin_and_keeps_the_session_at_both_addresses() -> Result<()> {
    let site = Move::with_short_throttle().await?;
    let (shop, provider) = (site.tenant().await?, AuthService::start(ANY_PORT, None, provider)?);
    let service =
        shop.client.apply("{kind: Service, metadata: {name: sso}, spec: {ports: [{port: 8080}]}}").await?;
    let address = format!("{}:8080", service["spec"]["clusterIP"].as_str().unwrap());
    let mut command = Program::Oauth2Proxy.command().await?;
    command.args(["--provider=keycloak", "--client-id=shop", "--client-secret=secret", "--email-domain=*"]);
    command.args([
        "--cookie-secure=false",
        "--cookie-refresh=2s",
        "--set-xauthrequest",
        "--upstream=static://202",
    ]);
    command.args([format!("--cookie-secret={}", "s".repeat(32)), format!("--http-address={address}")]);
    command.args(
        ["login", "redeem", "profile", "validate"]
            .map(|end| format!("--{end}-url=http://{}/{end}", provider.address())),
    );
    let proxy = Process::spawn(&mut command)?;
    proxy.wait_listening(address.parse()?).await?;
    let _gate =
        site.start_gate(&["--resolve", &format!("{}:80={}", shop.host, site.new.http_address())]).await?;
    let annotations = "auth-url: 'http://$host/oauth2/auth', auth-response-headers: X-Auth-Request-Email,
        auth-signin: 'http://$host/oauth2/start?rd=$escaped_request_uri'";
    shop.add("main", "/=app", annotations).await?;
    shop.add("sso", "/oauth2=sso", "").await?;
    site.follow(&shop, "").await?;
    shop.wait_verdict(&shop.host, None).await?;
    let ([old, new], at_twin) = (site.http(&shop.host, PAGE), |path: &str| site.new.http(&shop.host, path));
    for request in [&old, &new] {
        request.wait_status(302).await?;
    }

    let mut browser = Browser::default();
    let start = browser.redirected(new.clone()).await?;
    let start = start.strip_prefix(&format!("http://{}", shop.host)).context("it leaves the host")?;
    let at_provider = browser.redirected(at_twin(start)).await?;
    let state = at_provider.split(['?', '&']).find(|pair| pair.starts_with("state=")).context("no state")?;
    let callback = browser.redirected(at_twin(&format!("/oauth2/callback?code=any&{state}")));
    assert_eq!(proxy.while_running(callback).await?, PAGE);

    let browser = tokio::sync::Mutex::new(browser);
    for request in [&new, &old, &new] {
        let before = browser.lock().await.cookies[SESSION].clone();
        let renewal = || async {
            let mut browser = browser.lock().await;
            let forging = request.clone().header("x-auth-request-email", "mallory@example.com");
            let echo = browser.send(forging).await?.echo().expect("the session was lost");
            assert_eq!((&*echo.path, &*echo.headers["x-auth-request-email"]), (PAGE, "ann@example.com"));
            ensure!(browser.cookies[SESSION] != before, "the cookie is as it was");
            Ok(())
        };
        proxy.while_running(eventually("the session to be renewed", renewal)).await?;
    }
    Ok(())
}
