//! One port, for HTTP/1 from Traefik and from probes, and for HTTP/2 from Envoy.

use std::{
    convert::Infallible,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use bytes::Bytes;
use http::{HeaderValue, Request, Response, StatusCode, header};
use http_body_util::{BodyExt, Empty, Full};
use hyper::{
    body::Incoming,
    server::conn::{http1, http2},
    service::service_fn,
};
use hyper_util::{
    rt::{TokioExecutor, TokioIo, TokioTimer},
    server::graceful::{GracefulShutdown, Watcher},
};
use tokio::{
    net::{TcpListener, TcpStream},
    sync::Semaphore,
    time::{sleep, timeout},
};

use crate::{
    decide::Gate,
    ext_authz::{self, CHECK_PATH, Reply},
    forward_auth::{self, FORWARD_AUTH_PATH},
    keyring::Keyring,
    options::{MAX_HEAD, MAX_HEADERS, Options},
    turns::SERVICES,
};

const MAX_CONNECTIONS: usize = 4096;
/// Longer than Traefik keeps a quiet connection, so that it is the one to close.
const QUIET: Duration = Duration::from_secs(100);
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

struct Server {
    gate: Gate,
    max_streams: u32,
    is_stopping: AtomicBool,
}

/// Serves until `stop` ends, and then until the requests under way have their answers.
pub async fn serve(listener: TcpListener, keys: Keyring, options: Options, stop: impl Future<Output = ()>) {
    // One slow service's requests must leave room on a connection for others'.
    let max_streams = u32::try_from(options.max_waiting.saturating_mul(2 * SERVICES)).unwrap_or(u32::MAX);
    let server = Arc::new(Server { gate: Gate::new(keys, &options), max_streams, is_stopping: false.into() });
    let (graceful, places) = (GracefulShutdown::new(), Arc::new(Semaphore::new(MAX_CONNECTIONS)));
    let mut stopped = pin!(async {
        stop.await;
        tracing::info!("shutting down");
        server.is_stopping.store(true, Ordering::Relaxed);
        sleep(options.stop_delay).await;
    });
    loop {
        let next = async { (places.clone().acquire_owned().await, listener.accept().await) };
        let (place, accepted) = tokio::select! {
            next = next => next,
            () = &mut stopped => break,
        };
        let Ok((stream, _)) = accepted else {
            // Out of file descriptors, most likely: trying again at once would spin.
            sleep(Duration::from_millis(100)).await;
            continue;
        };
        let (server, watcher) = (server.clone(), graceful.watcher());
        tokio::spawn(async move {
            server.gate.metrics.connections.inc();
            connection(&server, stream, watcher).await;
            server.gate.metrics.connections.dec();
            drop(place);
        });
    }
    drop(listener);
    let _ = timeout(options.timeout + Duration::from_secs(1), graceful.shutdown()).await;
}

/// A connection that fails has cost only its own requests, which the Gateway then refuses.
async fn connection(server: &Arc<Server>, stream: TcpStream, watcher: Watcher) {
    let _ = stream.set_nodelay(true);
    let Ok(Some(is_http2)) = timeout(QUIET, speaks_http2(&stream)).await else { return };
    let shared = server.clone();
    let service = service_fn(move |request| {
        let server = shared.clone();
        async move { Ok::<_, Infallible>(server.answer(request).await) }
    });
    if is_http2 {
        let connection = http2::Builder::new(TokioExecutor::new())
            .timer(TokioTimer::new())
            .keep_alive_interval(QUIET)
            .max_concurrent_streams(server.max_streams)
            .serve_connection(TokioIo::new(stream), service);
        // Its state is large, and would be part of every HTTP/1 connection's task.
        let _ = Box::pin(watcher.watch(connection)).await;
    } else {
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(QUIET)
            .max_buf_size(MAX_HEAD)
            .max_headers(MAX_HEADERS)
            .serve_connection(TokioIo::new(stream), service);
        let _ = watcher.watch(connection).await;
    }
}

/// Waits for all of HTTP/2's preface, since nothing times that protocol's handshake. Nothing if the peer has gone.
async fn speaks_http2(stream: &TcpStream) -> Option<bool> {
    const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
    let mut start = [0; PREFACE.len()];
    loop {
        let seen = stream.peek(&mut start).await.ok().filter(|seen| *seen > 0)?;
        let may_be = PREFACE.starts_with(&start[..seen]);
        if !may_be || seen == PREFACE.len() {
            return Some(may_be);
        }
        // A peek does not wait while any byte is there.
        sleep(Duration::from_millis(50)).await;
    }
}

impl Server {
    async fn answer(&self, request: Request<Incoming>) -> Response<Reply> {
        let (head, body) = request.into_parts();
        let is_stopping = self.is_stopping.load(Ordering::Relaxed);
        let mut response = match head.uri.path() {
            // Boxed, or each of Traefik's connections would keep room for it.
            CHECK_PATH => return Box::pin(ext_authz::answer(&self.gate, body)).await,
            "/healthz" => text(StatusCode::OK, "ok\n".into()),
            // The operator seals with a key once it is named here.
            "/readyz" => match self.gate.keys.ids() {
                _ if is_stopping => text(StatusCode::SERVICE_UNAVAILABLE, "shutting down\n".into()),
                ids if ids.is_empty() => text(StatusCode::SERVICE_UNAVAILABLE, "no key yet\n".into()),
                ids => text(StatusCode::OK, format!("keys {}\n", ids.join(" "))),
            },
            "/metrics" => {
                let mut response = text(StatusCode::OK, self.gate.metrics.text(self.gate.keys.ids().len()));
                response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(OPEN_METRICS));
                response
            }
            path if path.starts_with(FORWARD_AUTH_PATH) => {
                forward_auth::answer(&self.gate, head).await.map(|()| Empty::new().boxed())
            }
            _ => text(StatusCode::NOT_FOUND, "try /healthz, /readyz or /metrics\n".into()),
        };
        // The Gateway's next request then goes to a replica that stays.
        if is_stopping {
            response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
        }
        response
    }
}

fn text(status: StatusCode, body: String) -> Response<Reply> {
    let mut response = Response::new(Full::new(Bytes::from(body)).boxed());
    *response.status_mut() = status;
    response
}
