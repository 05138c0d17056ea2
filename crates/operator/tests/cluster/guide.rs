//! The commands of "Moving off ingress-nginx", in order, under continuous requests.

use std::{env, path::Path, process::Command};

use anyhow::Result;
use portico_testbed::{Backend, Load, Process, Program, Scratch};

use crate::{
    moving::{Move, ingress},
    support::{ROOT, names},
};

#[tokio::test]
async fn every_command_works_and_no_request_fails() -> Result<()> {
    let site = Move::start().await?;
    let labels = "{app.kubernetes.io/name: ingress-nginx}";
    site.infra
        .in_namespace("ingress-nginx")
        .apply(format!("{{kind: ConfigMap, metadata: {{name: controller, labels: {labels}}}}}"))
        .await?;
    let admin = site.plane.admin()?;
    let (shop, blog) = (admin.create_namespace("shop").await?, admin.create_namespace("blog").await?);
    let (mut backends, mut loads, mut before) = (Vec::new(), Vec::new(), Vec::new());
    // That annotation holds the first until the guide releases it.
    for (client, annotations) in [(&shop, "upstream-hash-by: $uri"), (&blog, "")] {
        let (name, host) = (client.namespace(), format!("{}.test", client.namespace()));
        client.create("{kind: Service, metadata: {name: app}, spec: {ports: [{port: 8080}]}}").await?;
        backends.push(Backend::for_service(client, "app").await?);
        before.push(client.create(ingress(name, &host, "/=app", annotations)).await?);
        site.old().http(&host, "/").wait_backend("app").await?;
        loads.push(Load::start(site.old().http(&host, "/"))?);
    }

    let (scratch, kubectl) = (Scratch::new()?, Program::Kubectl.path().await?);
    let programs =
        [Path::new(env!("CARGO_BIN_EXE_portico")), &kubectl].map(|path| path.parent().unwrap().to_owned());
    let path = env::join_paths(programs.into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap())))?;
    let guide = std::fs::read_to_string(format!("{ROOT}/docs/moving-off-ingress-nginx.md"))?;
    for block in guide.split("```sh\n").skip(1).map(|rest| rest.split_once("```").unwrap().0) {
        let mut shell = Command::new("bash");
        // Both proxies report 127.0.0.1, so only their ports tell them apart.
        let script = block
            .replace("portico verify", &format!("portico verify {}", site.addresses()))
            .replace("--wait", "--wait --timeout 1m");
        shell.args(["-e", "-o", "pipefail", "-c", &script]).current_dir(scratch.path());
        shell.env("PATH", &path).env("HOME", scratch.path()).env("KUBECONFIG", shop.kubeconfig());
        let output = Process::output(&mut shell).await?;
        println!("{block}{}{}", output.stdout, output.stderr);
        assert_eq!(output.status.code(), Some(block.contains("# exits 1").into()), "{block}");
    }

    for (client, before) in [&shop, &blog].into_iter().zip(before) {
        let after = client.get("Ingress", client.namespace()).await?;
        assert_eq!(
            (&after["metadata"]["uid"], &after["spec"]),
            (&before["metadata"]["uid"], &before["spec"])
        );
        assert_eq!(after["metadata"].get("ownerReferences"), None);
        site.new.http(&format!("{}.test", client.namespace()), "/").wait_backend("app").await?;
    }
    assert!(names(&blog, "Exposure").await?.is_empty());
    let twin = blog.get("HTTPRoute", "blog").await?;
    assert_eq!((twin["metadata"].get("ownerReferences"), twin["metadata"].get("labels")), (None, None));
    for load in loads {
        assert_eq!(load.wait_past_throttle().await?.failures, Vec::<String>::new());
    }
    Ok(())
}
