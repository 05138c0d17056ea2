//! What an object's managedFields say of our intent.

use std::sync::Arc;

use super::{
    Fields,
    pool::{HOLE, Pool},
    wire::ManagedFields,
};

const INTENT_SUFFIX: &str = "-intent";

static MANAGERS: Pool<Managers> = Pool::new(|managers| managers.ours.0.len() + managers.theirs.0.len());

/// How an intent of ours was written.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Management {
    None,
    Applied,
    /// By creating and patching, as [`intent_manager`].
    Updated,
    Both,
}

/// The field manager of an intent that is not applied. It differs from that of our patches, which are no part of one.
pub(crate) fn intent_manager(manager: &str) -> String {
    [manager, INTENT_SUFFIX].concat()
}

/// Shared by all the objects of the same shape.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Managers {
    pub(super) management: Management,
    pub(super) ours: FieldSets,
    pub(super) theirs: FieldSets,
}

/// Field sets as text, with a hole for the controller's uid, the one part that differs between such objects.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct FieldSets(String);

impl Managers {
    /// Nothing unless `manager` wrote an intent.
    pub(super) fn of(
        entries: &[ManagedFields<'_>],
        manager: &str,
        controller_uid: Option<&str>,
    ) -> Option<Arc<Self>> {
        let way =
            |entry: &ManagedFields<'_>| match (entry.manager.0.strip_prefix(manager), &*entry.operation.0) {
                (Some(""), "Apply") => Some(Management::Applied),
                (Some(INTENT_SUFFIX), "Update") => Some(Management::Updated),
                _ => None,
            };
        let entries = entries.iter().filter(|entry| entry.subresource.0.is_empty());
        let ways = entries.clone().filter_map(way);
        let management = ways.reduce(|one, other| if one == other { one } else { Management::Both })?;
        let [ours, theirs] = [true, false].map(|are_ours| {
            let entries = entries.clone().filter(|entry| way(entry).is_some() == are_ours);
            FieldSets::new(entries.filter_map(|entry| Some(entry.fields_v1?.get())).collect(), controller_uid)
        });
        Some(MANAGERS.share(&Self { management, ours, theirs }))
    }
}

impl FieldSets {
    fn new(json: String, controller_uid: Option<&str>) -> Self {
        let uid = controller_uid.filter(|uid| !uid.is_empty());
        Self(uid.map(|uid| json.replace(uid, &HOLE.to_string())).unwrap_or(json))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Their union, if there are any.
    pub(super) fn parse(&self, controller_uid: Option<&str>) -> Option<Fields> {
        let json = self.0.replace(HOLE, controller_uid.unwrap_or_default());
        let mut sets = serde_json::Deserializer::from_str(&json).into_iter::<Fields>();
        let mut all = sets.next()?.ok()?;
        for set in sets {
            all.unite(set.ok()?);
        }
        Some(all)
    }
}
