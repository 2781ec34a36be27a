//! The catalog's rows in SQLite, PostgreSQL or MySQL. It knows how they are kept, and none of Hive's rules.

mod batches;
mod cache;
mod connection;
pub(crate) mod databases;
mod dialect;
pub(crate) mod entries;
pub(crate) mod events;
mod freshness;
pub(crate) mod jobs;
mod link;
pub(crate) mod locks;
mod migrate;
pub(crate) mod partition_reads;
pub(crate) mod partition_rows;
pub(crate) mod partition_writes;
pub(crate) mod places;
mod prepared;
mod readers;
pub(crate) mod receipts;
mod session;
pub(crate) mod statistics;
pub(crate) mod tables;
#[cfg(test)]
mod tests;
mod timeouts;
mod transaction;
mod url;
mod watchdog;
mod writer;

use std::sync::Arc;

use bytes::Bytes;
use parking_lot::RwLock;
use skep_idl::{Reader, Wire};

pub(crate) use self::connection::{BATCH, Db};
pub use self::receipts::Receipt;
pub use self::tables::{StoredTable, TableKind};
pub(crate) use self::transaction::Tx;
pub use self::url::DatabaseUrl;
use self::{session::Session, watchdog::Watchdog};
use crate::Settings;
use crate::clock::Clock;
use crate::error::{Error, Result};
use crate::name::{TableName, storable};
use crate::spool::{EncodedList, ReplyMemory};

pub(crate) struct Store {
    current: Arc<watchdog::Current>,
}

impl Store {
    /// Connects and migrates. This blocks.
    pub(crate) fn open(url: &DatabaseUrl, settings: &Settings, clock: Clock) -> Result<Self> {
        migrate::migrate(url, skep_schema::MIGRATIONS)?;
        let current = Arc::new(RwLock::new(Ok(Session::start(url, settings, &clock)?)));
        if url.server().is_some() {
            let mut connection = watchdog::connect_in_time(url)?;
            connection.warn_unless_durable();
            Watchdog { url: url.clone(), settings: settings.clone(), clock, current: Arc::downgrade(&current) }
                .start(connection)?;
        }
        Ok(Self { current })
    }

    /// Runs queries off the async workers. More than one belong in [`Db::snapshot`].
    pub(crate) async fn read<T: Send + 'static>(
        &self,
        work: impl FnMut(&mut Db) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.session()?.readers.read(work).await
    }

    /// Runs `work` in a transaction and returns once that is durable. `work` may run more than once, should check
    /// before it writes, and must not touch storage.
    pub(crate) async fn write<T: Send + 'static>(
        &self,
        work: impl FnMut(&mut Tx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.session()?.writer.write(work).await
    }

    /// The table as of this call or later, from the cache if it can be.
    pub(crate) async fn table(&self, name: &TableName) -> Result<Arc<StoredTable>> {
        self.session()?.table(name).await
    }

    /// Runs `read` with the cached table, and then proves that the table did not change meanwhile. That saves a
    /// snapshot's round trips, if `read` needs one statement. Gives `None` if it cannot be proved.
    ///
    /// With a `question`, the list is kept as its answer until the table or anything in it changes.
    pub(crate) async fn list_partitions(
        &self,
        name: &TableName,
        question: Option<String>,
        memory: &Arc<ReplyMemory>,
        read: impl FnMut(&mut Db, &StoredTable) -> Result<Option<EncodedList>> + Send + 'static,
    ) -> Result<Option<(Arc<StoredTable>, EncodedList)>> {
        self.session()?.list_partitions(name, question, memory, read).await
    }

    pub(crate) async fn check_reachable(&self) -> Result<()> {
        self.session()?.freshness.catch_up().await
    }

    fn session(&self) -> Result<Arc<Session>> {
        self.current.read().clone()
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
