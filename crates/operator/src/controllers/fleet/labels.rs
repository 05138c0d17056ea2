//! The Label controller. Work is by Cluster, so that any number of Labels cost it one write.

use std::{collections::BTreeSet, fmt};

use anyhow::anyhow;
use portico_kit::{CacheState, Error, Event, Key, Next, Object, Priority, Queue};

use super::inventory::{BY_CARRIED, BY_TARGET, Inventory, matters, patience_left};
use crate::{
    controllers::Context,
    fleet::{
        kinds::LabelSpec,
        labels::{self, FINALIZER},
    },
};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Work {
    Cluster(String),
    Label(String),
}

impl fmt::Display for Work {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cluster(name) => write!(f, "Cluster {name}"),
            Self::Label(name) => write!(f, "Label {name}"),
        }
    }
}

pub(super) fn start(context: &Context, inventory: Inventory) -> impl Future<Output = ()> {
    let queue = Queue::new();
    connect(&inventory, &queue);
    async move {
        let labeller = &Labeller { context, inventory };
        let pass = |work| async move {
            match work {
                Work::Cluster(name) => labeller.cluster(&name).await,
                Work::Label(name) => labeller.label(&name).await,
            }
        };
        context.work("label", &queue, labeller.inventory.settled(), pass).await;
    }
}

fn connect(inventory: &Inventory, queue: &Queue<Work>) {
    let (feed, clusters) = (queue.clone(), inventory.clusters.clone());
    inventory.labels.on_change(move |change| {
        feed.push(Work::Label(change.key.name().into()), change.priority());
        if matters(change) {
            // An unreadable Label lists none, though some may carry it.
            let carriers = clusters.lookup(BY_CARRIED, change.key.name());
            let carriers = carriers.iter().map(|cluster| cluster.name().to_owned());
            for name in change.versions().flat_map(labels::targets).chain(carriers) {
                feed.push(Work::Cluster(name), change.priority());
            }
        }
    });
    let (feed, all_labels) = (queue.clone(), inventory.labels.clone());
    inventory.clusters.on_change(move |change| {
        if !matters(change) {
            return;
        }
        let name = change.key.name();
        feed.push(Work::Cluster(name.into()), change.priority());
        // Labels that are being deleted wait for their label to go, and a Cluster that went is unlisted.
        let listing = if change.new.is_none() { all_labels.lookup(BY_TARGET, name) } else { Vec::new() };
        let listing = listing.iter().map(|label| label.name().to_owned());
        for label in change.old.into_iter().flat_map(labels::carried).chain(listing) {
            feed.push(Work::Label(label), Priority::Normal);
        }
    });
    let (feed, all) = (queue.clone(), inventory.clone());
    inventory.on_state_change(move || {
        let clusters = all.clusters.all().into_iter().map(|cluster| Work::Cluster(cluster.name().into()));
        let labels = all.labels.all().into_iter().map(|label| Work::Label(label.name().into()));
        clusters.chain(labels).for_each(|work| feed.push(work, Priority::Bulk));
    });
}

struct Labeller<'a> {
    context: &'a Context,
    inventory: Inventory,
}

impl Labeller<'_> {
    async fn cluster(&self, name: &str) -> anyhow::Result<Next> {
        let Inventory { labels, clusters, .. } = &self.inventory;
        let served = self.inventory.state() == CacheState::Synced;
        if !served {
            return Ok(Next::Idle);
        }
        let Some(cluster) = clusters.get(&Key::new("", name)) else {
            return Ok(Next::Idle);
        };
        let mut wanted = labels.lookup(BY_TARGET, name);
        // Nobody knows what an unreadable Label lists, so its label stays where it is.
        let carried =
            labels::carried(&cluster).into_iter().filter_map(|name| labels.get(&Key::new("", &name)));
        wanted.extend(carried.filter(|label| label.deleted().is_none() && LabelSpec::of(label).is_err()));
        if let Some(patch) = labels::relabel(&cluster, wanted.iter().map(|label| label.name())) {
            self.context.writer.patch(clusters, &cluster, &patch).await.map_err(without_words)?;
            tracing::info!("updated the labels of Cluster {name}");
        }
        Ok(Next::Idle)
    }

    async fn label(&self, name: &str) -> anyhow::Result<Next> {
        let (writer, labels) = (&self.context.writer, &self.inventory.labels);
        let Some(label) = labels.get(&Key::new("", name)) else { return Ok(Next::Idle) };
        if label.deleted().is_some() {
            return self.release(&label).await;
        }
        if self.inventory.state() != CacheState::Synced {
            return Ok(Next::Idle);
        }
        if !labels::is_key_name(name) {
            let note = "No Cluster gets this Label's label: a name in a label key has at most 63 characters";
            writer.event(labels, &label, &Event::warning("InvalidName", note)).await;
        }
        let listed = match LabelSpec::of(&label) {
            Ok(spec) => spec.clusters,
            Err(error) => {
                let event = Event::warning("Unreadable", format!("The spec cannot be read: {error}"));
                writer.event(labels, &label, &event).await;
                return Ok(Next::Idle);
            }
        };
        let gone = self.gone(&listed).await;
        if let Some(patch) = labels::tidy(&label, &listed, gone.as_deref().unwrap_or_default()) {
            writer.patch(labels, &label, &patch).await?;
        }
        gone.map(|_| Next::Idle)
    }

    /// Those of `listed` that the server confirms do not exist.
    async fn gone<'a>(&self, listed: &'a [String]) -> anyhow::Result<Vec<&'a str>> {
        let clusters = &self.inventory.clusters;
        let mut gone = Vec::new();
        for name in listed.iter().map(String::as_str).collect::<BTreeSet<_>>() {
            let key = Key::new("", name);
            let exists = labels::is_object_name(name)
                && (clusters.get(&key).is_some()
                    || clusters.fetch(&key).await.map_err(without_words)?.is_some());
            gone.extend((!exists).then_some(name));
        }
        if !gone.is_empty() {
            self.inventory.confirm(clusters).await?;
        }
        Ok(gone)
    }

    /// Lets a deleted Label go once its label is off, or the wait is over: a Cluster that refused until then
    /// still loses the label when it relents. This also runs without Clusters, or the CRD could never go.
    async fn release(&self, label: &Object) -> anyhow::Result<Next> {
        let Inventory { labels, clusters, .. } = &self.inventory;
        let carried =
            clusters.state() == CacheState::Pending || !clusters.lookup(BY_CARRIED, label.name()).is_empty();
        if let Some(left) = patience_left(label, self.context.settings.withdraw_timeout)
            && carried
        {
            return Ok(Next::After(left));
        }
        self.context.writer.remove_finalizer(labels, label, FINALIZER).await?;
        Ok(Next::Idle)
    }
}

/// A server or a webhook may quote the Cluster that it refuses, kubeconfig and all.
pub(super) fn without_words(error: Error) -> anyhow::Error {
    match error {
        Error::Api { code, .. } => {
            anyhow!("the server answered {code}; its words may quote credentials, so are left out")
        }
        Error::Malformed(_) => anyhow!("the server's answer cannot be read"),
        other => other.into(),
    }
}
