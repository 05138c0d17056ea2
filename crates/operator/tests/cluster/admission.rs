//! The server and `render` refuse the same Exposures, and both name the field.

mod agreement;
mod mutations;

use anyhow::Result;
use portico_testbed::{Manifest, Scratch};

use crate::support::{ROOT, portico, shared};

const SERVICE: &str = "service: {ports: [{port: 80}]}";

#[tokio::test]
async fn what_would_fail_later_is_refused_at_admission_and_by_render() -> Result<()> {
    let (_, client) = shared().await?;
    let service = |fields: &str| format!("service: {{{fields}}}");
    let route = |fields: &str| format!("{SERVICE}, routes: [{{{fields}}}]");
    let many_hosts = (0..129).map(|i| format!("h{i}.test")).collect::<Vec<_>>().join(",");
    let hosts = (0..64).map(|i| format!("h{i}.test")).collect::<Vec<_>>().join(",");
    let wide = format!("{{hosts: [{hosts}], paths: [{}]}}", ["{path: /}"; 33].join(","));
    let long_name = "a".repeat(64);
    let cases = [
        ("a", service("ports: [{port: 80}, {port: 80, protocol: TCP}]"), "spec.service.ports"),
        ("a", service("ports: [{port: 80, name: x}, {port: 81, name: x}]"), "spec.service.ports"),
        ("a", service("ports: [{port: 80}, {port: 81, name: 80-tcp}]"), "spec.service.ports"),
        ("a", service("ports: [{port: 0}]"), "spec.service.ports[0].port"),
        ("a", service("ports: [{port: 80, targetPort: '8080'}]"), "targetPort"),
        ("a", service("ports: [{port: 80, targetPort: 70000}]"), "targetPort"),
        ("a", service("ports: [{port: 80, nodePort: 30080}]"), "spec.service.ports"),
        ("a", service("selector: {app: a}"), "spec.service.ports"),
        ("a", service("type: ExternalName, ports: [{port: 80}]"), "spec.service.type"),
        ("a", service("clusterIP: 10.0.0.1, ports: [{port: 80}]"), "spec.service.clusterIP"),
        ("a", service("clusterIP: None, type: NodePort, ports: [{port: 80}]"), "spec.service.clusterIP"),
        ("a", service("externalTrafficPolicy: Local, ports: [{port: 80}]"), "externalTrafficPolicy"),
        (
            "a",
            service("type: LoadBalancer, loadBalancerSourceRanges: [x], ports: [{port: 80}]"),
            "SourceRanges",
        ),
        ("a", service("selector: {app: 'not valid'}, ports: [{port: 80}]"), "spec.service.selector"),
        ("a", service("annotations: {'a b': c}, ports: [{port: 80}]"), "spec.service.annotations"),
        ("1st", SERVICE.to_owned(), "metadata.name"),
        ("a.b", SERVICE.to_owned(), "metadata.name"),
        (&long_name, "serviceRef: {name: a}".to_owned(), "metadata.name"),
        ("a", format!("{SERVICE}, serviceRef: {{name: b}}"), "spec.serviceRef"),
        ("a", "routes: [{hosts: [a.test]}]".to_owned(), "spec.service"),
        ("a", route("hosts: [Shop.test]"), "spec.routes[0].hosts[0]"),
        ("a", route("hosts: ['ns/*']"), "spec.routes[0].hosts[0]"),
        ("a", route("hosts: [10.0.0.1]"), "spec.routes[0].hosts[0]"),
        ("a", route("hosts: [a.test, a.test]"), "spec.routes[0].hosts[1]"),
        ("a", route(&format!("hosts: [{many_hosts}]")), "spec.routes[0].hosts"),
        ("a", format!("{SERVICE}, routes: [{wide}, {wide}]"), "spec.routes"),
        ("a", route("paths: [{path: v1}]"), "spec.routes[0].paths[0].path"),
        ("a", route("paths: [{path: /a/../b}]"), "spec.routes[0].paths[0].path"),
        ("a", route("paths: [{path: '/a; return 200'}]"), "spec.routes[0].paths[0].path"),
        ("a", route("paths: [{path: /a, rewrite: /$host}]"), "spec.routes[0].paths[0].rewrite"),
        ("a", route("timeout: soon"), "spec.routes[0].timeout"),
        ("a", route("alignOnly: true, hosts: [a.test, b.test]"), "spec.routes[0].hosts"),
        ("a", format!("{SERVICE}, adopt: true, clusters: {{selector: {{}}}}"), "spec.clusters"),
    ];
    let folder = Scratch::new()?;
    for (name, spec, field) in cases {
        let text = format!(
            "{{apiVersion: portico.dev/v1alpha1, kind: Exposure, metadata: {{name: {name}}}, spec: {{{spec}}}}}"
        );
        let refusal = format!("{:#}", client.create(&text).await.expect_err(&spec));
        assert!(refusal.contains(field), "{spec}: {refusal}");
        let rendered =
            portico(&["render", "-f", folder.write("case.yaml", &text)?.to_str().unwrap()]).await?;
        assert_eq!((rendered.status.code(), rendered.stdout.as_str()), (Some(2), ""), "{spec}");
        assert!(rendered.stderr.contains(field), "{spec}: {}", rendered.stderr);
    }
    Ok(())
}

#[tokio::test]
async fn an_exposure_at_the_limits_is_admitted() -> Result<()> {
    let (_, client) = shared().await?;
    let ports: Vec<_> = (1..=128)
        .map(|port| serde_json::json!({"port": port, "name": format!("p{port}"), "nodePort": 30_000 + port}))
        .collect();
    let paths: Vec<_> = (0..256).map(|i| serde_json::json!({"path": format!("/p{i}")})).collect();
    let spec = serde_json::json!({
        "className": "never-made",
        "service": {"type": "NodePort", "ports": ports},
        "routes": [{"hosts": ["limits.test"], "port": 1, "paths": paths}],
    });
    crate::support::expose(&client, "big", &spec.to_string(), "ClassNotFound").await.map(drop)
}

#[tokio::test]
async fn the_examples_work_and_kubectl_shows_them() -> Result<()> {
    let (_, client) = shared().await?;
    for file in std::fs::read_dir(format!("{ROOT}/examples"))? {
        let path = file?.path();
        // The folders are for setting a Gateway up, and have their own tests.
        if path.is_dir() {
            continue;
        }
        let text = std::fs::read_to_string(path)?;
        client.apply(&text).await?;
        for exposure in text.documents()?.iter().filter(|document| document["kind"] == "Exposure") {
            client
                .wait_condition("Exposure", exposure["metadata"]["name"].as_str().unwrap(), "Ready", "True")
                .await?;
        }
    }
    let table = client.kubectl(&["get", "expo", "shop"]).await?;
    let words: Vec<_> = table.split_whitespace().collect();
    assert_eq!(
        words[..11],
        [
            "NAME",
            "URL",
            "VIA",
            "READY",
            "ACCEPTED",
            "REASON",
            "AGE",
            "shop",
            "http://shop.example.com",
            "Ingress",
            "True"
        ]
    );
    let explained =
        portico_testbed::eventually("explain", || client.kubectl(&["explain", "expo.spec.routes.hosts"]))
            .await?;
    assert!(explained.contains("hostTemplate"), "{explained}");
    Ok(())
}
