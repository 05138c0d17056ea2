//! Ends a race between rules. A rule that is moved above a rival may take a third one's requests, and so on in a
//! circle. Wherever that stops, the twins are worse off than with none of those rules.

use std::collections::{HashMap, HashSet};

/// In a fitting that never came to rest, a rule that was moved up this often was in the race.
const OFTEN: usize = 3;

/// How often each added rule has been moved up, and those that are not to be added.
#[derive(Default)]
pub(super) struct Lifts {
    counts: HashMap<String, usize>,
    given_up: HashSet<String>,
}

impl Lifts {
    pub(super) fn count(&mut self, rule: &str) {
        *self.counts.entry(rule.to_owned()).or_default() += 1;
    }

    pub(super) fn is_given_up(&self, rule: &str) -> bool {
        self.given_up.contains(rule)
    }

    /// For a second fitting, without the rules that raced. Nothing if none did.
    pub(super) fn without_the_race(self) -> Option<Self> {
        let raced = self.counts.into_iter().filter(|(_, count)| *count >= OFTEN);
        let given_up: HashSet<_> = raced.map(|(rule, _)| rule).collect();
        (!given_up.is_empty()).then(|| Self { counts: HashMap::new(), given_up })
    }
}
