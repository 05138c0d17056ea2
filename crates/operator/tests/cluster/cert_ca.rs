//! The CA: made once, rotated, supplied, broken, and left to OpenShift.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use portico_testbed::{Client, Mark, eventually, until};
use serde_json::{Value, json};

use crate::{
    cert_support::{
        BETA, annotation, assert_no_key, bundle, certified, data, encoded, handshake, leaf, openssl, service,
        wait_bundle, wait_event, wait_reissued,
    },
    idle::holds_until_idle,
    support::{Operator, SYSTEM, assert_no_writes, expose, install, operator_user, own_plane},
};

const HOST: &str = "db.NS.svc";

fn count(bundle: &str) -> usize {
    bundle.matches("BEGIN CERTIFICATE").count()
}

/// Waits until the step has reached everything, and then moves its wait into the past.
async fn end_wait(system: &Client) -> Result<()> {
    system
        .wait_for("Secret", "portico-ca", |ca| !annotation(ca, "portico.dev", "waiting-since").is_empty())
        .await?;
    let past = "metadata: {annotations: {portico.dev/waiting-since: '2001-01-01T00:00:00Z'}}";
    system.patch("Secret", "portico-ca", past).await.map(drop)
}

#[tokio::test]
async fn replicas_make_one_ca_which_rotates_on_request_through_crashes() -> Result<()> {
    let plane = own_plane(&[]).await?;
    let (client, system) = (plane.admin()?.fresh_namespace().await?, plane.admin()?.in_namespace(SYSTEM));
    let debug = ["--log-level", "debug"];
    let (mut operator, rival) =
        tokio::try_join!(Operator::start(&plane, &debug), Operator::start(&plane, &debug))?;
    let mut stages = vec![(bundle(&client).await?, certified(&client, service("db")).await?)];
    let writes = plane.audit().writes(&operator_user(), Mark::default()).await?;
    assert_eq!(
        writes.iter().filter(|write| write.namespace == SYSTEM && write.code == 201).count(),
        1,
        "{writes:?}"
    );
    drop(rival);

    let mut log = String::new();
    for _ in 0..2 {
        let old = client.get("Secret", "db-tls").await?;
        system.patch("Secret", "portico-ca", "metadata: {annotations: {portico.dev/rotate: 'true'}}").await?;
        let both = wait_bundle(&client, |bundle| count(bundle) == 2).await?;
        log += &operator.process.log();
        operator.process.kill();
        operator = Operator::start(&plane, &debug).await?;
        assert_eq!(client.get("Secret", "db-tls").await?, old);
        stages.push((both.clone(), old.clone()));

        end_wait(&system).await?;
        let new = wait_reissued(&client, &old).await?;
        assert_eq!(bundle(&client).await?, both);
        stages.push((both, new.clone()));

        end_wait(&system).await?;
        let only_new = wait_bundle(&client, |bundle| count(bundle) == 1).await?;
        assert!(handshake(&old, &only_new, HOST).await.is_err());
        stages.push((only_new, new));
    }
    for (index, pair) in stages.windows(2).enumerate() {
        let [(old_bundle, old_secret), (new_bundle, new_secret)] = pair else { unreachable!() };
        handshake(new_secret, old_bundle, HOST)
            .await
            .with_context(|| format!("a lagging client at {index}"))?;
        handshake(old_secret, new_bundle, HOST)
            .await
            .with_context(|| format!("a lagging server at {index}"))?;
    }
    let (ca, secret) = (system.get("Secret", "portico-ca").await?, client.get("Secret", "db-tls").await?);
    let told = format!("{log}{}{:?}", operator.process.log(), client.list_everywhere("Event").await?);
    assert_no_key(&told, &ca);
    assert_no_key(&told, &secret);
    let expiry = |secret: &Value| leaf(secret, |leaf| leaf.validity().not_after.timestamp().to_string());
    for (kind, secret) in [("service-ca", &ca), ("service", &secret)] {
        let series = format!("portico_certificate_expiry_timestamp_seconds{{kind=\"{kind}\"}}");
        operator.wait_metric(&series, expiry(secret).unwrap()).await?;
    }

    let broken = system.patch("Secret", "portico-ca", json!({"data": {"tls.key": encoded("junk")}})).await?;
    wait_event(&system, "Unreadable", "tls.key").await?;
    client.apply(service("late")).await?;
    client
        .wait_for("Service", "late", |late| {
            annotation(late, BETA, "serving-cert-generation-error").contains("cannot be read")
        })
        .await?;
    assert_eq!(
        (system.get("Secret", "portico-ca").await?, &client.get("Secret", "db-tls").await?),
        (broken, &secret)
    );

    system.delete("Secret", "portico-ca").await?;
    let secret = wait_reissued(&client, &secret).await?;
    let roots = wait_bundle(&client, |bundle| bundle != data(&ca, "tls.crt")).await?;
    client.wait_exists("Secret", "late-tls").await?;
    handshake(&secret, &roots, HOST).await
}

/// The Secret of a service CA that has used three fifths of its life.
fn aged_ca() -> Result<Value> {
    let (now, key) = (time::OffsetDateTime::now_utc(), rcgen::KeyPair::generate()?);
    let mut params = rcgen::CertificateParams::default();
    (params.not_before, params.not_after) =
        (now - time::Duration::days(1200), now + time::Duration::days(800));
    params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    params.key_usages = vec![rcgen::KeyUsagePurpose::KeyCertSign];
    let certificate = params.self_signed(&key)?.pem();
    let data = json!({"tls.crt": certificate, "tls.key": key.serialize_pem(), "ca-bundle.crt": certificate});
    let metadata = json!({"name": "portico-ca", "labels": {"portico.dev/ca": "service"}});
    Ok(json!({"kind": "Secret", "type": "kubernetes.io/tls", "metadata": metadata, "stringData": data}))
}

#[tokio::test]
async fn a_ca_past_half_its_life_rotates_by_itself_and_no_lagging_handshake_fails() -> Result<()> {
    let plane = own_plane(&[]).await?;
    let (client, system) = (plane.admin()?.fresh_namespace().await?, plane.admin()?.in_namespace(SYSTEM));
    let first = data(&system.create(aged_ca()?).await?, "tls.crt");
    let _operator = Operator::start(&plane, &[]).await?;
    bundle(&client).await?;
    let both = wait_bundle(&client, |bundle| count(bundle) == 2).await?;
    let old = certified(&client, service("db")).await?;
    tokio::try_join!(handshake(&old, &first, HOST), handshake(&old, &both, HOST))?;

    end_wait(&system).await?;
    let new = wait_reissued(&client, &old).await?;
    end_wait(&system).await?;
    let last = wait_bundle(&client, |bundle| count(bundle) == 1).await?;
    tokio::try_join!(handshake(&new, &both, HOST), handshake(&new, &last, HOST))?;
    assert!(handshake(&old, &last, HOST).await.is_err());
    Ok(())
}

#[tokio::test]
async fn a_supplied_rsa_ca_is_only_read_and_roles_are_enough() -> Result<()> {
    let plane = crate::support::bare_plane().await?;
    let admin = plane.admin()?;
    let (client, home) = (admin.create_namespace("shop").await?, admin.create_namespace("pki").await?);
    install(&plane, "namespaces={shop},caSecret=pki/signing-key").await?;
    let flags = [
        "--namespace=shop",
        "--ca-secret=pki/signing-key",
        "--key-algorithm=rsa",
        "--cluster-domain=k8s.test",
    ];
    let operator = Operator::start(&plane, &flags).await?;
    client.apply(service("db")).await?;
    client
        .wait_for("Service", "db", |db| {
            annotation(db, BETA, "serving-cert-generation-error").contains("does not exist")
        })
        .await?;

    let (key_file, key) =
        (plane.folder().join("ca.key"), openssl(&["genrsa", "-traditional", "2048"]).await?);
    std::fs::write(&key_file, &key)?;
    let request =
        ["req", "-x509", "-days", "2", "-subj", "/CN=openshift-service-serving-signer@1", "-addext"];
    let root = openssl(
        &[&request[..], &["keyUsage=critical,keyCertSign", "-key", key_file.to_str().unwrap()]].concat(),
    )
    .await?;
    let supplied = json!({"kind": "Secret", "metadata": {"name": "signing-key"}, "stringData": {"tls.crt": root, "tls.key": key}});
    let supplied = home.apply(supplied).await?;
    let secret = certified(&client, service("db")).await?;
    assert_eq!(bundle(&client).await?, root);
    assert!(data(&secret, "tls.key").starts_with("-----BEGIN RSA PRIVATE KEY-----"));
    handshake(&secret, &root, "db.NS.svc.k8s.test").await?;
    let expiry = |secret| leaf(secret, |leaf| leaf.validity().not_after);
    assert_eq!(expiry(&secret), expiry(&supplied));
    until("the warning", || async { Ok(operator.process.log()) }, |log| log.contains("does not rotate it"))
        .await?;
    assert!(operator.process.log().contains("ConfigMaps only"));

    // A certificate that is renewed again and again is no fight.
    operator.process.terminate().await?;
    let _operator = Operator::start(&plane, &[flags[0], flags[1], "--cert-lifetime=3s"]).await?;
    let mut brief = certified(&client, service("brief")).await?;
    for _ in 0..2 {
        brief = wait_reissued(&client, &brief).await?;
    }
    let requests = plane.audit().requests(&operator_user(), Mark::default()).await?;
    let astray: Vec<_> = requests
        .iter()
        .filter(|one| one.code == 403 || (one.is_write() && one.namespace != "shop"))
        .collect();
    assert!(astray.is_empty(), "{astray:?}");
    Ok(())
}

#[tokio::test]
async fn it_waits_for_its_namespace_and_steps_aside_for_openshift() -> Result<()> {
    let plane = own_plane(&[]).await?;
    let client = plane.admin()?.fresh_namespace().await?;
    let operator = Operator::start(&plane, &["--system-namespace=late"]).await?;
    expose(&client, "plain", "{service: {ports: [{port: 80}]}}", "True").await?;
    expose(&client, "db", "{service: {ports: [{port: 443}]}, servingCert: {}}", "Pending").await?;
    assert!(operator.process.log().contains("its namespace does not exist"));
    client.create_namespace("late").await?;
    client.wait_condition("Exposure", "db", "Ready", "True").await?;

    // Its Service does not exist, so the API server calls nothing.
    let api = format!(
        "{{kind: APIService, metadata: {{name: v1.metrics.example.com, annotations: {{{BETA}/inject-cabundle: 'true'}}}},
          spec: {{group: metrics.example.com, version: v1, groupPriorityMinimum: 1, versionPriority: 1,
          service: {{namespace: late, name: none}}}}}}"
    );
    client.apply(api).await?;
    let roots = encoded(&bundle(&client).await?);
    client.wait_for("APIService", "v1.metrics.example.com", |api| api["spec"]["caBundle"] == roots).await?;

    client
        .apply(
            "{kind: CustomResourceDefinition, metadata: {name: servicecas.operator.openshift.io}, spec: {
              group: operator.openshift.io, scope: Cluster, names: {kind: ServiceCA, plural: servicecas},
              versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}",
        )
        .await?;
    let served = || operator.metric(r#"portico_api_served{kind="servicecas.operator.openshift.io"}"#);
    until("OpenShift to be noticed", served, |served| *served > 0.0).await?;
    let mark = plane.audit().mark()?;
    client.apply(service("theirs")).await?;
    client.patch("ConfigMap", "trust", "data: {service-ca.crt: theirs}").await?;
    assert_no_writes(&plane, &client, mark).await?;
    expose(&client, "web", "{service: {ports: [{port: 443}]}, servingCert: {}}", "Pending").await?;
    let uid = client.get("Service", "web").await?["metadata"]["uid"].clone();
    let marks = json!({"name": "web-tls", "annotations": {format!("{BETA}/originating-service-uid"): uid}});
    let theirs = client.apply(json!({"kind": "Secret", "metadata": marks})).await?;
    client.wait_condition("Exposure", "web", "Ready", "True").await?;
    let untouched = || async {
        ensure!(client.get("Secret", "web-tls").await? == theirs);
        Ok(())
    };
    holds_until_idle(&client, "OpenShift's Secret", Duration::from_millis(500), untouched).await?;

    client.delete("CustomResourceDefinition", "servicecas.operator.openshift.io").await?;
    eventually("the work to resume", || client.get("Secret", "theirs-tls")).await.map(drop)
}
