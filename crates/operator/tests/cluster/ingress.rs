//! Routes as Ingresses, and `alignOnly`.

use anyhow::Result;
use serde_json::{Value, json};

use crate::support::{apply_class, assert_no_writes, expose, names, ready_message, shared, yaml};

fn with_routes(routes: &str) -> String {
    format!("{{service: {{ports: [{{name: web, port: 80}}]}}, routes: [{routes}]}}")
}

fn path(path: &str, service: &str) -> Value {
    json!({"path": path, "pathType": "Prefix", "backend": {"service": {"name": service, "port": {"number": 80}}}})
}

#[tokio::test]
async fn hosts_tls_and_routes_come_and_go() -> Result<()> {
    let (_, client) = shared().await?;
    let host = |name: &str| format!("{name}.{}.test", client.namespace());
    let routes = "{hosts: [a.NS.test], tls: {secretName: s}, paths: [{path: /v1}]}, {name: second, hosts: [b.NS.test]}";
    let exposure = expose(&client, "a", &with_routes(routes), "True").await?;
    assert_eq!(exposure["status"]["url"], format!("https://{}/v1", host("a")));
    client.wait_condition("Exposure", "a", "Accepted", "Unknown").await?;
    let mut copy = client.get("Ingress", "second").await?;
    copy["metadata"] = json!({"name": "copy", "labels": copy["metadata"]["labels"], "annotations": copy["metadata"]["annotations"]});
    client.create(copy).await?;

    expose(&client, "a", &with_routes("{hosts: [c.NS.test], tls: {secretName: s}}"), "True").await?;
    assert_eq!(names(&client, "Ingress").await?, ["a", "copy"], "only what we wrote is deleted");
    let expected = json!({
        "rules": [{"host": host("c"), "http": {"paths": [path("/", "a")]}}],
        "tls": [{"hosts": [host("c")], "secretName": "s"}],
    });
    assert_eq!(client.get("Ingress", "a").await?["spec"], expected);

    client.as_manager("hand").patch("Ingress", "a", "spec: {rules: [{host: typo.test}], tls: null}").await?;
    client.wait_for("Ingress", "a", |ingress| ingress["spec"] == expected).await?;
    client.delete("Ingress", "a").await?;
    client.wait_exists("Ingress", "a").await?;
    client.patch_status("Ingress", "a", "loadBalancer: {ingress: [{ip: 192.0.2.7}]}").await?;
    let accepted = client.wait_condition("Exposure", "a", "Accepted", "True").await?;
    assert_eq!(
        accepted["status"]["routes"][0]["objects"],
        yaml("[{kind: Ingress, name: a, accepted: 'True', addresses: [192.0.2.7]}]")
    );
    Ok(())
}

#[tokio::test]
async fn a_route_that_cannot_be_made_leaves_the_live_one() -> Result<()> {
    let (_, client) = shared().await?;
    expose(&client, "a", &with_routes("{hosts: [NS.test]}"), "True").await?;
    let live = client.get("Ingress", "a").await?;
    client.create("{kind: Ingress, metadata: {name: theirs}, spec: {rules: [{host: theirs.test}]}}").await?;
    for (routes, reason, field) in [
        ("{hosts: [NS.test], timeout: 5s}", "Unsupported", "spec.routes[0].timeout"),
        ("{hosts: [NS.test], port: gone}", "PortNotFound", "spec.routes[0].port"),
        (
            "{hosts: [NS.test], paths: [{path: /, service: gone}]}",
            "ServiceNotFound",
            "spec.routes[0].paths[0].service",
        ),
        ("{hosts: [NS.test], className: gone}", "ClassNotFound", "spec.routes[0].className"),
        ("{name: renamed, hosts: [NS.test], timeout: 5s}", "Unsupported", "spec.routes[0].timeout"),
        ("{name: theirs, hosts: [NS.test]}", "Conflict", "Ingress theirs"),
        (
            "{hosts: [NS.test]}, {hosts: [b.NS.test], annotations: {ingress: {}}}",
            "Conflict",
            "spec.routes[1].annotations",
        ),
    ] {
        let exposure = expose(&client, "a", &with_routes(routes), reason).await?;
        assert!(ready_message(&exposure).contains(field), "{routes}: {}", ready_message(&exposure));
        assert_eq!(client.get("Ingress", "a").await?, live, "{routes}");
    }
    assert_eq!(client.get("Ingress", "theirs").await?["metadata"]["generation"], 1);
    expose(&client, "a", &with_routes("{name: renamed, hosts: [NS.test]}"), "True").await?;
    assert_eq!(names(&client, "Ingress").await?, ["renamed", "theirs"]);
    Ok(())
}

#[tokio::test]
async fn the_class_is_followed_and_a_further_ingress_changes_in_place() -> Result<()> {
    let (_, client) = shared().await?;
    let class = |name: &str| {
        format!(
            "{{hostTemplate: '{{name}}.{{namespace}}.test', ingress: {{className: {name}, dialect: Nginx}}}}"
        )
    };
    apply_class(&client, "NS", &class("one")).await?;
    let spec = |rewrite: &str| {
        format!(
            "{{className: NS, service: {{ports: [{{port: 80}}]}}, routes: [{{paths: [{{path: /}}, {{path: /v1, rewrite: {rewrite}}}]}}]}}"
        )
    };
    let exposure = expose(&client, "a", &spec("/"), "True").await?;
    assert_eq!(exposure["status"]["url"], format!("http://a.{}.test", client.namespace()));
    let before = names(&client, "Ingress").await?;
    expose(&client, "a", &spec("/api"), "True").await?;
    assert_eq!((before.len(), names(&client, "Ingress").await?), (2, before.clone()));
    let further = client.get("Ingress", &before[1]).await?;
    assert_eq!(further["metadata"]["annotations"]["nginx.ingress.kubernetes.io/rewrite-target"], "/api$1$2");

    let only_rewriting = spec("/api").replace("{path: /}, ", "");
    expose(&client, "a", &only_rewriting, "True").await?;
    assert_eq!(names(&client, "Ingress").await?, before[1..]);

    client.patch("Ingress", &before[1], "metadata: {annotations: {example.com/auth: sso}}").await?;
    client.patch_status("Ingress", &before[1], "loadBalancer: {ingress: [{ip: 192.0.2.7}]}").await?;
    client.wait_condition("Exposure", "a", "Accepted", "True").await?;
    let held = expose(&client, "a", &spec("/api"), "Unsupported").await?;
    assert!(ready_message(&held).contains("example.com/auth"));
    client.patch("Ingress", &before[1], "metadata: {annotations: {example.com/auth: null}}").await?;

    apply_class(&client, "NS", &class("two")).await?;
    client.wait_for("Ingress", "a", |ingress| ingress["spec"]["ingressClassName"] == "two").await.map(drop)
}

#[tokio::test]
async fn align_only_moves_our_paths_and_nothing_else() -> Result<()> {
    let (plane, client) = shared().await?;
    let (old, new) = (format!("old.{}.test", client.namespace()), format!("new.{}.test", client.namespace()));
    let align = |hosts: &str| with_routes(&format!("{{name: shared, alignOnly: true, hosts: [{hosts}]}}"));
    expose(&client, "a", &align(""), "RouteNotFound").await?;
    let bucket = json!({"path": "/b", "pathType": "Prefix", "backend": {"resource": {"apiGroup": "example.com", "kind": "Bucket", "name": "a"}}});
    let spec = |rules: Value, hosts: &[&String]| json!({"defaultBackend": path("/", "a")["backend"], "rules": rules, "tls": [{"hosts": hosts, "secretName": "s"}]});
    let rules = json!([{"host": "bare.test"}, {"host": old, "http": {"paths": [path("/a", "a"), bucket]}}]);
    let theirs = json!({"kind": "Ingress", "metadata": {"name": "shared", "annotations": {"x": "y"}}, "spec": spec(rules, &[&old])});
    let created = client.create(theirs).await?;
    let found = client.wait_condition("Exposure", "a", "Ready", "True").await?;
    assert_eq!(
        (&found["status"]["routes"][0]["hosts"], &found["status"]["url"]),
        (&json!([old]), &json!(format!("https://{old}")))
    );
    assert_eq!(client.get("Ingress", "shared").await?, created);

    expose(&client, "a", &align(&new), "True").await?;
    let aligned = client.get("Ingress", "shared").await?;
    let rules = json!([
        {"host": "bare.test"},
        {"host": old, "http": {"paths": [bucket]}},
        {"host": new, "http": {"paths": [path("/a", "a")]}},
    ]);
    assert_eq!(aligned["spec"], spec(rules, &[&old, &new]));
    for field in ["labels", "annotations", "ownerReferences"] {
        assert_eq!(aligned["metadata"][field], created["metadata"][field]);
    }
    assert_no_writes(plane, &client, plane.audit().mark()?).await?;

    client.patch("Ingress", "shared", json!({"spec": created["spec"]})).await?;
    client.wait_for("Ingress", "shared", |ingress| ingress["spec"] == aligned["spec"]).await?;
    client.patch("Ingress", "shared", "spec: {rules: null}").await?;
    client.wait_condition("Exposure", "a", "Ready", "RouteNotFound").await?;
    expose(&client, "a", &with_routes(""), "True").await?;
    assert_eq!(names(&client, "Ingress").await?, ["shared"]);
    Ok(())
}
