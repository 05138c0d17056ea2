//! A running gate, an auth service that answers as a test tells it to, and requests as Traefik sends them.

use std::{
    collections::{BTreeMap, HashMap},
    convert::Infallible,
    net::SocketAddr,
    sync::Arc,
    time::Duration,
};

use anyhow::Result;
use bytes::Bytes;
use http::{HeaderMap, Request, Response};
use http_body_util::{BodyExt, Empty};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use portico_gate::{Claim, FORWARD_AUTH_PATH, GatewayKind, Key, Keyring, Login, Options};
use rustls::{ClientConfig, RootCertStore, crypto::CryptoProvider};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream},
    sync::{Semaphore, oneshot},
    task::JoinHandle,
};
use tokio_rustls::TlsAcceptor;

pub(crate) const HOST: &str = "shop.test";

#[allow(deprecated, reason = "the binary uses ring")]
pub(crate) fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

pub(crate) fn options(roots: RootCertStore) -> Options {
    let tls = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions().unwrap();
    Options {
        tls: tls.with_root_certificates(roots).with_no_client_auth(),
        addresses: HashMap::new(),
        timeout: Duration::from_mins(1),
        max_waiting: 8,
        stop_delay: Duration::ZERO,
    }
}

pub(crate) fn key(byte: u8) -> Key {
    Key::new(&[byte; 32]).unwrap()
}

pub(crate) fn login(url: &str) -> Login {
    Login { hosts: vec![HOST.into()], url: url.into(), ..Login::default() }
}

pub(crate) fn pairs(all: &[(&str, &str)]) -> Vec<(String, String)> {
    all.iter().map(|(name, value)| ((*name).to_owned(), (*value).to_owned())).collect()
}

pub(crate) fn ticket(login: &Login, kind: GatewayKind, exempt: &[&str]) -> String {
    let exempt = exempt.iter().map(|range| range.parse().unwrap()).collect();
    Claim::new(&login.url, login, exempt).seal(login, kind, Some(&key(1)))
}

pub(crate) struct Gate {
    pub(crate) address: SocketAddr,
    pub(crate) keys: Keyring,
    pub(crate) stop: Option<oneshot::Sender<()>>,
    pub(crate) task: JoinHandle<()>,
}

impl Gate {
    pub(crate) async fn start() -> Result<Self> {
        Self::with(options(RootCertStore::empty())).await
    }

    pub(crate) async fn with(options: Options) -> Result<Self> {
        let (listener, keys) = (TcpListener::bind("127.0.0.1:0").await?, Keyring::default());
        keys.replace(&[key(1)]);
        let (address, (stop, stopped)) = (listener.local_addr()?, oneshot::channel());
        let stopped = async { stopped.await.unwrap_or_default() };
        let task = tokio::spawn(portico_gate::serve(listener, keys.clone(), options, stopped));
        Ok(Self { address, keys, stop: Some(stop), task })
    }

    pub(crate) async fn get(&self, path: &str) -> Result<Response<String>> {
        send(self.address, path, &[]).await
    }

    /// Asks about `POST https://shop.test/a/b?c=d%20e` from 192.0.2.7. `headers` take the place of Traefik's own.
    pub(crate) async fn ask(&self, login: &Login, headers: &[(&str, &str)]) -> Result<Response<String>> {
        forward(self.address, &ticket(login, GatewayKind::Traefik, &[]), headers).await
    }
}

pub(crate) async fn forward(
    gate: SocketAddr,
    ticket: &str,
    headers: &[(&str, &str)],
) -> Result<Response<String>> {
    let mut all = vec![
        ("x-forwarded-method", "POST"),
        ("x-forwarded-proto", "https"),
        ("x-forwarded-host", HOST),
        ("x-forwarded-port", "443"),
        ("x-forwarded-uri", "/a/b?c=d%20e"),
        ("x-forwarded-for", "192.0.2.7"),
    ];
    all.retain(|(name, _)| headers.iter().all(|(given, _)| given != name));
    all.extend(headers);
    send(gate, &format!("{FORWARD_AUTH_PATH}{ticket}"), &all).await
}

pub(crate) async fn send(
    address: SocketAddr,
    path: &str,
    headers: &[(&str, &str)],
) -> Result<Response<String>> {
    let stream = TokioIo::new(TcpStream::connect(address).await?);
    let (mut sender, connection) = hyper::client::conn::http1::handshake(stream).await?;
    tokio::spawn(connection);
    let mut request = Request::get(path);
    if headers.iter().all(|(name, _)| *name != "host") {
        request = request.header("host", "gate");
    }
    for (name, value) in headers {
        request = request.header(*name, *value);
    }
    let (head, body) = sender.send_request(request.body(Empty::<Bytes>::new())?).await?.into_parts();
    Ok(Response::from_parts(head, String::from_utf8(body.collect().await?.to_bytes().to_vec())?))
}

/// Each header's lines, with ` | ` between them.
pub(crate) fn lines(headers: &HeaderMap) -> BTreeMap<String, String> {
    let joined = |name| {
        let values: Vec<_> = headers.get_all(name).iter().map(|value| value.to_str().unwrap()).collect();
        values.join(" | ")
    };
    let names = headers.keys().filter(|name| !["date", "content-length"].contains(&name.as_str()));
    names.map(|name| (name.to_string(), joined(name))).collect()
}

/// It answers with the status in the cookie `status=…`, or else 200, and with the headers that it was given.
#[derive(Clone)]
pub(crate) struct Service {
    pub(crate) address: SocketAddr,
    seen: Arc<Mutex<Vec<Request<()>>>>,
    headers: Vec<(String, String)>,
    /// A request for `/slow` takes one of these before it is answered.
    pub(crate) turns: Arc<Semaphore>,
    /// Each request adds one as it arrives.
    pub(crate) arrivals: Arc<Semaphore>,
}

impl Service {
    pub(crate) async fn start(headers: &[(&str, &str)]) -> Result<Self> {
        Self::with(headers, None).await
    }

    pub(crate) async fn with(headers: &[(&str, &str)], tls: Option<TlsAcceptor>) -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let service = Self {
            address: listener.local_addr()?,
            seen: Arc::default(),
            headers: pairs(headers),
            turns: Arc::new(Semaphore::new(0)),
            arrivals: Arc::new(Semaphore::new(0)),
        };
        let shared = service.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                match &tls {
                    Some(tls) => {
                        if let Ok(stream) = tls.accept(stream).await {
                            shared.serve(stream);
                        }
                    }
                    None => shared.serve(stream),
                }
            }
        });
        Ok(service)
    }

    fn serve(&self, stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static) {
        let shared = self.clone();
        let service = service_fn(move |request| shared.clone().answer(request));
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }

    async fn answer(self, request: Request<Incoming>) -> Result<Response<String>, Infallible> {
        let cookie = request.headers().get("cookie").and_then(|cookie| cookie.to_str().ok());
        let status = cookie.and_then(|cookie| cookie.strip_prefix("status=")).unwrap_or("200").to_owned();
        let is_slow = request.uri().path() == "/slow";
        self.seen.lock().push(request.map(drop));
        self.arrivals.add_permits(1);
        if is_slow {
            self.turns.acquire().await.unwrap().forget();
        }
        let mut response = Response::builder().status(status.as_str());
        for (name, value) in &self.headers {
            response = response.header(name, value);
        }
        Ok(response.body("for the gate's eyes only".into()).unwrap())
    }

    pub(crate) fn login(&self, target: &str) -> Login {
        login(&format!("http://{}{target}", self.address))
    }

    /// The requests since the last call.
    pub(crate) fn seen(&self) -> Vec<Request<()>> {
        std::mem::take(&mut self.seen.lock())
    }
}
