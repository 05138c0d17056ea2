//! A login on real nginx, and its twin on real Traefik with the gate: the auth service is asked alike, and the client
//! and the backend get the same.

use std::net::{Ipv4Addr, SocketAddr};

use anyhow::{Result, ensure};
use portico_testbed::{AuthService, Nginx, Process, Question, Request, Response, eventually};
use serde_json::json;

use crate::moving::{Move, Tenant, ingress, with_tls};

pub(crate) const ANY_PORT: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 0);
const PAGE: &str = "/report/a%20b?id=7&tab=%2F";
const SNIPPETS: &str = "allow-snippet-annotations: 'true', annotations-risk-level: Critical";
/// nginx replaces or drops each.
const FORGED: [&str; 7] = [
    "x-original-url",
    "x_original_url",
    "x-original-method",
    "x-auth-request-redirect",
    "x-real-ip",
    "x-forwarded-for",
    "x-sent-from",
];

/// A move whose auth service answers over HTTPS as `sso.test`, and in plain HTTP at its own address.
struct Logins {
    site: Move,
    shop: Tenant,
    plain: AuthService,
    secure: AuthService,
    gate: Process,
}

impl Logins {
    async fn start() -> Result<Self> {
        let mut site = Move::with_short_throttle().await?;
        let shop = site.tenant().await?;
        shop.client.apply("{kind: Service, metadata: {name: sso}, spec: {ports: [{port: 8080}]}}").await?;
        let plain = AuthService::for_service(&shop.client, "sso", AuthService::by_session).await?;
        let identity = site.authority.server(&["sso.test"])?;
        let secure = AuthService::start(ANY_PORT, Some(&identity), AuthService::by_session)?;
        site.old = None;
        site.old =
            Some(Nginx::builder().resolve("sso.test", 443, secure.address()).start(&site.plane).await?);
        let roots = site.plane.folder().join("roots.pem");
        std::fs::write(&roots, site.authority.certificate())?;
        let names = format!("sso.test:443={},same.test:443={}", secure.address(), site.new.https_address());
        let gate = site.start_gate(&["--ca-file", &roots.to_string_lossy(), "--resolve", &names]).await?;
        Ok(Self { site, shop, plain, secure, gate })
    }

    /// Gives nginx these settings too, and has the class follow with the same.
    async fn follow(&self, settings: &str) -> Result<()> {
        let controller = self.site.infra.create_namespace("ingress-nginx").await?;
        controller
            .patch("ConfigMap", "ingress-nginx-controller", format!("data: {{{SNIPPETS}, {settings}}}"))
            .await?;
        self.site.follow(&self.shop, &format!("ingress: {{settings: {{{SNIPPETS}, {settings}}}}}")).await?;
        self.site.old().settle().await
    }

    /// What the auth service, the client and the backend see of one request.
    async fn outcome(&self, request: Request) -> Result<(Vec<Question>, String)> {
        let questions = || [self.plain.take_questions(), self.secure.take_questions()].concat();
        questions();
        let mut request = request.header("x-request-id", "7").header("accept-encoding", "br");
        for name in FORGED {
            request = request.header(name, "10.0.0.1");
        }
        let answer = request.send().await?;
        Ok((questions().into_iter().map(without_the_hop).collect(), seen(&answer)))
    }

    /// Waits until the two addresses agree on a request, and gives what both the client and the backend saw.
    async fn agree(&self, [old, new]: [Request; 2], ask: impl Fn(Request) -> Request) -> Result<String> {
        let compare = || async {
            let (old, new) = (self.outcome(ask(old.clone())).await?, self.outcome(ask(new.clone())).await?);
            ensure!(old == new, "old: {old:#?}\nnew: {new:#?}");
            Ok(old.1)
        };
        self.gate.while_running(eventually("the two addresses to agree", compare)).await
    }
}

/// Less what says how the question travelled. One that came through a proxy has that proxy's headers too.
fn without_the_hop(mut question: Question) -> Question {
    let is_proxied = question.path == "/oauth2/auth" && question.headers["host"] == "same.test";
    question.headers.retain(|name, _| {
        let is_a_proxys =
            ["x-forwarded-", "x-original-forwarded-", "x-scheme"].iter().any(|start| name.starts_with(start));
        !(["connection", "x-portico-gate"].contains(&name.as_str()) || (is_proxied && is_a_proxys))
    });
    question
}

fn seen(answer: &Response) -> String {
    let of_client = ["location", "set-cookie", "www-authenticate"]
        .map(|name| Vec::from_iter(answer.headers.get_all(name)));
    let of_backend = answer.echo().ok().map(|echo| {
        let names = ["x-user", "x_user", "x-groups", "authorization", "set-cookie", "x-team"];
        (echo.path, names.map(|name| echo.headers.get(name).cloned()))
    });
    format!("{} {of_client:?} {of_backend:?}", answer.status)
}

#[tokio::test]
async fn each_shape_of_login_is_asked_and_answered_as_under_nginx() -> Result<()> {
    let logins = Logins::start().await?;
    let (site, shop, sso) = (&logins.site, &logins.shop, logins.plain.address());
    let page = "%2Freport%2Fa%2520b%3Fid%3D7%26tab%3D%252F";
    let secure = "auth-url: 'https://sso.test/check'";
    // Each with what shows that nginx did as meant, signed out and signed in.
    let shapes = [
        ("bare", format!("auth-url: 'http://{sso}'"), "401".to_owned(), "_oauth2_proxy=ann; Path=/"),
        (
            "return",
            format!("auth-url: 'http://{sso}/check?for=$host', auth-signin: 'https://sso.test/start'"),
            format!("https://sso.test/start?rd=http://return.test{page}"),
            "200",
        ),
        (
            "central",
            format!(
                "{secure}, auth-signin: 'https://sso.test/start?rd=$scheme://$host$escaped_request_uri',
                 configuration-snippet: 'auth_request_set $token $upstream_http_authorization;
                   proxy_set_header Authorization $token; proxy_set_header X-Team red;'"
            ),
            format!("start?rd=http://central.test{page}\""),
            "Bearer of-ann",
        ),
        // nginx runs that snippet where no answer comes, so the variable stays empty.
        (
            "empty-variable",
            format!(
                "{secure}, auth-signin: 'https://sso.test/login?url=$scheme://$http_host$request_uri&tries=$tries',
                 auth-snippet: 'auth_request_set $tries $upstream_http_x_tries;', auth-response-headers: X-User"
            ),
            format!("login?url=http://empty-variable.test{PAGE}&tries=&rd="),
            "Some(\"ann\")",
        ),
        (
            "from-the-answer",
            format!(
                "{secure}, auth-signin: 'https://sso.test/login?tries=$tries', auth-signin-redirect-param: back,
                 configuration-snippet: 'auth_request_set $tries $upstream_http_x_tries;'"
            ),
            format!("login?tries=3&back=http://from-the-answer.test{page}"),
            "200",
        ),
        (
            "by-url",
            format!(
                "auth-url: 'http://{sso}/authz', auth-method: GET, auth-signin: 'https://sso.test?rm=$request_method',
                 auth-snippet: 'proxy_set_header X-Forwarded-Host $http_host;',
                 auth-response-headers: 'Set-Cookie,X-User,X-Groups'"
            ),
            "https://sso.test?rm=GET&rd=".to_owned(),
            "Some(\"_oauth2_proxy=ann; Path=/\")",
        ),
        (
            "options",
            format!(
                "auth-url: 'http://{sso}/at$request_uri', auth-method: HEAD, auth-request-redirect: 'https://home.test/',
                 auth-always-set-cookie: 'true', auth-response-headers: X-User"
            ),
            "attempt=1".to_owned(),
            "Some(\"ann\")",
        ),
        (
            "listed",
            format!("{secure}, satisfy: any, whitelist-source-range: 127.0.0.0/8, auth-response-headers: X-User"),
            "200".to_owned(),
            "200",
        ),
        (
            "unlisted",
            format!("{secure}, satisfy: any, whitelist-source-range: 10.0.0.0/8, auth-response-headers: X-User"),
            "401".to_owned(),
            "Some(\"ann\")",
        ),
        (
            "same",
            "auth-url: 'https://$host/oauth2/auth', auth-signin: 'https://$host/oauth2/start?rd=$escaped_request_uri'".into(),
            format!("https://same.test/oauth2/start?rd={page}\""),
            "_oauth2_proxy=ann; Path=/",
        ),
    ];
    shop.client.apply(site.authority.server(&["same.test"])?.secret("same")).await?;
    shop.client.apply(ingress("same-sso", "same.test", "/oauth2=sso", "")).await?;
    for (name, annotations, ..) in &shapes {
        let object = ingress(name, &format!("{name}.test"), "/=app", annotations);
        shop.client.apply(if *name == "same" { with_tls(object, "same") } else { object }).await?;
    }
    logins.follow("").await?;

    for (name, annotations, signed_out, signed_in) in &shapes {
        let host = format!("{name}.test");
        let both = || if *name == "same" { site.https(&host, PAGE) } else { site.http(&host, PAGE) };
        // nginx passes a client's on, unless the login decides that header.
        let with_user =
            |request: Request| request.header("x-user", "mallory").header("authorization", "Bearer mine");
        let seen = logins.agree(both(), with_user).await?;
        assert!(seen.contains(signed_out), "{name}: {seen}");
        let signed =
            |request: Request| with_user(request).header("cookie", AuthService::SESSION).method("POST");
        let seen = logins.agree(both(), signed).await?;
        assert!(seen.contains(signed_in), "{name}: {seen}");
        if annotations.contains("X-User") {
            let seen = logins.agree(both(), |request| signed(request).header("x_user", "mallory")).await?;
            assert!(!seen.contains("mallory"), "{name}: {seen}");
        }
        for (status, expected) in [(403, "403"), (302, "500"), (503, "500")] {
            let seen =
                logins.agree(both(), |request| request.header("cookie", &format!("status={status}"))).await?;
            assert!(seen.starts_with(if *name == "listed" { "200" } else { expected }), "{name}: {seen}");
        }
        shop.mark_verified(&host).await?;
    }
    Ok(())
}

#[tokio::test]
async fn the_controllers_login_moves_with_its_exemptions_and_shows_no_tenant_its_token() -> Result<()> {
    let logins = Logins::start().await?;
    let (site, shop) = (&logins.site, &logins.shop);
    shop.add("main", "/=app /public=next", "").await?;
    shop.client.apply(ingress("open", "open.test", "/=app", "enable-global-auth: 'false'")).await?;
    shop.client
        .apply(ingress("office", "office.test", "/=app", "satisfy: any, whitelist-source-range: 127.0.0.0/8"))
        .await?;
    let settings = "global-auth-url: 'https://sso.test/check?token=hunter2', global-auth-method: GET,
        global-auth-signin: 'https://sso.test/start', global-auth-signin-redirect-param: next,
        global-auth-response-headers: X-User, global-auth-snippet: 'proxy_set_header X-Key hunter2;',
        no-auth-locations: /public";
    logins.follow(settings).await?;
    for (host, path, expected) in [
        (&*shop.host, "/a", "302 [[\"https://sso.test/start?next=http://"),
        (&shop.host, "/public/a", "200"),
        (&shop.host, "/publicity", "302"),
        ("open.test", "/a", "200"),
        ("office.test", "/a", "200"),
    ] {
        let seen = logins.agree(site.http(host, path), |request| request).await?;
        assert!(seen.starts_with(expected), "{host}{path}: {seen}");
        shop.mark_verified(host).await?;
    }
    let signed = |request: Request| request.header("cookie", AuthService::SESSION);
    assert!(logins.agree(site.http(&shop.host, "/a"), signed).await?.contains("Some(\"ann\")"));
    for kind in ["Middleware", "HTTPRoute", "Move", "Event"] {
        let all = json!(shop.client.list(kind).await?).to_string();
        assert!(!all.contains("hunter2"), "{all}");
    }
    Ok(())
}

#[tokio::test]
async fn what_the_gate_cannot_do_holds_its_host_by_the_key() -> Result<()> {
    let logins = Logins::start().await?;
    let url = "auth-url: 'https://sso.test/check'";
    let cases = [
        ("snippet.test", format!("{url}, auth-snippet: 'proxy_pass_request_headers off;'"), "auth-snippet"),
        (
            "variable.test",
            format!("{url}, auth-signin: 'https://sso.test/?user=$remote_user'"),
            "auth-signin",
        ),
        ("headers.test", format!("{url}, auth-proxy-set-headers: other"), "auth-proxy-set-headers"),
        ("cookies.test", format!("{url}, portico.dev/auth-cookies: 'session_*'"), "portico.dev/auth-cookies"),
        ("password.test", format!("{url}, satisfy: any, auth-type: basic, auth-secret: staff"), "satisfy"),
        // ingress-nginx cannot parse it, and closes the path.
        ("port.test", "auth-url: 'http://sso.test:80$request_uri'".into(), "auth-url"),
        ("*.wild.test", "auth-url: 'https://$host/oauth2/auth'".into(), "$host"),
    ];
    for (number, (host, annotations, _)) in cases.iter().enumerate() {
        logins.shop.client.apply(ingress(&format!("held-{number}"), host, "/=app", annotations)).await?;
    }
    logins.follow("").await?;
    for (host, _, key) in cases {
        logins.shop.wait_verdict(host, Some(key)).await?;
        let request =
            logins.site.new.http(&host.replace('*', "a"), "/").header("cookie", AuthService::SESSION);
        assert!(request.send().await?.echo().is_err(), "{host}");
    }
    Ok(())
}

#[tokio::test]
async fn an_auth_url_that_leads_back_to_its_own_login_is_refused_at_once() -> Result<()> {
    let logins = Logins::start().await?;
    let looping = ingress("same", "same.test", "/=app", "auth-url: 'https://$host/oauth2/auth'");
    logins.shop.client.apply(logins.site.authority.server(&["same.test"])?.secret("same")).await?;
    logins.shop.client.apply(with_tls(looping, "same")).await?;
    logins.follow("").await?;
    let request = logins.site.new.https("same.test", "/").header("cookie", "secret=hunter2");
    eventually("the loop to be cut", || async {
        let status = request.send().await?.status;
        let metrics = logins.site.gate.get("/metrics").send().await?.body;
        ensure!(status == 500 && metrics.contains("outcome=\"loop\""), "{status}");
        Ok(())
    })
    .await?;
    let log = logins.gate.log();
    assert!(log.contains("refused a request") && !log.contains("hunter2"), "{log}");
    Ok(())
}
