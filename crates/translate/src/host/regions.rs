//! The kinds of path that two tables tell apart, each with its shortest example.
//!
//! Both tables' automata are walked in step, breadth first, over every way to spell a byte. Paths that end with the
//! same patterns matched are one *region*, and go to the same entries.

use std::collections::{HashMap, HashSet, hash_map::Entry as Slot};

use percent_encoding::percent_encode_byte;
use regex_syntax::hir::Hir;

use super::{
    Reading, Subject, Table, TooComplex,
    automaton::{Automaton, State},
    spelling::may_stand_plain,
};

/// A walk may visit this many states, and so many more for each byte of the patterns. One that explodes gets no
/// further than that.
const BASE_STATES: usize = 20_000;
const STATES_FOR_A_BYTE: usize = 20;
const MAX_STATES: usize = 2_000_000;

/// A table's sets of paths, as an automaton.
pub(super) struct Side<'a> {
    pub(super) table: &'a Table,
    automaton: Automaton,
    /// For each pattern, the entries whose paths it is.
    entries: Vec<Vec<usize>>,
}

impl<'a> Side<'a> {
    pub(super) fn new(table: &'a Table) -> Result<Self, TooComplex> {
        let (mut patterns, mut entries): (Vec<Hir>, Vec<Vec<usize>>) = (Vec::new(), Vec::new());
        let mut known: HashMap<String, usize> = HashMap::new();
        for (place, entry) in table.entries.iter().enumerate() {
            match known.entry(format!("{:?}", entry.paths)) {
                Slot::Occupied(slot) => entries[*slot.get()].push(place),
                Slot::Vacant(slot) => {
                    slot.insert(patterns.len());
                    patterns.push(entry.paths.whole());
                    entries.push(vec![place]);
                }
            }
        }
        // These only split regions.
        let mut seen = HashSet::new();
        for condition in table.entries.iter().flat_map(|entry| &entry.conditions) {
            let is_about_the_path = matches!(condition.subject, Subject::Path | Subject::Target);
            if is_about_the_path && seen.insert(condition.pattern.text()) {
                patterns.push(condition.pattern.whole().clone());
            }
        }
        Ok(Self { table, automaton: Automaton::new(patterns.into_iter())?, entries })
    }

    /// The places of the entries that have this path, in order.
    pub(super) fn entries_with(&mut self, path: &[u8]) -> Result<Vec<usize>, TooComplex> {
        let state = self.automaton.after(self.automaton.start, path)?;
        let patterns = self.automaton.matching(state)?;
        let mut places: Vec<_> =
            patterns.into_iter().filter_map(|pattern| self.entries.get(pattern)).flatten().copied().collect();
        places.sort_unstable();
        Ok(places)
    }

    fn step(&mut self, cursor: Cursor, token: Token) -> Result<Cursor, TooComplex> {
        let Cursor::At(state, segment) = cursor else { return Ok(cursor) };
        let seen = if token.is_kept(self.table.reading) {
            percent_encode_byte(token.byte).as_bytes()
        } else {
            std::slice::from_ref(&token.byte)
        };
        Ok(match (seen, segment) {
            (b"/", Segment::Empty | Segment::Dot) => Cursor::At(state, Segment::Empty),
            (b"/", Segment::Dots) => Cursor::Climbed,
            (b"/", Segment::Name) => Cursor::At(self.automaton.after(state, b"/")?, Segment::Empty),
            (b".", Segment::Empty) => Cursor::At(state, Segment::Dot),
            (b".", Segment::Dot) => Cursor::At(state, Segment::Dots),
            _ => {
                let state = self.automaton.after(state, segment.held_back())?;
                Cursor::At(self.automaton.after(state, seen)?, Segment::Name)
            }
        })
    }

    /// The patterns that a path which ends here matches. Nothing if it has climbed.
    fn matching(&mut self, cursor: Cursor) -> Result<Option<Vec<usize>>, TooComplex> {
        match cursor {
            Cursor::At(_, Segment::Dots) | Cursor::Climbed => Ok(None),
            Cursor::At(state, _) => self.automaton.matching(state).map(Some),
        }
    }

    /// Tokens with the same classes lead to the same states.
    fn classes(&self, token: Token) -> Vec<u8> {
        let seen =
            if token.is_kept(self.table.reading) { token.spelt().into_bytes() } else { vec![token.byte] };
        seen.into_iter().map(|byte| self.automaton.class(byte)).collect()
    }
}

/// One byte of a path, spelt in one way.
#[derive(Clone, Copy, PartialEq)]
struct Token {
    byte: u8,
    is_escaped: bool,
}

impl Token {
    fn is_kept(self, reading: Reading) -> bool {
        self.is_escaped && reading.keeps(self.byte)
    }

    fn spelt(self) -> String {
        if self.is_escaped {
            percent_encode_byte(self.byte).to_owned()
        } else {
            char::from(self.byte).to_string()
        }
    }
}

/// How far a side has read.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Cursor {
    At(State, Segment),
    /// It has met `..`. Where that leads is more than an automaton can remember.
    Climbed,
}

/// What a side has read since the last slash. Dots are held back until they are known to be part of a name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Segment {
    Empty,
    Dot,
    Dots,
    Name,
}

impl Segment {
    fn held_back(self) -> &'static [u8] {
        match self {
            Self::Dot => b".",
            Self::Dots => b"..",
            Self::Empty | Self::Name => b"",
        }
    }
}

#[derive(Default)]
pub(super) struct Regions {
    /// A path in each region. Those without an escape come first, and then the shorter.
    pub(super) paths: Vec<String>,
    /// A path in each region of the new side's, in which only the old side finds `..`.
    pub(super) climbing: Vec<String>,
}

struct Visit {
    cursors: (Cursor, Cursor),
    /// The visit that it was reached from, and by what.
    from: Option<(usize, Token)>,
}

struct Walk<'s, 'a> {
    old: &'s mut Side<'a>,
    new: &'s mut Side<'a>,
    visits: Vec<Visit>,
    seen: HashSet<(Cursor, Cursor)>,
    most: usize,
}

pub(super) fn find<'a>(old: &mut Side<'a>, new: &mut Side<'a>) -> Result<Regions, TooComplex> {
    let (plain, escaped) = tokens(old, new);
    let size = old.automaton.size() + new.automaton.size();
    let root = |side: &mut Side<'_>| {
        side.automaton.after(side.automaton.start, b"/").map(|state| Cursor::At(state, Segment::Empty))
    };
    let cursors = (root(old)?, root(new)?);
    let mut walk = Walk {
        old,
        new,
        visits: vec![Visit { cursors, from: None }],
        seen: HashSet::from([cursors]),
        most: (BASE_STATES + STATES_FOR_A_BYTE * size).min(MAX_STATES),
    };
    // A region that a plain path reaches gets a plain example, however long.
    walk.spread(|_| &plain)?;
    let (plainly_reached, all) = (walk.visits.len(), [&*plain, &escaped].concat());
    walk.spread(|place| if place < plainly_reached { &escaped } else { &all })?;
    walk.regions()
}

/// One token for each kind that the sides tell apart, the most readable first: the plain ones, and the escapes.
fn tokens(old: &Side<'_>, new: &Side<'_>) -> (Vec<Token>, Vec<Token>) {
    let readable =
        || b"x/".iter().copied().chain(b'a'..=b'z').chain(b'0'..=b'9').chain(b'A'..=b'Z').chain(b'!'..=b'~');
    let plain =
        readable().filter(|byte| may_stand_plain(*byte)).map(|byte| Token { byte, is_escaped: false });
    let escaped = readable().chain(1..=u8::MAX).map(|byte| Token { byte, is_escaped: true });
    let mut kinds = HashSet::new();
    let distinct = plain.chain(escaped).filter(|token| {
        let separates = |side: &Side<'_>| b"/.".contains(&token.byte) && !token.is_kept(side.table.reading);
        let structure =
            (separates(old) || separates(new)).then(|| (token.byte, separates(old), separates(new)));
        kinds.insert((structure, old.classes(*token), new.classes(*token)))
    });
    distinct.partition(|token| !token.is_escaped)
}

impl Walk<'_, '_> {
    /// Goes on from every visit, by the tokens that it is given, until there is no new one.
    fn spread<'t>(&mut self, tokens: impl Fn(usize) -> &'t [Token]) -> Result<(), TooComplex> {
        let mut place = 0;
        while let Some(&Visit { cursors: (old, new), .. }) = self.visits.get(place) {
            let mut last = None;
            for &token in tokens(place) {
                let cursors = (self.old.step(old, token)?, self.new.step(new, token)?);
                // The new side reads a path that climbs as a shorter one, and passes that on.
                if last != Some(cursors) && cursors.1 != Cursor::Climbed && self.seen.insert(cursors) {
                    self.visits.push(Visit { cursors, from: Some((place, token)) });
                }
                last = Some(cursors);
            }
            if self.visits.len() > self.most {
                return Err(TooComplex);
            }
            place += 1;
        }
        Ok(())
    }

    fn regions(self) -> Result<Regions, TooComplex> {
        let (mut regions, mut known) = (Regions::default(), HashSet::new());
        for (place, Visit { cursors: (old, new), .. }) in self.visits.iter().enumerate() {
            if matches!(new, Cursor::At(_, Segment::Dot | Segment::Dots)) {
                continue;
            }
            let region = (self.old.matching(*old)?, self.new.matching(*new)?);
            let list = if region.0.is_some() { &mut regions.paths } else { &mut regions.climbing };
            if known.insert(region) {
                list.push(path_to(&self.visits, place));
            }
        }
        Ok(regions)
    }
}

fn path_to(visits: &[Visit], mut place: usize) -> String {
    let mut tokens = Vec::new();
    while let Some((earlier, token)) = visits[place].from {
        tokens.push(token.spelt());
        place = earlier;
    }
    tokens.push("/".into());
    tokens.into_iter().rev().collect()
}
