//! The pool of connections for reads.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use diesel::r2d2::{ManageConnection, Pool};
use tokio::sync::Semaphore;

use super::Db;
use super::link::{Link, Slot};
use crate::error::{Error, Result};

const QUEUE_TIMEOUT: Duration = Duration::from_secs(30);
/// Shorter than firewalls and load balancers remember a quiet connection.
const IDLE_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_ATTEMPTS: usize = 3;

pub(super) struct Readers {
    link: Arc<Link>,
    pool: Pool<Slots>,
    /// One permit for each pooled connection, so that reads wait as tasks and not as blocked threads.
    turns: Arc<Semaphore>,
}

/// A read connects for itself. r2d2 would hide a refusal behind its timeout, and retry after a growing delay.
struct Slots;

impl ManageConnection for Slots {
    type Connection = Slot;
    type Error = Infallible;

    fn connect(&self) -> Result<Slot, Infallible> {
        Ok(Slot::default())
    }

    fn is_valid(&self, _: &mut Slot) -> Result<(), Infallible> {
        Ok(())
    }

    fn has_broken(&self, _: &mut Slot) -> bool {
        std::thread::panicking()
    }
}

impl Readers {
    pub(super) fn new(link: Arc<Link>, connections: u32) -> Self {
        let size = connections.max(1);
        let pool = Pool::builder().max_size(size).min_idle(Some(0)).idle_timeout(Some(IDLE_TIMEOUT));
        let pool = pool.test_on_check_out(false).build_unchecked(Slots);
        Self { link, pool, turns: Arc::new(Semaphore::new(size as usize)) }
    }

    pub(super) async fn read<T: Send + 'static>(
        &self,
        work: impl FnMut(&mut Db) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let reading = async {
            let turn = tokio::time::timeout(QUEUE_TIMEOUT, self.turns.clone().acquire_owned()).await;
            let Ok(Ok(turn)) = turn else { return Err(Error::Unavailable("too many reads are waiting".into())) };
            let (link, pool) = (self.link.clone(), self.pool.clone());
            let blocking = tokio::task::spawn_blocking(move || {
                let _turn = turn;
                let mut slot = pool.get().map_err(|error| Error::Unavailable(error.to_string()))?;
                run(&link, &mut slot, work)
            });
            blocking.await.unwrap_or_else(|stopped| Err(Error::Internal(stopped.to_string())))
        };
        tokio::select! {
            biased;
            outcome = reading => outcome,
            cause = self.link.lost() => Err(cause),
        }
    }
}

/// A connection that fails is replaced, which covers a restart of the database as well as a serialization failure.
fn run<T>(link: &Link, slot: &mut Slot, mut work: impl FnMut(&mut Db) -> Result<T>) -> Result<T> {
    let mut attempts = 0;
    loop {
        attempts += 1;
        let db = &mut slot.open(link)?.db;
        let outcome = link.within(link.url.timeouts.work(), || work(db));
        if !matches!(outcome, Err(Error::Database { .. })) {
            return outcome;
        }
        slot.close();
        if attempts == MAX_ATTEMPTS {
            return outcome;
        }
    }
}
