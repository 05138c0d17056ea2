//! Looks names up, one lookup at a time for each.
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
    vec::IntoIter,
};

use hyper_util::client::legacy::connect::dns::Name;
use parking_lot::Mutex;
use tokio::sync::watch;
use tower::Service;

/// The addresses, or why there are none.
type Found = Result<Vec<SocketAddr>, String>;
type Lookup = watch::Receiver<Option<Found>>;

#[derive(Clone, Default)]
pub(crate) struct Resolver(Arc<Mutex<HashMap<Name, Lookup>>>);

impl Resolver {
    /// The lookup that is under way, or else a new one by `find`.
    fn lookup(&self, name: Name, find: impl FnOnce(&str) -> Found + Send + 'static) -> Lookup {
        let start = |name: &Name| {
            let (name, all, (sender, lookup)) = (name.clone(), self.clone(), watch::channel(None));
            tokio::task::spawn_blocking(move || {
                let found = find(name.as_str());
                all.0.lock().remove(&name);
                sender.send_replace(Some(found));
            });
            lookup
        };
        self.0.lock().entry(name).or_insert_with_key(start).clone()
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
        let mut lookup = self.lookup(name, find);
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
    async fn a_stalled_name_takes_one_thread_and_delays_no_other() {
        let (mut resolver, (answer, stalled)) = (Resolver::default(), std::sync::mpsc::channel());
        let slow = || "slow.test".parse::<Name>().unwrap();
        resolver.lookup(slow(), move |_| stalled.recv().unwrap());
        let mut second = resolver.lookup(slow(), |_| Err("looked up again".into()));

        let mut addresses = resolver.call("localhost".parse().unwrap()).await.unwrap();
        assert!(addresses.next().unwrap().ip().is_loopback());
        answer.send(Err("no answer".into())).unwrap();
        assert_eq!(*second.wait_for(Option::is_some).await.unwrap(), Some(Err("no answer".into())));
        assert!(resolver.0.lock().is_empty());
    }
}
