//! A runtime on a thread of its own, for servers that must outlive the test that started them, and
//! answer while it blocks.

use std::net::SocketAddr;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::{Builder, Handle};
use tokio::task::{AbortHandle, JoinSet};

use super::lock;

/// A task that is cancelled when dropped.
#[derive(Debug)]
pub(crate) struct Task(AbortHandle);

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}

fn runtime() -> Result<Handle> {
    static HANDLE: Mutex<Option<Handle>> = Mutex::new(None);
    let mut handle = lock(&HANDLE);
    if let Some(handle) = &*handle {
        return Ok(handle.clone());
    }
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let started = runtime.handle().clone();
    let thread = std::thread::Builder::new().name("testbed".into());
    thread.spawn(move || runtime.block_on(std::future::pending::<()>()))?;
    Ok(handle.insert(started).clone())
}

pub(crate) fn spawn(work: impl Future<Output = ()> + Send + 'static) -> Result<Task> {
    Ok(Task(runtime()?.spawn(work).abort_handle()))
}

/// Listens at `address` and returns the one bound. Dropping the task closes every connection too.
pub(crate) fn listen<F>(
    address: SocketAddr,
    serve: impl Fn(TcpStream) -> F + Send + 'static,
) -> Result<(SocketAddr, Task)>
where
    F: Future<Output = Result<()>> + Send + 'static,
{
    let listener =
        std::net::TcpListener::bind(address).with_context(|| format!("cannot listen on {address}"))?;
    listener.set_nonblocking(true)?;
    let bound = listener.local_addr()?;
    let listener = {
        let runtime = runtime()?;
        let _entered = runtime.enter();
        TcpListener::from_std(listener)?
    };
    let task = spawn(async move {
        let mut connections = JoinSet::new();
        loop {
            match listener.accept().await {
                Ok((stream, _)) => {
                    let _ = stream.set_nodelay(true);
                    connections.spawn(serve(stream));
                }
                Err(_) => tokio::time::sleep(Duration::from_millis(10)).await,
            }
            while connections.try_join_next().is_some() {}
        }
    })?;
    Ok((bound, task))
}
