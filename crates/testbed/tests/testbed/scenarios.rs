//! The test bed's nginx against what ingress-nginx's own tests expect of it.

use anyhow::Result;
use portico_testbed::{Authority, ControlPlane, Installed, Nginx, Scenario};
use serde_json::json;

#[tokio::test]
async fn nginx_answers_as_ingress_nginx_does_in_its_own_tests() -> Result<()> {
    let (plane, authority) = (ControlPlane::builder().start().await?, Authority::new()?);
    let admin = plane.admin()?.create_namespace("ingress-nginx").await?;
    let nginx = Nginx::builder().without_status().start(&plane).await?;
    let (mut count, mut misses) = (0, Vec::new());
    for round in Scenario::rounds()? {
        let metadata = json!({"name": "ingress-nginx-controller"});
        admin.apply(json!({"kind": "ConfigMap", "metadata": metadata, "data": round[0].settings})).await?;
        let installs = round.iter().map(|scenario| scenario.install(&admin, &authority));
        let installed = futures::future::try_join_all(installs).await?;
        nginx.settle().await?;
        for scenario in &round {
            for check in &scenario.checks {
                let answer = check.request(nginx.http_address(), nginx.https_address()).send().await?;
                if let Err(miss) = check.judge(&answer) {
                    misses.push(format!("{check}: {miss} ({})", scenario.upstream));
                }
                count += 1;
            }
        }
        futures::future::try_join_all(installed.into_iter().map(Installed::remove)).await?;
    }
    assert!(misses.is_empty(), "{} of {count}:\n{}", misses.len(), misses.join("\n"));
    assert!(count >= 150, "only {count} requests");
    println!("{count} requests");
    Ok(())
}
