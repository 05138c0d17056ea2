//! `ext_authz`, with messages that are written and read here field by field.

use anyhow::{Context, Result};
use bytes::Bytes;
use http::Request;
use http_body_util::{BodyExt, Full};
use hyper_util::rt::{TokioExecutor, TokioIo};
use portico_gate::{GatewayKind, Login, TICKET_EXTENSION};
use prost::encoding::{decode_varint, encode_varint};
use tokio::net::TcpStream;

use crate::support::{Gate, HOST, Service, pairs, ticket};

fn field(number: u64, content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut bytes = Vec::new();
    encode_varint(number << 3 | 2, &mut bytes);
    encode_varint(content.as_ref().len() as u64, &mut bytes);
    [&bytes, content.as_ref()].concat()
}

fn entry(number: u64, (key, value): (&str, &str)) -> Vec<u8> {
    field(number, [field(1, key), field(2, value)].concat())
}

fn check_request(ticket: &str, client: &str, headers: &[(&str, &str)]) -> Vec<u8> {
    let mut http = [field(2, "PUT"), field(4, "/a?b"), field(5, HOST), field(6, "https")].concat();
    http.extend(headers.iter().chain(&[(":path", "/a?b")]).flat_map(|header| entry(3, *header)));
    let source = field(1, field(1, field(1, field(2, client))));
    let message =
        field(1, [source, field(4, field(2, http)), entry(10, (TICKET_EXTENSION, ticket))].concat());
    [&[0], &u32::try_from(message.len()).unwrap().to_be_bytes()[..], &message].concat()
}

/// As in `1{1=7} 2{"text"}`. No text in these tests starts with a byte that a nested message does.
fn words(mut message: &[u8]) -> String {
    let mut all = Vec::new();
    while !message.is_empty() {
        let (key, value) = (decode_varint(&mut message).unwrap(), decode_varint(&mut message).unwrap());
        if key.is_multiple_of(8) {
            all.push(format!("{}={value}", key >> 3));
            continue;
        }
        let content;
        (content, message) = message.split_at(value.try_into().unwrap());
        all.push(match content.first() {
            Some(b'A'..) => String::from_utf8_lossy(content).into_owned(),
            _ => format!("{}{{{}}}", key >> 3, words(content)),
        });
    }
    all.join(" ")
}

async fn check(gate: &Gate, frame: Vec<u8>) -> Result<String> {
    let stream = TokioIo::new(TcpStream::connect(gate.address).await?);
    let (mut sender, connection) =
        hyper::client::conn::http2::handshake(TokioExecutor::new(), stream).await?;
    tokio::spawn(connection);
    let request = Request::post("http://gate/envoy.service.auth.v3.Authorization/Check")
        .header("content-type", "application/grpc")
        .body(Full::<Bytes>::from(frame))?;
    let body = sender.send_request(request).await?.into_body().collect().await?;
    assert_eq!(body.trailers().context("no trailers")?["grpc-status"], "0");
    Ok(words(&body.to_bytes()[5..]))
}

const FAILED: &str = "1{1=7} 2{1{1=500}}";

#[tokio::test]
async fn envoy_is_told_what_to_set_remove_and_answer() -> Result<()> {
    let answer = [("x-user", "ann"), ("set-cookie", "a=1"), ("set-cookie", "b=2")];
    let (gate, service) = (Gate::start().await?, Service::start(&answer).await?);
    let login = Login {
        to_backend: pairs(&[("X-User", "$upstream_http_x_user"), ("X-Groups", "$upstream_http_x_groups")]),
        sign_in: Some("https://sso.test/?rd=$escaped_request_uri".into()),
        ..service.login("/")
    };
    let ticket = ticket(&login, GatewayKind::Envoy, &[]);
    // Envoy passes these on from a client, so they say nothing of the request.
    let forged = ["x-user", "x_user", "x-groups", "x-forwarded-uri", "x-forwarded-host", "x-original-url"];
    assert_eq!(
        check(&gate, check_request(&ticket, "192.0.2.7", &forged.map(|name| (name, "/forged")))).await?,
        "1{} 3{2{1{x-user ann} 2{}} x-groups x_user 6{1{set-cookie a=1} 2{1=1}} 6{1{set-cookie b=2} 2{1=1}}}"
    );
    let asked = service.seen().remove(0);
    let told = ["x-original-url", "x-original-method", "x-real-ip"].map(|name| &asked.headers()[name]);
    assert_eq!(told, ["https://shop.test/a?b", "PUT", "192.0.2.7"]);
    assert!(
        asked.headers().keys().all(|name| !["x-forwarded-uri", "x-forwarded-host"].contains(&name.as_str()))
    );
    assert_eq!(
        check(&gate, check_request(&ticket, "192.0.2.7", &[("cookie", "status=401")])).await?,
        "1{1=7} 2{1{1=302} 2{1{set-cookie a=1}} 2{1{set-cookie b=2}} 2{1{location https://sso.test/?rd=%2Fa%3Fb}}}"
    );
    Ok(())
}

#[tokio::test]
async fn a_balancers_address_lets_no_one_in() -> Result<()> {
    let (gate, service) = (Gate::start().await?, Service::start(&[]).await?);
    let ticket = ticket(&service.login("/"), GatewayKind::Envoy, &["10.0.0.0/8"]);
    for (peer, forwarded_for, is_admitted) in [
        ("10.0.0.1", "10.0.0.1", true),
        ("10.0.0.1", "192.0.2.7,10.0.0.1", false),
        ("10.0.0.1", "10.0.0.2, unknown", false),
        ("192.0.2.7", "10.0.0.1", false),
    ] {
        let headers = [("x-forwarded-for", forwarded_for), ("cookie", "status=403")];
        let expected = if is_admitted { "1{} 3{}" } else { "1{1=7} 2{1{1=403}}" };
        assert_eq!(check(&gate, check_request(&ticket, peer, &headers)).await?, expected, "{forwarded_for}");
    }
    Ok(())
}

#[tokio::test]
async fn what_is_not_a_whole_check_with_its_ticket_is_denied() -> Result<()> {
    let (gate, service) = (Gate::start().await?, Service::start(&[]).await?);
    let [own, traefiks] =
        [GatewayKind::Envoy, GatewayKind::Traefik].map(|kind| ticket(&service.login("/"), kind, &[]));
    let whole = check_request(&own, "192.0.2.7", &[]);
    for frame in [
        Vec::new(),
        vec![0; 5],
        whole[..whole.len() - 1].to_vec(),
        [&[1], &whole[1..]].concat(),
        check_request(&traefiks, "192.0.2.7", &[]),
        check_request(&own, "", &[]),
        check_request(&own, "192.0.2.7", &[("x-portico-gate", "1")]),
    ] {
        assert_eq!(check(&gate, frame).await?, FAILED);
    }
    assert_eq!(service.seen().len(), 0);
    assert_eq!(check(&gate, whole).await?, "1{} 3{}");
    Ok(())
}
