//! An Ingress's Certificate passes to its Exposure. The test plays cert-manager and Gardener.

use std::time::Duration;

use anyhow::{Result, ensure};
use portico_testbed::{Client, ControlPlane, Crds, Output};
use serde_json::{Value, json};

use crate::{
    idle::holds_until_idle,
    support::{
        Operator, apply_class, assert_no_writes, expose, judge_route, own_plane, portico, programmed_gateway,
        ready_message, yaml,
    },
};

const CERT_MANAGER: &str = "Certificate.cert-manager.io";
const GARDENER: &str = "Certificate.cert.gardener.cloud";
const ACME: &str = "cert-manager.io/cluster-issuer: acme";
const EDITED: &str = "acme.cert-manager.io/http01-override-ingress-name";
const RETIRE: &str = "spec: {retire: {from: [Ingress], after: 0s}}";

/// A namespace with the Service `app`, and the class `NS`, which has a Gateway that serves.
async fn tenant(plane: &ControlPlane) -> Result<Client> {
    let client = plane.admin()?.fresh_namespace().await?;
    client.apply("{kind: Service, metadata: {name: app}, spec: {ports: [{port: 80}]}}").await?;
    programmed_gateway(&client, &[&format!("*.{}.test", client.namespace())]).await?;
    let gateway = "{name: edge, httpListener: web, httpsListener: tls}";
    apply_class(&client, "NS", &format!("{{ingress: {{}}, sharedCertificate: true, gateway: {gateway}}}"))
        .await?;
    Ok(client)
}

fn hosts(client: &Client) -> [String; 2] {
    ["www", "shop"].map(|name| format!("{name}.{}.test", client.namespace()))
}

async fn create_ingress(client: &Client, name: &str, annotations: &str) -> Result<Value> {
    let backend = json!({"service": {"name": "app", "port": {"number": 80}}});
    let paths = json!([{"path": format!("/{name}"), "pathType": "Prefix", "backend": backend}]);
    let rules = hosts(client).map(|host| json!({"host": host, "http": {"paths": paths}}));
    let spec = json!({"rules": rules, "tls": [{"hosts": hosts(client), "secretName": "edge"}]});
    let metadata = json!({"name": name, "annotations": yaml(&format!("{{{annotations}}}"))});
    client.create(json!({"kind": "Ingress", "metadata": metadata, "spec": spec})).await
}

/// A ready Certificate, as it is made for `ingress`.
async fn create_certificate(client: &Client, kind: &str, ingress: &Value, spec: Value) -> Result<Value> {
    let Value::String(owner) = &ingress["metadata"]["name"] else { unreachable!() };
    let name = if kind == GARDENER { "web-ingress-x7k2p" } else { "edge" };
    let owners = json!([{
        "apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "name": owner,
        "uid": ingress["metadata"]["uid"], "controller": true, "blockOwnerDeletion": true,
    }]);
    let metadata = json!({"name": name, "ownerReferences": owners, "annotations": {EDITED: owner}});
    client.create(json!({"kind": kind, "metadata": metadata, "spec": spec})).await?;
    let ready = if kind == GARDENER { "state: Ready" } else { "conditions: [{type: Ready, status: 'True'}]" };
    client.patch_status(kind, name, ready).await
}

fn shims_spec(client: &Client) -> Value {
    json!({
        "secretName": "edge",
        "dnsNames": hosts(client),
        "issuerRef": {"name": "acme", "kind": "ClusterIssuer", "group": "cert-manager.io"},
        "usages": ["digital signature", "key encipherment"],
        "duration": "2160h0m0s",
    })
}

async fn run(client: &Client, arguments: &[&str]) -> Result<Output> {
    let scope = ["-n", client.namespace(), "--kubeconfig", client.kubeconfig().to_str().unwrap()];
    portico(&[arguments, &scope].concat()).await
}

/// Applies what `import` prints, under the tenant's class. Returns what `diff` said before.
async fn adopt(plane: &ControlPlane, client: &Client) -> Result<String> {
    let mut exposures = portico_testbed::Manifest::documents(&run(client, &["import"]).await?.stdout)?;
    exposures.retain(|object| object["kind"] == "Exposure");
    for exposure in &mut exposures {
        exposure["spec"]["className"] = client.namespace().into();
    }
    let file = plane.folder().join(format!("{}.json", client.namespace()));
    std::fs::write(&file, json!({"apiVersion": "v1", "kind": "List", "items": exposures}).to_string())?;
    let diff = run(client, &["diff", "-f", file.to_str().unwrap()]).await?;
    client.apply(exposures).await?;
    Ok(diff.stdout)
}

/// Accepts the twins of these Exposures, and asks for retirement.
async fn retire(client: &Client, exposures: &[&str]) -> Result<()> {
    for exposure in exposures {
        client.wait_condition("Exposure", exposure, "Ready", "True").await?;
        client.wait_exists("HTTPRoute", exposure).await?;
    }
    for route in crate::support::names(client, "HTTPRoute").await? {
        judge_route(client, &route, "True").await?;
    }
    client.patch("ExposureClass", client.namespace(), RETIRE).await.map(drop)
}

async fn wait_owner(client: &Client, kind: &str, made: &Value, owner: &str) -> Result<Value> {
    let is_owned = |live: &Value| {
        let owners = &live["metadata"]["ownerReferences"];
        owners[0]["kind"].as_str().unwrap_or("none") == owner && owners[1].is_null()
    };
    let live = client.wait_for(kind, made["metadata"]["name"].as_str().unwrap(), is_owned).await?;
    for field in ["uid", "generation"] {
        assert_eq!(live["metadata"][field], made["metadata"][field], "{live}");
    }
    Ok(live)
}

async fn is_held(client: &Client, cause: &str) -> Result<()> {
    client.wait_for("Exposure", "web", |exposure| exposure["status"].to_string().contains(cause)).await?;
    let exists = || async {
        ensure!(client.find("Ingress", "web").await?.is_some());
        Ok(())
    };
    holds_until_idle(client, "the Ingress", Duration::from_secs(2), exists).await
}

fn by_hand(tls: &str) -> String {
    let hosts =
        "hosts: [www.NS.test, shop.NS.test], paths: [{path: /web}], annotations: {gateway: {}, ingress: {}}";
    format!(
        "{{className: NS, adopt: true, serviceRef: {{name: app}}, routes: [{{{hosts}, tls: {{secretName: edge, {tls}}}}}]}}"
    )
}

#[tokio::test]
async fn renewal_survives_a_move() -> Result<()> {
    let plane = own_plane(&[Crds::GatewayApi1_5, Crds::CertManager, Crds::Gardener]).await?;
    let operator = Operator::start(&plane, &[]).await?;
    tokio::try_join!(
        two_ingresses_with_one_certificate(&plane),
        the_default_issuer(&plane),
        gardener(&plane),
        released_by_hand(&plane),
        a_routes_own_issuer(&plane),
    )?;
    operator.process.terminate().await?;

    let _operator = Operator::start(&plane, &["--controllers", "exposure"]).await?;
    let client = tenant(&plane).await?;
    create_ingress(&client, "web", ACME).await?;
    expose(&client, "web", &by_hand(""), "True").await?;
    retire(&client, &["web"]).await?;
    is_held(&client, "run the cert-source controller").await
}

async fn two_ingresses_with_one_certificate(plane: &ControlPlane) -> Result<()> {
    let client = tenant(plane).await?;
    let annotations =
        format!("{ACME}, cert-manager.io/duration: 2160h, acme.cert-manager.io/http01-edit-in-place: 'true'");
    create_ingress(&client, "api", &annotations).await?;
    let ingress = create_ingress(&client, "web", &annotations).await?;
    let made = create_certificate(&client, CERT_MANAGER, &ingress, shims_spec(&client)).await?;
    let diff = adopt(plane, &client).await?;
    assert!(diff.contains("taken over in place") && !diff.contains("would not be ready"), "{diff}");
    assert_eq!(
        wait_owner(&client, CERT_MANAGER, &made, "none").await?["metadata"]["annotations"][EDITED],
        "web"
    );

    retire(&client, &["api", "web"]).await?;
    for name in ["api", "web"] {
        client.wait_gone("Ingress", name).await?;
    }
    assert!(
        wait_owner(&client, CERT_MANAGER, &made, "Exposure").await?["metadata"]["annotations"][EDITED]
            .is_null()
    );
    client.patch("ExposureClass", client.namespace(), "spec: {via: Ingress, retire: null}").await?;
    client.wait_exists("Ingress", "web").await?;
    client.patch("Exposure", "web", "spec: {deletionPolicy: Orphan}").await?;
    wait_owner(&client, CERT_MANAGER, &made, "none").await.map(drop)
}

async fn the_default_issuer(plane: &ControlPlane) -> Result<()> {
    let client = tenant(plane).await?;
    let ingress = create_ingress(&client, "web", "kubernetes.io/tls-acme: 'true'").await?;
    adopt(plane, &client).await?;
    let waiting = client.wait_condition("Exposure", "web", "Ready", "Pending").await?;
    assert!(ready_message(&waiting).contains("no Certificate to take over"), "{waiting}");
    let made = create_certificate(&client, CERT_MANAGER, &ingress, shims_spec(&client)).await?;
    retire(&client, &["web"]).await?;
    client.wait_gone("Ingress", "web").await?;
    wait_owner(&client, CERT_MANAGER, &made, "Exposure").await?;
    client.delete(CERT_MANAGER, "edge").await?;
    client.wait_condition("Exposure", "web", "Ready", "Pending").await?;
    ensure!(client.find("Secret", "edge").await?.is_none(), "the built-in CA stepped in");
    Ok(())
}

async fn gardener(plane: &ControlPlane) -> Result<()> {
    let client = tenant(plane).await?;
    let ingress = create_ingress(
        &client,
        "web",
        "cert.gardener.cloud/purpose: managed, cert.gardener.cloud/issuer: garden",
    )
    .await?;
    let [first, second] = hosts(&client);
    let secret = json!({"name": "edge", "namespace": client.namespace()});
    let spec = json!({"commonName": first, "dnsNames": [second], "issuerRef": {"name": "garden"}, "secretRef": secret});
    let made = create_certificate(&client, GARDENER, &ingress, spec).await?;
    adopt(plane, &client).await?;
    wait_owner(&client, GARDENER, &made, "none").await?;
    let is_withdrawn =
        |live: &Value| live["metadata"]["annotations"]["cert.gardener.cloud/purpose"].is_null();
    client.wait_for("Ingress", "web", is_withdrawn).await?;
    retire(&client, &["web"]).await?;
    client.wait_gone("Ingress", "web").await?;
    assert_eq!(client.list(GARDENER).await?.len(), 1);
    Ok(())
}

async fn released_by_hand(plane: &ControlPlane) -> Result<()> {
    let client = tenant(plane).await?;
    let ingress = create_ingress(&client, "web", ACME).await?;
    let made = create_certificate(&client, CERT_MANAGER, &ingress, shims_spec(&client)).await?;
    expose(&client, "web", &by_hand("issue: true"), "True").await?;
    wait_owner(&client, CERT_MANAGER, &made, "none").await?;
    expose(&client, "web", &by_hand(""), "True").await?;
    wait_owner(&client, CERT_MANAGER, &made, "Ingress").await?;

    retire(&client, &["web"]).await?;
    is_held(&client, "Certificate edge goes with Ingress web").await?;
    assert_no_writes(plane, &client, plane.audit().mark()?).await?;
    client.delete(CERT_MANAGER, "edge").await?;
    is_held(&client, "only Ingress web asks").await?;
    client
        .create(json!({"kind": CERT_MANAGER, "metadata": {"name": "own"}, "spec": shims_spec(&client)}))
        .await?;
    client.wait_gone("Ingress", "web").await
}

async fn a_routes_own_issuer(plane: &ControlPlane) -> Result<()> {
    let client = plane.admin()?.fresh_namespace().await?;
    let spec = |tls: &str| {
        let route = format!("{{hosts: [NS.test], tls: {{secretName: edge, issue: true, {tls}}}}}");
        format!("{{className: NS, service: {{ports: [{{port: 80}}]}}, routes: [{route}]}}")
    };
    let options = "options: {duration: 90d, privateKey: {algorithm: ECDSA, size: 384}}";
    let own = &spec(&format!("issuer: {{certManager: {{name: acme, kind: ClusterIssuer}}}}, {options}"));
    apply_class(&client, "NS", "{allow: {issuers: [Issuer/*]}}").await?;
    let refused = expose(&client, "web", own, "NotAllowed").await?;
    assert!(ready_message(&refused).contains("ClusterIssuer/acme"), "{refused}");
    let refused = expose(&client, "web", &spec(options), "Unsupported").await?;
    assert!(ready_message(&refused).contains("options.duration"), "{refused}");
    expose(&client, "web", &spec("options: {privateKey: {algorithm: ECDSA, encoding: PKCS8}}"), "True")
        .await?;
    assert!(
        crate::cert_support::data(&client.get("Secret", "edge").await?, "tls.key")
            .contains("BEGIN PRIVATE KEY")
    );

    apply_class(&client, "NS", "{allow: {issuers: [ClusterIssuer/ac*]}}").await?;
    expose(&client, "web", own, "Pending").await?;
    let expected = format!(
        "{{secretName: edge, dnsNames: [{}.test], issuerRef: {{name: acme, kind: ClusterIssuer}}, \
         duration: 2160h0m0s, privateKey: {{algorithm: ECDSA, size: 384, rotationPolicy: Always}}}}",
        client.namespace()
    );
    assert_eq!(client.get(CERT_MANAGER, "edge").await?["spec"], yaml(&expected));
    Ok(())
}
