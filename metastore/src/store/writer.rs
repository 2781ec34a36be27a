//! Group commit: the writes that are waiting share one transaction and one fsync, and each still fails alone.
//!
//! There are no savepoints, which would cost two round trips a member. Operations check before they write, so a refusal
//! leaves nothing to undo. The rare member that fails after writing has its group rolled back and split around it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::{mpsc, oneshot};

use super::cache::Cache;
use super::connection::connect;
use super::{DatabaseUrl, Db, Tx};
use crate::clock::Clock;
use crate::error::{Error, Result};

const QUEUE_LENGTH: usize = 1024;
const MAX_GROUP_SIZE: usize = 128;
/// A group stops taking members after this long, so that other replicas get their turn.
const MAX_GROUP_TIME: Duration = Duration::from_millis(50);
const MAX_ATTEMPTS: u32 = 4;

trait Job: Send {
    /// Runs once for each attempt at its group. Returns the error if it failed.
    fn run(&mut self, tx: &mut Tx) -> Option<Error>;
    /// Sends the outcome of the last run, or `failure` in its place.
    fn finish(self: Box<Self>, failure: Option<Error>);
}

struct Waiting<F, T> {
    work: F,
    outcome: Result<T>,
    reply: oneshot::Sender<Result<T>>,
}

impl<F: FnMut(&mut Tx) -> Result<T> + Send, T: Send> Job for Waiting<F, T> {
    fn run(&mut self, tx: &mut Tx) -> Option<Error> {
        self.outcome = catch_unwind(AssertUnwindSafe(|| (self.work)(tx)))
            .unwrap_or_else(|_| Err(Error::Internal("a write panicked".into())));
        self.outcome.as_ref().err().cloned()
    }

    fn finish(self: Box<Self>, failure: Option<Error>) {
        // Nobody to tell if the caller has gone.
        let _ = self.reply.send(failure.map_or(self.outcome, Err));
    }
}

type Group = Vec<Box<dyn Job>>;

pub(super) struct Writer {
    queue: mpsc::Sender<Box<dyn Job>>,
}

impl Writer {
    pub(super) fn start(url: DatabaseUrl, cache: Arc<Cache>, clock: Clock) -> Result<Self> {
        let (queue, mut waiting) = mpsc::channel(QUEUE_LENGTH);
        let mut committer = Committer { url, db: None, cache, clock };
        super::spawn_thread("store-writer", move || {
            let mut group = Group::new();
            while waiting.blocking_recv_many(&mut group, MAX_GROUP_SIZE) > 0 {
                committer.commit_all(std::mem::take(&mut group));
            }
        })?;
        Ok(Self { queue })
    }

    pub(super) async fn write<T: Send + 'static>(
        &self,
        work: impl FnMut(&mut Tx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (reply, outcome) = oneshot::channel();
        let stopped = || Error::Unavailable("its writer has stopped".into());
        let job = Box::new(Waiting { work, outcome: Err(Error::Internal(String::new())), reply });
        self.queue.send(job).await.map_err(|_| stopped())?;
        outcome.await.unwrap_or_else(|_| Err(Error::OutcomeUnknown(stopped().to_string())))
    }
}

enum Attempt {
    /// This many members, from the first, ran and are committed.
    Committed(usize),
    /// Rolled back, because this member failed after writing or broke the transaction.
    Spoiled(usize, Error),
    /// Certainly not applied, through no fault of a member.
    Aborted(Error),
    /// COMMIT was sent and not answered.
    Unknown(Error),
}

struct Committer {
    url: DatabaseUrl,
    db: Option<Db>,
    cache: Arc<Cache>,
    clock: Clock,
}

impl Committer {
    fn commit_all(&mut self, group: Group) {
        let mut pending = vec![group];
        let mut aborts = 0;
        while let Some(mut group) = pending.pop() {
            if group.is_empty() {
                continue;
            }
            let failure = match self.attempt(&mut group) {
                Attempt::Committed(count) => {
                    pending.push(group.split_off(count));
                    None
                }
                // The others' outcomes may rest on what was rolled back, so all run again, in the same order.
                Attempt::Spoiled(member, _) if group.len() > 1 => {
                    let after = group.split_off(member + 1);
                    let alone = group.split_off(member);
                    pending.extend([after, alone, group]);
                    continue;
                }
                Attempt::Spoiled(_, error) | Attempt::Unknown(error) => Some(error),
                Attempt::Aborted(_) if aborts + 1 < MAX_ATTEMPTS => {
                    std::thread::sleep(Duration::from_millis(fastrand::u64(0..=20) * u64::from(aborts)));
                    aborts += 1;
                    pending.push(group);
                    continue;
                }
                Attempt::Aborted(error) => Some(super::unavailable(error)),
            };
            group.into_iter().for_each(|job| job.finish(failure.clone()));
        }
    }

    fn attempt(&mut self, group: &mut Group) -> Attempt {
        let mut db = match self.db.take().map_or_else(|| connect(&self.url), Ok) {
            Ok(db) => db,
            Err(error) => return Attempt::Aborted(error),
        };
        let mark = self.cache.mark();
        let mut running = 0;
        let prepared = Tx::begin(&mut db, || self.clock.now()).map(|mut tx| {
            let started = Instant::now();
            for job in group.iter_mut() {
                let failure = job.run(&mut tx);
                let changed = tx.take_changed();
                match failure {
                    Some(error) if changed || matches!(error, Error::Database { .. }) => return Err(error),
                    _ => running += 1,
                }
                if started.elapsed() > MAX_GROUP_TIME {
                    break;
                }
            }
            // Nobody knows whose event is at fault if this fails: halving the group finds out.
            tx.finish().inspect_err(|_| running /= 2)
        });
        // Each early return drops the connection, which rolls back whatever is open.
        let attempt = match prepared {
            Err(error) => return Attempt::Aborted(error),
            Ok(Ok(written)) => match db.commit().map_err(Error::from) {
                Ok(()) => {
                    written.into_iter().for_each(|table| self.cache.insert(table, mark));
                    Attempt::Committed(running)
                }
                Err(error @ Error::Database { transient: true, .. }) => return Attempt::Aborted(error),
                Err(error) => return Attempt::Unknown(Error::OutcomeUnknown(error.to_string())),
            },
            Ok(Err(error)) if db.rollback().is_err() => return Attempt::Aborted(error),
            Ok(Err(error @ Error::Database { transient: true, .. })) => Attempt::Aborted(error),
            Ok(Err(error)) => Attempt::Spoiled(running, error),
        };
        self.db = Some(db);
        attempt
    }
}
