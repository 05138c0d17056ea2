//! What is done about one difference: the rule that should have had the request is added or moved up, and failing
//! that, a request that would be opened is refused.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{
    Counts, Finding, Ground, Neighbour, OldHost, Weight,
    draft::{Draft, Form},
    focus,
    handling::{handling, mark},
    lifts::Lifts,
    odd,
    patterns::the_one_path,
    rules, typed,
};
use crate::{
    feature::Condition,
    host::{
        self, Answer, Change, Entry, Handling, Kind, Opening, Outcome, Paths, Pattern, Request, Scheme,
        Source, Table,
    },
    route::{Action, Feature, Field, PathType, Rule},
};

pub(super) enum Repair {
    Mended,
    /// The twin at this place refuses the request.
    Closed(usize),
    Left,
}

pub(super) struct Mender<'a> {
    drafts: &'a mut [Draft],
    /// The twin that has each new object, and the one that stands for each old one.
    owners: &'a HashMap<Source, usize>,
    successors: HashMap<Source, usize>,
    ground: &'a dyn Ground,
    changed: BTreeSet<usize>,
    /// The rules that this round has added or moved. One more difference that calls for one of them is dealt with.
    fresh: HashSet<String>,
    lifts: &'a mut Lifts,
}

/// A host's two tables in one round.
pub(super) struct Compared<'t> {
    old: &'t Table,
    new: &'t Table,
    strangers: Vec<&'t Entry>,
    /// Where TLS ends at a load balancer, a site with `tls` may still have no listener for it.
    has_https: bool,
}

/// A difference, with the entries that its request came to.
#[derive(Clone, Copy)]
struct Case<'c> {
    finding: &'c Finding,
    old: &'c Table,
    new: &'c Table,
    strangers: &'c [&'c Entry],
    meant: Option<&'c Entry>,
    taken: Option<&'c Entry>,
    /// The twin that took it, and the one that should have.
    taker: Option<usize>,
    successor: Option<usize>,
}

impl<'a> Mender<'a> {
    pub(super) fn new(
        drafts: &'a mut [Draft],
        owners: &'a HashMap<Source, usize>,
        ground: &'a dyn Ground,
        lifts: &'a mut Lifts,
    ) -> Self {
        let each = drafts.iter().enumerate();
        let successors = each.flat_map(|(place, draft)| {
            draft.twin.stands_for.iter().map(move |source| (source.clone(), place))
        });
        Self {
            successors: successors.collect(),
            drafts,
            owners,
            ground,
            changed: BTreeSet::new(),
            fresh: HashSet::new(),
            lifts,
        }
    }

    pub(super) fn changed(self) -> BTreeSet<usize> {
        self.changed
    }

    /// The two tables, as far as they concern the twins. Below a wider route all of them does, as that is fenced off.
    pub(super) fn narrowed(&self, host: &str, old: &Table, new: &Table) -> [Table; 2] {
        let is_a_twins =
            |source: &Source| self.owners.contains_key(source) || self.successors.contains_key(source);
        let others: BTreeSet<_> = new
            .entries
            .iter()
            .filter_map(|entry| entry.source.as_deref())
            .filter(|source| !is_a_twins(source))
            .collect();
        let is_all_theirs = old.entries.iter().filter_map(|entry| entry.source.as_deref()).all(is_a_twins);
        if is_all_theirs
            || others.into_iter().any(|source| self.ground.neighbour(source, host) == Neighbour::WiderRoute)
        {
            return [old.clone(), new.clone()];
        }
        focus::narrowed(old, new, is_a_twins)
    }

    /// The two tables, with the handling of the twin that each entry has or should have.
    pub(super) fn marked(&self, host: &OldHost, [mut old, mut new]: [Table; 2]) -> [Table; 2] {
        if host.counts != Counts::All {
            return [old, new];
        }
        let of_twin = |place: &usize| {
            let draft = &self.drafts[*place];
            let (_, name) = draft.sites_for(&host.name).into_iter().next()?;
            draft.twin.is_exact.then(|| handling(&draft.twin.route, &name))
        };
        mark(&mut old, |source| of_twin(self.successors.get(source)?));
        mark(&mut new, |source| match self.owners.get(source) {
            Some(place) => of_twin(place),
            None => {
                (self.ground.neighbour(source, &host.name) == Neighbour::WiderRoute).then(Handling::unread)
            }
        });
        [old, new]
    }

    /// With `is_last`, no further round could check a mend, so a twin that opens anything is closed whole.
    pub(super) fn mend(
        &mut self,
        compared: &Compared<'_>,
        may_restore: bool,
        finding: &Finding,
        is_last: bool,
    ) -> Repair {
        let (before, after) = (&finding.difference.old, &finding.difference.new);
        let Compared { old, new, strangers, has_https } = compared;
        let may_restore = may_restore && (*has_https || finding.difference.request.scheme == Scheme::Http);
        let place =
            |twins: &HashMap<Source, usize>, answer: &Answer| twins.get(answer.source.as_deref()?).copied();
        let case = Case {
            finding,
            old,
            new,
            strangers,
            meant: before.entry.map(|place| &old.entries[place]),
            taken: after.entry.map(|place| &new.entries[place]),
            taker: place(self.owners, after),
            successor: place(&self.successors, before),
        };
        match finding.weight {
            Weight::Foretold(_) if !is_last && self.break_tie(case) => Repair::Mended,
            Weight::Foretold(_) => Repair::Left,
            Weight::Opens if is_last => self.close_whole(case),
            Weight::Changes if is_last => Repair::Left,
            _ if self.is_as_asked(case) => Repair::Mended,
            _ if may_restore && self.restore(case) == Some(true) => Repair::Mended,
            Weight::Opens => self.refuse(case).map_or(Repair::Left, Repair::Closed),
            Weight::Changes if self.is_lent(case) && self.refuse(case).is_some() => Repair::Mended,
            Weight::Changes => Repair::Left,
        }
    }

    /// Whether a wider route, which may be anyone's, answers for a path that the host has no rule for.
    fn is_lent(&self, case: Case<'_>) -> bool {
        let difference = &case.finding.difference;
        difference.old.is_unrouted
            && !difference.new.is_refused()
            && self.neighbour(case) == Some(Neighbour::WiderRoute)
    }

    /// Where a twin's refusal of an odd spelling ranks the same as another rule, the proxy would pick one by chance at
    /// each reload. So the refusal is moved up. Says whether it was.
    fn break_tie(&mut self, case: Case<'_>) -> bool {
        let difference = &case.finding.difference;
        let (Some(taken), Some(_)) = (case.taken, case.taker) else { return false };
        if !(difference.new.is_tied && difference.new.is_refused()) || difference.request.has_a_plain_path() {
            return false;
        }
        // Two that are moved in one round would tie again.
        self.fresh.insert(format!("tie {} {:?}", case.finding.host, taken.rank))
            && self.refuse(case).is_some()
    }

    /// Whether the twin's own spec or class asks for the difference.
    fn is_as_asked(&self, case: Case<'_>) -> bool {
        let Some(taker) = case.taker else { return false };
        let (difference, is_its_own) = (&case.finding.difference, case.successor == case.taker);
        let is_rewritten = matches!(case.taken.map(|entry| &entry.action), Some(host::Action::Forward(to)) if !to.rewrites.is_empty());
        match &difference.kind {
            Kind::Changes(Change::Guard) => is_its_own && difference.new.is_forwarded(),
            _ if self.drafts[taker].twin.is_exact => false,
            // The path is cleaned after it is rewritten, and so climbs out of where the rewrite puts it.
            Kind::Opens(Opening::Unserved) if is_rewritten && !difference.request.has_a_plain_path() => false,
            Kind::Opens(Opening::Guard(_)) => false,
            Kind::Opens(Opening::Unserved) => {
                let was_closed = matches!(difference.old.outcome, Outcome::Respond(401..));
                let is_below = self.drafts[taker]
                    .sites_for(&case.finding.host)
                    .iter()
                    .all(|(_, name)| *name != case.finding.host);
                let is_fenced = is_below && !difference.old.guards.is_empty();
                !is_fenced && (difference.old.is_unrouted || !was_closed)
            }
            Kind::Changes(_) | Kind::Harmless(_) => true,
        }
    }

    fn neighbour(&self, case: Case<'_>) -> Option<Neighbour> {
        if case.taker.is_some() {
            return None;
        }
        let source = case.taken?.source.as_deref()?;
        Some(self.ground.neighbour(source, &case.finding.host))
    }

    fn height(&self, case: Case<'_>) -> u64 {
        case.taken.map_or(0, |entry| self.ground.height(entry))
    }

    /// Gives the request back to the twin that stands for its old entry. Says whether that changes anything.
    fn restore(&mut self, case: Case<'_>) -> Option<bool> {
        let (successor, finding) = (case.successor?, case.finding);
        let (draft, difference) = (&self.drafts[successor], &finding.difference);
        let lacks_its_guard = case.taker == case.successor
            && matches!(difference.kind, Kind::Opens(Opening::Guard(_)))
            && draft.twin.route.sites.len() == 1;
        if !(draft.twin.is_exact && finding.has_a_plain_host && difference.request.has_a_plain_path())
            || (draft.is_unmendable || !draft.twin.frozen.is_empty() || lacks_its_guard)
            || self.neighbour(case) == Some(Neighbour::Stranger)
        {
            return None;
        }
        // The redirect to HTTPS is its site's, so the rule is the one that is redirected to.
        let secure = Request { scheme: Scheme::Https, ..difference.request.clone() };
        let is_to_https = case.meant?.scheme == Some(Scheme::Http) && !difference.old.is_forwarded();
        let meant =
            if is_to_https { &case.old.entries[case.old.answer(&secure).entry?] } else { case.meant? };
        if meant.is_unrouted {
            return None;
        }
        let route = &draft.twin.route;
        let backends = &|named: &host::Backend| rules::backend(named, route);
        let mut rule =
            rules::of_entry(meant, (&finding.host, &route.field), backends, self.ground.abilities())?;
        // Where that very rule has the request, only its site's guards or its redirect to HTTPS can be mended.
        let is_taken = |taken: &Entry| {
            let is_tested =
                |test: &host::Condition| meant.conditions.iter().any(|its| its.subject == test.subject);
            // The rule that took it may test the same header for another value.
            let is_a_rival = !taken.conditions.is_empty() && taken.forwards() && !meant.forwards();
            taken.conditions.len() == rule.conditions().count()
                && taken.conditions.iter().all(is_tested)
                && !is_a_rival
                && typed::paths(&rule).is_some_and(|paths| paths.to_string() == taken.paths.to_string())
        };
        let is_redirected = [&difference.old, &difference.new]
            .iter()
            .any(|answer| matches!(answer.outcome, Outcome::Redirect { .. }));
        let is_the_sites = (difference.request.scheme == Scheme::Http && is_redirected)
            || difference.kind == Kind::Changes(Change::Guard);
        if case.taker == case.successor && case.taken.is_some_and(is_taken) && !is_the_sites {
            return None;
        }
        // A rule that came before an exact path would come before every other too.
        if rule.rewrite().is_none()
            && let Some(path) = case.taken.and_then(|taken| the_one_path(&taken.paths))
        {
            (rule.path, rule.path_type) = (path, PathType::Exact);
        }
        // A prefix that stands for `/a/` has `/a` too, and only that has to be given back.
        if let Some(Paths::Below(path)) = case.taken.map(|taken| &taken.paths)
            && rule.features.is_empty()
            && *path == difference.request.path
            && !["/", "/x"].iter().any(|more| shows_the_same(case, &format!("{path}{more}")))
        {
            (rule.path, rule.path_type) = (path.clone(), PathType::Exact);
        }
        if would_rob_a_stranger(&rule, case) {
            return None;
        }
        let site = site_like(draft, &finding.host, &rule)?;
        let own = &draft.twin.route.sites[site.0];
        if own.tls.is_none() && difference.request.scheme == Scheme::Https {
            return None;
        }
        let redirects = own.tls.is_some() && redirects_to_https(case.old, meant);
        let form = Form::Like { is_guarded: own.is_guarded() && !rule.backends().is_empty(), redirects };
        // Where it cannot be moved up, it still wins by asking for all that its rival does, and more.
        // Another namespace's conditions may have its secrets.
        let is_beside = |taken: &&Entry| {
            taken.source.as_deref().is_some_and(|source| source.namespace == route.namespace)
        };
        let narrower = case.taken.filter(is_beside).and_then(|taken| rules::with_conditions_of(&rule, taken));
        Some([rule].into_iter().chain(narrower).any(|rule| {
            let key = format!("{successor} {} {rule:?}", finding.host);
            if self.lifts.is_given_up(&key) {
                return false;
            }
            let above = self.height(case);
            let has_changed = self.drafts[successor].add(&site, &finding.host, form, rule, above);
            if has_changed && !self.fresh.contains(&key) {
                self.lifts.count(&key);
            }
            self.note(successor, key, has_changed)
        }))
    }

    /// The entries of `new` that are strangers', but for those that take every path.
    fn strangers<'t>(&self, host: &str, new: &'t Table) -> Vec<&'t Entry> {
        let is_a_strangers = |source: &Source| {
            !self.owners.contains_key(source) && self.ground.neighbour(source, host) == Neighbour::Stranger
        };
        let narrow = new.entries.iter().filter(|entry| entry.paths != Paths::all());
        narrow.filter(|entry| entry.source.as_deref().is_some_and(is_a_strangers)).collect()
    }

    pub(super) fn compared<'t>(&self, host: &str, [old, new]: [&'t Table; 2]) -> Compared<'t> {
        let is_served_securely = |entry: &Entry| {
            entry.scheme != Some(Scheme::Http) && !matches!(entry.action, host::Action::Respond(_))
        };
        Compared {
            old,
            new,
            strangers: self.strangers(host, new),
            has_https: new.entries.iter().any(is_served_securely),
        }
    }

    /// For a host below the twins' own that cannot be compared: they refuse all of it. Says whether it is such a host.
    pub(super) fn keep_off(&mut self, host: &str, new: &Table) -> bool {
        let is_a_twins =
            |entry: &&Entry| entry.source.as_deref().is_some_and(|source| self.owners.contains_key(source));
        let serving = new.entries.iter().filter(is_a_twins).filter(|entry| entry.forwards());
        let above = serving.map(|entry| self.ground.height(entry)).max().unwrap_or_default();
        for twin in 0..self.drafts.len() {
            for site in self.drafts[twin].sites_for(host) {
                if site.1 == host {
                    return false;
                }
                let all = Rule::new(Field::default(), "/", PathType::Prefix, Action::Refuse);
                if self.drafts[twin].add(&site, host, Form::Refusal, all, above) {
                    self.changed.insert(twin);
                }
            }
        }
        true
    }

    /// Says whether the rule is new in this round.
    fn note(&mut self, twin: usize, rule: String, has_changed: bool) -> bool {
        if has_changed {
            self.changed.insert(twin);
            self.fresh.insert(rule);
            return true;
        }
        self.fresh.contains(&rule)
    }

    /// Gives the twin that now refuses the request. A host's own twin fences it off from a wider route too.
    fn refuse(&mut self, case: Case<'_>) -> Option<usize> {
        let (host, request) = (&case.finding.host, &case.finding.difference.request);
        let has_the_host =
            |draft: &Draft| draft.twin.is_exact && draft.sites_for(host).iter().any(|(_, name)| name == host);
        let twin = match self.neighbour(case) {
            Some(Neighbour::WiderRoute) if case.finding.has_a_plain_host => {
                self.drafts.iter().position(has_the_host)?
            }
            _ => case.taker?,
        };
        let path = case.new.reading.matched(&request.path).unwrap_or_default();
        if case.finding.has_a_plain_host
            && odd::is_climbing(&path)
            && let Some(first) = self.refuse_dots(case, twin)
        {
            return Some(first);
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
        let site = self.drafts[twin].sites_for(host).into_iter().next()?;
        let (on, above) = (if case.finding.has_a_plain_host { host } else { &site.1 }, self.height(case));
        for rule in self.refusals(case, twin) {
            let key = format!("{twin} {on} {:?}", (rule.path_type, &rule.path, &rule.features));
            let has_changed = self.drafts[twin].add(&site, on, Form::Refusal, rule, above);
            if self.note(twin, key, has_changed) {
                return Some(twin);
            }
        }
        let through = Finding { host: site.1.clone(), ..case.finding.clone() };
        (is_in_place && self.close(twin, Case { finding: &through, ..case }, &path, |_| true)).then_some(twin)
    }

    /// That rule is for all of a host, so its namespace's oldest twin has it for the others.
    fn refuse_dots(&mut self, case: Case<'_>, taker: usize) -> Option<usize> {
        let (host, namespace) = (&case.finding.host, &self.drafts[taker].twin.route.namespace);
        let (twin, site) = self.drafts.iter().enumerate().find_map(|(place, draft)| {
            let is_able = draft.twin.route.namespace == *namespace && !draft.is_unmendable;
            Some((place, draft.sites_for(host).into_iter().find(|(_, name)| is_able && name == host)?))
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

    fn close_whole(&mut self, case: Case<'_>) -> Repair {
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
}

/// The twin's site for `host` that answers as `rule` does or leads where it does, or else its first.
fn site_like(draft: &Draft, host: &str, rule: &Rule) -> Option<(usize, String)> {
    let sites: Vec<_> = draft.sites_for(host).into_iter().filter(|(_, name)| name == host).collect();
    let leads_there = |(place, _): &&(usize, String)| {
        let is_like = |known: &Rule| match rule.backends().first() {
            Some(backend) => known.backends().first() == Some(backend),
            None => known.backends().is_empty() && known.method() == rule.method(),
        };
        draft.twin.route.sites[*place].rules.iter().any(is_like)
    };
    let has_its_like = |(place, _): &&(usize, String)| {
        let is_like = |known: &Rule| known.action == rule.action && known.conditions().eq(rule.conditions());
        draft.twin.route.sites[*place].rules.iter().any(is_like)
    };
    let own = if rule.backends().is_empty() { sites.iter().find(has_its_like) } else { None };
    own.or_else(|| sites.iter().find(leads_there)).or(sites.first()).cloned()
}

/// Whether plain HTTP is redirected before it comes to `entry`.
fn redirects_to_https(old: &Table, entry: &Entry) -> bool {
    let earlier = old.entries.iter().take_while(|other| !std::ptr::eq(*other, entry));
    earlier
        .filter(|other| other.paths == entry.paths || other.paths == Paths::all())
        .any(|other| other.scheme == Some(Scheme::Http) && matches!(other.action, host::Action::Redirect(_)))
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

/// Whether `path` comes to the same two entries.
fn shows_the_same(case: Case<'_>, path: &str) -> bool {
    let difference = &case.finding.difference;
    let request = Request { path: path.to_owned(), ..difference.request.clone() };
    // Of entries that tie, the difference may name any.
    let first = case.new.answer(&difference.request).entry;
    case.old.answer(&request).entry == difference.old.entry
        && [difference.new.entry, first].contains(&case.new.answer(&request).entry)
}

/// The old table knows nothing of a stranger's paths, so would not show that a mend had taken them.
fn would_rob_a_stranger(rule: &Rule, case: Case<'_>) -> bool {
    let Some(paths) = typed::paths(rule) else { return true };
    let mut others =
        case.strangers.iter().filter(|entry| case.taken.is_none_or(|taken| taken.paths != entry.paths));
    others.any(|entry| entry.paths.examples().iter().any(|path| paths.contains(path.as_bytes())))
}
