//! Sends one request to one address, whatever the host's name resolves to. It follows no redirect.

use std::{path::Path, sync::Arc, time::Duration};

use anyhow::{Context, Result, anyhow, ensure};
use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use http_body_util::{BodyExt, Empty, LengthLimitError, Limited};
use hyper_util::rt::TokioIo;
use rustls::{
    ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_name,
    },
    crypto::{self, WebPkiSupportedAlgorithms},
    pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject},
    server::ParsedCertificate,
};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    net::TcpStream,
    time::timeout,
};
use tokio_rustls::{TlsConnector, client::TlsStream};

use super::{
    Address,
    address::Scheme,
    body::{Body, request_id},
    probe::{Probe, UNUSED},
};
use crate::manifest;

const CONNECT: Duration = Duration::from_secs(5);
const ANSWER: Duration = Duration::from_secs(15);
/// A body that takes longer, or is larger, counts as unfinished.
const BODY: Duration = Duration::from_secs(3);
const MAX_BODY: usize = 4 << 20;

/// How well a certificate suits a host, the worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    OtherName,
    Expired,
    Untrusted,
    Trusted,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Answer {
    pub(super) status: StatusCode,
    pub(super) headers: HeaderMap,
    pub(super) body: Body,
    pub(super) certificate: Option<Fit>,
    /// Where the proxy was asked, which it may name in a redirect.
    pub(super) own_ports: [u16; 2],
}

#[derive(Clone, Debug)]
pub(super) enum Failure {
    /// Nothing took the connection.
    Unreachable(String),
    /// Something did, and gave no answer.
    Broken(String),
    /// It has credentials, and was not sent for this reason.
    Withheld(&'static str),
}

/// What a server shows of itself before any request.
#[derive(Clone)]
pub(super) struct Handshake {
    pub(super) issuer: Vec<u8>,
    pub(super) has_http2: bool,
}

pub(super) type Outcome = Result<Answer, Failure>;

pub(crate) struct Client {
    connector: TlsConnector,
    /// It offers HTTP/2 as well.
    offering: TlsConnector,
    /// Absent where there is no root to trust.
    verifier: Option<Arc<WebPkiServerVerifier>>,
    pub(super) credentials: Vec<(HeaderName, HeaderValue)>,
    /// Whether they may go over plain HTTP, and to a certificate that is not trusted.
    pub(crate) is_reckless: bool,
}

/// The system's, and those in `ca_file`.
pub(crate) fn roots(ca_file: Option<&Path>) -> Result<RootCertStore> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    if let Some(path) = ca_file {
        let text = manifest::read_text(path)?;
        let given = CertificateDer::pem_slice_iter(text.as_bytes()).collect::<Result<Vec<_>, _>>();
        let given = given.with_context(|| format!("{} is not PEM", path.display()))?;
        ensure!(
            roots.add_parsable_certificates(given).0 > 0,
            "{} holds no certificate in PEM",
            path.display()
        );
    }
    Ok(roots)
}

impl Client {
    /// It trusts the system's roots, and those in `ca_file`.
    #[allow(deprecated, reason = "kube uses ring too, and a second provider would only add size")]
    pub(crate) fn new(ca_file: Option<&Path>, credentials: Vec<(HeaderName, HeaderValue)>) -> Result<Self> {
        let (provider, roots) = (Arc::new(crypto::ring::default_provider()), roots(ca_file)?);
        let deferred = Arc::new(JudgedLater(provider.signature_verification_algorithms));
        let config =
            ClientConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions()?;
        let mut config = config.dangerous().with_custom_certificate_verifier(deferred).with_no_client_auth();
        // A resumed session would show the certificate that the other address gave.
        config.resumption = rustls::client::Resumption::disabled();
        let verifier = WebPkiServerVerifier::builder_with_provider(roots.into(), provider).build().ok();
        let mut offering = config.clone();
        offering.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        let [connector, offering] = [config, offering].map(|config| Arc::new(config).into());
        Ok(Self { connector, offering, verifier, credentials, is_reckless: false })
    }

    /// The schemes over which the credentials may go.
    pub(super) fn credentials_over(&self) -> &'static [Scheme] {
        match (self.credentials.is_empty(), self.is_reckless) {
            (true, _) => &[],
            (false, false) => &[Scheme::Https],
            (false, true) => &[Scheme::Https, Scheme::Http],
        }
    }

    pub(super) async fn send(&self, probe: &Probe, address: &Address) -> Outcome {
        let stream =
            connect(address, probe.scheme).await.map_err(|error| Failure::Unreachable(error.to_string()))?;
        let outcome = timeout(ANSWER, self.exchange(probe, stream)).await;
        let outcome = outcome.unwrap_or_else(|_| Err(anyhow!("no answer in {ANSWER:?}")));
        let answer = outcome.map_err(|error| Failure::Broken(error.root_cause().to_string()))??;
        Ok(Answer { own_ports: address.ports, ..answer })
    }

    async fn exchange(&self, probe: &Probe, stream: TcpStream) -> Result<Outcome> {
        if probe.scheme == Scheme::Http {
            return self.ask(probe, stream).await.map(Ok);
        }
        let name = server_name(&probe.host)?;
        let stream = self.connector.connect(name.clone(), stream).await?;
        let fit = self.fit(stream.get_ref().1.peer_certificates().unwrap_or_default(), &name);
        Ok(match fit {
            Fit::OtherName if probe.has_credentials && !self.is_reckless => {
                Err(Failure::Withheld("--header was not sent, as a certificate is another host's"))
            }
            Fit::Expired | Fit::Untrusted if probe.has_credentials && !self.is_reckless => Err(
                Failure::Withheld("--header was not sent, as a certificate is not trusted; give --ca-file"),
            ),
            _ => Ok(Answer { certificate: Some(fit), ..self.ask(probe, stream).await? }),
        })
    }

    async fn open_tls(
        connector: &TlsConnector,
        host: &str,
        address: &Address,
    ) -> Result<TlsStream<TcpStream>> {
        let stream = connect(address, Scheme::Https).await?;
        Ok(timeout(ANSWER, connector.connect(server_name(host)?, stream)).await??)
    }

    pub(super) async fn handshake(&self, host: &str, address: &Address) -> Result<Handshake> {
        let stream = Self::open_tls(&self.offering, host, address).await?;
        let connection = stream.get_ref().1;
        let leaf =
            connection.peer_certificates().and_then(<[_]>::first).context("it shows no certificate")?;
        let issuer = x509_parser::parse_x509_certificate(leaf)?.1.issuer().as_raw().to_vec();
        Ok(Handshake { issuer, has_http2: connection.alpn_protocol() == Some(b"h2") })
    }

    /// Whether the server ends a request that is still being sent, a byte each second, before `length` is over. The
    /// request is never finished, so it reaches no backend.
    pub(super) async fn is_cut_off(
        &self,
        host: &str,
        address: &Address,
        scheme: Scheme,
        length: Duration,
    ) -> bool {
        let sending = async {
            match scheme {
                Scheme::Http => dribble(host, connect(address, scheme).await?).await,
                Scheme::Https => dribble(host, Self::open_tls(&self.connector, host, address).await?).await,
            }
            anyhow::Ok(())
        };
        // The host's other requests show an address that cannot be reached.
        timeout(length, sending).await.is_ok_and(|ended| ended.is_ok())
    }

    async fn ask(&self, probe: &Probe, stream: impl AsyncRead + AsyncWrite + Unpin) -> Result<Answer> {
        let mut request =
            http::Request::builder().method(&probe.method).uri(&probe.path).header("host", &probe.host);
        // A proxy may join two values, or test each.
        for (name, value) in [("user-agent", "portico-verify"), ("accept", "*/*")] {
            if probe.headers.iter().all(|(given, _)| !given.eq_ignore_ascii_case(name)) {
                request = request.header(name, value);
            }
        }
        request = request.header("x-request-id", request_id());
        for (name, value) in &probe.headers {
            request = request.header(name, value);
        }
        let mut request = request.body(Empty::<Bytes>::new())?;
        if probe.has_credentials {
            request.headers_mut().extend(self.credentials.iter().cloned().collect::<HeaderMap>());
        }
        let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
        let answer = async {
            let (head, body) = sender.send_request(request).await?.into_parts();
            let body = match timeout(BODY, Limited::new(body, MAX_BODY).collect()).await {
                Ok(Ok(whole)) => Body::Whole(whole.to_bytes()),
                Ok(Err(error)) if !error.is::<LengthLimitError>() => Body::Cut,
                Ok(Err(_)) | Err(_) => Body::Unfinished,
            };
            Ok(Answer { status: head.status, headers: head.headers, body, ..Answer::default() })
        };
        // The connection may end before its answer has been read.
        let drive = async {
            _ = connection.await;
            std::future::pending().await
        };
        tokio::select! {
            answer = answer => answer,
            never = drive => never,
        }
    }

    fn fit(&self, chain: &[CertificateDer<'_>], name: &ServerName<'_>) -> Fit {
        let Some((leaf, rest)) = chain.split_first() else { return Fit::OtherName };
        let is_trusted = |verifier: &Arc<WebPkiServerVerifier>| {
            verifier.verify_server_cert(leaf, rest, name, &[], UnixTime::now()).is_ok()
        };
        if !ParsedCertificate::try_from(leaf).is_ok_and(|leaf| verify_server_name(&leaf, name).is_ok()) {
            Fit::OtherName
        } else if !x509_parser::parse_x509_certificate(leaf).is_ok_and(|(_, leaf)| leaf.validity().is_valid())
        {
            Fit::Expired
        } else if self.verifier.as_ref().is_some_and(is_trusted) {
            Fit::Trusted
        } else {
            Fit::Untrusted
        }
    }
}

async fn connect(address: &Address, scheme: Scheme) -> std::io::Result<TcpStream> {
    let stream =
        timeout(CONNECT, TcpStream::connect((address.host.as_str(), address.port(scheme)))).await??;
    stream.set_nodelay(true)?;
    Ok(stream)
}

/// A client leaves a final dot out of it.
fn server_name(host: &str) -> Result<ServerName<'static>> {
    Ok(ServerName::try_from(host.trim_end_matches('.').to_owned())?)
}

/// Returns once the server has answered, or closed the connection.
async fn dribble(host: &str, mut stream: impl AsyncRead + AsyncWrite + Unpin) {
    let mut next = format!("GET /{UNUSED} HTTP/1.1\r\nHost: {host}\r\nUser-Agent: {UNUSED}");
    while stream.write_all(next.as_bytes()).await.is_ok() && stream.flush().await.is_ok() {
        if timeout(Duration::from_secs(1), stream.read_u8()).await.is_ok() {
            return;
        }
        ".".clone_into(&mut next);
    }
}

/// Lets any certificate through, so that the answer behind a bad one is compared too.
#[derive(Debug)]
struct JudgedLater(WebPkiSupportedAlgorithms);

impl ServerCertVerifier for JudgedLater {
    fn verify_server_cert(
        &self,
        _leaf: &CertificateDer<'_>,
        _rest: &[CertificateDer<'_>],
        _name: &ServerName<'_>,
        _ocsp: &[u8],
        _now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, leaf, signature, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, leaf, signature, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
