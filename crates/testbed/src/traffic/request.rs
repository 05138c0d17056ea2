use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper_util::rt::TokioIo;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, SignatureScheme};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use super::backend::{Echo, Stream};
use crate::host::wait::until;
use crate::host::{lock, pki};

const TIMEOUT: Duration = Duration::from_secs(30);

/// What the test bed knows of a server that it configures itself.
#[derive(Debug, Default)]
pub(crate) struct Health {
    /// Why its answers cannot be trusted, while they cannot.
    pub(crate) fault: Mutex<Option<String>>,
    /// Locked while an old and a new configuration both answer. Requests wait, so that none that follows an answer from
    /// the new one gets the old.
    pub(crate) reload: tokio::sync::Mutex<()>,
}

/// A request, by default a GET, on a new connection to a given address, whatever the host's name resolves to. Redirects
/// are not followed.
#[derive(Clone, Debug)]
#[must_use]
pub struct Request {
    address: SocketAddr,
    host: String,
    path: String,
    method: String,
    body: String,
    headers: Vec<(String, String)>,
    security: Security,
    server_name: Option<String>,
    health: Arc<Health>,
}

#[derive(Clone, Debug)]
enum Security {
    Plain,
    Trusting(String),
    Unverified,
}

/// The answer to a [`Request`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Response {
    /// The HTTP status.
    pub status: u16,
    /// The headers.
    pub headers: http::HeaderMap,
    /// The body.
    pub body: String,
    /// The chain that the server showed, leaf first.
    pub certificates: Vec<CertificateDer<'static>>,
}

impl Request {
    /// Asks `address` for `path` in plain HTTP.
    pub fn get(address: SocketAddr, path: &str) -> Self {
        Self {
            address,
            host: address.to_string(),
            path: path.into(),
            method: "GET".into(),
            body: String::new(),
            headers: Vec::new(),
            security: Security::Plain,
            server_name: None,
            health: Arc::default(),
        }
    }

    /// Sets the Host header, which is also the name that TLS asks for and verifies.
    pub fn host(self, host: &str) -> Self {
        Self { host: host.into(), ..self }
    }

    /// Gives TLS another name than the host.
    pub fn server_name(self, name: &str) -> Self {
        Self { server_name: Some(name.into()), ..self }
    }

    /// Sets the method.
    pub fn method(self, method: &str) -> Self {
        Self { method: method.into(), ..self }
    }

    /// Sets the body.
    pub fn body(self, body: &str) -> Self {
        Self { body: body.into(), ..self }
    }

    /// Adds a header.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Speaks HTTPS, and trusts only these roots, given in PEM.
    pub fn trusting(self, roots: &str) -> Self {
        Self { security: Security::Trusting(roots.into()), ..self }
    }

    /// Speaks HTTPS, and accepts any certificate.
    pub fn unverified_tls(self) -> Self {
        Self { security: Security::Unverified, ..self }
    }

    pub(crate) fn minding(self, health: Arc<Health>) -> Self {
        Self { health, ..self }
    }

    /// Sends it once.
    pub async fn send(&self) -> Result<Response> {
        drop(self.health.reload.lock().await);
        let response = tokio::time::timeout(TIMEOUT, self.exchange()).await;
        if let Some(fault) = &*lock(&self.health.fault) {
            bail!("{}: {fault}", self.summary());
        }
        response.unwrap_or_else(|_| Err(anyhow!("no answer"))).with_context(|| self.summary())
    }

    /// Sends it until `accept` likes the answer.
    pub async fn wait_for(&self, accept: impl Fn(&Response) -> bool) -> Result<Response> {
        until(&self.summary(), || self.send(), accept).await
    }

    /// Sends it until the answer has this status.
    pub async fn wait_status(&self, status: u16) -> Result<Response> {
        self.wait_for(|response| response.status == status).await
    }

    /// Sends it until the backend of this name answers.
    pub async fn wait_backend(&self, name: &str) -> Result<Echo> {
        self.wait_for(|response| response.echo().is_ok_and(|echo| echo.backend == name)).await?.echo()
    }

    fn summary(&self) -> String {
        format!("{} {}{} at {}", self.method, self.host, self.path, self.address)
    }

    async fn exchange(&self) -> Result<Response> {
        let (stream, certificates) = self.connect().await?;
        let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
        tokio::spawn(connection);
        let mut request =
            http::Request::builder().method(&*self.method).uri(&self.path).header("host", &self.host);
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        let (head, body) =
            sender.send_request(request.body(Full::<Bytes>::from(self.body.clone()))?).await?.into_parts();
        let body = String::from_utf8_lossy(&body.collect().await?.to_bytes()).into_owned();
        Ok(Response { status: head.status.as_u16(), headers: head.headers, body, certificates })
    }

    async fn connect(&self) -> Result<(Box<dyn Stream>, Vec<CertificateDer<'static>>)> {
        let stream = TcpStream::connect(self.address).await?;
        stream.set_nodelay(true)?;
        let provider = pki::provider();
        let any = AnyCertificate(provider.signature_verification_algorithms);
        let config = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
        let config = match &self.security {
            Security::Plain => return Ok((Box::new(stream), Vec::new())),
            Security::Trusting(roots) => config.with_root_certificates(pki::roots(roots)?),
            Security::Unverified => config.dangerous().with_custom_certificate_verifier(Arc::new(any)),
        };
        let host = self.host.split(':').next().unwrap_or_default();
        let name = ServerName::try_from(self.server_name.as_deref().unwrap_or(host).to_owned())?;
        let stream = TlsConnector::from(Arc::new(config.with_no_client_auth())).connect(name, stream).await?;
        let chain = stream.get_ref().1.peer_certificates().unwrap_or_default().to_vec();
        Ok((Box::new(stream), chain))
    }
}

impl Response {
    /// What the backend saw, or an error if something else answered.
    pub fn echo(&self) -> Result<Echo> {
        ensure!(self.status == 200, "status {}: {}", self.status, self.body.trim());
        serde_json::from_str(&self.body).with_context(|| format!("no backend wrote this: {}", self.body))
    }

    /// One header's text.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }
}

#[derive(Debug)]
struct AnyCertificate(WebPkiSupportedAlgorithms);

impl ServerCertVerifier for AnyCertificate {
    fn verify_server_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
