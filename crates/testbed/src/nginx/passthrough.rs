//! The proxy that stands before nginx under `--enable-ssl-passthrough`, and sorts connections by their server name.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use anyhow::{Result, ensure};
use rustls::server::Acceptor;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::host::background::{self, Task};
use crate::host::lock;

/// The backend for each name. A wildcard matches nothing.
pub(super) type Hosts = Arc<Mutex<BTreeMap<String, SocketAddr>>>;

pub(super) fn start(address: SocketAddr, nginx: SocketAddr, hosts: Hosts) -> Result<Task> {
    Ok(background::listen(address, move |client| relay(client, nginx, hosts.clone()))?.1)
}

async fn relay(mut client: TcpStream, nginx: SocketAddr, hosts: Hosts) -> Result<()> {
    let mut seen = Vec::new();
    let name = server_name(&mut client, &mut seen).await.ok().flatten();
    let target = name.and_then(|name| lock(&hosts).get(&name).copied()).unwrap_or(nginx);
    let mut server = TcpStream::connect(target).await?;
    server.set_nodelay(true)?;
    server.write_all(&seen).await?;
    tokio::io::copy_bidirectional(&mut client, &mut server).await?;
    Ok(())
}

/// Reads the client's greeting, and leaves all that it read in `seen`.
async fn server_name(client: &mut TcpStream, seen: &mut Vec<u8>) -> Result<Option<String>> {
    let mut acceptor = Acceptor::default();
    loop {
        let start = seen.len();
        ensure!(client.read_buf(seen).await? > 0, "the client left");
        let mut fresh = seen.get(start..).unwrap_or_default();
        while !fresh.is_empty() && acceptor.read_tls(&mut fresh)? > 0 {}
        if let Some(accepted) = acceptor.accept().map_err(|(error, _)| error)? {
            return Ok(accepted.client_hello().server_name().map(String::from));
        }
    }
}
