use std::future::pending;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use bytes::Bytes;
use futures::{FutureExt, stream};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use rustls::ClientConfig;
use tokio::net::TcpStream;
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep_until};
use tokio_rustls::{TlsAcceptor, TlsConnector};

use super::user::{self, User};
use crate::host::background::{self, Task};
use crate::host::pki::{self, Authority};
use crate::host::scratch::Scratch;

/// How kube-apiserver ends a watch whose version is too old: as an event, under status 200.
const GONE: &str = concat!(
    r#"{"type":"ERROR","object":{"kind":"Status","apiVersion":"v1","metadata":{},"status":"Failure","#,
    r#""message":"too old resource version","reason":"Expired","code":410}}"#,
    "\n"
);

type Body = UnsyncBoxBody<Bytes, anyhow::Error>;

/// What a [`Proxy`] does to traffic, on open connections as well as new ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault {
    /// Nothing.
    #[default]
    Pass,
    /// Closes every connection.
    Drop,
    /// Makes every answer and every event this late.
    Delay(Duration),
    /// Makes only the events of watches this late, so that caches lag behind writes.
    DelayWatches(Duration),
    /// Makes only the answers to writes this late, so that watches tell of a write first.
    DelayWrites(Duration),
    /// Accepts connections and says nothing. What was held back flows again when the fault ends.
    Stall,
    /// Ends every watch with 410 Gone.
    ExpireWatches,
    /// Answers every write with 429, and asks for a pause of this many seconds.
    Throttle(u32),
    /// Ends every watch cleanly and answers every request with this status, as a server that restarts behind a load
    /// balancer may.
    Refuse(u16),
}

#[derive(Clone, Copy, Debug, Default)]
struct State {
    fault: Fault,
    /// Counters, so that open connections feel even a fault that is lifted before they wake.
    drops: u64,
    expiries: u64,
    silences: u64,
}

/// A loopback proxy that stands between one user and the API server, and injects a [`Fault`].
#[derive(Debug)]
pub struct Proxy {
    state: watch::Sender<State>,
    config: kube::Config,
    kubeconfig: PathBuf,
    kubeconfig_text: String,
    _listener: Task,
}

impl Proxy {
    pub(super) fn start(
        server: SocketAddr,
        authority: &Authority,
        user: &User,
        folder: &Scratch,
        mut config: kube::Config,
    ) -> Result<Self> {
        let (roots, identity) = (authority.certificate(), user.identity(authority)?);
        let acceptor = authority.server(&["127.0.0.1"])?.acceptor(Some(&roots))?;
        let (chain, key) = identity.der()?;
        let tls = ClientConfig::builder_with_provider(pki::provider())
            .with_safe_default_protocol_versions()?
            .with_root_certificates(pki::roots(&roots)?)
            .with_client_auth_cert(chain, key)?;
        let connector = TlsConnector::from(Arc::new(tls));
        let (state, states) = watch::channel(State::default());
        let (address, listener) = background::listen((Ipv4Addr::LOCALHOST, 0).into(), move |client| {
            let opened = *states.borrow();
            Link { states: states.clone(), opened }.serve(client, acceptor.clone(), connector.clone(), server)
        })?;
        config.cluster_url = format!("https://{address}").parse()?;
        let kubeconfig_text = user::kubeconfig(address, authority, &identity);
        let kubeconfig = folder.write(&format!("kubeconfig-proxy-{}", address.port()), &kubeconfig_text)?;
        Ok(Self { state, config, kubeconfig, kubeconfig_text, _listener: listener })
    }

    /// Switches to `fault`.
    pub fn set(&self, fault: Fault) {
        self.state.send_modify(|state| {
            state.fault = fault;
            state.drops += u64::from(fault == Fault::Drop);
            state.expiries += u64::from(fault == Fault::ExpireWatches);
        });
    }

    /// Leaves the connections that are open now silent for good, as a firewall that forgot them
    /// would. New ones work.
    pub fn silence_open_connections(&self) {
        self.state.send_modify(|state| state.silences += 1);
    }

    /// A kubeconfig file that leads through the proxy.
    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    /// That file's text, with its credentials inline.
    pub fn kubeconfig_text(&self) -> &str {
        &self.kubeconfig_text
    }

    /// A kube-rs configuration that leads through the proxy.
    pub fn kube_config(&self) -> kube::Config {
        self.config.clone()
    }
}

/// What the server has sent.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Event,
    AnswerToAWrite,
    Other,
}

/// One connection's view of the faults.
#[derive(Clone)]
struct Link {
    states: watch::Receiver<State>,
    opened: State,
}

impl Link {
    async fn serve(
        self,
        client: TcpStream,
        acceptor: TlsAcceptor,
        connector: TlsConnector,
        server: SocketAddr,
    ) -> Result<()> {
        let relay = async {
            self.unstalled().await;
            let upstream = TcpStream::connect(server).await?;
            upstream.set_nodelay(true)?;
            let upstream = connector.connect(server.ip().into(), upstream).await?;
            let (sender, upstream) = hyper::client::conn::http1::handshake(TokioIo::new(upstream)).await?;
            tokio::spawn(upstream);
            let sender = Arc::new(tokio::sync::Mutex::new(sender));
            let link = self.clone();
            let service = service_fn(move |request| {
                let (link, sender) = (link.clone(), sender.clone());
                async move { link.forward(request, &mut *sender.lock().await).await }.boxed()
            });
            let client = TokioIo::new(acceptor.accept(client).await?);
            Ok(http1::Builder::new().serve_connection(client, service).await?)
        };
        tokio::select! {
            biased;
            () = self.when(|now| now.fault == Fault::Drop || now.drops > self.opened.drops) => Ok(()),
            result = relay => result,
        }
    }

    async fn forward(
        self,
        request: http::Request<Incoming>,
        server: &mut hyper::client::conn::http1::SendRequest<Incoming>,
    ) -> Result<http::Response<Body>> {
        self.unstalled().await;
        let query = request.uri().query().unwrap_or_default();
        let is_watch = query.split('&').any(|pair| matches!(pair, "watch=true" | "watch=1"));
        let began = *self.states.borrow();
        if is_watch && began.fault == Fault::ExpireWatches {
            let body = Full::from(GONE).map_err(anyhow::Error::from).boxed_unsync();
            return Ok(http::Response::builder().header("content-type", "application/json").body(body)?);
        }
        if let Fault::Refuse(status) = began.fault {
            request.into_body().collect().await?;
            return Ok(http::Response::builder().status(status).body(Body::default())?);
        }
        if let Fault::Throttle(seconds) = began.fault
            && request.method() != http::Method::GET
        {
            request.into_body().collect().await?;
            let body = Full::default().map_err(anyhow::Error::from).boxed_unsync();
            return Ok(http::Response::builder().status(429).header("retry-after", seconds).body(body)?);
        }
        let part = if request.method() == http::Method::GET { Part::Other } else { Part::AnswerToAWrite };
        server.ready().await?;
        let (head, body) = server.send_request(request).await?.into_parts();
        self.hold(Instant::now(), part).await;
        let expires_after = (is_watch && head.status.is_success()).then_some(began.expiries);
        Ok(http::Response::from_parts(head, self.relay_body(body, expires_after)))
    }

    /// Reads ahead and notes when each piece arrived, so that delays do not add up along a stream.
    /// For a watch, `expires_after` is the count of expiries at its start.
    fn relay_body(self, mut body: Incoming, expires_after: Option<u64>) -> Body {
        let (pieces, arrivals) = mpsc::unbounded_channel();
        let link = self.clone();
        tokio::spawn(async move {
            let mut between_events = true;
            loop {
                let expired = link.when(|now| expires_after.is_some_and(|count| now.expiries > count));
                let refused =
                    link.when(|now| expires_after.is_some() && matches!(now.fault, Fault::Refuse(_)));
                let piece = tokio::select! {
                    biased;
                    () = pieces.closed() => return,
                    () = refused, if between_events => return,
                    () = expired, if between_events => {
                        let _ = pieces.send((Instant::now(), Ok(Frame::data(GONE.into()))));
                        return;
                    }
                    piece = body.frame() => piece,
                };
                let Some(piece) = piece else { return };
                between_events =
                    piece.as_ref().ok().and_then(Frame::data_ref).is_some_and(|data| data.ends_with(b"\n"));
                let _ = pieces.send((Instant::now(), piece.map_err(anyhow::Error::from)));
            }
        });
        let held = stream::unfold((self, arrivals), move |(link, mut arrivals)| async move {
            let arrival = arrivals.recv().await;
            // The end of the stream is held like its pieces.
            let arrived = arrival.as_ref().map_or_else(Instant::now, |(arrived, _)| *arrived);
            link.hold(arrived, if expires_after.is_some() { Part::Event } else { Part::Other }).await;
            Some((arrival?.1, (link, arrivals)))
        });
        StreamBody::new(held).boxed_unsync()
    }

    /// Holds back what the server sent at `arrived`, for as long as the fault asks.
    async fn hold(&self, arrived: Instant, part: Part) {
        loop {
            let fault = self.states.borrow().fault;
            let delay = match fault {
                Fault::Delay(delay) => delay,
                Fault::DelayWatches(delay) if part == Part::Event => delay,
                Fault::DelayWrites(delay) if part == Part::AnswerToAWrite => delay,
                _ => break,
            };
            tokio::select! {
                () = sleep_until(arrived + delay) => break,
                () = self.when(|now| now.fault != fault) => {}
            }
        }
        self.unstalled().await;
    }

    async fn unstalled(&self) {
        self.when(|now| now.fault != Fault::Stall && now.silences == self.opened.silences).await;
    }

    async fn when(&self, reached: impl FnMut(&State) -> bool) {
        let proxy_is_gone = self.states.clone().wait_for(reached).await.is_err();
        if proxy_is_gone {
            pending::<()>().await;
        }
    }
}
