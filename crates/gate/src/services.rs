//! The connections to auth services.

use std::{
    collections::HashMap,
    error::Error,
    net::SocketAddr,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use bytes::Bytes;
use http::{Request, Response, Uri, response::Parts};
use http_body_util::{BodyExt, Empty, Limited};
use hyper::body::{Body, Incoming};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_timeout::TimeoutConnector;
use hyper_util::{
    client::legacy::{Client, connect::HttpConnector},
    rt::{TokioExecutor, TokioTimer},
};
use tokio::time::timeout;
use tower::Service;

use crate::{
    fault::Fault,
    options::{MAX_HEAD, Options},
    resolver::Resolver,
    turns::Turns,
};

const CONNECT: Duration = Duration::from_secs(5);
/// Shorter than most servers keep a quiet connection.
const IDLE: Duration = Duration::from_secs(4);
const MAX_IDLE: usize = 128;
/// An answer's body is read only so that its connection can be used again. A longer or slower one is not worth that.
const MAX_BODY: usize = 64 << 10;
const BODY_TIME: Duration = Duration::from_secs(1);

type Question = Request<Empty<Bytes>>;

pub(crate) struct Services {
    client: Client<TimeoutConnector<HttpsConnector<Connector>>, Empty<Bytes>>,
    timeout: Duration,
    waiting: Turns,
}

impl Services {
    pub(crate) fn new(options: &Options) -> Self {
        let mut tcp = HttpConnector::new_with_resolver(Resolver::default());
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(Some(CONNECT));
        let connector = HttpsConnectorBuilder::new()
            .with_tls_config(options.tls.clone())
            .https_or_http()
            .enable_http1()
            .wrap_connector(Connector { tcp, addresses: Arc::new(options.addresses.clone()) });
        // A handshake goes on by itself once its request has found another connection.
        let mut connector = TimeoutConnector::new(connector);
        connector.set_connect_timeout(Some(options.timeout));
        let client = Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .pool_idle_timeout(IDLE)
            .pool_max_idle_per_host(MAX_IDLE)
            .http1_max_buf_size(MAX_HEAD)
            .http1_title_case_headers(true)
            .build(connector);
        Self { client, timeout: options.timeout, waiting: Turns::new(options.max_waiting) }
    }

    /// The status and headers of the answer. A redirect is not followed. The question is made only when it is sent.
    /// `server` is as [`server_of`] gives it, and `login` is any text that only this login has.
    pub(crate) async fn ask(
        &self,
        server: &str,
        login: &str,
        question: impl Fn() -> Result<Question, Fault>,
    ) -> Result<Parts, Fault> {
        let turn = self.waiting.take(server, login)?;
        let answer = turn.paced(|| Box::pin(self.send(question)));
        let answer = timeout(self.timeout, answer).await.map_err(|_| Fault::Timeout)??;
        let (head, body) = answer.into_parts();
        if !body.is_end_stream() {
            tokio::spawn(async move {
                let _ = timeout(BODY_TIME, Limited::new(body, MAX_BODY).collect()).await;
                drop(turn);
            });
        }
        Ok(head)
    }

    async fn send(
        &self,
        question: impl Fn() -> Result<Question, Fault>,
    ) -> Result<Response<Incoming>, Fault> {
        let first = question()?;
        let may_repeat = first.method().is_idempotent();
        let mut answer = self.client.request(first).await;
        // The server may have closed a kept connection just as we took it.
        if may_repeat && answer.as_ref().is_err_and(|error| !error.is_connect()) {
            answer = self.client.request(question()?).await;
        }
        answer.map_err(|error| Fault::Unreachable(root_cause(&error)))
    }
}

/// As `host:port`, in lower case.
pub(crate) fn server_of(uri: &Uri) -> String {
    let port = uri.port_u16().unwrap_or(if uri.scheme_str() == Some("https") { 443 } else { 80 });
    format!("{}:{port}", uri.host().unwrap_or_default().to_ascii_lowercase())
}

fn root_cause(mut error: &dyn Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}

/// Connects to the address that a server was given, or else to what its name resolves to.
#[derive(Clone)]
struct Connector {
    tcp: HttpConnector<Resolver>,
    addresses: Arc<HashMap<String, SocketAddr>>,
}

impl Service<Uri> for Connector {
    type Response = <HttpConnector<Resolver> as Service<Uri>>::Response;
    type Error = <HttpConnector<Resolver> as Service<Uri>>::Error;
    type Future = <HttpConnector<Resolver> as Service<Uri>>::Future;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Self::Error>> {
        self.tcp.poll_ready(context)
    }

    fn call(&mut self, uri: Uri) -> Self::Future {
        let given = self.addresses.get(&server_of(&uri));
        self.tcp.call(given.and_then(|address| format!("http://{address}").parse().ok()).unwrap_or(uri))
    }
}
