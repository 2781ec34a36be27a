//! Sends each call to the active NameNode, within a time limit.
//!
//! hdfs-native's own failover is not used. It waits for ever for a NameNode that has gone silent, gives up on a write
//! whose answer was lost, and reads from an Observer without `msync`. So each of its clients knows one NameNode.

use std::collections::HashMap;
use std::io::{Error, Result};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use hdfs_native::{Client, HdfsError};
use parking_lot::Mutex;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::client_settings::ClientSettings;
use super::failure::{self, Failure};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// How long a call waits for its answer before the other NameNodes are asked whether one has taken over.
const SILENCE: Duration = Duration::from_secs(2);

struct NameNode {
    address: String,
    client: Client,
}

/// Searches that have found no active NameNode.
struct Outage {
    began: Instant,
    last_search: Instant,
    reasons: String,
}

pub(super) struct NameNodes {
    addresses: Vec<String>,
    /// Whether a host name stands for all the NameNodes that DNS lists under it.
    resolves: bool,
    settings: Arc<ClientSettings>,
    /// Kept from one search to the next, since a client that has written a file is never freed.
    known: Mutex<HashMap<String, Arc<NameNode>>>,
    active: Mutex<Option<Arc<NameNode>>>,
    /// Held during a search.
    outage: tokio::sync::Mutex<Option<Outage>>,
}

impl NameNodes {
    pub(super) fn new(addresses: Vec<String>, resolves: bool, settings: Arc<ClientSettings>) -> Self {
        let (known, active, outage) = Default::default();
        Self { addresses, resolves, settings, known, active, outage }
    }

    /// Runs `work` until the active NameNode has answered it. It is told whether an earlier run may have taken effect.
    pub(super) async fn call<T, F>(&self, work: impl Fn(Client, bool) -> F) -> Result<T>
    where
        F: Future<Output = hdfs_native::Result<T>>,
    {
        let deadline = Instant::now() + self.settings.patience();
        let mut may_have_run = false;
        let mut retries = 0;
        loop {
            let node = self.wait_for_active(deadline).await?;
            let failure = tokio::select! {
                outcome = contained(work(node.client.clone(), may_have_run)) => match outcome {
                    Ok(value) => return Ok(value),
                    Err(Failure::Refused(error)) => return Err(error),
                    Err(failure) => failure,
                },
                _ = timeout_at(deadline, self.replacement_of(&node)) => {
                    self.disconnect(&node);
                    Failure::timed_out()
                }
            };
            self.active.lock().take_if(|active| Arc::ptr_eq(active, &node));
            may_have_run |= matches!(failure, Failure::Unanswered(_));
            if retries >= self.settings.limits.retries || Instant::now() >= deadline {
                return Err(failure.into_error());
            }
            sleep(pause(retries)).await;
            retries += 1;
        }
    }

    /// Waits out a failover. Once an outage has lasted longer than a call may take, calls fail after one search.
    async fn wait_for_active(&self, deadline: Instant) -> Result<Arc<NameNode>> {
        let mut searches = 0;
        loop {
            let asked = Instant::now();
            if let Some(active) = self.active.lock().clone() {
                return Ok(active);
            }
            let search = timeout_at(deadline, self.search_after(asked)).await;
            let (began, reasons) = match search.map_err(|_| Failure::timed_out().into_error())? {
                Ok(active) => return Ok(active),
                Err(outage) => outage,
            };
            let can_fail_over = self.resolves || self.addresses.len() > 1;
            let is_too_late = Instant::now() + pause(searches) >= deadline.min(began + self.settings.patience());
            if is_too_late || (!can_fail_over && searches >= self.settings.limits.retries) {
                return Err(Error::other(format!("no NameNode is active ({reasons})")));
            }
            sleep(pause(searches)).await;
            searches += 1;
        }
    }

    /// The outcome of a search that ended after `asked`, so that waiting calls share one.
    async fn search_after(&self, asked: Instant) -> std::result::Result<Arc<NameNode>, (Instant, String)> {
        let mut outage = self.outage.lock().await;
        if let Some(active) = self.active.lock().clone() {
            return Ok(active);
        }
        if let Some(outage) = outage.as_ref().filter(|outage| outage.last_search > asked) {
            return Err((outage.began, outage.reasons.clone()));
        }
        match self.search(None).await {
            Ok(active) => {
                tracing::info!(address = active.address, "Found the active NameNode");
                *outage = None;
                *self.active.lock() = Some(active.clone());
                Ok(active)
            }
            Err(reasons) => {
                let began = outage.as_ref().map_or(asked, |outage| outage.began);
                *outage = Some(Outage { began, last_search: Instant::now(), reasons: reasons.clone() });
                Err((began, reasons))
            }
        }
    }

    /// Ends once a NameNode other than `node` is active.
    async fn replacement_of(&self, node: &NameNode) {
        loop {
            sleep(SILENCE).await;
            if self.search(Some(&node.address)).await.is_ok() {
                return;
            }
        }
    }

    /// Asks all at once, so that a silent one delays nothing.
    async fn search(&self, except: Option<&str>) -> std::result::Result<Arc<NameNode>, String> {
        let mut reasons = Vec::new();
        let addresses = self.candidates(&mut reasons).await;
        let others = addresses.iter().filter(|address| Some(address.as_str()) != except);
        let mut probes: FuturesUnordered<_> = others.map(|address| self.probe(address)).collect();
        while let Some(outcome) = probes.next().await {
            match outcome {
                Ok(active) => return Ok(active),
                Err(reason) => reasons.push(reason),
            }
        }
        reasons.sort();
        Err(reasons.join("; "))
    }

    async fn candidates(&self, reasons: &mut Vec<String>) -> Vec<String> {
        if !self.resolves {
            return self.addresses.clone();
        }
        let mut found = Vec::new();
        for address in &self.addresses {
            match tokio::net::lookup_host(address).await {
                Ok(sockets) => found.extend(sockets.map(|socket| socket.to_string())),
                Err(error) => reasons.push(format!("{address}: {error}")),
            }
        }
        found
    }

    /// Sends a write that can change nothing: `/` has no lease. Only the active NameNode gets as far as saying so.
    async fn probe(&self, address: &str) -> std::result::Result<Arc<NameNode>, String> {
        let failed = |failure: Failure| format!("{address}: {}", failure.into_error());
        let node = contained(async { self.connect(address) }).await.map_err(failed)?;
        let write = async {
            match node.client.recover_lease("/").await {
                Err(HdfsError::RPCError(class, _)) if !failure::defers(&class) => Ok(()),
                other => other.map(drop),
            }
        };
        let outcome = timeout(self.settings.limits.timeout, contained(write)).await.unwrap_or_else(|_| {
            self.disconnect(&node);
            Err(Failure::timed_out())
        });
        outcome.map(|()| node).map_err(failed)
    }

    fn connect(&self, address: &str) -> hdfs_native::Result<Arc<NameNode>> {
        if let Some(node) = self.known.lock().get(address) {
            return Ok(node.clone());
        }
        let node = Arc::new(NameNode { address: address.into(), client: self.settings.client(address)? });
        Ok(self.known.lock().entry(address.into()).or_insert(node).clone())
    }

    /// A client never gives up a connection that has gone silent.
    fn disconnect(&self, node: &Arc<NameNode>) {
        self.known.lock().retain(|_, known| !Arc::ptr_eq(known, node));
    }
}

fn pause(earlier: u32) -> Duration {
    FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(earlier)).min(LONGEST_PAUSE)
}

/// hdfs-native panics on some answers that it does not expect.
async fn contained<T>(work: impl Future<Output = hdfs_native::Result<T>>) -> std::result::Result<T, Failure> {
    match AssertUnwindSafe(work).catch_unwind().await {
        Ok(outcome) => Ok(outcome?),
        Err(_) => Err(Failure::Refused(Error::other("the HDFS client failed on an answer that it did not expect"))),
    }
}
