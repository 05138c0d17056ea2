//! The compact form in which every object is cached.

mod body;
mod fields;
mod managers;
mod packed;
mod pool;
mod wire;

use std::{collections::BTreeMap, fmt, sync::Arc};

use body::Body;
pub(crate) use fields::{Fields, names_item};
use jiff::Timestamp;
use managers::Managers;
pub(crate) use managers::{Management, intent_manager};
use packed::Packed;
pub use packed::Pairs;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};
use wire::Text;
pub(crate) use wire::{Wire, text};

use crate::{Error, Key};

/// A second copy of the whole object, Secret data included.
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// An object of any kind: its metadata, and the rest as JSON that is parsed when you ask for it.
///
/// An object that your types cannot hold therefore fails alone, in [`Object::read`], and never stops a
/// watch. Other managers' field sets are kept only on an object that we wrote, and kubectl's last-applied annotation never.
#[derive(Clone)]
pub struct Object {
    key: Key,
    /// The uid, the resource version, the finalizers' number and the finalizers; then six strings for each owner.
    marks: Packed,
    generation: i64,
    created: i64,
    deleted: Option<std::num::NonZeroI64>,
    labels: Pairs,
    annotations: Pairs,
    managers: Option<Arc<Managers>>,
    body: Body,
    /// Whether a cache has dropped some of the body that an intent could have set.
    is_cut: bool,
}

/// One of an object's owner references.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct OwnerRef<'a> {
    /// The owner's group and version.
    pub api_version: &'a str,
    /// The owner's kind.
    pub kind: &'a str,
    /// The owner's name.
    pub name: &'a str,
    /// The owner's uid.
    pub uid: &'a str,
    /// Whether the owner is the object's controller.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub controller: bool,
    /// Whether the owner's foreground deletion waits for the object.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub block_owner_deletion: bool,
}

impl Object {
    /// Reads an object from JSON, keeping the fields that `manager` applied.
    ///
    /// # Errors
    /// When the text is not an object with well-formed metadata.
    pub fn from_json(json: &[u8], manager: &str) -> Result<Self, Error> {
        Ok(Self::from_wire(&serde_json::from_str(text(json)?)?, manager))
    }

    pub(crate) fn from_wire(wire: &Wire<'_>, manager: &str) -> Self {
        fn pairs<'a>(
            map: &'a BTreeMap<Text<'_>, Text<'_>>,
        ) -> impl Iterator<Item = (&'a str, &'a str)> + Clone {
            map.iter().map(|(key, value)| (&*key.0, &*value.0))
        }
        let meta = &wire.metadata;
        let count = meta.finalizers.len().to_string();
        let first = [&*meta.uid.0, &meta.resource_version, &count];
        let flag = |set| if set { "y" } else { "" };
        let owners = meta.owner_references.iter().flat_map(|owner| {
            let (controller, blocks) = (flag(owner.controller), flag(owner.block_owner_deletion));
            [&*owner.api_version.0, &owner.kind.0, &owner.name.0, &owner.uid.0, controller, blocks]
        });
        let controller = meta.owner_references.iter().find(|owner| owner.controller);
        let finalizers = meta.finalizers.iter().map(|finalizer| &*finalizer.0);
        Self {
            key: Key::new(&meta.namespace.0, &meta.name.0),
            marks: Packed::new(first.into_iter().chain(finalizers).chain(owners)),
            generation: meta.generation,
            created: meta.creation_timestamp.map_or(0, Timestamp::as_second),
            deleted: meta.deletion_timestamp.and_then(|time| time.as_second().max(1).try_into().ok()),
            labels: Pairs::new(pairs(&meta.labels)),
            annotations: Pairs::new(pairs(&meta.annotations).filter(|(key, _)| *key != LAST_APPLIED)),
            managers: Managers::of(&meta.managed_fields, manager, controller.map(|owner| &*owner.uid.0)),
            body: Body::new(wire.body_json()),
            is_cut: false,
        }
    }

    /// The namespace and name.
    pub fn key(&self) -> &Key {
        &self.key
    }

    /// The name.
    pub fn name(&self) -> &str {
        self.key.name()
    }

    /// The namespace, or "" for a cluster-scoped object.
    pub fn namespace(&self) -> &str {
        self.key.namespace()
    }

    /// The uid.
    pub fn uid(&self) -> &str {
        self.marks.iter().next().unwrap_or_default()
    }

    /// The resource version.
    pub fn resource_version(&self) -> &str {
        self.marks.iter().nth(1).unwrap_or_default()
    }

    /// The generation, or 0 for a kind that has none.
    pub fn generation(&self) -> i64 {
        self.generation
    }

    /// When it was created, to the second.
    pub fn created(&self) -> Timestamp {
        Timestamp::from_second(self.created).unwrap_or_default()
    }

    /// When its deletion was asked for, if it is waiting for finalizers.
    pub fn deleted(&self) -> Option<Timestamp> {
        Timestamp::from_second(self.deleted?.get()).ok()
    }

    /// The labels.
    pub fn labels(&self) -> &Pairs {
        &self.labels
    }

    /// The annotations.
    pub fn annotations(&self) -> &Pairs {
        &self.annotations
    }

    /// The finalizers.
    pub fn finalizers(&self) -> impl Iterator<Item = &str> {
        let (finalizers, strings) = self.lists();
        strings.take(finalizers)
    }

    /// How many finalizers there are, and the strings from the first of them on.
    fn lists(&self) -> (usize, impl Iterator<Item = &str>) {
        let mut strings = self.marks.iter();
        (strings.nth(2).and_then(|count| count.parse().ok()).unwrap_or_default(), strings)
    }

    /// The owner references.
    pub fn owners(&self) -> impl Iterator<Item = OwnerRef<'_>> {
        let (finalizers, strings) = self.lists();
        let mut strings = strings.skip(finalizers);
        std::iter::from_fn(move || {
            Some(OwnerRef {
                api_version: strings.next()?,
                kind: strings.next()?,
                name: strings.next()?,
                uid: strings.next()?,
                controller: !strings.next()?.is_empty(),
                block_owner_deletion: !strings.next()?.is_empty(),
            })
        })
    }

    /// The owner that controls it.
    pub fn controller(&self) -> Option<OwnerRef<'_>> {
        self.owners().find(|owner| owner.controller)
    }

    /// Parses the top-level fields other than the metadata, such as `spec` and `status`, into a type that
    /// names the ones you need.
    ///
    /// # Errors
    /// When they do not fit `T`.
    pub fn read<T: DeserializeOwned>(&self) -> Result<T, Error> {
        Ok(serde_json::from_str(&self.body.text())?)
    }

    /// Parses its `spec` into a type that names the fields you need. Without one, that is the default.
    ///
    /// # Errors
    /// When it does not fit `T`.
    pub fn spec<T: Default + DeserializeOwned>(&self) -> Result<T, Error> {
        #[derive(serde::Deserialize)]
        struct WithSpec<T> {
            #[serde(default)]
            spec: T,
        }
        Ok(self.read::<WithSpec<T>>()?.spec)
    }

    /// Parses its `status` likewise, if it has one.
    ///
    /// # Errors
    /// When it does not fit `T`.
    pub fn status<T: DeserializeOwned>(&self) -> Result<Option<T>, Error> {
        #[derive(serde::Deserialize)]
        struct WithStatus<T> {
            status: Option<T>,
        }
        Ok(self.read::<WithStatus<T>>()?.status)
    }

    /// The fields other than the metadata, as JSON.
    pub(crate) fn text(&self) -> std::borrow::Cow<'_, str> {
        self.body.text()
    }

    /// Parses the whole object into a kube-rs type.
    ///
    /// # Errors
    /// When it does not fit `K`.
    pub fn parse<K: DeserializeOwned>(&self) -> Result<K, Error> {
        let parsed = self.to_value().and_then(|value| Ok(serde_json::from_value(value)?));
        parsed.map_err(|error| error.about(&self.key))
    }

    /// Whether the two have the same body, to the letter.
    pub fn same_body(&self, other: &Self) -> bool {
        self.body == other.body
    }

    /// Whether an intent of this operator set the field at `path`, such as `["metadata", "annotations", key]`, as
    /// opposed to someone else setting it. The defaults that a Service got as we created it count too.
    pub fn is_applied(&self, path: &[&str]) -> bool {
        self.applied()
            .is_some_and(|fields| path.iter().try_fold(&fields, |node, name| node.field(name)).is_some())
    }

    /// Forgets the labels that `keep` does not ask for.
    pub fn retain_labels(&mut self, keep: impl Fn(&str) -> bool) {
        self.labels.retain(keep);
    }

    /// Forgets the annotations that `keep` does not ask for.
    pub fn retain_annotations(&mut self, keep: impl Fn(&str) -> bool) {
        self.annotations.retain(keep);
    }

    /// Keeps every annotation's key, but only the values that `keep_value` asks for.
    pub fn blank_annotations(&mut self, keep_value: impl Fn(&str) -> bool) {
        self.annotations.blank(keep_value);
    }

    /// Forgets all of the body that `T` does not name. A body that does not fit `T` is left as it is.
    pub fn retain_body<T: Serialize + DeserializeOwned>(&mut self) {
        if let Ok(json) = self.read::<T>().and_then(|body| Ok(serde_json::to_string(&body)?)) {
            let before = self.was_applied().then(|| self.content());
            self.body = Body::new(json.as_str().into());
            self.is_cut |= before.is_some_and(|before| before != self.content());
        }
    }

    /// The part of the body that an intent can set.
    fn content(&self) -> Map<String, Value> {
        let mut body: Map<String, Value> = self.read().unwrap_or_default();
        body.retain(|name, value| {
            !value.is_null() && !matches!(name.as_str(), "apiVersion" | "kind" | "status")
        });
        body
    }

    pub(crate) fn is_cut(&self) -> bool {
        self.is_cut
    }

    /// Lets the versions of one object share one allocation for their key.
    pub(crate) fn share_key(&mut self, earlier: &Self) {
        self.key = earlier.key.clone();
    }

    /// Makes it smaller, for keeping.
    pub(crate) fn share_shape(&mut self) {
        self.body.share_shape();
    }

    pub(crate) fn clear_body(&mut self) {
        (self.body, self.is_cut) = (Body::default(), true);
    }

    pub(crate) fn applied(&self) -> Option<Fields> {
        self.managers.as_ref()?.ours.parse(self.controller().map(|owner| owner.uid))
    }

    /// What other managers hold of an object that we wrote.
    pub(crate) fn held_by_others(&self) -> Option<Fields> {
        self.managers.as_ref()?.theirs.parse(self.controller().map(|owner| owner.uid))
    }

    pub(crate) fn management(&self) -> Management {
        self.managers.as_ref().map_or(Management::None, |managers| managers.management)
    }

    pub(crate) fn was_applied(&self) -> bool {
        self.managers.as_ref().is_some_and(|managers| !managers.ours.is_empty())
    }

    pub(crate) fn has_other_managers(&self) -> bool {
        !self.was_applied() || self.managers.as_ref().is_some_and(|managers| !managers.theirs.is_empty())
    }

    pub(crate) fn to_value(&self) -> Result<Value, Error> {
        let map = |pairs: &Pairs| pairs.iter().map(|(k, v)| (k.to_owned(), v.into())).collect::<Map<_, _>>();
        let mut object: Map<String, Value> = self.read()?;
        let metadata = json!({
            "name": self.name(),
            "namespace": Some(self.namespace()).filter(|namespace| !namespace.is_empty()),
            "uid": self.uid(),
            "resourceVersion": self.resource_version(),
            "generation": self.generation,
            "creationTimestamp": self.created(),
            "deletionTimestamp": self.deleted(),
            "labels": map(&self.labels),
            "annotations": map(&self.annotations),
            "finalizers": self.finalizers().collect::<Vec<_>>(),
            "ownerReferences": self.owners().collect::<Vec<_>>(),
        });
        object.insert("metadata".into(), metadata);
        Ok(object.into())
    }
}

/// Leaves out the body, which may be a Secret's.
impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Object({} at {})", self.key, self.resource_version())
    }
}
