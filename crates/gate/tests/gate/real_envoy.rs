//! A real Envoy, with the filter that Envoy Gateway makes of Portico's policy.

use std::{
    net::{SocketAddr, TcpListener},
    process::{Child, Command},
    time::Duration,
};

use anyhow::{Context, Result};
use portico_gate::{GatewayKind, Login, TICKET_EXTENSION};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use crate::support::{Gate, HOST, Service, lines, pairs, send, ticket};

const FILTERS: &str = "type.googleapis.com/envoy.extensions.filters";

struct Envoy {
    process: Child,
    address: SocketAddr,
}

impl Envoy {
    async fn start(ticket: &str, gate: SocketAddr, backend: SocketAddr) -> Result<Self> {
        let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
        let mut of_gate = cluster("gate", gate);
        of_gate["http2_protocol_options"] = json!({});
        let resources =
            json!({"listeners": [listener(address, ticket)], "clusters": [of_gate, cluster("app", backend)]});
        let process = Command::new(std::env::var("PORTICO_TEST_ENVOY")?)
            .args(["--disable-hot-restart", "--concurrency", "1", "--log-level", "error", "--config-yaml"])
            .arg(json!({"static_resources": resources}).to_string())
            .spawn()?;
        let envoy = Self { process, address };
        let listening = async {
            while send(address, "/", &[]).await.is_err() {
                sleep(Duration::from_millis(50)).await;
            }
        };
        timeout(Duration::from_mins(1), listening).await.context("Envoy does not listen")?;
        Ok(envoy)
    }
}

impl Drop for Envoy {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

fn socket(address: SocketAddr) -> Value {
    json!({"socket_address": {"address": address.ip(), "port_value": address.port()}})
}

fn cluster(name: &str, address: SocketAddr) -> Value {
    let endpoints = json!([{"lb_endpoints": [{"endpoint": {"address": socket(address)}}]}]);
    json!({"name": name, "load_assignment": {"cluster_name": name, "endpoints": endpoints}})
}

fn listener(address: SocketAddr, ticket: &str) -> Value {
    let login = json!({
        "@type": format!("{FILTERS}.http.ext_authz.v3.ExtAuthz"),
        "transport_api_version": "V3",
        "grpc_service": {"envoy_grpc": {"cluster_name": "gate"}, "timeout": "30s"},
        "status_on_error": {"code": 500},
    });
    let of_route = json!({
        "@type": format!("{FILTERS}.http.ext_authz.v3.ExtAuthzPerRoute"),
        "check_settings": {"context_extensions": {TICKET_EXTENSION: ticket}},
    });
    let route = json!({"match": {"prefix": "/"}, "route": {"cluster": "app"}, "typed_per_filter_config": {"login": of_route}});
    let manager = json!({
        "@type": format!("{FILTERS}.network.http_connection_manager.v3.HttpConnectionManager"),
        "stat_prefix": "web",
        "use_remote_address": true,
        "route_config": {"virtual_hosts": [{"name": "all", "domains": ["*"], "routes": [route]}]},
        "http_filters": [
            {"name": "login", "typed_config": login},
            {"name": "router", "typed_config": {"@type": format!("{FILTERS}.http.router.v3.Router")}},
        ],
    });
    json!({"address": socket(address), "filter_chains": [{"filters": [{"name": "http", "typed_config": manager}]}]})
}

#[tokio::test]
#[ignore = "needs the path of an Envoy binary in PORTICO_TEST_ENVOY"]
async fn envoy_does_what_the_gate_says() -> Result<()> {
    let answer = [("set-cookie", "a=1"), ("set-cookie", "b=2"), ("x-user", "ann")];
    let (mut gate, sso) = (Gate::start().await?, Service::start(&answer).await?);
    let backend = Service::start(&[("set-cookie", "app=3")]).await?;
    let login = Login {
        sign_in: Some("https://sso.test/?rd=$scheme://$http_host$escaped_request_uri".into()),
        to_backend: pairs(&[("X-User", "$upstream_http_x_user"), ("X-Groups", "$upstream_http_x_groups")]),
        ..sso.login("/check")
    };
    let ticket = ticket(&login, GatewayKind::Envoy, &["10.0.0.0/8"]);
    let envoy = Envoy::start(&ticket, gate.address, backend.address).await?;
    let forged = [
        "x-user",
        "x_user",
        "x-groups",
        "x.groups",
        "x-original-url",
        "x-real-ip",
        "x-forwarded-for",
        "x-forwarded-proto",
    ];
    let ask = async |cookie: &str| {
        let mut headers = vec![("host", HOST), ("cookie", cookie)];
        headers.extend(forged.map(|name| (name, "10.0.0.1")));
        let answer = send(envoy.address, "/a%2Fb?c=d", &headers).await?;
        anyhow::Ok((answer.status().as_u16(), lines(answer.headers())))
    };

    let (status, headers) = ask("session=1").await?;
    assert_eq!((status, &*headers["set-cookie"]), (200, "app=3 | a=1 | b=2"));
    let asked = lines(sso.seen()[0].headers());
    assert_eq!(asked["x-original-url"], "http://shop.test/a%2Fb?c=d");
    assert_eq!(
        [&asked["cookie"], &asked["x-real-ip"], &asked["x-forwarded-for"]],
        ["session=1", "127.0.0.1", "127.0.0.1"]
    );
    let mut served = lines(backend.seen()[0].headers());
    served.retain(|name, _| name.ends_with("user") || name.ends_with("groups"));
    assert_eq!(Vec::from_iter(served), pairs(&[("x-user", "ann")]));

    let (status, headers) = ask("status=401").await?;
    assert_eq!((status, &*headers["set-cookie"]), (302, "a=1 | b=2"));
    assert_eq!(headers["location"], "https://sso.test/?rd=http://shop.test%2Fa%252Fb%3Fc%3Dd");
    assert_eq!([ask("status=403").await?.0, ask("status=302").await?.0], [403, 500]);

    drop(gate.stop.take());
    (&mut gate.task).await?;
    assert_eq!(ask("session=1").await?.0, 500);
    assert!(backend.seen().is_empty());
    Ok(())
}
