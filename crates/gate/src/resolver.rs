//! Looks names up. Connections that are opened at about the same time share one lookup.
//!
//! A lookup keeps its thread even when its request has given up. With one for each connection, a name whose server
//! does not answer would take every thread, and delay all other names.

use std::{
    collections::HashMap,
    io,
    net::{SocketAddr, ToSocketAddrs},
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::{Duration, Instant},
    vec::IntoIter,
};

use hyper_util::client::legacy::connect::dns::Name;
use parking_lot::Mutex;
use tokio::sync::watch;
use tower::Service;

/// An older lookup may have lost its packet, so another starts beside it.
const FRESH: Duration = Duration::from_secs(1);
const MAX_FOR_A_NAME: usize = 2;

/// The addresses, or why there are none.
type Found = Result<Vec<SocketAddr>, String>;
type Lookup = watch::Receiver<Option<Found>>;
/// Each with its start, the oldest first.
type UnderWay = Vec<(Instant, Lookup)>;

#[derive(Clone, Default)]
pub(crate) struct Resolver(Arc<Mutex<HashMap<Name, UnderWay>>>);

impl Resolver {
    /// The fresh lookup that is under way, or else a new one by `find`.
    fn lookup(&self, name: Name, now: Instant, find: impl FnOnce(&str) -> Found + Send + 'static) -> Lookup {
        let mut by_name = self.0.lock();
        let under_way = by_name.entry(name.clone()).or_default();
        if let Some((started, lookup)) = under_way.last()
            && (now - *started < FRESH || under_way.len() >= MAX_FOR_A_NAME)
        {
            return lookup.clone();
        }
        let (all, (sender, lookup)) = (self.clone(), watch::channel(None));
        under_way.push((now, lookup.clone()));
        tokio::task::spawn_blocking(move || {
            let found = find(name.as_str());
            all.end(&name, now);
            sender.send_replace(Some(found));
        });
        lookup
    }

    fn end(&self, name: &Name, started: Instant) {
        let mut by_name = self.0.lock();
        let mut others = by_name.remove(name).unwrap_or_default();
        others.retain(|(other, _)| *other != started);
        if !others.is_empty() {
            by_name.insert(name.clone(), others);
        }
    }
}

impl Service<Name> for Resolver {
    type Response = IntoIter<SocketAddr>;
    type Error = io::Error;
    type Future = Pin<Box<dyn Future<Output = io::Result<Self::Response>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, name: Name) -> Self::Future {
        let find =
            |name: &str| (name, 0).to_socket_addrs().map(Vec::from_iter).map_err(|error| error.to_string());
        let mut lookup = self.lookup(name, Instant::now(), find);
        Box::pin(async move {
            let found = lookup.wait_for(Option::is_some).await.map_err(io::Error::other)?.clone();
            found.unwrap_or(Ok(Vec::new())).map(Vec::into_iter).map_err(io::Error::other)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_stalled_name_takes_few_threads_and_delays_no_other() {
        let (mut resolver, (answer, stalled)) = (Resolver::default(), std::sync::mpsc::channel());
        let slow = || "slow.test".parse::<Name>().unwrap();
        let now = Instant::now();
        resolver.lookup(slow(), now, move |_| stalled.recv().unwrap());
        let mut second = resolver.lookup(slow(), now, |_| Err("looked up again".into()));
        let mut later = resolver.lookup(slow(), now + FRESH, |_| Ok(Vec::new()));
        assert_eq!(*later.wait_for(Option::is_some).await.unwrap(), Some(Ok(Vec::new())));

        assert_eq!(resolver.0.lock()[&slow()].len(), 1);
        let mut addresses = resolver.call("localhost".parse().unwrap()).await.unwrap();
        assert!(addresses.next().unwrap().ip().is_loopback());
        answer.send(Err("no answer".into())).unwrap();
        assert_eq!(*second.wait_for(Option::is_some).await.unwrap(), Some(Err("no answer".into())));
        assert!(resolver.0.lock().is_empty());
    }
}
