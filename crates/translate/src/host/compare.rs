//! Every way in which two tables of one host differ.
//!
//! Which entries get a request is compared exactly, over all paths, their spellings, methods and headers. What two
//! rewrites or redirects make of a path is compared on several paths of each region.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    sync::LazyLock,
};

use super::{
    Action, Answer, Change, Condition, Difference, Entry, Guard, Handling, Harmless, Kind, Opening, Request,
    Scheme, Table, TooComplex, UPLOAD_METHODS,
    difference::{Sides, judge},
    regions::{self, Side},
    spelling::{Read, escape},
    variants::Variants,
};

/// Added to a region's path, they show how a rewrite treats the rest, a final slash and an escape.
const TAILS: [&str; 6] = ["/", "x", "/x/y", "/x/", "/x%2Fy%20z", "%0A"];
/// Sets of guards to climb to. A further one could matter only to a rule that has the guards of all these.
const MAX_WAYS: usize = 8;
/// More requests than this are too many to try.
const MAX_REQUESTS: usize = 2_000_000;

static PREFLIGHT: LazyLock<[Condition; 3]> = LazyLock::new(Condition::preflight);

/// One difference for each kind and each pair of entries, with the plainest request that shows it.
pub fn compare(old: &Table, new: &Table) -> Result<Vec<Difference>, TooComplex> {
    Ok(run(old, new, None)?.differences)
}

/// The requests by which [`compare`] reaches each pair of entries, whether those differ or not: for each method and
/// scheme, one with a plain path and one without.
pub fn witnesses(old: &Table, new: &Table) -> Result<Vec<Request>, TooComplex> {
    Ok(run(old, new, Some(Witnesses::new()))?
        .witnesses
        .into_iter()
        .flatten()
        .map(|(_, request)| request)
        .collect())
}

type Witnesses = BTreeMap<WitnessKind, Request>;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct WitnessKind {
    entries: Pair,
    scheme: Scheme,
    method: String,
    has_a_plain_path: bool,
}

fn run<'a>(
    old: &'a Table,
    new: &'a Table,
    witnesses: Option<Witnesses>,
) -> Result<Comparison<'a>, TooComplex> {
    let (mut old, mut new) = (Side::new(old)?, Side::new(new)?);
    let regions = regions::find(&mut old, &mut new)?;
    let mut comparison = Comparison { witnesses, ..Comparison::new(old, new) };
    let mut transformed = Vec::new();
    for path in &regions.paths {
        if comparison.try_path(path)? == Treatment::Transformed {
            transformed.push(path);
        }
    }
    for path in transformed {
        for tail in TAILS {
            let tail = if path.ends_with('/') { tail.strip_prefix('/').unwrap_or(tail) } else { tail };
            comparison.try_path(&format!("{path}{tail}"))?;
        }
    }
    // A path that ends where a query would start is in no region of its own.
    let before_queries = regions.paths.iter().filter_map(|path| Some(path.split_once("%3F")?.0.to_owned()));
    for path in comparison.examples_of_rewrites().into_iter().chain(before_queries) {
        comparison.try_path(&path)?;
    }
    let targets = comparison.worth_climbing_to(&regions.paths)?;
    for path in regions.climbing.iter().flat_map(|path| climbs(path, &targets)) {
        comparison.try_path(&path)?;
    }
    Ok(comparison)
}

/// `path`, and the same with as many `..` as lead the old side to each of `targets`.
fn climbs(path: &str, targets: &[&String]) -> Vec<String> {
    let mut paths = vec![path.to_owned()];
    // Dots come after the start that the new side matches by, and before any end that it does.
    let (start, end) = path.rsplit_once("..").unwrap_or((path, ""));
    let depth =
        super::spelling::meaning(start).split(|byte| *byte == b'/').filter(|name| !name.is_empty()).count();
    for target in targets {
        let climbed = format!("{start}{}.%2F{}", "..%2F".repeat(depth), target.trim_start_matches('/'));
        paths.push(format!("{climbed}{end}"));
        paths.push(climbed);
    }
    paths
}

#[derive(PartialEq)]
enum Treatment {
    AsItIs,
    /// An entry makes a new path or URL of it.
    Transformed,
}

/// What tells one difference from another of the same two entries.
#[derive(PartialEq, Eq, Hash)]
enum DifferenceKind {
    LosesGuard,
    Unserved,
    /// Over HTTPS alone, that may only be for want of a listener.
    LosesRule(Scheme),
    Changes(Change),
    Harmless(Harmless),
}

type Pair = (Option<usize>, Option<usize>);

/// The guard that the first entry has and the second lacks. Which of their guards apply depends on the request, so the
/// number of those is part of the key.
type LostGuards = HashMap<(Pair, usize, usize), Option<Guard>>;

struct Comparison<'a> {
    old: Side<'a>,
    new: Side<'a>,
    variants: Variants<'a>,
    differences: Vec<Difference>,
    /// A tie is told apart, since it can be mended where the difference itself cannot.
    reported: HashSet<(Pair, DifferenceKind, bool)>,
    lost_by_new: LostGuards,
    lost_by_old: LostGuards,
    requests: usize,
    /// Only if they are asked for.
    witnesses: Option<Witnesses>,
}

/// The entries that have a path.
struct Candidates {
    read: Option<Read>,
    places: Vec<usize>,
}

impl Candidates {
    fn of(side: &mut Side<'_>, path: &str) -> Result<Self, TooComplex> {
        let read = side.table.reading.read(path);
        let places = read.as_ref().map(|read| side.entries_with(&read.matched)).transpose()?;
        Ok(Self { read, places: places.unwrap_or_default() })
    }

    /// Those that a request over `scheme` may come to.
    fn reachable<'a>(&self, table: &'a Table, scheme: Scheme) -> Vec<&'a Entry> {
        let mut entries: Vec<&Entry> = Vec::new();
        for entry in self.places.iter().map(|place| &table.entries[*place]) {
            let takes_all = |earlier: &&Entry| earlier.conditions.is_empty() && earlier.is_certain();
            let winner = entries.iter().copied().find(takes_all);
            if winner.is_some_and(|winner| winner.rank.is_none() || winner.rank != entry.rank) {
                break;
            }
            if entry.scheme.is_none_or(|only| only == scheme) {
                entries.push(entry);
            }
        }
        entries
    }

    fn answers(&self, table: &Table, request: &Request) -> Vec<Answer> {
        match &self.read {
            Some(read) => table.possible_answers(&self.places, request, read),
            None => vec![Answer::to_a_malformed_path()],
        }
    }
}

impl<'a> Comparison<'a> {
    fn new(old: Side<'a>, new: Side<'a>) -> Self {
        Self {
            old,
            new,
            variants: Variants::default(),
            differences: Vec::new(),
            reported: HashSet::new(),
            lost_by_new: LostGuards::new(),
            lost_by_old: LostGuards::new(),
            requests: 0,
            witnesses: None,
        }
    }

    /// Tries every kind of request for `path`.
    fn try_path(&mut self, path: &str) -> Result<Treatment, TooComplex> {
        let (old_table, new_table) = (self.old.table, self.new.table);
        let (old, new) = (Candidates::of(&mut self.old, path)?, Candidates::of(&mut self.new, path)?);
        let mut treatment = Treatment::AsItIs;
        for scheme in [Scheme::Https, Scheme::Http] {
            let entries = [old.reachable(old_table, scheme), new.reachable(new_table, scheme)].concat();
            let plain = Request::get(scheme, &old_table.host, path);
            let mut requests = Vec::new();
            if entries.iter().any(|entry| matches!(entry.action, Action::Redirect(_))) {
                requests.push(Request { query: Some("a=b".into()), ..plain.clone() });
                requests.push(Request { method: "POST".into(), ..plain.clone() });
            }
            let limits: BTreeSet<_> = entries.iter().filter_map(|entry| entry.body_limit()).collect();
            requests.extend(limits.into_iter().flat_map(|limit| around_a_limit(&plain, limit)));
            if entries.iter().any(|entry| transforms(entry)) {
                treatment = Treatment::Transformed;
            }
            // Only one side may tell a preflight from any other OPTIONS request, or neither.
            let answers_options = entries.iter().any(|entry| entry.action == Action::Respond(204));
            let preflight = if answers_options { &PREFLIGHT[..] } else { &[] };
            let conditions = entries.iter().flat_map(|entry| &entry.conditions).chain(preflight);
            let variants = self.variants.of(plain, conditions)?;
            for request in variants.into_iter().chain(requests) {
                self.requests += 1;
                let new_answers = new.answers(new_table, &request);
                for old_answer in old.answers(old_table, &request) {
                    for new_answer in &new_answers {
                        self.judge(&request, &old_answer, new_answer);
                    }
                }
            }
        }
        if self.requests > MAX_REQUESTS { Err(TooComplex) } else { Ok(treatment) }
    }

    fn judge(&mut self, request: &Request, old: &Answer, new: &Answer) {
        // No one could send a length without its body.
        if let Some(witnesses) = &mut self.witnesses
            && request.header_values("content-length").next().is_none()
        {
            let key = WitnessKind {
                entries: (old.entry, new.entry),
                scheme: request.scheme,
                method: request.method.clone(),
                has_a_plain_path: request.has_a_plain_path(),
            };
            witnesses.entry(key).or_insert_with(|| request.clone());
        }
        let Some(kind) = judge(request, old, new, self) else {
            return;
        };
        let sort = match &kind {
            Kind::Opens(Opening::Guard(_) | Opening::RequestEdit) => DifferenceKind::LosesGuard,
            Kind::Opens(Opening::Unserved) => DifferenceKind::Unserved,
            Kind::Changes(_) if new.entry.is_none() && !old.is_unrouted => {
                DifferenceKind::LosesRule(request.scheme)
            }
            Kind::Changes(change) => DifferenceKind::Changes(*change),
            Kind::Harmless(harmless) => DifferenceKind::Harmless(*harmless),
        };
        if self.reported.insert(((old.entry, new.entry), sort, new.is_tied)) {
            self.differences.push(Difference {
                kind,
                request: request.clone(),
                old: old.clone(),
                new: new.clone(),
            });
        }
    }

    /// The shortest path of a region leaves captures empty, so these fill them.
    fn examples_of_rewrites(&self) -> Vec<String> {
        let entries = self.old.table.entries.iter().chain(&self.new.table.entries);
        let forwards = entries.filter_map(|entry| match &entry.action {
            Action::Forward(forward) => Some(forward),
            Action::Redirect(_) | Action::Respond(_) => None,
        });
        let patterns = forwards.flat_map(|forward| &forward.rewrites).filter_map(|rewrite| rewrite.pattern());
        let examples = patterns.flat_map(|pattern| crate::pattern::examples(pattern.text()));
        examples.filter(|path| path.starts_with('/')).map(|path| escape(path.as_bytes())).collect()
    }

    /// A path for each way in which the old side keeps a request from its backends, or edits its headers.
    fn worth_climbing_to<'p>(&mut self, paths: &'p [String]) -> Result<Vec<&'p String>, TooComplex> {
        let (table, mut ways, mut edits, mut targets) = (self.old.table, Vec::new(), Vec::new(), Vec::new());
        for path in paths {
            for entry in Candidates::of(&mut self.old, path)?.reachable(table, Scheme::Https) {
                let way = entry.forwards().then_some(&entry.guards);
                if way.is_none_or(|guards| !guards.is_empty())
                    && !ways.contains(&way)
                    && ways.len() < MAX_WAYS
                {
                    ways.push(way);
                    targets.push(path);
                }
                if let Some(Handling { request_edits: its_edits, guards_edits: true, .. }) =
                    entry.handling.as_deref()
                    && !its_edits.is_empty()
                    && !edits.contains(&its_edits)
                    && edits.len() < MAX_WAYS
                {
                    edits.push(its_edits);
                    targets.push(path);
                }
            }
        }
        Ok(targets)
    }
}

/// Uploads that give no length, and requests whose length is just within a limit on bodies, and just over it.
fn around_a_limit(plain: &Request, limit: u64) -> Vec<Request> {
    let mut requests =
        UPLOAD_METHODS.map(|method| Request { method: method.into(), ..plain.clone() }).to_vec();
    for (method, length) in
        [("POST", limit), ("POST", limit.saturating_add(1)), ("GET", limit.saturating_add(1))]
    {
        let headers = vec![("content-length".to_owned(), length.to_string())];
        requests.push(Request { method: method.into(), headers, ..plain.clone() });
    }
    requests
}

fn transforms(entry: &Entry) -> bool {
    match &entry.action {
        Action::Forward(forward) => !forward.rewrites.is_empty(),
        Action::Redirect(redirect) => !redirect.location.keeps_path(),
        Action::Respond(_) => false,
    }
}

impl Sides for Comparison<'_> {
    fn old_answer(&mut self, request: &Request) -> Answer {
        first_answer(&mut self.old, request)
    }

    fn new_answer(&mut self, request: &Request) -> Answer {
        first_answer(&mut self.new, request)
    }

    fn handled_otherwise(&self, old: &Answer, new: &Answer) -> Option<Kind> {
        let [old, new] = [(&self.old, old), (&self.new, new)]
            .map(|(side, answer)| side.table.entries[answer.entry?].handling.as_ref());
        super::difference::between_handlings(old?, new?)
    }

    fn guard_lost(&mut self, old: &Answer, new: &Answer) -> Option<Guard> {
        first_lost(&mut self.lost_by_new, old, new)
    }

    fn guard_gained(&mut self, old: &Answer, new: &Answer) -> Option<Guard> {
        first_lost(&mut self.lost_by_old, new, old)
    }
}

fn first_lost(known: &mut LostGuards, from: &Answer, to: &Answer) -> Option<Guard> {
    if from.guards.is_empty() {
        return None;
    }
    let key = ((from.entry, to.entry), from.guards.len(), to.guards.len());
    known.entry(key).or_insert_with(|| from.guard_lost_by(to)).clone()
}

/// The table's answer. The automaton finds it sooner, unless it is full.
fn first_answer(side: &mut Side<'_>, request: &Request) -> Answer {
    let candidates = Candidates::of(side, &request.path).ok();
    let first = candidates.and_then(|candidates| candidates.answers(side.table, request).into_iter().next());
    first.unwrap_or_else(|| side.table.answer(request))
}
