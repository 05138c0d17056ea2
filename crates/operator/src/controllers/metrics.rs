//! Prometheus metrics. Every label's values come from a fixed set.

use std::{
    collections::BTreeMap,
    sync::{Mutex, PoisonError},
    time::Duration,
};

use portico_api::Condition;
use portico_kit::{CacheState, Error, Outcome};
use prometheus_client::{
    encoding::text,
    metrics::{counter::Counter, family::Family, gauge::Gauge, histogram::Histogram},
    registry::Registry,
};

use super::{Context, read_exposure};
use crate::plan;

type Labels = Vec<(&'static str, String)>;

/// The current values of one gauge, by the value of its one label.
pub(crate) type Readings = Vec<(String, i64)>;

struct Source {
    name: &'static str,
    help: &'static str,
    label: &'static str,
    read: Box<dyn Fn() -> Readings + Send>,
}

pub(crate) struct Metrics {
    reconciles: Family<Labels, Counter>,
    durations: Family<Labels, Histogram>,
    writes: Family<Labels, Counter>,
    sources: Mutex<Vec<Source>>,
}

/// One controller's counters.
pub(super) struct Meter {
    succeeded: Counter,
    failed: Counter,
    durations: Histogram,
}

impl Meter {
    pub(super) fn record(&self, succeeded: bool, duration: Duration) {
        if succeeded { &self.succeeded } else { &self.failed }.inc();
        self.durations.observe(duration.as_secs_f64());
    }
}

impl Metrics {
    pub(super) fn new() -> Self {
        let buckets: fn() -> Histogram = || Histogram::new([0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0]);
        let (reconciles, writes, sources) = Default::default();
        Self { reconciles, durations: Family::new_with_constructor(buckets), writes, sources }
    }

    /// Adds the gauge `portico_<name>`, which is read at each scrape. Sources may share a name.
    pub(crate) fn gauge(
        &self,
        name: &'static str,
        help: &'static str,
        label: &'static str,
        read: impl Fn() -> Readings + Send + 'static,
    ) {
        self.sources.lock().unwrap_or_else(PoisonError::into_inner).push(Source {
            name,
            help,
            label,
            read: Box::new(read),
        });
    }

    pub(super) fn controller(
        &self,
        controller: &'static str,
        depth: impl Fn() -> usize + Send + 'static,
    ) -> Meter {
        self.gauge("queue_depth", "Keys that wait for a pass", "controller", move || {
            vec![(controller.into(), count(depth()))]
        });
        let name = || ("controller", controller.to_owned());
        let counter =
            |outcome: &str| self.reconciles.get_or_create(&vec![name(), ("outcome", outcome.into())]).clone();
        Meter {
            succeeded: counter("success"),
            failed: counter("error"),
            durations: self.durations.get_or_create(&vec![name()]).clone(),
        }
    }

    pub(super) fn write_observer(&self) -> impl Fn(&str, Result<Outcome, &Error>) + Send + Sync + use<> {
        let writes = self.writes.clone();
        move |kind, result| {
            let outcome = match result {
                Ok(outcome) => outcome.as_str(),
                Err(error) if error.code() == Some(409) => "conflict",
                Err(_) => "error",
            };
            writes.get_or_create(&vec![("kind", kind.to_owned()), ("outcome", outcome.to_owned())]).inc();
        }
    }
}

fn count(number: usize) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

#[derive(Default)]
struct Gauges(BTreeMap<(&'static str, &'static str), Family<Labels, Gauge>>);

impl Gauges {
    fn at(&mut self, name: &'static str, help: &'static str, label: Option<(&'static str, &str)>) -> Gauge {
        let labels = label.map(|(name, value)| (name, value.to_owned())).into_iter().collect();
        self.0.entry((name, help)).or_default().get_or_create(&labels).clone()
    }
}

/// The text of `/metrics`.
pub(super) fn scrape(context: &Context) -> String {
    let metrics = &context.metrics;
    let mut registry = Registry::with_prefix("portico");
    registry.register("reconciles", "Passes, by controller and outcome", metrics.reconciles.clone());
    registry.register("reconcile_duration_seconds", "How long a pass takes", metrics.durations.clone());
    registry.register("writes", "Writes sent to API servers, by kind and outcome", metrics.writes.clone());
    let (leader, migrations): (Gauge, Gauge) = Default::default();
    leader.set(context.is_leader().into());

    let mut gauges = Gauges::default();
    for source in metrics.sources.lock().unwrap_or_else(PoisonError::into_inner).iter() {
        for (value, reading) in (source.read)() {
            gauges.at(source.name, source.help, Some((source.label, &value))).set(reading);
        }
    }
    let mut watches = BTreeMap::new();
    for cache in context.cluster.caches() {
        let (served, healthy) = watches.entry(cache.kind().to_string()).or_insert((false, true));
        *served |= cache.state() == CacheState::Synced;
        *healthy &= cache.problem().is_none() && cache.state() != CacheState::Pending;
    }
    for (kind, (served, healthy)) in watches {
        gauges
            .at("api_served", "Whether the cluster serves a kind", Some(("kind", &kind)))
            .set(served.into());
        gauges.at("watch_healthy", "Whether a kind's watch works", Some(("kind", &kind))).set(healthy.into());
    }
    for object in context.caches.started_exposures().map(portico_kit::Cache::all).unwrap_or_default() {
        let status = read_exposure(&object).0.status.unwrap_or_default();
        let reason = status.condition(Condition::READY).map_or("Pending", |ready| &ready.reason);
        gauges
            .at("exposures", "Exposures, by the reason of their Ready condition", Some(("reason", reason)))
            .inc();
        migrations.inc_by(count(status.routes.iter().filter(|route| plan::is_migrating(route)).count()));
    }
    registry.register("leader", "Whether this replica writes", leader);
    registry.register("migrations", "Routes that are live in more than one API", migrations);
    for ((name, help), family) in gauges.0 {
        registry.register(name, help, family);
    }
    let mut body = String::new();
    // Writing to a String cannot fail.
    let _ = text::encode(&mut body, &registry);
    body
}
