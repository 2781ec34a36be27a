//! Group commit: the writes that are waiting share one transaction and one fsync, and each still fails alone.
//!
//! There are no savepoints, which would cost two round trips a member. Operations check before they write, so a refusal
//! leaves nothing to undo. The rare member that fails after writing has its group rolled back and split around it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use tokio::sync::{mpsc, oneshot};

use super::cache::Cache;
use super::link::{Link, Slot};
use super::{Tx, unavailable};
use crate::clock::Clock;
use crate::error::{Error, Result, is_rollback};

const QUEUE_LENGTH: usize = 1024;
const MAX_GROUP_SIZE: usize = 128;
/// A group stops taking members after this long, so that other replicas get their turn.
const MAX_GROUP_TIME: Duration = Duration::from_millis(50);
const MAX_ATTEMPTS: u32 = 4;
/// A member under which the connection breaks this often is taken to be the cause.
const MAX_BREAKS: u32 = 3;
/// Distributed engines settle conflicts by aborting, so there a retry is routine.
const MAX_ATTEMPTS_AFTER_CONFLICTS: u32 = 20;

trait Job: Send {
    /// Runs once for each attempt at its group. Returns the error if it failed.
    fn run(&mut self, tx: &mut Tx) -> Option<Error>;
    /// From now on its caller cannot be told that it failed, unless the database says so.
    fn note_commit(&self);
    /// Sends the outcome of the last run, or `failure` in its place.
    fn finish(self: Box<Self>, failure: Option<Error>);
}

struct Waiting<F, T> {
    work: F,
    outcome: Result<T>,
    reply: oneshot::Sender<Result<T>>,
    commit_sent: Arc<AtomicBool>,
}

impl<F: FnMut(&mut Tx) -> Result<T> + Send, T: Send> Job for Waiting<F, T> {
    fn run(&mut self, tx: &mut Tx) -> Option<Error> {
        self.outcome = catch_unwind(AssertUnwindSafe(|| (self.work)(tx)))
            .unwrap_or_else(|_| Err(Error::Internal("a write panicked".into())));
        self.outcome.as_ref().err().cloned()
    }

    fn note_commit(&self) {
        self.commit_sent.store(true, SeqCst);
    }

    fn finish(self: Box<Self>, failure: Option<Error>) {
        // First, so that what it shares with the caller is then the caller's alone.
        drop(self.work);
        // Nobody to tell if the caller has gone.
        let _ = self.reply.send(failure.map_or(self.outcome, Err));
    }
}

type Group = Vec<Box<dyn Job>>;

pub(super) struct Writer {
    link: Arc<Link>,
    queue: mpsc::Sender<Box<dyn Job>>,
}

impl Writer {
    pub(super) fn start(link: Arc<Link>, cache: Arc<Cache>, clock: Clock) -> Result<Self> {
        let (queue, waiting) = mpsc::channel(QUEUE_LENGTH);
        let mut committer = Committer { link: link.clone(), slot: Slot::default(), waiting, cache, clock };
        super::spawn_thread("store-writer", move || {
            let mut group = Group::new();
            while committer.waiting.blocking_recv_many(&mut group, MAX_GROUP_SIZE) > 0 {
                committer.commit_all(std::mem::take(&mut group));
            }
        })?;
        Ok(Self { link, queue })
    }

    pub(super) async fn write<T: Send + 'static>(
        &self,
        work: impl FnMut(&mut Tx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let ((reply, outcome), commit_sent) = (oneshot::channel(), Arc::<AtomicBool>::default());
        let failed = Err(Error::Internal(String::new()));
        let job = Box::new(Waiting { work, outcome: failed, reply, commit_sent: commit_sent.clone() });
        let writing = async {
            self.queue.send(job).await.ok()?;
            outcome.await.ok()
        };
        let cause = tokio::select! {
            biased;
            outcome = writing => match outcome {
                Some(outcome) => return outcome,
                None => Error::Unavailable("its writer has stopped".into()),
            },
            cause = self.link.lost() => cause,
        };
        // The committer sets this and then looks at the link, so one of the two sees the other.
        Err(if commit_sent.load(SeqCst) { Error::OutcomeUnknown(cause.to_string()) } else { cause })
    }
}

enum Attempt {
    /// This many members, from the first, ran and are committed.
    Committed(usize),
    /// Rolled back, because this member failed after writing or broke the transaction.
    Spoiled(usize, Error),
    /// The connection broke while this member ran, which may be its fault.
    Broken(usize, Error),
    /// Certainly not applied, through no fault of a member.
    Aborted(Error),
    /// COMMIT was sent for this many members, and not answered.
    Unknown(usize, Error),
}

struct Committer {
    link: Arc<Link>,
    slot: Slot,
    waiting: mpsc::Receiver<Box<dyn Job>>,
    cache: Arc<Cache>,
    clock: Clock,
}

impl Committer {
    fn commit_all(&mut self, group: Group) {
        let mut pending = vec![group];
        let (mut aborts, mut breaks, mut last_progress) = (0, 0, Instant::now());
        while let Some(mut group) = pending.pop() {
            if group.is_empty() {
                continue;
            }
            let failure = match self.attempt(&mut group) {
                Attempt::Committed(count) => {
                    pending.push(group.split_off(count));
                    None
                }
                Attempt::Unknown(count, error) => {
                    pending.push(group.split_off(count));
                    Some(error)
                }
                Attempt::Broken(..) if breaks + 1 < MAX_BREAKS => {
                    breaks += 1;
                    pending.push(group);
                    continue;
                }
                // The others' outcomes may rest on what was rolled back, so all run again, in the same order.
                Attempt::Spoiled(member, _) | Attempt::Broken(member, _) if group.len() > 1 => {
                    let after = group.split_off(member + 1);
                    let alone = group.split_off(member);
                    pending.extend([after, alone, group]);
                    breaks = 0;
                    continue;
                }
                Attempt::Spoiled(_, error) | Attempt::Broken(_, error) => Some(error),
                Attempt::Aborted(error) if self.is_worth_retrying(&error, aborts + 1, last_progress) => {
                    std::thread::sleep(Duration::from_millis(fastrand::u64(0..=20) * u64::from(aborts)));
                    aborts += 1;
                    pending.push(group);
                    continue;
                }
                // The writes behind it would each wait as long, for the same answer.
                Attempt::Aborted(error) => {
                    group.extend(pending.drain(..).flatten());
                    group.extend(std::iter::from_fn(|| self.waiting.try_recv().ok()).take(QUEUE_LENGTH));
                    Some(unavailable(error))
                }
            };
            group.into_iter().for_each(|job| job.finish(failure.clone()));
            (aborts, breaks, last_progress) = (0, 0, Instant::now());
        }
    }

    fn is_worth_retrying(&self, error: &Error, attempts: u32, since: Instant) -> bool {
        let is_conflict = matches!(error, Error::Database { transient: true, .. });
        attempts < if is_conflict { MAX_ATTEMPTS_AFTER_CONFLICTS } else { MAX_ATTEMPTS }
            && since.elapsed() < self.link.url.timeouts.lock()
            && self.link.check().is_ok()
    }

    fn attempt(&mut self, group: &mut Group) -> Attempt {
        let attempt = self.transact(group);
        // Closing rolls back whatever is open.
        if !matches!(&attempt, Attempt::Committed(_))
            && !matches!(&attempt, Attempt::Spoiled(_, error) if !matches!(error, Error::Database { .. }))
        {
            self.slot.close();
        }
        attempt
    }

    fn transact(&mut self, group: &mut Group) -> Attempt {
        let Self { link, slot, cache, clock, .. } = self;
        let timeouts = link.url.timeouts;
        let connection = match slot.open(link) {
            Ok(connection) => connection,
            Err(error) => return Attempt::Aborted(error),
        };
        let mark = cache.mark();
        let (mut running, borrowed) = (0, &mut *connection);
        let mut tx = match link.within(timeouts.step(), move || Tx::begin(borrowed, clock)) {
            Ok(tx) => tx,
            Err(error) => return Attempt::Aborted(error),
        };
        let prepared = link.within(timeouts.work(), || {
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
        let written = match prepared {
            Ok(written) => written,
            Err(error @ Error::Database { transient: true, .. }) => return Attempt::Aborted(error),
            Err(error) => {
                return match link.within(timeouts.step(), || connection.rollback()) {
                    Ok(()) => Attempt::Spoiled(running, error),
                    Err(_) => Attempt::Broken(running, error),
                };
            }
        };
        group.iter().take(running).for_each(|job| job.note_commit());
        if let Err(cause) = link.check() {
            return Attempt::Aborted(cause);
        }
        match link.within(timeouts.step(), || connection.commit()) {
            Ok(()) => {
                written.into_iter().for_each(|table| cache.insert(table, mark));
                Attempt::Committed(running)
            }
            Err(error) if is_rollback(&error) => Attempt::Aborted(error.into()),
            Err(error) => Attempt::Unknown(running, Error::OutcomeUnknown(Error::from(error).to_string())),
        }
    }
}
