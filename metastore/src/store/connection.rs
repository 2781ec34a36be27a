//! Connections, and the few statements that differ between databases.

use diesel::connection::SimpleConnection;
use diesel::prelude::*;
use diesel::r2d2::ManageConnection;

use super::url::{Backend, DatabaseUrl};
use crate::error::{Error, Result};

#[allow(unreachable_pub, reason = "the derive declares its helper types as public")]
mod any {
    #[derive(diesel::MultiConnection)]
    pub enum Db {
        Postgres(diesel::PgConnection),
        Sqlite(diesel::SqliteConnection),
    }
}
pub(crate) use any::Db;

/// Expands `$body` once for each database, for what diesel cannot say to all at once, such as a batch insert.
macro_rules! on_each_backend {
    ($db:expr, |$connection:ident| $body:expr) => {
        match $db {
            $crate::store::Db::Postgres($connection) => $body,
            $crate::store::Db::Sqlite($connection) => $body,
        }
    };
}
pub(super) use on_each_backend;

/// Rows or values in one statement. SQLite, the strictest, takes 32,766 bound values.
pub(super) const BATCH: usize = 1000;

const SQLITE_SETUP: &str = "PRAGMA busy_timeout = 10000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;";

/// Every query is meant for an index. A plan that was prepared while a table was small would go on scanning it.
const POSTGRES_SETUP: &str = "SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off";

/// libpq would wait for ever on a host that has gone silent. A value in the URL comes later, and wins.
const POSTGRES_DEFAULTS: &str = "connect_timeout=5&tcp_user_timeout=15000&keepalives_idle=10&application_name=skep";

pub(super) fn connect(url: &DatabaseUrl) -> Result<Db> {
    let unavailable = |error: &dyn std::fmt::Display| {
        Error::Unavailable(format!("cannot open {url}: {}", url.scrub(error.to_string().trim_end())))
    };
    match &url.0 {
        Backend::Sqlite(file) => {
            let file = std::path::absolute(file).map_err(|error| unavailable(&error))?;
            if let Some(folder) = file.parent() {
                std::fs::create_dir_all(folder).map_err(|error| unavailable(&error))?;
            }
            let mut connection =
                SqliteConnection::establish(&file.to_string_lossy()).map_err(|error| unavailable(&error))?;
            connection.batch_execute(SQLITE_SETUP).map_err(|error| unavailable(&error))?;
            Ok(Db::Sqlite(connection))
        }
        Backend::Postgres(text) => {
            let text = match text.split_once('?') {
                Some((place, options)) => format!("{place}?{POSTGRES_DEFAULTS}&{options}"),
                None => format!("{text}?{POSTGRES_DEFAULTS}"),
            };
            let mut connection = PgConnection::establish(&text).map_err(|error| unavailable(&error))?;
            connection.batch_execute(POSTGRES_SETUP).map_err(|error| unavailable(&error))?;
            Ok(Db::Postgres(connection))
        }
    }
}

impl Db {
    /// Each statement of this transaction sees all that was committed before it.
    pub(super) fn begin_write(&mut self) -> QueryResult<()> {
        match self {
            Self::Postgres(connection) => connection.batch_execute("BEGIN ISOLATION LEVEL READ COMMITTED"),
            Self::Sqlite(connection) => connection.batch_execute("BEGIN IMMEDIATE"),
        }
    }

    /// Runs several queries against one state of the store.
    pub(crate) fn snapshot<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.batch_execute(match self {
            Self::Postgres(_) => "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
            Self::Sqlite(_) => "BEGIN",
        })?;
        let outcome = read(self);
        self.rollback()?;
        outcome
    }

    pub(super) fn commit(&mut self) -> QueryResult<()> {
        self.batch_execute("COMMIT")
    }

    pub(super) fn rollback(&mut self) -> QueryResult<()> {
        self.batch_execute("ROLLBACK")
    }
}

/// A pooled connection. One that has failed is closed instead of being tested on every checkout.
pub(super) struct Pooled {
    pub(super) db: Db,
    pub(super) failed: bool,
}

pub(super) struct Connector(pub(super) DatabaseUrl);

impl ManageConnection for Connector {
    type Connection = Pooled;
    type Error = Error;

    fn connect(&self) -> Result<Pooled> {
        connect(&self.0).map(|db| Pooled { db, failed: false })
    }

    fn is_valid(&self, pooled: &mut Pooled) -> Result<()> {
        Ok(pooled.db.batch_execute("SELECT 1")?)
    }

    fn has_broken(&self, pooled: &mut Pooled) -> bool {
        pooled.failed || std::thread::panicking()
    }
}
