//! The gateway's own metrics, and the page that shows them with the rest.

use std::time::Duration;

use hyper::StatusCode;
use hyper::header::{CONTENT_TYPE, HeaderValue};
use prometheus_client::encoding::{EncodeLabelSet, text};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::error::{Failure, Result};
use crate::reply::Reply;

const OPEN_METRICS: HeaderValue =
    HeaderValue::from_static("application/openmetrics-text; version=1.0.0; charset=utf-8");

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Labels {
    operation: &'static str,
    status: u16,
}

pub(crate) struct Metrics {
    registry: Registry,
    requests: Family<Labels, Histogram, fn() -> Histogram>,
    connections: Gauge,
    refused_connections: Counter,
}

/// Counts a connection until it is dropped.
pub(crate) struct OpenConnection<'a>(&'a Gauge);

impl Drop for OpenConnection<'_> {
    fn drop(&mut self) {
        self.0.dec();
    }
}

impl Metrics {
    pub(crate) fn new(mut registry: Registry) -> Self {
        let from_100_microseconds: fn() -> Histogram = || Histogram::new(exponential_buckets(1e-4, 4.0, 10));
        let requests = Family::new_with_constructor(from_100_microseconds);
        let (connections, refused_connections) = (Gauge::default(), Counter::default());
        registry.register("skep_rest_request_duration_seconds", "Time to answer a REST request", requests.clone());
        registry.register("skep_rest_connections", "Open REST connections", connections.clone());
        registry.register(
            "skep_rest_refused_connections",
            "REST connections over the limit",
            refused_connections.clone(),
        );
        Self { registry, requests, connections, refused_connections }
    }

    pub(crate) fn count_request(&self, operation: &'static str, status: StatusCode, took: Duration) {
        self.requests.get_or_create(&Labels { operation, status: status.as_u16() }).observe(took.as_secs_f64());
    }

    pub(crate) fn count_open_connection(&self) -> OpenConnection<'_> {
        self.connections.inc();
        OpenConnection(&self.connections)
    }

    pub(crate) fn count_refused_connection(&self) {
        self.refused_connections.inc();
    }

    pub(crate) fn page(&self) -> Result<Reply> {
        let mut page = String::new();
        text::encode(&mut page, &self.registry).map_err(|_| Failure::Internal.because("Cannot encode the metrics"))?;
        Ok(Reply::ok(page).with(CONTENT_TYPE, OPEN_METRICS))
    }
}
