//! Reading certificates, and shaking hands with them.

use anyhow::{Context, Result, ensure};
use base64::{Engine, engine::general_purpose::STANDARD};
use portico_testbed::{Backend, Client, Identity, Process, Program, Request, eventually, until};
use serde_json::{Value, json};
use x509_parser::prelude::{GeneralName, X509Certificate};

pub(crate) const BETA: &str = "service.beta.openshift.io";
pub(crate) const ALPHA: &str = "service.alpha.openshift.io";

/// One key of a Secret, or "".
pub(crate) fn data(secret: &Value, key: &str) -> String {
    String::from_utf8(STANDARD.decode(secret["data"][key].as_str().unwrap_or_default()).unwrap()).unwrap()
}

pub(crate) fn encoded(text: &str) -> String {
    STANDARD.encode(text)
}

pub(crate) fn annotation<'a>(object: &'a Value, prefix: &str, name: &str) -> &'a str {
    object["metadata"]["annotations"][format!("{prefix}/{name}")].as_str().unwrap_or_default()
}

pub(crate) fn leaf<T>(secret: &Value, read: impl FnOnce(&X509Certificate<'_>) -> T) -> Option<T> {
    let block = pem::parse(data(secret, "tls.crt")).ok()?;
    Some(read(&x509_parser::parse_x509_certificate(block.contents()).ok()?.1))
}

/// The certificate's names, with `NS` for the Secret's namespace.
pub(crate) fn names(secret: &Value) -> String {
    let list = |leaf: &X509Certificate<'_>| {
        let all = leaf.subject_alternative_name().unwrap().unwrap().value.general_names.iter();
        all.map(|name| if let GeneralName::DNSName(name) = name { *name } else { "?" })
            .collect::<Vec<_>>()
            .join(" ")
    };
    leaf(secret, list).unwrap_or_default().replace(secret["metadata"]["namespace"].as_str().unwrap(), "NS")
}

pub(crate) async fn wait_names(client: &Client, secret: &str, expected: &str) -> Result<Value> {
    client.wait_for("Secret", secret, |secret| names(secret) == expected).await
}

/// Waits until the Secret holds another certificate than in `old`.
pub(crate) async fn wait_reissued(client: &Client, old: &Value) -> Result<Value> {
    let name = old["metadata"]["name"].as_str().unwrap();
    client
        .wait_for("Secret", name, |new| {
            !names(new).is_empty() && data(new, "tls.crt") != data(old, "tls.crt")
        })
        .await
}

/// A Service that asks for the Secret `<name>-tls`.
pub(crate) fn service(name: &str) -> Value {
    let annotations = json!({format!("{BETA}/serving-cert-secret-name"): format!("{name}-tls")});
    json!({"kind": "Service", "metadata": {"name": name, "annotations": annotations}, "spec": {"ports": [{"port": 443}]}})
}

/// Applies a Service, and gives its Secret once the Service says who signed.
pub(crate) async fn certified(client: &Client, service: Value) -> Result<Value> {
    let service = client.apply(service).await?;
    let is_signed = |service: &Value| !annotation(service, BETA, "serving-cert-signed-by").is_empty();
    client.wait_for("Service", service["metadata"]["name"].as_str().unwrap(), is_signed).await?;
    let named = [BETA, ALPHA].map(|prefix| annotation(&service, prefix, "serving-cert-secret-name")).concat();
    client.get("Secret", &named).await
}

/// The service CA's bundle, as the ConfigMap `trust` has it.
pub(crate) async fn bundle(client: &Client) -> Result<String> {
    client
        .apply(format!(
            "{{kind: ConfigMap, metadata: {{name: trust, annotations: {{{BETA}/inject-cabundle: 'true'}}}}}}"
        ))
        .await?;
    wait_bundle(client, |bundle| !bundle.is_empty()).await
}

pub(crate) async fn wait_bundle(client: &Client, accept: impl Fn(&str) -> bool) -> Result<String> {
    let read = || async {
        Ok(client.get("ConfigMap", "trust").await?["data"]["service-ca.crt"]
            .as_str()
            .unwrap_or_default()
            .to_owned())
    };
    until("the bundle", read, |bundle| accept(bundle)).await
}

/// Waits for an Event of this reason whose note has `words`.
pub(crate) async fn wait_event(client: &Client, reason: &str, words: &str) -> Result<()> {
    eventually(&format!("the Event {reason}: {words}"), || async {
        let events = client.list("Event").await?;
        let said: Vec<_> =
            events.iter().map(|event| format!("{} {}", event["reason"], event["message"])).collect();
        ensure!(said.iter().any(|event| event.contains(reason) && event.contains(words)), "saw {said:#?}");
        Ok(())
    })
    .await
}

pub(crate) async fn openssl(arguments: &[&str]) -> Result<String> {
    Process::output(Program::OpenSsl.command().await?.args(arguments)).await?.success()
}

/// Serves the Secret's certificate, and connects as a client that trusts `roots` and asks for `host`: first
/// with rustls, then with OpenSSL in strict mode.
pub(crate) async fn handshake(secret: &Value, roots: &str, host: &str) -> Result<()> {
    let host = host.replace("NS", secret["metadata"]["namespace"].as_str().unwrap());
    let identity = Identity { certificate: data(secret, "tls.crt"), key: data(secret, "tls.key") };
    let server = Backend::start("tls", ([127, 0, 0, 1], 0).into(), Some(&identity))?;
    Request::get(server.address(), "/").host(&host).trusting(roots).send().await.context("rustls")?;
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, roots)?;
    let (address, file) = (server.address().to_string(), file.path().to_str().unwrap());
    let strict =
        ["-x509_strict", "-verify_return_error", "-purpose", "sslserver", "-no-CApath", "-no-CAstore"];
    let connect = ["s_client", "-connect", &address, "-CAfile", file, "-verify_hostname", &host];
    let said = openssl(&[&connect[..], &strict].concat()).await?;
    ensure!(said.contains("Verification: OK"), "{said}");
    Ok(())
}

/// Fails if `text` has a line of the Secret's key, plain or as the API encodes it.
pub(crate) fn assert_no_key(text: &str, secret: &Value) {
    let key = data(secret, "tls.key");
    assert!(!text.contains("PRIVATE KEY") && !text.contains(key.lines().nth(2).unwrap()));
    assert!(!text.contains(&encoded(&key)[80..140]));
}
