//! From a ticket and a request to a verdict.

use std::time::Duration;

use http::HeaderMap;
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::{
    fault::Fault,
    keyring::Keyring,
    metrics::Metrics,
    options::Options,
    question::{MARK, destination, question},
    services::{Services, server_of},
    template::Values,
    ticket::{GatewayKind, Ticket},
    verdict::Verdict,
    visit::Visit,
};

/// An outage fails every request, and the metrics count those.
const BETWEEN_WARNINGS: Duration = Duration::from_secs(1);

pub(crate) struct Gate {
    pub(crate) keys: Keyring,
    pub(crate) metrics: Metrics,
    services: Services,
    last_warning: Mutex<Option<Instant>>,
}

impl Gate {
    pub(crate) fn new(keys: Keyring, options: &Options) -> Self {
        Self {
            keys,
            metrics: Metrics::new(),
            services: Services::new(options),
            last_warning: Mutex::default(),
        }
    }

    pub(crate) async fn decide(
        &self,
        kind: GatewayKind,
        ticket: &str,
        visit: Result<Visit, Fault>,
    ) -> Verdict {
        let (started, mut server) = (Instant::now(), String::new());
        let outcome = match visit {
            Ok(visit) => self.judge(kind, ticket, visit, &mut server).await,
            Err(fault) => Err(fault),
        };
        self.metrics.count(outcome.as_ref().map_or_else(Fault::label, Verdict::label), started.elapsed());
        outcome.unwrap_or_else(|fault| {
            self.warn(&fault, &server);
            Verdict::of_fault(&fault)
        })
    }

    /// `server` gets the auth service's host and port, for the log.
    async fn judge(
        &self,
        kind: GatewayKind,
        ticket: &str,
        mut visit: Visit,
        server: &mut String,
    ) -> Result<Verdict, Fault> {
        if visit.headers.contains_key(MARK) {
            return Err(Fault::Loop);
        }
        let ticket = Ticket::parse(ticket).ok_or(Fault::Ticket)?;
        let login = ticket.open(kind, &self.keys.find(ticket.key_id).await.ok_or(Fault::Key)?)?;
        if !login.guards(&visit.host) {
            return Err(Fault::Host);
        }
        if !login.passes_underscores {
            visit.drop_underscores();
        }
        let visit = &visit;
        if visit.comes_from(&ticket.claim.exempt) {
            return Verdict::admit(&login, Values { visit, answer: &HeaderMap::new() });
        }
        *server = server_of(&destination(&login, visit)?.0);
        let answer = self.services.ask(server, &ticket.claim.settings, || question(&login, visit)).await?;
        Verdict::of_answer(&login, answer.status, Values { visit, answer: &answer.headers })
    }

    fn warn(&self, fault: &Fault, server: &str) {
        let mut last = self.last_warning.lock();
        if last.is_none_or(|last| last.elapsed() >= BETWEEN_WARNINGS) {
            *last = Some(Instant::now());
            tracing::warn!(server, "refused a request: {fault}");
        }
    }
}
