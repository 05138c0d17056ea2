//! How many requests may be under way to an auth service, and how fast they are sent.

use std::{collections::HashMap, pin::pin, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{sync::Semaphore, time::timeout};

use crate::fault::Fault;

/// All auth services together may have this many times the requests that one may.
pub(crate) const SERVICES: usize = 4;
/// A burst shares this many connections to a quick service. Each further one costs 30 KB here, and a handshake there.
const LANES: usize = 32;
/// A request that has had no answer by then frees its lane, so a slow service gets as many connections as it needs.
const QUICK: Duration = Duration::from_millis(25);

#[derive(Clone)]
pub(crate) struct Turns {
    /// For one server, and for one login.
    most: usize,
    under_way: Arc<Mutex<UnderWay>>,
}

#[derive(Default)]
struct UnderWay {
    total: usize,
    at_servers: HashMap<String, (usize, Arc<Semaphore>)>,
    of_logins: HashMap<String, usize>,
}

/// One request's place.
pub(crate) struct Turn {
    server: String,
    login: String,
    /// Absent where half of the most wait already, so that no request waits long.
    lanes: Option<Arc<Semaphore>>,
    all: Turns,
}

impl Turns {
    pub(crate) fn new(most: usize) -> Self {
        Self { most, under_way: Arc::default() }
    }

    /// A server, or a login whose URL names many, never takes as many places as are still free. So many that
    /// stall together leave room for a service that answers.
    pub(crate) fn take(&self, server: &str, login: &str) -> Result<Turn, Fault> {
        let mut all = self.under_way.lock();
        let free = self.most.saturating_mul(SERVICES) - all.total;
        let at_server = all.at_servers.get(server).map_or(0, |(count, _)| *count);
        let of_login = all.of_logins.get(login).copied().unwrap_or_default();
        if at_server.max(of_login) >= self.most.min(free) {
            return Err(Fault::Busy);
        }
        all.total += 1;
        *all.of_logins.entry(login.to_owned()).or_default() += 1;
        let first = || (0, Arc::new(Semaphore::new(LANES)));
        let (count, lanes) = all.at_servers.entry(server.to_owned()).or_insert_with(first);
        *count += 1;
        let lanes = (*count <= self.most / 2).then(|| lanes.clone());
        Ok(Turn { server: server.to_owned(), login: login.to_owned(), lanes, all: self.clone() })
    }
}

impl Turn {
    /// Calls `send` once it has a lane.
    pub(crate) async fn paced<F: Future>(&self, send: impl FnOnce() -> F) -> F::Output {
        let Some(lanes) = &self.lanes else { return send().await };
        let lane = lanes.acquire().await;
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
        let mut all = self.all.under_way.lock();
        all.total -= 1;
        match all.at_servers.get_mut(&self.server) {
            Some((count @ 2.., _)) => *count -= 1,
            _ => drop(all.at_servers.remove(&self.server)),
        }
        match all.of_logins.get_mut(&self.login) {
            Some(count @ 2..) => *count -= 1,
            _ => drop(all.of_logins.remove(&self.login)),
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::{Instant, sleep};

    use super::*;

    /// How long each of `count` requests that come at once waits, for a service that takes `time`.
    async fn waits(turns: &Turns, count: usize, time: Duration) -> Vec<Duration> {
        let (start, mut burst) = (Instant::now(), tokio::task::JoinSet::new());
        for _ in 0..count {
            let turn = turns.take("sso", "login").unwrap();
            let send = move || async move {
                let waited = start.elapsed();
                sleep(time).await;
                waited
            };
            burst.spawn(async move { turn.paced(send).await });
        }
        burst.join_all().await
    }

    #[tokio::test(start_paused = true)]
    async fn a_burst_shares_the_lanes_and_waits_little_for_a_slow_service() {
        let (turns, [quick, slow]) = (Turns::new(512), [5, 900].map(Duration::from_millis));
        let at_once = waits(&turns, 200, quick).await.into_iter().filter(Duration::is_zero).count();
        assert_eq!(at_once, LANES);
        assert!(waits(&turns, 500, slow).await.iter().all(|waited| *waited <= 8 * QUICK));
    }

    #[tokio::test(start_paused = true)]
    async fn requests_that_hang_take_no_lane_from_those_that_are_answered() {
        let turns = Turns::new(512);
        for _ in 0..2 * LANES {
            let turn = turns.take("sso", "login").unwrap();
            tokio::spawn(async move { turn.paced(std::future::pending::<()>).await });
        }
        for _ in 0..3 {
            assert!(
                waits(&turns, 100, Duration::from_millis(5)).await.iter().all(|waited| *waited <= 4 * QUICK)
            );
        }
    }

    #[test]
    fn services_that_stall_together_leave_room_for_another() {
        for stalled in [1, 4, 8, 100] {
            let (turns, mut waiting) = (Turns::new(512), Vec::new());
            for name in (0..stalled).cycle().take(10_000).map(|number: usize| number.to_string()) {
                waiting.extend(turns.take(&name, &name));
            }
            assert!(waiting.len() <= (stalled * 512).min(SERVICES * 512));
            let others: Vec<_> = (0..8).map(|_| turns.take("other", "other")).collect();
            assert!(others.iter().all(Result::is_ok), "{stalled}");
        }
    }
}
