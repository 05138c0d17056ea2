//! Leaves out of a comparison the neighbours' entries that a twin has nothing to do with, so that its cost does not
//! grow with their number.

use super::odd;
use crate::host::{Entry, Source, Table};

/// The two tables with only the entries that can share a path with one whose
/// source `is_a_twins`, and the guarded ones. Dots lead out of any path, but are refused whatever they lead to.
pub(super) fn narrowed(old: &Table, new: &Table, is_a_twins: impl Fn(&Source) -> bool) -> [Table; 2] {
    let start = |entry: &Entry| odd::start_of(&entry.paths).1.trim_end_matches('/').to_lowercase();
    let is_own = |entry: &&Entry| !entry.is_unrouted && entry.source.as_deref().is_some_and(&is_a_twins);
    let is_serving = |entry: &&Entry| !matches!(entry.action, crate::host::Action::Respond(400..));
    let starts: Vec<_> = old
        .entries
        .iter()
        .filter(is_own)
        .chain(new.entries.iter().filter(is_own).filter(is_serving))
        .map(start)
        .collect();
    let is_near = |entry: &Entry| {
        let theirs = start(entry);
        starts.iter().any(|ours| ours.starts_with(&theirs) || theirs.starts_with(ours))
    };
    let keep = |table: &Table, is_kept: &dyn Fn(&Entry) -> bool| Table {
        host: table.host.clone(),
        reading: table.reading,
        entries: table.entries.iter().filter(|entry| is_kept(entry)).cloned().collect(),
    };
    let is_guarded = |entry: &Entry| !entry.guards.is_empty() || !is_serving(&entry);
    [
        keep(old, &|entry| is_guarded(entry) || is_near(entry)),
        keep(new, &|entry| is_own(&entry) || is_near(entry)),
    ]
}
