use std::io::ErrorKind;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, UdpSocket};

use anyhow::{Result, bail};

const ATTEMPTS: usize = 1000;

/// A free TCP port on 127.0.0.1, kept from other test beds for as long as this value lives.
///
/// It lies below the range that the kernel hands to clients, and the UDP port of the same number is
/// held as a token. So it stays free while a server starts, and while one restarts.
#[derive(Debug)]
pub struct Port {
    address: SocketAddr,
    _token: UdpSocket,
}

impl Port {
    /// Reserves one.
    pub fn reserve() -> Result<Self> {
        for _ in 0..ATTEMPTS {
            let address = SocketAddr::from((Ipv4Addr::LOCALHOST, fastrand::u16(12_000..30_000)));
            if let Ok(token) = UdpSocket::bind(address)
                && is_free(address)
            {
                return Ok(Self { address, _token: token });
            }
        }
        bail!("found no free port on 127.0.0.1")
    }

    /// The port's number.
    pub fn number(&self) -> u16 {
        self.address.port()
    }

    /// 127.0.0.1 and the port.
    pub fn address(&self) -> SocketAddr {
        self.address
    }
}

fn is_free(address: SocketAddr) -> bool {
    TcpListener::bind(address).is_ok()
}

/// A /16 of loopback addresses for cluster IPs, kept from other test beds by a token as a port is.
#[derive(Debug)]
pub(crate) struct ServiceRange {
    octet: u8,
    _token: Option<UdpSocket>,
}

impl ServiceRange {
    pub(crate) fn reserve() -> Result<Self> {
        for _ in 0..ATTEMPTS {
            let octet = fastrand::u8(32..255);
            match UdpSocket::bind((Ipv4Addr::new(127, octet, 0, 1), 11_999)) {
                Err(error) if error.kind() == ErrorKind::AddrInUse => {}
                // Where loopback has one address, no backend can bind either, so none can collide.
                token => return Ok(Self { octet, _token: token.ok() }),
            }
        }
        bail!("found no free range of loopback addresses")
    }

    pub(crate) fn cidr(&self) -> String {
        format!("127.{}.0.0/16", self.octet)
    }
}

/// Starts again when a program that knows nothing of our tokens took a port first.
pub(crate) async fn retry_if_taken<T, F>(mut start: impl FnMut() -> F) -> Result<T>
where
    F: Future<Output = Result<T>>,
{
    for _ in 0..3 {
        match start().await {
            Err(error) if format!("{error:#}").contains("address already in use") => {}
            result => return result,
        }
    }
    start().await
}
