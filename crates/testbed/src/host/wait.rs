use std::fmt::Debug;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use tokio::time::{Instant, sleep, timeout_at};

const LONGEST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_REST: Duration = Duration::from_secs(1);

/// Generous, since only a failing test waits it out.
pub(crate) fn patience() -> Duration {
    let seconds = std::env::var("PORTICO_TEST_DEADLINE").ok().and_then(|text| text.parse::<u32>().ok());
    Duration::from_secs(seconds.unwrap_or(120).into())
}

/// Repeats `attempt` until it succeeds. At the deadline, fails with `what` and the last error.
pub async fn eventually<T, F>(what: &str, mut attempt: impl FnMut() -> F) -> Result<T>
where
    F: Future<Output = Result<T>>,
{
    let deadline = Instant::now() + patience();
    let mut pause = Duration::from_millis(10);
    let mut last = anyhow!("the first attempt never ended");
    while Instant::now() < deadline {
        let started = Instant::now();
        // Boxed, so that callers' futures stay small however many waits they nest.
        match timeout_at(deadline, Box::pin(attempt())).await {
            Ok(Ok(value)) => return Ok(value),
            Ok(Err(error)) => last = error,
            Err(_) => break,
        }
        // An attempt may be dear, as when it runs a program, and must leave the machine to what it waits for.
        sleep(pause.max(LONGEST_REST.min(started.elapsed() * 3))).await;
        pause = (pause * 3 / 2).min(LONGEST_PAUSE);
    }
    bail!("waited {:?} for {what}: {last:#}", patience())
}

/// Repeats `fetch` until `accept` likes the value. At the deadline, fails with the last one seen.
pub async fn until<T, F>(what: &str, mut fetch: impl FnMut() -> F, accept: impl Fn(&T) -> bool) -> Result<T>
where
    T: Debug,
    F: Future<Output = Result<T>>,
{
    let accept = &accept;
    eventually(what, || {
        let fetched = fetch();
        async move {
            let value = fetched.await?;
            ensure!(accept(&value), "last saw {value:?}");
            Ok(value)
        }
    })
    .await
}

/// Repeats `check` throughout `period`, and fails as soon as it does: for what must not happen.
pub async fn holds<F>(what: &str, period: Duration, mut check: impl FnMut() -> F) -> Result<()>
where
    F: Future<Output = Result<()>>,
{
    let start = Instant::now();
    loop {
        let last_round = start.elapsed() >= period;
        check().await.with_context(|| format!("{what} held for only {:?}", start.elapsed()))?;
        if last_round {
            return Ok(());
        }
        sleep(LONGEST_PAUSE.min(period / 4)).await;
    }
}
