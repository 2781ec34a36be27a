//! The catalog's rows in SQLite or PostgreSQL. It knows how they are kept, and none of Hive's rules.

mod cache;
mod connection;
pub(crate) mod databases;
pub(crate) mod entries;
pub(crate) mod events;
mod freshness;
pub(crate) mod locks;
mod migrate;
pub(crate) mod moves;
pub(crate) mod partition_reads;
pub(crate) mod partition_writes;
pub(crate) mod places;
pub(crate) mod purges;
pub(crate) mod receipts;
pub(crate) mod statistics;
pub(crate) mod tables;
mod transaction;
mod url;
mod writer;

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use diesel::r2d2::{NopErrorHandler, Pool};
use skep_idl::{Reader, Wire};
use tokio::sync::Semaphore;

pub(crate) use self::connection::Db;
pub use self::receipts::Receipt;
pub use self::tables::{StoredTable, TableKind};
pub(crate) use self::transaction::Tx;
pub use self::url::DatabaseUrl;
use self::{cache::Cache, connection::Connector, freshness::Freshness, writer::Writer};
use crate::Settings;
use crate::clock::Clock;
use crate::error::{Error, Result};
use crate::name::{TableName, storable};

const CHECKOUT_TIMEOUT: Duration = Duration::from_secs(5);
const READ_QUEUE_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) struct Store {
    pool: Pool<Connector>,
    /// One permit for each pooled connection, so that reads wait as tasks and not as blocked threads.
    readers: Arc<Semaphore>,
    writer: Writer,
    freshness: Freshness,
    cache: Arc<Cache>,
}

impl Store {
    /// Connects and migrates. This blocks.
    pub(crate) fn open(url: &DatabaseUrl, settings: &Settings, clock: Clock) -> Result<Self> {
        migrate::migrate(&mut connection::connect(url)?)?;
        let cache = Arc::new(Cache::new(settings.cache_size));
        let size = settings.connections.max(1);
        let pool = Pool::builder()
            .max_size(size)
            .min_idle(Some(0))
            .test_on_check_out(false)
            .connection_timeout(CHECKOUT_TIMEOUT)
            .error_handler(Box::new(NopErrorHandler))
            .build_unchecked(Connector(url.clone()));
        Ok(Self {
            pool,
            readers: Arc::new(Semaphore::new(size as usize)),
            writer: Writer::start(url.clone(), cache.clone(), clock)?,
            freshness: Freshness::start(url.clone(), cache.clone())?,
            cache,
        })
    }

    /// Runs queries off the async workers. More than one belong in [`Db::snapshot`].
    pub(crate) async fn read<T: Send + 'static>(
        &self,
        mut work: impl FnMut(&mut Db) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let turn = tokio::time::timeout(READ_QUEUE_TIMEOUT, self.readers.clone().acquire_owned()).await;
        let Ok(Ok(turn)) = turn else { return Err(Error::Unavailable("too many reads are waiting".into())) };
        let pool = self.pool.clone();
        let blocking = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            // After the database restarts, every pooled connection fails once.
            let mut retries = pool.state().idle_connections;
            loop {
                let mut pooled = pool.get().map_err(|error| Error::Unavailable(error.to_string()))?;
                match work(&mut pooled.db) {
                    Err(error @ Error::Database { .. }) => {
                        pooled.failed = true;
                        retries = retries.checked_sub(1).ok_or(error)?;
                    }
                    outcome => return outcome,
                }
            }
        });
        blocking.await.unwrap_or_else(|stopped| Err(Error::Internal(stopped.to_string())))
    }

    /// Runs `work` in a transaction and returns once that is durable. `work` may run more than once, should check
    /// before it writes, and must not touch storage.
    pub(crate) async fn write<T: Send + 'static>(
        &self,
        work: impl FnMut(&mut Tx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.writer.write(work).await
    }

    /// The table as of this call or later, from the cache if it can be.
    pub(crate) async fn table(&self, name: &TableName) -> Result<Arc<StoredTable>> {
        if let Some(entry) = self.cache.get(name) {
            self.freshness.catch_up().await?;
            // The write that outdated the entry may have put in its successor.
            if let Some(table) = self.cache.confirm(entry).or_else(|| self.cache.confirm(self.cache.get(name)?)) {
                return Ok(table);
            }
        }
        let (mark, name) = (self.cache.mark(), name.clone());
        let table = Arc::new(self.read(move |db| Ok(tables::get(db, &name)?.0)).await?);
        self.cache.insert(table.clone(), mark);
        Ok(table)
    }

    pub(crate) async fn check_reachable(&self) -> Result<()> {
        self.freshness.catch_up().await
    }
}

/// A part of a listing in order of name.
#[derive(Clone, Debug)]
pub struct Page {
    after: String,
    limit: i64,
}

impl Page {
    pub(crate) const ALL: Self = Self { after: String::new(), limit: i64::MAX };

    /// At most `limit` names that sort after `after`.
    pub fn new(after: Option<&str>, limit: Option<usize>) -> Self {
        let limit = limit.and_then(|limit| limit.try_into().ok()).unwrap_or(i64::MAX);
        Self { after: storable(after.unwrap_or_default()), limit }
    }
}

/// Decodes a stored body. It was within the limits when it came in, so none apply.
pub(crate) fn decode<T: Wire>(body: Bytes) -> Result<T> {
    T::read(&mut Reader::new(body, usize::MAX)).map_err(undecodable)
}

pub(crate) fn undecodable(error: impl std::fmt::Display) -> Error {
    Error::Internal(format!("a stored object cannot be decoded: {error}"))
}

fn unavailable(error: Error) -> Error {
    match error {
        Error::Database { message, .. } => Error::Unavailable(message),
        other => other,
    }
}

fn spawn_thread(name: &str, work: impl FnOnce() + Send + 'static) -> Result<()> {
    let spawned = std::thread::Builder::new().name(name.into()).stack_size(crate::STACK_SIZE).spawn(work);
    spawned.map(drop).map_err(|error| Error::Unavailable(format!("cannot start a thread: {error}")))
}
