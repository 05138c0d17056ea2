//! Certificates beside a problem, in someone else's hands, and between issuers.

use std::time::Duration;

use anyhow::{Result, ensure};
use portico_testbed::{Authority, Crds, until};
use serde_json::{Value, json};

use crate::{
    cert_support::{annotation, bundle, data, encoded, wait_event, wait_names, wait_reissued},
    idle::holds_until_idle,
    refusals::{refuse, relent},
    support::{Operator, SYSTEM, apply_class, expose, own_plane, ready_message, wait_quiet, yaml},
};

const CERTIFICATE: &str = "Certificate.cert-manager.io";

#[tokio::test]
async fn a_rotation_reaches_blocked_routes_and_waits_for_a_refused_bundle() -> Result<()> {
    let plane = own_plane(&[Crds::GatewayApi1_5, Crds::OpenShift]).await?;
    let (client, _operator) = (plane.admin()?.fresh_namespace().await?, Operator::start(&plane, &[]).await?);
    let (strict, system) = (plane.admin()?.fresh_namespace().await?, client.in_namespace(SYSTEM));
    let first = bundle(&strict).await?;
    apply_class(&client, "default", "{gateway: {name: edge, httpListener: a, httpsListener: b}}").await?;
    let spec = |port| {
        let route = |via| json!({"name": str::to_lowercase(via), "via": via, "hosts": [format!("{}.test", str::to_lowercase(via))], "protocol": "HTTPS", "tls": {}, "port": port});
        json!({"service": {"ports": [{"port": 443}]}, "servingCert": {}, "routes": [route("Gateway"), route("OpenShift")]}).to_string()
    };
    expose(&client, "a", &spec(443), "True").await?;
    expose(&client, "a", &spec(1), "PortNotFound").await?;
    refuse(&strict, "configmaps", "true", "{kind: ConfigMap, metadata: {name: probe}}").await?;

    system.patch("Secret", "portico-ca", "metadata: {annotations: {portico.dev/rotate: 1h}}").await?;
    wait_event(&strict, "InjectionFailed", "not now").await?;
    let both = data(&system.get("Secret", "portico-ca").await?, "ca-bundle.crt");
    assert_ne!(both, first);
    let copies = || async {
        let config_map =
            client.list_labelled("ConfigMap", "portico.dev/exposure").await?[0]["data"]["ca.crt"].take();
        Ok([config_map, client.list("Route").await?[0]["spec"]["tls"]["destinationCACertificate"].take()])
    };
    until("the copies", copies, |copies| copies.iter().all(|copy| *copy == *both)).await?;
    let has_spread = |ca: &Value| !annotation(ca, "portico.dev", "waiting-since").is_empty();
    let waits = || async {
        ensure!(!has_spread(&system.get("Secret", "portico-ca").await?), "it went on");
        Ok(())
    };
    holds_until_idle(&system, "the rotation waiting", Duration::from_secs(1), waits).await?;
    relent(&strict).await?;
    portico_testbed::eventually("a write", || {
        strict.patch("ConfigMap", "trust", "metadata: {labels: {try: again}}")
    })
    .await?;
    system.wait_for("Secret", "portico-ca", has_spread).await?;
    assert_eq!(bundle(&strict).await?, both);
    expose(&client, "a", &spec(443).replace("HTTPS", "HTTP"), "True").await?;
    assert_eq!(client.list("Route").await?[0]["spec"]["tls"].get("destinationCACertificate"), None);
    wait_quiet(&plane, &client).await
}

#[tokio::test]
async fn a_secret_that_holds_a_users_key_is_left_to_them() -> Result<()> {
    let plane = own_plane(&[]).await?;
    let (client, operator) = (plane.admin()?.fresh_namespace().await?, Operator::start(&plane, &[]).await?);
    let ingress = "{kind: Ingress, metadata: {name: a, annotations: {cert.gardener.cloud/purpose: managed}}, \
                   spec: {rules: [{host: a.test}], tls: [{hosts: [a.test], secretName: theirs}, {hosts: [b.test], secretName: ours}]}}";
    client.apply(ingress).await?;
    wait_names(&client, "theirs", "a.test").await?;
    wait_names(&client, "ours", "b.test").await?;
    drop(operator);
    let own = Authority::new()?.server(&["a.test"])?;
    let content = json!({"data": {"tls.crt": encoded(&own.certificate), "tls.key": encoded(&own.key)}});
    client.patch("Secret", "theirs", content).await?;
    client.patch("Ingress", "a", "metadata: {annotations: null}").await?;

    let _operator = Operator::start(&plane, &[]).await?;
    client.wait_gone("Secret", "ours").await?;
    let left = client
        .wait_for("Secret", "theirs", |secret| annotation(secret, "portico.dev", "requested-by").is_empty())
        .await?;
    assert_eq!((data(&left, "tls.key"), &left["metadata"]["ownerReferences"]), (own.key, &Value::Null));
    Ok(())
}

#[tokio::test]
async fn a_secret_passes_to_cert_manager_and_back_in_place() -> Result<()> {
    let plane = own_plane(&[Crds::CertManager]).await?;
    let (client, _operator) = (plane.admin()?.fresh_namespace().await?, Operator::start(&plane, &[]).await?);
    let spec = |issue| {
        format!(
            "{{service: {{ports: [{{port: 80}}]}}, routes: [{{hosts: [a.test], tls: {{secretName: edge, issue: {issue}}}}}]}}"
        )
    };
    apply_class(&client, "default", "via: Ingress").await?;
    expose(&client, "a", &spec(true), "True").await?;
    let uid = client.get("Secret", "edge").await?["metadata"]["uid"].take();

    // What cert-manager does with --enable-certificate-owner-ref.
    let hand_over = async || {
        apply_class(&client, "default", "issuer: {certManager: {name: ca1, kind: ClusterIssuer}}").await?;
        let certificate = client.wait_exists(CERTIFICATE, "edge").await?;
        assert_eq!(certificate["spec"]["privateKey"], yaml("{rotationPolicy: Always}"));
        assert_eq!(
            annotation(&client.get("Secret", "edge").await?, "cert-manager.io", "issuer-name"),
            "portico"
        );
        let issued = Authority::new()?.server(&["a.test"])?;
        let owner = json!({"apiVersion": "cert-manager.io/v1", "kind": "Certificate", "name": "edge", "controller": true, "uid": certificate["metadata"]["uid"]});
        let mut secret = issued.secret("edge");
        secret["metadata"]["ownerReferences"] = json!([owner]);
        secret["metadata"]["annotations"] =
            json!({"cert-manager.io/issuer-name": "ca1", "cert-manager.io/certificate-name": "edge"});
        client.as_manager("cert-manager").apply(secret).await
    };
    let theirs = hand_over().await?;
    let failed = "conditions: [{type: Ready, status: 'True'}, {type: Issuing, status: 'False', reason: Failed, message: denied}]";
    client.patch_status(CERTIFICATE, "edge", failed).await?;
    assert!(
        ready_message(&client.wait_condition("Exposure", "a", "Ready", "Rejected").await?)
            .ends_with("denied")
    );
    wait_quiet(&plane, &client).await?;

    apply_class(&client, "default", "via: Ingress").await?;
    wait_reissued(&client, &theirs).await?;
    client.wait_gone(CERTIFICATE, "edge").await?;
    client.wait_condition("Exposure", "a", "Ready", "True").await?;
    let ours = client.get("Secret", "edge").await?["metadata"].take();
    assert_eq!((&ours["uid"], ours["ownerReferences"].as_array().unwrap().len()), (&uid, 1));
    assert_eq!(ours["ownerReferences"][0]["kind"], "Exposure");

    let theirs = hand_over().await?;
    expose(&client, "a", &spec(false), "True").await?;
    client.wait_gone(CERTIFICATE, "edge").await?;
    let left =
        client.wait_for("Secret", "edge", |secret| secret["metadata"]["ownerReferences"].is_null()).await?;
    assert_eq!(left["data"], theirs["data"]);
    Ok(())
}
