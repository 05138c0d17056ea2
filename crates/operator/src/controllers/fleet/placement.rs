//! What the parts of placement share: who the members are, what each Exposure asks, and whom to wake.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use parking_lot::Mutex;
use portico_api::{Exposure, ExposureStatus};
use portico_kit::{CacheState, Change, Key, Object, Priority, Queue};
use serde::{Deserialize, de::IgnoredAny};

use super::{
    deletions::Deletions,
    inventory::{Inventory, matters},
    member::{Health, Member},
};
use crate::{
    controllers::{Context, Live, read_exposure},
    fleet::{
        kubeconfig::Refusal,
        orphans,
        placement::{self, Desired, FINALIZER, Roster},
        report::{CopyState, FleetStatus, MemberState, Observed, Outage},
    },
};

/// The way to a member, or why there is none.
pub(super) type Connection = Result<Arc<Member>, Refusal>;

pub(crate) struct Placement {
    pub(super) context: Arc<Context>,
    pub(super) inventory: Inventory,
    pub(super) finalizers: Queue,
    statuses: Queue,
    pub(super) connections: Mutex<BTreeMap<String, Connection>>,
    /// Made from the inventory on first use after a change.
    roster: Mutex<Option<Arc<Roster>>>,
    /// The Exposures that have anything to do with the fleet.
    placed: Mutex<BTreeSet<Key>>,
    pub(super) deletions: Mutex<Deletions>,
}

impl Placement {
    pub(super) fn start(context: Arc<Context>, inventory: Inventory, statuses: Queue) -> Arc<Self> {
        let this = Arc::new(Self {
            context,
            inventory,
            finalizers: Queue::default(),
            statuses,
            connections: Mutex::default(),
            roster: Mutex::default(),
            placed: Mutex::default(),
            deletions: Mutex::default(),
        });
        let listener = |react: fn(&Self, &Change<'_>)| {
            let this = this.clone();
            move |change: &Change<'_>| react(&this, change)
        };
        let caches = &this.context.caches;
        this.inventory.labels.on_change(listener(Self::label_changed));
        this.inventory.clusters.on_change(listener(Self::inventory_changed));
        caches.exposures().on_change(listener(Self::exposure_changed));
        caches.classes().on_change(listener(|this, _| this.wake_all(|_| true)));
        if let Some(namespaces) = caches.namespaces() {
            namespaces.on_change(listener(|this, change| {
                this.wake_all(|key| key.namespace() == change.key.name());
            }));
        }
        let all = this.clone();
        this.inventory.on_state_change(move || {
            // Labels that went with their CRD may come back with it.
            all.deletions.lock().labels.clear();
            all.wake_all(|_| true);
        });
        this
    }

    fn inventory_changed(&self, change: &Change<'_>) {
        if matters(change) {
            self.roster.lock().take();
        }
    }

    fn label_changed(&self, change: &Change<'_>) {
        self.deletions.lock().note_label(change);
        self.inventory_changed(change);
        // A copy may have been waiting for it, whichever members it lists now.
        if change.old.is_none() && !change.listed {
            self.wake_all(|_| true);
        }
    }

    fn exposure_changed(&self, change: &Change<'_>) {
        let was_placed = self.placed.lock().remove(change.key);
        let is_placed = change.new.is_some_and(is_placed);
        if is_placed {
            self.placed.lock().insert(change.key.clone());
        }
        if was_placed || is_placed {
            self.deletions.lock().note_exposure(change);
        }
        let essence = |object: &Object| (object.uid().to_owned(), object.generation(), is_held(object));
        if (was_placed || is_placed) && change.old.map(essence) != change.new.map(essence) {
            self.wake(change.key, change.priority());
        }
    }

    fn wake(&self, key: &Key, priority: Priority) {
        self.finalizers.push(key.clone(), priority);
        for member in self.connections.lock().values().flatten() {
            member.queue.push(key.clone(), priority);
        }
    }

    fn wake_all(&self, concerned: impl Fn(&Key) -> bool) {
        for key in self.placed.lock().iter().filter(|key| concerned(key)) {
            self.wake(key, Priority::Bulk);
            self.statuses.push(key.clone(), Priority::Bulk);
        }
    }

    /// A member's copy of the Exposure at `key` has changed.
    pub(super) fn announce(&self, key: &Key, priority: Priority) {
        self.finalizers.push(key.clone(), priority);
        self.statuses.push(key.clone(), priority);
    }

    /// Something about a member as a whole has changed.
    pub(super) fn review(&self, name: &str) {
        let member = self.connection(name).and_then(Result::ok);
        let mut keys = self.placed.lock().clone();
        keys.extend(member.iter().flat_map(|member| member.copies.all()).map(|copy| copy.key().clone()));
        keys.extend(
            self.inventory.clusters.get(&Key::new("", name)).iter().flat_map(|cluster| orphans::of(cluster)),
        );
        for key in keys {
            self.announce(&key, Priority::Bulk);
            if let Some(member) = &member {
                member.queue.push(key, Priority::Bulk);
            }
        }
    }

    fn connection(&self, name: &str) -> Option<Connection> {
        self.connections.lock().get(name).cloned()
    }

    /// Ends when [`report`](Self::report) can be believed, or when it is no use waiting for that.
    pub(crate) async fn settled(&self) {
        self.inventory.settled().await;
    }

    /// Ends when all that decisions are made from has been listed.
    pub(super) async fn ready(&self) {
        let caches = &self.context.caches;
        for cache in [caches.exposures(), caches.classes()].into_iter().chain(caches.namespaces()) {
            cache.settled().await;
        }
        self.settled().await;
    }

    /// Absent unless Labels and Clusters are both served and listed.
    pub(super) fn roster(&self) -> Option<Arc<Roster>> {
        let Inventory { labels, clusters, .. } = &self.inventory;
        let make = || Arc::new(placement::roster(&clusters.all(), &labels.all()));
        (self.inventory.state() == CacheState::Synced)
            .then(|| self.roster.lock().get_or_insert_with(make).clone())
    }

    pub(super) fn read(&self, object: &Object) -> (Exposure, Desired) {
        let (exposure, unreadable) = read_exposure(object);
        let Context { caches, settings, .. } = &*self.context;
        let desired = if object.deleted().is_some() {
            Desired::Leaving(exposure.spec.clusters.clone().map(|placement| placement.selector))
        } else if unreadable.is_some() {
            Desired::Frozen
        } else {
            Desired::of(&exposure, &Live { caches, cluster_domain: &settings.cluster_domain })
        };
        (exposure, desired)
    }

    /// Why `object`, which is on `member`, is not ours to write there.
    pub(super) fn obstacle(member: &Member, object: &Object, roster: &Roster) -> Option<CopyState> {
        match member.host.wrote(object) {
            None => Some(CopyState::Foreign),
            // Two Clusters that lead to one server would otherwise undo each other's writes for ever.
            Some(other) if other != member.name && roster.contains_key(other) => {
                Some(CopyState::Alias(other.into()))
            }
            Some(_) => None,
        }
    }

    /// Each member's part in an Exposure, in the order of the roster.
    pub(super) fn survey<'a>(
        &self,
        object: &Object,
        status: Option<&'a ExposureStatus>,
        desired: &Desired,
        roster: &'a Roster,
    ) -> Vec<MemberState<'a>> {
        let (key, generation) = (object.key(), object.generation());
        let current = status.is_some_and(|status| status.observed_generation == generation);
        let entries = status.iter().flat_map(|status| &status.clusters);
        let entries: BTreeMap<_, _> = entries.map(|entry| (&entry.name, entry)).collect();
        let observe = |member: Arc<Member>| match member.health() {
            Health::Connecting => Observed::Connecting,
            Health::Out(outage) => Observed::Out(outage),
            Health::Ready => Observed::Listed {
                has_copy: member
                    .copies
                    .get(key)
                    .is_some_and(|copy| Self::obstacle(&member, &copy, roster).is_none()),
                copy_state: member.copy_state(key, generation),
            },
        };
        let copy_on = |member: &str| self.connection(member)?.ok()?.copies.get(key);
        let members = roster.iter().map(|(member, member_labels)| MemberState {
            member,
            fate: self.fate(desired, member_labels, copy_on(member).as_deref()),
            observed: match self.connection(member) {
                None => Observed::Connecting,
                Some(Err(refusal)) => Observed::Out(Outage::Misconfigured(refusal)),
                Some(Ok(member)) => observe(member),
            },
            stored: entries.get(member).map(|entry| (*entry, current)),
        });
        members.collect()
    }

    /// The fleet's part of an Exposure's status. `this` is absent where placement does not run.
    pub(crate) fn report(this: Option<&Self>, object: &Object, exposure: &Exposure) -> FleetStatus {
        let status = exposure.status.as_ref();
        let stored = status.map_or(&[][..], |status| &status.clusters);
        let asks = exposure.spec.clusters.is_some();
        if !asks && stored.is_empty() && !is_held(object) {
            return FleetStatus::default();
        }
        let Some(this) = this else {
            return if asks { FleetStatus::no_host(stored) } else { FleetStatus::default() };
        };
        let Some(roster) = this.roster() else {
            let served = this.inventory.state() != CacheState::NotServed;
            return if served { FleetStatus::not_listed(stored) } else { FleetStatus::not_served(stored) };
        };
        let (_, desired) = this.read(object);
        FleetStatus::new(
            &this.survey(object, status, &desired, &roster),
            matches!(desired, Desired::Placed { allowed: None, .. }),
        )
    }
}

pub(super) fn is_held(exposure: &Object) -> bool {
    exposure.finalizers().any(|finalizer| finalizer == FINALIZER)
}

fn is_placed(exposure: &Object) -> bool {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Placement {
        spec: Part,
        status: Part,
    }
    #[derive(Default, Deserialize)]
    struct Part {
        clusters: Option<IgnoredAny>,
    }
    let Placement { spec, status } = exposure.read().unwrap_or_default();
    spec.clusters.or(status.clusters).is_some() || is_held(exposure)
}
