//! Moving a route between APIs.

use std::time::Duration;

use anyhow::{Result, ensure};
use portico_testbed::{Authority, Backend, Client, Crds, Load, Nginx, Provider, Request, Traefik, until};
use serde_json::Value;

use crate::{
    commands::run,
    idle::holds_until_idle,
    support::{
        Operator, apply_class, expose, judge_route, names, own_plane, programmed_gateway, ready_message,
        shared, wait_event,
    },
};

const SECTIONS: &str = "gateway: {name: edge, httpListener: web, httpsListener: websecure}, istio: {gateways: [edge]}, openshift: {}";

fn spec(route: &str) -> String {
    format!(
        "{{className: NS, service: {{ports: [{{port: 8080}}]}}, routes: [{{hosts: [NS.test], {route}}}]}}"
    )
}

fn object<'a>(exposure: &'a Value, kind: &str) -> &'a Value {
    let mut objects = exposure["status"]["routes"][0]["objects"].as_array().into_iter().flatten();
    objects.find(|object| object["kind"] == kind).unwrap_or(&Value::Null)
}

async fn wait_retiring(client: &Client, kind: &str, expected: bool) -> Result<Value> {
    let exposure = client
        .wait_for("Exposure", "a", |exposure| object(exposure, kind)["retireAt"].is_string() == expected)
        .await?;
    Ok(object(&exposure, kind)["retireAt"].clone())
}

async fn stays(client: &Client, kind: &str) -> Result<()> {
    let exists = || async {
        ensure!(client.find(kind, "a").await?.is_some());
        Ok(())
    };
    holds_until_idle(client, kind, Duration::from_millis(2500), exists).await
}

#[tokio::test]
async fn the_old_route_is_kept_up_to_date_until_it_is_retired() -> Result<()> {
    // Another test's route for any host would hold this one's.
    let plane = own_plane(&[Crds::GatewayApi1_5, Crds::Istio, Crds::OpenShift]).await?;
    let (_operator, client) = (Operator::start(&plane, &[]).await?, plane.admin()?.fresh_namespace().await?);
    programmed_gateway(&client, &["*.test"]).await?;
    let class = |settings: &str| format!("{{{settings}, {SECTIONS}}}");
    apply_class(&client, "NS", &class("via: Ingress")).await?;
    expose(&client, "a", &spec(""), "True").await?;
    apply_class(&client, "NS", &class("via: Gateway, retire: {from: [Istio], after: 0s}")).await?;
    client.wait_exists("HTTPRoute", "a").await?;
    expose(&client, "a", &spec("paths: [{path: /new}]"), "True").await?;
    assert_eq!(client.get("Ingress", "a").await?["spec"]["rules"][0]["http"]["paths"][0]["path"], "/new");
    judge_route(&client, "a", "True").await?;
    client.delete("Ingress", "a").await?;
    client.wait_exists("Ingress", "a").await?;
    stays(&client, "Ingress").await?;
    assert!(wait_event(&client, "Migrating").await?.contains("from Ingress to Gateway"));

    apply_class(&client, "NS", &class("via: Gateway, retire: {from: [Ingress]}")).await?;
    let first = wait_retiring(&client, "Ingress", true).await?;
    let due: jiff::Timestamp = first.as_str().unwrap().parse()?;
    assert!(
        due.duration_since(jiff::Timestamp::now()).as_mins() >= 55,
        "the wait counts from the request: {due}"
    );
    judge_route(&client, "a", "False").await?;
    wait_retiring(&client, "Ingress", false).await?;
    apply_class(&client, "NS", &class("via: Gateway, retire: {from: [Ingress], after: 0s}")).await?;
    stays(&client, "Ingress").await?;
    judge_route(&client, "a", "True").await?;
    client.wait_gone("Ingress", "a").await?;
    assert!(wait_event(&client, "Retired").await?.contains("Ingress a"));

    apply_class(&client, "NS", &class("via: Istio, retire: {from: [Gateway, Istio], after: 0s}")).await?;
    client.wait_gone("HTTPRoute", "a").await?;
    apply_class(&client, "NS", &class("via: OpenShift, retire: {from: [Istio], after: 0s}")).await?;
    let moving = client.wait_for("Exposure", "a", |exposure| !object(exposure, "Route").is_null()).await?;
    assert!(object(&moving, "VirtualService")["retireAt"].is_null());
    let name = object(&moving, "Route")["name"].as_str().unwrap();
    client.patch_status("Route", name, "ingress: [{conditions: [{type: Admitted, status: 'True'}]}]").await?;
    client.wait_gone("VirtualService", "a").await?;
    assert!(names(&client, "Ingress").await?.is_empty());
    Ok(())
}

#[tokio::test]
async fn annotations_hold_a_move() -> Result<()> {
    let (_, client) = shared().await?;
    apply_class(&client, "NS", "{}").await?;
    expose(&client, "a", &spec(""), "True").await?;
    client
        .patch(
            "Ingress",
            "a",
            "metadata: {annotations: {example.com/auth: sso, meta.helm.sh/release-name: a}}",
        )
        .await?;
    apply_class(&client, "NS", "{via: Gateway, gateway: {name: edge}}").await?;
    let held = client.wait_condition("Exposure", "a", "Ready", "Unsupported").await?;
    assert!(ready_message(&held).contains("[example.com/auth]"), "{}", ready_message(&held));

    apply_class(&client, "NS", "{gateway: {name: edge}, ingress: {annotations: {example.com/waf: 'on'}}}")
        .await?;
    client.wait_condition("Exposure", "a", "Ready", "True").await?;
    client.patch("Ingress", "a", "metadata: {annotations: {example.com/auth: null}}").await?;
    let automatic = expose(&client, "a", &spec("port: 8080"), "True").await?;
    assert_eq!(automatic["status"]["routes"][0]["via"], "Ingress");
    assert!(names(&client, "HTTPRoute").await?.is_empty());

    expose(&client, "a", &spec("annotations: {ingress: {}, gateway: {}}"), "True").await?;
    assert_eq!(names(&client, "HTTPRoute").await?, ["a"]);
    Ok(())
}

#[tokio::test]
async fn adopting_under_a_gateway_class_keeps_the_ingress_serving() -> Result<()> {
    let (_, client) = shared().await?;
    apply_class(&client, "NS", "gateway: {name: edge}").await?;
    let theirs =
        client.create("{kind: Ingress, metadata: {name: a}, spec: {rules: [{host: old.test}]}}").await?;
    let exposure =
        expose(&client, "a", &spec("").replace("{className", "{adopt: true, className"), "True").await?;
    assert!(!object(&exposure, "HTTPRoute").is_null() && !object(&exposure, "Ingress").is_null());
    assert_eq!(client.get("Ingress", "a").await?["metadata"]["uid"], theirs["metadata"]["uid"]);
    Ok(())
}

async fn may_move(client: &Client) -> Result<bool> {
    let all: Value = serde_json::from_str(&run(client, "status --hosts -o json", "").await?.stdout)?;
    Ok(all["hosts"][0]["moveDns"] == true)
}

#[tokio::test]
async fn no_request_fails_while_a_route_moves_and_moves_back_across_a_crash() -> Result<()> {
    let plane = own_plane(&[Crds::GatewayApi1_5]).await?;
    let client = plane.admin()?.fresh_namespace().await?;
    let traefik = Traefik::as_its_chart_installs_it().start(&plane).await?;
    traefik.create_gateway(&client, "edge", None).await?;
    let mut operator = Operator::start(&plane, &[]).await?;
    let class = |via: &str, retire: &str| {
        format!("{{via: {via}, retire: {retire}, gateway: {{name: edge, httpListener: web}}}}")
    };
    apply_class(&client, "NS", &class("Ingress", "{}")).await?;
    expose(&client, "a", &spec(""), "True").await?;
    let _backend = Backend::for_service(&client, "a").await?;
    let request = traefik.http(&format!("{}.test", client.namespace()), "/");
    request.wait_backend("a").await?;
    let load = Load::start(request)?;

    for (from, old, to) in [("Ingress", "Ingress", "Gateway"), ("Gateway", "HTTPRoute", "Ingress")] {
        let moving = class(to, &format!("{{from: [{from}], after: 1h}}"));
        apply_class(&client, "NS", &moving).await?;
        let due = wait_retiring(&client, old, true).await?;
        until("a yes", || may_move(&client), |may| *may).await?;
        operator.process.kill();
        // The verdict was for the other direction.
        apply_class(&client, "NS", &class(from, "{from: [Istio]}")).await?;
        assert!(!may_move(&client).await?);
        apply_class(&client, "NS", &moving).await?;
        load.wait_more(20).await?;
        operator = Operator::start(&plane, &[]).await?;
        operator.wait_passes(1).await?;
        assert_eq!(wait_retiring(&client, old, true).await?, due, "the wait survives a crash");
        apply_class(&client, "NS", &class(to, &format!("{{from: [{from}], after: 3s}}"))).await?;
        client.wait_gone(old, "a").await?;
        client.wait_condition("Exposure", "a", "Accepted", "True").await?;
        load.wait_past_throttle().await?;
    }
    assert_eq!(load.tally().failures, Vec::<String>::new());
    Ok(())
}

#[tokio::test]
async fn the_nginx_dialect_and_gateway_api_give_the_same_answers() -> Result<()> {
    let plane = own_plane(&[Crds::GatewayApi1_5]).await?;
    let client = plane.admin()?.fresh_namespace().await?;
    client.apply(Authority::new()?.server(&["*.test"])?.secret("edge")).await?;
    let traefik = Traefik::builder(&[Provider::Gateway]).short_throttle().start(&plane).await?;
    traefik.create_gateway(&client, "edge", Some("edge")).await?;
    let (nginx, _operator) = (Nginx::start(&plane).await?, Operator::start(&plane, &[]).await?);
    let class = "{sharedCertificate: true, gateway: {name: edge, httpListener: web, httpsListener: websecure, annotations: {}}, \
        ingress: {className: nginx, dialect: Nginx, settings: {}}}";
    apply_class(&client, "NS", class).await?;
    expose(&client, "other", "service: {ports: [{port: 8080}]}", "True").await?;
    let paths = "[{path: /}, {path: /img, service: other}, {path: /one, type: Exact, service: other}, {path: /v1, rewrite: /}, \
        {path: /v1/deep, service: other}, {path: /a.b, rewrite: /new}, {path: /old, type: Exact, rewrite: /fresh}]";
    let routes = ["Ingress", "Gateway"].map(|via| {
        let name = via.to_lowercase();
        format!(
            "{{name: {name}, via: {via}, hosts: [{name}.test], paths: {paths}}}, \
             {{name: secure-{name}, via: {via}, hosts: [secure-{name}.test], tls: {{secretName: edge, http: Redirect}}}}"
        )
    });
    let spec =
        format!("{{className: NS, service: {{ports: [{{port: 8080}}]}}, routes: [{}]}}", routes.join(","));
    expose(&client, "a", &spec, "True").await?;
    let _backends =
        (Backend::for_service(&client, "a").await?, Backend::for_service(&client, "other").await?);

    for (api, plain, secure) in [
        ("ingress", nginx.http_address(), nginx.https_address()),
        ("gateway", traefik.http_address(), traefik.https_address()),
    ] {
        // Those that a route which is not loaded yet could also satisfy come last.
        for (path, backend, seen) in [
            ("/img/cat?size=2", "other", "/img/cat?size=2"),
            ("/img", "other", "/img"),
            ("/one", "other", "/one"),
            ("/v1/users?q=1", "a", "/users?q=1"),
            ("/v1", "a", "/"),
            ("/v1/deep/x", "other", "/v1/deep/x"),
            ("/a.b/c", "a", "/new/c"),
            ("/a.b", "a", "/new"),
            ("/old", "a", "/fresh"),
            ("/old/x", "a", "/old/x"),
            ("/one/two", "a", "/one/two"),
            ("/axb/c", "a", "/axb/c"),
            ("/imgs", "a", "/imgs"),
            ("/v1x", "a", "/v1x"),
        ] {
            let request = Request::get(plain, path).host(&format!("{api}.test"));
            request
                .wait_for(|response| {
                    response.echo().is_ok_and(|echo| (&*echo.backend, &*echo.path) == (backend, seen))
                })
                .await?;
        }
        let host = format!("secure-{api}.test");
        Request::get(secure, "/x").host(&host).unverified_tls().wait_backend("a").await?;
        let redirect = Request::get(plain, "/x?y=1")
            .host(&host)
            .wait_for(|response| matches!(response.status, 301 | 308))
            .await?;
        assert_eq!(redirect.header("location"), Some(&*format!("https://{host}/x?y=1")));
    }
    Ok(())
}

#[tokio::test]
async fn an_ingress_keeps_the_settings_that_left_its_class_and_can_still_be_orphaned() -> Result<()> {
    let (_, client) = shared().await?;
    apply_class(&client, "NS", "ingress: {className: nginx, annotations: {example.com/auth: sso}}").await?;
    expose(&client, "a", &spec(""), "True").await?;
    let before = client.get("Ingress", "a").await?;
    apply_class(&client, "NS", "gateway: {name: edge}").await?;
    client.wait_for("Exposure", "a", |exposure| object(exposure, "Ingress")["message"].is_string()).await?;
    assert_eq!(client.get("Ingress", "a").await?, before);

    let leaving =
        "{className: NS, deletionPolicy: Orphan, serviceRef: {name: a}, routes: [{hosts: [NS.test]}]}";
    expose(&client, "a", leaving, "True").await?;
    for kind in ["Service", "Ingress", "HTTPRoute"] {
        assert_eq!(client.get(kind, "a").await?["metadata"]["ownerReferences"], Value::Null, "{kind}");
    }
    Ok(())
}
