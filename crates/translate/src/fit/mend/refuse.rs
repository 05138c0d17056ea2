//! Refuses a request that would be opened, and as few others as it can.

use super::{Case, Mender, Repair, shows_the_same};
use crate::{
    feature::Condition,
    fit::{
        Duty, Finding, Neighbour, WhatCounts,
        draft::{Draft, Form},
        odd, rules, typed,
    },
    host::{Entry, Paths, Pattern, Request},
    route::{Action, Feature, Field, PathType, Rule},
};

impl Mender<'_> {
    /// Gives the twin that now refuses the request. A host's own twin fences it off from a wider route too.
    pub(super) fn refuse(&mut self, case: Case<'_>) -> Option<usize> {
        let (host, request) = (&case.finding.host, &case.finding.difference.request);
        let guardian = if case.meant.is_some_and(Entry::is_guarded) { case.successor } else { None };
        let has_the_host = |(place, draft): (usize, &Draft)| {
            (draft.twin.duty == Duty::Everything || guardian == Some(place))
                && !draft.sites_naming(host).is_empty()
        };
        let twin = match self.neighbour(case) {
            Some(Neighbour::WiderRoute) if case.finding.has_a_plain_host => {
                self.drafts.iter().enumerate().position(has_the_host)?
            }
            Some(_) if case.counts == WhatCounts::OddSpellingsOfOwnGuards => guardian?,
            _ => case.taker?,
        };
        let path = case.new.reading.matched(&request.path).unwrap_or_default();
        if case.finding.has_a_plain_host
            && odd::is_climbing(&path)
            && let Some(first) = self.refuse_dots(case, twin)
        {
            return Some(first);
        }
        if self.refuse_on_its_conditions(case, twin) == Some(true) {
            return Some(twin);
        }
        // In place, a rule closes in one write and on any Gateway.
        let is_all_meant = |rule: &Rule| typed::paths(rule).is_some_and(|paths| lies_within(&paths, case));
        let is_in_place = case.taker.is_some() && self.drafts[twin].twin.frozen.is_empty();
        if is_in_place
            && case.finding.has_a_plain_host
            && request.has_a_plain_path()
            && self.close(twin, case, &path, is_all_meant)
        {
            return Some(twin);
        }
        let site = self.drafts[twin].site_for(host, request.scheme)?;
        let (on, above) = (if case.finding.has_a_plain_host { host } else { &site.name }, self.height(case));
        for rule in self.refusals(case, twin) {
            let key = format!("{twin} {on} {:?}", (rule.path_type, &rule.path, &rule.features));
            let has_changed = self.drafts[twin].add(&site, on, Form::Refusal, rule, above);
            if self.note(twin, key, has_changed) {
                return Some(twin);
            }
        }
        let through = Finding { host: site.name.clone(), ..case.finding.clone() };
        (is_in_place && self.close(twin, Case { finding: &through, ..case }, &path, |_| true)).then_some(twin)
    }

    /// Where the twin's own Ingress refuses only some requests for a path, the others need not suffer.
    fn refuse_on_its_conditions(&mut self, case: Case<'_>, twin: usize) -> Option<bool> {
        let (meant, taken, host) = (case.meant?, case.taken?, &case.finding.host);
        let draft = &self.drafts[twin];
        let is_its_own = case.taker == Some(twin)
            && case.successor == Some(twin)
            && draft.twin.frozen.is_empty()
            && !draft.is_unmendable;
        // An odd spelling comes to a rule for other paths, which the conditions were not meant for.
        let is_plain = case.finding.has_a_plain_host && case.finding.difference.request.has_a_plain_path();
        if !is_its_own || meant.forwards() || meant.conditions.is_empty() || !is_plain {
            return None;
        }
        let refusal = Entry { paths: taken.paths.clone(), ..meant.clone() };
        let rule =
            rules::of_entry(&refusal, (host, &draft.twin.route.field), &|_| None, self.ground.abilities())?;
        let rule = rules::with_conditions_of(&rule, taken)?;
        let site = draft.site_for(host, case.finding.difference.request.scheme)?;
        let key = format!("{twin} {host} {rule:?}");
        let above = self.height(case);
        let has_changed = self.drafts[twin].add(&site, host, Form::Refusal, rule, above);
        Some(self.note(twin, key, has_changed))
    }

    /// That rule is for all of a host, so its namespace's oldest twin has it for the others.
    fn refuse_dots(&mut self, case: Case<'_>, taker: usize) -> Option<usize> {
        let (host, namespace) = (&case.finding.host, &self.drafts[taker].twin.route.namespace);
        let (twin, site) = self.drafts.iter().enumerate().find_map(|(place, draft)| {
            let is_able = draft.twin.route.namespace == *namespace && !draft.is_unmendable;
            let site = draft.site_for(host, case.finding.difference.request.scheme)?;
            (is_able && site.name == *host).then_some((place, site))
        })?;
        let rule = Rule::new(Field::default(), odd::DOTS, PathType::Regex, self.refusing(case, twin));
        let above = self.height(case);
        let has_changed = self.drafts[twin].add(&site, host, Form::Refusal, rule, above);
        self.note(twin, format!("{twin} {host} dots"), has_changed).then_some(twin)
    }

    /// A client that spelt a guarded path oddly is told that it is forbidden, where a rule can say so.
    fn refusing(&self, case: Case<'_>, twin: usize) -> Action {
        let is_forbidden = !case.finding.difference.old.guards.is_empty() && !self.drafts[twin].is_unmendable;
        if is_forbidden { Action::Respond(403) } else { Action::Refuse }
    }

    fn close(&mut self, twin: usize, case: Case<'_>, path: &[u8], chosen: impl Fn(&Rule) -> bool) -> bool {
        let has_closed = self.drafts[twin].close(&case.finding.host, path, chosen);
        self.note(
            twin,
            format!("{twin} {} {:?}", case.finding.host, case.taken.map(|entry| &entry.paths)),
            has_closed,
        )
    }

    pub(super) fn close_whole(&mut self, case: Case<'_>) -> Repair {
        let Some(twin) = case.taker.filter(|twin| self.drafts[*twin].twin.frozen.is_empty()) else {
            return Repair::Left;
        };
        self.drafts[twin].close_all();
        self.changed.insert(twin);
        Repair::Closed(twin)
    }

    /// Rules that would refuse the request, the one that refuses least else first.
    fn refusals(&self, case: Case<'_>, twin: usize) -> Vec<Rule> {
        let (abilities, difference) = (self.ground.abilities(), &case.finding.difference);
        let (path, meant) = (&difference.request.path, case.meant.map(|entry| &entry.paths));
        let Some(taken) = case.taken.map(|entry| &entry.paths) else { return Vec::new() };
        let is_alone = !a_little_longer(path).any(|longer| shows_the_same(case, &longer));
        // Where the old side ignored case, a rule for each way to write the path would never end.
        let flipped: String = path
            .chars()
            .map(|c| if c.is_ascii_lowercase() { c.to_ascii_uppercase() } else { c.to_ascii_lowercase() })
            .collect();
        let is_in_any_case = abilities.patterns && flipped != *path && shows_the_same(case, &flipped);
        let mut rules = Vec::new();
        if difference.request.has_a_plain_path() {
            let in_any_case =
                || Pattern::pcre(&format!("(?i)^{}$", regex_syntax::escape(path))).ok().map(Paths::Matching);
            let only =
                is_in_any_case.then(in_any_case).flatten().unwrap_or_else(|| Paths::Exact(path.clone()));
            let is_alone = is_alone && !shows_the_same(case, &format!("{path}/"));
            let around = if lies_within(taken, case) { [Some(taken), meant] } else { [meant, Some(taken)] };
            let all = is_alone.then_some(&only).into_iter().chain(around.into_iter().flatten());
            rules.extend(all.filter_map(|paths| rules::refusal(paths, abilities, Action::Refuse)));
            if let Some(narrowed) =
                rules.first().and_then(|rule| self.on_the_old_conditions(rule, case, twin))
            {
                rules.insert(0, narrowed);
            }
        } else {
            let action = self.refusing(case, twin);
            let rule = |pattern: &String| {
                let flags = if is_in_any_case && pattern.starts_with("(?:") { "(?i)" } else { "" };
                Rule::new(Field::default(), &[flags, pattern].concat(), PathType::Regex, action.clone())
            };
            let decoded = case.old.reading.matched(path).and_then(|bytes| String::from_utf8(bytes).ok());
            let alone = if is_alone { decoded.map(Paths::Exact) } else { None };
            let meant = alone.iter().chain(meant).collect::<Vec<_>>();
            rules.extend(odd::paths(path, &meant, taken, case.new.reading).iter().map(rule));
        }
        if case.finding.has_a_plain_host {
            return rules;
        }
        let Some(header) = abilities.host_header else { return Vec::new() };
        let spelt = Condition::HeaderPattern {
            name: header.into(),
            pattern: odd::hosts(&case.finding.host, &difference.request.host),
        };
        for rule in &mut rules {
            rule.features.push(Field::default().gives(Feature::When(vec![spelt.clone()])));
        }
        rules
    }

    /// The refusal, for only the requests that meet the conditions of the old entry, if the API can say so.
    fn on_the_old_conditions(&self, refusal: &Rule, case: Case<'_>, twin: usize) -> Option<Rule> {
        let (meant, draft, host) = (case.meant?, &self.drafts[twin], &case.finding.host);
        // Another namespace's conditions may have its secrets.
        if !case.finding.has_a_plain_host || meant.source.as_ref()?.namespace != draft.twin.route.namespace {
            return None;
        }
        let rule = rules::with_conditions_of(refusal, meant)?;
        self.ground.emit(twin, &draft.with_only(host, rule.clone())?).is_ok().then_some(rule)
    }
}

/// Whether the old side gives its entry all of `paths`, as far as their plainest examples show.
fn lies_within(paths: &Paths, case: Case<'_>) -> bool {
    let examples = paths.examples();
    let is_meant = |path: &String| {
        let answer =
            case.old.answer(&Request { path: path.clone(), ..case.finding.difference.request.clone() });
        let meant = &case.finding.difference.old;
        (&answer.source, &answer.guards, answer.is_forwarded())
            == (&meant.source, &meant.guards, meant.is_forwarded())
    };
    !examples.is_empty() && examples.iter().all(is_meant)
}

/// The path with more at its end or, for the patterns that fix the end, at the start of one of its segments.
fn a_little_longer(path: &str) -> impl Iterator<Item = String> {
    let slashes = path.match_indices('/').chain(path.match_indices("%2F"));
    let inside = slashes.map(|(start, slash)| path.split_at(start + slash.len()));
    let inside = inside.filter(|(_, rest)| !rest.is_empty()).map(|(before, rest)| format!("{before}x{rest}"));
    [format!("{path}x"), format!("{path}/x")].into_iter().chain(inside)
}
