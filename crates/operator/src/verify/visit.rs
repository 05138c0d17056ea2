//! One host's turn.

use std::{rc::Rc, time::Duration};

use http::Method;
use portico_translate::emit::gateway::Implementation;

use super::{
    Address, HostToVerify, Pace, Session,
    address::Scheme,
    client::{Handshake, Outcome},
    compare::{Aspect, Difference, Severity, compare, is_proxy_failure, is_steady, lead_alike, summary},
    gateway,
    gateway::Fault,
    probe::{Probe, Purpose},
    report::Finding,
    session::Subject,
};

/// A host's requests may take this long for the sake of its rate limit. Those that do not fit are not sent.
const LIMITED_HOST: Duration = Duration::from_mins(2);
/// How often a request to weighted backends is repeated before its answers count as different.
const DRAWS: usize = 8;
const MAX_REDIRECTS: usize = 4;

pub(super) struct Visit<'a> {
    pub(super) session: &'a Session,
    pub(super) target: &'a HostToVerify,
    /// Without one, the old side's table stands in for it.
    pub(super) old: Option<&'a Address>,
    pub(super) new: &'a Address,
    pub(super) limit: Option<Rc<Pace>>,
}

/// What a host's requests showed together.
#[derive(Default)]
struct Seen<'p> {
    findings: Vec<(Scheme, Finding)>,
    is_compared: bool,
    is_refused: bool,
    /// The first plain request that was served.
    served: Option<&'p Probe>,
    /// Whether a twin answered for a guarded Ingress that has no class, once such a request was sent.
    twin_answers: Option<bool>,
}

impl Visit<'_> {
    pub(super) async fn run(&self) {
        let (probes, may_repeat) = self.probes();
        let mut seen = Seen::default();
        for probe in &probes {
            self.try_probe(probe, may_repeat, &mut seen).await;
        }
        let is_compared = seen.is_compared | self.compare_handshakes().await;
        if let Some(probe) = seen.served
            && self.limit.is_none()
        {
            self.try_dots(probe).await;
        }
        if seen.twin_answers == Some(false) {
            self.session.add_fault(self.target, Fault::MayServeIngresses);
        }
        if self.target.skips_https {
            self.note("HTTPS was not compared: both addresses have one port for it");
        }
        if self.old.is_none() {
            self.note("ingress-nginx is gone, so the new address was compared with what it would have done");
        }
        if seen.is_compared && seen.served.is_none() && seen.is_refused {
            self.session.report().count_as_guards_only(&self.target.name);
        } else if seen.is_compared && seen.served.is_none() && !self.target.is_passed_through() {
            self.note("no backend served a request; give --paths");
        }
        for (scheme, mut finding) in seen.findings {
            // An old address need not listen for HTTPS where no route has it.
            let is_optional = is_compared && scheme == Scheme::Https && !self.target.has_tls();
            if finding.severity == Severity::Unreachable
                && is_optional
                && !finding.message.starts_with("--header")
            {
                (finding.severity, finding.message) =
                    (Severity::Note, format!("HTTPS was not compared: {}", finding.message));
            }
            self.session.report().add(finding);
        }
    }

    fn note(&self, message: &str) {
        self.session.report().add(Finding::about(&self.target.name, Severity::Note, message.to_owned()));
    }

    /// Those that there is time for, and whether there is time to repeat one.
    fn probes(&self) -> (Vec<Probe>, bool) {
        let (mut probes, notes) =
            self.target.probes(&self.session.paths, self.session.client.credentials_over());
        for note in notes {
            self.note(note);
        }
        let interval = self.limit.as_ref().map_or(0, |limit| limit.interval.as_millis());
        let fit = LIMITED_HOST.as_millis().checked_div(interval);
        let fit = fit.map_or(usize::MAX, |fit| fit.try_into().unwrap_or(usize::MAX)).max(1);
        if fit < probes.len() {
            self.note(&format!("its rate limit left time for {fit} of {} requests", probes.len()));
            // Without a certificate of its own, plain HTTP is what tells.
            probes.sort_by_key(|probe| {
                !probe.is_from_a_balancer() && (probe.scheme == Scheme::Https) != self.target.has_tls()
            });
            probes.truncate(fit);
        }
        (probes, fit > 1)
    }

    async fn try_probe<'p>(&self, probe: &'p Probe, may_repeat: bool, seen: &mut Seen<'p>) {
        let (old, new, mut differences) = match self.old {
            Some(address) => self.judge(probe, address, may_repeat).await,
            None => self.judge_by_table(probe).await,
        };
        seen.is_compared |= old.is_ok() && new.is_ok();
        if let Some(old) = old.as_ref().ok()
            && probe.method == Method::GET
            && probe.purpose < Purpose::Odd
        {
            let is_guarded =
                self.target.foretell(probe).map_or(self.target.is_guarded, |told| told.is_guarded());
            seen.is_refused |=
                old.is_refusal() || (is_guarded && old.status.is_redirection() && !old.upgrades(probe));
            seen.served = seen.served.or(old.status.is_success().then_some(probe));
        }
        if gateway::is_for_a_classless_guard(self.target, probe) {
            let is_bare = gateway::lacks_the_twin(&differences);
            if is_bare && probe.purpose < Purpose::Odd {
                self.session.add_fault(self.target, Fault::ServesIngresses);
            }
            if probe.purpose == Purpose::Routed {
                *seen.twin_answers.get_or_insert(false) |=
                    is_bare || gateway::shows_the_twin(self.target, probe, &new);
            }
        }
        if gateway::is_served_by_no_route(self.target, probe, &differences) {
            self.session.add_fault(self.target, Fault::ServesIngresses);
        }
        let is_distrusted = probe.is_from_a_balancer()
            && new.as_ref().is_ok_and(|new| new.upgrades(probe))
            && !differences.iter().all(|found| found.severity == Severity::Note);
        if is_distrusted {
            differences.clear();
            self.session.add_fault(self.target, Fault::DistrustsBalancer);
        }
        let old = if self.old.is_some() { summary(&old, probe) } else { self.foretold_summary(probe) };
        let (answers, credentials) = ([old, summary(&new, probe)], &self.session.client.credentials);
        for found in differences {
            let curls = [self.old.unwrap_or(self.new), self.new]
                .map(|address| probe.curl(address, credentials, found.severity));
            seen.findings.push((probe.scheme, Finding::of(&self.target.name, probe, &answers, curls, found)));
        }
    }

    fn foretold_summary(&self, probe: &Probe) -> String {
        self.target.foretell(probe).map(|foretold| foretold.old.outcome.to_string()).unwrap_or_default()
    }

    /// The new address's answer stands for both.
    async fn judge_by_table(&self, probe: &Probe) -> (Outcome, Outcome, Vec<Difference>) {
        let new = self.ask_one(probe, self.new).await;
        let difference = self.target.foretell(probe).and_then(|foretold| foretold.judge(probe, &new));
        (new.clone(), new, Vec::from_iter(difference))
    }

    /// The old address is asked again after the new, so that whatever changes with time has changed for it too.
    async fn judge(
        &self,
        probe: &Probe,
        address: &Address,
        may_repeat: bool,
    ) -> (Outcome, Outcome, Vec<Difference>) {
        let [old, new] = self.ask(probe, address).await;
        let mut differences = compare(self.target, probe, &old, &new);
        let is_in_doubt =
            |found: &Difference| found.severity != Severity::Note && found.aspect != Aspect::Certificate;
        if may_repeat
            && differences.iter().any(is_in_doubt)
            && self.end_alike(probe, address, [&old, &new]).await
        {
            let message = portico_translate::host::Harmless::RedirectOrder.to_string();
            for found in differences.iter_mut().filter(|found| is_in_doubt(found)) {
                (found.severity, found.message) = (Severity::Note, message.clone());
            }
        }
        for _ in 0..if self.target.is_weighted() { DRAWS } else { 1 } {
            if !may_repeat || !differences.iter().any(is_in_doubt) {
                break;
            }
            let [old_again, new_again] = self.ask(probe, address).await;
            let lasting = compare(self.target, probe, &old_again, &new_again);
            differences.retain_mut(|found| {
                let is_steady = is_steady(found.aspect, &old, &old_again, probe);
                let lasts = lasting.iter().any(|again| again.aspect == found.aspect);
                match (found.severity, found.aspect) {
                    (Severity::Note, _) | (_, Aspect::Certificate) => true,
                    (Severity::Opened, _) => is_steady,
                    (_, Aspect::Location) => is_steady || !lead_alike(&old, &new, probe),
                    (_, Aspect::Body) if !is_steady => {
                        found.severity = Severity::Note;
                        found.message =
                            "a body was not compared, as the old address gives another each time".into();
                        true
                    }
                    (_, Aspect::Ending) => is_steady && lasts,
                    // One failure is a finding, unless another backend's turn explains it.
                    _ => is_steady && (!self.target.is_weighted() || is_proxy_failure(&new) || lasts),
                }
            });
        }
        (old, new, differences)
    }

    /// Whether the two only take redirects in another order. Neither may have served the request at once.
    async fn end_alike(&self, probe: &Probe, old: &Address, first: [&Outcome; 2]) -> bool {
        let [Ok(from), Ok(to)] = first else { return false };
        let is_the_proxys =
            |answer: &super::client::Answer| answer.status.is_redirection() || answer.is_proxy_page();
        if !is_the_proxys(from) || !is_the_proxys(to) || from.location(probe) == to.location(probe) {
            return false;
        }
        let (old_probe, old_end) = self.follow(probe, old, first[0].clone()).await;
        let (new_probe, new_end) = self.follow(probe, self.new, first[1].clone()).await;
        let (Ok(from), Ok(to)) = (&old_end, &new_end) else { return false };
        if from.status.is_redirection() || to.status.is_redirection() {
            let [old_probe, new_probe] = [&old_probe, &new_probe];
            return from.location(old_probe) == to.location(new_probe)
                && from.is_permanent() == to.is_permanent();
        }
        let are_both_refusals = from.is_proxy_page() && to.is_proxy_page() && from.status == to.status;
        are_both_refusals
            || (old_probe.url().trim_end_matches('/') == new_probe.url().trim_end_matches('/')
                && compare(self.target, &old_probe, &old_end, &new_end)
                    .iter()
                    .all(|found| found.severity == Severity::Note || found.aspect == Aspect::Body))
    }

    /// The last request and its answer, once the redirects that stay on the site are followed.
    async fn follow(&self, probe: &Probe, address: &Address, mut outcome: Outcome) -> (Probe, Outcome) {
        let mut probe = probe.clone();
        for _ in 0..MAX_REDIRECTS {
            let location = outcome.as_ref().ok().and_then(|answer| answer.location(&probe));
            let Some(next) = location.and_then(|location| probe.redirected(&location)) else { break };
            (outcome, probe) = (self.ask_one(&next, address).await, next);
        }
        (probe, outcome)
    }

    /// For a host that is passed through, or needs HTTP/2. Says whether both addresses were compared.
    async fn compare_handshakes(&self) -> bool {
        let (target, host) = (self.target, self.target.example());
        if target.skips_https || !(target.is_passed_through() || target.speaks_grpc()) {
            return false;
        }
        let new = self.session.handshake(&host, self.new).await;
        let old = match self.old {
            Some(address) => self.session.handshake(&host, address).await,
            None => new.clone().map(|new| Handshake { has_http2: target.speaks_grpc(), ..new }),
        };
        let (severity, message) = match (old, new) {
            (Ok(old), Ok(new)) if target.is_passed_through() && old.issuer != new.issuer => (
                Severity::Certificate,
                "TLS is passed through, but the two addresses show certificates of different issuers".into(),
            ),
            (Ok(old), Ok(new)) => {
                if old.has_http2 && !new.has_http2 && !target.is_passed_through() {
                    self.session.add_fault(target, Fault::LacksHttp2);
                }
                return true;
            }
            // Its requests show as much.
            _ if !target.is_passed_through() => return false,
            (Err(cause), _) if self.old.is_some() => {
                (Severity::Unreachable, format!("the old address gives no handshake: {cause}"))
            }
            (_, Err(cause)) | (Err(cause), _) => {
                (Severity::Failing, format!("the new address gives no handshake: {cause}"))
            }
        };
        self.session.report().add(Finding::about(&target.name, severity, message));
        false
    }

    /// Tries whether the Gateway cleans paths, as the twins' guards need it to.
    async fn try_dots(&self, probe: &Probe) {
        if self.target.plan.implementation == Implementation::Standard || self.target.is_weighted() {
            return;
        }
        let dotted = gateway::with_dots(probe);
        let (Ok(plain), Ok(other)) =
            (self.ask_one(probe, self.new).await, self.ask_one(&dotted, self.new).await)
        else {
            return;
        };
        if gateway::are_alike(&plain, &other) {
            return;
        }
        let is_steady =
            self.ask_one(probe, self.new).await.is_ok_and(|again| gateway::are_alike(&plain, &again));
        // A load balancer may refuse dots by itself.
        if is_steady && other.status != http::StatusCode::BAD_REQUEST {
            self.session.add_fault_at(self.new, Fault::KeepsDots);
        }
    }

    async fn ask(&self, probe: &Probe, old: &Address) -> [Outcome; 2] {
        // It is held until both have answered, for the sake of a limit on connections.
        let _turn = match &self.limit {
            Some(limit) => Some(limit.turn().await),
            None => None,
        };
        [self.session.send(probe, old).await, self.session.send(probe, self.new).await]
    }

    async fn ask_one(&self, probe: &Probe, address: &Address) -> Outcome {
        let _turn = match &self.limit {
            Some(limit) => Some(limit.turn().await),
            None => None,
        };
        self.session.send(probe, address).await
    }
}

impl Session {
    pub(crate) async fn visit(&self, Subject { target, old, new }: &Subject) {
        let has_an_old_side = old.is_some() || (target.plan.is_old_gone && target.plan.tables.is_some());
        let (true, Some(new)) = (has_an_old_side, new) else {
            let (side, why) =
                if has_an_old_side { ("new", "; status --hosts says why") } else { ("old", "") };
            let message = format!("status gives no {side} address{why}. To try one, give --{side}");
            return self.report().add(Finding::about(&target.name, Severity::Unreachable, message));
        };
        let limit = target.limit.clone().map(|(route, interval)| {
            self.limits.borrow_mut().entry(route).or_insert_with(|| Rc::new(Pace::new(interval))).clone()
        });
        Visit { session: self, target, old: old.as_ref(), new, limit }.run().await;
    }
}
