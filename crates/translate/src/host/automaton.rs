//! Many patterns as one automaton, whose states are made as they are visited.

use std::{error::Error, fmt};

use regex_automata::{
    Anchored, MatchKind,
    hybrid::{
        LazyStateID,
        dfa::{Cache, DFA},
    },
    nfa::thompson::{self, WhichCaptures},
    util::start,
};
use regex_syntax::hir::{Hir, Look};

const MAX_PATTERN_BYTES: usize = 16 << 20;
const MAX_STATE_BYTES: usize = 32 << 20;

/// The patterns of a host tell too many kinds of request apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TooComplex;

impl fmt::Display for TooComplex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("its patterns and conditions tell too many kinds of request apart to be compared")
    }
}

impl Error for TooComplex {}

pub(super) type State = LazyStateID;

pub(super) struct Automaton {
    dfa: DFA,
    cache: Cache,
    pub(super) start: State,
}

impl Automaton {
    /// Each pattern has to match a whole text.
    pub(super) fn new(patterns: impl Iterator<Item = Hir>) -> Result<Self, TooComplex> {
        let ended: Vec<_> =
            patterns.map(|pattern| Hir::concat(vec![pattern, Hir::look(Look::End)])).collect();
        let config = thompson::Config::new()
            .utf8(false)
            .which_captures(WhichCaptures::None)
            .nfa_size_limit(Some(MAX_PATTERN_BYTES));
        let nfa = thompson::Compiler::new().configure(config).build_many_from_hir(&ended);
        // To clear the cache would give the states that we hold to others, so it may fill only once.
        let config = DFA::config()
            .match_kind(MatchKind::All)
            .cache_capacity(MAX_STATE_BYTES)
            .minimum_cache_clear_count(Some(0));
        let dfa = DFA::builder().configure(config).build_from_nfa(nfa.map_err(|_| TooComplex)?);
        let dfa = dfa.map_err(|_| TooComplex)?;
        let mut cache = dfa.create_cache();
        let start = dfa.start_state(&mut cache, &start::Config::new().anchored(Anchored::Yes));
        Ok(Self { start: start.map_err(|_| TooComplex)?, dfa, cache })
    }

    /// Roughly how many bytes and classes its patterns have.
    pub(super) fn size(&self) -> usize {
        self.dfa.get_nfa().states().len()
    }

    /// Bytes of one class lead to the same states.
    pub(super) fn class(&self, byte: u8) -> u8 {
        self.dfa.byte_classes().get(byte)
    }

    pub(super) fn after(&mut self, mut state: State, bytes: &[u8]) -> Result<State, TooComplex> {
        for byte in bytes {
            state = self.dfa.next_state(&mut self.cache, state, *byte).map_err(|_| TooComplex)?;
        }
        Ok(state)
    }

    /// The places of the patterns that match a text which ends in `state`, in order.
    pub(super) fn matching(&mut self, state: State) -> Result<Vec<usize>, TooComplex> {
        let end = self.dfa.next_eoi_state(&mut self.cache, state).map_err(|_| TooComplex)?;
        let count = if end.is_match() { self.dfa.match_len(&self.cache, end) } else { 0 };
        let mut places: Vec<_> =
            (0..count).map(|at| self.dfa.match_pattern(&self.cache, end, at).as_usize()).collect();
        places.sort_unstable();
        Ok(places)
    }
}
