use anyhow::Result;
use portico_testbed::{ApiError, ApiRequest, ControlPlane, User};
use serde_json::json;

fn code(error: &anyhow::Error) -> Option<u16> {
    error.downcast_ref::<ApiError>().map(|error| error.code)
}

#[tokio::test]
async fn objects_are_written_read_and_deleted() -> Result<()> {
    let client = ControlPlane::shared().await?.admin()?.fresh_namespace().await?;
    let service = "{kind: Service, metadata: {name: a}, spec: {type: LoadBalancer, ports: [{port: 80}]}}";
    client.create(service).await?;
    assert_eq!(code(&client.create(service).await.unwrap_err()), Some(409));

    client.as_manager("other").apply("{kind: Service, metadata: {name: a, labels: {x: one}}}").await?;
    client.patch("Service", "a", json!({"metadata": {"labels": {"z": "two"}}})).await?;
    client.json_patch("Service", "a", "[{op: replace, path: /spec/ports/0/port, value: 81}]").await?;
    client.patch_status("Service", "a", "loadBalancer: {ingress: [{hostname: lb}]}").await?;
    let live = client.get("Service", "a").await?;
    assert_eq!(live["metadata"]["labels"], json!({"x": "one", "z": "two"}));
    assert_eq!(live["metadata"]["managedFields"][0]["manager"], "other");
    assert_eq!(live["spec"]["ports"][0]["port"], 81);
    assert_eq!(live["status"]["loadBalancer"]["ingress"][0]["hostname"], "lb");
    assert_eq!(client.list_labelled("Service", "x in (one)").await?.len(), 1);
    assert_eq!(client.list_labelled("Service", "x=two").await?.len(), 0);
    assert_eq!(client.kubectl(&["get", "services", "-o", "name"]).await?, "service/a\n");

    assert!(client.delete("Service", "a").await?);
    client.wait_gone("Service", "a").await?;
    assert!(!client.delete("Service", "a").await?);
    Ok(())
}

#[tokio::test]
async fn the_audit_log_has_each_request_of_a_user_under_rbac() -> Result<()> {
    let plane = ControlPlane::shared().await?;
    let admin = plane.admin()?.fresh_namespace().await?;
    let user = User::service_account(admin.namespace(), "robot");
    let robot = plane.client(&user)?.in_namespace(admin.namespace());
    assert_eq!(code(&robot.list("ConfigMap").await.unwrap_err()), Some(403));
    admin.kubectl(&["create", "role", "maps", "--verb=create,list", "--resource=configmaps"]).await?;
    let account = format!("--serviceaccount={}:robot", admin.namespace());
    admin.kubectl(&["create", "rolebinding", "maps", "--role=maps", &account]).await?;
    portico_testbed::eventually("the role to count", || robot.list("ConfigMap")).await?;

    let audit = plane.audit();
    for round in 0..20 {
        let (mark, name) = (audit.mark()?, format!("map-{round}"));
        robot.create(json!({"kind": "ConfigMap", "metadata": {"name": name}})).await?;
        robot.delete("ConfigMap", &name).await.unwrap_err();
        let writes: Vec<_> = audit.writes(&user, mark).await?.iter().map(ToString::to_string).collect();
        let object = format!("configmaps {}/{name}", admin.namespace());
        assert_eq!(writes, [format!("create {object} 201"), format!("delete {object} 403")]);
    }
    let mark = audit.mark()?;
    robot.list("ConfigMap").await?;
    let reads = audit.reads(&user, mark).await?;
    assert_eq!(reads.last().map(ApiRequest::action).as_deref(), Some("list configmaps"));
    Ok(())
}

#[tokio::test]
async fn data_survives_a_restart_and_garbage_is_collected() -> Result<()> {
    let plane = ControlPlane::start().await?;
    let client = plane.admin()?;
    let owner = client.create("{kind: ConfigMap, metadata: {name: owner}}").await?;
    let owner =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": owner["metadata"]["uid"]});
    client
        .create(json!({"kind": "Secret", "metadata": {"name": "child", "ownerReferences": [owner]}}))
        .await?;

    plane.stop_api_server();
    assert!(client.get("Secret", "child").await.is_err());
    plane.start_api_server().await?;
    plane.start_garbage_collector().await?;
    client.get("Secret", "child").await?;
    client.delete("ConfigMap", "owner").await?;
    client.wait_gone("Secret", "child").await?;

    let folder = plane.folder().to_owned();
    drop(plane);
    assert!(!folder.exists());
    Ok(())
}

#[tokio::test]
async fn a_failed_start_quotes_the_log() {
    let error = ControlPlane::builder().api_server_arg("--no-such-flag").start().await.unwrap_err();
    assert!(error.to_string().contains("unknown flag: --no-such-flag"), "{error}");
}
