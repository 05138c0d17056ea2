//! The kinds of request, on one path, that conditions tell apart.

use std::{
    cell::RefCell,
    collections::{BTreeMap, HashSet},
};

use super::{Condition, Pattern, Request, Subject, TooComplex, automaton::Automaton, spelling::text};

const MAX_VARIANTS: usize = 4096;
const MAX_STATES: usize = 20_000;
const USUAL_METHODS: [&str; 7] = ["GET", "POST", "PUT", "DELETE", "PATCH", "HEAD", "OPTIONS"];

const MAX_RECENT: usize = 32;

type Values = Result<Vec<String>, TooComplex>;

thread_local! {
    /// The values for a header, by its patterns. Every host has the controller's, which may take long to walk.
    static RECENT: RefCell<BTreeMap<Vec<String>, Values>> = RefCell::default();
}

/// Whether a comparison can try each way in which this test of a header turns out.
pub(crate) fn is_comparable(condition: &Condition) -> bool {
    // It is walked beside a rule's, which is for the whole value.
    let whole = Pattern::re2(&format!("^(?:.*?(?:{}).*)$", condition.pattern.text()));
    whole.is_ok_and(|whole| recent_values(&condition.subject, "", &[&condition.pattern, &whole]).is_ok())
}

fn recent_values(subject: &Subject, start: &str, patterns: &[&Pattern]) -> Values {
    let find = || values(subject, start, patterns.iter().copied());
    if !matches!(subject, Subject::Header(_)) {
        return find();
    }
    RECENT.with_borrow_mut(|recent| {
        if recent.len() > MAX_RECENT {
            recent.clear();
        }
        let texts = patterns.iter().map(|pattern| pattern.text().to_owned()).collect();
        recent.entry(texts).or_insert_with(find).clone()
    })
}

/// Remembers the values that it has found, since many paths have the same conditions.
#[derive(Default)]
pub(super) struct Variants<'a> {
    values: BTreeMap<(&'a Subject, String, Vec<&'a str>), Vec<String>>,
}

impl<'a> Variants<'a> {
    /// `request`, and one more for each other way in which the conditions can turn out.
    pub(super) fn of(
        &mut self,
        request: Request,
        conditions: impl Iterator<Item = &'a Condition>,
    ) -> Result<Vec<Request>, TooComplex> {
        let mut by_subject: BTreeMap<&Subject, BTreeMap<&str, &Pattern>> = BTreeMap::new();
        for Condition { subject, pattern, .. } in conditions {
            if matches!(subject, Subject::Method | Subject::Header(_) | Subject::Query | Subject::Target) {
                by_subject.entry(subject).or_default().insert(pattern.text(), pattern);
            }
        }
        let before_a_query = format!("{}?", request.path);
        let mut requests = vec![request];
        for (subject, patterns) in by_subject {
            let start = if *subject == Subject::Target { before_a_query.as_str() } else { "" };
            let key = (subject, start.to_owned(), patterns.keys().copied().collect());
            if !self.values.contains_key(&key) {
                self.values.insert(
                    key.clone(),
                    recent_values(subject, start, &patterns.into_values().collect::<Vec<_>>())?,
                );
            }
            let values = self.values.get(&key).map_or(&[][..], Vec::as_slice);
            if requests.len() * (values.len() + 1) > MAX_VARIANTS {
                return Err(TooComplex);
            }
            let changed: Vec<_> = values
                .iter()
                .flat_map(|value| requests.iter().map(|request| with(request, subject, value)))
                .collect();
            requests.extend(changed);
        }
        Ok(requests)
    }
}

fn with(request: &Request, subject: &Subject, value: &str) -> Request {
    let mut request = request.clone();
    match subject {
        Subject::Method => value.clone_into(&mut request.method),
        Subject::Header(name) => request.headers.push((name.clone(), value.to_owned())),
        Subject::Query | Subject::Target => request.query = Some(value.to_owned()),
        Subject::HeaderName | Subject::Path | Subject::Url => {}
    }
    request
}

/// A value for each set of the patterns that can match together, behind `start`. None is empty, or has a space at
/// either end.
fn values<'p>(subject: &Subject, start: &str, patterns: impl Iterator<Item = &'p Pattern>) -> Values {
    let mut automaton = Automaton::new(patterns.map(|pattern| pattern.whole().clone()))?;
    let mut alphabet: Vec<u8> = match subject {
        Subject::Method => (b'A'..=b'Z').collect(),
        Subject::Header(_) => (b'x'..=b'~').chain(b' '..b'x').collect(),
        _ => (b'x'..=b'~').chain(b'$'..b'x').collect(),
    };
    let mut classes = HashSet::new();
    alphabet.retain(|byte| *byte == b' ' || classes.insert(automaton.class(*byte)));

    let mut visits = Vec::new();
    if *subject == Subject::Method {
        for method in USUAL_METHODS {
            visits.push((automaton.after(automaton.start, method.as_bytes())?, method.as_bytes().to_vec()));
        }
    }
    visits.push((automaton.after(automaton.start, start.as_bytes())?, Vec::new()));
    let (mut seen, mut regions, mut values) = (HashSet::new(), HashSet::new(), Vec::new());
    let mut place = 0;
    while let Some((state, value)) = visits.get(place).cloned() {
        if value.last().is_some_and(|last| *last != b' ') && regions.insert(automaton.matching(state)?) {
            values.push(text(&value));
        }
        for &byte in alphabet.iter().filter(|byte| **byte != b' ' || !value.is_empty()) {
            let next = automaton.after(state, &[byte])?;
            if seen.insert((next, byte == b' ')) {
                visits.push((next, [&*value, &[byte]].concat()));
            }
        }
        if visits.len() > MAX_STATES {
            return Err(TooComplex);
        }
        place += 1;
    }
    Ok(values)
}
