//! What was found, the worst first.

use std::collections::{BTreeMap, BTreeSet};

use http::{HeaderName, HeaderValue, Method};
use serde::Serialize;

use super::{
    Address,
    address::Scheme,
    compare::{Difference, Severity},
    probe::Probe,
};

/// One difference on one host, by the first request that showed it.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Finding {
    pub(super) severity: Severity,
    #[serde(skip_serializing_if = "String::is_empty")]
    host: String,
    pub(super) message: String,
    #[serde(flatten)]
    example: Option<Example>,
    /// The further requests that showed it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    also: Vec<String>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Example {
    request: String,
    old: String,
    new: String,
    curl: String,
    curl_old: String,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct VerifyReport {
    hosts: usize,
    pub(super) requests: usize,
    /// The hosts without a finding that refused every request, so that only their guards were compared.
    guards_only: BTreeSet<String>,
    findings: Vec<Finding>,
    notes: Vec<Finding>,
}

impl Probe {
    pub(super) fn curl(
        &self,
        address: &Address,
        credentials: &[(HeaderName, HeaderValue)],
        severity: Severity,
    ) -> String {
        let quoted = |text: &str| shlex::try_quote(text).unwrap_or_default().into_owned();
        let route = format!("{}:{}:{}", self.host, self.scheme.usual_port(), address.authority(self.scheme));
        let is_lenient = self.scheme == Scheme::Https && severity != Severity::Certificate;
        let mut words = vec![format!("curl -sSig{} --path-as-is", if is_lenient { "k" } else { "" })];
        words.extend((self.method != Method::GET).then(|| format!("-X {}", self.method)));
        words.extend(
            self.headers.iter().map(|(name, value)| format!("-H {}", quoted(&format!("{name}: {value}")))),
        );
        // Any of them may be a secret, so the line reads each from the environment.
        if self.has_credentials {
            for (name, _) in credentials {
                let variable =
                    name.as_str().to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
                words.push(format!("-H {}\"${variable}\"", quoted(&format!("{name}: "))));
            }
        }
        format!("{} --connect-to {} {}", words.join(" "), quoted(&route), quoted(&self.url()))
    }
}

impl Finding {
    pub(super) fn about(host: &str, severity: Severity, message: String) -> Self {
        Self { severity, host: host.to_owned(), message, example: None, also: Vec::new() }
    }

    pub(super) fn of(
        host: &str,
        probe: &Probe,
        answers: &[String; 2],
        [curl_old, curl]: [String; 2],
        found: Difference,
    ) -> Self {
        let [old, new] = answers.clone();
        let example =
            Example { request: format!("{} {}", probe.method, probe.url()), old, new, curl, curl_old };
        Self { example: Some(example), ..Self::about(host, found.severity, found.message) }
    }

    fn lines(&self) -> Vec<String> {
        let title = format!("{:?}", self.severity).to_uppercase();
        let mut lines = vec![format!("{title} {}: {}", self.host, self.message)];
        if let Some(Example { request, old, new, curl, curl_old }) = &self.example {
            lines.push(format!("  {request}: old {old}, new {new}"));
            lines.push(format!(
                "  {}",
                if self.message.starts_with("the old address") { curl_old } else { curl }
            ));
        }
        let more =
            self.also.len().checked_sub(3).filter(|more| *more > 0).map(|more| format!("and {more} more"));
        let also: Vec<_> = self.also.iter().take(3).cloned().chain(more).collect();
        if !also.is_empty() {
            lines.push(format!("  also {}", also.join(", ")));
        }
        lines
    }
}

impl VerifyReport {
    pub(super) fn add(&mut self, finding: Finding) {
        let list = if finding.severity == Severity::Note { &mut self.notes } else { &mut self.findings };
        let is_the_same = |known: &&mut Finding| {
            (&known.host, known.severity, &known.message)
                == (&finding.host, finding.severity, &finding.message)
        };
        match (list.iter_mut().rev().find(is_the_same), &finding.example) {
            (Some(Finding { example: Some(first), also, .. }), Some(Example { request, .. })) => {
                also.extend((first.request != *request && !also.contains(request)).then(|| request.clone()));
            }
            (Some(_), _) => {}
            (None, _) => list.push(finding),
        }
    }

    pub(super) fn count_as_guards_only(&mut self, host: &str) {
        self.guards_only.insert(host.to_owned());
    }

    pub(super) fn finish(mut self, hosts: usize) -> Self {
        for list in [&mut self.findings, &mut self.notes] {
            list.sort_by(|one, other| (one.severity, &one.host).cmp(&(other.severity, &other.host)));
        }
        self.guards_only.retain(|host| self.findings.iter().all(|finding| finding.host != *host));
        Self { hosts, ..self }
    }

    pub(crate) fn is_clean(&self) -> bool {
        self.findings.is_empty()
    }

    pub(crate) fn passes(&self, host: &str) -> bool {
        self.findings.iter().all(|finding| finding.host != host)
    }

    /// Whether it shows that an earlier pass no longer holds. Other findings may only mean a wrong address.
    pub(crate) fn disproves(&self, host: &str) -> bool {
        self.findings.iter().any(|finding| finding.host == host && finding.severity <= Severity::Setting)
    }

    /// A note is said once, with the first host that it is about.
    pub(crate) fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        let mut settings = BTreeSet::new();
        for finding in &self.findings {
            if finding.severity != Severity::Setting {
                lines.extend(finding.lines());
            } else if settings.insert(&finding.message) {
                let others = self.findings.iter().filter(|other| other.message == finding.message).skip(1);
                let also = others.map(|other| other.host.clone()).collect();
                lines.extend(
                    Finding {
                        also,
                        ..Finding::about(&finding.host, finding.severity, finding.message.clone())
                    }
                    .lines(),
                );
            }
        }
        let mut notes = BTreeMap::<_, (&Finding, usize)>::new();
        self.notes.iter().for_each(|note| notes.entry(&note.message).or_insert((note, 0)).1 += 1);
        for (message, (first, count)) in notes {
            let place = first.example.as_ref().map_or(&first.host, |example| &example.request);
            let others = if count > 1 { format!(", and on {} more hosts", count - 1) } else { String::new() };
            lines.push(if place.is_empty() {
                format!("note: {message}")
            } else {
                format!("note: {message} ({place}{others})")
            });
        }
        let mut differing: Vec<_> = self.findings.iter().map(|finding| &finding.host).collect();
        differing.sort();
        differing.dedup();
        let Self { hosts, requests, guards_only, .. } = self;
        if let Some(first) = guards_only.first() {
            lines.push(format!(
                "{} of {hosts} hosts refused every request, such as {first}, so only their guards were compared; \
                 give a login with --header, or verify from an address that is let in.",
                guards_only.len()
            ));
        }
        let same = hosts.saturating_sub(differing.len() + guards_only.len());
        lines.push(format!("{same} of {hosts} hosts answer the same, in {requests} requests."));
        lines
    }
}
