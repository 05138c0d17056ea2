//! How a canary shares an upstream's requests: by a header, then by a cookie, then by weight.

use super::admitted::Admitted;
use crate::host::{Backend, Condition, Pattern, Subject};

/// The requests that meet `condition` go to `backends`.
pub(super) struct Share {
    pub(super) condition: Option<Condition>,
    pub(super) backends: Vec<(Backend, u32)>,
}

impl Share {
    pub(super) fn all_to(backend: &Backend) -> Self {
        Self { condition: None, backends: vec![(backend.clone(), 1)] }
    }
}

pub(super) fn shares(ingress: &Admitted<'_>, main: &Backend, canary: &Backend) -> Vec<Share> {
    let mut shares = Vec::new();
    let mut add = |subject: &Subject, pattern: Option<Pattern>, backend| {
        let condition = pattern.map(|pattern| Condition::new(subject.clone(), pattern));
        shares.extend(
            condition.map(|condition| Share { condition: Some(condition), ..Share::all_to(backend) }),
        );
    };
    if let Some(name) = ingress.text("canary-by-header") {
        // nginx drops a header with an underscore, and reads the hyphen in its place.
        let header = Subject::header(&name.replace('_', "-"));
        if let Some(value) = ingress.text("canary-by-header-value") {
            add(&header, Some(Pattern::exactly(value)), canary);
        } else if let Some(pattern) = ingress.text("canary-by-header-pattern") {
            add(&header, Pattern::pcre(pattern).ok(), canary);
        } else {
            add(&header, Some(Pattern::exactly("always")), canary);
            add(&header, Some(Pattern::exactly("never")), main);
        }
    }
    if let Some(name) = ingress.text("canary-by-cookie") {
        // As browsers spell it: once, and in the case in which it was set.
        let cookie =
            |value| Pattern::re2(&format!("(?:^|; *){}={value}(?:;|$)", regex_syntax::escape(name))).ok();
        add(&Subject::header("cookie"), cookie("always"), canary);
        add(&Subject::header("cookie"), cookie("never"), main);
    }
    let total = ingress.number::<u32>("canary-weight-total").unwrap_or_default().max(100);
    let weight = ingress.number::<u32>("canary-weight").unwrap_or_default().min(total);
    let mut backends = vec![(main.clone(), total - weight), (canary.clone(), weight)];
    backends.retain(|(_, weight)| *weight > 0);
    shares.push(Share { condition: None, backends });
    shares
}
