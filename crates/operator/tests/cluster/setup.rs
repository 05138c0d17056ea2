//! The values and the Gateways under `examples/`.

use anyhow::Result;
use portico_testbed::{Crds, Manifest, Nginx, Provider, Scratch, Traefik, TraefikBuilder};
use serde_json::{Value, json};

use crate::{
    commands::run,
    moving::{ELSEWHERE, GATEWAY, Move, ingress, with_tls},
    support::{ROOT, own_plane},
};

fn example(path: &str) -> Result<Vec<Value>> {
    std::fs::read_to_string(format!("{ROOT}/examples/{path}"))?.documents()
}

/// Each value by its dotted path.
fn flatten(path: &str, value: &Value, all: &mut Vec<(String, Value)>) {
    match value.as_object() {
        Some(fields) => {
            fields.iter().for_each(|(name, value)| flatten(&format!("{path}.{name}"), value, all));
        }
        None => all.push((path.trim_start_matches('.').to_owned(), value.clone())),
    }
}

/// As the chart would start it with our values.
fn traefik() -> Result<TraefikBuilder> {
    let mut values = Vec::new();
    flatten("", &example("traefik/values.yaml")?[0], &mut values);
    let (mut providers, mut arguments) = (vec![Provider::Ingress], Vec::new());
    for (path, value) in values {
        match (&*path, value) {
            ("providers.kubernetesIngress.enabled", Value::Bool(false)) => {
                providers.retain(|provider| *provider != Provider::Ingress);
            }
            ("providers.kubernetesGateway.enabled", Value::Bool(true)) => providers.push(Provider::Gateway),
            ("providers.kubernetesCRD.enabled", Value::Bool(true)) => {
                arguments.push("--providers.kubernetescrd.allowEmptyServices=true".to_owned());
            }
            (path, Value::String(text)) if path.starts_with("ports.") => {
                arguments.push(format!("--{}={text}", path.replacen("ports", "entryPoints", 1)));
            }
            // These only decide on other objects.
            ("ingressClass.enabled" | "gateway.enabled" | "service.spec.externalTrafficPolicy", _) => {}
            (path, value) => panic!("say which argument stands for {path}: {value}"),
        }
    }
    Ok(arguments.iter().fold(Traefik::builder(&providers), |traefik, argument| traefik.arg(argument)))
}

#[tokio::test]
async fn with_our_values_and_gateway_traefik_passes_verify() -> Result<()> {
    let mut site = Move::start_with(traefik()?).await?;
    site.old = Some(Nginx::builder().watch_without_class().start(&site.plane).await?);
    let mut gateway = example("traefik/gateway.yaml")?.remove(0);
    for (place, usual, address) in [(0, 8000, site.new.http_address()), (1, 8443, site.new.https_address())] {
        let port = &mut gateway["spec"]["listeners"][place]["port"];
        assert_eq!(std::mem::replace(port, address.port().into()), usual);
    }
    if !Crds::are_upstream() {
        // Stand-ins set no defaults, and Traefik needs these.
        let tls = &mut gateway["spec"]["listeners"][1]["tls"];
        tls["mode"] = "Terminate".into();
        json_patch::merge(&mut tls["certificateRefs"][0], &json!({"group": "", "kind": "Secret"}));
    }
    site.infra.delete(GATEWAY, "edge").await?;
    site.infra.apply(site.authority.server(&["classless.example"])?.secret("default-certificate")).await?;
    site.infra.apply(gateway).await?;
    let labels = "metadata: {labels: {app.kubernetes.io/name: ingress-nginx}}";
    site.infra.in_namespace("ingress-nginx").patch("ConfigMap", "ingress-nginx-controller", labels).await?;

    let shop = site.tenant().await?;
    shop.client.apply(site.authority.server(&["upload.example"])?.secret("own")).await?;
    let mut classless = ingress("classless", "classless.example", "/=app", ELSEWHERE);
    classless["spec"]["ingressClassName"].take();
    let upload = with_tls(ingress("upload", "upload.example", "/=app", "proxy-body-size: 1g"), "own");
    shop.client.apply(vec![classless, upload]).await?;
    let default = "metadata: {annotations: {ingressclass.kubernetes.io/is-default-class: 'true'}}";
    shop.client.patch("IngressClass", "nginx", default).await?;

    let mut class = run(&shop.client, "import -A --follow", "").await?.success()?.documents()?.remove(0);
    assert_eq!(
        class["spec"]["gateway"],
        json!({"name": "edge", "namespace": "infra", "httpListener": "web", "httpsListener": "websecure"})
    );
    class["spec"]["gateway"]["clientAddress"] = "Preserved".into();
    shop.client.apply(class).await?;
    for host in ["upload.example", "classless.example"] {
        shop.wait_move(host, |status| status["phase"] == "Unverified").await?;
    }
    site.old().settle().await?;
    let scratch = Scratch::new()?;
    let roots = scratch.write("roots.pem", site.authority.certificate())?;
    site.verify(&shop.client, &format!("--ca-file {}", roots.display())).await?.success()?;
    run(&shop.client, "status --hosts --wait --timeout 1m", "").await?.success().map(drop)
}

#[tokio::test]
async fn the_objects_for_envoy_gateway_fit_its_schemas() -> Result<()> {
    let plane = own_plane(&[Crds::GatewayApi1_5, Crds::EnvoyGateway]).await?;
    let infra = plane.admin()?.create_namespace("infra").await?;
    infra
        .kubectl(&[
            "apply",
            "--validate=strict",
            "-f",
            &format!("{ROOT}/examples/envoy-gateway/gateway.yaml"),
        ])
        .await?;
    let policy = infra.get("ClientTrafficPolicy", "edge").await?;
    assert_eq!(policy["spec"]["headers"]["withUnderscoresAction"], "DropHeader");
    Ok(())
}
