//! What the Thrift port counts.

use std::sync::atomic::AtomicU64;
use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

type Label = (&'static str, &'static str);

#[derive(Clone, Default)]
pub(super) struct Metrics {
    pub(super) connections: Gauge,
    calls: Family<[Label; 2], Counter>,
    seconds: Family<[Label; 1], Counter<f64, AtomicU64>>,
}

impl Metrics {
    pub(super) fn register(registry: &mut Registry) -> Self {
        let metrics = Self::default();
        registry.register("skep_thrift_connections", "Open Thrift connections", metrics.connections.clone());
        registry.register("skep_thrift_calls", "Thrift calls, by method and outcome", metrics.calls.clone());
        registry.register("skep_thrift_call_seconds", "Time spent in Thrift calls", metrics.seconds.clone());
        metrics
    }

    pub(super) fn record(&self, method: &'static str, succeeded: bool, took: Duration) {
        self.calls.get_or_create(&[("method", method), ("outcome", if succeeded { "ok" } else { "error" })]).inc();
        self.seconds.get_or_create(&[("method", method)]).inc_by(took.as_secs_f64());
    }
}
