//! `/metrics`. No label holds a host or a URL, which tenants choose.

use std::time::Duration;

use prometheus_client::{
    encoding::text,
    metrics::{counter::Counter, family::Family, gauge::Gauge, histogram::Histogram},
    registry::Registry,
};

const SECONDS: [f64; 8] = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0, 25.0];

pub(crate) struct Metrics {
    registry: Registry,
    requests: Family<[(&'static str, &'static str); 1], Counter>,
    durations: Histogram,
    keys: Gauge,
    pub(crate) connections: Gauge,
}

impl Metrics {
    pub(crate) fn new() -> Self {
        let mut metrics = Self {
            registry: Registry::with_prefix("portico_gate"),
            requests: Family::default(),
            durations: Histogram::new(SECONDS),
            keys: Gauge::default(),
            connections: Gauge::default(),
        };
        let registry = &mut metrics.registry;
        registry.register("requests", "Requests that a Gateway asked about", metrics.requests.clone());
        registry.register("request_duration_seconds", "How long each took", metrics.durations.clone());
        registry.register("keys", "Keys that open tickets", metrics.keys.clone());
        registry.register("connections", "Open connections to the gate", metrics.connections.clone());
        metrics
    }

    pub(crate) fn count(&self, outcome: &'static str, took: Duration) {
        self.requests.get_or_create(&[("outcome", outcome)]).inc();
        self.durations.observe(took.as_secs_f64());
    }

    pub(crate) fn text(&self, keys: usize) -> String {
        self.keys.set(keys.try_into().unwrap_or(i64::MAX));
        let mut body = String::new();
        // Writing to a String cannot fail.
        let _ = text::encode(&mut body, &self.registry);
        body
    }
}
