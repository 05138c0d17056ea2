//! An edit takes no path from a live route before another object serves it.

use anyhow::Result;
use portico_testbed::{Client, ControlPlane, Load, condition};
use serde_json::{Value, json};

use crate::{
    moving::Move,
    refusals::{exhaust_quota, refuse, relent, wait_refused},
    support::{
        Operator, apply_class, apply_exposure, assert_no_writes, expose, install, judge_route, names,
        operator_user, ready_message, shared, wait_quiet, yaml,
    },
};

const AN_INGRESS: &str = "{kind: Ingress, metadata: {name: probe}, spec: {rules: [{host: probe.test}]}}";

fn spec(port: &str, routes: &str) -> String {
    format!("{{className: NS, service: {{type: NodePort, ports: [{port}]}}, routes: [{routes}]}}")
}

fn route(name: &str, paths: &str) -> String {
    let paths: Vec<_> = paths.split(' ').map(|path| json!({"path": path})).collect();
    json!({"name": name, "hosts": ["NS.test"], "paths": paths}).to_string()
}

async fn paths_of(client: &Client, name: &str) -> Result<String> {
    let route = client.get("HTTPRoute", name).await?;
    let rules = route["spec"]["rules"].as_array().unwrap().iter();
    Ok(rules.map(|rule| rule["matches"][0]["path"]["value"].as_str().unwrap()).collect::<Vec<_>>().join(" "))
}

#[tokio::test]
async fn paths_come_go_and_are_renamed_under_load_and_no_other_request_fails() -> Result<()> {
    let cluster = Move::start().await?;
    let tenant = cluster.tenant().await?;
    let client = &tenant.client;
    apply_class(client, "NS", &json!({"gateway": cluster.gateway()}).to_string()).await?;
    let with = |name: &str, range: std::ops::Range<i32>, tls: &str| {
        let paths: Vec<_> = range.map(|i| json!({"path": format!("/p{i}")})).collect();
        let route = json!({"name": name, "hosts": ["NS.test"], "paths": paths, "tls": yaml(tls)});
        json!({"className": "NS", "serviceRef": {"name": "app"}, "routes": [route]}).to_string()
    };
    client.apply(cluster.authority.server(&[&tenant.host])?.secret("own")).await?;
    let tls = "{secretName: own, http: Allow}";
    expose(client, "a", &with("a", 0..20, tls), "True").await?;
    let roots = cluster.authority.certificate();
    let mut loads = Vec::new();
    for request in [
        cluster.new.http(&tenant.host, "/p15"),
        cluster.new.http(&tenant.host, "/p16"),
        cluster.new.https(&tenant.host, "/p19").trusting(&roots),
    ] {
        request.wait_backend("app").await?;
        loads.push(Load::start(request)?);
    }
    let first = paths_of(client, "a").await?;
    expose(client, "a", &with("a", -1..20, tls), "True").await?;
    cluster.new.http(&tenant.host, "/p-1").wait_backend("app").await?;
    assert_eq!(paths_of(client, "a").await?, first);

    exhaust_quota(client).await?;
    expose(client, "a", &with("a", -15..20, tls), "Rejected").await?;
    loads[0].wait_more(20).await?;
    relent(client).await?;
    cluster.new.http(&tenant.host, "/p-15").wait_backend("app").await?;
    expose(client, "a", &with("a", 10..20, tls), "True").await?;
    expose(client, "a", &with("b", 10..20, tls), "True").await?;
    assert_eq!(names(client, "HTTPRoute").await?, ["b"]);
    cluster.new.http(&tenant.host, "/p9").wait_status(404).await?;
    for load in loads {
        assert_eq!(load.wait_past_throttle().await?.failures, [""; 0]);
    }
    wait_quiet(&cluster.plane, client).await
}

#[tokio::test]
async fn a_path_leaves_its_object_once_the_next_is_accepted() -> Result<()> {
    let (plane, client) = shared().await?;
    apply_class(&client, "NS", "gateway: {name: edge}").await?;
    let with = |routes: &[(&str, &str)]| {
        spec(
            "{port: 80}",
            &routes.iter().map(|(name, paths)| route(name, paths)).collect::<Vec<_>>().join(","),
        )
    };
    expose(&client, "a", &with(&[("a", "/x /y")]), "True").await?;
    judge_route(&client, "a", "True").await?;
    client.wait_condition("Exposure", "a", "Accepted", "True").await?;

    let typo = with(&[("a", "/x"), ("b", "/y")]).replace(r#""name":"b""#, r#""name":"b","port":1"#);
    expose(&client, "a", &typo, "PortNotFound").await?;
    let waiting = expose(&client, "a", &with(&[("a", "/x"), ("b", "/y")]), "Pending").await?;
    assert_eq!(
        ready_message(&waiting),
        "spec.routes[0]: HTTPRoute a keeps its paths until HTTPRoute b is accepted"
    );
    wait_quiet(plane, &client).await?;
    assert_eq!(paths_of(&client, "a").await?, "/x /y");
    judge_route(&client, "b", "True").await?;
    client.wait_condition("Exposure", "a", "Ready", "True").await?;
    assert_eq!(paths_of(&client, "a").await?, "/x");

    expose(&client, "a", &with(&[("a", "/y"), ("b", "/x")]), "Pending").await?;
    for name in ["a", "b"] {
        judge_route(&client, name, "True").await?;
    }
    client.wait_condition("Exposure", "a", "Ready", "True").await?;
    assert_eq!([paths_of(&client, "a").await?, paths_of(&client, "b").await?], ["/y", "/x"]);

    expose(&client, "a", &with(&[("a", "/y"), ("c", "/x")]), "Pending").await?;
    judge_route(&client, "c", "False").await?;
    client.wait_condition("Exposure", "a", "Ready", "Rejected").await?;
    assert_eq!(names(&client, "HTTPRoute").await?, ["a", "b", "c"]);
    judge_route(&client, "c", "True").await?;
    client.wait_gone("HTTPRoute", "b").await
}

#[tokio::test]
async fn a_fault_halfway_through_a_rename_drops_no_open_path_and_leaves_no_guarded_one_open() -> Result<()> {
    let (plane, client) = shared().await?;
    apply_class(&client, "NS", "gateway: {name: edge}").await?;
    let with = |name: &str, open: &str, guarded: &str| {
        let entry = |rest| format!("{{name: {name}, hosts: [NS.test], {rest}}}");
        let guarded =
            format!("paths: [{{path: {guarded}}}], filters: [{{group: a.test, kind: Guard, name: g}}]");
        spec("{port: 80}", &[format!("paths: [{open}]"), guarded].map(entry).join(","))
    };
    expose(&client, "a", &with("old", "{path: /kept}", "/admin"), "True").await?;
    let old = names(&client, "HTTPRoute").await?;
    for name in &old {
        judge_route(&client, name, "True").await?;
    }
    expose(&client, "a", &with("new", "{path: /kept}", "/admin"), "Pending").await?;
    let typo = "{path: /typo, port: 1}";
    expose(&client, "a", &with("new", &format!("{{path: /kept}}, {typo}"), "/admin"), "PortNotFound").await?;
    wait_quiet(plane, &client).await?;
    assert!(paths_of(&client, "old").await?.contains("/kept"));

    let with_a_new_guard = with("new", &format!("{{path: /kept}}, {typo}"), "/kept/secret");
    expose(&client, "a", &with_a_new_guard, "PortNotFound").await?;
    let is_closed_in_place = |route: &Value| {
        let mut rules = route["spec"]["rules"].as_array().unwrap().iter();
        let is_for = |rule: &Value, path| rule["matches"][0]["path"]["value"] == path;
        rules.clone().any(|rule| is_for(rule, "/kept") && rule["backendRefs"].is_array())
            && rules.any(|rule| is_for(rule, "/kept/secret") && rule["backendRefs"].is_null())
    };
    client.wait_for("HTTPRoute", "old", is_closed_in_place).await?;

    // A further fault, after which not even the guard can be read, opens nothing.
    apply_exposure(&client, "a", &with_a_new_guard.replace("name: new,", "name: new, className: absent,"))
        .await?;
    wait_quiet(plane, &client).await?;
    assert!(client.find("HTTPRoute", "old").await?.as_ref().is_none_or(is_closed_in_place));
    Ok(())
}

#[tokio::test]
async fn a_new_guard_waits_for_nothing_and_an_old_one_keeps_its_object() -> Result<()> {
    let (_, client) = shared().await?;
    apply_class(&client, "NS", "ingress: {dialect: Nginx}").await?;
    let guarded = |name: &str, via: &str, paths: &str| {
        format!(
            "{{name: {name}, via: {via}, hosts: [NS.test], access: {{allowFrom: [192.0.2.0/24]}}, paths: [{paths}]}}"
        )
    };
    let open = |name: &str, more: &str| format!("{{name: {name}, via: Ingress, hosts: [NS.test], {more}}}");
    let is_guarded = async |name: &str, path: &str| {
        let ingress = client.get("Ingress", name).await?;
        anyhow::Ok(
            ingress["metadata"].to_string().contains("192.0.2.0")
                && ingress["spec"].to_string().contains(path),
        )
    };
    expose(&client, "a", &spec("{port: 80}", &open("a", "paths: [{path: /admin}, {path: /x}]")), "True")
        .await?;
    let routes = [guarded("a", "Ingress", "{path: /admin}"), open("b", "port: 1, paths: [{path: /x}]")];
    expose(&client, "a", &spec("{port: 80}", &routes.join(",")), "PortNotFound").await?;
    assert!(is_guarded("a", "/admin").await?);
    expose(&client, "a", &spec("{port: 80}", &[open("a", ""), routes[0].clone()].join(",")), "True").await?;
    assert!(is_guarded("a", "/admin").await?);
    Ok(())
}

#[tokio::test]
async fn a_rewrite_is_written_before_its_path_leaves_the_first_ingress() -> Result<()> {
    let (plane, client) = shared().await?;
    apply_class(&client, "NS", "ingress: {className: nginx, dialect: Nginx}").await?;
    let with = |api: &str| {
        spec("{port: 80}", &format!("{{hosts: [NS.test], paths: [{{path: /}}, {{path: /api, {api}}}]}}"))
    };
    expose(&client, "a", &with(""), "True").await?;
    let before = client.patch_status("Ingress", "a", "loadBalancer: {ingress: [{ip: 192.0.2.1}]}").await?;
    refuse(&client, "ingresses", "request.operation == 'CREATE'", AN_INGRESS).await?;
    expose(&client, "a", &with("rewrite: /"), "Rejected").await?;
    relent(&client).await?;
    client.wait_condition("Exposure", "a", "Ready", "Pending").await?;
    assert_eq!(client.get("Ingress", "a").await?, before);
    let further = names(&client, "Ingress").await?.remove(1);
    client.patch_status("Ingress", &further, "loadBalancer: {ingress: [{ip: 192.0.2.1}]}").await?;
    client.wait_condition("Exposure", "a", "Ready", "True").await?;
    assert!(!client.get("Ingress", "a").await?["spec"].to_string().contains("/api"));
    wait_quiet(plane, &client).await
}

#[tokio::test]
async fn where_a_webhook_lets_one_ingress_have_a_path_the_first_lets_go() -> Result<()> {
    let (_, client) = shared().await?;
    let name = client.namespace();
    apply_class(&client, "NS", "{}").await?;
    expose(&client, "a", &spec("{port: 80}", &route("a", "/x /y")), "True").await?;
    let policy = yaml(
        &"{paramKind: {apiVersion: networking.k8s.io/v1, kind: Ingress}, \
          matchConstraints: {resourceRules: [{apiGroups: ['*'], apiVersions: ['*'], operations: [CREATE], resources: [ingresses]}]}, \
          validations: [{expression: 'size(params.spec.rules[0].http.paths) == 1', message: 'it is already defined in ingress NS/a'}]}".replace("NS", name),
    );
    client
        .apply(json!({"kind": "ValidatingAdmissionPolicy", "metadata": {"name": name}, "spec": policy}))
        .await?;
    let binding = json!({
        "policyName": name, "validationActions": ["Deny"], "paramRef": {"name": "a", "parameterNotFoundAction": "Allow"},
        "matchResources": {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}}},
    });
    client
        .apply(
            json!({"kind": "ValidatingAdmissionPolicyBinding", "metadata": {"name": name}, "spec": binding}),
        )
        .await?;
    wait_refused(&client, AN_INGRESS, "already defined").await?;
    expose(&client, "a", &spec("{port: 80}", &[route("a", "/x"), route("b", "/y")].join(",")), "True")
        .await?;
    assert_eq!(names(&client, "Ingress").await?, ["a", "b"]);
    relent(&client).await
}

#[tokio::test]
async fn a_renumbered_port_stays_while_a_live_route_leads_to_it() -> Result<()> {
    let (plane, client) = shared().await?;
    apply_class(&client, "NS", "{}").await?;
    let with = |port: u16, more: &str| {
        let routes = format!("{{hosts: [NS.test], paths: [{{path: /}}, {{path: /b, {more}}}]}}");
        spec(&format!("{{name: web, port: {port}, targetPort: 8080}}"), &routes)
    };
    let ports = async || {
        let mut all = client.get("Service", "a").await?["spec"]["ports"].as_array().unwrap().clone();
        all.sort_by_key(|port| port["port"].as_u64());
        anyhow::Ok(all)
    };
    let numbers = |all: &[Value]| {
        all.iter().map(|port| format!("{} {}", port["name"], port["port"])).collect::<Vec<_>>()
    };
    expose(&client, "a", &with(80, ""), "True").await?;
    let node_port = ports().await?[0]["nodePort"].clone();

    let blocked = expose(&client, "a", &with(81, "service: typo"), "ServiceNotFound").await?;
    assert!(ready_message(&blocked).contains("the Service keeps port 80 until"), "{blocked}");
    assert_eq!(numbers(&ports().await?), [r#""80-tcp" 80"#, r#""web" 81"#]);
    wait_quiet(plane, &client).await?;
    refuse(&client, "ingresses", "true", AN_INGRESS).await?;
    expose(&client, "a", &with(82, ""), "Rejected").await?;
    assert_eq!(numbers(&ports().await?), [r#""80-tcp" 80"#, r#""web" 82"#]);

    relent(&client).await?;
    let ready = client.wait_condition("Exposure", "a", "Ready", "True").await?;
    assert_eq!(condition(&ready, "Ready")["observedGeneration"], 3);
    assert_eq!(
        (numbers(&ports().await?), &ports().await?[0]["nodePort"]),
        (vec![r#""web" 82"#.into()], &node_port)
    );
    Ok(())
}

#[tokio::test]
async fn a_dual_stack_service_that_names_one_family_can_be_edited() -> Result<()> {
    let ranges = "--service-cluster-ip-range=10.0.0.0/24,fd00::/112";
    let plane = ControlPlane::builder().audit().api_server_arg(ranges).start().await?;
    install(&plane, "").await?;
    let (client, operator) = (plane.admin()?.fresh_namespace().await?, Operator::start(&plane, &[]).await?);
    for (port, policy, families) in
        [(80, "PreferDualStack", 2), (81, "PreferDualStack", 2), (81, "SingleStack", 1)]
    {
        let spec =
            format!("service: {{ports: [{{port: {port}}}], ipFamilyPolicy: {policy}, ipFamilies: [IPv4]}}");
        expose(&client, "a", &spec, "True").await?;
        assert_eq!(
            client.get("Service", "a").await?["spec"]["clusterIPs"].as_array().unwrap().len(),
            families
        );
    }
    drop(operator);
    let (mark, operator) =
        (plane.audit().mark()?, Operator::spawn(&plane.kubeconfig(&operator_user())?, &[])?);
    operator.wait_passes(1).await?;
    assert_no_writes(&plane, &client, mark).await
}
