//! OpenShift's annotations: serving certificates, and the bundle.

use anyhow::Result;
use portico_testbed::Authority;
use serde_json::{Value, json};

use crate::{
    cert_support::{
        ALPHA, BETA, annotation, bundle, certified, data, encoded, handshake, leaf, names, service,
        wait_event, wait_names, wait_reissued,
    },
    support::{assert_no_writes, shared, writes},
};

#[tokio::test]
async fn an_annotated_service_gets_openshifts_secret_in_two_writes() -> Result<()> {
    let (plane, client) = shared().await?;
    let roots = bundle(&client).await?;
    let mark = plane.audit().mark()?;
    let secret = certified(&client, service("db")).await?;
    assert_no_writes(plane, &client, plane.audit().mark()?).await?;
    assert_eq!(writes(plane, &client, mark).await?, ["create secrets", "patch services"]);

    let db = client.get("Service", "db").await?;
    let uid = &db["metadata"]["uid"];
    assert_eq!(
        (&secret["type"], secret["data"].as_object().unwrap().len()),
        (&json!("kubernetes.io/tls"), 2)
    );
    assert_eq!(
        secret["metadata"]["ownerReferences"],
        json!([{"apiVersion": "v1", "kind": "Service", "name": "db", "uid": uid}])
    );
    assert_eq!(annotation(&secret, BETA, "originating-service-uid"), uid);
    assert_eq!(annotation(&secret, BETA, "originating-service-name"), "db");
    assert_eq!(annotation(&secret, "openshift.io", "owning-component"), "service-ca");
    let (expiry, issuer) =
        leaf(&secret, |leaf| (leaf.validity().not_after.timestamp(), leaf.issuer().to_string())).unwrap();
    for prefix in [ALPHA, BETA] {
        assert_eq!(annotation(&secret, prefix, "expiry").parse::<jiff::Timestamp>()?.as_second(), expiry);
        assert_eq!(format!("CN={}", annotation(&db, prefix, "serving-cert-signed-by")), issuer);
    }
    assert_eq!(names(&secret), "db.NS.svc db.NS.svc.cluster.local");
    assert!(data(&secret, "tls.crt").ends_with(&roots));
    handshake(&secret, &roots, "db.NS.svc").await?;
    assert!(handshake(&secret, &roots, "other.NS.svc").await.is_err());

    let mut headless = service("peers");
    headless["spec"]["clusterIP"] = "None".into();
    headless["metadata"]["annotations"] = json!({format!("{ALPHA}/serving-cert-secret-name"): "peers"});
    let secret = certified(&client, headless).await?;
    assert_eq!(
        [ALPHA, BETA].map(|prefix| annotation(&secret, prefix, "originating-service-name")),
        ["peers", ""]
    );
    handshake(&secret, &roots, "pod-0.peers.NS.svc.cluster.local").await?;

    // No name of this one fits in a common name.
    let long = "n".repeat(63);
    let far = client.create_namespace(&format!("{:x<63}", client.namespace())).await?;
    let secret = certified(&far, service(&long)).await?;
    assert_eq!(leaf(&secret, |leaf| leaf.subject().iter().count()), Some(0));
    handshake(&secret, &roots, &format!("{long}.NS.svc")).await
}

#[tokio::test]
async fn the_content_decides_what_is_reissued() -> Result<()> {
    let (plane, client) = shared().await?;
    let roots = bundle(&client).await?;
    let other = certified(&client, service("other")).await?;
    let mut secret = certified(&client, service("db")).await?;
    let host = format!("db.{}.svc", client.namespace());
    let forged = Authority::new()?.server(&[&host, &format!("{host}.cluster.local")])?;
    for damage in [
        json!({"tls.crt": encoded("junk"), "extra": encoded("kept")}),
        json!({"tls.key": other["data"]["tls.key"]}),
        other["data"].clone(),
        json!({"tls.crt": encoded(&forged.certificate), "tls.key": encoded(&forged.key)}),
    ] {
        let damaged = client.patch("Secret", "db-tls", json!({"data": damage})).await?;
        secret = wait_reissued(&client, &damaged).await?;
        handshake(&secret, &roots, &host).await?;
        assert_eq!(data(&secret, "extra"), "kept");
    }

    // A lost mark is put back around the same certificate, and others' marks cost nothing.
    client.patch("Secret", "db-tls", json!({"metadata": {"ownerReferences": null}})).await?;
    let mended = client
        .wait_for("Secret", "db-tls", |secret| secret["metadata"]["ownerReferences"].is_array())
        .await?;
    assert_eq!(mended["data"], secret["data"]);
    let mark = plane.audit().mark()?;
    client.patch("Secret", "db-tls", "metadata: {labels: {backup: daily}}").await?;
    assert_no_writes(plane, &client, mark).await?;

    client.delete("Secret", "db-tls").await?;
    secret = wait_reissued(&client, &secret).await?;
    client.delete("Service", "db").await?;
    let uid = client.apply(service("db")).await?["metadata"]["uid"].clone();
    secret = wait_reissued(&client, &secret).await?;
    assert_eq!(
        secret["metadata"]["ownerReferences"]
            .as_array()
            .unwrap()
            .iter()
            .map(|owner| &owner["uid"])
            .collect::<Vec<_>>(),
        [&uid]
    );
    handshake(&secret, &roots, &host).await
}

#[tokio::test]
async fn a_strangers_secret_is_reported_and_openshifts_is_taken_over_when_it_must_be() -> Result<()> {
    let (plane, client) = shared().await?;
    let theirs =
        client.apply("{kind: Secret, metadata: {name: db-tls}, stringData: {password: mine}}").await?;
    client.apply(service("db")).await?;
    let has_error = |service: &Value| !annotation(service, BETA, "serving-cert-generation-error").is_empty();
    let db = client.wait_for("Service", "db", has_error).await?;
    let uid = db["metadata"]["uid"].as_str().unwrap();
    for prefix in [ALPHA, BETA] {
        let expected =
            format!("secret {}/db-tls does not have corresponding service UID {uid}", client.namespace());
        assert_eq!(annotation(&db, prefix, "serving-cert-generation-error"), expected);
        assert_eq!(annotation(&db, prefix, "serving-cert-generation-error-num"), "1");
    }
    assert_no_writes(plane, &client, plane.audit().mark()?).await?;
    assert_eq!(client.get("Secret", "db-tls").await?, theirs);
    client.delete("Secret", "db-tls").await?;
    client.wait_for("Service", "db", |service| !has_error(service)).await?;
    let secret = client.get("Secret", "db-tls").await?;

    // A second Service that names it loses, and goes on losing.
    let mut rival = service("rival");
    rival["metadata"]["annotations"] = service("db")["metadata"]["annotations"].clone();
    client.apply(rival.clone()).await?;
    client.wait_for("Service", "rival", has_error).await?;
    assert_eq!(client.get("Secret", "db-tls").await?, secret);

    rival["metadata"]["annotations"][format!("{BETA}/serving-cert-secret-name")] = "Not/A_Name".into();
    client.apply(rival).await?;
    client
        .wait_for("Service", "rival", |rival| rival.to_string().contains("no Secret can have that name"))
        .await?;

    let mark = plane.audit().mark()?;
    let as_openshift_made_it =
        "metadata: {annotations: {portico.dev/requested-by: null, portico.dev/requested-as: null}}";
    client.patch("Secret", "db-tls", as_openshift_made_it).await?;
    assert_no_writes(plane, &client, mark).await?;
    client.patch("Secret", "db-tls", json!({"data": {"tls.crt": encoded("junk")}})).await?;
    let taken = wait_names(&client, "db-tls", "db.NS.svc db.NS.svc.cluster.local").await?;
    assert_eq!(
        annotation(&taken, "portico.dev", "requested-by"),
        format!("Service/{}/db", client.namespace())
    );
    Ok(())
}

#[tokio::test]
async fn a_rival_that_keeps_spoiling_a_secret_is_reported_and_not_chased() -> Result<()> {
    let (_, client) = shared().await?;
    certified(&client, service("db")).await?;
    portico_testbed::eventually("the operator to back off", || async {
        client.patch("Secret", "db-tls", json!({"data": {"tls.crt": encoded("junk")}})).await?;
        let db = client.get("Service", "db").await?;
        anyhow::ensure!(annotation(&db, BETA, "serving-cert-generation-error").contains("keeps reverting"));
        Ok(())
    })
    .await
}

#[tokio::test]
async fn the_bundle_goes_into_each_kind_and_all_else_stays() -> Result<()> {
    let (_, client) = shared().await?;
    let (roots, id) = (bundle(&client).await?, client.namespace());
    let marks = format!("annotations: {{{BETA}/inject-cabundle: 'True'}}");
    client
        .apply(format!("{{kind: ConfigMap, metadata: {{name: mixed, {marks}}}, data: {{colour: blue}}}}"))
        .await?;
    let expected = json!({"colour": "blue", "service-ca.crt": roots});
    client.wait_for("ConfigMap", "mixed", |map| map["data"] == expected).await?;
    client.patch("ConfigMap", "mixed", "data: {service-ca.crt: stale}").await?;
    client.wait_for("ConfigMap", "mixed", |map| map["data"] == expected).await?;
    client
        .apply(format!("{{kind: ConfigMap, metadata: {{name: sealed, {marks}}}, immutable: true}}"))
        .await?;
    wait_event(&client, "InjectionFailed", "immutable").await?;

    // These webhooks match nothing, and this CRD has no objects, so nothing is ever called.
    let config = format!("clientConfig: {{service: {{namespace: {id}, name: hook}}}}");
    for kind in ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"] {
        let hook = |name| {
            format!(
                "{{name: {name}.example.com, {config}, sideEffects: None, admissionReviewVersions: [v1], timeoutSeconds: 7}}"
            )
        };
        let mut made = client
            .apply(format!(
                "{{kind: {kind}, metadata: {{name: {id}, {marks}}}, webhooks: [{}, {}]}}",
                hook("a"),
                hook("b")
            ))
            .await?;
        for hook in made["webhooks"].as_array_mut().unwrap() {
            hook["clientConfig"]["caBundle"] = encoded(&roots).into();
        }
        client.wait_for(kind, id, |live| live["webhooks"] == made["webhooks"]).await?;
    }
    let (kind, name) = ("CustomResourceDefinition", format!("hooks.{id}.example.com"));
    client
        .apply(format!(
            "{{kind: {kind}, metadata: {{name: {name}, {marks}}}, spec: {{group: {id}.example.com, scope: Namespaced,
              names: {{kind: Hook, plural: hooks}},
              versions: [{{name: v1, served: true, storage: true, schema: {{openAPIV3Schema: {{type: object}}}}}}],
              conversion: {{strategy: Webhook, webhook: {{conversionReviewVersions: [v1], {config}}}}}}}}}"
        ))
        .await?;
    client
        .wait_for(kind, &name, |crd| {
            crd["spec"]["conversion"]["webhook"]["clientConfig"]["caBundle"] == encoded(&roots)
        })
        .await?;
    Ok(())
}
