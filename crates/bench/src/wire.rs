//! Blocking HTTP/1.1, to the API server or a proxy.
//!
//! The harness shares its cores with the server, so whatever it spends slows the floor. This client does so
//! little that it costs less than an operator's even though the harness is not a release build.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{SocketAddr, TcpStream},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
    time::Duration,
};

use anyhow::{Context, Result, anyhow, ensure};
use kube::client::ConfigExt;
use rustls::{ClientConfig, ClientConnection, StreamOwned};
use serde::de::DeserializeOwned;

pub(crate) const HOST: &str = "bench.test";
pub(crate) const JSON: &str = "application/json";
pub(crate) const MERGE: &str = "application/merge-patch+json";

/// The longest wait for an answer.
pub(crate) const PATIENCE: Duration = Duration::from_mins(2);

/// An API server and the credentials for it.
pub(crate) struct Server {
    address: SocketAddr,
    tls: Arc<ClientConfig>,
}

impl Server {
    pub(crate) fn new(address: SocketAddr, config: &kube::Config) -> Result<Self> {
        Ok(Self { address, tls: Arc::new(config.rustls_client_config()?) })
    }

    pub(crate) fn connect(&self) -> Result<Connection> {
        let tcp = open(self.address)?;
        let tls = ClientConnection::new(self.tls.clone(), self.address.ip().into())?;
        Ok(Connection(BufReader::with_capacity(32 << 10, StreamOwned::new(tls, tcp))))
    }

    /// Does `work` for each number below `count`, on that many connections, and returns the results in order.
    pub(crate) fn each<T: Send>(
        &self,
        count: usize,
        connections: usize,
        work: impl Fn(&mut Connection, usize) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        each(count, connections, || self.connect(), work)
    }
}

/// As [`Server::each`], on connections of any kind.
pub(crate) fn each<C, T: Send>(
    count: usize,
    connections: usize,
    connect: impl Fn() -> Result<C> + Sync,
    work: impl Fn(&mut C, usize) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let next = AtomicUsize::new(0);
    let worker = || -> Result<Vec<(usize, T)>> {
        let mut connection = connect()?;
        let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let numbers = numbers.take_while(|number| *number < count);
        numbers.map(|number| Ok((number, work(&mut connection, number)?))).collect()
    };
    let mut results = Vec::new();
    thread::scope(|scope| {
        for worker in (0..connections).map(|_| scope.spawn(worker)).collect::<Vec<_>>() {
            results.extend(worker.join().map_err(|_| anyhow!("a worker panicked"))??);
        }
        anyhow::Ok(())
    })?;
    results.sort_by_key(|(number, _)| *number);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}
fn open(address: SocketAddr) -> Result<TcpStream> {
    let tcp = TcpStream::connect(address)?;
    tcp.set_nodelay(true)?;
    tcp.set_read_timeout(Some(PATIENCE))?;
    Ok(tcp)
}

pub(crate) struct Connection<S = StreamOwned<ClientConnection, TcpStream>>(BufReader<S>);

impl Connection<TcpStream> {
    pub(crate) fn plain(address: SocketAddr) -> Result<Self> {
        Ok(Self(BufReader::new(open(address)?)))
    }
}

impl Connection {
    pub(crate) fn watch(mut self, path: &str) -> Result<Events> {
        let (status, _) = self.ask("GET", path, JSON, "")?;
        ensure!(status == 200, "GET {path} answered {status}");
        Ok(Events { connection: self, unread: Vec::new() })
    }
}

impl<S: Read + Write> Connection<S> {
    pub(crate) fn get<T: DeserializeOwned>(&mut self, path: &str) -> Result<T> {
        Ok(serde_json::from_slice(&self.send("GET", path, JSON, "")?)?)
    }

    /// The body of a successful answer.
    pub(crate) fn send(&mut self, method: &str, path: &str, media_type: &str, body: &str) -> Result<Vec<u8>> {
        let (status, length) = self.ask(method, path, media_type, body)?;
        let mut answer = vec![0; length.unwrap_or_default()];
        self.0.read_exact(&mut answer)?;
        while length.is_none() && self.chunk(&mut answer)? {}
        ensure!(status < 300, "{method} {path} answered {status}: {}", String::from_utf8_lossy(&answer));
        Ok(answer)
    }

    /// Returns the status and, unless the body comes in chunks, its length.
    fn ask(
        &mut self,
        method: &str,
        path: &str,
        media_type: &str,
        body: &str,
    ) -> Result<(u16, Option<usize>)> {
        let request = format!(
            "{method} {path} HTTP/1.1\r\nHost: {HOST}\r\nUser-Agent: bench\r\n\
             Content-Type: {media_type}\r\nContent-Length: {}\r\n\r\n{body}",
            body.len(),
        );
        self.0.get_mut().write_all(request.as_bytes())?;
        self.0.get_mut().flush()?;
        let status = self.line()?.split(' ').nth(1).context("an answer without a status")?.parse()?;
        let mut length = None;
        loop {
            match self.line()?.trim_end().split_once(": ") {
                Some(("Content-Length", value)) => length = Some(value.parse()?),
                Some(_) => {}
                None => return Ok((status, length)),
            }
        }
    }

    /// Appends the next chunk, and says whether there was one.
    fn chunk(&mut self, body: &mut Vec<u8>) -> Result<bool> {
        let (start, length) = (body.len(), usize::from_str_radix(self.line()?.trim_end(), 16)?);
        body.resize(start + length, 0);
        self.0.read_exact(&mut body[start..])?;
        self.line()?;
        Ok(length > 0)
    }

    fn line(&mut self) -> Result<String> {
        let mut line = String::new();
        let read = self.0.read_line(&mut line).context("no answer from the server")?;
        ensure!(read > 0, "the server closed the connection");
        Ok(line)
    }
}

/// An open watch.
pub(crate) struct Events {
    connection: Connection,
    unread: Vec<u8>,
}

impl Events {
    pub(crate) fn receive<T: DeserializeOwned>(&mut self) -> Result<T> {
        loop {
            if let Some(end) = self.unread.iter().position(|byte| *byte == b'\n') {
                return Ok(serde_json::from_slice(self.unread.drain(..=end).as_slice())?);
            }
            ensure!(self.connection.chunk(&mut self.unread)?, "the watch ended");
        }
    }
}
