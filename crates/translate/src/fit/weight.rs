//! How much a difference weighs in a move.

use std::fmt;

use super::{OldHost, WhatCounts, odd, patterns::as_prefix};
use crate::{
    ChildKind,
    emit::Abilities,
    host::{Change, Difference, Harmless, Kind, Opening, Outcome, Paths, Scheme, Table, TooComplex, compare},
};

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    /// The host or the wildcard whose rules it concerns.
    pub host: String,
    /// Whether the request spells that in the plainest way.
    pub has_a_plain_host: bool,
    pub weight: Weight,
    pub difference: Difference,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Weight {
    /// It must never be written.
    Opens,
    /// It has to be mended, or the host held.
    Changes,
    Foretold(Harmless),
}

/// How `new` differs from `old`, which is the table of `host` at the place `spelling`, or part of that.
pub(super) fn findings(
    (host, spelling): (&OldHost, usize),
    [old, new]: [&Table; 2],
    abilities: Abilities,
) -> Result<Vec<Finding>, TooComplex> {
    let has_a_plain_host = spelling == 0;
    let finding = |mut difference: Difference| {
        // Under a plain name another path is mended or held. Under any other it is harmless, but a lost edit is not.
        if !has_a_plain_host
            && difference.kind == Kind::Changes(Change::Path)
            && loses_an_edit(&difference, [old, new])
        {
            difference.kind = Kind::Opens(Opening::RequestEdit);
        }
        let weight = if has_a_plain_host {
            weigh(&difference, old, abilities)
        } else {
            weigh_odd_host(&difference, abilities)
        };
        Finding { host: host.name.clone(), has_a_plain_host, weight, difference }
    };
    let counts = |Finding { difference, weight, .. }: &Finding| match host.counts {
        WhatCounts::All => true,
        WhatCounts::OddSpellings => opens_an_odd_path(difference),
        WhatCounts::OddSpellingsOfGuards | WhatCounts::OddSpellingsOfOwnGuards => {
            opens_an_odd_path(difference) && matches!(difference.kind, Kind::Opens(Opening::Guard(_)))
        }
        WhatCounts::Filters => {
            opens_an_odd_path(difference) || (*weight == Weight::Opens && gets_round_a_guard(difference))
        }
        WhatCounts::Guards => *weight == Weight::Opens && was_guarded(difference),
    };
    Ok(compare(old, new)?.into_iter().map(finding).filter(counts).collect())
}

fn loses_an_edit(difference: &Difference, [old, new]: [&Table; 2]) -> bool {
    let [old, new] = [(old, &difference.old), (new, &difference.new)]
        .map(|(table, answer)| table.entries[answer.entry?].handling.as_deref());
    old.zip(new).is_some_and(|(old, new)| old.loses_an_edit_to(new))
}

fn opens_an_odd_path(difference: &Difference) -> bool {
    matches!(difference.kind, Kind::Opens(_)) && !difference.request.has_a_plain_path()
}

/// Whether the request comes to the backend that a guard was for, without that guard.
fn gets_round_a_guard(difference: &Difference) -> bool {
    matches!(difference.kind, Kind::Opens(Opening::Guard(_))) && shares_a_backend(difference) == Some(true)
}

/// Nothing unless both sides forward.
fn shares_a_backend(Difference { old, new, .. }: &Difference) -> Option<bool> {
    let (Outcome::Forward { backends, .. }, Outcome::Forward { backends: others, .. }) =
        (&old.outcome, &new.outcome)
    else {
        return None;
    };
    Some(backends.iter().any(|(backend, _)| others.iter().any(|(other, _)| other == backend)))
}

impl Finding {
    /// Whether it is about a guard, and a request that anyone might send.
    pub fn is_plainly_guarded(&self) -> bool {
        let difference = &self.difference;
        self.has_a_plain_host
            && difference.request.has_a_plain_path()
            && !difference.old.is_unrouted
            && was_guarded(difference)
    }
}

/// Whether the old side kept the request from its backends on purpose.
fn was_guarded(Difference { kind, old, .. }: &Difference) -> bool {
    let was_closed = !old.is_unrouted && old.entry.is_some() && matches!(old.outcome, Outcome::Respond(_));
    matches!(kind, Kind::Opens(Opening::Guard(_))) || !old.guards.is_empty() || was_closed
}

fn weigh(difference: &Difference, old: &Table, abilities: Abilities) -> Weight {
    let is_plain = difference.request.has_a_plain_path();
    match difference.kind {
        Kind::Harmless(harmless) => Weight::Foretold(harmless),
        Kind::Changes(Change::Redirect) if names_the_https_port(difference) => {
            Weight::Foretold(Harmless::HttpsPort)
        }
        Kind::Changes(_) if names_an_unlikely_scheme(difference) => {
            Weight::Foretold(Harmless::ForwardedScheme)
        }
        // A browser takes it for a refusal either way.
        Kind::Changes(Change::Response) if is_a_preflight(difference) => {
            Weight::Foretold(Harmless::Preflight)
        }
        // Without patterns no rule can tell spellings apart, and what such a Gateway makes of them is not known.
        _ if !is_plain && !abilities.patterns => Weight::Foretold(Harmless::Spelling),
        // A gRPC server takes a method's name as it comes.
        _ if !is_plain
            && difference
                .new
                .source
                .as_ref()
                .is_some_and(|route| route.kind == ChildKind::GrpcRoute.name()) =>
        {
            Weight::Foretold(Harmless::Spelling)
        }
        Kind::Opens(_) if was_guarded(difference) || abilities.patterns => Weight::Opens,
        Kind::Opens(_) | Kind::Changes(_) if !abilities.patterns && is_beyond_a_prefix(difference, old) => {
            Weight::Foretold(Harmless::Case)
        }
        Kind::Opens(_) => Weight::Opens,
        Kind::Changes(_) if is_plain => Weight::Changes,
        // A rewrite that goes wrong may lead to a path that no request could reach.
        Kind::Changes(Change::Path) if difference.request.path.contains("%2F") => Weight::Opens,
        // So may dots, once a backend that they were not meant for resolves them.
        Kind::Changes(Change::Backend) if odd::has_dots(&difference.request.path) => Weight::Opens,
        Kind::Changes(_) => Weight::Foretold(Harmless::Spelling),
    }
}

/// Whether the new side answers a CORS preflight that the old one, which did not allow its origin, passed on.
fn is_a_preflight(Difference { request, old, new, .. }: &Difference) -> bool {
    request.method == "OPTIONS"
        && old.is_forwarded()
        && matches!(new.outcome, Outcome::Respond(200..300))
        && request.headers.iter().any(|(name, _)| name == "access-control-request-method")
}

/// Whether the request has an `X-Forwarded-Proto` that no load balancer which ends TLS would send.
fn names_an_unlikely_scheme(Difference { request, .. }: &Difference) -> bool {
    let is_likely = |told: &str| told == "https" || told == request.scheme.name();
    request.headers.iter().any(|(name, told)| name == "x-forwarded-proto" && !is_likely(told))
}

/// Whether both sides redirect to HTTPS alike, but that the new one names the port which its class gives.
fn names_the_https_port(Difference { request, old, new, .. }: &Difference) -> bool {
    let (Outcome::Redirect { location: from, .. }, Outcome::Redirect { location: to, .. }) =
        (&old.outcome, &new.outcome)
    else {
        return false;
    };
    let start = format!("https://{}", request.host);
    let after_the_port = to.strip_prefix(&start).and_then(|rest| rest.strip_prefix(':'));
    let targets = from
        .strip_prefix(&start)
        .zip(after_the_port.map(|rest| rest.trim_start_matches(|c: char| c.is_ascii_digit())));
    request.scheme == Scheme::Http
        && targets.is_some_and(|(from, to)| from.trim_end_matches('/') == to.trim_end_matches('/'))
}

/// Under any name, a wildcard's backend gets only what it could get under its own.
fn weigh_odd_host(difference: &Difference, abilities: Abilities) -> Weight {
    let is_another_backend =
        shares_a_backend(difference).map_or(difference.old.is_unrouted, |shares| !shares);
    let is_readable = difference.request.has_a_plain_path() || abilities.patterns;
    match difference.kind {
        Kind::Opens(_)
            if was_guarded(difference)
                && is_readable
                && (abilities.host_header.is_some() || !is_another_backend) =>
        {
            Weight::Opens
        }
        // A rule that cannot test the host would close for all names, though those reach that backend unedited anyway.
        Kind::Opens(Opening::RequestEdit) if abilities.host_header.is_some() => Weight::Opens,
        _ => Weight::Foretold(Harmless::HostSpelling),
    }
}

/// Whether the old side took the request by a pattern that stands for a prefix, and the prefix itself would not.
fn is_beyond_a_prefix(difference: &Difference, old: &Table) -> bool {
    let Some(Paths::Matching(pattern)) = difference.old.entry.map(|place| &old.entries[place].paths) else {
        return false;
    };
    as_prefix(pattern).is_some_and(|prefix| {
        let path = &difference.request.path;
        !Paths::Below(prefix.path.trim_end_matches('/').into()).contains(path.as_bytes())
    })
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.difference.fmt(f)
    }
}
