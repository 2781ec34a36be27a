//! A connection to any of the databases, and its transactions.

use std::fmt::Display;

use diesel::connection::{CacheSize, SimpleConnection};
use diesel::prelude::*;
use diesel::sql_types::BigInt;

use super::dialect::{self, Dialect};
use super::prepared::Fixed;
use super::url::{Backend, DatabaseUrl};
use crate::error::{Error, Result};

#[allow(unreachable_pub, reason = "the derive declares its helper types as public")]
mod any {
    #[derive(diesel::MultiConnection)]
    pub enum Db {
        Postgres(diesel::PgConnection),
        Sqlite(diesel::SqliteConnection),
        #[cfg(feature = "mysql")]
        Mysql(diesel::MysqlConnection),
    }
}
pub(crate) use any::Db;

/// Expands `$body` once for each database, for what diesel cannot say to all at once, such as a batch insert.
macro_rules! on_each_backend {
    ($db:expr, |$connection:ident| $body:expr) => {
        match $db {
            $crate::store::Db::Postgres($connection) => $body,
            $crate::store::Db::Sqlite($connection) => $body,
            #[cfg(feature = "mysql")]
            $crate::store::Db::Mysql($connection) => $body,
        }
    };
}
pub(super) use on_each_backend;

/// Rows or values in one statement. SQLite, the strictest, takes 32,766 bound values.
pub(crate) const BATCH: usize = 1000;

/// Drop it after any error of the database: that undoes its transaction, and Oracle's client library would repeat the
/// error for every later use of the statement.
pub(super) struct Connection {
    pub(super) db: Db,
    pub(super) dialect: Dialect,
}

impl Connection {
    /// This blocks, for ever if the server is silent.
    pub(super) fn open(url: &DatabaseUrl) -> Result<Self> {
        let unavailable = |error: &dyn Display| {
            Error::Unavailable(format!("cannot open {url}: {}", url.scrub(error.to_string().trim_end())))
        };
        let opened = match &url.backend {
            Backend::Sqlite(file) => dialect::sqlite::connect(file),
            Backend::Postgres(address) => dialect::postgres::connect(address, url.timeouts, url.pooled),
            #[cfg(feature = "mysql")]
            Backend::Mysql(address) => dialect::mysql::connect(address, url.timeouts),
        };
        let mut connection = opened.map_err(|error| unavailable(&error))?;
        if url.pooled {
            on_each_backend!(&mut connection.db, |db| diesel::Connection::set_prepared_statement_cache_size(
                db,
                CacheSize::Disabled
            ));
        }
        match connection.server_time() {
            Ok(_) => Ok(connection),
            Err(Error::Unavailable(reason)) => Err(unavailable(&reason)),
            Err(error) => Err(unavailable(&error)),
        }
    }

    /// The database's clock. Fails on a standby, whose rows may be stale.
    pub(super) fn server_time(&mut self) -> Result<i64> {
        let query = Fixed::<(BigInt, BigInt)>::new(self.dialect.status);
        match query.get_result::<(i64, i64)>(&mut self.db)? {
            (time, 0) => Ok(time),
            _ => Err(Error::Unavailable("the database server is read-only".into())),
        }
    }

    /// Each statement of this transaction sees all that was committed before it.
    pub(super) fn begin_write(&mut self) -> QueryResult<()> {
        self.db.batch_execute(&self.dialect.begin_write)
    }

    pub(super) fn commit(&mut self) -> QueryResult<()> {
        self.db.batch_execute(self.dialect.commit)
    }

    pub(super) fn rollback(&mut self) -> QueryResult<()> {
        self.db.batch_execute(self.dialect.rollback)
    }

    /// Logs each of the server's settings under which a crash can lose an acknowledged write.
    pub(super) fn warn_unless_durable(&mut self) {
        for (setting, query) in self.dialect.durability_risks {
            // An engine that lacks the setting fails the query.
            if Fixed::<BigInt>::new(query).get_result::<i64>(&mut self.db).is_ok_and(|at_risk| at_risk != 0) {
                tracing::warn!("With the database's {setting}, a crash of its host can lose acknowledged writes");
            }
        }
    }
}

impl Db {
    /// Runs several queries against one state of the store.
    pub(crate) fn snapshot<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.batch_execute(match self {
            Self::Postgres(_) => dialect::postgres::BEGIN_SNAPSHOT,
            Self::Sqlite(_) => "BEGIN",
            #[cfg(feature = "mysql")]
            Self::Mysql(_) => dialect::mysql::BEGIN_SNAPSHOT,
        })?;
        let outcome = read(self);
        self.batch_execute("ROLLBACK")?;
        outcome
    }
}
