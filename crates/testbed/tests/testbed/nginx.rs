//! What the test bed adds to nginx: its controller, and its stand-ins for Lua and headers-more.

use anyhow::Result;
use portico_testbed::{Authority, Backend, Client, ControlPlane, Manifest, Nginx, NginxBuilder, Request};
use serde_json::{Value, json};

const SNIPPETS: &str = "allow-snippet-annotations: 'true', annotations-risk-level: Critical";

/// A namespace with the Service `app`, its backend, and an nginx of its own.
struct Site {
    client: Client,
    nginx: Nginx,
    _backend: Backend,
}

impl Site {
    async fn start(builder: NginxBuilder, settings: &str) -> Result<Self> {
        let plane = ControlPlane::shared().await?;
        let client = plane.admin()?.fresh_namespace().await?;
        client.apply("{kind: Service, metadata: {name: app}, spec: {ports: [{port: 8080}]}}").await?;
        client.apply(format!("{{kind: ConfigMap, metadata: {{name: nginx}}, data: {{{settings}}}}}")).await?;
        let backend = Backend::for_service(&client, "app").await?;
        let builder = builder.namespace(client.namespace()).config_map(client.namespace(), "nginx");
        Ok(Self { nginx: builder.start(plane).await?, client, _backend: backend })
    }

    async fn serve(&self, ingress: Value) -> Result<()> {
        self.client.apply(ingress).await?;
        self.nginx.settle().await
    }
}

/// An Ingress for `NAME.test`. The annotations lack their prefix.
#[allow(clippy::unwrap_used, reason = "the annotations are the tests' own")]
fn ingress(name: &str, path: &str, service: &str, annotations: &str) -> Value {
    let annotations = format!("{{{annotations}}}").document().unwrap();
    let annotations = annotations.as_object().unwrap().iter();
    let annotations: Value = annotations
        .map(|(key, value)| (format!("nginx.ingress.kubernetes.io/{key}"), value.clone()))
        .collect();
    let backend = json!({"service": {"name": service, "port": {"number": 8080}}});
    let paths = json!([{"path": path, "pathType": "ImplementationSpecific", "backend": backend}]);
    json!({
        "kind": "Ingress",
        "metadata": {"name": name, "annotations": annotations},
        "spec": {"ingressClassName": "nginx", "rules": [{"host": format!("{name}.test"), "http": {"paths": paths}}]},
    })
}

/// Its status, and where it redirects to.
async fn outcome(request: Request) -> Result<String> {
    let answer = request.send().await?;
    Ok(format!("{} {}", answer.status, answer.header("location").unwrap_or_default()).trim_end().into())
}

#[tokio::test]
async fn it_follows_ingresses_and_reports_its_address() -> Result<()> {
    let Site { client, nginx, _backend } = Site::start(Nginx::builder(), "").await?;
    let authority = Authority::new()?;
    client.apply(authority.server(&["shop.test"])?.secret("edge")).await?;
    let mut shop = ingress("shop", "/v1(/|$)(.*)", "app", "rewrite-target: /$2");
    shop["spec"]["tls"] = json!([{"hosts": ["shop.test"], "secretName": "edge"}]);
    client.apply(shop).await?;

    let secure = nginx.https("shop.test", "/v1/cart?x=1").trusting(&authority.certificate());
    let echo = secure.wait_backend("app").await?;
    assert_eq!(
        (&*echo.host, &*echo.path, &*echo.headers["x-forwarded-port"]),
        ("shop.test", "/cart?x=1", "443")
    );
    let hsts = secure.send().await?.header("strict-transport-security").map(String::from);
    assert_eq!(hsts.as_deref(), Some("max-age=31536000; includeSubDomains"));
    assert!(nginx.https("other.test", "/").trusting(&authority.certificate()).send().await.is_err());
    assert_eq!(outcome(nginx.https("other.test", "/")).await?, "404");
    client
        .wait_for("Ingress", "shop", |shop| shop["status"]["loadBalancer"]["ingress"][0]["ip"] == "127.0.0.1")
        .await?;

    client.delete("Ingress", "shop").await?;
    nginx.settle().await?;
    assert_eq!(outcome(nginx.http("shop.test", "/v1")).await?, "404");
    Ok(())
}

#[tokio::test]
async fn the_redirect_to_https_comes_after_returns_and_before_guards() -> Result<()> {
    let site = Site::start(Nginx::builder(), &format!("force-ssl-redirect: 'true', {SNIPPETS}")).await?;
    let cases = [
        ("plain", "app", "", "308 https://plain.test/a"),
        ("slash", "app", "preserve-trailing-slash: 'true'", "308 https://slash.test/a/"),
        ("guarded", "app", "allowlist-source-range: 192.0.2.1", "308 https://guarded.test/a"),
        ("rewritten", "app", "rewrite-target: /b", "308 https://rewritten.test/a"),
        ("missing", "gone", "", "308 https://missing.test/a"),
        ("moved", "app", "permanent-redirect: 'http://new.test/'", "301 http://new.test/"),
        ("denied", "app", "auth-type: basic, auth-secret: gone", "503"),
        ("returned", "app", "configuration-snippet: 'rewrite ^/z /y break; return 410;'", "410"),
        (
            "broken",
            "app",
            "configuration-snippet: 'rewrite ^/a /y break; return 410;'",
            "308 https://broken.test/a",
        ),
        (
            "restarted",
            "app",
            "configuration-snippet: 'rewrite ^/a /b; if ($uri = /b) { return 410; }'",
            "410",
        ),
    ];
    for (name, service, annotations, _) in cases {
        site.client.apply(ingress(name, "/", service, annotations)).await?;
    }
    site.nginx.settle().await?;
    for (name, _, _, expected) in cases {
        assert_eq!(outcome(site.nginx.http(&format!("{name}.test"), "/a/")).await?, expected, "{name}");
    }
    assert_eq!(outcome(site.nginx.https("guarded.test", "/a/")).await?, "403");
    assert_eq!(outcome(site.nginx.https("missing.test", "/a/")).await?, "503");
    Ok(())
}

#[tokio::test]
async fn headers_more_replaces_inherits_and_follows_the_last_if() -> Result<()> {
    let site = Site::start(Nginx::builder(), SNIPPETS).await?;
    let annotations = r#"
        enable-cors: 'true',
        server-snippet: 'more_set_headers "A: server" "B: server"; add_header C server;',
        configuration-snippet: 'more_set_headers "B: location"; more_clear_headers Content-Type; add_header D location;
            more_set_input_headers "X-In: set"; if ($arg_late) { more_set_headers "A: late"; }'"#;
    site.serve(ingress("shop", "/", "app", annotations)).await?;
    let names = ["a", "b", "c", "d", "content-type", "access-control-allow-origin"];
    for (path, expected) in
        [("/", "server location - location - *"), ("/?late=1", "late location - location - -")]
    {
        let answer = site.nginx.http("shop.test", path).header("x-in", "client").send().await?;
        assert_eq!(names.map(|name| answer.header(name).unwrap_or("-")).join(" "), expected);
        assert_eq!(answer.echo()?.headers["x-in"], "set");
    }
    Ok(())
}

#[tokio::test]
async fn a_login_asks_only_what_it_can_find_on_loopback() -> Result<()> {
    let sso = Backend::start("sso", "127.0.0.1:0".parse()?, None)?;
    let site = Site::start(Nginx::builder().resolve("sso.test", 80, sso.address()), "").await?;
    site.client.apply(ingress("refuser", "/", "app", "auth-type: basic, auth-secret: nobody")).await?;
    site.client.apply("{kind: Secret, metadata: {name: nobody}, stringData: {auth: ''}}").await?;
    let service = format!("http://app.{}.svc.cluster.local:8080/", site.client.namespace());
    for (url, expected) in [
        (service.as_str(), "200"),
        ("http://sso.test/check", "200"),
        ("http://unknown.test/check", "500"),
        ("https://refuser.test/", "302 http://shop.test/in?rd=http://shop.test%2Fa%2520b%3Fc%3Dd"),
    ] {
        site.serve(ingress("shop", "/", "app", &format!("auth-url: '{url}', auth-signin: /in"))).await?;
        assert_eq!(
            outcome(site.nginx.http("shop.test", "/a%20b?c=d").method("POST").body("x")).await?,
            expected,
            "{url}"
        );
    }
    Ok(())
}

#[tokio::test]
async fn a_dropped_ingress_is_not_served_and_a_dropped_edit_changes_nothing() -> Result<()> {
    let site = Site::start(Nginx::builder(), "").await?;
    for (annotations, status, reason) in [
        ("server-snippet: 'gzip on;'", "404", Some("too risky")),
        ("", "200", None),
        ("client-body-buffer-size: 1mb, denylist-source-range: 127.0.0.1", "200", Some("invalid value")),
        ("denylist-source-range: 127.0.0.1", "403", None),
    ] {
        site.serve(ingress("shop", "/", "app", annotations)).await?;
        assert_eq!(outcome(site.nginx.http("shop.test", "/")).await?, status, "{annotations}");
        let dropped = site.nginx.dropped().into_values().next();
        assert_eq!(dropped.is_some(), reason.is_some(), "{dropped:?}");
        assert!(dropped.unwrap_or_default().contains(reason.unwrap_or_default()));
    }
    Ok(())
}

#[tokio::test]
async fn what_it_lacks_or_nginx_refuses_fails_every_request() -> Result<()> {
    let site = Site::start(Nginx::builder(), SNIPPETS).await?;
    site.serve(ingress("good", "/", "app", "")).await?;
    let request = site.nginx.http("good.test", "/");
    for (annotations, cause) in [
        ("modsecurity-snippet: SecRuleEngine On", "lacks modsecurity-snippet"),
        ("server-snippet: 'location /a { proxy_pass http://app; }'", "lacks proxy_pass"),
        ("configuration-snippet: 'proxy_buffering on;'", "directive is duplicate"),
    ] {
        site.client.apply(ingress("bad", "/", "app", annotations)).await?;
        let failure = || async { Ok(request.send().await.err().map(|error| error.to_string())) };
        portico_testbed::until(cause, failure, |error| {
            error.as_ref().is_some_and(|text| text.contains(cause))
        })
        .await?;
        site.client.delete("Ingress", "bad").await?;
        assert!(site.nginx.settle().await.unwrap_err().to_string().contains(cause));
        site.nginx.settle().await?;
        request.send().await?.echo()?;
    }
    site.client.patch("ConfigMap", "nginx", "data: {use-proxy-protocol: 'true'}").await?;
    assert!(site.nginx.settle().await.unwrap_err().to_string().contains("use-proxy-protocol"));
    assert!(Request::get(site.nginx.http_address(), "/").host("good.test").send().await.is_err());
    Ok(())
}

#[tokio::test]
async fn passthrough_shows_the_backends_own_certificate() -> Result<()> {
    let site = Site::start(Nginx::builder().ssl_passthrough().without_status(), "").await?;
    let authority = Authority::new()?;
    site.client.apply("{kind: Service, metadata: {name: vault}, spec: {ports: [{port: 8080}]}}").await?;
    let _vault = Backend::for_service_tls(&site.client, "vault", &authority.server(&["vault.test"])?).await?;
    site.serve(ingress("vault", "/", "vault", "ssl-passthrough: 'true'")).await?;
    site.serve(ingress("shop", "/", "vault", "backend-protocol: HTTPS")).await?;

    let direct =
        site.nginx.https("vault.test", "/").trusting(&authority.certificate()).send().await?.echo()?;
    assert_eq!(direct.headers.get("x-real-ip"), None);
    assert_eq!(site.nginx.https("shop.test", "/").send().await?.echo()?.headers["x-real-ip"], "127.0.0.1");
    assert_eq!(site.client.get("Ingress", "shop").await?["status"], json!({"loadBalancer": {}}));
    Ok(())
}

#[tokio::test]
async fn a_canary_gets_its_share_and_keeps_a_client_that_has_its_cookie() -> Result<()> {
    let site = Site::start(Nginx::builder(), "").await?;
    site.client.apply("{kind: Service, metadata: {name: beta}, spec: {ports: [{port: 8080}]}}").await?;
    let _beta = Backend::for_service(&site.client, "beta").await?;
    let mut canary =
        ingress("shop", "/", "beta", "canary: 'true', canary-weight: '100', canary-weight-total: '200'");
    canary["metadata"]["name"] = "canary".into();
    site.client.apply(canary).await?;
    site.serve(ingress("shop", "/", "app", "affinity: cookie")).await?;

    let (request, mut to_canary) = (site.nginx.http("shop.test", "/"), 0);
    for _ in 0..200 {
        let first = request.send().await?;
        let (cookie, _) = first.header("set-cookie").unwrap().split_once(';').unwrap();
        let second = request.clone().header("cookie", cookie).send().await?;
        assert_eq!((second.echo()?.backend, second.header("set-cookie")), (first.echo()?.backend, None));
        to_canary += u32::from(first.echo()?.backend == "beta");
    }
    assert!((60..=140).contains(&to_canary), "{to_canary} of 200");
    Ok(())
}

#[tokio::test]
async fn limits_count_each_client_but_the_exempt() -> Result<()> {
    let site = Site::start(Nginx::builder(), "use-forwarded-headers: 'true'").await?;
    let limits =
        "limit-rpm: '1', limit-burst-multiplier: '1', limit-connections: '9', limit-whitelist: 192.0.2.3,
        proxy-body-size: 1k";
    site.serve(ingress("shop", "/", "app", limits)).await?;
    for (client, expected) in [(1, [200, 200, 503]), (2, [200, 200, 503]), (3, [200; 3])] {
        let request =
            site.nginx.http("shop.test", "/").header("x-forwarded-for", &format!("192.0.2.{client}"));
        for status in expected {
            assert_eq!(request.send().await?.status, status, "client {client}");
        }
    }
    assert_eq!(
        outcome(site.nginx.http("shop.test", "/").method("PUT").body(&"a".repeat(1025))).await?,
        "413"
    );
    Ok(())
}

#[tokio::test]
async fn a_wildcard_covers_one_label_and_lends_its_certificate() -> Result<()> {
    let site = Site::start(Nginx::builder(), "").await?;
    let authority = Authority::new()?;
    site.client.apply(authority.server(&["*.any.test"])?.secret("any")).await?;
    let mut wildcard = ingress("any", "/docs/", "app", "");
    wildcard["spec"]["rules"][0]["host"] = "*.any.test".into();
    wildcard["spec"]["tls"] = json!([{"hosts": ["*.any.test"], "secretName": "any"}]);
    site.client.apply(wildcard).await?;
    site.serve(ingress("plain.any", "/", "app", "")).await?;

    let secure = |host, path| site.nginx.https(host, path).trusting(&authority.certificate());
    assert_eq!(outcome(secure("a.any.test", "/docs")).await?, "301 https://a.any.test/docs/");
    assert_eq!(outcome(secure("plain.any.test", "/")).await?, "200");
    assert_eq!(outcome(site.nginx.http("plain.any.test:8", "/a")).await?, "308 https://plain.any.test/a");
    assert_eq!(outcome(site.nginx.http("a.b.any.test", "/docs/")).await?, "404");
    Ok(())
}
