//! Names for what is printed, such that applying it replaces nothing.

use std::collections::{BTreeMap, BTreeSet};

use super::key::Key;

const MAX_LENGTH: usize = 63;

/// `wanted`, or else it with a number, cut to the length of a label value.
pub(super) fn first_free(wanted: &str, mut claim: impl FnMut(&str) -> bool) -> String {
    let mut suffix = String::new();
    for next in 2.. {
        let stem: String = wanted.chars().take(MAX_LENGTH - suffix.len()).collect();
        let name = format!("{}{suffix}", stem.trim_end_matches(['-', '.']));
        if claim(&name) {
            return name;
        }
        suffix = format!("-{next}");
    }
    wanted.to_owned()
}

/// The namespaces in which each Exposure name is in use.
#[derive(Default)]
pub(super) struct Names(BTreeMap<String, BTreeSet<Option<String>>>);

impl Names {
    pub(super) fn reserve(&mut self, key: &Key) {
        self.0.entry(key.name.clone()).or_default().insert(key.namespace.clone());
    }

    /// Takes the name if it is free. An object without a namespace may end up in any.
    pub(super) fn claim(&mut self, key: &Key) -> bool {
        let used = self.0.entry(key.name.clone()).or_default();
        let free = used.is_empty() || (key.namespace.is_some() && !used.contains(&None));
        free && key.name.len() <= MAX_LENGTH && used.insert(key.namespace.clone())
    }

    /// Takes a name near to that of an Ingress whose own cannot be had.
    pub(super) fn claim_like(&mut self, ingress: &Key) -> Key {
        // Long names tend to differ at the end, which is the part that is cut.
        let wanted = if ingress.name.len() <= MAX_LENGTH {
            format!("{}-ingress", ingress.name)
        } else {
            let stem: String = ingress.name.chars().take(MAX_LENGTH - 9).collect();
            format!("{}-{}", stem.trim_end_matches(['-', '.']), portico_kit::stable_hash(&ingress.name, 8))
        };
        ingress.sibling(&first_free(&wanted, |name| self.claim(&ingress.sibling(name))))
    }
}
