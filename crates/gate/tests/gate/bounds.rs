//! Slow, absent and untrusted auth services; new keys; and stopping.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use portico_gate::{Claim, GatewayKind, Login, Options};
use rustls::{
    RootCertStore, ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer},
};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    task::JoinSet,
};

use crate::support::{Gate, Service, forward, key, login, options, provider, ticket};

#[tokio::test]
async fn a_slow_service_delays_no_other_and_takes_only_its_share() -> Result<()> {
    let (gate, slow, quick) = (Gate::start().await?, Service::start(&[]).await?, Service::start(&[]).await?);
    let (address, mut waiting) = (gate.address, JoinSet::new());
    for _ in 0..8 {
        let ticket = ticket(&slow.login("/slow"), GatewayKind::Traefik, &[]);
        waiting.spawn(async move { forward(address, &ticket, &[]).await.unwrap().status() });
    }
    slow.arrivals.acquire_many(8).await?.forget();
    assert_eq!(gate.ask(&slow.login("/"), &[]).await?.status(), 503);
    assert_eq!(gate.ask(&quick.login("/"), &[]).await?.status(), 200);
    slow.turns.add_permits(8);
    assert_eq!(waiting.join_all().await, [200; 8]);
    assert_eq!(gate.ask(&slow.login("/"), &[]).await?.status(), 200);
    Ok(())
}

#[tokio::test]
async fn a_slow_service_delays_no_other_that_has_the_same_url() -> Result<()> {
    let (slow, quick) = (Service::start(&[]).await?, Service::start(&[]).await?);
    let addresses = [("a.test:80".into(), slow.address), ("b.test:80".into(), quick.address)].into();
    let gate = Gate::with(Options { addresses, ..options(RootCertStore::empty()) }).await?;
    let (address, mut waiting) = (gate.address, JoinSet::new());
    let ask = |host: &'static str, path: &'static str| async move {
        let login = Login { hosts: vec![host.into()], ..login("http://$host/$http_x_path") };
        let headers = [("x-forwarded-host", host), ("x-path", path)];
        forward(address, &ticket(&login, GatewayKind::Traefik, &[]), &headers).await.unwrap().status()
    };
    for _ in 0..8 {
        waiting.spawn(ask("a.test", "slow"));
    }
    slow.arrivals.acquire_many(8).await?.forget();
    assert_eq!([ask("a.test", "quick").await, ask("b.test", "quick").await], [503, 200]);
    Ok(())
}

#[tokio::test]
async fn silence_and_oversized_heads_are_refusals() -> Result<()> {
    let gate = Gate::with(Options { timeout: Duration::from_millis(300), ..options(RootCertStore::empty()) })
        .await?;
    let large = "a".repeat(200_000);
    let (silent, wordy) = (Service::start(&[]).await?, Service::start(&[("x-large", &large)]).await?);
    let closed = TcpListener::bind("127.0.0.1:0").await?.local_addr()?;
    for login in [silent.login("/slow"), wordy.login("/"), login(&format!("http://{closed}/"))] {
        assert_eq!(gate.ask(&login, &[]).await?.status(), 500);
    }
    silent.seen();
    // The gate may close the connection before the request is all sent.
    let answer = gate.ask(&silent.login("/"), &[("cookie", &large)]).await;
    assert!(answer.is_err() || answer?.status() == 431);
    assert_eq!(silent.seen().len(), 0);
    Ok(())
}

#[tokio::test]
async fn a_kept_connection_that_the_service_closes_fails_no_request() -> Result<()> {
    let (gate, listener) = (Gate::start().await?, TcpListener::bind("127.0.0.1:0").await?);
    let login = login(&format!("http://{}/", listener.local_addr()?));
    tokio::spawn(async move {
        while let Ok((mut stream, _)) = listener.accept().await {
            // It answers one request, and hangs up on the next.
            let mut buffer = [0; 4096];
            let _ = stream.read(&mut buffer).await;
            let _ = stream.write_all(b"HTTP/1.1 204 No Content\r\n\r\n").await;
            tokio::spawn(async move { stream.read(&mut buffer).await });
        }
    });
    for _ in 0..4 {
        assert_eq!(gate.ask(&login, &[]).await?.status(), 200);
    }
    Ok(())
}

/// An auth service at `https://sso.test`, and its certificate.
async fn secure_service() -> Result<(Service, CertificateDer<'static>)> {
    let certified = rcgen::generate_simple_self_signed(["sso.test".to_owned()])?;
    let private = PrivateKeyDer::Pkcs8(certified.signing_key.serialize_der().into());
    let server = ServerConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(vec![certified.cert.der().clone()], private)?;
    Ok((Service::with(&[], Some(Arc::new(server).into())).await?, certified.cert.der().clone()))
}

#[tokio::test]
async fn a_handshake_that_no_request_waits_for_is_given_up() -> Result<()> {
    let ((service, certificate), front) = (secure_service().await?, TcpListener::bind("127.0.0.1:0").await?);
    let mut roots = RootCertStore::empty();
    roots.add(certificate)?;
    let addresses = [("sso.test:443".into(), front.local_addr()?)].into();
    let gate = Gate::with(Options { addresses, timeout: Duration::from_secs(5), ..options(roots) }).await?;
    let ask = |path: &str| {
        let (address, ticket) =
            (gate.address, ticket(&login(&format!("https://sso.test{path}")), GatewayKind::Traefik, &[]));
        tokio::spawn(async move { forward(address, &ticket, &[]).await.unwrap().status() })
    };
    let first = ask("/slow");
    let (mut near, mut far) = (front.accept().await?.0, TcpStream::connect(service.address).await?);
    tokio::spawn(async move { tokio::io::copy_bidirectional(&mut near, &mut far).await });
    service.arrivals.acquire().await?.forget();

    // Its own connection stalls, so it takes the first's once that is free.
    let (second, mut stalled) = (ask("/"), front.accept().await?.0);
    service.turns.add_permits(1);
    assert_eq!([first.await?, second.await?], [200, 200]);
    tokio::time::timeout(Duration::from_mins(1), stalled.read_to_end(&mut Vec::new())).await??;
    Ok(())
}

#[tokio::test]
async fn a_certificate_must_be_trusted_and_have_the_name() -> Result<()> {
    let (service, certificate) = secure_service().await?;
    for (is_trusted, name, status) in
        [(true, "sso.test", 200), (true, "other.test", 500), (false, "sso.test", 500)]
    {
        let mut roots = RootCertStore::empty();
        if is_trusted {
            roots.add(certificate.clone())?;
        }
        let addresses = [(format!("{name}:443"), service.address)].into();
        let gate = Gate::with(Options { addresses, ..options(roots) }).await?;
        assert_eq!(gate.ask(&login(&format!("https://{name}/")), &[]).await?.status(), status, "{name}");
        assert_eq!(service.seen().len(), usize::from(status == 200));
    }
    Ok(())
}

#[tokio::test]
async fn a_change_of_key_fails_no_request() -> Result<()> {
    let (gate, service) = (Gate::start().await?, Service::start(&[]).await?);
    let login = service.login("/");
    let sealed =
        |byte| Claim::new("", &login, Vec::new()).seal(&login, GatewayKind::Traefik, Some(&key(byte)));
    let (old, new, unknown) = (sealed(1), sealed(2), sealed(3));
    // The new ticket is on its way before the gate has the key.
    let (early, ()) = tokio::join!(forward(gate.address, &new, &[]), async {
        assert_eq!(forward(gate.address, &old, &[]).await.unwrap().status(), 200);
        gate.keys.replace(&[key(2)]);
    });
    assert_eq!(early?.status(), 200);
    assert_eq!(forward(gate.address, &old, &[]).await?.status(), 200);
    assert_eq!(forward(gate.address, &unknown, &[]).await?.status(), 500);
    assert!(gate.get("/readyz").await?.body().contains(key(2).id()));
    Ok(())
}

#[tokio::test]
async fn it_stops_only_once_every_request_has_its_answer() -> Result<()> {
    let (mut gate, service) = (Gate::start().await?, Service::start(&[]).await?);
    let (address, ticket) = (gate.address, ticket(&service.login("/slow"), GatewayKind::Traefik, &[]));
    let under_way = tokio::spawn(async move { forward(address, &ticket, &[]).await });
    service.arrivals.acquire().await?.forget();
    gate.stop.take();
    while gate.get("/healthz").await.is_ok() {}
    assert!(!gate.task.is_finished());
    service.turns.add_permits(1);
    assert_eq!(under_way.await??.status(), 200);
    Ok(gate.task.await?)
}

#[tokio::test]
async fn it_serves_but_is_not_ready_while_gateways_learn_that_it_stops() -> Result<()> {
    let options = Options { stop_delay: Duration::from_mins(1), ..options(RootCertStore::empty()) };
    let (mut gate, service) = (Gate::with(options).await?, Service::start(&[]).await?);
    assert_eq!(gate.get("/readyz").await?.status(), 200);
    gate.stop.take();
    while gate.get("/readyz").await?.status() == 200 {}
    let answer = gate.ask(&service.login("/"), &[]).await?;
    assert_eq!((answer.status().as_u16(), answer.headers()["connection"].to_str()?), (200, "close"));
    Ok(())
}
