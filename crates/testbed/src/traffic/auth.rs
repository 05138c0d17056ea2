use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use http::Response;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;

use super::backend::{Stream, service_addresses};
use crate::api::client::Client;
use crate::host::background::{self, Task};
use crate::host::lock;
use crate::host::pki::Identity;

/// So that a long run does not fill the memory.
const MAX_KEPT: usize = 10_000;

/// How an [`AuthService`] answers.
pub type Judge = fn(&Question) -> http::Result<Response<String>>;

/// An HTTP server that remembers what it is asked, until it is dropped.
#[derive(Debug)]
pub struct AuthService {
    address: SocketAddr,
    questions: Arc<Mutex<Vec<Question>>>,
    _listener: Task,
}

/// What an [`AuthService`] saw.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Question {
    /// The method.
    pub method: String,
    /// The path, with its query.
    pub path: String,
    /// By lower-case name, with ` | ` between the lines of one header.
    pub headers: BTreeMap<String, String>,
}

impl AuthService {
    /// The cookie that [`by_session`](Self::by_session) lets in.
    pub const SESSION: &str = "_oauth2_proxy=ann";

    /// Lets in the cookie [`SESSION`](Self::SESSION), renews it and names its user. It answers the cookie `status=N`
    /// with that status, and anything else with 401.
    pub fn by_session(question: &Question) -> http::Result<Response<String>> {
        let cookie = question.headers.get("cookie").map_or("", String::as_str);
        let response = if cookie == Self::SESSION {
            Response::builder()
                .status(202)
                .header("set-cookie", format!("{}; Path=/", Self::SESSION))
                .header("x-user", "ann")
                .header("authorization", "Bearer of-ann")
        } else {
            Response::builder()
                .status(cookie.strip_prefix("status=").unwrap_or("401"))
                .header("set-cookie", "attempt=1")
                .header("www-authenticate", "Bearer")
                .header("x-tries", "3")
        };
        response.body(String::new())
    }

    /// Names a user for every request.
    pub fn admit_everyone(_: &Question) -> http::Result<Response<String>> {
        Response::builder().header("x-user", "ann").body(String::new())
    }

    /// Waits for a Service, and listens on its first port at its cluster IP.
    pub async fn for_service(client: &Client, name: &str, judge: Judge) -> Result<Self> {
        let addresses = service_addresses(client, name).await?;
        Self::start(*addresses.first().context("there is no TCP port to listen on")?, None, judge)
    }

    /// Listens at a loopback address, where port 0 means any. With an identity, it speaks HTTPS.
    pub fn start(address: SocketAddr, identity: Option<&Identity>, judge: Judge) -> Result<Self> {
        ensure!(address.ip().is_loopback(), "{address} is not a loopback address");
        let acceptor = identity.map(|identity| identity.acceptor(None)).transpose()?;
        let questions = Arc::<Mutex<Vec<Question>>>::default();
        let shared = questions.clone();
        let (address, listener) = background::listen(address, move |stream| {
            let (acceptor, questions) = (acceptor.clone(), shared.clone());
            async move {
                let stream: Box<dyn Stream> = match acceptor {
                    Some(acceptor) => Box::new(acceptor.accept(stream).await?),
                    None => Box::new(stream),
                };
                let service = service_fn(move |request| {
                    let question = Question::of(&request);
                    let answer = judge(&question);
                    let mut questions = lock(&questions);
                    if questions.len() < MAX_KEPT {
                        questions.push(question);
                    }
                    std::future::ready(answer)
                });
                Ok(http1::Builder::new().serve_connection(TokioIo::new(stream), service).await?)
            }
        })?;
        Ok(Self { address, questions, _listener: listener })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// What it was asked since the last call.
    pub fn take_questions(&self) -> Vec<Question> {
        std::mem::take(&mut lock(&self.questions))
    }
}

impl Question {
    fn of(request: &http::Request<Incoming>) -> Self {
        let mut headers = BTreeMap::new();
        for name in request.headers().keys() {
            let lines =
                request.headers().get_all(name).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
            headers.insert(name.to_string(), lines.collect::<Vec<_>>().join(" | "));
        }
        Self { method: request.method().to_string(), path: request.uri().to_string(), headers }
    }
}
