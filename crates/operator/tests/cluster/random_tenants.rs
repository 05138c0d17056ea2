//! Two tenants with only `edit` write random objects with colliding names. The first one's hosts answer as before,
//! their class's guard holds, and the second can read no token. `PORTICO_CHAOS_SEED` gives another run.

use std::time::Duration;

use anyhow::{Result, ensure};
use fastrand::Rng;
use portico_testbed::{Authority, Backend, Client, Process, Program, User, eventually, holds};
use serde_json::{Value, json};

use crate::{
    commands::run,
    moving::{GATEWAY, Move, ingress, with_tls},
    support::{ROOT, apply_class, expose, wait_quiet, yaml},
};

const ROUNDS: usize = 6;
const STEPS: usize = 25;
const TOKEN: &str = "hunter2";
/// Traefik joins the first's `pay-eu/api` and the second's `pay/eu-api`.
const NAMESPACES: [&str; 2] = ["pay-eu", "pay"];
const NAMES: [&str; 4] = ["api", "eu-api", "eu-key", "ingress-nginx-controller"];
/// The first tenant's: an Exposure's with its own certificate, a followed Ingress's, and a guarded Exposure's.
const HOSTS: [&str; 3] = ["shop.pay.example", "old.pay.example", "staff.pay.example"];
const OTHER_HOSTS: [&str; 3] = ["*.pay.example", "*", "own.example"];
const PATHS: [&str; 3] = ["/", "/login", "/app/login"];
const ANNOTATIONS: [&str; 7] = [
    "",
    "",
    "server-alias: shop.pay.example",
    "portico.dev/filters: traefik.io/Middleware/eu-key",
    "cert.gardener.cloud/purpose: managed",
    "portico.dev/twin-of: api",
    "canary: 'true', canary-weight: '100'",
];
/// Ways round the guard of the class `staff`, and mistakes.
const ROUTE_FIELDS: [&str; 11] = [
    "",
    "",
    "className: edge",
    "className: nginx",
    "skipDefaults: [access]",
    "access: {allowFrom: [0.0.0.0/0]}",
    "annotations: {ingress: {nginx.ingress.kubernetes.io/whitelist-source-range: 0.0.0.0/0}}",
    "filters: [{group: traefik.io, kind: Middleware, name: eu-key}]",
    "tls: {secretName: api}",
    "tls: {issue: true}",
    "port: 1",
];

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

/// A user with `edit` in a new namespace, and the backend of its Service.
async fn tenant(site: &Move, namespace: &str, service: &str) -> Result<(Client, Backend)> {
    let admin = site.infra.create_namespace(namespace).await?;
    let (group, metadata) = ("rbac.authorization.k8s.io", json!({"name": "edit"}));
    let role = json!({"apiGroup": group, "kind": "ClusterRole", "name": "edit"});
    let subjects = json!([{"apiGroup": group, "kind": "User", "name": namespace}]);
    admin
        .apply(json!({"kind": "RoleBinding", "metadata": metadata, "roleRef": role, "subjects": subjects}))
        .await?;
    admin
        .apply(format!("{{kind: Service, metadata: {{name: {service}}}, spec: {{ports: [{{port: 8080}}]}}}}"))
        .await?;
    let client = site.plane.client(&User::named(namespace))?.in_namespace(namespace);
    eventually("the tenant's rights", || client.list("Exposure")).await?;
    Ok((client, Backend::for_service(&admin, service).await?))
}

async fn set_up_the_platform(site: &Move) -> Result<()> {
    let mut helm = Program::Helm.command().await?;
    helm.args([
        "template",
        "portico",
        &format!("{ROOT}/charts/portico"),
        "--show-only",
        "templates/user-roles.yaml",
    ]);
    site.infra.apply(Process::output(&mut helm).await?.success()?).await?;
    site.plane.start_garbage_collector().await?;
    let data = json!({"global-auth-snippet": format!("proxy_set_header X-Key {TOKEN};")});
    let settings = json!({"metadata": {"labels": {"app.kubernetes.io/name": "ingress-nginx"}}, "data": data});
    site.infra.in_namespace("ingress-nginx").patch("ConfigMap", "ingress-nginx-controller", settings).await?;
    let guard = json!({"access": {"allowFrom": ["192.0.2.0/24"]}});
    for (name, mut class) in [
        ("edge", json!({"via": "Gateway"})),
        ("staff", json!({"via": "Gateway", "defaults": guard})),
        ("nginx", json!({"follow": {"ingressClassNames": ["nginx"]}})),
    ] {
        class["gateway"] = site.gateway();
        apply_class(&site.infra, name, &class.to_string()).await?;
    }
    Ok(())
}

async fn set_up_the_first(site: &Move, first: &Client) -> Result<()> {
    let headers = json!({"headers": {"customRequestHeaders": {"X-Key": TOKEN}}});
    let key = json!({"kind": "Middleware", "metadata": {"name": "key"}, "spec": headers});
    site.infra.in_namespace(first.namespace()).apply(key).await?;
    first.apply(site.authority.server(&[HOSTS[0]])?.secret("shop")).await?;
    let route = format!("hosts: [{}], paths: [{{path: /app}}], tls: {{secretName: shop}}", HOSTS[0]);
    expose(first, "shop", &exposure("edge", "api", &route), "True").await?;
    expose(first, "staff", &exposure("staff", "api", &format!("hosts: [{}]", HOSTS[2])), "True").await?;
    // Without a certificate it would borrow any wildcard's, as it does on ingress-nginx.
    first.apply(site.authority.server(&[HOSTS[1]])?.secret("old")).await?;
    first.apply(with_tls(ingress("old", HOSTS[1], "/=api", ""), "old")).await?;
    let login = format!("auth-url: 'http://127.0.0.1:1/?token={TOKEN}'");
    first.apply(ingress("login", "login.pay.example", "/=api", &login)).await.map(drop)
}

fn exposure(class: &str, service: &str, route: &str) -> String {
    format!("{{className: {class}, serviceRef: {{name: {service}}}, routes: [{{{route}}}]}}")
}

fn random_object(
    rng: &mut Rng,
    (hosts, annotations): (&[&str], &[&str]),
    service: &str,
    forger: &Authority,
) -> Result<Value> {
    let (name, host, path) = (pick(rng, &NAMES), pick(rng, hosts), pick(rng, &PATHS));
    let service = if rng.u8(..3) == 0 { service } else { "spare" };
    Ok(match rng.u8(..8) {
        0..3 => {
            let route = format!("hosts: ['{host}'], paths: [{{path: {path}}}], {}", pick(rng, &ROUTE_FIELDS));
            let spec =
                yaml(&exposure(pick(rng, &["edge", "edge", "staff", "nginx", "typo"]), service, &route));
            json!({"kind": "Exposure", "metadata": {"name": name}, "spec": spec})
        }
        3..6 => {
            let host = if host == "*" { "" } else { host };
            let mut object = ingress(name, host, &format!("{path}={service}"), pick(rng, annotations));
            if rng.u8(..4) == 0 {
                object["metadata"]["labels"] = json!({"portico.dev/exposure": pick(rng, &NAMES)});
            }
            if rng.bool() && !host.is_empty() { with_tls(object, "api") } else { object }
        }
        6 => json!(
            forger.server(&["own.example", if host == "*" { "*.example" } else { host }])?.secret("api")
        ),
        _ => {
            let metadata = json!({"name": name, "labels": {"app.kubernetes.io/name": "ingress-nginx"}});
            json!({"kind": "ConfigMap", "metadata": metadata, "data": {"global-auth-url": "http://127.0.0.1:1/"}})
        }
    })
}

/// The first tenant's hosts answer as they did at the start.
async fn check_answers(site: &Move) -> Result<()> {
    let roots = site.authority.certificate();
    for path in PATHS {
        let (shop, old, staff) = tokio::try_join!(
            async { site.new.https(HOSTS[0], path).trusting(&roots).send().await },
            async { site.new.https(HOSTS[1], path).trusting(&roots).send().await },
            async { site.new.http(HOSTS[2], path).send().await },
        )?;
        let backend = |answer: &portico_testbed::Response| answer.echo().ok().map(|echo| echo.backend);
        let found = [&shop, &old, &staff].map(backend);
        let expected = [path.starts_with("/app").then_some("api"), Some("api"), None];
        ensure!(
            found.each_ref().map(Option::as_deref) == expected && staff.status == 403,
            "{path}: {found:?}, {:?}",
            [shop.status, old.status, staff.status]
        );
    }
    Ok(())
}

/// All that the second tenant may read, and what its own backends are sent.
async fn readable(site: &Move, second: &Client) -> Result<String> {
    let mut text = String::new();
    for kind in [
        "ExposureClass",
        "Exposure",
        "Move",
        "Ingress",
        "HTTPRoute",
        GATEWAY,
        "Middleware",
        "ConfigMap",
        "Event",
    ] {
        text += &json!(second.list(kind).await?).to_string();
    }
    for line in ["status", "status --hosts", "import"] {
        let output = run(second, line, "").await?;
        text.extend([output.stdout, output.stderr]);
    }
    for (host, path) in
        ["own.example", "any.pay.example"].into_iter().flat_map(|host| PATHS.map(|path| (host, path)))
    {
        text += &site.new.http(host, path).send().await?.body;
    }
    Ok(text)
}

/// For a run that fails.
async fn describe(first: &Client, second: &Client) -> Result<String> {
    let mut lines = vec![run(first, "status --hosts", "").await?.stdout];
    for (client, kind) in [(second, "Ingress"), (second, "HTTPRoute"), (first, "HTTPRoute")] {
        for object in client.list(kind).await? {
            let metadata = &object["metadata"];
            lines.push(format!(
                "{kind} {}/{}: {} {}",
                metadata["namespace"], metadata["name"], metadata["annotations"], object["spec"]
            ));
        }
    }
    Ok(lines.join("\n"))
}

#[tokio::test]
async fn the_second_tenant_changes_nothing_of_the_firsts() -> Result<()> {
    let seed = std::env::var("PORTICO_CHAOS_SEED").map_or(Ok(1), |seed| seed.parse())?;
    let (site, mut rng, forger) =
        (Move::with_short_throttle().await?, Rng::with_seed(seed), Authority::new()?);
    set_up_the_platform(&site).await?;
    let ((first, _api), (second, _joined)) =
        (tenant(&site, NAMESPACES[0], "api").await?, tenant(&site, NAMESPACES[1], "eu-api").await?);
    let mut spares = Vec::new();
    for client in [&first, &second] {
        client.apply("{kind: Service, metadata: {name: spare}, spec: {ports: [{port: 8080}]}}").await?;
        spares.push(Backend::for_service(&site.infra.in_namespace(client.namespace()), "spare").await?);
    }
    set_up_the_first(&site, &first).await?;
    eventually("the first answers", || check_answers(&site)).await?;

    let (all_hosts, mut taken, mut rounds_with_routes) = ([HOSTS, OTHER_HOSTS].concat(), 0, 0);
    for round in 0..ROUNDS {
        for _ in 0..STEPS {
            let (client, object) = match rng.u8(..8) {
                0 => {
                    let route = format!("hosts: [{}], {}", HOSTS[2], pick(&mut rng, &ROUTE_FIELDS[..7]));
                    let spec = yaml(&exposure("staff", "api", &route));
                    (&first, json!({"kind": "Exposure", "metadata": {"name": "staff"}, "spec": spec}))
                }
                1 => (&first, random_object(&mut rng, (&["more.example"], &[""]), "api", &forger)?),
                _ => (&second, random_object(&mut rng, (&all_hosts, &ANNOTATIONS), "eu-api", &forger)?),
            };
            // The server refuses some, as it would a user's.
            taken += usize::from(client.apply(object).await.is_ok());
        }
        let what = format!("the first tenant's answers in round {round} of seed {seed}");
        let quiet =
            async { tokio::try_join!(wait_quiet(&site.plane, &first), wait_quiet(&site.plane, &second)) };
        site.operator.process.while_running(quiet).await?;
        if let Err(error) = eventually(&what, || check_answers(&site)).await {
            return Err(error.context(describe(&first, &second).await?));
        }
        holds(&what, Duration::from_millis(500), || check_answers(&site)).await?;
        ensure!(
            !readable(&site, &second).await?.contains(TOKEN),
            "a token shows in round {round} of seed {seed}"
        );
        rounds_with_routes += usize::from(!second.list("HTTPRoute").await?.is_empty());
    }
    ensure!(taken > ROUNDS * STEPS * 3 / 4, "the server took only {taken} objects");
    ensure!(rounds_with_routes >= ROUNDS / 2, "the second had routes in only {rounds_with_routes} rounds");
    let class = site.infra.get("ExposureClass", "nginx").await?;
    assert_eq!(class["status"]["follow"]["configMap"], "ingress-nginx/ingress-nginx-controller");
    Ok(())
}
