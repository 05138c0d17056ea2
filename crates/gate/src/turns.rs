//! How many requests may be under way to an auth service, and how fast they are sent.

use std::{collections::HashMap, pin::pin, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{sync::Semaphore, time::timeout};

use crate::fault::Fault;

/// A burst shares this many connections to a quick service. Each further one costs 30 KB here, and a handshake there.
const LANES: usize = 32;
/// A request that has had no answer by then frees its lane, so a slow service gets as many connections as it needs.
const QUICK: Duration = Duration::from_millis(25);
/// No request waits longer for a lane.
const PATIENCE: Duration = Duration::from_millis(100);

/// The requests under way, by whatever they have in common.
#[derive(Clone, Default)]
pub(crate) struct Turns(Arc<Mutex<HashMap<String, UnderWay>>>);

struct UnderWay {
    count: usize,
    lanes: Arc<Semaphore>,
}

/// One request's place among them.
pub(crate) struct Turn {
    name: String,
    /// Absent where half of `most` wait already, so that the queue drains.
    lanes: Option<Arc<Semaphore>>,
    all: Turns,
}

impl Turns {
    /// Past `most` it fails at once, so a slow service cannot take up all of the gate's connections.
    pub(crate) fn take(&self, name: String, most: usize) -> Result<Turn, Fault> {
        let mut all = self.0.lock();
        let first = || UnderWay { count: 0, lanes: Arc::new(Semaphore::new(LANES)) };
        let under_way = all.entry(name.clone()).or_insert_with(first);
        if under_way.count >= most {
            return Err(Fault::Busy);
        }
        under_way.count += 1;
        let lanes = (under_way.count <= most / 2).then(|| under_way.lanes.clone());
        Ok(Turn { name, lanes, all: self.clone() })
    }
}

impl Turn {
    /// Calls `send` once it has a lane.
    pub(crate) async fn paced<F: Future>(&self, send: impl FnOnce() -> F) -> F::Output {
        let lane = match &self.lanes {
            Some(lanes) => timeout(PATIENCE, lanes.acquire()).await.ok(),
            None => None,
        };
        let mut answer = pin!(send());
        if let Ok(quick) = timeout(QUICK, &mut answer).await {
            return quick;
        }
        drop(lane);
        answer.await
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let mut all = self.all.0.lock();
        match all.get_mut(&self.name) {
            Some(UnderWay { count: count @ 2.., .. }) => *count -= 1,
            _ => drop(all.remove(&self.name)),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::{
        future::pending,
        task::{Context, Waker},
    };

    use super::*;

    #[tokio::test]
    async fn a_burst_takes_only_the_lanes_until_the_service_proves_slow() {
        let (turns, sent) = (Turns::default(), Arc::new(Semaphore::new(0)));
        let ask = |_| {
            let (turn, sent) = (turns.take("sso".into(), 100).unwrap(), sent.clone());
            let unanswered = move || {
                sent.add_permits(1);
                pending::<()>()
            };
            // Otherwise the runtime's budget would stop some of them.
            Box::pin(tokio::task::unconstrained(async move { turn.paced(unanswered).await }))
        };
        let mut burst: Vec<_> = (0..100).map(ask).collect();
        for request in &mut burst {
            assert!(request.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
        }
        assert_eq!(sent.available_permits(), LANES + 50, "those past half the limit do not wait");
        assert!(matches!(turns.take("sso".into(), 100), Err(Fault::Busy)));

        for request in burst {
            tokio::spawn(request);
        }
        assert!(timeout(Duration::from_mins(1), sent.acquire_many(100)).await.is_ok());
    }
}
