use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Result, ensure};

use super::request::Request;
use super::traefik::THROTTLE;
use crate::host::background::{self, Task};
use crate::host::lock;
use crate::host::wait::eventually;

const PAUSE: Duration = Duration::from_millis(10);

/// One request after another, in the background, each of which must reach a backend.
#[derive(Debug)]
pub struct Load {
    tally: Arc<Mutex<Tally>>,
    _sender: Task,
}

/// What became of the requests of a [`Load`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Tally {
    /// How many a backend answered.
    pub answered: usize,
    /// Why each of the others failed.
    pub failures: Vec<String>,
}

impl Load {
    /// Starts sending.
    pub fn start(request: Request) -> Result<Self> {
        let tally = Arc::new(Mutex::new(Tally::default()));
        let shared = tally.clone();
        let sender = background::spawn(async move {
            loop {
                match request.send().await.and_then(|response| response.echo()) {
                    Ok(_) => lock(&shared).answered += 1,
                    Err(error) => lock(&shared).failures.push(format!("{error:#}")),
                }
                tokio::time::sleep(PAUSE).await;
            }
        })?;
        Ok(Self { tally, _sender: sender })
    }

    /// The tally so far.
    pub fn tally(&self) -> Tally {
        lock(&self.tally).clone()
    }

    /// Goes on until Traefik must have applied every change so far, and returns the tally.
    pub async fn wait_past_throttle(&self) -> Result<Tally> {
        self.wait_more(usize::try_from(THROTTLE.as_millis() / PAUSE.as_millis())? + 50).await
    }

    /// Waits until `count` more requests have ended, well or badly, and returns the tally.
    pub async fn wait_more(&self, count: usize) -> Result<Tally> {
        let ended = |tally: &Tally| tally.answered + tally.failures.len();
        let goal = ended(&self.tally()) + count;
        eventually(&format!("{count} more requests"), || async {
            let tally = self.tally();
            ensure!(ended(&tally) >= goal, "{} of {goal} have ended", ended(&tally));
            Ok(tally)
        })
        .await
    }
}
