//! An Exposure's `servingCert` and `tls.issue`.

use anyhow::Result;
use portico_testbed::{Backend, Crds, Provider, Traefik};
use serde_json::json;

use crate::{
    cert_support::{bundle, data, encoded, handshake, names, wait_event, wait_names, wait_reissued},
    support::{
        Operator, SYSTEM, apply_class, assert_no_writes, expose, operator_user, own_plane, portico,
        ready_message, shared, writes,
    },
};

#[tokio::test]
async fn serving_cert_works_for_our_service_and_for_anothers() -> Result<()> {
    let (plane, client) = shared().await?;
    let roots = bundle(&client).await?;
    let mark = plane.audit().mark()?;
    expose(&client, "db", "{service: {ports: [{port: 443}]}, servingCert: {}}", "True").await?;
    handshake(&client.get("Secret", "db-tls").await?, &roots, "db.NS.svc").await?;
    client.wait_for("Service", "db", |db| db.to_string().contains("signed-by")).await?;
    let mut all = writes(plane, &client, mark).await?;
    all.sort();
    assert_eq!(all, ["create secrets", "create services", "patch exposures/status", "patch services"]);
    expose(&client, "db", "{service: {ports: [{port: 443}]}}", "True").await?;
    client.wait_gone("Secret", "db-tls").await?;

    let theirs = client.apply("{kind: Service, metadata: {name: old}, spec: {clusterIP: None}}").await?;
    client.apply("{kind: Secret, metadata: {name: ref-tls}}").await?;
    let blocked = expose(&client, "ref", "{serviceRef: {name: old}, servingCert: {}}", "Conflict").await?;
    assert!(ready_message(&blocked).starts_with("spec.servingCert: Secret "), "{blocked}");
    client.delete("Secret", "ref-tls").await?;
    client.wait_condition("Exposure", "ref", "Ready", "True").await?;
    let secret = client.get("Secret", "ref-tls").await?;
    assert_eq!(secret["metadata"]["ownerReferences"][0]["kind"], "Exposure");
    handshake(&secret, &roots, "a.old.NS.svc").await?;
    expose(&client, "ref", "{serviceRef: {name: old}, servingCert: {secretName: renamed}}", "True").await?;
    assert!(client.find("Secret", "ref-tls").await?.is_none());
    assert_eq!(client.get("Service", "old").await?, theirs);
    Ok(())
}

#[tokio::test]
async fn a_routes_certificate_outlives_a_move_and_a_freeze_but_not_the_request() -> Result<()> {
    let (plane, client) = shared().await?;
    let spec =
        |routes: &str| format!("{{className: NS, service: {{ports: [{{port: 80}}]}}, routes: [{routes}]}}");
    let route = |name, more| {
        format!("{{name: {name}, hosts: [{name}.NS.test], tls: {{issue: true, secretName: edge}}, {more}}}")
    };
    let both = |more| spec(&[route("a", ""), route("b", more)].join(", "));
    apply_class(&client, "NS", "{}").await?;
    expose(&client, "shop", &both(""), "True").await?;
    let secret = client.get("Secret", "edge").await?;
    assert_eq!(names(&secret), "a.NS.test b.NS.test");

    expose(&client, "shop", &both("via: OpenShift"), "True").await?;
    expose(&client, "shop", &both("port: 99"), "PortNotFound").await?;
    client.delete("ExposureClass", client.namespace()).await?;
    client.wait_condition("Exposure", "shop", "Ready", "ClassNotFound").await?;
    assert_eq!(client.get("Secret", "edge").await?, secret);
    let spoilt = client.patch("Secret", "edge", json!({"data": {"tls.key": encoded("junk")}})).await?;
    assert_eq!(names(&wait_reissued(&client, &spoilt).await?), "a.NS.test b.NS.test");

    apply_class(&client, "NS", "{}").await?;
    expose(&client, "shop", &spec(&route("a", "")), "True").await?;
    wait_names(&client, "edge", "a.NS.test").await?;
    expose(&client, "rival", &spec(&route("c", "")), "Conflict").await?;
    wait_event(&client, "Conflict", "/shop; name another").await?;
    assert_no_writes(plane, &client, plane.audit().mark()?).await?;
    expose(&client, "shop", &spec("{name: a, hosts: [a.NS.test]}"), "True").await?;
    client.wait_condition("Exposure", "rival", "Ready", "True").await?;
    wait_names(&client, "edge", "c.NS.test").await.map(drop)
}

#[tokio::test]
async fn https_passes_through_traefik_and_a_restart_beside_big_strangers_costs_nothing() -> Result<()> {
    let plane = own_plane(&[Crds::GatewayApi1_5]).await?;
    let client = plane.admin()?.fresh_namespace().await?;
    let operator = Operator::start(&plane, &[]).await?;
    let traefik = Traefik::builder(&[Provider::Ingress]).short_throttle().start(&plane).await?;
    let spec = "{service: {ports: [{port: 8080}]}, routes: [{hosts: [shop.test], tls: {issue: true}}]}";
    expose(&client, "shop", spec, "True").await?;
    let _backend = Backend::for_service(&client, "shop").await?;
    let roots = data(&client.get("Secret", "shop-edge-tls").await?, "ca.crt");
    traefik.https("shop.test", "/").trusting(&roots).wait_backend("shop").await?;
    client.wait_condition("Exposure", "shop", "Accepted", "True").await?;

    // A Gateway verifies an HTTPS backend against the bundle, which follows the CA.
    apply_class(&client, "edge", "{gateway: {name: edge}}").await?;
    let spec = "{className: edge, service: {ports: [{port: 443}]}, servingCert: {}, routes: [{hosts: [db.test], protocol: HTTPS}]}";
    expose(&client, "db", spec, "True").await?;
    let carried = || async {
        anyhow::Ok(
            client.list_labelled("ConfigMap", "portico.dev/exposure=db").await?[0]["data"]["ca.crt"].clone(),
        )
    };
    assert_eq!(carried().await?, bundle(&client).await?);
    let system = client.in_namespace(SYSTEM);
    system.patch("Secret", "portico-ca", "metadata: {annotations: {portico.dev/rotate: 1h}}").await?;
    let ca = system
        .wait_for("Secret", "portico-ca", |ca| {
            ca["metadata"]["annotations"]["portico.dev/waiting-since"].is_string()
        })
        .await?;
    assert_eq!(carried().await?, data(&ca, "ca-bundle.crt"));
    assert_eq!(bundle(&client).await?, data(&ca, "ca-bundle.crt"));
    let file = plane.folder().join("db.yaml");
    std::fs::write(
        &file,
        format!("{{apiVersion: portico.dev/v1alpha1, kind: Exposure, metadata: {{name: db}}, spec: {spec}}}"),
    )?;
    let (file, kubeconfig) = (file.to_str().unwrap(), client.kubeconfig().to_str().unwrap());
    let diff = portico(&["diff", "-f", file, "-n", client.namespace(), "--kubeconfig", kubeconfig]).await?;
    assert_eq!((diff.stdout.as_str(), diff.stderr.as_str()), ("", ""));

    operator.process.terminate().await?;
    let bulk = "x".repeat(900_000);
    client
        .create(json!({"kind": "Secret", "metadata": {"name": "big"}, "stringData": {"bulk": bulk}}))
        .await?;
    client.create(json!({"kind": "ConfigMap", "metadata": {"name": "big"}, "data": {"bulk": bulk}})).await?;
    let mark = plane.audit().mark()?;
    let operator = Operator::start(&plane, &[]).await?;
    operator.wait_passes(2).await?;
    assert_no_writes(&plane, &client, mark).await?;
    let requests = plane.audit().requests(&operator_user(), mark).await?;
    assert!(requests.iter().all(|request| !request.is_write() && request.name != "big"), "{requests:?}");
    Ok(())
}
