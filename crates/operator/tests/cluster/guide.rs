//! The commands of "Moving off ingress-nginx", in order, under continuous requests.

use std::{env, path::Path, process::Command};

use anyhow::Result;
use portico_testbed::{Backend, Crds, Load, Process, Program, Provider, Scratch, Traefik};
use serde_json::json;

use crate::{
    commands::plain_ingress,
    support::{Operator, ROOT, own_plane},
};

#[tokio::test]
async fn every_command_works_and_no_request_fails() -> Result<()> {
    let plane = own_plane(&[Crds::GatewayApi1_5]).await?;
    let _operator = Operator::start(&plane, &[]).await?;
    let traefik = Traefik::start(&plane, &[Provider::IngressNginx, Provider::Gateway]).await?;
    traefik.create_gateway(&plane.admin()?.create_namespace("infra").await?, "edge", None).await?;
    let shop = plane.admin()?.create_namespace("shop").await?;
    shop.create("{kind: Service, metadata: {name: shop}, spec: {ports: [{port: 8080}]}}").await?;
    let _backend = Backend::for_service(&shop, "shop").await?;
    let mut ingress = plain_ingress("shop", "shop.example.com");
    ingress["metadata"]["annotations"] = json!({"nginx.ingress.kubernetes.io/service-upstream": "true"});
    ingress["spec"]["ingressClassName"] = "nginx".into();
    ingress["spec"]["rules"][0]["http"]["paths"][0]["backend"]["service"]["port"]["number"] = 8080.into();
    let before = shop.create(ingress.clone()).await?;
    // That annotation holds the first until the guide releases it; this one moves at once.
    ingress["metadata"] = json!({"name": "blog"});
    ingress["spec"]["rules"][0]["host"] = "blog.example.com".into();
    shop.create(ingress).await?;
    let request = traefik.http("shop.example.com", "/");
    request.wait_backend("shop").await?;
    let load = Load::start(request)?;

    let (scratch, kubectl) = (Scratch::new()?, Program::Kubectl.path().await?);
    let programs =
        [Path::new(env!("CARGO_BIN_EXE_portico")), &kubectl].map(|path| path.parent().unwrap().to_owned());
    let path = env::join_paths(programs.into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap())))?;
    let guide = std::fs::read_to_string(format!("{ROOT}/docs/moving-off-ingress-nginx.md"))?;
    for block in guide.split("```sh\n").skip(1).map(|rest| rest.split_once("```").unwrap().0) {
        let mut shell = Command::new("bash");
        shell.args(["-e", "-o", "pipefail", "-c", block]).current_dir(scratch.path());
        shell.env("PATH", &path).env("HOME", scratch.path()).env("KUBECONFIG", shop.kubeconfig());
        let output = Process::output(&mut shell).await?;
        println!("{block}{}{}", output.stdout, output.stderr);
        assert_eq!(output.status.code(), Some(block.contains("# exits 1").into()), "{block}");
    }

    assert!(shop.list("Exposure").await?.is_empty());
    let (after, twin) = (shop.get("Ingress", "shop").await?, shop.get("HTTPRoute", "shop").await?);
    assert_eq!((&after["metadata"]["uid"], &after["spec"]), (&before["metadata"]["uid"], &before["spec"]));
    for object in [after, twin] {
        assert_eq!(
            (object["metadata"].get("ownerReferences"), object["metadata"].get("labels")),
            (None, None)
        );
    }
    assert_eq!(load.wait_more(10).await?.failures, Vec::<String>::new());
    Ok(())
}
