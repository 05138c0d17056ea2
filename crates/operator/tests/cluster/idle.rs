//! Telling that an operator has nothing left to do.
//!
//! On a busy machine it may have had no turn yet, and then that it did nothing would prove nothing.

use std::{
    collections::BTreeMap,
    net::SocketAddr,
    path::{Path, PathBuf},
    sync::Mutex,
    time::Duration,
};

use anyhow::{Result, ensure};
use portico_testbed::{Client, Request, eventually, holds};

#[derive(Clone)]
struct Running {
    kubeconfig: PathBuf,
    address: SocketAddr,
}

/// By process id.
static OPERATORS: Mutex<BTreeMap<u32, Running>> = Mutex::new(BTreeMap::new());

pub(crate) fn register(pid: u32, kubeconfig: &Path, address: SocketAddr) {
    OPERATORS.lock().unwrap().insert(pid, Running { kubeconfig: kubeconfig.to_owned(), address });
}

pub(crate) fn forget(pid: u32) {
    OPERATORS.lock().unwrap().remove(&pid);
}

/// Fails if `check` does, for `period` and then until the operators of the client's control plane are idle. The period
/// is for a pass that has been put off, which no queue shows.
pub(crate) async fn holds_until_idle<F: Future<Output = Result<()>>>(
    client: &Client,
    what: &str,
    period: Duration,
    mut check: impl FnMut() -> F,
) -> Result<()> {
    holds(what, period, &mut check).await?;
    wait_idle(client).await?;
    check().await
}

/// Waits until the operators of the client's control plane have empty queues, and are at rest.
async fn wait_idle(client: &Client) -> Result<()> {
    eventually("the operator to be idle", || async {
        for (pid, operator) in operators_of(client) {
            // One that a test has stopped, or that has ended, cannot answer.
            if matches!(state(pid), Some('R' | 'S' | 'D')) {
                check_queues_are_empty(operator.address).await?;
            }
        }
        check_at_rest(client).await
    })
    .await
}

/// Waits until they have taken in what has happened so far. A pass may still be waiting for an answer.
pub(crate) async fn wait_at_rest(client: &Client) -> Result<()> {
    eventually("the operator to rest", || check_at_rest(client)).await
}

fn operators_of(client: &Client) -> BTreeMap<u32, Running> {
    let mut operators = OPERATORS.lock().unwrap().clone();
    operators.retain(|_, operator| client.shares_a_plane_with(&operator.kubeconfig));
    operators
}

async fn check_at_rest(client: &Client) -> Result<()> {
    for _ in 0..3 {
        // Meanwhile the server delivers what it has for the operator's watches, and answers its requests.
        client.find("Service", "none").await?;
        ensure!(
            !operators_of(client).keys().any(|pid| matches!(state(*pid), Some('R' | 'D'))),
            "it is working"
        );
    }
    Ok(())
}

/// As `ps` shows it. A thread that waits for its turn counts as running.
fn state(pid: u32) -> Option<char> {
    std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?.rsplit_once(") ")?.1.chars().next()
}

async fn check_queues_are_empty(address: SocketAddr) -> Result<()> {
    let metrics = Request::get(address, "/metrics").send().await?.body;
    let is_standby = metrics.lines().any(|line| line == "portico_leader 0");
    let depths = metrics.lines().filter(|line| line.starts_with("portico_queue_depth"));
    let waiting: Vec<_> = depths.filter(|line| !line.ends_with(" 0")).collect();
    ensure!(is_standby || waiting.is_empty(), "{waiting:?}");
    Ok(())
}
